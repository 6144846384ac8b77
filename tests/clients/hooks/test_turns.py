"""Prompts, and the turn that each later event names."""

import json

import pytest

from tests.clients.hooks.agents import Agent, Codex, Copilot, Cursor, Gemini, content, everything_stored
from witseal.audit.sources import open_source
from witseal.audit.stories import prompt_text, read_story
from witseal.clients.hooks.handling import handle, hook_caller
from witseal.clients.hooks.payloads import Payload
from witseal.clients.hooks.results import read_completion
from witseal.known_clients import DIALECTS
from witseal.recorder.caller import make_caller
from witseal.recorder.recorder import Recorder
from witseal.settings.settings import Settings

TOKEN = "ghp_" + "R8d2kQ9xLm4Tz7Vb1Nc5Hy3Wf6Js0Pa8Ue2G"


def told():
    """Of the latest session, each turn's prompt, the status of each action, and why it was cut short."""
    with open_source(Settings(), None) as source:
        return [
            (
                prompt_text(source, turn.prompt),
                [step.status for step in turn.steps],
                turn.interruption and turn.interruption.cause,
            )
            for turn in read_story(source).turns
        ]


def kinds(witseal):
    return [event["kind"] for event in witseal.events()]


def test_each_action_names_the_prompt_before_it(agent, witseal):
    for text in ("first", "second"):
        assert agent.send(agent.prompt(text)) == ("pass", None)
        prompt = witseal.events()[-1]
        assert (prompt["kind"], prompt["workspace"]) == ("prompt", str(witseal.project))
        assert content(witseal, prompt["content_blob"])["prompt"] == text
        assert agent.complete(agent.write("a", "b"))["turn"] == {"prompt_event_id": prompt["event_id"]}
        agent.send(agent.stop())
    assert told() == [("first", ["ok"], None), ("second", ["ok"], None)]


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_prompt_is_neither_blocked_nor_added_to(agent, witseal, is_broken):
    if is_broken:
        (witseal.data_dir / "config.toml").write_text("mode = [")
    agent.run(agent.prompt("touch forbidden"), "--mode", "gate")
    assert json.loads(agent.last.stdout or "{}") == ({"continue": True} if agent.name == "cursor" else {})
    assert kinds(witseal) == ([] if is_broken else ["prompt"])
    (witseal.data_dir / "config.toml").unlink(missing_ok=True)


def test_a_doubled_hook_records_a_prompt_once(agent, witseal):
    payload = agent.prompt("go on")
    agent.send(payload)
    agent.send(payload)
    agent.send(agent.stop())
    agent.send(agent.prompt("go on"))
    assert kinds(witseal) == ["prompt", "prompt"]


def test_a_prompt_whose_event_was_never_written_is_recorded_by_its_repeat(claude, witseal):
    claude.send(claude.prompt("go"))
    witseal.chain.write_bytes(b"")
    (witseal.data_dir / "heads" / "default.json").unlink()
    claude.send(claude.prompt("go"))
    assert kinds(witseal) == ["prompt"]


def test_a_pasted_secret_never_reaches_the_disk(claude, witseal):
    claude.send(claude.prompt(f"push with {TOKEN}, the password is hunter22 if it asks \0 \udcff"))
    assert TOKEN.encode() not in everything_stored(witseal)
    assert b"hunter22" not in everything_stored(witseal)
    assert told()[0][0].startswith("push with [REDACTED], the password is [REDACTED] if it asks")


@pytest.mark.parametrize("config", ["", "record_prompts = false"])
def test_a_secret_from_a_prompt_stays_hidden_when_the_agent_uses_it(claude, witseal, config):
    (witseal.data_dir / "config.toml").write_text(config)
    claude.send(claude.prompt("the password is hunt@r22 if it asks"))
    claude.send(claude.stop())
    claude.send(claude.prompt("try hunt@r22 again"))
    ran = claude.complete(claude.shell("./sign-in admin 'hunt@r22' && ./tool -xhunt@r22"), "welcome (hunt@r22)")
    claude.complete(claude.mcp("shop", "enter", {"words": ["admin/hunt@r22"]}))
    claude.send(claude.stop(last_assistant_message="I got in with hunt@r22."))
    assert b"hunt@r22" not in everything_stored(witseal)
    assert ran["classified_intent"]["intent"]["args"][1] == "./sign-in admin '[REDACTED]' && ./tool -x[REDACTED]"


def test_the_clients_session_id_is_no_secret(witseal, monkeypatch):
    session = "6586f957-d0fe-41c5-9ca8-f42d17c48d15"
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session)
    claude, line = Agent(witseal, session), f"ls /tmp/claude/{session}/scratchpad"
    assert claude.complete(claude.shell(line))["classified_intent"]["intent"]["args"][1] == line


def test_a_task_for_a_subagent_cannot_hide_a_word(witseal):
    codex = Codex(witseal)
    codex.send(codex.prompt("the password is backup22", agent_id="sub"))
    assert codex.complete(codex.shell("rm backup22"))["classified_intent"]["intent"]["args"][1] == "rm backup22"


