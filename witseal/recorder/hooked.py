"""A call that a client runs between two runs of its hook.

Before it, the intent or the denial is recorded. After it, the intent gets its outcome, and a call that no open
intent covers is recorded after the fact. What is still open when the turn ends is closed as unknown.

A client may also run two of our hooks for one event. Calls are matched by the client's id where both have one, and
else by their input. With no id, a second copy is known by its time stamp, or by coming through another hook entry.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from witseal.evidence.events import UNKNOWN
from witseal.evidence.typed.actions import AfterTheFact, Approval, ClientCall
from witseal.evidence.typed.events import ActionEvent
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.actions import Action
from witseal.recorder.announced import announce
from witseal.recorder.judging import Ruling
from witseal.recorder.routes import Route
from witseal.store import calls
from witseal.store.calls import Journal, JournalEntry, short_digest
from witseal.store.chain import Appender
from witseal.store.digests import keyed_digest
from witseal.store.intents import TracedAction
from witseal.store.layout import DataDir
from witseal.store.turns import TurnFile

# Two hooks that a client runs for one event start within this time of each other.
SECOND_COPY_SECONDS = 30
_RECENT_ENDED_CALLS = 8
_MAX_NAME_CHARACTERS = 256


Closer = Callable[[ActionEvent], ActionEvent]  # It is given each closing event just before that is appended.


class HookedSession(msgspec.Struct, frozen=True):
    """One session of a client, by the client's own name for it. Its calls are noted in one journal."""

    name: str | None

    def journal(self, chain: Appender) -> Journal:
        return Journal(chain, short_digest(self.name))

    def turn_file(self, data_dir: DataDir, segment: str) -> TurnFile:
        return TurnFile(data_dir, segment, short_digest(self.name))

    def end_turn(
        self, chain: Appender, subagent: str | None, closer: Closer | None = None, *, interrupted: bool = False
    ) -> None:
        """A subagent may work on in the background, so each has turns of its own."""
        journal = self.journal(chain)
        entries = journal.entries()
        found = journal.traced([each for each in entries if each.subagent == subagent and not each.ended])
        _close_open(chain, found, "interrupted" if interrupted else "turn_ended", closer)
        unknown = [replace(entry, ended=True, unknown=True) for entry, traced in found if _is_unknown(traced)]
        journal.keep_only([*(each for each in entries if each.subagent != subagent or each.unknown is True), *unknown])

    def end(self, chain: Appender, closer: Closer | None = None) -> None:
        journal = self.journal(chain)
        found = journal.traced([each for each in journal.entries() if not each.ended])
        _close_open(chain, found, "session_ended", closer)
        journal.keep_only([])


class _Match(msgspec.Struct, frozen=True):
    """A call in the journal that may be this one, with what the chain says of it."""

    entry: JournalEntry
    traced: TracedAction
    has_same_input: bool


