"""Which socket files belong to servers inside a run. A read-only mount keeps nobody from connecting to the others."""

import ctypes
import fcntl
import os
import socket
import struct
import threading
from contextlib import suppress

from witseal.process.namespaces import checked, libc

_OPEN_ITS_FILE = 0x89E0  # SIOCUNIXFILE
_AT_EMPTY_PATH, _ATTRIBUTES_OFFSET, _MOUNT_ROOT = 0x1000, 8, 0x2000  # For statx.


def is_mounted_by_itself(fd: int) -> bool:
    """Whether a sandbox was given this very file, and not only a folder that holds it."""
    found = ctypes.create_string_buffer(256)
    checked(libc.statx(fd, b"", _AT_EMPTY_PATH, 0, found), "look at a socket")
    return bool(struct.unpack_from("=Q", found, _ATTRIBUTES_OFFSET)[0] & _MOUNT_ROOT)


def has_abstract_socket(net_folder: str, name: bytes) -> bool:
    """Whether the network with this folder in /proc has one of this name."""
    with open(f"{net_folder}/unix", "rb") as table:
        return b" %b\n" % name in table.read()


class InnerSockets:
    """It may be shared between threads."""

    def __init__(self) -> None:
        # Each file with its server's network. It is kept open, so that no other file can get its number.
        self._files: dict[tuple[int, int], tuple[int, bytes]] = {}
        self._lock = threading.Lock()

    def note(self, server: socket.socket, network: bytes) -> None:
        """For one that is about to listen."""
        with self._lock, suppress(FileNotFoundError):  # An abstract one has no file, and only the run can reach it.
            for removed in [key for key, (fd, _) in self._files.items() if not os.fstat(fd).st_nlink]:
                os.close(self._files.pop(removed)[0])
            status = os.fstat(fd := fcntl.ioctl(server, _OPEN_ITS_FILE))
            if self._files.setdefault((status.st_dev, status.st_ino), (fd, network))[0] != fd:
                os.close(fd)

    def network_of(self, status: os.stat_result) -> bytes | None:
        """None if no server inside has this file."""
        return self._files.get((status.st_dev, status.st_ino), (-1, None))[1]
