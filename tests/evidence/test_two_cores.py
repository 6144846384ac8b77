"""A chain or package that is checked in blocks gets the verdict that it gets on one core."""

import io
import json
import os
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import psutil
import pytest

from tests.clients.hooks.agents import Agent
from tests.histories import chain_bytes, record_history, rehash
from witseal.errors import NewerFormatError
from witseal.evidence.verify import verify_file as verify_on_one_core
from witseal.sealing import blocks
from witseal.sealing.blocks import verify_file
from witseal.sealing.live import verify_live
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain
from witseal.streaming import second_process

LINKS = ("event_id", "receipt_id", "intent_recorded_event_id", "takes_over_event_id")


@pytest.fixture
def events(witseal):
    """Actions that end in each way, by `exec` and by hooks."""
    record_history(witseal)
    claude = Agent(witseal)
    call = claude.shell("ls")
    for message in (claude.before(call), claude.after(call), claude.before(call := claude.shell("pwd")), claude.stop()):
        claude.send(message)
    claude.send(claude.after(claude.shell("id")))
    return witseal.events()


def repeated(events, times):
    copies = [(number, json.loads(json.dumps(event))) for number in range(times) for event in events]
    return [event | {key: f"{event[key]}{number}" for key in LINKS if key in event} for number, event in copies]


def in_this_process(work, pieces):
    return ((len(piece), work(piece)) for piece in pieces)


@pytest.fixture
def both_ways(monkeypatch):
    """Gives a verdict after comparing it with the one from blocks, which are small and counted in `taken`."""
    add_block, taken = blocks._add_block, []
    monkeypatch.setattr(blocks, "_add_block", lambda *given: taken.append(1) or add_block(*given))
    monkeypatch.setattr(blocks, "has_second_core", lambda: True)

    def verdict(verify, block_bytes=12_000):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        found = []
        for worth_sharing in (2**60, 0):
            monkeypatch.setattr(blocks, "WORTH_SHARING_BYTES", worth_sharing)
            check = verify_file if worth_sharing == 0 else verify_on_one_core
            found.append(verify() if callable(verify) else check(lambda: io.BytesIO(verify)))
        assert found[0] == found[1]
        return found[0]

    verdict.taken = taken
    return verdict


def tamper(events, chance):
    at, other = chance.randrange(len(events)), chance.choice(events)
    near = chance.choice(events[max(at - 4, 0) : at + 4])
    event, source = events[at], chance.choice([other, near])
    match chance.randrange(9):
        case 0:
            del events[at]
        case 1:
            events.insert(chance.randrange(len(events)), events.pop(at))
        case 2:
            events.insert(at, source | {"receipt_id": "rcpt_new", **chance.choice([{}, {"event_id": "evt_new"}])})
        case 3:
            event[chance.choice(LINKS)] = source["event_id"]
        case 4:
            event["takes_over_event_id"] = near["event_id"]
        case 5:
            key = chance.choice(sorted(source))
            event[key] = source[key]
        case 6 | 7:  # In both halves of an action, so that they still agree.
            key = chance.choice(["version", "content_hash", "rule_id"])
            for half in (each for each in events if event["event_id"] in map(each.get, LINKS)):
                decision = half["policy_decision"] = json.loads(json.dumps(half.get("policy_decision", {})))
                for cited in filter(None, [*decision.get("active_pack_hashes", ()), decision.get("matched_rule")]):
                    cited.update({key: "0" * 64} if key in cited else {})
        case 8:
            event["chain_segment_id"] = "another"


def test_a_rehashed_chain_gets_the_same_verdict_whatever_was_done_to_it(witseal, events, both_ways, monkeypatch):
    monkeypatch.setattr(blocks, "shared_map", in_this_process)
    head, reasons = witseal.data_dir / "heads/default.json", set()
    head.unlink()

    def live():  # Unlike a chain file, it has its packs.
        with view_chain(DataDir(str(witseal.data_dir)), "default") as chain:
            return verify_live(chain)

    for seed in range(80):
        chance, changed = random.Random(seed), repeated(events, 3)
        for _ in range(chance.randrange(3)):
            tamper(changed, chance)
        witseal.chain.write_bytes(chain_bytes(rehash(changed)))
        reasons.add((both_ways(live, chance.randrange(4_000, 40_000)).reason or "valid")[:12])
    assert {"valid", "this outcome", "the id evt_"} <= {each[:11] if "id evt" in each else each for each in reasons}
    assert both_ways.taken


