"""The SDK inside `witseal run`: both ends of its connection to the run's recorder.

A process has one connection, with one request on it at a time. A request is JSON, which the recorder checks, since the
caller is not trusted. The answer is a pickle. When the connection ends, each action that is still open is lost.
"""

import json
import os
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, NamedTuple

import msgspec

from witseal.errors import InputError, StorageError, WitsealError, describe_bug
from witseal.evidence.typed.actions import Mode, Turn
from witseal.evidence.typed.events import ActionEvent
from witseal.process.completion import Completion
from witseal.recorder.caller import make_caller
from witseal.recorder.prompts import make_turn
from witseal.recorder.told_secrets import knowing
from witseal.resident import RUN_RECORDER
from witseal.resident.client import describe_caller, pack
from witseal.resident.requests import MAX_REQUEST_BYTES, Ending
from witseal.resident.server import receive
from witseal.sdk.records import DEFAULT_AGENT, Asker, Begun, OwnRecords
from witseal.sdk.tasks import CheckReply, CommandUse, Declaration, Note, NoteHandoff, ToolUse, Use
from witseal.settings.config import MAX_LABEL_CHARACTERS, check_label
from witseal.settings.settings import Settings

_EventId = Annotated[str, msgspec.Meta(pattern=r"^evt_[\w-]{1,60}\Z")]


class Terms(NamedTuple):
    """What the run fixes for all its callers."""

    mode: Mode
    agent: str
    session: str
    data_dir_option: str | None


class _Ask(msgspec.Struct, tag=True):
    task: Use | Note
    environment: dict[str, str]
    cwd: str | None
    told_secrets: list[str]
    parent_event_id: _EventId | None
    turn: tuple[_EventId | None, str | None, str | None]
    wants_effects: bool
    wants_confinement: bool


class _Finish(msgspec.Struct, tag=True):
    intent_id: str
    ending: Ending


class _Message(msgspec.Struct):
    request: _Ask | _Finish
    dropped: list[str]  # Intents that will get no outcome.


class RunRecords:
    """Raises StorageError if the recorder cannot be reached."""

    def __init__(self) -> None:
        self._dropped: list[str] = []
        self._lock = threading.Lock()
        self._connect()
        self.place, self.data_dir_option = (RUN_RECORDER, ""), self.terms.data_dir_option
        os.register_at_fork(after_in_child=self._forget_connection)

    def begin(self, asker: Asker, use: Use) -> Begun:
        if isinstance(use, ToolUse) and use.declared:
            use = msgspec.structs.replace(use, declared=Declaration.of(use.declared))
        event, is_watched, news = self._ask(asker, use)
        # The garbage collector can let go of an action in the middle of a request, so that only makes a note.
        let_go = partial(self._dropped.append, event.event_id)
        return Begun(event, is_watched, news, partial(self._finish, event.event_id), let_go)

    def do(self, asker: Asker, note: Note) -> Any:
        return self._ask(asker, note)

    def _ask(self, asker: Asker, task: Use | Note) -> Any:
        caller, turn = asker.caller, asker.caller.turn or Turn()
        return self._request(
            _Ask(
                task=task,
                environment={**os.environ, **(asker.variables or {})},
                cwd=caller.cwd,
                told_secrets=list(asker.told_secrets),
                parent_event_id=caller.parent_event_id,
                turn=(turn.prompt_event_id, turn.model, turn.subagent),
                wants_effects=caller.wants_effects,
                wants_confinement=caller.wants_confinement,
            )
        )

    def _finish(self, intent_id: str, completion: Completion) -> ActionEvent:
        outcome: ActionEvent = self._request(_Finish(intent_id, Ending.of(completion)))
        return outcome

    def _request(self, request: _Ask | _Finish) -> Any:
        with self._lock:
            dropped = [self._dropped.pop() for _ in range(len(self._dropped))]
            body = json.dumps(msgspec.to_builtins(_Message(request, dropped))).encode()
            if len(body) > MAX_REQUEST_BYTES:
                raise InputError(f"inside a run, a call may take {MAX_REQUEST_BYTES // 2**20} MiB")
            if self._peer is None:
                self._connect()
            return self._exchange(body)

    def _connect(self) -> None:
        self._peer: socket.socket | None = socket.socket(socket.AF_UNIX)
        body = pack({"verb": "sdk", **describe_caller([])})
        try:
            with open(f"{RUN_RECORDER}.lock", "r+b") as proof:
                self._peer.connect(f"{RUN_RECORDER}.sock")
                socket.send_fds(self._peer, [len(body).to_bytes(4)], [proof.fileno()])
            self._peer.sendall(body)
            _read(self._peer)  # It is accepted.
            self.terms: Terms = _unpickled(_read(self._peer))
        except (OSError, EOFError) as error:
            self._peer.close()
            self._peer = None
            raise _unreachable(error) from None

    def _exchange(self, body: bytes) -> Any:
        assert self._peer
        try:
            _write(self._peer, body)
            answer = _read(self._peer)
        except BaseException as error:  # After Ctrl-C too, or the next request would get this one's answer.
            self._peer.close()
            self._peer = None
            if isinstance(error, OSError | EOFError):
                raise _unreachable(error) from None
            raise
        return _unpickled(answer)

    def _forget_connection(self) -> None:
        if self._peer:
            self._peer.close()
        self._peer, self._lock = None, threading.Lock()


