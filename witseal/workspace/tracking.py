"""Note the files before an action, and compare them after it."""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from witseal.paths import within
from witseal.workspace import coverage
from witseal.workspace.change_lists import Change
from witseal.workspace.changes import Difference, Side, count_in_skipped_trees, differences, is_same
from witseal.workspace.content_store import ContentStore
from witseal.workspace.coverage import Coverage, Kind
from witseal.workspace.folders import open_folder
from witseal.workspace.notes import Note, Notes
from witseal.workspace.planned import changes_made
from witseal.workspace.resolving import resolve_changes
from witseal.workspace.saving import ParentFolder, Saver
from witseal.workspace.scanner import Scanner
from witseal.workspace.scope import Scope
from witseal.workspace.snapshot import Snapshot
from witseal.workspace.states import NO_DIGEST, Held, State
from witseal.workspace.warm import Warm

MAX_NAMED_FOLDER_ENTRIES = 5000

_SAVING_SHARE = 0.6  # Of the time. The rest is for listing the files that could not be saved in it.
_LEAST_ROOM_BYTES = 2**24  # So that edits are still saved in a tree that has used up its share.
_MAX_UNREAD_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class TrackingOptions:
    """What a look at the files needs beside its scope."""

    store: ContentStore
    notes: Notes
    data_dir: str
    environment: Mapping[str, str]
    is_sensitive: Callable[[str], bool]
    seconds: float
    room_for_tree: int  # How many bytes of one tree may be saved.
    room_on_disk: int
    warm: Warm | None
    may_fork: bool


@dataclass
class Comparison:
    changes: list[Change] = field(default_factory=list)
    skipped_trees: dict[str, Counter[str]] = field(default_factory=dict)  # With `--effects`.
    refs: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # Those that moved.
    limits: list[str] = field(default_factory=list)


