"""`witseal diff`, with git and patch as the judges of what it prints."""

import json
import os
import pty
import random
import subprocess

import pytest

from tests import needs
from tests.audit.changes.work import numbered
from tests.workspace.copies import FOLDER, plain_copy
from witseal.audit import changes
from witseal.audit.edits.hunks import JoinedHunks, hunks_between, parse_hunks
from witseal.recorder import effect_listing

TOKEN = "ghp_" + "a1B2" * 9
APPLIERS = {"git": ("apply", "--whitespace=nowarn"), "patch": ("-p1", "--binary", "--fuzz=0", "--batch")}


def files_in(folder):
    return {path: (mode & 0o170100, text) for path, (mode, text) in plain_copy(folder).items() if text != FOLDER}


def applied(work, folder, program, *arguments):
    done = work.witseal.run("diff", *arguments)
    command = [needs.program(program), *APPLIERS[program]]
    ended = subprocess.run(command, cwd=folder, input=done.stdout, capture_output=True)
    assert ended.returncode == 0, (ended.stdout + ended.stderr + done.stdout + done.stderr).decode(errors="replace")
    return files_in(folder)


@pytest.mark.parametrize("has_snapshots", [True, False])
@pytest.mark.parametrize("program", APPLIERS)
def test_every_kind_of_change_applies(work, program, has_snapshots):
    odd = ["a b", 'q"uote', "tab\there", "new\nline", "café", "back\\slash", "-dash", "end "]
    for name in ("edited", "gone", "moved", "moved and edited", "script", "to link", *odd):
        work.write(name, numbered(20, repr(name)))
    work.write("no newline", "one\ntwo")
    work.write("crlf", "one\r\ntwo\r\n")
    work.write("latin", b"caf\xe9\n\xef\xbf\xbd41\n\x0c\n")
    work.person("touch empty filled; echo x > emptied; ln -s a link; ln -s a 'old link'; ln -s a unlinked")
    before = work.copy("before")

    def change():
        for name in odd:
            work.write(name, work.read(name) + "--- more\n@@ text\n")
        work.person(r"""
            sed -i.bak 's/ 9$/ nine/' edited; rm edited.bak gone empty 'old link' 'to link' link unlinked
            mkdir deep; mv moved deep/moved; mv 'moved and edited' 'now here'; echo more >> 'now here'; chmod +x script
            printf 'one\nthree' > 'no newline'; printf 'one\r\n2\r\n' > crlf; printf '\377\n' >> latin
            touch 'new empty'; echo y > filled; : > emptied; ln -s b link; ln -s c 'new link'; ln -s d 'to link'
            echo z > unlinked; echo new > created; chmod +x created
        """)

    work.calls(work.agent.shell("sh job.sh"), change)
    if not has_snapshots:
        work.lose_snapshots()
    assert applied(work, before, program) == files_in(work.root)
    assert "rename from moved\nrename to deep/moved\n" in (shown := work.diff())
    assert 'rename to "now here"' in shown


def test_a_binary_file_is_named_and_the_rest_applies(work):
    work.write("logo.png", b"\0old")
    work.write("icon.png", b"\0icon")
    work.write("text", "a\n")
    before = work.copy("before")
    work.runs(r"printf '\0new' > logo.png; mv icon.png small.png; echo b > text; chmod +x text")
    assert "# logo.png: changed, not shown: binary\n" in work.diff()
    assert applied(work, before, "git") == files_in(work.root) | {"logo.png": (0o100000, b"\0old")}


