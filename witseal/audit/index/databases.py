"""Where an index is kept: in the data directory, or in a private file that ends with the process."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Protocol

from sqlalchemy import Connection, Engine, NullPool, StaticPool, create_engine

from witseal.audit import index_file
from witseal.store import files
from witseal.store.layout import DataDir

_CACHE_KIB = 32_000


class Database(Protocol):
    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(self, *, afresh: bool = False) -> AbstractContextManager[Connection]:
        """With no other writer. The caller commits. `afresh` first discards all that there is."""


def _connect(target: str) -> sqlite3.Connection:
    connection = sqlite3.connect(target, check_same_thread=False)
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    connection.execute("PRAGMA secure_delete = ON")  # Else purged text would linger in free pages.
    return connection


class SharedFile:
    """Readers share a lock that a writer holds alone, and no connection outlasts it.

    So there is no write-ahead log, and deleting the file leaves nothing of it in use. Raises OSError.
    """

    def __init__(self, data_dir: DataDir, segment: str) -> None:
        self.path = index_file.index_path(data_dir, segment)
        self._lock_path = index_file.lock_path(data_dir, segment)
        self._engine = create_engine("sqlite://", creator=self._open, poolclass=NullPool)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._locked(fcntl.LOCK_SH), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, *, afresh: bool = False) -> Iterator[Connection]:
        with self._locked(fcntl.LOCK_EX), self.connected(afresh=afresh) as connection:
            yield connection

    @contextmanager
    def if_unused(self) -> Iterator[bool]:
        """Take the writer's lock without waiting. Gives False if another has the lock, or there is no index."""
        with ExitStack() as held:
            try:
                held.enter_context(self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB))
                is_ours = os.path.exists(self.path)
            except BlockingIOError:
                is_ours = False
            yield is_ours

    def connected(self, *, afresh: bool) -> Connection:
        """Open the index for writing. The caller must hold the writer's lock."""
        if afresh:
            self.delete()
        return self._engine.connect()

    def kept_from_others(self) -> AbstractContextManager[None]:
        """Take the writer's lock."""
        return self._locked(fcntl.LOCK_EX)

    @contextmanager
    def discarded(self) -> Iterator[None]:
        """Delete the index, and keep anyone from building it again meanwhile."""
        with self._locked(fcntl.LOCK_EX):
            self.delete()
            yield

    def _open(self) -> sqlite3.Connection:
        if not os.path.exists(self.path):
            os.close(files.open_private(self.path, os.O_RDONLY))  # SQLite would let others read it.
        return _connect(self.path)

    def delete(self) -> None:
        """Delete the index's files. The caller must hold the writer's lock."""
        for suffix in ("-journal", "-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.unlink(self.path + suffix)

    @contextmanager
    def _locked(self, kind: int) -> Iterator[None]:
        fd = files.open_private(self._lock_path, os.O_RDWR if kind & fcntl.LOCK_EX else os.O_RDONLY)
        try:
            fcntl.flock(fd, kind)  # With no time limit: a first index of a long chain takes a while.
            yield
        finally:
            os.close(fd)


def private_engine() -> Engine:
    """SQLite keeps a database with no name in memory, and spills it to a file that it has already unlinked."""
    return create_engine("sqlite://", creator=lambda: _connect(""), poolclass=StaticPool)


class PrivateFile:
    def __init__(self) -> None:
        self._engine, self._lock = private_engine(), threading.RLock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._lock, self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, *, afresh: bool = False) -> Iterator[Connection]:
        with self._lock:
            if afresh:
                self.close()
            with self._engine.connect() as connection:
                yield connection

    def close(self) -> None:
        self._engine.dispose()
