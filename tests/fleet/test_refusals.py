"""What a broken or ill-meaning sender gets: a quick, clear refusal that changes nothing."""

import json
import socket
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from tests.fleet.team import TOKEN, Machine
from tests.histories import PACK, chain_bytes, record_history, rehash
from witseal.evidence import merkle
from witseal.evidence.canonical import canonical
from witseal.evidence.checkpoint import Checkpoint, Origin
from witseal.fleet import client, database, roster
from witseal.fleet.protocol import ENROLL, MAX_BODY_BYTES, PUSH, STATUS, Batch, Heading, MachineReport, RefusedError
from witseal.sealing.checkpoints import sign_chain
from witseal.sealing.notary_client import submit
from witseal.store import keys


def batch_of(machine, events, *, whose=None, segment="default", objects=(PACK,), start=0):
    """Made from the specification, and not by the pusher. `events` are all of the chain's."""
    tree, signer = merkle.Tree(), keys.signer(machine.directory)
    tree.extend([merkle.leaf_hash(bytes.fromhex(event["event_hash"])) for event in events])
    origin = str(Origin.of((whose or machine).key, segment, 0))
    note = str(Checkpoint.signed(origin, len(events), tree.root(), machine.key, signer.sign))
    heading = Heading(start=start, events=len(events) - start, checkpoint=note, notary_size=0, notary_proof=[])
    return Batch(heading, chain_bytes(events[start:]).splitlines(), list(map(canonical, objects)))


def report_of(machine):
    return MachineReport(signer=vars(keys.signer(machine.directory).identity), origins=[]).encoded()


def test_a_batch_is_taken_only_if_all_of_it_verifies(fleet):
    ada, bob = fleet.machine(), fleet.machine("bob")
    events = record_history(ada)
    good, lines = batch_of(ada, events), chain_bytes(events).splitlines()
    allowed = rehash(
        [{**event, "outcome": "allowed_executed"} if event["sequence"] == 2 else {**event} for event in events]
    )
    other = rehash([{**event, "timestamp": "2026-01-01T00:00:00.000Z"} for event in events])
    no_kind = rehash([{name: value for name, value in events[0].items() if name != "kind"}])
    cases = {
        "at sequence 1, the event does not match": replace(
            good, lines=[lines[0], lines[1].replace(b"echo", b"true"), *lines[2:]]
        ),
        "not in canonical form": replace(good, lines=[json.dumps(events[0]).encode(), *lines[1:]]),
        "missing, repeated or reordered": replace(good, lines=[*lines[:2], lines[3], lines[2], *lines[4:]]),
        "does not link": replace(good, lines=[*lines[:2], *chain_bytes(other).splitlines()[2:]]),
        "do not give the root": replace(good, lines=chain_bytes(other).splitlines()),
        "does not follow from gate mode": batch_of(ada, allowed),
        "missing required field `kind`": batch_of(ada, no_kind),
        "is used twice": batch_of(ada, rehash([*ada.events(), ada.events()[2]])),
        "the pack test 1.0.0": batch_of(ada, events, objects=()),
        "none of its events names": batch_of(ada, events, objects=(PACK, {"stowaway": 1})),
        "another segment": batch_of(ada, events, segment="ci"),
        "another machine's chain": batch_of(ada, events, whose=bob),
        "not signed by the machine's key": batch_of(bob, events, whose=ada),
        "does not start from the 0 events": batch_of(ada, events, start=2),
        "does not end where the events do": Batch(good.heading.model_copy(update={"events": 2}), lines[:2]),
        "is not 8 events": replace(good, lines=lines[:3], objects=()),
        "does not have an origin": replace(good, heading=good.heading.model_copy(update={"checkpoint": "\0"})),
        "events: Input should be less": replace(good, heading=good.heading.model_copy(update={"events": 10**9})),
    }
    before = fleet.contents()
    for reason, batch in cases.items():
        status, refusal = fleet.post(PUSH, batch.encoded(), fleet.signed(ada, PUSH, batch.encoded()))
        assert 400 <= status < 500
        assert reason in refusal["reason"]
    assert fleet.contents() == before
    assert fleet.post(PUSH, good.encoded(), fleet.signed(ada, PUSH, good.encoded()))[1]["held"]["size"] == 8