class Tracker:
    """For one of the two looks. Its methods raise OSError and StorageError."""

    def __init__(self, scope: Scope, options: TrackingOptions) -> None:
        self._scope, self._options, started = scope, options, time.monotonic()
        self._deadline = started + options.seconds
        until = started + options.seconds * _SAVING_SHARE
        self._saver = Saver(options.store, until, options.room_on_disk, hashes_all=scope.enters_skipped)

    def note(self) -> Note:
        scope, note = self._scope, Note(self._scope)
        if scope.workspace and scope.is_whole:
            note.trees.append(self._look(scope.workspace))
        for path in dict.fromkeys((*scope.written, *scope.mentioned, *_histories_at_stake(scope))):
            if not any(_covers(tree, path) for tree in note.trees):
                self._note_named(path, note)
        self._saver.finish()
        return note

    def compare(self, note: Note, started_ns: int = 0) -> Comparison:
        """What is known to have happened before `started_ns` is left out."""
        if note.planned:
            return Comparison(changes_made(note.planned))
        comparison = Comparison()
        found: dict[str, Difference] = {}
        for before in [*note.trees, *self._new_trees(note, comparison)]:
            after = self._look(before.root, before)
            found |= differences(before, after, started_ns)
            comparison.limits += _unread(before, after, self._scope.workspace)
            if before.root == self._scope.workspace:
                comparison.refs = _moved_refs(before.refs, after.refs)
                if self._scope.enters_skipped:
                    comparison.skipped_trees = count_in_skipped_trees(before, after)
        for path, was in (*note.files.items(), *((each, None) for each in note.missing_folders)):
            now = self._state_at(path, was)
            if (was or now) and not (was and now and is_same(was, now)):
                found[path] = Difference(was and Side(was), now and Side(now))
        for path in note.unnoted:
            comparison.limits.append(f"{path} was not noted: it holds over {MAX_NAMED_FOLDER_ENTRIES:,} files")
        comparison.changes = resolve_changes(found, self._saver, self._options.environment)
        if self._saver.failure:
            comparison.limits.append(f"some content was not saved: {self._saver.failure}")
        return comparison

    def _note_named(self, path: str, note: Note) -> None:
        if not _is_folder(path):
            note.files[path] = state = self._state_at(path, None)
            while state is None and not os.path.lexists(path := os.path.dirname(path)):
                note.missing_folders.append(path)
        elif self._is_rebuilt(path) or within(self._options.data_dir, path):
            return
        elif coverage.is_modest(path, MAX_NAMED_FOLDER_ENTRIES):
            note.trees.append(self._look(path))
        elif path in self._scope.removed or path.endswith("/.git"):
            note.unnoted.append(path)

    def _is_rebuilt(self, path: str) -> bool:
        if path.endswith("/.git"):
            return path not in _histories_at_stake(self._scope)
        is_in_workspace = self._scope.workspace is not None and within(path, self._scope.workspace)
        return coverage.is_built(path, is_skipped_by_workspace=is_in_workspace and self._scope.is_whole)

    def _new_trees(self, note: Note, comparison: Comparison) -> list[Snapshot]:
        """An empty snapshot for each named path that has become a folder."""
        made = [path for path in note.files if _is_folder(path) and not self._is_rebuilt(path)]
        modest = [path for path in made if coverage.is_modest(path, MAX_NAMED_FOLDER_ENTRIES)]
        comparison.limits += [
            f"{path} was made, and its many files are not listed" for path in made if path not in modest
        ]
        return [Snapshot(path) for path in modest]

    def _state_at(self, path: str, known: State | None) -> State | None:
        folder, name = os.path.split(path)
        try:
            fd = open_folder(folder)
            try:
                now, status = time.time_ns(), os.lstat(name, dir_fd=fd)
                if stat.S_ISDIR(status.st_mode):
                    return State(status.st_ino, 0, 0, status.st_mode, True, Held.NO_CONTENT, NO_DIGEST)
                place = ParentFolder(fd, is_named=lambda _: path in self._scope.written)
                return self._saver.state_of(place, name, status, known, now)
            finally:
                os.close(fd)
        except PermissionError:
            return known
        except OSError:
            return None

    def _look(self, root: str, before: Snapshot | None = None) -> Snapshot:
        """The first look at a tree or, given that one, the second."""
        scope, options = self._scope, self._options
        is_workspace = root == scope.workspace
        enters_skipped = scope.enters_skipped and is_workspace
        covered = Coverage(
            left_out=options.data_dir,
            is_sensitive=options.is_sensitive,
            named=(root,) if root.endswith("/.git") else scope.written,
            relies_on_git=scope.relies_on_git and not any(within(root, path) for path in scope.removed),
            enters_skipped=enters_skipped,
        )
        warm = options.warm.tree(root) if options.warm and is_workspace and not enters_skipped else None
        earlier = (warm and warm.snapshot) or before or options.notes.read_tree(root, enters_skipped=enters_skipped)
        saved = sum(folder.saved_bytes for folder in earlier.folders.values()) if earlier else 0
        self._saver.room = min(max(options.room_for_tree - saved, _LEAST_ROOM_BYTES), options.room_on_disk)
        watcher = warm.watcher if warm else None
        scanner = Scanner(
            root, covered, self._saver, self._deadline, options.environment, watcher, may_fork=options.may_fork
        )
        try:
            snapshot = scanner.after(earlier) if before and earlier else scanner.before(earlier)
        except BaseException:
            if options.warm:
                options.warm.forget(root)  # The watcher's reports have been taken, and not applied.
            raise
        if not before:
            self._saver.finish()
        if self._saver.failure:
            snapshot.generation = None
        if warm:
            warm.snapshot = snapshot
        is_new = not earlier or (earlier.folders, earlier.checked_at) != (snapshot.folders, snapshot.checked_at)
        if is_new and snapshot.folders and (not warm or warm.is_due_for_cache()):
            with suppress(OSError):  # The next look reads more.
                options.notes.write_tree(snapshot, enters_skipped=enters_skipped)
        return snapshot


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _histories_at_stake(scope: Scope) -> list[str]:
    """Git's own folders that the action is about to remove, or to remove a folder from."""
    found = [f"{scope.workspace}/.git"] if any(within(str(scope.workspace), path) for path in scope.removed) else []
    found += [f"{path}/".partition("/.git/")[0].rstrip("/") + "/.git" for path in scope.removed if _is_folder(path)]
    return [path for path in dict.fromkeys(found) if _is_folder(path)]


def _covers(tree: Snapshot, path: str) -> bool:
    """Whether a change to this path shows in the tree's next snapshot."""
    if not within(path, tree.root):
        return False
    name = f"{path}/"[len(tree.root) + 1 :]
    holders = ["", *(name[: at + 1] for at, character in enumerate(name) if character == "/")]
    return not any(
        each in tree.unread or ((f := tree.folders.get(each)) and f.kind == Kind.SKIPPED) for each in holders
    )


def _moved_refs(
    before: dict[str, str] | None, after: dict[str, str] | None
) -> dict[str, tuple[str | None, str | None]]:
    if before is None or after is None:
        return {}
    return {
        name: (before.get(name), after.get(name))
        for name in sorted({name for name, _ in before.items() ^ after.items()})
    }


def _unread(before: Snapshot, after: Snapshot, workspace: str | None) -> list[str]:
    unread, root = {**before.unread, **after.unread}, "" if after.root == workspace else f"{after.root}/"
    limits = [f"{root + name or './'} was not read: {unread[name]}" for name in sorted(unread)[:_MAX_UNREAD_NAMED]]
    if len(unread) > _MAX_UNREAD_NAMED:
        limits.append(f"{len(unread) - _MAX_UNREAD_NAMED} more folders were not read")
    return limits
