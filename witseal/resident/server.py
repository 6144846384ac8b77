"""Accept requests, and exit when no longer wanted.

One process supervises, and forks the handlers that serve requests, each one request at a time. Usually there is
one handler. Another is forked whenever all are busy and a caller waits, so a slow request delays no other, and one that
passes its deadline can be killed alone.
"""

import fcntl
import gc
import marshal
import mmap
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec

from witseal import version
from witseal.resident import FOLDER, resident_name
from witseal.resident.client import ACCEPTED, ANSWER, MARKER
from witseal.resident.control import remove_dead_residents
from witseal.resident.requests import MAX_REQUEST_BYTES, Request, parse_request
from witseal.resident.starting import LISTENER_FD, LOCK_FD, remove_socket_and_lock, write_lock_file

IDLE_SECONDS = 600

_MAX_HANDLERS = 64
_LASTING = 0  # The slot of the handler that keeps the warm state. The others are spare.
SPARE_HANDLER_SECONDS = 5  # However busy it is, or steady traffic would keep every one that was ever needed.
_GIVE_WAY_SECONDS = 0.001
_STUCK_SECONDS = 0.25  # A handler that is free, and takes no waiting caller for this long, is not counted on.
_WAIT_BEFORE_FORK_SECONDS = 0.005  # Most requests end sooner than a new handler would be ready.
_LOOK_AROUND_SECONDS = 1.0
_SEND_SECONDS = 5
_LARGE_REQUEST_BYTES = 2**22
_REQUESTS_PER_HANDLER = 20_000


class Connection:
    """The way back to one caller. Its methods raise OSError if the caller has gone."""

    def __init__(self, peer: socket.socket, *, is_spare: bool = False) -> None:
        self._peer = peer
        self.is_spare = is_spare  # Its handler was forked for a busy moment, and will not last.

    def share_marker(self, name: str, fd: int) -> None:
        """Give the caller a copy of an open file, with the lock that is held on it. With -1 it gets only the name."""
        socket.send_fds(self._peer, [message(MARKER, name)], [fd] if fd >= 0 else [])

    def is_open(self) -> bool:
        """Whether the caller is still there."""
        poller = select.poll()
        poller.register(self._peer, select.POLLHUP)
        return not poller.poll(0)

    def answer(self, value: object) -> None:
        """None tells the caller to serve the request itself. The handler may go on working afterwards."""
        self._peer.sendall(message(ANSWER, value))


Handle = Callable[[Request, Connection, str], None]  # The last is the data directory.


def serve(data_dir: str, name: str, handle: Handle) -> None:
    """Run the resident that `starting` has made the socket and the lock for."""
    if name != resident_name():
        return  # We were loaded from another install than the one that started us.
    for fd in (LISTENER_FD, LOCK_FD):
        os.set_inheritable(fd, False)
    _Supervisor(data_dir, name, handle).run()


