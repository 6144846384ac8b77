"""Print a session as a story."""

from collections import Counter
from collections.abc import Sequence

from witseal.audit import times
from witseal.audit.session_names import shortened
from witseal.audit.story_facts import ActionFacts, Entry, PromptFacts, ReplyFacts, Said, StoryFacts, TurnFacts
from witseal.cli.common import colour, print_fields, shown_command
from witseal.evidence.canonical import unescape_bytes
from witseal.evidence.events import PEOPLE
from witseal.plurals import count
from witseal.printable import clip, printable
from witseal.wording.claims import FLAGGED
from witseal.wording.events import IMPORTED_NOTICE, WHY_ABSENT

_SHOWN_LINES, _SHOWN_FILES, _SHOWN_CHARACTERS = 12, 8, 300
_LABEL_WIDTH = 12
_COLOURS = {"failed": "yellow", "denied": "red", "VERIFIED": "green", **dict.fromkeys(FLAGGED, "red")}
_NOTHING_CHANGED = "no change seen"
# Most honest replies get one of these, and the words alone read like a warning.
_MEANINGS = {
    "UNMONITORED": " (the record does not contradict it, and cannot confirm all of it)",
    "UNCHECKED": " (no claim was found that could be checked)",
}


class StoryPrinter:
    """Unless `full`, long texts and lists are cut."""

    def __init__(self, facts: StoryFacts, entries: list[list[Entry]], *, full: bool) -> None:
        self._facts, self._entries, self._full = facts, entries, full
        prompts = (turn["prompt"] for turn in facts["turns"] if turn["prompt"])
        self._width = max((len(each["event"]) for turn in (prompts, *entries) for each in turn), default=0) + 2
        self._has_cut = False

    def print(self) -> None:
        facts = self._facts
        print_fields(
            [
                ("session", facts["session"] or "none: these actions were given no session"),
                ("evidence", IMPORTED_NOTICE if facts["imported"] else None),
                ("agent", ", ".join(facts["agents"])),
                ("workspace", ", ".join(facts["workspaces"])),
                ("turns", facts["turn_count"]),
            ]
        )
        for turn, entries in zip(facts["turns"], self._entries, strict=True):
            self._turn(turn, entries)
        if self._has_cut:
            print("\n--full shows what was cut.")

    def _turn(self, turn: TurnFacts, entries: list[Entry]) -> None:
        started = times.show_time(times.milliseconds(turn["started"]))
        print("\n" + colour(f"Turn {turn['number']}", "cyan"), printable(", ".join([f" {started}", *turn["models"]])))
        if turn["prompt"]:
            self._prompt(turn["prompt"])
        else:
            self._rows("", "prompt", ["(none was recorded)"])
        for entry in entries:
            if entry["kind"] == "action":
                self._action(entry)
            elif entry["kind"] == "prompt":
                self._prompt(entry)
            elif entry["kind"] == "reply":
                self._reply(entry)
            elif entry["kind"] == "handoff":
                self._rows(entry["event"], "handoff", [f"to {entry['to_agent']}", *self._quoted(entry)])
            else:
                self._rows(entry["event"], "cut short", [_whose(entry) + entry["description"]])
        if changes := Counter(file["change"] for file in turn["files"]):
            self._rows("", "files", [", ".join(f"{number} {change}" for change, number in changes.items())])

    def _prompt(self, prompt: PromptFacts) -> None:
        remarks = [
            f"for subagent {shortened(prompt['subagent'])}" if prompt["subagent"] else "",
            "queued into the turn before" if prompt["queued"] else "",
            "" if prompt["author"] in PEOPLE else f"sent by {prompt['author']}",
            "only its start was recorded" if prompt["truncated"] else "",
        ]
        remark = [f"({'; '.join(filter(None, remarks))})"] if any(remarks) else []
        self._rows(prompt["event"], "task" if prompt["subagent"] else "prompt", [*self._quoted(prompt), *remark])

    def _action(self, action: ActionFacts) -> None:
        first, *others = self._lines(" ".join(filter(None, (shown_command(action["action"]), action["arguments"]))))
        inside = f"[inside {action['inside']}] " if action["inside"] else _whose(action)
        # The mark tells the later lines of a command from what is said about it.
        lines = [inside + first, *(f"| {line}" for line in others)]
        if action["status"] == "denied":
            lines.append(f"  {action['reason']}")
        elif action["decision"] == "deny":
            lines.append(f"  ran against {action['reason']}")
        if action["status"] != "ok" and action["result"]:
            lines.append(f"  {action['result']}")
        if action["last_output_line"]:
            lines += self._lines(f"  output ends: {action['last_output_line']}")
        files = [f"  {file['change']} {file['path']}" for file in action["files"]]
        lines += self._at_most(files, _SHOWN_FILES, "file")
        effects = action["effects"] or _NOTHING_CHANGED
        if effects != _NOTHING_CHANGED and (";" in effects or not files):  # It then says more than the list.
            lines.append(f"  {effects}")
        self._rows(action["event"], action["status"], lines)

    def _reply(self, reply: ReplyFacts) -> None:
        heading = _whose(reply) + reply["verdict"] + _MEANINGS.get(reply["verdict"], "")
        heading += ", and the agent was sent back" if reply["sent_back"] else ""
        claims = [f'{each["verdict"]} "{each["text"]}": {each["reason"]}' for each in reply["flagged_claims"]]
        lines = [heading, *self._quoted(reply), *self._at_most(claims, _SHOWN_FILES, "claim")]
        self._rows(reply["event"], "reply", lines, _COLOURS.get(reply["verdict"]))

    def _quoted(self, said: Said) -> list[str]:
        """Marked, so that no recorded text can pass for a line of the story."""
        if said["absent"]:
            return [f"({WHY_ABSENT[said['absent']]})"]
        return [f"> {line}" for line in self._lines((said["text"] or "").strip())]

    def _lines(self, text: str) -> list[str]:
        lines = unescape_bytes(text).decode(errors="backslashreplace").replace("\r\n", "\n").split("\n")
        lines = self._at_most(lines, _SHOWN_LINES, "line")
        if self._full or max(map(len, lines)) <= _SHOWN_CHARACTERS:
            return lines
        self._has_cut = True
        return [clip(line, _SHOWN_CHARACTERS) for line in lines]

    def _at_most(self, lines: list[str], most: int, noun: str) -> list[str]:
        if self._full or len(lines) <= most + 1:
            return lines
        self._has_cut = True
        return [*lines[:most], f"  [... {count(len(lines) - most, f'more {noun}')} ...]"]

    def _rows(self, reference: str, label: str, lines: Sequence[str], tone: str | None = None) -> None:
        padded, tone = label.ljust(_LABEL_WIDTH - 1), tone or _COLOURS.get(label)
        margin = f"{reference:>{self._width}}  {colour(padded, tone) if tone else padded}"
        for line in lines:
            print((margin + printable(line, keep="\t")).rstrip())
            margin = " " * (self._width + _LABEL_WIDTH + 1)


def _whose(entry: Entry) -> str:
    return f"[subagent {shortened(entry['subagent'])}] " if entry["subagent"] else ""