@pytest.mark.parametrize("seed", range(3))
def test_the_net_change_of_a_session_applies(work, seed):
    chance, names = random.Random(seed), "abc"
    for name in names:
        work.write(name, numbered(40))
    before = work.copy("before")
    for _ in range(12):
        path = work.root / chance.choice(names)
        lines = path.read_text().splitlines(True) if path.exists() else []
        if lines and chance.random() < 0.15:
            work.runs(f"rm {path.name}")
        else:
            work.writes(path.name, "".join(edited(lines, chance)))
    with_snapshots = work.diff("--turn", "1")
    work.lose_snapshots()
    assert applied(work, before, "git", "--turn", "1") == files_in(work.root)
    assert with_snapshots.count("diff --git") == work.diff("--turn", "1").count("diff --git") <= len(names)


def edited(lines, chance):
    lines = list(lines)
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randint(0, 3)] = chance.choices(["x\n", "y\n", "\n", "z\n"], k=chance.randint(0, 3))
    return lines


def test_joined_hunks_turn_the_first_version_into_the_last():
    chance = random.Random(1)
    for _ in range(1500):
        first = last = chance.choices(["x\n", "y\n", "\n", "w\n"], k=chance.randint(0, 40))
        joined = JoinedHunks()
        for _ in range(chance.randint(1, 5)):
            hunks = hunks_between(last, last := edited(last, chance))
            text = "".join(line for hunk in hunks for line in hunk.text())
            assert joined.add(parse_hunks(text))
        result = list(first)
        for hunk in reversed(joined.hunks()):
            end = hunk.old_start + len(hunk.old)
            assert first[hunk.old_start : end] == hunk.old
            assert last[hunk.new_start :][: len(hunk.new)] == hunk.new
            assert end == len(first) or [mark for mark, _ in hunk.rows[-3:]] == [" "] * 3
            result[hunk.old_start : end] = hunk.new
        assert result == last


@pytest.mark.parametrize("has_snapshots", [True, False])
@pytest.mark.parametrize(
    ("old", "new"), [("line 30\n", "by hand\n"), ("line 30\n", "mine\nand more\n"), ("one", "uno")]
)
def test_a_persons_edit_in_between_is_not_shown_as_the_agents(work, has_snapshots, old, new):
    work.write("f", numbered(40))
    first = work.replaces("f", "line 5\n", "one\n")
    work.write("f", work.read("f").replace(old, new))
    second = work.replaces("f", "line 6\n", "two\n")
    if not has_snapshots:
        work.lose_snapshots()
    shown = work.diff("--session", "session-1")
    changed = [line for line in shown.split("\n") if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]
    assert sorted(changed) == ["+one", "+two", "-line 5", "-line 6"]
    if has_snapshots or new != "by hand\n":  # Without snapshots, an edit of the same size elsewhere leaves no trace.
        assert f"# f: something else changed it between actions {first} and {second}" in shown


def test_what_cancels_out_is_named(work):
    work.write("f", "a\n")
    script = work.writes("cleanup.py", "print(1)\n")
    work.writes("f", "b\n")
    work.writes("f", "a\n")
    removal = work.runs("rm cleanup.py")
    shown = work.diff("--turn", "1")
    assert f"# cleanup.py: created and removed again (actions {script}, {removal})" in shown
    assert "# f: changed and changed back" in shown
    assert "diff --git" not in shown


def test_a_replaced_secret_does_not_cancel_out(work):
    work.write("f", f"token = '{TOKEN}'\n")
    work.replaces("f", "a1B2", "c3D4")
    work.writes("f", work.read("f") + "more\n")
    assert "-token = '[REDACTED]'\n+token = '[REDACTED]'\n+more\n" in work.diff("--turn", "1")


