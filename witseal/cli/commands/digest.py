"""`witseal digest`."""

from typing import Annotated

import typer

from witseal.alerts.digest import digest_destinations, make_digest, send_with_retries
from witseal.alerts.messages import NotDeliveredError
from witseal.cli.common import AsJson, print_json, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.durations import parse_duration
from witseal.printable import printable

app = typer.Typer()


@app.command()
def digest(
    context: typer.Context,
    period: Annotated[str, typer.Option(metavar="DURATION", help="How far back: 90m, 24h, 7d.")] = "24h",
    send: Annotated[
        bool, typer.Option("--send", help="Also send it to [digest] in config.toml, or else to where alerts go.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Verify the chain, and summarise a period without naming any command, path or output.

    The exit code is 1 if the chain is INVALID, and 2 if the digest could not be made or sent.

    Example: witseal digest --period 24h --send
    """

    length = parse_duration(period, "--period", above_zero=True)
    settings = settings_of(context)
    destinations = digest_destinations(settings) if send else []
    with progress_bar("Reading") as progress:
        made = make_digest(settings, length, progress)
    if as_json:
        print_json(made["body"])
    else:
        print(*map(printable, made["lines"]), sep="\n", flush=True)
    code = int(made["body"]["chain"]["verdict"] != "VALID")
    for destination in destinations:
        try:
            send_with_retries(destination, made)
            complain(f"sent to the {destination}")
        except NotDeliveredError as error:
            complain(f"not sent to the {destination}: {error}")
            code = code or 2
    raise typer.Exit(code)
