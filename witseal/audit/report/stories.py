"""The sessions of a report, turn by turn."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from witseal.audit.filters import EVERYTHING
from witseal.audit.index import scan
from witseal.audit.lines import Lines
from witseal.audit.narrative.outline import outlines_of
from witseal.audit.narrative.reading import Reader
from witseal.audit.narrative.telling import ShownTurn, Title, tell, title_of
from witseal.audit.records import Record
from witseal.evidence.anchor import Anchor
from witseal.evidence.canonical import canonical

_NESTED_MARK = b'"parent_event_id":"'


class SessionStory(NamedTuple):
    session: str
    machine: str
    title: Title
    turns: list[ShownTurn]

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "title": asdict(self.title), "turns": list(map(asdict, self.turns))}


def stories_in(
    chain: Lines, sessions: Sequence[str], witseal: Sequence[str], *, with_content: bool
) -> tuple[list[SessionStory], list[Record]]:
    """The stories, and what they show of the events that ran inside the sessions' actions without naming them."""
    marks = [_NESTED_MARK, *(canonical(session)[:-1] for session in sessions)]
    with scan(_LinesHolding(chain, marks), EVERYTHING) as index:
        reader = Reader(index, witseal, with_content=with_content, recorded_in=chain)
        stories = [
            SessionStory(session, outline.machine, title_of(reader, session, outline.machine), tell(reader, outline))
            for session in sessions
            for outline in outlines_of(index, session)
        ]
        nested = {row.receipt for story in stories for turn in story.turns for row in turn.steps if row.depth}
        others = index.records() if nested else ()
        return stories, [each for each in others if each.receipt in nested and each.session not in sessions]


class _LinesHolding:
    """The lines of a chain that hold any of some bytes. No other is parsed."""

    def __init__(self, chain: Lines, marks: list[bytes]) -> None:
        self._chain, self._marks = chain, marks
        self.at, self.blob = chain.at, chain.blob

    def after(self, position: int) -> Iterator[tuple[int, bytes]]:
        return (each for each in self._chain.after(position) if any(mark in each[1] for mark in self._marks))

    def head(self) -> Anchor | None:
        return None
