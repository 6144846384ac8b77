"""Whether a `cd` can fail, which decides where the rest of the line runs."""

from witseal.paths import within
from witseal.risk.judge import FolderChange, Judge
from witseal.risk.paths import resolved
from witseal.risk.scope import TESTED_FOLDER, Scope
from witseal.risk.values import Pattern, Unknown

_MAX_CHANGES = 64


def note_change(judge: Judge, change: FolderChange) -> None:
    """Remember a folder that a command makes or removes."""
    judge.folders.append(change)
    del judge.folders[:-_MAX_CHANGES]


def note_test(scope: Scope, words: list[str]) -> None:
    """If `words` are a `-d FOLDER` test, remember that the folder exists wherever the test has succeeded."""
    if words[:1] == ["-d"] and words[1:2] and words[2:] in ([], ["]"]):
        scope.if_failed = {TESTED_FOLDER: ("",)}
        scope.set(TESTED_FOLDER, words[1])


def can_enter(judge: Judge, scope: Scope, folder: str) -> bool:
    """Whether `cd FOLDER` is sure to succeed at this point of the line."""
    if folder and scope.get(TESTED_FOLDER) == folder:
        return True
    real = resolved(folder, scope.cwd, judge.places)
    if real is None or isinstance(folder, Pattern):
        return False
    if isinstance(folder, Unknown):
        return FolderChange(real, scope.remote, is_made=True) in judge.folders
    return folder_exists(judge, real, scope.remote)


def folder_exists(judge: Judge, real: str, remote: bool) -> bool:
    """Whether a folder exists, given those that the line has made and removed so far."""
    for changed, was_remote, is_made in reversed(judge.folders):
        if was_remote != remote:
            continue
        if is_made and within(changed, real):
            return True
        is_wild = "*" in changed and real.startswith(changed.partition("*")[0])
        if not is_made and (within(real, changed) or is_wild):
            return False
    return real in ("/", "/tmp") if remote else judge.places.is_folder(real)