def test_a_long_prompt_is_cut(claude, witseal):
    claude.send(claude.prompt("word " * 50_000))
    kept = content(witseal, witseal.events()[0]["content_blob"])
    assert (len(kept["prompt"]), kept["truncated"]) == (200_000, True)


def test_without_record_prompts_turns_are_counted_and_no_text_is_kept(witseal):
    (witseal.data_dir / "config.toml").write_text("record_prompts = false")
    gemini = Gemini(witseal)
    gemini.send(gemini.prompt("a private matter"))
    gemini.complete(gemini.shell("true"))
    ending = Payload(
        json.dumps(gemini.stop(prompt="a private matter", prompt_response="Done.")).encode(), DIALECTS["gemini"]
    )
    caller = hook_caller(settings := Settings(), ending, "witness", None, None, effects=False)
    verdict = handle(Recorder(settings), caller, ending, dry_run=False, can_defer=True)
    assert b"private" not in everything_stored(witseal)  # Here a witness would have put the reply aside.
    verdict.afterwards()
    assert kinds(witseal) == ["prompt", "action", "action", "claim_check"]
    assert told() == [(None, ["ok"], None)]


@pytest.mark.parametrize(
    ("client", "ending", "cause"),
    [
        (Agent, {"hook_event_name": "Interrupt", "reason": "stop"}, "interrupted"),
        (Agent, {"hook_event_name": "StopFailure", "error": "rate_limit", "last_assistant_message": "429"}, "failed"),
        (Agent, {"hook_event_name": "SessionEnd", "reason": "other"}, "session_ended"),
        (Codex, {"hook_event_name": "Interrupt"}, "interrupted"),
        (Cursor, {"status": "aborted"}, "interrupted"),
        (Cursor, {"status": "error"}, "failed"),
    ],
)
def test_a_turn_that_is_cut_short_is_closed_once(witseal, client, ending, cause):
    agent = client(witseal)
    agent.send(agent.prompt("go"))
    agent.send(agent.before(agent.shell("make")))
    for _ in range(2):
        agent.send(agent.stop(**ending))
    assert kinds(witseal) == ["prompt", "action", "action", "interruption"]
    assert witseal.events()[2]["closed_because"] == ("turn_ended" if cause == "failed" else cause)
    assert told() == [("go", ["unknown"], cause)]


def test_a_new_prompt_closes_a_turn_that_never_stopped(agent):
    agent.send(agent.prompt("first"))
    agent.send(agent.before(made := agent.write("a", "b")))
    agent.send(agent.prompt("second"))
    assert told() == [("first", ["unknown"], "next_prompt"), ("second", [], None)]
    agent.send(agent.after(made))
    assert told() == [("first", ["ok"], "next_prompt"), ("second", [], None)]


def test_an_end_that_is_reported_after_the_next_prompt_leaves_that_turn_running(claude, witseal):
    claude.send(claude.prompt("first", prompt_id="1"))
    claude.send(claude.before(claude.shell("make"), prompt_id="1"))
    claude.send(claude.prompt("second", prompt_id="2"))
    claude.send(claude.before(made := claude.shell("ls"), prompt_id="2"))
    claude.send(claude.stop(hook_event_name="Interrupt", reason="stop", prompt_id="1"))
    claude.send(claude.after(made, prompt_id="2"))
    assert told() == [("first", ["unknown"], "next_prompt"), ("second", ["ok"], None)]
    assert not any("closed_because" in event for event in witseal.events()[-2:])


def test_a_queued_prompt_cuts_nothing_short(claude, witseal):
    claude.send(claude.prompt("first", prompt_id="1"))
    claude.send(claude.before(made := claude.shell("make"), prompt_id="1"))
    claude.send(claude.prompt("also this", prompt_id="1"))
    claude.send(claude.after(made, prompt_id="1"))
    claude.complete(claude.shell("false"), exit_code=1)
    assert told() == [("first", ["ok"], None), ("also this", ["failed"], None)]
    assert [event.get("queued") for event in witseal.events() if event["kind"] == "prompt"] == [None, True]
    assert not any("after_the_fact" in event for event in witseal.events())


def test_a_queued_notice_of_the_client_is_not_the_persons(claude, witseal):
    claude.send(claude.prompt("first", prompt_id="1"))
    claude.send(claude.prompt("<task-notification>\n<status>completed</status>", prompt_id="1"))
    assert [event.get("author") for event in witseal.events()] == [None, "system"]


def test_an_action_whose_prompt_no_hook_saw_is_not_put_down_to_the_one_before(claude, witseal):
    claude.send(claude.prompt("first", prompt_id="1"))
    claude.send(claude.stop(prompt_id="1", last_assistant_message="Done."))
    claude.send(claude.before(claude.shell("make"), prompt_id="2", model="m"))
    assert witseal.events()[-1]["turn"] == {"model": "m"}
    assert told() == [("first", [], None), (None, ["pending"], None)]


