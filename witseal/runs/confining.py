"""The last limits that a process of a run takes on before it starts a program: no capability, and Landlock.

Mounts keep files from being written. Landlock adds named pipes, and a second lock on signals, tracing and mounts.
"""

import os
from contextlib import suppress

from witseal.paths import within
from witseal.process import landlock, namespaces
from witseal.process.sandbox import Sandbox
from witseal.process.view import View


def writable_folders(view: View) -> list[str]:
    """Where Landlock lets a process write. A read-only mount below one of them still holds."""
    return [*map(os.path.realpath, view.writable), *view.private, "/dev", "/proc"]


class Limits:
    """Raises OSError."""

    def __init__(self, view: View) -> None:
        self._writable = writable_folders(view)
        self._sandbox = None
        if (abi := landlock.abi_version()) >= landlock.FIRST_ABI_WITH_MOVES:
            blocked = ["files", "signals"] if landlock.scopes_signals() else ["files"]
            rules = {"writable": self._writable, "readable": ["/"], "hidden": [], "temporary": None}
            self._sandbox = Sandbox({**rules, "blocked": blocked, "abi": abi})

    def extend_to(self, fd: int, path: str, *, is_scratch: bool) -> None:
        """For a mount of a nested sandbox, where the folders that have the run's rules may be absent."""
        if self._sandbox:
            is_open = is_scratch or any(folder == "/" or within(path, folder) for folder in self._writable)
            self._sandbox.grant_open(fd, landlock.READ | landlock.WRITE if is_open else landlock.READ)

    def enter(self) -> None:
        namespaces.keep_only_capabilities()
        landlock.forbid_new_privileges()
        if self._sandbox:
            self._sandbox.enter()


def close_all_but(*kept: int) -> None:
    """The standard streams stay too. A descriptor of a folder or a socket outside would lead out."""
    for fd in map(int, os.listdir("/proc/self/fd")):
        if fd > 2 and fd not in kept:
            with suppress(OSError):
                os.close(fd)
