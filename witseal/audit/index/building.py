"""Bring an index up to date with its chain."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, inspect, literal, select, update
from sqlalchemy.exc import DBAPIError

from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.index.doubts import Doubts, has_any_changed
from witseal.audit.index.rows import IndexRow, OutOfStepError
from witseal.audit.index.schema import (
    POSITIONS_PER_SPAN,
    TALLY_WIDTHS,
    events,
    metadata,
    names,
    spans,
    state,
    tallies,
)
from witseal.audit.index.texts import Texts
from witseal.audit.index_file import VERSION
from witseal.audit.lines import START, Cursor, Lines, SegmentLines, closed_chain_of, read_record
from witseal.audit.links import follows
from witseal.audit.records import Facets, Record, storable
from witseal.errors import EvidenceError, StorageError
from witseal.evidence.events import LOST

_LINES_PER_COMMIT = 100_000  # What an interruption can cost.
_BATCH_ACTIONS = 1000
_BATCH_BYTES = 2**22
MAY_GO_ON = ("pending", "lost", "unknown")


def storage_error(error: Exception) -> StorageError:
    """For an OutOfStepError or a database's error that building the index again did not cure."""
    why = error.orig if isinstance(error, DBAPIError) else "the chain is being changed while it is read"
    return StorageError(f"cannot use the index: {why}")


class IndexState(NamedTuple):
    cursor: Cursor = START
    sequence: int | None = None
    event_hash: str | None = None
    damage: str | None = None  # The first thing that was found wrong with the chain.
    first_end: int = -1  # What was purged up to this position is not in the index.
    closed_chains: int = 0  # How many there were.


class _StoredRow(NamedTuple):
    position: int
    time: int


class _Action(NamedTuple):
    opener: int
    row: IndexRow | _StoredRow | None  # That of its latest event, unless the filters left it out.
    has_ended: bool
    open_intent: Record | None = None  # Held only while its outcome is awaited, which spares reading it again.


def read_state(connection: Connection) -> IndexState | None:
    """None if nothing has been built. Raises OutOfStepError."""
    if not (tables := inspect(connection).get_table_names()):
        return None
    if state.name not in tables or connection.scalars(select(state.c.version)).all() != [VERSION]:
        raise OutOfStepError
    row = connection.execute(select(state)).one()
    if not (isinstance(row.position, int) and isinstance(row.first_end, int)):
        raise OutOfStepError
    return IndexState(Cursor(row.position, row.fingerprint), *(row._mapping[name] for name in IndexState._fields[1:]))


def catch_up(
    connection: Connection, chain: Lines, texts: Texts, only: Filters = EVERYTHING, *, deadline: float = math.inf
) -> IndexState:
    """Index the lines that are new, but for events that `only` does not match. Raises OutOfStepError.

    It commits and stops early once `time.monotonic()` reaches `deadline`.
    """
    known = read_state(connection)
    closed_chains = len(chain.chains.closed) if isinstance(chain, SegmentLines) else 0
    if known is None:
        metadata.create_all(connection)
        texts.create(connection)
        known = IndexState(first_end=next(chain.backward(), (-1,))[0] if isinstance(chain, SegmentLines) else -1)
    elif not known.cursor.is_on(chain) or (known.damage and known.closed_chains != closed_chains):
        # A rotation since may have recorded the damage, which is then no longer reported as news.
        raise OutOfStepError
    elif has_any_changed(connection, chain):
        raise OutOfStepError
    builder = _Builder(connection, chain, texts, only, known._replace(closed_chains=closed_chains))
    for read, (position, line) in enumerate(chain.after(builder.cursor.position), 1):
        builder.add(position, line)
        if time.monotonic() >= deadline:
            break
        if read % _LINES_PER_COMMIT == 0:
            builder.commit()
    return builder.commit()