def test_a_subagent_stays_with_the_turn_that_started_it(witseal):
    codex, sub = Codex(witseal), {"agent_id": "sub", "turn_id": "its own", "model": "small"}
    codex.send(codex.prompt("first", turn_id="1", model="large"))
    codex.send(codex.prompt("its task", **sub))
    codex.send(codex.stop(turn_id="1", last_assistant_message="Started."))
    codex.send(codex.prompt("second", turn_id="2"))
    codex.send(codex.before(codex.shell("make"), **sub))
    codex.send(codex.stop(hook_event_name="SubagentStop", last_assistant_message="Made.", **sub))
    first, task, reply, _, intent, _, its_reply = witseal.events()
    assert reply["turn"] == {"prompt_event_id": first["event_id"], "model": "large"}
    named = {"prompt_event_id": first["event_id"], "model": "small", "subagent": "sub"}
    assert task["turn"] == intent["turn"] == its_reply["turn"] == named
    assert told() == [("first", ["unknown"], None), ("second", [], None)]


def test_our_objection_to_a_reply_starts_no_turn(witseal):
    gemini = Gemini(witseal)
    gemini.send(gemini.prompt("test it"))
    gemini.complete(gemini.shell("pytest"), "1 failed in 0.1s", exit_code=1)
    verdict, objection = gemini.send(gemini.stop(prompt_response="All tests pass."))
    assert verdict == "send_back"
    gemini.send(gemini.prompt(objection))
    gemini.complete(gemini.shell("true"))
    assert told() == [("test it", ["failed", "ok"], None)]


def test_copilots_model_is_read_from_its_transcript(witseal):
    rows = [{"data": {"selectedModel": "large"}}, {"agentId": "sub", "data": {"model": "small"}}]
    (folder := witseal.home / ".copilot/session-state/session-1").mkdir(parents=True)
    (folder / "events.jsonl").write_text("\n".join([*map(json.dumps, rows), '{"data":{"model":"cut']))
    copilot = Copilot(witseal)
    copilot.send(copilot.before(copilot.shell("true")))
    copilot.send(copilot.before(copilot.shell("false"), agentId="sub"))
    assert [event["turn"] for event in witseal.events()] == [{"model": "large"}, {"model": "small", "subagent": "sub"}]


def test_a_damaged_note_of_the_turn_stops_no_action(claude, witseal):
    claude.send(claude.prompt("go"))
    next(witseal.data_dir.glob("turns/*/*.json")).write_bytes(b"\xff{")
    assert "turn" not in claude.complete(claude.shell("true"))


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ({"duration_ms": 1500}, 1.5),
        ({"duration": 20, "cursor_version": "3.1.0"}, 0.02),
        ({"duration_ms": -1}, None),
        ({}, None),
    ],
)
def test_how_long_a_call_ran_is_read(claude, said, seconds):
    payload = Payload(json.dumps(claude.after(claude.shell("true"), **said)).encode(), DIALECTS["claude-code"])
    assert read_completion(payload, "shell_command").seconds == seconds


def exec_caller(witseal, **variables):
    environment = {"HOME": str(witseal.home), **variables}
    return make_caller(Settings(environment=environment), source="exec")


def test_a_command_of_ours_joins_the_hooked_call_that_started_it(claude, witseal):
    claude.send(claude.prompt("go"))
    claude.send(claude.before(claude.shell("sleep 9")))
    claude.send(claude.before(claude.shell("witseal exec make"), agent_id="sub", model="small"))
    prompt, _, around = witseal.events()
    caller = exec_caller(witseal, CLAUDE_CODE_SESSION_ID=claude.session)
    assert (caller.agent, caller.session, caller.parent_event_id) == ("claude-code", claude.session, around["event_id"])
    assert caller.turn.as_json() == {"prompt_event_id": prompt["event_id"], "model": "small", "subagent": "sub"}
    for variables in ({}, {"CLAUDE_CODE_SESSION_ID": "unhooked"}):
        assert exec_caller(witseal, **variables).session is None
    chosen = exec_caller(witseal, CLAUDE_CODE_SESSION_ID=claude.session, WITSEAL_SESSION="mine")
    assert (chosen.session, chosen.turn) == ("mine", None)


def test_a_command_that_may_be_of_two_sessions_joins_neither(witseal):
    first, second = Gemini(witseal, "first"), Gemini(witseal, "second")
    first.send(first.before(first.shell("witseal exec make")))
    assert exec_caller(witseal, GEMINI_CLI="1").session == "first"
    second.send(second.before(second.shell("witseal exec make")))
    assert exec_caller(witseal, GEMINI_CLI="1").session is None


def test_a_result_closes_an_intent_that_was_recorded_while_the_result_was_being_read(claude, witseal, monkeypatch):
    """The resident goes on with a first half whose hook was killed, and the client goes on with the call."""
    made, read_result = claude.shell("ls"), Recorder._result

    def after_the_first_half(*arguments):
        claude.send(claude.before(made))
        return read_result(*arguments)

    monkeypatch.setattr(Recorder, "_result", after_the_first_half)
    claude.send(claude.after(made, "a.txt"))
    assert witseal.outcomes() == ["pending", "allowed_executed"]
    assert witseal.verdict()["valid"]
