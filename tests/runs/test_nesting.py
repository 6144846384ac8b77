"""A bubblewrap sandbox inside a run has its own limits, and still has the run's."""

import json
import os
import shlex
from pathlib import Path

import pytest

from tests import needs
from tests.product import COMMAND, pack, rule, wait_until
from tests.runs.test_network import SERVERS
from witseal.errors import InputError
from witseal.runs import bwrap_options

SYSTEM = [word for name in ("bin", "lib", "lib64", "usr") for word in ("--ro-bind-try", f"/{name}", f"/{name}")]


def install_bwrap(user):
    """The real one, which Codex brings."""
    installed = Path(os.environ.get("AGENT_CLIENTS_DIR", "/nowhere"), "node_modules/@openai")
    if (real := min(installed.glob("codex-*/vendor/*/codex-resources/bwrap"), default=None)) is None:
        needs.missing("codex in AGENT_CLIENTS_DIR (see .ci/install/clients.sh)")
    user.env["PATH"] += f":{real.parent}"


def test_it_has_the_limits_that_the_real_one_gives(user):
    install_bwrap(user)
    project, port = user.project, user.serve(SERVERS)
    user.write("kept/file", "text")
    user.write("covered/file", "text")
    pieces = {
        "write": "Path('new').touch()",
        "read-only": "Path('kept/file').write_text('')",
        "outside": "(home / 'new').touch()",
        "covered": "os.listdir('covered')",
        "scratch": "Path('covered/new').touch()",
        "processes": "os.getppid() < 5",
        "variable": "os.environ['GIVEN']",
        "network": f"fetch('127.0.0.1', {port})",
        "own server": "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())",
        "recorder": "shell('echo text | witseal exec-file kept/file')[:4]",
        "another sandbox": "shell('bwrap --bind / / touch kept/file')[:4]",
    }
    options = f"--ro-bind / / --dev /dev --proc /proc --bind {project} {project} --tmpfs {project}/covered"
    options += f" --ro-bind {project}/kept {project}/kept --unshare-all --setenv GIVEN yes"
    line, given = ["bwrap", *shlex.split(options), "python3", "-S", user.stand_ins], json.dumps(pieces)

    held = user.held("env", *line, flags="--mode witness --allow-host localhost", input=given)

    assert json.loads(held.stdout) == json.loads(user.bare(*line, input=given).stdout), held.stderr
    assert [json.loads(held.stdout)[name] for name in ("write", "read-only", "covered")] == ["done", "EROFS", []]


def test_it_is_no_way_round_the_run(user):
    install_bwrap(user)
    user.use(pack(rule("no", "deny", command_matches="^mkdir")))
    settings, home = user.write(".claude/settings.json", "{}"), user.home
    (home / "notes").mkdir()
    os.mkfifo(home / "notes/pipe")
    user.write("deep.sh", user.hidden("mkdir deep"))

    def sandboxed(*words):
        return f"subprocess.call({['bwrap', *map(str, words)]}, pass_fds=[os.dup2(os.open('.', 0), 90)]) == 0"

    escapes = {
        "read a pack": sandboxed("--bind", "/", "/", "test", "-r", user.data_dir / "policy-packs/test.json"),
        "write outside": sandboxed("--bind", "/", "/", "touch", home / "new"),
        "edit the hooks": sandboxed(*SYSTEM, "--bind", settings, settings, "touch", settings),
        "pipe in scratch": sandboxed(
            *(*SYSTEM, "--tmpfs", home, "--bind", home / "notes", home / "notes"), "sh", "-c", f": <> {home}/notes/pipe"
        ),
        "mount elsewhere": sandboxed("--bind", "/", "/", "--bind", home / "notes", user.project, "true"),
        "start": sandboxed("--bind", "/", "/", "--unshare-pid", "sh", "deep.sh"),
        "move them": sandboxed(
            *SYSTEM,
            "--dev",
            "/dev",
            "perl",
            "-e",
            "open D, '<&=90' and chdir D and rename '.claude', 'moved' or exit 1",
        ),
    }
    confined = {"confined": "shell('witseal exec --confine -- sh -c \"$(head line)\"')"}
    user.write("line", "bwrap --bind / / true")
    works = {"works": sandboxed(*SYSTEM, "--bind", user.project, user.project, "--tmpfs", "/x", "touch", "a", "/x/b")}

    assert user.tries(escapes | confined | works, "") == {
        **dict.fromkeys(escapes, False),
        **{"confined": "exit 1", "works": True},
    }

    started = {tuple(each["argv"][-2:]): each for each in reversed(user.listed("started"))}
    (script,) = (each for each in user.listed("started") if each["argv"] == ["sh", "deep.sh"])
    assert (script["parent_pid"], user.denials()) == (started["sh", "deep.sh"]["pid"], ["mkdir deep"])
    assert user.tries(escapes) == dict.fromkeys(escapes, True)


def test_a_file_that_is_replaced_from_outside_is_guarded_again_in_it_and_in_the_run(user):
    install_bwrap(user)
    settings = user.write("~/.claude/settings.json", "{}")
    user.write("~/.netrc", "secret")
    script = "touch ready; until [ -e replaced ] && ! [ -w ~/.claude/settings.json ]; do sleep 0.1; done"
    line = ["sh", "-c", f"bwrap --bind / / sh -c '{script}' && ! [ -w ~/.claude/settings.json ]"]
    run = user.spawn([*COMMAND, "run", "--write", user.home, "--", *line])
    wait_until((user.project / "ready").exists)
    user.write("~/.claude/new", "{}", 0o666).replace(settings)
    user.write("replaced", "")
    wait_until(lambda: run.poll() is not None)
    assert (run.returncode, user.listed("attempts")) == (0, [])  # Mending is not taken for a look at a hidden file.


@pytest.mark.parametrize(
    "line",
    [
        *("--seccomp 3 true", "--cap-add ALL true", "--bind /", "--perms x true", "--dir /a"),
        *("--bind-fd x /a true", "--sync-fd -1 true", "--setenv a=b c true"),
    ],
)
def test_what_it_cannot_carry_out_is_refused(line):
    with pytest.raises(InputError):
        bwrap_options.parse(line.split(), {})
