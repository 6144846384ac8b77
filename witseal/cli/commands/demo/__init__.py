"""`witseal demo`: the real commands, in a scratch directory."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from witseal.cli.commands.demo import api_story, exec_story, undo_story
from witseal.cli.commands.demo.stage import Stage
from witseal.cli.common import colour
from witseal.errors import InputError

app = typer.Typer()

_STORIES = {"undo": undo_story.play, "exec": exec_story.play, "api": api_story.play}


@app.command()
def demo(
    story: Annotated[
        str | None,
        typer.Argument(
            metavar="[undo|exec|api]", help="Only this story. Default: all.", autocompletion=lambda: list(_STORIES)
        ),
    ] = None,
) -> None:
    """Play three short stories that show what WitSeal does.

    Your own data directory is not touched, and nothing leaves this machine.

    Example: witseal demo
    """
    if story not in (None, *_STORIES):
        raise InputError(f"there is no story {story!r}; choose one of {', '.join(_STORIES)}")
    with tempfile.TemporaryDirectory(prefix="witseal-demo-") as folder:
        for name in [story] if story else _STORIES:
            print("\n" + colour(f"== witseal demo {name} ==", "cyan"))
            _STORIES[name](Stage(Path(folder, name).resolve()))
    print("\nNext: witseal connect, witseal exec --mode witness -- COMMAND, or witseal api ship SPEC")
