"""Print what `witseal why` found."""

import os
from dataclasses import dataclass

from witseal.audit.origins.answers import (
    ActionJson,
    ChangeJson,
    CommitActionJson,
    CommitAnswer,
    LineAnswer,
    PathAnswer,
    TouchJson,
)
from witseal.audit.session_names import shortened
from witseal.audit.times import show_time
from witseal.cli.common import colour, shown_command
from witseal.paths import within
from witseal.plurals import count
from witseal.printable import clip, printable
from witseal.timestamps import milliseconds
from witseal.wording.quoting import command_line

_MAX_TEXT_CHARACTERS = 300
_MAX_FILES_LISTED = 10
_TOUCHES = {"reformatted": "reformatted", "moved": "moved within the file", "restored": "put back, after a removal,"}
_NOT_RECORDED = "a person or something else that was not recorded"


@dataclass(frozen=True)
class WhyReport:
    cwd: str | None
    witseal: list[str]  # How to start another command on the same record.
    from_file: str | None

    def print(self, answer: PathAnswer | LineAnswer | CommitAnswer) -> None:
        if answer["kind"] == "path":
            self._path(answer)
        elif answer["kind"] == "line":
            self._line(answer)
        else:
            self._commit(answer)
        if answer["notes"]:
            print()
        for note in answer["notes"]:
            print(f"Note: {printable(note)}.")

    def _path(self, answer: PathAnswer) -> None:
        name, changes = printable(self._name(answer["path"])), answer["changes"]
        if not changes:
            print(f"No recorded action changed {name}.")
            return
        state = "" if answer["exists"] or self.from_file else " no longer exists"
        number = count(len(changes), "action") + ", newest first" * (len(changes) > 1)
        print(f"{name}{state}: {number}" + " (--limit shows earlier ones)" * answer["has_more"])
        for change in changes:
            if change["changed_afterwards"]:
                print(f"\n{colour('Changed', 'yellow')} after action {change['reference']} by {_NOT_RECORDED}")
            self._change(change)

    def _line(self, answer: LineAnswer) -> None:
        print(printable(f"{self._name(answer['path'])}:{answer['line']} {answer['summary']}."))
        if answer["text"] is not None:
            print(f"  {colour('+' + printable(_cut(answer['text']), keep=chr(9)), 'green')}")
        if answer["change"]:
            self._change(answer["change"])
        if answer["later"]:
            print()
        for touch in answer["later"]:
            print(printable(_describe_touch(touch)))

    def _commit(self, answer: CommitAnswer) -> None:
        print(printable(f"commit {answer['commit'][:12]}: {_cut(answer['subject'])}"))
        people = answer["author"] + f", committed by {answer['committer']}" * (answer["committer"] != answer["author"])
        maker = answer["made_by"]
        made = (
            f"during action {maker['reference']} of {maker['agent']}: {_command_of(maker['action'])}" if maker else None
        )
        _rows([("author", people), ("made", made)])
        total = count(answer["lines"], "changed line")
        print(f"Recorded actions account for {answer['accounted_for']:,} of its {total}.")
        by_turn: dict[object, list[CommitActionJson]] = {}
        for action in answer["actions"]:
            by_turn.setdefault(_turn_key(action), []).append(action)
        for actions in by_turn.values():
            first = actions[0]
            print("\n" + colour(printable(f"{_who(first)}: {count(sum(a['lines'] for a in actions), 'line')}"), "cyan"))
            _rows([("prompt", _prompt(first))])
            for action in actions:
                paths = _listed(action["paths"])
                command = _command_of(action["action"])
                what = f"{action['reference']}, {count(action['lines'], 'line')} in {paths}: {command}"
                _rows([("action", what), *(("caution", doubt) for doubt in action["doubts"])])
            whole_turn = ["--session", first["session"], "--turn", str(first["turn"])] if first["session"] else None
            _rows([("see", self._diff(whole_turn if whole_turn and first["turn"] else [first["reference"]]))])
        rest = [each for each in answer["files"] if each["accounted_for"] < each["lines"]]
        if rest and answer["actions"]:
            names = [f"{each['path']} ({each['lines'] - each['accounted_for']:,})" for each in rest]
            print(f"\nNot accounted for: {printable(_listed(names))}")

    def _change(self, change: ChangeJson) -> None:
        heading = f"Action {change['reference']}, {show_time(milliseconds(change['time']))}, {_who(change)}"
        print("\n" + colour(printable(heading), "cyan"))
        files = [
            ("moved", f"{self._name(old)} to {self._name(each['path'])}")
            if (old := each["old_path"])
            else (each["change"], self._name(each["path"]))
            for each in change["files"]
            if each["change"] != "unknown"
        ]
        if len(files) > _MAX_FILES_LISTED + 1:
            files[_MAX_FILES_LISTED:] = [("", f"and {len(files) - _MAX_FILES_LISTED:,} more")]
        _rows(
            [
                ("prompt", _prompt(change)),
                ("action", _command_of(change["action"])),
                ("within", change["inside"] and f"action {', '.join(change['inside'])}"),
                *files,
                *(("caution", doubt) for doubt in change["doubts"]),
                ("see", self._diff([change["reference"]]) if change["can_show"] else None),
                ("undo", self._undo(change)),
            ]
        )

    def _diff(self, words: list[str]) -> str:
        return command_line([*self.witseal, "diff", *words, *(["--from", self.from_file] if self.from_file else [])])

    def _undo(self, change: ChangeJson) -> str | None:
        if change["undone_by"]:
            return f"done, by action {change['undone_by']}"
        if (paths := change["undo_paths"]) is None:
            return f"not possible: {change['no_undo']}" if change["no_undo"] and not self.from_file else None
        options = (word for path in paths for word in ("--path", self._name(path.rstrip("/"))))
        return command_line([*self.witseal, "undo", change["reference"], *options])

    def _name(self, path: str) -> str:
        if not (self.cwd and within(path, self.cwd)):
            return path
        name = os.path.relpath(path, self.cwd) + "/" * path.endswith("/")
        return f"./{name}" if name.startswith(("-", "~")) else name


def _rows(rows: list[tuple[str, object]]) -> None:
    for label, value in rows:
        if value:
            print(printable(f"  {label:<9}{value}"))


def _turn_key(action: ActionJson) -> object:
    return action["agent"], action["session"], action["turn"] or action["reference"], action["subagent"]


def _who(action: ActionJson) -> str:
    parts = [
        action["agent"] + (f" ({action['model']})" if action["model"] else ""),
        action["subagent"] and f"subagent {action['subagent']}",
        action["session"] and f"session {shortened(action['session'])}",
        action["turn"] and f"turn {action['turn']}",
    ]
    return ", ".join(str(each) for each in parts if each)


def _prompt(action: ActionJson) -> str | None:
    if action["prompt"] is not None:
        return _cut(" ".join(action["prompt"].split()))
    return "(its text was purged or not recorded)" if action["has_prompt"] else None


def _describe_touch(touch: TouchJson) -> str:
    action = touch["action"]
    by_whom = f"action {action['reference']}: {_command_of(action['action'])}" if action else _NOT_RECORDED
    return f"Later {_TOUCHES[touch['how']]} by {by_whom}"


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_FILES_LISTED
    return ", ".join(names[:_MAX_FILES_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _command_of(action: str) -> str:
    return shown_command(_cut(action))


def _cut(text: str) -> str:
    return clip(text, _MAX_TEXT_CHARACTERS)
