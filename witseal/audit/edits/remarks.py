"""What a diff leaves out, and why. The sentences hold recorded text."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from witseal.audit.changes import Choice, WatchedAction
from witseal.audit.edits.doubts import WENT_ON, doubt_about_files, went_on_unwatched
from witseal.audit.edits.file_edits import NOT_RECORDED, UNREADABLE, listed_path
from witseal.audit.edits.net_change import FileDiff
from witseal.audit.stories import Step
from witseal.paths import within
from witseal.plurals import count
from witseal.recorded.content import MovedRef
from witseal.recorder.effect_listing import NOT_SAVED, PAST_LIMIT, WITHHELD
from witseal.recorder.tracked import may_write
from witseal.redaction import MARKER
from witseal.workspace.diffs import BINARY, TOO_LARGE

_MAX_NAMED = 8
_WHY_NO_DIFF = {
    WITHHELD: "withheld, since it may hold secrets",
    BINARY: "binary",
    TOO_LARGE: "too large",
    NOT_SAVED: "its content was not saved",
    PAST_LIMIT: "past the limit of one action's diffs, and no snapshot has it",
    UNREADABLE: "the recorded diff is malformed",
    NOT_RECORDED: "no diff was recorded",
}


def shown_path(path: str, base: str) -> str:
    return os.path.relpath(path, base) if within(path, base) else path


def why_no_diff(reason: str) -> str:
    return _WHY_NO_DIFF.get(reason, reason)


def doubts_about(action: WatchedAction, paths: Iterable[str] = ()) -> list[str]:
    """Why a listed change, or that of these paths, may not be the action's own doing, or its list not a witness's."""
    doubts = []
    if action.event.is_imported:
        doubts.append("imported from a transcript, not witnessed")
    elif action.event.execution_result is None:
        doubts.append("nobody reported its end, so something else may have made its changes")
    if action.counts.overlapped:
        doubts.append("another action ran at the same time, and may have made its changes")
    if about_files := doubt_about_files(action.event, paths):
        doubts.append(about_files)
    return doubts


def remarks_on(choice: Choice, diffs: Sequence[FileDiff], base: str) -> list[str]:
    about_actions = defaultdict(list)
    for action in choice.actions:
        paths = (listed_path(action, each.path) for each in (action.effects.files if action.effects else ()))
        for remark in (*doubts_about(action, paths), *_gaps_in_list(action)):
            about_actions[remark].append(action.reference)
    for action in choice.unchanged:
        for remark in _gaps_in_list(action):
            about_actions[remark].append(action.reference)
    for step in choice.unwatched:
        if why := _why_unwatched(
            step, is_alone=len(choice.unwatched) == 1 and not (choice.actions or choice.unchanged)
        ):
            about_actions[why].append(step.reference)
    return [
        *(f"{_actions(references)}: {remark}" for remark, references in about_actions.items()),
        *(remark for diff in diffs for remark in _about_file(diff, base)),
        *_about_folders(choice.actions, diffs, base),
        *(remark for action in choice.actions for remark in _about_ignored_trees(action)),
        *_about_refs(choice.actions),
        *_about_applying(diffs, base),
    ]


def _actions(references: Iterable[str]) -> str:
    names = list(references)
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return f"action{'s' if len(names) > 1 else ''} {', '.join(names[:_MAX_NAMED])}{more}"


def _gaps_in_list(action: WatchedAction) -> Iterator[str]:
    counts = action.counts
    if went_on_unwatched(action.event):
        yield WENT_ON
    if action.effects:
        yield from action.effects.limits
    elif action.event.effects_blob and (action.changed_anything or not counts.complete):
        changes = count(counts.files, "changed file")
        yield f"{changes} not shown, since the content was purged or left out of the export"


def _why_unwatched(step: Step, *, is_alone: bool) -> str | None:
    if step.status == "denied":
        return "it was denied, and did not run" if is_alone else None
    if not may_write(step.intent):
        return "it was rated as writing nothing here, so no file was watched" if is_alone else None
    if step.outcome is None:
        return "no end is recorded yet, so its changes are not known"
    if step.intent.is_imported:
        return "imported from a transcript, which does not say what it changed"
    return "no file was watched, so its changes are not known"


def _about_file(diff: FileDiff, base: str) -> Iterator[str]:
    name, actions = shown_path(diff.path, base), _actions(each.reference for each in diff.actions)
    if diff.follows:
        between = f"between actions {diff.follows.action.reference} and {diff.actions[0].reference}"
        yield f"{name}: something else changed it {between}, which is left out"
    if diff.is_nothing:
        what = "created and removed again" if diff.before is None else "changed and changed back"
        yield f"{name}: {what} ({actions})"
    elif diff.no_diff:
        yield f"{name}: {diff.change}, not shown: {why_no_diff(diff.no_diff)}"


def _about_folders(actions: list[WatchedAction], diffs: Sequence[FileDiff], base: str) -> Iterator[str]:
    """A diff has no place for a folder. One that came or went with its files needs no remark."""
    holders = {path for diff in diffs for each in filter(None, (diff.path, diff.old_path)) for path in _above(each)}
    unlisted: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for action in actions:
        for folder in action.effects.folders if action.effects else ():
            name = shown_path(path := listed_path(action, folder.path), base)
            if folder.unsaved:
                unlisted[folder.change, folder.unsaved][f"{name}/"] = None
            elif folder.change == "changed":
                yield f"{name}/: the folder's mode was changed"
            elif path not in holders:
                yield f"{name}/: folder {folder.change}"
    for (change, why), names in unlisted.items():
        yield f"{', '.join(names)}: {change}, and no file in there is listed: {why}"


def _above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def _about_ignored_trees(action: WatchedAction) -> Iterator[str]:
    for tree in action.effects.ignored if action.effects else ():
        yield f"{tree.path}/: {count(tree.created + tree.changed + tree.deleted, 'change')} in an ignored tree"


def _about_refs(actions: list[WatchedAction]) -> Iterator[str]:
    """Moves of one ref that follow on from each other make one remark."""
    runs: list[list[tuple[str, MovedRef]]] = []
    latest: dict[tuple[str | None, str], list[tuple[str, MovedRef]]] = {}
    for action in actions:
        for ref in action.effects.refs if action.effects else ():
            run = latest.get(key := (action.workspace, ref.name))
            if run is None or run[-1][1].after != ref.before:
                runs.append(run := [])
                latest[key] = run
            run.append((action.reference, ref))
    for run in runs:
        who, first, last = _actions(reference for reference, _ in run), run[0][1], run[-1][1]
        before, after = (commit[:12] if commit else "nothing" for commit in (first.before, last.after))
        if first.before != last.after:
            yield f"{who} moved {first.name} from {before} to {after}"
        elif first.before:
            yield f"{who} moved {first.name} and moved it back"
        else:
            yield f"{who} made and deleted {first.name}"


def _about_applying(diffs: Sequence[FileDiff], base: str) -> Iterator[str]:
    shown = [diff for diff in diffs if diff.hunks is not None and not diff.is_nothing]
    hunks = [hunk for diff in shown for hunk in diff.hunks or ()]
    if any(MARKER in line for hunk in hunks for _, line in hunk.rows):
        yield f"secrets are shown as {MARKER}, so this is not the exact text"
    if any(hunk.old_start is None for hunk in hunks):
        yield "the transcript gave no line numbers for a hunk that starts with a bare @@"
    for path in dict.fromkeys(each for diff in shown for each in (diff.old_path, diff.path) if each):
        if not within(path, base):
            yield f"{os.path.relpath(path, base)} is {path}, outside the workspace"
