"""What a session did, read back from the chain as evidence for the claim checker.

Each event from the end of the chain back to the session's first is checked against its hash and its link,
and each blob against the hash in its event.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice
from typing import NamedTuple

from witseal.audit.action_evidence import asks_for_a_check, evidence_of
from witseal.audit.handoffs import Handoff
from witseal.audit.peeking import peek
from witseal.audit.records import Blobs, Record, content_at, stored_blobs
from witseal.audit.related_sessions import RelatedSessions
from witseal.claims import Evidence
from witseal.errors import EvidenceError
from witseal.evidence.events import ACTION_TYPES, HOOK_SOURCE, TRANSCRIPT_SOURCE
from witseal.evidence.typed.events import ActionEvent, ClaimCheckEvent, Event, HandoffEvent, PromptEvent
from witseal.evidence.typed.parsing import parse_event
from witseal.known_clients import CLIENTS
from witseal.recorder.replies import SEND_BACK_OPENING
from witseal.store.layout import DataDir
from witseal.store.reading import ChainView, view_chain

MAX_EVENTS = 4_000  # Of a session: the latest.
MAX_GAP_EVENTS = 50_000  # A session is taken to start after this many events of others.
MAX_OUTPUT_CHARACTERS = 4_000_000  # Of the latest actions together.

_SEEN_BY = {
    "exec": {"shell_command"},
    "exec-file": {"file_write"},
    "mcp": {"shell_command", "file_write"},
    "proxy": {"tool_call"},
    "api": {"tool_call"},
    "sdk": ACTION_TYPES,
}
# These have a shell and file tools of their own, so our server sees only a part of what they run.
_CLIENTS_WITH_TOOLS = {name for name, client in CLIENTS.items() if client.has_own_tools}


class SessionStart(NamedTuple):
    """A session, and an event from before its first. Nothing older need be searched for it."""

    session: str
    after_hash: str

    def follows(self, line: bytes) -> bool:
        return f'"event_hash":"{self.after_hash}"'.encode() in line


@dataclass
class SessionRecord:
    """Oldest first. `covers` is the types of action that would have been recorded, had they happened."""

    evidence: list[Evidence] = field(default_factory=list)
    checks: list[ClaimCheckEvent] = field(default_factory=list)  # Of earlier replies.
    handoffs: list[Handoff] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    covers: set[str] = field(default_factory=set)
    is_whole: bool = True
    start: SessionStart | None = None  # If it is of one session, whose start was found.


class _Step(NamedTuple):
    """An action, by its latest event, or a handoff."""

    event: ActionEvent | HandoffEvent
    record: Record


def seen_by(source: str, agent: str) -> Collection[str]:
    """The types of action of which this way in sees every one that the agent takes."""
    if source.startswith((HOOK_SOURCE, TRANSCRIPT_SOURCE)):
        return ACTION_TYPES
    return () if source == "mcp" and agent in _CLIENTS_WITH_TOOLS else _SEEN_BY.get(source, ())


def latest_session(data_dir: DataDir, segment: str) -> str | None:
    """The session of the latest action."""
    events = map(peek, islice(_lines_backward(data_dir, segment), MAX_GAP_EVENTS))
    return next((event.session_id for event in events if event and event.kind == "action"), None)


def read_sessions(
    data_dir: DataDir,
    segment: str,
    sessions: Collection[str | None],
    *,
    parents: Collection[str] = (),
    start: SessionStart | None = None,
    before_sequence: int | None = None,
) -> SessionRecord:
    """What these sessions did, and the sessions related to them. Raises EvidenceError or StorageError.

    The session None stands for the actions that have none, in the workspace of the latest of them.
    With `before_sequence`, the events of the open chain from that sequence on are left out.
    """
    related, blobs = RelatedSessions(sessions, parents), stored_blobs(data_dir)
    newest, depth, is_whole = _extent(_lines_backward(data_dir, segment, before_sequence), related, start)
    record, wanted, workspaces = SessionRecord(is_whole=is_whole), set(related.sessions()), []
    steps: dict[str, _Step] = {}  # By the id of an action or a handoff, newest first.
    event = None
    for event in _checked(islice(dropwhile(newest.__ne__, _lines_backward(data_dir, segment)), depth)):
        if not isinstance(event, ActionEvent | ClaimCheckEvent | HandoffEvent | PromptEvent):
            continue
        if event.session_id not in wanted:
            continue
        if isinstance(event, PromptEvent):
            record.prompts[:0] = _users_words(event, blobs)
            continue
        if isinstance(event, ClaimCheckEvent):
            record.checks.insert(0, event)
            continue
        if isinstance(event, ActionEvent):
            if event.session_id is None:
                workspaces.append(event.classified_intent.workspace)
                if workspaces[-1] != workspaces[0]:
                    continue
            record.covers.update(seen_by(event.source, event.agent_identifier))
        step = _Step(event, Record(event, 0, blobs))
        latest = steps.setdefault(step.record.action_id, step).record
        if latest is not step.record and latest.is_late:
            latest.follow(step.record)
        if latest is not step.record and (latest.opener is None or event.content_blob):
            latest.opener = step.record
    if event and is_whole and len(wanted) == 1 and (only := wanted.pop()):
        record.start = SessionStart(only, event.event_hash)
    _fill(record, [step for step in steps.values() if not asks_for_a_check(step.record)], blobs)
    return record


def _users_words(event: PromptEvent, blobs: Blobs) -> list[str]:
    """Nothing for a subagent's task, which an agent wrote, or for our own message, which quotes claims in doubt."""
    content = None if event.turn and event.turn.subagent else content_at(event.content_blob, blobs)
    return [content.prompt] if content and content.prompt and SEND_BACK_OPENING not in content.prompt else []


