"""`python -m witseal.cli.resident DATA_DIR NAME`: the resident recorder, as resident/starting.py starts it."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from witseal.cli.exec import begin_command, finish_command, load_ahead
from witseal.cli.hook import answer_hook
from witseal.resident.requests import BeginRequest, FinishRequest, Host, NotForResident, Request
from witseal.resident.server import Connection, serve
from witseal.resident.signing import signer_beside
from witseal.workspace.warm import Warm

# Paths that mean another file in each process.
_OWN_DESCRIPTORS = (b"/dev/fd/", b"/dev/stdin", b"/proc/self/fd")
_warm = Warm()  # It opens nothing until a handler uses it.


def handle(request: Request, connection: Connection, data_dir: str) -> None:
    host = Host(data_dir, connection.share_marker, None if connection.is_spare else _warm)
    try:
        _enter_directory(request)
        if isinstance(request, BeginRequest):
            if any(name in word for word in request.words for name in _OWN_DESCRIPTORS):
                raise NotForResident
            connection.answer(begin_command(request, host))
        elif isinstance(request, FinishRequest):
            connection.answer(finish_command(request, host))
        else:
            signal.alarm(request.seconds)  # It kills this handler, and the launcher answers for it.
            answer, afterwards = answer_hook(request, host, connection.is_open)
            signal.alarm(0)
            with suppress(OSError):
                connection.answer(answer)
            afterwards()
    except NotForResident:
        connection.answer(None)
    finally:
        signal.alarm(0)
        os.chdir("/")


def _handle_then(
    afterwards: Callable[[Request], None], request: Request, connection: Connection, data_dir: str
) -> None:
    try:
        handle(request, connection, data_dir)
    finally:
        afterwards(request)


def _enter_directory(request: Request) -> None:
    """A relative path, or one through /proc/self/cwd, must name the same file as it does for the caller."""
    try:
        os.chdir(request.cwd or b"")
    except OSError:
        if not isinstance(request, FinishRequest):  # A command may remove the folder that it was started in.
            raise NotForResident from None


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # Whoever started us may have had either of these ignored.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.umask(0o077)  # That of whoever started us is not that of later callers.
    load_ahead()
    with signer_beside(sys.argv[1]) as tell_signer:
        serve(sys.argv[1], sys.argv[2], partial(_handle_then, tell_signer))
