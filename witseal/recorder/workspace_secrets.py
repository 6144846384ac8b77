"""The secrets in a workspace's secrets files, so that they are hidden even where an action names no such file.

The files are read anew for each action. Only the names in a folder are kept between actions.
"""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import webencodings

from witseal.paths import is_rebuilt
from witseal.redaction.stored import secrets_in
from witseal.risk.secret_names import is_secrets_file
from witseal.words import word_set

_MAX_FOLDERS = 24
_MAX_DEPTH = 2
_MAX_NAMES_IN_FOLDER = 512
_MAX_FILES = 16
_MAX_FILE_BYTES = 2**14
_MAX_TOTAL_BYTES = 2**15
# A folder that changed this recently can change again without its time showing it.
_SETTLED_NANOSECONDS = 50 * 10**6
_SETTLED_IN_WHOLE_SECONDS = 3 * 10**9  # For a file system that keeps no fractions of a second.

_LIKELY_FOLDERS = word_set("config credentials secrets .secrets .credentials .keys .tokens .envs .streamlit .kamal")
_SKIPPED_FOLDERS = word_set("test tests testdata fixtures spec doc docs examples vendor src lib public static assets")


class _Listing(NamedTuple):
    secrets_files: tuple[str, ...] = ()
    likely_folders: tuple[str, ...] = ()
    other_folders: tuple[str, ...] = ()


def workspace_secrets(cwd: str, workspace: str | None, searched: Sequence[str] = ()) -> list[str]:
    """The secret values in the files that `secrets_files` finds. A file that cannot be read is passed over."""
    values: list[str] = []
    room = _MAX_TOTAL_BYTES
    for path in secrets_files(cwd, workspace, searched):
        if room > 0 and (raw := read_start(path, min(room, _MAX_FILE_BYTES))):
            room -= len(raw)
            values += secrets_of_file(raw)
    return values


def secrets_of_file(content: bytes) -> Iterator[str]:
    return secrets_in(webencodings.decode(content, "utf-8")[0])


def names_secrets_file(path: str) -> bool:
    folder, name = os.path.split(path)
    return _is_secrets_file(os.path.basename(folder).lower(), name)


def secrets_files(cwd: str, workspace: str | None, searched: Sequence[str] = ()) -> list[str]:
    """The secrets files in and near the working directory, the top of the workspace and the `searched` folders."""
    # Outside a workspace, as in the home folder, what lies below is not the project's.
    starts = dict.fromkeys(filter(None, (cwd, workspace)), _MAX_DEPTH if workspace else 0)
    return list(islice(_walk(starts | {folder: starts.get(folder, 1) for folder in searched}), _MAX_FILES))


def read_start(path: str, most_bytes: int) -> bytes | None:
    """None if it cannot be read or is no plain file. Opening a password manager's pipe would prompt the user."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(os.stat(path).st_mode):
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                return os.read(fd, most_bytes)
            finally:
                os.close(fd)
    return None


def _walk(starts: dict[str, int]) -> Iterator[str]:
    """Each folder comes with how many levels to go down. The starts come first, and then likely folders."""
    waiting = list(starts.items())
    seen: set[str] = set()
    now = time.time_ns()
    while waiting and len(seen) < _MAX_FOLDERS:
        folder, levels_left = waiting.pop(0)
        if folder in seen:
            continue
        seen.add(folder)
        try:
            changed = os.stat(folder).st_ctime_ns
            is_settled = now - changed > (_SETTLED_NANOSECONDS if changed % 10**9 else _SETTLED_IN_WHOLE_SECONDS)
            listing = _settled_listing(folder, changed) if is_settled else _list(folder)
        except (OSError, ValueError):
            continue
        yield from listing.secrets_files
        if levels_left and listing.likely_folders:
            at = max(len(starts) - len(seen), 0)
            waiting[at:at] = [(each, levels_left - 1) for each in listing.likely_folders]
        if levels_left and len(waiting) < _MAX_FOLDERS:
            waiting += [(each, levels_left - 1) for each in listing.other_folders]


@lru_cache(maxsize=256)
def _settled_listing(folder: str, changed: int) -> _Listing:
    return _list(folder)


def _list(folder: str) -> _Listing:
    with os.scandir(folder) as scan:
        entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in islice(scan, _MAX_NAMES_IN_FOLDER)}
    if len(entries) == _MAX_NAMES_IN_FOLDER:
        entries |= {".env": False, ".env.local": False, "config": True}  # They may be among the names left unread.
    parent = os.path.basename(folder).lower()
    files = [name for name, is_folder in entries.items() if not is_folder and _is_secrets_file(parent, name)]
    folders = sorted(name for name, is_folder in entries.items() if is_folder)
    likely = [name for name in folders if name in _LIKELY_FOLDERS]
    others = [name for name in folders if name not in likely and _may_hold_settings(name)][:_MAX_FOLDERS]
    return _Listing(*(tuple(f"{folder}/{name}" for name in names) for names in (sorted(files), likely, others)))


@lru_cache(maxsize=4096)
def _is_secrets_file(parent: str, name: str) -> bool:
    # Terraform's state is mostly ids, which are no secrets and which a reader needs.
    return "tfstate" not in name and is_secrets_file([parent, name.lower()])


def _may_hold_settings(name: str) -> bool:
    return name[0] != "." and name not in _SKIPPED_FOLDERS and not is_rebuilt(name, surely=False)