def test_choosing_by_any_event_by_turn_and_by_default(work):
    prompt = work.asks("first")
    first = work.writes("one", "1\n")
    work.writes("also", "1\n")
    work.asks("second")
    last = work.writes("two", "2\n")
    idle = work.runs("true > /dev/null; sh -c :")

    def paths(*arguments):
        return [each["path"] for each in json.loads(work.diff("--json", *arguments))["files"]]

    intent = work.witseal.events()[int(first) - 1]
    assert paths(first) == paths(str(intent["sequence"])) == paths(intent["event_id"]) == ["one"]
    assert paths(prompt) == paths("--turn", "1") == paths("--session", "sess", "--turn", "1") == ["also", "one"]
    assert paths() == paths(last) == paths("--turn", "2") == ["two"]
    assert paths("--session", "session-1") == ["also", "one", "two"]
    assert "no change was seen" in work.diff(idle)
    assert "there is no turn 3" in work.refusal("diff", "--turn", "3")
    assert "there is no event 99" in work.refusal("diff", "99")
    assert "not both" in work.refusal("diff", first, "--turn", "1")
    work.witseal.ok("segment", "rotate")
    assert paths() == paths(f"default@1:{last}") == ["two"]


def test_the_default_is_the_workspace_that_the_user_stands_in(work, home, monkeypatch):
    monkeypatch.setattr(changes, "_BLOCK_BYTES", 100)
    assert "nothing is recorded" in work.refusal("diff")
    work.writes("here", "1\n")
    own = work.root
    work.root = work.witseal.project = home / "other"
    work.root.mkdir()
    assert f"no recorded action changed a file here; this is the latest in {own}\n" in work.diff()
    work.writes("there", "2\n")
    work.witseal.project = own
    assert "+++ b/here" in work.diff()
    assert "+++ b/../other/there" in work.diff("--turn", "1")


def test_stat_and_json(work):
    work.write("f", numbered(3))
    work.write("old", numbered(5, "moved"))
    action = work.runs(r"echo new > f; mv old new; printf '\0' > bin; mkdir empty")
    assert work.diff("--stat").split("\n")[1:] == [
        "# bin: created, not shown: binary",
        "# empty/: folder created",
        " bin        | ? created",
        " f          | 4 +---",
        " old => new | 0 renamed",
        " 3 files changed, 1 insertion(+), 3 deletions(-)",
        "",
    ]
    answer = json.loads(work.diff("--json"))
    assert [each["reference"] for each in answer["actions"]] == [action]
    assert [(each["change"], each["added"], each["no_diff"]) for each in answer["files"]] == [
        ("created", None, "binary"),
        ("changed", 1, None),
        ("renamed", 0, None),
    ]


def test_a_diff_that_was_left_out_is_made_from_the_snapshot_and_redacted(work, monkeypatch):
    monkeypatch.setattr(effect_listing, "MAX_DIFF_CHARACTERS_OF_ACTION", 0)
    work.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    work.write("large", numbered(200_000, "a long line"))

    def change():
        work.write("f", f"{TOKEN}\nconnect(correct-horse-battery)\n")
        work.write("large", work.read("large") + "the end\n")
        work.write(".env", "DB_PASSWORD=another-long-phrase\n")

    work.calls(work.agent.shell("sh job.sh"), change)
    shown = work.diff()
    assert "+[REDACTED]\n+connect([REDACTED])\n" in shown
    assert "+the end\n" in shown
    assert "# .env: changed, not shown: withheld" in shown
    assert not any(secret in shown + work.diff("--json") for secret in (TOKEN, "horse", "phrase"))
    work.lose_snapshots()
    assert "# f: created, not shown: past the limit" in work.diff()


def test_a_purged_action_is_left_out_of_the_net_change(work):
    work.write("f", numbered(40))
    work.replaces("f", "line 1\n", "first\n")
    purged = work.replaces("f", "line 20\n", "door code 4471\n")
    work.replaces("f", "line 40\n", "last\n")
    work.witseal.ok("purge", "--event", purged)
    for arguments in ([purged], ["--turn", "1"], ["--turn", "1", "--json"]):
        shown = work.diff(*arguments)
        assert "4471" not in shown
        assert f"action {purged}: 1 changed file not shown, since the content was purged" in shown
    assert "4471" not in work.witseal.ok("why", "f:20") + work.witseal.ok("why", "f")


