"""An export with filters holds the chosen actions whole, and nothing of the others."""

import json
from dataclasses import replace

import pytest

from tests.clients.hooks.agents import Agent, Codex
from tests.gates import request_in
from tests.histories import begin, record
from tests.product import pack, rule
from tests.recorders import ending, recorder_and_caller, take, unplaced
from tests.signing import grow, notary, ok, public_key, run, verdict, verdict_on
from witseal.recorder import actions, answering
from witseal.settings.settings import Settings
from witseal.store.chain import Appender
from witseal.store.layout import DataDir

SIGNERS_WORD = "that the selection is complete is only the signer's word"


def take_turn(agent, word, *lines, reply=None):
    agent.send(agent.prompt(f"asked-{word}"))
    for line in lines or [f"echo ran-{word}"]:
        agent.complete(agent.shell(line), f"printed-{word}", mode="witness")
    agent.send(agent.stop(last_assistant_message=reply or f"replied-{word}"))


@pytest.fixture
def agents(witseal):
    """Two sessions, whose turns and calls are mixed."""
    witseal.use(pack(rule("no-uname", "deny", program="uname")))
    mine, other = Agent(witseal, "mine"), Agent(witseal, "private")
    take_turn(other, "private")
    mine.send(mine.prompt("asked-first"))
    mine.send(mine.before(call := mine.shell("echo ran-first")))
    take_turn(other, "private")
    mine.send(mine.after(call, "printed-first"))
    mine.send(mine.stop(last_assistant_message="replied-first"))
    take_turn(mine, "second", "ls ran-second")
    other.send(other.before(other.shell("uname private")))
    return mine, other


def export(*options):
    return json.loads(ok("evidence", "export", *options))


def kinds(part):
    return [event["kind"] for event in part["events"]]


def saved(tmp_path, *options):
    ok("evidence", "export", "--out", path := tmp_path / "part.json", *options)
    return path


def test_a_session_is_whole_and_nothing_of_another_is_in_the_file(witseal, agents):
    text = ok("evidence", "export", "--session", "mi")
    own, others = ([each for each in witseal.events() if each["session_id"] == name] for name in ("mine", "private"))
    assert json.loads(text)["events"] == own
    assert all(
        f"{what}-{turn}" in text for what in ("asked", "ran", "printed", "replied") for turn in ("first", "second")
    )
    assert "private" not in text
    assert not any(each[key] in text for each in others for key in ("event_id", "receipt_id"))
    found = verdict_on(text, public_key=public_key())
    assert found.assurance == f"signed by the given key; it lacks 9 of the chain's 17 events; {SIGNERS_WORD}"
    assert (found.subject, found.events, found.selection) == ("part", 8, {"session": ["mine"]})


@pytest.mark.parametrize(
    "options", [["--tool", "ls"], ["--grep", "printed-second"], ["--session=mine", "--start=13", "--end=13"]]
)
def test_an_action_comes_with_its_own_turn_and_no_other(agents, options):
    text = ok("evidence", "export", *options)
    assert kinds(json.loads(text)) == ["prompt", "action", "action", "claim_check"]
    assert ("asked-second" in text, "replied-second" in text, "-first" in text) == (True, True, False)
    assert verdict_on(text).valid


def test_an_action_that_names_no_turn_comes_with_the_one_in_progress(witseal, agents):
    mine, _ = agents
    recorder, caller = recorder_and_caller(session="mine")
    take(recorder, caller, actions.shell_command(["pwd"], str(witseal.project)), ending())
    mine.send(mine.prompt("asked-third"))
    take(recorder, caller, actions.shell_command(["id"], str(witseal.project)), ending())
    mine.send(mine.stop(last_assistant_message="replied-third"))
    assert kinds(export("--tool", "pwd")) == ["action", "action"]
    assert kinds(export("--tool", "id")) == ["prompt", "action", "action", "claim_check"]


def test_a_subagents_action_comes_with_its_task_and_not_with_another_subagents(witseal):
    witseal.use(pack())
    codex = Codex(witseal)
    codex.send(codex.prompt("asked-all"))
    for name, program in (("one", "make"), ("two", "date")):
        codex.send(codex.prompt(f"task-{name}", agent_id=name))
        codex.send(codex.before(codex.shell(program), agent_id=name))
        codex.send(codex.stop(hook_event_name="SubagentStop", last_assistant_message=f"told-{name}", agent_id=name))
    text = ok("evidence", "export", "--tool", "make")
    assert [word in text for word in ("asked-all", "task-one", "told-one", "-two")] == [True, True, True, False]


def test_a_late_result_comes_with_the_events_before_it(witseal):
    witseal.use(pack())
    claude = Agent(witseal)
    for message in (claude.before(call := claude.shell("make")), claude.stop(), claude.after(call)):
        claude.send(message)
    assert [each["outcome"] for each in export("--outcome", "ok")["events"]] == [
        "pending",
        "execution_unknown",
        "reported_executed",
    ]