@pytest.mark.parametrize("block_bytes", [15_000, 2**19])
def test_a_whole_action_within_a_block_cannot_hide_what_it_does_to_others(events, both_ways, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "shared_map", in_this_process)
    intent, outcome = events[:2]

    def after_an_open_intent(*later):
        changed = [*repeated(events[:2], 1), dict(intent), *repeated(events[:2], 9)[2:], *map(dict, later)]
        return both_ways(chain_bytes(rehash(changed)), block_bytes).reason

    assert "two intents have the id" in after_an_open_intent(intent, outcome)
    taking = {"takes_over_event_id": intent["event_id"], "event_id": "evt_a", "receipt_id": "rcpt_a"}
    ending = taking | {"intent_recorded_event_id": "evt_a", "event_id": "evt_b", "receipt_id": "rcpt_b"}
    assert "not an open intent of a hook" in after_an_open_intent(intent | taking, outcome | ending)


def test_a_damaged_line_is_found_wherever_it_is(witseal, events, both_ways, monkeypatch):
    monkeypatch.setattr(blocks, "shared_map", in_this_process)
    for raw in (witseal.chain.read_bytes(), witseal.ok("evidence", "export").encode()):
        assert both_ways(raw).valid
        lines = raw.splitlines(keepends=True)
        for at, line in enumerate(lines):
            if (changed := line.replace(b'_hash":"', b'_hash":"0', 1)) != line:
                assert not both_ways(b"".join([*lines[:at], changed, *lines[at + 1 :]])).valid
                for other in (b"", line * 2, b"\n" + line, line[:-2] + b"\n", line[:-1] + b"\r\n"):
                    both_ways(b"".join([*lines[:at], other, *lines[at + 1 :]]))
    assert both_ways.taken


def test_a_recorded_head_is_compared_wherever_it_falls(witseal, events, both_ways, monkeypatch):
    monkeypatch.setattr(blocks, "shared_map", in_this_process)
    for event in events:
        for event_hash in (event["event_hash"], "0" * 64):
            with view_chain(DataDir(str(witseal.data_dir)), "default") as chain:
                chain.recorded_head = chain.recorded_head._replace(sequence=event["sequence"], event_hash=event_hash)
                verdict = both_ways(lambda: verify_live(chain), 2**19)
            assert verdict.first_bad_sequence == (None if event_hash == event["event_hash"] else event["sequence"])


def test_a_later_format_in_a_block_gets_no_verdict(events, monkeypatch):
    monkeypatch.setattr(blocks, "WORTH_SHARING_BYTES", 0)
    events[-1]["schema_version"] = "witseal.event.v2"
    with pytest.raises(NewerFormatError):
        verify_file(lambda: io.BytesIO(chain_bytes(rehash(events))))


def test_threads_may_verify_at_once_and_leave_no_process(events, both_ways):
    raw, before = chain_bytes(rehash(repeated(events, 30))), psutil.Process().children()

    def in_threads():
        with ThreadPoolExecutor() as pool:
            return list(pool.map(verify_file, [lambda: io.BytesIO(raw)] * 2))

    assert [verdict.events for verdict in both_ways(in_threads)] == [30 * len(events)] * 2
    assert both_ways.taken
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize("name", ["python-that-is-missing", "host-program"])
def test_where_no_process_can_be_made_one_core_does_it_all(witseal, events, both_ways, monkeypatch, tmp_path, name):
    (tmp_path / "host-program").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / name))
    assert (both_ways(witseal.chain.read_bytes()).valid, both_ways.taken) == (True, [])


def hash_and_pid(block):
    return b"%b %d" % (sha256(block).hexdigest().encode(), os.getpid())


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_results_come_in_order_until_the_second_process_fails(monkeypatch, ending):
    monkeypatch.setattr(hash_and_pid, "__module__", "tests.evidence.test_two_cores")
    pieces, by_the_other = (b"%d" % number * 10_000 for number in range(500_000)), 0
    for number, (size, result) in enumerate(second_process.shared_map(hash_and_pid, pieces)):
        found, pid = result.split()
        assert (size, found) == (len(piece := b"%d" % number * 10_000), hash_and_pid(piece).split()[0])
        by_the_other += int(pid) != os.getpid()
        if by_the_other == 20 and int(pid) != os.getpid():
            monkeypatch.setattr(second_process, "_PATIENCE_SECONDS", 0.1)
            os.kill(other := int(pid), ending)
    assert 20 <= by_the_other < 30
    assert not psutil.pid_exists(other)
