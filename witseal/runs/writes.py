"""Tell which changes to files the kernel is about to refuse, so that they can be recorded.

This only observes. Each call goes on whatever is found here, and the run's mounts and Landlock are what refuse it.
"""

import ctypes
import os
import re
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from witseal.paths import within
from witseal.process import tripwires
from witseal.process.file_calls import ALTERS, AT_FDCWD, FILE_CALLS, MAKES, OPENS, REMOVES, REPLACES, WRITING_FLAGS
from witseal.process.held_calls import HeldCall, PathReader
from witseal.process.namespaces import libc
from witseal.process.view import View, steps_to
from witseal.runs.confining import writable_folders

_AT_NOFOLLOW, _STATX_TYPE, _MOUNT_ROOT = 0x100, 1, 0x2000
_INT_BITS = 2**32 - 1
_ATTRIBUTES_AND_MODE = struct.Struct("=8xQ12xH")  # In a `struct statx`.
_OWN_PROC = re.compile(r"/proc/(?:thread-)?self(?=/|$)")
# Python tries to make these beside each module that it loads. No program loads code from a name of this form.
_BYTECODE_SCRATCH = re.compile(r".*/__pycache__(/[^/]+\.pyc\.[0-9]+)?", re.DOTALL)


class Change(NamedTuple):
    folder: int
    path: bytes
    must_exist: bool | None  # False if it must not, and None if either will do.
    follows_link: bool
    effect: int


def changes_in(call: HeldCall) -> Iterator[Change]:
    """Raises OSError."""
    for effect, path, folder, flags_at in FILE_CALLS[call.name].operands:
        must_exist, follows_link = None if effect == REPLACES else effect != MAKES, False
        if effect == OPENS:
            flags = os.O_CREAT if flags_at is None else call.arguments[flags_at]
            if call.name == "openat2":
                flags = int.from_bytes(call.read(flags, 8), "little")
            if not flags & WRITING_FLAGS:
                return
            must_exist = (False if flags & os.O_EXCL else None) if flags & os.O_CREAT else True
            follows_link = must_exist is not False and not flags & os.O_NOFOLLOW
        elif effect == ALTERS:
            follows_link = flags_at is None or not call.arguments[flags_at] & _AT_NOFOLLOW
        fd = AT_FDCWD if folder is None else call.integer(folder)
        yield Change(fd, call.string(call.arguments[path]), must_exist, follows_link, effect)


class QuickCheck:
    """Passes nearly all changes with three system calls, and leaves the rest to `Refused`. It is for one thread.

    Every write of a run waits for this, so it makes few objects.
    """

    def __init__(self, proc: str) -> None:
        self._proc, self._read_path = os.open(proc, os.O_PATH), PathReader().read
        self._status = ctypes.create_string_buffer(256)

    def passes(self, thread: int, name: str, arguments: Sequence[int]) -> bool:
        for effect, path_at, folder_at, _ in FILE_CALLS[name].operands:
            if (path := self._read_path(thread, arguments[path_at])) is None:
                return False
            if path[:1] == b"/":
                if path == b"/dev/null" and effect == OPENS:
                    continue
                where = b"%d/root%b" % (thread, path.rstrip(b"/"))
            elif folder_at is None or (folder := arguments[folder_at] & _INT_BITS) == AT_FDCWD & _INT_BITS:
                where = b"%d/cwd/%b" % (thread, path.rstrip(b"/"))
            else:
                where = b"%d/fd/%d/%b" % (thread, folder, path.rstrip(b"/"))
            if not os.access(where.rpartition(b"/")[0], os.W_OK, dir_fd=self._proc, effective_ids=True):
                return False
            if effect != MAKES and libc.statx(self._proc, where, _AT_NOFOLLOW, _STATX_TYPE, self._status) == 0:
                attributes, mode = _ATTRIBUTES_AND_MODE.unpack_from(self._status)
                if attributes & _MOUNT_ROOT or (effect in (OPENS, ALTERS) and stat.S_ISLNK(mode)):
                    return False
        return True


