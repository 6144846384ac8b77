"""The recipes that make runs for its goals and their prerequisites. Every target is taken to be out of date."""

import re
from collections import Counter
from dataclasses import dataclass, field

from witseal.risk.calls import Call
from witseal.risk.project_files import NotRead
from witseal.risk.tasks.definitions import first_in, load, reading
from witseal.risk.tasks.make_syntax import Statement, Variables, parse_makefile, split_outside, stem_of
from witseal.risk.tasks.running import Needs, Task, run_tasks
from witseal.risk.values import Unknown

_NAMES: tuple[str, ...] = ("GNUmakefile", "makefile", "Makefile")
_MAX_INCLUDES = 32
_MAX_NESTED_CONDITIONS = 64
_MAX_CHOICES = 6
_MAX_USES_OF_A_PATTERN = 2  # Its recipe is the same for each file.
_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "CPP": "cc -E", "SHELL": "/bin/sh"}


@dataclass(eq=False)
class _Rule:
    path: str
    prerequisites: list[str]
    recipe: list[str] = field(default_factory=list)
    uses: int = 0


def goals(call: Call) -> None:
    """`make VARIABLE=VALUE... GOAL...`"""
    arguments = call.arguments
    with reading(call):
        named = arguments.values("-f", "--file", "--makefile")
        if call.cwd is None or "-" in named:
            return
        choices = [(each,) for each in named] if named else [_NAMES]
        found = [first_in(call, call.cwd, names, parse_makefile) for names in choices]
        if not (files := [each for each in found if each]):
            return
        # Where conditions depend on a command, a variable is tried with each value that their branches give it.
        for choice in range(_MAX_CHOICES):
            makefile = _Makefile(call, call.cwd, choice)
            for path, statements in files:
                makefile.read(path, statements)
            makefile.run(files[0][0], only_reads=arguments.has("-n", "--dry-run", "--just-print", "-q", "--question"))
            if max(makefile.choices.values(), default=0) <= choice:
                return
        call.add("unknown", "uses variables that have too many possible values")


