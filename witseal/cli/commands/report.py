"""`witseal report`."""

import os
import sys
from typing import Annotated

import typer

from witseal.audit.filters import Filters
from witseal.audit.narrative.reading import command_start
from witseal.audit.report.contents import USUAL_LIMIT, build_report
from witseal.audit.report.rendering import render
from witseal.cli.collected import ChosenEvidence, Database, Machine
from witseal.cli.common import FromFile, one_of, settings_of
from witseal.cli.export_messages import asks_beyond
from witseal.cli.filters import with_filters
from witseal.cli.output import Out, check_out, output_file
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.cli.trust import (
    Checkpoints,
    Collected,
    NotaryKeys,
    NotaryUrls,
    PublicKey,
    Threshold,
    TrustFile,
    TsaRoots,
    read_trust,
)
from witseal.errors import EvidenceError, InputError
from witseal.plurals import count
from witseal.printable import printable
from witseal.sealing.part_scope import narrower_than_asked

app = typer.Typer()

_FORMATS = {"html": "html", "htm": "html", "markdown": "markdown", "md": "markdown", "json": "json"}
_MAX_ENTRIES = 10_000


@app.command()
@with_filters
def report(
    context: typer.Context,
    filters: Filters,
    form: Annotated[
        str | None,
        one_of(
            ("html", "markdown", "json"),
            "--format",
            help="The report's format. Default: by the ending of --out; or else html, and markdown on a terminal.",
        ),
    ] = None,
    out: Out = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=_MAX_ENTRIES,
            help=f"The most entries in a section. Default: {USUAL_LIMIT}, or all of a --session.",
        ),
    ] = None,
    no_content: Annotated[
        bool, typer.Option("--no-content", help="Leave out output, tool arguments, replies and changed files.")
    ] = False,
    from_file: FromFile = None,
    database: Database = None,
    machine: Machine = None,
    public_key: PublicKey = None,
    checkpoint: Checkpoints = None,
    notary_key: NotaryKeys = None,
    threshold: Threshold = None,
    notary_url: NotaryUrls = None,
    trust_file: TrustFile = None,
    tsa_root: TsaRoots = None,
    collected: Collected = False,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Verify the evidence, and write one file that says what happened.

    It is made from the chain itself, never from the index. If the evidence is INVALID the report says so,
    and the exit code is 1.

    Example: witseal report --since yesterday --out report.html
    """

    chosen, settings = _choose_format(form, out, as_json), settings_of(context)
    check_out(settings, out, from_file)
    trust = read_trust(public_key, checkpoint, notary_key, threshold, notary_url, collected, trust_file, tsa_root)
    with (
        progress_bar("Reading") as progress,
        ChosenEvidence(context, from_file, database, machine).examine(
            filters, progress, trust=trust, content=True
        ) as found,
    ):
        witseal = command_start(settings) if "data_dir" in found.source else ["witseal"]
        made = build_report(found, limit=limit, with_output=not no_content, witseal=witseal)
        written = render(made, chosen)
    with output_file(out) as file:
        file.write(written)
    if out not in (None, "-"):
        verdict = f"VALID, {found.verdict.assurance}" if found.verdict.valid else "INVALID"
        actions = count(made.document["counts"]["actions"], "action")
        surprise = "" if _format_of(out) == chosen else f" as {chosen}"
        complain(f"wrote {out}{surprise}: {actions}; the evidence is {verdict}")
    if found.verdict.valid and (narrower := narrower_than_asked(found.verdict.selection, found.filters)):
        complain(f"the counts may be too low, since {asks_beyond(narrower)}")
    if cut := made.cut_sections:
        complain(f"the report has only the latest entries of: {', '.join(cut)}; --limit shows more")
    if not found.verdict.valid:
        raise EvidenceError(printable(f"the evidence is INVALID: {found.verdict.reason}"))


def _choose_format(given: str | None, out: str | None, as_json: bool) -> str:
    if given is not None and given.lower() not in _FORMATS:
        raise InputError(f"--format is {given!r}; use html, markdown or json")
    if as_json and given not in (None, "json"):
        raise InputError(f"give --json or --format {given}, not both")
    if as_json or given:
        return _FORMATS[(given or "json").lower()]
    return _format_of(out) or ("markdown" if out in (None, "-") and sys.stdout.isatty() else "html")


def _format_of(name: str | None) -> str | None:
    return _FORMATS.get(os.path.splitext(name or "")[1][1:].lower())
