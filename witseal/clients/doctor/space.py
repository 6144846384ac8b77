"""What takes space in the data directory, and whether snapshots can be taken and restored."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rich.filesize import decimal

from witseal.audit.lines import read_record
from witseal.audit.records import content_at, stored_blobs
from witseal.clients.doctor.findings import Finding, Visit, passed, warned
from witseal.errors import EvidenceError, StorageError
from witseal.plurals import count
from witseal.settings import variables
from witseal.store import files
from witseal.store.reading import view_chain
from witseal.workspace.content_store import ContentStore
from witseal.workspace.states import WHY_UNSAVED, Held
from witseal.workspace.upkeep import has_snapshots

_MEASURED_FILES = 20_000
_READING_SECONDS = 1
_RECENT_EVENTS = 200
_FAILED_TO_SAVE = ("no file was watched: ", "nothing of this can be undone: ", "some content was not saved: ")


def check_space(visit: Visit) -> Iterator[Finding]:
    data_dir, config = visit.data_dir, visit.config
    if not os.path.isdir(data_dir.root):
        return
    chains = sum(_bytes_in(data_dir.path(name)) for name in ("chains", "events", "checkpoints", "set-aside"))
    yield passed("space", f"chains {decimal(chains)}; to archive them, `segment rotate` and move the closed chain away")
    if config.retention_length:
        advice = f"what is older than {config.retention} is purged daily"
    else:
        advice = "kept until `purge --older-than 30d`, or set `retention` in config.toml"
    yield passed("space", f"content {_size_of_content(data_dir.path('objects'))}; {advice}")
    taken, limits = decimal(_bytes_in(data_dir.snapshots())), config.snapshots
    yield passed(
        "space",
        f"snapshots {taken} of at most {decimal(limits.max_bytes)}, kept for {limits.max_age}; "
        "[snapshots] in config.toml sets both",
    )
    if index := _bytes_in(data_dir.path("index")):
        yield passed("space", f"index {decimal(index)}; `index/` may be deleted, and the next search builds it again")


def check_snapshots(visit: Visit) -> Iterator[Finding]:
    key = visit.data_dir.path("keys", "snapshots.key")
    removal = f"rm -rf {shlex.quote(visit.data_dir.snapshots())} {shlex.quote(key)}"
    start_anew = (
        f"restore them from a backup, or give up undoing earlier actions: `witseal recorder stop`, then {removal}"
    )
    summary = "none is saved yet"
    if has_snapshots(visit.data_dir):
        try:
            if not os.path.exists(key):  # Opening the store would make a new one.
                raise StorageError(f"their key {key} is gone")
            summary = _read_saved(visit)
        except (EvidenceError, StorageError) as error:
            yield warned("snapshots", f"they cannot be restored: {error}", start_anew)
            return
    if not visit.config.snapshots.enabled or visit.user.environment.get(variables.SNAPSHOTS) == "off":
        yield passed("snapshots", "they are turned off, so new actions cannot be undone")
    elif why := _latest_failure(visit):
        fix = "correct what that names, or free some space; the next action that writes tries again"
        yield warned("snapshots", f"the latest was not taken in full: {why}", fix)
    else:
        yield passed("snapshots", summary)


def _read_saved(visit: Visit) -> str:
    """Decrypt and check as many as a moment allows, the newest first. Raises EvidenceError or StorageError."""
    deadline, read = time.monotonic() + _READING_SECONDS, 0
    with ContentStore(visit.data_dir) as store:
        addresses = store.unused_since(float("inf"))
        while read < len(addresses) and time.monotonic() < deadline:
            read += 1
            store.get_at(addresses[-read])
    saved = count(len(addresses), "saved item")
    return (
        f"{saved}, all intact" if read == len(addresses) else f"{saved}; the newest {read:,} were read, and are intact"
    )


def _latest_failure(visit: Visit) -> str | None:
    """Why the files were not saved around the latest action that was to have a snapshot."""
    with view_chain(visit.data_dir, visit.segment) as chain, suppress(EvidenceError):
        for line in islice(chain.lines_backward(), _RECENT_EVENTS):
            action = read_record(line, 0).action
            if action is None or action.effects is None or action.execution_result is None:
                continue
            content = content_at(action.effects_blob, stored_blobs(visit.data_dir))
            if not (content and (effects := content.effects)):
                return None
            no_room = [file.unsaved for file in effects.files if file.unsaved == WHY_UNSAVED[Held.NO_ROOM]]
            return next(iter([*(each for each in effects.limits if each.startswith(_FAILED_TO_SAVE)), *no_room]), None)
    return None


def _size_of_content(folder: str) -> str:
    """Objects are spread evenly over their folders, so of very many a sample is measured."""
    names, sizes, measured = files.names_in(folder), list[int](), 0
    while measured < len(names) and len(sizes) < _MEASURED_FILES:
        sizes += _sizes_in(f"{folder}/{names[measured]}")
        measured += 1
    return decimal(sum(sizes)) if measured == len(names) else f"about {decimal(sum(sizes) * len(names) // measured)}"


def _bytes_in(folder: str) -> int:
    return sum(_sizes_in(folder))


def _sizes_in(folder: str) -> Iterator[int]:
    """What each file takes on the disk."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                yield os.lstat(f"{parent}/{name}").st_blocks * 512
