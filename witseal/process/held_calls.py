"""System calls that a seccomp filter holds until we answer them, and what can be learnt of their process."""

import ctypes
import errno
import fcntl
import os
import select
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress

from witseal.process import seccomp
from witseal.process.namespaces import checked, libc

_RECEIVE, _SEND, _IS_VALID, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_ADD_DESCRIPTOR = 0x40182103
_NOTIFICATION, _RESPONSE = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
NOTICE_BYTES = _NOTIFICATION.size
_CONTINUE = _WAKE_ON_THE_SAME_PROCESSOR = 1
_PIDFD_GETFD = 438
_PAGE_BYTES, _SHORT_PATH_BYTES = 4096, 512
# The kernel's own limits.
_MAX_STRING_BYTES, _MAX_ARGUMENT_BYTES = 2**17, 6 * 2**20

_Span = ctypes.c_size_t * 2


class Listener:
    """`process_of` gives the id of a thread's process."""

    def __init__(self, fd: int, process_of: Callable[[int], int]) -> None:
        self.fd, self.process_of = fd, process_of
        self._names = {number: name for name, number in seccomp.native_calls().items()}
        with suppress(OSError):  # It only saves time, and needs Linux 6.6.
            fcntl.ioctl(fd, _SET_FLAGS, _WAKE_ON_THE_SAME_PROCESSOR)

    def receive(self) -> bytes | None:
        """Wait for the notice of a call. None if the call was given up meanwhile."""
        try:
            return fcntl.ioctl(self.fd, _RECEIVE, bytes(NOTICE_BYTES))
        except (FileNotFoundError, InterruptedError):
            return None

    def call_in(self, notice: bytes) -> "HeldCall":
        """Any process that has the listener can answer it."""
        return HeldCall(self, *self.fields_of(notice))

    def fields_of(self, notice: bytes) -> tuple[int, int, str, Sequence[int]]:
        """The id of the call, its thread, its name and its arguments."""
        fields = _NOTIFICATION.unpack(notice)
        return fields[0], fields[1], self._names[fields[3]], fields[6:]

    def answer(self, call_id: int, error_number: int = 0, flags: int = _CONTINUE) -> None:
        """By default the call goes on."""
        try:  # `suppress` would slow down every write of a run.
            fcntl.ioctl(self.fd, _SEND, _RESPONSE.pack(call_id, 0, -error_number, flags))
        except FileNotFoundError:
            pass  # The process was killed meanwhile.

    def is_unused(self) -> bool:
        """Whether no process has the filter any more."""
        waiting = select.poll()
        waiting.register(self.fd, select.POLLHUP)
        return any(events & select.POLLHUP for _, events in waiting.poll(0))


class HeldCall:
    """Its methods raise OSError with the number that the call itself would fail with."""

    def __init__(self, listener: Listener, call_id: int, thread: int, name: str, arguments: Sequence[int]) -> None:
        self._listener, self._id = listener, call_id
        self.thread, self.name, self.arguments = thread, name, arguments
        self._pages: dict[int, bytes] = {}

    def let_through(self) -> None:
        """The kernel reads the arguments anew, and another thread may have changed them."""
        self._listener.answer(self._id)

    def end(self, error_number: int) -> None:
        """End the call without running it. With 0 it has succeeded."""
        self._listener.answer(self._id, error_number, 0)

    def integer(self, position: int) -> int:
        return ctypes.c_int(self.arguments[position]).value

    def read(self, address: int, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        ours, theirs, one = _Span(ctypes.addressof(buffer), size), _Span(address, size), ctypes.c_ulong(1)
        if libc.process_vm_readv(self.thread, ours, one, theirs, one, ctypes.c_ulong(0)) != size:
            raise OSError(errno.EFAULT, "its memory cannot be read")
        return buffer.raw

    def write(self, address: int, content: bytes) -> None:
        buffer = ctypes.create_string_buffer(content, size := len(content))
        ours, theirs, one = _Span(ctypes.addressof(buffer), size), _Span(address, size), ctypes.c_ulong(1)
        if libc.process_vm_writev(self.thread, ours, one, theirs, one, ctypes.c_ulong(0)) != size:
            raise OSError(errno.EFAULT, "its memory cannot be written")

    def string(self, address: int) -> bytes:
        found = b""
        while len(found) < _MAX_STRING_BYTES:
            start, page = self._page_of(address + len(found))
            if (end := page.find(b"\0", start)) >= 0:
                return found + page[start:end]
            found += page[start:]
        raise OSError(errno.E2BIG, "an argument is too long")

    def strings(self, address: int) -> list[bytes]:
        """Those of a list of pointers that ends with a null one."""
        found: list[bytes] = []
        room = _MAX_ARGUMENT_BYTES
        while address:
            start, page = self._page_of(address)
            raw = page[start : start + 8] if start + 8 <= _PAGE_BYTES else self.read(address, 8)
            if not (pointer := int.from_bytes(raw, "little")):
                break
            found.append(self.string(pointer))
            address, room = address + 8, room - len(found[-1]) - 9
            if room < 0:
                raise OSError(errno.E2BIG, "the arguments are too long")
        return found

    def copy_descriptor(self, fd: int) -> int:
        """Our own descriptor of a file that the process has open."""
        process = os.pidfd_open(self._listener.process_of(self.thread))
        try:
            fcntl.ioctl(self._listener.fd, _IS_VALID, struct.pack("=Q", self._id))  # Its id is not another's by now.
            return checked(libc.syscall(_PIDFD_GETFD, process, fd, 0), "copy a descriptor")
        finally:
            os.close(process)

    def give_descriptor(self, fd: int, flags: int) -> int:
        """Its number in the process. `flags` may have O_CLOEXEC."""
        return int(
            fcntl.ioctl(self._listener.fd, _ADD_DESCRIPTOR, bytearray(struct.pack("=Q4I", self._id, 0, fd, 0, flags)))
        )

    def tell(self, text: str) -> None:
        """Write on the process's own stderr, if that takes it at once."""
        with suppress(OSError), open(self.copy_descriptor(2), "wb", buffering=0) as stderr:
            waiting = select.poll()
            waiting.register(stderr, select.POLLOUT)
            if waiting.poll(0):
                stderr.write(text.encode(errors="backslashreplace")[: select.PIPE_BUF])

    def _page_of(self, address: int) -> tuple[int, bytes]:
        start = address % _PAGE_BYTES
        if (first := address - start) not in self._pages:
            self._pages[first] = self.read(first, _PAGE_BYTES)
        return start, self._pages[first]


class PathReader:
    """A quicker `HeldCall.string` for short paths, with one buffer. It is for one thread."""

    def __init__(self) -> None:
        self._buffer = ctypes.create_string_buffer(_SHORT_PATH_BYTES)
        self._theirs, one = _Span(0, _SHORT_PATH_BYTES), ctypes.c_ulong(1)
        ours = _Span(ctypes.addressof(self._buffer), _SHORT_PATH_BYTES)
        self._spans = (ours, one, self._theirs, one, ctypes.c_ulong(0))

    def read(self, thread: int, address: int) -> bytes | None:
        """None if it is long, or cannot be read."""
        self._theirs[0] = address
        size = libc.process_vm_readv(thread, *self._spans)  # It stops where the memory ends.
        path: bytes = self._buffer.value
        return path if len(path) < size else None
