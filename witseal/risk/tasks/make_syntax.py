"""Reads a makefile into statements, and expands its variables without running anything."""

import re
from collections.abc import Callable
from os.path import basename, dirname, normpath
from typing import NamedTuple

from witseal.risk.project_files import NotRead
from witseal.risk.secret_names import is_secret_variable

_MAX_NESTING = 24
_ASSIGNMENT = r"(?s)(?:(?:export|override|private) +)*([^\s:#=?+!]+)\s*(:{0,3}=|[?+!]=)\s*(.*)"
_DIRECTIVES = ("ifeq", "ifneq", "ifdef", "ifndef", "else", "endif", "include", "-include", "sinclude")


class Statement(NamedTuple):
    """`kind` is `recipe`, `rule`, `other`, a directive, or an assignment's operator, for which `name` is set."""

    kind: str
    text: str
    name: str = ""


def parse_makefile(text: str) -> list[Statement]:
    statements = []
    lines = iter(re.split(r"(?<!\\)\n", text))
    for written in lines:
        if written.startswith("\t"):
            statements.append(Statement("recipe", written[1:].replace("\\\n\t", "\\\n")))
            continue
        line = re.split(r"(?<!\\)#", written.replace("\\\n", " "), maxsplit=1)[0].strip()
        keyword = re.split(r"[\s(]", line, maxsplit=1)[0]
        if found := re.match(r"(?:(?:export|override) +)*define +([^\s:=]+)", line):
            body = []
            while (inner := next(lines, "endef")).strip() != "endef":
                body.append(inner)
            statements.append(Statement("=", "\n".join(body), found[1]))
        elif keyword in _DIRECTIVES:
            statements.append(Statement(keyword, line[len(keyword) :].strip()))
        elif found := re.match(_ASSIGNMENT, line):
            statements.append(Statement(found[2], " ".join(found[3].split()), found[1]))
        elif line:
            heading = split_outside(line, ";")[0]  # What follows is a recipe.
            statements.append(Statement("rule" if len(split_outside(heading, ":")) > 1 else "other", line))
    return statements


def split_outside(text: str, separator: str) -> list[str]:
    """Split at a character, other than within brackets."""
    pieces, start, depth = [], 0, 0
    for found in re.finditer(rf"[({{)}}{separator}]", text):
        depth += (found[0] in "({") - (found[0] in ")}")
        if found[0] == separator and depth <= 0:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*pieces, text[start:]]


