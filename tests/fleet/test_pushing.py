import json
import shutil
import time
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.fleet.team import TOKEN, Machine
from tests.histories import chain_bytes, record_history, rehash
from tests.product import copy_data_dir
from witseal.evidence.checkpoint import Checkpoint
from witseal.fleet import client, protocol
from witseal.fleet.protocol import RefusedError
from witseal.fleet.pushing import Pusher
from witseal.net import client as web
from witseal.sealing.checkpoints import rotate_segment, sign_chain
from witseal.sealing.key_rotation import rotate_key
from witseal.sealing.notary_client import submit
from witseal.settings.settings import Settings
from witseal.store import keys, notaries, segments
from witseal.store.reading import view_chain


def tell_the_notary(machine):
    (standing,) = submit(machine.directory, "default", sign_chain(machine.directory, "default"))
    return standing


def test_imported_history_is_not_pushed(fleet):
    ada = fleet.machine()
    for segment in ("imported", "default"):
        ada.act("true", segment=segment)
    rotate_segment(ada.directory, "imported")
    assert list(ada.push()) == ["default"]
    assert fleet.sql("SELECT segment FROM fleet_chains") == [("default",)]


def test_batches_resume_where_the_collector_stands_and_are_cosigned(fleet):
    ada = fleet.machine()
    assert ada.push() == {}
    record_history(ada)
    ada.act("true", segment="ci")
    outcomes = ada.push(batch_bytes=1)
    assert [(name, each.sent, each.held) for name, each in outcomes.items()] == [("ci", 2, 2), ("default", 8, 8)]
    assert ada.push()["default"].sent == 0
    ada.act("true")
    assert ada.push()["default"].sent == 2
    assert sorted(fleet.lines().splitlines()) == sorted(
        line for chain in ada.chain.parent.iterdir() for line in chain.read_bytes().splitlines()
    )
    verdict = ada.verdict("--notary-key", fleet.key, "--notary-url", fleet.url)
    assert verdict.get("fixed_to_sequence") == 9, verdict
    assert fleet.incidents() == []


def test_a_push_ends_the_warning_of_an_earlier_outage(fleet):
    def problems():
        with view_chain(ada.directory, "default") as chain:
            return [each.problem for each in notaries.standings(chain)]

    ada = fleet.machine()
    ada.act("true")
    (collector,) = notaries.configured(ada.directory)
    notaries.note_try(sign_chain(ada.directory, "default").kept, collector, "it could not be reached")
    assert problems() == ["it could not be reached"]
    ada.push()
    assert problems() == [None]


def test_a_batch_whose_answer_was_lost_is_not_stored_twice(fleet):
    ada, real, lost = fleet.machine(), web.request, []
    record_history(ada)

    def lossy(url, *rest):
        reply = real(url, *rest)
        if url.endswith(protocol.PUSH) and len(lost) < 2:
            lost.append(reply.status)
            raise web.NoAnswerError("the link broke")
        return reply

    with patch.object(web, "request", lossy):
        Pusher(ada.directory, batch_bytes=4000).push(patience=30)
    assert lost == [200, 200]
    assert fleet.lines() == ada.chain.read_bytes()


def test_output_leaves_the_machine_only_if_it_enrolled_so(fleet):
    for name, content in (("ada", False), ("bob", True)):
        machine = fleet.machine(name, content=content)
        machine.act("echo", output=f"said by {name}".encode())
        machine.push()
    everything = repr(fleet.sql("SELECT content FROM fleet_objects"))
    assert "said by bob" in everything
    assert "said by ada" not in everything
    assert client.enroll(machine.directory, fleet.url, TOKEN, None, content=None).content
    assert b"stays at the collector" in machine.run("purge", "--event", "1").stderr


def test_a_follower_stops_sending_output_once_the_machine_enrolls_without_it(fleet):
    ada = fleet.machine(content=True)
    follower = Pusher(ada.directory)
    for word in ("shared", "private"):
        ada.act("cat", output=word.encode())
        assert follower.push()[0].sent == 2
        client.enroll(ada.directory, fleet.url, TOKEN, None, content=False)
    everything = repr(fleet.sql("SELECT content FROM fleet_objects"))
    assert ("shared" in everything, "private" in everything) == (True, False)


