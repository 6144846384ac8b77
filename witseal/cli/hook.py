"""Serve `witseal hook`. Whatever goes wrong, the client gets an answer: in gate mode a denial, in witness mode none."""

import signal
import time
from collections.abc import Callable
from dataclasses import replace

from witseal.cli.hook_run import Answer, HookRun
from witseal.clients.hooks.handling import handle, hook_caller
from witseal.errors import WitsealError, describe_bug
from witseal.known_clients.dialect import PASS
from witseal.recorder.recorder import Recorder
from witseal.resident.requests import HookRequest, Host


def answer_hook(
    request: HookRequest, host: Host, is_waiting: Callable[[], bool] | None = None
) -> tuple[Answer, Callable[[], None]]:
    """The answer, and work that a resident does after giving it."""
    run = HookRun(request)
    options = run.options
    can_defer = host.resident_of is not None and not request.started_resident
    try:
        settings = run.read(host)
        payload = run.require_event()
        if run.stands_down:
            return run.answer(PASS, None), lambda: None
        agent, session = options.get("--agent"), options.get("--session")
        caller = hook_caller(settings, payload, run.mode, agent, session, "--effects" in options)
        seconds_left = signal.getitimer(signal.ITIMER_REAL)[0]  # Of the alarm that ends this run.
        caller = replace(caller, deadline=time.monotonic() + (seconds_left or request.seconds), is_waiting=is_waiting)
        recorder = Recorder(settings, may_fork=True, warm=host.warm)
        verdict = handle(recorder, caller, payload, dry_run="--dry-run" in options, can_defer=can_defer)
        if not can_defer:
            verdict.afterwards()
        answer = run.answer(verdict.kind, verdict.message, verdict.replacement, for_the_user=verdict.for_the_user)
        return answer, verdict.afterwards if can_defer else lambda: None
    except WitsealError as error:
        problem = str(error)
    except Exception as error:  # noqa: BLE001 - A gate must deny, whatever the cause.
        problem = describe_bug(error)
    return run.failure(problem), lambda: None
