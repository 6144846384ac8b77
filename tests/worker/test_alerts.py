import hmac
import json
import os
import re
import time
from typing import get_args

import pytest

from tests import needs
from tests.histories import PACK, record_history
from tests.product import wait_until
from tests.receiver import configure, receiving
from tests.scenes import act, append, running, settings_of
from witseal.alerts import outbox
from witseal.alerts.dispatch import dispatch
from witseal.alerts.dispatch import run as run_alerts
from witseal.alerts.messages import for_slack
from witseal.errors import InputError
from witseal.filtering.keys import OUTCOME_WORDS
from witseal.recorder import background
from witseal.settings.config import read_config
from witseal.settings.outlets import Kind, OutcomeWord
from witseal.store import segments


@pytest.fixture
def receiver(witseal):
    witseal.use(PACK)
    with receiving() as server:
        yield server


def alert_on(witseal, receiver, **keys):
    configure(witseal, alerts=[{"name": "watch", "webhook": receiver.url + "/hook", **keys}])


def work(witseal, **how):
    return dispatch(settings_of(witseal), **how)


def sequences(receiver):
    return [[event["sequence"] for event in body["events"]] for body in receiver.bodies()]


def skip_ahead(monkeypatch, seconds):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + seconds)


def test_an_action_ends_while_its_alert_is_unanswered_and_the_worker_retries_by_itself(witseal, receiver):
    alert_on(witseal, receiver, outcome="denied")
    (witseal.data_dir / "worker.stamp").touch()  # The worker is not due, so only the alert can start it.
    receiver.may_answer.clear()
    receiver.answers = [(503, {})]
    assert witseal.run("exec", "--", "uname", env={"WITSEAL_WORKER": "on"}).returncode == 100
    wait_until(lambda: receiver.posts)
    assert witseal.run("exec", "--", "true").returncode == 0
    receiver.may_answer.set()
    wait_until(lambda: len(receiver.posts) == 2)
    assert receiver.posts[0].body == receiver.posts[1].body
    wait_until(lambda: json.loads(witseal.ok("alerts", "list", "--json"))["delivered"] == 1)


def test_only_metadata_leaves(witseal, receiver):
    alert_on(witseal, receiver, slack=receiver.url + "/slack", outcome=["failed"])
    event = act(witseal, "cat", "private-file", output=b"private-output", exit_code=3, agent="bot", session="s1")
    act(witseal, "cat private-mistake", exit_code=127)
    work(witseal)
    body = receiver.bodies("/hook")[0]
    assert (body["schema_version"], body["alert"], body["trigger"]) == ("witseal.alert.v1", "watch", "event")
    wanted = {"receipt": event["receipt_id"], "program": "cat", "exit_code": 3, "agent": "bot", "session": "s1"}
    assert body["events"][0].items() >= wanted.items()
    assert len(receiver.posts) == 4
    assert [post for post in receiver.posts if b"private" in post.body or b"/project" in post.body] == []


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"outcome": "denied"}, [2, 5]),
        ({"outcome": "would-deny"}, [3]),
        ({"outcome": ["failed", "ok"]}, [1, 4, 7]),
        ({"tool": "date", "decision": "require-approval"}, [5, 6]),
        ({"agent": "someone-else"}, []),
        ({"risk": "C0+"}, [0, 2, 3, 5, 6]),
    ],
)
def test_each_matching_action_alerts_once(witseal, receiver, keys, expected):
    alert_on(witseal, receiver, **keys)
    record_history(witseal)
    work(witseal)
    work(witseal)
    assert sequences(receiver) == [[each] for each in expected]


def test_an_action_that_alerted_at_its_start_does_not_again_at_its_end(witseal, receiver):
    alert_on(witseal, receiver, outcome="would_deny")
    with running(witseal, "uname", mode="witness"):
        work(witseal)
        assert sequences(receiver) == [[0]]
    work(witseal)
    assert sequences(receiver) == [[0]]