@pytest.mark.parametrize(("since", "kind"), [(0, "rollback"), (1, "fork"), (2, "fork")])
def test_another_history_is_refused_and_kept_as_evidence_once(fleet, since, kind):
    ada = fleet.machine()
    ada.act("true")
    with ada.undone():
        ada.act("curl", "example.com")
        ada.push()
    held = fleet.lines()
    for _ in range(since):
        ada.act("ls")
    for _ in range(2):
        assert "the collector refused it" in ada.push()["default"].problem
    assert (fleet.lines(), fleet.incidents()) == (held, [kind])
    ((*notes, request),) = fleet.sql("SELECT held_checkpoint, offered_checkpoint, request FROM fleet_incidents")
    earlier, later = map(Checkpoint.parse, notes)
    assert (earlier.size, later.size) == (4, 2 + 2 * since)
    assert earlier.signers([ada.key]) == later.signers([ada.key]) == [ada.key]
    assert request.endswith(b"".join(ada.chain.read_bytes().splitlines(keepends=True)[4:]))

    rotate_segment(ada.directory, "default")
    outcomes = ada.push()
    assert (outcomes["default"].held, outcomes["default@1"].problem) == (1, None)
    assert "refused" in outcomes["default@1"].note
    assert fleet.incidents() == [kind]


def test_a_rewritten_chain_is_refused_however_well_its_tracks_are_covered(fleet):
    ada = fleet.machine()
    events = record_history(ada)
    ada.push()
    held = fleet.lines()
    ada.chain.write_bytes(chain_bytes(rehash([event for event in events if event["sequence"] != 2])))
    assert "INVALID" in ada.push()["default"].problem
    for folder in ("heads", "checkpoints"):
        shutil.rmtree(ada.data_dir / folder)
    ada.act("true")
    assert "are not those that were pushed before" in ada.push()["default"].problem
    assert (fleet.lines(), fleet.incidents()) == (held, ["damage", "fork"])
    assert "Fork on ada" in fleet.page("/")[1]


def test_a_deleted_chain_is_an_incident_and_so_is_one_cut_and_closed_out_of_sight(fleet):
    ada, bob = fleet.machine(), fleet.machine("bob")
    ada.act("true")
    ada.push()
    for folder in ("chains", "heads", "checkpoints"):
        shutil.rmtree(ada.data_dir / folder)
    ada.push()
    assert fleet.incidents() == ["rollback"]

    bob.act("true")
    with bob.undone():
        bob.act("curl", "example.com")
        bob.push()
    rotate_segment(bob.directory, "default")
    for path in bob.data_dir.glob("*/default@1.*"):
        path.unlink()
    assert bob.push()["default"].held == 1
    assert fleet.incidents() == ["rollback", "rollback"]


def test_a_refused_chain_holds_up_no_other(fleet):
    ada = fleet.machine()
    with ada.undone():
        ada.act("true", segment="a")
        ada.push()
    fleet.sql("DELETE FROM fleet_objects")  # So that the refused batch is the first to carry the pack.
    for segment in "aab":
        ada.act("ls", segment=segment)
    assert [(each.sent, bool(each.problem)) for each in ada.push().values()] == [(0, True), (2, False)]


def test_a_closed_chain_cannot_go_on(fleet):
    ada = fleet.machine()
    ada.act("true")
    with ada.undone():
        rotate_segment(ada.directory, "default")
        assert [each.held for each in ada.push().values()] == [2, 1]
    ada.act("true")
    assert "it was closed at 2 events" in ada.push()["default"].problem


def test_the_notary_and_the_collector_hold_one_history(fleet):
    ada, bob, eve = (fleet.machine(name) for name in ("ada", "bob", "eve"))
    record_history(ada)
    assert tell_the_notary(ada).events_behind == 0
    ada.act("true")
    assert ada.push(batch_bytes=1)["default"].held == 10

    with bob.undone():
        bob.act("curl", "example.com")
        bob.act("true")
        tell_the_notary(bob)
    bob.act("true")
    assert "shorter than the 4 events" in bob.push()["default"].problem
    bob.act("true")
    assert "contradicts the 4 events" in bob.push(batch_bytes=1)["default"].problem
    assert fleet.lines("bob") == b""

    with eve.undone():
        eve.act("curl", "example.com")
        eve.push()
    eve.act("true")
    assert tell_the_notary(eve).refused


def test_a_new_key_takes_over_and_the_old_one_is_refused(fleet, witseal):
    ada = fleet.machine()
    ada.act("true", segment="ci")
    ada.push()
    first_key = ada.key
    copy_data_dir(ada.data_dir, (thief := Machine(ada.home / "thief")).data_dir, dirs_exist_ok=True)
    rotate_key(Settings(ada.directory.root, "default"))
    ada.push()
    for key in (first_key, ada.key):
        assert witseal.verdict("--database", fleet.database, "--public-key", key)["valid"]
    with pytest.raises(RefusedError, match="has been rotated"):
        thief.push()


