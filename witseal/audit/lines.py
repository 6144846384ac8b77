"""Where the lines of a chain come from. The index keeps only their positions."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from witseal.audit.closed_chains import Chains
from witseal.audit.records import Blobs, Record, no_blobs, stored_blobs
from witseal.evidence.anchor import Anchor
from witseal.evidence.events import MAX_EVENT_BYTES
from witseal.evidence.parsing import is_blank, lines
from witseal.evidence.typed.parsing import parse_event
from witseal.store.reading import ChainView, Progress

_USUAL_LINE_BYTES = 8192
_BLOCK_BYTES = 2**15
_POSITIONS_PER_CHAIN = 2**40


class Lines(Protocol):
    """The lines of a chain, by position. A position is any number from 0 that rises along the chain."""

    def after(self, position: int) -> Iterator[tuple[int, bytes]]:
        """Each later line with its position. After -1 come all of them."""

    def at(self, position: int) -> bytes:
        """The line at a position. Empty if there is none."""

    def blob(self, content_hash: str) -> Any:
        """A blob as JSON, or None if it is absent. Raises EvidenceError if it was changed."""

    def head(self) -> Anchor | None:
        """Where the chain is known to have reached."""


class CollectedLine(bytes):
    """A line among those of many chains, so it need not link to the one before it."""

    machine: str
    segment: str
    chain: int


class ClosedLine(bytes):
    """A line of a closed chain that is read beside the open one."""

    segment: str


class Cursor(NamedTuple):
    """The last line that was read. If that position has another line later, the chain was cut or rewritten."""

    position: int = -1
    fingerprint: str = ""

    @classmethod
    def of(cls, position: int, line: bytes) -> "Cursor":
        return cls(position, sha256(line).hexdigest()[:32])

    def is_on(self, chain: Lines) -> bool:
        return self.position < 0 or self == Cursor.of(self.position, chain.at(self.position))


START = Cursor()


class ChainLines:
    """A chain in the data directory. A position is an offset in its file."""

    def __init__(self, chain: ChainView, progress: Progress | None = None) -> None:
        self._chain, self._progress = chain, progress

    def after(self, position: int) -> Iterator[tuple[int, bytes]]:
        offset = 0 if position < 0 else position + len(self.at(position))
        if offset >= self._chain.size:
            return
        with self._chain.open(self._progress) as file:
            file.seek(offset)
            for line in lines(file):
                if not (line[:1] != b"{" and is_blank(line)):
                    yield offset, line
                offset += len(line)

    def at(self, position: int) -> bytes:
        for size in (_USUAL_LINE_BYTES, 2**18, MAX_EVENT_BYTES + 1):
            line, newline, _ = self._chain.read(position, size).partition(b"\n")
            if newline or len(line) < size:
                break
        return line + newline

    def each_at(self, positions: Iterable[int]) -> Iterator[bytes]:
        """As `at`, for rising positions. Lines that lie close together take one read."""
        start, block = 0, b""
        for position in positions:
            if not (end := block.find(b"\n", position - start) + 1):
                start, block = position, self._chain.read(position, _BLOCK_BYTES)
                end = block.find(b"\n") + 1
            yield block[position - start : end] if end else self.at(position)

    def blob(self, content_hash: str) -> Any:
        return stored_blobs(self._chain.data_dir)(content_hash)

    def head(self) -> Anchor | None:
        # A last event that lacks only its newline is not among the lines, and is no cut.
        return None if self._chain.unfinished else self._chain.recorded_head

    def end(self) -> Cursor:
        last = next(self._chain.lines_backward(), b"")
        return Cursor.of(self._chain.size - len(last), last) if last else START


class SegmentLines:
    """Closed chains, oldest first, and then the open one. A rotation moves no line to another position."""

    def __init__(self, chains: Chains, progress: Progress | None = None, closed: Sequence[str] | None = None) -> None:
        """`closed` names the closed chains to read, if not all."""
        self.chains, self._progress = chains, progress
        self._closed = chains.closed if closed is None else closed
        self._open = ChainLines(chains.open, progress)
        self._last_read: ChainView | None = None
        self.blob, self.head = self._open.blob, self._open.head

    def after(self, position: int) -> Iterator[tuple[int, bytes]]:
        first, offset = (0, -1) if position < 0 else divmod(position, _POSITIONS_PER_CHAIN)
        for number in range(first, len(self._closed) + 1):
            for at, line in self._lines_of(number, offset if number == first else -1):
                yield number * _POSITIONS_PER_CHAIN + at, line

    def backward(self) -> Iterator[tuple[int, bytes]]:
        """What `after(-1)` gives, last first."""
        yield from _backward(self.chains.open, len(self._closed))
        for number, name in reversed(list(enumerate(self._closed))):
            with self.chains.read_closed(name) as chain:
                yield from ((at, _closed_line(line, name)) for at, line in _backward(chain, number))

    def at(self, position: int) -> bytes:
        number, offset = divmod(position, _POSITIONS_PER_CHAIN)
        if not 0 <= number < len(self._closed):
            return self._open.at(offset) if number == len(self._closed) else b""
        name = self._closed[number]
        if self._last_read is None or self._last_read.segment != name:
            self.close()
            self._last_read = self.chains.read_closed(name)
        return _closed_line(ChainLines(self._last_read).at(offset), name)

    def each_at(self, positions: Sequence[int]) -> Iterator[bytes]:
        """The line at each position. The positions must rise."""
        first_open = bisect_left(positions, start := len(self._closed) * _POSITIONS_PER_CHAIN)
        yield from map(self.at, positions[:first_open])
        yield from self._open.each_at([position - start for position in positions[first_open:]])

    def close(self) -> None:
        if self._last_read:
            self._last_read.file.close()
            self._last_read = None

    def _lines_of(self, number: int, offset: int) -> Iterator[tuple[int, bytes]]:
        if number == len(self._closed):
            yield from self._open.after(offset)
            return
        with self.chains.read_closed(self._closed[number]) as chain:
            for at, line in ChainLines(chain, self._progress).after(offset):
                yield at, _closed_line(line, chain.segment)


def _backward(chain: ChainView, number: int) -> Iterator[tuple[int, bytes]]:
    position = number * _POSITIONS_PER_CHAIN + chain.size
    for line in chain.lines_backward():
        position -= len(line)
        if line[:1] == b"{" or not is_blank(line):
            yield position, line


def within_its_chain(cursor: Cursor) -> Cursor:
    """Turn a cursor of `SegmentLines` into one of `ChainLines`, for the chain that it points into."""
    return cursor if cursor == START else cursor._replace(position=cursor.position % _POSITIONS_PER_CHAIN)


def closed_chain_of(line: bytes) -> str:
    """The name of the closed chain that a line was read from. Empty for any other line."""
    return line.segment if isinstance(line, ClosedLine) else ""


def _closed_line(line: bytes, segment: str) -> ClosedLine:
    closed = ClosedLine(line)
    closed.segment = segment
    return closed


def read_record(
    line: bytes, position: int, opener_of: Callable[[Record], Record | None] | None = None, blobs: Blobs = no_blobs
) -> Record:
    """Parse a line. Raises EvidenceError if it was changed or is malformed, and NewerFormatError."""
    record = Record(parse_event(line), position, blobs)
    if isinstance(line, CollectedLine):
        record.machine, record.segment, record.scope = line.machine, line.segment, f"{line.chain}/"
    else:
        record.segment = closed_chain_of(line)
    if opener_of and record.action_id != record.event.event_id and (opener := opener_of(record)):
        record.join(opener)
    return record
