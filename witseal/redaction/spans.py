"""Ranges of a text, which is how the finders report secrets, and their replacement by the marker."""

import re
from collections.abc import Iterator

from witseal.redaction.names import MARKER

Span = tuple[int, int]
Found = tuple[int, int, str]  # A span, and the name that it was assigned to, or "".

_LINE = re.compile(r"[^\r\n]+")


def positions(text: str, wanted: str) -> Iterator[int]:
    """Where each occurrence of `wanted` starts."""
    start = text.find(wanted)
    while start >= 0:
        yield start
        start = text.find(wanted, start + len(wanted))


def occurrences(text: str, wanted: str) -> list[Span]:
    return [(start, start + len(wanted)) for start in positions(text, wanted)]


def within_lines(text: str, spans: list[Span]) -> list[Span]:
    """Split ranges at line ends, and leave those ends out."""
    return [line.span() for start, end in spans for line in _LINE.finditer(text, start, end)]


def with_markers(text: str, spans: list[Span], start: int, end: int) -> str:
    """`text[start:end]` with one marker for each run of spans that overlap or touch."""
    pieces: list[str] = []
    position = start
    for first, last in sorted(spans):
        if last <= position or first >= end or start >= end:
            continue
        if first > position or not pieces:
            pieces += (text[position:first], MARKER)
        position = last
    pieces.append(text[position:end])
    return "".join(pieces)