@pytest.mark.parametrize("scope", ["session", "always"])
def test_only_a_grant_of_the_session_itself_comes_along(witseal, scope):
    witseal.use(pack(rule("ask", "require-approval", program="make")))
    codex = Codex(witseal, "mine")
    request = request_in(codex.send(codex.before(codex.shell("make"), permission_mode="auto"))[1])
    answering.make_standing(Settings(), answering.proposal(Settings(), request, scope))
    codex.complete(codex.shell("make"))
    part = export("--session", "mine")
    is_unproved = any("the standing grant that approved" in each for each in verdict_on(part).not_proved)
    assert ("grant" in kinds(part), is_unproved) == (scope == "session", scope != "session")


def test_programs_that_started_go_where_their_action_goes(witseal):
    witseal.use(pack())
    (elsewhere := witseal.home / "elsewhere").mkdir()
    recorder, caller = recorder_and_caller()
    counts = {"count": 1, "risk_class": "C0", "would_block": 0, "refused": 0}
    for folder, program in ((witseal.project, "make"), (elsewhere, "cargo")):
        ended = take(recorder, replace(caller, run_id="run_1"), actions.shell_command([program], str(folder)))
        whose = {
            "source": "run",
            "mode": "gate",
            "agent_identifier": "a",
            "session_id": "run",
            "workspace": str(witseal.project),
        }
        starts = {
            "starts": {**counts, "programs": [f"under-{program}"]},
            "parent_event_id": ended["intent_recorded_event_id"],
        }
        with Appender(DataDir(), "default") as chain:
            chain.append(unplaced(kind="starts", **whose, **starts))
    for options in (["--tool", "make"], ["--workspace", witseal.project]):
        text = ok("evidence", "export", *options)
        assert ("under-make" in text, "cargo" in text) == (True, False)


def test_a_workspace_leaves_out_another(witseal, agents):
    record(witseal, "echo", "here")
    (elsewhere := witseal.home / "secret-project").mkdir()
    take(
        *recorder_and_caller(), actions.shell_command(["cat", "source.py"], str(elsewhere)), ending(0, b"secret source")
    )
    text = ok("evidence", "export", "--workspace", witseal.project)
    assert ("here" in text, "secret" in text, verdict_on(text).missing_events) == (True, False, 2)


def test_a_reply_that_quotes_an_action_outside_the_part_is_left_out(agents):
    mine, _ = agents
    mine.send(mine.prompt("test it"))
    mine.complete(mine.shell("pytest tests/test_hidden.py"), "1 failed in 0.1s", 1)
    mine.complete(mine.shell("date"))
    mine.send(mine.stop(last_assistant_message="All tests pass."), "witness")
    assert "All tests pass" in ok("evidence", "export", "--session", "mine")
    assert "All tests pass" in ok("evidence", "export", "--outcome", "flagged")
    done = run("evidence", "export", "--tool", "date")
    assert ("All tests" in done.out, "test_hidden" in done.out, verdict_on(done.out).valid) == (False, False, True)
    assert kinds(json.loads(done.out))[-1] == "claim_check"
    assert "it leaves out the text of 1 reply" in done.err


def test_changes_that_another_session_may_have_made_are_left_out(witseal):
    witseal.use(pack())
    mine, other = Agent(witseal, "mine"), Agent(witseal, "other")
    mine.run(mine.before(first := mine.shell("./build")), "--effects")
    other.run(other.before(second := other.shell("./edit")), "--effects")
    (witseal.project / "made.txt").write_text("private words\n")
    mine.run(mine.after(first), "--effects")
    other.run(other.after(second), "--effects")
    assert "made.txt" in ok("evidence", "export", "--session", "mine", "--session", "other")
    done = run("evidence", "export", "--session", "mine")
    assert ("made.txt" in done.out, "private words" in done.out, verdict_on(done.out).valid) == (False, False, True)
    assert "ran at the same time" in done.err


def test_the_intents_that_a_rotation_carries_stay_behind(witseal, agents):
    with begin(witseal, "echo", "still-running"):
        ok("segment", "rotate")
        record(witseal, "ls")
        assert "still-running" in ok("evidence", "export", "--since", "1h")
        done = run("evidence", "export", "--kind", "rotation")
    assert (done.code, done.out) == (2, "")


def test_matches_in_a_closed_chain_are_named_with_their_command(witseal, agents):
    mine, _ = agents
    mine.send(mine.before(call := mine.shell("echo across")))
    ok("segment", "rotate")
    mine.send(mine.after(call))
    done = run("evidence", "export", "--session", "mine")
    found = verdict_on(done.out)
    assert (found.events, "it lacks 1 earlier closed chain" in found.missing) == (1, True)
    assert "the intent of 1 outcome: not in this part" in found.not_proved
    command = done.err.split("an export of their own: witseal ")[1].split()
    assert verdict_on(ok(*command[:-2])).events == 9


