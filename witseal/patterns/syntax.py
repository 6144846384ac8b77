"""Parse an ECMAScript pattern that `regress` has accepted into a tree.

A character, class or escape stays as it was written. `alphabet` asks `regress` what it matches.
"""

import re
from collections.abc import Iterator

import msgspec

_ATOM = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|c[A-Za-z]|0[0-7]{0,2}|.)|.", re.S)
_BRACED_ESCAPE = re.compile(r"\\[pPu]\{[^}]*\}")
_ANCHOR = re.compile(r"[$^]|\\[bB]")
_BACKREFERENCE = re.compile(r"\\[1-9][0-9]*|\\k<[^>]*>")
_GROUP = re.compile(r"\((?:\?(?:(?P<look><?[=!])|<[^>]*>|(?P<flags>[ims]*)(?:-(?P<cleared>[ims]*))?:))?")
_QUANTIFIER = re.compile(r"(?:(?P<sign>[*+?])|\{(?P<least>[0-9]+)(?P<comma>,(?P<most>[0-9]+)?)?\})\??")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


class Atom(msgspec.Struct, frozen=True):
    """Matches one character."""

    source: str
    flags: str = ""


class Anchor(msgspec.Struct, frozen=True):
    source: str  # ^, $, \b or \B


class Backreference(msgspec.Struct, frozen=True):
    """`\\1` or `\\k<name>`. Nothing here needs to know which group it names."""


class Lookaround(msgspec.Struct, frozen=True):
    body: "Node"
    is_behind: bool
    is_negative: bool


class Series(msgspec.Struct, frozen=True):
    items: tuple["Node", ...]


class Choice(msgspec.Struct, frozen=True):
    options: tuple["Node", ...]


class Repeat(msgspec.Struct, frozen=True):
    body: "Node"
    least: int
    most: int | None


Node = Atom | Anchor | Backreference | Lookaround | Series | Choice | Repeat


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text).replace("\b", "\\x08")


def parse_pattern(pattern: str, flags: str = "") -> Node:
    """`flags` is "u" for Unicode mode. Raises RecursionError for groups that nest too deeply."""
    return _Parser(pattern).choice(flags)


def nodes_in(tree: Node) -> Iterator[Node]:
    """The tree and every node in it, in the order of the pattern's text."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        match node:
            case Series(children) | Choice(children):
                waiting += reversed(children)
            case Repeat(body) | Lookaround(body):
                waiting.append(body)


def is_anchored(node: Node) -> bool:
    """Whether every alternative begins with `^`."""
    options = node.options if isinstance(node, Choice) else [node]
    return all(isinstance(each, Series) and each.items[:1] == (Anchor("^"),) for each in options)


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern, self.at = pattern, 0

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.pattern, self.at):
            self.at = found.end()
        return found

    def choice(self, flags: str) -> Node:
        """Reads up to and past the closing bracket, or to the end."""
        options: list[list[Node]] = [[]]
        while self.pattern[self.at : self.at + 1] not in ("", ")"):
            if self.pattern[self.at] == "|":
                options.append([])
                self.at += 1
            else:
                options[-1].append(self._repeated(self._item(flags)))
        self.at += 1
        return Choice(tuple(Series(tuple(items)) for items in options))

    def _item(self, flags: str) -> Node:
        if group := self._take(_GROUP):
            body = self.choice("".join(sorted({*flags, *(group["flags"] or "")} - {*(group["cleared"] or "")})))
            return Lookaround(body, "<" in group["look"], "!" in group["look"]) if group["look"] else body
        if anchor := self._take(_ANCHOR):
            if "m" in flags and anchor[0] in "^$":
                # A line starts or ends where the character beside it, if there is one, is a line break.
                return Lookaround(Atom("."), is_behind=anchor[0] == "^", is_negative=True)
            return Anchor(anchor[0])
        if self._take(_BACKREFERENCE):
            return Backreference()
        atom = ("u" in flags and self._take(_BRACED_ESCAPE)) or self._take(_ATOM)
        assert atom is not None
        return Atom(atom[0], flags)

    def _repeated(self, item: Node) -> Node:
        found = self._take(_QUANTIFIER)
        if found is None:
            return item
        if found["sign"]:
            return Repeat(item, *_SIGNS[found["sign"]])
        most = found["most"] if found["comma"] else found["least"]
        return Repeat(item, int(found["least"]), None if most is None else int(most))
