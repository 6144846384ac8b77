"""The time-stamped checkpoints of one chain, in `stamped/` beside its other checkpoints.

Each file is a checkpoint with one time stamp, and is named `<size>-<time>-<authority>`. The last of each hour is kept
for good, so the time by which an event is known to have existed is never more than an hour past its first stamp.
"""

import os
import re
from bisect import bisect_right
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from witseal.errors import EvidenceError
from witseal.evidence.checkpoint import Checkpoint, parse_saved_checkpoints
from witseal.store import files
from witseal.store.checkpoints import KeptCheckpoints

MOST_SHOWN = 32  # Of each authority, in one export or verification. A stamp has a few kilobytes.
_HOUR_SECONDS = 3600


class Stamped(NamedTuple):
    size: int
    at: int  # Seconds since 1970.
    authority: str


def listed(kept: KeptCheckpoints) -> dict[str, list[Stamped]]:
    """By authority, smallest first. Raises StorageError."""
    try:
        names = files.names_in(os.path.join(kept.folder, "stamped"))
    except OSError as error:
        raise files.storage_error("list the time stamps", error) from None
    found: dict[str, list[Stamped]] = {}
    for name in filter(None, (re.fullmatch(r"([0-9]{1,18})-([0-9]{1,11})-([0-9a-f]+)", each) for each in names)):
        found.setdefault(name[3], []).append(Stamped(int(name[1]), int(name[2]), name[3]))
    return {authority: sorted(each) for authority, each in found.items()}


def add(kept: KeptCheckpoints, checkpoint: Checkpoint, at: int, authority: str) -> None:
    """Only the holder of the sending lock may. Raises StorageError."""
    before = listed(kept).get(authority, [])
    path = _path(kept, Stamped(checkpoint.size, at, authority))
    files.write_whole(path, str(checkpoint).encode())
    files.sync_folder(os.path.dirname(path))
    # The one before stays until the next comes, since an export that is under way may be about to read it.
    for older, newer in pairwise(before):
        if older.at // _HOUR_SECONDS == newer.at // _HOUR_SECONDS:
            with suppress(OSError):
                os.unlink(_path(kept, older))


def covering(kept: KeptCheckpoints, sequences: range = range(2**62)) -> list[Checkpoint]:
    """Of each authority, the first that covers the first event, the first that covers the last, and some between.

    No signature is checked. Raises EvidenceError or StorageError.
    """
    found = []
    for stamped in listed(kept).values():
        sizes = [each.size for each in stamped]
        wanted = stamped[bisect_right(sizes, sequences.start) : bisect_right(sizes, sequences.stop - 1) + 1]
        places = {step * (len(wanted) - 1) // (MOST_SHOWN - 1) for step in range(MOST_SHOWN)} if wanted else set()
        found += [checkpoint for place in sorted(places) for checkpoint in _read(_path(kept, wanted[place]))]
    return found


def with_stamps(kept: KeptCheckpoints, checkpoint: Checkpoint) -> Checkpoint:
    same = (
        each for each in covering(kept, range(checkpoint.size - 1, checkpoint.size)) if each.text == checkpoint.text
    )
    for each in same:
        checkpoint = checkpoint.with_signatures(each.signatures)
    return checkpoint


def _path(kept: KeptCheckpoints, stamped: Stamped) -> str:
    return os.path.join(kept.folder, "stamped", "-".join(map(str, stamped)))


def _read(path: str) -> list[Checkpoint]:
    try:
        raw = files.read_if_present(path)
        return [] if raw is None else parse_saved_checkpoints(raw)
    except OSError as error:
        raise files.storage_error("read a time stamp", error) from None
    except EvidenceError as error:
        raise EvidenceError(f"the time-stamped checkpoint {path} is damaged: {error}") from None
