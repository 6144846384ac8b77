"""Describe this machine to the classifier, which does no I/O of its own."""

import os
import sys
from stat import S_ISLNK

from witseal.paths import within
from witseal.recorder.project_files import FilesOnDisk
from witseal.risk import Places
from witseal.store.layout import DataDir

_TEMP_DIRS = tuple(map(os.path.realpath, ("/tmp", "/var/tmp", "/dev/shm")))
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_INSTALL_DIRS = tuple(map(os.path.realpath, [_PACKAGE, *([sys.prefix] if sys.prefix != sys.base_prefix else [])]))
_FILES = FilesOnDisk()


def resolve(path: str, unlinked: set[str] | None = None) -> str:
    """The real path. Calls that share an `unlinked` set look only once at the folders that their paths share."""
    try:
        return path if _is_real(path, set() if unlinked is None else unlinked) else os.path.realpath(path)
    except (OSError, ValueError):  # No file has such a name, so there is no link to follow.
        return os.path.normpath(path)


def _is_real(path: str, unlinked: set[str]) -> bool:
    """Whether it is absolute and normal, and leads through no link. Most paths are, and realpath is far slower."""
    if not path.startswith("/") or "//" in path or os.path.normpath(path) != path:
        return False
    steps = []
    while path and path not in unlinked:
        try:
            if S_ISLNK(os.lstat(path).st_mode):
                return False
        except OSError:
            return False
        steps.append(path)
        path = path.rpartition("/")[0]
    unlinked.update(steps)
    return True


def find_workspace(cwd: str, home: str) -> str | None:
    """The nearest git root at or above `cwd`, else `cwd`. Home, what holds it and `/` are never one."""

    def may_be_one(folder: str) -> bool:
        return folder != "/" and not within(home, folder)

    folder = cwd
    while may_be_one(folder):
        if os.path.lexists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return cwd if may_be_one(cwd) else None


def places_at(cwd: str, data_dir: DataDir, tmpdir: str | None = None, origin: str | None = None) -> Places:
    """The workspace is that of `origin` if one is given, so that naming a folder does not make it the workspace."""
    unlinked: set[str] = set()
    cwd, home = resolve(cwd, unlinked), resolve(data_dir.home, unlinked)
    workspace = find_workspace(origin or cwd, home)
    # TMPDIR is the caller's to set, so it counts only where the system keeps such folders (macOS).
    user_temp = resolve(tmpdir, unlinked) if tmpdir else ""
    return Places(
        cwd=cwd,
        home=home,
        workspace=workspace,
        data_dir=resolve(data_dir.known_as, unlinked),
        temp_dirs=(*_TEMP_DIRS, *([user_temp] if user_temp.startswith("/private/var/folders/") else [])),
        install_dirs=tuple(folder for folder in _INSTALL_DIRS if not (workspace and within(folder, workspace))),
        resolve=resolve,
        is_folder=lambda path: os.path.isdir(path) and os.access(path, os.X_OK),
        files=_FILES,
    )
