"""The actions behind a commit. They are found by its content, so it does not matter who made it, or how often."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256

from witseal.audit.changes import WatchedAction
from witseal.audit.edits.file_edits import FileEdit, started_at
from witseal.audit.edits.hunks import matching_runs
from witseal.audit.edits.saved import MAX_READ_BYTES
from witseal.audit.filters import Filters
from witseal.audit.origins.answers import CommitActionJson, CommitAnswer, blind_spots, describe_watched
from witseal.audit.origins.authors import BROUGHT, Author, git_words
from witseal.audit.origins.git_commits import Commit, Commits, CommittedFile
from witseal.audit.origins.history import History, in_order
from witseal.audit.origins.pairing import is_trivial, plain
from witseal.audit.origins.timeline import Revision, last_move, lines_in, revision_of, revisions_of, versions
from witseal.audit.origins.tracing import REFORMATTED, RESTORED, LineOrigin, Trace
from witseal.plurals import count
from witseal.timestamps import iso
from witseal.words import word_set

_FILES_READ_AT_ONCE = 100
_LEAST_LINES_FROM_ELSEWHERE = 3
_MAKES_COMMITS = word_set("commit merge rebase cherry-pick revert am pull stash")
_LATEST_SECONDS = 2**37  # A commit may name any time.

Credits = dict[int, WatchedAction]  # By the place of a line among a file's changed lines.


@dataclass
class _Delta:
    """One file of the commit. Contents are None where there is no file, or where it is too large to read."""

    file: CommittedFile
    content: bytes | None
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added) or 1


def explain_commit(history: History, git: Commits, commit_id: str, environment: Mapping[str, str]) -> CommitAnswer:
    """Raises InputError."""
    commit = git.read(commit_id)
    files, until = git.files(commit), iso(_second_of(commit) + 1000)
    places = history.places_of({name for file in files for name in (file.old_path, file.path)}, git.root)
    files = _with_recorded_moves(history, files, places.get(git.root, {}), git.root, until)
    sizes: dict[str, int] = {}
    by_place: dict[str, dict[str, Credits]] = defaultdict(dict)
    for delta in _deltas(git, files):
        sizes[delta.file.path] = delta.size
        for workspace, edits in places.items():
            if revisions := _revisions(history, delta.file, edits, until):
                by_place[workspace][delta.file.path] = _credits(delta, revisions)

    credited: dict[str, Credits] = {path: {} for path in sizes}
    notes = ["it is a merge, so these are the changes that it brought to its first parent"] * (len(commit.parents) > 1)
    for workspace in sorted(by_place, key=lambda each: each != git.root):
        new = {path: found.keys() - credited[path].keys() for path, found in by_place[workspace].items()}
        lines = sum(map(len, new.values()))
        if workspace == git.root or (lines and _is_same_project(workspace, commit, lines, sizes, environment)):
            for path, found in by_place[workspace].items():
                credited[path] = found | credited[path]
            notes += [f"{count(lines, 'line')} matched what was done in {workspace}"] * (workspace != git.root)

    actions, maker = _actions(history, credited), _maker(history, git, commit)
    return {
        "kind": "commit",
        "commit": commit.id,
        "subject": commit.subject,
        "author": commit.author,
        "committer": commit.committer,
        "made_by": describe_watched(history, maker) if maker else None,
        "lines": sum(sizes.values()),
        "accounted_for": sum(map(len, credited.values())),
        "sessions": list(dict.fromkeys(each["session"] for each in actions if each["session"])),
        "actions": actions,
        "files": [{"path": path, "lines": size, "accounted_for": len(credited[path])} for path, size in sizes.items()],
        "notes": [*notes, *blind_spots(history, git.root)],
    }


def _second_of(commit: Commit) -> int:
    return min(commit.seconds, _LATEST_SECONDS) * 1000


def _with_recorded_moves(
    history: History, files: list[CommittedFile], edits: dict[str, list[FileEdit]], root: str, until: str
) -> list[CommittedFile]:
    """Git takes a file that was moved and then much changed for a new one."""
    deleted = {os.path.join(root, file.path): file for file in files if file.blob is None}
    by_path = {file.path: file for file in files}
    for file in (each for each in files if each.old_blob is None and deleted):
        sources = (each.moved_from.path for each in _revisions(history, file, edits, until) if each.moved_from)
        if source := next((path for path in sources if path in deleted), None):
            old = by_path.pop(deleted.pop(source).path)
            by_path[file.path] = replace(file, old_path=old.path, old_blob=old.old_blob)
    return list(by_path.values())


def _deltas(git: Commits, files: list[CommittedFile]) -> Iterator[_Delta]:
    sizes = git.sizes([blob for file in files for blob in (file.old_blob, file.blob) if blob])
    for start in range(0, len(files), _FILES_READ_AT_ONCE):
        some = files[start : start + _FILES_READ_AT_ONCE]
        wanted = (blob for file in some for blob in (file.old_blob, file.blob) if blob in sizes)
        blobs = git.read_blobs({blob for blob in wanted if blob and sizes[blob] <= MAX_READ_BYTES}) or {}
        for file in some:
            old, new = (blobs.get(blob) if blob else b"" for blob in (file.old_blob, file.blob))
            delta = _Delta(file, new if file.blob else None)
            if old is not None and new is not None and b"\0" not in old and b"\0" not in new:
                _compare(delta, lines_in(old), lines_in(new))
            yield delta


def _compare(delta: _Delta, old: list[str], new: list[str]) -> None:
    delta.old, delta.new = old, new
    old_at = new_at = 0
    for a, b, length in matching_runs(old, new):
        delta.removed += [at for at in range(old_at, a) if not is_trivial(old[at])]
        delta.added += [at for at in range(new_at, b) if not is_trivial(new[at])]
        old_at, new_at = a + length, b + length


def _revisions(history: History, file: CommittedFile, edits: dict[str, list[FileEdit]], until: str) -> list[Revision]:
    """What began after the commit was made cannot be in it."""
    found = [revision_of(history, edit) for edit in edits.get(file.path, ()) if started_at(edit.action) < until]
    if move := last_move(found):
        at, source = move
        return revisions_of(history, source.path, source.action) + found[at:]
    if file.old_path == file.path:
        return found
    earlier = (edit for edit in edits.get(file.old_path, ()) if started_at(edit.action) < until)  # A person moved it.
    return [revision_of(history, edit) for edit in earlier] + found


def _credits(delta: _Delta, revisions: list[Revision]) -> Credits:
    if not (delta.added or delta.removed):
        edits = (each.edit for each in reversed(revisions) if each.edit and not Author(0, each.edit).runs_git)
        return next(({0: edit.action} for edit in edits if _made_this_file(edit, delta)), {})
    trace, removed = (
        Trace(versions(revisions, delta.new, is_commit=True)),
        {plain(delta.old[at]) for at in delta.removed},
    )
    found: list[WatchedAction | None] = []
    changers: dict[str, WatchedAction | None] = {}  # Of the parent's lines that were only reformatted or moved.
    for at in delta.added:
        origin = trace.origins[at]
        if was := removed & {plain(origin.text), plain(delta.new[at])}:
            found.append(changer := _changer(origin, delta.new[at]))
            changers |= dict.fromkeys(was, changer)
        else:
            found.append(None if origin.how == BROUGHT else origin.author.action)
    for at in delta.removed:
        removal = trace.removal_of(delta.old, at, anywhere=True)
        remover = removal.author.action if removal and not removal.author.runs_git else None
        found.append(changers.get(plain(delta.old[at]), remover))
    return {at: action for at, action in enumerate(found) if action}


def _changer(origin: LineOrigin, line: str) -> WatchedAction | None:
    """What gave the line this form or place. Whoever wrote it, the parent has it already."""
    touches = [each for each in origin.touches if each.how != RESTORED and each.line == line]
    if touches and touches[-1].how == REFORMATTED and touches[-1].author.is_commit:
        touches.pop()  # The file had been reformatted again since.
    return next((each.author.action for each in reversed(touches) if not each.author.runs_git), None)


def _made_this_file(edit: FileEdit, delta: _Delta) -> bool:
    """For a change with no line to match, such as one of a binary file, a name or a mode."""
    file, after = delta.file, edit.after
    if file.blob is None or after is None:
        return file.blob is None and after is None and file.old_blob is not None
    if file.blob == file.old_blob:
        is_moved = file.old_path != file.path
        return edit.before is None if is_moved else bool(edit.before and edit.before.state.mode != after.state.mode)
    if after.entry is None or (edit.before and edit.before.has_content_of(after)):
        return False
    if after.entry.in_git:
        return after.entry.in_git[1] == file.blob
    return delta.content is not None and after.entry.digest == sha256(delta.content).digest()


def _is_same_project(
    workspace: str, commit: Commit, lines: int, sizes: dict[str, int], environment: Mapping[str, str]
) -> bool:
    """Another working tree or clone has the commit or its parent. One that is gone must match much of the commit."""
    if os.path.isdir(workspace):
        return any(map(Commits(workspace, environment).resolve, (commit.id, *commit.parents[:1])))
    return lines >= _LEAST_LINES_FROM_ELSEWHERE and 2 * lines >= sum(sizes.values())


def _actions(history: History, credited: dict[str, Credits]) -> list[CommitActionJson]:
    shares = defaultdict[WatchedAction, Counter[str]](Counter)
    for path, found in credited.items():
        for action in found.values():
            shares[action][path] += 1
    return [
        {**describe_watched(history, action), "lines": shares[action].total(), "paths": list(shares[action])}
        for action in in_order(shares)
    ]


def _maker(history: History, git: Commits, commit: Commit) -> WatchedAction | None:
    """The first action to end that was running at the commit's time, and during which a ref first came to hold it."""
    second = _second_of(commit)
    running = {visit.watched for visit in history.visits(Filters(since=second, until=second + 1000)) if visit.watched}
    for action in in_order(running):
        refs, parts = action.effects.refs if action.effects else (), action.event.classified_intent.parts
        # A script may commit too, but `git checkout` only comes to a commit that was there.
        if refs and any(words[0] in _MAKES_COMMITS if (words := git_words(p)) else p.risk_class != "C0" for p in parts):
            was_there = any(ref.before and git.holds(ref.before, commit.id) for ref in refs)
            if not was_there and any(ref.after and git.holds(ref.after, commit.id) for ref in refs):
                return action
    return None