def test_a_wildcard_alerts_only_if_the_file_was_changed(witseal, receiver):
    alert_on(witseal, receiver, path="keys/a.pem", workspace="project")
    (key := witseal.project / "keys" / "a.pem").parent.mkdir()
    key.touch()
    act(witseal, "find", "keys", "-mtime", "+9", "-delete", mode="witness")
    with running(witseal, "find", "keys", "-empty", "-delete", mode="witness"):
        key.unlink()
    work(witseal)
    assert sequences(receiver) == [[3]]


def test_history_from_before_the_alert_was_configured_raises_nothing(witseal, receiver, monkeypatch):
    with monkeypatch.context() as earlier:
        skip_ahead(earlier, -10)
        act(witseal, "uname")
    alert_on(witseal, receiver, outcome="denied")
    act(witseal, "uname")
    work(witseal)
    assert sequences(receiver) == [[1]]


def test_a_count_fires_once_for_a_burst_and_forgets_what_left_the_window(witseal, receiver, monkeypatch):
    alert_on(witseal, receiver, outcome="denied", count=3, window="1h")
    for hours_later, denials in ((0, 2), (2, 2), (0, 4), (2, 3)):
        skip_ahead(monkeypatch, hours_later * 3600)
        for _ in range(denials):
            act(witseal, "uname")
        work(witseal)
    assert sequences(receiver) == [[2, 3, 4], [8, 9, 10]]
    assert receiver.bodies()[0].items() >= {"trigger": "count", "count": 3, "window_ms": 3_600_000}.items()


def test_other_kinds_other_segments_and_rotations_are_followed(witseal, receiver):
    alert_on(witseal, receiver)
    act(witseal, "uname")
    work(witseal)
    append(witseal, kind="breaker", tool="db/query", breaker={"state": "open", "failures": 5, "reason": "private"})
    segments.rotate(settings_of(witseal).data_dir, "default", None)
    act(witseal, "uname", segment="ci")
    work(witseal)
    seen = [(event["segment"], event["kind"]) for body in receiver.bodies() for event in body["events"]]
    assert seen == [("default", "action"), ("ci", "action"), ("default", "breaker"), ("default", "rotation")]
    assert receiver.bodies()[2]["text"].endswith("breaker of db/query open")
    assert b"private" not in receiver.posts[2].body


def test_an_alert_can_name_a_verdict_or_the_state_of_a_tool(witseal, receiver):
    tables = [{"name": "lies", "outcome": "FABRICATED"}, {"name": "tools", "state": ["open", "killed"]}]
    configure(witseal, alerts=[{**each, "webhook": receiver.url} for each in tables])
    act(witseal, "pytest", output=b"2 failed in 1.0s\n", exit_code=1, session="s")
    witseal.run("claims", "verify", "--session", "s", "--text", "All tests passed. A private remark.")
    principal = {"type": "human", "identifier": "ada"}
    for state in ("killed", "enabled"):
        append(witseal, kind="kill", tool="db/query", kill={"state": state, "reason": None, "principal": principal})
    work(witseal)
    said = {body["alert"]: body["text"].rpartition(": ")[2] for body in receiver.bodies()}
    assert (said, len(receiver.posts)) == ({"lies": "reply FABRICATED", "tools": "tool db/query killed"}, 2)
    assert not any(b"private" in post.body for post in receiver.posts)


def test_a_cut_chain_is_an_alert_and_hides_no_later_one(witseal, receiver, monkeypatch):
    alert_on(witseal, receiver, outcome="denied")
    act(witseal, "true")
    kept = witseal.chain.read_bytes()
    act(witseal, "true")
    work(witseal)
    witseal.chain.write_bytes(kept)
    skip_ahead(monkeypatch, 1)
    denial = act(witseal, "uname")
    work(witseal)
    work(witseal)
    assert [body["trigger"] for body in receiver.bodies()] == ["damage", "event"]
    assert sequences(receiver)[1] == [denial["sequence"]]


