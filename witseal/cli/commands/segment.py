"""`witseal segment`."""

from contextlib import suppress
from typing import NamedTuple

import typer

from witseal.audit.peeking import peek
from witseal.cli.common import AsJson, group, print_json, print_table, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.signing import send_to_notaries, sign
from witseal.cli.stderr import complain
from witseal.errors import StorageError
from witseal.printable import printable
from witseal.recorder import background
from witseal.sealing.checkpoints import rotate_segment
from witseal.store import notaries, segments
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import view_chain

app = typer.Typer()
segment = group(app, "segment", "List the chains of events, or close one and start the next.")


class _Summary(NamedTuple):
    name: str
    state: str
    events: int
    total_bytes: int
    head: str | None
    last_event_at: str | None


@segment.command("list")
def list_segments(context: typer.Context, as_json: AsJson = False) -> None:
    """List the chains in the data directory, without verifying them.

    Example: witseal segment list
    """
    data_dir = settings_of(context).data_dir
    found = [_describe(data_dir, name) for name in segments.segment_names(data_dir)]
    if as_json:
        for each in found:
            print_json(each._asdict())
    elif found:
        rows = ((each.name, each.state, each.events, each.total_bytes, each.last_event_at or "") for each in found)
        print_table(("SEGMENT", "STATE", "EVENTS", "BYTES", "LAST EVENT"), rows)
    else:
        complain(f"nothing is recorded in {data_dir.root}")


def _describe(data_dir: DataDir, name: str) -> _Summary:
    with view_chain(data_dir, name) as chain:
        last = next(filter(None, map(peek, chain.lines_backward())), None)
        state = "v0.1" if chain.is_v01 else "closed" if CLOSED_MARK in name else "open"
        if last is None:
            return _Summary(name, state, 0, chain.size, None, None)
        return _Summary(name, state, last.sequence + 1, chain.size, last.event_hash, last.timestamp or None)


@segment.command()
def rotate(context: typer.Context, as_json: AsJson = False) -> None:
    """Close a chain, long or damaged, and start a new one that names its head and any damage.

    The closed chain is kept unchanged as SEGMENT@N. Searches, `check` and `report` go on covering it.

    Example: witseal segment rotate
    """
    settings = settings_of(context)
    with progress_bar("Verifying") as progress:
        event = rotate_segment(settings.data_dir, settings.segment, progress)
    if notaries.configured(settings.data_dir):
        # The new chain has a new origin, and a standard witness must be told of that: the user has to hear so now.
        with suppress(StorageError):  # The private key is lost, which `doctor` says.
            send_to_notaries(settings, sign(settings))
    background.start_now(settings.data_dir, settings.environment)
    if as_json:
        print_json(event.as_json())
        return
    previous = event.previous_segment
    print(f"closed {settings.segment} as {previous.name}, and started it anew")
    if previous.damage:
        print(printable(f"recorded its damage: {previous.damage}"))
