"""What a machine and a collector say to each other, as docs/fleet.md specifies it.

Each request is a POST whose `Authorization` header signs its path, its body and a counter that only rises. So a
collector can refuse a stranger before it reads the body, and no clock has to be right.

The version is in the path. Within one, a message may gain keys; a collector calls any other path `unsupported`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from http import HTTPStatus
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from witseal.errors import EvidenceError, WitsealError
from witseal.evidence.events import MAX_EVENT_BYTES
from witseal.evidence.keys import Key, check_signature, decode, encode
from witseal.evidence.typed.events import ActionEvent, Event
from witseal.evidence.typed.parsing import parse_event
from witseal.store.keys import Signer

ENROLL, STATUS, PUSH = "/fleet/v1/enroll", "/fleet/v1/status", "/fleet/v1/push"
MAX_BODY_BYTES = {ENROLL: 2**20, STATUS: 2**21, PUSH: MAX_EVENT_BYTES + 2**23}
MAX_BATCH_EVENTS = 5000
MAX_BATCH_OBJECTS = 3 * MAX_BATCH_EVENTS
BODY_SECONDS = 120
DEFAULT_RATE, DEFAULT_SIZE = "1GB/h", "10GB"  # For each machine.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"

_STATUSES = {
    "malformed": HTTPStatus.BAD_REQUEST,
    "unsigned": HTTPStatus.UNAUTHORIZED,
    "forbidden": HTTPStatus.FORBIDDEN,
    "unsupported": HTTPStatus.NOT_FOUND,
    "timeout": HTTPStatus.REQUEST_TIMEOUT,
    "replayed": HTTPStatus.CONFLICT,
    "stale": HTTPStatus.CONFLICT,
    "name_taken": HTTPStatus.CONFLICT,
    "oversized": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "invalid": HTTPStatus.UNPROCESSABLE_ENTITY,
    "fork": HTTPStatus.UNPROCESSABLE_ENTITY,
    "rollback": HTTPStatus.UNPROCESSABLE_ENTITY,
    "unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
}
_AUTHORIZATION = re.compile(r"WitSeal ([0-9a-f]{64}) ([0-9a-f]{64}) ([1-9][0-9]{0,17}) ([0-9a-f]{64}) (\S{88})")


class RefusedError(WitsealError):
    def __init__(self, code: str, reason: str, counter: int | None = None) -> None:
        super().__init__(reason)
        self.code, self.counter = code, counter

    @property
    def status(self) -> HTTPStatus:
        return _STATUSES[self.code]

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "reason": str(self), "counter": self.counter}


class LimitError(RefusedError):
    """Its code is the one after which a machine of 0.1.0 tries again, and shows the reason."""

    def __init__(self, limit: str, reason: str, retry_after: int) -> None:
        super().__init__("unavailable", reason)
        self.limit, self.retry_after = limit, retry_after

    @property
    def status(self) -> HTTPStatus:
        return HTTPStatus.TOO_MANY_REQUESTS

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "limit": self.limit, "retry_after": self.retry_after}


class Credentials(NamedTuple):
    first_key: Key  # It names the machine.
    key: Key  # The one in use.
    counter: int
    body_hash: str
    signature: str = ""

    def __str__(self) -> str:
        return " ".join(map(str, ("WitSeal", *self)))

    @classmethod
    def signed(cls, signer: Signer, audience: str, path: str, counter: int, body: bytes) -> "Credentials":
        """`audience` is the collector's key, so that a request is of no use in another fleet. It is empty to enroll."""
        unsigned = cls(signer.identity.first_key, signer.identity.key, counter, sha256(body).hexdigest())
        return unsigned._replace(signature=encode(signer.sign(unsigned._message(audience, path))))

    @classmethod
    def open(cls, header: str, audience: str, path: str) -> "Credentials":
        """This shows that `key` signed. Whose key that is, the caller must look up."""
        if not (found := _AUTHORIZATION.fullmatch(header)):
            raise RefusedError("unsigned", "the request is not signed by a machine")
        given = cls(found[1], found[2], int(found[3]), found[4], found[5])
        try:
            check_signature(given.key, decode(given.signature), given._message(audience, path), "the request")
        except EvidenceError:
            reason = "the request's signature is wrong, or is for a collector with another key"
            raise RefusedError("unsigned", f"{reason}: if that was replaced, run `witseal fleet enroll`") from None
        return given

    def _message(self, audience: str, path: str) -> bytes:
        return "\n".join(map(str, ("witseal.fleet-request.v1", audience, path, *self[:4], ""))).encode()


