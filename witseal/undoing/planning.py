"""Work out an undo from the recorded changes and the files as they are. Nothing is written."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from witseal.paths import within
from witseal.undoing.contents import EXPIRED, Contents
from witseal.undoing.reverting import ConflictError, Edit, LostError, earliest_state, revert
from witseal.workspace.change_lists import Change, Entry
from witseal.workspace.descriptors import NotAFolderError, entry_at, has_same_content, is_same, names_at
from witseal.workspace.saving import MAX_NAMED_FILE_BYTES

OnConflict = Literal["stop", "keep", "overwrite"]

_NEW_FOLDER = Entry(stat.S_IFDIR | 0o755)
_GIT_SETTINGS = ("config", "hooks", "info")


@dataclass(frozen=True, kw_only=True)
class Rules:
    on_conflict: OnConflict = "stop"
    may_destroy: bool = True  # Whether content that cannot be saved first may go. It takes a person's answer.
    room: int  # How many bytes may be saved first.
    is_guarded: Callable[[str], bool]


@dataclass
class Plan:
    """Each of the dictionaries says why, by absolute path."""

    changes: list[Change] = field(default_factory=list)  # From what is there now, in the order of their paths.
    moves: dict[str, str] = field(default_factory=dict)  # The present place of a file that is moved back.
    merged: set[str] = field(default_factory=set)  # These keep a later edit.
    settled: set[str] = field(default_factory=set)  # These need no change, as when one action undid another.
    conflicts: dict[str, str] = field(default_factory=dict)
    overwritten: set[str] = field(default_factory=set)  # These lose a later edit, as the user asked.
    lost: dict[str, str] = field(default_factory=dict)  # These cannot be brought back.
    left: dict[str, str] = field(default_factory=dict)  # These stay as they are on purpose.

    @property
    def destroyed(self) -> dict[str, str]:
        """The files whose present content cannot be saved first, and goes for good."""
        going = (each for each in self.changes if not has_same_content(each.before, each.after))
        return {each.path: each.before.unsaved for each in going if each.before and each.before.unsaved}


def make_plan(
    edits: Mapping[str, list[Edit]], earlier_folders: Mapping[str, Entry], contents: Contents, rules: Rules
) -> Plan:
    """`earlier_folders` are those that the actions removed. Raises WitsealError."""
    return _Planner(edits, earlier_folders, contents, rules).plan()


class _Planner:
    def __init__(
        self, edits: Mapping[str, list[Edit]], earlier_folders: Mapping[str, Entry], contents: Contents, rules: Rules
    ) -> None:
        self._edits, self._earlier_folders, self._contents, self._rules = edits, earlier_folders, contents, rules
        self._plan = Plan()
        self._now: dict[str, Entry | None] = {}
        self._wanted: dict[str, Entry | None] = {}  # Only where that differs from what is there.
        self._repositories: dict[str, str | None] = {"/": None}

    def plan(self) -> Plan:
        for path in sorted(self._edits):
            if not self._belongs_to_repository(path):
                self._look_at(path)
        self._forget_other_spellings()
        for path in list(self._now):
            self._revert(path)
        self._follow_moves()
        if self._rules.on_conflict == "overwrite":
            for path in [path for path in self._plan.conflicts if path in self._now]:
                del self._plan.conflicts[path]
                self._plan.overwritten.add(path)
                self._want(path, earliest_state(self._edits[path]))
        self._keep_what_may_have_moved()
        self._keep_what_cannot_be_saved()
        for path in sorted(self._wanted, reverse=True):
            self._keep_folder_in_use(path)
        for path in sorted(self._wanted):
            self._make_way_to(path)
        plan, wanted = self._plan, self._wanted
        for path in [path for path in plan.moves if not {path, plan.moves[path]} <= wanted.keys()]:
            self._drop(path, plan.moves.pop(path))
        plan.changes = [Change(os.fsencode(path), self._now[path], wanted[path]) for path in sorted(wanted)]
        return plan

    def _belongs_to_repository(self, path: str) -> bool:
        """In a repository that exists, only git's settings are reverted, and missing objects put back."""
        if (folder := self._repository_at(path if path.endswith("/.git") else os.path.dirname(path))) is None:
            return False
        was_there = all(earliest_state(self._edits[each]) for each in (folder, f"{folder}/HEAD") if each in self._edits)
        top = path[len(folder) + 1 :].partition("/")[0]
        is_missing_object = top == "objects" and self._edits[path][0].after is None and not os.path.lexists(path)
        if was_there and (top in _GIT_SETTINGS or is_missing_object):
            return False
        self._plan.left[folder] = "the index, refs and history of an existing repository are never changed"
        return True

    def _repository_at(self, folder: str) -> str | None:
        """The outermost of git's own folders that is or holds this one. It may be bare, and have any name."""
        known = self._repositories
        for each in reversed([folder, *takewhile(lambda above: above not in known, _folders_above(folder))]):
            if each not in known:
                known[each] = known[os.path.dirname(each)] or (each if _is_repository(each) else None)
        return known[folder]

    def _look_at(self, path: str) -> None:
        try:
            self._now[path] = entry_at(path)
            self._contents.add_present(path, self._now[path])
        except NotAFolderError as error:
            if error.filename in self._edits or not os.path.islink(error.filename):
                self._now[path] = None
            else:
                self._plan.conflicts[error.filename] = "it has become a link since, and no link is followed"
        except OSError as error:
            self._plan.conflicts[path] = f"it cannot be looked at: {error.strerror}"

    def _forget_other_spellings(self) -> None:
        """Where the file system ignores case, `mv a A` leaves one file that answers to both names."""
        spellings = defaultdict(list)
        for path in filter(self._now.get, self._now):
            spellings[path.casefold()].append(path)
        for path in sorted(path for paths in spellings.values() if len(paths) > 1 for path in paths):
            folder, name = os.path.split(path)
            with suppress(OSError):
                if self._now.get(folder, _NEW_FOLDER) is None or name not in names_at(folder):
                    self._now[path] = None

    def _revert(self, path: str) -> None:
        now, edits = self._now[path], self._edits[path]
        try:
            wanted = revert(now, edits, self._contents)
        except ConflictError as error:
            self._plan.conflicts[path] = str(error)
        except LostError as error:
            self._plan.lost[path] = str(error)
        else:
            self._want(path, wanted)
            if not (has_same_content(wanted, earliest_state(edits)) or has_same_content(wanted, now)):
                self._plan.merged.add(path)

    def _want(self, path: str, wanted: Entry | None) -> None:
        """This is where content is checked against its digest, before anything is changed."""
        now = self._now[path]
        if is_same(wanted, now):
            self._plan.settled.add(path)
            return
        if wanted and now and has_same_content(wanted, now):
            self._wanted[path] = replace(now, mode=wanted.mode)
        elif wanted is None or (wanted.is_folder and not wanted.unsaved):
            self._wanted[path] = wanted
        elif self._contents.find(wanted) is not None:
            self._wanted[path] = replace(wanted, unsaved=None)
        else:
            self._plan.lost[path] = wanted.unsaved or EXPIRED
        # After `chmod 000`, or for a large file, nobody knows whether the content is the same. The mode is known.
        is_unread = now and wanted and now.type == wanted.type == "file" and not (now.digest and wanted.digest)
        if now and wanted and is_unread and now.size == wanted.size and now.mode != wanted.mode:
            self._wanted[path] = replace(now, mode=wanted.mode)
            self._plan.lost[path] = "only its mode is put back, since its content could not be compared"

    def _follow_moves(self) -> None:
        """A file that an action moved, and that was edited since, goes back with that edit."""
        returning = defaultdict(list)
        for path, wanted in self._wanted.items():
            if wanted and wanted.type == "file" and wanted.size and self._now[path] is None:
                returning[wanted.digest].append(path)
        for source in [path for path in self._plan.conflicts if self._now.get(path)]:
            now, edits = self._now[source], self._edits[source]
            first = min(edits, key=lambda edit: edit.start)
            if not (
                now and now.type == "file" and now.digest and len(edits) == 1 and first.before is None and first.after
            ):
                continue
            places = [path for path in returning[first.after.digest] if self._edits[path][0].end == first.end]
            places = [path for path in places if os.path.basename(path) == os.path.basename(source)] or places
            if len(places) == 1 and self._may_move(source, path := places[0]):
                returning[first.after.digest].remove(path)
                del self._plan.conflicts[source]
                self._wanted[path], self._wanted[source], self._plan.moves[path] = now, None, source

    def _may_move(self, source: str, path: str) -> bool:
        """What was written into a file such as .env must not come to light under another name."""
        return not (within(source, path) or within(path, source) or self._rules.is_guarded(source))

    def _keep_what_may_have_moved(self) -> None:
        """After `mv` of a file that was not saved, the file that the action made is the only copy."""
        gone = ((path, earliest_state(self._edits[path])) for path in self._plan.lost if self._now[path] is None)
        lost_by_size = {entry.size: path for path, entry in gone if entry and entry.type == "file" and entry.size}
        for path, wanted in list(self._wanted.items()):
            if (now := self._now[path]) and now.size in lost_by_size and not has_same_content(now, wanted):
                name = os.path.basename(lost_by_size[now.size])
                self._plan.left[path] = f"it has the size of {name}, and may be that file, moved"
                self._drop(path)

    def _keep_what_cannot_be_saved(self) -> None:
        room, moved = self._rules.room, set(self._plan.moves.values())
        for path in sorted(self._wanted, key=lambda path: (self._now[path] or _NEW_FOLDER).size):
            now, wanted = self._now[path], self._wanted[path]
            if now is None or now.is_folder or path in moved or self._contents.is_saved(now):
                continue
            if not now.unsaved and now.size > min(room, MAX_NAMED_FILE_BYTES):
                now = self._now[path] = replace(now, unsaved="it is too large to be saved first")
            room -= 0 if now.unsaved else now.size
            if wanted and has_same_content(now, wanted):
                self._wanted[path] = replace(wanted, unsaved=now.unsaved)
            elif now.unsaved and not self._rules.may_destroy:
                self._plan.left[path] = f"{now.unsaved}, so it goes only if you are asked: run this without --yes"
                self._drop(path)

    def _keep_folder_in_use(self, path: str) -> None:
        now, wanted = self._now[path], self._wanted[path]
        if not (now and now.is_folder) or (wanted and wanted.is_folder):
            return
        try:
            staying = [name for name in names_at(path) if self._wanted.get(f"{path}/{name}", now) is not None]
        except OSError:
            staying = ["what cannot be listed"]
        if not staying:
            return
        self._drop(path)
        if wanted:
            self._plan.conflicts[path] = f"a {wanted.type} was there, and the folder in its place holds {min(staying)}"
        elif others := [name for name in staying if not self._is_named(f"{path}/{name}")]:
            self._plan.left[path] = f"the folder also holds {min(others)}{' and more' if others[1:] else ''}"

    def _is_named(self, path: str) -> bool:
        return path in self._edits or path in self._plan.left

    def _make_way_to(self, path: str) -> None:
        """Each folder above it must be one by then, and this user must be able to write in the nearest."""
        missing = []
        for folder in _folders_above(path):
            if folder not in self._now:
                try:
                    self._now[folder] = entry_at(folder)
                except OSError:
                    self._now[folder] = None
            now, wanted = self._now[folder], self._wanted.get(folder, self._now[folder])
            if now and now.is_folder and not _may_write_in(folder):
                self._plan.conflicts[folder] = "you may not write in this folder"
                return self._drop(path)
            if self._wanted[path] is None or (wanted and wanted.is_folder):
                break
            if wanted:
                self._plan.conflicts.setdefault(folder, f"a folder was there, and it is a {wanted.type} now")
                return self._drop(path)
            missing.append(folder)
        for folder in missing:
            if (now := self._now[folder]) and now.is_folder:
                self._drop(folder)  # It was to be removed, and is needed after all.
            else:
                self._wanted[folder] = self._earlier_folders.get(folder, _NEW_FOLDER)
        return None

    def _drop(self, *paths: str) -> None:
        for path in paths:
            self._wanted.pop(path, None)


def _folders_above(path: str) -> Iterator[str]:
    while path != "/":
        yield (path := os.path.dirname(path))


def _may_write_in(folder: str) -> bool:
    """Its owner may make it writable for the moment."""
    try:
        return os.access(folder, os.W_OK) or os.lstat(folder).st_uid == os.geteuid()
    except OSError:
        return False


def _is_repository(folder: str) -> bool:
    """As git itself tells."""
    return os.path.lexists(f"{folder}/HEAD") and all(os.path.isdir(f"{folder}/{name}") for name in ("objects", "refs"))
