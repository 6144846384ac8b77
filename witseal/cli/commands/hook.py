"""The parser's side of `witseal hook`, which is only its help: cli/hook_run.py reads the command line."""

from typing import Annotated

import typer

from witseal.cli.common import Agent, Mode, Session, one_of
from witseal.known_clients import DIALECTS
from witseal.known_clients.description import MANAGED, PLUGIN

app = typer.Typer()


@app.command()
def hook(
    client: Annotated[
        str,
        typer.Argument(metavar="CLIENT", help=f"One of {', '.join(DIALECTS)}.", autocompletion=lambda: list(DIALECTS)),
    ],
    mode: Mode = None,
    agent: Agent = None,
    session: Session = None,
    effects: Annotated[bool, typer.Option("--effects", help="Also record changes in build trees.")] = False,
    via: Annotated[
        str | None,
        one_of((MANAGED, PLUGIN), help="Marks a plugin's or a managed hook, which follows each user's own set-up."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Answer as usual, and record nothing.")] = False,
) -> None:
    """Judge and record one event of an agent client, read as JSON on stdin. `witseal connect` sets this up.

    Example: witseal hook claude-code --mode witness < event.json
    """
    raise RuntimeError("only the launcher runs a hook")
