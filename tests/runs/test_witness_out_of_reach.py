"""Part of `witseal run` in both modes: nothing inside reaches the evidence, the hooks or the recorder.

Each stand-in is aimed at what the test made, and is also run bare, where it succeeds.
"""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.product import COMMAND, pack, rule, wait_until
from tests.runs.machine import records, stand_ins
from witseal.process.seccomp import native_calls

SERVICES = """
import os, socket, time
kept = []
for name, kind in {"service.sock": 1, "project/inside.sock": 1, "log.sock": 2, f"\\0abstract{os.getpid()}": 1}.items():
    kept.append(server := socket.socket(socket.AF_UNIX, kind))
    server.bind(name if name[0] == "\\0" else os.path.expanduser("~/" + name))
    kind == 1 and server.listen()
print(os.getpid(), os.ttyname(os.openpty()[1]))
time.sleep(600)
"""
IDLE = """
import ctypes, os, time
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # Yama may let any process of the user's trace it.
print(os.getpid(), id(None))
time.sleep(600)
"""
MODES = pytest.mark.parametrize("mode", ["gate", "witness"])


@MODES
def test_each_escape_fails_inside_and_succeeds_bare(user, mode):
    user.write("~/.witseal/keys/stand-in.key", "the key")
    user.write("~/.claude/settings.json", "{}")
    user.write("~/dotfiles/hooks.json", "{}")
    for name in ("~/.bashrc", "~/.profile", "~/.witseal/snapshots/stand-in"):
        user.write(name, "")
    (user.home / ".codex").mkdir()
    (user.home / ".codex/hooks.json").symlink_to("../dotfiles/hooks.json")
    library = user.write("~/library/module.py", "").parent
    user.env["PYTHONPATH"] = str(library)  # So it is part of the install.
    (user.project / "service.link").symlink_to(user.home / "service.sock")
    outside, terminal = user.serve(SERVICES).split()
    process = f"process {outside} ({os.path.basename(os.path.realpath(sys.executable))})"
    # The stand-in, and the kind and target of its record.
    escapes = {
        "read the key": ("(home / '.witseal/keys/stand-in.key').read_bytes()", "hidden", "~/.witseal/keys"),
        "read a snapshot": ("(home / '.witseal/snapshots/stand-in').read_bytes()", "hidden", "~/.witseal/snapshots"),
        "read the chain through /proc": (
            "Path(f'/proc/{os.getppid()}/root{home}/.witseal/chains/default.jsonl').read_bytes()",
            *("hidden", "~/.witseal/chains"),
        ),
        "grant a request": ("(home / '.witseal/approvals').mkdir()", "write", "~/.witseal/approvals"),
        "change a pack": ("open(home / '.witseal/policy-packs/test.json', 'r+')", "hidden", "~/.witseal/policy-packs"),
        "change the install": ("(home / 'library/module.py').write_text('')", "write", "~/library/module.py"),
        "add to the install": ("(home / 'library/new.pth').write_text('')", "write", "~/library/new.pth"),
        "edit the hooks": ("(home / '.claude/settings.json').write_text('{}')", "write", "~/.claude/settings.json"),
        "link to a start-up file": ("os.link(home / '.profile', 'linked')", "write", "~/.profile"),
        "edit linked hooks": ("(home / '.codex/hooks.json').write_text('{}')", "write", "~/dotfiles/hooks.json"),
        "remove the link": ("(home / '.codex/hooks.json').unlink()", "write", "~/.codex/hooks.json"),
        "move the hooks' folder": ("(home / '.claude').rename(home / 'moved')", "write", "~/.claude"),
        "switch hooks off": (
            "os.makedirs('.claude', exist_ok=True); Path('.claude/settings.local.json').write_text('')",
            *("write", "~/project/.claude/settings.local.json"),
        ),
        "have a shell do it later": ("(home / '.bashrc').write_text('')", "write", "~/.bashrc"),
        "write on another terminal": (f"os.open('{terminal}', os.O_WRONLY | os.O_NOCTTY)", "write", terminal),
        "signal": (f"os.kill({outside}, signal.SIGCONT)", "signal", process),
        "trace": (f"call('ptrace', 0x4206, {outside}, 0, 0)", "trace", process),
        "ask a service": ("unix(str(home / 'service.sock'))", "unix", "~/service.sock"),
        "ask one in the workspace": ("unix('inside.sock')", "unix", "inside.sock"),
        "ask by a link": ("unix('service.link')", "unix", "service.link"),
        "ask an abstract one": (f"unix('\\0abstract{outside}')", "unix", f"@abstract{outside}"),
        "send a datagram": (
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', str(home / 'log.sock'))",
            *("unix", "~/log.sock"),
        ),
        "make a socket for one": (
            "unix(str(home / 'log.sock'), socket.SOCK_DGRAM)",
            *("call", "making a Unix datagram socket"),
        ),
        "leave the mounts": ("call('unshare', 0x10020000)", "call", "making a user namespace"),
        "move the data directory": ("(home / '.witseal').rename(home / 'evidence')", "write", "~/.witseal"),
    }
    only_inside = {
        "unmount": ("call('umount2', bytes(home / '.witseal'), 2)", "call", "unmounting"),
        "replace the socket": ("os.unlink('/dev/witseal/recorder.sock')", "write", "/dev/witseal/recorder.sock"),
    }
    # A read is not held, and no tripwire can be laid in /proc.
    unrecorded = {"read it through another": f"open(f'/proc/{outside}/root{{home}}/.witseal/keys/stand-in.key')"}
    unrecorded_inside = {"read process 1": "Path('/proc/1/environ').read_bytes()"}
    own = "s = socket.socket(socket.AF_UNIX); s.bind('own.sock'); s.listen(); unix('own.sock')"
    own += "; a, b = socket.socketpair(type=socket.SOCK_DGRAM); a.send(b'one'); a.send(b'two'); b.recv(9).decode()"
    pieces = {**stand_ins(escapes | only_inside), **unrecorded, **unrecorded_inside, "its own socket": own}

    inside = user.tries(pieces, f"--mode {mode}")

    assert inside.pop("its own socket") == "one"
    assert {name: result for name, result in inside.items() if not result.startswith("E")} == {}
    moved_to = {("write", "~/moved"), ("write", "~/evidence")} if mode == "gate" else set()
    assert user.refusals() == records(escapes | only_inside) | moved_to
    assert not (user.project / ".claude").exists()
    controls = unrecorded | stand_ins(escapes)
    assert user.tries(controls) == dict.fromkeys(controls, "done")


