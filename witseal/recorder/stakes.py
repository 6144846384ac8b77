"""Add to an action's facts the unsaved work that it would destroy, and note what each session has made."""

import glob
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.actions import FileRead, FileWrite, Part
from witseal.evidence.typed.events import ActionEvent
from witseal.paths import within
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.risk.steps.screening import may_destroy
from witseal.settings.settings import Settings
from witseal.store.layout import DataDir
from witseal.workspace.change_lists import Change
from witseal.workspace.content_store import ContentStore
from witseal.workspace.stakes.authorship import Authorship


def with_stakes(
    settings: Settings, caller: Caller, description: Description, *, is_watched: bool = True
) -> Description:
    """For an action that has not run yet. Without `is_watched`, no snapshot will be taken around it."""
    real = description.real
    is_an_edit = isinstance(real.intent, FileWrite) and "deletes" not in real.tags
    # An undo makes its own check that it loses nothing.
    if (
        isinstance(real.intent, FileRead)
        or is_an_edit
        or description.action.undoes
        or not any(map(may_destroy, real.parts))
    ):
        return description
    from witseal.recorder.stake_facts import looked_at  # Most hooks need none of what this loads.

    return looked_at(settings, caller, description, is_watched=is_watched)


def note_authorship(
    data_dir: DataDir, store: ContentStore, intent: ActionEvent, changes: Sequence[Change], *, is_alone: bool
) -> None:
    """`is_alone` is false if the action's end was not seen, so that anyone may have made the changes since."""
    parts = intent.classified_intent.parts
    commands = (set(part.argv or ()) for part in parts if part.program == "git")
    brings_back = intent.undoes or any("stash" in words and words & {"pop", "apply", "branch"} for words in commands)
    with suppress(OSError):  # The files then count as a person's.
        authorship = Authorship(data_dir, store, intent.session_id, intent.agent_identifier)
        authorship.record(changes, intent.time.timestamp(), _edited_by(parts) if is_alone and not brings_back else None)


def _edited_by(parts: Sequence[Part]) -> Callable[[str], bool]:
    """Whether these parts are meant to change a path. One that does not say which it changes may change any."""
    named = set()
    for part in parts:
        paths = part.paths or ([part.path] if part.path else [])
        writes = not {"writes", "deletes"}.isdisjoint(part.tags)
        if not part.understood or (writes and (part.program == "git" or not paths)):
            return lambda path: True
        for path in paths if writes else ():
            while glob.has_magic(path):
                path = os.path.dirname(path)
            named.add(path)
    return lambda path: any(within(escape_bytes(path), each) for each in named)
