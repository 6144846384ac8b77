"""From what a person typed to a checked plan. Nothing is written."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from witseal.audit.changes import Choice, WatchedAction, choose_changes, latest_changes
from witseal.audit.sources import LiveSource
from witseal.errors import InputError
from witseal.paths import within
from witseal.undoing.contents import Contents
from witseal.undoing.history import History, Listed, has_finished
from witseal.undoing.planning import Plan, Rules, make_plan
from witseal.undoing.reverting import Edit


@dataclass(frozen=True, kw_only=True)
class Request:
    reference: str | None = None
    session: str | None = None
    turn: int | None = None
    paths: Sequence[str] = ()  # As they were typed.
    cwd: str | None = None


@dataclass(frozen=True)
class Undo:
    choice: Choice
    plan: Plan
    standing: dict[str, list[Listed]]  # The changes that it is about, by path.
    undone_by: list[WatchedAction]  # The undos that have reverted other changes of these actions.
    unlisted: list[WatchedAction]  # These changed files, and their list of changes is not kept.
    is_narrowed: bool
    is_unfinished: bool  # The latest undo of it was killed, or failed.

    @property
    def actions(self) -> list[WatchedAction]:
        """Those that it reverts, in their order."""
        reverted = {listed.action for each in self.standing.values() for listed in each}
        return [action for action in self.choice.actions if action in reverted] or self.choice.actions


class Chooser:
    """Its methods raise WitsealError."""

    def __init__(
        self, source: LiveSource, history: History, contents: Contents, rules: Rules, request: Request
    ) -> None:
        self._source, self._history, self._contents = source, history, contents
        self._rules, self._request = rules, request
        self._roots = [_meanings(path, request.cwd) for path in request.paths]

    def choose(self) -> Undo | None:
        """None if nothing was named, and all that was changed here is undone."""
        request = self._request
        if (request.reference, request.session, request.turn) != (None, None, None):
            undo: Undo | None = self._undo_of(choice := self._named_choice())
            self._require_paths_in(choice)
        else:
            undo = self._latest()
        if undo:
            self._history.check_chain(undo.choice.actions)
        return undo

    def earlier_than(self, undo: Undo) -> WatchedAction | None:
        """The change that a person may have meant, if there is nothing to undo of this one."""
        end = min(map(self._history.end, undo.choice.actions))
        return next((each for each in self._candidates(self._request.cwd) if self._history.end(each) < end), None)

    def _named_choice(self) -> Choice:
        request = self._request
        return choose_changes(
            self._source, request.reference, session=request.session, turn=request.turn, cwd=request.cwd
        )

    def _latest(self) -> Undo | None:
        """Going back past each action that earlier undos have dealt with."""
        cwd, elsewhere = None if self._roots else self._request.cwd, None
        if not self._roots and (elsewhere := self._named_choice().other_workspace):
            cwd = None
        has_candidates = False
        for action in self._candidates(cwd):
            has_candidates = True
            where = elsewhere and (action.workspace or action.event.intent.cwd)
            if where != elsewhere:
                continue
            undo = self._undo_of(Choice(f"action {action.reference}", [action], other_workspace=where))
            has_gone_on = any(map(has_finished, self._history.undos_since(action)))
            if undo.plan.changes or undo.plan.conflicts or undo.is_unfinished or not has_gone_on:
                return undo
        if self._roots and not has_candidates:
            raise InputError(f"no action with a snapshot has changed {', '.join(self._request.paths)}")
        return None

    def _candidates(self, cwd: str | None) -> Iterator[WatchedAction]:
        for action in latest_changes(self._source, cwd):
            if action.event.undoes:
                continue
            paths = set(self._history.changes_of(action) or ())
            if self._roots and not any(map(self._is_wanted, paths)):
                continue
            # The shell line in which an agent ran an undo lists the changes of that undo.
            inside = [undo for undo in self._history.undos_since(action) if self._history.encloses(action, undo)]
            if not inside or paths.difference(*(self._history.changes_of(undo) or () for undo in inside)):
                yield action

    def _undo_of(self, choice: Choice) -> Undo:
        history, contents = self._history, self._contents
        standing, undone_by = history.standing_changes(choice.actions, self._is_wanted)
        changes = [listed.change for each in standing.values() for listed in each]
        contents.fetch_from_git(entry for change in changes for entry in (change.before, change.after))

        def edit(listed: Listed) -> Edit:
            before, after = map(contents.identified, (listed.change.before, listed.change.after))
            return Edit(history.start(listed.action), history.end(listed.action), before, after)

        earlier_folders = {
            path: change.before
            for action in reversed(choice.actions)
            for path, change in (history.changes_of(action) or {}).items()
            if change.before and change.before.is_folder and not change.before.unsaved
        }
        real = {path: [e for e in each if e.change.before or e.change.after] for path, each in standing.items()}
        edits = {path: list(map(edit, each)) for path, each in real.items() if each}
        plan = make_plan(edits, earlier_folders, contents, self._rules)
        plan.settled |= standing.keys() - edits.keys()
        return Undo(
            choice,
            plan,
            standing,
            undone_by,
            [each for each in choice.actions if each.changed_files and history.changes_of(each) is None],
            is_narrowed=bool(self._roots),
            is_unfinished=self._is_unfinished(choice.actions),
        )

    def _is_unfinished(self, actions: list[WatchedAction]) -> bool:
        names = {action.intent_id for action in actions}
        undos = self._history.undos_since(min(actions, key=self._history.start)) if actions else []
        latest = next((undo for undo in undos if names.intersection(undo.event.undoes or ())), None)
        return latest is not None and not has_finished(latest)

    def _is_wanted(self, path: str) -> bool:
        return not self._roots or any(within(path, root) for meanings in self._roots for root in meanings)

    def _require_paths_in(self, choice: Choice) -> None:
        lists = [self._history.changes_of(action) for action in choice.actions if action.changed_files]
        if not lists or None in lists or not all(action.counts.complete for action in choice.actions):
            return  # Not all that they changed is known, and that is said.
        for typed, meanings in zip(self._request.paths, self._roots, strict=True):
            if not any(within(path, root) for each in lists for path in each or () for root in meanings):
                raise InputError(f"{choice.title} did not change {typed}")


def _meanings(typed: str, cwd: str | None) -> set[str]:
    """A folder above it may be a link now, and may or may not have been one then."""
    if not typed or "\0" in typed:
        raise InputError("--path is empty")
    if cwd is None and not os.path.isabs(typed):
        raise InputError("the current directory no longer exists, so --path must be absolute")
    folder, name = os.path.split(path := os.path.join(cwd or "/", typed))
    return {"/" + os.path.normpath(path).lstrip("/"), os.path.normpath(os.path.join(os.path.realpath(folder), name))}
