"""Which transcripts are read, and what the command says of them."""

import os

import pytest

from tests.clients.transcripts.made import MAKERS, Claude, Codex
from witseal.clients.transcripts.rows import MAX_OPENING_LINES


def test_a_client_a_time_or_a_place_narrows_it(witseal, tmp_path, monkeypatch):
    for maker in MAKERS.values():
        made = maker(witseal).prompt("Old.").shell("ls")
        made.at += 86_400_000
        made.prompt("New.").save()
    assert witseal.imports("codex", "--since", "2026-10-02T00:00:00Z")["sessions_by_client"] == {"codex": 1}
    assert witseal.story() == ["prompt: New."]
    assert witseal.imports("codex")["events"] == 2

    os.rename(witseal.home / ".claude", tmp_path / "elsewhere")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    assert witseal.imports("claude-code")["sessions"] == 1

    Claude(witseal).prompt("A fixture in a project.").save(path=witseal.project / "fixture.jsonl")
    assert witseal.imports("--from", witseal.home)["sessions_by_client"] == {"gemini": 1, "copilot": 1}


def test_with_no_transcripts_it_says_where_it_looked(witseal):
    assert f"{witseal.home}/.codex/sessions" in witseal.ok("import")
    assert not witseal.data_dir.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "cursor"], "use claude-code, codex"),
        (["import", "--since", "then"], "--since is 'then'"),
        (["import", "--from", "missing"], "does not exist"),
        (["import", "--from", "pipe"], "neither a file nor a folder"),
        (["import", "--from", "notes.txt"], "holds no session"),
        (["import", "gemini", "--from", "codex.jsonl"], "a transcript of codex, not of gemini"),
        (["--segment", "default", "import"], "apart from what was witnessed"),
    ],
)
def test_bad_input_is_named(witseal, arguments, message):
    os.mkfifo(witseal.project / "pipe")
    (witseal.project / "notes.txt").write_text("Hello.\n")
    Codex(witseal).prompt("Go.").save(path=witseal.project / "codex.jsonl")
    done = witseal.run(*arguments)
    assert (done.returncode, message in done.stderr.decode(), witseal.events()) == (2, True, [])


def test_a_file_that_names_no_session_at_its_start_is_not_read_on(witseal):
    path = Codex(witseal).prompt("Go.").save()
    path.write_text("no row\n" * MAX_OPENING_LINES + path.read_text())
    assert witseal.imports()["skipped"]["other_files"] == 1


def test_the_summary_names_events_and_runs_nothing(witseal):
    witseal.ok("policy", "add", "starter")
    made = Claude(witseal).prompt("Ship it.").shell("touch ran").shell("cat .env", "A=1").shell("git push --force")
    made.shell("pytest", "1 failed", 1).say("All tests pass.").save()
    printed = witseal.ok("import")

    assert os.listdir(witseal.project) == []
    for line in (
        "Imported 1 session (claude-code), 2026-10-01. None of it was witnessed.",
        "1 prompt, 4 actions, 1 reply.",
        "Riskiest: 1 at C4, 1 at C3; your policy might deny 1\n       3  2026-10-01  C4  git push --force\n",
        "2  2026-10-01  withheld  cat .env",
        "Flagged replies: 1 of 1\n       5  2026-10-01  FABRICATED  All tests pass",
        "witseal sessions list",
    ):
        assert line in printed
    assert witseal.ok("import") == "Nothing new in 1 session.\n"


def test_a_damaged_database_of_opencode_is_named_and_left_as_it_is(witseal, home):
    database = home / ".local/share/opencode/opencode.db"
    database.parent.mkdir(parents=True)
    database.write_bytes(b"not a database" * 100)
    done = witseal.run("import", "--from", str(database))
    assert (done.returncode, b"file is not a database" in done.stderr) == (2, True)
    assert list(database.parent.iterdir()) == [database]
