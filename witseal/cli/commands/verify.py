"""`witseal verify`."""

from typing import Annotated

import typer

from witseal.audit.file_source import reopenable
from witseal.cli.common import AsJson, colour, print_json, settings_of
from witseal.cli.fleet_options import Database, Machine, choice_in_fleet
from witseal.cli.progress import progress_bar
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
from witseal.errors import InputError, StorageError
from witseal.evidence.trust import Trust
from witseal.evidence.verdict import Verdict
from witseal.plurals import count
from witseal.printable import printable
from witseal.sealing.blocks import verify_file
from witseal.sealing.segment_verdict import verify_segment
from witseal.store.reading import view_chain

app = typer.Typer()


@app.command()
def verify(
    context: typer.Context,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="A chain file, an export, a proof or a receipt. Without one: the live chain."
        ),
    ] = None,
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
    content: Annotated[bool, typer.Option("--content", help="Also check the live chain's recorded output.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check evidence, and say what was and was not proved.

    Without a file it checks the live chain, and the chains that `segment rotate` closed before it.
    The exit code is 0 for VALID, 1 for INVALID, and 2 when there is no verdict.

    Example: witseal verify evidence.json --public-key key.txt
    """
    try:
        trust = read_trust(public_key, checkpoint, notary_key, threshold, notary_url, collected, trust_file, tsa_root)
        verdict = _verify(context, file, database, machine, trust, content)
    except (InputError, StorageError) as error:
        if as_json:
            print_json({"verdict": None, "valid": False, "reason": str(error)})
        raise InputError(f"no verdict: {error}") from None
    if as_json:
        print_json(verdict.as_json())
    else:
        print_verdict(verdict)
    raise typer.Exit(0 if verdict.valid else 1)


def _verify(
    context: typer.Context, file: str | None, database: str | None, machine: str | None, trust: Trust, content: bool
) -> Verdict:
    choice = choice_in_fleet(context, file, database, machine)
    with progress_bar("Verifying") as progress:
        if choice:
            # These need the `fleet` extra.
            from witseal.fleet.opening import open_collection
            from witseal.fleet.verifying import verify_collection

            with open_collection(choice, progress) as collection:
                return verify_collection(collection, trust=trust, content=content)
        if file is not None:
            with reopenable(file, progress) as reopen:
                return verify_file(reopen, trust)
        settings = settings_of(context)
        with view_chain(settings.data_dir, settings.segment) as chain:
            return verify_segment(chain, content=content, progress=progress, trust=trust)


def print_verdict(verdict: Verdict) -> None:
    if not verdict.valid:
        lacks = f": {verdict.missing[0]}" if verdict.missing_events else ""
        print(f"{colour('INVALID', 'red')}  {printable(verdict.title + lacks)}")
        if verdict.first_bad_sequence is not None:
            print(printable(f"first bad sequence: {verdict.first_bad_sequence}"))
        print(f"why: {printable(str(verdict.reason))}")
        return
    span = f", {count(verdict.events, 'event')}"
    if verdict.first_sequence is not None:
        span += f", sequence {verdict.first_sequence} to {verdict.last_sequence}"
    about = f"{verdict.title}{span if verdict.events else ''}: {verdict.assurance}"
    print(f"{colour('VALID', 'green')}  {printable(about)}")
    if verdict.head:
        print(f"head: {printable(str(verdict.head))}")
    if verdict.origin:
        print(printable(f"segment: {verdict.segment}, signed as {verdict.origin}"))
    for title, statements in (("proved", verdict.proved), ("not proved", verdict.not_proved), ("notes", verdict.notes)):
        if statements:
            print(f"{title}:", *(f"  - {printable(statement)}" for statement in statements), sep="\n")
