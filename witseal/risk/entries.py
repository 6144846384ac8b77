"""Reads the tables in `tables/`. An entry is parsed when it is first used. tables/README.md gives the format."""

from __future__ import annotations

from witseal.risk.arguments import Arguments
from witseal.risk.tables import TABLE_TEXTS
from witseal.risk.values import Unknown, matches


class TableRule:
    """`CONDITIONS => EFFECTS : REASON`. A rule that starts with + applies besides the first one that matches."""

    def __init__(self, line: str) -> None:
        conditions, _, outcome = line.partition("=> ")
        effects, _, self.reason = outcome.partition(" : ")
        self.effects = effects.split()
        self.additional = line.startswith("+ ")
        self.words: list[str] = []
        self.options: list[str] = []
        for condition in conditions.removeprefix("+ ").split():
            (self.options if condition.startswith(("-", "!-")) else self.words).append(condition)

    def fits(self, arguments: Arguments) -> bool:
        if self.words and not _words_fit(self.words, arguments.operands):
            return False
        return not self.options or all(
            _option_fits(option.lstrip("!"), arguments) != (option[0] == "!") for option in self.options
        )


def _words_fit(wanted: list[str], operands: list[str]) -> bool:
    reached = [0]  # Every number of operands that the words so far can have taken.
    for word in wanted:
        if word == "...":
            reached = list(range(reached[0], len(operands) + 1))
        elif word == "$":
            reached = [count for count in reached if count == len(operands)]
        else:
            reached = [count + 1 for count in reached if count < len(operands) and _one_of(word, operands[count])]
        if not reached:
            return False
    return True


def _one_of(choices: str, text: str) -> bool:
    if choices == "UNKNOWN":
        return isinstance(text, Unknown) and not text.known
    if "*" not in choices and "?" not in choices:
        return text in choices and text in choices.split("|")
    return any(matches(choice, text) for choice in choices.split("|"))


def _option_fits(condition: str, arguments: Arguments) -> bool:
    names, _, choices = condition.partition("=")
    if "*" in names:
        return any(_one_of(names, name) for name in arguments.options)
    values = arguments.values(*names.split("|"))
    return any(_one_of(choices.lower(), value.lower()) for value in values) if choices else bool(values)


class Entry:
    """One program or subcommand. `name` is the first in its heading, under which its subcommands are filed."""

    def __init__(self, text: str, table: Table) -> None:
        definition = text.partition("\nC")[0]  # The examples are for the tests.
        heading, *lines = unfolded(definition).split("\n")
        names, _, styles = heading.partition("]")
        self.table = table
        self.name = names.partition(",")[0]
        self.styles = set(styles.split())
        self.stop = next((int(style[5:]) for style in self.styles if style.startswith("stop=")), None)
        lines = [line for line in lines if not line.startswith("# ")]
        self.rules = [TableRule(line) for line in lines if "=> " in line]
        settings = {words[0]: words[1:] for line in lines if "=> " not in line and (words := line.split())}
        self.pairs = set(settings.get("pairs", ()))
        self.values = self.pairs.union(settings.get("values", ()))
        self.attached = set(settings.get("attached", ()))
        self.flags = set(settings.get("flags", ()))
        parent = table.entry(self.name.rpartition(" ")[0]) if " " in self.name else None
        if parent:
            self.styles |= parent.styles & {"abbreviates", "shares", "single-dash"}
            if "shares" in parent.styles:
                self.values |= parent.values - self.flags

    def full_names(self, option: str) -> list[str]:
        """The long options that `option` may stand for."""
        if "abbreviates" not in self.styles or len(option) < 3 or option in self.values:
            return [option]
        known = self.values | self.flags
        for rule in self.rules:
            for condition in rule.options:
                known.update(condition.lstrip("!").partition("=")[0].split("|"))
        return [option] if option in known else sorted(name for name in known if name.startswith(option)) or [option]

    def subcommand(self, operands: list[str]) -> tuple[Entry, int] | None:
        """The entry for the first one or two operands, and how many it takes."""
        for count in (2, 1):
            if len(operands) >= count and (entry := self.table.entry(" ".join([self.name, *operands[:count]]))):
                return entry, count
        return None


def unfolded(text: str) -> str:
    """The text with each indented line joined to the line before it."""
    return text.replace("|\n    ", "|").replace("\n    ", " ")


class Table:
    """The entries of one file in `tables/`. `texts` has the source of each, under every name in its heading."""

    def __init__(self, name: str, source: str) -> None:
        self.name = name
        self.texts: dict[str, str] = {}
        self._parsed: dict[str, Entry] = {}  # By source, so it holds nothing that a caller gave.
        for text in source.split("\n[")[1:]:
            self.texts.update(dict.fromkeys(unfolded(text[: text.index("]")]).split(", "), text))

    def entry(self, name: str) -> Entry | None:
        """The entry of a program, such as `git`, or of a subcommand, such as `git stash`."""
        if (text := self.texts.get(name)) is None:
            return None
        if text not in self._parsed:
            self._parsed[text] = Entry(text, self)
        return self._parsed[text]


# The tables of the tools that a project has among its own dependencies.
PROJECT_TOOL_TABLES = ("development", "frameworks", "generators", "toolchains")
TABLES = [Table(name, source) for name, source in TABLE_TEXTS.items()]
_TABLE_BY_PROGRAM = {name: table for table in TABLES for name in table.texts if " " not in name}


def table_name_of(program: str) -> str | None:
    """Which table lists a program. That tells its sort, such as `development` for a build tool."""
    table = _TABLE_BY_PROGRAM.get(program)
    return table.name if table else None


def find_entry(program: str) -> Entry | None:
    table = _TABLE_BY_PROGRAM.get(program)
    return table.entry(program) if table else None
