"""Replies that wait for their check: one file each in `waiting-replies/<segment>/`.

A file is locked by the process that is to check it. One that can be locked has lost that process.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import msgspec

from witseal.store import files
from witseal.store.clock import new_id
from witseal.store.layout import DataDir

_FOLDER = "waiting-replies"
_GIVE_UP_SECONDS = 24 * 3600


class LockedReply(msgspec.Struct, frozen=True):
    """A waiting reply whose lock this process holds, until it leaves the `with`."""

    path: str
    fd: int
    content: bytes

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self.fd)


def add(data_dir: DataDir, segment: str, content: bytes) -> LockedReply:
    """Raises StorageError."""
    path = data_dir.path(_FOLDER, segment, new_id("reply"))
    try:
        fd = files.open_private(path, os.O_RDWR)
        try:
            files.lock(fd)
            files.write_at(fd, content, 0)
        except OSError:
            os.close(fd)
            os.unlink(path)
            raise
    except OSError as error:
        raise files.storage_error("keep the reply", error) from None
    return LockedReply(path, fd, content)


def claim_abandoned(data_dir: DataDir, segment: str) -> list[LockedReply]:
    """Oldest first. One that could not be checked for a day is dropped."""
    claimed = []
    for path, fd in _opened(data_dir, segment):
        # An empty one is about to be locked by its writer, and one without a name has just been checked.
        is_ours = files.try_lock(fd) and (found := os.fstat(fd)).st_nlink
        if is_ours and time.time() - found.st_mtime > _GIVE_UP_SECONDS:
            os.unlink(path)
        elif is_ours and found.st_size:
            claimed.append(LockedReply(path, os.dup(fd), os.pread(fd, found.st_size, 0)))
    return claimed


def wait_for_checks(data_dir: DataDir, segment: str) -> None:
    """Wait for the checks that are under way, so that a reader who comes just after a turn sees their verdicts."""
    with suppress(OSError):
        for _, fd in _opened(data_dir, segment):
            files.lock(fd, fcntl.LOCK_SH)


def _opened(data_dir: DataDir, segment: str) -> Iterator[tuple[str, int]]:
    folder = data_dir.path(_FOLDER, segment)
    for name in files.names_in(folder):
        with suppress(FileNotFoundError), open(f"{folder}/{name}", "rb", buffering=0) as file:
            yield file.name, file.fileno()
