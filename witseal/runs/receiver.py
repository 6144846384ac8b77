"""The process that takes each held call from the kernel. It lets the harmless writes and sends go on at once, and hands
every other call to the supervisor.

It is a process of its own so that a write never waits for a start to be judged, or for the disk. That also keeps short
the time before a call is taken, in which a signal can interrupt it.
"""

import os
import signal
import socket

from witseal.process import namespaces
from witseal.process.file_calls import FILE_CALLS
from witseal.process.held_calls import NOTICE_BYTES, HeldCall, Listener
from witseal.runs.addresses import stays_inside
from witseal.runs.lineage import Lineage
from witseal.runs.writes import QuickCheck, changes_in


class Receiver:
    """Make it before any thread."""

    def __init__(self, proc: str) -> None:
        self.channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if (pid := os.fork()) == 0:
            try:
                os.closerange(3, theirs.fileno())
                os.closerange(theirs.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
                namespaces.keep_only_capabilities(namespaces.CAP_SYS_PTRACE)
                namespaces.die_with_parent()
                _receive(theirs, proc)
            finally:
                os._exit(0)
        self._pid = pid
        theirs.close()

    def start(self, listener: Listener) -> None:
        socket.send_fds(self.channel, [b"."], [listener.fd])

    def next_notice(self) -> bytes:
        """Empty once the receiver has ended."""
        return self.channel.recv(NOTICE_BYTES)

    def stop(self) -> None:
        os.kill(self._pid, signal.SIGKILL)  # Before Linux 6.11, it would wait for a call for ever.
        os.waitpid(self._pid, 0)


def _receive(supervisor: socket.socket, proc: str) -> None:
    listener, check = Listener(socket.recv_fds(supervisor, 1, 1)[1][0], Lineage(proc).pid_of), QuickCheck(proc)
    while True:
        if (notice := listener.receive()) is None:
            if listener.is_unused():
                return
            continue
        call_id, thread, name, arguments = listener.fields_of(notice)
        if (name in FILE_CALLS and check.passes(thread, name, arguments)) or _is_harmless(listener.call_in(notice)):
            listener.answer(call_id)
        else:
            supervisor.send(notice)


def _is_harmless(call: HeldCall) -> bool:
    try:
        if call.name == "openat2":  # The filter cannot see whether it only reads.
            return not any(changes_in(call))
        return call.name == "sendto" and stays_inside(call)
    except OSError:
        return True  # Its arguments cannot be read, and the kernel will tell it so.
