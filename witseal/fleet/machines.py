"""Who is in the fleet. A machine is a data directory, known by its first key.

Each request takes the lock on its machine's row, so one machine's requests take turns, at whichever collector.
Functions work in the caller's transaction, which a RefusedError must roll back.
"""

import hmac
from typing import Any

from sqlalchemy import Connection, func, insert, or_, select, update

from witseal.audit.index.schema import AnyRow
from witseal.audit.records import storable
from witseal.errors import EvidenceError, InputError
from witseal.evidence.checkpoint import Checkpoint, Origin
from witseal.evidence.history import open_signer
from witseal.evidence.keys import Key, encode
from witseal.fleet import incidents
from witseal.fleet.indexing import among
from witseal.fleet.limits import MachineLimits
from witseal.fleet.protocol import Admitted, Application, Credentials, Held, Holdings, MachineReport, RefusedError
from witseal.fleet.tables import chains, machines, objects
from witseal.notary import storage
from witseal.notary.cosigning import Notary, RefusalError
from witseal.settings import variables


def enroll(db: Connection, notary: Notary, token: str | None, sender: Credentials, body: bytes) -> Admitted:
    application = Application.parse(body)
    if token is None:
        raise RefusedError(
            "forbidden", f"this collector enrolls nobody: it was started without {variables.ENROLL_TOKEN}"
        )
    if not hmac.compare_digest(application.token.encode(), token.encode()):
        raise RefusedError("forbidden", "the enrollment token is wrong")
    keys = _keys_of(sender, application.signer)
    known = db.scalar(select(machines.c.id).where(machines.c.first_key == sender.first_key))
    if db.scalar(select(machines.c.id).where(machines.c.name == application.name)) not in (None, known):
        raise RefusedError("name_taken", f"another machine is named {application.name}: choose a --name")
    if known is None:
        new = {"name": application.name, "first_key": keys[0], "key": keys[0], "key_rotations": []}
        db.execute(insert(machines).values(**new, counter=0, state="active"))
    machine = admit(db, sender)
    _learn_keys(db, notary, machine, keys, application.signer)
    # It keeps its first name, so that it cannot move its history out from under a search.
    return Admitted(name=machine.name, collector_key=notary.key)


def recognise(db: Connection, sender: Credentials, *, lock: bool = False) -> AnyRow:
    """The machine that a request names, unless the request is old. Its key is for the caller to compare."""
    query = select(machines).where(machines.c.first_key == sender.first_key)
    machine = db.execute(query.with_for_update() if lock else query).first()
    if machine is None:
        raise RefusedError("forbidden", "this machine is not enrolled: run `witseal fleet enroll`")
    if machine.state == "revoked":
        raise RefusedError("forbidden", "this machine has been revoked")
    if sender.counter <= machine.counter:
        # Only the machine is told how far to count on.
        counter = machine.counter if sender.key == machine.key else None
        raise RefusedError("replayed", "this request, or a later one, has been seen before", counter)
    return machine


def admit(db: Connection, sender: Credentials, state: str = "active", **learned: object) -> AnyRow:
    """Returns the machine as it was before."""
    machine = recognise(db, sender, lock=True)
    seen = {"counter": sender.counter, "seen_at": func.now(), "state": state, **learned}
    db.execute(update(machines).where(machines.c.id == machine.id).values(seen))
    if machine.state == "silent":
        incidents.close(db, machine.id, ["silence"], "it was heard from again")
    return machine


def require_key_in_use(machine: AnyRow, sender: Credentials) -> None:
    if sender.key != machine.key:
        raise RefusedError("stale", "the request is not signed by the key that this machine last named")


def take_report(db: Connection, notary: Notary, limits: MachineLimits, sender: Credentials, body: bytes) -> Holdings:
    """A machine is told the sizes and roots of its own chains, and nothing that is in them."""
    report = MachineReport.parse(body)
    keys = _keys_of(sender, report.signer)
    machine = admit(db, sender, "finished" if report.final else "active", sends_content=report.content)
    _learn_keys(db, notary, machine, keys, report.signer)
    kept = db.execute(select(chains).where(chains.c.machine == machine.id).order_by(chains.c.generation)).all()
    holdings = _holdings(db, machine.id, kept, report.origins, keys[0])
    evidence = {} if limits.is_full(machine) else {"credentials": str(sender), "request": body}
    own = map(Origin.parse, holdings.chains.keys() & report.origins)
    latest = {origin.segment_tag: origin.generation for origin in sorted(own)}
    for chain in {chain.segment: chain for chain in kept}.values():  # Closed chains may be moved away.
        if latest.get(Origin.parse(chain.origin).segment_tag, -1) < chain.generation:
            reason = f"the machine no longer has the chain {chain.segment}, of which {chain.size:,} events are held"
            evidence_here = {**evidence, "held_checkpoint": chain.checkpoint}
            incidents.record(db, machine.id, "rollback", chain.origin, chain.size, reason, **evidence_here)
    for origin, damage in report.damage.items():
        # A chain with an edited event may go on growing, which is no new incident.
        if (held := holdings.chains.get(origin)) and not incidents.is_open(db, machine.id, "damage", origin):
            reason = f"the machine says of its chain: {damage}"
            incidents.record(db, machine.id, "damage", origin, held.size, reason, **evidence)
    return holdings


def _holdings(db: Connection, machine: int, kept: Any, origins: list[str], first_key: Key) -> Holdings:
    found = {origin: Held() for origin in origins if origin.startswith(f"witseal/{first_key}/")}
    for chain in kept:
        root = encode(Checkpoint.parse(chain.checkpoint).root)
        found[chain.origin] = Held(size=chain.size, root=root, key=chain.key, segment=chain.segment)
    by_hash, cosigned = {storage.origin_hash(origin): held for origin, held in found.items()}, storage.checkpoints.c
    for origin_hash, size in db.execute(
        select(*cosigned["origin_hash", "size"]).where(among(cosigned.origin_hash, list(by_hash)))
    ):
        by_hash[origin_hash].notary_size = size
    packs = db.scalars(select(objects.c.content_hash).where(objects.c.machine == machine, objects.c.is_pack))
    return Holdings(chains=found, packs=list(packs))


def _keys_of(sender: Credentials, signer: dict[str, Any]) -> list[Key]:
    try:
        keys = open_signer(signer)
    except EvidenceError as error:
        raise RefusedError("malformed", str(error)) from None
    if (keys[0], keys[-1]) != (sender.first_key, sender.key):
        raise RefusedError("forbidden", "the request is not signed by the last key of the machine that it names")
    return keys


def _learn_keys(db: Connection, notary: Notary, machine: AnyRow, keys: list[Key], signer: dict[str, Any]) -> None:
    try:
        notary.learn_keys(db, keys)
    except RefusalError as refusal:
        raise RefusedError("forbidden", str(refusal)) from None
    if keys[-1] != machine.key:
        rotated = {"key": keys[-1], "key_rotations": signer["key_rotations"]}
        db.execute(update(machines).where(machines.c.id == machine.id).values(rotated))


def named(db: Connection, name: str, *, lock: bool = False) -> AnyRow:
    """By its name or its first key. Raises InputError."""
    wanted = storable(name)
    query = select(machines).where(or_(machines.c.name == wanted, machines.c.first_key == wanted))
    query = query.with_for_update() if lock else query
    # A key comes first, since a machine could take another's key as its name.
    if (machine := db.execute(query.order_by(machines.c.first_key != wanted)).first()) is None:
        raise InputError(f"there is no machine {name!r}; `witseal fleet machines` lists them")
    return machine
