"""Imported history can be searched and judged. It never passes for witnessed, and leaves live state alone."""

import json

import pytest
from msgspec.structs import replace

from tests import scenes
from tests.clients.transcripts.made import Claude
from tests.product import pack, rule
from tests.receiver import configure, receiving
from witseal.errors import EvidenceError
from witseal.evidence.action_rules import check_outcome
from witseal.evidence.typed.actions import AfterTheFact
from witseal.evidence.typed.parsing import typed_event
from witseal.store.clock import now
from witseal.store.tool_state import seen_tools

NOT_WITNESSED = "imported from transcripts, not witnessed"


@pytest.fixture
def history(witseal):
    witseal.use(pack(rule("no-push", "deny", command_matches="git push")))
    made = Claude(witseal).prompt("Ship it.").edit("a.txt", "one\n", "one", "1").shell("git push", "To Zanzibar")
    made.say("I pushed it.").save()
    witseal.imports()
    return made


def test_the_first_line_of_every_verdict_says_so(witseal, history):
    witseal.ok("evidence", "export", "--out", "package.json")
    for number in "02":
        witseal.ok("receipt", "prove", number, "--out", f"proof{number}.json")
        (witseal.project / f"receipt{number}.json").write_text(witseal.ok("receipt", "show", number, "--json"))
    for file in ([], [str(witseal.chain)], *([path.name] for path in witseal.project.glob("*.json"))):
        assert NOT_WITNESSED in witseal.ok("verify", *file).split("\n")[0], file
    assert NOT_WITNESSED in witseal.ok("--segment", "imported", "check").split("\n")[0]
    assert NOT_WITNESSED in witseal.ok("report")
    witseal.ok("--segment", "imported", "segment", "rotate")
    assert f"4 events {NOT_WITNESSED}" in witseal.ok("verify").split("\n")[0]


@pytest.mark.parametrize(
    "forgery",
    [
        {"source": "hook:claude-code"},
        {"mode": "gate"},
        {"outcome": "witnessed_executed"},
        {"after_the_fact": None, "outcome": "witnessed_executed", "intent_recorded_event_id": "evt_1"},
        {"after_the_fact": AfterTheFact(cause="no_intent", event_id=None)},
    ],
)
def test_an_event_that_mixes_imported_and_witnessed_is_invalid(witseal, history, forgery):
    check_outcome(event := typed_event(witseal.actions()[1]))
    with pytest.raises(EvidenceError):
        check_outcome(replace(event, **forgery))


def test_a_newcomer_reads_the_history_without_naming_it(witseal, history):
    assert "git push" in witseal.ok("events", "list", "--grep", "Zanzibar", "--decision", "deny")
    assert "a.txt" in witseal.ok("events", "list", "--path", "a.txt")
    assert json.loads(witseal.ok("policy", "simulate", "read-only", "--json"))["decisions"]["deny"] == 2
    assert "git" in witseal.ok("policy", "suggest")
    assert json.loads(witseal.ok("replay", "2", "--json"))["result"] == "same"

    checked = witseal.run("check")  # A CI job must not pass on it.
    assert (checked.returncode, b"--segment imported" in checked.stderr) == (2, True)

    scenes.act(witseal, "echo", "live")
    assert "git push" not in witseal.ok("events", "list")
    assert "git push" in witseal.ok("--segment", "imported", "events", "list")


def test_searches_by_time_find_sessions_that_were_imported_out_of_order(witseal):
    for day in (5, 1, 9, 3):
        Claude(witseal, start=f"2026-10-0{day}T12:00:00Z").shell(f"echo day-{day}").save()
        witseal.imports()
    for options, days in ((["--since", "2026-10-04"], {5, 9}), (["--until", "2026-10-04"], {1, 3})):
        listed = witseal.ok("events", "list", *options)
        assert {day for day in range(10) if f"day-{day}" in listed} == days


def test_rules_with_memory_judge_it_and_forget_it(witseal):
    witseal.ok("policy", "add", "starter")
    witseal.ok("rules", "add", "--kind", "prerequisite", "--target", "git push", "--requires", "pytest")
    witseal.ok("rules", "add", "--kind", "rate", "--target", "make", "--max-calls", "2", "--per", "1h")
    Claude(witseal, "one", now()).shell("git push").shell("pytest").shell("git push").shell("make").shell("make").shell(
        "make"
    ).save()
    witseal.imports()
    Claude(witseal, "earlier").shell("make").shell("make").shell("make").save()
    witseal.imports()

    decisions = [each["policy_decision"]["outcome"] for each in witseal.actions()]
    assert decisions == ["deny", "allow", "allow", *(["allow", "allow", "deny"] * 2)]
    assert {json.loads(witseal.ok("replay", str(number), "--json"))["result"] for number in range(9)} == {"same"}
    assert witseal.run("policy", "check", "--session", "one", "--", "git", "push").returncode == 1
    assert witseal.run("policy", "check", "--session", "one", "--", "make").returncode == 0


def test_it_writes_nothing_that_live_actions_read(witseal):
    witseal.use(pack(rule("ask", "require-approval", program="touch")))
    seen_tools(scenes.settings_of(witseal).data_dir, "db").write({"rows": {"name": "rows", "inputSchema": {}}})
    witseal.ok("tools", "kill", "db/rows")
    (witseal.project / "a.txt").write_text("today\n")
    before = {path: path.read_bytes() for path in witseal.data_dir.rglob("*") if path.is_file()}
    made = Claude(witseal).prompt("Go.").shell("touch a").shell("cat .env > copy").write("a.txt", "then\n")
    made.call("mcp__db__rows").result("none").say("Done.").save()
    witseal.imports()

    after = {path: path.read_bytes() for path in witseal.data_dir.rglob("*") if path.is_file()}
    written = {str(path.relative_to(witseal.data_dir)) for path in after if after[path] != before.get(path)}
    others = {path for path in written if not path.startswith(("imports/", "objects/"))}
    assert others == {"chains/imported.jsonl", "heads/imported.json", "keys/digest.key"}
    assert [each["policy_decision"]["outcome"] for each in witseal.actions()] == ["require-approval", *["allow"] * 3]


def test_it_raises_no_alert(witseal):
    with receiving() as receiver:
        configure(witseal, alerts=[{"name": "all", "webhook": receiver.url, "agent": ["claude-code"]}])
        Claude(witseal, start=now()).shell("echo imported").save()
        witseal.imports()
        scenes.act(witseal, "echo", "live", agent="claude-code")
        witseal.ok("alerts", "send")
        sent = [event["segment"] for body in receiver.bodies() for event in body["events"]]
    assert sent == ["default"]


def test_a_broken_pack_stops_it_before_any_decision_is_recorded(witseal):
    witseal.use({**pack(), "rules": 5})
    Claude(witseal).shell("ls").save()
    assert (witseal.run("import").returncode, witseal.events()) == (2, [])


def test_an_imported_session_is_found_by_its_id_once_something_was_witnessed(witseal, history):
    scenes.act(witseal, "true")
    shown = witseal.ok("sessions", "show", history.session)
    assert ("Ship it." in shown, "not witnessed" in shown) == (True, True)
    assert witseal.run("--segment", "default", "sessions", "show", history.session).returncode == 2
    assert b"there is no session 'other'" in witseal.run("sessions", "show", "other").stderr
