"""`witseal watch`."""

import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Annotated

import typer

from witseal.audit import times
from witseal.audit.filters import Filters
from witseal.audit.follow import end_of, follow
from witseal.audit.index import open_index
from witseal.audit.lines import Cursor, within_its_chain
from witseal.audit.metrics import METRICS
from witseal.audit.records import Facets, Record
from witseal.cli.common import colour, print_json, settings_of
from witseal.cli.filters import table_row, with_filters
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.printable import printable
from witseal.settings.settings import Settings

app = typer.Typer()

_PAUSE_SECONDS = 0.2
_EARLIER_EVENTS = 10
_COLOURS = {"denied": "red", "would_deny": "magenta", "failed": "yellow", "flagged": "red"}


@app.command()
@with_filters
def watch(
    context: typer.Context,
    filters: Filters,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help=f"Start with this many earlier events. Default: {_EARLIER_EVENTS}, or all from --since.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one whole event a line.")] = False,
) -> None:
    """Print events as they are recorded, until Ctrl-C or the time given as --until.

    Example: witseal watch --risk C2+
    """
    settings = settings_of(context)
    if limit == 0 and not filters.sessions:
        cursor = end_of(settings.data_dir, settings.segment)
    else:
        cursor, filters = _catch_up(settings, filters, limit, as_json)
    complain(f"watching the segment {settings.segment} of {settings.data_dir.root}; Ctrl-C stops")
    while True:
        is_over = filters.until is not None and times.now() >= filters.until
        news = follow(settings.data_dir, settings.segment, cursor, filters)
        cursor = news.cursor
        _print(news.records, as_json)
        for problem in news.problems:
            complain(f"{printable(problem)}. `witseal verify` says more")
        if news.caught_up and is_over:
            return
        if news.caught_up:
            time.sleep(_PAUSE_SECONDS)


def _catch_up(settings: Settings, filters: Filters, limit: int | None, as_json: bool) -> tuple[Cursor, Filters]:
    """Print the earlier events. Returns where to go on, and the filters with whole session ids."""

    with ExitStack() as held:
        with progress_bar("Indexing") as progress:
            index = held.enter_context(open_index(settings, progress))
        filters = index.resolved(filters)
        earlier: Iterable[Record] = index.records(filters, actions=False)
        if limit is not None or filters.since is None:
            earlier = index.newest(filters, _EARLIER_EVENTS if limit is None else limit, actions=False)[::-1]
        # Another reader may have indexed further, and what lies past the cursor is yet to come.
        _print((record for record in earlier if record.position <= index.cursor.position), as_json)
        if index.damage:
            complain(f"the evidence is damaged: {printable(index.damage)}. `witseal verify` says more")
        return within_its_chain(index.cursor), filters


def _print(records: Iterable[Record], as_json: bool) -> None:
    for record in records:
        if as_json:
            print_json(record.event.as_json())
            continue
        sequence, when, agent, _, risk, outcome, action = (printable(str(cell)) for cell in table_row(record))
        outcome, tone = outcome.ljust(27), _colour_of(record.facets)
        print(f"{sequence:>6}  {when}  {agent:<12}  {risk:<2}  {colour(outcome, tone) if tone else outcome}  {action}")
    sys.stdout.flush()


def _colour_of(facets: Facets) -> str | None:
    return next((tone for metric, tone in _COLOURS.items() if METRICS[metric].counts(facets)), None)
