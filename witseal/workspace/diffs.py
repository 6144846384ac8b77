"""The hunks of a unified diff between two versions of a file, with secrets removed."""

import io
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import accumulate

from witseal.redaction import Redactor

MAX_FILE_BYTES = 2**21
BINARY, TOO_LARGE = "binary", "too large"

_MAX_LINE_PAIRS = 400_000_000  # Comparing takes a bit of memory for each pair of lines that may match.
CONTEXT_LINES = 3
_MARGIN_CHARACTERS = 4096  # Around the hunks, where a key that reaches into them may start.
NO_NEWLINE = "\n\\ No newline at end of file\n"

Opcode = tuple[str, int, int, int, int]


class NoDiffError(ValueError):
    """No diff can be made. The error's text is BINARY or TOO_LARGE."""


class _Matcher(SequenceMatcher[str]):
    """difflib's grouping of hunks over rapidfuzz's matching, since difflib's own can take minutes."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        # It takes as long to load as Python does to start, and most actions need no diff.
        from rapidfuzz.distance import Indel, Postfix, Prefix

        same = min(Prefix.similarity(old, new) + Postfix.similarity(old, new), len(old), len(new))
        if (len(old) - same) * (len(new) - same) > _MAX_LINE_PAIRS:
            raise NoDiffError(TOO_LARGE)
        super().__init__()
        self._blocks = [Match(*block) for block in Indel.editops(old, new).as_matching_blocks()]

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def lines_of(content: bytes, most_bytes: int = MAX_FILE_BYTES) -> list[str]:
    """The lines of a text file, with their ends. Raises NoDiffError."""
    if len(content) > most_bytes:
        raise NoDiffError(TOO_LARGE)
    if b"\0" in content:
        raise NoDiffError(BINARY)
    return split_lines(content.decode("utf-8", "surrogateescape"))


def matching_lines(old: list[str], new: list[str]) -> SequenceMatcher[str]:
    """Raises NoDiffError."""
    return _Matcher(old, new)


def redacted_diff(
    before: bytes,
    after: bytes,
    redactor: Redactor,
    most_characters: int | None = None,
    most_bytes: int = MAX_FILE_BYTES,
) -> str:
    """Empty if they are the same. It is not escaped. Raises NoDiffError."""
    old, new = lines_of(before, most_bytes), lines_of(after, most_bytes)
    hunks = list(matching_lines(old, new).get_grouped_opcodes(CONTEXT_LINES)) if old != new else []
    if not hunks:
        return ""
    if most_characters is not None and sum(map(len, _lines(hunks, old, new))) > most_characters:
        raise NoDiffError(TOO_LARGE)
    (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunks[0][0], hunks[-1][-1]
    known = redactor.secrets()
    shown_old, shown_new = _redacted(old, old_start, old_end, redactor), _redacted(new, new_start, new_end, redactor)
    if redactor.secrets() != known:
        shown_old = _redacted(old, old_start, old_end, redactor)
    for tag, start, end, other_start, _ in (opcode for hunk in hunks for opcode in hunk):
        for at in range(start, end) if tag == "equal" else ():
            if shown_old[at] == old[at]:  # A line may be a secret only by what the new version puts before it.
                shown_old[at] = shown_new[other_start + at - start]
    return "".join(_lines(hunks, shown_old, shown_new))


def redacted_hunks(hunks: str, redactor: Redactor) -> str:
    """For hunks that someone else made. Each version is redacted by itself, without the marks that start the lines."""
    lines = split_lines(hunks)
    shown = list(lines)
    for marks in (" -", " +", " -"):  # The first again, for the secrets that the second has shown.
        places = [at for at, line in enumerate(lines) if line[0] in marks and line[1:]]
        version = [lines[at][1:] for at in places]
        for at, line in zip(places, _redacted(version, 0, len(version), redactor), strict=True):
            if line != lines[at][1:]:
                shown[at] = lines[at][0] + line
    # A hunk's heading may quote a line of the file.
    return "".join(redactor.text(line) if line[0] not in " -+" else line for line in shown)


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Only LF ends a line, as for git."""
    return io.StringIO(text, newline="\n").readlines()


def _redacted(lines: list[str], start: int, end: int, redactor: Redactor) -> list[str]:
    """All the lines, of which those in this range are redacted."""
    if start == end:
        return lines
    offsets = [0, *accumulate(map(len, lines[:end]))]
    first = max(offsets[start] - _MARGIN_CHARACTERS, 0)
    text = "".join(lines)[first : offsets[end] + _MARGIN_CHARACTERS]
    shown = redactor.excerpt(text, offsets[start] - first, offsets[end] - first, keeps_lines=True)
    return [*lines[:start], *split_lines(shown), *lines[end:]]


def _lines(hunks: list[list[Opcode]], old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in hunks:
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = hunk[0], hunk[-1]
        yield f"@@ -{hunk_range(old_from, old_to - old_from)} +{hunk_range(new_from, new_to - new_from)} @@\n"
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from _marked(" " if tag == "equal" else "-", old[old_start:old_end])
            yield from _marked("+", new[new_start:new_end] if tag != "equal" else [])


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    return (mark + line if line.endswith("\n") else mark + line + NO_NEWLINE for line in lines)


def hunk_range(start: int, length: int) -> str:
    """One side of a hunk's `@@` header. `start` counts from 0."""
    return str(start + 1) if length == 1 else f"{start + 1 if length else start},{length}"
