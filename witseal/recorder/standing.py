"""Standing grants: answers that a person has given to every later question of a kind.

Each is on the chain, and in force while it is `approvals/standing/<keyed digest of its content>.json`, so that one
which is edited, or copied from another machine, is void. Every function raises StorageError.
"""

import os
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from witseal.errors import InputError
from witseal.evidence.events import REVOKED
from witseal.evidence.typed.actions import Principal
from witseal.evidence.typed.admin_events import Grant, GrantEvent
from witseal.policy.kinds import covers
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.questions import Question
from witseal.store import files
from witseal.store.chain import UNPLACED
from witseal.store.digests import keyed_digest
from witseal.store.layout import DataDir

SESSION_SECONDS = 7 * 86_400  # A session can be resumed, so its end is not known.

Record = Callable[[GrantEvent], GrantEvent]


class Standing(msgspec.Struct, frozen=True):
    grant: Grant
    granted_at: str
    segment: str  # Whose chain has it.

    def as_json(self) -> dict[str, Any]:
        return {**self.grant.as_json(), "granted_at": self.granted_at, "segment": self.segment}


def in_force(data_dir: DataDir) -> list[Standing]:
    """Oldest first."""
    lasting = (each for each in _read_all(data_dir).values() if not _has_lapsed(each))
    return sorted(lasting, key=lambda each: each.granted_at)


def covering(data_dir: DataDir, question: Question) -> list[Standing]:
    """The grants that answer a question, oldest first. Empty unless they answer every rule about every part."""
    grants = in_force(data_dir)
    if not (grants and question.asked):
        return []
    here = [
        each
        for each in grants
        if each.grant.session_id in (None, question.session)
        and (each.grant.workspace is None or each.grant.workspace == question.workspace)
    ]
    used = set()
    for asked, rule in question.asked:
        fitting = (each for each in here if rule in each.grant.rules)
        if not (found := next((each for each in fitting if any(covers(k, asked) for k in each.grant.kinds)), None)):
            return []
        used.add(found.grant.grant_id)
    return [each for each in here if each.grant.grant_id in used]


def make(data_dir: DataDir, segment: str, grant: Grant, record: Record) -> Standing:
    """Make a standing grant. It is recorded on the chain before it comes into force."""
    standing = Standing(grant, record(GrantEvent(**UNPLACED, grant=grant)).timestamp, segment)
    content = msgspec.json.encode(standing)
    for path, earlier in _read_all(data_dir).items():
        if _has_lapsed(earlier):
            _remove(path)
    try:
        files.write_whole(f"{_folder(data_dir)}/{_name_of(data_dir, content)}", content)
        files.sync_folder(_folder(data_dir))
    except OSError as error:
        raise files.storage_error("keep the standing grant", error) from None
    return standing


def revoke(data_dir: DataDir, grant_id: str, principal: Principal, record_in: Callable[[str], Record]) -> Grant:
    """It is out of force before the chain says so, in the segment that has the grant. Raises InputError."""
    for path, standing in _read_all(data_dir).items():
        if standing.grant.grant_id == grant_id and _remove(path):
            revoked = replace(standing.grant, state=REVOKED, principal=with_escaped_bytes(principal))
            record_in(standing.segment)(GrantEvent(**UNPLACED, grant=revoked))
            return revoked
    raise InputError(f"there is no standing grant {grant_id} in {data_dir.root}; `witseal approvals list` shows them")


def _folder(data_dir: DataDir) -> str:
    return data_dir.path("approvals", "standing")


def _name_of(data_dir: DataDir, content: bytes) -> str:
    return f"{keyed_digest(data_dir, ['standing grant', content.hex()])}.json"


def _read_all(data_dir: DataDir) -> dict[str, Standing]:
    found = {}
    try:
        for name in files.names_in(_folder(data_dir)):
            content = files.read_if_present(path := f"{_folder(data_dir)}/{name}")
            if content and name == _name_of(data_dir, content):
                found[path] = msgspec.json.decode(content, type=Standing)
    except OSError as error:
        raise files.storage_error("read the standing grants", error) from None
    return found


def _has_lapsed(standing: Standing) -> bool:
    age = time.time() - datetime.fromisoformat(standing.granted_at).timestamp()
    return standing.grant.scope == "session" and abs(age) > SESSION_SECONDS


def _remove(path: str) -> bool:
    """False if someone else was first."""
    try:
        os.unlink(path)
        files.sync_folder(os.path.dirname(path))
    except FileNotFoundError:
        return False
    except OSError as error:
        raise files.storage_error("revoke the standing grant", error) from None
    return True
