"""The audit index's queries, on the collected chains."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, and_, column, false, func, or_, select, true

from witseal.audit.filters import Filters
from witseal.audit.finding import sequence_in
from witseal.audit.index import Index
from witseal.audit.index.conditions import Clause, IndexScope, Selection, needs_reading
from witseal.audit.index.rows import ROWS, ChangedEvent, OutOfStepError, read_row
from witseal.audit.index.schema import AnyRow, AnySelect, events
from witseal.audit.index.texts import NoTexts, labels_of_path
from witseal.audit.lines import read_record
from witseal.audit.peeking import peek
from witseal.audit.records import POSITION_MARK, Record, stored_name
from witseal.errors import EvidenceError, NewerFormatError
from witseal.fleet import indexing, tables
from witseal.fleet.collection import Collection

T = TypeVar("T")

_MAX_PHRASE_CHARACTERS = 200
_LAST_POSITION = 2**62
_MOST_DOUBTED = 50
_SAMPLE, _COMMON_IN_SAMPLE = 2000, 3
_OUT_OF_STEP = "the collected events, or their index, were changed. `witseal verify --database` says more"


class FleetIndex(Index):
    """It is kept up as events arrive, so a reader never builds it. What it finds is checked against the lines.

    An event that fails the check is passed over, and `damage` then names it. `doubted` gathers the positions of such
    events. A later index that is given the same set looks at them again, so it knows of them unless they were restored.
    """

    def __init__(self, collection: Collection, doubted: set[int] | None = None) -> None:
        self._doubted = set[int]() if doubted is None else doubted
        self._collection, scope = collection, _ChosenChains(collection)
        super().__init__(_ReadOnly(collection.db), collection, _Texts(scope), scope=scope)

    def refresh(self) -> None:
        pass

    @property
    def last_sequence(self) -> int | None:
        """The last sequence number that the chosen chains would have if they were one chain."""
        return self._collection.size.events - 1 if self._collection.size.events else None

    @property
    def damage(self) -> str | None:
        if places := list(dict.fromkeys(each.place for each in self._changed(ROWS.limit(_MOST_DOUBTED)))):
            others = f". So was each of: {', '.join(places[1:])}" if places[1:] else ""
            return f"{places[0]} was changed in the database, so it is counted but cannot be shown{others}"
        if not self._collection.size.unreadable:
            return None
        first = next(chain for chain in self._collection.chains() if chain.unreadable)
        return f"in the chain {first.name} of {first.machine_name}, {first.unreadable}"

    def find(self, reference: str) -> Record | None:
        """Also by `Record.reference`. A sequence names an event only where there is one chain."""
        if (sequence := sequence_in(reference)) is not None:
            kept = tables.events.c
            numbered = select(kept.position).where(
                self._collection.holds(kept.chain), kept.sequence == min(sequence, 2**53)
            )
            position = self._collection.db.scalar(numbered) if self._collection.size.chains == 1 else None
        elif reference.startswith(POSITION_MARK):
            position = sequence_in(reference.removeprefix(POSITION_MARK))
        else:
            return super().find(reference)
        which = false() if position is None else events.c.position == min(position, _LAST_POSITION)
        found = next(iter(self._fetch(ROWS.where(which))), None)
        if found is None and self._collection.db.execute(self._in_scope(ROWS.where(which))).first():
            raise EvidenceError(_OUT_OF_STEP)
        return found

    def of_machine(self, machine: str) -> Index:
        if machine in ("", self._collection.machine):
            return self
        return FleetIndex(replace(self._collection, machine=machine), self._doubted)

    def first_lines(self, session: str) -> Iterator[tuple[int, bytes]]:
        """Without those that are known to have been changed, or that are plainly no event of the session."""
        self._changed(ROWS.limit(_MOST_DOUBTED))
        for position, line in super().first_lines(session):
            if not (event := peek(line)) or stored_name(event.session_id) != session:
                self._doubted.add(position)
            elif position not in self._doubted:
                yield position, line

    def children(self, record: Record, limit: int = 500) -> list[Record]:
        return [each for each in super().children(record, limit) if each.machine == record.machine]

    def passed_over(self, filters: Filters, positions: range) -> list[ChangedEvent]:
        if not self._doubted or needs_reading(filters):  # Then only what can be read is counted.
            return []
        counted = Selection(filters, self._scope).clauses()
        return self._changed(
            ROWS.where(events.c.latest, events.c.position.between(positions.start, positions.stop - 1), *counted)
        )

    def _read(self, row: AnyRow) -> Record | None:
        try:
            record = read_row(self.chain, row)
        except (OutOfStepError, NewerFormatError):  # No collector takes an event of a later format.
            self._doubted.add(row.position)
            return None
        self._doubted.discard(row.position)
        return record

    def _changed(self, query: AnySelect) -> list[ChangedEvent]:
        """Those of the doubted events in scope that a query of ROWS finds, and that still fail."""
        if not self._doubted:
            return []
        doubted = query.where(indexing.among(events.c.position, list(self._doubted.copy()))).order_by(events.c.position)
        rows = self._collection.db.execute(self._in_scope(doubted).add_columns(*events.c["time", "machine"])).all()
        return [
            ChangedEvent(row.position, row.time, row.machine, self._place_of_fault(row))
            for row in rows
            if self._read(row) is None
        ]

    def _place_of_fault(self, row: AnyRow) -> str:
        at_fault = next(
            (each for each in (row.opener, row.observer) if each and not self._is_sound(each)), row.position
        )
        own, chains = indexing.events.c, tables.chains.c
        place = select(own.sequence, chains.segment, own.machine).where(
            own.position == at_fault, chains.id == own.chain
        )
        found = self._collection.db.execute(place).first()
        return f"sequence {found.sequence} of the segment {found.segment} of {found.machine}" if found else "an event"

    def _is_sound(self, position: int) -> bool:
        try:
            read_record(self.chain.at(position), position)
        except (EvidenceError, NewerFormatError):
            return False
        return True

    def _page(self, filters: Filters, *arguments: Any) -> list[AnyRow]:
        rows = super()._page(filters, *arguments)
        self._collection.fetch(list({position for row in rows for position in (row.position, row.opener)}))
        return rows

    def _expect(self, positions: Sequence[int]) -> None:
        self._collection.fetch(positions)

    def _ask(self, query: Callable[[Connection], T]) -> T:
        try:
            return query(self._collection.db)
        except OutOfStepError:
            raise EvidenceError(_OUT_OF_STEP) from None


class _ChosenChains(IndexScope):
    def __init__(self, collection: Collection) -> None:
        self._is_chosen, self._is_within = collection.holds(_fleet_column("chain")), _within(collection)

    def rows_of(self, table: Table, filters: Filters) -> list[Clause]:
        return [self._is_chosen, self._is_within, _near(filters)] if table is events else [self._is_chosen]


class _ReadOnly:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._db)

    def writing(self, *, afresh: bool = False) -> NoReturn:
        """An index asks for this only when it has found itself wrong."""
        raise EvidenceError(_OUT_OF_STEP)


class _Texts(NoTexts):
    def __init__(self, scope: IndexScope) -> None:
        self._scope = scope

    def narrow(self, connection: Connection, query: AnySelect, filters: Filters) -> tuple[AnySelect, Any]:
        text, labels = map(_fleet_column, ("text", "path_labels"))
        if needle := filters.needle:
            query = query.where(text.contains(indexing.as_one_word(needle[:_MAX_PHRASE_CHARACTERS])))
        alternatives = [each for path in filters.paths for each in labels_of_path(path)]
        if not (alternatives and all(alternatives)):
            return query, events.c.position
        touches = or_(*(labels.contains(list(map(ord, each))) for each in alternatives))
        # The planner takes a path that it has never seen for a common one, and would read back through all events.
        in_scope = select(touches.label("touches")).select_from(events).where(*self._scope.rows_of(events, filters))
        sample = in_scope.order_by(events.c.position.desc()).limit(_SAMPLE).subquery()
        is_common = connection.execute(select(func.count()).where(sample.c.touches)).scalar_one() >= _COMMON_IN_SAMPLE
        return query.where(touches), events.c.position if is_common else events.c.position + 0


def _fleet_column(name: str) -> ColumnElement[Any]:
    """A column of the fleet's tables, for a query that is written on audit's tables of the same names."""
    return column(name, indexing.events.c[name].type)


def _within(collection: Collection) -> ColumnElement[bool]:
    """Where the chosen chains start and end, which spares reading back to a machine that stopped long ago."""
    if collection.chain_ids is None:
        return true()
    kept, chains = tables.events.c, tables.chains.c
    ends = [
        select(kept.position).where(kept.chain == chains.id, kept.sequence == sequence).scalar_subquery()
        for sequence in (0, chains.size - 1)
    ]
    query = select(func.min(ends[0]), func.max(ends[1])).select_from(tables.chains).where(collection.holds(chains.id))
    first, last = collection.db.execute(query).one()
    return events.c.position.between(first or 0, last or _LAST_POSITION)


def _near(period: Filters) -> ColumnElement[bool]:
    """At least the events of a period, said so that the index of times can find them."""
    time = events.c.time
    is_later = true() if period.since is None else time >= period.since
    if period.until is None:
        return is_later
    return or_(and_(time < period.until + indexing.LONG_ACTION, is_later), _fleet_column("is_long"))
