"""The state of one file, and where its content is held.

A file's change time moves with every write and cannot be set, so a file whose inode and change time are as before
is not read again. One that changed within a clock tick of being read is unsettled, since a second write might leave
the time as it is, and is read again.
"""

import struct
from enum import IntEnum
from typing import NamedTuple

NO_DIGEST = bytes(32)
PACKED = struct.Struct("=QqQI?B32s")

_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000  # For a file system that keeps whole seconds.


class Held(IntEnum):
    """Where the content is, or why it is nowhere. The numbers are stored."""

    SAVED = 0
    IN_GIT = 1
    NO_CONTENT = 2  # A folder.
    TOO_LARGE = 3
    OUT_OF_TIME = 4
    NO_ROOM = 5
    UNREADABLE = 6
    SPECIAL = 7
    NOT_COVERED = 8  # A folder that is not entered.


WHY_UNSAVED: dict[int, str] = {
    Held.TOO_LARGE: "it is larger than the limit for a file",
    Held.OUT_OF_TIME: "the time for saving ran out",
    Held.NO_ROOM: "there was no room for it among the snapshots",
    Held.UNREADABLE: "it could not be read",
    Held.SPECIAL: "it is a pipe, socket or device",
    Held.NOT_COVERED: "snapshots leave out .git, dependencies, build output and large ignored folders",
}


class State(NamedTuple):
    inode: int
    changed_ns: int
    size: int
    mode: int
    is_settled: bool
    held: int
    digest: bytes  # The SHA-256 of the content, or of a link's target. With IN_GIT, the id of the blob.

    @property
    def git_blob(self) -> str:
        """A SHA-1 is padded with zeros."""
        return (self.digest if any(self.digest[20:]) else self.digest[:20]).hex()


def is_settled(changed_ns: int, now_ns: int) -> bool:
    return now_ns - changed_ns > (_TICK_NS if changed_ns % 1_000_000_000 else _COARSE_TICK_NS)