_Size = Annotated[int, Field(ge=0, lt=2**53)]
_Origin = Annotated[str, Field(pattern=r"^witseal/[0-9a-f]{64}/[0-9a-f]{16}/(0|[1-9][0-9]{0,8})$")]


class Message(BaseModel):
    """Unknown keys are passed over, so that machines and collectors can be upgraded in any order."""

    model_config = ConfigDict(strict=True)

    @classmethod
    def parse(cls, raw: bytes | str) -> Self:
        try:
            return cls.model_validate_json(raw)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:100] or "the body"
            raise RefusedError("malformed", f"{where}: {first['msg']}") from None

    def encoded(self) -> bytes:
        return self.model_dump_json().encode()


class Refusal(Message):
    code: str
    reason: str
    counter: _Size | None = None  # With `replayed`: the last that was accepted.
    limit: str | None = None  # With `unavailable`: the machine is over its `rate` or its `size`.
    retry_after: _Size = 0  # Seconds.


class Application(Message):
    token: str
    name: str = Field(pattern=NAME_PATTERN)
    signer: dict[str, Any]


class Admitted(Message):
    name: str = Field(pattern=NAME_PATTERN)
    collector_key: str = Field(pattern="^[0-9a-f]{64}$")


class MachineReport(Message):
    """What a machine says of itself before it pushes, and to show that it is alive."""

    signer: dict[str, Any]
    origins: list[_Origin]  # Of each chain that it has.
    damage: dict[_Origin, Annotated[str, Field(max_length=1000)]] = Field(default={}, max_length=100)
    final: bool = False  # It is about to be discarded, so its silence will be no incident.
    content: bool | None = None  # Whether it pushes content.


class Held(Message):
    """How far the collector has one chain."""

    size: _Size = 0
    root: str = ""
    key: str = ""  # It signed the last checkpoint.
    notary_size: _Size = 0
    segment: str = ""


class Holdings(Message):
    chains: dict[str, Held]  # By origin.
    packs: list[str]


class Heading(Message):
    """`start` and `notary_size` repeat what the collector said before the machine read its chain."""

    start: _Size
    events: int = Field(ge=0, le=MAX_BATCH_EVENTS)
    checkpoint: str  # It ends where the events do.
    notary_size: _Size
    notary_proof: list[str] | None = Field(max_length=64)  # Between the two sizes. Null if the chain is shorter.


class Accepted(Message):
    held: Held
    cosignature: str | None


def pack_hashes(event: Event) -> list[str]:
    deciding = event.policy_decision.active_pack_hashes if isinstance(event, ActionEvent) else ()
    return [pack.content_hash for pack in deciding]


@dataclass
class Batch:
    """On the wire each is one line: the heading, the events, then the packs and blobs that they name."""

    heading: Heading
    lines: Sequence[bytes]  # Without their newlines.
    objects: Sequence[bytes] = ()

    def encoded(self) -> bytes:
        return b"\n".join([self.heading.encoded(), *self.lines, *self.objects, b""])

    def blobs(self) -> set[bytes]:
        """The objects that are not packs by which its events were decided."""
        packs = set[str]()
        for line in self.lines:
            with suppress(EvidenceError):
                packs.update(pack_hashes(parse_event(line)))
        return {raw for raw in self.objects if sha256(raw).hexdigest() not in packs}

    @classmethod
    def parse(cls, body: bytes) -> "Batch":
        first, *rest = body.split(b"\n", 1 + MAX_BATCH_EVENTS + MAX_BATCH_OBJECTS)
        heading = Heading.parse(first)
        if len(rest) <= heading.events or rest.pop():
            why = f"the batch is not {heading.events} events and up to {MAX_BATCH_OBJECTS} objects, each on a line"
            raise RefusedError("malformed", why)
        return cls(heading, rest[: heading.events], rest[heading.events :])
