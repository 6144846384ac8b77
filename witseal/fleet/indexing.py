"""Keep the tables of the audit index in PostgreSQL, for all chains at once, as events arrive.

They have the names and columns of the local index, so that its queries run on them unchanged. Each row also says
which chain it is of, and holds what SQLite keeps in its text index.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    literal,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert

from witseal.audit import index_file
from witseal.audit.index import schema
from witseal.audit.index.rows import IndexRow
from witseal.audit.index.texts import path_labels
from witseal.audit.records import Blobs, Facets, Record, storable
from witseal.audit.times import HOUR
from witseal.errors import EvidenceError
from witseal.evidence.typed.events import Event
from witseal.evidence.typed.parsing import parse_event
from witseal.fleet import tables
from witseal.fleet.driver import copy_into

VERSION = f"{index_file.VERSION}.1"  # Raise the second number when a table here, or what is put in one, changes.
LONG_ACTION = HOUR  # Any other action that ran in a period has its events within this of it.
_EVENTS_AT_ONCE = 2000

_WORD_BYTES = bytes(each if bytes([each]).isalnum() else b"0123456789jqxz"[(each + 7) % 14] for each in range(256))

metadata = MetaData()


def _like(table: Table, *more: Column[Any]) -> Table:
    own = (Column(each.name, each.type, primary_key=each.primary_key, autoincrement=False) for each in table.c)
    return Table(table.name, metadata, *more, *own)


events = _like(
    schema.events,
    Column("chain", Integer),
    Column("event_id", Text),
    Column("receipt", Text),
    Column("is_long", Boolean),
    Column("text", Text),
    Column("path_labels", ARRAY(Integer)),
)
tallies = _like(schema.tallies, Column("chain", Integer, primary_key=True, autoincrement=False))

for _name in ("chain", "agent", "session", "workspace"):
    Index(f"index_events_{_name}", events.c[_name], events.c.position)
for _name in ("time", "opener"):
    Index(f"index_events_{_name}", events.c[_name])
for _name in ("event_id", "receipt"):
    Index(f"index_events_{_name}", events.c[_name], postgresql_using="hash")
# A common value is soon found by reading back from the newest event, so only the rare ones are worth their upkeep.
for _name, _is_rare in {
    "parent": events.c.parent.is_not(None),
    "kind": events.c.kind != "action",
    "risk": events.c.risk >= "C3",
    "status": events.c.status.not_in(["ok", "pending"]),
    "decision": events.c.decision != "allow",
    "approval": events.c.approval != "",
    "verdict": events.c.verdict != "",
}.items():
    Index(f"index_events_{_name}", events.c[_name], events.c.position, postgresql_where=_is_rare)
_TRIGRAMS = dict.fromkeys(("text", "tool_names"), "gin_trgm_ops")
Index(
    "index_events_texts",
    *(events.c[name] for name in (*_TRIGRAMS, "path_labels")),
    postgresql_using="gin",
    postgresql_ops=_TRIGRAMS,
)
Index("index_events_long", events.c.time, postgresql_where=events.c.is_long)
Index("index_tallies_time", tallies.c.width, tallies.c.time)

_NAMES_VIEW = f"""CREATE VIEW {schema.names.name} AS
    SELECT event_id AS name, position FROM {events.name} UNION ALL SELECT receipt, position FROM {events.name}"""
# A machine may push old events at any time, so positions say nothing of times: one span covers them all.
_SPANS_VIEW = f"""CREATE OR REPLACE VIEW {schema.spans.name} AS SELECT
    0 AS first_position, {2**62} AS last_position, 0::bigint AS started, {2**62} AS time"""


class _Action(NamedTuple):
    opener: Record
    latest: IndexRow | int  # Its row if that is of this batch, else its position.


def among(column: ColumnElement[Any], values: Sequence[Any]) -> ColumnElement[bool]:
    """`column IN values`, sent as one SQL parameter however many values there are."""
    return column == any_(literal(list(values), ARRAY(column.type)))


def as_one_word(text: str) -> str:
    """pg_trgm sees only letters and digits, within words. So each other byte becomes one, and a phrase stays rare."""
    return text.encode().translate(_WORD_BYTES).decode()


def add(db: Connection, chain: int, machine: str, arrived: Sequence[tuple[int, Event]], blobs: Blobs) -> set[int]:
    """Index the next events of a chain, each with its position. Returns the sequences of those that could be."""
    records, rows, superseded = [], [], []
    for position, event in arrived:
        with suppress(EvidenceError):
            records.append(Record(event, position, blobs))
    actions = _stored_actions(db, chain, records)
    for record in records:
        action_id, record.machine = record.action_id, machine
        if earlier := actions.get(action_id) if action_id != record.event.event_id else None:
            record.join(earlier.opener)
            if record.is_late:
                record.follow(_latest_event(db, earlier))
        opener = record.opener or record
        try:
            rows.append((_own_columns(record, chain, blobs), row := IndexRow(record, opener.position)))
        except EvidenceError:
            continue
        _ = record.tool_names  # Now, so that its outcome takes them over and does not work them out again.
        if earlier and isinstance(earlier.latest, int):
            superseded.append(earlier.latest)
        elif earlier and isinstance(earlier.latest, IndexRow):
            earlier.latest.latest = False
        actions[action_id] = _Action(opener, row)
    if rows:
        copy_into(db, events, ((*own, *row.values()) for own, row in rows))
        _settle_actions(db, chain, [row.record.position for _, row in rows if row.latest], superseded)
    return {row.record.sequence for _, row in rows}


def describe_left_out(sequences: range, indexed: set[int]) -> str | None:
    first = next((sequence for sequence in sequences if sequence not in indexed), None)
    return None if first is None else f"sequence {first} is not in the form that WitSeal writes, so no search finds it"


def stored_blobs(db: Connection, machine: int) -> Blobs:
    @cache
    def blob(content_hash: str) -> Any:
        kept = tables.objects.c
        raw = db.scalar(
            select(kept.content).where(kept.content_hash == storable(content_hash), kept.machine == machine)
        )
        # A blob that was edited here is not what was recorded. `verify --content` reports it.
        return orjson.loads(raw) if raw and sha256(raw).hexdigest() == content_hash else None

    return blob


def rebuild(db: Connection) -> None:
    db.exec_driver_sql(f"DROP TABLE IF EXISTS {', '.join(metadata.tables)} CASCADE")
    metadata.create_all(db, checkfirst=False)
    for view in (_NAMES_VIEW, _SPANS_VIEW):
        db.exec_driver_sql(view)
    kept, chains = tables.events.c, tables.chains.c
    owned = select(chains.id, chains.machine, tables.machines.c.name, chains.size)
    for chain, machine, name, size in db.execute(owned.where(tables.machines.c.id == chains.machine)).all():
        problems = []
        for start in range(0, size, _EVENTS_AT_ONCE):
            sequences = range(start, min(start + _EVENTS_AT_ONCE, size))
            part = kept.chain == chain, kept.sequence.between(start, sequences[-1])
            lines = db.execute(select(kept.position, kept.line).where(*part).order_by(kept.sequence))
            indexed = add(db, chain, name, list(_readable(lines)), stored_blobs(db, machine))
            problems.append(describe_left_out(sequences, indexed))
        db.execute(
            update(tables.chains).where(chains.id == chain).values(unreadable=next(filter(None, problems), None))
        )
    db.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")


def _readable(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Event]]:
    """An earlier release may have accepted an event that this one finds malformed."""
    for position, line in lines:
        with suppress(EvidenceError):
            yield position, parse_event(line)


def _own_columns(record: Record, chain: int, blobs: Blobs) -> tuple[object, ...]:
    """Those that `events` has ahead of the local index's. Raises EvidenceError."""
    is_long = record.time - record.started >= LONG_ACTION
    return chain, storable(record.event.event_id), record.receipt, is_long, *searched_for(record, blobs)