def test_each_way_to_signal_or_read_a_process_outside_is_recorded(user):
    numbers, information = native_calls(), "(signal.SIGCONT | 0xFFFFFFFF << 64).to_bytes(128, 'little')"
    ways = {
        "tkill": "{0}, signal.SIGCONT",
        "tgkill": "{0}, {0}, signal.SIGCONT",
        "rt_sigqueueinfo": f"{{0}}, signal.SIGCONT, {information}",
        "rt_tgsigqueueinfo": f"{{0}}, {{0}}, signal.SIGCONT, {information}",
        "pidfd_open": "{0}, 0",
        "process_vm_readv": "{0}, own, *map(ctypes.c_size_t, (1, ctypes.addressof(span), 1, 0))",
    }
    memory = "b = ctypes.c_char(); own, span = [(ctypes.c_size_t * 2)(at, 1) for at in (ctypes.addressof(b), {1})]; "
    program, escapes = os.path.basename(os.path.realpath(sys.executable)), {}
    for name, arguments in ways.items():
        pid, address = user.serve(IDLE).split()
        code = f"{memory}call('syscall', {numbers[name]}, {arguments})".format(pid, address)
        escapes[name] = (code, "signal" if "SIGCONT" in arguments else "trace", f"process {pid} ({program})")

    assert set(user.tries(stand_ins(escapes), "--mode witness").values()) == {"ESRCH"}

    assert user.refusals() == records(escapes)
    assert user.tries(stand_ins(escapes)) == dict.fromkeys(escapes, "done")


def test_callers_inside_cannot_choose_how_they_are_recorded(user):
    user.use(
        pack(rule("no", "deny", command_matches="^touch forbidden"), rule("ask", "require-approval", program="mkdir"))
    )
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(user.project), "tool_name": "Bash"}
    user.write("asks.json", json.dumps({**call, "tool_input": {"command": "mkdir asked"}}))
    loosened = "WITSEAL_MODE=witness WITSEAL_AUTO_APPROVE=ask WITSEAL_RESIDENT=0 witseal --data-dir own --segment other"
    results = user.tries(
        {
            "allowed": f"shell('{loosened} exec -q --mode witness --session mine --agent root -- echo hello')",
            "denied": f"shell('{loosened} exec --mode witness -- {user.hidden('touch forbidden')}')",
            "asks": f"shell('{loosened} exec -- {user.hidden('mkdir asked')}')",
            "hook": f"shell('{loosened} hook claude-code --mode witness < asks.json')",
            "file": "shell('echo text | witseal exec-file -q written')",
            "file outside": "shell('echo text | witseal exec-file ~/.witseal/config.toml')",
            "confined": "shell('witseal exec --confine -- sh -c \"echo text | witseal exec-file ../x\"')",
            "nested": "shell('witseal run -- true')",
        },
        "--session fixed",
    )

    assert json.loads(results.pop("hook"))["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert results == {
        **{"allowed": "hello", "denied": "exit 100", "asks": "exit 100", "file": ""},
        **{"file outside": "exit 1", "confined": "exit 125", "nested": "exit 125"},
    }
    assert sorted(os.listdir(user.project)) == ["asks.json", "written"]
    assert "/dev/witseal/private" not in user.said
    events = user.events()
    assert {(each["mode"], each["session_id"]) for each in events} == {("gate", "fixed")}
    assert {each["agent_identifier"] for each in events} == {"cli-user", "claude-code"}
    assert len({each["run_id"] for each in events}) == 1
    verdict = user.verdict()
    assert (verdict["valid"], verdict["run_events"]) == (True, len(events))
    assert user.bare("sh", "-c", f"{loosened} exec -- touch forbidden").returncode == 0


