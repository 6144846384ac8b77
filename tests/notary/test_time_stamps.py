"""Checkpoints that `openssl ts` has time-stamped, as their owner and an auditor use them."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from tests import needs
from tests.histories import record_history
from tests.notary.authority import authority, root_certificate
from tests.signing import grow, ok, public_key, rewrite, run, verdict, verdict_on
from witseal import EvidenceError, verify_data_dir
from witseal.evidence.checkpoint import Checkpoint, Signature
from witseal.evidence.outside import STAMPS_NOT_CHECKED, open_time_stamp
from witseal.evidence.trust_file import parse_roots
from witseal.evidence.verdict import timestamp
from witseal.recorder import background
from witseal.sealing import signing_job
from witseal.store import stamps
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir


@pytest.fixture
def tsa(witseal, monkeypatch, tmp_path):
    """It has stamped eight events, and that checkpoint is in `stamped`."""
    monkeypatch.chdir(witseal.project)
    record_history(witseal)
    with authority(tmp_path / "tsa") as running:
        ok("tsa", "add", running.url, "--root", running.root)
        ok("checkpoint", "--out", "stamped")
        yield running


def stamped():
    return Checkpoint.parse(Path("stamped").read_text())


def test_verify_says_by_when_the_history_existed_and_only_with_a_root(tsa):
    grow(3)
    found = verdict("--tsa-root", tsa.root, "--public-key", public_key())
    (stamp,) = found["time_stamps"]
    assert (stamp["to_sequence"], stamp["authority"]) == (7, "CN=Test authority")
    assert timestamp(int(time.time()) - 3600) < stamp["at"] <= timestamp(int(time.time()) + 2)
    assert found["assurance"].startswith("signed by the given key, time-stamped up to sequence 7;")
    assert "the time of sequences 8 to 10: not yet time-stamped" in found["not_proved"]
    unchecked = verdict()
    assert (STAMPS_NOT_CHECKED in unchecked["not_proved"], unchecked["time_stamps"]) == (True, [])
    assert "time-stamped" not in unchecked["assurance"]
    assert "3 events behind" in ok("tsa", "list")
    assert len(tsa.queries) == 1


def test_openssl_verifies_the_stamp_and_the_authority_saw_only_a_hash(tsa):
    Path("text").write_text(stamped().text)
    Path("reply").write_bytes(*stamped().time_stamps())
    command = [needs.program("openssl"), "ts", "-verify", "-data", "text", "-in", "reply", "-CAfile", tsa.root]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "Verification: OK\n"
    assert len(tsa.queries[0]) < 80
    assert "127.0.0.1" not in str(stamped())


@pytest.mark.parametrize(
    "command",
    [
        ("evidence", "export"),
        ("evidence", "export", "--format", "dsse"),
        ("receipt", "prove", "9"),
        ("receipt", "prove", "9", "--format", "tlog-proof"),
    ],
    ids=" ".join,
)
def test_exports_and_proofs_carry_stamps(tsa, command):
    grow(2)
    ok(*command, "--out", "file")
    assert verdict("file", "--tsa-root", tsa.root)["stamped_to_sequence"] == 9
    assert STAMPS_NOT_CHECKED in verdict("file")["not_proved"]
    Path("other.pem").write_bytes(root_certificate())  # It has the same name as the true root.
    reason = verdict("file", "--tsa-root", "other.pem")["reason"]
    assert "no time stamp of these events holds under the given root: its signature does not lead to" in reason
    assert verdict("file", "--tsa-root", "other.pem", "--tsa-root", tsa.root)["valid"]


@pytest.mark.parametrize("chosen", [("--end", "5"), ("--outcome", "denied")], ids=["a range", "a part"])
def test_a_later_export_of_old_events_carries_their_first_stamp(tsa, chosen):
    grow(2)
    ok("evidence", "export", *chosen, "--out", "file")
    assert verdict("file", "--tsa-root", tsa.root)["assurance"].startswith("signer not checked, time-stamped;")
    assert str(stamped().signatures[-1]) in "".join(
        each["checkpoint"] for each in json.loads(Path("file").read_text())["checkpoints"]
    )


def test_a_chain_file_is_checked_against_a_saved_stamped_checkpoint(witseal, tsa):
    assert verdict(witseal.chain, "--checkpoint", "stamped", "--tsa-root", tsa.root)["stamped_to_sequence"] == 7
    assert "a time-stamp root was given" in verdict(witseal.chain, "--tsa-root", tsa.root)["reason"]


def test_a_rewritten_chain_cannot_keep_its_stamp(witseal, tsa):
    ok("tsa", "remove", tsa.url)
    rewrite(witseal)
    proof = json.loads(ok("receipt", "prove", "2"))
    roots = parse_roots(tsa.root.read_bytes(), "root")
    assert "there is none" in verdict_on(proof, tsa_roots=roots).reason
    proof["checkpoint"] += str(stamped().signatures[-1])
    assert "Mismatch" in verdict_on(proof, tsa_roots=roots).reason


def test_no_changed_byte_of_a_stamp_gives_another_time_or_authority(tsa):
    (reply,), text, roots = stamped().time_stamps(), stamped().text, parse_roots(tsa.root.read_bytes(), "root")
    original, refused = open_time_stamp(reply, text, roots), 0
    for at in range(len(reply)):
        try:
            assert open_time_stamp(reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :], text, roots) == original
        except EvidenceError:
            refused += 1
    assert refused > 0.9 * len(reply)


@pytest.mark.parametrize("fault", ["down", "empty", "refusal", "replayed", "huge", "escape"])
def test_a_bad_answer_is_reported_and_not_kept_and_the_next_checkpoint_catches_up(tsa, fault):
    answers = {
        "down": (503, b"later"),
        "empty": (200, b""),
        "refusal": (200, bytes.fromhex("30053003020102")),
        "replayed": (200, *stamped().time_stamps()),
        "huge": (200, bytes(2**15)),
        "escape": (500, b"\x1b[2J"),
    }
    honest, tsa.change = tsa.change, lambda _: answers[fault]
    grow(1)
    done = run("checkpoint")
    assert (done.code, done.out.count("—"), "1 event behind" in done.err, "\x1b" in done.err) == (0, 1, True, False)
    assert '"status": "warn", "check": "time stamps"' in json.dumps(
        [
            {"status": each["status"], "check": each["check"]}
            for each in map(json.loads, run("doctor", "--json").out.splitlines())
        ]
    )
    tsa.change = honest
    assert ok("checkpoint").count("—") == 2
    assert "is up to date" in ok("tsa", "list")
    assert ";" not in ok("tsa", "list")


def test_each_authority_stamps_once_and_a_closed_chain_keeps_its_stamps(tsa, tmp_path):
    with authority(tmp_path / "second", "Second") as second:
        ok("segment", "rotate")
        ok("tsa", "add", second.url, "--root", second.root)
        for _ in range(2):
            assert ok("checkpoint").count("— rfc3161/") == 2
    assert (len(tsa.queries), len(second.queries)) == (2, 1)
    assert "in default@1, the history up to sequence 7 existed by" in ok("verify", "--tsa-root", tsa.root)
    assert "not checked, since no --tsa-root" not in ok("verify", "--tsa-root", second.root)


def test_check_report_and_the_sdk_take_a_root_in_any_form(tsa):
    pem = tsa.root.read_bytes()
    Path("root.der").write_bytes(x509.load_pem_x509_certificate(pem).public_bytes(Encoding.DER))
    Path("windows.pem").write_bytes(pem.decode().replace("\n", "\r\n").encode("utf-16"))
    assert "time-stamped" in ok("check", "--tsa-root", "root.der")
    assert "time-stamped" in ok("report", "--format", "markdown", "--tsa-root", "windows.pem")
    assert verify_data_dir(tsa_roots=pem).stamped_to_sequence == 7
    for words in (("verify", "--tsa-root", "stamped"), ("tsa", "add", tsa.url, "--root", "stamped")):
        done = run(*words)
        assert (done.code, "stamped is not a certificate" in done.err) == (2, True)


def test_the_worker_stamps_and_comes_back_for_the_end_of_a_burst(tsa):
    grow(2)
    assert signing_job.run(DataDir()) is None
    assert verdict("--tsa-root", tsa.root)["stamped_to_sequence"] == 9
    Path(background.stamp_path(DataDir())).touch()
    assert 0 < signing_job.run(DataDir()) <= background.INTERVAL_SECONDS
    ok("tsa", "remove", tsa.url)
    grow(1)
    assert (signing_job.run(DataDir()), len(tsa.queries)) == (None, 2)


def test_the_last_stamp_of_each_hour_is_kept_and_an_export_gets_a_bounded_share(witseal):
    kept = KeptCheckpoints(DataDir(), "default", 0)
    for size in range(1, 121):  # Three in an hour.
        checkpoint = Checkpoint.signed("log", size, bytes(32), "00" * 32, lambda _: bytes(64))
        stamps.add(kept, checkpoint.with_signatures([Signature.of_time_stamp("a", b"")]), (size - 1) * 1200, "a")
    assert [each.size for each in stamps.listed(kept)["a"]] == [*range(3, 118, 3), 119, 120]
    assert [each.size for each in stamps.covering(kept, range(3, 10))] == [6, 9, 12]
    sizes = [each.size for each in stamps.covering(kept)]
    assert (sizes[0], sizes[-1], len(sizes)) == (3, 120, stamps.MOST_SHOWN)
