"""Serve the two requests of `witseal exec`. The launcher runs the command between them, and prints the messages."""

import os
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import msgspec
import typer

from witseal.cli import app
from witseal.cli.commands.exec import ExecLine, ExecOptions
from witseal.cli.exec_messages import (
    DENIED,
    WE_FAILED,
    about_admission,
    about_ending,
    about_failure,
    exit_code_of,
    saying_it_ran,
    saying_nothing_ran,
    trailer,
)
from witseal.cli.prompt import ask_on_terminal
from witseal.cli.stderr import as_complaint
from witseal.durations import MILLISECOND, SECOND, parse_duration
from witseal.evidence.typed.actions import ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.recorder import actions
from witseal.recorder.caller import make_caller, plain_caller
from witseal.recorder.commands import describe_command, linking_variables, sandbox_plan
from witseal.recorder.recorder import Admission, Recorder
from witseal.recorder.routes import OwnRun
from witseal.resident.requests import BeginRequest, FinishRequest, Host, NotForResident
from witseal.settings.settings import Settings

_MAX_TIMEOUT_SECONDS = 10**8


class _Ticket(msgspec.Struct, frozen=True):
    """What `finish` needs of `begin`. The launcher carries it, so a resident holds nothing meanwhile."""

    data_dir: bytes
    segment: str
    argv: list[bytes]
    cwd: bytes
    intent: ActionEvent
    timeout: str | None
    quiet: bool


def begin_command(request: BeginRequest, host: Host) -> tuple[str, int | None, dict[str, object] | None] | None:
    """Messages, and an exit code or else the plan of the run. None if the line is `--help` or a mistake."""
    if (parsed := _parse(request.arguments())) is None:
        return None
    (options, argv), environment, messages = parsed, request.variables(), ""
    try:
        timeout = _seconds(options.timeout)
        settings = Settings(options.data_dir, options.segment, environment)
        host.require_serves(settings.data_dir.root)
        caller = make_caller(
            settings,
            source="exec",
            mode=options.mode,
            agent=options.agent,
            session=options.session,
            effects=options.effects,
            confine=options.confine,
        )
        messages = as_complaint(settings.warning) if settings.warning else ""
        action = describe_command(argv, caller.directory(options.cwd), environment, use_tty=request.stdout_is_terminal)
        recorder = Recorder(settings, may_fork=True, warm=host.warm)
        ask = (_leave_to_caller if host.resident_of else ask_on_terminal) if request.can_ask else None
        with saying_nothing_ran():
            admission = recorder.resume(caller, action, request.marker) if request.marker else None
            admission = admission or recorder.begin(caller, action, OwnRun(host.share_marker), ask)
    except Exception as error:  # noqa: BLE001 - It is told to the caller, with an exit code of its own.
        return messages + about_failure(error, environment), WE_FAILED, None

    with admission:  # The launcher has its own copy of the marker.
        messages += about_admission(admission, settings.data_dir.option_value)
        if not admission.may_run:
            return messages + ("" if options.quiet else trailer(admission.event)), DENIED, None
        return messages, None, _plan(admission, settings, options, timeout)


def finish_command(request: FinishRequest, host: Host) -> tuple[str, int]:
    """Messages, and the exit code."""
    ticket, completion = msgspec.msgpack.decode(request.ticket, type=_Ticket), request.ending.completion()
    environment, exit_code = request.variables(), exit_code_of(completion)
    messages = about_ending(completion, ticket.timeout)
    try:
        with saying_it_ran(exit_code):
            settings = Settings(os.fsdecode(ticket.data_dir), ticket.segment, environment)
            host.require_serves(settings.data_dir.root)
            recorder = Recorder(settings, may_fork=True, warm=host.warm)
            action = actions.shell_command(list(map(os.fsdecode, ticket.argv)), os.fsdecode(ticket.cwd))
            admission = recorder.resume(plain_caller(settings), action, request.marker, ticket.intent)
            assert admission is not None
            # An earlier attempt may have recorded the outcome, and died before it could say so.
            outcome = recorder.finish(admission, completion) if admission.may_run else admission.event
    except Exception as error:  # noqa: BLE001 - It is told to the caller, with an exit code of its own.
        return messages + about_failure(error, environment), WE_FAILED
    return messages + ("" if ticket.quiet else "\n" + trailer(outcome)), exit_code


def load_ahead() -> None:
    """For a process that forks its handlers, each of which would else load these for itself."""
    load_parser()
    import_module("witseal.recorder.effects")
    import_module("cryptography.hazmat.primitives.ciphers.aead")


@cache
def load_parser() -> Any:
    return typer.main.get_command(app.build("exec"))


def _parse(words: list[str]) -> tuple[ExecOptions, list[str]] | None:
    """The options and the command. Parsing takes as long as recording, so the options before `--` are remembered."""
    if "--" in words and (options := _options_before_dashes(tuple(words[: (at := words.index("--"))]))):
        return (options, words[at + 1 :]) if words[at + 1 :] else None
    return _run_parser(words)


@lru_cache(maxsize=64)
def _options_before_dashes(words: tuple[str, ...]) -> ExecOptions | None:
    """None if these words are not all options, as when the `--` is one of the command's own arguments."""
    parsed = _run_parser([*words, "--", "--"])
    return parsed[0] if parsed and parsed[1] == ["--"] and "--" not in vars(parsed[0]).values() else None


def _run_parser(words: Iterable[str]) -> tuple[ExecOptions, list[str]] | None:
    parser = load_parser()
    try:
        # With no names for help, asking for it is a mistake here, and nothing is printed.
        with parser.make_context("witseal", list(words), help_option_names=[]) as context:
            parser.invoke(context)
    except ExecLine as line:
        return line.options, line.argv
    except Exception as error:
        if not hasattr(error, "format_message"):
            raise
    return None


def _seconds(timeout: str | None) -> float | None:
    milliseconds = 0 if timeout is None else parse_duration(timeout, "--timeout", bare_unit=MILLISECOND)
    return min(milliseconds / SECOND, _MAX_TIMEOUT_SECONDS) or None


def _leave_to_caller(*question: object) -> None:
    """Only the caller's own process may ask its terminal. An answer sent over the socket would be a way to grant."""
    raise NotForResident


def _plan(admission: Admission, settings: Settings, options: ExecOptions, timeout: float | None) -> dict[str, object]:
    """Tell the launcher how to run the command, in the form that process/attached.py reads."""
    intent = admission.description.action.intent
    assert isinstance(intent, ShellCommand)
    argv, cwd = list(map(os.fsencode, intent.argv)), os.fsencode(intent.cwd)
    data_dir = os.fsencode(settings.data_dir.root)
    ticket = _Ticket(data_dir, settings.segment, argv, cwd, admission.event, options.timeout, options.quiet)
    variables = linking_variables(admission.event)
    if options.cwd is not None and "PWD" in settings.environment:
        variables[b"PWD"] = cwd
    return {
        "ticket": msgspec.msgpack.encode(ticket),
        "argv": list(intent.argv),
        "executable": intent.executable_resolved,
        "cwd": intent.cwd,
        "variables": variables,
        "intent_id": admission.event.event_id,
        "timeout": timeout,
        "sandbox": sandbox_plan(admission.event),
        "is_watched": admission.is_watched,
    }
