"""Where a list of changes may hold more, or less, than its action did. The sentences hold recorded text."""

import os
from collections.abc import Iterable
from datetime import datetime

from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.actions import ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.paths import within
from witseal.recorded.endings import succeeded

LONG_SECONDS = 5  # Time enough for a person to save a file.
WENT_ON = "it went on in the background, and what it changed from then on was not recorded"

_MAX_NAMED = 3


def went_on_unwatched(event: ActionEvent) -> bool:
    result = event.execution_result
    if not (result and result.later_output_unrecorded and isinstance(event.intent, ShellCommand)):
        return False
    return not (event.is_from_hook and succeeded(event))  # A client also cuts long output short.


def doubt_about_files(event: ActionEvent, paths: Iterable[str]) -> str | None:
    """For the files that changed during a long action which does not name them. `paths` are real and absolute."""
    result, classified = event.execution_result, event.classified_intent
    if not (result and result.started_at) or event.is_imported or event.undoes:
        return None
    seconds = (datetime.fromisoformat(result.finished_at) - datetime.fromisoformat(result.started_at)).total_seconds()
    if seconds < LONG_SECONDS:
        return None
    writing = (part for part in classified.parts if {"writes", "deletes"} & set(part.tags))
    named = {path for part in writing for path in part.paths or filter(None, [part.path])} - {classified.workspace}
    named |= set(() if isinstance(event.intent, ShellCommand) else event.named_paths())
    others = sorted(path for path in map(escape_bytes, paths) if not any(within(path, each) for each in named))
    if not others:
        return None
    names = ", ".join(map(os.path.basename, others[:_MAX_NAMED]))
    more = f" and {len(others) - _MAX_NAMED:,} more" if len(others) > _MAX_NAMED else ""
    return f"it took {seconds:,.0f} s and does not name {names}{more}, which a person may have changed meanwhile"
