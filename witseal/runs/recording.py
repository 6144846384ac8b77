"""Record what a run's programs do: in batches where they only start, and as actions where a gate has its say."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable

import msgspec
from msgspec.structs import replace

from witseal.evidence.typed.events import ActionEvent, Starts, StartsEvent
from witseal.process.completion import Completion
from witseal.recorded.content import Attempt, Started
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.actions import Action
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.recorder import Recorder
from witseal.recorder.routes import OwnRun
from witseal.runs.excuses import HOUSEKEEPING, WITSEAL
from witseal.runs.lineage import Origin
from witseal.store.chain import UNPLACED

BATCH_SECONDS = 5.0
MAX_REFUSALS = 256  # Of one kind in one batch.

_ROUTINE = (HOUSEKEEPING, WITSEAL)  # A hook alone would make every batch C4, since an agent may not call one.
_ONCE_IN_A_RUN = ("lookup", "hidden")
_MAX_BATCH_BYTES = 2**20
_NAMED_PROGRAMS, _MAX_NAME_CHARACTERS = 8, 64


class _Unwatched(OwnRun):
    may_be_watched = False


class _Entry(msgspec.Struct, array_like=True):
    action_id: str | None
    started: Started | None = None
    attempt: Attempt | None = None


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(_Entry).decode


def record_at_once(
    recorder: Recorder, caller: Caller, action: Action, described: Description | None = None
) -> ActionEvent:
    """The intent or the denial of something whose end we do not see. An intent is closed at once, with no exit code."""
    with recorder.begin(caller, action, _Unwatched(), described=described) as admission:
        if admission.may_run:
            recorder.finish(admission, Completion())
    return admission.event


class Batch:
    """What has yet to go onto the chain. It may be shared between threads, and raises WitsealError.

    It is kept in `spool`, a file in memory that the front has too. So it is recorded even if the supervisor is killed.
    """

    def __init__(self, recorder: Recorder, caller: Caller, workspace: str | None, spool: int) -> None:
        self._recorder, self._caller, self._workspace, self._spool = recorder, caller, workspace, spool
        self._lock = threading.RLock()
        self._size = os.fstat(spool).st_size
        self._due: float | None = None
        self._attempts: defaultdict[str, set[Hashable]] = defaultdict(set)  # By their kind.

    def add_start(self, started: Started, action_id: str | None) -> None:
        self._add(_Entry(action_id, started))

    def add_attempt(self, kind: str, target: str, origin: Origin | None = None, place: str = "") -> None:
        """Once in a batch. Past MAX_REFUSALS, only the `place` of a target is noted, so a flood cannot hide that."""
        program, action_id = (origin.executable, origin.action_id) if origin else (None, None)
        with self._lock:
            noted = self._attempts[kind]
            if (target, program, action_id) in noted:
                return
            if len(noted) >= MAX_REFUSALS and kind not in _ONCE_IN_A_RUN:
                target, program, action_id = target if target == place else os.path.join(place, "…"), None, None
            if (key := (target, program, action_id)) not in noted:
                noted.add(key)
                attempt = Attempt(kind, self._recordable(target), program and self._recordable(program))
                self._add(_Entry(action_id, attempt=attempt))

    def write_if_due(self) -> None:
        if self._due is not None and time.monotonic() > self._due:
            self.write()

    def write(self) -> None:
        """It is synced to disk when this returns."""
        with self._lock:
            by_action: defaultdict[str | None, list[_Entry]] = defaultdict(list)
            for entry in map(_decode, os.pread(self._spool, self._size, 0).split(b"\n")[:-1]):
                by_action[entry.action_id].append(entry)
            for action_id, entries in by_action.items():
                self._write(action_id, entries)
            os.ftruncate(self._spool, 0)
            self._size, self._due = 0, None
            self._attempts.clear()

    def _recordable(self, text: str) -> str:
        return with_escaped_bytes(self._caller.redactor().text(text))

    def _add(self, entry: _Entry) -> None:
        with self._lock:
            self._size += os.pwrite(self._spool, _encode(entry) + b"\n", self._size)
            self._due = self._due or time.monotonic() + BATCH_SECONDS
            if self._size > _MAX_BATCH_BYTES:
                self.write()

    def _write(self, action_id: str | None, entries: list[_Entry]) -> None:
        started = _counted(entry.started for entry in entries if entry.started)
        attempts = [entry.attempt for entry in entries if entry.attempt]
        names = dict.fromkeys(os.path.basename(each.argv[0])[:_MAX_NAME_CHARACTERS] for each in started)
        starts = Starts(
            count=sum(each.times for each in started),
            programs=tuple(names)[:_NAMED_PROGRAMS],
            risk_class=max((each.risk_class for each in started if each.let_through_as not in _ROUTINE), default="C0"),
            would_block=sum(each.times for each in started if each.decision != "allow" and not each.let_through_as),
            refused=sum(attempt.kind != "lookup" for attempt in attempts),
        )
        caller = self._caller
        event = StartsEvent(
            **UNPLACED,
            source=caller.source,
            mode=caller.mode,
            agent_identifier=caller.agent,
            session_id=caller.session,
            parent_event_id=action_id,
            workspace=self._workspace,
            starts=starts,
        )
        self._recorder.note(caller, event, msgspec.json.decode(_encode({"started": started, "attempts": attempts})))


def _counted(starts: Iterable[Started]) -> list[Started]:
    first: dict[Hashable, Started] = {}
    for each in starts:
        key = (each.argv, each.executable, each.cwd, each.parent_pid, each.decision, each.let_through_as)
        first[key] = replace(first[key], times=first[key].times + 1) if key in first else each
    return list(first.values())
