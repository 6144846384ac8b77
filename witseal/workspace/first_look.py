"""Read the folders of a large repository for the first time, on several processors, by way of git's index.

This saves no content. A file that git does not hold is marked as still to be read, which the scanner then does.
"""

import os
import time
from collections import defaultdict
from contextlib import suppress
from stat import S_ISDIR
from typing import Any

from witseal.workspace import coverage
from witseal.workspace.coverage import Kind
from witseal.workspace.folders import Folder, open_folder, packed_folder
from witseal.workspace.forking import in_processes
from witseal.workspace.git import Repository
from witseal.workspace.git_index import GitIndex, IndexEntry
from witseal.workspace.states import NO_DIGEST, Held
from witseal.workspace.watching import Watcher

_IN_GIT, _TO_BE_READ = int(Held.IN_GIT), int(Held.OUT_OF_TIME)


def tracked_folders(git: Repository, watcher: Watcher | None, deadline: float, processes: int) -> dict[str, Folder]:
    index, now_ns = git.index, time.time_ns()

    def read(share: int) -> dict[str, Any]:
        by_folder: dict[str, dict[str, IndexEntry]] = defaultdict(dict)
        for entry in index.entries(share, processes):
            folder, slash, name = entry[1].rpartition("/")
            by_folder[folder + slash][name] = entry
        found = {}
        watching = watcher if watcher and watcher.has_room_for(len(by_folder) * processes) else None
        for name, entries in by_folder.items():
            if time.monotonic() > deadline:
                break
            watch = watching.add_watch(name) if watching else None
            with suppress(OSError):
                found[name] = watch, _read_folder(f"{git.root}/{name}", entries, index, now_ns, is_root=not name)
        return found

    folders = {}
    for name, (watch, fields) in in_processes(read, list(range(processes))).items():
        if watcher and watch is not None:
            watcher.note_watch(name, watch)
        if fields:
            folders[name] = Folder._make(fields)
    return folders


def _read_folder(
    path: str, entries: dict[str, IndexEntry], index: GitIndex, now_ns: int, *, is_root: bool
) -> tuple[Any, ...] | None:
    """None for one that the scanner must judge for itself."""
    fd = open_folder(path)
    try:
        status, names = os.fstat(fd), os.listdir(fd)
        if not is_root and (".git" in names or coverage.shows_built_tree(names)):
            return None
        subfolders, states, links, is_as_read = [], {}, 1, index.is_as_read
        for name in names:
            file = os.lstat(name, dir_fd=fd)
            if S_ISDIR(mode := file.st_mode):
                subfolders.append(name)
            elif (entry := entries.get(name)) and is_as_read(entry, file):
                states[name] = (
                    file.st_ino,
                    file.st_ctime_ns,
                    file.st_size,
                    mode,
                    True,
                    _IN_GIT,
                    bytes.fromhex(entry[0]),
                )
                links |= file.st_nlink
            else:
                states[name] = (0, 0, 0, mode, False, _TO_BE_READ, NO_DIGEST)
    finally:
        os.close(fd)
    return tuple(packed_folder(status, Kind.SOURCE, now_ns, subfolders, states, (), has_hard_links=links > 1))
