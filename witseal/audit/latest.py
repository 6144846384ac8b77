"""The latest matching events, read backwards from the end of the chain with no index.

It gives the events that the index would give, or else no answer, and the caller then asks the index. There is no answer
when the page does not fill soon, or when there is any sign of damage, which the index then describes.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice

from witseal.audit import index_file
from witseal.audit.closed_chains import Chains
from witseal.audit.lines import SegmentLines, read_record
from witseal.audit.links import follows
from witseal.audit.records import Record
from witseal.audit.session_names import resolve_sessions
from witseal.audit.workspace_names import resolve_workspaces
from witseal.errors import EvidenceError
from witseal.evidence.typed.admin_events import GapEvent
from witseal.evidence.typed.events import RotationEvent
from witseal.filtering.conditions import TEXT, TOUCHED
from witseal.filtering.filters import Filters
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

# What is read is held in memory, so these also bound that.
_MOST_EVENTS = 5000
_MOST_BYTES = 2**25
# An index that exists answers at once, so then reading goes on only while it keeps finding matches.
_EVENTS_BEFORE_A_MATCH = 200
_EVENTS_FOR_EACH_MATCH = 20
# Of the open chain, however small the page. So a short chain is checked whole.
_EVENTS_CHECKED = 1000
# An action's first event has a say in these.
_FACTS_OF_THE_OPENER = frozenset(("started", TOUCHED, TEXT))


@dataclass(frozen=True)
class Latest:
    records: list[Record]  # Oldest first.
    gaps: list[str]  # A phrase for each closed chain that is known to be absent or incomplete.


class _IndexNeededError(Exception):
    pass


def latest(data_dir: DataDir, segment: str, filters: Filters, number: int, *, actions: bool) -> Latest | None:
    """None if the index must be asked. With `actions`, an action is only its latest event.

    Raises StorageError, UnknownSessionError or UnknownWorkspaceError.
    """
    stored = index_file.reached(data_dir, segment)
    if number > _MOST_EVENTS or (stored and stored.has_seen_damage):
        return None
    has_index = os.path.exists(index_file.index_path(data_dir, segment))
    with view_chain(data_dir, segment) as chain, closing(lines := SegmentLines(Chains(chain))):
        if chain.is_v01:
            return None  # It may call an action lost that has ended, so its last event need not stand for it.
        with closing(_checked_backward(lines)) as newest_first:
            tail = _Tail(newest_first, _EVENTS_BEFORE_A_MATCH if has_index else _MOST_EVENTS)
            try:
                found = list(islice(_matches(tail, lines, filters, actions), number))
                tail.check_open_chain()
            except (_IndexNeededError, EvidenceError):
                return None
        return Latest(found[::-1], lines.chains.gaps())


class _Tail:
    """The records that have been read so far, newest first. Methods read on as needed, or raise _IndexNeededError."""

    def __init__(self, newest_first: Iterator[Record], allowed: int) -> None:
        self._unread, self._allowed = newest_first, allowed
        self._records: list[Record] = []
        self._by_id: dict[str, Record] = {}

    def __iter__(self) -> Iterator[Record]:
        for number in count():
            if number == len(self._records) and not self._read_one():
                return
            yield self._records[number]

    def allow(self, more: int) -> None:
        self._allowed = min(self._allowed + more, _MOST_EVENTS)

    def with_id(self, event_id: str) -> Record:
        while event_id not in self._by_id:
            if not self._read_one():
                raise _IndexNeededError
        return self._by_id[event_id]

    def check_open_chain(self) -> None:
        """Read on only to look for damage, which raises."""
        record = self._records[-1] if self._records else None
        for _ in range(_EVENTS_CHECKED - len(self._records)):
            if record is None or record.segment or isinstance(record.event, RotationEvent):
                return
            record = next(self._unread, None)

    def _read_one(self) -> bool:
        if (record := next(self._unread, None)) is None:
            return False
        self._records.append(record)
        self._by_id[record.event.event_id] = record
        if len(self._records) > self._allowed:
            raise _IndexNeededError
        return True


def _matches(tail: _Tail, lines: SegmentLines, filters: Filters, actions: bool) -> Iterator[Record]:
    sessions = resolve_sessions(filters.sessions, (record.session for record in tail))
    workspaces = resolve_workspaces(filters.workspaces, lambda: (record.workspace for record in tail))
    filters = replace(filters, sessions=sessions, workspaces=workspaces)
    needs_opener, latest_of = bool(filters.facts & _FACTS_OF_THE_OPENER), dict[str, Record]()
    for record in tail:
        action_id = record.action_id
        last = latest_of.setdefault(action_id, record)
        if actions and last is not record:
            continue
        if needs_opener and record.is_late:
            raise _IndexNeededError  # Its changes are listed by a third event.
        if needs_opener and action_id != record.event.event_id:
            record.join(tail.with_id(action_id))
        if filters.matches(record, lines.blob) and (last is record or filters.matches_path(last, lines.blob)):
            tail.allow(_EVENTS_FOR_EACH_MATCH)
            yield record


def _checked_backward(lines: SegmentLines) -> Generator[Record, None, None]:
    """Each record links to the one given before it. Damage raises EvidenceError or _IndexNeededError."""
    later: Record | None = None
    head, size = lines.head(), 0
    for position, line in lines.backward():
        if (size := size + len(line)) > _MOST_BYTES:
            raise _IndexNeededError
        record = read_record(line, position, blobs=lines.blob)
        if later is None:
            is_sound = head is None or (not record.segment and record.sequence >= head.sequence)
        else:
            closed_before = record.segment if record.segment != later.segment else ""
            is_sound = follows(later.event, record.event.event_hash, closed_before)
        if not is_sound or isinstance(record.event, GapEvent):
            raise _IndexNeededError
        yield (later := record)
    if later is None and head:
        raise _IndexNeededError
