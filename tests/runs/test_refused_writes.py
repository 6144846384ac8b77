"""A change that the kernel refuses is recorded with its path and its program, and no other change is."""

import os

from witseal.process.seccomp import native_calls
from witseal.runs.recording import MAX_REFUSALS

# The arguments of each call. OLD is a file, EMPTY an empty folder and NEW a free name, all outside the workspace.
CALLS = {
    "open": "OLD, os.O_WRONLY",
    "openat": "AT, OLD, os.O_RDWR",
    "openat2": "AT, OLD, os.O_WRONLY.to_bytes(24, 'little'), ctypes.c_size_t(24)",
    "creat": "NEW, 0o644",
    "mkdir": "NEW, 0o755",
    "mkdirat": "AT, NEW, 0o755",
    "mknod": "NEW, 0o10644, 0",
    "mknodat": "AT, NEW, 0o10644, 0",
    "symlink": "b'target', NEW",
    "symlinkat": "b'target', AT, NEW",
    "link": "b'own', NEW",
    "linkat": "AT, OLD, -100, b'linked', 0",
    "unlink": "OLD",
    "rmdir": "EMPTY",
    "unlinkat": "AT, OLD, 0",
    "rename": "OLD, b'moved'",
    "renameat": "-100, b'first', AT, NEW",
    "renameat2": "-100, b'second', AT, OLD, 0",
    "truncate": "OLD, ctypes.c_long(0)",
    "chmod": "OLD, 0o600",
    "fchmodat": "AT, OLD, 0o600",
    "chown": "OLD, -1, -1",
    "lchown": "OLD, -1, -1",
    "fchownat": "AT, OLD, -1, -1, 0",
}


def refused_writes(user):
    return [each for each in user.listed("attempts") if each["kind"] == "write"]


def test_each_call_that_changes_a_file_is_recorded_when_it_is_refused(user):
    numbers, pieces, expected = native_calls(), {}, set()
    for name in ("own", "first", "second"):
        user.write(name, "")
    for name in CALLS.keys() & numbers.keys():
        folder = user.write(f"~/{name}/old", "text").parent
        (folder / "empty").mkdir()
        start = "" if "AT" in CALLS[name] else f"../{name}/"
        words = {word: f"{start}{word.lower()}".encode() for word in ("OLD", "EMPTY", "NEW")}
        given = "".join(f"{word} = {path}; " for word, path in words.items())
        pieces[name] = f"AT = os.open('{folder}', 0); {given}call('syscall', {numbers[name]}, {CALLS[name]})"
        expected |= {str(folder / word.lower()) for word in words if word in CALLS[name]}

    assert set(user.tries(pieces, "").values()) <= {"EROFS", "EXDEV"}

    assert {each["target"] for each in refused_writes(user)} == expected
    assert user.tries(pieces) == dict.fromkeys(pieces, "done")


def test_a_receipt_names_the_path_and_the_program_and_hides_secrets(user):
    token = "ghp_" + "a1B2" * 9
    user.held("sh", input=f"/usr/bin/mkdir ~/{token}; /usr/bin/touch ~/a ~/a \"$HOME/$(printf '\\377')\"")

    assert [(each["target"][len(str(user.home)) :][:2], each["program"]) for each in refused_writes(user)] == [
        ("/[", "/usr/bin/mkdir"),
        ("/a", "/usr/bin/touch"),
        ("/\ufffd", "/usr/bin/touch"),
    ]
    assert {each["action"] for each in refused_writes(user)} == {user.actions()[0]["event_id"]}
    batches = [each for each in user.events() if each["kind"] == "starts" and each["starts"]["refused"]]
    shown = "".join(user.ok("receipt", "show", each["receipt_id"]) for each in batches)
    assert f"refused a change to {user.home}/a  (tried by /usr/bin/touch)" in shown
    assert token not in shown
    assert user.verdict()["valid"]


def test_what_works_or_would_fail_anyway_is_not_recorded(user):
    user.write("~/library/module.py", "")
    works = {
        "streams": "shell('(echo > /dev/stdout; echo > /dev/fd/1; echo > /dev/null; echo > /dev/zero) | cat')",
        "folders that exist": "shell(f'mkdir -p {os.getcwd()}/a/b')",
        "a link to outside": "os.symlink('/usr/bin/env', 'link'); os.lchown('link', -1, -1); os.unlink('link')",
        "through a link": "os.symlink('/tmp/file', 'other'); Path('other').write_text('')",
        "its own pipe": "os.mkfifo('pipe'); os.open('pipe', os.O_RDWR)",
        "its own terminal": "os.open(os.ttyname(os.openpty()[1]), os.O_RDWR)",
        "its own name": "Path('/proc/self/comm').write_text('name')",
        "bytecode": "sys.path.append(str(home / 'library')); __import__('module')",
    }
    fails = {
        "missing": "os.open(home / 'missing', os.O_WRONLY)",
        "in a missing folder": "(home / 'missing/new').touch()",
        "remove what is missing": "os.unlink(home / 'missing')",
        "no path": "call('mkdir', None, 0)",
        "too long": "os.mkdir(home / ('a' * 5000))",
        "a loop": "os.symlink('loop', 'loop'); Path('loop').write_text('')",
    }

    results = user.tries(works | fails, "")

    assert {name for name, result in results.items() if result.lower().startswith("e")} == set(fails)
    assert user.listed("attempts") == []


def test_a_flood_is_cut_short_and_cannot_hide_a_try_at_the_hooks(user):
    settings = user.write("~/.claude/settings.json", "{}")
    flood = f"[ctypes.CDLL(None).mkdir(bytes(home / str(n)), 0) for n in range({8 * MAX_REFUSALS})]"

    user.tries({"flood": f"{flood}; open('{settings}', 'w')"}, "")

    for batch in (each for each in user.events() if each["kind"] == "starts"):
        assert batch["starts"]["refused"] <= MAX_REFUSALS + 2
    assert {"…", str(settings)} <= {each["target"] for each in refused_writes(user)}
    assert not os.path.exists(user.home / "0")
