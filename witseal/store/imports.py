"""What has been imported, and what hooks have recorded: `imports/ledger.sqlite`.

It is read from the chains and may lag behind them, never lead. So a kill at any point leaves it right, and a missing or
damaged file is built again. It holds ids and hashes, and no content.
"""

import errno
import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from typing import BinaryIO, NamedTuple

import msgspec

from witseal.errors import StorageError
from witseal.evidence.events import HOOK_SOURCE, MAX_EVENT_BYTES
from witseal.store import files, objects
from witseal.store.layout import IMPORTED_SEGMENT, DataDir
from witseal.store.room import require_room
from witseal.store.segments import previous_name, segment_names

_VERSION = 1
_TABLES = """
    CREATE TABLE chains (id INTEGER PRIMARY KEY, first_line TEXT UNIQUE, size INTEGER, last_bytes BLOB);
    CREATE TABLE rows (name TEXT PRIMARY KEY, chain, event_id, receipt_id, blobs) WITHOUT ROWID;
    CREATE TABLE hooked (name TEXT, chain, PRIMARY KEY (name, chain)) WITHOUT ROWID;
    CREATE TABLE finished (files TEXT PRIMARY KEY, state TEXT, since INTEGER) WITHOUT ROWID;
"""
_LAST_BYTES = 2048
_IMPORTED, _HOOKED = b'"transcript_row":"', f'"source":"{HOOK_SOURCE}'.encode()


class Imported(NamedTuple):
    """The event that a row became."""

    event_id: str
    receipt_id: str
    blobs: str  # Their hashes, with spaces between.

    def is_purged(self, data_dir: DataDir) -> bool:
        return any(objects.find_unchecked(data_dir, each) is None for each in self.blobs.split())


class _Call(msgspec.Struct):
    call_id: str | None = None


class _Result(msgspec.Struct):
    content_blob: str | None = None


class _Unchecked(msgspec.Struct):
    event_id: str
    receipt_id: str
    transcript_row: str | None = None
    session_id: str | None = None
    content_blob: str | None = None
    client_call: _Call = msgspec.field(default_factory=_Call)
    execution_result: _Result | None = None


_decode = msgspec.json.Decoder(_Unchecked).decode


