"""Run one of our commands in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

from typer.main import get_command

from witseal.cli import app, stderr
from witseal.errors import WitsealError


@cache
def _parser(name):
    return get_command(app.build(name))


def printed_by(*words, allowed=WitsealError):
    """What it printed, on both streams. Any error but those allowed is raised."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
    complaints = SimpleNamespace(write=lambda _, raw: out.buffer.write(raw))  # They go straight to the descriptor.
    with redirect_stdout(out), redirect_stderr(out), patch.object(stderr, "os", complaints), suppress(allowed):
        _parser(words[0]).main(list(map(str, words)), "witseal", standalone_mode=False)
    return out.buffer.getvalue()
