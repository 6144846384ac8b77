"""Checks of each client's settings, for the user and for the current project."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from witseal.clients.connect import acting_tools, scripts
from witseal.clients.connect.catalog import (
    CLIENTS,
    Client,
    SettingsFile,
    is_installed,
    settings_files,
)
from witseal.clients.connect.entries import Entry, is_narrowed, is_switched_off, servers_in
from witseal.clients.connect.invocation import is_this_install
from witseal.clients.connect.open_file import OpenFile, describe_borrowed_hooks
from witseal.clients.connect.versions import accepted_events, describe_shortfall, format_version, installed_version
from witseal.clients.doctor import codex_trust, probes
from witseal.clients.doctor.findings import Finding, Visit, failed, passed, warned
from witseal.clients.doctor.gemini_extension import check_extension
from witseal.clients.doctor.shared_hooks import SharedHooks
from witseal.clients.doctor.switches import check_switches, trusts
from witseal.clients.doctor.unrecorded import check_transcripts
from witseal.clients.doctor.wrapped import check_wrapped
from witseal.errors import InputError
from witseal.evidence.events import MODES
from witseal.evidence.verdict import timestamp
from witseal.known_clients import DIALECTS
from witseal.known_clients.dialect import BEFORE
from witseal.mcp import SERVER_NAME
from witseal.plurals import count
from witseal.store.last_seen import last_seen

_TIME_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def check_clients(visit: Visit) -> Iterator[Finding]:
    clients = [visit.client] if visit.client else CLIENTS.values()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = False
        for findings in pool.map(lambda client: Connection(client, visit).examine(), clients):
            found = found or bool(findings)
            yield from findings
    if not found:
        yield warned("clients", "no client was found", visit.command("connect CLIENT"))


class Connection:
    """What one client's files say about WitSeal."""

    def __init__(self, client: Client, visit: Visit) -> None:
        self.client, self.visit, self.user, self.project = client, visit, visit.user, visit.user.project
        self.files: list[OpenFile] = []
        self.unreadable: list[str] = []
        for file in self._files_it_reads():
            try:
                self.files.append(OpenFile(file, visit.data_dir))
            except InputError as error:
                self.unreadable.append(str(error))
        found = [(file, entry) for file in self.files if not file.serves_only_others() for entry in file.entries]
        self.servers = [(file, entry) for file, entry in found if entry.event is None]
        self.hooks = [(file, entry) for file, entry in found if entry.event is not None]
        self.entries, self.shared = found, SharedHooks(client, visit)

    def examine(self) -> list[Finding]:
        findings = [failed("settings", error, "correct that file") for error in self.unreadable]
        if self.entries:
            found = (*self.examine_settings(), *self._servers(), *self._hooks(), *self._last_seen())
            findings += dict.fromkeys(found)
        elif self.shared:
            findings += self._last_seen()
        elif not findings and (self.visit.client or is_installed(self.client, self.user)):
            report = failed if self.visit.client else warned
            detail = f"not connected, but {borrowed}" if (borrowed := self._borrowed_hooks()) else "not connected"
            findings.append(report("settings", detail, self.visit.command(f"connect {self.client.name}")))
        shared = (*self.shared.examine(), *check_transcripts(self.client, self.visit))
        findings += [each for each in dict.fromkeys(shared) if each not in findings]
        for file in self.files:
            if not file.serves_only_others():
                findings += check_wrapped(file, self.visit)
        return [replace(finding, client=self.client.name) for finding in findings]

    def examine_settings(self) -> list[Finding]:
        """The checks that start no server and no hook."""
        checks = (self._settings, self._acting_tools, self._events, self._scripts, self._switches, self._duplicates)
        return list(dict.fromkeys(finding for check in checks for finding in check()))

    def _files_it_reads(self) -> list[SettingsFile]:
        found = settings_files(self.client, self.user)
        if self.project:
            found += settings_files(self.client, self.user, self.project)
            for name in self.client.hooks.also_read if self.client.hooks else ():
                found.append(SettingsFile(self.client, os.path.join(self.project, name), False, True, self.project))
        return found

    def _borrowed_hooks(self) -> str | None:
        return describe_borrowed_hooks(self.client, self.user, self.visit.data_dir)

    def _again(self, file: OpenFile, command: str = "connect") -> str:
        return self.visit.command(f"{command} {self.client.name}{' --project' if file.file.project else ''}")

    def _settings(self) -> Iterator[Finding]:
        modes = {entry.invocation.mode(self.visit.config) for _, entry in self.entries}
        if len(modes) > 1:
            fix = f"{self._again(self.entries[-1][0])} --mode gate"
            yield warned("settings", "some entries are in gate mode and some in witness mode", fix)
        for file, entry in self.entries:
            path, elsewhere = file.file.path, entry.invocation.data_dir.root
            if os.stat(path).st_mode & 0o002:
                yield failed("settings", f"any user can write {path}", f"chmod o-w {shlex.quote(path)}")
            if refused := file.refused_oddities():
                yield warned("settings", f"{path} has {refused}, which {self.client.title} may refuse", "remove that")
            if os.path.realpath(elsewhere) != os.path.realpath(self.visit.data_dir.root):
                fix = f"check that one with witseal --data-dir {shlex.quote(elsewhere)} doctor"
                yield warned("settings", f"it records in another data directory, {elsewhere}", fix)
            if not is_this_install(entry.invocation.program):
                yield warned("settings", f"{path} names another install, {entry.invocation.argv[0]}", self._again(file))

    def _may_start(self, file: OpenFile, entry: Entry) -> bool:
        """A project's entry is started only if it names this install: a cloned project must not choose what runs."""
        program = entry.invocation.program
        return file.file.project is None or (os.path.isabs(program[0]) and is_this_install(program))

    def _servers(self) -> Iterator[Finding]:
        if not self.servers and (self.client.project_file or any(not file.file.project for file, _ in self.entries)):
            yield failed("server", "there is no witseal server", self._again(self.entries[0][0]))
        for file, entry in self.servers:
            settings = file.document.get(entry.place)
            if is_switched_off(settings):
                yield failed("server", f"it is switched off in {file.file.path}", f"enable it in {self.client.title}")
            elif not self._may_start(file, entry):
                yield failed("server", "not started: the project names another program", self._again(file))
            else:
                try:
                    tools = probes.list_tools(self.user, entry.invocation.argv, probes.own_variables(entry.invocation))
                except probes.ProbeError as error:
                    yield failed("server", str(error), self._fix_for_probe(file, entry))
                else:
                    mode = entry.invocation.mode(self.visit.config)
                    yield passed("server", f"starts in {mode} mode, with {count(len(tools), 'tool')}")

    def _hooks(self) -> Iterator[Finding]:
        borrowed = None if self.hooks else self._borrowed_hooks()
        if not self.client.hooks:
            if borrowed:
                yield passed("other hooks", f"not checked: {borrowed}")
            return
        if self.shared and not self.hooks:
            return
        if not self.hooks:
            detail = f"none, but {borrowed}" if borrowed else f"none, so the tools of {self.client.title} go unrecorded"
            yield warned("hooks", detail, self._again(self.entries[0][0]))
            return
        events = DIALECTS[self.client.name].events
        for file, entry in self.hooks:
            hook, needed = file.document.get(entry.place), self.client.hooks.fail_closed
            guards = events.get(str(entry.event)) == BEFORE and entry.invocation.mode(self.visit.config) == "gate"
            if is_narrowed(file.document, entry):
                yield warned("hooks", f"a matcher keeps {entry.event} from some tools", self._again(file))
            if guards and any(hook.get(key) != value for key, value in needed.items()):
                yield warned("hooks", f"without {', '.join(needed)}, a call runs if its hook hangs", self._again(file))
        for file, entry in {entry.invocation.argv: (file, entry) for file, entry in self.hooks}.values():
            yield self._call_hook(file, entry)

    def _call_hook(self, file: OpenFile, entry: Entry) -> Finding:
        if not self._may_start(file, entry):
            return failed("hooks", "not called: the project names another program", self._again(file))
        try:
            verdict = probes.call_hook(self.user, entry.invocation, self.client.name)
        except probes.ProbeError as error:
            return failed("hooks", str(error), self._fix_for_probe(file, entry))
        alike = (each for _, each in self.hooks if each.invocation.argv == entry.invocation.argv)
        events = ", ".join(dict.fromkeys(str(each.event) for each in alike))
        remark = "" if verdict == "pass" else f"; its answer to the command `true` is {verdict}"
        return passed("hooks", f"{events}: answers in {entry.invocation.mode(self.visit.config)} mode{remark}")

    def _fix_for_probe(self, file: OpenFile, entry: Entry) -> str:
        is_sound = is_this_install(entry.invocation.program) and entry.invocation.option("mode") in MODES
        return "correct what that names, and run doctor again" if is_sound else self._again(file)

    def _events(self) -> Iterator[Finding]:
        if not self.hooks:
            return
        version = installed_version(self.client, self.user)
        accepted = accepted_events(self.client, version)
        for in_extension in (False, True):  # Each must be complete, since the client may load only one of them.
            hooks = [(file, entry) for file, entry in self.hooks if file.file.in_extension == in_extension]
            if hooks and (missing := [event for event in accepted if all(entry.event != event for _, entry in hooks)]):
                yield failed("hooks", f"no hook is set up for {', '.join(missing)}", self._again(hooks[0][0]))
        for file in (each for each in self.files if each.file.is_overriding):
            is_used = any(other.file.project == file.file.project for other, _ in self.hooks)
            hidden = (accepted.keys() & file.document.data.keys()) - {entry.event for entry in file.entries}
            if is_used and hidden:
                detail = f"{file.file.path} takes the place of ours for {', '.join(sorted(hidden))}"
                yield failed("hooks", detail, self._again(file))
        for file, entry in self.hooks:
            if version and entry.event in DIALECTS[self.client.name].events.keys() - accepted.keys():
                release = f"{self.client.title} {format_version(version)}"
                detail = f"{release} does not know {entry.event}, so it ignores all of {file.file.path}"
                yield failed("hooks", detail, self._again(file))
        if shortfall := describe_shortfall(self.client, version):
            yield warned("hooks", shortfall, f"{self.client.program} update, then {self._again(self.hooks[0][0])}")

    def _scripts(self) -> Iterator[Finding]:
        for file in (each for each in self.files if each.file.is_script and each.is_from_connect):
            path = file.file.path
            if not file.is_our_script():
                yield failed("hooks", f"{path} has been edited", f"move it away, then {self._again(file)}")
            elif not scripts.is_as_written(file.file, file.raw, file.invocations[0]):
                yield warned("hooks", f"{path} is from another release", self._again(file))
            elif (file.raw or b"").startswith(b"#!") and not os.access(path, os.X_OK):
                yield failed("hooks", f"{path} is not executable, which switches it off", self._again(file))

    def _switches(self) -> Iterator[Finding]:
        if not (self.client.hooks and self.hooks) or self.shared.always_run:
            return
        yield from check_switches(self.client.hooks, self.user)
        for_every_folder = self.visit.command(f"connect {self.client.name}")
        if self.project and all(file.file.project for file, _ in self.hooks):
            if not (is_trusted := trusts(self.client.hooks, self.user, self.project)):
                report = warned if is_trusted is None else failed
                detail = f"{self.client.title} skips this project's hooks, since you have not trusted the folder"
                yield report("hooks", detail, f"trust it in {self.client.title}, or run {for_every_folder}")
        elif self.client.hooks.extension:
            yield from check_extension(self.files, self.user, for_every_folder)
        if self.client.hooks.needs_trust:
            yield from self._trust()

    def _trust(self) -> Iterator[Finding]:
        config = next((each.document.data for each in self.files if each.file.for_server and not each.file.project), {})
        hooks = [(entry, file.document, config) for file, entry in self.hooks]
        fix = f"start {self.client.program} and enter /hooks"
        if disabled := dict.fromkeys(str(hook[0].event) for hook in hooks if codex_trust.is_disabled(*hook)):
            yield failed("hooks", f"you have switched them off for {', '.join(disabled)}", fix)
        if untrusted := dict.fromkeys(str(hook[0].event) for hook in hooks if not codex_trust.is_trusted(*hook)):
            detail = f"{self.client.title} skips what you have not trusted as it now stands: {', '.join(untrusted)}"
            yield warned("hooks", detail, fix)

    def _acting_tools(self) -> Iterator[Finding]:
        is_hooked = acting_tools.has_tested_hooks(self.client)
        for file, entry in self.servers:
            server = entry.invocation
            pack = acting_tools.pack_that_needs_them(self.visit.data_dir if file.file.project else server.data_dir)
            if not acting_tools.are_offered(server):
                if pack:  # Only gate mode denies what it cannot confine.
                    report = failed if server.mode(self.visit.config) == "gate" else warned
                    fix = self._again(file) + ("" if is_hooked else " --shell")
                    yield report("shell", acting_tools.describe_need(pack), fix)
            elif self.hooks and is_hooked and not (pack or acting_tools.was_asked_for(server)):
                fix = f"{self._again(file)} takes them away; add --shell to keep them"
                yield warned("shell", acting_tools.describe_power(self.client), fix)

    def _duplicates(self) -> Iterator[Finding]:
        for file in self.files:
            path, events = file.file.path, Counter(entry.event for entry in file.entries)
            if file.file.for_server and file.document.copies_of(self.client.server_place()) > 1:
                yield failed("duplicates", f"{path} has the key {SERVER_NAME} twice", self._again(file))
            if repeated := [event for event, copies in events.items() if event and copies > 1]:
                yield failed("duplicates", f"{path} has several hooks for {', '.join(repeated)}", self._again(file))
            if self.project and any(servers_in(file.document, ("projects", self.project, self.client.servers_key))):
                fix = f"remove it from `projects` in {path}"
                yield warned("duplicates", "this project has a witseal server of its own, which comes first", fix)
        names = {str(entry.place[-1]): file.file.path for file, entry in self.servers}
        if len(names) > 1:
            extra = next(name for name in names if name != SERVER_NAME)
            yield failed(
                "duplicates", f"{' and '.join(names)} all start WitSeal", f"remove {extra} from {names[extra]}"
            )
        apart = (file for file, _ in self.hooks if not (file.file.in_extension or file.file.is_overriding))
        # The scripts of one folder count as one file.
        with_hooks = list(
            {os.path.dirname(f.file.path) if f.file.is_script else f.file.path: f for f in apart}.values()
        )
        if len(with_hooks) > 1:
            paths = " and ".join(file.file.path for file in with_hooks)
            yield warned("duplicates", f"{paths} both hold our hooks", f"remove them from {with_hooks[-1].file.path}")

    def _last_seen(self) -> Iterator[Finding]:
        times = [last_seen(each, f"hook:{self.client.name}") for each in self.shared.data_dirs()]
        for _, entry in self.entries:
            way = f"hook:{self.client.name}" if entry.event else f"mcp:{entry.invocation.option('agent')}"
            times.append(last_seen(entry.invocation.data_dir, way))
        if latest := max(filter(None, times), default=None):
            yield passed("last seen", f"{timestamp(int(latest))}, {_ago(latest)}")
        else:
            yield warned("last seen", "never", f"restart {self.client.title} and have it run a command")


def _ago(moment: float) -> str:
    seconds = max(int(time.time() - moment), 1)
    return next(f"{count(seconds // size, unit)} ago" for size, unit in _TIME_UNITS if seconds >= size)
