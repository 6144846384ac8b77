"""What each client's rows become."""

import gzip
import json
from hashlib import sha256

import pytest
import zstandard

from tests import needs
from tests.clients.transcripts.made import MAKERS, START, Claude, Codex, Copilot, Gemini, new_id
from tests.clients.transcripts.made_more import MORE_MAKERS, Cline
from witseal.clients.transcripts import rows

PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** Update File: a.txt\n@@ def f\n-two\n+2\n*** End Patch"
HUNK = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


@pytest.mark.parametrize("client", MAKERS)
def test_a_turn_keeps_its_times_its_model_and_its_prompt(witseal, client):
    made = MAKERS[client](witseal).prompt("Fix it.").shell("ls", "a.py").shell("pytest", "1 failed", 1)
    made.say("All tests pass.").save()
    told = witseal.imports()

    assert witseal.story() == ["prompt: Fix it.", "ls -> ok a.py", "pytest -> 1 1 failed", "reply: All tests pass."]
    prompt, *others = events = witseal.events()
    assert {(each["source"], each["agent_identifier"], each["session_id"], each["mode"]) for each in events} == {
        (f"transcript:{client}", client, made.session, "witness")
    }
    assert all(each["turn"]["prompt_event_id"] == prompt["event_id"] and each["turn"]["model"] for each in others)
    times = [each["timestamp"] for each in events]
    assert (
        START <= times[0] < others[0]["execution_result"]["started_at"] < times[1] < times[2] < times[3] < "2026-10-02"
    )
    assert others[0]["classified_intent"]["workspace"] == prompt["workspace"] == str(witseal.project)
    assert (told["sessions"], told["actions"], told["verdicts"]) == (1, 2, {"FABRICATED": 1})
    assert not any(told["skipped"].values())
    assert witseal.verdict("--content")["valid"]


@pytest.mark.parametrize("client", MORE_MAKERS)
def test_a_turn_of_the_other_clients_has_its_command_and_its_edit(witseal, client):
    made = MORE_MAKERS[client](witseal).prompt("Fix it.").replace("a.txt", "two", "2").shell("pytest", "1 failed", 1)
    made.say("All tests pass.").save()
    told = witseal.imports()
    assert witseal.story() == ["prompt: Fix it.", "a.txt -> ok", "pytest -> 1 1 failed", "reply: All tests pass."]
    assert witseal.files(witseal.actions()[0])["a.txt"][1].endswith("@@\n-two\n+2\n")
    assert (told["sessions_by_client"], any(told["skipped"].values())) == ({client: 1}, False)


def test_a_document_of_cline_may_be_on_one_line(witseal):
    path = Cline(witseal).prompt("Go.").shell("ls", "a").say("Done.").save()
    path.write_text(json.dumps(json.loads(path.read_text())))
    witseal.imports()
    assert witseal.story() == ["prompt: Go.", "ls -> ok a", "reply: Done."]


def test_claude_code_has_refusals_interruptions_and_rows_that_are_not_prompts(witseal):
    made = Claude(witseal).prompt("<command-name>/clear</command-name>").prompt("<local-command-stdout>ok")
    made.prompt(
        "<command-message>fix</command-message><command-name>/fix</command-name><command-args>it</command-args>"
    )
    made.prompt("The text of the skill.", isMeta=True).say("Let me look.")
    made.call("Bash", command="touch a").result("No.", failed=True, toolDenialKind="user-rejected")
    made.call("Bash", command="touch b").result("The user doesn't want to proceed with this tool use.", failed=True)
    made.call("Bash", command="sleep 9").prompt([{"type": "text", "text": "[Request interrupted by user]"}])
    made.prompt("A summary of the above.", isCompactSummary=True).prompt("Go on.").shell("true")
    made.prompt("", type="attachment", attachment={"type": "queued_command", "prompt": "And lint."})
    made.say("API Error: 529", isApiErrorMessage=True).save()
    witseal.imports()

    assert witseal.story() == [
        *("prompt: /fix it", "touch a -> refused", "touch b -> refused", "sleep 9 -> unknown"),
        *("interruption: interrupted", "prompt: Go on.", "true -> ok", "prompt: And lint.", "interruption: failed"),
    ]
    events = witseal.events()
    assert (events[7]["queued"], events[8]["turn"]["prompt_event_id"]) == (True, events[5]["event_id"])


