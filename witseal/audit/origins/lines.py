"""The action that wrote one line of a file."""

import os
import stat

from witseal.audit.edits.doubts import doubt_about_files
from witseal.audit.edits.file_edits import FileEdit
from witseal.audit.edits.hunks import may_be_same
from witseal.audit.edits.saved import MAX_READ_BYTES
from witseal.audit.origins.answers import LineAnswer, blind_spots, describe_watched
from witseal.audit.origins.authors import BROUGHT, COPIED, UNKNOWN, WRITTEN, Author
from witseal.audit.origins.git_commits import repository_above
from witseal.audit.origins.history import History
from witseal.audit.origins.pairing import is_trivial
from witseal.audit.origins.paths import PathFinding, describe_change
from witseal.audit.origins.rebuilding import bare
from witseal.audit.origins.timeline import lines_in, revisions_of, versions
from witseal.audit.origins.tracing import LineOrigin, Trace
from witseal.errors import InputError
from witseal.plurals import count
from witseal.redaction import MARKER

_MAX_SUSPECTS_NAMED = 8
_MAX_GIT_FILE_BYTES = 8192


def explain_line(history: History, path: str, number: int, recorded_path: str) -> LineAnswer:
    """`recorded_path` differs from `path` in an export from another machine. Raises InputError."""
    now = _read(path)
    if not 1 <= number <= len(now):
        raise InputError(f"there is no line {number}: {path} has {count(len(now), 'line')}")
    revisions = revisions_of(history, recorded_path)
    origin = Trace(versions(revisions, now, is_commit=False)).origins[number - 1]
    edit, change, notes = origin.author.edit, None, []
    text = _as_recorded(edit, origin.text) if edit else None
    if edit:
        change = describe_change(history, PathFinding(history.visit_of(edit.action), [edit]), edit.path)
        change["inside"] = [each.reference for each in origin.author.around]
        if not origin.author.is_exact:
            notes.append("no snapshot has this version, so the line was found by its text in the recorded diff")
        if not origin.author.is_exact and MARKER in (text or ""):
            change["doubts"].append("that diff hides a secret in this line, which may have been changed since")
        if is_trivial(origin.text):
            notes.append("a line with so little in it is easily taken for another one like it")
    elif not is_trivial(origin.text) and (twin := _same_line_elsewhere(history, path, origin.text)):
        notes.append(f"action {twin.action.reference} wrote the same line in {twin.path}, so it may come from there")
    return {
        "kind": "line",
        "path": path,
        "line": number,
        "origin": origin.how,
        "summary": _summary(origin, has_history=bool(revisions)),
        "text": text,
        "change": change,
        "later": [
            {"how": how, "action": describe_watched(history, author.action) if author.action else None}
            for how, author, _ in origin.touches
        ],
        "notes": [*notes, *blind_spots(history, recorded_path)],
    }


def _same_line_elsewhere(history: History, path: str, line: str) -> FileEdit | None:
    """An agent often works in a working tree of its own, from which a person merges."""
    if (root := repository_above(os.path.dirname(path))) is None:
        return None
    name = os.path.relpath(path, root)
    places = history.places_of([name], root).items()
    edits = (
        edit for folder, named in places if folder != root and _may_be_tree_of(folder, root) for edit in named[name]
    )
    return next((edit for edit in edits if _as_recorded(edit, line) == line), None)


def _may_be_tree_of(folder: str, root: str) -> bool:
    """One that is gone may have been."""
    try:
        with open(f"{folder}/.git", "rb") as file:
            return os.fsencode(f"{root}/.git/") in file.read(_MAX_GIT_FILE_BYTES)
    except OSError:
        return not os.path.lexists(folder)


def _read(path: str) -> list[str]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is not a file, so it has no lines")
        if status.st_size > MAX_READ_BYTES:
            raise InputError(f"{path} is over {MAX_READ_BYTES // 2**20} MiB; ask about it without a line")
        with open(path, "rb") as file:
            content = file.read(MAX_READ_BYTES)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; ask about it without a line to see what removed it") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in content:
        raise InputError(f"{path} is binary; ask about it without a line")
    return lines_in(content)


def _as_recorded(edit: FileEdit, line: str) -> str | None:
    """The file's own text is never shown, since it may be withheld or hold a secret."""
    added = [bare(text) for hunk in edit.hunks or () for mark, text in hunk.rows if mark == "+"]
    return line if line in added else next((each for each in added if may_be_same(each, line)), None)


def _summary(origin: LineOrigin, *, has_history: bool) -> str:
    author = origin.author
    if author.action:
        name = f"action {author.action.reference}"
        is_certain = not (author.action.counts.overlapped or author.action.event.execution_result is None)
        is_certain &= not (author.edit and doubt_about_files(author.action.event, [author.edit.path]))
        source = "an undo" if author.is_undo else "which ran git"
        return {
            WRITTEN: f"was written by {name}" if is_certain else f"appeared with {name}",
            COPIED: f"came with {name}, which copied or fetched files; the record does not show who wrote it",
            BROUGHT: f"came with {name}, {source}; the record does not show who wrote it",
        }[origin.how]
    if origin.how == UNKNOWN:
        names = ", ".join(author.suspects[-_MAX_SUSPECTS_NAMED:])
        return f"has an unknown origin: the record no longer has, or never had, what action {names} did to the file"
    return _when_unrecorded(author) if has_history else "is in a file that no recorded action changed"


def _when_unrecorded(author: Author) -> str:
    by_whom = "by a person or by something that was not recorded"
    if not author.is_exact:
        return f"is in no recorded diff: it is older than the record, or was written {by_whom}"
    if author.previous is None and author.following:
        return f"was there before the first recorded change to the file, action {author.following.reference}"
    when = f" after action {author.previous.reference}" if author.previous else ""
    when += f" and before action {author.following.reference}" if author.following else ""
    return f"was written{when}, {by_whom}"
