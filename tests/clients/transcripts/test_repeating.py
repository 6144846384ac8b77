"""Each row is imported once, whatever happens between two runs or during one."""

import json
import shutil
import signal
import subprocess

import pytest

from tests.clients.transcripts.made import MAKERS, Claude, Codex, new_id
from tests.product import wait_until
from witseal.clients.transcripts import reading_ahead
from witseal.recorder import importing


def two_turns(made):
    made.prompt("One.").shell("pytest", "3 passed").say("Started.")
    return made.prompt("Two.").shell("ls", "a").say("All 3 tests pass.")


def settled(story):
    return [line for line in story if not line.endswith("-> unknown")]


@pytest.mark.parametrize("client", MAKERS)
def test_a_transcript_that_grows_row_by_row_ends_as_if_it_were_imported_whole(witseal, client):
    made = two_turns(MAKERS[client](witseal))
    for rows in range(1, len(made.rows) + 1):
        made.save(rows)
        witseal.imports()
    grown, events = witseal.story(), witseal.events()
    listed = witseal.ok("events", "list", "--actions")
    assert (listed.count("reported_executed"), listed.count("execution_unknown")) == (2, 0)
    assert events[-1]["claim_check"]["verdict"] == "VERIFIED"
    assert events[-1]["turn"]["prompt_event_id"] == events[grown.index("prompt: Two.")]["event_id"]
    assert json.loads(witseal.ok("policy", "simulate", "starter", "--json"))["actions"] == 2
    assert witseal.verdict()["valid"]

    shutil.rmtree(witseal.data_dir)
    witseal.imports()
    assert settled(grown) == witseal.story()


def test_a_fork_or_a_compaction_of_claude_code_adds_only_its_own_rows(witseal):
    made = Claude(witseal).prompt("One.").shell("pytest", "3 passed").say("Started.")
    fork = Claude(witseal, start="2026-10-01T10:00:00Z")
    fork.rows = [{**row, "sessionId": fork.session} for row in made.rows]
    made.rows += made.rows[:]
    made.save()
    fork.prompt("Two.").say("All 3 tests pass.").save()
    witseal.imports()

    assert witseal.story() == [
        "prompt: One.",
        "pytest -> ok 3 passed",
        "reply: Started.",
        "prompt: Two.",
        "reply: All 3 tests pass.",
    ]
    events = witseal.events()
    assert [each["session_id"] for each in events] == [made.session] * 3 + [fork.session] * 2
    assert witseal.content(events[-1])["claims"][0]["receipt"] == events[1]["receipt_id"]


def test_a_fork_of_codex_gives_its_copies_new_times(witseal):
    made, fork = two_turns(Codex(witseal)), Codex(witseal, start="2026-10-01T10:00:00Z")
    fork.rows += [{**row, "timestamp": fork.rows[0]["timestamp"]} for row in made.rows]
    made.save()
    fork.prompt("Three.").save()
    assert witseal.imports()["events"] == 7


def test_short_ids_are_unique_only_in_their_session(witseal):
    for _ in range(2):
        made = Claude(witseal).prompt("Go.").shell("ls")
        made.rows = [{**row, "uuid": f"u{number}"} for number, row in enumerate(made.rows)]
        made.save()
    assert witseal.imports()["events"] == 4


def test_what_hooks_recorded_is_skipped(witseal):
    hooked, renamed = Claude(witseal).prompt("Go.").shell("ls"), Claude(witseal).shell("pwd")
    for made, options in ((hooked, []), (renamed, ["--session", "my-name"])):
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": made.call_id}
        payload = {"hook_event_name": "PreToolUse", "session_id": made.session, **call}
        witseal.ok("hook", "claude-code", "--mode", "witness", *options, input=json.dumps(payload).encode())
        made.shell("id").save()
    witseal.ok("segment", "rotate")
    skipped = witseal.imports()["skipped"]
    assert (skipped["witnessed_sessions"], skipped["witnessed_calls"], witseal.story()) == (1, 1, ["id -> ok"])


def test_a_session_that_hooks_recorded_under_another_name_leaves_no_prompts_behind(witseal):
    made = Claude(witseal).prompt("Go.")
    for line in ("ls", "pwd"):
        call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": made.shell(line).call_id}
        payload = json.dumps({"hook_event_name": "PreToolUse", "session_id": made.session, **call}).encode()
        witseal.ok("hook", "claude-code", "--mode", "witness", "--session", "of-a-run", input=payload)
    made.say("All tests pass.").save()
    result = witseal.imports()
    assert (result["events"], result["skipped"]["witnessed_sessions"]) == (0, 1)


