"""`witseal stats`."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated

import typer

from witseal.audit.filters import Filters
from witseal.audit.index.summaries import ALL_STAT_GROUPS, STAT_GROUPS, Stat
from witseal.audit.metrics import METRICS, RATES, show_value, with_rates
from witseal.audit.times import show_duration
from witseal.cli.collected import ChosenEvidence, Database, Machine
from witseal.cli.common import AsJson, FromFile, one_of, print_fields, print_json, print_table
from witseal.cli.filters import NoIndex, fail_if_damaged, with_filters
from witseal.cli.progress import progress_bar
from witseal.errors import InputError

app = typer.Typer()

_TABLE_ROWS = 15
_HEADER = ("ACTIONS", "DENIED", "WOULD DENY", "FAILED", "FAILURE RATE", "MEDIAN", "P95", "LONGEST")


@app.command()
@with_filters
def stats(
    context: typer.Context,
    filters: Filters,
    by: Annotated[list[str] | None, one_of(ALL_STAT_GROUPS, help="Only this table. Default: the first four.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Only the busiest N. Default for a table: {_TABLE_ROWS}."),
    ] = None,
    from_file: FromFile = None,
    database: Database = None,
    machine: Machine = None,
    no_index: NoIndex = False,
    as_json: AsJson = False,
) -> None:
    """Count actions, with failure rates and durations for each program, tool, agent and rule.

    Example: witseal stats --since 7d --by program
    """
    for name in by or ():
        if name not in ALL_STAT_GROUPS:
            raise InputError(f"--by is {name!r}; use {', '.join(ALL_STAT_GROUPS)}")
    with ExitStack() as held:
        with progress_bar("Indexing") as progress:
            search = ChosenEvidence(context, from_file, database, machine).search(
                filters, progress, stored=not no_index
            )
            index, left = held.enter_context(search)
        counts, tables = index.counts(left), index.stats(left, *(by or STAT_GROUPS))
        if as_json:
            listed = {name: list(map(asdict, rows[:limit])) for name, rows in tables.items()}
            print_json({"filters": filters.as_json(), "counts": with_rates(counts), "by": listed})
        else:
            print_fields((name, _count_and_rate(name, counts)) for name in METRICS if counts[name] or name == "actions")
            for name, rows in tables.items():
                _print_stats(name, rows, limit or _TABLE_ROWS)
        fail_if_damaged(index)


def _count_and_rate(name: str, counts: dict[str, int]) -> str:
    rate = f"  {show_value(f'{name}_rate', counts)}" if f"{name}_rate" in RATES else ""
    return f"{counts[name]:>{len(f'{max(counts.values()):,}')},}{rate}"


def _print_stats(name: str, rows: list[Stat], limit: int) -> None:
    if not rows:
        return
    print()
    print_table((*_HEADER, name.upper()), map(_row, rows[:limit]))
    if len(rows) > limit:
        print(f"and {len(rows) - limit:,} more, with --limit")


def _row(stat: Stat) -> tuple[str, ...]:
    numbers = (f"{number:,}" for number in (stat.actions, stat.denied, stat.would_deny, stat.failed))
    rate = "-" if stat.failure_rate is None else f"{stat.failure_rate * 100:.3g}%"
    return *numbers, rate, *map(show_duration, (stat.median_ms, stat.p95_ms, stat.max_ms)), stat.name