def test_it_says_what_leaves_before_it_writes(witseal, agents, tmp_path):
    done = run("evidence", "export", "--session", "mine", "--dry-run", "--out", tmp_path / "part.json")
    assert [line.removeprefix("witseal: ") for line in done.err.splitlines()] == [
        "an export would hold 8 events:",
        "  sessions    mine",
        f"  workspaces  {witseal.project}",
        "  actions     2, with their command lines and paths",
        "  content     2 prompts, 2 replies, the output of 2 actions",
        "  packs       test",
    ]
    assert not (tmp_path / "part.json").exists()
    done = run("evidence", "export", "--no-content")
    assert ("sessions    private, mine" in done.err, "content     none" in done.err) == (True, True)
    ok("purge", "--older-than", "1ms")
    assert "content     none" in run("evidence", "export", "--session", "mine", "--dry-run").err


def test_it_announces_changed_files_only_of_actions_that_changed_some(witseal):
    witseal.use(pack())
    for line in ("cp /dev/null made", "mkdir -p ."):
        witseal.ok("exec", "--mode", "witness", "--effects", "--", *line.split())
    assert [each["execution_result"]["effects"]["created"] for each in witseal.events()[1::2]] == [1, 0]
    assert "the changed files and diffs of 1 action\n" in run("evidence", "export", "--dry-run").err


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (["--grep", "absent"], "nothing matches the filters"),
        (["--session", "absent"], "absent"),
        (["--session", "mine", "--start", "5", "--end", "4"], "the range is empty"),
    ],
)
def test_nothing_is_written_when_nothing_is_chosen(agents, options, why):
    done = run("evidence", "export", *options)
    assert (done.code, done.out, why in done.err) == (2, "", True)


@pytest.mark.parametrize("options", [[], ["--no-index"]])
@pytest.mark.parametrize("edit", [(b"ran-second", b"ran-sec0nd"), (b'"session_id":"mine"', b'"session_id":"mien"')])
def test_an_edit_to_a_chosen_event_long_before_the_end_is_refused(witseal, agents, edit, options):
    grow(300)
    export("--session", "mine")
    witseal.chain.write_bytes(witseal.chain.read_bytes().replace(*edit, 1))
    done = run("evidence", "export", "--session", "mine", *options)
    assert (done.code, done.out) == (1, "")


def test_a_damaged_tree_is_built_again(witseal, agents):
    grow(600)
    before = export("--session", "mine")
    (tree,) = witseal.data_dir.glob("checkpoints/default/0/tree-0")
    tree.write_bytes(bytes(32) + tree.read_bytes()[32:])
    after = export("--session", "mine", "--no-index")
    assert (after["tree_between"], verdict_on(after).valid) == (before["tree_between"], True)


def test_cosignatures_and_held_checkpoints_reach_a_part(witseal, agents, tmp_path):
    ok("checkpoint", "--out", held := tmp_path / "held.txt")
    grow(3)
    (tmp_path / "notary").mkdir()
    with notary(tmp_path / "notary") as running:
        ok("notary", "add", running.url, "--key", running.key)
        path = saved(tmp_path, "--session", "mine")
        found = verdict(path, "--public-key", public_key(), "--notary-key", running.key, "--notary-url", running.url)
        assert found["assurance"].startswith("signed by the given key, cosigned; it lacks 12 of")
        assert run("verify", path, "--checkpoint", held).code == 2
        assert verdict(saved(tmp_path, "--session", "mine", "--checkpoint", held), "--checkpoint", held)["valid"]


@pytest.mark.parametrize(
    ("exported", "asked", "is_decided"),
    [
        ("--session mine", "", True),
        ("--session mine", "--session mine --tool ls", True),
        ("--session mine", "--since 1h", False),
        ("--since 1h", "--since 10m", True),
        ("--since 1h", "--since 2h", False),
        ("--since 1h", "--session private", False),
        ("--outcome ok", "", False),
        ("--tool ls --tool echo", "--tool ls", True),
        ("--tool ls", "--tool ls --tool uname", False),
    ],
)
def test_a_check_passes_only_within_the_selection(agents, tmp_path, exported, asked, is_decided):
    words = ["check", "--from", saved(tmp_path, *exported.split()), *asked.split(), "--fail-if", "c4 > 0"]
    done = run(*words)
    assert (done.code, "cannot be decided" in done.out) == (0 if is_decided else 1, not is_decided)
    assert SIGNERS_WORD in done.out.splitlines()[0]
    assert bool(json.loads(run(*words, "--json").out)["undecided"]) != is_decided


def test_a_report_tells_the_turns_and_the_limit(agents, tmp_path):
    text = ok("report", "--from", saved(tmp_path, "--session", "mine"), "--session", "mine", "--format", "markdown")
    assert (SIGNERS_WORD in text.splitlines()[0], "asked-second" in text, "private" in text) == (True, True, False)


def test_events_are_listed_from_a_part_without_a_warning_of_damage(agents, tmp_path):
    path = saved(tmp_path, "--session", "mine")
    done = run("events", "list", "--from", path, "--json")
    assert (done.code, len(done.out.splitlines()), "a part of a chain" in done.err) == (0, 8, True)
    path.write_bytes(path.read_bytes().replace(b"ran-second", b"ran-sec0nd", 1))
    assert run("events", "list", "--from", path).code == 1
