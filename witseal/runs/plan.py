"""Work out what a run may touch. This comes before its start is recorded, so that the event can say."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Literal

from msgspec import Struct

from witseal.clients.connect.catalog import CLIENTS, is_installed
from witseal.clients.connect.user import User
from witseal.errors import InputError
from witseal.evidence.typed.actions import Sandbox
from witseal.paths import within
from witseal.process.view import OWN_FOLDER, View
from witseal.recorder import places
from witseal.risk.places import credential_stores, startup_files
from witseal.runs import guarded
from witseal.runs.profiles import Profile
from witseal.settings.settings import Settings
from witseal.store.layout import expand_home

BWRAP = f"{OWN_FOLDER}/bin/bwrap"  # See nesting.py.

# Not the folders of programs beside them, such as ~/.cargo/bin, which the user runs later.
_PACKAGE_CACHES = (
    *(".cache/pip", ".cache/uv", ".cache/pypoetry", ".cache/go-build", ".cache/yarn", ".cache/pnpm", ".cache/node-gyp"),
    *(".cache/composer", ".cache/ccache", ".npm", ".local/share/pnpm/store", ".yarn/berry/cache", ".bun/install/cache"),
    *(".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle/caches", ".nuget/packages"),
)
_MADE_IF_MISSING = (".npm", ".cache/pip", ".cache/uv", ".cache/go-build")  # Their tools fail, or warn, without them.
_TEMPORARY = "/tmp"
_COMMAND = re.compile(r'"(?:command|bash)"\s*:\s*("(?:[^"\\]|\\.)*")')

# A plan asks about the same few paths many times, and a process makes one plan.
resolve = cache(partial(places.resolve, unlinked=set()))


class Plan(Struct, frozen=True, kw_only=True):
    argv: list[str]
    executable: str
    cwd: str
    workspace: str | None
    environment: dict[bytes, bytes]  # The agent's.
    profile: Profile | None
    view: View
    hosts: tuple[str, ...]
    has_network: bool  # A rule can turn it off, and then only `hosts` are open.
    hook_lines: frozenset[str]  # The commands in the user's own hook settings.
    nests_sandboxes: bool  # BWRAP is made, and is first on the agent's PATH.


class Planner:
    """`asked` is the `confine` of a rule that matches the run's command. Raises InputError."""

    def __init__(
        self, settings: Settings, user: User, profile: Profile | None, writes: Sequence[str], asked: Sandbox | None
    ) -> None:
        self._settings, self._user, self._profile, self._asked = settings, user, profile, asked
        self._home, self._workspace = resolve(user.home), user.project
        self._state = [user.expand(path) for path in profile.state] if profile else []
        self._install, self._hook_settings = guarded.install_paths(user), guarded.hook_settings(user)
        self._data_dirs = list(dict.fromkeys([settings.data_dir.root, f"{user.home}/.witseal"]))
        self._writes = [os.path.abspath(path) for path in writes]
        self._check()

    def needed(self, *, is_gated: bool) -> list[str]:
        """What must exist before `view`: all that is guarded and that the agent could otherwise make."""
        found = [*self._state, *(f"{self._home}/{name}" for name in _MADE_IF_MISSING if is_gated)]
        folders = [*self._state, *self._writes] if is_gated else ["/"]
        for path in self._hook_settings:
            is_in_use = os.path.isdir(os.path.dirname(path)) or any(within(path, each) for each in self._state)
            if is_in_use and any(folder == "/" or within(path, folder) for folder in folders):
                found.append(path)
        for client in CLIENTS.values() if self._workspace else ():
            if (self._profile and self._profile.name == client.name) or is_installed(client, self._user):
                # An empty file, unlike an empty folder, would show in the agent's commits.
                found += (f"{self._workspace}/{name}" for name in client.guarded.in_project if ".json" not in name)
        return found

    def view(self, executable: str, *, is_gated: bool) -> View:
        ours = [*self._install, *guarded.linked_from(self._data_dirs[0]), self._settings.lockfile()]
        ours = [*self._outside_evidence(ours), *self._hook_settings, *self._project_folders()]
        opened = [*self._writes, *(path for path in self._from_rule("write") if not _is_in_any(path, ours))]
        writable = [*opened, *self._own_folders(), *(self._state_and_caches() if is_gated else ["/"])]
        read_only = [*ours, *guarded.other_names(ours)]
        read_only += [path for path in (*guarded.SYSTEM, *startup_files(self._home)) if path not in opened]
        hidden = [*filter(os.path.exists, self._data_dirs), *guarded.other_names(self._data_dirs)]
        still_readable = self._needed_from_temporary(executable) if is_gated else []
        if is_gated:
            hidden += self._credential_stores(but=[*opened, *self._from_rule("read")])
            still_readable += self._from_rule("read")
        read_only += [path for path in still_readable if not _is_in_any(path, writable) or _is_in_any(path, hidden)]
        return View(
            writable=self._outside_evidence(writable),
            read_only=self._outside_evidence(read_only),
            hidden=tuple(dict.fromkeys(hidden)),
            private=(_TEMPORARY,) if is_gated else (),
        )

    def hook_lines(self) -> frozenset[str]:
        found: set[str] = set()
        project = [f"{self._workspace}/{client.hooks.project_file}" for client in CLIENTS.values() if client.hooks]
        for path in (*self._hook_settings, *(project if self._workspace else ())):
            with suppress(OSError, ValueError), open(path) as file:
                found.update(_commands_in(file.read()))
        return frozenset([*found, *guarded.shared_hook_lines(self._user)])

    def _check(self) -> None:
        cwd = resolve(self._user.cwd or "/")
        if self._is_evidence(cwd):
            raise InputError(f"a run cannot start in the data directory, which {cwd} is in")
        for path in self._install:
            if self._workspace == resolve(path):
                raise InputError(
                    f"WitSeal itself is loaded from the workspace {path}; run one that is installed elsewhere"
                )
        for path in self._writes:
            if not os.path.exists(path):
                raise InputError(f"--write {path}: there is no such file or folder")
            kept = (
                *self._data_dirs,
                *self._install,
                *self._hook_settings,
                *self._project_folders(),
                "/dev",
                "/proc",
                "/sys",
            )
            if held := next((each for each in kept if within(resolve(path), resolve(each))), None):
                raise InputError(f"--write cannot open {path}: no run may change {held}")

    def _project_folders(self) -> list[str]:
        return [f"{self._workspace}/{name}" for name in guarded.PROJECT_FOLDERS] if self._workspace else []

    def _own_folders(self) -> list[str]:
        if self._workspace is None:
            return []
        opened = (f"{self._workspace}/{name}" for each in CLIENTS.values() for name in each.guarded.open_in_project)
        return [self._workspace, *opened, *_git_folder(self._workspace)]

    def _state_and_caches(self) -> list[str]:
        return [*self._state, *(f"{self._home}/{name}" for name in _PACKAGE_CACHES)]

    def _needed_from_temporary(self, executable: str) -> list[str]:
        """The folders of the real /tmp that the private one must show too."""
        needed = [self._home, self._user.cwd, executable, *self._user.environment.get("PATH", "").split(":")]
        real = (resolve(path) for path in needed if path and os.path.isabs(path))
        return [_top_folder(path) for path in real if path.startswith(f"{_TEMPORARY}/")]

    def _credential_stores(self, *, but: list[str]) -> list[str]:
        """Also those of the home that do not exist, since the user may yet sign in somewhere."""
        stores = (
            each for each in credential_stores(self._home) if within(each, self._home) or os.access(each, os.R_OK)
        )
        opened = set(map(resolve, but))
        return [store for store in stores if resolve(store) not in opened and not _is_in_any(store, self._state)]

    def _from_rule(self, key: Literal["read", "write"]) -> list[str]:
        paths = getattr(self._asked, key, ())
        return [os.path.normpath(os.path.join(self._workspace or "/", expand_home(path, self._home))) for path in paths]

    def _is_evidence(self, path: str) -> bool:
        return _is_in_any(path, self._data_dirs)

    def _outside_evidence(self, paths: list[str]) -> tuple[str, ...]:
        return tuple(path for path in dict.fromkeys(paths) if os.path.exists(path) and not self._is_evidence(path))


