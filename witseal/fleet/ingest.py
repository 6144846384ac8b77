"""Take one batch of a chain, in one transaction. The steps are numbered as in docs/fleet.md.

1. The checkpoint is of a chain of the sender, and its key in use signed it.
2. The batch starts where the collector's copy ends.
3. Each event matches its hash, links to the one before it and obeys the rules, and its packs are at hand.
4. The events extend the copy's Merkle tree to the checkpoint's root.
5. The checkpoint agrees with the last that the notary cosigned, and with how the segment was rotated.
"""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from witseal.audit.index.schema import AnyRow
from witseal.errors import EvidenceError, InputError
from witseal.evidence import merkle
from witseal.evidence.canonical import canonical
from witseal.evidence.chain import ChainCheck
from witseal.evidence.checkpoint import Checkpoint, Origin, generation_after
from witseal.evidence.events import EVENT_SCHEMA, MAX_EVENT_BYTES
from witseal.evidence.history import open_hashes
from witseal.evidence.keys import encode
from witseal.evidence.parsing import parse_strictly
from witseal.evidence.typed.events import Event, RotationEvent
from witseal.evidence.typed.parsing import parse_event
from witseal.evidence.verdict import Verdict
from witseal.fleet import incidents, indexing, machines, tables
from witseal.fleet.driver import copy_into
from witseal.fleet.limits import MachineLimits
from witseal.fleet.notary import FleetNotary
from witseal.fleet.protocol import Accepted, Batch, Credentials, Held, RefusedError
from witseal.fleet.tables import chains
from witseal.notary import storage
from witseal.notary.cosigning import RefusalError
from witseal.store.layout import CLOSED_MARK, check_segment_name
from witseal.streaming.strict_json import parse_canonical


class DivergedError(RefusedError):
    """The machine has signed a history that does not extend the one that it signed before."""


def take_batch(
    db: Connection, notary: FleetNotary, limits: MachineLimits, sender: Credentials, body: bytes
) -> Accepted | RefusedError:
    """A refusal is returned if it is an incident, which must be committed. Any other is raised."""
    batch = Batch.parse(body)
    machine = machines.admit(db, sender)
    machines.require_key_in_use(machine, sender)
    try:
        arrival = _Arrival(db, machine, batch)
        try:
            return arrival.take(notary, limits)
        except DivergedError as refusal:
            arrival.keep_as_evidence(refusal, sender, None if limits.is_full(machine) else body)
            return refusal
    except EvidenceError as error:
        at = "" if error.sequence is None else f"at sequence {error.sequence}, "
        raise RefusedError("invalid", f"{at}{error}") from None