@pytest.mark.parametrize("answer", [(500, {}), (404, {}), (None, {}), (307, {"Location": "/elsewhere"})])
def test_what_fails_waits_in_order_and_holds_up_no_other_address(witseal, receiver, answer):
    with receiving() as broken:
        alert_on(witseal, broken, slack=receiver.url, outcome="denied")
        broken.answers = [answer]
        act(witseal, "uname")
        act(witseal, "uname")
        assert [(len(each.waiting), each.delivered) for each in work(witseal)] == [(2, 0), (0, 2)]
        work(witseal, at_once=True)
        assert sequences(broken) == [[0], [0], [1]]
        assert {post.path for post in broken.posts} == {"/hook"}


def test_retry_after_is_obeyed_and_a_long_outage_is_reported(witseal, receiver):
    alert_on(witseal, receiver, outcome="denied")
    receiver.answers = [(429, {"Retry-After": "200"}), (429, {"Retry-After": "3000"})]
    act(witseal, "uname")
    data_dir = settings_of(witseal).data_dir
    assert 100 < run_alerts(data_dir) <= 200
    run_alerts(data_dir)
    assert len(receiver.posts) == 1
    assert witseal.run("alerts", "send").returncode == 1
    with pytest.raises(InputError, match=r"webhook at 127.0.0.1:\d+ is not getting through: it answered 429"):
        run_alerts(data_dir)
    alert_on(witseal, receiver, outcome="denied", webhook=receiver.url + "/corrected")
    assert run_alerts(data_dir) is None
    assert len(receiver.bodies("/corrected")) == 1


def test_a_message_that_is_refused_does_not_block_the_next(witseal, receiver):
    alert_on(witseal, receiver, outcome="denied")
    receiver.answers = [(400, {})]
    act(witseal, "uname")
    act(witseal, "uname")
    assert [(each.dropped, each.delivered) for each in work(witseal)] == [(1, 1)]


def test_a_flood_is_bounded_and_says_what_it_dropped(witseal, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 2)
    alert_on(witseal, receiver, slack=receiver.url + "/slack", outcome="denied")
    for _ in range(5):
        act(witseal, "uname")
    work(witseal)
    assert [body.get("dropped_after") for body in receiver.bodies("/hook")] == [None, 3]
    text = receiver.bodies("/slack")[1]["blocks"][1]["text"]["text"]
    assert (text.count("dropped"), text[-3:], "Receipt" in text) == (1, ": 3", True)


def test_headers_and_the_signature_go_to_the_webhook_alone_and_no_secret_is_printed(witseal, receiver):
    keys = {"slack": receiver.url + "/T0KEN", "headers": {"Authorization": "Bearer T0KEN"}, "secret": "T0KEN"}
    alert_on(witseal, receiver, **keys)
    receiver.answers = [(200, {}), (403, {})]
    done = witseal.run("alerts", "test")
    assert (done.returncode, b"it answered 403" in done.stdout, b"T0KEN" in done.stdout) == (1, True, False)
    hook, slack = receiver.posts
    assert hook.headers["Authorization"] == "Bearer T0KEN"
    assert hook.headers["X-WitSeal-Signature"] == "sha256=" + hmac.new(b"T0KEN", hook.body, "sha256").hexdigest()
    assert hook.headers["Idempotency-Key"] == json.loads(hook.body)["id"]
    assert "Authorization" not in slack.headers


def test_hostile_names_stay_text_in_slack(witseal, receiver):
    configure(witseal, alerts=[{"name": "watch", "slack": receiver.url}])
    act(witseal, "<!channel>", agent="<https://example.com|*Sign in*> &lt;\nReceipt: forged\u202e", session="<@U1>")
    work(witseal)
    (body,) = receiver.bodies()
    texts = [block["text"]["text"] for block in body["blocks"]]
    assert not set("".join([body["text"], *texts])) & set("<>\u202e")
    assert "Agent: &lt;https://example.com|*Sign in*&gt; &amp;lt;\\nReceipt: forged\\u202e\n" in texts[1]
    assert body["mrkdwn"] is False
    assert {(block["text"]["type"], block["text"]["emoji"]) for block in body["blocks"]} == {("plain_text", False)}


