"""Ask an index. It says where to look; each record is then read from the chain and checked against the question."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection, bindparam, func, select
from sqlalchemy.exc import SQLAlchemyError

from witseal.audit.chart import Timeline
from witseal.audit.closed_chains import split_reference
from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.finding import sequence_in
from witseal.audit.index import summaries
from witseal.audit.index.building import MAY_GO_ON, IndexState, catch_up, read_state, storage_error
from witseal.audit.index.conditions import WHOLE, IndexScope, Selection, needs_reading
from witseal.audit.index.databases import Database, PrivateFile
from witseal.audit.index.doubts import has_any_changed
from witseal.audit.index.rows import ROWS, ChangedEvent, OutOfStepError, read_row
from witseal.audit.index.schema import AnyRow, AnySelect, events, names, state
from witseal.audit.index.texts import NoTexts, Texts
from witseal.audit.index_file import VERSION
from witseal.audit.lines import Cursor, Lines, SegmentLines, closed_chain_of
from witseal.audit.metrics import measure
from witseal.audit.records import Facets, Record, storable, stored_name
from witseal.audit.session_names import resolve_sessions
from witseal.audit.workspace_names import resolve_workspaces
from witseal.errors import StorageError
from witseal.evidence.anchor import Anchor

T = TypeVar("T")

_PAGE = 500
_REACHED = select(state.c.position, state.c.fingerprint).where(state.c.version == VERSION)


class Index:
    """With `only`, it holds just the events that those filters match. Every question is kept within `scope`.

    Methods raise StorageError, and UnknownSessionError
    or UnknownWorkspaceError for filters that name no one of those.
    """

    def __init__(
        self, database: Database, chain: Lines, texts: Texts, only: Filters = EVERYTHING, scope: IndexScope = WHOLE
    ) -> None:
        self.chain = chain
        self._database, self._texts, self._only, self._scope = database, texts, only, scope
        self._state = IndexState()

    def refresh(self) -> None:
        try:
            with self._database.reading() as connection:
                known = read_state(connection)
                if known and has_any_changed(connection, self.chain):
                    raise OutOfStepError
            if known and known.cursor.is_on(self.chain) and not any(self.chain.after(known.cursor.position)):
                self._state = known
            else:
                self._catch_up(afresh=False)
        except (OutOfStepError, SQLAlchemyError):
            self._rebuild()

    @property
    def cursor(self) -> Cursor:
        """Where `follow` goes on from."""
        return self._state.cursor

    @property
    def last_sequence(self) -> int | None:
        """Of the open chain."""
        is_closed = self.cursor.position >= 0 and closed_chain_of(self.chain.at(self.cursor.position))
        return None if is_closed else self._state.sequence

    @property
    def closed_chains(self) -> list[str]:
        return self.chain.chains.closed if isinstance(self.chain, SegmentLines) else []

    @property
    def gaps(self) -> list[str]:
        """A phrase for each closed chain that is known to be absent or incomplete."""
        return self.chain.chains.gaps() if isinstance(self.chain, SegmentLines) else []

    @property
    def damage(self) -> str | None:
        """What reading the chain has shown to be wrong with it. None is no verdict: only `verify` gives one."""
        head, last = self.chain.head(), self.last_sequence
        if head and not self._state.damage and (last is None or last < head.sequence):
            return f"it had reached sequence {head.sequence}, and has been cut"
        return self._state.damage

    def resolved(self, filters: Filters) -> Filters:
        """With whole session ids and recorded workspace paths. Every method that takes filters does this."""
        if filters.workspaces:
            filters = replace(filters, workspaces=self._resolved_workspaces(filters.workspaces))
        if not filters.sessions:
            return filters
        recorded, typed = self._in_scope(select(events.c.session).distinct()), list(map(stored_name, filters.sessions))
        is_recorded = self._in_scope(select(events.c.session).where(events.c.session == bindparam("name"))).limit(1)
        found: Sequence[str] = self._ask(
            lambda db: [name for name in typed if db.scalar(is_recorded, {"name": name}) is not None]
        )
        if set(found) != set(typed):
            found = self._ask(lambda db: db.scalars(recorded).all())
        return replace(filters, sessions=resolve_sessions(filters.sessions, found))

    def _resolved_workspaces(self, typed: tuple[str, ...]) -> tuple[str, ...]:
        recorded = self._in_scope(select(events.c.workspace))

        def is_recorded(path: str) -> bool:
            return bool(self._ask(lambda db: db.scalar(recorded.where(events.c.workspace == path).limit(1))))

        def candidates() -> Sequence[str]:
            # Listing them all reads every row, which those that are resolved already do not need.
            return (
                typed if all(map(is_recorded, typed)) else self._ask(lambda db: db.scalars(recorded.distinct()).all())
            )

        return resolve_workspaces(typed, candidates)

    def newest(
        self, filters: Filters = EVERYTHING, limit: int = 50, *, before: int | None = None, actions: bool = True
    ) -> list[Record]:
        """Newest first. For the next page, `before` is the last record's position."""
        return list(islice(self.records(filters, actions=actions, newest_first=True, past=before, page=limit), limit))

    def records(
        self,
        filters: Filters = EVERYTHING,
        *,
        actions: bool = True,
        newest_first: bool = False,
        past: int | None = None,
        page: int = _PAGE,
    ) -> Iterator[Record]:
        """With `actions`, an action is only its latest event. Events of other kinds come either way."""
        return self._records(self.resolved(filters), actions, newest_first, past, min(page, _PAGE))

    def _records(
        self, filters: Filters, actions: bool, newest_first: bool, past: int | None, size: int
    ) -> Iterator[Record]:
        is_rebuilt = False
        while True:
            rows = self._ask(partial(self._page, filters, actions, newest_first, past, size))
            try:
                for row in rows:
                    record, past = self._read(row), row.position
                    if record is None:
                        continue
                    if filters.matches(record, self.chain.blob) and (actions or self._is_borne_out(record, filters)):
                        yield record
            except OutOfStepError:
                if is_rebuilt:
                    raise StorageError("the chain is being changed while it is read") from None
                self._rebuild()
                is_rebuilt = True
                continue
            if len(rows) < size:
                return
            size = min(size * 2, _PAGE)

    def _is_borne_out(self, record: Record, filters: Filters) -> bool:
        """Whether the latest event of its action matches the paths too."""
        if not filters.paths or record.facets.status not in MAY_GO_ON:
            return True
        latest = self._fetch(ROWS.where(events.c.opener == (record.opener or record).position, events.c.latest))
        return all(filters.matches_path(each, self.chain.blob) for each in latest)

    def find(self, reference: str) -> Record | None:
        """By `Record.reference`, event id or receipt id."""
        closed, number = split_reference(reference)
        if (sequence := sequence_in(number)) is not None:
            found = self._fetch(ROWS.where(events.c.sequence == min(sequence, 2**53)))  # One of each chain.
            return next((each for each in found if (each.segment, each.sequence) == (closed, sequence)), None)
        named = select(names.c.position).where(names.c.name == storable(reference))
        found = self._fetch(ROWS.where(events.c.position.in_(named)).limit(1))
        return next((each for each in found if reference in (each.event.event_id, each.receipt)), None)

    def find_beside(self, record: Record, name: str | None) -> Record | None:
        """By event id or receipt id, on the machine of a record. In a fleet, another may have the same id."""
        if not name:
            return None
        named = select(names.c.position).where(names.c.name.in_({storable(name), record.scope + storable(name)}))
        found = self._fetch(ROWS.where(events.c.position.in_(named)).order_by(events.c.position).limit(_PAGE))
        own = (each for each in found if each.machine == record.machine)
        return next((each for each in own if name in (each.event.event_id, each.receipt)), None)

    def story(self, record: Record) -> list[Record]:
        """Each event of a record's action, oldest first."""
        opener = select(events.c.opener).where(events.c.position == record.position).scalar_subquery()
        found = self._fetch(ROWS.where(events.c.opener == opener).order_by(events.c.position).limit(_PAGE))
        return [each for each in found if each.action_id == record.action_id]

    def children(self, record: Record, limit: int = _PAGE) -> list[Record]:
        """The actions that ran inside one, oldest first."""
        query = ROWS.where(events.c.parent == record.intent_id, events.c.latest).order_by(events.c.opener)
        return [each for each in self._fetch(query.limit(limit)) if each.parent == record.intent_id]

    def groups(self, filters: Filters = EVERYTHING) -> Counter[Facets]:
        return self._summarise(summaries.groups, filters)

    def counts(self, filters: Filters = EVERYTHING) -> dict[str, int]:
        return measure(self.groups(filters))

    def timeline(self, filters: Filters = EVERYTHING, buckets: int = 60) -> Timeline:
        return self._summarise(lambda connection, chosen: summaries.timeline(connection, chosen, buckets), filters)

    def extent(self, filters: Filters = EVERYTHING) -> tuple[int, int] | None:
        """The times of the first and the last match."""
        return self._summarise(summaries.extent, filters)

    def stats(self, filters: Filters, *by: str) -> dict[str, list[summaries.Stat]]:
        """`by` is any of ALL_STAT_GROUPS."""
        return self._summarise(lambda db, chosen: {name: summaries.stats(db, chosen, name) for name in by}, filters)

    def sessions(self, filters: Filters = EVERYTHING, limit: int = 50, skip: int = 0) -> list[summaries.Session]:
        return self._summarise(lambda connection, chosen: summaries.sessions(connection, chosen, limit, skip), filters)

    def count_sessions(self, filters: Filters = EVERYTHING) -> int:
        return self._summarise(summaries.count_sessions, filters)

    def total(self, filters: Filters, most: int | None = None) -> int:
        """How many records `newest` can give. Where each must be read to tell, it stops counting past `most`."""
        if needs_reading(filters):
            return sum(1 for _ in islice(self.records(filters, newest_first=True), most and most + 1))
        return self.groups(filters).total()

    def workspaces(self, most: int) -> list[str]:
        """The first so many, sorted. Each takes one look in the table's index, however many events it has."""
        following = self._in_scope(select(func.min(events.c.workspace)).where(events.c.workspace > bindparam("last")))

        def walk(connection: Connection) -> list[str]:
            found = [""]
            while len(found) <= most and (name := connection.scalar(following, {"last": found[-1]})):
                found.append(name)
            return found[1:]

        return self._ask(walk)

    def first_lines(self, session: str) -> Iterator[tuple[int, bytes]]:
        """With its position, the unchecked line that begins each action or other event of a session, in order."""
        own = select(events.c.position).where(events.c.session == session, events.c.position == events.c.opener)
        found = self._ask(lambda db: db.scalars(self._in_scope(own).order_by(events.c.position)).all())
        for start in range(0, len(found), _PAGE):
            self._expect(positions := found[start : start + _PAGE])
            chain = self.chain
            lines = chain.each_at(positions) if isinstance(chain, SegmentLines) else map(chain.at, positions)
            yield from zip(positions, lines, strict=True)

    def events_begun_at(self, openers: Sequence[int]) -> list[Record]:
        """Every event of the actions, or the other events, that begin at these positions, in order."""
        batches = (openers[start : start + _PAGE] for start in range(0, len(openers), _PAGE))
        found = [record for batch in batches for record in self._fetch(ROWS.where(events.c.opener.in_(batch)))]
        return sorted(found, key=lambda record: record.position)

    def strays_inside(self, outer: Sequence[Record], session: str) -> list[Record]:
        """The actions that ran inside these, and that name another session or none."""
        ids = list({(record.scope, record.intent_id) for record in outer})
        found: list[Record] = []
        for start in range(0, len(ids), _PAGE):
            inside = events.c.parent.in_([name for _, name in ids[start : start + _PAGE]])
            found += self._fetch(ROWS.where(inside, events.c.latest, events.c.session != session))
        wanted = set(ids)
        return [each for each in found if (each.scope, each.parent) in wanted]

    def of_machine(self, machine: str) -> "Index":
        """An index with all of one machine's events, and as few others as it can."""
        return self

    def passed_over(self, filters: Filters, positions: range) -> list[ChangedEvent]:
        """What `total` counts among positions that `newest` has gone through, and `newest` could not give."""
        return []

    def _read(self, row: AnyRow) -> Record | None:
        """Raises OutOfStepError. An index that cannot be built again gives None, to pass over the row."""
        return read_row(self.chain, row)

    def _expect(self, positions: Sequence[int]) -> None:
        """These lines are read next. A source that is slow to read line by line fetches them together."""

    def _summarise(self, query: Callable[[Connection, Selection], T], filters: Filters) -> T:
        filters = self.resolved(filters)
        if not needs_reading(filters):
            return self._ask(lambda connection: query(connection, Selection(filters, self._scope)))
        with closing(PrivateFile()) as database:
            matches = Index(database, _MatchedLines(self.chain, lambda: self.records(filters)), NoTexts())
            matches.refresh()
            return matches._ask(lambda connection: query(connection, Selection(filters, WHOLE)))

    def _page(
        self, filters: Filters, actions: bool, newest_first: bool, past: int | None, size: int, connection: Connection
    ) -> list[AnyRow]:
        chosen = Selection(filters, self._scope)
        low, high = chosen.bounds(connection)
        if past is not None:
            low, high = (low, min(high, past - 1)) if newest_first else (max(low, past + 1), high)
        query = ROWS.where(*chosen.clauses(), *([events.c.latest] if actions else []))
        narrowed, position = self._texts.narrow(connection, query, filters)
        page = narrowed.where(position.between(low, high)).order_by(position.desc() if newest_first else position)
        return list(connection.execute(page.limit(size)))

    def _fetch(self, query: AnySelect) -> list[Record]:
        return self._ask(
            lambda connection: list(filter(None, map(self._read, connection.execute(self._in_scope(query)))))
        )

    def _in_scope(self, query: AnySelect) -> AnySelect:
        return query.where(*self._scope.rows_of(events, EVERYTHING))

    def _ask(self, query: Callable[[Connection], T]) -> T:
        """An index that was deleted, damaged or edited is built again, once."""
        try:
            return self._ask_once(query)
        except (OutOfStepError, SQLAlchemyError):
            self._rebuild()
        try:
            return self._ask_once(query)
        except (OutOfStepError, SQLAlchemyError) as error:
            raise storage_error(error) from None

    def _ask_once(self, query: Callable[[Connection], T]) -> T:
        with self._database.reading() as connection:
            # Another reader may have taken it further, which is fine, or rebuilt it for another chain or version.
            reached = Cursor(*connection.execute(_REACHED).one())
            if reached != self.cursor and not (reached > self.cursor and reached.is_on(self.chain)):
                raise OutOfStepError
            return query(connection)

    def _rebuild(self) -> None:
        try:
            self._catch_up(afresh=True)
        except (OutOfStepError, SQLAlchemyError) as error:
            raise storage_error(error) from None

    def _catch_up(self, *, afresh: bool) -> None:
        with self._database.writing(afresh=afresh) as connection:
            self._state = catch_up(connection, self.chain, self._texts, self._only)


class _MatchedLines:
    """Some records of a chain, each after the first event of its action, as lines to index."""

    def __init__(self, chain: Lines, records: Callable[[], Iterator[Record]]) -> None:
        self._chain, self._chosen = chain, records
        self.at, self.blob = chain.at, chain.blob

    def after(self, position: int) -> Iterator[tuple[int, bytes]]:
        chosen = (each for record in self._chosen() for each in (record.opener, record) if each)
        return ((each.position, self.at(each.position)) for each in chosen if each.position > position)

    def head(self) -> Anchor | None:
        return None
