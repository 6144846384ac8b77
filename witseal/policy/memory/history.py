"""What the rules remember: the notes of a chain's events, added up in order. It needs no pack and never reads the time.

There is one entry for each rule and scope. `clock` counts runs, and so orders them across and within actions.
Times are in milliseconds since 1970. The field names of the structs are the keys of the state file.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from witseal.errors import MalformedError
from witseal.evidence.events import DELEGATED
from witseal.evidence.typed.actions import Memory, Note
from witseal.evidence.typed.events import ActionEvent, Event
from witseal.recorded.endings import succeeded
from witseal.risk.hosts import UNKNOWN_HOST
from witseal.timestamps import milliseconds

WAITING_KINDS = ("prerequisite", "sequence")
SESSION_MILLISECONDS = 30 * 86_400_000  # A session that is idle for this long is forgotten.

# `passed`: a client that reports every failure reported none, but gave no exit code.
# `hidden`: the step ran in a line whose exit code says nothing of it.
StepStatus = Literal["running", "exit_zero", "passed", "failed", "hidden", "unknown"]

_SPARE_CALLS = 64  # Kept beyond a rate's limit, since a call that a hook announced can be taken back.
_MAX_HOSTS = 1000
_NEVER_RAN = ("judged_again", "input_changed")


class Moment(msgspec.Struct, kw_only=True, omit_defaults=True):
    """When a run started."""

    clock: int
    at: int
    event_id: str | None  # None for a run in the action that is being decided.


class StepRun(Moment, kw_only=True):
    """The latest run of a step that a rule waits for."""

    action: str | None  # The id of its intent.
    perishes: bool  # Whether a later edit makes it stale.
    status: StepStatus
    has_run: bool = False
    ended: int | None = None  # By `clock`.
    ended_at: int | None = None


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one rule remembers in one scope."""

    ends: int | None = None  # The time after which it is forgotten.
    reset: Moment | None = None  # The latest run of the rule's `after` or `stale_after`.
    approved: Moment | None = None
    steps: dict[int, StepRun] = {}
    total: int = 0
    calls: list[int] = []  # The times of the calls in a rate's window, oldest first.
    open: dict[str, list[int]] = {}  # The times of calls that a hook announced and that have not ended, by event id.
    hosts: list[str] = []  # Those that were sent to, the latest last.


@dataclass
class History:
    clock: int = 0
    latest: int = 0  # The time of the latest action.
    entries: dict[str, Entry] = field(default_factory=dict)  # By `entry_name`.
    edits: dict[str, Moment] = field(default_factory=dict)  # The latest for each rule and workspace.
    is_imported: bool = False  # Sessions are imported one after another, so the time goes back where two overlapped.

    def entry(self, name: str, at: int) -> Entry:
        """An empty one if there is none, or if it has expired by the time `at`."""
        found, now = self.entries.get(name), at if self.is_imported else max(at, self.latest)
        if found is None or (found.ends is not None and found.ends < now):
            return Entry()
        if self.is_imported and found.calls and found.calls[-1] > at:
            return msgspec.structs.replace(found, calls=[time for time in found.calls if time <= at])
        return found

    def last_edit(self, note: Note, place: str | None) -> Moment | None:
        """The latest edit by any session, since another session's edit makes this one's tests stale too."""
        return self.edits.get(_edits_name(note, place))

    def forget_expired(self) -> None:
        self.entries = {
            name: each for name, each in self.entries.items() if each.ends is None or each.ends >= self.latest
        }

    def observe(self, event: Event) -> None:
        """Add the next event of the chain. Raises MalformedError, and changes nothing, if its notes are unsound."""
        if not isinstance(event, ActionEvent) or (memory := event.policy_decision.memory) is None:
            return
        _check_notes(memory)
        self.latest, self.is_imported = max(self.latest, memory.at), event.is_imported
        report = event.after_the_fact
        starts = event.is_pending or (report is not None and report.cause != "late")
        for note in memory.notes:
            if note.kind == "parameter":
                continue
            update = _Update(self, event, memory, note)
            if note.kind == "rate":
                update.take_back()
            if note.kind == "new_host":
                update.remember_hosts()
            if starts:
                update.start()
            if report or event.intent_recorded_event_id is not None:
                update.end()
        self.clock += len(memory.runs) + 1


def entry_name(note: Note, session: str | None, place: str | None) -> str:
    """Without a session, the workspace stands in for it. Tests that passed in one workspace say nothing of another."""
    if note.scope == "global":
        return note.key
    place = note.place or place
    if note.scope == "workspace" or session is None:
        return f"{note.key} {place}"
    return f"{note.key} {place if note.kind in WAITING_KINDS else '-'} {session}"


def is_name_of_edits(name: str) -> bool:
    """Whether a name is a key of `History.edits`. The state file keeps those in one object with the entries."""
    return name.split(" ")[1:2] == ["edits"]


def lines_that_matter(block: bytes) -> Iterator[tuple[int, bytes]]:
    """The lines that can change a history, with their offsets, in a block of whole lines of the chain.

    A string in an event cannot pose as one of these keys, since its quotes would be escaped.
    """
    end = 0
    while (found := block.find(b'"memory":{', end)) >= 0:
        start, end = block.rfind(b"\n", 0, found) + 1, block.index(b"\n", found) + 1
        line = block[start:end]
        is_outcome = b'"intent_recorded_event_id":' in line
        if not is_outcome or b'"steps":' in line or b'"edits":' in line or b'"client_call":' in line:
            yield start, line