def trusted_path(environment: Mapping[str, str], view: View) -> str:
    """The part of PATH in which the agent cannot put a `git` for the recorder to run."""

    kinds = ((view.writable, False), (view.private, False), (view.read_only, True))
    known = [(resolve(path), is_read_only) for paths, is_read_only in kinds for path in paths]

    def is_fixed(folder: str) -> bool:
        holding = ((len(path), is_read_only) for path, is_read_only in known if within(folder, path))
        return max(holding, default=(0, True))[1]

    folders = (resolve(folder) for folder in environment.get("PATH", os.defpath).split(":") if os.path.isabs(folder))
    return ":".join(filter(is_fixed, folders)) or "/usr/bin"


def _is_in_any(path: str, folders: Sequence[str]) -> bool:
    real = resolve(path)
    return any(within(real, resolve(folder)) for folder in folders)


def _top_folder(path: str) -> str:
    return "/".join(path.split("/")[:3])


def _git_folder(workspace: str) -> list[str]:
    """A linked worktree commits into its main repository. That must name it too, since the agent can write `.git`."""
    with suppress(OSError, ValueError), open(f"{workspace}/.git") as pointer:
        own = resolve(os.path.join(workspace, pointer.readline(4096).removeprefix("gitdir:").strip()))
        with open(f"{own}/gitdir") as back:
            names_us = resolve(os.path.join(own, back.readline(4096).strip())) == f"{workspace}/.git"
        if names_us and os.path.dirname(own).endswith(".git/worktrees") and not within(own, workspace):
            return [os.path.dirname(os.path.dirname(own))]
    return []


def _commands_in(text: str) -> list[str]:
    """Found by their look, since some clients' settings hold comments."""
    return [json.loads(quoted) for quoted in _COMMAND.findall(text)]
