"""`witseal init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from witseal.cli.connections import project_folder
from witseal.cli.stderr import complain
from witseal.clients import instructions
from witseal.errors import InputError
from witseal.printable import printable
from witseal.settings.template import config_template
from witseal.store import files
from witseal.store.layout import DataDir

app = typer.Typer()


@app.command()
def init(
    context: typer.Context,
    cursor_rule: Annotated[
        bool, typer.Option("--cursor-rule", help="Write a rule in this project that has Cursor call verify_response.")
    ] = False,
    claude_desktop: Annotated[
        bool, typer.Option("--claude-desktop", help="Print that instruction, to paste into Claude Desktop.")
    ] = False,
    system_prompt: Annotated[bool, typer.Option("--system-prompt", help="Print it for any system prompt.")] = False,
    minimal: Annotated[bool, typer.Option("--minimal", help="Shorten the instruction to one sentence.")] = False,
) -> None:
    """Write a commented config.toml, or an instruction that has an agent check its replies.

    Example: witseal init --cursor-rule
    """
    chosen = cursor_rule + claude_desktop + system_prompt
    if chosen > 1 or (minimal and not chosen):
        raise InputError("give one of --cursor-rule, --claude-desktop and --system-prompt")
    instruction = instructions.MINIMAL if minimal else instructions.FULL
    if cursor_rule:
        _write_cursor_rule(instructions.cursor_rule(instruction))
    elif chosen:
        print(instruction, end="", flush=True)
        if claude_desktop:
            complain("paste this into your preferences or a project's instructions in Claude Desktop")
            complain("`witseal connect claude-desktop` gives it the tool")
    else:
        _write_config(DataDir(context.obj.data_dir).config())


def _write_cursor_rule(rule: str) -> None:
    path = Path(project_folder(True) or "", instructions.CURSOR_RULE_FILE)
    ours = [instructions.cursor_rule(each).encode() for each in (instructions.MINIMAL, instructions.FULL)]
    if path.exists() and path.read_bytes() not in ours:
        raise InputError(f"{path} has been edited, so it was left as it is; remove it to have it written again")
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.NewFile(os.path.realpath(path), 0o666) as new:
        files.write_at(new.fd, rule.encode(), 0)
        new.replace()
    print(printable(f"wrote {path}"))
    print("next: `witseal connect cursor` gives Cursor the tool")


def _write_config(path: str) -> None:

    if os.path.lexists(path):
        print(printable(f"{path} is already there, and was left as it is"))
        return
    try:
        files.write_whole(path, config_template().encode())
    except OSError as error:
        raise files.storage_error("write config.toml", error) from None
    print(printable(f"wrote {path}"))
    print("next: `witseal connect` to record your agents, or `witseal demo` for a tour")
