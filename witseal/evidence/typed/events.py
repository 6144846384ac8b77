"""The events of agents: actions, and the turns and runs around them. `Event` is any event, also of `admin_events`."""

import posixpath
from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType, field

from witseal.evidence.events import HOOK_SOURCE, PENDING, TRANSCRIPT_SOURCE
from witseal.evidence.typed.actions import (
    AfterTheFact,
    Approval,
    ClassifiedIntent,
    ClientCall,
    Confinement,
    Decision,
    EffectCounts,
    IdentityOrigin,
    Intent,
    Mode,
    Result,
    RiskClass,
    ShellCommand,
    Skill,
    ToolCall,
    ToolDefinition,
    Turn,
)
from witseal.evidence.typed.admin_events import (
    ApiEvent,
    BreakerEvent,
    GapEvent,
    GrantEvent,
    KeyRotationEvent,
    KillEvent,
    PinEvent,
    PreviousSegment,
    PurgeEvent,
    RepairEvent,
)
from witseal.evidence.typed.envelope import Envelope, KnownKind, Versions
from witseal.evidence.typed.shapes import AsciiKey, Count, Integer, NeverNull, Shape, check_time


class ActionEvent(Shape, frozen=True, kw_only=True):
    """An intent, an outcome, a denial, or a client's report after the fact.

    It has the fields of `Envelope` too. They are not inherited, since `parsing` needs all of them in alphabetical
    order.
    """

    after_the_fact: NeverNull[AfterTheFact] = None
    agent_identifier: str
    approval: Approval | None
    chain_segment_id: str
    classified_intent: ClassifiedIntent
    client_call: NeverNull[ClientCall] = None
    closed_because: NeverNull[str] = None
    confinement: NeverNull[Confinement] = None
    content_blob: NeverNull[str] = None
    event_hash: str = ""
    event_id: str
    execution_result: Result | None
    identity_origin: NeverNull[IdentityOrigin] = None
    intent_recorded_event_id: NeverNull[str] = None
    kind: Literal["action"] = field(default_factory=lambda: "action")  # A plain default would not be written.
    mode: NeverNull[Mode]  # None only in a V01ActionEvent.
    originating_node: str
    outcome: str
    parent_event_id: str | None
    parent_session_ids: NeverNull[tuple[str, ...]] = None
    policy_decision: Decision
    previous_event_hash: str | None
    receipt_id: str
    run_id: NeverNull[str] = None  # Of the `witseal run` that it was made under.
    schema_version: str
    sequence: Count
    session_id: str | None
    skill: NeverNull[Skill] = None
    source: str
    takes_over_event_id: NeverNull[str] = None
    timestamp: str
    tool_definition: NeverNull[ToolDefinition] = None
    transcript_row: NeverNull[str] = None  # What an import knows its row by.
    turn: NeverNull[Turn] = None
    undoes: NeverNull[tuple[str, ...]] = None  # The intents of the actions whose changes it reverts.
    unreported_effects: NeverNull[EffectCounts] = None  # Of an action whose end nobody reported.
    versions: Versions

    def __post_init__(self) -> None:
        check_time(self.timestamp)

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.timestamp)

    @property
    def intent(self) -> Intent:
        return self.classified_intent.intent

    @property
    def is_pending(self) -> bool:
        return self.outcome == PENDING

    @property
    def is_from_hook(self) -> bool:
        return self.source.startswith(HOOK_SOURCE)

    @property
    def is_imported(self) -> bool:
        return self.source.startswith(TRANSCRIPT_SOURCE)

    @property
    def blob_hashes(self) -> tuple[str, ...]:
        own = (self.content_blob,) if self.content_blob else ()
        result = self.execution_result
        return (*own, result.content_blob) if result is not None and result.content_blob else own

    @property
    def effects(self) -> EffectCounts | None:
        """None where the files were not watched."""
        return self.execution_result.effects if self.execution_result else self.unreported_effects

    @property
    def effects_blob(self) -> str | None:
        """The blob that lists `effects`. There is none if nothing was seen."""
        if self.effects is None:
            return None
        return self.execution_result.content_blob if self.execution_result else self.content_blob

    def named_paths(self) -> list[str]:
        """The paths that the intent and the classifier give, each once."""
        intent = self.intent
        own = () if isinstance(intent, ShellCommand | ToolCall) else intent.paths or (intent.path,)
        parts = self.classified_intent.parts
        return list(
            dict.fromkeys((*own, *(path for part in parts for path in part.paths or filter(None, [part.path]))))
        )


class V01ActionEvent(ActionEvent, frozen=True, kw_only=True):
    """An event of the TypeScript WitSeal. What that does not record is empty here; see `parsing`."""

    mode: None = None
    original: Any = None

    def as_json(self) -> dict[str, Any]:
        return dict(self.original)

    def named_paths(self) -> list[str]:
        """v0.1 did not resolve paths, so any argument may be one."""
        intent = self.intent
        if isinstance(intent, ToolCall):
            return []
        words = " ".join(intent.args).split() if isinstance(intent, ShellCommand) else [intent.path]
        paths = (posixpath.join(intent.cwd, word) for word in words if not word.startswith("-"))
        return list(dict.fromkeys(map(posixpath.normpath, paths)))