def _fill(session: SessionRecord, newest_first: list[_Step], blobs: Blobs) -> None:
    """Add the evidence and the handoffs, oldest first."""
    read: dict[str, Evidence] = {}
    room = MAX_OUTPUT_CHARACTERS
    for event, record in newest_first:
        if isinstance(event, ActionEvent):
            evidence = read[record.action_id] = evidence_of(event, record, blobs if room > 0 else None)
            room -= len(evidence.output or "") + len(str(evidence.arguments))
    inner: dict[str, list[_Step]] = {}
    first_inner: dict[str, int] = {}
    for step in reversed(newest_first):
        event, record, position = *step, len(session.evidence)
        inner.setdefault(record.parent, []).append(step)
        if isinstance(event, HandoffEvent):
            content = content_at(event.content_blob, blobs)
            message = content.message if content else None
            session.handoffs.append(_handoff(event, event.handoff.to_session_id, message, position))
            continue
        evidence = read[record.action_id]
        if event.source == "sdk" and (inside := inner.get(record.intent_id)):
            if speaker := _delegate(event, [each.event for each in inside]):
                if isinstance(speaker, ActionEvent):
                    said = _handoff(speaker, event.session_id, evidence.output, position)
                    session.handoffs.append(replace(said, receipt=event.receipt_id))
                evidence = replace(evidence, arguments=None, output=None)
            elif record.facets.status == "ok":
                # The latest evidence decides, and that a function returned says less than a command's exit code.
                position = first_inner.get(record.intent_id, position)
                session.handoffs = [replace(h, actions=h.actions + (h.actions > position)) for h in session.handoffs]
        first_inner.setdefault(record.parent, position)
        session.evidence.insert(position, evidence)


def _delegate(call: ActionEvent, inside: list[ActionEvent | HandoffEvent]) -> ActionEvent | HandoffEvent | None:
    """The last event of another agent that answered inside a call. The call's result is then only that agent's word."""
    session = call.session_id
    answers = [each for each in inside if isinstance(each, HandoffEvent) and each.handoff.to_session_id == session]
    actions = [each for each in inside if isinstance(each, ActionEvent) and each.session_id != session]
    return answers[-1] if answers else actions[-1] if actions else None


def _handoff(sender: ActionEvent | HandoffEvent, to_session: str | None, message: str | None, actions: int) -> Handoff:
    return Handoff(sender.receipt_id, sender.agent_identifier, sender.session_id, to_session, message, actions)


def _lines_backward(data_dir: DataDir, segment: str | None, before_sequence: int | None = None) -> Iterator[bytes]:
    """Unchecked, and on into the closed chains as far as they were sound when they were closed."""
    while segment:
        with view_chain(data_dir, segment) as chain:
            if chain.is_v01:  # The TypeScript WitSeal's log has no sessions, and its actions are of none of ours.
                return
            _require_recorded_head(chain)
            line = b""
            for line in chain.lines_backward():
                if before_sequence is not None and (event := peek(line)) and event.sequence >= before_sequence:
                    continue
                before_sequence = None
                yield line
        first, before_sequence = peek(line), None
        previous = first.previous_segment if first else None
        segment = previous.name if previous and not previous.damage and previous.name != segment else None


def _require_recorded_head(chain: ChainView) -> None:
    head, last = chain.recorded_head, peek(next(chain.lines_backward(), b""))
    if head and not (last and (last.sequence, last.event_hash == head.event_hash) >= (head.sequence, True)):
        raise EvidenceError("the chain does not end at its recorded head; run `witseal verify`")


def _extent(lines: Iterator[bytes], related: RelatedSessions, start: SessionStart | None) -> tuple[bytes, int, bool]:
    """The newest line, how many lines from it the sessions reach back, and whether that covers all their events.

    Nothing is parsed, since most lines are of other sessions.
    """
    newest, depth, found = b"", 0, 0
    for count, line in enumerate(lines, 1):
        newest = newest or line
        if related.take(line):
            if found == MAX_EVENTS:
                return newest, depth, False
            depth, found = count, found + 1
        elif count - depth > MAX_GAP_EVENTS or (start and start.follows(line) and related.is_within(start.session)):
            break
    return newest, depth and depth + 1, True


def _checked(newest_first: Iterator[bytes]) -> Iterator[Event]:
    link = None
    for line in newest_first:
        try:
            event = parse_event(line)
            if link not in (None, event.event_hash):
                raise EvidenceError(f"event {event.sequence} is not the one that the next event links to")
        except EvidenceError as error:
            raise EvidenceError(f"the evidence cannot be trusted: {error}; run `witseal verify`") from None
        link = event.previous_event_hash
        yield event
