"""An undo as an action: who asks for it, and what the policy is shown.

A person's undo is recorded and never blocked. An agent's is judged file by file, in the mode of the action within
which it runs. Otherwise a shell line that says only `witseal undo` could write a file that the policy protects.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

import psutil

from witseal import risk
from witseal.errors import InputError
from witseal.evidence.canonical import canonical, unescape_bytes
from witseal.evidence.typed.actions import FileWrite, ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.recorder.actions import MAX_FILES, Action
from witseal.recorder.caller import Caller, make_caller
from witseal.recorder.enclosing import enclosing_turn
from witseal.recorder.places import places_at
from witseal.recorder.recorder import Recorder
from witseal.risk.paths import judge_path
from witseal.risk.places import guarded
from witseal.risk.results import Findings
from witseal.settings.settings import Settings
from witseal.store import files, running
from witseal.store.chain import ChainLock, sound_action
from witseal.store.reading import view_chain
from witseal.undoing.choosing import Undo
from witseal.undoing.contents import Contents
from witseal.workspace.change_lists import Change

SOURCE = "undo"

_PATHS_IN_EVENT = 100
_MAX_JUDGED_TEXT_BYTES = 2**20


def undo_caller(settings: Settings, *, has_terminal: bool) -> Caller:
    """Raises WitsealError."""
    caller = make_caller(settings, source=SOURCE, mode=None if settings.agent() else "witness")
    sure, possible = _enclosing_actions(settings, caller.parent_event_id, has_terminal)
    sure = sure or _latest_of_own_session(settings, caller.cwd)
    if sure:
        caller = replace(caller, agent=sure[0].agent_identifier, session=sure[0].session_id, turn=sure[0].turn)
    # An agent can set variables, so they cannot loosen the mode of the action around it.
    if gate := next((each for each in (*sure, *(() if sure else possible)) if each.mode == "gate"), None):
        return replace(caller, mode="gate", cwd=os.fsdecode(unescape_bytes(gate.intent.cwd)))
    if sure:
        return replace(caller, mode="witness")
    return replace(caller, mode=settings.mode()) if caller.parent_event_id else caller  # What ran it has ended.


def undo_action(undo: Undo, contents: Contents, recorder: Recorder, caller: Caller) -> Action:
    """Its event names only so many paths, but a gate is asked about all of them. Raises WitsealError."""
    latest = undo.actions[-1]
    cwd = os.fsdecode(unescape_bytes(latest.workspace or latest.event.intent.cwd))
    undoes = tuple(action.intent_id for action in undo.actions)

    def action_on(changes: Sequence[Change]) -> Action:
        paths = tuple(change.path for change in changes) or (cwd,)
        several = paths if paths[1:] else None
        intent = FileWrite(
            path=paths[0], paths=several, cwd=cwd, mode="edit", content_hash=None, content_size_bytes=None
        )
        # An approval holds for these very actions. To an agent, another project is outside the workspace.
        origin = caller.cwd if caller.mode == "gate" else None
        return Action(intent, lambda places: _assess(changes, contents, places), list(undoes), origin, undoes=undoes)

    places = places_at(cwd, recorder.data_dir)
    changes = sorted(undo.plan.changes, key=lambda change: (not guarded(change.path, places), _is_folder(change)))
    batches = [changes[at : at + _PATHS_IN_EVENT] for at in range(0, len(changes), _PATHS_IN_EVENT)]
    asking: list[Change] = []
    for batch in batches if caller.mode == "gate" and batches[1:] else ():
        outcome = recorder.check(caller, action_on(batch)).policy_decision.outcome
        if outcome == "deny":
            return action_on(batch)
        asking += batch if outcome == "require-approval" else []
    if len(asking) > MAX_FILES:
        raise InputError(f"over {MAX_FILES:,} files need approval; narrow it with --path, or leave it to a person")
    return action_on(asking or changes[:_PATHS_IN_EVENT])


def _is_folder(change: Change) -> bool:
    return all(side.is_folder for side in (change.before, change.after) if side)


def _assess(changes: Sequence[Change], contents: Contents, places: risk.Places) -> risk.Assessment:
    # No link is followed when the files are written, so none is when they are judged.
    unresolved = replace(places, resolve=os.path.normpath)
    parts = [_part(change, contents, unresolved) for change in changes]
    if not parts:
        findings = Findings()
        findings.add(1, "Finishes an undo that has already made its changes.", "writes")
        parts = [findings.file_part("file_write", places.cwd)]
    assessment = risk.Assessment([max(parts, key=lambda part: part.risk_class)])
    assessment.parts, assessment.tags = parts, sorted({tag for part in parts for tag in part.tags})
    return assessment


def _part(change: Change, contents: Contents, places: risk.Places) -> risk.Part:
    findings, old, new = Findings(), change.before, change.after
    content = contents.find(new) if new and new.size <= _MAX_JUDGED_TEXT_BYTES else None
    how = "delete" if new is None else "write" if not new.is_folder else "chmod" if old else "create"
    judge_path(findings, how, change.path, None, places, text=content.decode(errors="replace") if content else None)
    if any(side and side.type == "link" for side in (old, new)):  # It may stand for a whole folder.
        judge_path(findings, "move", change.path, None, places)
    if new and new.type == "link" and content:
        judge_path(findings, "link", os.fsdecode(content), os.path.dirname(change.path), places)
    return findings.file_part("file_write", change.path)


def _enclosing_actions(
    settings: Settings, parent: str | None, has_terminal: bool
) -> tuple[list[ActionEvent], list[ActionEvent]]:
    """The running actions that this process is part of, and those that it may be part of, the latest first.

    A client does not say which call a process belongs to. A command that has no terminal may be of any of them.
    """
    held_markers = cache(lambda: " ".join(_files_of_ancestors()))
    sure, possible = [], []
    for intent in reversed(list(_intents_in_flight(settings))):
        if intent.event_id == parent or (not intent.is_from_hook and intent.event_id in held_markers()):
            sure.append(intent)
        elif intent.is_from_hook and isinstance(intent.intent, ShellCommand):
            names_us = all(word in " ".join(intent.intent.argv) for word in ("witseal", "undo"))
            if names_us and not has_terminal:
                sure.append(intent)
            elif names_us or not has_terminal:
                possible.append(intent)
    return sure, possible


def _latest_of_own_session(settings: Settings, cwd: str | None) -> list[ActionEvent]:
    """A client's variables show that it started this process, also once the call that did so has returned."""
    if enclosing := enclosing_turn(settings, cwd):
        session = canonical(enclosing.session)
        with view_chain(settings.data_dir, settings.segment) as chain:
            actions = filter(None, (sound_action(line) for line in chain.lines_backward() if session in line))
            return list(islice((each for each in actions if each.is_from_hook), 1))
    return []


def _intents_in_flight(settings: Settings) -> Iterator[ActionEvent]:
    data_dir = settings.data_dir
    for segment in sorted({name for each in ("calls", "running") for name in files.names_in(data_dir.path(each))}):
        with ChainLock(data_dir, segment) as chain:
            yield from running.intents_in_flight(chain)


def _files_of_ancestors() -> Iterator[str]:
    """Whoever runs an action holds its marker open, which has the intent's id in its name."""
    for process in psutil.Process().parents():
        with suppress(psutil.Error):
            yield from (file.path for file in process.open_files())
