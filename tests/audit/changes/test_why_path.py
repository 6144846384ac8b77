"""`witseal why PATH`."""

import shlex

from tests.audit.changes.work import numbered
from witseal.recorder import effect_listing


def story(answer):
    return [(each["reference"], *(file["change"] for file in each["files"])) for each in answer["changes"]]


def test_a_file_that_a_script_removed_is_found_and_brought_back(work):
    for name in "abc":
        work.write(f"data/{name}.csv", numbered(3, name))
    work.asks("Free some space.")
    work.writes("cleanup.sh", "rm data/*.csv\n")
    removal = work.runs("sh cleanup.sh")
    work.runs("rm cleanup.sh")
    (change,) = work.why("data/b.csv")["changes"]
    assert (change["reference"], change["prompt"], change["turn"]) == (removal, "Free some space.", 1)
    shown = work.witseal.ok("why", "data/b.csv")
    assert shown.startswith("data/b.csv no longer exists")
    see, undo = (shlex.split(line)[2:] for line in shown.split("\n") if line.startswith(("  see", "  undo")))
    assert "-b 1\n" in work.witseal.ok(*see)
    work.witseal.ok(*undo, "--yes")
    assert [path.name for path in (work.root / "data").iterdir()] == ["b.csv"]
    undoing, undone = work.why("data/b.csv")["changes"]
    assert undone["undone_by"] == undoing["reference"]
    assert work.why("data/a.csv")["changes"][0]["undone_by"] is None


def test_any_spelling_of_a_path_and_a_removed_folder(work, home):
    work.write("src/deep/f", "1\n")
    work.write("node_modules/left/index.js", "1\n")
    (home / "link").symlink_to(work.root)
    removal = work.runs("rm -r src node_modules")
    for typed in ("src/deep/f", "./src/../src/deep/f", work.root / "src/deep/f", "~/link/src/deep/f", "src/deep/f:1"):
        assert story(work.why(str(typed))) == [(removal, "deleted")]
    assert story(work.why("src")) == story(work.why("src/")) == [(removal, "deleted")]
    (change,) = work.why("node_modules/left/index.js")["changes"]
    assert (change["reference"], change["undo_paths"]) == (removal, None)


def test_only_what_changed_the_file_is_listed(work):
    work.write("f", "1\n")
    work.write("sub/f", "1\n")
    work.runs("cat f; touch other")
    work.runs("echo 2 > sub/f")
    work.runs("find . -name '*.tmp' -delete; rm -f missing")
    assert work.witseal.ok("why", "f") == "No recorded action changed f.\n"
    assert "there is no path 'missing'" in work.refusal("why", "missing")
    assert "empty" in work.refusal("why", "")


def test_a_move_is_followed_both_ways(work):
    created = work.writes("old/f", numbered(5))
    moved = work.runs("mv old new")
    edited = work.replaces("new/f", "line 1", "one")
    expected = [(edited, "changed"), (moved, "renamed"), (created, "created")]
    assert story(work.why("new/f")) == story(work.why("new")) == expected
    assert "moved    old/f to new/f" in work.witseal.ok("why", "old/f")
    assert not any(each["changed_afterwards"] for each in work.why("new/f")["changes"])


def test_edits_that_were_not_recorded_are_marked(work):
    for text in "123":
        work.writes("f", text)
        if text != "2":
            work.write("f", "x")
    assert [each["changed_afterwards"] for each in work.why("f")["changes"]] == [True, False, True]
    latest = work.why("f", "--limit", "2")
    assert (len(latest["changes"]), latest["has_more"]) == (2, True)


def test_an_action_that_only_names_the_file_is_not_said_to_have_changed_it(work, monkeypatch):
    purged = work.runs("echo 1 > f")
    work.witseal.ok("purge", "--event", purged)
    monkeypatch.setenv("WITSEAL_SNAPSHOTS", "off")
    unwatched = work.runs("echo 2 > f")
    work.runs("cat f > g")
    answer = work.why("f")
    assert story(answer) == [(unwatched, "unknown"), (purged, "unknown")]
    assert answer["notes"] == [f"which files these actions changed in this workspace was purged: {purged}"]
    assert work.origin("f", "2") == ("unknown", None)


def test_nested_actions_are_one_entry(work):
    outer = work.begin()
    inner = work.act(lambda: work.write("f"), parent_event_id=outer.event.event_id).outcome
    around = work.finish(outer).outcome
    (change,) = work.why("f")["changes"]
    assert (change["reference"], change["inside"]) == (str(inner.sequence), [str(around.sequence)])


def test_an_export_from_another_folder(work, home):
    action = work.writes("src/f", numbered(3))
    work.witseal.ok("evidence", "export", "--out", export := str(home / "export.json"))
    work.witseal.project = work.copy("clone")
    assert story(work.why("src/f", "--from", export)) == [(action, "created")]
    assert work.why("src/f:2", "--from", export)["change"]["reference"] == action
    assert work.why("src/f")["changes"] == []


def test_a_file_past_the_limit_of_the_list_is_found_in_the_snapshot(work, monkeypatch):
    monkeypatch.setattr(effect_listing, "MAX_LISTED", 1)
    work.write("big/a", "1\n")
    work.write("big/b", "private\n")
    removal = work.runs("rm -r big")
    assert story(work.why("big/b")) == [(removal, "deleted")]
    assert "only 1 of the 2 files are listed" in work.diff()
    assert "private" not in work.diff()


def test_a_folder_that_snapshots_leave_out_is_not_said_to_be_untouched(work):
    work.runs("mkdir .venv; touch .venv/python")
    assert "snapshots leave out most of .venv" in work.witseal.ok("why", ".venv/python")
