"""Make planned changes to the files.

Each file is written whole before it takes its place, so it is never seen in part, and a hard link to the old file keeps
the old content. At the last moment the old file is looked at again, and left alone if it has changed.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from witseal.errors import WitsealError
from witseal.paths import within
from witseal.workspace.change_lists import Change, Entry
from witseal.workspace.descriptors import entry_at, entry_in, has_same_content, is_same, parent_of, set_mode
from witseal.workspace.drafts import Draft
from witseal.workspace.planned import Planned, tidy_up

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT)
_DRAFTS_AT_ONCE = 64  # Files that are synced at once share the wait for the disk, which is most of the time.


def prepare(changes: list[Change]) -> Planned:
    """It changes nothing yet. Raises OSError."""
    modes = {}
    for folder in {os.path.dirname(change.path) for change in changes}:
        with suppress(OSError):
            if (entry := entry_at(folder)) and entry.is_folder and not os.access(folder, os.W_OK):
                modes[os.fsencode(folder)] = entry.mode
    modes |= {change.raw_path: change.after.mode for change in changes if change.after and change.after.is_folder}
    return Planned(changes, f".witseal-{os.urandom(8).hex()}-", modes)


class Restorer:
    """`moves` has the present place of each file that is only to be renamed, by the path that it is to get."""

    def __init__(self, planned: Planned, moves: Mapping[str, str], content_of: Callable[[Entry], bytes]) -> None:
        self.failures: dict[str, str] = {}  # Why a path was left.
        self._planned, self._moves, self._content_of = planned, moves, content_of
        self._now = {change.path: change.before for change in planned.changes}
        self._drafts: list[tuple[str, Entry, Draft, Future[None]]] = []
        self._syncing, self._is_disk_full = ThreadPoolExecutor(_DRAFTS_AT_ONCE), False

    def run(self) -> None:
        """Make the planned changes. This goes on past a file that fails, but stops at a full disk."""
        try:
            for path, step in self._steps():
                with self._noting_failure(path):
                    step()
                if self._is_disk_full:
                    break
            self._place_drafts()
        finally:
            self._syncing.shutdown()
            for _, _, draft, _ in self._drafts:
                draft.close()
            tidy_up(self._planned)

    def changes_made(self) -> list[Change]:
        changes = (Change(each.raw_path, each.before, self._now[each.path]) for each in self._planned.changes)
        return [change for change in changes if change.after != change.before]

    @contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except WitsealError as error:
            self.failures.setdefault(path, str(error))
        except OSError as error:
            self.failures.setdefault(path, error.strerror or str(error))
            self._is_disk_full |= error.errno in _DISK_IS_FULL

    def _steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Removing comes first, since that makes room, and frees a name that differs only in case."""
        changes, sources = self._planned.changes, set(self._moves.values())
        for raw_path, mode in sorted(self._planned.folder_modes.items()):
            yield (path := os.fsdecode(raw_path)), partial(self._open_up, path, mode)
        holding_sources = {path[:at] for path in sources for at, character in enumerate(path) if character == "/"}
        going = [each.path for each in reversed(changes) if _must_go(each) and each.path not in sources]
        yield from ((path, partial(self._remove, path)) for path in going if path not in holding_sources)
        coming = [(each.path, each.after) for each in changes if each.after]
        yield from ((path, partial(self._make_folder, path, new)) for path, new in coming if new.is_folder)
        yield from ((path, partial(self._move, path, new)) for path, new in coming if path in self._moves)
        yield from ((path, partial(self._remove, path)) for path in going if path in holding_sources)
        written = [(path, new) for path, new in coming if not new.is_folder and path not in self._moves]
        # Without its HEAD a repository is none yet, so that a second run may still fill in its index and refs.
        written.sort(key=lambda each: (True, -len(each[0])) if each[0].endswith("/HEAD") else (False, 0))
        yield from ((path, partial(self._write, path, new)) for path, new in written)

    def _open_up(self, path: str, final_mode: int) -> None:
        if (old := self._now.get(path, Entry(final_mode))) and old.is_folder:
            with parent_of(path) as (fd, name):
                _require(fd, name, old)
                set_mode(fd, name, final_mode | stat.S_IRWXU)
            if path in self._now:
                self._now[path] = Entry(final_mode)

    def _remove(self, path: str) -> None:
        old = self._now[path]
        with parent_of(path) as (fd, name):
            if old and old.is_folder:
                os.rmdir(name, dir_fd=fd)
            else:
                _require(fd, name, old)
                os.unlink(name, dir_fd=fd)
        self._now[path] = None

    def _make_folder(self, path: str, new: Entry) -> None:
        if not ((old := self._now[path]) and old.is_folder):
            with parent_of(path) as (fd, name):
                os.mkdir(name, stat.S_IRWXU, dir_fd=fd)
                self._now[path] = new
                set_mode(fd, name, new.mode | stat.S_IRWXU)

    def _move(self, path: str, new: Entry) -> None:
        source = self._moves[path]
        with parent_of(source) as (source_fd, source_name), parent_of(path) as (fd, name):
            _require(source_fd, source_name, new)
            _require(fd, name, None)
            try:
                os.rename(source_name, name, src_dir_fd=source_fd, dst_dir_fd=fd)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                self._write(path, new)
                self._place_drafts()
                if path not in self.failures:
                    self._remove(source)
                return
        self._now[path], self._now[source] = new, None

    def _write(self, path: str, new: Entry) -> None:
        with parent_of(path) as (fd, name):
            if (old := self._now[path]) and _needs_only_mode(fd, name, old, new):
                _require(fd, name, old)
                set_mode(fd, name, new.mode)
                self._now[path] = new if new.digest else entry_in(fd, name)
                return
            if len(self._drafts) == _DRAFTS_AT_ONCE:
                self._place_drafts()
            try:
                draft = self._draft(fd, name, new)
            except OSError as error:
                if error.errno not in _DISK_IS_FULL or not self._drafts:
                    raise
                self._place_drafts()  # The files that they replace make room.
                draft = self._draft(fd, name, new)
        self._drafts.append((path, new, draft, self._syncing.submit(draft.sync)))

    def _draft(self, fd: int, name: str, new: Entry) -> Draft:
        return Draft(fd, name, f"{self._planned.draft_prefix}{len(self._drafts)}.tmp", self._content_of(new), new)

    def _place_drafts(self) -> None:
        while self._drafts:
            path, new, draft, synced = self._drafts[0]
            with self._noting_failure(path):
                synced.result()
                if draft.name == "HEAD" and any(within(each, os.path.dirname(path)) for each in self.failures):
                    raise OSError(errno.EAGAIN, "it waits for the rest of the repository")
                _require(draft.folder, draft.name, old := self._now[path])
                draft.take_place(replaces=old is not None)
                self._now[path] = new
            self._drafts.pop(0)[2].close()


def _must_go(change: Change) -> bool:
    """A file or link is replaced by another in one step."""
    before, after = change.before, change.after
    return before is not None and (after is None or before.is_folder != after.is_folder)


def _require(fd: int, name: str, expected: Entry | None) -> None:
    found = entry_in(fd, name)
    # Reading a large file takes time, in which it may be written to.
    is_settled = found is None or found.is_folder or os.lstat(name, dir_fd=fd).st_ctime_ns == found.changed_ns
    if not (is_same(found, expected) and is_settled):
        raise OSError(errno.EBUSY, "it changed while the undo was under way")


def _needs_only_mode(fd: int, name: str, old: Entry, new: Entry) -> bool:
    """A file with several names is written anew where that can be done, since all its names share one mode."""
    return has_same_content(old, new) and (bool(new.unsaved) or os.lstat(name, dir_fd=fd).st_nlink == 1)
