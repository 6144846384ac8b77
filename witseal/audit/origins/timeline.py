"""The versions of one file in order, each with who made it from the one before."""

from collections.abc import Iterator
from dataclasses import dataclass

from witseal.audit.changes import WatchedAction
from witseal.audit.edits.file_edits import FileEdit, ran_together, started_at
from witseal.audit.edits.moves import whole_text
from witseal.audit.origins.authors import Author
from witseal.audit.origins.history import History, order_of
from witseal.audit.origins.rebuilding import bare, versions_around
from witseal.workspace.diffs import split_lines


@dataclass(eq=False)
class Revision:
    """An action's part in a file's history. With no `edit`, it named the file, and what it did there is not known."""

    reference: str
    edit: FileEdit | None = None
    moved_from: FileEdit | None = None
    is_saved: bool = False
    rebuilt: tuple[list[str] | None, list[str] | None] = (None, None)

    def lines(self, *, after: bool) -> list[str] | None:
        """Saved versions are read when they are needed, since a file may have thousands."""
        if not self.is_saved:
            return self.rebuilt[after]
        content = self.content(after=after)
        return None if content is None else lines_in(content)

    def content(self, *, after: bool) -> bytes | None:
        edit = self.edit if after else self.moved_from or self.edit
        return edit.saved.content(edit.exact.after if after else edit.exact.before) if edit and edit.exact else None


def lines_in(content: bytes) -> list[str]:
    return [bare(line) for line in split_lines(content.decode("utf-8", "surrogateescape"))]


def revisions_of(history: History, path: str, before: WatchedAction | None = None) -> list[Revision]:
    """Oldest first, and on under its earlier name where an action moved it. `before` is an action to stop short of."""
    later: list[Revision] = []
    while True:
        found = []
        for visit in sorted(history.visits_at([path]), key=lambda each: each.order):
            if before and visit.order >= order_of(before):
                break
            if edit := visit.watched and history.edits(visit.watched).get(path):
                found.append(revision_of(history, edit))
            elif not visit.is_listed and visit.may_have_changed(path):
                found.append(Revision(visit.record.number))
        if (move := last_move(found)) is None:
            return found + later
        at, source = move
        later, path, before = found[at:] + later, source.path, source.action


def last_move(revisions: list[Revision]) -> tuple[int, FileEdit] | None:
    """Where the file came from another name, and the edit that deleted that one.

    A stash or a checkout that brings back a name which the file had before does not count.
    """
    for at, revision in reversed(list(enumerate(revisions))):
        if revision.moved_from and not (at and Author(0, revision.edit).runs_git):
            return at, revision.moved_from
    return None


def revision_of(history: History, edit: FileEdit) -> Revision:
    return Revision(edit.action.reference, edit, None if edit.existed else history.other_end_of_move(edit))


def versions(revisions: list[Revision], last: list[str], *, is_commit: bool) -> Iterator[tuple[list[str], Author]]:
    """They end with `last`, which is the file as it is now, or as a commit has it."""
    moments = _moments(revisions)
    _rebuild(moments, last)
    running: list[FileEdit] = []
    previous: Revision | None = None
    suspects: list[str] = []
    for order, (revision, is_end) in enumerate(moments):
        edit, lines = revision.edit, revision.lines(after=is_end)
        if lines is None:
            suspects += [revision.reference] if is_end else []
        else:
            is_exact = revision.is_saved and (previous is None or previous.is_saved)
            if running:  # Of actions that ran at once, the one that began last says most.
                yield lines, Author(order, running[-1], revision.is_saved, tuple(each.action for each in running[:-1]))
            else:
                yield lines, _unrecorded(order, previous, revision, is_exact, suspects)
            previous, suspects = revision, []
        if edit and is_end:
            running.remove(edit)
        elif edit:
            running.append(edit)
    author = _unrecorded(len(moments), previous, None, previous is None or previous.is_saved, suspects)
    author.is_commit = is_commit
    yield last, author


def _unrecorded(
    order: int, previous: Revision | None, following: Revision | None, is_exact: bool, suspects: list[str]
) -> Author:
    one, other = (each.edit.action if each and each.edit else None for each in (previous, following))
    return Author(order, None, is_exact, previous=one, following=other, suspects=tuple(suspects))


def _moments(revisions: list[Revision]) -> list[tuple[Revision, bool]]:
    """The start and the end of each. An action that ran around others starts before them."""
    moments: list[tuple[Revision, bool]] = []
    for revision in revisions:
        at = len(moments)
        while at and _began_before(revision, *moments[at - 1]):
            at -= 1
        moments.insert(at, (revision, False))
        moments.append((revision, True))
    return moments


def _began_before(revision: Revision, other: Revision, is_end: bool) -> bool:
    if not (revision.edit and other.edit):
        return False
    own, theirs = revision.edit.action, other.edit.action
    # Times alone would do, but a clock can be set back.
    if not (ran_together(own, theirs) or theirs.event.parent_event_id):
        return False
    return started_at(own) < (theirs.event.timestamp if is_end else started_at(theirs))


def _rebuild(moments: list[tuple[Revision, bool]], last: list[str]) -> None:
    """Find out which revisions are saved, and rebuild the others, going back from the last version."""
    later: tuple[Revision, bool] | None = None
    for revision, is_end in reversed(moments):
        if is_end and (edit := revision.edit):
            revision.is_saved = all(revision.content(after=side) is not None for side in (False, True))
            if not revision.is_saved:
                known = later[0].lines(after=later[1]) if later else last
                revision.rebuilt = _rebuilt(edit, revision.moved_from, known or [])
        if revision.is_saved or revision.rebuilt[is_end] is not None:
            later = revision, is_end


def _rebuilt(
    edit: FileEdit, moved_from: FileEdit | None, later: list[str]
) -> tuple[list[str] | None, list[str] | None]:
    if edit.hunks is None:
        return None if edit.existed or moved_from else [], None if edit.remains else []
    before, after = versions_around(edit.hunks, later, is_whole=not (edit.existed and edit.remains))
    if moved_from and (text := whole_text(moved_from)) is not None:
        before = after if text == whole_text(edit) else list(map(bare, text))
    return before, after
