import json
import re
from contextlib import contextmanager
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.dashboard.serving import serving, verified
from tests.histories import PACK, chain_bytes, record_history, rehash
from tests.needs import shared
from tests.product import pack
from tests.scenes import act, append, call_a_killed_tool, running, settings_of
from witseal import Witness
from witseal.audit.filters import EVERYTHING
from witseal.audit.index import scan
from witseal.audit.lines import ChainLines
from witseal.dashboard import pages, search_page, session_pages
from witseal.dashboard.backend import Check
from witseal.dashboard.chain_status import chain_status_of
from witseal.dashboard.local import LocalBackend
from witseal.evidence.verdict import Verdict
from witseal.store.reading import view_chain


def listed(page):
    return [int(number) for number in re.findall(r' data-key="(\d+)"', page)]


def tiles(page):
    return dict(re.findall(r"([A-Z][a-z ]+)</span><strong>([\d,]+)</strong>", page))


def test_an_empty_data_directory_says_how_to_begin_and_stays_empty(witseal):
    backend = LocalBackend(settings_of(witseal))
    with serving(backend) as site:
        assert "Nothing is recorded yet" in site.page("/")
        assert all(site.page(path) for path in ("/activity", "/sessions", "/approvals", "/metrics"))
        assert "There is no chain to verify yet" in verified(site)
    assert not witseal.data_dir.exists()


def test_the_overview_counts_each_action_once(witseal, site):
    record_history(witseal)
    for period in pages.PERIODS:
        page = site.page("/", period=period)
        assert tiles(page) == {"Actions": "5", "Denied": "2", "Would be denied": "1", "Failed": "1", "No outcome": "0"}
    assert listed(page) == [7, 5, 4, 2, 1]
    assert "1 action waiting for approval" in page


def test_search_takes_the_filters_of_the_command_line(witseal, site):
    events = record_history(witseal)
    act(witseal, "cat", "notes/plan.md", agent="other")
    searches = [("grep", "LINUX", [4]), ("outcome", "denied", [5, 2]), ("path", "*.md", [9]), ("agent", "other", [9])]
    for name, text, expected in searches:
        assert listed(site.page("/activity", **{name: text})) == expected
    assert site.get("/activity", grep=events[2]["receipt_id"]).headers["Location"] == "/receipts/2"


def test_bad_input_is_named(witseal, site):
    record_history(witseal)
    for path, status, words in (
        ("/activity?since=lately", 400, "use a time such as"),
        ("/activity?before=-1", 400, "no whole number"),
        ("/activity?path=%00", 400, "NUL"),
        ("/?period=year", 400, "use 1h, 24h"),
        ("/?segment=../../x", 404, "There is no segment"),
        ("/receipts/99", 404, "There is no event 99"),
        ("/receipts/%ff%00", 404, "There is no event"),
        ("/session?id=%00", 404, "there is no session"),
    ):
        answer = site.get(path)
        assert (answer.status, words in answer.text) == (status, True), path


def test_older_pages_leave_nothing_out(witseal, site, monkeypatch):
    monkeypatch.setattr(search_page, "PAGE_ROWS", 2)
    monkeypatch.setattr(session_pages, "ROWS_ON_A_PAGE", 2)
    for _ in range(5):
        act(witseal, "uname", session="s")
    for path in ("/activity?tool=uname", "/session?id=s"):
        seen = []
        while path:
            seen += listed(page := site.page(path))
            path = (link := re.search(r'href="([^"]+)">(Older|Later)', page)) and link[1].replace("&amp;", "&")
        assert sorted(seen) == [0, 1, 2, 3, 4]


def test_a_receipt_has_its_output_reasons_and_approver_and_its_download_verifies(witseal, site):
    events = record_history(witseal)
    witnessed, approved = site.page("/receipts/4"), site.page("/receipts/7")
    assert all(words in witnessed for words in ("\nLinux</pre>", "test/no-uname", "because of no-uname", "Would deny"))
    assert f"Approved by {events[7]['approval']['principal']['identifier']} (human)" in approved
    assert "exit code 3" in approved
    assert "A later event says how" in site.page("/receipts/3")
    (saved := witseal.home / "receipt.json").write_text(site.page("/receipts/4/json"))
    assert json.loads(saved.read_text()) == json.loads(witseal.ok("receipt", "show", "4", "--json"))


