"""Check a reply against a session's receipts, and record that check as an event."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from witseal.audit.handoffs import Origin, Tracer
from witseal.audit.session_evidence import SessionRecord, seen_by
from witseal.claims import Check, Claim, Evidence, Verdict, check_reply
from witseal.claims.verdicts import DIRECT
from witseal.errors import InputError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.events import ClaimCheck, ClaimCheckEvent
from witseal.recorder.caller import Caller
from witseal.recorder.prompts import workspace_of
from witseal.recorder.recorder import Recorder
from witseal.recorder.replies import MAX_REPLY_CHARACTERS, mask_secrets
from witseal.recorder.withholding import redactor_for_prose
from witseal.redaction import Redactor
from witseal.store.chain import UNPLACED
from witseal.wording.claims import uncovered_notice


@dataclass(frozen=True)
class RecordedCheck:
    check: Check
    event: ClaimCheckEvent
    origins: dict[Claim, Origin] = field(default_factory=dict)  # Of the flagged claims, where there were handoffs.

    def as_json(self) -> dict[str, Any]:
        event, facts = self.event, self.event.claim_check
        named = {"session": event.session_id, "receipt_id": event.receipt_id, "notice": uncovered_notice(facts)}
        answer = {**self.check.as_json(), "claims": _claims_as_json(self.check, self.origins)}
        return {**answer, "flagged": self.check.flagged, "covers": list(facts.covers), **named}


def contradicted_actions(check: Check) -> list[Claim]:
    """What the reply says was done, and a witnessed receipt surely says was not. Only these send an agent back."""
    actions = (claim for claim in check.claims if claim.kind == "action" and not claim.self_reported)
    return [
        claim
        for claim in actions
        if claim.verdict is Verdict.FABRICATED and claim.confidence >= DIRECT and claim.receipt
    ]


def check_and_record(
    recorder: Recorder,
    caller: Caller,
    reply: str,
    session: str | None,
    record: SessionRecord,
    *,
    context: Sequence[str] = (),
    reported: Sequence[Evidence] = (),
    may_send_back: bool = False,
) -> RecordedCheck:
    """`reported` is what the agent says its tools returned. Raises InputError or StorageError."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InputError(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    redactor = caller.redactor()
    masked = mask_secrets(reply, redactor_for_prose(caller, session, recorder.data_dir))
    covers: Collection[str] = {*record.covers, *seen_by(caller.source, caller.agent)} if record.is_whole else ()
    # They go first, since the latest evidence decides, and an agent's own word must not outrank a receipt.
    unwitnessed = [replace(each, self_reported=True, receipt=None) for each in reported]

    said, turn = list(dict.fromkeys([*record.prompts, *context])), caller.turn if session == caller.session else None

    def check_text(text: str, actions: int, prompt: str | None = None) -> Check:
        return check_reply(
            text, [*unwitnessed, *record.evidence[:actions]], context=said, covers=set(covers), turn=prompt
        )

    check = check_text(masked, len(record.evidence), turn.prompt_event_id if turn else None)
    agent, tracer = redactor.text(caller.agent), Tracer(record.handoffs, check_text)
    traced = (claim for claim in check.claims if claim.verdict.flagged and record.handoffs)
    origins = {claim: tracer.origin(claim, masked, agent, escape_bytes(session)) for claim in traced}
    facts = ClaimCheck(
        verdict=check.verdict.value,
        confidence_percent=_percent(check.confidence),
        claims=dict(Counter(claim.verdict.value for claim in check.claims)),
        self_reported=check.self_reported,
        actions=len(record.evidence),
        covers=tuple(sorted(covers)),
        sent_back=may_send_back and bool(contradicted_actions(check)),
        went_wrong_at=tuple(dict.fromkeys(origin.agent for origin in origins.values())) or None,
    )
    claims = [_recordable(claim, redactor) for claim in _claims_as_json(check, origins)]
    event = ClaimCheckEvent(
        **UNPLACED,
        source=caller.source,
        mode=caller.mode,
        agent_identifier=agent,
        session_id=session,
        claim_check=facts,
        turn=turn,
        workspace=workspace_of(caller),
    )
    return RecordedCheck(
        check, recorder.note(caller, event, {"reply": masked, "claims": escape_bytes(claims)}), origins
    )


def _claims_as_json(check: Check, origins: dict[Claim, Origin]) -> list[dict[str, Any]]:
    pairs = zip(check.claims, check.as_json()["claims"], strict=True)
    return [{**shown, "origin": asdict(origins[claim])} if claim in origins else shown for claim, shown in pairs]


def _percent(confidence: float | None) -> int | None:
    return None if confidence is None else round(confidence * 100)


def _recordable(claim: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """An event holds no fractions, and a position in the list of evidence means nothing later."""
    kept = {key: value for key, value in claim.items() if key not in ("confidence", "evidence")}
    kept.update({key: kept[key] and redactor.text(kept[key]) for key in ("reason", "tool", "field", "found")})
    return {**kept, "confidence_percent": _percent(claim["confidence"])}
