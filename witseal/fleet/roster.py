"""The list of machines, and what an operator can do about one."""

from collections.abc import Iterator
from datetime import timedelta
from typing import TypedDict

from sqlalchemy import ColumnElement, Connection, case, exists, func, select, update

from witseal.audit.index.schema import AnyRow
from witseal.errors import InputError
from witseal.fleet import incidents, tables
from witseal.fleet.machines import named
from witseal.fleet.tables import chains, machines

LISTED_AFTER_ITS_END = timedelta(days=1)

_own_incident = tables.incidents.c.machine == machines.c.id
_has_trouble = exists().where(_own_incident, incidents.IS_OPEN)
# A machine with an open incident stays in sight, so that it cannot hide a fork by saying that it has finished.
IS_IN_SERVICE = machines.c.state.in_(["active", "silent"]) | _has_trouble
IS_CURRENT = IS_IN_SERVICE | (machines.c.seen_at > func.now() - LISTED_AFTER_ITS_END)


class MachineSummary(TypedDict):
    """A machine, as `fleet machines --json` prints it."""

    name: str
    state: str
    first_key: str
    key: str
    enrolled_at: str
    seen_at: str
    chains: int
    events: int
    incidents: int
    open_incidents: list[str]  # Their kinds.
    sends_content: bool | None  # A machine of 0.1.0 does not say.
    stored_bytes: int
    max_bytes: int | None  # Its own limit, if it has one.
    held_back: str | None  # The limit that refused its last push: `rate` or `size`.


def count(db: Connection, which: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).select_from(machines).where(which)).scalar_one()


def listed(
    db: Connection, which: ColumnElement[bool], *, limit: int | None = None, skip: int = 0, worst_first: bool = False
) -> Iterator[MachineSummary]:
    own_chains = select(func.count()).where(chains.c.machine == machines.c.id)
    kinds = select(func.array_agg(tables.incidents.c.kind.distinct())).where(_own_incident, incidents.IS_OPEN)
    query = select(
        machines,
        own_chains.scalar_subquery().label("chains"),
        own_chains.with_only_columns(func.sum(chains.c.size)).scalar_subquery().label("events"),
        select(func.count()).where(_own_incident).scalar_subquery().label("incidents"),
        kinds.scalar_subquery().label("open_incidents"),
    ).where(which)
    if worst_first:
        is_grave = exists().where(_own_incident, incidents.IS_OPEN, incidents.IS_GRAVE)
        query = query.order_by(case((is_grave, 0), (_has_trouble, 1), (IS_IN_SERVICE, 2), else_=3))
    for row in db.execute(query.order_by(machines.c.name).limit(limit).offset(skip)):
        yield MachineSummary(
            name=row.name,
            state=row.state,
            first_key=row.first_key,
            key=row.key,
            enrolled_at=incidents.iso(row.enrolled_at),
            seen_at=incidents.iso(row.seen_at),
            chains=row.chains,
            events=int(row.events or 0),
            incidents=row.incidents,
            open_incidents=row.open_incidents or [],
            sends_content=row.sends_content,
            stored_bytes=row.stored_bytes,
            max_bytes=row.max_bytes,
            held_back=row.held_back,
        )


def revoke(db: Connection, name: str) -> AnyRow:
    """Revoke a machine. The evidence that it has pushed is kept."""
    return _end(db, named(db, name), "revoked", "it was revoked")


def retire(db: Connection, name: str) -> AnyRow:
    """As if it had pushed with `--final`. Raises InputError."""
    if (machine := named(db, name, lock=True)).state == "revoked":
        raise InputError(f"{machine.name} has been revoked, which is for good")
    return _end(db, machine, "finished", "it was retired")


def _end(db: Connection, machine: AnyRow, state: str, resolution: str) -> AnyRow:
    db.execute(update(machines).where(machines.c.id == machine.id).values(state=state, held_back=None))
    incidents.close(db, machine.id, ["silence", "limit"], resolution)
    return machine


def set_limit(db: Connection, name: str, max_bytes: int | None) -> AnyRow:
    """None gives it the collector's limit again."""
    machine = named(db, name)
    db.execute(update(machines).where(machines.c.id == machine.id).values(max_bytes=max_bytes))
    return machine