def test_output_that_was_changed_or_removed_is_not_shown(witseal, site):
    blob = act(witseal, "ls", output=b"true words")["execution_result"]["content_blob"]
    path = witseal.data_dir / "objects" / blob[:2] / blob
    path.write_bytes(path.read_bytes().replace(b"true words", b"fake words"))
    page = site.page("/receipts/1")
    assert ("fake words" in page, "The recorded output was changed" in page) == (False, True)
    path.unlink()
    page = site.page("/receipts/1")
    assert ("it was purged or removed" in page, "its content against" in page) == (True, False)


def test_the_effects_of_a_command_are_listed(witseal, site):
    witseal.ok("exec", "--effects", "--", "touch", "made.txt")
    assert re.search(r"1 created.*>created</td><td[^>]*>made.txt<", site.page("/receipts/1"), re.DOTALL)


def test_a_prompt_is_shown_in_its_session_and_beside_its_actions(witseal, site):
    witness = Witness(session="s")
    witness.prompt("Tidy <b>up</b>", model="large")
    witness.tool(lambda: None, name="tidy")()
    for page in (site.page("/activity", grep="tidy <b>"), site.page("/receipts/2")):
        assert '/receipts/0"><bdi>Tidy &lt;b&gt;up&lt;/b&gt;</bdi></a>' in page
    assert re.search('/receipts/0.*"prose".*Tidy &lt;b&gt;up', site.page("/session", id="s"), re.DOTALL)
    assert re.search(r"<pre[^>]*>\sTidy &lt;b&gt;", site.page("/receipts/0"))


def test_a_checked_reply_shows_each_claim_beside_its_evidence(witseal, site):
    failure = act(witseal, "pytest", output=b"2 failed, 3 passed in 1.0s\n", exit_code=1, session="s")
    witseal.run("claims", "verify", "--session", "s", "--text", "Hello <b>.\nAll tests passed.")
    page = site.page("/receipts/2")
    assert re.search(r'Hello &lt;b&gt;.\n.*<mark class="bad" title="Fabricated">[^<]*tests passed', page)
    assert f'href="/receipts/{failure["sequence"]}">Its evidence' in page
    assert all("file reads and other tools are known" in each for each in (page, site.page("/session", id="s")))
    assert tiles(site.page("/"))["Flagged replies"] == "1"
    assert listed(site.page("/activity", outcome="flagged")) == [2]


def test_a_killed_tool_is_shown_with_its_reason(witseal, site):
    assert "No tool is known" in site.page("/tools")
    call_a_killed_tool(witseal)
    assert re.search("mail/send.*Killed.*By .*&lt;wrong list&gt;", site.page("/tools"), re.DOTALL)
    assert re.search('mail/send is killed.*<span class="badge bad">Killed</span>', site.page("/"), re.DOTALL)
    refusal = site.page("/receipts/1")
    assert "denied_by_kill" in refusal
    assert not any(untruth in refusal for untruth in ("does not block", "None was active"))
    (witseal.data_dir / "tools.lock").write_text("{")
    assert re.search("Tools need attention.*tools.lock", site.page("/"), re.DOTALL)


def test_an_event_of_an_unknown_kind_shows_its_fields(witseal, site):
    append(witseal, kind="moon_phase", session_id="s", phase={"lit": 3}, note="waxing")
    assert all("Moon phase" in page for page in (site.page("/"), site.page("/session", id="s")))
    assert re.search(r"Note</dt>.*waxing.*Phase</dt>.*lit", site.page("/receipts/0"), re.DOTALL)


