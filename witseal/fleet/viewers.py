"""Who may open the dashboard, by name. A token is shown once, and only a digest of it is stored.

The digest is of the cookie that the token is traded for, so one look-up checks either, and it gives away neither.
"""

import re
import secrets
from collections.abc import Iterator
from datetime import timedelta
from hashlib import sha256
from typing import TypedDict

from sqlalchemy import Connection, Engine, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from witseal.audit.records import storable
from witseal.dashboard.guard import cookie_for
from witseal.errors import InputError
from witseal.fleet import database
from witseal.fleet.incidents import iso
from witseal.fleet.tables import viewers

_NAME = re.compile(r"\w[\w.@+-]{0,99}")
_USE_NOTED_EVERY = timedelta(minutes=1)  # An open page asks every second or two.
_is_valid = viewers.c.revoked_at.is_(None)


class ViewerSummary(TypedDict):
    """A viewer, as `fleet viewers list --json` prints it."""

    name: str
    state: str
    added_at: str
    used_at: str | None
    revoked_at: str | None


def add(db: Connection, name: str) -> str:
    """Returns the new token. Raises InputError."""
    if not _NAME.fullmatch(name):
        raise InputError("a viewer's name is up to 100 letters, digits and the marks . _ @ + -, with no mark first")
    token = secrets.token_hex(24)
    new = insert(viewers).values(name=name, digest=_digest(cookie_for(token))).on_conflict_do_nothing()
    if db.scalar(new.returning(viewers.c.name)) is None:
        raise InputError(f"{name} has a token already: `witseal fleet viewers revoke {name}` ends it")
    return token


def revoke(db: Connection, name: str) -> None:
    """Raises InputError."""
    ended = update(viewers).where(viewers.c.name == storable(name), _is_valid).values(revoked_at=func.now())
    if not db.execute(ended).rowcount:
        raise InputError(f"no viewer {name!r} has a token; `witseal fleet viewers list` shows who has")


def listed(db: Connection) -> Iterator[ViewerSummary]:
    for row in db.execute(select(viewers).order_by(viewers.c.name, viewers.c.added_at)):
        yield ViewerSummary(
            name=row.name,
            state="revoked" if row.revoked_at else "valid",
            added_at=iso(row.added_at),
            used_at=row.used_at and iso(row.used_at),
            revoked_at=row.revoked_at and iso(row.revoked_at),
        )


def were_ever_named(db: Connection) -> bool:
    return bool(db.scalar(select(exists().select_from(viewers))))


def admits(engine: Engine, cookie: str) -> bool:
    """Asked at every request, so a revocation holds at once and at every collector. Raises StorageError."""
    own = viewers.c.digest == _digest(cookie)
    with database.explained(), database.writing(engine) as db:
        is_noted = func.coalesce(viewers.c.used_at > func.now() - _USE_NOTED_EVERY, False)
        found = db.scalar(select(is_noted).where(own, _is_valid))
        if found is False:
            db.execute(update(viewers).where(own).values(used_at=func.now()))
    return found is not None


def _digest(cookie: str) -> bytes:
    return sha256(cookie.encode()).digest()
