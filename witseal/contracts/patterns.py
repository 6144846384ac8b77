"""The `pattern` keyword of a schema: which dialect a pattern is read in, and matching it in bounded time.

A matcher that backtracks cannot be interrupted, so a pattern is run by our own automaton. A pattern that the automaton
cannot run exactly, such as one with a backreference, goes to `regress` if its worst case on the text is small.
"""

import re
from contextlib import suppress
from functools import cached_property

from regress import Regex, RegressError

from witseal.contracts.values import Undecided
from witseal.patterns.automaton import Automaton
from witseal.patterns.backtracking import most_paths, trips_matcher
from witseal.patterns.budget import Budget, TooComplex
from witseal.patterns.syntax import is_anchored, parse_pattern
from witseal.printable import clip

MAX_PATTERN_CHARACTERS = 8192
_BACKTRACKING_IN_A_STEP = 200
_MAX_BACKTRACKING = 10**8

_ESCAPE = re.compile(r"\\(?:u[dD][89a-fA-F]|[0-7]{3}|c[A-Za-z]|.)", re.S)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Outside Unicode mode these are plain letters, which is never what their author meant.
_FOREIGN_ESCAPES = {"\\A", "\\Z", "\\z", "\\p", "\\P", "\\c", "\\h", "\\Q"}
# Syntax of Python and Rust, and so of pydantic. Classes are matched too, so that nothing inside one is translated.
_FOREIGN_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?P<", re.S)
_TRANSLATIONS = {"\\A": "^", "\\Z": "$", "\\z": "$", "(?P<": "(?<"}
_LEADING_FLAGS = re.compile(r"\(\?([is]+)\)(.*)", re.S)
# Syntax that means one thing in those dialects and another in ECMAScript.
_UNTRANSLATABLE = re.compile(r"\[:|\{,|&&|\[\^?\]")


class Pattern:
    """An ECMAScript pattern, in Unicode mode if it is valid there. It may be shared between threads.

    Reading and matching it raise Undecided.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        if len(source) > MAX_PATTERN_CHARACTERS:
            raise Undecided(f"a pattern is longer than {MAX_PATTERN_CHARACTERS:,} characters")
        escapes = set(_ESCAPE.findall(source))
        for mode in ("u",) if escapes & _FOREIGN_ESCAPES else ("u", ""):
            try:
                self._regex = Regex(source, mode)
                self.automaton = Automaton(parse_pattern(source, mode))
                break
            except (RegressError, ValueError, RecursionError):
                continue
        else:
            raise Undecided(f"the pattern {self} cannot be read as ECMAScript")
        # An escape of four characters is an octal one, or half of a surrogate pair.
        self.is_regular = self.automaton.is_exact and not any(len(escape) == 4 for escape in escapes)
        # Unicode properties and ignoring case tell apart characters that a search's alphabet takes to be alike.
        ignores_case = any("i" in atom.flags for atom in self.automaton.atoms)
        self.has_plain_classes = not ignores_case and not escapes & {"\\p", "\\P"}

    def __str__(self) -> str:
        return repr(clip(self.source, 60))

    def matches(self, text: str, budget: Budget) -> bool:
        text = text if text.isascii() else _SURROGATE.sub("\ufffd", text)
        try:
            return self.automaton.matches(text, budget) if self.is_regular else self._backtrack(text, budget)
        except (TooComplex, RecursionError):
            raise Undecided(f"the pattern {self} could take too long to match") from None

    def _backtrack(self, text: str, budget: Budget) -> bool:
        tree, length = self.automaton.tree, len(text) + 1
        worst = most_paths(tree, length, _MAX_BACKTRACKING + 1) * length * (1 if is_anchored(tree) else length)
        if worst > _MAX_BACKTRACKING or self._trips_matcher:
            raise TooComplex
        budget.spend(worst // _BACKTRACKING_IN_A_STEP)
        return self._regex.find(text) is not None

    @cached_property
    def _trips_matcher(self) -> bool:
        return trips_matcher(self.automaton.tree)


class _ForeignPattern(Pattern):
    """A pattern written for Python or Rust, translated to ECMAScript.

    The dialects agree only on printable ASCII, so it can give a counterexample but no proof.
    """

    def __init__(self, source: str) -> None:
        translated = _FOREIGN_SYNTAX.sub(lambda found: _TRANSLATIONS.get(found[0], found[0]), source)
        if flagged := _LEADING_FLAGS.fullmatch(translated):
            translated = f"(?{flagged[1]}:{flagged[2]})"
        super().__init__(translated)
        self._given, self.has_plain_classes = source, False

    def matches(self, text: str, budget: Budget) -> bool:
        if not (text.isascii() and text.isprintable()):
            raise Undecided(f"the pattern {self._given[:60]!r} is not ECMAScript, and dialects differ beyond ASCII")
        return super().matches(text, budget)


def _read(source: str) -> Pattern:
    try:
        return Pattern(source)
    except Undecided:
        if not _UNTRANSLATABLE.search(source):
            with suppress(Undecided):
                return _ForeignPattern(source)
        raise


class Patterns(dict[str, Pattern]):
    """Each pattern is read once, when it is first needed."""

    def __missing__(self, source: str) -> Pattern:
        return self.setdefault(source, _read(source))