@pytest.mark.parametrize("layout", ["own folder", "beside", "sidechain", "progress", "progress and own folder"])
def test_the_subagents_of_claude_code_are_in_their_parents_turn(witseal, layout):
    main = Claude(witseal).prompt("Test it.").call("Task", prompt="Run the tests.")
    helper = Claude(witseal, main.session)
    helper.at, helper.extra = main.at, {"isSidechain": True, **({} if layout == "sidechain" else {"agentId": "a1"})}
    helper.prompt("Run the tests.").shell("pytest", "3 passed").say("They pass.")
    if layout == "sidechain":
        main.rows += helper.rows
    if "progress" in layout:
        main.rows += [{"type": "progress", "data": {"agentId": "a1", "message": row}} for row in helper.rows]
    if "own folder" in layout:
        helper.save(path=main.path.with_suffix("") / "subagents/agent-a1.jsonl")
    if layout == "beside":
        helper.save(path=main.path.with_name("agent-a1.jsonl"))
    main.at = helper.at
    main.result("They pass.").say("All 3 tests pass.").save()

    told = witseal.imports(*(["--from", main.path] if layout == "own folder" else []))
    assert witseal.story() == [
        *("prompt: Test it.", "  prompt: Run the tests.", "  pytest -> ok 3 passed", "  reply: They pass."),
        *("Task -> ok They pass.", "reply: All 3 tests pass."),
    ]
    first, *others = witseal.events()
    assert {each["turn"]["prompt_event_id"] for each in others} == {first["event_id"]}
    assert (told["sessions"], others[-1]["claim_check"]["verdict"]) == (1, "VERIFIED")