@pytest.mark.parametrize("then", ["nothing", "ledger deleted", "ledger damaged", "rotated", "archived"])
def test_purged_content_does_not_come_back(witseal, then):
    made = Claude(witseal).prompt("About Zanzibar.").shell("pytest", "Zanzibar: 71 passed")
    made.save()
    witseal.imports()
    witseal.ok("purge", "--event", "0", "--event", "1")
    if then == "ledger deleted":
        shutil.rmtree(witseal.data_dir / "imports")
    if then == "ledger damaged":
        (witseal.data_dir / "imports/ledger.sqlite").write_bytes(b"damaged" * 999)
    if then in ("rotated", "archived"):
        witseal.ok("--segment", "imported", "segment", "rotate")
    for path in witseal.data_dir.glob("*/imported@1.json*") if then == "archived" else ():
        path.unlink()

    made.say("All 70 tests pass.").save()
    assert witseal.imports()["events"] == 1
    assert (b"Zanzibar" in witseal.stored(), b"71 passed" in witseal.stored()) == (False, False)


def test_a_late_result_does_not_bring_back_a_call_that_was_purged(witseal):
    made = Claude(witseal).call("WebFetch", url="https://example.com/Zanzibar")
    made.save()
    witseal.imports()
    witseal.ok("purge", "--event", "0")
    made.result("About Zanzibar.").save()
    assert (witseal.imports()["events"], b"Zanzibar" in witseal.stored()) == (1, False)
    assert witseal.verdict("--content")["valid"]


def test_a_chain_that_was_deleted_is_imported_anew(witseal):
    two_turns(Claude(witseal)).save()
    witseal.imports()
    witseal.chain.unlink()
    (witseal.data_dir / "heads/imported.json").unlink()
    assert witseal.imports()["events"] == 6


@pytest.mark.parametrize("missing_bytes", [0, 1, 40, 2500])
def test_a_kill_inside_the_write_of_a_batch_loses_and_doubles_nothing(witseal, missing_bytes):
    two_turns(Claude(witseal)).save()
    witseal.imports()
    whole, written = witseal.story(), witseal.chain.read_bytes()
    witseal.chain.write_bytes(written[: len(written) - missing_bytes])
    (witseal.data_dir / "heads/imported.json").write_bytes(b"")  # It is written after the batch.
    witseal.imports()
    assert [line for line in witseal.story() if not line.startswith("repair")] == whole
    assert witseal.verdict("--content")["valid"]


def long_history(witseal, calls):
    made = Claude(witseal).prompt("Go.")
    for number in range(calls):
        made.shell(f"echo {number}", new_id())
    return made.save()


def commands(witseal):
    return [each["classified_intent"]["intent"]["args"][-1] for each in witseal.actions()]


def test_imports_that_are_stopped_or_run_together_record_each_row_once(witseal):
    calls = 2 * importing.BATCH_EVENTS + 500
    long_history(witseal, calls)
    for stop, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        size = witseal.chain.stat().st_size if witseal.chain.exists() else 0
        process = witseal.start("import", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda size=size: witseal.chain.exists() and witseal.chain.stat().st_size > size + 10_000)
        process.send_signal(stop)
        assert process.wait() == code
    both = [witseal.start("import", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert commands(witseal) == [f"echo {number}" for number in range(calls)]
    assert witseal.verdict()["valid"]


@pytest.mark.parametrize("fails_after", [None, 4])
def test_a_second_process_changes_nothing(witseal, monkeypatch, fails_after):
    for maker in MAKERS.values():
        two_turns(maker(witseal)).shell("cat log", "line\n" * 50_000).shell("cat .env", "A=1").shell("").save()
    witseal.imports()
    alone = witseal.story()
    shutil.rmtree(witseal.data_dir)
    real, received = reading_ahead._from_second_process, []

    def watched(*arguments):
        for found in real(*arguments):
            received.append(found)
            if len(received) == fails_after:
                raise EOFError
            yield found

    monkeypatch.setattr(reading_ahead, "WORTH_SHARING_BYTES", 0)
    monkeypatch.setattr(reading_ahead, "has_second_core", lambda: True)
    monkeypatch.setattr(reading_ahead, "_from_second_process", watched)
    witseal.imports()
    assert (witseal.story(), len(received)) == (alone, fails_after or len(alone) + len(MAKERS))
