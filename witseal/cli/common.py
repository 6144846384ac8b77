"""What the commands share: options and tables."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Any

import typer

from witseal.cli.stderr import complain
from witseal.evidence.events import MODES
from witseal.printable import clip, keep_arguments_in_order, printable
from witseal.settings.settings import Settings
from witseal.store.layout import IMPORTED_SEGMENT
from witseal.store.waiting_replies import wait_for_checks

# The keys of config.toml without which a command would do the wrong thing. `doctor` needs all of them.
_NEEDED_KEYS: dict[str | None, tuple[str, ...]] = {
    "alerts": ("alerts",),
    "api": ("tools",),
    "connect": ("mode",),
    "doctor": (),
    "fleet": ("alerts",),
    "tools": ("tools",),
}
_NEVER_HELD_UP = ("kill", "quarantine", "enroll", "push")  # Subcommands that do not use their group's key.
_NEED_THE_RIGHT_CHAIN = ("check", "checkpoint", "evidence", "purge", "report", "verify")
# While nothing has been witnessed, these read what was imported. `check` does not: a CI job must not pass on that.
_READ_HISTORY = (
    *("dashboard", "diff", "events", "evidence", "purge", "receipt", "replay", "report", "sessions", "stats"),
    *("verify", "why", "policy simulate", "policy suggest", "claims list"),
)


def one_of(words: Collection[str], *names: str, help: str, metavar: str | None = None) -> Any:
    """An option whose words the shell completes. What reads it checks it, as it does a variable or a setting."""
    return typer.Option(*names, metavar=metavar or "|".join(words), help=help, autocompletion=lambda: list(words))


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FromFile = Annotated[
    str | None, typer.Option("--from", metavar="FILE", help="Read an export or a chain file, not the data directory.")
]
Mode = Annotated[str | None, one_of(MODES, help="gate blocks what is denied; witness only records.")]
Agent = Annotated[str | None, typer.Option(metavar="NAME", help="The agent's name. Default: WITSEAL_AGENT_ID.")]
Session = Annotated[
    str | None, typer.Option(metavar="ID", help="The session that it belongs to. Default: WITSEAL_SESSION.")
]
Effects = Annotated[
    bool, typer.Option("--effects", help="Also record processes, endpoints and changes in build trees.")
]
Confine = Annotated[bool, typer.Option("--confine", help="Have the kernel keep a command to its workspace (Linux).")]
Lockfile = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="The file of approved tools. Default: WITSEAL_LOCKFILE, or tools.lock in the data directory.",
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Leave out the line that names the receipt.")]
Reference = Annotated[
    str | None,
    typer.Argument(
        metavar="[SEQ|ID]", help="An event's sequence number, its id or its receipt's id. Default: the latest."
    ),
]


def settings_of(context: typer.Context) -> Settings:
    """A mistake in config.toml is a warning, or an InputError for a command that needs the mistaken setting."""
    settings, command = Settings(context.obj.data_dir, context.obj.segment), context.find_root().invoked_subcommand
    if command in _NEEDED_KEYS and context.info_name not in _NEVER_HELD_UP:
        settings.require(*_NEEDED_KEYS[command])
    if command in _NEED_THE_RIGHT_CHAIN:
        settings.require_segment()
    if {command, f"{command} {context.info_name}"}.intersection(_READ_HISTORY) and settings.has_only_imported():
        context.obj.segment = IMPORTED_SEGMENT
        settings = Settings(context.obj.data_dir, IMPORTED_SEGMENT)
        if not _reads_elsewhere(context):
            complain("nothing has been witnessed yet, so this is the imported history")
    wait_for_checks(settings.data_dir, settings.segment)
    if settings.warning and not context.obj.has_warned:
        complain(settings.warning)
        context.obj.has_warned = True
    return settings


def _reads_elsewhere(context: typer.Context) -> bool:
    return any(context.params.get(name) for name in ("from_file", "database"))


def group(app: typer.Typer, name: str, summary: str) -> typer.Typer:
    commands = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(commands, name=name)
    return commands


def print_json(value: Any, *, indent: int | None = None) -> None:
    """In ASCII, so that nothing recorded can drive a terminal or be taken for the end of a line."""
    print(json.dumps(value, indent=indent).replace("\x7f", "\\u007f"))


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Labelled values, leaving out the empty ones."""
    shown = [(label, value) for label, value in fields if value not in (None, "")]
    width = max((len(label) for label, _ in shown), default=0) + 2
    for label, value in shown:
        print(f"{label:<{width}}{printable(str(value))}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, a line a row. On a terminal the last column is cut to fit."""
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header) - 1)]
    room = max(os.get_terminal_size().columns, sum(widths) + 2 * len(widths) + 30) if sys.stdout.isatty() else None
    for row in cells:
        line = "  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip()
        print(line if room is None else clip(line, room))


def shown_command(command: str) -> str:
    """On a terminal its right-to-left arguments keep their order. A pipe or a file gets it as it is."""
    return keep_arguments_in_order(command) if not command.isascii() and sys.stdout.isatty() else command


def colour(text: str, name: str) -> str:
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return typer.style(text, fg=name, bold=True) if wanted else text
