"""The content of snapshots: one SQLite file of compressed, encrypted chunks, each kept once.

Content is asked for by its SHA-256, and filed under a keyed digest of that: its address. So the file confirms no
guess without the key, and an event may hold an address. What is read is checked against its address.

Content that has not been used for the longest time is removed first. Each removal raises the `generation`, which
tells whoever remembers that something was saved to look again.
"""

import errno
import os
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b, sha256
from typing import Self

from witseal.errors import EvidenceError, StorageError
from witseal.store import files
from witseal.store.digests import local_key
from witseal.store.layout import DataDir
from witseal.workspace import chunks

_SCHEMA = """
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS contents (address BLOB PRIMARY KEY, used_at INTEGER, chunk_ids BLOB);
    CREATE INDEX IF NOT EXISTS contents_by_use ON contents (used_at);
    CREATE TABLE IF NOT EXISTS chunks (id BLOB PRIMARY KEY, uses INTEGER, row INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS sealed (data BLOB);
    CREATE TABLE IF NOT EXISTS generation AS SELECT random() / 2 AS number;
    PRAGMA user_version = 1;
    COMMIT;
"""
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 1048576;"
_ID_BYTES = 16
_NONCE_BYTES = 12
_WAIT_SECONDS = 1.0
_UNWRITTEN_BYTES = 2**23
_REMOVED_AT_ONCE = 200  # Few enough that an action hardly waits for the lock.


def store_path(data_dir: DataDir) -> str:
    return f"{data_dir.snapshots()}/content.db"