def searched_for(record: Record, blobs: Blobs) -> tuple[str, list[int]]:
    """Its `text` and `path_labels`, the columns that are made from content. Raises EvidenceError."""
    return as_one_word(record.searchable(blobs)), list(map(ord, path_labels(record.touched(blobs))))


def _stored_actions(db: Connection, chain: int, records: list[Record]) -> dict[str, _Action]:
    """Those that began in an earlier batch. Only this chain is looked in, so no machine can end another's action."""
    wanted = {record.action_id for record in records} - {record.event.event_id for record in records}
    if not wanted:
        return {}
    first, last, kept = events.alias(), events.alias(), tables.events.c
    query = select(first.c.event_id, first.c.position, kept.line, last.c.position).where(
        among(first.c.event_id, sorted(wanted)),
        first.c.chain + 0 == chain,  # The sum keeps the planner on the ids.
        kept.position == first.c.position,
        last.c.opener == first.c.position,
        last.c.latest,
    )
    found = {}
    for name, position, line, latest in db.execute(query):
        with suppress(EvidenceError):  # A line that was changed here is no fault of the machine that pushes.
            found[name] = _Action(Record(parse_event(line), position), latest)
    return found


def _latest_event(db: Connection, action: _Action) -> Record:
    if isinstance(action.latest, IndexRow):
        return action.latest.record
    line = db.execute(select(tables.events.c.line).where(tables.events.c.position == action.latest)).scalar_one()
    with suppress(EvidenceError):
        return Record(parse_event(line), action.latest)
    return action.opener


def _settle_actions(db: Connection, chain: int, latest: list[int], superseded: list[int]) -> None:
    """Mark the stored rows that new ones supersede, and bring the tallies into line. Both lists are of positions."""
    if superseded:
        db.execute(update(events).where(among(events.c.position, superseded)).values(latest=False))
    changed = [*superseded, *latest]
    if emptied := db.scalars(_tally(), {"changed": changed}).all():
        times = among(tallies.c.time, emptied)
        widths = tallies.c.width.in_(schema.TALLY_WIDTHS)
        db.execute(delete(tallies).where(tallies.c.chain == chain, widths, times, tallies.c.number == 0))


@cache
def _tally() -> Any:
    """Count the `changed` events in if they are the latest of their actions, and out if they no longer are.

    It gives the times of the tallies that this leaves at zero.
    """
    width = func.unnest(literal(list(schema.TALLY_WIDTHS), ARRAY(Integer))).table_valued("width").render_derived()
    slot = events.c.time - events.c.time % width.c.width
    keys = [events.c.chain, width.c.width, slot, *(events.c[name] for name in Facets._fields)]
    counted = select(*keys, func.sum(case((events.c.latest, 1), else_=-1))).select_from(events.join(width, true()))
    counted = counted.where(events.c.position == any_(bindparam("changed", type_=ARRAY(BigInteger)))).group_by(*keys)
    new = insert(tallies).from_select(tallies.c.keys(), counted)
    added = {"number": tallies.c.number + new.excluded.number}
    written = new.on_conflict_do_update(tallies.primary_key, set_=added).returning(*tallies.c["time", "number"]).cte()
    return select(written.c.time).where(written.c.number == 0)
