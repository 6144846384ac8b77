"""Read files for a snapshot, and save their content, within limits of size, room and time."""

import os
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import file_digest, sha256

from witseal.errors import StorageError
from witseal.workspace.content_store import ContentStore
from witseal.workspace.git import Repository, blob_id
from witseal.workspace.states import NO_DIGEST, Held, State, is_settled

MAX_FILE_BYTES = 10 * 2**20
MAX_IGNORED_FILE_BYTES = 2**20
MAX_NAMED_FILE_BYTES = 100 * 2**20  # For a file that the action names, or that is in a folder which it names.
MAX_HASHED_FILE_BYTES = 2**28

# A small repository is copied whole, which also protects it from a script that removes `.git`.
LARGE_INDEX_BYTES = 2**18
_COPIED_BEFORE_ASKING_GIT = 2**24
_FILES_BEFORE_ASKING_GIT = 300  # In a large repository.


@dataclass(slots=True)
class ParentFolder:
    """The folder that a file is in."""

    fd: int
    repository: Repository | None = None  # None where git must not be relied on.
    in_repository: str = ""  # Its path there, with a closing slash.
    is_ignored: Callable[[str], bool] = lambda name: False
    is_named: Callable[[str], bool] = lambda name: False


class Saver:
    """For one look at the files. `room` is how many more bytes it may save, and `hashes_all` is for `--effects`."""

    def __init__(self, store: ContentStore, until: float, room: int, *, hashes_all: bool = False) -> None:
        self.store, self.until, self.room, self._hashes_all = store, until, room, hashes_all
        self.failure: str | None = None  # If the store failed, what is marked as saved may not be.
        self._copied_files = self._copied_bytes = 0

    def state_of(
        self, place: ParentFolder, name: str, status: os.stat_result, known: State | None, now_ns: int
    ) -> State:
        """`known` is an earlier state of this path, and `now_ns` is from before `status` was taken."""
        facts = (status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode)
        if known and known.is_settled and known[:4] == facts:
            return known
        blob = known.git_blob if known and known.held == Held.IN_GIT and place.repository else None
        git = place.repository
        if git and self._prefers_git(git, status) and (entry := git.index.get(place.in_repository + name)):
            blob = entry[0]
            if git.index.is_as_read(entry, status):
                return State(*facts, True, Held.IN_GIT, bytes.fromhex(blob))
        try:
            held, digest = self._read(place, name, status, known, blob)
        except OSError:
            held, digest = Held.UNREADABLE, NO_DIGEST
        return State(*facts, is_settled(status.st_ctime_ns, now_ns), held, digest)

    def save_if_room(self, content: bytes, digest: bytes) -> bool:
        if len(content) <= self.room:
            self._save(content, digest)
            return not self.failure
        return False

    def finish(self) -> None:
        try:
            self.store.flush()
        except StorageError as error:
            self.failure = str(error)

    def _prefers_git(self, repository: Repository, status: os.stat_result) -> bool:
        """Asking git takes longer than copying a few files."""
        if self._copied_files >= _FILES_BEFORE_ASKING_GIT and repository.index_bytes() > LARGE_INDEX_BYTES:
            return True
        return status.st_size > MAX_FILE_BYTES or self._copied_bytes > _COPIED_BEFORE_ASKING_GIT or self.room <= 0

    def _read(
        self, place: ParentFolder, name: str, status: os.stat_result, known: State | None, blob: str | None
    ) -> tuple[Held, bytes]:
        """`blob` is one that git has, and that may hold this content."""
        size = status.st_size
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return Held.SPECIAL, NO_DIGEST
        if time.monotonic() > self.until:
            return Held.OUT_OF_TIME, NO_DIGEST
        if size > MAX_IGNORED_FILE_BYTES and size > _size_limit(place, name):
            return Held.TOO_LARGE, self._hash_unsaved(place, name, size)
        if self.failure or size > self.room:
            return Held.NO_ROOM, self._hash_unsaved(place, name, size)

        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(name, dir_fd=place.fd))
        else:
            with open(_open(place, name), "rb") as file:
                content = file.read(size)  # A file that keeps growing must not hold us.
        if blob and blob_id(content, len(blob)) == blob:
            return Held.IN_GIT, bytes.fromhex(blob)
        digest = sha256(content).digest()
        if not (known and (known.held, known.digest) == (Held.SAVED, digest)):
            self._save(content, digest)
        return Held.SAVED, digest

    def _save(self, content: bytes, digest: bytes) -> None:
        self.room -= len(content)
        self._copied_files += 1
        self._copied_bytes += len(content)
        try:
            self.store.put(content, digest)
        except StorageError as error:
            self.failure = str(error)

    def _hash_unsaved(self, place: ParentFolder, name: str, size: int) -> bytes:
        if not self._hashes_all or size > MAX_HASHED_FILE_BYTES:
            return NO_DIGEST
        with open(_open(place, name), "rb") as file:
            return file_digest(file, "sha256").digest()


def _size_limit(place: ParentFolder, name: str) -> int:
    if place.is_named(name):
        return MAX_NAMED_FILE_BYTES
    return MAX_IGNORED_FILE_BYTES if place.is_ignored(name) else MAX_FILE_BYTES


def _open(place: ParentFolder, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=place.fd)