@cache
def run_records() -> RunRecords:
    """The one of this process."""
    return RunRecords()


class Service:
    """The recorder's end. `tidy` takes from an answer what a process inside must not learn."""

    def __init__(self, peer: socket.socket, tidy: Callable[[bytes], bytes]) -> None:
        self._peer, self._tidy = peer, tidy
        self._open: dict[str, Begun] = {}

    def serve(self) -> None:
        """Until the caller has gone. Raises OSError or EOFError then."""
        self._answer(self._start)
        while True:
            self._answer(partial(self._do, _read(self._peer)))

    def _answer(self, work: Callable[[], object]) -> None:
        try:
            result = work()
        except WitsealError as error:
            result = error
        except Exception as error:  # noqa: BLE001 - The caller's action must not run, and the others go on.
            result = StorageError(describe_bug(error))
        _write(self._peer, self._tidy(pickle.dumps(result)))

    def _start(self) -> Terms:
        self._records = OwnRecords(settings := Settings())
        caller = make_caller(settings, source="sdk", default_agent=DEFAULT_AGENT)
        return Terms(caller.mode, caller.agent, str(caller.session), self._records.data_dir_option)

    def _do(self, body: bytes) -> object:
        with _reading_a_request():
            message = msgspec.convert(json.loads(body), _Message)
        for intent_id in self._open.keys() & message.dropped:
            self._open.pop(intent_id).let_go()
        if isinstance(request := message.request, _Finish):
            if request.intent_id not in self._open:
                raise StorageError("this process has no such open action")
            return self._open.pop(request.intent_id).finish(request.ending.completion())
        asker, task = _asker(request), _checked(request.task)
        if not isinstance(task, ToolUse | CommandUse):
            return self._records.do(asker, task)
        begun = self._records.begin(asker, task)
        if begun.event.is_pending:
            self._open[begun.event.event_id] = begun
        return begun.event, begun.is_watched, begun.news


@contextmanager
def _reading_a_request() -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise InputError(f"the run's recorder cannot read this request: {error}") from None


def _asker(request: _Ask) -> Asker:
    with suppress(OSError, ValueError):
        os.chdir(request.cwd or "/")
    settings = Settings(environment=request.environment)
    caller = make_caller(
        settings,
        source="sdk",
        default_agent=DEFAULT_AGENT,
        effects=request.wants_effects,
        confine=request.wants_confinement,
    )
    caller = replace(caller, parent_event_id=request.parent_event_id, turn=make_turn(*request.turn))
    return Asker(knowing(caller, request.told_secrets), (), None)


def _checked(task: Use | Note) -> Use | Note:
    if isinstance(task, ToolUse | CommandUse) and not os.path.isabs(task.cwd):
        raise InputError("the working directory must be absolute")
    if isinstance(task, ToolUse) and task.declared is not None:
        with _reading_a_request():
            declaration = msgspec.convert(task.declared, Declaration)
        return msgspec.structs.replace(task, declared=declaration.declared(task.name))
    if isinstance(task, NoteHandoff):  # It cannot speak to a session outside the run.
        assert Settings.run
        check_label(task.to_agent, "agent")
        to_session = check_label(f"{Settings.run.session}/{task.to_agent}"[:MAX_LABEL_CHARACTERS], "session")
        return msgspec.structs.replace(task, to_session=to_session)
    return msgspec.structs.replace(task, start=None) if isinstance(task, CheckReply) else task


def _write(peer: socket.socket, body: bytes) -> None:
    peer.sendall(len(body).to_bytes(4) + body)


def _read(peer: socket.socket) -> bytes:
    if (size := int.from_bytes(receive(peer, 4))) > MAX_REQUEST_BYTES:
        raise EOFError
    return bytes(receive(peer, size))


def _unpickled(answer: bytes) -> Any:
    if isinstance(result := pickle.loads(answer), WitsealError):
        raise result
    return result


def _unreachable(error: BaseException) -> StorageError:
    return StorageError(f"the run's recorder cannot be reached: {getattr(error, 'strerror', None) or 'it has gone'}")