class Refused:
    def __init__(self, view: View, proc: str) -> None:
        self._proc, self._writable = proc, writable_folders(view)
        self._writable_files = list(filter(os.path.isfile, self._writable))
        self._guarded = [os.path.realpath(path) for path in (*view.read_only, *view.hidden)]

    def paths_in(self, call: HeldCall) -> list[str]:
        """The real paths that the call may not change. One that would fail outside a run too is left out."""
        found = []
        with suppress(OSError):
            files = _TheirFiles(f"{self._proc}/{call.thread}")
            for change in changes_in(call):
                with suppress(OSError):
                    if change.path and self._is_refused(files, path := files.real_path(change), change):
                        found.append(path)
        return [path for path in found if not _BYTECODE_SCRATCH.fullmatch(path)]

    def is_part_of_saving(self, path: str) -> bool:
        """Whether it is a writable file in a read-only folder, or a lock or a new copy beside one.

        A client tries to save its state by replacing such a file, and then writes it in place.
        """
        return any(f"{path}.".startswith(f"{each}.") for each in self._writable_files)

    def place_of(self, path: str) -> str:
        """The guarded file or folder that holds this path, or else the empty string."""
        return max((each for each in self._guarded if within(path, each)), key=len, default="")

    def _is_refused(self, files: "_TheirFiles", path: str, change: Change) -> bool:
        if _OWN_PROC.match(path):
            return False
        folder = os.path.dirname(path)
        try:
            mode = os.lstat(files.reach(path)).st_mode
        except FileNotFoundError:
            if folder == "/dev/pts":  # The run has its own terminals, and none of the user's.
                return change.effect == OPENS
            return not change.must_exist and files.is_read_only(folder)
        if change.must_exist is False:
            return False
        if change.effect in (REMOVES, REPLACES):
            return files.is_read_only(folder) or files.is_mount_point(path)
        if change.effect == OPENS and stat.S_ISFIFO(mode):  # Here Landlock refuses, and not the mount.
            return files.is_read_only(path) and not any(within(path, each) for each in self._writable)
        if change.effect == OPENS and (stat.S_ISCHR(mode) or stat.S_ISSOCK(mode)):
            return False
        return files.is_read_only(path)


class _TheirFiles:
    """The files as one thread of the run sees them. `own` is its folder in /proc. Raises OSError."""

    def __init__(self, own: str) -> None:
        self._own = own

    def reach(self, path: str) -> str:
        found = _OWN_PROC.match(path)
        return f"{self._own}{path[found.end() :]}" if found else f"{self._own}/root{path}"

    def real_path(self, change: Change) -> str:
        if not (path := os.fsdecode(change.path)).startswith("/"):
            start = "cwd" if change.folder == AT_FDCWD else f"fd/{change.folder}"
            path = os.path.join(os.readlink(f"{self._own}/{start}"), path)
        path, name = (path, "") if change.follows_link else os.path.split(path.rstrip("/"))
        *_, real = steps_to(path, self._is_link, self._read_link)
        return os.path.normpath(os.path.join(real, name))

    def is_read_only(self, path: str) -> bool:
        fd = os.open(self.reach(path), os.O_PATH | os.O_NOFOLLOW)
        try:
            return bool(os.fstatvfs(fd).f_flag & os.ST_RDONLY)
        finally:
            os.close(fd)

    def is_mount_point(self, path: str) -> bool:
        status = ctypes.create_string_buffer(256)
        libc.statx(AT_FDCWD, os.fsencode(self.reach(path)), _AT_NOFOLLOW, _STATX_TYPE, status)
        return bool(_ATTRIBUTES_AND_MODE.unpack_from(status)[0] & _MOUNT_ROOT)

    def _is_link(self, path: str) -> bool:
        """The link that stands for a hidden file counts as that file."""
        return os.path.islink(self.reach(path)) and not self._read_link(path).startswith(tripwires.FOLDER)

    def _read_link(self, path: str) -> str:
        return os.readlink(self.reach(path))
