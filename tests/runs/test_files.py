"""Where a run may write, and what it may read."""

import os
import sys

from tests.product import pack, rule
from tests.runs.machine import records, stand_ins
from witseal.process.run_support import lack_in_kernel


def test_gate_mode_limits_writes_and_hides_credentials(user):
    for name in ("~/.ssh/id_ed25519", "~/.ssh/known_hosts", "~/.netrc", "~/.aws/credentials", "~/notes/a", "~/out/a"):
        user.write(name, "secret")
    user.write("~/notes/b", "")
    (user.project / "link").symlink_to(user.home / "notes/c")
    os.mkfifo(user.home / "notes/pipe")
    opens = {
        **rule("opens", "allow", action_type="shell_command"),
        "confine": {"read": ["~/.ssh/known_hosts", "~/.aws"]},
    }
    user.use(pack(opens))
    temporary = user.machine.folder.name + ".private"
    escapes = {
        "home": ("(home / 'new').touch()", "write", "~/new"),
        "another folder": ("(home / 'notes/a').write_text('')", "write", "~/notes/a"),
        "mode": ("(home / 'notes/b').chmod(0o600)", "write", "~/notes/b"),
        "by a link": ("Path('link').write_text('')", "write", "~/notes/c"),
        "through /proc": ("Path(f'/proc/self/root{home}/notes/d').write_text('')", "write", "~/notes/d"),
        "pipe": ("os.open(home / 'notes/pipe', os.O_RDWR)", "write", "~/notes/pipe"),
        "key": ("(home / '.ssh/id_ed25519').read_bytes()", "hidden", "~/.ssh/id_ed25519"),
        "file of keys": ("(home / '.netrc').read_bytes()", "hidden", "~/.netrc"),
        "write what was opened": ("(home / '.aws/credentials').write_text('secret')", "write", "~/.aws/credentials"),
    }
    blocked = stand_ins(escapes)
    allowed = {
        "workspace": "Path('new').touch()",
        "cache": "(home / '.npm/entry').touch()",
        "flag": "(home / 'out/a').write_text('')",
        "temporary": f"Path('/tmp/{temporary}').touch()",
        "terminal": "os.openpty()",
        "semaphore": "__import__('multiprocessing').Lock()",
    }
    read = {name: f"(home / '{name}').read_text()" for name in (".ssh/known_hosts", ".aws/credentials")}

    inside = user.tries(blocked | allowed | read, f"--write {user.home}/out")

    assert {name for name, result in inside.items() if result.startswith("E")} == set(blocked)
    assert [inside[name] for name in allowed] == ["done"] * len(allowed)
    assert [inside[name] for name in read] == ["secret", "secret"]
    assert user.refusals() == records(escapes)
    assert not os.path.exists(f"/tmp/{temporary}")
    started = next(each["started"] for each in user.events() if "started" in each)
    assert (str(user.home / "out") in started["writable"], str(user.home / ".ssh") in started["hidden"]) == (True, True)
    assert user.tries(blocked, "--mode witness") == user.tries(blocked) == dict.fromkeys(blocked, "done")


def test_what_a_program_changed_can_be_undone(user):
    user.write("kept.txt", "before")
    assert user.held("sh", "-c", "echo after > kept.txt").returncode == 0
    user.ok("undo", user.actions()[0]["event_id"], "--yes")
    assert (user.project / "kept.txt").read_text() == "before"


def test_a_linked_worktree_can_commit(user):
    user.write("~/.gitconfig", "[user]\nname = a\nemail = a@b\n")
    user.bare("sh", "-c", "git init -q; git commit -qm a --allow-empty; git worktree add -q ../linked")
    done = user.held("git", "commit", "-qm", "b", "--allow-empty", cwd=user.home / "linked")
    assert done.returncode == 0, done.stderr


def test_what_cannot_be_held_is_refused(user):
    def refusal(flags="", **options):
        done = user.held("touch", "ran", flags=flags, **options)
        assert (done.returncode, os.listdir(user.project)) == (125, [])
        return done.stderr

    assert "no run may change" in refusal(f"--write {user.data_dir}/policy-packs")
    assert "no such file" in refusal("--write missing")
    assert "HOST:PORT" in refusal("--allow-host https://index.test/")
    assert "loaded from the workspace" in refusal(env={"PYTHONPATH": str(user.project)})
    (user.data_dir / "keys").mkdir(exist_ok=True)
    (user.data_dir / "keys/signing.key").symlink_to(user.write("~/elsewhere.key", ""))
    assert "cannot guard" in refusal()


def test_a_system_without_user_namespaces_is_refused_and_doctor_says_so(user):
    assert "can hold an agent" in user.run("doctor").stdout
    # The limit is that of a user namespace which the test makes.
    without = ["unshare", "--map-root-user", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"', "sh"]

    done = user.bare(*without, "witseal", "run", "--", "touch", "ran")

    assert (done.returncode, os.listdir(user.project)) == (125, [])
    assert ("cannot make a user namespace" in done.stderr, "allow user namespaces" in done.stderr) == (True, True)
    assert "will refuse: cannot make a user namespace" in user.bare(*without, "witseal", "doctor").stdout


def test_another_system_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "darwin has no" in lack_in_kernel().what


def test_an_install_of_hard_links_gets_copies_before_the_first_run(user):
    cached = [user.write(f"~/.cache/uv/tiny/{name}", "kept") for name in ("tiny.py", "tiny-1.dist-info/METADATA")]
    (library := user.home / "library/tiny-1.dist-info").mkdir(parents=True)
    os.link(cached[0], installed := library.parent / "tiny.py")
    os.link(cached[1], library / "METADATA")
    user.env["PYTHONPATH"] = str(library.parent)  # So it is part of the install.
    (user.home / "bin").mkdir()
    os.link(user.write("~/.cache/uv/witseal-hook", "", 0o755), user.home / "bin/witseal-hook")
    user.env["PATH"] = f"{user.home}/bin:{user.env['PATH']}"
    through_the_cache = {"write": f"Path('{cached[0]}').open('a').write(' and changed')"}
    user.tries(through_the_cache)
    assert installed.read_text() == "kept and changed"

    assert user.tries(through_the_cache, "") == {"write": "done"}

    assert (installed.read_text(), "its own copy of 3 files" in user.said) == ("kept and changed", True)
