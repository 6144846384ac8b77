"""`witseal events`."""

import csv
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from witseal.audit import times
from witseal.audit.escaping import csv_cell
from witseal.audit.filters import Filters
from witseal.audit.latest import latest
from witseal.audit.lines import read_record
from witseal.audit.records import Record
from witseal.cli.common import AsJson, FromFile, Reference, group, print_json, print_table, settings_of
from witseal.cli.filters import NoIndex, fail_if_damaged, mention_gaps, table_row, with_filters
from witseal.cli.fleet_options import Database, Machine
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.store.layout import DEFAULT_SEGMENT

if TYPE_CHECKING:
    from witseal.audit.index import Index

app = typer.Typer()
events = group(app, "events", "Search and show recorded events.")

_TABLE_ROWS = 50
_CSV_COLUMNS = ("sequence", "time", "agent", "session", "risk", "outcome", "action", "receipt")


@events.command("list")
@with_filters
def list_events(
    context: typer.Context,
    filters: Filters,
    actions: Annotated[
        bool, typer.Option("--actions", help="Show each action once, and not as a start and an end.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Only the latest N. Default for a table: {_TABLE_ROWS}."),
    ] = None,
    from_file: FromFile = None,
    database: Database = None,
    machine: Machine = None,
    no_index: NoIndex = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one whole event a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a spreadsheet, with times in UTC.")] = False,
) -> None:
    """List the events that match every filter, oldest first. A filter that is repeated matches any of its values.

    Example: witseal events list --actions --since 14:05 --until 14:15 --risk C3+
    """

    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    number = limit or (None if as_json or as_csv else _TABLE_ROWS)

    def print_records(records: Iterable[Record]) -> None:
        if as_json:
            for record in records:
                whose = {"machine": record.machine, "segment": record.segment} if database and not machine else {}
                print_json({**record.event.as_json(), **whose})
        elif as_csv:
            _print_csv(records, (*_CSV_COLUMNS, *(["machine"] if database else []), "segment"))
        elif _print_table(records) == _TABLE_ROWS and limit is None:
            complain(f"these are the latest {_TABLE_ROWS}; --limit shows more")

    if number and from_file is None and database is None and machine is None and not no_index:
        settings = settings_of(context)
        if found := latest(settings.data_dir, settings.segment, filters, number, actions=actions):
            print_records(found.records)
            mention_gaps(found.gaps)
            return
    from witseal.cli.collected import ChosenEvidence  # It loads SQLAlchemy, which takes longer than all of the above.

    place = ChosenEvidence(context, from_file, database, machine)
    with ExitStack() as held:
        with progress_bar("Indexing") as progress:
            index, left = held.enter_context(place.search(filters, progress, stored=not no_index))
        print_records(_latest_in(index, left, actions, number) if number else index.records(left, actions=actions))
        if getattr(index.chain, "is_part", False):
            mention_gaps(["the file is a part of a chain"])
        fail_if_damaged(index)


def _latest_in(index: "Index", filters: Filters, actions: bool, number: int) -> Iterator[Record]:
    """Oldest first. Only their positions are held, however many there are."""
    newest = index.records(filters, actions=actions, newest_first=True, page=number)
    positions = [record.position for record in islice(newest, min(number, sys.maxsize))]
    return (read_record(index.chain.at(at), at, blobs=index.chain.blob) for at in reversed(positions))


def _print_table(records: Iterable[Record]) -> int:
    zone = times.local(times.now()).tzname()
    header = ("MACHINE", "SEQ", f"TIME ({zone})", "AGENT", "SESSION", "RISK", "OUTCOME", "ACTION")
    rows = [(_whose(record), *table_row(record)) for record in records]
    if not rows:
        complain("no events")
        return 0
    optional = ("MACHINE", "SESSION")
    used = [column for column, title in enumerate(header) if title not in optional or any(row[column] for row in rows)]
    print_table([header[column] for column in used], ([row[column] for column in used] for row in rows))
    return len(rows)


def _whose(record: Record) -> str:
    is_plain = not record.machine or record.segment == DEFAULT_SEGMENT
    return record.machine if is_plain else f"{record.machine}/{record.segment}"


def _print_csv(records: Iterable[Record], columns: tuple[str, ...]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for record in records:
        fields = record.as_json()
        writer.writerow(csv_cell(fields.get(column)) for column in columns)


@events.command()
def show(
    context: typer.Context, reference: Reference = None, from_file: FromFile = None, as_json: AsJson = False
) -> None:
    """Show every field of one event: indented, or with --json on one line.

    Example: witseal events show 1
    """
    from witseal.audit.sources import find_event, open_source  # It loads the verifier, which `list` does not need.

    with progress_bar("Reading") as progress, open_source(settings_of(context), from_file, progress) as source:
        event = find_event(source, reference)
    print_json(event.as_json(), indent=None if as_json else 2)
