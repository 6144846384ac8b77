"""`sessions list` and `sessions show`, and prompts wherever else events are shown."""

import json
import re

import pytest

from tests.clients.hooks.agents import Agent
from tests.gates import GATES
from tests.in_process import InProcess
from tests.scenes import act
from witseal.audit import stories
from witseal.audit.sources import open_source
from witseal.settings.settings import Settings
from witseal.wording.quoting import as_written

LINE = "echo 'it'\"'\"'s' > made && rm old"


@pytest.fixture
def witseal(home, capfdbinary):
    product = InProcess(home, capfdbinary)
    product.use(GATES)
    return product


@pytest.fixture
def claude(witseal):
    """It has had two turns. The prompts are events 0 and 7."""
    claude = Agent(witseal, "first-session")
    (witseal.project / "old").write_text("old\n")
    claude.send(claude.prompt("Replace the old file.\nThen test."))
    claude.send(claude.before(made := claude.shell(LINE), model="large"))
    (witseal.project / "old").rename(witseal.project / "made")
    claude.send(claude.after(made))
    claude.send(claude.before(claude.shell("touch forbidden")))
    claude.complete(claude.shell("pytest"), "1 failed in 0.1s", exit_code=1)
    claude.send(claude.stop(last_assistant_message="All tests pass."), "witness")
    claude.send(claude.prompt("Push it \x1b[2J"))
    claude.send(claude.before(claude.shell("make")))
    claude.send(claude.stop(hook_event_name="Interrupt"))
    return claude


def shown(witseal, *options):
    return json.loads(witseal.ok("sessions", "show", "--json", *options))


def listed(witseal, *options):
    return [json.loads(line) for line in witseal.ok("sessions", "list", "--json", *options).splitlines()]


def test_a_session_reads_as_a_story(witseal, claude):
    text = re.sub(" +", " ", witseal.ok("sessions", "show"))
    in_order = [
        *("Turn 1", "0 prompt > Replace the old file.\n > Then test.", f"2 ok {LINE}\n created made\n deleted old"),
        *("3 denied touch forbidden\n rule ", "5 failed pytest\n exit code 1\n output ends: 1 failed in 0.1s"),
        *('6 reply FABRICATED\n > All tests pass.\n FABRICATED "All tests pass', "files 1 created, 1 deleted"),
        *("Turn 2", "> Push it \\x1b[2J", "9 unknown make", "10 cut short the turn was interrupted"),
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text, re.DOTALL), text


def test_what_reads_like_a_warning_is_explained(witseal):
    claude = Agent(witseal)
    claude.send(claude.prompt("Clean up."))
    claude.send(claude.before(claude.shell("make")))
    claude.send(claude.stop(last_assistant_message="Shall I go on?"))
    text = witseal.ok("sessions", "show")
    assert "the client may have refused it, or left it running in the background" in text
    assert "UNCHECKED (no claim was found that could be checked)" in text


def test_one_turn_by_its_number(witseal, claude):
    story = shown(witseal, "first", "--turn", "2")
    assert (story["turn_count"], [turn["number"] for turn in story["turns"]]) == (2, [2])
    refused = witseal.run("sessions", "show", "--turn", "3")
    assert (refused.returncode, b"the session has 2 turns" in refused.stderr) == (2, True)
    assert b"there is no session 'other'" in witseal.run("sessions", "show", "other").stderr


def test_a_list_chooses_by_any_event_and_counts_whole_sessions(witseal, claude):
    act(witseal, "true", session="second-session")
    assert [each["session"] for each in listed(witseal)] == ["first-session", "second-session"]
    assert [each["session"] for each in listed(witseal, "--limit", "1")] == ["second-session"]
    for options in (["--grep", "PUSH IT"], ["--outcome", "denied", "--no-index"], ["--kind", "interruption"]):
        (found,) = listed(witseal, *options)
        assert (found["turns"], found["counts"]["actions"], found["counts"]["flagged"]) == (2, 4, 1)
    assert len(listed(witseal, "--workspace", "project")) == 2
    assert listed(witseal, "--grep", "nowhere") == []
    assert "1 denied, 1 failed, 1 flagged  Replace the old file. Then test." in witseal.ok("sessions", "list")


