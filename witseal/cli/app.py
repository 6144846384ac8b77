"""The argument parser. A command's module is imported only when the command is named."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from witseal.cli.completion import finish_zsh_script
from witseal.cli.help import Group, RootGroup
from witseal.cli.loading import LazyCommands, commands_in
from witseal.cli.stderr import complain
from witseal.cli.table import COMMANDS
from witseal.errors import EvidenceError, WitsealError, describe_bug
from witseal.version import __version__

_BAD_INPUT = 2
# Where 1 and 2 would pass for the command's own exit code, or for a verdict.
_OWN_FAILURE_CODES = {"exec": 125, "exec-file": 125, "run": 125, "contract": 3}


def _failure_code(command: str | None) -> int:
    return _OWN_FAILURE_CODES.get(command or "", _BAD_INPUT)


@dataclass
class Shared:
    """The options that come before the command. A command finds them in `context.obj`."""

    data_dir: str | None
    segment: str | None
    has_warned: bool = False


class _Root(RootGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**{**settings, "commands": LazyCommands({name: row.module for name, row in COMMANDS.items()})})

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(COMMANDS)

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        # Typer completes a name by looking its command up, so it gets stand-ins that hold only the summaries.
        stand_ins = [TyperCommand(name, short_help=COMMANDS[name].summary) for name in self.list_commands(ctx)]
        names = Group(commands=stand_ins, add_help_option=False)
        options = TyperCommand.shell_complete(self, ctx, incomplete)
        return [*names.shell_complete(names.context_class(names), incomplete), *options]

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            groups = sorted(row.name for row in COMMANDS.values() if args[0] in row.subcommands)
            if meant := ", ".join(f"'{group} {args[0]}'" for group in groups):
                ctx.fail(f"No such command '{args[0]}'. Did you mean {meant}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The parser would exit with 1, which is a failed check.
            _leave_quietly()
        except Exception as error:
            if hasattr(error, "format_message"):  # A mistaken command line.
                error.exit_code = _failure_code(ctx.invoked_subcommand)  # type: ignore[attr-defined]
            raise


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"witseal {__version__}")
        raise typer.Exit


def _shared_options(
    context: typer.Context,
    data_dir: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Where WitSeal keeps everything. Default: WITSEAL_DATA_DIR, or ~/.witseal."),
    ] = None,
    segment: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The name of the chain to use. Default: WITSEAL_SEGMENT, or `default`."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Record what AI agents do, undo their damage, block what they must not do, and prove it to others.

    New here? Run `witseal import`, and then `witseal connect`. Each command has its own --help.

    Example: witseal import --since 30d
    """
    context.obj = Shared(data_dir, segment)


def build(command: str | None = None) -> typer.Typer:
    """The parser for every command. The one that is named here is loaded now, and any other when a line names it."""
    if command in COMMANDS:
        commands_in(COMMANDS[command].module)
    return typer.Typer(
        cls=_Root,
        callback=_shared_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )


def _after_shared_options(words: Sequence[str]) -> list[str]:
    """The command's name and its arguments. Empty if the line has none, or has a mistake before the name."""
    root = typer.main.get_command(build())
    _, rest, _ = root.make_parser(root.context_class(root, resilient_parsing=True)).parse_args(list(words))
    return rest


def command_in(words: Sequence[str]) -> str | None:
    """The word that stands for the command among the words after `witseal`. No command is loaded to find it."""
    return next(iter(_after_shared_options(words)), None)


def _point_out_misplaced_option(command: str) -> None:
    for word in takewhile("--".__ne__, _after_shared_options(sys.argv[1:])):
        if (option := word.partition("=")[0]) in ("--data-dir", "--segment"):
            complain(f"{option} comes before the command: witseal {option} ... {command}")


def _leave_quietly() -> NoReturn:
    """Exit with no message, and with the code of a program that SIGPIPE has ended."""
    os._exit(128 + signal.SIGPIPE)


def _explain(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:  # The error itself then names nothing, or a file that is not to blame.
        return "the current directory no longer exists"
    return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, and this also keeps its number from our files.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _build_without_collecting(command: str | None) -> typer.Typer:
    """Imports leave no garbage, so collecting among the objects that they make only slows the start and the exit."""
    gc.disable()
    try:
        return build(command)
    finally:
        _freeze_once()
        gc.enable()


@cache
def _freeze_once() -> None:
    """In a process that runs many commands, freezing again would keep the garbage of the earlier ones for good."""
    gc.freeze()


def run(command: str | None) -> None:
    """Run the line in `sys.argv`, whose command is `command`, and exit. A bug of ours is raised."""
    failure = _failure_code(command)
    _prepare_streams()
    try:
        try:
            _build_without_collecting(command)(prog_name="witseal")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        if stop.code == 0 and command is None and "--install-completion" in sys.argv:
            finish_zsh_script()
        if stop.code == failure and command:
            _point_out_misplaced_option(command)
        raise
    except WitsealError as error:
        complain(error)
        sys.exit(1 if isinstance(error, EvidenceError) and failure == _BAD_INPUT else failure)
    except BrokenPipeError:
        _leave_quietly()
    except OSError as error:
        complain(_explain(error))
        os._exit(failure)


def main(command: str | None = None) -> None:
    """Run the line in `sys.argv` and exit. A caller that has already found the command's name may pass it.

    A bug of ours exits as a failure of that command, since Python's exit code 1 would pass for a verdict.
    """
    try:
        command = command or command_in(sys.argv[1:])
        run(command)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        complain(f"{describe_bug(error)}\nPYTHONDEVMODE=1 shows where, for a bug report")
        sys.exit(_failure_code(command))
