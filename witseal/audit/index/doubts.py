"""What could not be read as it should be when it was indexed.

The index leaves out a damaged line and the text of a changed blob. If either is put right later, nothing at the
chain's end shows it, so each is remembered and looked at again whenever the index is opened.
"""

from typing import Any

from sqlalchemy import Connection, func, insert, select

from witseal.audit.index.schema import doubts
from witseal.audit.lines import Cursor, Lines
from witseal.errors import EvidenceError

_MOST = 200  # Whoever restores the files restores these too.
_OF_A_BLOB = -1  # In place of a position. The fingerprint is then the blob's hash.


class Doubts:
    def __init__(self, chain: Lines) -> None:
        self._chain, self._new = chain, dict[Cursor, None]()

    def about_line(self, position: int, line: bytes) -> None:
        self._add(Cursor.of(position, line))

    def blob(self, content_hash: str) -> Any:
        """Read a blob from the chain, and remember it if it does not match its hash."""
        try:
            return self._chain.blob(content_hash)
        except EvidenceError:
            self._add(Cursor(_OF_A_BLOB, content_hash))
            raise

    def store(self, connection: Connection) -> None:
        if self._new and (connection.scalar(select(func.count()).select_from(doubts)) or 0) < _MOST:
            connection.execute(insert(doubts), [each._asdict() for each in self._new])
        self._new.clear()

    def _add(self, doubt: Cursor) -> None:
        if len(self._new) < _MOST:
            self._new[doubt] = None


def has_any_changed(connection: Connection, chain: Lines) -> bool:
    return any(_has_changed(Cursor(*row), chain) for row in connection.execute(select(doubts)))


def _has_changed(doubt: Cursor, chain: Lines) -> bool:
    if doubt.position != _OF_A_BLOB:
        return not (isinstance(doubt.position, int) and doubt.is_on(chain))
    try:
        chain.blob(str(doubt.fingerprint))
    except EvidenceError:
        return False
    return True
