"""What `sessions show` says of a story, with its content read. This is the JSON form, and the text shows the same.

Every text is recorded, so it is hostile.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypedDict

from witseal.audit import times
from witseal.audit.records import Record, content_at, without_colours
from witseal.audit.stories import Lookup, Step, Story, StoryTurn
from witseal.errors import EvidenceError
from witseal.evidence.typed.actions import ShellCommand
from witseal.evidence.typed.events import (
    ActionEvent,
    ClaimCheckEvent,
    Event,
    HandoffEvent,
    InterruptionEvent,
    PromptEvent,
)
from witseal.recorded.content import Content, inline_content
from witseal.wording import describe_result, describe_rule
from witseal.wording.actions import describe_action
from witseal.wording.claims import FLAGGED, explain_claim
from witseal.wording.effects import summarise_effects
from witseal.wording.events import describe_interruption

Absence = Literal["not_recorded", "removed", "changed"]  # Why a text is not there.

_MAX_LINE_CHARACTERS = 500
_WHY_CLOSED: dict[str | None, str] = {
    "interrupted": "interrupted before it reported an end",
    "turn_ended": "no end was reported: the client may have refused it, or left it running in the background",
}


class _Event(TypedDict):
    event: str  # As `receipt show` takes it.
    sequence: int
    receipt: str
    time: str
    model: str | None
    subagent: str | None


class Said(_Event):
    text: str | None
    absent: Absence | None


class PromptFacts(Said):
    kind: Literal["prompt"]
    author: str | None
    queued: bool
    truncated: bool


class FileFacts(TypedDict):
    path: str
    change: str


class ActionFacts(_Event):
    kind: Literal["action"]
    action: str
    arguments: str | None
    inside: str | None  # The `event` of the action that it ran inside.
    risk: str
    status: str
    outcome: str
    decision: str
    reason: str
    exit_code: int | None
    result: str | None
    last_output_line: str | None
    effects: str | None
    files: list[FileFacts]


class FlaggedClaim(TypedDict):
    verdict: str
    text: str
    reason: str


class ReplyFacts(Said):
    kind: Literal["reply"]
    verdict: str
    sent_back: bool
    flagged_claims: list[FlaggedClaim]


class HandoffFacts(Said):
    kind: Literal["handoff"]
    to_agent: str
    to_session: str | None


class InterruptionFacts(_Event):
    kind: Literal["interruption"]
    cause: str
    description: str


Entry = PromptFacts | ActionFacts | ReplyFacts | HandoffFacts | InterruptionFacts


class TurnFacts(TypedDict):
    number: int
    started: str
    ended: str
    models: list[str]
    prompt: PromptFacts | None
    tasks: list[PromptFacts]  # Given to subagents.
    actions: list[ActionFacts]
    files: list[FileFacts]  # Each path once, with what the whole turn did to it.
    handoffs: list[HandoffFacts]
    replies: list[ReplyFacts]
    interruption: InterruptionFacts | None


class StoryFacts(TypedDict):
    session: str | None
    agents: list[str]
    workspaces: list[str]
    imported: bool
    turn_count: int
    turns: list[TurnFacts]


def workspace_named_by(event: Event) -> str | None:
    return event.classified_intent.workspace if isinstance(event, ActionEvent) else getattr(event, "workspace", None)


class StoryTeller:
    """Content that was changed is left out, and is noted in `changed`. Methods raise EvidenceError for an event."""

    def __init__(self, source: Lookup) -> None:
        self._source = source
        self.changed: list[str] = []  # The hashes of the blobs.

    def facts(self, story: Story, turns: list[StoryTurn]) -> tuple[StoryFacts, list[list[Entry]]]:
        """With, for each turn, all that followed its prompt in the order in which it began."""
        records = [record for turn in turns for record in turn.records]
        entries = [list(self._entries(turn)) for turn in turns]
        facts: StoryFacts = {
            "session": story.session,
            "agents": _distinct(record.facets.agent for record in records),
            "workspaces": _distinct(workspace_named_by(record.event) for record in records),
            "imported": any(record.event.is_imported for record in records),
            "turn_count": len(story.turns),
            "turns": list(map(self._turn, turns, entries)),
        }
        return facts, entries

    def _turn(self, turn: StoryTurn, entries: list[Entry]) -> TurnFacts:
        prompt = self._prompt(turn.prompt, turn.reference(turn.prompt)) if turn.prompt else None
        actions = [each for each in entries if each["kind"] == "action"]
        interruptions = (each for each in entries if each["kind"] == "interruption" and not each["subagent"])
        return {
            "number": turn.number,
            "started": times.iso(min(record.started for record in turn.records)),
            "ended": times.iso(max(record.time for record in turn.records)),
            "models": _distinct(each["model"] for each in (prompt, *entries) if each),
            "prompt": prompt,
            "tasks": [each for each in entries if each["kind"] == "prompt"],
            "actions": actions,
            "files": _net_changes(actions),
            "handoffs": [each for each in entries if each["kind"] == "handoff"],
            "replies": [each for each in entries if each["kind"] == "reply"],
            "interruption": next(interruptions, None),
        }

    def _entries(self, turn: StoryTurn) -> Iterator[Entry]:
        steps = {event.event_id: step for step in turn.steps for event in step.events}
        for record in turn.records:
            event = record.event
            if isinstance(event, ActionEvent) and steps[event.event_id].intent is event:
                yield self._action(steps[event.event_id], steps.get(record.parent))
            elif isinstance(event, PromptEvent) and event.event_id != turn.prompt_event_id:
                yield self._prompt(event, record.number)
            elif isinstance(event, ClaimCheckEvent):
                yield self._reply(event, record.number)
            elif isinstance(event, HandoffEvent):
                content, absent = self._content(event.content_blob)
                to = event.handoff
                said = _said(event, record.number, content.message if content else None, absent)
                yield {"kind": "handoff", **said, "to_agent": to.to_agent, "to_session": to.to_session_id}
            elif isinstance(event, InterruptionEvent):
                named, described = _named(event, record.number), describe_interruption(event)
                yield {"kind": "interruption", **named, "cause": event.cause, "description": described}

    def _prompt(self, event: PromptEvent, reference: str) -> PromptFacts:
        content, absent = self._content(event.content_blob)
        return {
            "kind": "prompt",
            **_said(event, reference, content.prompt if content else None, absent),
            "author": event.author,
            "queued": bool(event.queued),
            "truncated": bool(content and content.truncated),
        }

    def _reply(self, event: ClaimCheckEvent, reference: str) -> ReplyFacts:
        content, absent = self._content(event.content_blob)
        flagged = [claim for claim in (content.claims if content else ()) if claim.verdict in FLAGGED]
        return {
            "kind": "reply",
            **_said(event, reference, content.reply if content else None, absent),
            "verdict": event.claim_check.verdict,
            "sent_back": event.claim_check.sent_back,
            "flagged_claims": [
                {"verdict": each.verdict, "text": each.text, "reason": explain_claim(each, each.origin)}
                for each in flagged
            ],
        }

    def _action(self, step: Step, outer: Step | None) -> ActionFacts:
        last = step.events[-1]
        result, decision = last.execution_result, last.policy_decision
        watched = event_with_changes(step.events)
        call, listed = (self._content(blob)[0] for blob in (step.intent.content_blob, watched.effects_blob))
        output = self._content(result.content_blob)[0] if result and isinstance(last.intent, ShellCommand) else None
        files = listed.effects.files if listed and listed.effects else ()
        return {
            "kind": "action",
            **_named(last, step.reference),
            "time": times.iso(step.records[0].started),
            "subagent": step.subagent,
            "action": describe_action(last),
            "arguments": call.arguments if call else None,
            "inside": outer.reference if outer else None,
            "risk": last.classified_intent.risk_class,
            "status": step.status,
            "outcome": last.outcome,
            "decision": decision.outcome,
            "reason": describe_rule(decision),
            "exit_code": result.exit_code if result else None,
            "result": describe_result(last) or _why_no_result(step.records[-1]),
            "last_output_line": last_line(output or inline_content(last), failed=step.status == "failed"),
            "effects": summarise_effects(watched),
            "files": [{"path": each.path, "change": each.change} for each in files],
        }

    def _content(self, content_hash: str | None) -> tuple[Content | None, Absence | None]:
        if content_hash is None:
            return None, "not_recorded"
        try:
            content = content_at(content_hash, self._source.blob)
        except EvidenceError:
            self.changed.append(content_hash)
            return None, "changed"
        return content, None if content else "removed"


def _named(event: Event, reference: str) -> _Event:
    turn = getattr(event, "turn", None)
    return {
        "event": reference,
        "sequence": event.sequence,
        "receipt": event.receipt_id,
        "time": event.timestamp,
        "model": turn.model if turn else None,
        "subagent": turn.subagent if turn else None,
    }


def _said(event: Event, reference: str, text: str | None, absent: Absence | None) -> Said:
    return {**_named(event, reference), "text": text, "absent": absent}


def _distinct(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _why_no_result(last: Record) -> str | None:
    if last.action and last.action.closed_because in _WHY_CLOSED:
        return _WHY_CLOSED[last.action.closed_because]
    return {"unknown": "its end was never reported", "lost": "its runner died first"}.get(last.facets.status)


def event_with_changes(events: Sequence[ActionEvent]) -> ActionEvent:
    """The event of an action that lists its changes, or else its last event.

    A result that came late lists no changes: they are with the event that closed the call as unknown.
    """
    return next((each for each in reversed(events) if each.effects), events[-1])


def last_line(content: Content | None, *, failed: bool) -> str | None:
    streams = () if content is None else (content.stderr, content.stdout) if failed else (content.stdout,)
    texts = (without_colours(stream.tail or stream.head).strip() for stream in streams if stream)
    return next((text.splitlines()[-1][:_MAX_LINE_CHARACTERS] for text in texts if text), None)


def _net_changes(actions: list[ActionFacts]) -> list[FileFacts]:
    """An action lists again the changes of those that ran inside it, and they count once."""
    listed = {file["path"] for action in actions if action["inside"] is None for file in action["files"]}
    changes: dict[str, list[str]] = {}
    for action in actions:
        for file in action["files"]:
            if action["inside"] is None or file["path"] not in listed:
                changes.setdefault(file["path"], []).append(file["change"])
    return [{"path": path, "change": _net_change(each[0], each[-1])} for path, each in changes.items()]


def _net_change(first: str, last: str) -> str:
    if last == "deleted":
        return "created and deleted" if first == "created" else last
    return "created" if first == "created" else "changed"
