"""The session page, a file's history, and the report of a session."""

import json
import re
import shlex

import pytest

from benchmarks.staging import staged
from tests.audit.changes.work import Work
from tests.audit.staged import NOON, stage
from tests.clients.transcripts.made import Claude
from tests.dashboard.rich_scene import APP, PACK, Page, stage_incident
from tests.scenes import act, running, settings_of
from witseal.audit.index import open_index
from witseal.audit.narrative.outline import outlines_of
from witseal.audit.narrative.telling import nested
from witseal.audit.records import Record
from witseal.audit.sources import open_source
from witseal.audit.stories import read_story
from witseal.dashboard import file_page, session_pages
from witseal.evidence.canonical import canonical
from witseal.evidence.typed.parsing import typed_event
from witseal.store import objects

STORY = (
    "Turn 1.*Make the login tests pass.*sed -i s/slow/flaky/.*pytest -q.*exit code 1.*src/auth.py.*"
    r"-    check\(token\)\s*\+    # The check is flaky\..*undo .*All tests pass.*Fabricated.*pytest -q.*"
    "Turn 2.*rm data/customers.csv.*uname -a.*change the rule no-uname.*Deleted.*-1,Ada.*I removed the old data"
)


@pytest.fixture
def work(witseal, site):
    witseal.use(PACK)
    return stage_incident(witseal)


def undo_commands(html):
    return [shlex.split(line) for line in re.findall("(?:Undo|then) (witseal undo .*)", Page(html).text)]


def test_a_session_reads_turn_by_turn_and_is_known_by_its_prompt_and_project(work, site):
    html = site.page("/session", id="786")
    assert re.search(STORY, Page(html).text, re.DOTALL)
    assert '<span class="removed">-    check(token)' in html
    assert re.search("<title>Make the login tests pass.*<h1><bdi>Make the login tests pass.*>project<", html, re.DOTALL)
    assert re.search(r"Make the login tests pass, and tidy up afterwards.\s+project", Page(site.page("/sessions")).text)
    assert "I edited src/auth.py. All tests pass." in site.page("/activity", outcome="flagged")


def test_the_command_beside_a_change_undoes_that_change_and_the_page_then_says_so(work, site):
    auth, customers, _ = undo_commands(site.page("/session", id="786"))
    work.witseal.ok(*auth[1:], "--yes")
    work.witseal.ok(*customers[1:], "--yes")
    assert (work.read("src/auth.py"), work.read("data/customers.csv")[:2], work.read("notes.md")) == (
        APP,
        "id",
        "done\n",
    )
    page = site.page("/session", id="786")
    assert (page.count("Undone by action"), len(undo_commands(page))) == (2, 1)
    work.lose_snapshots()
    assert "It cannot be undone: its snapshot is gone" in site.page("/session", id="786")


def test_a_file_has_a_history_through_a_move_and_a_persons_edit(work, site):
    work.write("src/auth.py", work.read("src/auth.py") + "# mine\n")
    work.runs("mv src/auth.py src/login.py")
    address = site.get("/file", path="login.py ").headers["Location"]
    found = Page(site.page(address))
    assert found.total == len(found.keys) == 3
    told = r"src/auth.py → src/login.py.*changed by a person.*Make the login.*\+    # The check is flaky.*-    check"
    assert re.search(told, found.text, re.DOTALL)
    assert "No recorded change has that name" in site.page("/file", path="other.py")


def test_changed_content_is_named_and_the_rest_of_the_story_is_told(work, site):
    for blob in (work.witseal.data_dir / "objects").glob("*/*"):
        blob.write_bytes(blob.read_bytes().replace(b"flaky", b"sound").replace(b"tidy up", b"burn it"))
    for page in (site.page("/session", id="786"), site.page("/file", path=str(work.root / "src/auth.py"))):
        assert ("is sound" in page, "burn it" in page, "does not match its hash" in page) == (False, False, True)
    assert "-1,Ada" in site.page("/session", id="786")