def test_an_export_is_enough(work, home):
    work.write("f", numbered(9))
    before = work.copy("before")
    work.replaces("f", "line 2", "two")
    work.runs("echo 10 >> f")
    work.witseal.ok("evidence", "export", "--out", export := str(home / "export.json"))
    work.witseal.ok("purge", "--event", "1")
    assert applied(work, before, "patch", "--from", export, "--turn", "1") == files_in(work.root)
    assert "+10\n" in work.diff("--from", export)


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_change_that_nested_actions_both_list_is_shown_once(work, is_linked):
    work.write("f", "a\n")
    before = work.copy("before")
    outer = work.begin(session="s")
    inside = {"session": "s", "parent_event_id": outer.event.event_id if is_linked else None}
    work.act(lambda: work.write("f", "a\nb\n"), **inside)
    work.act(lambda: work.write("g", "c\n"), **inside)
    work.write("f", "a\nb\nouter\n")
    work.finish(outer)
    assert applied(work, before, "git", "--session", "s") == files_in(work.root)
    assert ("ran at the same time" in work.diff("--session", "s")) is not is_linked


def test_what_was_not_watched_or_not_reported_is_said(work, monkeypatch):
    with work.begin("echo 1 > f"):
        assert "no end is recorded yet" in work.diff("0")
        work.write("f", "1\n")
    work.runs("true")
    assert "nobody reported its end" in work.diff()
    assert "+1\n" in work.diff("0")
    monkeypatch.setenv("WITSEAL_SNAPSHOTS", "off")
    assert "no file was watched" in work.diff(work.runs("echo 2 > f"))


def test_recorded_text_cannot_drive_a_terminal(work):
    hostile = "\x1b]0;title\x07\x9b2J\r\u202e"
    work.writes(f"name{hostile}", f"text{hostile}\n")
    for arguments in (["diff"], ["diff", "--stat"], ["why", "."]):
        terminal, child = pty.openpty()
        assert work.witseal.run(*arguments, stdout=child, env={"TERM": "xterm", "NO_COLOR": ""}).returncode == 0
        shown = os.read(terminal, 2**16).decode()
        os.close(terminal), os.close(child)
        assert "title" in shown
        assert "\x1b[3" in shown
        assert shown.replace("\x1b[", "").replace("\r\n", "").isprintable()


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("purged", [0, 1], ids=["inner", "outer"])
def test_a_purged_change_is_not_shown_through_a_nested_action(work, is_linked, purged):
    outer = work.begin(session="s")
    parent = outer.event.event_id if is_linked else None
    inner = work.act(lambda: work.write("f", "door code 4471\n"), session="s", parent_event_id=parent)
    both = [str(each.outcome.sequence) for each in (inner, work.finish(outer))]
    work.witseal.ok("purge", "--event", both[purged])
    assert "code" not in work.diff("--session", "s") + work.witseal.ok("why", "f:1")


def test_a_long_session_has_one_remark_for_each_ref_and_one_for_unsaved_folders(work):
    work.write("f", "a\n")
    work.commit_all()
    work.person("mkdir node_modules .venv; touch node_modules/a .venv/b; git branch -m main")
    commits = [work.runs(f"echo {text} > f; git commit -qam {text}") for text in "bc"]
    made, deleted = work.runs("git branch try"), work.runs("git branch -D try")
    work.runs("rm -r node_modules")
    work.runs("rm -r .venv")
    remarks = [line for line in work.diff("--session", work.agent.session).splitlines() if line[0] == "#"]
    assert [line.partition(" from ")[0] for line in remarks if "refs/" in line] == [
        f"# actions {', '.join(commits)} moved refs/heads/main",
        f"# actions {made}, {deleted} made and deleted refs/heads/try",
    ]
    assert sum(line.startswith("# node_modules/, .venv/: deleted") for line in remarks) == 1
    assert "removed 1 folder that snapshots leave out" in work.witseal.ok("sessions", "show")
