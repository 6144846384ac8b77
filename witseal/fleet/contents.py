"""Remove pushed content. The events stay, so every chain still verifies.

`fleet_contents` has a row for each blob that arrived and each event that named it. The row outlasts the blob.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Engine, bindparam, delete, exists, func, select, true, update

from witseal.audit.finding import sequence_in
from witseal.audit.index.rows import ROWS, OutOfStepError, read_row
from witseal.audit.index.schema import events as index_events
from witseal.audit.records import storable
from witseal.errors import EvidenceError, InputError, NewerFormatError
from witseal.fleet import database, indexing, machines, tables
from witseal.fleet.collection import Collection
from witseal.fleet.indexing import among
from witseal.fleet.protocol import Batch, RefusedError
from witseal.fleet.search import FleetIndex
from witseal.fleet.tables import contents, incidents, objects
from witseal.store.layout import DEFAULT_SEGMENT

_BLOBS_AT_ONCE = 200  # A machine's pushes wait for one such step.


@dataclass(frozen=True)
class ContentChoice:
    """The content that meets all of these."""

    machine: str | None = None
    older_than_ms: int | None = None  # Since it arrived, so that no machine's clock decides.
    hashes: Sequence[str] | None = None

    def is_old(self, time: ColumnElement[object]) -> ColumnElement[bool]:
        age = self.older_than_ms
        return true() if age is None else time < func.now() - timedelta(milliseconds=age)

    def held_of(self, machine: ColumnElement[int] | int) -> list[ColumnElement[bool]]:
        named = true() if self.hashes is None else among(contents.c.content_hash, self.hashes)
        return [
            contents.c.machine == machine,
            contents.c.purged_at.is_(None),
            self.is_old(contents.c.received_at),
            named,
        ]

    def refused_of(self, machine: ColumnElement[int] | int) -> list[ColumnElement[bool]]:
        """A refused batch holds no event that was taken, so no event names its content."""
        is_meant = incidents.c.has_content & (self.hashes is None)
        return [incidents.c.machine == machine, is_meant, self.is_old(incidents.c.time)]


@dataclass
class Removed:
    blobs: int = 0
    bytes: int = 0

    def add(self, other: "Removed") -> None:
        self.blobs, self.bytes = self.blobs + other.blobs, self.bytes + other.bytes


def hashes_of_actions(engine: Engine, machine: str, segment: str | None, references: Sequence[str]) -> list[str]:
    """The blobs of each event's whole action. Raises InputError."""
    hashes = []
    with database.reading(engine) as db:
        for reference in references:
            of_one_chain = DEFAULT_SEGMENT if sequence_in(reference) is not None else None
            index = FleetIndex(Collection(db, machine, segment or of_one_chain))
            if (record := index.find(reference)) is None:
                advice = "a sequence is of the default segment, unless --segment comes before the command"
                raise InputError(f"{machine} has pushed no event {reference!r}; {advice}")
            hashes += [found for each in index.story(record) for found in each.event.blob_hashes]
    return hashes


def measure(engine: Engine, choice: ContentChoice) -> Removed:
    """What a purge would remove."""
    found = Removed()
    with database.reading(engine) as db:
        for machine in _machines_with(db, choice):
            hashes = select(contents.c.content_hash).where(*choice.held_of(machine))
            sizes = select(func.count(), func.coalesce(func.sum(func.octet_length(objects.c.content)), 0))
            found.add(Removed(*db.execute(sizes.where(*_blobs_of(machine), objects.c.content_hash.in_(hashes))).one()))
            for request in db.scalars(select(incidents.c.request).where(*choice.refused_of(machine))):
                found.add(_without_content(request)[1])
    return found


def purge(engine: Engine, choice: ContentChoice, reason: str | None) -> Iterator[Removed]:
    """In steps that are each committed, so the caller may stop after any and a later purge goes on."""
    with database.reading(engine) as db:
        chosen = _machines_with(db, choice)
    for machine in chosen:
        while True:
            with database.writing(engine) as db:
                # With the lock that a push takes, since that copies an earlier event's content into the index.
                own = tables.machines.c.id == machine
                name = db.execute(select(tables.machines.c.name).where(own).with_for_update()).scalar_one()
                removed = _purge_blobs(db, machine, name, choice, reason) or _purge_a_request(db, machine, choice)
                if removed is None:
                    break
                left = tables.machines.c.stored_bytes - removed.bytes
                db.execute(update(tables.machines).where(own).values(stored_bytes=left))
            yield removed


def _machines_with(db: Connection, choice: ContentChoice) -> list[int]:
    if choice.machine is not None:
        return [machines.named(db, choice.machine).id]
    each = tables.machines.c.id
    has_some = exists().where(*choice.held_of(each)) | exists().where(*choice.refused_of(each))
    return list(db.scalars(select(each).where(has_some)))


def _blobs_of(machine: int) -> list[ColumnElement[bool]]:
    return [objects.c.machine == machine, ~objects.c.is_pack]


def _purge_blobs(db: Connection, machine: int, name: str, choice: ContentChoice, reason: str | None) -> Removed | None:
    hashes = db.scalars(select(contents.c.content_hash).where(*choice.held_of(machine)).limit(_BLOBS_AT_ONCE)).all()
    if not hashes:
        return None
    gone = delete(objects).where(*_blobs_of(machine), among(objects.c.content_hash, hashes))
    sizes = db.scalars(gone.returning(func.octet_length(objects.c.content))).all()
    marked = update(contents).where(*ContentChoice(hashes=hashes).held_of(machine))
    marked = marked.values(purged_at=func.now(), purge_reason=reason and storable(reason))
    _forget_in_index(Collection(db, name), machine, db.scalars(marked.returning(contents.c.position)).all())
    return Removed(len(sizes), sum(sizes))


def _forget_in_index(collection: Collection, machine: int, positions: Sequence[int]) -> None:
    """What is searched for an event comes from the content of its whole action."""
    db, own = collection.db, indexing.events.c
    openers = db.scalars(select(own.opener).where(among(own.position, positions))).all()
    rows, blobs = (
        db.execute(ROWS.where(among(index_events.c.opener, openers))).all(),
        indexing.stored_blobs(db, machine),
    )
    collection.fetch([row.position for row in rows])
    changes = []
    for row in rows:
        text, labels = "", list[int]()
        with suppress(OutOfStepError, EvidenceError, NewerFormatError):  # An edited line must not shield content.
            text, labels = indexing.searched_for(read_row(collection, row), blobs)
        changes.append({"at": row.position, "text": text, "path_labels": labels})
    if changes:
        db.execute(update(indexing.events).where(own.position == bindparam("at")), changes)


def _purge_a_request(db: Connection, machine: int, choice: ContentChoice) -> Removed | None:
    found = db.execute(select(*incidents.c["id", "request"]).where(*choice.refused_of(machine)).limit(1)).first()
    if found is None:
        return None
    request, removed = _without_content(found.request)
    cut = {"request": request, "has_content": False, "content_purged_at": func.now() if removed.blobs else None}
    db.execute(update(incidents).where(incidents.c.id == found.id).values(cut))
    return removed


def _without_content(request: bytes) -> tuple[bytes, Removed]:
    """Its events stay, and the checkpoint in its heading still signs them."""
    try:
        batch = Batch.parse(request)
    except RefusedError:
        return request, Removed()
    blobs = batch.blobs()
    rest = Batch(batch.heading, batch.lines, [each for each in batch.objects if each not in blobs]).encoded()
    return (rest, Removed(len(blobs), len(request) - len(rest))) if blobs else (request, Removed())
