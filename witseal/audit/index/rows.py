"""What the index keeps of one event, and the way back from that to the event."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select

from witseal.audit.index.conditions import as_column
from witseal.audit.index.schema import AnyRow, events
from witseal.audit.lines import Lines, read_record
from witseal.audit.records import Record
from witseal.errors import EvidenceError

ROWS = select(events.c.position, events.c.opener, events.c.sequence, events.c.observer)


class OutOfStepError(Exception):
    """The index does not describe this chain, so it must be built again."""


class ChangedEvent(NamedTuple):
    """An event that is counted and no longer matches its hash. All of this is the index's word."""

    position: int
    time: int
    machine: str
    place: str  # Of the event at fault, in words. That may be an earlier one of the same action.


@dataclass
class IndexRow:
    record: Record
    opener: int  # The position of the first event of its action.
    latest: bool = True  # Until a later event of its action is indexed.

    def values(self) -> tuple[object, ...]:
        """In the order of the columns of `schema.events`."""
        record = self.record
        return (
            *(record.position, self.latest, record.time, record.started),
            *record.facets,
            *(record.outcome, record.session, record.tool, next(iter(record.programs), ""), record.rule),
            *(as_column(record.tool_names), record.duration, record.sequence, self.opener, record.parent or None),
            *(record.observer.position if record.observer else None, record.workspace, record.machine),
        )


def read_row(chain: Lines, row: AnyRow) -> Record:
    """The event that one of ROWS points to, with the others of its action. Raises OutOfStepError."""
    position, opener, sequence, observer, *_ = row
    if not (isinstance(opener, int) and isinstance(observer, int | None)):  # SQLite lets an edit put anything there.
        raise OutOfStepError
    try:
        first = None if opener == position else read_record(chain.at(opener), opener)
        record = read_record(chain.at(position), position, lambda _: first, chain.blob)
        if observer is not None:
            record.follow(read_record(chain.at(observer), observer))
    except (EvidenceError, OSError):
        raise OutOfStepError from None
    others = filter(None, (first, record.observer))
    if record.sequence != sequence or any(each.action_id != record.action_id for each in others):
        raise OutOfStepError
    return record
