"""Find the actions that ran at the same time as one, and so may have made some of its changes."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress

from witseal.errors import EvidenceError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.events import HOOK_SOURCE
from witseal.evidence.typed.actions import FileWrite
from witseal.evidence.typed.events import ActionEvent
from witseal.known_clients import DIALECTS
from witseal.paths import within
from witseal.recorder.tracked import may_write
from witseal.settings.settings import Settings
from witseal.store import files, running
from witseal.store.chain import ChainLock, sound_event
from witseal.workspace.change_lists import Change, Entry, load_changes
from witseal.workspace.content_store import ContentStore

_REROUTE_PATCHES = {HOOK_SOURCE + name for name, dialect in DIALECTS.items() if dialect.reroutes_patches}

MAX_EVENTS_SEARCHED = 10_000
MAX_OVERLAPS_NAMED = 100


def actions_meanwhile(
    settings: Settings, intent: ActionEvent, limits: list[str], held: ChainLock | None
) -> dict[str, ActionEvent]:
    """The latest event of each that may write, by its intent and oldest first, but for those nested with ours."""
    with nullcontext(held) if held else ChainLock(settings.data_dir, settings.segment) as chain:
        in_flight = running.intents_in_flight(chain)
        size = os.path.getsize(path) if os.path.exists(path := settings.data_dir.chain(settings.segment)) else 0
    ended = []
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for searched, event in enumerate(sound_event(line) for _, line in files.lines_backward(file.fileno(), size)):
            if event and event.event_id == intent.event_id:
                break
            if searched == MAX_EVENTS_SEARCHED:
                limits.append(f"only the last {MAX_EVENTS_SEARCHED} events were searched for overlapping actions")
                break
            if isinstance(event, ActionEvent) and (event.execution_result or event.unreported_effects):
                ended.append(event)
    actions = {event.intent_recorded_event_id or event.event_id: event for event in (*ended[::-1], *in_flight, intent)}

    def lineage(name: str | None) -> set[str]:
        found = set()
        while name and name not in found:
            found.add(name)
            name = actions[name].parent_event_id if name in actions else None
        return found

    ours = lineage(intent.event_id)
    others = (name for name in actions if name not in ours and intent.event_id not in lineage(name))
    return {name: actions[name] for name in others if may_write(actions[name])}


def without_changes_of(
    others: list[ActionEvent], changes: list[Change], store: ContentStore, is_guess: Callable[[Change], bool]
) -> list[Change]:
    """Leave out each change that these actions, one after another, account for in full, and each guess they end in."""
    steps = defaultdict(list)
    for other in others:
        with suppress(EvidenceError):
            for change in listed.changes if (listed := load_changes(store, other)) else ():
                steps[change.raw_path].append(change)

    def is_explained(change: Change) -> bool:
        if change.raw_path in steps and is_guess(change):
            return _identity(steps[change.raw_path][-1].after) == _identity(change.after)
        state = _identity(change.before)
        for step in steps.get(change.raw_path, ()):
            if _identity(step.before) != state:
                return False
            state = _identity(step.after)
        return change.raw_path in steps and state == _identity(change.after)

    return [change for change in changes if not is_explained(change)]


def overlapping(intent: ActionEvent, others: dict[str, ActionEvent], changes: list[Change]) -> list[str]:
    """Pick, among `others`, the actions that could have written to the paths in `changes`."""
    paths = {escape_bytes(change.path) for change in changes}

    def may_share(other: ActionEvent) -> bool:
        if is_handed_to_patch_tool(other):
            return False
        if isinstance(other.intent, FileWrite):
            return not paths.isdisjoint(other.named_paths())
        ours, theirs = (each.classified_intent.workspace or "/" for each in (intent, other))
        return within(ours, theirs) or within(theirs, ours)

    return sorted(name for name, other in others.items() if may_share(other))[:MAX_OVERLAPS_NAMED]


def is_handed_to_patch_tool(event: ActionEvent) -> bool:
    """Codex reports such a shell line, never runs it, and then reports a call of its patch tool."""
    programs = [part.program for part in event.classified_intent.parts if part.program != "cd"]
    return not event.execution_result and event.source in _REROUTE_PATCHES and programs == ["apply_patch"]


def _identity(entry: Entry | None) -> object:
    return entry and (entry.mode, entry.digest or entry.in_git or entry.changed_ns)
