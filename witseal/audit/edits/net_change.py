"""What several actions changed, all told. A change that something else made in between is never a part of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from witseal.audit.changes import WatchedAction, place_in_record
from witseal.audit.edits.file_edits import FileEdit, Version, are_same, edits_by_path
from witseal.audit.edits.hunks import Hunk, JoinedHunks, hunks_between
from witseal.audit.edits.moves import moves_among, whole_text
from witseal.audit.edits.saved import SavedVersions


@dataclass(frozen=True)
class FileDiff:
    """The edits of one file that follow on from each other."""

    path: str  # Absolute.
    before: Version | None
    after: Version | None
    hunks: list[Hunk] | None
    no_diff: str | None  # Why there are no hunks.
    edits: list[FileEdit]
    old_path: str | None = None  # If it was moved.
    follows: FileEdit | None = None  # The edit before these, if the file changed between that and them.

    @property
    def actions(self) -> list[WatchedAction]:
        return sorted(dict.fromkeys(edit.action for edit in self.edits), key=place_in_record)

    @property
    def change(self) -> str:
        if self.old_path:
            return "renamed"
        return "changed" if self.before and self.after else "deleted" if self.before else "created"

    @property
    def is_nothing(self) -> bool:
        """Whether its edits cancel out."""
        same = are_same(self.before, self.after)
        return self.old_path is None and (same is True or (same is None and self.hunks == []))

    def count(self, mark: str) -> int:
        return sum(each == mark for hunk in self.hunks or () for each, _ in hunk.rows)


def net_change(actions: Sequence[WatchedAction], saved: SavedVersions) -> list[FileDiff]:
    """By path. A file has several where something else changed it in between, or where a diff is not shown."""
    diffs = [diff for edits in edits_by_path(actions, saved).values() for diff in _joined(edits)]
    times = Counter(diff.path for diff in diffs)
    moves = moves_among([diff for diff in diffs if times[diff.path] == 1])
    moved = {each.path for pair in moves for each in pair}
    return sorted([*(each for each in diffs if each.path not in moved), *map(_moved, moves)], key=lambda d: d.path)


def _joined(edits: list[FileEdit]) -> Iterator[FileDiff]:
    run: list[FileEdit] = []
    joined, follows = JoinedHunks(), None
    is_joinable = False
    for edit in edits:
        same = are_same(run[-1].after, edit.before) if run else None
        if run and same is not False:
            if edit.hunks is None and edit.no_diff == run[-1].no_diff:
                run.append(edit)
                continue
            if is_joinable and edit.hunks is not None and _has_numbers(edit):
                if joined.add(edit.hunks):
                    run.append(edit)
                    continue
                same = same or False  # The lines differ from what the last edit left.
        if run:
            yield _of_run(run, joined, follows)
            follows = run[-1] if same is False else None
        run, joined = [edit], JoinedHunks()
        is_joinable = len(edits) > 1 and edit.hunks is not None and joined.add(edit.hunks)
    if run:
        yield _of_run(run, joined, follows)


def _has_numbers(edit: FileEdit) -> bool:
    return all(hunk.old_start is not None for hunk in edit.hunks or ())


def _of_run(run: list[FileEdit], joined: JoinedHunks, follows: FileEdit | None) -> FileDiff:
    first, last = run[0], run[-1]
    hunks = first.hunks if first is last or first.hunks is None else joined.hunks()
    return FileDiff(first.path, first.before, last.after, hunks, first.no_diff, run, follows=follows)


def _moved(pair: tuple[FileDiff, FileDiff]) -> FileDiff:
    old, new = pair
    assert old.before is not None
    assert new.after is not None
    is_same = old.before.has_content_of(new.after)
    hunks = [] if is_same else hunks_between(whole_text(old) or [], whole_text(new) or [])
    return replace(new, before=old.before, hunks=hunks, no_diff=None, edits=old.edits + new.edits, old_path=old.path)