class _Arrival:
    def __init__(self, db: Connection, machine: AnyRow, batch: Batch) -> None:
        self._db, self._machine, self._batch = db, machine, batch
        self._checkpoint = _own_checkpoint(batch.heading.checkpoint, machine)
        self._origin = Origin.parse(self._checkpoint.origin)
        near = [str(self._origin._replace(generation=self._origin.generation + step)) for step in (-1, 0, 1)]
        found = {row.origin: row for row in db.execute(select(chains).where(chains.c.origin.in_(near)))}
        self._before, self._held, self._after = map(found.get, near)
        self._size: int = self._held.size if self._held else 0
        self._cosigned = storage.last_checkpoint(db, storage.origin_hash(self._checkpoint.origin))
        self._tree = merkle.Tree(self._size, self._held.peaks if self._held else ())
        self._events: list[Event] = []
        self._objects = {sha256(raw).hexdigest(): raw for raw in batch.objects}
        self._values: dict[str, Any] = {}
        self._packs: set[str] = set()
        self._stored = indexing.stored_blobs(db, machine.id)

    def take(self, notary: FleetNotary, limits: MachineLimits) -> Accepted | RefusedError:
        heading, checkpoint = self._batch.heading, self._checkpoint
        notary_size = self._cosigned.size if self._cosigned else 0
        if (heading.start, heading.notary_size) != (self._size, notary_size):
            raise RefusedError("stale", f"the batch does not start from the {self._size:,} events that are held")
        if checkpoint.size < self._size:
            raise DivergedError(
                "rollback", f"it has {checkpoint.size:,} events, but had {self._size:,} when last pushed"
            )
        if checkpoint.size != self._size + heading.events or not checkpoint.size:
            raise RefusedError("invalid", "the checkpoint does not end where the events do")
        self._check_events()
        self._check_root()
        follows = self._check_rotation()
        proof = self._agree_with_notary()
        # Only now, so that being full hides no fork.
        if self._events and limits.is_full(self._machine):
            return limits.hold_back(self._db, self._machine)
        cosigned = self._cosign(notary, proof)
        self._write(cosigned, follows)
        reached = max(notary_size, checkpoint.size)
        held = Held(size=checkpoint.size, root=encode(checkpoint.root), key=self._machine.key, notary_size=reached)
        return Accepted(held=held, cosignature="".join(map(str, cosigned.signatures[1:])) or None)

    def keep_as_evidence(self, refusal: DivergedError, sender: Credentials, body: bytes | None) -> None:
        name = f"the chain {self._held.segment}" if self._held else "a chain"
        earlier = str(self._cosigned) if self._cosigned else None
        incidents.record(
            *(self._db, self._machine.id, refusal.code, self._checkpoint.origin, self._size),
            f"{name} was refused: {refusal}",
            held_checkpoint=earlier,
            offered_checkpoint=str(self._checkpoint),
            credentials=str(sender),
            request=body,
            has_content=bool(body and self._batch.objects),
        )

    def _check_events(self) -> None:
        check = ChainCheck(from_start=not self._size)
        for sequence, line in enumerate(self._batch.lines, self._size):
            try:
                if len(line) >= MAX_EVENT_BYTES:
                    raise EvidenceError(f"the event is longer than the limit of {MAX_EVENT_BYTES >> 20} MiB")
                event = parse_event(line, exact=True)
            except EvidenceError as error:
                raise EvidenceError(str(error), sequence) from None
            check.add(event)
            self._events.append(event)
        if self._events:
            check.finish(Verdict("batch"))
            self._check_identity(self._events[0])
        for content_hash, raw in self._objects.items():
            self._values[content_hash] = parse_canonical(raw) or parse_strictly(raw, "a pack or blob")
        self._packs = check.check_packs(self._object, Verdict("batch"))
        named = {each for event in self._events for each in event.blob_hashes}
        for content_hash in self._objects.keys() - self._packs:
            if content_hash not in named:
                raise EvidenceError("the batch holds a pack or blob that none of its events names")
            if (
                not isinstance(blob := self._values[content_hash], dict)
                or canonical(blob) != self._objects[content_hash]
            ):
                raise EvidenceError("a blob is not an object in canonical form")
        # A blob comes with the event that names it, so only those of earlier batches are worth looking up.
        self._values = dict.fromkeys(named) | self._values

    def _check_identity(self, first: Event) -> None:
        segment = first.chain_segment_id
        if self._size:
            generation = self._origin.generation
        else:
            generation = generation_after(first.previous_segment.name) if isinstance(first, RotationEvent) else 0
        if (first.schema_version, first.sequence) != (EVENT_SCHEMA, self._size):
            raise EvidenceError(f"the batch does not start with an event of {EVENT_SCHEMA} and sequence {self._size}")
        try:
            is_named = CLOSED_MARK not in check_segment_name(segment)
        except InputError:
            is_named = False
        if not is_named or Origin.of(self._machine.first_key, segment, generation) != self._origin:
            raise EvidenceError("the events are of another segment than the checkpoint")

    def _check_root(self) -> None:
        self._tree.extend([merkle.leaf_hash(bytes.fromhex(event.event_hash)) for event in self._events])
        is_linked = not (self._held and self._events) or self._events[0].previous_event_hash == self._held.head
        if self._tree.root() == self._checkpoint.root and is_linked:
            return
        if self._held and not (self._events and is_linked):
            raise DivergedError("fork", f"its first {self._size:,} events are not those that were pushed before")
        raise EvidenceError("the events do not give the root of their checkpoint")

    def _check_rotation(self) -> int | None:
        """For a chain's first batch, the size at which the one before it was closed."""
        if self._after and self._events and self._checkpoint.size > self._after.follows:
            raise DivergedError("rollback", f"it was closed at {self._after.follows:,} events, and has gone on since")
        if self._held or not self._origin.generation:
            return None
        rotation = self._events[0]
        assert isinstance(rotation, RotationEvent)  # Nothing else gives a chain a later generation.
        head = rotation.previous_segment.head
        size, last_hash = (head.sequence + 1, head.event_hash) if head else (0, None)
        if not 0 <= size < 2**53:
            raise EvidenceError("the chain before it is said to have an impossible length", 0)
        # The new chain is taken all the same: rotating is the way on from a refusal.
        if (before := self._before) and (size < before.size or (size == before.size and last_hash != before.head)):
            kind = "rollback" if size < before.size else "fork"
            reason = f"the chain {before.segment} was closed at {size:,} events, not with the {before.size:,} held"
            checkpoints = {"held_checkpoint": before.checkpoint, "offered_checkpoint": str(self._checkpoint)}
            incidents.record(self._db, self._machine.id, kind, before.origin, before.size, reason, **checkpoints)
        return size

    def _agree_with_notary(self) -> list[bytes]:
        """Returns the consistency proof."""
        checkpoint, last = self._checkpoint, self._cosigned
        if self._batch.heading.notary_proof is None and last:
            raise DivergedError("rollback", f"it is shorter than the {last.size:,} events that the notary cosigned")
        proof = open_hashes(self._batch.heading.notary_proof or [])
        if last:
            older, newer = sorted([(last.size, last.root), (checkpoint.size, checkpoint.root)])
            try:
                merkle.check_consistency(*older, *newer, proof)
            except EvidenceError:
                raise DivergedError(
                    "fork", f"it contradicts the {last.size:,} events that the notary cosigned"
                ) from None
        return proof

    def _cosign(self, notary: FleetNotary, proof: list[bytes]) -> Checkpoint:
        """The worker sends checkpoints to the notary too, so that may be ahead. Then there is no cosignature."""
        checkpoint, old_size = self._checkpoint, self._cosigned.size if self._cosigned else 0
        if old_size > checkpoint.size:
            return checkpoint
        try:
            return checkpoint.with_signatures([notary.cosign_batch(self._db, old_size, proof, checkpoint)])
        except RefusalError as refusal:
            raise RefusedError("invalid", f"the notary refused the checkpoint: {refusal}") from None

    def _object(self, content_hash: str) -> Any:
        return self._values[content_hash] if content_hash in self._values else self._stored(content_hash)

    def _write(self, checkpoint: Checkpoint, follows: int | None) -> None:
        db, events = self._db, self._events
        reached = {"size": checkpoint.size, "peaks": self._tree.peaks, "checkpoint": str(checkpoint)}
        reached |= {"key": self._machine.key, **({"head": events[-1].event_hash} if events else {})}
        if self._held:
            chain = self._held.id
            db.execute(update(chains).where(chains.c.id == chain), reached)
        else:
            reached |= {"machine": self._machine.id, "origin": checkpoint.origin, "follows": follows}
            reached |= {"segment": events[0].chain_segment_id, "generation": self._origin.generation}
            chain = db.execute(insert(chains).returning(chains.c.id), reached).scalar_one()
        if not events:
            return
        numbered = select(func.nextval("fleet_positions")).select_from(func.generate_series(1, len(events)))
        positions = sorted(db.scalars(numbered).all())
        rows = (
            (position, chain, event.sequence, bytes.fromhex(event.event_hash), line)
            for position, event, line in zip(positions, events, self._batch.lines, strict=True)
        )
        copy_into(db, tables.events, rows)
        self._account_for(sum(map(len, self._batch.lines)) + self._write_objects(), positions)
        indexed = indexing.add(db, chain, self._machine.name, list(zip(positions, events, strict=True)), self._object)
        if problem := indexing.describe_left_out(range(self._size, checkpoint.size), indexed):
            db.execute(
                update(chains).where(chains.c.id == chain, chains.c.unreadable.is_(None)), {"unreadable": problem}
            )

    def _write_objects(self) -> int:
        """Returns the bytes that were new."""
        if not self._objects:
            return 0
        kept, machine = tables.objects.c, self._machine.id
        present = select(kept.content_hash).where(indexing.among(kept.content_hash, list(self._objects)))
        new = self._objects.keys() - self._db.scalars(present.where(kept.machine == machine))
        rows = ((each, machine, each in self._packs, self._objects[each]) for each in sorted(new))
        copy_into(self._db, tables.objects, rows)
        return sum(len(self._objects[each]) for each in new)

    def _account_for(self, size: int, positions: list[int]) -> None:
        db, machine, own = self._db, self._machine.id, tables.machines.c
        grown = update(tables.machines).where(own.id == machine)
        now = db.scalar(grown.values(stored_bytes=own.stored_bytes + size, held_back=None).returning(own.seen_at))
        if self._machine.held_back:
            incidents.close(db, machine, ["limit"], "there was room again")
        if blobs := self._objects.keys() - self._packs:
            named = (
                (blobs.intersection(event.blob_hashes), at) for event, at in zip(self._events, positions, strict=True)
            )
            rows = ((each, at, machine, now, None, None) for hashes, at in named for each in hashes)
            copy_into(db, tables.contents, rows)


def _own_checkpoint(note: str, machine: AnyRow) -> Checkpoint:
    """Parse a machine's checkpoint, and keep only the machine's own signature."""
    checkpoint = Checkpoint.parse(note)
    if Origin.parse(checkpoint.origin).first_key != machine.first_key:
        raise RefusedError("forbidden", "the checkpoint is of another machine's chain")
    checkpoint = replace(checkpoint, signatures=checkpoint.signatures[:1])
    if not checkpoint.signers([machine.key]):
        raise EvidenceError("the checkpoint is not signed by the machine's key")
    return checkpoint
