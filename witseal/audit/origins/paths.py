"""The actions that made a file or folder what it is, or removed it."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from itertools import islice

from witseal.audit.absences import why_blob_is_absent
from witseal.audit.changes import WatchedAction
from witseal.audit.edits.file_edits import FileEdit, Version, are_same, listed_path, ran_inside, ran_together
from witseal.audit.edits.remarks import doubts_about
from witseal.audit.origins.answers import ChangedFileJson, ChangeJson, PathAnswer, blind_spots, describe_action
from witseal.audit.origins.history import History, Order, PathAction
from witseal.paths import within
from witseal.recorded.content import FolderChange


@dataclass
class PathFinding:
    """What one action did at the path. With neither edits nor folders, it only named the path."""

    visit: PathAction
    edits: list[FileEdit] = field(default_factory=list)
    folders: list[tuple[str, FolderChange]] = field(default_factory=list)
    inside: list[str] = field(default_factory=list)


def explain_path(history: History, path: str, limit: int, *, is_here: bool) -> PathAnswer:
    """`path` is absolute. `is_here` says that it is on this machine, and can be compared with the record."""
    findings = _without_repeats(list(islice(_findings(history, path), limit + 1)))
    changes: list[ChangeJson] = []
    undone_by: dict[tuple[str, str], str] = {}
    next_edits: dict[str, FileEdit] = {}
    for finding in findings[:limit]:
        changes.append(change := describe_change(history, finding, path))
        if (action := finding.visit.watched) is None:
            next_edits.clear()
            is_here = False
            continue
        undoers = {undone_by.get((action.intent_id, edit.path)) for edit in finding.edits}
        change["undone_by"] = undoers.pop() if len(undoers) == 1 else None
        for edit in finding.edits:
            change["changed_afterwards"] |= _changed_after(edit, next_edits.get(edit.path), is_here)
            next_edits[edit.path] = edit
            if (other := history.other_end_of_move(edit)) and not edit.existed:
                next_edits[other.path] = other
            for undone in () if change["undone_by"] else action.event.undoes or ():
                undone_by[undone, edit.path] = action.reference
    return {
        "kind": "path",
        "path": path,
        "exists": os.path.lexists(path),
        "changes": changes,
        "has_more": len(findings) > limit,
        "notes": blind_spots(history, path),
    }


def count_changes(history: History, path: str, most: int) -> int:
    """How many `explain_path` can give. It stops counting past `most`."""
    return len(_without_repeats(list(islice(_findings(history, path), most + 1))))


def describe_change(history: History, finding: PathFinding, path: str) -> ChangeJson:
    visit, action = finding.visit, finding.visit.watched
    is_known = bool(finding.edits or finding.folders)
    doubts = doubts_about(action, (edit.path for edit in finding.edits)) if action else []
    doubts += [] if is_known else [_why_unlisted(history, visit)]
    files = _files(history, finding) or [ChangedFileJson(path=path, change="unknown", old_path=None)]
    no_undo = _why_no_undo(history, action, finding) if action and is_known else None
    return {
        **describe_action(history, visit.event, action.reference if action else visit.record.number, doubts),
        "files": files,
        "inside": finding.inside,
        "changed_afterwards": False,
        "undone_by": None,
        "can_show": is_known,
        "undo_paths": _undo_paths(history, action, files, path) if action and is_known and not no_undo else None,
        "no_undo": no_undo,
    }


def _findings(history: History, path: str) -> Iterator[PathFinding]:
    """Newest first. Where the path came about by a move, they go on with where it was before."""
    before: Order | None = None
    while True:
        for visit in _visits(history, path):
            if (before and visit.order >= before) or (finding := _finding(history, visit, path)) is None:
                continue
            yield finding
            if earlier := _earlier_path(history, finding, path):
                path, before = earlier, visit.order
                break
        else:
            return


def _visits(history: History, path: str) -> Iterator[PathAction]:
    visits = history.visits_at([path])
    for visit in visits:
        if visit.event.is_imported:  # These are not recorded in order.
            yield from sorted([visit, *visits], key=lambda each: each.order, reverse=True)
        else:
            yield visit


def _finding(history: History, visit: PathAction, path: str) -> PathFinding | None:
    finding = PathFinding(visit)
    if (action := visit.watched) and action.effects:
        finding.edits = [edit for name, edit in history.edits(action).items() if within(name, path)]
        for folder in action.effects.folders:
            name = listed_path(action, folder.path)
            if within(name, path) or (folder.unsaved and folder.change == "deleted" and within(path, name)):
                finding.folders.append((name, folder))
    is_found = finding.edits or finding.folders or (not visit.is_listed and visit.may_have_changed(path))
    return finding if is_found or visit.shares_change_to(path) else None


def _earlier_path(history: History, finding: PathFinding, path: str) -> str | None:
    is_new_folder = any(name == path and folder.change == "created" for name, folder in finding.folders)
    origins = set()
    for edit in finding.edits:
        if (edit.path == path or is_new_folder) and not edit.existed:
            old, inner = history.other_end_of_move(edit), edit.path.removeprefix(path)
            if old and old.path.endswith(inner):
                origins.add(old.path.removesuffix(inner))
    return origins.pop() if len(origins) == 1 else None


def _without_repeats(findings: list[PathFinding]) -> list[PathFinding]:
    """An action that ran around another lists its changes again. It is named there, unless it did more."""
    kept: list[PathFinding] = []
    for finding in findings:
        outer = kept[-1] if kept else None
        if outer and outer.visit.watched and _repeats(outer, finding):
            finding.inside = [outer.visit.watched.reference, *kept.pop().inside]
        kept.append(finding)
    return kept


def _repeats(outer: PathFinding, inner: PathFinding) -> bool:
    around, within_it = outer.visit.watched, inner.visit.watched
    if not (around and within_it and ran_inside(within_it, around)):
        return False
    return [edit.listed for edit in outer.edits] == [edit.listed for edit in inner.edits]


def _files(history: History, finding: PathFinding) -> list[ChangedFileJson]:
    files: dict[str, ChangedFileJson] = {}
    for edit in finding.edits:
        if other := history.other_end_of_move(edit):
            old, new = (edit, other) if edit.existed else (other, edit)
            files[new.path] = {"path": new.path, "change": "renamed", "old_path": old.path}
        else:
            files[edit.path] = {"path": edit.path, "change": edit.listed.change, "old_path": None}
    folders = [ChangedFileJson(path=f"{name}/", change=each.change, old_path=None) for name, each in finding.folders]
    return list(files.values()) or folders


def _why_unlisted(history: History, visit: PathAction) -> str:
    if visit.event.is_pending:
        return "it names this path, and no end is recorded yet"
    if visit.watched is None:
        return "it names this path, but no file was watched"
    if visit.is_listed:
        return "it names this path, and the change may be listed with another action that ran meanwhile"
    if visit.watched.effects is None:
        why = (blob := visit.watched.event.effects_blob) and why_blob_is_absent(blob, history.index.chain)
        return f"it names this path, but its list of changes {why or 'was purged or left out of the export'}"
    return "it names this path, and its list of changes is incomplete"


def _why_no_undo(history: History, action: WatchedAction, finding: PathFinding) -> str | None:
    if action.event.is_imported:
        return "it was imported, so nothing was saved"
    if not history.saved.changes(action):
        return "its snapshot is not here" if action.counts.snapshot else "it has no snapshot"
    losses = [*(edit.listed.unsaved for edit in finding.edits), *(each.unsaved for _, each in finding.folders)]
    return losses[0] if all(losses) else None


def _undo_paths(history: History, action: WatchedAction, files: list[ChangedFileJson], path: str) -> list[str]:
    """The paths that keep an undo to what was asked about. None are needed if the action changed nothing else."""
    own = [each for file in files for each in (file["old_path"], file["path"]) if each]
    if history.edits(action).keys() <= set(own):
        return []
    outside = [each for each in own if not within(each, path)]
    return outside if len(outside) == len(own) else [path, *outside]


def _changed_after(edit: FileEdit, following: FileEdit | None, is_here: bool) -> bool:
    if following:
        return not ran_together(edit.action, following.action) and are_same(edit.after, following.before) is False
    return is_here and _differs_now(edit.path, edit.after)


def _differs_now(path: str, version: Version | None) -> bool:
    """False where the record cannot tell."""
    try:
        status = os.lstat(path)
        if version is None or stat.S_ISDIR(status.st_mode):
            return (version is None) != stat.S_ISDIR(status.st_mode)
        if version.state.size not in (None, status.st_size) and version.entry:
            return True
        if not (version.entry and version.entry.digest):
            return False
        if status.st_mode != version.entry.mode:
            return True
        if stat.S_ISLNK(status.st_mode):
            return sha256(os.fsencode(os.readlink(path))).digest() != version.entry.digest
        with open(path, "rb") as file:
            return file_digest(file, "sha256").digest() != version.entry.digest
    except (FileNotFoundError, NotADirectoryError):
        return version is not None
    except OSError:
        return False