def test_a_log_of_the_typescript_witseal_is_shown(witseal, site):
    log = max(shared("data").glob("**/events/default.jsonl"), key=lambda path: path.stat().st_size)
    (witseal.data_dir / "events").mkdir()
    (witseal.data_dir / "events" / "default.jsonl").write_bytes(log.read_bytes())
    assert listed(site.page("/"))
    assert all(site.page(f"/receipts/{sequence}") for sequence in range(log.read_bytes().count(b"\n")))


def test_an_edit_that_keeps_the_size_turns_valid_into_invalid_on_every_page(witseal, site):
    record_history(witseal)
    witseal.ok("checkpoint")
    assert re.search("Chain VALID.*Signed to sequence 7, no notary.*Not proved", verified(site), re.DOTALL)
    witseal.chain.write_bytes(witseal.chain.read_bytes().replace(b"denied_by_policy", b"allowed_executed"))
    assert "Chain VALID" not in site.page("/sessions")
    assert "Chain INVALID at sequence 2" in verified(site)
    assert "Chain INVALID" in site.page("/receipts/7")


def test_a_forgery_with_right_hashes_is_not_called_valid(witseal, site):
    events = record_history(witseal)
    events[2]["outcome"] = "allowed_executed"
    witseal.chain.write_bytes(chain_bytes(rehash(events)))
    assert "Chain VALID" not in site.page("/")
    assert "does not follow" in verified(site)


REFUSAL = {"url": "https://notary.example", "key": "", "events_behind": 0, "refused": True, "problem": "it differs"}
VALID = Verdict("live chain", events=8, last_sequence=7)


@pytest.mark.parametrize(
    ("check", "last", "damage", "title"),
    [
        (Check(is_running=True), 7, None, "Chain not verified yet"),
        (Check(VALID), 7, None, "Chain VALID, not signed"),
        (Check(VALID, is_outdated=True), 9, None, "Chain was VALID to sequence 7, not signed"),
        (Check(VALID, is_outdated=True), 7, None, "Chain changed since it was verified"),
        (Check(VALID, is_outdated=True), None, None, "Chain shorter than when it was verified"),
        (Check(replace(VALID, notaries=[REFUSAL])), 7, None, "A notary refuses this chain"),
        (Check(VALID), 7, "a broken link", "Chain damaged"),
        (Check(problem="unreadable"), 7, None, "No verdict on the chain"),
    ],
)
def test_no_more_is_said_than_was_verified(check, last, damage, title):
    standing = chain_status_of(check, last, damage)
    assert (standing.title, standing.tone == "good") == (title, title.startswith("Chain VALID"))


def test_a_dashboard_that_an_agent_started_answers_no_request(witseal, site, monkeypatch):
    request = act(witseal, "date")["approval"]["request_id"]
    monkeypatch.setenv("WITSEAL_PARENT_EVENT_ID", "evt_1")
    answer = site.post("/approvals", request=request, answer="grant")
    assert (answer.status, "cannot answer" in answer.text, "Granted" in answer.text) == (409, True, False)


def test_a_kind_is_shown_then_granted_listed_and_revoked(witseal, site):
    request = act(witseal, "date", session="one")["approval"]["request_id"]
    page = site.page("/approvals")
    assert "`date ...`" in page
    assert re.findall(r'name="answer" value="(\w+)"', page) == ["grant", "session", "workspace", "always", "reject"]
    assert site.post("/approvals", request=request, answer="session").status == 303
    (grant_id,) = act(witseal, "date", "-u", session="one")["approval"]["grant_ids"]
    assert "in the session one" in site.page("/approvals")
    assert grant_id in site.page("/activity?kind=grant")
    assert site.post("/approvals", request=grant_id, answer="revoke").status == 303
    assert act(witseal, "date", session="one")["outcome"] == "denied_by_approval"


def test_a_request_shows_the_work_at_stake_and_is_offered_only_once(witseal, site):
    witseal.use(pack(default="require-approval", pack_id=PACK["pack_id"]))
    (witseal.project / "draft.txt").write_text("unsaved\n")
    act(witseal, "rm", "draft.txt")
    page = site.page("/approvals")
    assert "unsaved work in 1 file" in page
    assert re.findall(r'name="answer" value="(\w+)"', page) == ["grant", "reject"]


