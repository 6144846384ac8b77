import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir

from tests.clients.connections import connect, connect_as_release_0_1_0
from tests.product import COMMAND
from witseal.cli.connections import this_user
from witseal.clients.doctor.findings import Visit
from witseal.clients.doctor.upgrading import check_other_projects, check_processes
from witseal.store.layout import DataDir


def visit():
    return Visit(this_user(), DataDir(), "default")


def test_a_server_from_before_the_upgrade_is_named(home, monkeypatch):
    script = shutil.copy(COMMAND[0], home / "witseal")
    monkeypatch.setattr(sys, "argv", [str(script)])
    with subprocess.Popen([script, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert server.stdout.readline()
        assert list(check_processes(visit())) == []
        os.utime(script, (later := time.time() + 60, later))
        (finding,) = check_processes(visit())
    assert finding.detail.endswith(f": mcp (process {server.pid})")


def test_another_project_that_lacks_new_hooks_is_named(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "nowhere"))
    (project := home / "the shop").mkdir()
    connect_as_release_0_1_0("claude-code", project)
    with chdir(home):
        (finding,) = check_other_projects(visit())
        assert finding.detail == f"the project {project} has no hook for PreSkillShellCommand"
        assert finding.fix == f"cd '{project}' && witseal connect claude-code --project"
        connect("claude-code", project)
        assert list(check_other_projects(visit())) == []
