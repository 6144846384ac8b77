"""What `witseal undo` shows of a plan. It names files and lines, and never quotes what they hold."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from witseal.cli.common import shown_command
from witseal.evidence.canonical import escape_bytes
from witseal.plurals import count
from witseal.printable import clip
from witseal.redaction import Redactor
from witseal.undoing.choosing import Undo
from witseal.undoing.commits import WayBack
from witseal.undoing.leftovers import beyond_undoing, doubts
from witseal.undoing.planning import Plan
from witseal.wording import describe_intent
from witseal.workspace.change_lists import Change
from witseal.workspace.descriptors import has_same_content

_MOST_ROWS = 40
_MOST_ACTIONS = 10
_WIDEST_ACTION = 100


@dataclass(frozen=True)
class UndoReport:
    undo: Undo
    ways_back: list[WayBack]
    cwd: str | None
    redactor: Redactor
    shows_all: bool

    @property
    def has_losses(self) -> bool:
        return bool(self.undo.plan.lost or self.ways_back or beyond_undoing(self.undo))

    def lines(self) -> Iterator[str]:
        """The lines of the report. They hold recorded text, which the caller must escape."""
        undo, plan = self.undo, self.undo.plan
        yield from self._heading()
        steps = sorted(_steps(plan, with_all_folders=False), key=lambda step: step[1].path not in plan.overwritten)
        yield from self._cut(f"  {verb:<9}{self._name(each)}{self._remark(each, verb)}" for verb, each in steps)
        if plan.destroyed:  # Each of these is named, however many there are.
            yield "Lost for good if you go on:"
            yield from self._rows(plan.destroyed)
        sections = {
            "Conflicts:": self._rows(plan.conflicts),
            "Left as it is:": self._rows(plan.left),
            "Cannot be brought back:": [*self._rows(plan.lost), *(f"  {each}" for each in beyond_undoing(undo))],
            "Git's branches and index are not changed. To return there too, run afterwards:": [
                line for each in self.ways_back for line in (f"  {each.what}:", f"    {each.command}")
            ],
        }
        for title, rows in sections.items():
            if rows:
                yield title
                yield from self._cut(rows)
        for command in filter(None, (each.instead for each in self.ways_back if plan.changes)):
            yield f"If you only want that branch back, you need no undo: {command}"
        yield from (f"Careful: {each}" for each in doubts(undo))

    def as_json(self) -> dict[str, Any]:
        undo, plan = self.undo, self.undo.plan
        changes = [
            {"path": self._path(each.path), "do": verb, "type": _type(each)}
            | ({"from": self._path(plan.moves[each.path])} if verb == "move" else {})
            for verb, each in _steps(plan, with_all_folders=True)
        ]
        by_path = {"conflicts": plan.conflicts, "destroyed": plan.destroyed, "left": plan.left, "lost": plan.lost}
        return {
            "actions": [{"reference": each.reference, "intent_id": each.intent_id} for each in undo.choice.actions],
            "changes": changes,
            **{key: self.reasons_as_json(reasons) for key, reasons in by_path.items()},
            "not_undone": beyond_undoing(undo),
            "refs": escape_bytes([{"name": e.ref, "commit": e.commit, "command": e.command} for e in self.ways_back]),
            "warnings": doubts(undo),
        }

    def reasons_as_json(self, reasons: dict[str, str]) -> list[dict[str, str]]:
        return [{"path": self._path(path), "why": self._path(why)} for path, why in sorted(reasons.items())]

    def rows(self, reasons: dict[str, str]) -> Iterator[str]:
        return self._cut(self._rows(reasons))

    def shown(self, path: str) -> str:
        inside = self.cwd and self.cwd != "/" and path.startswith(f"{self.cwd}/")
        return self.redactor.text(path.removeprefix(f"{self.cwd}/") if inside else path)

    def _heading(self) -> Iterator[str]:
        choice = self.undo.choice
        told = [
            (each.reference, "an undo" if each.event.undoes else describe_intent(each.event.intent))
            for each in choice.actions
        ]
        told = [(name, shown_command(clip(text, _WIDEST_ACTION))) for name, text in told]
        if len(told) == 1 and choice.title == f"action {told[0][0]}":
            yield f"Undo {choice.title}: {told[0][1]}"
            return
        yield f"Undo {choice.title}" + (f", in which {count(len(told), 'action')} changed something:" if told else "")
        yield from (f"  {name:>5}  {text}" for name, text in told[:_MOST_ACTIONS])
        yield from [f"         and {len(told) - _MOST_ACTIONS:,} more"] if len(told) > _MOST_ACTIONS else []
        yield from ["Files:"] if self.undo.plan.changes else []

    def _name(self, change: Change) -> str:
        return self.shown(change.path) + ("/" if _type(change) == "folder" else "")

    def _remark(self, change: Change, verb: str) -> str:
        plan, now, wanted = self.undo.plan, change.before, change.after
        if change.path in plan.overwritten:
            return "  (a later change is overwritten)"
        if verb == "move":
            return f"  (back from {self.shown(plan.moves[change.path])}, with its later edits)"
        remarks = ["later edits stay"] if verb == "merge" else []
        if now and wanted and now.type != wanted.type:
            remarks.append(f"a {wanted.type} in place of the {now.type}")
        elif now and wanted and now.mode != wanted.mode:
            remarks.append(f"mode {stat.S_IMODE(now.mode):o} -> {stat.S_IMODE(wanted.mode):o}")
        elif _type(change) == "link":
            remarks.append("a link")
        return f"  ({'; '.join(remarks)})" if remarks else ""

    def _rows(self, reasons: dict[str, str]) -> list[str]:
        return [f"  {self.shown(path)}: {self.redactor.text(why)}" for path, why in sorted(reasons.items())]

    def _cut(self, rows: Iterable[str]) -> Iterator[str]:
        listed = list(rows)
        if self.shows_all or len(listed) <= _MOST_ROWS + 1:
            yield from listed
        else:
            yield from listed[:_MOST_ROWS]
            yield f"  and {len(listed) - _MOST_ROWS:,} more, which --dry-run lists"

    def _path(self, path: str) -> str:
        return str(escape_bytes(self.redactor.text(path)))


def amount(changes: list[Change]) -> str:
    """Folders are counted only where no file is."""
    files = sum(any(side and not side.is_folder for side in (each.before, each.after)) for each in changes)
    return count(files, "file") if files or not changes else count(len(changes), "folder")


def _steps(plan: Plan, *, with_all_folders: bool) -> Iterator[tuple[str, Change]]:
    """That a folder comes or goes with its files goes without saying."""
    sources, holders = set(plan.moves.values()), {os.path.dirname(change.path) for change in plan.changes}
    for change in plan.changes:
        is_implied = change.path in holders and not (change.before and change.after)
        if change.path not in sources and (with_all_folders or not is_implied):
            yield _verb(change, plan), change


def _verb(change: Change, plan: Plan) -> str:
    if change.path in plan.moves:
        return "move"
    if change.before is None or change.after is None:
        return "restore" if change.after else "remove"
    if has_same_content(change.before, change.after):
        return "chmod"
    return "merge" if change.path in plan.merged else "revert"


def _type(change: Change) -> str:
    entry = change.after or change.before
    return entry.type if entry else "file"
