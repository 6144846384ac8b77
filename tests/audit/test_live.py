"""Verifying the chain in a data directory."""

import shutil

import pytest

from tests.histories import PACK, chain_bytes, record, record_history, rehash
from witseal.sealing.live import verify_live
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain


def live_verdict(product):
    with view_chain(DataDir(str(product.data_dir)), "default") as chain:
        return verify_live(chain)


def test_a_flipped_byte_at_any_position_is_invalid_at_its_event(witseal):
    witseal.use(PACK)
    record(witseal, "echo", "é\x1b", output=b"out")
    record(witseal, "uname")
    raw = witseal.chain.read_bytes()
    with witseal.chain.open("r+b", buffering=0) as file:
        for position, byte in enumerate(raw):
            for mask in (0x01, 0x20):
                file.seek(position)
                file.write(bytes([byte ^ mask]))
                assert live_verdict(witseal).first_bad_sequence == raw.count(b"\n", 0, position), position
            file.seek(position)
            file.write(bytes([byte]))
    assert live_verdict(witseal).valid


@pytest.mark.parametrize("kept", [0, 1, 7])
def test_a_cut_tail_is_invalid(witseal, kept):
    witseal.chain.write_bytes(chain_bytes(record_history(witseal)[:kept]))
    done = witseal.run("verify")
    assert done.returncode == 1
    assert f"INVALID  live chain\nfirst bad sequence: {kept}\n" in done.stdout.decode()


def test_a_deleted_chain_is_invalid(witseal):
    record_history(witseal)
    witseal.chain.unlink()
    assert "reached sequence 7" in witseal.verdict()["reason"]


def test_a_rehashed_chain_disagrees_with_its_head(witseal):
    events = record_history(witseal)
    events[2]["agent_identifier"] = "someone else"
    witseal.chain.write_bytes(chain_bytes(rehash(events)))
    assert "rewritten" in witseal.verdict()["reason"]


def test_without_a_head_the_end_is_not_vouched_for(witseal):
    record_history(witseal)
    shutil.rmtree(witseal.data_dir / "heads")
    assert "no head is recorded" in witseal.ok("verify")


@pytest.mark.parametrize(
    "arguments", [("--data-dir", "mistyped", "verify"), ("verify",), ("verify", "missing"), ("verify", ".")]
)
def test_nothing_to_verify_is_no_verdict(witseal, arguments):
    done = witseal.run(*arguments)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"no verdict" in done.stderr
    assert [path.name for path in witseal.home.rglob("*")] == ["project"]


def stored(product, content_hash):
    return product.data_dir / "objects" / content_hash[:2] / content_hash


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("{}")])
def test_a_missing_or_edited_pack_is_invalid(witseal, harm):
    events = record_history(witseal)
    harm(stored(witseal, events[0]["policy_decision"]["active_pack_hashes"][0]["content_hash"]))
    assert "pack test 1.0.0" in witseal.verdict()["reason"]


def test_output_may_be_removed_but_not_changed(witseal):
    blob = stored(witseal, record_history(witseal)[1]["execution_result"]["content_blob"])
    blob.write_bytes(blob.read_bytes().replace(b"hello", b"jello"))
    assert "not checked without --content" in witseal.ok("verify")
    assert witseal.verdict("--content")["first_bad_sequence"] == 1
    shown = witseal.run("receipt", "show", "1")
    assert shown.returncode == 1
    assert b"jello" not in shown.stdout
    blob.unlink()
    assert "no longer here" in witseal.ok("verify", "--content")
    assert "6 bytes: not here" in witseal.ok("receipt", "show", "1")