class _Builder:
    def __init__(self, connection: Connection, chain: Lines, texts: Texts, only: Filters, known: IndexState) -> None:
        self._connection, self._chain, self._texts, self._only = connection, chain, texts, only
        self.cursor, self._sequence, self._event_hash, self._damage, self._first_end, self._closed_chains = known
        self._is_continued = known.cursor != START
        self._closed_now = closed_chain_of(chain.at(self.cursor.position)) if self._is_continued else ""
        self._closed_of_last = self._closed_now
        self._known_as_damaged = chain.chains.closed_as_damaged() if isinstance(chain, SegmentLines) else set()
        self._closed_before = ""  # The closed chain that was read before the one that is being read.
        self._last_line: tuple[int, bytes] | None = None
        self._line_before: tuple[int, bytes] | None = None
        self._doubts = Doubts(chain)
        self._earliest_change: int | None = None
        self._first_added: int | None = None
        self._observers: dict[str, int] = {}  # The position of each event that lists changes which nobody reported.
        self._start_batch()

    def _start_batch(self) -> None:
        self._rows: list[IndexRow] = []
        self._names: set[tuple[str, int]] = set()
        self._new_texts: list[tuple[int, str]] = []
        self._actions: dict[str, _Action] = {}
        self._size = 0

    def add(self, position: int, line: bytes) -> None:
        self._line_before, self._last_line = self._last_line, (position, line)
        if (chain := closed_chain_of(line)) != self._closed_now:
            self._closed_now, self._closed_before = chain, self._closed_now
        try:
            record = read_record(line, position, self._opener_of, self._chain.blob)
            self._check_link(record)
            self._add_record(record)
        except EvidenceError as error:
            self._note_damage(error)
        self._size += len(line)
        if len(self._actions) >= _BATCH_ACTIONS or self._size >= _BATCH_BYTES:
            self._flush()

    def commit(self) -> IndexState:
        self._flush()
        self._doubts.store(self._connection)
        if self._earliest_change is not None:
            _tally(self._connection, self._earliest_change)
        if self._first_added is not None:
            _measure_spans(self._connection, self._first_added // POSITIONS_PER_SPAN)
        self._earliest_change = self._first_added = None
        cursor = Cursor.of(*self._last_line) if self._last_line else self.cursor
        reached = IndexState(
            cursor, self._sequence, self._event_hash, self._damage, self._first_end, self._closed_chains
        )
        self._connection.execute(delete(state))
        self._connection.execute(insert(state).values((VERSION, *cursor, *reached[1:])))
        self._connection.commit()
        return reached

    def _note_damage(self, error: EvidenceError) -> None:
        # A link that is broken may be the fault of either of its two lines.
        for position, line in filter(None, (self._line_before, self._last_line)):
            self._doubts.about_line(position, line)
        where = "at its start" if self._sequence is None else f"after sequence {self._sequence}"
        where += f" of {self._closed_of_last}" if self._closed_of_last else ""
        if self._closed_now not in self._known_as_damaged:
            self._damage = self._damage or storable(f"{where}, {error}")

    def _check_link(self, record: Record) -> None:
        event = record.event
        skips = getattr(self._chain, "is_part", False) and event.sequence > (self._sequence or 0) + 1
        if (
            self._event_hash is not None
            and not (record.scope or skips)
            and not follows(event, self._event_hash, self._closed_before)
        ):
            self._note_damage(EvidenceError("events are missing, repeated or reordered"))
        if record.facets.kind == "gap":
            self._note_damage(EvidenceError(record.summary))
        self._sequence, self._event_hash = record.sequence, event.event_hash
        self._closed_of_last = self._closed_now
        if record.facets.kind == "purge" and self._is_continued and record.position > self._first_end:
            raise OutOfStepError  # What was purged may have been indexed.

    def _add_record(self, record: Record) -> None:
        action_id = record.scope + record.action_id
        earlier = self._actions[action_id] if record.opener else None
        opener = record.opener or record
        if record.action and record.action.unreported_effects:
            self._observers[action_id] = record.position
        elif earlier and record.is_late:
            stored = earlier.row.position if isinstance(earlier.row, _StoredRow) else None
            if (at := self._observers.pop(action_id, stored)) is not None:
                record.follow(read_record(self._chain.at(at), at))
        row = self._keep(record, opener) if self._only.matches(record, self._chain.blob) else None
        if earlier and record.outcome == LOST and earlier.has_ended:  # v0.1 may call lost what has ended.
            if row:
                row.latest = False
            return
        if earlier and earlier.row:
            self._supersede(earlier.row)
            if row is None and not self._only.matches_path(record, self._chain.blob):
                self._drop_action(opener.position)
        status = record.facets.status
        intent = opener if status == "pending" else None
        self._actions[action_id] = _Action(opener.position, row, status not in MAY_GO_ON, intent)

    def _keep(self, record: Record, opener: Record) -> IndexRow:
        row, text = IndexRow(record, opener.position), self._texts.text_of(record, self._doubts.blob)
        self._rows.append(row)
        self._new_texts.append((record.position, text))
        for name in (storable(record.event.event_id), record.receipt):
            self._names.add((record.scope + name, record.position))
        self._size += len(text)
        self._note_change(record.time)
        if self._first_added is None:
            self._first_added = record.position
        return row

    def _opener_of(self, record: Record) -> Record | None:
        action_id = record.scope + record.action_id
        if not (earlier := self._actions.get(action_id) or self._stored_action(action_id)):
            return None
        self._actions[action_id] = earlier
        try:
            return earlier.open_intent or read_record(self._chain.at(earlier.opener), earlier.opener)
        except EvidenceError:
            raise OutOfStepError from None

    def _stored_action(self, action_id: str) -> _Action | None:
        at = self._connection.scalar(select(func.min(names.c.position)).where(names.c.name == action_id))
        if at is None:
            return None
        query = select(events.c.position, events.c.time, events.c.status).where(events.c.opener == at, events.c.latest)
        if (row := self._connection.execute(query).first()) is None:
            return _Action(at, None, has_ended=False)
        return _Action(at, _StoredRow(row.position, row.time), row.status not in MAY_GO_ON)

    def _supersede(self, row: IndexRow | _StoredRow) -> None:
        if isinstance(row, IndexRow):
            row.latest = False
        else:
            self._connection.execute(update(events).where(events.c.position == row.position).values(latest=False))
            self._note_change(row.time)

    def _drop_action(self, opener: int) -> None:
        """Its intent matched a path that its outcome shows it did not touch."""
        self._rows = [row for row in self._rows if row.opener != opener]
        self._connection.execute(delete(events).where(events.c.opener == opener))

    def _note_change(self, at: int) -> None:
        if self._earliest_change is None or at < self._earliest_change:
            self._earliest_change = at

    def _flush(self) -> None:
        # An intent that the filters left out must still be found by its outcome, which may match them.
        waiting = {(name, each.opener) for name, each in self._actions.items() if not each.has_ended}
        known = select(names.c.name).where(names.c.name.in_([name for name, _ in waiting - self._names]))
        stored = set(self._connection.scalars(known)) if waiting - self._names else set()
        self._names |= {(name, position) for name, position in waiting if name not in stored}
        _insert(self._connection, events, [row.values() for row in self._rows])
        _insert(self._connection, names, sorted(self._names))
        if self._new_texts:
            self._texts.add(self._connection, self._new_texts)
        self._start_batch()


def _insert(connection: Connection, table: Table, rows: Sequence[tuple[object, ...]]) -> None:
    """Each row has a value for each column, in order. They need no conversion, so they go straight to the driver."""
    if rows:
        connection.exec_driver_sql(insert(table).compile(connection).string, rows)


def _measure_spans(connection: Connection, first: int) -> None:
    connection.execute(delete(spans).where(spans.c.span >= first))
    span, columns = (events.c.position // POSITIONS_PER_SPAN).label("span"), events.c
    ends = func.min(columns.position), func.max(columns.position), func.min(columns.started), func.max(columns.time)
    measured = select(span, *ends).where(columns.position >= first * POSITIONS_PER_SPAN).group_by(span)
    connection.execute(insert(spans).from_select(spans.c.keys(), measured))


def _tally(connection: Connection, since: int) -> None:
    """Count again from `since`: minutes from events, and hours from minutes."""
    for width, source, number, condition in _tally_sources():
        start = since - since % width
        connection.execute(delete(tallies).where(tallies.c.width == width, tallies.c.time >= start))
        keys = [(source.c.time - source.c.time % width).label("slot"), *(source.c[name] for name in Facets._fields)]
        counted = select(literal(width), *keys, number).where(condition, source.c.time >= start).group_by(*keys)
        connection.execute(insert(tallies).from_select(tallies.c.keys(), counted))


def _tally_sources() -> Iterator[tuple[int, Table, Any, Any]]:
    coarse, fine = TALLY_WIDTHS
    yield fine, events, func.count(), events.c.latest
    yield coarse, tallies, func.sum(tallies.c.number), tallies.c.width == fine
