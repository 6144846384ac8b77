"""`witseal checkpoint`."""

from typing import Annotated

import typer

from witseal.cli.common import AsJson, print_json, settings_of
from witseal.cli.output import Out, check_out, output_file
from witseal.cli.signing import send_to_notaries, sign
from witseal.errors import InputError
from witseal.store import stamps

app = typer.Typer()


@app.command()
def checkpoint(
    context: typer.Context,
    out: Out = None,
    full: Annotated[bool, typer.Option("--full", help="Read every event again, not just the latest.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sign the chain as it stands, ask any notaries to cosign, and print the checkpoint.

    Keep it where this machine cannot change it, and `verify --checkpoint FILE` detects a rewrite or a cut.

    Example: witseal checkpoint --out monday.txt
    """
    settings = settings_of(context)
    if as_json and out is not None:
        raise InputError("--out writes the note itself, so it does not go with --json")
    check_out(settings, out)
    signed = sign(settings, full=full)
    standings = send_to_notaries(settings, signed)
    if any(each.refused for each in standings):
        raise typer.Exit(1)
    newest = stamps.with_stamps(signed.kept, signed.kept.read()[-1])
    if as_json:
        details = {"public_key": signed.signer.identity.key, "notaries": list(map(vars, standings))}
        print_json({**newest.summary(), "checkpoint": str(newest), **details})
        return
    with output_file(out) as file:
        file.write(str(newest).encode())
