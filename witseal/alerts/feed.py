"""What every open segment has recorded since a job last looked. The job stores `places` with whatever it made of it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from witseal.audit import times
from witseal.audit.follow import News, follow
from witseal.audit.lines import START, ChainLines, Cursor
from witseal.audit.peeking import peek
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import view_chain
from witseal.store.segments import segment_names

_BATCH_LINES = 500


class FeedPosition(NamedTuple):
    """How far a job has read a segment: the two fields of a `Cursor`, and the time of the last event."""

    position: int
    fingerprint: str
    last_time: int


Places = dict[str, FeedPosition]  # By segment.


def read_new_events(data_dir: DataDir, places: Places, since: int) -> Iterator[tuple[str, News]]:
    """Yield each segment's name with batches of its new events. `places` is moved past a batch before it is yielded.

    A segment that has no place yet is read from the time `since`. Imported history is no news, and is left out.
    """
    for segment in sorted({name for name in segment_names(data_dir) if CLOSED_MARK not in name} | set(places)):
        position, fingerprint, last_time = places.get(segment) or (*_cursor_before(data_dir, segment, since), since - 1)
        cursor, is_caught_up = Cursor(position, fingerprint), False
        while not is_caught_up:
            news = follow(data_dir, segment, cursor, most=_BATCH_LINES)
            if news.problems and news.caught_up and not news.records and not _is_on(data_dir, segment, cursor):
                # Our place is gone, and what was recorded after the cut must not be passed over with it.
                news.cursor, news.caught_up = _cursor_before(data_dir, segment, last_time + 1), False
            cursor, is_caught_up = news.cursor, news.caught_up
            last_time = news.records[-1].time if news.records else last_time
            places[segment] = FeedPosition(*cursor, last_time)
            news.records = [record for record in news.records if not record.event.is_imported]
            yield segment, news


def configured_at(data_dir: DataDir) -> int:
    """When config.toml was last saved. A new alert applies from then, so that old events raise no flood."""
    return min(os.stat(data_dir.config()).st_mtime_ns // 10**6, times.now())


def _is_on(data_dir: DataDir, segment: str, cursor: Cursor) -> bool:
    with view_chain(data_dir, segment) as chain:
        return cursor.is_on(ChainLines(chain))


def _cursor_before(data_dir: DataDir, segment: str, at: int) -> Cursor:
    moment = times.iso(at)
    with view_chain(data_dir, segment) as chain:
        position = chain.size
        for line in chain.lines_backward():
            position -= len(line)
            if (event := peek(line)) and event.timestamp < moment:
                return Cursor.of(position, line)
    return START