class Variables:
    """Expands text into a shell line. `$(shell X)` becomes `$(X)`, and what is not known becomes `${NAME}`."""

    def __init__(self, folder: str, spend: Callable[[float], None]) -> None:
        self.values: dict[str, str] = {}
        self.commands: list[str] = []  # Those of every `$(shell)` so far.
        self.has_evaluated = False  # Whether `$(eval)` has made rules that we do not see.
        self._folder, self._spend = folder, spend

    def expand(
        self, text: str, local: dict[str, str] | None = None, *, unset: str | None = None, depth: int = 0
    ) -> str:
        """`unset` is the value of a variable that nothing defines. By default it is left for the environment."""
        if "$" not in text:
            return text
        if depth > _MAX_NESTING:
            raise NotRead("its variables nest too deeply")
        pieces, at = [], 0
        while 0 <= (start := text.find("$", at)) < len(text) - 1:
            end = _end_of_reference(text, start)
            inner = text[start + 2 : end - 1] if text[start + 1] in "({" else text[start + 1]
            value = "$" if text[start + 1] == "$" else self._reference(inner, local or {}, unset, depth + 1)
            self._spend(0.05 + (len(value) + end - start) / 400)
            pieces += [text[at:start], value]
            at = end
        return "".join([*pieces, text[at:]])

    def _reference(self, inner: str, local: dict[str, str], unset: str | None, depth: int) -> str:
        def expand(text: str, more: dict[str, str] | None = None) -> str:
            return self.expand(text, local | more if more else local, unset=unset, depth=depth)

        name, space, rest = inner.partition(" ")
        if space and re.fullmatch(r"[a-z-]+", name):
            return self._function(name, rest, expand, lambda text: self.expand(text, local, unset="", depth=depth))
        name, colon, change = expand(inner).partition(":")
        value = local.get(name, self.values.get(name, "" if name.isdigit() else None))
        if is_secret_variable(name) or (value is None and unset is None):
            return f"${{{name if name.isidentifier() else 'value'}}}"
        value = expand(value) if value is not None else unset or ""
        old, _, new = change.partition("=")
        return _substituted(*((old, new) if "%" in old else (f"%{old}", f"%{new}")), value) if colon else value

    def _function(self, name: str, rest: str, expand: Callable[..., str], tested: Callable[[str], str]) -> str:
        if name == "shell":
            self.commands.append(command := expand(rest))
            return f"$({command})"
        first, *others = split_outside(rest, ",")
        if name == "call":
            given = {str(at): expand(each).replace("$", "$$") for at, each in enumerate(others, 1)}
            return expand(self.values.get(expand(first).strip(), ""), given)
        if name == "foreach" and len(others) > 1:
            items = expand(others[0]).replace("$", "$$").split()
            return " ".join(expand(",".join(others[1:]), {first.strip(): item}) for item in items)
        if name == "if" and others:
            condition = tested(first).strip()
            chosen = others[:1] if condition else others[1:]
            return expand(",".join(chosen if chosen or "$" not in condition else others))
        self.has_evaluated |= name == "eval"
        return self._on_words(name, expand(first), [expand(each) for each in others])

    def _on_words(self, name: str, first: str, others: list[str]) -> str:
        words = (others[-1] if others else first).split()
        self._spend(len(words) * (1 + len(first) * bool(others)) / 400)
        if name in ("info", "warning", "error", "eval"):
            return ""
        if name in ("wildcard", "strip", "sort"):
            return first.strip()
        if name == "or":
            return next((each for each in (first, *others) if each.strip()), "")
        if any("$(" in each for each in (first, *others)):
            return "${value}"  # Its words are not known until a command has run.
        match name, others:
            case "addprefix", [_]:
                return " ".join(first.strip() + word for word in words)
            case "addsuffix", [_]:
                return " ".join(word + first.strip() for word in words)
            case "patsubst", [new, text]:
                return _substituted(first.strip(), new.strip(), text)
            case "subst", [new, text] if first:
                self._spend(len(new) * text.count(first) / 400)
                return text.replace(first, new)
            case (("filter" | "filter-out"), [_]):
                fits = [any(stem_of(pattern, word) is not None for pattern in first.split()) for word in words]
                return " ".join(word for word, fit in zip(words, fits, strict=True) if fit == (name == "filter"))
            case (("abspath" | "realpath"), []):
                return " ".join(normpath(word if word[0] in "/$" else f"{self._folder}/{word}") for word in words)
            case "dir", []:
                return " ".join(f"{dirname(word) or '.'}/" for word in words)
            case "notdir", []:
                return " ".join(map(basename, words))
            case (("firstword" | "lastword"), []):
                return "".join(words[:1] if name == "firstword" else words[-1:])
        return "${value}"


def stem_of(pattern: str, word: str) -> str | None:
    """What the `%` of a pattern stands for in a word, or None if the word does not fit."""
    start, mark, end = pattern.partition("%")
    if not mark:
        return "" if pattern == word else None
    fits = len(word) >= len(start) + len(end) and word.startswith(start) and word.endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _substituted(old: str, new: str, text: str) -> str:
    if "$(" in text or len(new) > 200:
        return "${value}"
    return " ".join(
        word if (stem := stem_of(old, word)) is None else new.replace("%", stem, 1) for word in text.split()
    )


def _end_of_reference(text: str, start: int) -> int:
    closing = {"(": ")", "{": "}"}.get(opening := text[start + 1])
    if not closing:
        return start + 2
    depth = 0
    for found in re.compile(rf"[{opening}{closing}]").finditer(text, start):
        depth += 1 if found[0] == opening else -1
        if not depth:
            return found.end()
    raise NotRead("a bracket in it is never closed")
