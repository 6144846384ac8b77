"""Carry out `witseal run`. The usual line is read here, since loading the parser would add an eighth to the start."""

import gc
import os
import signal
import socket
import stat
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from witseal.cli.exec_messages import DENIED, WE_FAILED, about_admission, about_ending, exit_code_of
from witseal.cli.prompt import ask_on_terminal
from witseal.cli.stderr import complain, tell
from witseal.errors import InputError, WitsealError, describe_bug
from witseal.process.completion import Completion
from witseal.process.run_support import lack_in_kernel, lack_on_trial
from witseal.settings.settings import Settings
from witseal.store.waiting_replies import wait_for_checks
from witseal.wording.runs import blocked_summary

_SHARED, _OWN = ("--data-dir", "--segment"), ("--mode", "--agent", "--session", "--allow-host", "--write")


class Line(NamedTuple):
    data_dir: str | None
    segment: str | None
    mode: str | None
    agent: str | None
    session: str | None
    hosts: Sequence[str]
    writes: Sequence[str]
    argv: list[str]


def read_usual(words: Sequence[str]) -> Line | None:
    """None unless it is `[OPTION VALUE]... run [OPTION VALUE]... -- COMMAND...`. All else is the parser's."""
    given: dict[str, list[str]] = {name: [] for name in (*_SHARED, *_OWN)}
    rest = list(words)
    for names, end in ((_SHARED, "run"), (_OWN, "--")):
        while len(rest) > 1 and rest[0] in names:
            name, value, *rest = rest
            given[name].append(value)
        if len(rest) < 2 or rest.pop(0) != end:
            return None
    data_dir, segment, mode, agent, session = (next(reversed(given[name]), None) for name in (*_SHARED, *_OWN[:3]))
    return Line(data_dir, segment, mode, agent, session, given["--allow-host"], given["--write"], rest)


def run_if_usual(words: Sequence[str]) -> None:
    """Carry out the run and exit. Returns only if the line needs the full parser."""
    if (line := read_usual(words)) is None:
        return
    try:
        carry_out(line)
    except WitsealError as error:
        complain(error)
    except OSError as error:
        complain(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or error)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        complain(describe_bug(error))
    os._exit(WE_FAILED)


def carry_out(line: Line) -> NoReturn:
    """Raises WitsealError or OSError."""
    if lack := lack_in_kernel():
        raise InputError(f"nothing was run, since {lack.what}; {lack.fix}")
    from witseal.runs.running import OneRun, Options  # It loads only on Linux.

    gc.freeze()  # Collecting would copy the memory that the run's processes share.
    gc.enable()
    _check_streams()
    settings = Settings(line.data_dir, line.segment)
    wait_for_checks(settings.data_dir, settings.segment)
    if settings.warning:
        complain(settings.warning)
    one = OneRun(settings, Options(line.argv, line.mode, line.agent, line.session, line.hosts, line.writes))
    data_dir = one.settings.data_dir.option_value
    ending = one.run(_load_handler, ask_on_terminal if os.isatty(2) else None, complain, exit_code_of)
    if not isinstance(ending, Completion):
        tell(about_admission(ending, data_dir))
        os._exit(DENIED)
    tell(about_ending(ending))
    if ending.error and (lack := lack_on_trial()):
        complain(f"nothing was run; {lack.fix}")
    if summary := blocked_summary(one.denials(), data_dir):
        complain(summary)
    if ending.signal == signal.SIGINT:  # A shell leaves a loop only if its command dies of it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        signal.raise_signal(signal.SIGINT)
    os._exit(exit_code_of(ending))  # Nothing is buffered, and tearing the interpreter down takes time.


def _check_streams() -> None:
    """One that is closed would be taken by a file of ours, and a folder would lead out of the sandbox."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)
    if any(stat.S_ISDIR(os.fstat(fd).st_mode) for fd in (0, 1, 2)):
        raise InputError("a folder cannot be a standard stream of a run")


def _load_handler(secret_folder: str) -> Callable[[socket.socket, os.stat_result, bool], None]:
    from witseal.cli.under_run import RequestHandler  # Only once a request comes.

    return RequestHandler(secret_folder)
