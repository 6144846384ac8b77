"""`witseal evidence`."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from witseal.audit.filters import EVERYTHING, Filters
from witseal.cli import export_messages as messages
from witseal.cli.common import group, settings_of
from witseal.cli.filters import NoIndex, mention_gaps, with_filters
from witseal.cli.fleet_options import Database, Machine, choice_in_fleet
from witseal.cli.output import LinkTo, Out, check_out, output_file
from witseal.cli.progress import progress_bar
from witseal.cli.signing import send_to_notaries, sign
from witseal.cli.stderr import complain
from witseal.cli.trust import read_checkpoints
from witseal.errors import InputError
from witseal.evidence.trust import NamedCheckpoint
from witseal.plurals import count
from witseal.sealing.export import Export, plan_export
from witseal.sealing.inventory import take_inventory
from witseal.sealing.packaging import ContentsWriter, PackageWriter
from witseal.settings.settings import Settings
from witseal.store.clock import now
from witseal.store.reading import view_chain

app = typer.Typer()
evidence = group(app, "evidence", "Export evidence for someone else to verify.")


@dataclass(frozen=True)
class _Request:
    out: str | None
    start: int
    end: int | None
    content: bool
    form: str
    asked_for: list[NamedCheckpoint]
    dry_run: bool

    @property
    def options(self) -> list[str]:
        """The options of this export that also apply to an export of a closed chain."""
        return ["--no-content"] * (not self.content) + ["--format", self.form] * (self.form != "json")


@evidence.command()
@with_filters
def export(
    context: typer.Context,
    filters: Filters,
    out: Out = None,
    start: Annotated[int, typer.Option(metavar="SEQ", min=0, help="The first sequence.")] = 0,
    end: Annotated[
        int | None, typer.Option(metavar="SEQ", min=0, help="The last sequence. Default: the latest.")
    ] = None,
    no_content: Annotated[
        bool, typer.Option("--no-content", help="Leave out output, arguments, prompts and diffs.")
    ] = False,
    form: Annotated[
        Literal["json", "dsse"], typer.Option("--format", help="dsse writes in-toto statements, one a line.")
    ] = "json",
    checkpoint: LinkTo = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be exported.")] = False,
    no_index: NoIndex = False,
    database: Database = None,
    machine: Machine = None,
) -> None:
    """Write one signed file with the events, their receipts and output, and the packs that decided.

    With filters it holds only the matching actions, each with its prompt and reply, and of the rest only their number.
    The file holds one chain. Each chain that `segment rotate` closed needs an export of its own.
    From a fleet's database the file is not signed. The machine's last checkpoint vouches for its events.

    Example: witseal evidence export --since 1h --out evidence.json
    """
    settings = settings_of(context)
    request = _Request(out, start, end, not no_content, form, read_checkpoints(checkpoint or []), dry_run)
    check_out(settings, out)
    if choice := choice_in_fleet(context, None, database, machine):
        # These need the `fleet` extra.
        from witseal.fleet.export import CollectedExport
        from witseal.fleet.opening import open_collection

        if form == "dsse":
            raise InputError("statements are each signed by the machine's key, which a collector does not have")
        if filters != EVERYTHING:
            raise InputError(
                "a selection is signed by the machine's key, which a collector does not have: "
                "export it on that machine, or give --start and --end"
            )
        with ExitStack() as held:
            with progress_bar("Verifying") as progress:
                collection = held.enter_context(open_collection(choice, progress))
                collected = CollectedExport(collection, start, end, content=not no_content, asked_for=request.asked_for)
            _write_range(collected, request)
        if others := ", ".join(collected.left_out):
            complain(f"this is one of the machine's chains; --segment, before the command, exports another: {others}")
    elif filters == EVERYTHING:
        _export_range(settings, request)
    else:
        _export_part(settings, filters, request, stored_index=not no_index)


def _export_range(settings: Settings, request: _Request) -> None:
    with view_chain(settings.data_dir, settings.segment) as chain:
        with progress_bar("Verifying") as progress:
            plan = plan_export(chain, request.start, request.end, progress)
        if plan.signed and not request.dry_run:
            send_to_notaries(settings, plan.signed)
        _write_range(Export(chain, plan, content=request.content, asked_for=request.asked_for), request)
    messages.name_closed_chains(settings.data_dir, settings.segment, request.options, request.out)


def _write_range(writer: PackageWriter, request: _Request) -> None:
    _announce(writer, request)
    sequences = writer.sequences
    _write(writer, request, f"{count(len(sequences), 'event')}, sequence {sequences[0]} to {sequences[-1]},")


def _export_part(settings: Settings, filters: Filters, request: _Request, *, stored_index: bool) -> None:
    from witseal.sealing.part_export import PartExport, select  # It loads SQLAlchemy.

    if request.end is not None and request.end < request.start:
        raise InputError(f"the range is empty: it starts at {request.start} and ends at {request.end}")
    exported_at = now()  # Before the checkpoint, so that a notary never has a larger one from before this time.
    signed, ends = sign(settings), (request.start, request.end)
    with ExitStack() as held:
        with progress_bar("Searching") as progress:
            found = held.enter_context(select(settings, signed, filters, ends, progress, stored_index=stored_index))
        if found.events:
            if not request.dry_run:
                send_to_notaries(settings, signed)
            part = PartExport(
                settings, found, signed, exported_at, content=request.content, asked_for=request.asked_for
            )
            _announce(part, request)
            if request.content:
                messages.say_what_is_left_out(found.left_out_replies, found.left_out_effects)
            _write(part, request, f"{found.events:,} of the chain's {count(found.size, 'event')}")
        mention_gaps(found.gaps)
        options = [*messages.as_options(found.filters.as_json()), *request.options]
        messages.name_closed_matches(settings.data_dir, found.in_closed_chains, options, request.out)
        if not found.events:
            where = " in the live chain" if found.in_closed_chains else ""
            raise InputError(f"nothing{where} matches the filters, so nothing is written")


def _announce(writer: ContentsWriter, request: _Request) -> None:
    with progress_bar("Reading") as progress:
        found = take_inventory(writer.lines(progress), writer.blob)
    messages.say_what_leaves(found, "an export would hold" if request.dry_run else "about to export")


def _write(writer: ContentsWriter, request: _Request, what: str) -> None:
    if request.dry_run:
        return
    is_printed = request.out in (None, "-")
    with output_file(request.out) as file, progress_bar("Exporting", prints=is_printed) as progress:
        (writer.write_statements if request.form == "dsse" else writer.write_package)(file, progress)
    if not is_printed:
        complain(f"wrote {what} to {request.out}")
