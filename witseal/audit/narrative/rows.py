"""One prompt, action, reply or other event of a story."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from witseal.audit import times
from witseal.audit.narrative.claim_marks import marked_stretches
from witseal.audit.narrative.labels import Label, result_of, verdict_label
from witseal.audit.narrative.reading import Reader
from witseal.audit.records import Record
from witseal.audit.story_facts import event_with_changes, last_line
from witseal.evidence.typed.actions import ShellCommand, ToolCall
from witseal.evidence.typed.events import ActionEvent, ClaimCheckEvent, Event, HandoffEvent, PromptEvent, StartsEvent
from witseal.printable import clip
from witseal.recorded.content import Content, Effects, RecordedClaim, inline_content
from witseal.wording import describe_event, describe_result, describe_rule
from witseal.wording.claims import FLAGGED, explain_claim
from witseal.wording.effects import describe_endpoint, summarise_effects
from witseal.wording.events import describe_witnessed
from witseal.wording.quoting import command_line
from witseal.wording.remedies import describe_approval, remedy_for
from witseal.wording.runs import describe_attempt

_MOST_LISTED = 12
_ARGUMENT_CHARACTERS = 300


@dataclass
class ShownClaim:
    label: Label
    is_flagged: bool
    text: str
    reason: str
    evidence: "StoryRow | None"


@dataclass
class StoryRow:
    kind: str
    event: str  # As `receipt show` takes it.
    reference: str  # What its index finds it by.
    receipt: str
    time: str  # When it began.
    label: Label
    summary: str
    imported: bool
    risk: str | None = None
    duration_ms: int | None = None
    subagent: str | None = None
    depth: int = 0  # How many actions it ran inside.
    span: tuple[float, float] | None = None  # Where it starts in the turn and how long it lasts, in per cent.
    # Of an action.
    arguments: str | None = None
    remarks: list[str] = field(default_factory=list)
    last_output_line: str | None = None
    programs: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    advice: str | None = None
    command: str | None = None  # That which the advice speaks of.
    # Of a prompt, a reply or a handoff.
    text: str | None = None
    absent: str | None = None
    stretches: list[tuple[str, Label | None]] = field(default_factory=list)  # A reply's text, cut at its claims.
    claims: list[ShownClaim] = field(default_factory=list)


def row_of(reader: Reader, records: Sequence[Record], *, with_claims: bool = True) -> StoryRow:
    """`records` are the events of one action, or one event of another kind."""
    last, event = records[-1], records[-1].event
    turn, call = getattr(event, "turn", None), getattr(event, "client_call", None)
    row = StoryRow(
        kind=last.facets.kind,
        event=last.number,
        reference=last.reference,
        receipt=last.receipt,
        time=times.iso(min(each.started for each in records)),
        label=result_of(last),
        summary=summary_of(event) or last.facets.kind,
        imported=event.is_imported,
        risk=last.facets.risk or None,
        duration_ms=last.duration,
        subagent=(turn and turn.subagent) or (call and call.subagent) or None,
    )
    if isinstance(event, ActionEvent):
        _add_action(reader, row, [each.action for each in records if each.action], last.opener)
    elif isinstance(event, StartsEvent):
        _add_starts(reader, row, event)
    elif isinstance(event, PromptEvent | ClaimCheckEvent | HandoffEvent):
        content = reader.content(event.content_blob)
        row.text = text_said(content)
        row.absent = reader.why_absent(event.content_blob) if row.text is None else None
        if content and content.truncated:
            row.remarks.append("Only a part of its text was recorded.")
        if content and isinstance(event, ClaimCheckEvent) and with_claims:
            row.stretches = [
                (text, verdict_label(each.verdict) if each else None) for text, each in marked_stretches(content)
            ]
            row.claims = [_claim(reader, each, last) for each in content.claims]
    return row


def summary_of(event: Event) -> str:
    """Whoever shows it marks an imported event in a way of its own."""
    return describe_witnessed(event) if event.is_imported else describe_event(event)


def text_said(content: Content | None) -> str | None:
    texts = (content.prompt, content.reply, content.message) if content else ()
    return next((text for text in texts if text is not None), None)


def _claim(reader: Reader, claim: RecordedClaim, reply: Record) -> ShownClaim:
    found = reader.index.find_beside(reply, claim.receipt)
    evidence = row_of(reader, [found], with_claims=False) if found else None
    reason = explain_claim(claim, claim.origin, with_receipt=evidence is None)
    return ShownClaim(verdict_label(claim.verdict), claim.verdict in FLAGGED, claim.text, reason, evidence)


def _add_action(reader: Reader, row: StoryRow, events: list[ActionEvent], opener: Record | None) -> None:
    last = events[-1]
    watched = event_with_changes(events)
    result, first = last.execution_result, opener.event if opener else events[0]
    workspace = last.classified_intent.workspace
    if workspace and not isinstance(last.intent, ShellCommand | ToolCall):
        # As under "Files changed". A path outside the workspace then stands out.
        row.summary = re.sub(rf"(^\w+ |, |: ){re.escape(workspace)}/", r"\1", row.summary)
    if isinstance(last.intent, ToolCall) and (call := reader.content(first.content_blob)) and call.arguments:
        row.arguments = clip(call.arguments, _ARGUMENT_CHARACTERS)
    # The end of a file that was only read says nothing.
    if result and isinstance(last.intent, ShellCommand) and (row.risk != "C0" or row.label.tone != "good"):
        output = reader.content(result.content_blob) or (inline_content(last) if reader.with_content else None)
        row.last_output_line = last_line(output, failed=row.label.tone != "good")
    if (listed := reader.content(watched.effects_blob)) and listed.effects:
        row.programs, row.hosts = (_cut(reader, each) for each in _programs_and_hosts(listed.effects))
    row.remarks = list(_remarks(last, watched, went_well=row.label.tone == "good"))
    if any(blob in reader.changed for each in events for blob in each.blob_hashes):
        row.remarks.append("Its content does not match its hash, and is not shown.")
    request = last.approval.request_id if last.approval else None
    if remedy := remedy_for(last, reader.witseal, reader.request_states.get(request or "")):
        row.advice, row.command = remedy


def _add_starts(reader: Reader, row: StoryRow, event: StartsEvent) -> None:
    """A connection is an action of its own. Here are the names that were only looked up, and what was refused."""
    row.risk = event.starts.risk_class if event.starts.count else None
    if content := reader.content(event.content_blob):
        sockets = [each for each in content.attempts if each.kind in ("lookup", "unix", "datagram")]
        others = (describe_attempt(each) for each in content.attempts if each not in sockets)
        row.programs = _cut(reader, (*others, *(command_line(each.argv) for each in content.started)))
        tried = (f"{each.target} ({'looked up' if each.kind == 'lookup' else 'refused'})" for each in sockets)
        row.hosts = _cut(reader, tried)


def _remarks(last: ActionEvent, watched: ActionEvent, *, went_well: bool) -> Iterator[str]:
    if not went_well and (result := describe_result(last)):
        yield result
    if last.policy_decision.outcome != "allow":
        yield describe_rule(last.policy_decision)
    if last.approval:
        yield describe_approval(last.approval)
    if (counts := watched.effects) and (counts.files or counts.ignored_trees or not counts.complete):
        yield f"files: {summarise_effects(watched)}"


def _programs_and_hosts(effects: Effects) -> tuple[Iterable[str], Iterable[str]]:
    return (command_line(each.argv) for each in effects.processes or ()), map(
        describe_endpoint, effects.endpoints or ()
    )


def _cut(reader: Reader, names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    if reader.is_whole or len(distinct) <= _MOST_LISTED + 1:
        return distinct
    return [*distinct[:_MOST_LISTED], f"and {len(distinct) - _MOST_LISTED:,} more, on its receipt"]
