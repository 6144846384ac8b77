"""Which files to note for an action: its workspace, and what it names."""

import glob
import os
from dataclasses import dataclass
from itertools import islice

from witseal.evidence.typed.actions import ClassifiedIntent, FileWrite, Part
from witseal.paths import within
from witseal.risk.places import Places, region, special_file
from witseal.store.layout import expand_home
from witseal.words import word_set

MAX_NAMED_PATHS = 1000

_MAX_MENTIONED_PATHS = 16
_DROPS_OBJECTS = word_set("gc prune repack filter-branch filter-repo reflog maintenance")
_NEVER_NOTED = ("/proc/", "/sys/")


@dataclass(frozen=True)
class Scope:
    """Paths are absolute and real."""

    workspace: str | None
    is_whole: bool  # Whether the whole workspace is noted. An edit tool changes only the files that it names.
    written: tuple[str, ...]  # What it says it will write or remove.
    removed: tuple[str, ...]
    mentioned: tuple[str, ...]  # Outside the workspace, and given to a program that might write to it.
    relies_on_git: bool
    is_destructive: bool
    enters_skipped: bool


def scope_of(action: ClassifiedIntent, places: Places, *, enters_skipped: bool) -> Scope:
    """`action` must not be redacted."""
    workspace, parts = places.workspace, action.parts
    written = _named_by([part for part in parts if {"writes", "deletes"} & set(part.tags)], places)
    removed = _named_by(list(filter(_removes_whole_paths, parts)), places)
    if isinstance(intent := action.intent, FileWrite):
        written = tuple(dict.fromkeys((*written, *(intent.paths or (intent.path,)))))
    git_words = {word for part in parts if part.program == "git" and "deletes" in part.tags for word in part.argv or ()}
    # Many commands name the workspace only to read it, and its large files are worth saving only if they may go.
    written = tuple(path for path in written if path != workspace or path in removed)
    if workspace and "clean" in git_words:
        written = (*written, workspace)
    harms_git = any(within(f"{workspace}/.git", path) or "/.git/objects/" in f"{path}/" for path in removed)
    return Scope(
        workspace=workspace,
        is_whole=enters_skipped or not isinstance(intent, FileWrite),
        written=tuple(path for path in written if _may_be_noted(path, places)),
        removed=removed,
        mentioned=tuple(islice(dict.fromkeys(_mentioned_by(parts, places)), _MAX_MENTIONED_PATHS)),
        relies_on_git=not (harms_git or git_words & _DROPS_OBJECTS),
        is_destructive="deletes" in action.tags,
        enters_skipped=enters_skipped,
    )


def _removes_whole_paths(part: Part) -> bool:
    """`find . -name '*.pyc' -delete` names a folder, and removes only some of what is in it."""
    is_selective = part.program in ("find", "git") and part.risk_class < "C4"
    return part.program == "mv" or ("deletes" in part.tags and not is_selective)


def _named_by(parts: list[Part], places: Places) -> tuple[str, ...]:
    named = dict.fromkeys(path for part in parts for path in part.paths or filter(None, [part.path]))
    paths = (each for path in named if path.startswith("/") and "\0" not in path for each in _matches(path, places))
    return tuple(islice(paths, MAX_NAMED_PATHS))


def _matches(path: str, places: Places) -> list[str]:
    if not glob.has_magic(path) or os.path.lexists(path):
        return [path]
    # Each wildcard may multiply the folders that have to be listed.
    is_bounded = sum(map(glob.has_magic, path.split("/"))) <= 2
    found = islice(glob.iglob(path), MAX_NAMED_PATHS) if is_bounded else ()
    return [os.path.join(places.resolve(os.path.dirname(each)), os.path.basename(each)) for each in found]


def _mentioned_by(parts: tuple[Part, ...], places: Places) -> list[str]:
    """The classifier does not know which arguments of `black ../a.py` or `cd ../b && make` are written to."""
    found = []
    for part in parts:
        if part.program == "cd" or (part.risk_class != "C0" and not (part.understood and part.paths)):
            for word in (word.rpartition("=")[2] for word in (part.argv or ())[1:]):
                if (word.startswith(("/", "~/", "../")) and len(word) < 4096 and "\0" not in word) or word == "..":
                    found.append(places.resolve(os.path.join(places.cwd, expand_home(word, places.home))))
    outside = (path for path in found if region(path, places) in ("home", "temp", "elsewhere"))
    return [path for path in outside if _may_be_noted(path, places)]


def _may_be_noted(path: str, places: Places) -> bool:
    """Many programs write to a home or temporary folder, so what changes there is not one action's doing."""
    is_shared = path in places.temp_dirs or within(places.home, path)
    return not (is_shared or within(path, places.data_dir) or special_file(path) or path.startswith(_NEVER_NOTED))
