"""Signing a chain, and verifying it against what was signed."""

import json
import shutil
import subprocess

import pytest

from tests.histories import chain_bytes, record, record_history
from tests.signing import grow, ok, public_key, replace_chain, rewrite, run, verdict
from witseal.evidence.chain import ChainCheck
from witseal.sealing import checkpoints
from witseal.sealing.live import verify_live
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain


@pytest.fixture
def events(witseal, monkeypatch):
    """Eight of them, with their checkpoint in `kept`."""
    monkeypatch.chdir(witseal.project)
    recorded = record_history(witseal)
    ok("checkpoint", "--out", "kept")
    return recorded


class TestKeys:
    def test_the_key_is_made_on_first_need_and_only_its_public_half_is_shown(self, witseal):
        record_history(witseal)
        ok("verify")
        assert not list(witseal.data_dir.glob("keys/*.pem"))
        key = witseal.ok("key", "show")
        assert len(bytes.fromhex(key)) == 32
        private = witseal.data_dir / "keys" / f"{key.strip()}.pem"
        assert (private.stat().st_mode & 0o777, private.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        assert json.loads(ok("key", "show", "--json"))["public_key"] == key.strip()

    def test_processes_that_need_it_at_once_get_the_same_key(self, witseal):
        racers = [witseal.start("key", "show", stdout=subprocess.PIPE) for _ in range(3)]
        assert {racer.communicate()[0].decode() for racer in racers} == {ok("key", "show")}

    @pytest.mark.parametrize("form", ["hex", "vkey", "pem"])
    def test_each_form_is_ready_for_verify(self, witseal, events, form):
        shown = ok("key", "show", "--format", form)
        (witseal.project / "key").write_text("\ufeff" + shown, newline="\r\n")
        assert verdict("--public-key", "key")["signer_checked"]
        assert verdict(f"--public-key={shown}")["signer_checked"]

    def test_a_rotation_is_recorded_and_trust_passes_forward(self, witseal, events):
        old, new = public_key(), ok("key", "rotate").strip()
        rotation = witseal.events()[-1]["key_rotation"]
        assert (rotation["previous_key"], rotation["new_key"]) == (old, new)
        assert [path.stem for path in witseal.data_dir.glob("keys/*.pem")] == [new]
        for key in (old, new):
            for subject in ((), (witseal.chain,)):
                ok("checkpoint", "--out", "later")
                found = verdict(*subject, "--public-key", key, "--checkpoint", "kept", "--checkpoint", "later")
                assert (found["signer"], found["unsigned_events"]) == (new, 0)

    def test_a_copy_without_the_keys_folder_verifies(self, witseal, events):
        first = public_key()
        ok("key", "rotate")
        shutil.rmtree(witseal.data_dir / "keys")
        assert verdict("--public-key", first)["signed_to_sequence"] == 8

    @pytest.mark.parametrize("name", ["previous_signature", "new_signature"])
    def test_a_rotation_needs_both_signatures(self, witseal, events, name):
        ok("key", "rotate")
        forged = witseal.events()
        rotation = forged[-1]["key_rotation"]
        rotation[name] = rotation["new_signature" if name == "previous_signature" else "previous_signature"]
        replace_chain(witseal, forged)
        assert "signature on a key rotation is wrong" in verdict()["reason"]

    def test_another_segment_is_signed_again_by_the_new_key(self, events):
        new = ok("--segment", "other", "key", "rotate")
        assert "signed no checkpoint" in verdict("--public-key", new)["reason"]
        ok("checkpoint")
        assert verdict("--public-key", new)["valid"]

    def test_a_lost_private_key_is_not_replaced_in_silence_and_there_is_a_way_on(self, witseal, events):
        next(witseal.data_dir.glob("keys/*.pem")).unlink()
        assert "cannot read the private key" in run("checkpoint").err
        assert verdict("--public-key", public_key())["valid"]
        ok("segment", "rotate")
        (witseal.data_dir / "keys" / "public.json").unlink()
        assert "VALID" in ok("--segment", "default@1", "verify")
        ok("checkpoint")
        assert verdict("--public-key", public_key())["valid"]
        assert "VALID" in ok("--segment", "default@1", "verify", "--checkpoint", "kept")


class TestSigning:
    def test_the_note_shows_nothing_of_the_machine_or_its_actions(self, witseal, events):
        note = ok("checkpoint")
        assert note == (witseal.project / "kept").read_text() == json.loads(ok("checkpoint", "--json"))["checkpoint"]
        origin, size, _, empty, signature = note.splitlines()
        assert (size, empty, signature.split()[:2]) == ("8", "", ["—", origin])
        assert not any(private in note for private in ("default", events[0]["event_hash"], str(witseal.home)))

    def test_it_reads_only_the_new_events_and_a_fixed_number_before(self, events, monkeypatch):
        grow(1500)
        ok("checkpoint")
        grow(10)
        read, add = [], ChainCheck.add
        monkeypatch.setattr(ChainCheck, "add", lambda self, event: (read.append(event), add(self, event)))
        note = ok("checkpoint")
        assert len(read) == 10 + checkpoints.REREAD_EVENTS
        assert note == ok("checkpoint", "--full")

    @pytest.mark.parametrize("earlier_events", [0, 600])
    @pytest.mark.parametrize(
        ("harm", "why"),
        [
            (lambda product: rewrite(product, forget=False), "rewritten"),
            (lambda product: replace_chain(product, product.events()[:-5], forget=False), "cut or rolled back"),
            (lambda product: replace_chain(product, product.events()[:2], forget=False), "cut or rolled back"),
            (lambda product: replace_chain(product, [], forget=False), "empty or missing"),
            (lambda product: product.chain.write_bytes(product.chain.read_bytes()[:-9] + b"\n"), "not valid JSON"),
        ],
    )
    def test_a_broken_or_contradicting_chain_is_refused_and_invalid(self, witseal, events, earlier_events, harm, why):
        grow(earlier_events)
        ok("checkpoint")
        grow(3)
        before = KeptCheckpoints(DataDir(), "default", 0).read()
        harm(witseal)
        done = run("checkpoint")
        assert (done.code, done.out) == (1, "")
        assert why in done.err
        assert why in verdict()["reason"]
        assert KeptCheckpoints(DataDir(), "default", 0).read() == before
        ok("segment", "rotate")
        assert ok("checkpoint").split("\n")[0].endswith("/1")

    def test_an_old_edit_is_found_by_full_and_is_never_vouched_for(self, witseal, events):
        grow(600)
        note = ok("checkpoint")
        witseal.chain.write_bytes(witseal.chain.read_bytes().replace(b"uname", b"UNAME"))
        assert ok("checkpoint") == note
        assert run("checkpoint", "--full").code == run("verify").code == 1

    def test_few_checkpoints_are_kept_and_they_narrow_down_a_rewrite(self, witseal, events):
        for _ in range(120):
            grow(1)
            checkpoints.sign_chain(DataDir(), "default")
        sizes = [each.size for each in KeptCheckpoints(DataDir(), "default", 0).read()]
        assert (sizes[0], sizes[-3:]) == (8, [126, 127, 128])
        assert len(sizes) < 25
        rewrite(witseal, 100, forget=False)
        assert 80 < verdict()["first_bad_sequence"] <= 100

    def test_nothing_is_signed_or_made_where_nothing_is_recorded(self, witseal):
        assert "nothing is recorded" in run("checkpoint").err
        assert not witseal.data_dir.exists()


class TestVerifying:
    def test_the_unsigned_tail_is_named(self, witseal, events):
        record(witseal, "true")
        assert "the unsigned tail, sequences 8 to 9 (2 events)" in ok("verify")
        found = verdict("--public-key", public_key())
        assert (found["signed_to_sequence"], found["unsigned_events"]) == (7, 2)

    def test_a_given_key_needs_a_checkpoint(self, witseal, events):
        shutil.rmtree(witseal.data_dir / "checkpoints")
        assert verdict()["valid"]
        assert "not signed" in verdict("--public-key", public_key())["reason"]

    @pytest.mark.parametrize(
        "cheat",
        [
            lambda product: rewrite(product, 2),
            lambda product: replace_chain(product, product.events()[:5]),
            lambda product: (replace_chain(product, []), record_history(product), grow(2)),
            lambda product: (rewrite(product, 2), shutil.rmtree(product.data_dir / "keys")),
        ],
        ids=["rewritten", "cut", "made anew from sequence 0", "with a new key"],
    )
    def test_the_owner_cannot_get_round_a_checkpoint_kept_elsewhere(self, witseal, events, cheat):
        cheat(witseal)
        ok("checkpoint")
        assert verdict()["valid"]
        assert run("verify", "--checkpoint", "kept").code == 1
        assert run("verify", witseal.chain, "--checkpoint", "kept").code == 1

    def test_a_deleted_data_directory_contradicts_it_too(self, witseal, events):
        shutil.rmtree(witseal.data_dir)
        assert "empty or missing" in verdict("--checkpoint", "kept")["reason"]

    def test_a_checkpoint_is_read_however_it_was_saved(self, witseal, events):
        first = ok("checkpoint")
        grow(1)
        both = first + ok("checkpoint")
        for saved in (
            "\ufeff" + first.replace("\n", "\r\n"),
            f"\n{first.replace(chr(10), ' ' + chr(10))}\n",
            both[:-1],
        ):
            (witseal.project / "saved").write_text(saved, newline="")
            assert "agrees with the checkpoint in saved" in ok("verify", "--checkpoint", "saved")

    def test_a_changed_checkpoint_is_invalid_and_what_is_none_gets_no_verdict(self, witseal, events):
        note, path = ok("checkpoint"), witseal.project / "saved"
        path.write_text(note.replace("\n8\n", "\n7\n"))
        assert "signature on the checkpoint is wrong" in verdict("--checkpoint", path)["reason"]
        for raw in (b"", b"hello\n", note.encode()[:150], note.encode() + b"trailing words\n"):
            path.write_bytes(raw)
            assert run("verify", "--checkpoint", path).code == 2
        assert "give it with --checkpoint" in run("verify", "kept").err

    def test_a_checkpoint_made_after_the_snapshot_is_not_taken_for_a_cut(self, events):
        for change in (lambda: grow(3), lambda: ok("segment", "rotate")):
            with view_chain(DataDir(), "default") as chain:
                change()
                ok("checkpoint")
                assert verify_live(chain).valid

    def test_a_last_event_without_its_newline_is_signed_and_exported(self, witseal, events):
        record(witseal, "uname")
        witseal.chain.write_bytes(witseal.chain.read_bytes()[:-1])
        assert ok("checkpoint").split("\n")[1] == "9"
        assert len(json.loads(ok("evidence", "export"))["events"]) == 9


class TestSegmentRotation:
    def test_both_chains_answer_to_the_old_checkpoint(self, events):
        ok("segment", "rotate")
        assert "follows on from the checkpoint in kept" in ok("verify", "--checkpoint", "kept")
        assert "agrees with the checkpoint" in ok("--segment", "default@1", "verify", "--checkpoint", "kept")

    @pytest.mark.parametrize("more", [0, 1])
    def test_rotating_does_not_launder_a_rewrite(self, witseal, events, more):
        rewrite(witseal)
        grow(more)
        ok("segment", "rotate")
        assert run("verify", "--checkpoint", "kept").code == 1
        assert run("--segment", "default@1", "verify", "--checkpoint", "kept").code == 1

    def test_putting_the_closed_chain_back_is_invalid(self, witseal, events):
        ok("segment", "rotate")
        ok("checkpoint")
        witseal.chain.write_bytes(chain_bytes(events))
        shutil.rmtree(witseal.data_dir / "heads")
        assert "a later chain" in verdict()["reason"]
        assert run("checkpoint").code == 1

    def test_a_generation_never_comes_again_when_closed_chains_are_moved_away(self, witseal, events):
        ok("segment", "rotate")
        for path in list(witseal.data_dir.glob("*/default@1.*")):
            path.unlink()
        assert "closed default as default@2" in ok("segment", "rotate")
        assert ok("checkpoint").split("\n")[0].endswith("/2")
