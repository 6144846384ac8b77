"""How fast a machine may push, and how much of it is held. What is over a limit waits on the machine.

An allowance fills with each request and drains evenly. A request is taken while there is any room, however large it
is, so no batch waits for ever. Each kind of request has its own, so that asking for the status cannot starve a push.
"""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from pydantic import ByteSize, TypeAdapter, ValidationError
from rich.filesize import decimal
from sqlalchemy import Connection, text, update

from witseal.audit.index.schema import AnyRow
from witseal.durations import MINUTE, length_of
from witseal.errors import InputError
from witseal.fleet import incidents
from witseal.fleet.protocol import DEFAULT_RATE, DEFAULT_SIZE, Credentials, LimitError
from witseal.fleet.tables import machines

LEAST_COST = 2**14  # Of any request, so that a limit in bytes also bounds their number.
_SECONDS_UNTIL_ROOM = 300  # Only a person or a retention period makes room, so a full machine need not hurry.
_SECONDS_A_DAY = 86_400

_LEFT = "greatest(a.used - :per_second * extract(epoch FROM clock_timestamp() - a.used_at), 0)"
# Only the machine itself can use up its allowance: not another key, and not a copy of a request that was taken.
_SENDER = "m.first_key = :first_key AND m.key = :key AND m.counter < :counter AND m.state <> 'revoked'"
_SPEND = text(
    f"""INSERT INTO fleet_allowances AS a SELECT m.id, :purpose, :cost, clock_timestamp() FROM fleet_machines m
    WHERE {_SENDER} ON CONFLICT (machine, purpose)
    DO UPDATE SET used = {_LEFT} + :cost, used_at = clock_timestamp() WHERE {_LEFT} < :size RETURNING 1"""
)
_EXCESS = text(
    f"""SELECT {_LEFT} - :size FROM fleet_allowances a JOIN fleet_machines m ON m.id = a.machine
    WHERE {_SENDER} AND a.purpose = :purpose"""
)


class Rate(NamedTuple):
    size: int
    milliseconds: int
    words: str


SMALL_REQUESTS = Rate(600 * LEAST_COST, MINUTE, "600 requests a minute")  # Statuses, and checkpoints for the notary.


def parse_size(given: str, name: str) -> int:
    """Raises InputError."""
    try:
        size = int(TypeAdapter(ByteSize).validate_python(given))
    except (ValidationError, OverflowError):
        size = 0
    if not (0 < size < 2**62 and given.strip().lower().endswith("b") and "," not in given):
        raise InputError(f"{name} is {given!r}; use a size above 0 with its unit, such as 500MB or 10GB")
    return size


def parse_rate(given: str, name: str) -> Rate:
    """Raises InputError."""
    size, _, period = given.partition("/")
    if not (milliseconds := length_of(period) or length_of(f"1{period}" if period.strip().isalpha() else "")):
        raise InputError(f"{name} is {given!r}; use a size and a length of time, such as 1GB/h or 50MB/10m")
    return Rate(parse_size(size, name), milliseconds, "".join(given.split()))


@dataclass(frozen=True)
class MachineLimits:
    rate: Rate
    max_bytes: int  # Unless the machine has a limit of its own.

    def is_full(self, machine: AnyRow) -> bool:
        return bool(machine.stored_bytes >= (machine.max_bytes or self.max_bytes))

    def hold_back(self, db: Connection, machine: AnyRow) -> LimitError:
        """For a machine that is full. The refusal must be committed."""
        limit = decimal(machine.max_bytes or self.max_bytes)
        reason = f"the collector holds {decimal(machine.stored_bytes)} of this machine, whose limit is {limit}"
        remedy = f"`witseal fleet limit {machine.name} SIZE` or `witseal fleet purge` makes room"
        if not incidents.is_open(db, machine.id, "limit"):
            day = int(machine.seen_at.timestamp()) // _SECONDS_A_DAY
            told = f"it has reached its limit of {limit}, so its later events wait on the machine. {remedy}"
            incidents.record(db, machine.id, "limit", "", day, told)
            incidents.reopen(db, machine.id, "limit", day)
        db.execute(update(machines).where(machines.c.id == machine.id).values(held_back="size"))
        return LimitError("size", f"{reason}. The rest waits here until {remedy} there", _SECONDS_UNTIL_ROOM)


DEFAULT_LIMITS = MachineLimits(parse_rate(DEFAULT_RATE, "the rate"), parse_size(DEFAULT_SIZE, "the size"))


def spend(db: Connection, sender: Credentials, purpose: str, rate: Rate, size: int = 0) -> LimitError | None:
    """Count a request against its machine's allowance, or say how long it must wait."""
    per_second = rate.size * 1000 / rate.milliseconds
    values = {"first_key": sender.first_key, "key": sender.key, "counter": sender.counter, "purpose": purpose}
    values |= {"cost": float(max(size, LEAST_COST)), "size": float(rate.size), "per_second": per_second}
    if db.scalar(_SPEND, values) or (excess := db.scalar(_EXCESS, values)) is None:
        return None
    reason = f"this machine has used up its rate of {rate.words}, so the rest waits here"
    return LimitError("rate", reason, max(ceil(excess / per_second), 1))
