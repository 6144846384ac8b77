"""Markers of actions in flight, so that a dead runner's action is closed exactly once and a live one's never.

A runner holds a lock on `running/<segment>/<offset>-<intent id>`, whose first line is its intent, from
before the intent is written until after the outcome is. Markers are made, tested and removed only under
the chain's lock. One that can be locked has lost its runner, and the chain from that offset on
says whether the intent and the outcome were written. The file of a finished action serves the next one,
since renaming it costs a fraction of making one.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from witseal.evidence.events import LOST
from witseal.evidence.typed.events import ActionEvent
from witseal.store import calls, files
from witseal.store.chain import Appender, ChainLock, sound_action
from witseal.store.intents import TracedAction, outcome_of, trace

_SPARE = "spare"


class Marker:
    """The marker of one intent. `fd` holds its lock, and is -1 where another process does."""

    def __init__(self, name: str, fd: int = -1) -> None:
        self.name, self.fd = name, fd

    def trace(self, chain: ChainLock) -> TracedAction | None:
        """None if the intent was never written."""
        offset, _, intent_id = self.name.partition("-")
        return trace(chain, {intent_id: int(offset)}).get(intent_id)

    def remove(self, chain: ChainLock) -> None:
        """Remove the marker. Call this once the action's outcome is on disk."""
        folder = chain.data_dir.running(chain.segment)
        try:
            if self.fd >= 0:
                files.unlock(self.fd)
            with suppress(FileNotFoundError):
                os.rename(f"{folder}/{self.name}", f"{folder}/{_SPARE}")
        finally:
            self.close()

    def close(self) -> None:
        """Once every holder has closed it, the next writer records the action as lost."""
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1


def marker_name(chain: Appender, event: ActionEvent) -> str:
    """The name of the marker of an event that is prepared and is about to be committed."""
    return f"{chain.size}-{event.event_id}"


def mark(chain: Appender, intent: ActionEvent, line: bytes) -> Marker:
    """Make and lock the marker of an intent that is prepared and is about to be committed."""
    folder = chain.data_dir.running(chain.segment)
    spare = f"{folder}/{_SPARE}"
    marker = Marker(marker_name(chain, intent), files.open_private(spare, os.O_WRONLY))
    try:
        if files.try_lock(marker.fd) is False:  # The runner of the last action has not closed it yet.
            marker.close()
            os.unlink(spare)
            marker.fd = files.open_private(spare, os.O_WRONLY)
            files.try_lock(marker.fd)
        files.write_at(marker.fd, line, 0)
        os.rename(spare, f"{folder}/{marker.name}")
    except OSError:
        marker.close()
        raise
    return marker


def close_lost_actions(chain: Appender, completed: Callable[[ActionEvent], ActionEvent] = lambda event: event) -> None:
    """Close the intents of dead runners and, once an hour, those of hooks whose client never came back.

    `completed` may add to the closing event of a dead runner's action.
    """
    folder = chain.data_dir.running(chain.segment)
    for name in _marker_names(folder):
        with open(f"{folder}/{name}", "rb", buffering=0) as file:
            if files.try_lock(file.fileno()):
                if (traced := Marker(name).trace(chain)) and traced.is_open:
                    chain.append(completed(outcome_of(traced.event, LOST, None)))
                os.unlink(file.name)
    if calls.sweep_is_due(chain):
        calls.sweep(chain)


def remove_needless_markers(chain: Appender) -> None:
    """A caller still holds its marker if its recorder died before writing the intent, or after writing the outcome."""
    folder = chain.data_dir.running(chain.segment)
    for name in _marker_names(folder):
        if not ((traced := Marker(name).trace(chain)) and traced.is_open):
            os.unlink(f"{folder}/{name}")


def intents_in_flight(chain: ChainLock) -> list[ActionEvent]:
    folder = chain.data_dir.running(chain.segment)
    copies = (files.read_if_present(f"{folder}/{name}") or b"" for name in _marker_names(folder))
    return [*filter(None, (sound_action(copy.partition(b"\n")[0]) for copy in copies)), *calls.open_intents(chain)]


def _marker_names(folder: str) -> list[str]:
    return [name for name in files.names_in(folder) if name.partition("-")[0].isdecimal()]
