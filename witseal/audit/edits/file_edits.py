"""One action's change to one file."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from witseal.audit.changes import WatchedAction, enclosing_actions
from witseal.audit.edits.hunks import Hunk, parse_hunks
from witseal.audit.edits.saved import SavedVersions
from witseal.evidence.canonical import unescape_bytes
from witseal.evidence.typed.actions import FileWrite
from witseal.paths import within
from witseal.recorded.content import FileChange, FileState
from witseal.recorder.effect_listing import NOT_SAVED, PAST_LIMIT, WITHHELD
from witseal.workspace.change_lists import Change, Entry
from witseal.workspace.diffs import TOO_LARGE, NoDiffError

UNREADABLE, NOT_RECORDED = "unreadable", "not recorded"

_UNKNOWN_STATE = FileState(mode="", sha256=None)  # A transcript gives no mode or size.


def real_text(recorded: str) -> str:
    """Recorded text as Python names a file: a byte that is not UTF-8 is a surrogate."""
    return unescape_bytes(recorded).decode("utf-8", "surrogateescape")


def listed_path(action: WatchedAction, recorded: str) -> str:
    """The absolute path of an entry in the action's list."""
    workspace = action.effects.workspace if action.effects else None
    return os.path.normpath(real_text(os.path.join(workspace or "/", recorded)))


@dataclass(frozen=True)
class Version:
    """What is known of a file at one moment."""

    state: FileState
    entry: Entry | None  # While the action's snapshot is kept.

    def has_content_of(self, other: "Version") -> bool | None:
        """None where the record cannot tell."""
        ours, theirs = self.entry, other.entry
        if ours and theirs:
            if ours.digest and theirs.digest:
                return ours.digest == theirs.digest
            if ours.in_git and theirs.in_git:
                return ours.in_git[1] == theirs.in_git[1]
        if self.state.sha256 and other.state.sha256:
            return self.state.sha256 == other.state.sha256
        sizes = {self.state.size, other.state.size} - {None}
        return False if len(sizes) > 1 else None


def are_same(one: Version | None, other: Version | None) -> bool | None:
    """None for a version is no file. The answer is None where the record cannot tell."""
    if one is None or other is None:
        return one is other
    is_known = one.state.mode and other.state.mode
    if is_known and (one.state.type, one.state.mode) != (other.state.type, other.state.mode):
        return False
    return one.has_content_of(other)


@dataclass(eq=False)
class FileEdit:
    action: WatchedAction
    listed: FileChange
    path: str  # Absolute.
    saved: SavedVersions = field(repr=False)
    is_withheld_elsewhere: bool = False  # By another action that lists the same change.

    @cached_property
    def exact(self) -> Change | None:
        return self.saved.changes(self.action).get(self.path)

    @property
    def existed(self) -> bool:
        return self.listed.change != "created"

    @property
    def remains(self) -> bool:
        return self.listed.change != "deleted"

    @property
    def before(self) -> Version | None:
        entry = self.exact.before if self.exact else None
        return Version(self.listed.before or _UNKNOWN_STATE, entry) if self.existed else None

    @property
    def after(self) -> Version | None:
        entry = self.exact.after if self.exact else None
        return Version(self.listed.after or _UNKNOWN_STATE, entry) if self.remains else None

    @property
    def is_withheld(self) -> bool:
        return self.listed.no_diff == WITHHELD or self.is_withheld_elsewhere

    @property
    def hunks(self) -> list[Hunk] | None:
        """Redacted. They are empty if only the mode changed, and None if `no_diff` says why there are none."""
        return None if isinstance(self._diff, str) else self._diff

    @property
    def no_diff(self) -> str | None:
        return self._diff if isinstance(self._diff, str) else None

    @cached_property
    def _diff(self) -> list[Hunk] | str:
        listed = self.listed
        if self.is_withheld:
            return WITHHELD
        if listed.diff is not None:
            return _parsed(real_text(listed.diff))
        if listed.no_diff is None:
            return [] if listed.before and listed.after else NOT_RECORDED
        if listed.no_diff not in (TOO_LARGE, PAST_LIMIT, NOT_SAVED) or self.exact is None:
            return listed.no_diff
        if self.saved.is_secret(self.action, self.path):
            return WITHHELD
        try:
            made = self.saved.diff(self.action, self.exact)
        except NoDiffError as why:
            return str(why)
        return listed.no_diff if made is None else _parsed(made)


