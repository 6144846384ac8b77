"""Carry TCP connections between a run's own network and the machine's. Their bytes are not looked at."""

import errno
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from witseal.process import namespaces, system

T = TypeVar("T")

MAX_THREADS = 2048

_USUAL_PIPE_BYTES, _WIDE_PIPE_BYTES = 2**16, 2**20
# All of a user's pipes share 64 MiB. Once that is spent, every new pipe of theirs is tiny.
_wide_pipes = threading.BoundedSemaphore(16)
_LISTENING = "0A"


def in_thread(work: Callable[..., object], *arguments: Any) -> threading.Thread:
    """Raises OSError if the run has too many connections."""
    if threading.active_count() > MAX_THREADS:
        raise OSError(errno.ENOBUFS, "too many connections")
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise OSError(errno.ENOBUFS, "too many threads") from None
    return thread


class Job(Generic[T]):
    """Work for another thread. concurrent.futures would do, but it loads `logging`, which slows the start of a run."""

    def __init__(self, work: Callable[..., T], *arguments: Any) -> None:
        self._work, self._arguments, self.is_done = work, arguments, threading.Event()
        self._error: BaseException | None = None

    def do(self) -> None:
        try:
            self._result = self._work(*self._arguments)
        except BaseException as error:  # noqa: BLE001 - `result` raises it.
            self._error = error
        self.is_done.set()

    def result(self) -> T:
        self.is_done.wait()
        if self._error:
            raise self._error
        return self._result


def relay(one: socket.socket, other: socket.socket) -> None:
    """Until both directions have ended. It closes both."""
    with one, other, suppress(OSError):
        for each in (one, other):
            each.settimeout(None)
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = in_thread(_pass_on, other, one)
        _pass_on(one, other)
        back.join()


def _pass_on(source: socket.socket, target: socket.socket) -> None:
    try:
        reader, writer = os.pipe()
        with open(reader, "rb", buffering=0), open(writer, "wb", buffering=0):
            _splice(source.fileno(), writer, reader, target.fileno())
        target.shutdown(socket.SHUT_WR)
    except OSError:
        for each in (source, target):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


def _splice(source: int, writer: int, reader: int, target: int) -> None:
    """The kernel moves the bytes through a pipe, with no copy. The pipe is widened once they come in bulk."""
    is_wide = False
    try:
        while size := os.splice(source, writer, _WIDE_PIPE_BYTES):
            if not is_wide and size > _USUAL_PIPE_BYTES // 2 and (is_wide := _wide_pipes.acquire(blocking=False)):
                system.widen_pipe(writer, _WIDE_PIPE_BYTES)
            while size:
                size -= os.splice(reader, target, size)
    finally:
        if is_wide:
            _wide_pipes.release()


def without_pacing(each: socket.socket) -> None:
    """For one on the run's loopback, before it connects. There BBR, a common default, only spends time on timers."""
    with suppress(OSError):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")


def listening_ports(net_folder: str) -> set[int]:
    """Those of TCP, from a `net` folder in /proc."""
    ports: set[int] = set()
    for name in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"{net_folder}/{name}") as table:
            rows = (line.split(None, 4) for line in table)
            ports.update(int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING)
    return ports


class InnerNetwork:
    """Makes sockets in the run's network. A thread of its own stays there, since none could come back."""

    def __init__(self, namespace_fd: int, proc: str) -> None:
        self._jobs: SimpleQueue[Job[Any]] = SimpleQueue()
        in_thread(self._do_jobs)
        self._there(namespaces.join_network, namespace_fd)
        self._net_folder = f"{proc}/self/task/{self._there(threading.get_native_id)}/net"
        self._published: dict[int, socket.socket] = {}

    def new_socket(self, family: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        return self._there(socket.socket, family, kind)

    def new_pair(self, kind: int) -> tuple[socket.socket, socket.socket]:
        return self._there(socket.socketpair, socket.AF_UNIX, kind)

    def listens_on(self, port: int) -> bool:
        return port in self._published or port in listening_ports(self._net_folder)

    def publish(self, family: int, address: str, port: int) -> None:
        """Let the user's browser reach a server inside, as a sign-in needs: on loopback, if the port is free."""
        with suppress(OSError):
            outer = socket.create_server(("127.0.0.1", port))
            self._published[port] = outer
            in_thread(self._accept, outer, family, (address, port))

    def withdraw_closed(self) -> None:
        for port in self._published.keys() - listening_ports(self._net_folder) if self._published else ():
            with suppress(OSError):
                self._published.pop(port).shutdown(socket.SHUT_RDWR)  # Which ends its `accept`.

    def _there(self, work: Callable[..., T], *arguments: Any) -> T:
        self._jobs.put(job := Job(work, *arguments))
        return job.result()

    def _do_jobs(self) -> None:
        while True:
            self._jobs.get().do()

    def _accept(self, outer: socket.socket, family: int, server: tuple[str, int]) -> None:
        with outer, suppress(OSError):
            while True:
                in_thread(self._pass_in, outer.accept()[0], family, server)

    def _pass_in(self, visitor: socket.socket, family: int, server: tuple[str, int]) -> None:
        with visitor, suppress(OSError), self.new_socket(family) as inner:
            without_pacing(inner)
            inner.connect(server)
            relay(visitor, inner)