@pytest.mark.parametrize("answer", ["grant", "always"])
def test_a_stale_page_cannot_grant_what_was_rejected(witseal, site, answer):
    request = act(witseal, "date")["approval"]["request_id"]
    witseal.ok("approvals", "reject", request)
    stale = site.post("/approvals", request=request, answer=answer)
    assert (stale.status, "has already rejected" in stale.text) == (409, True)
    assert act(witseal, "date")["outcome"] == "denied_by_approval"


def test_metrics_are_read_by_the_official_parser(witseal, site):
    record_history(witseal)
    with running(witseal, "sleep", "1"):
        act(witseal, "uname", agent='a"} 9\nforged{b="\\')
        families = text_string_to_metric_families(site.page("/metrics"))
    samples = [sample for family in families for sample in family.samples]

    def total(name, **labels):
        return sum(each.value for each in samples if each.name == name and each.labels.items() >= labels.items())

    assert (total("witseal_actions_total"), total("witseal_actions_total", status="denied")) == (6, 3)
    assert [total(f"witseal_{name}") for name in ("open_actions", "chain_events", "pending_approvals")] == [1, 10, 1]
    assert all(each.name.startswith("witseal_") for each in samples)


class Machines:
    """Another backend, as a collector would be: it has no approvals, and indexes each chain in its own way."""

    noun, approvals, tools = "machine", None, None

    def __init__(self, product):
        self._data_dir = settings_of(product).data_dir

    def names(self, chosen=""):
        return ["laptop", "runner"]

    def chain(self, name):
        return Machine(self._data_dir, name)


class Machine:
    options, settings = (), None

    def __init__(self, data_dir, name):
        self._data_dir, self.place = data_dir, name

    @contextmanager
    def open_index(self):
        with view_chain(self._data_dir, self.place) as chain, scan(ChainLines(chain), EVERYTHING) as index:
            yield index

    def revision(self):
        return ""

    def troubles(self):
        return []

    def check(self):
        return Check()


def test_another_backend_is_served_with_its_own_choice_of_chains(witseal):
    act(witseal, "ls", "on-laptop", segment="laptop")
    act(witseal, "ls", "on-runner", segment="runner")
    with serving(Machines(witseal)) as site:
        first, chosen = site.page("/"), site.page("/", machine="runner")
        assert site.get("/approvals").status == 404
    assert ("on-laptop" in first, "on-laptop" in chosen, "Approvals" in first) == (True, False, False)
    assert 'href="/receipts/0?machine=runner">ls on-runner' in chosen


def test_the_pages_cover_closed_chains_and_take_the_start_of_a_session(witseal, site):
    act(witseal, "uname", session="23f49ece-long")
    act(witseal, "ls", session="23f4aaaa-long")
    witseal.ok("segment", "rotate")
    assert 'href="/receipts/default@1:0"' in site.page("/session", id="23f49")
    assert "Receipt default@1:0" in site.page("/receipts/default@1:0")
    assert "Rotation" in site.page("/receipts/0")
    assert "uname" in site.page("/activity", session="23f49")
    assert [site.get("/session", id=each).status for each in ("23f4", "24", "")] == [404, 404, 404]
    assert "fits 2 sessions" in site.get("/activity", session="23f4").text
    assert "Chain VALID, not signed" in (page := verified(site))
    assert "the closed chain default@1, of 3 events, passes" in page
    closed = witseal.chain.with_name("default@1.jsonl")
    closed.write_bytes(closed.read_bytes().replace(b"uname", b"UNAME"))
    assert "Chain VALID" not in site.page("/chain")
    assert "Closed chain default@1 INVALID" in verified(site)


def test_withheld_output_is_not_called_purged(witseal, site):
    act(witseal, "cat", ".env", output=b"PORT=8123")
    page = site.page("/receipts/1")
    assert ("Withheld, since it may hold credentials" in page, "purged" in page) == (True, False)
