"""Carry the origin of each line through the versions of a file.

A line keeps its origin when it is reformatted, moved, or removed and put back. That is noted as a `Touch`. It counts
as put back only beside a line that it stood beside before, and never if the agent typed it again.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from witseal.audit.origins.authors import Author
from witseal.audit.origins.pairing import is_distinctive, is_trivial, pair_lines, plain

REFORMATTED, MOVED, RESTORED = "reformatted", "moved", "restored"

_MAX_TOUCHES = 8  # The latest are kept.
_EDGE = "\n"  # The neighbour of the first line and the last.

_Place = tuple[str | None, str, str | None]  # A line between its neighbours. None is any.


class Touch(NamedTuple):
    how: str
    author: Author
    line: str  # As it was afterwards. It is not redacted.


@dataclass(frozen=True, slots=True)
class LineOrigin:
    author: Author
    text: str  # As it was first written. It is not redacted.
    touches: tuple[Touch, ...] = ()

    @property
    def how(self) -> str:
        return self.author.how_it_added(self.text)

    def touched(self, how: str, author: Author, line: str) -> "LineOrigin":
        return replace(self, touches=(*self.touches, Touch(how, author, line))[-_MAX_TOUCHES:])


class Removal(NamedTuple):
    origin: LineOrigin
    author: Author


class Trace:
    def __init__(self, versions: Iterable[tuple[list[str], Author]]) -> None:
        self.lines: list[str] = []
        self.origins: list[LineOrigin] = []  # Of `lines`.
        self._removals: dict[_Place, Removal] = {}
        for lines, author in versions:
            if lines != self.lines:
                self._advance(lines, author)

    def removal_of(self, lines: list[str], at: int, *, anywhere: bool) -> Removal | None:
        """Of a line in any version. With `anywhere`, a long line need not have had the same neighbours."""
        places = list(_places(lines, at))
        wanted = places if anywhere else [place for place in places if place[0] is not None or place[2] is not None]
        return next(filter(None, map(self._removals.get, wanted)), None)

    def _advance(self, new: list[str], author: Author) -> None:
        old, pairing = self.lines, pair_lines(self.lines, new)
        found: dict[int, LineOrigin] = {}
        for at, source in pairing.sources.items():
            # A line that was joined from several is as new as the newest of them.
            origin = max((self.origins[each] for each in source), key=lambda each: each.author.order)
            is_same = len(source) == 1 and old[source[0]] == new[at]
            found[at] = origin if is_same else origin.touched(REFORMATTED, author, new[at])
        moves = _moves(old, new, pairing.removed, pairing.added)
        for at in pairing.added:
            if at in moves:
                found[at] = self.origins[moves[at]].touched(MOVED, author, new[at])
            else:
                found[at] = self._restored(new, at, author) or LineOrigin(author, new[at])
        moved = set(moves.values())
        self._note_removals([at for at in pairing.removed if at not in moved], author)

        origins: list[LineOrigin] = []
        for a, b, length in pairing.runs:
            origins += [found[at] for at in range(len(origins), b)]
            origins += self.origins[a : a + length]
        self.lines, self.origins = new, origins

    def _restored(self, new: list[str], at: int, author: Author) -> LineOrigin | None:
        if not self._removals or author.typed(new[at]):
            return None
        removal = self.removal_of(new, at, anywhere=author.runs_git or author.is_commit)
        # A person who had a line undone, and then has it again, is likelier to have typed it than to have fetched it.
        if removal is None or (removal.author.is_undo and author.action is None and removal.origin.author.action):
            return None
        return removal.origin.touched(RESTORED, author, new[at])

    def _note_removals(self, removed: list[int], author: Author) -> None:
        noted = {}
        for at in removed:
            origin, remover = self.origins[at], author
            last = origin.touches[-1] if origin.touches else None
            # A stash or a checkout brought it back for a while, so whoever removed it before still did.
            if last and last.how == RESTORED and not last.author.is_undo and (author.runs_git or not author.action):
                earlier = self.removal_of(self.lines, at, anywhere=True)
                remover = earlier.author if earlier else author
            noted.update(dict.fromkeys(_places(self.lines, at), Removal(origin, remover)))
        self._removals |= noted


def _places(lines: list[str], at: int) -> Iterator[_Place]:
    """What a line is known by, the surest first."""
    above, below = (plain(lines[each]) if 0 <= each < len(lines) else _EDGE for each in (at - 1, at + 1))
    line = plain(lines[at])
    yield above, line, below
    if not is_trivial(line):
        yield above, line, None
        yield None, line, below
    if is_distinctive(line):
        yield None, line, None


def _moves(old: list[str], new: list[str], removed: list[int], added: list[int]) -> dict[int, int]:
    """For an added line, the removed one that it is. A short line must move with a neighbour, or in a mere sorting."""
    by_text: dict[str, list[int]] = {}
    for at in reversed(removed if added else ()):
        by_text.setdefault(plain(old[at]), []).append(at)
    if not by_text:
        return {}
    is_sorting = sorted(filter(None, (plain(old[at]) for at in removed))) == sorted(
        filter(None, (plain(new[at]) for at in added))
    )
    moves, is_added = {}, set(added)

    def moved_with(source: int, at: int, step: int) -> bool:
        is_there = at + step in is_added and 0 <= source + step < len(old)
        return is_there and not is_trivial(new[at + step]) and plain(old[source + step]) == plain(new[at + step])

    for at in added:
        if sources := by_text.get(plain(new[at])):
            source = sources[-1]
            if is_sorting or is_distinctive(new[at]) or moved_with(source, at, -1) or moved_with(source, at, 1):
                moves[at] = sources.pop()
    return moves
