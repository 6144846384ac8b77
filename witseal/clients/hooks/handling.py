"""Take one event of a client to the recorder."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from witseal.clients.hooks import endings, replies
from witseal.clients.hooks.outputs import mask_output
from witseal.clients.hooks.payloads import Payload
from witseal.clients.hooks.results import read_completion, shows_that_it_ran
from witseal.clients.hooks.tools import describe_call
from witseal.clients.hooks.turns import HookedTurns
from witseal.errors import PolicyError, WitsealError
from witseal.evidence.events import DELEGATED, HOOK_SOURCE, KILL_HOLD
from witseal.evidence.typed.events import ActionEvent
from witseal.known_clients.dialect import (
    AFTER,
    ASK,
    BEFORE,
    DENY,
    FAILURE,
    PASS,
    PROMPT,
    REPLY,
    SEND_BACK,
    SESSION_END,
    TURN_END,
)
from witseal.recorder import background
from witseal.recorder.caller import Caller, make_caller
from witseal.recorder.describing import describe
from witseal.recorder.hooked import HookedCall
from witseal.recorder.masking import is_approved_to_show, masker_for
from witseal.recorder.recorder import Admission, Recorder
from witseal.redaction import Redactor
from witseal.settings.config import MAX_LABEL_CHARACTERS
from witseal.settings.settings import Settings
from witseal.store import packs
from witseal.store.last_seen import note_seen
from witseal.wording import describe_rule, explain_denial, grant_command, printable
from witseal.wording.stakes import stake_lines


@dataclass(frozen=True)
class HookVerdict:
    kind: str = PASS
    message: str | None = None  # The reason for an objection, or else a warning.
    afterwards: Callable[[], None] = lambda: None  # Work that the client need not wait for.
    for_the_user: str | None = None  # A warning beside an objection, whose reason goes to the agent.
    replacement: dict[str, Any] | None = None  # The answer that gives the model a call's output with secrets masked.


def hook_caller(
    settings: Settings, payload: Payload, mode: str | None, agent: str | None, session: str | None, effects: bool
) -> Caller:
    """Raises InputError."""
    return make_caller(
        settings,
        source=HOOK_SOURCE + payload.client.name,
        default_agent=payload.client.name,
        mode=mode,
        agent=agent,
        session=session,
        default_session=payload.session and payload.session[:MAX_LABEL_CHARACTERS],
        # No later event would compare the snapshots of a skill's command.
        effects=effects and not payload.client.is_skill_command(payload.fields),
    )


def handle(recorder: Recorder, caller: Caller, payload: Payload, *, dry_run: bool, can_defer: bool) -> HookVerdict:
    """`can_defer` says that this process lives on after the answer. Raises WitsealError."""
    if not dry_run:
        if payload.via and payload.phase in (PROMPT, BEFORE):  # This user may never have run `connect`.
            with suppress(PolicyError):  # The call's own judgement names a broken pack.
                packs.add_starter_if_none(recorder.data_dir)
        note_seen(recorder.data_dir, caller.source)
        if payload.client.misses_events and payload.phase in (BEFORE, TURN_END):
            _catch_up(recorder, caller, payload)
    if (parts := payload.client.split(payload.fields)) is None:
        return _handle_one(recorder, caller, payload, dry_run, can_defer)
    verdicts = []
    for fields in parts:
        verdicts.append(_handle_one(recorder, caller, payload.with_fields(fields), dry_run, can_defer))
        if verdicts[-1].kind != PASS:  # The client can only stop all of them.
            return verdicts[-1]
    return next((each for each in verdicts if each.message), HookVerdict())


def _catch_up(recorder: Recorder, caller: Caller, payload: Payload) -> None:
    """Record what the client has left unreported. A failure to do so must not decide the event in hand."""
    with suppress(WitsealError):
        missed = payload.client.missed_failures(payload.fields)
        if prompt := HookedTurns(recorder, caller, payload).missed_prompt():
            place = {key: payload.fields.get(key) for key in ("session_id", "cwd", "workspace_roots")}
            missed.insert(0, {"hook_event_name": "UserPromptSubmit", "prompt": prompt, **place})
        for fields in missed:
            _handle_one(recorder, caller, payload.with_fields(fields), dry_run=False, can_defer=False)


def _handle_one(recorder: Recorder, caller: Caller, payload: Payload, dry_run: bool, can_defer: bool) -> HookVerdict:
    turns, own_secrets = HookedTurns(recorder, caller, payload), caller.secrets
    if payload.phase in (BEFORE, AFTER, FAILURE):
        caller = turns.caller_of_call(dry_run=dry_run)
    if payload.phase == BEFORE:
        call = describe_call(payload, caller, recorder.data_dir)
        if dry_run:
            recorder.require_writable()
            return _verdict_on(recorder.check(caller, call.action, call.prompting_client), recorder.settings, caller)
        return _with_news(recorder.begin(caller, call.action, call), payload, recorder.settings)
    if payload.phase in (AFTER, FAILURE):
        call = describe_call(payload, caller, recorder.data_dir)
        return HookVerdict() if dry_run else _end_call(recorder, caller, payload, call, own_secrets)
    if payload.phase == PROMPT and not dry_run:
        turns.begin()
    elif payload.phase == REPLY and not dry_run:
        replies.keep_reply(recorder, turns, payload)
    elif payload.phase in (TURN_END, SESSION_END) and not dry_run:
        return _end_turn(recorder, caller, payload, turns, can_defer)
    return HookVerdict()


def _end_call(
    recorder: Recorder, caller: Caller, payload: Payload, call: HookedCall, own_secrets: Redactor
) -> HookVerdict:
    """`own_secrets` lacks those that the caller knows from a prompt: the model has read those already."""
    completion = read_completion(payload, call.action.intent.action_type)
    description = describe(caller, call.action, recorder.data_dir)
    masker = masker_for(recorder.settings, replace(caller, secrets=own_secrets), description, completion)
    output = masker and mask_output(payload, description, completion, masker)
    try:
        if output and (intent := recorder.intent_of(caller, call)) and is_approved_to_show(intent):
            output = None
        if output:
            completion.masked, completion.unmasked = (output.secrets, 0) if output.answer else (0, output.secrets)
        recorder.report(caller, call, description, completion, ran=shows_that_it_ran(completion))
    except WitsealError as error:
        if not (output and output.answer):
            raise
        return HookVerdict(
            PASS, f"this was not recorded: {error}", replacement=output.answer
        )  # It is masked all the same.
    return HookVerdict(PASS, output.warning, replacement=output.answer) if output else HookVerdict()


def _end_turn(recorder: Recorder, caller: Caller, payload: Payload, turns: HookedTurns, can_defer: bool) -> HookVerdict:
    reply = None
    if payload.phase == SESSION_END:
        turns.end_session()
    elif endings.is_second_copy(recorder, caller, payload):
        return HookVerdict()
    else:
        speaker, next_sequence = turns.end()
        reply = replies.final_reply(recorder, turns, speaker, payload, next_sequence)

    # A gate must know the result before it answers. A witness sends nobody back, so its client need not wait.
    waiting = objection = None
    try:
        if reply and can_defer and caller.mode == "witness" and replies.may_wait(recorder, reply):
            waiting = replies.put_aside(recorder.data_dir, reply)
        elif reply:
            objection = replies.check(recorder, caller, reply)
    finally:
        replies.forget_kept(recorder.data_dir, payload)
    if objection:
        turns.send_back()

    def afterwards() -> None:
        replies.check_waiting(recorder, caller, waiting)
        background.start_now(recorder.data_dir, caller.environment)

    return HookVerdict(SEND_BACK if objection else PASS, objection, afterwards)


def _with_news(admission: Admission, payload: Payload, settings: Settings) -> HookVerdict:
    """News of the workspace's policy waits for an answer that the client shows to its user."""
    verdict = _verdict_on(admission.event, settings, admission.caller)
    if (verdict.kind == PASS and not payload.client.shows_warnings) or not (news := admission.take_news()):
        return verdict
    if verdict.kind != PASS and payload.client.shows_warnings:
        return replace(verdict, for_the_user=news)
    return replace(verdict, message="\n".join(filter(None, (verdict.message, news))))


def _verdict_on(event: ActionEvent, settings: Settings, caller: Caller) -> HookVerdict:
    decision = event.policy_decision
    if caller.mode == "witness" and decision.hold != KILL_HOLD:
        failure = f"{decision.reason}; gate mode would deny this" if decision.failure else None
        return HookVerdict(PASS, "\n".join(filter(None, (settings.warning, failure))) or None)
    if not event.is_pending:
        lines = explain_denial(event, settings.data_dir.option_value)
        receipt = [f"receipt {event.receipt_id}"] if event.receipt_id else []
        return HookVerdict(DENY, "\n".join(["WitSeal blocked this call, and it did not run.", *lines, *receipt]))
    if event.approval and event.approval.outcome == DELEGATED:
        lines = [f"WitSeal asks for your approval, by {describe_rule(decision)}", *stake_lines(event.classified_intent)]
        if request_id := event.approval.request_id:
            granting = grant_command(request_id, settings.data_dir.option_value)
            lines.append(f"to allow this kind from now on, run `{granting} --for workspace` in your own terminal")
        return HookVerdict(ASK, "\n".join(map(printable, lines)))
    return HookVerdict()