def short_hash(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


class Ledger:
    def __init__(self, data_dir: DataDir, database: sqlite3.Connection) -> None:
        self._data_dir, self._database = data_dir, database

    def imported(self, row: str) -> Imported | None:
        found = self._database.execute("SELECT event_id, receipt_id, blobs FROM rows WHERE name = ?", (row,)).fetchone()
        return found and Imported(*found)

    def is_hooked(self, session_or_call: str) -> bool:
        query = "SELECT 1 FROM hooked WHERE name = ?"
        return self._database.execute(query, (short_hash(session_or_call),)).fetchone() is not None

    def is_finished(self, paths: str, state: str, since: int) -> bool:
        """Whether these files were imported in this very state, from this time on or an earlier one."""
        query = "SELECT 1 FROM finished WHERE files = ? AND state = ? AND since <= ?"
        return self._database.execute(query, (short_hash(paths), state, since)).fetchone() is not None

    def note_finished(self, paths: str, state: str, since: int) -> None:
        """Only once their events are in the chain."""
        self._database.execute("REPLACE INTO finished VALUES (?, ?, ?)", (short_hash(paths), state, since))

    def catch_up(self) -> None:
        """With every chain. One is known by its first line, since a rotation changes its name."""
        present = {self.follow(name) for name in segment_names(self._data_dir)}
        with suppress(FileNotFoundError), open(self._data_dir.chain(IMPORTED_SEGMENT), "rb") as file:
            if previous_name(file.readline(MAX_EVENT_BYTES)):
                return  # A closed chain may have been archived, and what it holds must not be imported again.
        for (chain,) in self._database.execute("SELECT id FROM chains").fetchall():
            if chain not in present:
                self._forget(chain)
                self._database.execute("DELETE FROM chains WHERE id = ?", (chain,))

    def follow(self, segment: str) -> int | None:
        """Take in what one chain has gained. Returns our number for it, or None if it has no events."""
        with suppress(FileNotFoundError), open(self._data_dir.chain(segment), "rb") as file:
            if (first_line := file.readline(MAX_EVENT_BYTES)).endswith(b"\n"):
                return self._follow(file, blake2b(first_line).hexdigest())
        return None

    def commit(self) -> None:
        self._database.commit()

    def _follow(self, file: BinaryIO, first_line: str) -> int:
        execute = self._database.execute
        execute("INSERT OR IGNORE INTO chains VALUES (NULL, ?, 0, x'')", (first_line,))
        query = "SELECT id, size, last_bytes FROM chains WHERE first_line = ?"
        chain, size, last_bytes = execute(query, (first_line,)).fetchone()
        if os.pread(file.fileno(), len(last_bytes), size - len(last_bytes)) != last_bytes:  # As after a restore.
            self._forget(chain)
            size, last_bytes = 0, b""
        file.seek(size)
        while (line := file.readline(MAX_EVENT_BYTES)).endswith(b"\n"):
            size, last_bytes = size + len(line), line
            if _IMPORTED in line or _HOOKED in line:
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # `verify` names the damage.
                    self._take(_decode(line), chain)
        execute("UPDATE chains SET size = ?, last_bytes = ? WHERE id = ?", (size, last_bytes[-_LAST_BYTES:], chain))
        return int(chain)

    def _take(self, event: _Unchecked, chain: int) -> None:
        if event.transcript_row:
            blobs = (event.content_blob, event.execution_result.content_blob if event.execution_result else None)
            row = (event.transcript_row, chain, event.event_id, event.receipt_id, " ".join(filter(None, blobs)))
            self._database.execute("INSERT OR IGNORE INTO rows VALUES (?, ?, ?, ?, ?)", row)
            return
        for name in filter(None, (event.session_id, event.client_call.call_id)):
            self._database.execute("INSERT OR IGNORE INTO hooked VALUES (?, ?)", (short_hash(name), chain))

    def _forget(self, chain: int) -> None:
        self._database.execute("DELETE FROM rows WHERE chain = ?", (chain,))
        self._database.execute("DELETE FROM hooked WHERE chain = ?", (chain,))
        self._database.execute("DELETE FROM finished")


@contextmanager
def open_ledger(data_dir: DataDir, on_wait: Callable[[], None]) -> Iterator[Ledger]:
    """One import runs at a time. `on_wait` is called if this one must wait for another. Raises StorageError."""
    path = data_dir.path("imports", "ledger.sqlite")
    try:
        with open(files.open_private(data_dir.path("imports", "lock"), os.O_RDWR), "rb") as lock:
            if files.try_lock(lock.fileno()) is False:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            with closing(_connect(path)) as database:
                yield Ledger(data_dir, database)
    except OSError as error:
        raise files.storage_error("keep track of the import", error) from None
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise StorageError(f"cannot keep track of the import: {os.strerror(errno.ENOSPC)} ({path})") from None
        require_room(data_dir)  # On a disk that is out of inodes, SQLite only says that it cannot open the file.
        raise StorageError(f"cannot use {path}: {error}. It may be deleted, and is then built again") from None


def _connect(path: str) -> sqlite3.Connection:
    if not _is_sound(path):
        for stale in (path, f"{path}-journal"):
            with suppress(FileNotFoundError):
                os.unlink(stale)
        os.close(files.open_private(path, os.O_WRONLY))
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {_VERSION}; COMMIT;")
    database = sqlite3.connect(path)
    database.execute("PRAGMA cache_size = -16000")  # In KiB.
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # Or each look-up would take the file's lock anew.
    return database


def _is_sound(path: str) -> bool:
    if not os.path.exists(path):
        return False
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:
        found = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "quick_check(1)"))
        return tuple(found) == (_VERSION, "ok")
    return False
