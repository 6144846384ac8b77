"""The hunks of a unified diff as values. A line has its LF, unless it is a last line that lacks one."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Indel, Postfix, Prefix

from witseal.redaction import MARKER
from witseal.workspace.diffs import CONTEXT_LINES, NO_NEWLINE, hunk_range, split_lines

_HEADER = re.compile(r"@@ -(\d{1,7})(,\d+)? \+(\d{1,7})(,\d+)? @@")
_MAX_LINE_PAIRS = 2_000_000_000  # Matching takes a bit of memory for each pair of lines.

Row = tuple[str, str]  # A space, `-` or `+`, and the line.


@dataclass(frozen=True)
class Hunk:
    """The starts count from 0. They are None where a transcript gave no line numbers."""

    old_start: int | None
    new_start: int | None
    rows: list[Row]

    @property
    def old(self) -> list[str]:
        return [line for mark, line in self.rows if mark != "+"]

    @property
    def new(self) -> list[str]:
        return [line for mark, line in self.rows if mark != "-"]

    def text(self) -> Iterator[str]:
        if self.old_start is None or self.new_start is None:
            yield "@@\n"
        else:
            yield f"@@ -{hunk_range(self.old_start, len(self.old))} +{hunk_range(self.new_start, len(self.new))} @@\n"
        yield from (mark + line + ("" if line.endswith("\n") else NO_NEWLINE) for mark, line in self.rows)


def parse_hunks(diff: str) -> list[Hunk] | None:
    """None if it holds anything but hunks."""
    found: list[tuple[re.Match[str] | None, list[Row]]] = []
    for line in split_lines(diff):
        if line.startswith("@@"):
            found.append((_HEADER.match(line), []))
        elif found and line[0] in " -+":
            found[-1][1].append((line[0], line[1:]))
        elif found and line[0] == "\\" and (rows := found[-1][1]):
            rows[-1] = rows[-1][0], rows[-1][1].removesuffix("\n")
        else:
            return None
    return [
        Hunk(_start(header[1], header[2]), _start(header[3], header[4]), rows) if header else Hunk(None, None, rows)
        for header, rows in found
    ]


def matching_runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    """Where each run of common lines starts in both, and its length. The last has no lines and marks the ends."""
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    can_match = len(old_middle) * len(new_middle) <= _MAX_LINE_PAIRS
    middle = Indel.editops(old_middle, new_middle).as_matching_blocks() if can_match else []
    runs = [(0, 0, head), *((head + a, head + b, n) for a, b, n in middle), (len(old) - tail, len(new) - tail, tail)]
    return [*(run for run in runs if run[2]), (len(old), len(new), 0)]


def may_be_same(recorded: str, line: str) -> bool:
    """Whether `recorded` is that line, or could be it with secrets removed."""
    if MARKER not in recorded:
        return recorded == line
    start, end = recorded.partition(MARKER)[0], recorded.rpartition(MARKER)[2]
    return line.startswith(start) and line.endswith(end)


def hunks_between(old: list[str], new: list[str]) -> list[Hunk]:
    return _grouped(_rows(old, new, old, new), 0, 0)


class JoinedHunks:
    """The net change of diffs that each start from the version which the one before it left.

    Only the lines that the diffs show are known, so the result never holds more than they do.
    """

    def __init__(self) -> None:
        self._first: list[str | None] = []  # The first version, with None for a line that no diff has shown.
        self._last: list[int | str] = []  # The last version: an index into the first, or a line that was added.

    def add(self, hunks: list[Hunk]) -> bool:
        """False, and nothing is added, if they do not fit the last version."""
        placed = [(hunk.old_start, hunk) for hunk in hunks if hunk.old_start is not None]
        end = 0
        for start, hunk in placed:
            if start < end or not all(self._fits(start + at, line) for at, line in enumerate(hunk.old)):
                return False
            end = start + len(hunk.old)
        if len(placed) != len(hunks):
            return False
        missing = max(end - len(self._last), 0)
        self._last += range(len(self._first), len(self._first) + missing)
        self._first += [None] * missing
        for start, hunk in reversed(placed):
            self._apply(start, hunk)
        return True

    def hunks(self) -> list[Hunk]:
        found: list[Hunk] = []
        old_at = new_at = 0
        unknown = [at for at, cell in enumerate(self._last) if isinstance(cell, int) and self._first[cell] is None]
        for old_end, new_end in [*((int(self._last[at]), at) for at in unknown), (len(self._first), len(self._last))]:
            if old_at < old_end or new_at < new_end:
                found += _grouped(self._rows(range(old_at, old_end), self._last[new_at:new_end]), old_at, new_at)
            old_at, new_at = old_end + 1, new_end + 1
        return found

    def _line(self, cell: int | str) -> str | None:
        return self._first[cell] if isinstance(cell, int) else cell

    def _fits(self, at: int, line: str) -> bool:
        known = self._line(self._last[at]) if at < len(self._last) else None
        return known is None or may_be_same(known, line) or may_be_same(line, known)

    def _apply(self, start: int, hunk: Hunk) -> None:
        cells, at = list[int | str](), start
        for mark, line in hunk.rows:
            if mark == "+":
                cells.append(line)
                continue
            cell, at = self._last[at], at + 1
            # One diff may hide a secret that another did not know for one.
            if self._line(cell) is None or MARKER in line:
                if isinstance(cell, int):
                    self._first[cell] = line
                else:
                    cell = line
            if mark == " ":
                cells.append(cell)
        self._last[start:at] = cells

    def _rows(self, old: range, new: list[int | str]) -> list[Row]:
        # The lines at the edges stay context, since a patch that lacks it is taken to be at the end of the file.
        head = min(Prefix.similarity(list(old), new), CONTEXT_LINES)
        tail = min(Postfix.similarity(list(old[head:]), new[head:]), CONTEXT_LINES)
        old_lines, new_lines = ([self._line(cell) or "" for cell in cells] for cells in (old, new))

        def keys(cells: Sequence[int | str], lines: list[str]) -> list[Hashable]:
            """Two redacted lines that read alike may differ, so each is equal only to itself."""
            return [
                (cell, None) if MARKER in line or not head <= at < len(cells) - tail else line
                for at, (cell, line) in enumerate(zip(cells, lines, strict=True))
            ]

        return _rows(keys(old, old_lines), keys(new, new_lines), old_lines, new_lines)


def _rows(old_keys: Sequence[Hashable], new_keys: Sequence[Hashable], old: list[str], new: list[str]) -> list[Row]:
    rows: list[Row] = []
    old_at = new_at = 0
    for old_start, new_start, length in matching_runs(old_keys, new_keys):
        rows += [("-", line) for line in old[old_at:old_start]] + [("+", line) for line in new[new_at:new_start]]
        old_at, new_at = old_start + length, new_start + length
        rows += [(" ", line) for line in old[old_start:old_at]]
    return rows


def _grouped(rows: list[Row], old_at: int, new_at: int) -> list[Hunk]:
    changed = [at for at, (mark, _) in enumerate(rows) if mark != " "]
    shown = {near for at in changed for near in range(at - CONTEXT_LINES, at + CONTEXT_LINES + 1)}
    hunks = []
    for is_shown, run in groupby(enumerate(rows), lambda each: each[0] in shown):
        hunk = Hunk(old_at, new_at, [row for _, row in run])
        old_at, new_at = old_at + len(hunk.old), new_at + len(hunk.new)
        if is_shown:
            hunks.append(hunk)
    return hunks


def _start(number: str, length: str | None) -> int:
    return int(number) if length == ",0" else max(int(number) - 1, 0)