class _FromAgent(KnownKind, frozen=True, kw_only=True):
    source: str
    mode: Mode
    agent_identifier: str
    session_id: str | None
    run_id: NeverNull[str] = None  # Of the `witseal run` that it was made under.
    transcript_row: NeverNull[str] = None  # What an import knows its row by.

    @property
    def is_imported(self) -> bool:
        return self.source.startswith(TRANSCRIPT_SOURCE)


class ClaimCheck(Shape, frozen=True, kw_only=True):
    verdict: str
    confidence_percent: Count | None
    claims: dict[AsciiKey, Count]  # By verdict.
    self_reported: bool
    actions: Count
    covers: tuple[str, ...]
    sent_back: bool
    went_wrong_at: NeverNull[tuple[str, ...]] = None


class ClaimCheckEvent(_FromAgent, frozen=True, kw_only=True, tag="claim_check"):
    claim_check: ClaimCheck
    turn: NeverNull[Turn] = None
    workspace: NeverNull[str] = None


class PromptEvent(_FromAgent, frozen=True, kw_only=True, tag="prompt"):
    """The start of a turn. The prompt itself is in its blob, if prompts are recorded."""

    author: NeverNull[str] = None  # Who sent it, in the client's word: `user`, `sdk`, `system` and others.
    queued: NeverNull[bool] = None  # It joined a turn that was still running.
    turn: NeverNull[Turn] = None  # It names an earlier prompt only where this one is a subagent's task.
    workspace: NeverNull[str] = None


class InterruptionEvent(_FromAgent, frozen=True, kw_only=True, tag="interruption"):
    """The end of a turn that the agent did not finish."""

    cause: str
    error: NeverNull[str] = None  # The client's word for a failure, such as `rate_limit`.
    turn: NeverNull[Turn] = None
    workspace: NeverNull[str] = None


class Handoff(Shape, frozen=True, kw_only=True):
    to_agent: str
    to_session_id: str | None


class HandoffEvent(_FromAgent, frozen=True, kw_only=True, tag="handoff"):
    handoff: Handoff
    parent_event_id: NeverNull[str] = None
    parent_session_ids: NeverNull[tuple[str, ...]] = None
    turn: NeverNull[Turn] = None


class RunStart(Shape, frozen=True, kw_only=True):
    argv: tuple[str, ...]
    cwd: str
    profile: str | None  # The client that it was taken for.
    allowed_hosts: tuple[str, ...]  # By a flag or the profile.
    writable: tuple[str, ...]
    read_only: tuple[str, ...]
    hidden: tuple[str, ...]
    private: tuple[str, ...]


class RunEnd(Shape, frozen=True, kw_only=True):
    exit_code: Integer  # As a shell reports it.
    error: NeverNull[str] = None  # Why WitSeal ended it, or could not start it.


class RunEvent(_FromAgent, frozen=True, kw_only=True, tag="run"):
    """The start or the end of a `witseal run`."""

    started: NeverNull[RunStart] = None
    ended: NeverNull[RunEnd] = None
    workspace: NeverNull[str] = None


class Starts(Shape, frozen=True, kw_only=True):
    count: Count
    programs: tuple[str, ...]  # The names of the first few.
    risk_class: RiskClass  # The highest.
    would_block: Count  # Those that ran only because this is witness mode.
    refused: Count  # Sockets that were out of reach.


class StartsEvent(_FromAgent, frozen=True, kw_only=True, tag="starts"):
    """Programs that started within a run, under one action. They are listed in its blob."""

    starts: Starts
    parent_event_id: NeverNull[str] = None
    workspace: NeverNull[str] = None


class RotationEvent(KnownKind, frozen=True, kw_only=True, tag="rotation"):
    """An administrative event. It is not in `admin_events`, because it holds action events."""

    previous_segment: PreviousSegment
    open_intents: tuple[ActionEvent, ...]


class UnknownEvent(Envelope, frozen=True, kw_only=True):
    """Of a kind that this release does not know. Its own keys are in `unknown_fields`."""

    kind: str
    outcome: str | UnsetType | None = UNSET  # A receipt repeats it.

    @property
    def blob_hashes(self) -> tuple[str, ...]:
        result = self.unknown_fields.get("execution_result") if self.unknown_fields else None
        named = (self.content_blob, result.get("content_blob") if isinstance(result, dict) else None)
        return tuple(each for each in named if each and isinstance(each, str))


OtherEvent = (
    ClaimCheckEvent
    | PromptEvent
    | InterruptionEvent
    | HandoffEvent
    | RunEvent
    | StartsEvent
    | PinEvent
    | KillEvent
    | GrantEvent
    | BreakerEvent
    | ApiEvent
    | PurgeEvent
    | RepairEvent
    | GapEvent
    | RotationEvent
    | KeyRotationEvent
)
Event = ActionEvent | OtherEvent | UnknownEvent
