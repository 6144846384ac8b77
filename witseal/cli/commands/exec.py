"""The command line of `witseal exec`. The launcher runs the command, and has cli/exec.py parse the line with this."""

from dataclasses import dataclass
from typing import Annotated

import typer

from witseal.cli.common import Agent, Confine, Effects, Mode, Quiet, Session

app = typer.Typer()


@dataclass(frozen=True)
class ExecOptions:
    data_dir: str | None
    segment: str | None
    mode: str | None
    agent: str | None
    session: str | None
    cwd: str | None
    timeout: str | None
    effects: bool
    confine: bool
    quiet: bool


class ExecLine(Exception):
    """A parsed line. It is raised, so that a parser that is run on its own can never exit as if the command had run."""

    def __init__(self, options: ExecOptions, argv: list[str]) -> None:
        super().__init__("only the launcher runs exec")
        self.options, self.argv = options, argv


@app.command("exec", context_settings={"allow_interspersed_args": False})
def exec_command(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="A program and its arguments.")],
    mode: Mode = None,
    agent: Agent = None,
    session: Session = None,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="Run it in this directory.")] = None,
    timeout: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="End it, and all that it started, after this long: 30s, 2m, or a number of milliseconds.",
        ),
    ] = None,
    effects: Effects = False,
    confine: Confine = False,
    quiet: Quiet = False,
) -> None:
    """Check a command against the policy, record it, and run it.

    The exit code is the command's own, 128+n for signal n, 100 if it was denied, 124 if it timed out,
    125 if WitSeal failed, and 126 or 127 as in a shell.

    Example: witseal exec --timeout 2m -- make test
    """
    shared = context.obj
    options = ExecOptions(shared.data_dir, shared.segment, mode, agent, session, cwd, timeout, effects, confine, quiet)
    raise ExecLine(options, command)