class ContentStore:
    """For one thread. What is `put` is kept only after `flush`. Methods raise StorageError."""

    def __init__(self, data_dir: DataDir) -> None:
        # It takes as long to load as Python does to start, and an action that only reads needs no store.
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._path, self._wrong_seal = store_path(data_dir), InvalidTag
        key = local_key(data_dir.path("keys", "snapshots.key"), "snapshot key", "every snapshot")
        self._cipher, self._naming_key = AESGCM(_derived(key, b"encrypt")), _derived(key, b"name")
        self._unwritten: dict[bytes, bytes] = {}
        self._unwritten_bytes = 0
        self._used: set[bytes] = set()
        with self._explained():
            if not os.path.exists(self._path):  # Closing any descriptor of it would drop this process's locks.
                os.close(files.open_private(self._path, os.O_RDWR))
            self._file = os.stat(self._path)
            self._db = sqlite3.connect(self._path, timeout=_WAIT_SECONDS, isolation_level=None)
            self._db.text_factory = bytes
            if not self._number("PRAGMA user_version"):
                self._create()
            self._db.executescript(_SETTINGS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def is_in_place(self) -> bool:
        """False once someone has removed or replaced the file."""
        try:
            return os.path.samestat(self._file, os.stat(self._path))
        except OSError:
            return False

    def generation(self) -> int:
        return self._number("SELECT number FROM generation")

    def total_bytes(self) -> int:
        pages = self._number("PRAGMA page_count") - self._number("PRAGMA freelist_count")
        return pages * self._number("PRAGMA page_size")

    def address_of(self, digest: bytes) -> bytes:
        return blake2b(digest, key=self._naming_key, digest_size=20, person=b"content").digest()

    def put(self, content: bytes, digest: bytes) -> None:
        """`digest` is its SHA-256."""
        self._unwritten[self.address_of(digest)] = content
        self._unwritten_bytes += len(content)
        if self._unwritten_bytes > _UNWRITTEN_BYTES:
            self.flush()

    def keep(self, digest: bytes) -> bool:
        """Whether it is here. If so, it counts as used now."""
        address = self.address_of(digest)
        if is_here := address in self._unwritten or self._chunk_ids(address) is not None:
            self._used.add(address)
        return is_here

    def flush(self) -> None:
        unwritten, used, now = self._unwritten, self._used, int(time.time())
        self._unwritten, self._unwritten_bytes, self._used = {}, 0, set()
        if unwritten or used:
            with self._transaction():
                for address, content in unwritten.items():
                    if self._chunk_ids(address) is None:
                        ids = b"".join(map(self._add_chunk, chunks.split(content)))
                        self._db.execute("INSERT INTO contents VALUES (?, ?, ?)", (address, now, ids))
                    else:
                        used.add(address)
                self._db.executemany("UPDATE contents SET used_at = ? WHERE address = ?", ((now, a) for a in used))

    def get(self, digest: bytes) -> bytes | None:
        """None if it has expired or was purged. Raises EvidenceError if it was changed."""
        return self.get_at(self.address_of(digest))

    def get_at(self, address: bytes) -> bytes | None:
        if address in self._unwritten:
            return self._unwritten[address]
        with self._transaction("BEGIN"):
            if (ids := self._chunk_ids(address)) is None:
                return None
            content = b"".join(map(self._read_chunk, _each_id(ids)))
        if self.address_of(sha256(content).digest()) != address:
            raise self._was_changed()
        return content

    def unused_since(self, seconds: float, most: int = -1) -> list[bytes]:
        """The addresses of what was last used before that time, the oldest first."""
        query = "SELECT address FROM contents WHERE used_at < ? ORDER BY used_at LIMIT ?"
        with self._explained():
            return [address for (address,) in self._db.execute(query, (seconds, most))]

    def remove(self, addresses: Iterable[bytes]) -> None:
        """Remove content for good: the database's pages are overwritten."""
        waiting = list(addresses)
        for start in range(0, len(waiting), _REMOVED_AT_ONCE):
            with self._transaction():
                for address in waiting[start : start + _REMOVED_AT_ONCE]:
                    self._release_chunks(self._chunk_ids(address) or b"")
                    self._db.execute("DELETE FROM contents WHERE address = ?", (address,))
                self._db.execute("UPDATE generation SET number = number + 1")
        if waiting:
            with self._explained():
                self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def seal(self, plain: bytes, purpose: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, purpose)

    def unseal(self, sealed: bytes, purpose: bytes) -> bytes | None:
        """None if it is torn, was changed, or has another key or purpose."""
        with suppress(self._wrong_seal, ValueError):
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], purpose)
        return None

    def _create(self) -> None:
        # SQLite does not wait for the lock when it changes the journal mode, so first users take turns.
        fd = files.open_private(f"{self._path}.lock", os.O_RDWR)
        try:
            files.lock(fd)
            self._db.executescript(_SCHEMA)
        finally:
            os.close(fd)

    def _chunk_ids(self, address: bytes) -> bytes | None:
        try:
            row = self._db.execute("SELECT chunk_ids FROM contents WHERE address = ?", (address,)).fetchone()
        except sqlite3.Error as error:
            raise self._failure(error) from None
        return bytes(row[0]) if row else None

    def _add_chunk(self, chunk: bytes) -> bytes:
        name = blake2b(chunk, key=self._naming_key, digest_size=_ID_BYTES, person=b"chunk").digest()
        if not self._db.execute("UPDATE chunks SET uses = uses + 1 WHERE id = ?", (name,)).rowcount:
            row = self._db.execute("INSERT INTO sealed VALUES (?)", (self.seal(zlib.compress(chunk, 1), name),))
            self._db.execute("INSERT INTO chunks VALUES (?, 1, ?)", (name, row.lastrowid))
        return name

    def _read_chunk(self, name: bytes) -> bytes:
        query = "SELECT data FROM chunks JOIN sealed ON sealed.rowid = row WHERE id = ?"
        row = self._db.execute(query, (name,)).fetchone()
        if row is None or (compressed := self.unseal(row[0], name)) is None:
            raise self._was_changed()
        return zlib.decompress(compressed)

    def _release_chunks(self, ids: bytes) -> None:
        for name, times in Counter(_each_id(ids)).items():
            self._db.execute("UPDATE chunks SET uses = uses - ? WHERE id = ?", (times, name))
            self._db.execute(
                "DELETE FROM sealed WHERE rowid = (SELECT row FROM chunks WHERE id = ? AND uses < 1)", (name,)
            )
            self._db.execute("DELETE FROM chunks WHERE id = ? AND uses < 1", (name,))

    def _number(self, query: str) -> int:
        with self._explained():
            return int(self._db.execute(query).fetchone()[0])

    @contextmanager
    def _transaction(self, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        with self._explained():
            self._db.execute(begin)
            with self._db:
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise files.storage_error("use the snapshots", error) from None
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: sqlite3.Error) -> StorageError:
        is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        return StorageError(
            f"cannot use the snapshots: {os.strerror(errno.ENOSPC) if is_full else error} ({self._path})"
        )

    def _was_changed(self) -> EvidenceError:
        return EvidenceError(f"saved content in {self._path} does not match its digest, so it was changed")


def _derived(key: bytes, purpose: bytes) -> bytes:
    return blake2b(key=key, digest_size=32, person=purpose).digest()


def _each_id(ids: bytes) -> list[bytes]:
    return [ids[start : start + _ID_BYTES] for start in range(0, len(ids), _ID_BYTES)]
