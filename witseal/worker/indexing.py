"""The job that keeps search indexes current, so that a search has little to catch up on.

It never makes an index. Only a search does, so a user who never searches spends neither time nor disk on one, and an
index that a purge or a person deleted stays deleted.
"""

import shutil
from contextlib import closing
from itertools import islice

from witseal.audit import index_file
from witseal.audit.closed_chains import Chains
from witseal.audit.lines import SegmentLines
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

# A search catches up on fewer in less time than it takes to load the index's code here.
_EVENTS_WORTH_A_RUN = 500
# A reader, a purge or another job waits for one such stretch at most, and gets its turn in the pause.
_WORK_SECONDS = 0.5
_PAUSE_SECONDS = 0.05
_FREE_BYTES_TO_LEAVE = 2**30  # A full disk would stop the recording, and in gate mode the agent too.


def run(data_dir: DataDir) -> float | None:
    """Returns the seconds after which to go on, if it has not caught up."""
    for segment in index_file.indexed_segments(data_dir):
        if _is_behind(data_dir, segment) and shutil.disk_usage(data_dir.root).free >= _FREE_BYTES_TO_LEAVE:
            from witseal.audit.index import upkeep  # It loads SQLAlchemy, which most runs do not need.

            if upkeep.advance(data_dir, segment, _WORK_SECONDS):
                return _PAUSE_SECONDS
    return None


def _is_behind(data_dir: DataDir, segment: str) -> bool:
    reached = index_file.reached(data_dir, segment)
    with view_chain(data_dir, segment) as chain, closing(SegmentLines(Chains(chain))) as lines:
        is_usable = reached and reached.version == index_file.VERSION and reached.cursor.is_on(lines)
        unindexed = lines.after(reached.cursor.position if reached and is_usable else -1)
        return not chain.is_v01 and any(islice(unindexed, _EVENTS_WORTH_A_RUN - 1, None))
