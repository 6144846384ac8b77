"""What went wrong with a machine. An incident is kept for good, once however often its cause is seen.

It is open until it is resolved. A silence and a limit resolve themselves when they end. The grave kinds put evidence in
doubt, which nothing that the machine does later can undo, so only a person resolves them.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict

from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from witseal import timestamps
from witseal.audit.index.schema import AnyRow
from witseal.audit.records import storable
from witseal.errors import InputError
from witseal.fleet.tables import incidents, machines

_EVIDENCE = ("held_checkpoint", "offered_checkpoint", "credentials", "request", "content_purged_at")
GRAVE_KINDS = ("fork", "rollback", "damage")
IS_OPEN, IS_GRAVE = incidents.c.resolved_at.is_(None), incidents.c.kind.in_(GRAVE_KINDS)
SUMMARIES = select(
    *incidents.c["id", "time", "kind", "origin", "reason", "resolved_at", "resolution"],
    machines.c.name.label("machine"),
).join_from(incidents, machines, machines.c.id == incidents.c.machine)


class Incident(TypedDict):
    """An incident, as `fleet incidents --json` prints it."""

    id: int
    time: str
    machine: str
    kind: str
    origin: str | None
    reason: str
    resolved_at: str | None
    resolution: str | None


class IncidentWithEvidence(Incident):
    held_checkpoint: str | None
    offered_checkpoint: str | None
    credentials: str | None
    request: str | None
    content_purged_at: str | None  # Since then the request lacks its blobs, and no longer matches the credentials.


def record(db: Connection, machine: int, kind: str, origin: str, occasion: int, reason: str, **evidence: Any) -> None:
    facts = {"machine": machine, "kind": kind, "origin": origin, "occasion": occasion}
    # Looked for first, so that a machine which keeps trying sends no request to the database and uses up no ids.
    if db.scalar(select(incidents.c.id).filter_by(**facts)) is None:
        db.execute(insert(incidents).values(**facts, reason=storable(reason), **evidence).on_conflict_do_nothing())
        if request := evidence.get("request"):
            grown = machines.c.stored_bytes + len(request)
            db.execute(update(machines).where(machines.c.id == machine).values(stored_bytes=grown))


def is_open(db: Connection, machine: int, kind: str, origin: str = "") -> bool:
    found = select(incidents.c.id).filter_by(machine=machine, kind=kind, origin=origin).where(IS_OPEN)
    return db.scalar(found.limit(1)) is not None


def reopen(db: Connection, machine: int, kind: str, occasion: int) -> None:
    """Its cause is back, on the same occasion. Nobody is alerted again."""
    again = update(incidents).filter_by(machine=machine, kind=kind, occasion=occasion)
    db.execute(again.values(resolved_at=None, resolution=None))


def close(db: Connection, machine: int, kinds: Sequence[str], resolution: str) -> None:
    ended = update(incidents).where(incidents.c.machine == machine, incidents.c.kind.in_(kinds), IS_OPEN)
    db.execute(ended.values(resolved_at=func.now(), resolution=resolution))


def resolve(db: Connection, number: int, reason: str) -> Incident:
    """A person has looked into it. Raises InputError."""
    if (row := db.execute(SUMMARIES.where(incidents.c.id == number)).first()) is None:
        raise InputError(f"there is no incident {number}")
    if row.resolved_at:
        raise InputError(f"incident {number} was resolved at {iso(row.resolved_at)}")
    if row.kind not in GRAVE_KINDS:
        way = f"`witseal fleet retire {row.machine}` says that the machine is gone"
        raise InputError(f"a {row.kind} is resolved when it ends; {way}")
    resolution = func.concat(storable(reason), " (", func.session_user(), ")")
    db.execute(update(incidents).where(incidents.c.id == number).values(resolved_at=func.now(), resolution=resolution))
    return as_json(row)


def record_silences(db: Connection, milliseconds: int) -> None:
    is_overdue = machines.c.seen_at < func.now() - timedelta(milliseconds=milliseconds)
    overdue = select(machines.c.id).where(machines.c.state == "active", is_overdue).with_for_update(skip_locked=True)
    fallen = update(machines).where(machines.c.id.in_(overdue)).values(state="silent")
    for machine in db.execute(fallen.returning(*machines.c["id", "counter", "seen_at"])).all():
        reason = f"nothing has come from it since {iso(machine.seen_at)}"
        record(db, machine.id, "silence", "", machine.counter, reason)


def listed(db: Connection, machine: int | None = None, *, only_open: bool = False) -> Iterator[Incident]:
    """Oldest first."""
    query = SUMMARIES if machine is None else SUMMARIES.where(incidents.c.machine == machine)
    query = query.where(IS_OPEN) if only_open else query
    return map(as_json, db.execute(query.order_by(incidents.c.id)))


def with_evidence(db: Connection, incident: int) -> IncidentWithEvidence:
    row = db.execute(SUMMARIES.add_columns(*incidents.c[_EVIDENCE]).where(incidents.c.id == incident)).first()
    if row is None:
        raise InputError(f"there is no incident {incident}")
    return {
        **as_json(row),
        "held_checkpoint": row.held_checkpoint,
        "offered_checkpoint": row.offered_checkpoint,
        "credentials": row.credentials,
        "request": None if row.request is None else row.request.decode(errors="replace"),
        "content_purged_at": row.content_purged_at and iso(row.content_purged_at),
    }


def as_json(row: AnyRow) -> Incident:
    return Incident(
        id=row.id,
        time=iso(row.time),
        machine=row.machine,
        kind=row.kind,
        origin=row.origin or None,
        reason=row.reason,
        resolved_at=row.resolved_at and iso(row.resolved_at),
        resolution=row.resolution,
    )


def iso(moment: datetime) -> str:
    return timestamps.iso(int(moment.timestamp() * 1000))
