"""Find an id that is used twice, among more ids than fit in memory."""

import os
import weakref
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile

from witseal.streaming.spool import Spool

BATCH = 2**16
_BUCKET_STARTS = range(-(2**63), 2**63 + 1, 2**56)
_HASH_BYTES = 8
_BYTES_IN_MEMORY = 2**20


class UniqueIds:
    """Append ids to `waiting`, and call `flush` when it holds a BATCH.

    The hashes of each batch are sorted and set aside, so one bucket of all batches can be compared at a time. The ids
    themselves are read again only if two hashes are equal.
    """

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self._ids = Spool()
        self._hashes = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._bucket_offsets: list[array[int]] = []  # For each batch.
        weakref.finalize(self, self._hashes.close)

    def flush(self) -> None:
        hashes, start = sorted(map(hash, self.waiting)), self._hashes.seek(0, os.SEEK_END)
        self._hashes.write(array("q", hashes).tobytes())
        self._bucket_offsets.append(
            array("q", (start + _HASH_BYTES * bisect_left(hashes, at) for at in _BUCKET_STARTS))
        )
        self._ids.extend(self.waiting)
        self.waiting.clear()

    def first_repeat(self) -> tuple[int, str] | None:
        """The position and text of an id that repeats an earlier one: the first, unless there are very many."""
        if not self._bucket_offsets and len(set(self.waiting)) == len(self.waiting):
            return None
        self.flush()
        suspects, seen = self._repeated_hashes(), set()
        for position, each in enumerate(self._ids if suspects else ()):
            if hash(each) in suspects:
                if each in seen:
                    return position, each
                seen.add(each)
        return None

    def among(self, wanted: Collection[str]) -> Iterator[str]:
        """The ids that were added and are in `wanted`."""
        for ids in (self._ids, self.waiting) if wanted else ():
            yield from filter(wanted.__contains__, ids)

    def _repeated_hashes(self) -> set[int]:
        repeated: set[int] = set()
        for bucket in range(len(_BUCKET_STARTS) - 1):
            hashes = array("q")
            for offsets in self._bucket_offsets:
                self._hashes.seek(offsets[bucket])
                hashes.frombytes(self._hashes.read(offsets[bucket + 1] - offsets[bucket]))
            if len(set(hashes)) < len(hashes):
                repeated.update(one for one, other in pairwise(sorted(hashes)) if one == other)
            if len(repeated) > BATCH:
                break  # One repeat is enough for a verdict, and memory must stay flat.
        return repeated
