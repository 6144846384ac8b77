"""Requests for approval where there is no terminal, and the answers that a person gives them.

A request is `approvals/<keyed digest of the real action>.json`, and holds only redacted text. It is
pending, then granted or rejected, and a grant is removed by the one action that uses it. An id stands for what was
shown under it: if the facts change, the request gets a new one. Every function raises StorageError.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from witseal.errors import InputError
from witseal.evidence.typed.actions import ClassifiedIntent, Decision, Principal
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.actions import Action
from witseal.recorder.questions import Offer, Question
from witseal.store import files
from witseal.store.chain import Appender, parse_link
from witseal.store.clock import now, system_clock, timestamp
from witseal.store.digests import keyed_digest
from witseal.store.layout import DEFAULT_SEGMENT, DataDir

State = Literal["pending", "delegated", "granted", "rejected"]
PENDING: State = "pending"
DELEGATED: State = "delegated"  # The client has asked its user. Nothing waits, but the answer can be made to last.
GRANTED: State = "granted"
REJECTED: State = "rejected"
ANSWER_SECONDS = 300
REQUEST_SECONDS = 3600


class GrantUse(msgspec.Struct, frozen=True):
    """Where the intent that uses a grant is about to be recorded. A grant outlives a recorder that dies just then."""

    segment: str
    after_hash: str | None


class Request(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    request_id: str
    state: State
    requested_at: str
    expires_at: str
    source: str
    agent_identifier: str
    session_id: str | None
    classified_intent: ClassifiedIntent
    policy_decision: Decision
    details: str | None  # A tool's arguments or an edit's text, as JSON.
    details_truncated: bool  # Only from an earlier release.
    segment: str = DEFAULT_SEGMENT
    offer: Offer | None = None  # What a standing grant would cover,
    once_only: str | None = None  # or why there can be none.
    # Who answered, and when.
    principal: Principal | None = None
    answered_at: str | None = None
    claim: GrantUse | None = None

    def as_json(self) -> Any:
        return msgspec.to_builtins(self)

    @property
    def is_open(self) -> bool:
        return self.state in (PENDING, DELEGATED)


def list_requests(data_dir: DataDir) -> list[Request]:
    """The requests that have not expired, oldest first."""
    if not _has_requests(data_dir):
        return []
    with _locked(data_dir) as folder:
        return sorted(_live_requests(folder).values(), key=lambda request: request.requested_at)


def find(data_dir: DataDir, request_id: str) -> Request:
    """Raises InputError."""
    with _found(data_dir, request_id) as (_, request):
        return request


def grant(data_dir: DataDir, request_id: str, principal: Principal) -> Request:
    """Let the action run once within ANSWER_SECONDS. Raises InputError."""
    with _found(data_dir, request_id) as (path, request):
        check_grantable(request)
        return _answer(path, request, GRANTED, principal)


def reject(data_dir: DataDir, request_id: str, principal: Principal) -> Request:
    """Refuse a request, or take back a grant that is still unused. Raises InputError."""
    with _found(data_dir, request_id) as (path, request):
        return _answer(path, request, REJECTED, principal)


def close(data_dir: DataDir, request_id: str, *, is_granted: bool) -> Request:
    """Remove a request, with any answer. It `is_granted` if a standing grant is to cover it. Raises InputError."""
    with _found(data_dir, request_id) as (path, request):
        if is_granted:
            check_grantable(request)
        _remove(path)
        return request


def check_grantable(request: Request) -> None:
    """Raises InputError."""
    if not request.is_open:
        who = request.principal.identifier if request.principal else "someone"
        raise InputError(
            f"{who} has already {request.state} {request.request_id}. To answer anew, run "
            f"`witseal approvals revoke {request.request_id}` and have the action tried again"
        )
    if request.details_truncated:
        raise InputError(f"{request.request_id} cannot be shown whole, so it cannot be granted")


def answer_to(data_dir: DataDir, question: Question) -> State | None:
    """GRANTED or REJECTED, if a person has answered. No grant is used."""
    if not _has_requests(data_dir):
        return None
    with _locked(data_dir):
        request = _read(_path_of(data_dir, question.description.action))
    return request.state if request and _answers(request, question) and not request.claim else None


def take_answer(chain: Appender, question: Question) -> Request | None:
    """The request for this action, if a person has answered it. A grant is claimed for the chain's next event."""
    if not _has_requests(chain.data_dir):
        return None
    with _locked(chain.data_dir):
        request = _read(path := _path_of(chain.data_dir, question.description.action))
        if request is None or request.is_open:
            return None
        is_used = request.claim and not _was_never_used(request.request_id, request.claim, chain)
        if not _answers(request, question) or (is_used and request.state == GRANTED):
            _remove(path)
            return None
        if request.state == GRANTED:
            _write(path, replace(request, claim=GrantUse(chain.segment, chain.last_hash)))
    return request


