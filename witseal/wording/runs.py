"""Sentences for the events of `witseal run`."""

import os
import shlex
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from witseal.evidence.typed.actions import ShellCommand
from witseal.evidence.typed.events import ActionEvent, RunEvent, Starts, StartsEvent
from witseal.plurals import count
from witseal.printable import clip
from witseal.recorded.content import Attempt, Content
from witseal.wording.actions import describe_action, describe_intent, grant_command
from witseal.wording.quoting import command_line

_SHOWN_DENIALS, _SHOWN_CHARACTERS = 5, 100
_ATTEMPTS = {
    "lookup": "looked up",
    "unix": "refused the socket",
    "datagram": "refused datagrams to",
    "hidden": "refused the hidden",
    "write": "refused a change to",
    "signal": "refused a signal to",
    "trace": "refused a hold on",
    "call": "refused",
}


def describe_run(event: RunEvent) -> str:
    if event.started:
        return f"a run began: {shlex.join(event.started.argv)}"
    if event.ended and event.ended.error:
        return f"the run was ended: {event.ended.error}"
    return "the run ended" + (f" with exit code {event.ended.exit_code}" if event.ended else "")


def describe_starts(starts: Starts) -> str:
    phrases = [
        starts.count
        and f"{count(starts.count, 'program')} started, up to {starts.risk_class}: {', '.join(starts.programs)}",
        starts.would_block and f"gate mode would have stopped {starts.would_block}",
        starts.refused and f"{count(starts.refused, 'attempt')} refused",
    ]
    return "; ".join(phrase for phrase in phrases if phrase) or "names were looked up"


def run_facts(event: RunEvent | StartsEvent) -> Iterator[tuple[str, str | None]]:
    """Rows of a receipt."""
    yield "mode", event.mode
    if isinstance(event, StartsEvent):
        yield "parent", event.parent_event_id
    elif started := event.started:
        yield "profile", started.profile
        yield "hosts", ", ".join(started.allowed_hosts) or None
        yield "writable", ", ".join(started.writable) or None
        yield "read-only", ", ".join(started.read_only) or None
        yield "hidden", ", ".join(started.hidden) or None


def started_lines(content: Content) -> Iterator[str]:
    for each in content.started:
        notes = [
            each.risk_class,
            f"in {each.cwd}",
            f"process {each.pid}" + (f" from {each.parent_pid}" if each.parent_pid else ""),
            *([f"{each.times} times"] if each.times > 1 else []),
            *([f"{each.decision} by {each.rule_id or 'default'}"] if each.decision != "allow" else []),
            *([f"let through as {each.let_through_as}"] if each.let_through_as and each.decision != "allow" else []),
        ]
        yield f"{shlex.join(each.argv)}  ({', '.join(notes)})"
    yield from map(describe_attempt, content.attempts)


def describe_attempt(attempt: Attempt) -> str:
    tried_by = f"  (tried by {attempt.program})" if attempt.program else ""
    return f"{_ATTEMPTS.get(attempt.kind, attempt.kind)} {attempt.target}{tried_by}"


def blocked_summary(denials: Iterable[ActionEvent], data_dir: str | None) -> str:
    """What a run has blocked, for its end: a client's screen may not have shown it."""
    latest = {_briefly(event): event for event in denials}
    lines = []
    for action, event in list(latest.items())[:_SHOWN_DENIALS]:
        request_id = event.approval and event.approval.request_id
        advice = f"; to allow it next time: {grant_command(request_id, data_dir)}" if request_id else ""
        lines.append(f"the run blocked {action}{advice}")
    if len(latest) > _SHOWN_DENIALS:
        lines.append(f"and {len(latest) - _SHOWN_DENIALS} more")
    if lines:
        witseal = command_line(["witseal", *(["--data-dir", data_dir] if data_dir else [])])
        lines.append(f"to see why: {witseal} events list --outcome denied")
    return "\n".join(lines)


def _briefly(event: ActionEvent) -> str:
    if isinstance(command := event.intent, ShellCommand):
        text = describe_intent(replace(command, executable=os.path.basename(command.executable)))
    else:
        text = describe_action(event).replace("tool_call network/", "the connection to ", 1)
    return clip(text, _SHOWN_CHARACTERS)
