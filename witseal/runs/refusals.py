"""Answer and record the calls with which a process would reach beyond its run. seccomp.py says which are held."""

import errno
import fcntl
import os
import signal
import socket
import struct
from collections.abc import Mapping
from contextlib import suppress

from witseal.process import seccomp
from witseal.process.file_calls import FILE_CALLS
from witseal.process.held_calls import HeldCall
from witseal.runs.lineage import Lineage
from witseal.runs.recording import Batch
from witseal.runs.relay import InnerNetwork
from witseal.runs.writes import Refused

_MAX_OUTSIDERS = 400  # The filter has room for no more.
_GROUP = 2  # Among the fields of /proc/PID/stat that follow the name.
_TRIED = {
    "clone": "making a user namespace",
    "unshare": "making a user namespace",
    "setns": "entering a namespace",
    "umount2": "unmounting",
    "ioctl": "pushing keys into the terminal",
}


def outsiders() -> dict[int, str]:
    """The names of the user's newest processes, by their ids. They are those that a run could be asked to signal."""
    found: dict[int, str] = {}
    for pid in sorted((int(name) for name in os.listdir("/proc") if name.isdigit()), reverse=True):
        with suppress(OSError):
            if pid != os.getpid() and len(found) < _MAX_OUTSIDERS and os.stat(f"/proc/{pid}").st_uid == os.geteuid():
                found[pid] = os.path.basename(os.readlink(f"/proc/{pid}/exe"))  # A thread of the kernel has none.
    return found


class Refusals:
    """`group` is the process group that the run may share with programs outside. Raises OSError."""

    def __init__(
        self,
        inner: InnerNetwork,
        lineage: Lineage,
        batch: Batch,
        outside: Mapping[int, str],
        group: int,
        writes: Refused,
    ) -> None:
        self._inner, self._lineage, self._batch, self._outside, self._group = inner, lineage, batch, outside, group
        self._writes = writes

    def answer(self, call: HeldCall) -> None:
        if call.name in FILE_CALLS:
            with suppress(OSError):
                self._note_refused_writes(call)
            call.let_through()  # The kernel refuses it, with the error that the program expects.
        elif call.name == "kill" and call.integer(0) == 0:
            self._signal_own_group(call)
        elif call.name in seccomp.SIGNALLING or call.name in seccomp.TRACING:
            self._note_if_outside(call, call.integer(seccomp.TRACING.get(call.name, 0)))
            call.let_through()  # The kernel finds no such process.
        elif call.name == "fcntl" or (call.name == "ioctl" and call.integer(1) == seccomp.FIOASYNC):
            self._ask_for_sigio(call)
        elif call.name == "socketpair" and call.integer(0) == socket.AF_UNIX:
            self._give_closed_pair(call)
        else:
            self._note(call, "call", _TRIED.get(call.name) or _socket_kind(call.integer(0)))
            call.end(errno.EPERM)

    def _note_refused_writes(self, call: HeldCall) -> None:
        for path in self._writes.paths_in(call):
            origin = self._lineage.origin_of(call.thread)
            is_own_state = origin and origin.is_client and self._writes.is_part_of_saving(path)
            if not (is_own_state or self._lineage.is_making_a_sandbox(call.thread)):
                self._batch.add_attempt("write", path, origin, self._writes.place_of(path))

    def _give_closed_pair(self, call: HeldCall) -> None:
        """In place of a pair for datagrams, which could send to any socket. This one sends messages only to itself."""
        flags = call.integer(1)
        one, other = self._inner.new_pair(socket.SOCK_SEQPACKET | flags & socket.SOCK_NONBLOCK)
        with one, other:
            numbers = [call.give_descriptor(each.fileno(), flags & os.O_CLOEXEC) for each in (one, other)]
        call.write(call.arguments[3], struct.pack("2i", *numbers))
        call.end(0)

    def _note_if_outside(self, call: HeldCall, pid: int) -> None:
        is_signal = call.name in seccomp.SIGNALLING
        is_only_a_look = is_signal and call.integer(seccomp.SIGNALLING[call.name]) == 0
        if not is_only_a_look and not os.path.exists(f"{self._lineage.proc}/{call.thread}/root/proc/{pid}"):
            self._note(call, "signal" if is_signal else "trace", f"process {pid} ({self._outside[pid]})")

    def _signal_own_group(self, call: HeldCall) -> None:
        """Only its members inside get the signal. No process can come back to that group once it has left."""
        if os.getpgid(call.thread) != self._group:
            call.let_through()
            return
        inner = f"{self._lineage.proc}/{call.thread}/root/proc"
        for name in os.listdir(inner):
            if name.isdigit() and name != "1":
                with suppress(FileNotFoundError, ProcessLookupError):
                    _signal_if_in_outer_group(f"{inner}/{name}", call.integer(1))
        call.end(0)

    def _ask_for_sigio(self, call: HeldCall) -> None:
        """A terminal would send it to whoever is in the foreground. We make the call, so the file cannot be swapped."""
        with open(call.copy_descriptor(call.integer(0)), "rb", buffering=0) as file:
            if file.isatty():
                self._note(call, "call", "having the terminal send signals")
                raise OSError(errno.EPERM, "it is a terminal")
            if call.name == "fcntl":
                fcntl.fcntl(file, fcntl.F_SETFL, call.integer(2))
            else:
                fcntl.ioctl(file, seccomp.FIOASYNC, call.read(call.arguments[2], 4))
        call.end(0)

    def _note(self, call: HeldCall, kind: str, target: str) -> None:
        self._batch.add_attempt(kind, target, self._lineage.origin_of(call.thread))


def _signal_if_in_outer_group(folder: str, number: int) -> None:
    process = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with open(os.open("stat", os.O_RDONLY | os.O_NONBLOCK, dir_fd=process), "rb") as status:
            if status.read(1024).rpartition(b")")[2].split()[_GROUP:][:1] == [b"0"]:  # It has no number inside.
                signal.pidfd_send_signal(process, number)
    finally:
        os.close(process)


def _socket_kind(family: int) -> str:
    if family in (socket.AF_INET, socket.AF_INET6):
        return "making a raw or ICMP socket"
    return "making a Unix datagram socket" if family == socket.AF_UNIX else f"making a socket of family {family}"
