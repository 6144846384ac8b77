"""What some actions changed in files: a diff of each file, and the commands that undo it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from witseal.audit.changes import Choice, WatchedAction
from witseal.audit.edits.file_edits import real_text
from witseal.audit.edits.net_change import FileDiff, net_change
from witseal.audit.edits.remarks import remarks_on, shown_path, why_no_diff
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.filters import Filters
from witseal.audit.narrative.reading import Reader
from witseal.audit.records import Record
from witseal.audit.sources import Source
from witseal.audit.stories import Step
from witseal.paths import within
from witseal.plurals import count

# On a page. A report has everything.
_MOST_FILES, _MOST_LINES_OF_A_FILE, _MOST_LINES = 100, 400, 2000
_MOST_LINE_CHARACTERS = 2000
_UNDO_SUMMARY = "undo of "


@dataclass
class Mention:
    event: str
    reference: str


@dataclass
class ChangedFile:
    path: str  # Absolute.
    name: str  # Within its workspace.
    old_name: str | None
    change: str
    added: int
    removed: int
    lines: list[str]  # Of a unified diff, without their line ends.
    lines_left_out: int
    no_diff: str | None
    actions: list[Mention]
    undo: list[str]  # Commands, in the order in which to run them.
    no_undo: str | None
    machine: str = ""  # In a fleet, where the commands must be run.


@dataclass
class Changes:
    files: list[ChangedFile] = field(default_factory=list)
    total: int = 0  # Of distinct files, also those that are not listed.
    notes: list[str] = field(default_factory=list)
    undo: str | None = None  # The command that undoes it all, where one does.
    see: str | None = None  # The command that shows it all, if something was cut.


class ChangeTeller:
    def __init__(self, reader: Reader, undoers: dict[tuple[str, str], str] | None = None) -> None:
        """`undoers` is what `undoers_after` gives, where the index holds every event."""
        self._reader, self._undoers = reader, undoers or {}
        self._saved = reader.saved or SavedVersions(None, {})
        self._records: dict[WatchedAction, Record] = {}

    def changes(self, steps: Sequence[Step], together: Sequence[str] = (), only: Sequence[str] = ()) -> Changes:
        """`together` are the words that name exactly these actions to `undo` and `diff`. `only` are paths."""
        reader = self._reader
        if not reader.with_content:
            return Changes()
        records = sorted((each for step in steps for each in step.records), key=lambda each: each.position)
        watched = [self._watched(each) for each in records if each.action and each.action.effects]
        altered = [each for each in watched if not each.effects and each.event.effects_blob in reader.changed]
        absent = {each: why for each in watched if each not in altered and (why := self._why_list_is_absent(each))}
        listed = [each for each in watched if each not in altered and each not in absent]
        actions = [each for each in listed if each.changed_anything]
        unchanged = [each for each in listed if not each.changed_anything]
        unwatched = [step for step in steps if not any(each.effects for each in step.events)]
        base = next((real_text(each.workspace) for each in reversed(actions) if each.workspace), "/")
        diffs = [each for each in net_change(actions, self._saved) if not only or _touches(each, only)]
        # Why a file has no diff is said beside the file.
        explained = [replace(each, no_diff=None) for each in diffs]
        is_one = len(steps) == 1 and not actions and not unchanged
        notes = [] if only else remarks_on(Choice("", actions, unchanged, [] if is_one else unwatched), explained, base)
        notes += [f"action {each.reference}: its list of changes does not match its hash" for each in altered]
        notes += [f"action {each.reference}: its list of changes {why}" for each, why in absent.items()]
        diffs = [each for each in diffs if not each.is_nothing]
        told = Changes(self._files(diffs, base, together), len({each.path for each in diffs}), notes)
        if together and any(each.undo for each in told.files) and not only:
            told.undo = reader.command("undo", *together)
        if len(told.files) < len(diffs) or any(each.lines_left_out for each in told.files):
            told.see = reader.command("diff", *together) if together else reader.command("diff", "SEQ")
        return told

    def _why_list_is_absent(self, action: WatchedAction) -> str | None:
        """Why its list of changes is absent, where there was something to list and the chain can tell."""
        blob, is_wanted = action.event.effects_blob, action.changed_anything or not action.counts.complete
        return self._reader.why_blob_is_absent(blob) if blob and is_wanted and not action.effects else None

    def _watched(self, record: Record) -> WatchedAction:
        assert record.action is not None
        action = WatchedAction(record.action, "" if record.machine else record.segment, cast(Source, self._reader))
        self._records[action] = record
        return action

    def _files(self, diffs: list[FileDiff], base: str, together: Sequence[str]) -> list[ChangedFile]:
        is_whole, room, found = self._reader.is_whole, _MOST_LINES, []
        stretches = Counter(each.path for each in diffs)
        for diff in diffs if is_whole else diffs[:_MOST_FILES]:
            lines = [part for hunk in diff.hunks or () for line in hunk.text() for part in line[:-1].split("\n")]
            shown = lines if is_whole else list(map(_clipped, lines[: min(room, _MOST_LINES_OF_A_FILE)]))
            room -= len(shown)
            undo, no_undo = self._undo(diff, together if stretches[diff.path] == 1 else ())
            found.append(
                ChangedFile(
                    path=diff.path,
                    name=_name(diff.path, base),
                    old_name=diff.old_path and _name(diff.old_path, base),
                    change=diff.change,
                    added=diff.count("+"),
                    removed=diff.count("-"),
                    lines=shown,
                    lines_left_out=len(lines) - len(shown),
                    no_diff=diff.no_diff and why_no_diff(diff.no_diff),
                    actions=[Mention(each.reference, self._records[each].reference) for each in diff.actions],
                    undo=undo,
                    no_undo=no_undo,
                    machine=self._records[diff.actions[0]].machine,
                )
            )
        return found

    def _undo(self, diff: FileDiff, together: Sequence[str]) -> tuple[list[str], str | None]:
        """The commands, or why there is none."""
        undoers = [self._undoers.get((each.intent_id, diff.path)) for each in diff.actions]
        left = [action for action, undoer in zip(diff.actions, undoers, strict=True) if undoer is None]
        if not left:
            return [], f"Undone by action {', '.join(dict.fromkeys(filter(None, undoers)))}."
        if why := next(filter(None, map(self._why_not_saved, left)), None) or diff.edits[0].listed.unsaved:
            return [], f"It cannot be undone: {why}."
        paths = [word for path in (diff.old_path, diff.path) if path for word in ("--path", path)]
        each_alone = [[self._reader.name_of(self._records[action])] for action in reversed(left)]
        chosen = [together] if together and len(left) > 1 else each_alone
        return [self._reader.command("undo", *words, *paths) for words in chosen], None

    def _why_not_saved(self, action: WatchedAction) -> str | None:
        if action.event.is_imported:
            return "it was imported, so nothing was saved"
        if not action.counts.snapshot:
            return "it has no snapshot"
        return "its snapshot is gone" if self._reader.saved and not self._saved.changes(action) else None


def undoers_after(reader: Reader, position: int) -> dict[tuple[str, str], str]:
    """By an action's id and a path, the later undo that took its change back, unless that was undone in turn."""
    found: dict[tuple[str, str], str] = {}
    later = reader.index.records(Filters(grep=_UNDO_SUMMARY, tools=("file_write",)), past=position)
    for record in reversed([each for each in later if each.action and each.action.undoes]):
        assert record.action is not None
        content = reader.content(record.action.effects_blob)
        for path in map(real_text, content.effects.file_paths if content and content.effects else ()):
            if (record.intent_id, path) not in found:
                found.update(((undone, path), record.number) for undone in record.action.undoes or ())
    return found


def _touches(diff: FileDiff, paths: Sequence[str]) -> bool:
    return any(within(own, path.rstrip("/") or "/") for own in (diff.path, diff.old_path) if own for path in paths)


def _name(path: str, base: str) -> str:
    return path if base == "/" else shown_path(path, base)


def _clipped(line: str) -> str:
    more = len(line) - _MOST_LINE_CHARACTERS
    return line if more <= 0 else f"{line[:_MOST_LINE_CHARACTERS]} [... {count(more, 'more character')}]"