def _answers(request: Request, question: Question) -> bool:
    is_signed = request.principal is not None and request.answered_at is not None
    return is_signed and (request.state == REJECTED or (request.state == GRANTED and _is_as_shown(request, question)))


def _is_as_shown(request: Request, question: Question) -> bool:
    return question.is_no_worse_than(request.classified_intent, request.policy_decision)


def remove_open_request(data_dir: DataDir, action: Action) -> None:
    """Remove the waiting request of an action that has been approved in another way."""
    with _locked(data_dir):
        if (request := _read(path := _path_of(data_dir, action))) and request.is_open:
            _remove(path)


def remove_used_grant(data_dir: DataDir, action: Action) -> None:
    """Remove a grant. Call this once the intent that it approved is on disk."""
    with _locked(data_dir):
        if (request := _read(path := _path_of(data_dir, action))) and request.claim:
            _remove(path)


def _was_never_used(request_id: str, claim: GrantUse, chain: Appender) -> bool:
    """Whether its claimant died before recording the intent. That is known only for the chain whose lock we hold."""
    if claim.segment != chain.segment:
        return False
    for _, line in files.lines_backward(chain.fd, chain.size):
        if (link := parse_link(line)) and link.event_hash == claim.after_hash:
            return True
        if request_id.encode() in line:
            return False
    return claim.after_hash is None and not chain.size


def leave_request(chain: Appender, question: Question, state: State) -> str:
    """Returns the request's id, which stays the same while one session tries the same action again."""
    caller, description = question.caller, question.description
    request = Request(
        request_id=f"req_{os.urandom(6).hex()}",
        state=state,
        requested_at=now(),
        expires_at=_timestamp_in(REQUEST_SECONDS),
        source=caller.source,
        agent_identifier=with_escaped_bytes(description.redactor.text(caller.agent)),
        session_id=question.session,
        classified_intent=description.recorded,
        policy_decision=description.recordable_decision(question.ruling.decision),
        details=question.details,
        details_truncated=not question.is_whole,
        segment=chain.segment,
        offer=question.offer,
        once_only=question.once_only,
    )
    with _locked(chain.data_dir) as folder:
        if earlier := _read(path := _path_of(chain.data_dir, description.action)):
            is_same = (earlier.session_id, earlier.state) == (request.session_id, state)
            if not earlier.is_open or (is_same and _is_as_shown(earlier, question)):
                return earlier.request_id
        for old in _paths_in(folder):
            if os.stat(old).st_mtime < time.time() - REQUEST_SECONDS:
                os.unlink(old)
        _write(path, request)
    return request.request_id


@contextmanager
def _found(data_dir: DataDir, request_id: str) -> Iterator[tuple[str, Request]]:
    """The request's path and the request, under the lock."""
    if _has_requests(data_dir):
        with _locked(data_dir) as folder:
            for path, request in _live_requests(folder).items():
                if request.request_id == request_id:
                    yield path, request
                    return
    raise InputError(
        f"there is no request {request_id} in {data_dir.root}: it may have expired or been used, or its action has "
        "changed. `witseal approvals list` shows those that wait"
    )


def _answer(path: str, request: Request, state: State, principal: Principal) -> Request:
    times = {"answered_at": now(), "expires_at": _timestamp_in(ANSWER_SECONDS)}
    _write(path, answered := replace(request, state=state, principal=with_escaped_bytes(principal), **times))
    return answered


def _timestamp_in(seconds: int) -> str:
    return timestamp((system_clock() // 1000 + seconds) * 1000)


def _has_requests(data_dir: DataDir) -> bool:
    return os.path.isdir(data_dir.path("approvals"))


def _path_of(data_dir: DataDir, action: Action) -> str:
    return data_dir.path("approvals", f"{keyed_digest(data_dir, action.identity())}.json")


@contextmanager
def _locked(data_dir: DataDir) -> Iterator[str]:
    """Yields the folder of requests."""
    try:
        fd = files.open_private(data_dir.path("approvals", "lock"), os.O_RDWR)
        try:
            files.lock(fd)
            yield data_dir.path("approvals")
        finally:
            os.close(fd)
    except OSError as error:
        raise files.storage_error("use the requests for approval", error) from None


def _paths_in(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".json")]


def _live_requests(folder: str) -> dict[str, Request]:
    return {path: request for path in _paths_in(folder) if (request := _read(path))}


def _read(path: str) -> Request | None:
    """None for one that has expired or cannot be read, which approves nothing."""
    try:
        request = msgspec.json.decode(files.read_if_present(path) or b"", type=Request)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    lifetime = REQUEST_SECONDS if request.is_open else ANSWER_SECONDS
    # Setting the clock back must not lengthen a grant.
    return request if _timestamp_in(0) < request.expires_at <= _timestamp_in(lifetime) else None


def _remove(path: str) -> None:
    os.unlink(path)
    files.sync_folder(os.path.dirname(path))


def _write(path: str, request: Request) -> None:
    files.write_whole(path, msgspec.json.encode(request))
    files.sync_folder(os.path.dirname(path))