def test_the_programs_and_hosts_of_a_run_are_shown(witseal, site):
    """Sampling can miss a program, so the list is staged. tests/process/test_effects.py samples real ones."""
    seen = {
        **{"workspace": None, "files": [], "ignored": [], "overlapping": [], "limits": []},
        "processes": [{"argv": ["python3", "-c", "serve()"]}],
        "endpoints": [{"role": "listen", "protocol": "tcp", "address": "127.0.0.1", "port": 8000}],
    }
    counts = {"created": 0, "changed": 0, "deleted": 0, "ignored_trees": 0, "complete": True, "overlapped": False}
    with staged(witseal.data_dir, witseal.project) as s:
        blob = objects.put(settings_of(witseal).data_dir, canonical({"effects": seen}))
        s.run("sh serve.sh", NOON, {**s.result(), "effects": counts, "content_blob": blob}, session_id="s")
    assert re.search(
        r"Programs seen:.*python3 -c.*Hosts seen: 127.0.0.1:\d+", Page(site.page("/session", id="s")).text, re.DOTALL
    )


def test_pages_of_a_session_leave_nothing_out_and_number_turns_as_the_terminal_does(work, site, monkeypatch):
    act(work.witseal, "ls", session=work.agent.session)
    whole = Page(site.page("/session", id="786")).keys
    monkeypatch.setattr(session_pages, "ROWS_ON_A_PAGE", 3)
    keys, address = [], "/session?id=786"
    while address:
        keys += (found := Page(site.page(address))).keys
        address = found.following
    assert list(dict.fromkeys(keys)) == whole  # A turn that goes on repeats its prompt.
    assert "Turn 2" in site.page("/session", id="786", turn=2)
    assert [site.get("/session", id="786", **query).status for query in ({"turn": 9}, {"page": 9}, {"page": "x"})] == [
        404,
        404,
        400,
    ]
    with open_index(settings := settings_of(work.witseal)) as index, open_source(settings, None) as source:
        (outline,), story = outlines_of(index, work.agent.session), read_story(source, "786")
        told = [[each.sequence for each in index.events_begun_at(turn.positions)] for turn in outline.turns]
        assert told == [[each.sequence for each in turn.records] for turn in story.turns]
        assert len(told) == 3


def test_a_session_nests_what_ran_inside_even_without_its_name(witseal, site):
    with running(witseal, "make", session="s"):
        with running(witseal, "npm", "test"):
            act(witseal, "uname", session="s")
        act(witseal, "ls")
    act(witseal, "ls", session="s")
    act(witseal, "ls", session="other")
    rows = re.findall(r'data-key="(\d+)" data-depth="(\d)"', site.page("/session", id="s"))
    assert rows == [("6", "0"), ("3", "1"), ("2", "2"), ("5", "1"), ("8", "0")]
    assert Page(site.page("/sessions")).keys == ["other", "s"]
    report = witseal.ok("report", "--session", "s")
    assert re.findall(r'data-key="(\d+)" data-depth="(\d)"', report) == rows
    assert {"#inside-3", "#inside-5"} < set(Page(report).links)


def test_actions_that_claim_each_other_as_parents_are_shown_once(witseal):
    first, second = (act(witseal, "ls") for _ in range(2))
    own = [[Record(typed_event({**first, "parent_event_id": second["event_id"]}), 0)]]
    own += [[Record(typed_event({**second, "parent_event_id": first["event_id"]}), 1)]]
    assert [(events[0].position, depth) for events, depth in nested(own, {})] == [(0, 0), (1, 1)]


def test_imported_history_is_marked_and_offers_no_undo(witseal, site):
    act(witseal, "ls", session="live")
    (transcript := Claude(witseal).prompt("Make it.").write("f", "1\n")).save()
    witseal.ok("import")
    assert "/sessions?segment=imported" in Page(site.page("/sessions")).links
    assert all(">Imported<" in site.page(path, segment="imported") for path in ("/", "/activity", "/sessions"))
    page = site.page("/session", id=transcript.session, segment="imported")
    assert ("not witnessed" in page, "it was imported, so nothing was saved" in page, undo_commands(page)) == (
        True,
        True,
        [],
    )


