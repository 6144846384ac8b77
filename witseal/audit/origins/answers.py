"""What `witseal why --json` prints. All of its text is recorded, so it is hostile."""

from typing import Literal, TypedDict

from witseal.audit.absences import content_gaps
from witseal.audit.changes import WatchedAction
from witseal.audit.edits.remarks import doubts_about
from witseal.audit.origins.history import History
from witseal.audit.stories import prompt_text
from witseal.evidence.typed.events import ActionEvent
from witseal.wording import describe_event
from witseal.workspace.coverage import is_always_skipped

_MAX_PURGED_NAMED = 8


class ActionJson(TypedDict):
    reference: str
    event_id: str
    time: str
    agent: str
    model: str | None
    subagent: str | None
    session: str | None
    turn: int | None
    prompt: str | None
    has_prompt: bool  # Also where its text was purged or not recorded.
    action: str
    doubts: list[str]


class ChangedFileJson(TypedDict):
    path: str
    change: str  # created, changed, deleted, renamed, or unknown where the action only named it.
    old_path: str | None


class ChangeJson(ActionJson):
    files: list[ChangedFileJson]
    inside: list[str]  # The actions that it ran inside, which list the same change.
    changed_afterwards: bool  # By something that is not recorded, before the next action or until now.
    undone_by: str | None
    can_show: bool
    undo_paths: list[str] | None  # For `witseal undo --path`. Empty for the whole action, and None if it cannot be.
    no_undo: str | None


class PathAnswer(TypedDict):
    kind: Literal["path"]
    path: str
    exists: bool
    changes: list[ChangeJson]  # Newest first.
    has_more: bool
    notes: list[str]


class TouchJson(TypedDict):
    how: str
    action: ActionJson | None


class LineAnswer(TypedDict):
    kind: Literal["line"]
    path: str
    line: int
    origin: str
    summary: str
    text: str | None  # Only as a recorded diff has it.
    change: ChangeJson | None
    later: list[TouchJson]
    notes: list[str]


class ShareJson(TypedDict):
    """Lines that are added or removed, without trivial ones. A file that has none counts as one line."""

    lines: int
    accounted_for: int


class CommitFileJson(ShareJson):
    path: str


class CommitActionJson(ActionJson):
    lines: int
    paths: list[str]


class CommitAnswer(ShareJson):
    kind: Literal["commit"]
    commit: str
    subject: str
    author: str
    committer: str
    made_by: ActionJson | None
    sessions: list[str]
    actions: list[CommitActionJson]  # Oldest first.
    files: list[CommitFileJson]
    notes: list[str]


def describe_action(history: History, event: ActionEvent, reference: str, doubts: list[str]) -> ActionJson:
    turn, own, call = history.turn_of(event), event.turn, event.client_call
    return {
        "reference": reference,
        "event_id": event.event_id,
        "time": event.timestamp,
        "agent": event.agent_identifier,
        "model": own.model if own else None,
        "subagent": (own and own.subagent) or (call and call.subagent) or None,
        "session": event.session_id,
        "turn": turn.number if turn else None,
        "prompt": prompt_text(history.source, turn.prompt) if turn else None,
        "has_prompt": bool(turn and turn.prompt),
        "action": describe_event(event),
        "doubts": doubts,
    }


def describe_watched(history: History, action: WatchedAction) -> ActionJson:
    return describe_action(history, action.event, action.reference, doubts_about(action))


def blind_spots(history: History, path: str) -> list[str]:
    """Why an action that changed this path may be missing from an answer."""
    purged, before = history.purged_at(path)
    notes = [*history.index.gaps, *history.saved.failures, *content_gaps(history.index.chain)]
    if history.index.damage:
        notes.append(f"the chain is damaged: {history.index.damage}")
    if purged:
        names = ", ".join(each.reference for each in purged[-_MAX_PURGED_NAMED:])
        notes.append(f"which files these actions changed in this workspace was purged: {names}")
    if before:
        notes.append(f"which files were changed before {before} was purged")
    if skipped := next(filter(is_always_skipped, path.split("/")), None):
        notes.append(f"snapshots leave out most of {skipped}, so an action may have changed this unseen")
    return notes
