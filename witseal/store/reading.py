"""Read a chain as it stood at one moment, without writing anything."""

import fcntl
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec

from witseal.evidence.anchor import Anchor
from witseal.store import files
from witseal.store.chain import Link, parse_link
from witseal.store.head import HEAD_BYTES, parse_head
from witseal.store.layout import DataDir

Progress = Callable[[int, int], None]  # Bytes done, of how many.

_BUFFER_BYTES = 2**18


class _Window(io.RawIOBase):
    """The first `size` bytes of an open file, with a position of its own."""

    def __init__(self, fd: int, size: int, progress: Progress | None) -> None:
        self._fd, self._size, self._progress, self._at = fd, size, progress, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(self._size - self._at, 0)]
        read = os.preadv(self._fd, [wanted], self._at) if wanted else 0
        self._at += read
        if self._progress:
            self._progress(self._at, self._size)
        return read


def window(fd: int, size: int, progress: Progress | None = None) -> BinaryIO:
    return io.BufferedReader(_Window(fd, size, progress), _BUFFER_BYTES)


@dataclass
class ChainView:
    """Whole lines of one chain. It holds the file open, so later appends and rotations do not show."""

    data_dir: DataDir
    segment: str
    path: str
    is_v01: bool
    file: BinaryIO  # Empty if the chain is missing.
    size: int = 0
    unfinished: bytes = b""  # What follows the last LF.
    recorded_head: Anchor | None = None

    def __enter__(self) -> "ChainView":
        return self

    def __exit__(self, *error: object) -> None:
        self.file.close()

    def open(self, progress: Progress | None = None) -> BinaryIO:
        return window(self.file.fileno(), self.size, progress)

    def read(self, offset: int, size: int) -> bytes:
        """Read bytes of the chain's file, even those that were appended after this view was taken."""
        return os.pread(self.file.fileno(), size, offset)

    def lines_backward(self) -> Iterator[bytes]:
        return (line for _, line in files.lines_backward(self.file.fileno(), self.size))

    def offset_of(self, sequence: int) -> int:
        """Where the first event with this sequence or a later one starts, by bisection."""
        low, high = 0, self.size
        while low < high:
            start, _ = next(files.lines_backward(self.file.fileno(), (low + high) // 2 + 1))
            end, event = self._next_event(start)
            if event is not None and event.sequence < sequence:
                low = end
            else:
                high = start
        return low

    def _next_event(self, offset: int) -> tuple[int, Link | None]:
        with self.open() as file:
            file.seek(offset)
            event = next(filter(None, map(parse_link, file)), None)
            return file.tell(), event


def view_chain(data_dir: DataDir, segment: str) -> ChainView:
    """Our chain, or the log of the TypeScript WitSeal where there is only that. Raises StorageError."""
    ours = any(map(os.path.lexists, (data_dir.chain(segment), data_dir.head(segment))))
    theirs = any(map(os.path.lexists, (data_dir.v01_log(segment), data_dir.v01_head(segment))))
    try:
        return _view_v01(data_dir, segment) if theirs and not ours else _view_ours(data_dir, segment)
    except OSError as error:
        raise files.storage_error("read the chain", error) from None


def _open_or_empty(path: str) -> BinaryIO:
    try:
        return open(path, "rb", buffering=0)
    except FileNotFoundError:
        return open(os.devnull, "rb", buffering=0)


def _take(data_dir: DataDir, segment: str, path: str, head: Anchor | None, *, is_v01: bool) -> ChainView:
    file = _open_or_empty(path)
    taken = ChainView(data_dir, segment, path, is_v01, file, os.fstat(file.fileno()).st_size, recorded_head=head)
    last = next(taken.lines_backward(), b"\n")
    if not last.endswith(b"\n"):
        taken.size -= len(last)
        taken.unfinished = last
    return taken


def _view_ours(data_dir: DataDir, segment: str) -> ChainView:
    with _open_or_empty(data_dir.head(segment)) as head_file:
        if head_file.name != os.devnull:
            files.lock(head_file.fileno(), fcntl.LOCK_SH)
        head = parse_head(head_file.read(HEAD_BYTES))
        anchor = Anchor(head.sequence, head.event_hash, "its recorded head") if head else None
        return _take(data_dir, segment, data_dir.chain(segment), anchor, is_v01=False)


class _V01Head(msgspec.Struct):
    sequence: int
    head: str


def _view_v01(data_dir: DataDir, segment: str) -> ChainView:
    try:
        head = msgspec.json.decode(files.read_if_present(data_dir.v01_head(segment)) or b"", type=_V01Head)
        anchor = Anchor(head.sequence, head.head, "its recorded head")
    except (msgspec.DecodeError, UnicodeDecodeError):
        anchor = None
    return _take(data_dir, segment, data_dir.v01_log(segment), anchor, is_v01=True)