def _parsed(diff: str) -> list[Hunk] | str:
    return UNREADABLE if (hunks := parse_hunks(diff)) is None else hunks


def edits_of(action: WatchedAction, saved: SavedVersions) -> list[FileEdit]:
    """None at all if its list was purged."""
    files = action.effects.files if action.effects else ()
    return [FileEdit(action, each, listed_path(action, each.path), saved) for each in files]


def unlisted_edits(action: WatchedAction, saved: SavedVersions) -> list[FileEdit]:
    """Those past the limit of its list, from its snapshot. Nothing has judged whether they may be shown."""
    if action.effects is None or len(action.effects.files) >= action.counts.files:
        return []
    listed, found = {listed_path(action, each.path) for each in action.effects.files}, []
    for path, change in saved.changes(action).items():
        existed, remains = (bool(side and not side.is_folder) for side in (change.before, change.after))
        if path not in listed and (existed or remains):
            kind = "changed" if existed and remains else "deleted" if existed else "created"
            unsaved = change.before.unsaved if change.before else None
            found.append(FileEdit(action, FileChange(path, kind, False, None, None, unsaved=unsaved), path, saved))
    return found


def ran_inside(inner: WatchedAction, outer: WatchedAction) -> bool:
    parent = inner.event.parent_event_id
    return parent is not None and parent in (outer.intent_id, outer.event.takes_over_event_id)


def ran_together(one: WatchedAction, other: WatchedAction) -> bool:
    """Whether either ran inside the other, or saw the other running."""
    return any(
        ran_inside(first, second) or (first.effects is not None and second.intent_id in first.effects.overlapping)
        for first, second in ((one, other), (other, one))
    )


def edits_by_path(actions: Sequence[WatchedAction], saved: SavedVersions) -> dict[str, list[FileEdit]]:
    """In the order of the actions. A change that two of them list, because they ran together, is there once."""
    enclosing, found = enclosing_actions(actions), defaultdict[str, list[FileEdit]](list)
    withheld_inside = set()
    for action in actions:
        for edit in edits_of(action, saved):
            if any(_watched_path(outer, edit.path) for outer in enclosing[action]):
                withheld_inside |= {(outer, edit.path) for outer in enclosing[action] if edit.is_withheld}
                continue
            edit.is_withheld_elsewhere = (action, edit.path) in withheld_inside
            _add_once(found[edit.path], edit)
    return found


def _add_once(edits: list[FileEdit], edit: FileEdit) -> None:
    """The action that began first saw all that the other did, unless the other ended later."""
    while edits and ran_together(edits[-1].action, edit.action) and are_same(edits[-1].after, edit.before) is not True:
        earlier = edits[-1]
        if started_at(edit.action) <= started_at(earlier.action) or are_same(earlier.before, edit.before):
            edit.is_withheld_elsewhere |= edits.pop().is_withheld
        elif are_same(earlier.after, edit.after) or (edit.hunks and edit.hunks == earlier.hunks):
            earlier.is_withheld_elsewhere |= edit.is_withheld
            return
        else:
            break
    edits.append(edit)


def started_at(action: WatchedAction) -> str:
    result = action.event.execution_result
    return (result and result.started_at) or action.event.timestamp


def _watched_path(action: WatchedAction, path: str) -> bool:
    """Whether its list says all that became of this path while it ran."""
    if (effects := action.effects) is None:
        return False
    saw_all = (
        action.counts.complete and action.event.execution_result and not isinstance(action.event.intent, FileWrite)
    )
    if saw_all and effects.workspace and within(path, real_text(effects.workspace)):
        return True
    return any(listed_path(action, each.path) == path for each in effects.files)