def test_the_edits_of_claude_code_have_their_diffs(witseal):
    made = Claude(witseal).edit("a.go", "one\n\ttwo\n", "two", "2").write("new.txt", "hello\n")
    made.call("Edit", file_path="b.txt", old_string="two", new_string="2").result("Updated.")
    hunk = {"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 2, "lines": [" one", "-two", "+2"]}
    made.call("MultiEdit", file_path="c.txt").result("Updated.", {"filePath": "c.txt", "structuredPatch": [hunk]})
    made.call("Edit", file_path="d.txt", old_string="a", new_string="b").result("Not found.", failed=True).save()
    witseal.imports()

    *edits, failed = witseal.actions()
    assert list(map(witseal.files, edits)) == [
        {"a.go": ("changed", "@@ -1,2 +1,2 @@\n one\n-\ttwo\n+\t2\n")},
        {"new.txt": ("created", "@@ -0,0 +1 @@\n+hello\n")},
        {"b.txt": ("changed", "@@\n-two\n+2\n")},
        {"c.txt": ("changed", HUNK)},
    ]
    assert "effects" not in failed["execution_result"]
    assert not any("snapshot" in each["execution_result"]["effects"] for each in edits)


def test_a_command_of_codex_that_is_polled_is_one_action(witseal):
    made = Codex(witseal).prompt("Go.").call("exec_command", cmd="make").told("a\n", "running with session ID 7")
    made.call("write_stdin", session_id=7, chars="").told("b\n", "running with session ID 7")
    made.call("write_stdin", session_id=7, chars="y\n").told("c", "exited with code 2")
    made.call("exec_command", cmd="serve").told("up", "running with session ID 8")
    serving = made.call_id
    made.call("exec_command", cmd="touch a").result("exec command rejected by user").say("It is up.")
    made.prompt("Stop it.").event("exec_command_end", call_id=serving, aggregated_output="up, down", exit_code=0)
    made.call("exec_command", cmd="sleep 9").result("Wall time: 2 seconds\naborted by user").event(
        "turn_aborted"
    ).save()
    told = witseal.imports()

    assert witseal.story() == [
        *("prompt: Go.", "make -> 2 a\nb\nc", "write_stdin -> partial", "touch a -> refused", "serve -> partial up"),
        *("reply: It is up.", "prompt: Stop it.", "serve -> ok up, down", "sleep 9 -> it was interrupted"),
        "interruption: interrupted",
    ]
    events = witseal.events()
    assert (events[7]["after_the_fact"], told["actions"]) == ({"cause": "late", "event_id": events[4]["event_id"]}, 5)
    assert witseal.verdict()["valid"]


def test_a_script_of_codex_is_known_by_what_it_ran(witseal):
    made = Codex(witseal).prompt("Go.").free_form("exec", "await tools.exec_command(…)")
    ran = {"command": ["/bin/bash", "-lc", "pytest"], "cwd": "file:///srv/my%20app", "aggregated_output": "1 failed"}
    made.completed("CommandExecution", id="exec-1", status="failed", exit_code=1, **ran)
    made.completed("CommandExecution", id="exec-2", status="declined", command=["touch", "a"], exit_code=-1)
    changes = {"a.txt": {"type": "update", "unified_diff": HUNK}, "old.txt": {"type": "delete", "content": "old\n"}}
    made.completed("FileChange", id="exec-3", status="completed", changes=changes)
    made.completed("McpToolCall", id="exec-4", server="db", tool="rows", arguments={}, result={"content": "none"})
    made.result("Script completed").free_form("exec", "text(1)").result("Script completed\nOutput:\n1").save()
    witseal.imports()

    assert witseal.story()[1:] == [
        "pytest -> 1 1 failed",
        "a -> refused",
        "a.txt -> ok",
        "db/rows -> ok none",
        "exec -> partial",
    ]
    tested, _, patched, *_ = witseal.actions()
    judged = tested["classified_intent"]
    assert (judged["intent"]["cwd"], judged["workspace"]) == ("/srv/my app", str(witseal.project))
    assert witseal.files(patched) == {"a.txt": ("changed", HUNK), "old.txt": ("deleted", "@@ -1 +0,0 @@\n-old\n")}


def test_the_earliest_layout_of_codex_has_bare_items(witseal):
    made = Codex(witseal)
    context = f"<environment_context><cwd>{made.cwd}</cwd></environment_context>"
    for text in (context, "Go."):
        made.item("message", role="user", content=[{"type": "input_text", "text": text}])
    made.call("shell", command=["bash", "-lc", "ls"]).result(json.dumps({"output": "no", "metadata": {"exit_code": 2}}))
    made.free_form("apply_patch", PATCH).result("Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.")
    made.free_form("apply_patch", PATCH).result("apply_patch verification failed: no such line")
    made.item("message", role="assistant", content=[{"type": "output_text", "text": "Done."}])
    header = [{"id": made.session, "timestamp": START, "instructions": None}, {"record_type": "state"}]
    made.rows = [*header, *(row["payload"] for row in made.rows[1:])]
    made.save()

    assert not any(witseal.imports()["skipped"].values())
    failure = "new.txt -> the client reported a failure"
    assert witseal.story() == ["prompt: Go.", "ls -> 2 no", "new.txt -> ok", failure, "reply: Done."]
    assert {(each["timestamp"], each["session_id"]) for each in witseal.events()} == {(START, made.session)}
    assert witseal.files(witseal.actions()[1]) == {
        "new.txt": ("created", "@@ -0,0 +1 @@\n+hello\n"),
        "a.txt": ("changed", "@@\n-two\n+2\n"),
    }


def test_the_subagents_of_codex_join_the_session_that_started_them(witseal):
    main = Codex(witseal).prompt("Go.").shell("ls")
    copied = len(main.rows)
    child = Codex(
        witseal, start="2026-10-01T09:01:00Z", parent_thread_id=main.session, subagent_history_start_ordinal=copied + 1
    )
    child.rows += main.rows[1:]
    child.event("turn_aborted").prompt("Look.").shell("pwd").save()
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": child.session}}}
    Codex(witseal, start="2026-10-01T09:02:00Z", source=spawn).prompt("Deeper.").save()
    main.save()
    witseal.imports()

    assert witseal.story() == ["prompt: Go.", "ls -> ok", "  prompt: Look.", "  pwd -> ok", "  prompt: Deeper."]
    assert {each["session_id"] for each in witseal.events()} == {main.session}


def test_the_last_version_of_a_row_of_gemini_counts_once(witseal):
    made = Gemini(witseal).prompt("<session_context>…").prompt("Fi")
    made.add({**made.rows[-1], "content": [{"text": "Fix it."}]})
    shown = {"fileDiff": f"Index: a.txt\n--- a.txt\n+++ a.txt\n{HUNK}", "filePath": f"{made.cwd}/a.txt"}
    made.tool("replace", {"file_path": "a.txt"}, {"output": "Modified."}, resultDisplay=shown)
    denial = {"error": "[Operation Cancelled] Reason: User denied execution."}
    made.tool("run_shell_command", {"command": "touch a"}, denial, "cancelled").say("Do")
    made.add({**made.rows[-1], "content": "Done."}).add({"$rewindTo": made.rows[2]["id"]})
    made.add({"$set": {"messages": [row for row in made.rows if "id" in row]}})
    made.prompt("More.").row("info", "Request cancelled.").save()
    helper = Gemini(witseal, start="2026-10-01T10:00:00Z", kind="subagent").prompt("Look.")
    helper.save(path=made.path.with_name(made.session) / f"{helper.session}.jsonl")
    witseal.imports()

    assert witseal.story() == [
        *("prompt: Fix it.", "a.txt -> ok", "touch a -> refused", "reply: Done."),
        *("prompt: More.", "interruption: interrupted", "  prompt: Look."),
    ]
    assert witseal.files(witseal.actions()[0]) == {"a.txt": ("changed", HUNK)}


@pytest.mark.parametrize("layout", [{"indent": 2}, {}, {"sort_keys": True}, {"indent": 1, "sort_keys": True}])
def test_a_document_of_gemini_names_its_project_by_a_hash(witseal, layout):
    made = Gemini(witseal, projectHash=sha256(str(witseal.project).encode()).hexdigest()).prompt("Read it.")
    made.tool("read_file", {"absolute_path": f"{made.cwd}/src/a.py"}, {"output": "text"}).say("Done.")
    (made.path.parents[1] / ".project_root").unlink()
    messages = list({row["id"]: row for row in made.rows if "id" in row}.values())
    made.path.with_suffix(".json").write_text(json.dumps({**made.rows[0], "messages": messages}, **layout))
    witseal.imports()

    assert witseal.story() == ["prompt: Read it.", "a.py -> ok text", "reply: Done."]
    read = witseal.actions()[0]
    assert (read["classified_intent"]["workspace"], read["session_id"]) == (made.cwd, made.session)
    made.save()  # Gemini moves a resumed session to the new layout, and leaves the old file.
    assert witseal.imports()["events"] == 0


def test_copilot_has_subagents_refusals_and_diffs(witseal):
    made = Copilot(witseal).prompt("Go.")
    diff = f"\ndiff --git a{made.cwd}/a.txt b{made.cwd}/a.txt\n--- a{made.cwd}/a.txt\n+++ b{made.cwd}/a.txt\n{HUNK}"
    made.tool("edit", {"path": "a.txt"}, result={"content": "Updated.", "detailedContent": diff})
    made.tool("bash", {"command": "touch a"}, success=False, error={"message": "No.", "code": "denied"})
    made.tool("bash", {"command": "make"}, result={"content": "no\n<exited with exit code 2>"})
    made.tool("bash", {"command": "by-the-person"}, isUserRequested=True)
    made.extra = {"agentId": "helper"}
    made.prompt("Look.").shell("ls").say("Seen.").row("subagent.completed")
    made.extra = None
    made.row("abort").save()
    witseal.imports()

    assert witseal.story() == [
        *("prompt: Go.", "a.txt -> ok", "touch a -> refused", "make -> 2 no"),
        *("  prompt: Look.", "  ls -> ok", "  reply: Seen.", "interruption: interrupted"),
    ]
    assert witseal.files(witseal.actions()[0]) == {"a.txt": ("changed", HUNK)}


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
def test_a_compressed_transcript_is_read_in_all_of_its_frames(witseal, suffix, pack):
    plain = Codex(witseal).prompt("Go.").shell("ls", "a").say("Done.").save()
    lines = plain.read_bytes().splitlines(keepends=True)
    plain.with_name(plain.name + suffix).write_bytes(b"".join(map(pack, lines)))
    plain.unlink()
    witseal.imports()
    assert witseal.story() == ["prompt: Go.", "ls -> ok a", "reply: Done."]


def test_what_cannot_be_read_is_passed_over_and_reported(witseal, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 2000)
    made = Claude(witseal).prompt("Half an emoji: \ud83d").add({"type": "\x1b[2Jnew-kind"}).add([1])
    made.add({"type": "assistant", "message": 5}).shell("cat big", "x" * 3000).shell("ls")
    with made.save().open("a") as file:
        file.write('not json\n\n{"type": "user", "mess')
    made.path.with_name("notes.jsonl").write_text('{"note": 1}\n')
    made.path.with_name("cut.jsonl.gz").write_bytes(gzip.compress(b"{}\n" * 99)[:20])

    printed = witseal.ok("import")
    assert witseal.story()[1:] == ["ls -> ok", "cat big -> unknown"]
    assert "1 row of unknown type (\\x1b[2Jnew-kind); 3 rows that could not be read; 1 row too large" in printed
    assert "1 torn last line; 1 file with no session." in printed
    assert "cut.jsonl.gz: Compressed file ended" in printed
    assert witseal.verdict("--content")["valid"]


def damaged(value):
    """Copies in which one member has a value of another kind."""
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        for other in (None, -(2**70), "\0\ud83d", [[]], {"text": 1}, *damaged(member)):
            copy = value.copy()
            copy[key] = other
            yield copy


@pytest.mark.parametrize("client", MAKERS)
def test_no_value_of_the_wrong_kind_stops_an_import(witseal, client):
    (witseal.data_dir).mkdir()
    (witseal.data_dir / "config.toml").write_text("check_replies = false\n")
    made = MAKERS[client](witseal).prompt("Go.").shell("ls", "a")
    if client == "claude-code":
        made.edit("a.txt", "one\n", "one", "1")
    if client == "codex":
        made.completed("FileChange", id="x", changes={"a": {"type": "update", "unified_diff": HUNK, "move_path": "b"}})
    whole, made.rows = made.rows, made.rows[:1]
    for at, row in enumerate(whole):
        for changed in damaged(row):
            # New ids, so that no copy is taken for a repeat.
            text = json.dumps([*whole[max(at - 1, 0) : at], changed, *whole[at + 1 : at + 2]])
            made.rows += json.loads(text.replace("-5", f"-{new_id()[:8]}"))
    made.save()
    assert witseal.imports()["actions"] > 10
    assert witseal.verdict("--content")["valid"]


def test_the_public_samples_are_read_whole(witseal):
    told = witseal.imports("--from", needs.shared("data/real/transcripts"))
    assert told["sessions_by_client"] == {"claude-code": 3, "codex": 3, "copilot": 1, "gemini": 2}
    assert (told["prompts"], told["actions"], told["replies"]) == (23, 181, 21)
    assert not any(told["skipped"].values())
    assert sum(each["execution_result"] is None for each in witseal.actions()) == 2  # One file ends inside a turn.
    assert witseal.verdict("--content")["valid"]