@pytest.mark.parametrize(
    "rotate",
    [lambda data_dir, segment: rotate_key(Settings(data_dir.root, segment)), partial(segments.rotate, damage=None)],
    ids=["key", "segment"],
)
def test_a_rotation_at_any_point_of_a_push_is_no_refusal(fleet, rotate):
    ada, signer = fleet.machine(), keys.signer
    for point in range(6):  # Each time that a push takes up the key.
        ada.act("true")
        calls = count()

        def after_a_rotation(data_dir, calls=calls, point=point):
            if next(calls) == point:
                rotate(data_dir, "default")
            return signer(data_dir)

        with patch.object(keys, "signer", after_a_rotation):
            assert not any(outcome.problem for outcome in ada.push().values())
    assert len(segments.segment_names(ada.directory)) + len(signer(ada.directory).identity.key_rotations) > 4
    assert ada.push()["default"].held == len(ada.events())
    assert fleet.sql("SELECT reason FROM fleet_incidents") == []


def test_a_checkpoint_that_a_key_rotation_overtook_is_not_taken_for_another_history(fleet):
    ada = fleet.machine()
    rotate_key(Settings(ada.directory.root, "default"))
    overtaken = sign_chain(ada.directory, "default")
    rotate_key(Settings(ada.directory.root, "ci"))
    submit(ada.directory, "ci", sign_chain(ada.directory, "ci"))
    assert not submit(ada.directory, "default", overtaken)[0].refused
    assert tell_the_notary(ada).events_behind == 0


def test_a_clock_that_was_set_back_does_not_lock_a_machine_out(fleet):
    ada = fleet.machine()
    with patch.object(time, "time_ns", return_value=time.time_ns() + 10**15):
        ada.push()
    ada.act("true")
    assert ada.push()["default"].held == 2


def test_enrolling(fleet, tmp_path):
    first, second = (Machine(tmp_path / name) for name in "ab")
    with pytest.raises(RefusedError, match="token is wrong"):
        client.enroll(first.directory, fleet.url, TOKEN[::-1], None, content=None)
    assert fleet.sql("SELECT * FROM fleet_machines") == []
    assert not (first.data_dir / "fleet.json").exists()
    name = client.enroll(first.directory, fleet.url, TOKEN, None, content=None).name
    with pytest.raises(RefusedError, match="another machine is named"):
        client.enroll(second.directory, fleet.url, TOKEN, name, content=None)
    assert client.enroll(second.directory, fleet.url, TOKEN, None, content=None).name == f"{name}-{second.key[:8]}"
    assert client.enroll(first.directory, fleet.url, TOKEN, "other", content=None).name == name
    assert TOKEN not in json.dumps([path.read_text() for path in first.data_dir.glob("*.json")])


def edit_the_third_event(chain):
    lines = chain.read_bytes().splitlines(keepends=True)
    lines[2] = lines[2].replace(b'"timestamp":"2', b'"timestamp":"3')
    chain.write_bytes(b"".join(lines))


@pytest.mark.parametrize("case", ["idle", "growing", "closed", "deleted"])
def test_a_push_fails_whenever_verify_does_also_for_what_is_pushed_already(fleet, witseal, monkeypatch, case):
    monkeypatch.setattr("witseal.sealing.checkpoints.REREAD_EVENTS", 1)  # As in a long chain.
    ada = fleet.machine()
    record_history(ada)
    if case == "closed":
        rotate_segment(ada.directory, "default")
    monkeypatch.setenv("WITSEAL_DATA_DIR", str(ada.data_dir))
    witseal.ok("fleet", "push")
    chain = Path(ada.directory.chain("default@1" if case == "closed" else "default"))
    edit_the_third_event(chain)
    for folder in ("chains", "heads") if case == "deleted" else ():
        shutil.rmtree(ada.data_dir / folder)
    for _ in range(2):
        if case == "growing":
            ada.act("true")
        pushed = witseal.run("fleet", "push")
        assert (witseal.run("verify").returncode, pushed.returncode) == (1, 1)
        assert b"it is INVALID" in pushed.stderr
    assert fleet.incidents() == ["rollback" if case == "deleted" else "damage"]
    if case == "growing":
        assert b"the collector has 12" in pushed.stdout
        rotate_segment(ada.directory, "default")
        witseal.ok("fleet", "push")


def test_a_follower_finds_an_edit_when_it_next_verifies(fleet):
    ada = fleet.machine()
    record_history(ada)
    follower = Pusher(ada.directory)
    assert follower.push()[0].problem is None
    edit_the_third_event(ada.chain)
    with patch("witseal.fleet.pushing.time", wraps=time, monotonic=lambda: time.monotonic() + 10**5):
        assert "INVALID at sequence 2" in follower.push()[0].problem


def test_content_that_was_edited_is_not_left_out_in_silence(fleet):
    ada = fleet.machine(content=True)
    ada.act("cat", output=b"as it was")
    [blob] = (path for path in ada.data_dir.glob("objects/*/*") if b"as it was" in path.read_bytes())
    blob.write_bytes(blob.read_bytes().replace(b"as it was", b"as it is!"))
    outcome = ada.push()["default"]
    assert (outcome.held, "output of sequence 1 does not match" in outcome.problem) == (2, True)
    assert fleet.incidents() == ["damage"]
