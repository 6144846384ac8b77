"""describe -> classify -> decide -> approve -> record intent -> (the caller acts) -> record outcome

    recorder = Recorder(settings)
    with recorder.begin(caller, action) as admission:
        if admission.may_run:
            recorder.finish(admission, act())

`begin` returns only once the intent, or the denial, is on disk. If it raises, the action must not run.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec.structs import replace

from witseal.errors import StorageError
from witseal.evidence.action_rules import disposition, final_outcome
from witseal.evidence.events import PENDING, REPORTED
from witseal.evidence.typed.actions import Approval, Result
from witseal.evidence.typed.events import ActionEvent
from witseal.filtering.alerts import wanted_by
from witseal.process.completion import Completion
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder import approval as approving
from witseal.recorder import background, grants, standing
from witseal.recorder.actions import Action
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description, describe
from witseal.recorder.hooked import HookedCall, HookedSession
from witseal.recorder.judging import Judge, Ruling
from witseal.recorder.notifying import notify_if_waiting
from witseal.recorder.questions import Question
from witseal.recorder.recording import content_blob, learn_new_secrets, result_and_output
from witseal.recorder.routes import OwnRun, Route
from witseal.recorder.stakes import with_stakes
from witseal.recorder.tracked import Ending, gets_snapshot, wants_effects
from witseal.recorder.withholding import copies_of_secrets, mark_if_it_reads_secrets, why_withheld
from witseal.recorder.workspace_policy import take_news
from witseal.settings.settings import Settings
from witseal.store import objects, running
from witseal.store.chain import UNPLACED, Appender, E
from witseal.store.clock import Clock, system_clock, timestamp
from witseal.store.intents import outcome_of
from witseal.store.room import require_writable
from witseal.workspace.notes import forget_note, has_note
from witseal.workspace.warm import Warm

if TYPE_CHECKING:
    from witseal.recorder.effects import EffectsRecorder

_LOST_ACTIONS_SECONDS = 1.0


class Admission(msgspec.Struct, frozen=True):
    """A recorded intent or denial. An intent that is left without `finish` is later recorded as lost."""

    caller: Caller
    description: Description
    event: ActionEvent
    marker: running.Marker | None = None  # None for a denial, and for a call that a client runs.
    is_watched: bool = False  # Its processes and endpoints are to be sampled.
    # What the user has yet to be told of the workspace's policy. It is given out once, so call it only to show it.
    take_news: Callable[[], str | None] = lambda: None

    @property
    def may_run(self) -> bool:
        return self.event.is_pending

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.marker:
            self.marker.close()


class Recorder:
    """Appends to one segment, and may be shared between threads. Its methods raise StorageError or InputError.

    Without `syncs_content`, output and arguments are left for the system to write, which suits a long stream of
    calls. `may_fork` is for a process that has no other threads, and `warm` for one that also serves many actions.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        syncs_content: bool = True,
        may_fork: bool = False,
        warm: Warm | None = None,
        clock: Clock = system_clock,
    ) -> None:
        self.settings, self.data_dir = settings, settings.data_dir
        self._syncs_content, self._clock = syncs_content, clock
        self._warm, self._may_fork = warm, may_fork
        self._next_look_for_lost_actions = 0.0

    def check(self, caller: Caller, action: Action, prompting_client: str | None = None) -> ActionEvent:
        """The event that `begin` would record if no person answered. Nothing is written, and no grant is used."""
        description = with_stakes(self.settings, caller, describe(caller, action, self.data_dir))
        ruling = Judge(self.settings, caller, description, leaves_no_trace=True).rule(self._clock())
        asks = approving.is_needed(caller, ruling)
        approval = approving.without_a_person(self.settings, caller, ruling, prompting_client) if asks else None
        return first_event(caller, description, ruling, approval)

    def begin(
        self,
        caller: Caller,
        action: Action,
        route: Route | None = None,
        ask: approving.Ask | None = None,
        *,
        described: Description | None = None,
    ) -> Admission:
        """Record an action's intent or its denial. `ask` puts a question to the person at the terminal."""
        route = route or OwnRun()
        # The slow work, and the wait for a person, come before the chain is locked.
        description = described or with_stakes(
            self.settings, caller, describe(caller, action, self.data_dir), is_watched=route.may_be_watched
        )
        judge = Judge(self.settings, caller, description)
        answer = ask and approving.ask_if_needed(self.settings, caller, description, judge.rule(self._clock()), ask)
        if answer and answer.remembered:
            standing.make(self.data_dir, self.settings.segment, answer.remembered, partial(self.note, caller))

        with self._open_chain(caller) as chain:
            # Deciding under the lock lets a rate limit count every action, and lets only one of them use a grant.
            superseded = route.find_intent(chain)
            ruling = judge.rule(self._clock(), is_locked=True, superseded=superseded)
            approval = None
            if approving.is_needed(caller, ruling):
                question = Question(caller, description, ruling, superseded)
                approval = approving.approve(chain, self.settings, question, answer, route)
            event = first_event(caller, description, ruling, approval)
            if repeated := route.repeated_event(chain, event):
                event, marker = repeated, None
            else:
                event, marker = self._record_first_event(chain, description, event, route)
                if event.is_pending and approval and approval.request_id:
                    with suppress(StorageError):  # The chain now shows that it is used.
                        grants.remove_used_grant(self.data_dir, action)

        news = partial(take_news, self.data_dir, judge.workspace_policies)
        admission = Admission(caller, description, event, marker, wants_effects(caller, event), news)
        if route.may_be_watched:
            self._note_files(admission)
        if not event.is_pending:
            notify_if_waiting(self.settings, caller, event)
            background.start_if_due(self.data_dir, caller.environment)
        return admission

    def resume(
        self, caller: Caller, action: Action, marker_name: str, intent: ActionEvent | None = None
    ) -> Admission | None:
        """The admission of an action that another process began, and whose marker the caller holds.

        Its event is the outcome, if one is on record. None if the intent was never written, unless the caller was
        given it: the command may have removed the chain, and its outcome is then all that is left to record.
        """
        marker = running.Marker(marker_name)
        with self._open_chain(caller, closes_lost_actions=False) as chain:
            traced = marker.trace(chain)
        if (event := (traced.closer or traced.event) if traced else intent) is None:
            return None
        description = describe(caller, action, self.data_dir)
        if intent:
            return Admission(caller, description, event, marker)
        self._note_files(admission := Admission(caller, description, event, marker, wants_effects(caller, event)))
        return admission

    def finish(self, admission: Admission, completion: Completion) -> ActionEvent:
        """Record the outcome of an action that the caller has run."""
        assert admission.marker is not None
        caller, intent = admission.caller, admission.event
        result, output = self._result(caller, admission.description, intent, completion)
        with admission, self._open_chain(caller, closes_lost_actions=False) as chain:
            # A marker that another process holds may have been let go meanwhile, and the action recorded as lost.
            traced = admission.marker.trace(chain) if admission.marker.fd < 0 else None
            outcome = (traced and traced.closer) or self._record_outcome(chain, intent, result, output)
            admission.marker.remove(chain)
        background.start_if_due(self.data_dir, caller.environment)
        return outcome

    def intent_of(self, caller: Caller, call: HookedCall) -> ActionEvent | None:
        """The intent of a call that a client reports on, even if a server of ours or a second hook has closed it."""
        with self._open_chain(caller) as chain:
            return call.judged_intent(chain)

    def report(
        self, caller: Caller, call: HookedCall, description: Description, completion: Completion, *, ran: bool
    ) -> None:
        """Record how a client says that a call ended: as its intent's outcome, or else after the fact.

        `ran` is false for a failure that may be no more than the client's echo of a denial.
        """
        with self._open_chain(caller) as chain:
            intent, rewritten = call.open_intent(chain), call.changed_intent()
        if intent and completion.has_only_begun and has_note(self.data_dir, intent.event_id):
            why_withheld(intent, completion, self.data_dir)  # It marks the output that the agent may fetch later.
            return  # It has changed nothing yet, so it stays open and watched until the turn ends.

        @cache
        def judged_now() -> ActionEvent:
            return first_event(caller, description, Judge(self.settings, caller, description).rule(self._clock()), None)

        judged = intent or judged_now()
        if rewritten:  # Another hook changed the input. The files were noted for the call as it was before that.
            judged = replace(judged, event_id=rewritten.event_id, timestamp=rewritten.timestamp)
        result, output = self._result(caller, description, judged, completion)

        with self._open_chain(caller, closes_lost_actions=False) as chain:
            # Meanwhile a second copy may have closed it, or the first half of a killed hook may have been recorded.
            if intent := call.open_intent(chain):
                with call.closing(chain):
                    self._record_outcome(chain, intent, result, output)
            elif report := call.after_the_fact(chain, ran=ran):
                result = replace(result, started_at=None, content_blob=self._store(output))
                outcome = final_outcome(REPORTED, result)
                event = replace(judged_now(), after_the_fact=report, outcome=outcome, execution_result=result)
                self._record_first_event(chain, description, event, call)
                if rewritten:
                    forget_note(self.data_dir, rewritten.event_id)
        background.start_if_due(self.data_dir, caller.environment)

    def end_turn(
        self, caller: Caller, session: HookedSession, subagent: str | None, *, interrupted: bool = False
    ) -> int:
        """Close the calls that the client never reported on. Returns the sequence that the next event will have."""
        with self._open_chain(caller) as chain:
            closer = self._with_effects(caller, chain, was_running=interrupted)
            session.end_turn(chain, subagent, closer, interrupted=interrupted)
            return chain.next_sequence

    def next_sequence(self, caller: Caller) -> int:
        with self._open_chain(caller) as chain:
            return chain.next_sequence

    def end_session(self, caller: Caller, session: HookedSession) -> None:
        with self._open_chain(caller) as chain:
            session.end(chain, self._with_effects(caller, chain))

    def note(
        self,
        caller: Caller,
        event: E,
        content: Mapping[str, object] | None = None,
        *,
        placed: Callable[[Appender, E], None] | None = None,
    ) -> E:
        """Record an event that is no action, and escape it. `content`, which can be purged, must be fit to store.

        `placed` is called once the event has its id and its place, just before it is written.
        """
        if caller.run_id and hasattr(event, "run_id"):
            event = replace(event, run_id=caller.run_id)
        with self._open_chain(caller) as chain:
            blob = None if content is None else self._store(content_blob(content))
            event, line = chain.prepare(replace(with_escaped_bytes(event), content_blob=blob))
            if placed:
                placed(chain, event)
            chain.commit(event, line)
        background.start_if_due(self.data_dir, caller.environment)
        return event

    def require_writable(self) -> None:
        require_writable(self.data_dir, self.settings.segment)

    @contextmanager
    def _open_chain(self, caller: Caller, *, closes_lost_actions: bool = True) -> Iterator[Appender]:
        chain = Appender(self.data_dir, self.settings.segment, self._clock)
        try:
            with chain:
                # It tries the marker of every open action, which would make many concurrent calls quadratic.
                if closes_lost_actions and time.monotonic() > self._next_look_for_lost_actions:
                    running.close_lost_actions(chain, self._with_effects(caller, chain))
                    self._next_look_for_lost_actions = time.monotonic() + _LOST_ACTIONS_SECONDS
                yield chain
        finally:
            alerts = [alert.filter_words for alert in self.settings.config.alerts]
            if alerts and any(wanted_by(alerts, event) for event in chain.appended):
                background.start_now(self.data_dir, caller.environment)

    def _record_first_event(
        self, chain: Appender, description: Description, event: ActionEvent, route: Route
    ) -> tuple[ActionEvent, running.Marker | None]:
        event = replace(
            route.link_to_earlier(chain, event),
            classified_intent=description.with_content_digest(self.data_dir),
            content_blob=self._store(description.arguments_blob),
        )
        event, line = chain.prepare(event)
        if event.is_pending or event.after_the_fact:
            mark_if_it_reads_secrets(event, self.data_dir)
        marker = route.track(chain, event, line)
        try:
            chain.commit(event, line)
        except BaseException:
            if marker:
                marker.close()
            raise
        return event, marker

    @cached_property
    def _effects(self) -> "EffectsRecorder":
        from witseal.recorder.effects import EffectsRecorder  # An action that only reads need not load all this.

        return EffectsRecorder(self.settings, self._warm, may_fork=self._may_fork)

    def _note_files(self, admission: Admission) -> None:
        caller, intent = admission.caller, admission.event
        if admission.is_watched or gets_snapshot(self.settings, intent):
            try:
                self._effects.note(caller, admission.description, intent, wants_effects=admission.is_watched)
            except BaseException:
                with admission:
                    raise

    def _result(
        self, caller: Caller, description: Description, intent: ActionEvent, completion: Completion
    ) -> tuple[Result, bytes | None]:
        """The result, and the blob of its output and changes. Making that can be slow, so no lock is held."""
        finished_at, redactor = timestamp(self._clock()), description.redactor
        is_noted = has_note(self.data_dir, intent.event_id)
        is_compared = is_noted or completion.sampled or (intent.event_id and gets_snapshot(self.settings, intent))
        # Asking about the output may unmark a copy of a secrets file that this very action has replaced.
        copies = copies_of_secrets(self.data_dir) if is_compared else None
        withheld = why_withheld(intent, completion, self.data_dir)
        effects = None
        if copies or completion.stdout.total_bytes or completion.stderr.total_bytes:
            learn_new_secrets(intent, completion, redactor)
        if copies:
            effects = self._effects.compare(caller, intent, Ending(redactor, copies, completion, bool(withheld)))
        return result_and_output(intent, completion, finished_at, redactor, effects, withheld)

    def _with_effects(
        self, caller: Caller, chain: Appender, *, was_running: bool = False
    ) -> Callable[[ActionEvent], ActionEvent]:
        """What adds the changes to an event that closes an action whose end nobody reported."""

        def add(closing: ActionEvent) -> ActionEvent:
            intent = replace(closing, event_id=closing.intent_recorded_event_id, outcome=PENDING)
            if not has_note(self.data_dir, intent.event_id):
                return closing
            redactor = caller.redactor()
            learn_new_secrets(intent, None, redactor)
            ending = Ending(redactor, copies_of_secrets(self.data_dir), was_running=was_running, held_chain=chain)
            effects = self._effects.compare(caller, intent, ending)
            blob = self._store(content_blob({"effects": effects.listed}) if effects.listed else None)
            forget_note(self.data_dir, intent.event_id)
            return replace(closing, unreported_effects=effects.counts, content_blob=blob)

        return add

    def _record_outcome(
        self, chain: Appender, intent: ActionEvent, result: Result, output: bytes | None
    ) -> ActionEvent:
        _, good_outcome = disposition(intent.mode, intent.policy_decision, intent.approval)
        result = replace(result, content_blob=self._store(output))
        outcome = chain.append(outcome_of(intent, final_outcome(good_outcome, result), result))
        if result.effects:
            forget_note(self.data_dir, intent.event_id)
        return outcome

    def _store(self, blob: bytes | None) -> str | None:
        """Only under the chain's lock, so that `purge` never takes a blob that is about to be named."""
        return objects.put(self.data_dir, blob, synced=self._syncs_content) if blob else None


def first_event(caller: Caller, description: Description, ruling: Ruling, approval: Approval | None) -> ActionEvent:
    """The intent or the denial, with no place in a chain yet."""
    may_run, outcome = disposition(caller.mode, ruling.decision, approval)
    return ActionEvent(
        **UNPLACED,
        mode=caller.mode,
        source=caller.source,
        agent_identifier=with_escaped_bytes(description.redactor.text(caller.agent)),
        identity_origin="configured" if caller.agent_is_named else "fallback",
        session_id=with_escaped_bytes(caller.session),
        run_id=caller.run_id,
        parent_event_id=with_escaped_bytes(caller.parent_event_id),
        parent_session_ids=with_escaped_bytes(caller.parent_sessions) or None,
        classified_intent=description.recorded,
        policy_decision=description.recordable_decision(ruling.decision),
        approval=with_escaped_bytes(approval),
        confinement=with_escaped_bytes(ruling.confinement) if may_run else None,
        tool_definition=description.action.tool_definition,
        skill=with_escaped_bytes(description.action.skill),
        turn=with_escaped_bytes(caller.turn),
        undoes=description.action.undoes or None,
        execution_result=None,
        outcome=PENDING if may_run else outcome,
    )
