"""`witseal mcp`."""

import os
from contextlib import nullcontext
from typing import Annotated

import typer

from witseal.cli.common import Agent, Confine, Effects, Mode, Session, settings_of
from witseal.cli.stderr import complain
from witseal.dashboard.alongside import dashboard_alongside
from witseal.mcp.server import serve
from witseal.recorder.caller import make_caller
from witseal.recorder.recorder import Recorder
from witseal.settings import variables
from witseal.store.clock import new_id

app = typer.Typer()


@app.command()
def mcp(
    context: typer.Context,
    mode: Mode = None,
    agent: Agent = None,
    session: Session = None,
    effects: Effects = False,
    confine: Confine = False,
    shell: Annotated[
        bool, typer.Option("--shell/--no-shell", help="Whether to offer shell and write_file, the tools that act.")
    ] = True,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Also serve the dashboard. Its link goes to stderr.")
    ] = False,
    dashboard_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Also serve the dashboard, on this port; 0 is any."),
    ] = None,
) -> None:
    """Serve a witnessed shell and file writer to an MCP client, over stdio. `witseal connect` sets this up.

    Example: witseal mcp --mode witness --agent my-editor
    """
    settings = settings_of(context)
    caller = make_caller(
        settings,
        source="mcp",
        default_agent="mcp-client",
        default_session=new_id("ses"),
        mode=mode,
        agent=agent,
        session=session,
        effects=effects,
        confine=confine,
    )
    if os.isatty(0):
        complain("waiting for an MCP client on stdin; Ctrl-C ends this, and `witseal connect` sets a client up")
    wanted = dashboard or dashboard_port is not None
    if wanted and settings.run:
        complain("a run has no dashboard inside it, since that can grant requests; use `witseal dashboard` outside")
        wanted = False
    with dashboard_alongside(settings, dashboard_port) if wanted else nullcontext():
        # The token can grant approvals, so the commands that we run for an agent must not inherit it.
        os.environ.pop(variables.DASHBOARD_TOKEN, None)
        serve(Recorder(settings), caller, with_acting_tools=shell)
