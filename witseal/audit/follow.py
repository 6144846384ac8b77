"""Read what was recorded since a cursor, straight from the chain and across rotations."""

from dataclasses import dataclass, field
from itertools import islice, pairwise

from witseal.audit.closed_chains import closed_names
from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.lines import START, ChainLines, Cursor, read_record
from witseal.audit.records import Record
from witseal.errors import EvidenceError, NewerFormatError
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain


@dataclass
class News:
    cursor: Cursor
    records: list[Record] = field(default_factory=list)  # Oldest first, intents included.
    problems: list[str] = field(default_factory=list)
    caught_up: bool = True


def end_of(data_dir: DataDir, segment: str) -> Cursor:
    with view_chain(data_dir, segment) as chain:
        return ChainLines(chain).end()


def chains_of(data_dir: DataDir, segment: str) -> list[str]:
    """A segment's closed chains, oldest first, and then its own."""
    return [*closed_names(data_dir, segment), segment]


def follow(data_dir: DataDir, segment: str, cursor: Cursor, filters: Filters = EVERYTHING, most: int = 1000) -> News:
    """Read up to `most` lines after the cursor. If its line is gone, report that and go on from the chain's end."""
    with view_chain(data_dir, segment) as chain:
        if cursor.is_on(live := ChainLines(chain)):
            return _read(live, cursor, filters, most)
        end = live.end()
    names = chains_of(data_dir, segment)
    for closed, successor in reversed(list(pairwise(names))):
        with view_chain(data_dir, closed) as chain:
            if not cursor.is_on(lines := ChainLines(chain)):
                continue
            news = _read(lines, cursor, filters, most)
        if news.cursor == cursor:
            with view_chain(data_dir, successor) as chain:
                news = _read(ChainLines(chain), START, filters, most)
        news.caught_up = False
        return news
    return News(end, problems=["the chain was cut or rewritten since it was last read"])


def _read(chain: ChainLines, cursor: Cursor, filters: Filters, most: int) -> News:
    news, read = News(cursor), 0
    for position, line in islice(chain.after(cursor.position), most):
        news.cursor, read = Cursor.of(position, line), read + 1
        try:
            if filters.matches(record := read_record(line, position, blobs=chain.blob), chain.blob):
                news.records.append(record)
        except (EvidenceError, NewerFormatError) as error:
            news.problems.append(f"a line is left out: {error}")
    news.caught_up = read < most
    return news
