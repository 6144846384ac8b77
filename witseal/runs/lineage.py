"""Which start each process of a run comes from. A process that has only forked comes from that of its parent."""

import os
from typing import NamedTuple

from msgspec import Struct

from witseal.runs.open_actions import OpenAction

# A process of nesting.py has this name, and there a descriptor of the `bwrap` that it works for.
# Claude Code tidies up after a sandbox only if its first process has the name too.
WAITER_NAME, CALLER_FD = b"bwrap", 0

_MAX_REMEMBERED = 4096
_MAX_DEPTH = 256
_PARENT, _START_TIME = 1, 19  # Among the fields of /proc/PID/stat that follow the name.


class Origin(Struct, frozen=True):
    """A start, with what it hands down to those below it."""

    pid: int
    argv: tuple[str, ...]
    executable: str
    action_id: str | None  # The action that caused it.
    granted: OpenAction | None = None  # A start above it that a person has approved, with the commands that it names.
    approved_rules: frozenset[str | None] = frozenset()  # A person has answered these for the program itself.
    is_client: bool = False
    is_chore: bool = False


class Process(NamedTuple):
    pid: int
    parent: int
    started: bytes  # It tells two processes that had one id apart.


class Lineage:
    """Raises OSError for a process that is gone."""

    def __init__(self, proc: str) -> None:
        self.proc = proc
        self._origins: dict[tuple[int, bytes], Origin] = {}
        self._prune_at = _MAX_REMEMBERED

    def pid_of(self, thread: int) -> int:
        try:
            os.close(os.pidfd_open(thread))  # Only a process's first thread has one, and this is the quickest test.
        except OSError:
            return self._number(thread, "status", b"Tgid")
        return thread

    def process_of(self, thread: int) -> Process:
        return self._process(self.pid_of(thread))

    def origin_of(self, thread: int) -> Origin | None:
        """None also if the thread is gone."""
        try:
            return self.origin_above(self.process_of(thread))
        except OSError:
            return None

    def origin_above(self, process: Process) -> Origin | None:
        """None for the first process, and for one that lost its parent before it started anything."""
        for _ in range(_MAX_DEPTH):
            if origin := self._origins.get((process.pid, process.started)):
                return origin
            try:
                process = self._process(process.parent)
            except OSError:
                break
        return None

    def is_making_a_sandbox(self, thread: int) -> bool:
        """Whether it is a process of nesting.py, since none of the agent's has a capability."""
        return self._number(thread, "status", b"CapEff", 16) != 0

    def note(self, process: Process, origin: Origin) -> None:
        self._origins[process.pid, process.started] = origin
        if len(self._origins) > self._prune_at:
            alive = set(os.listdir(self.proc))
            self._origins = {key: origin for key, origin in self._origins.items() if str(key[0]) in alive}
            self._prune_at = len(self._origins) + _MAX_REMEMBERED

    def _process(self, pid: int) -> Process:
        name, _, rest = self._read(pid, "stat").rpartition(b")")
        fields = rest.split(None, _START_TIME + 1)
        parent = int(fields[_PARENT])
        if name.endswith(WAITER_NAME) and self.is_making_a_sandbox(pid):
            parent = self._number(pid, f"fdinfo/{CALLER_FD}", b"Pid") or parent
        return Process(pid, parent, fields[_START_TIME])

    def _number(self, pid: int, file: str, key: bytes, base: int = 10) -> int:
        """0 if the file has no such line."""
        return int((self._read(pid, file).partition(b"\n%s:" % key)[2] or b"0").split(None, 1)[0], base)

    def _read(self, pid: int, name: str) -> bytes:
        fd = os.open(f"{self.proc}/{pid}/{name}", os.O_RDONLY)
        try:
            return os.read(fd, 4096)
        finally:
            os.close(fd)
