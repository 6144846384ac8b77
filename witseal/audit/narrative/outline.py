"""Which turn each action of a session is in. Only the first line of each is read, and none is parsed in full."""

from bisect import bisect, insort
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from witseal.audit.index import Index
from witseal.audit.lines import CollectedLine
from witseal.audit.peeking import peek
from witseal.audit.session_lists import IndexLookup
from witseal.audit.stories import stories_among
from witseal.errors import EvidenceError


class TurnOutline(NamedTuple):
    number: int | None  # As `sessions show` counts. None for the events that come before any turn.
    prompt_event_id: str | None
    positions: list[int]  # Where each of its actions and other events begins.


@dataclass(frozen=True)
class Outline:
    session: str
    machine: str  # In a fleet. Two machines may give their sessions one name.
    turns: list[TurnOutline]

    @property
    def size(self) -> int:
        """The number of actions and other events in all turns."""
        return sum(len(turn.positions) for turn in self.turns)

    @property
    def turn_count(self) -> int:
        return sum(turn.number is not None for turn in self.turns)

    def place_of(self, position: int) -> int | None:
        """How many actions and other events are told before the one that begins there."""
        told = (each for turn in self.turns for each in turn.positions)
        return next((place for place, each in enumerate(told) if each == position), None)

    def start_of(self, number: int) -> int | None:
        """How many are told before a turn."""
        earlier = (len(turn.positions) for turn in self.turns if (turn.number or 0) < number)
        return sum(earlier) if 0 < number <= self.turn_count else None


def outlines_of(index: Index, session: str) -> list[Outline]:
    """By the session's whole id: one for each machine that has it. Raises EvidenceError or StorageError."""
    lines = list(index.first_lines(session))
    try:
        return _outlines(index, session, lines)
    except EvidenceError:
        # A line was damaged since it was indexed. Reading it through the index has the index leave it out.
        index.events_begun_at([position for position, _ in lines])
        return _outlines(index, session, list(index.first_lines(session)))


def _outlines(index: Index, session: str, lines: list[tuple[int, bytes]]) -> list[Outline]:
    by_machine = defaultdict(list)
    for position, line in lines:
        by_machine[line.machine if isinstance(line, CollectedLine) else ""].append((position, line))
    return [Outline(session, machine, _turns(index, own)) for machine, own in sorted(by_machine.items())]


def _turns(index: Index, lines: list[tuple[int, bytes]]) -> list[TurnOutline]:
    whole_id = first.session_id if (first := peek(lines[0][1])) else None  # The index keeps only a long id's start.
    story = stories_among((("", line) for _, line in lines), [whole_id], IndexLookup(index))[whole_id]
    unplaced = {id(line): position for position, line in lines}
    turns = [
        TurnOutline(turn.number, turn.prompt_event_id, [unplaced.pop(id(line)) for line in turn.lines])
        for turn in story.turns
    ]
    return _with_others(turns, list(unplaced.values())) if unplaced else turns


def _with_others(turns: list[TurnOutline], others: list[int]) -> list[TurnOutline]:
    """An event that is of no turn, such as a grant, is told with the latest turn that had begun."""
    starts = [turn.positions[0] for turn in turns]
    turns = [TurnOutline(None, None, []), *turns]
    for position in others:
        insort(turns[bisect(starts, position)].positions, position)
    return [turn for turn in turns if turn.positions]