class _Makefile:
    def __init__(self, call: Call, folder: str, choice: int) -> None:
        self._call, self._folder, self._choice = call, folder, choice
        self._rules: dict[str, list[_Rule]] = {}
        self._own_values: dict[str, list[Statement]] = {}  # The variables that are set for one target.
        self._includes = 0
        self._undecided: set[str] = set()  # The variables that were set in a branch that may not be taken.
        self.choices = Counter[str]()  # How many other values each of them may have.
        operands, scope = call.arguments.operands, call.scope
        self._goals = [word for word in operands if "=" not in word]
        self._given = {
            word.partition("=")[0].rstrip(":"): word.partition("=")[2].replace("$", "$$")
            for word in operands
            if "=" in word
        }
        exported = {name: value.replace("$", "$$") for name in scope.exported if type(value := scope.get(name)) is str}
        self._variables = Variables(folder, call.judge.spend)
        self._variables.values = (
            _BUILT_IN
            | exported
            | {"CURDIR": folder, "PWD": folder, "MAKECMDGOALS": " ".join(self._goals)}
            | self._given
        )

    def read(self, path: str, statements: list[Statement]) -> None:
        self._call.judge.spend(len(statements) / 10)
        self._variables.values["MAKEFILE_LIST"] = f"{self._variables.values.get('MAKEFILE_LIST', '')} {path}"
        current: list[_Rule] = []
        # For each open condition: whether this branch is taken, and whether an earlier one was. None is "maybe".
        branches: list[tuple[bool | None, bool | None]] = []
        for statement in statements:
            kind, text, _ = statement
            if len(branches) > _MAX_NESTED_CONDITIONS:
                raise NotRead("its conditions nest too deeply")
            taken = {each for each, _ in branches}
            if kind.startswith("if"):
                branches.append((False if False in taken else self._holds(kind, text), False))
            elif kind == "else" and branches:
                branches.append(self._next_branch(*branches.pop(), text))
            elif kind == "endif":
                del branches[-1:]
            elif False in taken:
                continue
            elif kind == "recipe" and current:
                for rule in current:
                    rule.recipe.append(text)
            elif kind == "recipe":  # Outside a rule, a tab is only indentation.
                self.read(path, parse_makefile(text.strip()))
            elif kind == "rule":
                current = self._add_rule(path, text)
            elif kind.endswith("include"):
                self._include(text, is_optional=kind != "include")
            elif kind == "other":
                self._variables.expand(text)
            else:
                self._assign(statement, is_certain=None not in taken)
                current = []

    def _next_branch(self, taken: bool | None, earlier: bool | None, text: str) -> tuple[bool | None, bool | None]:
        earlier = True if True in (taken, earlier) else None if None in (taken, earlier) else False
        kind = re.split(r"[\s(]", text, maxsplit=1)[0]
        own = self._holds(kind, text[len(kind) :].strip()) if text else True
        return False if earlier or own is False else None if earlier is None else own, earlier

    def _holds(self, kind: str, text: str) -> bool | None:
        """A variable that neither the makefile nor the line sets is taken to be empty."""
        if kind in ("ifdef", "ifndef"):
            return bool(self._variables.values.get(text)) == (kind == "ifdef") if "$" not in text else None
        sides = [self._variables.expand(side, unset="").strip() for side in split_outside(text[1:-1], ",")]
        if (
            len(sides) != 2
            or text[:1] != "("
            or "wildcard" in text
            or any("$" in side or "*" in side for side in sides)
        ):
            return None
        return None if any(name in text for name in self._undecided) else (sides[0] == sides[1]) == (kind == "ifeq")

    def _assign(self, statement: Statement, *, is_certain: bool) -> None:
        (operator, text, name), variables = statement, self._variables
        if name in self._given or (operator == "?=" and name in variables.values):
            return
        if not is_certain:
            is_a_choice = name in variables.values and operator != "+="
            self.choices[name] += is_a_choice
            self._undecided.add(name)
            if is_a_choice and self.choices[name] > self._choice:
                return
        if operator == "!=" or operator.startswith(":"):
            text = variables.expand(f"$(shell {text})" if operator == "!=" else text).replace("$", "$$")
        variables.values[name] = f"{variables.values.get(name, '')} {text}".strip() if operator == "+=" else text

    def _add_rule(self, path: str, text: str) -> list[_Rule]:
        heading, *recipe = split_outside(text, ";")
        targets, *rest = split_outside(heading, ":")
        names = self._variables.expand(targets, unset="").split()
        own = parse_makefile(":".join(rest).strip(": "))[:1]
        if own and own[0].name:
            for name in names:
                self._own_values.setdefault(name, []).extend(own)
            return []
        needed = [each for each in self._variables.expand(rest[-1], unset="").split() if each != "|"]
        rule = _Rule(path, needed, [";".join(recipe)] if recipe else [])
        self._call.judge.spend((len(names) + len(needed)) / 50)
        for name in names:
            self._rules.setdefault(name.removeprefix("./"), []).append(rule)
        return [rule]

    def _include(self, text: str, *, is_optional: bool) -> None:
        for name in self._variables.expand(text, unset="").split():
            self._includes += 1
            if name.endswith((".d", ".dep")) or ".env" in name:  # Lists of headers, and settings that may be secrets.
                continue
            if self._includes > _MAX_INCLUDES:
                raise NotRead(f"it includes more than {_MAX_INCLUDES} files")
            path = name if name.startswith("/") else f"{self._folder}/{name}"
            folder, _, last = path.rpartition("/")
            names = self._call.judge.places.files.names_in(folder) if "*" in last else [last]
            loaded = [
                (f"{folder}/{each}", load(self._call, f"{folder}/{each}", parse_makefile))
                for each in names
                if stem_of(last.replace("*", "%"), each) is not None
            ]
            for included, statements in loaded:
                if statements is not None:
                    self.read(included, statements)
                elif not is_optional:
                    self._call.add("unknown", "uses a makefile that includes another, which WitSeal has not read")

    def run(self, path: str, *, only_reads: bool) -> None:
        first = next((name for name in self._rules if name[0] != "." and "%" not in name), "")
        default = self._variables.expand(self._variables.values.get(".DEFAULT_GOAL", first)).split()
        # What `$(shell)` runs while the makefile is read is a task with no name.
        at_start = Task(path, "", self._variables.commands[:], folder=self._folder)
        names = [] if only_reads else self._goals or default
        run_tasks(
            self._call, map(Needs, ["", *names]), lambda needs: self._find(needs.name) if needs.name else [at_start]
        )
        is_missing = any(not isinstance(name, Unknown) and name not in self._rules for name in names)
        if is_missing and self._variables.has_evaluated:
            self._call.add("unknown", "runs a target that the makefile computes")

    def _find(self, name: str) -> list[Task]:
        rules = [(rule, "") for rule in self._rules.get(name.removeprefix("./"), [])]
        if not any(rule.recipe for rule, _ in rules):
            self._call.judge.spend(len(self._rules) / 200)
            stems = ((each, stem_of(pattern, name)) for pattern, each in self._rules.items() if "%" in pattern)
            rules += [
                (rule, stem) for each, stem in stems for rule in each if stem and rule.uses < _MAX_USES_OF_A_PATTERN
            ]
        for statement in self._own_values.get(name, ()):
            self._assign(statement, is_certain=True)
        return [self._task(name, rule, stem) for rule, stem in rules]

    def _task(self, name: str, rule: _Rule, stem: str) -> Task:
        rule.uses += 1
        needed = [each.replace("%", stem) for each in rule.prerequisites]
        everything, folder, _, file = " ".join(needed[:20]), *name.rpartition("/")
        automatic = {"@": name, "<": "".join(needed[:1]), "*": stem, "@D": folder or ".", "@F": file} | dict.fromkeys(
            "^+?", everything
        )
        local = {key: value.replace("$", "$$") for key, value in automatic.items()}
        expanded = "\n".join(self._variables.expand(line, local) for line in rule.recipe)
        # A variable that nobody has set, in front of a command, is a switch such as `$(Q)`.
        lines = [re.sub(r"^(?:[\s@+-]|\$\{\w+\}(?!/))*+", "", line) for line in re.split(r"(?<!\\)\n", expanded)]
        recipe = ["\n".join(lines)] if ".ONESHELL" in self._rules else lines
        return Task(rule.path, name, [*map(Needs, needed), *filter(None, recipe)], folder=self._folder)
