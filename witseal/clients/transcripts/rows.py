"""The rows of a transcript, one at a time, and a count of what could not be read."""

import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO, cast

import msgspec
import zstandard

from witseal.errors import EvidenceError
from witseal.evidence.parsing import BOM
from witseal.streaming.json_stream import JsonStream
from witseal.text import has_too_many_values

Row = dict[str, Any]

MAX_ROW_BYTES = 16 * 2**20
# A file that names no session within so many lines or bytes is no transcript, and is not read to its end.
MAX_OPENING_LINES, MAX_OPENING_BYTES = 1000, 4 * MAX_ROW_BYTES
_LONG_ROW_BYTES = 2**20
_BUFFER_BYTES = 2**18
_MAX_NAMED = 20
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_decode_row = msgspec.json.Decoder(Row).decode


@dataclass
class Skipped:
    """What was passed over. Rows that are known to say nothing of a turn, such as token counts, are not counted."""

    unknown_rows: Counter[str] = field(default_factory=Counter)  # By their type.
    unreadable_rows: int = 0
    oversized_rows: int = 0
    torn_last_lines: int = 0
    oversized_replies: int = 0
    other_files: int = 0  # They are JSON Lines, and hold no session.
    unreadable_files: dict[str, str] = field(default_factory=dict)  # Why, by path.
    witnessed_sessions: int = 0
    witnessed_calls: int = 0

    def add(self, other: "Skipped") -> None:
        for kind, number in other.unknown_rows.items():
            self.add_unknown(kind, number)
        self.unreadable_rows += other.unreadable_rows
        self.oversized_rows += other.oversized_rows
        self.torn_last_lines += other.torn_last_lines
        self.unreadable_files |= other.unreadable_files

    def add_unknown(self, kind: str, number: int = 1) -> None:
        is_named = kind[:40] in self.unknown_rows or len(self.unknown_rows) < _MAX_NAMED
        self.unknown_rows[kind[:40] if is_named else "others"] += number


def read_rows(
    path: str, skipped: Skipped, advance: Callable[[int], None] | None = None, *, only_opening: bool = False
) -> Iterator[Row]:
    """`advance` is told how many more bytes of the file have been read. A file that fails is noted in `skipped`."""
    try:
        with _open(path) as stored, _unpacked(stored) as file:
            position, read_line = 0, _opening_of(file) if only_opening else file.readline
            for row in _rows_of_document(file, path) if _is_one_document(file) else _rows_of_lines(read_line, skipped):
                yield row
                if advance:
                    advance(stored.tell() - position)
                    position = stored.tell()
    except (OSError, EOFError, zlib.error, zstandard.ZstdError, EvidenceError) as error:
        skipped.unreadable_files[path] = getattr(error, "strerror", None) or str(error)


def read_opening_rows(path: str, skipped: Skipped) -> Iterator[Row]:
    """The rows among which a transcript says whose it is."""
    return islice(read_rows(path, skipped, only_opening=True), MAX_OPENING_LINES)


def _open(path: str) -> "io.BufferedReader[Any]":
    return io.BufferedReader(io.FileIO(path), _BUFFER_BYTES)


@contextmanager
def _unpacked(stored: "io.BufferedReader[Any]") -> "Iterator[io.BufferedReader[Any]]":
    magic = stored.peek(4)
    if not magic.startswith((_GZIP, _ZSTANDARD)):
        yield stored
        return
    is_gzip = magic.startswith(_GZIP)
    stream = gzip.open(stored) if is_gzip else zstandard.ZstdDecompressor().stream_reader(stored, 2**16, True)  # noqa: SIM115
    with io.BufferedReader(cast("io.RawIOBase", stream), _BUFFER_BYTES) as file:
        yield file


def _is_one_document(file: "io.BufferedReader[Any]") -> bool:
    """Gemini once kept a session as one JSON object, with its rows under `messages`."""
    first_line = file.peek(1).removeprefix(BOM).lstrip().partition(b"\n")[0]
    return first_line.strip() == b"{" or (b'"projectHash"' in first_line[:512] and b'"messages"' in first_line[:512])


def _rows_of_document(file: BinaryIO, path: str) -> Iterator[Row]:
    document, header = JsonStream(file), {}
    for key in document.keys():  # noqa: SIM118
        if key != "messages":
            header[key] = document.value()
            continue
        yield header if "sessionId" in header else _whole_header(path)
        yield from (row for row, _ in document.items(lambda _: None) if isinstance(row, dict))


def _whole_header(path: str) -> Row:
    """For a document whose keys have been put in another order."""
    with _open(path) as stored, _unpacked(stored) as file:
        document, header = JsonStream(file), {}
        for key in document.keys():  # noqa: SIM118
            if key == "messages":
                document.skip()
            else:
                header[key] = document.value()
    return header


def _opening_of(file: BinaryIO) -> Callable[[int], bytes]:
    """In place of `readline`. The file seems to end after the opening's lines. Raises EvidenceError past its bytes."""
    lines = size = 0

    def read_line(most_bytes: int) -> bytes:
        nonlocal lines, size
        if size > MAX_OPENING_BYTES:
            raise EvidenceError(
                f"it names no session in its first {MAX_OPENING_BYTES >> 20} MiB, "
                f"and the limit of a row is {MAX_ROW_BYTES >> 20} MiB"
            )
        line = file.readline(most_bytes) if lines < MAX_OPENING_LINES else b""
        lines, size = lines + line.endswith(b"\n"), size + len(line)
        return line

    return read_line


def _rows_of_lines(read_line: Callable[[int], bytes], skipped: Skipped) -> Iterator[Row]:
    while line := read_line(MAX_ROW_BYTES + 1):
        if len(line) > MAX_ROW_BYTES or (len(line) > _LONG_ROW_BYTES and has_too_many_values(line.decode("latin-1"))):
            skipped.oversized_rows += 1
            while line and not line.endswith(b"\n"):
                line = read_line(_LONG_ROW_BYTES)
        elif (row := parse_row(line)) is not None:
            del line  # A long row is not held twice while it is recorded.
            yield row
        elif line.strip():
            skipped.unreadable_rows += line.endswith(b"\n")
            skipped.torn_last_lines += not line.endswith(b"\n")


def parse_row(line: bytes) -> Row | None:
    try:
        return _decode_row(line)
    except (ValueError, RecursionError):
        pass
    try:  # A client that cuts text between the halves of an emoji writes JSON which only this parser takes.
        row = json.loads(line.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
