"""Carry out a purge: record it, and remove what its plan names. No event is changed, so the chain still verifies."""

import re
from contextlib import ExitStack

import msgspec

from witseal.audit.follow import chains_of
from witseal.audit.index.databases import SharedFile
from witseal.audit.index.forgetting import forgetting
from witseal.errors import InputError
from witseal.evidence.canonical import canonical, escape_bytes
from witseal.evidence.typed.actions import Principal
from witseal.evidence.typed.admin_events import Purge, PurgeEvent
from witseal.recorder.caller import plain_caller
from witseal.recorder.recorder import Recorder
from witseal.redaction import MARKER, Redactor
from witseal.redaction.names import is_memorable
from witseal.sealing.purge import PurgePlan, stored_bytes
from witseal.settings.settings import Settings
from witseal.store import files, objects
from witseal.store.chain import UNPLACED
from witseal.workspace.content_store import ContentStore

MAX_REASON_CHARACTERS = 1024
RETENTION = Principal(type="setting", identifier="retention")

_PUNCTUATION = "\"'`.,;:()<>[]"
_OUR_OWN_MEMBERS = rb'"(?:salt|content_hash|total_bytes)":"?\w+'


def carry_out(settings: Settings, plan: PurgePlan, reason: str | None) -> PurgeEvent | None:
    """The event that records it, or None if there was nothing to remove. Raises InputError or StorageError.

    The record comes first, so nothing goes unrecorded. If a purge is interrupted, the same purge finishes it.
    """
    if reason and len(reason) > MAX_REASON_CHARACTERS:
        raise InputError(f"--reason is longer than {MAX_REASON_CHARACTERS} characters")
    if plan.is_empty and "before" in plan.scope:
        return None
    caller = plain_caller(settings)
    reason = _recordable(reason, plan, caller.redactor()) if reason else None
    try:
        with ExitStack() as held:
            # An index goes whole, which is sure whatever state it is in. Also if the blob went by other means.
            for name in chains_of(plan.data_dir, plan.segment):
                held.enter_context(SharedFile(plan.data_dir, name).discarded())
            return _record_and_remove(settings, plan, caller.person(), reason)
    except OSError as error:
        raise files.storage_error("purge", error) from None


def carry_out_retention(settings: Settings, plan: PurgePlan) -> PurgeEvent | None:
    """As `carry_out`, but the segment's index is kept, less what is purged. Raises InputError or StorageError."""
    if plan.is_empty and not plan.positions:
        return None
    try:
        with ExitStack() as held:
            for name in chains_of(plan.data_dir, plan.segment)[:-1]:
                held.enter_context(SharedFile(plan.data_dir, name).discarded())
            held.enter_context(forgetting(plan.data_dir, plan.segment, plan.positions, plan.sizes.keys()))
            return _record_and_remove(
                settings, plan, RETENTION, f"config.toml keeps it for {settings.config.retention}"
            )
    except OSError as error:
        raise files.storage_error("purge", error) from None


def _record_and_remove(
    settings: Settings, plan: PurgePlan, principal: Principal, reason: str | None
) -> PurgeEvent | None:
    if plan.is_empty:
        return None
    data_dir = plan.data_dir
    recorder = Recorder(Settings(data_dir.root, plan.segment, settings.environment))
    purge = msgspec.convert({**plan.summary, "principal": principal, "reason": reason}, Purge)
    event = recorder.note(plain_caller(settings), PurgeEvent(**UNPLACED, purge=purge))
    objects.remove(data_dir, plan.sizes.keys() - plan.unnamed.drafts)
    for path in plan.unnamed.drafts:
        files.remove_if_abandoned(path)
    if plan.snapshots.addresses:
        with ContentStore(data_dir) as store:
            # A list of changes goes last, so that a purge that is interrupted can still find the rest.
            store.remove(sorted(plan.snapshots.addresses, key=plan.snapshots.lists.__contains__))
    return event


def _recordable(reason: str, plan: PurgePlan, redactor: Redactor) -> str:
    """A reason may quote the very secret that is being removed, so what it shares with that content is hidden."""
    words = {word.strip(_PUNCTUATION) for word in re.split(r"[\s=]+", reason)}
    suspects = {word for word in words if len(word) > 3 and (word.isdigit() or is_memorable(word, shortest_word=11))}
    quoted = set()
    for content_hash in plan.sizes if suspects else ():
        raw = re.sub(_OUR_OWN_MEMBERS, b"", stored_bytes(plan.data_dir, content_hash) or b"")
        quoted |= {word for word in suspects if canonical(escape_bytes(word))[1:-1] in raw}
    for word in sorted(quoted, key=len, reverse=True):
        reason = reason.replace(word, MARKER)
    return redactor.wary().text(reason)