class _Supervisor:
    def __init__(self, data_dir: str, name: str, handle: Handle) -> None:
        self._data_dir, self._path, self._handle = data_dir, f"{data_dir}/{FOLDER}/{name}", handle
        self._listener = socket.socket(fileno=LISTENER_FD)
        self._listener.setblocking(False)
        self._lock_file = os.fstat(LOCK_FD)
        self._install = _files_of_install()
        self._handlers: dict[int, int] = {}  # Process ids by slot.
        self._is_free = mmap.mmap(-1, _MAX_HANDLERS)  # A byte for each slot, shared with the handlers.
        self._alive_reader, self._alive_writer = os.pipe()  # Handlers see its end, however the supervisor ends.
        self._last_request = memoryview(mmap.mmap(-1, 8)).cast("d")  # Shared with the handlers.
        self._last_request[0] = time.monotonic()

    def run(self) -> None:
        if not self._has_its_files():
            return  # A caller gave up on us while we loaded, and they may be another resident's by now.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        gc.freeze()  # Collecting would copy the memory that the handlers share with us.
        try:
            write_lock_file(self._path, b"%d" % os.getpid())
            self._fork_handler()
            remove_dead_residents(os.path.dirname(self._path))
            while self._is_wanted():
                self._supervise_until(time.monotonic() + _LOOK_AROUND_SECONDS)
        except KeyboardInterrupt:
            pass
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if self._has_its_files():
                remove_socket_and_lock(self._path)
            self._listener.close()
            os.close(self._alive_writer)
            for pid in self._handlers.values():
                os.waitpid(pid, 0)

    def _supervise_until(self, deadline: float) -> None:
        while self._caller_waits(max(deadline - time.monotonic(), 0)) and time.monotonic() < deadline:
            accepted, stuck_at = self._last_request[0], time.monotonic() + _STUCK_SECONDS
            time.sleep(_WAIT_BEFORE_FORK_SECONDS)
            while self._caller_waits(0) and accepted == self._last_request[0]:
                self._forget_ended_handlers()
                if time.monotonic() > stuck_at or not any(self._is_free[slot] for slot in self._handlers):
                    self._fork_handler()
                    break
                time.sleep(_WAIT_BEFORE_FORK_SECONDS)  # A free handler waits for a processor, and so would a new one.

    def _caller_waits(self, seconds: float) -> bool:
        return bool(select.select([self._listener], [], [], seconds)[0])

    def _fork_handler(self) -> None:
        if (slot := next((each for each in range(_MAX_HANDLERS) if each not in self._handlers), None)) is None:
            return
        self._is_free[slot] = True
        if pid := os.fork():
            self._handlers[slot] = pid
            return
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.close(self._alive_writer)
            os.close(LOCK_FD)
            self._serve_requests(slot)
        finally:
            os._exit(0)

    def _forget_ended_handlers(self) -> None:
        for slot, pid in list(self._handlers.items()):
            if os.waitpid(pid, os.WNOHANG)[0]:
                del self._handlers[slot]
                self._is_free[slot] = False

    def _serve_requests(self, slot: int) -> NoReturn:
        """A handler is replaced now and then, and after a large request, which gives its memory back."""
        is_spare, until = slot != _LASTING, time.monotonic() + SPARE_HANDLER_SECONDS
        for _ in range(_REQUESTS_PER_HANDLER):
            self._is_free[slot] = True
            seconds = max(until - time.monotonic(), 0) if is_spare else None
            if seconds == 0 or select.select([LISTENER_FD, self._alive_reader], [], [], seconds)[0] != [LISTENER_FD]:
                break
            if is_spare and self._lasting_handler_takes_it():
                continue
            try:
                peer = self._listener.accept()[0]
            except (BlockingIOError, ConnectionError):
                continue  # Another handler was first.
            self._is_free[slot], self._last_request[0] = False, time.monotonic()
            with peer, suppress(OSError, EOFError, msgspec.DecodeError):
                if self._serve_one(peer, is_spare=is_spare) > _LARGE_REQUEST_BYTES:
                    break
        os._exit(0)

    def _lasting_handler_takes_it(self) -> bool:
        """It goes first if it is free, since it has the warm state."""
        accepted, stuck_at = self._last_request[0], time.monotonic() + _STUCK_SECONDS
        while self._is_free[_LASTING] and accepted == self._last_request[0] and time.monotonic() < stuck_at:
            time.sleep(_GIVE_WAY_SECONDS)
        return accepted != self._last_request[0]

    def _serve_one(self, peer: socket.socket, *, is_spare: bool) -> int:
        """Returns the size of the request."""
        peer.settimeout(_SEND_SECONDS)
        start, fds, _, _ = socket.recv_fds(peer, 4, 1)
        if not proves_write_access(fds, self._lock_file):
            return 0
        size = int.from_bytes(start + receive(peer, 4 - len(start)))
        if size > MAX_REQUEST_BYTES:
            return 0
        request = parse_request(receive(peer, size))
        peer.sendall(message(ACCEPTED, None))  # This fails if the caller has given up, and now serves itself.
        if os.path.exists(version.__file__):
            self._handle(request, Connection(peer, is_spare=is_spare), self._data_dir)
        else:  # Our install was moved a moment ago, so we could not load what we have not needed yet.
            Connection(peer).answer(None)
        return size

    def _is_wanted(self) -> bool:
        self._forget_ended_handlers()
        is_idle = time.monotonic() - self._last_request[0] > IDLE_SECONDS
        return not is_idle and self._has_its_files() and self._install == _change_times(self._install)

    def _has_its_files(self) -> bool:
        try:
            return os.path.samestat(self._lock_file, os.stat(f"{self._path}.lock")) and os.path.exists(
                f"{self._path}.sock"
            )
        except OSError:
            return False


def proves_write_access(fds: list[int], lock_file: os.stat_result) -> bool:
    """It closes them."""
    try:
        return any(
            os.path.samestat(os.fstat(fd), lock_file) and fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
            for fd in fds
        )
    finally:
        for fd in fds:
            os.close(fd)


def _files_of_install() -> dict[str, int | None]:
    ours = (module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] == "witseal")
    return _change_times(dict.fromkeys(filter(None, ours)))


def _change_times(files: dict[str, int | None]) -> dict[str, int | None]:
    """When each file was last changed, or None if it is gone."""
    changed_at: dict[str, int | None] = dict.fromkeys(files)
    for path in files:
        with suppress(OSError):
            changed_at[path] = os.stat(path).st_ctime_ns
    return changed_at


def message(kind: int, value: object) -> bytes:
    body = marshal.dumps((kind, value))  # type: ignore[arg-type]
    return len(body).to_bytes(4) + body


def receive(peer: socket.socket, size: int) -> bytearray:
    received = bytearray(size)
    rest = memoryview(received)
    while rest:
        if not (count := peer.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return received
