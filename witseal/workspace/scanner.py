"""Take a snapshot of a tree. Each starts from an earlier one, and reads only what differs."""

import os
import stat
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from witseal.store.files import is_draft
from witseal.workspace import coverage
from witseal.workspace.coverage import Coverage, Kind
from witseal.workspace.first_look import tracked_folders
from witseal.workspace.folders import Folder, current_stamp, open_folder, packed_folder, split_names
from witseal.workspace.forking import in_processes
from witseal.workspace.git import Repository
from witseal.workspace.saving import LARGE_INDEX_BYTES, ParentFolder, Saver
from witseal.workspace.snapshot import GitFacts, Snapshot
from witseal.workspace.stale_states import without_stale_states
from witseal.workspace.states import Held
from witseal.workspace.watching import Watcher

MAX_ENTRIES = 1_000_000
MAX_ENTRIES_WITHOUT_GIT = 100_000

_FOLDERS_WORTH_A_PROCESS = 200
_MAX_PROCESSES = 4
_GIT_SETTINGS = (".git/", ".git/hooks/", ".git/info/")


class Scanner:
    """Looks at one tree once, and stops at `deadline`. `may_fork` spreads the work over the processors."""

    def __init__(
        self,
        root: str,
        covered: Coverage,
        saver: Saver,
        deadline: float,
        environment: Mapping[str, str],
        watcher: Watcher | None = None,
        *,
        may_fork: bool = False,
    ) -> None:
        self._root, self._covered, self._saver, self._deadline = root, covered, saver, deadline
        self._environment, self._watcher, self._may_fork = environment, watcher, may_fork
        self._named = tuple(f"{path}/"[len(root) + 1 :] for path in covered.named if f"{path}/".startswith(f"{root}/"))
        self._repositories: dict[str, Repository] = {}
        self._asked: set[str] = set()  # The repositories that have said what they ignore.
        self._just_read: set[str] = set()
        self._new = Snapshot(root)

    def before(self, cached: Snapshot | None) -> Snapshot:
        """Take the snapshot that comes before an action. `cached` is the tree's latest one, if there is any."""
        earlier = without_stale_states(
            cached or Snapshot(self._root),
            self._saver.store,
            self._repository,
            self._named,
            relies_on_git=self._covered.relies_on_git,
        )
        snapshot = self._scan(earlier if earlier.folders else self._first_look(earlier), is_before=True)
        if any(facts.has_new_rules for facts in snapshot.repositories.values()):
            return self._scan(snapshot, is_before=True)
        return snapshot

    def after(self, earlier: Snapshot) -> Snapshot:
        """Take the snapshot that comes after an action.

        A folder stays covered or skipped as it was, so a command cannot hide it by having git ignore it.
        """
        return self._scan(earlier, is_before=False)

    def _first_look(self, empty: Snapshot) -> Snapshot:
        git = self._repository("")
        if not (self._covered.relies_on_git and git.index_bytes() > LARGE_INDEX_BYTES):
            return empty
        stamp = git.objects_stamp()
        with ThreadPoolExecutor() as threads:
            ignored, _ = threads.submit(git.ignored), git.index
        folders = tracked_folders(git, self._watcher, self._deadline, self._processes())
        self._asked.add("")
        self._just_read = set(folders)
        return replace(empty, folders=folders, repositories={"": GitFacts(stamp, ignored.result(), has_new_rules=True)})

    def _processes(self) -> int:
        return min(os.cpu_count() or 1, _MAX_PROCESSES) if self._may_fork else 1

    def _scan(self, earlier: Snapshot, *, is_before: bool) -> Snapshot:
        self._earlier, self._is_before, self._started_ns = earlier, is_before, time.time_ns()
        new = self._new = Snapshot(self._root, generation=earlier.generation, checked_at=earlier.checked_at)
        self._changes = self._watcher.take_changes(may_check_all=is_before) if self._watcher else {}
        self._with_new_rules = {top for top, facts in earlier.repositories.items() if is_before and facts.has_new_rules}
        unchanged, has_git = self._unchanged_folders(), self._note_repository("")
        others = earlier.folders.keys() - unchanged
        is_same = all(self._is_same_stub(name, earlier.folders[name], unchanged) for name in others)
        if is_same and earlier.folders and not (earlier.unread or self._with_new_rules):
            new.folders, new.repositories = earlier.folders, earlier.repositories
        else:
            self._walk(unchanged, has_git=has_git)
        self._read_refs(has_git)
        new.taken_ns = time.time_ns()
        return new

    def _walk(self, unchanged: set[str], *, has_git: bool) -> None:
        earlier, new = self._earlier, self._new
        most_entries, entries = MAX_ENTRIES if has_git else MAX_ENTRIES_WITHOUT_GIT, 0
        # Each folder with its parent's kind, and the folder of its repository.
        waiting: list[tuple[str, int, str | None]] = [("", Kind.SOURCE, "" if has_git else None)]
        while waiting:
            name, kind, top = waiting.pop()
            folder = known = earlier.folders.get(name)
            if name:
                kind = self._kind_of(name, known, kind, top)
                if (not known or name in earlier.repositories) and kind != Kind.SKIPPED and self._note_repository(name):
                    top = name
            if not (known and known.kind == kind and (name in unchanged or self._is_same_stub(name, known, unchanged))):
                if entries > most_entries:
                    new.unread[name] = f"there are over {most_entries:,} files"
                elif time.monotonic() > self._deadline:
                    new.unread[name] = "time ran out"
                folder = None if name in new.unread else self._look_at(name, kind, known, top)
            if folder:
                new.folders[name] = folder
                entries += folder.entries()
                if folder.subfolders:
                    waiting += [(each, folder.kind, top) for each in self._subfolders(name, folder)]

    def _is_same_stub(self, name: str, known: Folder, unchanged: set[str]) -> bool:
        """Of a folder that is not entered we know only that it is there, which its parent shows."""
        return bool(name) and not known.changed_ns and name[: name.rfind("/", 0, -1) + 1] in unchanged

    def _subfolders(self, name: str, folder: Folder) -> list[str]:
        """What the action names comes last, and so is read first."""
        below = [f"{name}{each}/" for each in folder.subfolders]
        if self._named:
            below.sort(key=lambda each: each.startswith(self._named) or any(n.startswith(each) for n in self._named))
        return below

    def _unchanged_folders(self) -> set[str]:
        """Without a watcher, nearly all the time of a warm look is spent here, on one system call a file."""
        known, watched = self._earlier.folders, self._watcher.watched if self._watcher else {}
        self._reported = {name for name in known.keys() & watched.keys() if not known[name].has_hard_links}
        others = [name for name in known.keys() - self._reported - self._just_read if known[name].stamp]
        for name in others if self._watcher else ():
            self._watch(name)

        def stamp(names: list[str]) -> dict[str, bytes | None]:
            in_time = (name for name in names if time.monotonic() < self._deadline)
            return {name: current_stamp(f"{self._root}/{name}", known[name].names) for name in in_time}

        shares = max(min(self._processes(), len(others) // _FOLDERS_WORTH_A_PROCESS), 1)
        stamps = in_processes(stamp, [others[at::shares] for at in range(shares)])
        unchanged = {name for name in stamps if stamps[name] == known[name].stamp}
        unchanged |= (self._reported | self._just_read) - self._changes.keys()
        if self._is_before:
            backlog = {name for name, folder in known.items() if folder.held >> Held.OUT_OF_TIME & 1}
            unchanged, self._reported = unchanged - backlog, self._reported - backlog
        return unchanged

    def _watch(self, name: str) -> None:
        if self._watcher:
            self._watcher.watch(name)

    def _kind_of(self, name: str, known: Folder | None, parent_kind: int, top: str | None) -> int:
        if parent_kind == Kind.SKIPPED:
            return parent_kind
        if known and top not in self._with_new_rules:
            return known.kind
        path = f"{self._root}/{name}"
        if coverage.is_always_skipped(os.path.basename(name[:-1])) or path == f"{self._covered.left_out}/":
            return Kind.SKIPPED
        if parent_kind == Kind.IGNORED:
            return parent_kind
        if top is None:
            return Kind.SKIPPED if coverage.is_built_without_git(path) else Kind.SOURCE
        return coverage.kind_of_ignored(path) if self._is_ignored(top, name) else Kind.SOURCE

    def _look_at(self, name: str, kind: int, known: Folder | None, top: str | None) -> Folder | None:
        """None if it is gone or cannot be read."""
        path = f"{self._root}/{name}"
        try:
            if kind == Kind.SKIPPED and not self._enters_skipped(name):
                return _unentered(os.lstat(path.rstrip("/")))
            known = known if known and known.kind == kind else None
            if not (only_reported := known is not None and name in self._reported):
                self._watch(name)
            fd = open_folder(path)
            try:
                folder = self._read(fd, name, kind, known, top, self._changes[name] if only_reported else None)
            finally:
                os.close(fd)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if not os.path.islink(path.rstrip("/")):
                self._new.unread[name] = error.strerror or str(error)
            return None
        if top is not None and known and _ignore_rules(name, known) != _ignore_rules(name, folder):
            self._new.repositories[top] = self._new.repositories[top]._replace(has_new_rules=True)
        return folder

    def _enters_skipped(self, name: str) -> bool:
        if f"{self._root}/{name}" == f"{self._covered.left_out}/" or name == ".git/objects/":
            return False
        return self._covered.enters_skipped or name in _GIT_SETTINGS

    def _read(
        self, fd: int, name: str, kind: int, known: Folder | None, top: str | None, only: set[str] | None
    ) -> Folder | None:
        """`only` has the names that may differ from `known`, if a watcher has said so."""
        status, earlier = os.fstat(fd), known.states() if known else {}
        plain = set(split_names(known.unwatched_names)) if known else set()
        if known and only is not None:
            states = {file: state for file, state in earlier.items() if file not in only}
            subfolders, unwatched = [each for each in known.subfolders if each not in only], list(plain - only)
            names, has_hard_links = list(only - {""}), known.has_hard_links
        else:
            states, subfolders, unwatched, has_hard_links = {}, [], [], False
            names = os.listdir(fd)
            if name and kind != Kind.SKIPPED and (self._is_before or not known) and coverage.shows_built_tree(names):
                return (
                    self._read(fd, name, Kind.SKIPPED, None, top, None)
                    if self._enters_skipped(name)
                    else _unentered(status)
                )
            if self._is_before and known and known.holds(Held.OUT_OF_TIME):
                earlier = {file: state for file, state in earlier.items() if state.held != Held.OUT_OF_TIME}

        place, path, state_of = self._place(fd, name, kind, top), f"{self._root}/{name}", self._saver.state_of
        for file in names:
            try:
                found = os.lstat(file, dir_fd=fd)
            except FileNotFoundError:
                continue
            if is_draft(file):
                continue
            if stat.S_ISDIR(found.st_mode):
                subfolders.append(file)
            elif kind == Kind.SKIPPED and (file in plain or not self._covered.is_sensitive(path + file)):
                unwatched.append(file)
            else:
                states[file] = state_of(place, file, found, earlier.get(file), self._started_ns)
                has_hard_links = has_hard_links or found.st_nlink > 1
        return packed_folder(
            status, kind, self._started_ns, subfolders, states, unwatched, has_hard_links=has_hard_links
        )

    def _place(self, fd: int, name: str, kind: int, top: str | None) -> ParentFolder:
        def is_ignored(file: str) -> bool:
            return kind != Kind.SOURCE or (top is not None and self._is_ignored(top, name + file))

        def is_named(file: str) -> bool:
            return f"{name}{file}/".startswith(self._named)

        if top is None or not self._covered.relies_on_git:
            return ParentFolder(fd, is_ignored=is_ignored, is_named=is_named)
        return ParentFolder(fd, self._repository(top), name[len(top) :], is_ignored, is_named)

    def _repository(self, top: str) -> Repository:
        if top not in self._repositories:
            self._repositories[top] = Repository(f"{self._root}/{top}", self._environment, self._deadline)
        return self._repositories[top]

    def _note_repository(self, name: str) -> bool:
        if not os.path.lexists(f"{self._root}/{name}.git"):
            return False
        if (facts := self._earlier.repositories.get(name)) is None:
            facts = GitFacts(self._repository(name).objects_stamp(), frozenset(), name in self._earlier.folders)
        self._new.repositories[name] = facts._replace(has_new_rules=False) if name in self._with_new_rules else facts
        return True

    def _is_ignored(self, top: str, name: str) -> bool:
        """Git is asked once in a look at most, for a path that may be new."""
        facts, path = self._new.repositories[top], name[len(top) :]
        if top not in self._asked and (path not in facts.ignored or top in self._with_new_rules):
            self._asked.add(top)
            self._new.repositories[top] = facts = facts._replace(ignored=self._repository(top).ignored())
        return path in facts.ignored

    def _read_refs(self, has_git: bool) -> None:
        if has_git:
            self._new.refs_stamp = stamp = self._repository("").refs_stamp()
            is_same = stamp is not None and stamp == self._earlier.refs_stamp
            self._new.refs = self._earlier.refs if is_same else self._repository("").refs()


def _unentered(status: os.stat_result) -> Folder | None:
    return Folder(status.st_ino, 0, status.st_mode, int(Kind.SKIPPED)) if stat.S_ISDIR(status.st_mode) else None


def _ignore_rules(name: str, folder: Folder | None) -> bytes | None:
    file = "exclude" if name == ".git/info/" else ".gitignore"
    state = folder.states().get(file) if folder and file in folder.names else None
    return state.digest if state else None