@dataclass(kw_only=True)
class HookedCall(Route):
    """One half of a tool call, as a client told it to its hook."""

    session: HookedSession
    tool: str
    action: Action
    given_input: object  # The JSON value that is the same in both halves unless the input changed.
    call_id: str | None
    subagent: str | None
    hook_entry: str  # The hook entry and the event that brought it.
    stamp: str | None  # The same in each copy of one event: the client's time of it, or the id of the hook's run.
    link: object = None  # For a call that may reach our own MCP server or proxy: the value by which that finds it.
    may_be_watched: bool = True
    prompting_client: str | None = None
    _match: _Match | None = None
    _matched_at: str | None = None  # The chain's last hash when `open_intent` looked.

    def find_intent(self, chain: Appender) -> ActionEvent | None:
        """A call that has ended is not a first copy of this one: it is being made again."""
        self._match = next(filter(self._is_first_copy, self._matches(chain)), None)
        return self._match.traced.event if self._match and self._match.traced.is_open else None

    def earlier_approval(self, ruling: Ruling) -> Approval | None:
        """Two copies of one call must not need two grants."""
        copy = self._first_copy()
        return copy.event.approval if copy and copy.is_open else None

    def repeated_event(self, chain: Appender, event: ActionEvent) -> ActionEvent | None:
        copy = self._first_copy()
        if not (self._match and copy and (_answers_for(copy, event) or _is_same_denial(copy.event, event))):
            return None
        self.session.journal(chain).add(self._noted_in(self._match.entry))
        return copy.event

    def link_to_earlier(self, chain: Appender, event: ActionEvent) -> ActionEvent:
        if self._match and self._match.traced.is_open:
            because = "input_changed" if event.after_the_fact else "judged_again"
            calls.close_as_unknown(chain, self._match.traced, because)
        tool, call_id, subagent = (
            text and text[:_MAX_NAME_CHARACTERS] for text in (self.tool, self.call_id, self.subagent)
        )
        return replace(event, client_call=with_escaped_bytes(ClientCall(tool=tool, call_id=call_id, subagent=subagent)))

    def track(self, chain: Appender, event: ActionEvent, line: bytes) -> None:
        place = calls.entry_for(chain, event)
        entry = replace(
            place, input=self._input_digest(chain), id=self._id_digest(), subagent=with_escaped_bytes(self.subagent)
        )
        self.session.journal(chain).add(self._noted_in(entry))
        if self.link is not None and event.is_pending:
            announce(chain, place, self.link, self.action)

    def open_intent(self, chain: Appender) -> ActionEvent | None:
        """For the second half: the intent that is waiting for this result."""
        if self._match is None or self._matched_at != chain.last_hash:  # With no event since, nothing has closed it.
            self._match, self._matched_at = self._first_half(chain), chain.last_hash
        match = self._match
        return match.traced.event if match and match.has_same_input and match.traced.is_open else None

    def judged_intent(self, chain: Appender) -> ActionEvent | None:
        """For the second half: the intent of this very input, open or not."""
        match = self._first_half(chain)
        return match.traced.event if match and match.has_same_input and match.traced.event.is_pending else None

    def changed_intent(self) -> ActionEvent | None:
        """After `open_intent`: the intent that is still open, if another hook has rewritten the call's input."""
        match = self._match
        return match.traced.event if match and not match.has_same_input and match.traced.is_open else None

    @contextmanager
    def closing(self, chain: Appender) -> Iterator[None]:
        """Around writing the outcome of `open_intent`. After a kill there, a second copy is still known as one."""
        assert self._match is not None
        journal, entry = self.session.journal(chain), self._noted_in(self._match.entry)
        journal.add(entry)
        yield
        journal.add(replace(entry, ended=True))

    def after_the_fact(self, chain: Appender, *, ran: bool) -> AfterTheFact | None:
        """For a second half with no open intent: why it needs an event of its own, or None if it does not."""
        self._match = match = self._first_half(chain)
        if match is None:
            return AfterTheFact(cause="no_intent", event_id=None)
        earlier = match.traced.event
        if not match.has_same_input:
            return AfterTheFact(cause="input_changed", event_id=earlier.event_id)
        if not (earlier.is_pending or earlier.after_the_fact):
            return AfterTheFact(cause="denied", event_id=earlier.event_id) if ran else None
        if _is_unknown(match.traced):
            return AfterTheFact(cause="late", event_id=earlier.event_id)
        # This is a second copy, or our own server has recorded the outcome.
        self.session.journal(chain).add(replace(self._noted_in(match.entry), ended=not match.traced.is_open))
        return None

    def _first_copy(self) -> TracedAction | None:
        return self._match.traced if self._match and self._match.has_same_input else None

    def _is_first_copy(self, match: _Match) -> bool:
        is_recent = self._is_by_another_hook(match.entry) and time.time() - match.entry.at < SECOND_COPY_SECONDS
        has_ended = match.traced.closer or match.traced.event.after_the_fact
        return not has_ended and (is_recent or self._is_certainly(match.entry))

    def _first_half(self, chain: Appender) -> _Match | None:
        matches = self._matches(chain)
        certain = [match for match in matches if self._is_certainly(match.entry)]
        waiting = [match for match in matches if match.traced.is_open]
        latest = [match for match in matches[:1] if self._is_by_another_hook(match.entry)]
        return next(iter(certain or waiting or latest), None)

    def _matches(self, chain: Appender) -> list[_Match]:
        """Newest first."""
        journal, given = self.session.journal(chain), self._input_digest(chain)
        alike = journal.calls_like(given, self._id_digest())
        recent = alike[-_RECENT_ENDED_CALLS:]
        found = journal.traced([entry for entry in alike if not entry.ended or entry in recent])
        return [_Match(entry, traced, entry.input == given) for entry, traced in reversed(found)]

    def _input_digest(self, chain: Appender) -> str:
        return keyed_digest(chain.data_dir, self.given_input)

    def _id_digest(self) -> str | None:
        return short_digest(self.call_id) if self.call_id else None

    def _noted_in(self, entry: JournalEntry) -> JournalEntry:
        copy = (self.hook_entry, self.stamp)
        return replace(entry, copies=entry.copies if copy in entry.copies else (*entry.copies, copy), ended=False)

    def _is_certainly(self, entry: JournalEntry) -> bool:
        return bool(entry.id and self.call_id) or (
            self.stamp is not None and (self.hook_entry, self.stamp) in entry.copies
        )

    def _is_by_another_hook(self, entry: JournalEntry) -> bool:
        return all(hook_entry != self.hook_entry for hook_entry, _ in entry.copies)


def _close_open(
    chain: Appender, found: list[tuple[JournalEntry, TracedAction]], because: str, closer: Closer | None
) -> None:
    for _, traced in found:
        if traced.is_open:
            calls.close_as_unknown(chain, traced, because, closer)


def _is_unknown(traced: TracedAction) -> bool:
    return traced.closer is not None and traced.closer.outcome == UNKNOWN


def _answers_for(copy: TracedAction, event: ActionEvent) -> bool:
    """Whether a first copy's event stands for this one. A hook in witness mode cannot answer for a gate."""
    if event.mode == "witness":
        return True
    verdict = event.policy_decision.outcome
    agrees = copy.event.policy_decision.outcome == verdict
    return copy.is_open and agrees and (copy.event.mode == "gate" or verdict == "allow")


def _is_same_denial(earlier: ActionEvent, event: ActionEvent) -> bool:
    def answer(each: ActionEvent) -> tuple[object, ...]:
        decision, approval = each.policy_decision, each.approval
        if decision.memory:  # It holds the time, and so may the advice.
            decision = replace(decision, memory=None, suggestion=None)
        return each.outcome, decision, approval and (approval.request_id, approval.reason)

    return not event.is_pending and answer(earlier) == answer(event)
