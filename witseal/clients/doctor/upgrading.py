"""What an upgrade leaves behind: processes that still run the old code, and projects that lack the new hooks."""

import os
import shlex
from collections.abc import Iterator

import psutil

from witseal.clients.connect.catalog import CLIENTS
from witseal.clients.connect.invocation import is_this_install, recognise, this_install
from witseal.clients.connect.open_file import readable_files
from witseal.clients.connect.projects import connected_files
from witseal.clients.connect.versions import accepted_events, installed_version
from witseal.clients.doctor.findings import Finding, Visit, warned

_END_BY_THEMSELVES = ("exec", "exec-file", "hook")
_START_TIME_ERROR_SECONDS = 2  # Linux counts a process's start from a boot time in whole seconds.


def check_processes(visit: Visit) -> Iterator[Finding]:
    """A process loads some modules only when it needs them, so after an upgrade it would mix two releases."""
    script, *module = this_install()
    if module:
        return
    installed_at = os.stat(script).st_mtime  # Every installer writes the script anew.
    stale = []
    for process in psutil.process_iter(["uids", "create_time", "cmdline"]):
        uids, started, argv = (process.info[name] for name in ("uids", "create_time", "cmdline"))
        if not (uids and started and argv) or uids.real != os.getuid():
            continue
        found = recognise(argv[1:], {})  # The first word is the script's interpreter.
        is_old = started < installed_at - _START_TIME_ERROR_SECONDS
        if is_old and found and found.command not in _END_BY_THEMSELVES and is_this_install(found.program):
            stale.append(f"{found.command} (process {process.pid})")
    if stale:
        detail = f"started before WitSeal was upgraded, and may fail: {', '.join(stale)}"
        yield warned("processes", detail, "restart each one, or the client that started it")


def check_other_projects(visit: Visit) -> Iterator[Finding]:
    """The other checks read only the user's settings and those of the current project."""
    for client in [visit.client] if visit.client else CLIENTS.values():
        for project in filter(None, connected_files(client, visit.user, visit.data_dir)):
            if project == visit.user.project:
                continue
            files = readable_files(client, visit.user, visit.data_dir, project)
            hooked = {each.event for file in files if not file.serves_only_others() for each in file.entries} - {None}
            if not hooked:
                continue
            if missing := accepted_events(client, installed_version(client, visit.user)).keys() - hooked:
                detail = f"the project {project} has no hook for {', '.join(sorted(missing))}"
                fix = f"cd {shlex.quote(project)} && {visit.command(f'connect {client.name} --project')}"
                yield Finding("hooks", "warn", detail, fix, client.name)
