"""Find content that no event names. A blob is stored before its event, and a kill or a full disk can come between."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from witseal.errors import StorageError
from witseal.store import files, objects
from witseal.store.chain import ChainLock
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.segments import previous_name, segment_names

_NAMED_OBJECT = re.compile(rb'"content_(?:blob|hash)":\s*"([0-9a-f]{64})')


@dataclass
class UnnamedBlobs:
    sizes: dict[str, int] = field(default_factory=dict)  # Of each blob by its hash, and of each draft by its path.
    drafts: list[str] = field(default_factory=list)  # Blobs that never got their name.
    missing_chain: str | None = None  # It may name any blob, so none is taken for unnamed.


def unnamed_blobs(data_dir: DataDir) -> UnnamedBlobs:
    """Those of every segment, since nothing says whose they were. Raises StorageError.

    A writer holds its segment's lock from before it stores a blob until the event is written. So a blob that was
    there before we passed through every lock, and is in no chain after that, will never be named.
    """
    try:
        drafts = objects.abandoned_drafts(data_dir)
        unnamed = UnnamedBlobs({path: os.path.getsize(path) for path in drafts}, drafts)
        hashes, chains = objects.stored_hashes(data_dir), segment_names(data_dir)
        for name in chains:
            if CLOSED_MARK not in name and os.path.exists(data_dir.head(name)):
                with ChainLock(data_dir, name):
                    pass
        for name in chains:
            unnamed.missing_chain = _drop_named(hashes, data_dir, name, chains) or unnamed.missing_chain
    except OSError as error:
        raise files.storage_error("look for content that no event names", error) from None
    if hashes and _closed(segment_names(data_dir)) != _closed(chains):
        raise StorageError("a segment was rotated while its content was being listed; run the purge again")
    found = {each: objects.find_unchecked(data_dir, each, even_torn=True) for each in hashes}
    sizes = {each: len(stored[1]) for each, stored in found.items() if stored and not is_pack(stored[1])}
    if not sizes:
        unnamed.missing_chain = None
    elif not unnamed.missing_chain:
        unnamed.sizes.update(sizes)
    return unnamed


def _closed(chains: list[str]) -> list[str]:
    return [name for name in chains if CLOSED_MARK in name]


def _drop_named(hashes: set[str], data_dir: DataDir, name: str, chains: list[str]) -> str | None:
    """Returns this chain or the one before it, if that is missing. Lines are not parsed, so a damaged one counts."""
    if not os.path.exists(data_dir.chain(name)):
        return None if os.path.exists(data_dir.v01_log(name)) else name
    with open(data_dir.chain(name), "rb") as file:
        previous = previous_name(file.readline())
        file.seek(0)
        for line in file:
            hashes.difference_update(map(bytes.decode, _NAMED_OBJECT.findall(line)))
    return None if previous in chains else previous


def is_pack(raw: bytes) -> bool:
    """Packs share the folder, and `verify` needs them, whatever an event calls its content."""
    with suppress(orjson.JSONDecodeError):
        return b'"pack_id"' in raw and isinstance(value := orjson.loads(raw), dict) and "pack_id" in value
    return False