def test_slack_sections_keep_within_their_limit():
    blocks = for_slack(["title", *["&" * 5000] * 3, *["short"] * 900])["blocks"]
    assert max(len(block["text"]["text"]) for block in blocks) <= 3000
    assert sum(block["text"]["text"].count("short") for block in blocks) == 900


def test_an_action_that_no_alert_is_about_starts_no_worker(witseal, receiver, monkeypatch):
    tables = [{"outcome": ["denied", "failed"]}, {"risk": "C3+"}, {"kind": "kill"}, {"tool": "git"}, {"path": ".ssh"}]
    configure(witseal, alerts=[{"name": str(each), "webhook": receiver.url, **each} for each in tables])
    (witseal.data_dir / "worker.stamp").touch()
    os.utime(witseal.data_dir / "worker.stamp", (time.time() + 30,) * 2)
    starts = []
    monkeypatch.setattr(background, "start_now", lambda data_dir, _: starts.append(data_dir))
    act(witseal, "ls")
    assert starts == []
    act(witseal, "ls", exit_code=1)
    assert len(starts) == 1


def test_a_damaged_state_file_loses_no_alert(witseal, receiver):
    alert_on(witseal, receiver, outcome="denied")
    work(witseal)
    act(witseal, "uname")
    (witseal.data_dir / "worker" / "alerts.json").write_text("{")
    work(witseal)
    assert sequences(receiver) == [[0]]


def test_alerts_know_each_kind_of_event_that_the_format_has():
    section = (needs.ROOT / "docs/format.md").read_text().partition("\n## Other kinds\n")[2].partition("\n## ")[0]
    assert set(get_args(Kind)) >= {"action", *re.findall(r"^\*\*`(\w+)`\*\*", section, re.MULTILINE)} > {"action"}


def test_alerts_know_the_outcomes_that_filters_do():
    assert set(get_args(OutcomeWord)) == set(OUTCOME_WORDS)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("", "give `webhook` or `slack`"),
        ('webhook = "hooks.example/T0KEN"', r"alerts\[0\].webhook: this should be an http"),
        ('webhook = "file:///T0KEN"', "should be an http"),
        ('webhook = "https://me:T0KEN@example.com"', "put them in `headers`"),
        ('slack = "https://example.com"\noutcomes = "denied"', "did you mean 'outcome'"),
        ('slack = "https://example.com"\noutcome = "deneid"', "'denied'.*not 'deneid'"),
        ('slack = "https://example.com"\nkind = "kills"', "'kill'.*not 'kills'"),
        ('slack = "https://example.com"\nstate = "kiled"', "'killed'.*not 'kiled'"),
        ('slack = "https://example.com"\nstate = "open"\noutcome = "denied"', "needs its own alert"),
        ('slack = "https://example.com"\ncount = 3', "go together"),
        ('slack = "https://example.com"\ncount = 3\nwindow = "10"', "a number and a unit"),
        ('slack = "https://example.com"\nkind = "kill"\nrisk = "C4"', "needs its own alert"),
        ('slack = "https://example.com"\nheaders = {a = "T0KEN\\nb: c"}', "one line of ASCII"),
        ('slack = "https://example.com"\n[[alerts]]\nname = "a"\nslack = "https://example.com"', "2 alerts are named"),
    ],
)
def test_a_mistake_in_an_alert_is_named_without_its_secret(lines, problem):
    mistakes = "\n".join(read_config(f'[[alerts]]\nname = "a"\n{lines}'.encode()).mistakes)
    assert re.search(problem, mistakes)
    assert "T0KEN" not in mistakes
