"""Bring a stored index up to date in the background, a moment's work at a time."""

import time
from contextlib import closing, suppress

from sqlalchemy.exc import SQLAlchemyError

from witseal.audit.closed_chains import Chains
from witseal.audit.index.building import catch_up, storage_error
from witseal.audit.index.databases import SharedFile
from witseal.audit.index.rows import OutOfStepError
from witseal.audit.index.texts import Trigrams, require_trigrams
from witseal.audit.lines import SegmentLines
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain


def advance(data_dir: DataDir, segment: str, seconds: float) -> bool:
    """Index new events for about so long, and commit. Returns whether more are left for the next call.

    It does nothing if a reader or a purge has the index, or if there is none. Raises StorageError or OSError.
    """
    require_trigrams()
    stored = SharedFile(data_dir, segment)
    with stored.if_unused() as is_ours:
        if not is_ours:
            return False
        # The snapshot is taken under the lock, so it is never older than what another writer has indexed.
        with view_chain(data_dir, segment) as chain, closing(SegmentLines(Chains(chain))) as lines:

            def work(*, afresh: bool) -> bool:
                with stored.connected(afresh=afresh) as connection:
                    state = catch_up(connection, lines, Trigrams(), deadline=time.monotonic() + seconds)
                return any(lines.after(state.cursor.position))

            try:
                with suppress(OutOfStepError):
                    return work(afresh=False)
                return work(afresh=True)
            except (OutOfStepError, SQLAlchemyError) as error:
                # It may have used up a quota that recording needs. The next search builds it again.
                stored.delete()
                raise storage_error(error) from None