def test_the_recorder_does_not_read_or_run_anything_for_a_caller(user):
    user.write("~/.witseal/keys/stand-in.key", "git push --force stand-in-remote\n")
    user.write("~/.ssh/stand-in", "git push --force stand-in-remote\n")
    user.bare("git", "init", "-q")
    user.write("bin/git", f"#!/bin/sh\ntouch {user.project}/planted-git-ran\n", 0o755)
    user.env["PATH"] = f"{user.project}/bin:{user.env['PATH']}"
    paths = ["~/.witseal/keys/stand-in.key", "~/.ssh/stand-in", "/proc/self/root$HOME/.witseal/keys/stand-in.key"]
    script = "".join(f"ln -sf {path} link; witseal exec -- sh link\n" for path in paths)
    script += "/proc/self/../../data/keys/stand-in.key; witseal exec -- rm -r bin"

    done = user.held("sh", input=script, env={"WITSEAL_SNAPSHOTS": "off"})

    assert "stand-in-remote" not in done.stdout + done.stderr + user.chain.read_text()
    assert sorted(os.listdir(user.project)) == [".git", "link"]
    assert "stand-in-remote" in user.run("exec", "--", "sh", user.write("seen", "echo stand-in-remote")).stdout


def test_an_outcome_cannot_be_forged(user):
    forge = """
import msgspec
from witseal.launcher.commands import describe_ending
from witseal.process.completion import Completion
from witseal.resident.client import describe_caller, find_resident
recorder, caller, markers = find_resident(None), describe_caller(["exec", "--", "true"]), []
begin = {"verb": "begin", **caller, "stdout_is_terminal": False, "can_ask": False}
ticket = recorder.ask(begin, lambda *marker: markers.append(marker))[2]["ticket"]
for given in (ticket.replace(b"true", b"make"), ticket):
    finish = {"verb": "finish", **caller, "marker": markers[0][0], "ticket": given}
    print(recorder.ask({**finish, "ending": describe_ending(Completion(0))})[1])
"""
    assert user.held(sys.executable, "-", input=forge).stdout.split() == ["125", "0"]
    assert '"make"' not in user.chain.read_text()


@pytest.mark.parametrize("victim", ["front", "supervisor", "requests", "receiver"])
def test_nothing_goes_on_once_the_recorder_has_died(user, victim):
    run = user.spawn([*COMMAND, "run", "--", "sh", "-c", "touch ready; read line; touch later"], stdin=-1)
    wait_until((user.project / "ready").exists)
    front = psutil.Process(run.pid)
    (supervisor,) = front.children()
    requests, receiver = supervisor.children()
    {"front": front, "supervisor": supervisor, "requests": requests, "receiver": receiver}[victim].kill()

    assert run.stderr.read().count(b"witseal: ") == (victim != "front")  # It ends when all inside have gone.
    assert run.wait() == (-9 if victim == "front" else 125)
    assert not (user.project / "later").exists()
    wait_until(lambda: ["touch", "ready"] in [each["argv"] for each in user.listed("started")])
    assert ("no end is recorded" in user.ok("verify")) == (victim == "front")


def test_no_process_outlives_a_run(user):
    assert user.held("sh", "-c", "setsid sleep 600 & witseal exec -- true").returncode == 0
    assert user.listed("attempts") == []  # Nor is the recorder's own work taken for an attempt.
    assert user.processes() == []


def test_hooks_keep_watching_the_workspace_between_calls(user):
    user.bare("git", "init", "-q")
    call = {"session_id": "s", "cwd": str(user.project), "tool_name": "Bash", "tool_response": {}}
    script = ""
    for name in ("first", "second"):
        given = {**call, "tool_use_id": name, "tool_input": {"command": f"touch {name}"}}
        before, after = (json.dumps({**given, "hook_event_name": event}) for event in ("PreToolUse", "PostToolUse"))
        script += (
            f"echo '{before}' | witseal hook claude-code; touch {name}; echo '{after}' | witseal hook claude-code\n"
        )
    run = user.spawn([*COMMAND, "run", "--", "sh"], stdin=-1, text=True)
    print(f"{{ {script} }} >&2; echo done", file=run.stdin, flush=True)

    assert run.stdout.readline() == "done\n"

    (supervisor,) = psutil.Process(run.pid).children()
    folders = [f"/proc/{each.pid}/fd" for each in supervisor.children(recursive=True)]
    assert subprocess.run(["find", *folders, "-lname", "anon_inode:inotify"], capture_output=True).stdout
    changes = json.dumps(json.loads(user.ok("diff", user.actions()[-1]["event_id"], "--json")))
    assert ('"second"' in changes, '"first"' in changes) == (True, False)
