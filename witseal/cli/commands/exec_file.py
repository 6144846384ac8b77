"""`witseal exec-file`."""

import os
import sys
import tempfile
from typing import IO, Annotated

import typer

from witseal.cli.common import Agent, Mode, Quiet, Session, one_of, settings_of
from witseal.cli.exec_messages import (
    DENIED,
    about_admission,
    about_ending,
    exit_code_of,
    saying_it_ran,
    saying_nothing_ran,
    trailer,
)
from witseal.cli.prompt import ask_on_terminal
from witseal.cli.stderr import complain, tell
from witseal.errors import StorageError
from witseal.recorder.caller import Caller, make_caller
from witseal.recorder.file_writes import describe_write, write_file
from witseal.recorder.recorder import Recorder
from witseal.store.streams import copy_stream

app = typer.Typer()


@app.command("exec-file")
def exec_file(
    context: typer.Context,
    target: Annotated[str | None, typer.Argument(metavar="[PATH]", help="The file to write.")] = None,
    path: Annotated[str | None, typer.Option(metavar="PATH", help="The file to write, given as an option.")] = None,
    write_mode: Annotated[
        str,
        one_of(
            ("overwrite", "append", "create_only"),
            help="Whether to overwrite the file, append to it, or only create it.",
        ),
    ] = "overwrite",
    mode: Mode = None,
    agent: Agent = None,
    session: Session = None,
    quiet: Quiet = False,
) -> None:
    """Write stdin to a file atomically, after checking the policy and recording the write.

    The event has its size and a keyed digest, and the outcome a redacted diff.
    Exit code 1 means that the file could not be written.

    Example: echo hello | witseal exec-file --path notes.txt
    """
    if (target is None) == (path is None):
        raise typer.BadParameter("name the file once, with --path")
    named = path if target is None else target
    assert named is not None
    settings = settings_of(context)
    caller = make_caller(settings, source="exec-file", mode=mode, agent=agent, session=session)
    with tempfile.SpooledTemporaryFile(max_size=2**24) as content:
        try:
            copy_stream(sys.stdin.buffer, content, "the content")
        except OSError as error:
            raise StorageError(f"cannot take in the content: {error.strerror}") from None
        raise typer.Exit(_write(Recorder(settings), caller, named, write_mode, content, quiet))


def _write(recorder: Recorder, caller: Caller, path: str, write_mode: str, content: IO[bytes], quiet: bool) -> int:
    action = describe_write(path, caller.directory(), write_mode, content)
    with saying_nothing_ran():
        admission = recorder.begin(caller, action, ask=ask_on_terminal if os.isatty(2) else None)
    tell(about_admission(admission, recorder.data_dir.option_value))
    if not admission.may_run:
        tell("" if quiet else trailer(admission.event))
        return DENIED
    with admission:
        completion = write_file(action, path, content)
        if completion.stdout.total_bytes and not quiet:
            complain(completion.stdout.head.decode(errors="replace").strip())
        tell(about_ending(completion))
        exit_code = exit_code_of(completion)
        with saying_it_ran(exit_code):
            outcome = recorder.finish(admission, completion)
    tell("" if quiet else "\n" + trailer(outcome))
    return exit_code
