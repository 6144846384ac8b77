"""What audit/opening.py does for a data directory or a file, for a fleet's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from witseal.audit.filters import Filters
from witseal.audit.index import Index, resolved_in, scan
from witseal.audit.opening import EvidencePlace, Examination, examination_of, period_of
from witseal.evidence.trust import Trust
from witseal.fleet import database
from witseal.fleet.collection import Collection, collected
from witseal.fleet.search import FleetIndex
from witseal.fleet.verifying import verify_collection
from witseal.store.reading import Progress


class ChainChoice(NamedTuple):
    url: str
    machine: str | None = None
    segment: str | None = None


@contextmanager
def open_collection(
    choice: ChainChoice, progress: Progress | None = None, *, with_closed: bool = False
) -> Iterator[Collection]:
    """`with_closed` adds the closed chains of a segment that is named."""
    with database.opened(choice.url) as engine, collected(engine, choice.machine, choice.segment, progress) as found:
        yield replace(found, with_closed=with_closed)


@contextmanager
def open_search(
    choice: ChainChoice, filters: Filters, progress: Progress | None, *, stored: bool = True
) -> Iterator[tuple[Index, Filters]]:
    with open_collection(choice, progress, with_closed=True) as collection:
        if choice.segment is not None:
            collection.require_events()  # A mistyped name must not look like a quiet chain.
        if stored:
            kept = FleetIndex(collection)
            yield kept, kept.resolved(filters)
        else:
            with scan(collection, resolved_in(filters, collection)) as index:
                yield index, period_of(filters)


@contextmanager
def examine(
    choice: ChainChoice,
    filters: Filters,
    progress: Progress | None,
    *,
    trust: Trust | None = None,
    content: bool = False,
) -> Iterator[Examination]:
    url = database.without_password(database.parse_url(choice.url)).render_as_string()
    source: EvidencePlace = {"database": url, "machine": choice.machine, "segment": choice.segment}
    # A checkpoint is of one chain, which --segment then names.
    with open_collection(choice, progress, with_closed=not (trust and trust.checkpoints)) as collection:
        verdict = verify_collection(collection, trust=trust, content=content)
        with examination_of(source, filters, verdict, collection) as examination:
            yield examination