def test_malformed_bodies(fleet):
    ada = fleet.machine()
    signers = ({}, {"first_key": 1, "key_rotations": []}, {"first_key": ada.key, "key_rotations": [None]})
    wrong = [json.dumps({"signer": each, "origins": [], "token": TOKEN, "name": "a"}).encode() for each in signers]
    before = fleet.contents()
    for path in (ENROLL, STATUS, PUSH):
        for body in (b"", b"\xff\0", b"[]", b"{}\n", b"[" * 100_000, b"\n" * 100_000, *wrong):
            status, refusal = fleet.post(path, body, fleet.signed(ada, path, body, "" if path == ENROLL else None))
            assert (status, refusal["code"]) == (400, "malformed"), (path, body[:50])
    assert fleet.contents() == before


def test_only_the_machine_itself_is_heard_and_only_once(fleet, tmp_path):
    ada, bob, stranger = fleet.machine(), fleet.machine("bob"), Machine(tmp_path / "stranger")
    bodies = {STATUS: report_of(ada), PUSH: batch_of(ada, record_history(ada)).encoded()}
    for path, body in bodies.items():
        header = fleet.signed(ada, path, body)
        assert fleet.post(path, body, header)[0] == 200
        before = fleet.contents()
        for code, sent, authorization in (
            ("replayed", body, header),
            ("unsigned", body, None),
            ("unsigned", body, f"Bearer {TOKEN}"),
            ("unsigned", body + b" ", fleet.signed(ada, path, body)),
            ("unsigned", body, fleet.signed(ada, ENROLL, body)),
            ("unsigned", body, fleet.signed(ada, path, body, audience=bob.key)),
            ("unsigned", body, fleet.signed(bob, path, body).replace(bob.key, ada.key, 1)),
            ("forbidden", body, fleet.signed(bob, path, body)),
            ("forbidden", body, fleet.signed(stranger, path, body)),
        ):
            assert fleet.post(path, sent, authorization)[1]["code"] == code
        assert fleet.contents() == before


def test_a_machine_reads_nothing_of_another(fleet):
    ada, bob = fleet.machine(), fleet.machine("bob")
    ada.act("true")
    ada.push()
    body = (
        MachineReport.parse(report_of(bob))
        .model_copy(update={"origins": [str(Origin.of(ada.key, "default", 0))]})
        .encoded()
    )
    assert fleet.post(STATUS, body, fleet.signed(bob, STATUS, body)) == (200, {"chains": {}, "packs": []})
    assert [fleet.page("/activity", token=token)[0] for token in ("", TOKEN)] == [401, 401]


def test_a_long_or_unsigned_body_is_refused_without_being_read(fleet):
    ada, address = fleet.machine(), urlsplit(fleet.url)

    def status_for(headers, body=b"", path=PUSH):
        with socket.create_connection((address.hostname, address.port), timeout=10) as link:
            link.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\n{headers}\r\n\r\n".encode() + body)
            return int(link.recv(100).split()[1])

    assert status_for(f"Content-Length: {MAX_BODY_BYTES[PUSH] + 1}") == 413
    assert status_for(f"Content-Length: {MAX_BODY_BYTES[PUSH]}") == 401
    size = MAX_BODY_BYTES[STATUS] + 1
    chunked = f"Transfer-Encoding: chunked\r\nAuthorization: {fleet.signed(ada, STATUS, b'')}"
    assert status_for(chunked, b"%x\r\n%b\r\n" % (size, b" " * size), STATUS) == 413


def test_a_revoked_machine_is_refused_everywhere_and_its_evidence_stays(fleet, witseal):
    ada = fleet.machine()
    ada.act("true")
    ada.push()
    with database.writing(fleet.engine) as db:
        roster.revoke(db, ada.key)
    ada.act("true")
    for attempt in (ada.push, lambda: client.enroll(ada.directory, fleet.url, TOKEN, "new-name", content=None)):
        with pytest.raises(RefusedError, match="has been revoked"):
            attempt()
    assert "was revoked" in submit(ada.directory, "default", sign_chain(ada.directory, "default"))[0].problem
    assert witseal.verdict("--database", fleet.database)["events"] == 2
