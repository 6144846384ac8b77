"""Which actions have the files noted around them, and what comparing them needs to know of an action's end."""

from collections.abc import Callable
from typing import Any

import msgspec

from witseal.evidence.typed.actions import FileRead, Part, ShellCommand, ToolCall
from witseal.evidence.typed.events import ActionEvent
from witseal.process.completion import Completion
from witseal.recorder.caller import Caller
from witseal.redaction import Redactor
from witseal.settings.settings import Settings
from witseal.store.chain import ChainLock


class Ending(msgspec.Struct, frozen=True):
    """What is known of an action's end."""

    redactor: Redactor
    is_copy_of_secrets: Callable[[str], bool]
    completion: Completion | None = None  # None if nobody reported it.
    is_withheld: bool = False  # Its output is.
    was_running: bool = True  # Up to now. If not, it may never have run, or have ended long ago.
    held_chain: ChainLock | None = None  # If its lock is held already.

    @property
    def has_succeeded(self) -> bool:
        return self.completion is not None and not (self.completion.error or self.completion.spawn_error)

    @property
    def sampled(self) -> dict[str, Any] | None:
        return self.completion.sampled if self.completion else None


def may_write(event: ActionEvent) -> bool:
    """Whether it may change files on this machine."""
    classified = event.classified_intent
    if classified.risk_class == "C0" or isinstance(event.intent, FileRead):
        return False
    if not isinstance(event.intent, ToolCall) or any(map(_changes_files, classified.parts)):
        return True
    # A client's tool runs in the workspace, where a tool behind a proxy or in the SDK may run anywhere.
    return event.is_from_hook and not (classified.understood and "network" in classified.tags)


def _changes_files(part: Part) -> bool:
    """For what a tool's arguments hold: a file to write, or a command that does more than read."""
    return part.action_type == "file_write" or (part.action_type == "shell_command" and part.risk_class != "C0")


def wants_effects(caller: Caller, event: ActionEvent) -> bool:
    """Whether `--effects` or a rule asks for processes, endpoints and skipped trees too."""
    is_command = event.is_pending and isinstance(event.intent, ShellCommand)
    return is_command and (caller.wants_effects or bool(event.policy_decision.effects))


def gets_snapshot(settings: Settings, intent: ActionEvent) -> bool:
    """An undo is noted even if snapshots are off, so that it can be undone."""
    return intent.is_pending and may_write(intent) and (settings.takes_snapshots or bool(intent.undoes))
