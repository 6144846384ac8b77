"""Before a cached snapshot is used again, drop the states of the files that must be read anew."""

import time
from collections.abc import Callable
from dataclasses import replace

from witseal.workspace.content_store import ContentStore
from witseal.workspace.folders import without_states
from witseal.workspace.git import Repository, keeps_objects
from witseal.workspace.snapshot import Snapshot
from witseal.workspace.states import Held, State

_RENEWED_AFTER_SECONDS = 86_400
_UNSAVED = (Held.TOO_LARGE, Held.OUT_OF_TIME, Held.NO_ROOM)


def without_stale_states(
    earlier: Snapshot,
    store: ContentStore,
    repository_at: Callable[[str], Repository],
    named: tuple[str, ...],
    *,
    relies_on_git: bool,
) -> Snapshot:
    """Forget what the store or git may no longer hold, and what may be saved now although it was not.

    `named` has the paths that the action names, each relative to the root and with a closing slash.
    """
    folders, repositories = dict(earlier.folders), dict(earlier.repositories)
    generation, now = store.generation(), time.time()

    def forget(name: str, is_lost: Callable[[str, State], bool]) -> None:
        if lost := [file for file, state in folders[name].states().items() if is_lost(name + file + "/", state)]:
            folders[name] = without_states(folders[name], lost)

    is_checked = generation != earlier.generation or abs(now - earlier.checked_at) > _RENEWED_AFTER_SECONDS
    for name in folders if is_checked else ():
        forget(name, lambda _, s: s.held == Held.NO_ROOM or (s.held == Held.SAVED and not store.keep(s.digest)))
    for top, facts in earlier.repositories.items():
        stamp = repository_at(top).objects_stamp()
        repositories[top] = facts._replace(objects=stamp)
        if not (relies_on_git and keeps_objects(facts.objects, stamp)):
            for name in [name for name in folders if folders[name].holds(Held.IN_GIT) and name.startswith(top)]:
                forget(name, lambda _, state: state.held == Held.IN_GIT)
    for name in [name for name in folders if folders[name].holds(*_UNSAVED)] if named else ():
        forget(name, lambda path, state: state.held in _UNSAVED and path.startswith(named))
    checked_at = now if is_checked else earlier.checked_at
    return replace(earlier, folders=folders, repositories=repositories, generation=generation, checked_at=checked_at)