@dataclass(slots=True)
class _Update:
    """What one note of one event changes in a history. `at` is always the position of a run."""

    history: History
    event: ActionEvent
    memory: Memory
    note: Note

    def start(self) -> None:
        note, event = self.note, self.event
        for at in note.resets or ():
            self._entry(at).reset = self._moment(at)
        self._record_edits()
        for step, at in note.steps or ():
            run = self.memory.runs[at]
            if run.place is not None or note.kind not in WAITING_KINDS:
                self._entry(at).steps[step] = StepRun(
                    clock=self.history.clock + at,
                    at=self.memory.at,
                    event_id=event.event_id,
                    action=event.classified_intent.intent_id,
                    perishes=bool(note.perishes),
                    status="running" if run.shown else "hidden",
                )
        if note.kind == "rate":
            for at in note.targets or ():
                self._count_call(self._entry(at))
        if event.approval and event.approval.outcome == "approved":
            self._record_approval()

    def end(self) -> None:
        note, event = self.note, self.event
        if note.steps is None:
            self._record_edits()  # The action may have gone on writing while a test started.
        for step, at in note.steps or ():
            began = self._entry(at).steps.get(step)
            if began and (began.action == event.classified_intent.intent_id or self._is_late_result_of(began)):
                began.ended, began.ended_at = self.history.clock + len(self.memory.runs), milliseconds(event.timestamp)
                began.has_run = event.execution_result is not None
                if began.status != "hidden":
                    began.status = _status(event)
        if event.execution_result and event.approval and event.approval.outcome == DELEGATED:
            self._record_approval()

    def take_back(self) -> None:
        """Stop counting a call that a hook announced, if it never ran or if this event records it again."""
        event = self.event
        closed = event.intent_recorded_event_id
        replaced = None if closed else event.takes_over_event_id
        if not (closed or replaced or event.after_the_fact):
            return
        for at in self.note.targets or ():
            entry = self._entry(at)
            times = entry.open.pop(closed or replaced or "", [])
            for time in times if replaced or event.closed_because in _NEVER_RAN else ():
                entry.total -= 1
                if time in entry.calls:
                    entry.calls.remove(time)

    def remember_hosts(self) -> None:
        """A client's own prompt may yet refuse a call that a hook let through, so that counts once it has a result."""
        event, result = self.event, self.event.execution_result
        is_told_afterwards = event.is_from_hook or event.is_imported
        if not ((result and not result.spawn_error) if is_told_afterwards else event.is_pending):
            return
        for at in self.note.targets or ():
            entry, used = self._entry(at), [each for each in self.memory.runs[at].hosts or () if each != UNKNOWN_HOST]
            entry.hosts = [*(each for each in entry.hosts if each not in used), *used][-_MAX_HOSTS:]

    def _count_call(self, entry: Entry) -> None:
        now, calls = self.memory.at, entry.calls
        entry.total += 1
        if window := (self.note.window_seconds or 0) * 1000:
            calls.append(now)
            if len(calls) > 1 and calls[-2] > now:
                calls.sort()
            while calls[0] <= now - window or len(calls) > (self.note.max_calls or 0) + _SPARE_CALLS:
                del calls[0]
            entry.ends = calls[-1] + window
        if self.event.is_pending and self.event.is_from_hook:
            entry.open.setdefault(self.event.event_id, []).append(now)
            if len(entry.open) > _SPARE_CALLS:
                del entry.open[next(iter(entry.open))]

    def _record_edits(self) -> None:
        for at in self.note.edits or ():
            for place in self.memory.runs[at].edits or ():
                self.history.edits[_edits_name(self.note, place)] = self._moment(at)

    def _record_approval(self) -> None:
        note = self.note
        if note.kind == "approval" and note.rule_id in (self.event.policy_decision.asking_rules or ()):
            for at in note.targets or ():
                self._entry(at).approved = msgspec.structs.replace(
                    self._moment(at), at=milliseconds(self.event.timestamp)
                )

    def _is_late_result_of(self, began: StepRun) -> bool:
        report = self.event.after_the_fact
        return report is not None and report.cause == "late" and report.event_id == began.event_id

    def _moment(self, at: int) -> Moment:
        return Moment(clock=self.history.clock + at, at=self.memory.at, event_id=self.event.event_id)

    def _entry(self, at: int) -> Entry:
        session = self.event.session_id
        name = entry_name(self.note, session, self.memory.runs[at].place)
        entry = self.history.entries[name] = self.history.entry(name, self.memory.at)
        if self.note.scope == "session" and session is not None and self.note.window_seconds is None:
            entry.ends = self.history.latest + SESSION_MILLISECONDS
        return entry


def _check_notes(memory: Memory) -> None:
    for note in memory.notes:
        named = (*(note.targets or ()), *(note.resets or ()), *(note.edits or ()), *(at for _, at in note.steps or ()))
        if max(named, default=-1) >= len(memory.runs):
            raise MalformedError(f"the event is malformed: its note for {note.rule_id!r:.100} names a missing run")


def _edits_name(note: Note, place: str | None) -> str:
    return f"{note.key} edits" + ("" if note.scope == "global" else f" {place}")


def _status(event: ActionEvent) -> StepStatus:
    if (is_success := succeeded(event)) is None:
        return "unknown"
    if not is_success:
        return "failed"
    return "exit_zero" if event.execution_result and event.execution_result.exit_code == 0 else "passed"
