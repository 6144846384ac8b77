"""A machine's side of the protocol: where its collector is, in `fleet.json`, and signed requests to it."""

import json
import os
import re
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import TypeVar

import msgspec

from witseal.errors import InputError, StorageError
from witseal.evidence.parsing import refuse_later_format
from witseal.fleet import protocol
from witseal.fleet.protocol import Admitted, Application, Credentials, Message, Refusal, RefusedError
from witseal.net import client as web
from witseal.net.client import NoAnswerError
from witseal.store import files, keys, notaries
from witseal.store.layout import DataDir
from witseal.store.locks import held

Reply = TypeVar("Reply", bound=Message)

ENROLLMENT_SCHEMA = "witseal.fleet-enrollment.v1"
_MAX_REPLY_BYTES = 2**23


@dataclass(frozen=True)
class Enrollment:
    url: str
    name: str
    collector_key: str
    content: bool  # Whether recorded output is sent too.


class HeldBackError(NoAnswerError):
    """The machine is over its `rate` or its `size`. Nothing is lost, and the collector takes the rest later."""

    def __init__(self, limit: str, reason: str, retry_after: int) -> None:
        super().__init__(reason)
        self.limit, self.retry_after = limit, retry_after


class _Labelled(msgspec.Struct):
    schema_version: str


def read_enrollment(data_dir: DataDir) -> Enrollment | None:
    path = data_dir.path("fleet.json")
    try:
        raw = files.read_if_present(path)
        if raw is None:
            return None
        refuse_later_format(msgspec.json.decode(raw, type=_Labelled).schema_version, path)
        return msgspec.json.decode(raw, type=Enrollment)
    except OSError as error:
        raise files.storage_error("read the enrollment", error) from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise StorageError(f"{path} is damaged: delete it, and run `witseal fleet enroll` again") from None


def sole_sender(data_dir: DataDir) -> AbstractContextManager[None]:
    """Two senders would overtake each other's counters. No action waits for this lock."""
    return held(data_dir.path("fleet.lock"), "talk to the collector")


class RemoteCollector:
    """Sends signed requests to a collector. The caller must hold the lock `sole_sender`."""

    def __init__(self, data_dir: DataDir, url: str, key: str) -> None:
        self._data_dir, self._url, self._key, self._counter = data_dir, url, key, 0

    def call(self, path: str, body: bytes, expected: type[Reply]) -> Reply:
        """Raises RefusedError, or NoAnswerError where trying again may help."""
        try:
            return self._call(path, body, expected)
        except RefusedError as refusal:
            if refusal.code != "replayed" or refusal.counter is None:
                raise
            self._counter = refusal.counter  # Our clock was set back.
            return self._call(path, body, expected)

    def _call(self, path: str, body: bytes, expected: type[Reply]) -> Reply:
        self._counter = max(self._counter + 1, time.time_ns() // 1000)
        credentials = Credentials.signed(keys.signer(self._data_dir), self._key, path, self._counter, body)
        headers = {"Authorization": str(credentials), "Content-Type": "application/octet-stream"}
        seconds = protocol.BODY_SECONDS if path == protocol.PUSH else None
        status, text, _ = web.request(self._url + path, body, headers, _MAX_REPLY_BYTES, seconds)
        try:
            if status == HTTPStatus.OK:
                return expected.parse(text)
            refusal = Refusal.parse(text)
        except RefusedError:
            is_too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            advice = f": a proxy in front of it must allow a body of {len(body):,} bytes" if is_too_large else ""
            raise NoAnswerError(f"it answered {status}, and not as a collector does{advice}") from None
        if refusal.limit:
            raise HeldBackError(refusal.limit, refusal.reason[:1000], refusal.retry_after)
        if refusal.code in ("unavailable", "timeout"):
            raise NoAnswerError(refusal.reason[:1000])
        raise RefusedError(refusal.code, refusal.reason[:1000], refusal.counter)


def enroll(data_dir: DataDir, url: str, token: str, name: str | None, *, content: bool | None) -> Enrollment:
    """Register this directory's key, and take the collector as a notary. Enrolling again changes only the settings."""
    if name is not None and not re.fullmatch(protocol.NAME_PATTERN, name):
        raise InputError("--name is up to 100 letters, digits, dots, dashes and underscores, with no mark first")
    with sole_sender(data_dir):
        before, identity = read_enrollment(data_dir), keys.signer(data_dir).identity
        host = re.sub(r"[^A-Za-z0-9._-]", "", os.uname().nodename).lstrip("._-")[:80] or "machine"
        application = Application(token=token, name=name or (before.name if before else host), signer=vars(identity))
        collector = RemoteCollector(data_dir, url, "")
        try:
            admitted = collector.call(protocol.ENROLL, application.encoded(), Admitted)
        except RefusedError as refusal:
            if refusal.code != "name_taken" or name:
                raise
            application.name = f"{host}-{identity.first_key[:8]}"  # Runners often share a host name.
            admitted = collector.call(protocol.ENROLL, application.encoded(), Admitted)
        enrollment = Enrollment(url, admitted.name, admitted.collector_key, bool(content))
        if before and content is None and before.collector_key == enrollment.collector_key:
            enrollment = replace(enrollment, content=before.content)
        if before:
            notaries.set_notary(data_dir, before.url, None)
        notaries.set_notary(data_dir, url, enrollment.collector_key)
        stored = {"schema_version": ENROLLMENT_SCHEMA, **vars(enrollment)}
        files.write_whole(data_dir.path("fleet.json"), json.dumps(stored, indent=2).encode() + b"\n")
    return enrollment
