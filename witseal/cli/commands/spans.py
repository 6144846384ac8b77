"""`witseal spans`."""

from contextlib import ExitStack
from itertools import islice
from typing import Annotated

import typer
from msgspec.structs import replace

from witseal.audit.filters import Filters
from witseal.audit.index import Index
from witseal.audit.opening import open_search
from witseal.audit.records import Record
from witseal.cli.common import AsJson, FromFile, print_json, settings_of
from witseal.cli.filters import fail_if_damaged, with_filters
from witseal.cli.progress import progress_bar
from witseal.errors import InputError
from witseal.plurals import count
from witseal.settings.outlets import Otlp

app = typer.Typer()

_BATCH = 500
_MAX_DEPTH = 100


@app.command()
@with_filters
def spans(
    context: typer.Context,
    filters: Filters,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="An OTLP/HTTP collector. Default: [otlp] in config.toml.")
    ] = None,
    commands: Annotated[bool, typer.Option("--commands", help="Put the redacted command in each span.")] = False,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """Send recorded actions to an OpenTelemetry collector. With [otlp] in config.toml, new ones go by themselves.

    Example: witseal spans --since 2h --endpoint https://collector.example.com:4318
    """
    from witseal.alerts.otlp import SpanSender, is_span, own_trace  # It needs the `otlp` extra.

    settings = settings_of(context)
    if endpoint is None:
        settings.require("otlp")
    try:
        table = settings.config.otlp if endpoint is None else Otlp(endpoint=endpoint)
    except ValueError as error:
        raise InputError(f"--endpoint: {error}") from None
    if not table:
        raise InputError(f"give --endpoint, or add [otlp] with an `endpoint` to {settings.data_dir.config()}")
    collector, sent = SpanSender(replace(table, commands=commands or table.commands)), 0
    with ExitStack() as held:
        with progress_bar("Reading") as progress:
            index, wanted = held.enter_context(open_search(settings, from_file, filters, progress))
        ended = filter(is_span, index.records(wanted))
        with progress_bar("Sending"):
            while batch := list(islice(ended, _BATCH)):
                collector.send([(record, own_trace(_outermost(record, index))) for record in batch])
                sent += len(batch)
        if as_json:
            print_json({"collector": collector.name, "spans": sent})
        else:
            print(f"sent {count(sent, 'span')} to {collector.name}")
        fail_if_damaged(index)


def _outermost(record: Record, index: Index) -> Record:
    for _ in range(_MAX_DEPTH):
        if not (parent := record.parent and index.find(record.parent)):
            break
        record = parent
    return record