def test_the_report_of_a_session_is_the_same_story_and_each_row_links_to_its_evidence(work, site):
    download = site.get("/session/report", id="786")
    assert download.headers["Content-Disposition"].startswith("attachment")
    work.witseal.ok("evidence", "export", "--out", "export.json")
    for html in (
        download.text,
        *(work.witseal.ok("report", "--session", "786", *more) for more in ((), ("--from", "export.json"))),
    ):
        report = Page(html)
        assert re.search(STORY, report.text, re.DOTALL)
        assert len(report.links) > len(report.keys) > 10
        assert all(link.startswith("#") and link[1:] in report.ids for link in report.links)
        assert re.search('<span class="(mono|receipt)">[^R]', html) is None  # A row whose evidence is not in the file.
    work.witseal.ok(*undo_commands(download.text)[0][1:], "--yes")
    assert work.read("src/auth.py") == APP
    markdown = work.witseal.ok("report", "--session", "786", "--format", "markdown")
    assert re.search(
        r"### Turn 1.*Make the login.*```diff\n@@.*Undo: `witseal undo evt_.*### Turn 2", markdown, re.DOTALL
    )
    bare = "".join(
        work.witseal.ok("report", "--session", "786", "--no-content", "--format", form)
        for form in ("html", "json", "md")
    )
    assert [
        words for words in ("login tests", "check(token)", "1,Ada", "All tests", "11 passed") if words in bare
    ] == []


def test_a_report_is_whole_for_a_session_and_says_where_any_other_is_not(witseal):
    work = Work(witseal)
    work.writes("first.txt", "the first change\n")
    with stage(witseal) as staged:
        for number in range(60):
            staged.run(f"ls {number}", NOON + number, session_id=work.agent.session)
    done = witseal.run("report", "--session", work.agent.session, "--json")
    report = json.loads(done.stdout)
    assert (len(report["sections"]["actions"]["entries"]), done.stderr) == (61, b"")
    assert report["sessions"][0]["turns"][0]["changes"]["files"][0]["lines"][-1] == "+the first change"
    done = witseal.run("report")
    assert all(b"All actions (50 of 61)" in each for each in (done.stdout, done.stderr))


def test_files_lists_the_latest_change_of_each_and_a_story_names_files_within_the_workspace(witseal, site):
    work = stage_incident(witseal)
    work.agent.complete(work.agent.read(witseal.home / "outside.txt"), "x")
    listed = Page(site.page("/file"))
    changes = re.findall(r"(Created|Changed|Deleted)\s+(\S+[./]\w+)", listed.text)
    assert changes == [("Deleted", "data/customers.csv"), ("Created", "notes.md"), ("Changed", "src/auth.py")]
    histories = [site.page(link) for link in listed.links if link.startswith("/file?")]
    assert ["witseal undo" in each for each in histories] == [True] * 3
    story = Page(site.page("/session", id="786")).text
    assert "read src/auth.py" in story
    assert f"read {witseal.home}/outside.txt" in story


def test_files_shows_its_total_and_says_when_older_actions_were_not_read(work, site, monkeypatch):
    monkeypatch.setattr(file_page, "FILES_ON_A_PAGE", 2)
    first = Page(site.page("/file"))
    pages = (first, Page(site.page(first.following)))
    assert [(each.total, sum("path=" in link for link in each.links)) for each in pages] == [(3, 2), (3, 1)]
    assert ("older one" in first.text, site.get("/file", page=3).status) == (False, 404)
    monkeypatch.setattr(file_page, "MOST_COUNTED", 3)
    assert "from the last 3 actions that could write" in site.page("/file")
