"""Have the kernel say which entries of a tree have changed, so that a look at it need not visit every file.

Linux queues an inotify event before the call that caused it returns, so what `take_changes` leaves out has not
changed. macOS has no such promise. There, and wherever another machine can write too, every file is visited.
"""

import os
import sys
import time
from collections import defaultdict
from contextlib import suppress

from witseal.paths import within

MAX_TREES = 4

_LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")
_SHARE_OF_WATCHES = 4 * MAX_TREES  # Editors and dev servers need the user's watches too.
# A write through a memory map, or through a hard link from outside, has no event.
_TRUSTED_SECONDS = 300


class Watcher:
    """Folders are named as in a snapshot. Raises OSError if this tree cannot be watched."""

    def __init__(self, root: str) -> None:
        if sys.platform != "linux":
            raise OSError("its changes would not be reported in time")
        # Only a resident watches, and these would make every other action a tenth slower.
        import psutil
        from inotify_simple import INotify, flags

        mounts = psutil.disk_partitions(all=True)
        holders = [each for each in reversed(mounts) if within(root, each.mountpoint)]
        if not holders or max(holders, key=lambda each: len(each.mountpoint)).fstype not in _LOCAL_FILE_SYSTEMS:
            raise OSError("another machine may write to it")
        self._flags, self._new_names = flags, flags.MOVED_FROM | flags.MOVED_TO | flags.CREATE
        writes = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.DELETE
        self._mask = writes | self._new_names | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
        with open("/proc/sys/fs/inotify/max_user_watches") as limit:
            self._most_watches = int(limit.read()) // _SHARE_OF_WATCHES
        self._root, self._root_file, self._inotify = root, os.stat(root), INotify()
        self._other_mounts = tuple(
            f"{each.mountpoint[len(root) + 1 :]}/"
            for each in mounts
            if each.mountpoint != root and within(each.mountpoint, root)
        )
        self._folder_of: dict[int, str] = {}
        self.watched: dict[str, int] = {}  # Those whose every change since the last look is reported.
        self._trusted_until = time.monotonic() + _TRUSTED_SECONDS

    def close(self) -> None:
        self._inotify.close()

    def watch(self, folder: str) -> None:
        """Call it before the folder is read."""
        if self.has_room_for(1) and (watch := self.add_watch(folder)) is not None:
            self.note_watch(folder, watch)

    def has_room_for(self, folders: int) -> bool:
        return len(self._folder_of) + folders <= self._most_watches

    def add_watch(self, folder: str) -> int | None:
        """The half of `watch` that a forked process may do for us."""
        if not folder.startswith(self._other_mounts):
            with suppress(OSError):
                return int(self._inotify.add_watch(f"{self._root}/{folder}".rstrip("/"), self._mask))
        return None

    def note_watch(self, folder: str, watch: int) -> None:
        self.watched.pop(self._folder_of.get(watch, folder), None)
        self._folder_of[watch], self.watched[folder] = folder, watch

    def take_changes(self, *, may_check_all: bool) -> dict[str, set[str]]:
        """The names that have changed in each folder since the last call. A folder's own change has the name ""."""
        changes, flags = defaultdict(set), self._flags
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                self.watched.clear()
            elif (folder := self._folder_of.get(event.wd)) is None:
                continue
            elif event.mask & flags.IGNORED:
                self._forget(event.wd)
            else:
                changes[folder].add(event.name)
                if event.mask & flags.ISDIR and event.mask & self._new_names:
                    self._stop_below(f"{folder}{event.name}/")
        if not self._is_same_root() or (may_check_all and time.monotonic() > self._trusted_until):
            self.watched.clear()
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return changes

    def _is_same_root(self) -> bool:
        try:
            earlier, self._root_file = self._root_file, os.stat(self._root)
        except OSError:
            return False
        return os.path.samestat(earlier, self._root_file)

    def _stop_below(self, tree: str) -> None:
        """Stop watching a tree, because its name now means another folder, or none."""
        if tree in self.watched:
            for watch in [watch for watch, folder in self._folder_of.items() if folder.startswith(tree)]:
                self._forget(watch)
                with suppress(OSError):
                    self._inotify.rm_watch(watch)

    def _forget(self, watch: int) -> None:
        if self.watched.get(folder := self._folder_of.pop(watch)) == watch:
            del self.watched[folder]
