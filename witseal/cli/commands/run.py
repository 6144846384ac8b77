"""`witseal run`."""

from typing import Annotated

import typer

from witseal.cli.common import Agent, Mode, Session
from witseal.cli.run_line import Line, carry_out

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="A client, or any other program.")],
    mode: Mode = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Let it connect to HOST, HOST:PORT or *.DOMAIN.")
    ] = None,
    write: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Let it write in this file or folder too.")
    ] = None,
    agent: Agent = None,
    session: Session = None,
) -> None:
    """Run an agent in a sandbox that records each program and host.

    The kernel keeps the agent away from WitSeal's files and hooks. Gate mode also checks each program and host
    against the policy, and limits where the agent writes. It needs Linux. The exit code is as for `exec`.

    Example: witseal run --allow-host pypi.org --allow-host files.pythonhosted.org -- claude
    """
    shared = context.obj
    carry_out(Line(shared.data_dir, shared.segment, mode, agent, session, allow_host or (), write or (), command))
