"""Take purged content out of a stored index, which costs far less than building the index again.

Only the text index holds anything of a blob. Each affected event's text is replaced by what is left of it, and the
text index is then merged, since until then a deletion is only noted beside the text. SQLite overwrites the pages
that this frees. Whenever that cannot be done for certain, the index is deleted instead.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

from sqlalchemy import Connection, func, select, update
from sqlalchemy.exc import SQLAlchemyError

from witseal.audit.closed_chains import Chains
from witseal.audit.index.building import catch_up, read_state
from witseal.audit.index.databases import SharedFile
from witseal.audit.index.rows import ROWS, OutOfStepError, read_row
from witseal.audit.index.schema import events, state
from witseal.audit.index.texts import Trigrams, require_trigrams
from witseal.audit.lines import SegmentLines
from witseal.audit.records import Record
from witseal.errors import WitsealError
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

_FEW_EVENTS = 1000  # Past this, and a quarter of the index, building it again is no slower.
_AT_ONCE = 500
_FAILURES = (OutOfStepError, SQLAlchemyError, WitsealError, OSError)


@contextmanager
def forgetting(data_dir: DataDir, segment: str, positions: Collection[int], hashes: Collection[str]) -> Iterator[None]:
    """Inside it, record the purge and remove the blobs `hashes`, of the events at `positions`. Raises OSError."""
    stored = SharedFile(data_dir, segment)
    with stored.kept_from_others():
        is_kept = False
        try:
            with suppress(*_FAILURES):
                if os.path.exists(stored.path):
                    _forget(stored, data_dir, segment, positions, hashes)
                    is_kept = True
        finally:
            if not is_kept:
                stored.delete()
        yield
        # If this fails, the next reader meets a purge that the index does not know of, and builds it again.
        with suppress(*_FAILURES):
            if is_kept:
                with stored.connected(afresh=False) as connection, _lines(data_dir, segment) as lines:
                    connection.execute(update(state).values(first_end=next(lines.backward(), (-1,))[0]))
                    connection.commit()


@contextmanager
def _lines(data_dir: DataDir, segment: str) -> Iterator[SegmentLines]:
    with view_chain(data_dir, segment) as chain, closing(SegmentLines(Chains(chain))) as lines:
        yield lines


def _forget(
    stored: SharedFile, data_dir: DataDir, segment: str, positions: Collection[int], hashes: Collection[str]
) -> None:
    require_trigrams()
    texts = Trigrams()
    with stored.connected(afresh=False) as connection, _lines(data_dir, segment) as lines:
        if read_state(connection) is None:
            raise OutOfStepError
        indexed = connection.execute(select(func.count()).select_from(events)).scalar_one()
        if len(positions) > max(_FEW_EVENTS, indexed // 4):
            raise OutOfStepError
        catch_up(connection, lines, texts)

        def what_stays(content_hash: str) -> object:
            return None if content_hash in hashes else lines.blob(content_hash)

        has_changed = False
        for record in _actions_at(connection, lines, positions):
            if Record(record.event, 0, what_stays).facets != record.facets:
                raise OutOfStepError
            old, new = (texts.text_of(record, blobs) for blobs in (lines.blob, what_stays))
            if not texts.is_indexed_as(connection, record.position, new):
                if not texts.is_indexed_as(connection, record.position, old):
                    raise OutOfStepError  # A blob has gone by other means, and its text cannot be named for deletion.
                texts.replace(connection, record.position, old, new)
                has_changed = True
        if has_changed:
            texts.merge(connection)
        connection.commit()


def _actions_at(connection: Connection, lines: SegmentLines, positions: Collection[int]) -> Iterator[Record]:
    """Every event of those actions, since the text of an outcome includes the arguments of its intent."""
    remaining = iter(positions)
    while batch := list(islice(remaining, _AT_ONCE)):
        openers = connection.scalars(select(events.c.opener).where(events.c.position.in_(batch))).all()
        if len(openers) != len(batch):
            raise OutOfStepError
        yield from (read_row(lines, row) for row in connection.execute(ROWS.where(events.c.opener.in_(openers))).all())
