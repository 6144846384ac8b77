"""Take one edit out of a text that has been edited again since: a three-way merge by lines.

rapidfuzz finds what each side did to the lines of the common version. Unlike in git's merge, edits to neighbouring
lines are no conflict, since a person's next edit is so often right beside the agent's. A final newline, and LF or
CRLF throughout, are merged as properties of the whole file. Bytes are never decoded.
"""

import io
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

_MAX_LINE_PAIRS = 400_000_000  # The better matching takes a bit of memory for each pair of lines.
_MAX_CHANGED_LINES_OF_LARGE_FILE = 20_000
_LIKE_PERCENT = 80
_SHORTEST_TELLING_LINE = 4  # `}` and `end` are everywhere.
_MAX_COMPARED_BYTES = 10_000


class MergeConflictError(ValueError):
    """An edit cannot be taken out. The error's text says why, and quotes nothing of the file."""


class _Edit(NamedTuple):
    """These lines take the place of those from `start` to `end` of the common version."""

    start: int
    end: int
    lines: list[bytes]

    @property
    def only_adds(self) -> bool:
        return self.start == self.end


class _Text(NamedTuple):
    lines: list[bytes]  # Each has its end.
    has_final_newline: bool
    is_crlf: bool


def revert_edit(before: bytes, after: bytes, now: bytes) -> bytes:
    """`now`, without the edit that made `after` from `before`. Raises MergeConflictError."""
    if now in (before, after):
        return before
    versions = (before, after, now)
    if any(b"\0" in each for each in versions):
        raise MergeConflictError("it has changed since, and is not text")
    is_uniform = all(each.count(b"\r\n") in (0, each.count(b"\n")) for each in versions)
    old, base, new = (_text(each, is_uniform) for each in versions)
    lines = _merged(base.lines, list(_edits(base.lines, old.lines)), list(_edits(base.lines, new.lines)))
    merged = b"".join(lines)
    if not (old if old.has_final_newline != base.has_final_newline else new).has_final_newline:
        merged = merged.removesuffix(b"\n")
    # A text with no line end says nothing of which kind it uses.
    is_reverted = b"\n" in before and (b"\n" not in now or (b"\n" in after and old.is_crlf != base.is_crlf))
    return merged.replace(b"\n", b"\r\n") if (old if is_reverted else new).is_crlf else merged


def _text(content: bytes, is_uniform: bool) -> _Text:
    is_crlf = is_uniform and b"\r\n" in content
    lines = io.BytesIO(content.replace(b"\r\n", b"\n") if is_crlf else content).readlines()
    if lacks_newline := bool(lines) and not lines[-1].endswith(b"\n"):
        lines[-1] += b"\n"
    return _Text(lines, not lacks_newline, is_crlf)


def _edits(base: list[bytes], other: list[bytes]) -> Iterator[_Edit]:
    """In a form in which the same edit of two sides is equal."""
    edits, at, other_at = [], 0, 0
    for start, other_start, size in _matching_blocks(base, other):
        if (start, other_start) != (at, other_at):
            edits.append(_Edit(at, start, other[other_at:other_start]))
        at, other_at = start + size, other_start + size
    for index, edit in enumerate(edits, 1):
        if len(edit.lines) == edit.end - edit.start:
            yield from (_Edit(number, number + 1, [line]) for number, line in enumerate(edit.lines, edit.start))
        else:
            yield _slid_down(edit, base, edits[index].start - 1 if index < len(edits) else len(base))


def _matching_blocks(base: list[bytes], other: list[bytes]) -> list[tuple[int, int, int]]:
    numbers = dict(zip(base + other, count()))  # rapidfuzz would compare the lines only by their hashes.
    one, two = (list(map(numbers.__getitem__, lines)) for lines in (base, other))
    if len(one) * len(two) <= _MAX_LINE_PAIRS:
        found = Indel.editops(one, two)
    elif (distance := Levenshtein.distance(one, two, score_cutoff=(most := _MAX_CHANGED_LINES_OF_LARGE_FILE))) <= most:
        found = Levenshtein.editops(one, two, score_hint=distance)
    else:
        raise MergeConflictError(f"it has changed since, and over {most:,} of its lines differ")
    return [(block.a, block.b, block.size) for block in found.as_matching_blocks()]


def _slid_down(edit: _Edit, base: list[bytes], limit: int) -> _Edit:
    """Where lines repeat, adding or removing some has the same result at several places. This is the last."""
    start, end, lines = edit
    if edit.only_adds:
        while end < limit and base[end] == lines[(end - start) % len(lines)]:
            end += 1
        turn = (end - start) % len(lines)
        return _Edit(end, end, lines[turn:] + lines[:turn])
    while not lines and end < limit and base[start] == base[end]:
        start, end = start + 1, end + 1
    return _Edit(start, end, lines)


def _merged(base: list[bytes], reverts: list[_Edit], later: list[_Edit]) -> list[bytes]:
    needed, first = [], 0
    for revert in reverts:
        while first < len(later) and later[first].end < revert.start:
            first += 1
        last = first
        while last < len(later) and later[last].start <= revert.end:
            last += 1
        touching = later[first:last]
        if any(_includes(each, revert) for each in touching):
            continue
        if clash := next((each for each in touching if _clashes(revert, each, len(base))), None):
            shift = sum(len(each.lines) - (each.end - each.start) for each in later[: later.index(clash)])
            raise MergeConflictError(f"the same lines were changed again since, at line {clash.start + shift + 1}")
        needed.append(revert)
    lines, at = [], 0
    for edit in sorted([*needed, *later], key=lambda each: each[:2]):
        lines += base[at : edit.start] + edit.lines
        at = max(at, edit.end)
    return lines + base[at:]


def _includes(later: _Edit, revert: _Edit) -> bool:
    """Whether someone has already made this part of the undo."""
    if later == revert:
        return True
    size = len(revert.lines)
    is_put_back = revert.lines in (later.lines[:size], later.lines[-size:])
    return revert.only_adds and is_put_back and bool(_telling(revert.lines))


def _clashes(revert: _Edit, later: _Edit, length: int) -> bool:
    """Whether two edits that overlap or touch are in conflict."""
    if not (revert.lines or later.lines):
        return False  # Both only remove lines.
    if revert.start < later.end and later.start < revert.end:
        return True
    if revert.only_adds and later.only_adds:
        # What was appended since comes after what was there first. Anywhere else the order would be a guess.
        one, two = (b"".join(each.lines)[:_MAX_COMPARED_BYTES] for each in (revert, later))
        if not 0 < revert.start == length or fuzz.ratio(one, two) >= _LIKE_PERCENT:
            return True
    return not _telling(revert.lines).isdisjoint(_telling(later.lines))  # Such a line would be there twice.


def _telling(lines: list[bytes]) -> set[bytes]:
    return {line for line in lines if len(line.strip()) >= _SHORTEST_TELLING_LINE}
