"""What a report says of one event."""

from typing import TypedDict

from witseal.audit import times
from witseal.audit.absences import why_content_is_absent
from witseal.audit.lines import Lines
from witseal.audit.records import Record, RecordJson, texts_in, without_colours
from witseal.errors import EvidenceError, MalformedError
from witseal.evidence.typed.actions import Turn
from witseal.evidence.typed.events import ActionEvent, ClaimCheckEvent, PromptEvent
from witseal.recorded.content import Content
from witseal.wording import describe_part, describe_result
from witseal.wording.claims import FLAGGED, explain_claim, uncovered_notice
from witseal.wording.effects import describe_confinement, effect_rows, summarise_effects
from witseal.wording.remedies import describe_approval

_MAX_TEXT_CHARACTERS = 2000
_OUTPUT_LINES = 12
_LISTED_ROWS = 20


class ApprovalFacts(TypedDict):
    outcome: str
    summary: str
    principal: dict[str, str]
    reason: str | None
    resolved_at: str


class FlaggedClaim(TypedDict):
    verdict: str
    text: str
    reason: str


class Details(TypedDict, total=False):
    """The keys that only some entries have."""

    # Of an event in a turn.
    model: str | None
    subagent: str | None
    prompt_event_id: str | None  # A prompt that starts a turn has its own here.
    # Of an action.
    mode: str | None
    source: str | None
    cwd: str | None
    classification_reasons: list[str]
    decision_reason: str
    because_of: str | None
    approval: ApprovalFacts | None
    result: str | None
    effects: str | None
    confinement: str | None
    # Unless content is left out.
    content: dict[str, str]
    content_missing: str | None
    effect_rows: list[tuple[str, str, str]]
    # Of a checked reply.
    claims: list[FlaggedClaim]
    notice: str | None


class ReportEntry(RecordJson, Details):
    started_at: str


def entry_of(record: Record, chain: Lines, with_output: bool) -> ReportEntry:
    event, details = record.event, Details()
    if (turn := getattr(event, "turn", None)) or isinstance(event, PromptEvent):
        turn = turn or Turn()
        own_id = event.event_id if isinstance(event, PromptEvent) else None
        details |= {"model": turn.model, "subagent": turn.subagent, "prompt_event_id": turn.prompt_event_id or own_id}
    if isinstance(event, ActionEvent):
        details |= _action_facts(event)
    if with_output and isinstance(event, ActionEvent | ClaimCheckEvent | PromptEvent):
        contents: list[Content | None] = []
        try:
            contents = record.contents(chain.blob)
        except MalformedError:
            details["content_missing"] = "it is not in the form that WitSeal writes, so it is not shown"
        except EvidenceError:
            details["content_missing"] = "it does not match its hash, so it was changed and is not shown"
        else:
            details |= _content_facts(record, contents, chain)
        if isinstance(event, ClaimCheckEvent):
            details |= {"claims": _flagged_claims(contents), "notice": uncovered_notice(event.claim_check)}
    return {**record.as_json(), "action": _clip(record.summary), "started_at": times.iso(record.started), **details}


def _action_facts(event: ActionEvent) -> Details:
    classified, decision = event.classified_intent, event.policy_decision
    part = None if decision.outcome == "allow" else describe_part(classified, decision)
    return {
        "mode": event.mode,
        "source": event.source or None,
        "cwd": event.intent.cwd or None,
        "classification_reasons": list(map(_clip, classified.classification_reasons)),
        "decision_reason": _clip(decision.reason),
        "because_of": part and _clip(part),
        "approval": _approval_facts(event),
        "result": _clip(describe_result(event)) if event.execution_result else None,
        "effects": summarise_effects(event),
        "confinement": describe_confinement(event),
    }


def _approval_facts(event: ActionEvent) -> ApprovalFacts | None:
    if (approval := event.approval) is None:
        return None
    principal = event.as_json()["approval"]["principal"]  # With its keys in the order in which they were recorded.
    return {
        "outcome": approval.outcome,
        "summary": describe_approval(approval),
        "principal": principal,
        "reason": approval.reason,
        "resolved_at": approval.resolved_at,
    }


def _content_facts(record: Record, contents: list[Content | None], chain: Lines) -> Details:
    missing = [
        "the output was withheld, since it may hold credentials" if record.is_withheld else None,
        f"it {why_content_is_absent(record, chain) or 'was purged, or left out of this copy'}"
        if None in contents
        else None,
    ]
    return {
        "content": {name: _excerpt(text) for name, text in texts_in(contents).items()},
        "content_missing": "; ".join(filter(None, missing)) or None,
        "effect_rows": [row for content in contents for row in effect_rows(content, most=_LISTED_ROWS)],
    }


def _flagged_claims(contents: list[Content | None]) -> list[FlaggedClaim]:
    flagged = [claim for content in contents if content for claim in content.claims if claim.verdict in FLAGGED]
    return [
        {"verdict": claim.verdict, "text": _clip(claim.text), "reason": _clip(explain_claim(claim, claim.origin))}
        for claim in flagged[:_LISTED_ROWS]
    ]


def _excerpt(text: str) -> str:
    """Its two ends: the start says what it is, and the end how it went."""
    lines = without_colours(text).replace("\r\n", "\n").rstrip("\n").split("\n")
    if len(lines) > _OUTPUT_LINES + 1:
        lines[_OUTPUT_LINES // 3 : -2 * _OUTPUT_LINES // 3] = [f"[... {len(lines) - _OUTPUT_LINES:,} more lines ...]"]
    return _clip("\n".join(lines))


def _clip(text: str) -> str:
    if len(text) <= _MAX_TEXT_CHARACTERS:
        return text
    half = _MAX_TEXT_CHARACTERS // 2
    return f"{text[:half]} [... {len(text) - 2 * half:,} more characters ...] {text[-half:]}"