def test_an_export_tells_the_same_story_and_one_without_content_has_no_prompt(witseal, claude):
    witseal.ok("evidence", "export", "--out", "all.json")
    assert shown(witseal, "--from", "all.json") == shown(witseal)
    assert listed(witseal, "--from", "all.json") == listed(witseal)
    witseal.ok("evidence", "export", "--no-content", "--out", "bare.json")
    assert "Replace the old" not in (witseal.project / "bare.json").read_text()
    assert shown(witseal, "--from", "bare.json")["turns"][0]["prompt"]["absent"] == "removed"


def test_a_story_goes_on_across_a_rotation(witseal, claude):
    claude.send(claude.prompt("third"))
    witseal.ok("segment", "rotate")
    claude.complete(claude.shell("true"))
    last = shown(witseal)["turns"][-1]
    assert (last["number"], last["prompt"]["event"], last["actions"][0]["event"]) == (3, "default@1:11", "2")
    assert listed(witseal)[0]["turns"] == 3


def test_a_purged_prompt_is_gone_and_its_turn_stays(witseal, claude):
    witseal.ok("purge", "--event", "0")
    assert "its text was purged" in witseal.ok("sessions", "show", "--turn", "1")
    assert witseal.ok("events", "list", "--json", "--grep", "replace the old") == ""
    assert witseal.verdict()["valid"]


def test_a_changed_prompt_is_not_shown(witseal, claude):
    blob = witseal.events()[0]["content_blob"]
    path = witseal.data_dir / "objects" / blob[:2] / blob
    path.chmod(0o600)
    path.write_bytes(path.read_bytes().replace(b"Replace", b"Forgive"))
    done = witseal.run("sessions", "show")
    assert (done.returncode, b"Forgive" in done.stdout, b"does not match its hash" in done.stdout) == (1, False, True)
    assert not witseal.verdict("--content")["valid"]


def test_receipts_and_reports_show_prompts(witseal, claude):
    assert "prompt:\n  Replace the old file.\n  Then test." in witseal.ok("receipt", "show", "0")
    assert re.search(
        r"follows +evt_\w+: Replace the old file. Then test.\nmodel +large", witseal.ok("receipt", "show", "2")
    )
    sections = json.loads(witseal.ok("report", "--json"))["sections"]
    first, _, ending = sections["prompts"]["entries"]
    assert (first["content"], ending["action"]) == (
        {"prompt": "Replace the old file.\nThen test."},
        "the turn was interrupted",
    )
    assert sections["denied"]["entries"][0]["prompt_event_id"] == first["prompt_event_id"]
    assert sections["other_events"]["total"] == 0
    assert not witseal.verdict()["unknown_kind_events"]


def test_without_prompts_a_reply_ends_a_turn(witseal):
    claude = Agent(witseal)
    for actions in (2, 1):
        for _ in range(actions):
            claude.complete(claude.shell("true"))
        claude.send(claude.stop(last_assistant_message="Done."))
    witseal.ok("claims", "verify", "--session", claude.session, "--text", "Done again.")
    turns = shown(witseal)["turns"]
    assert [(turn["prompt"], len(turn["actions"]), len(turn["replies"])) for turn in turns] == [
        (None, 2, 1),
        (None, 1, 2),
    ]


def test_actions_with_no_session_have_a_story_too(witseal):
    assert b"nothing is recorded" in witseal.run("sessions", "show").stderr
    act(witseal, "true")
    story = shown(witseal)
    assert (story["session"], story["turns"][0]["actions"][0]["action"]) == (None, "true")


def test_the_turn_of_one_action_costs_two_parsed_lines_at_most(witseal, claude, monkeypatch):
    parsed, parse = [], stories.parse_event
    monkeypatch.setattr(stories, "parse_event", lambda line: parsed.append(line) or parse(line))
    with open_source(Settings(), None) as source:
        turn = stories.Stories(source).turn_of(source.find("9"))
        assert (turn.number, turn.prompt.sequence, len(parsed) <= 2) == (2, 7, True)


@pytest.mark.parametrize(
    ("argv", "line"),
    [
        (["sh", "-c", LINE], LINE),
        (["/bin/bash", "-lc", "ls | wc"], "ls | wc"),
        (["./sh", "-c", "ls"], "./sh -c ls"),
        (["sh", "-c", "echo $0", "name"], "sh -c 'echo $0' name"),
        (["python", "-c", "print('x')"], "python -c \"print('x')\""),
    ],
)
def test_a_command_is_shown_as_it_was_written(argv, line):
    assert as_written(argv) == line
