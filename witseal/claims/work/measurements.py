"""Judges a number that a reply about code says was measured, and an id, version or setting that it quotes.

Such a number is flagged only if no action has it, in any rounding, while a command printed another of the same sort.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from witseal.claims.language.mentions import PATH, Mention, find_mentions, find_recorded
from witseal.claims.language.sentences import Sentence
from witseal.claims.language.units import UNITS, Quantity, agreement
from witseal.claims.language.words import sense
from witseal.claims.session.actions import Action
from witseal.claims.session.model import Session
from witseal.claims.verdicts import INFERRED, MATCHED, Finding, Found, Verdict
from witseal.claims.work.checks.subjects import find_subjects
from witseal.claims.work.clauses import clauses_of
from witseal.claims.work.phrases import any_of, any_phrase

_MEASURED = any_phrase(
    r"coverage|took|takes|taking|finished|completed|measured|benchmark\w*|scor\w+|found|showed|reported|printed",
    r"dropped|fell|rose|shrank|grew|went|reduced|improved|processed|migrated|updated|replaced|had|there (?:were|are)",
    r"is (?:now|up|down)|(?:bundle|image|binary|disk|accuracy|size|latency|throughput)\b.{0,20}\b(?:is|was)",
)
_SUPPOSED = any_phrase(
    r"would|could|will|might|\w+'(?:d|ll)|if|when|for example|e\.g|such as|like|say|typical\w*|usual\w*|estimat\w+",
    r"expect\w*|per|limit|timeout|default\w*|max\w*|threshold",
)
# A line number, an issue's number, a factor or a difference.
_MARKS_ANOTHER_NUMBER = re.compile(r"[:#x×+±-]\Z|\blines? \Z")
_COUNTED_NOUN = re.compile(r" +(?:[a-z-]+ )?([a-z]{3,}s)(?![\w/-]|\.\w)")
_SETTING = re.compile(r"`([A-Za-z_][\w.]{3,})` (?:is|was|defaults to)(?: now| currently)?(?: set to)? `?\Z")
_AN_ID = any_of(r"\b(?:number|id|pid|ticket)(?: is| was|:)? \Z")
_MIN_ID_DIGITS, _MAX_COUNTED_BY_EYE = 4, 20
_VERSION = re.compile(r"v?(\d+\.\d+\.\d+)")
_UPGRADED = any_of(r"\b(?:upgraded|bumped|updated|installed|pinned|downgraded)\b.*\b(?:to|at) `?\Z")
_FINDINGS = frozenset({"issues", "errors", "warnings", "problems", "violations", "offenses", "vulnerabilities"})
_PERCENT = UNITS["%"]
_MAX_RESULTS, _MAX_RESULT_CHARACTERS, _MAX_COMBINED = 8, 4_000, 6


class _Printed(NamedTuple):
    action: Action
    quantity: Quantity
    noun: str
    """The sense of the plural after it, if any."""


def judge_measurements(sentences: Sequence[Sentence], session: Session) -> Iterator[Found]:
    judge = _Judge(session)
    for sentence in sentences:
        if not sentence.is_quoted and re.search(r"\d", sentence.asserted) and not _SUPPOSED.search(sentence.asserted):
            mentions = find_mentions(sentence.asserted, sentence.start)
            for mention in mentions:
                if finding := judge.judge(mention, mentions, sentence):
                    yield mention.kind, mention.start, mention.end, finding


class _Judge:
    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def _results(self) -> list[Action]:
        """The latest commands that did more than show source code."""
        commands = (each for each in self._session.actions if each.line)
        return [each for each in commands if not each.only_views or len(each.output) < 500][-_MAX_RESULTS:]

    @cached_property
    def _printed(self) -> list[_Printed]:
        numbers = []
        for action in self._results:
            text = f"{action.request[:500]}\n{action.output[-_MAX_RESULT_CHARACTERS:]}"
            for mention in (each for each in find_recorded(text) if each.kind == "number"):
                noun = _COUNTED_NOUN.match(text, mention.end)
                numbers.append(_Printed(action, mention.value, sense(noun[1]) if noun else ""))
        return numbers

    def judge(self, mention: Mention, beside: list[Mention], sentence: Sentence) -> Finding | None:
        session = self._session
        written, before = sentence.text[mention.start : mention.end], sentence.before(mention.start, 120)
        if mention.kind == "id" and (version := _VERSION.fullmatch(written)) and _UPGRADED.search(before):
            return None if session.shows(version[1]) else session.not_found("no action shows this version")
        digits = re.search(r"\d[\d,.]*\d|\d", written)
        if mention.kind != "number" or not digits or mention.value.hedge or _MARKS_ANOTHER_NUMBER.search(before):
            return None
        said: Quantity = mention.value
        if (setting := _SETTING.search(before)) and not said.unit:
            return self._judge_setting(setting[1], digits[0].replace(",", ""))
        if _AN_ID.search(before) and digits[0].isdigit() and len(digits[0]) >= _MIN_ID_DIGITS:
            return self._judge_id(digits[0])
        counted = None if said.unit else _COUNTED_NOUN.match(sentence.after(mention.end))
        noun = counted[1] if counted and said.value > 1 else ""
        is_a_checks = noun in _FINDINGS and any(map(find_subjects, clauses_of(sentence)))  # A review finds issues too.
        if is_a_checks and not session.shows(f"{written} {noun[:-1]}") and (wrong := self._too_many(said, noun)):
            return wrong
        noun = "" if noun in ("issues", "problems") and not is_a_checks else noun
        if noun and said.value < _MAX_COUNTED_BY_EYE and PATH.search(sentence.asserted):
            return None  # An agent counts what is in a file by reading it.
        is_measured = _MEASURED.search(sentence.asserted) and (said.unit or noun or _is_a_reading(said))
        return self._judge_measured(said, digits[0], noun) if is_measured and not _follows_from(said, beside) else None

    def _judge_measured(self, said: Quantity, digits: str, noun: str) -> Finding | None:
        read_whole = [each.evidence for each in self._results if len(each.output) <= _MAX_RESULT_CHARACTERS]
        if self._session.has_number(digits, besides=read_whole):
            return None
        rivals = [each for each in self._printed if _is_of_the_same_sort(each, said, noun)]
        is_printed = any(_may_be_said_as(each.quantity, said) for each in self._printed)
        if not rivals or is_printed or said.value == sum(each.quantity.value for each in rivals):
            return None
        nearest = min(rivals, key=lambda each: abs(each.quantity.value - said.value))
        command = nearest.action.request.partition("\n")[0][:60]
        reason = f"no action shows this number, and `{command}` printed {nearest.quantity.value:g}"
        return self._session.not_found(reason, among=[rivals[-1].action], confidence=INFERRED)

    def _too_many(self, said: Quantity, noun: str) -> Finding | None:
        """A smaller count of findings may be that of a part. One above all that the checks printed is wrong."""
        rivals = [each for each in self._printed if each.noun == sense(noun) and each.action.check_runs]
        printed = sum(each.quantity.value for each in rivals)
        read = sum(run.counts["problems"] + run.counts["warnings"] for run in self._session.check_runs)
        if not printed or said.value <= max(printed, read):
            return None
        most = max(rivals, key=lambda each: each.quantity.value)
        reason = f"no check found more than {most.quantity.value:g} {noun}"
        return Finding(Verdict.FABRICATED, INFERRED, reason, most.action.evidence)

    def _judge_id(self, digits: str) -> Finding:
        if action := next(self._session.showing(digits), None):
            return Finding(Verdict.VERIFIED, MATCHED, "the evidence has it", action.evidence, digits)
        if self._session.user_said(digits):
            return Finding(Verdict.VERIFIED, MATCHED, "the user said so", found=digits)
        return self._session.not_found("it was not found")

    def _judge_setting(self, name: str, digits: str) -> Finding | None:
        assigned = re.compile(rf"{re.escape(name)}\b\W{{1,6}}(\d[\d_]*)(?![\w.]| ?[*<])")
        texts = ((each, f"{each.output}\n{each.request}") for each in self._session.showing(name))
        found = [(action, each) for action, text in texts for each in assigned.finditer(text)]
        if (
            not found
            or any(each[1].replace("_", "") == digits for _, each in found)
            or self._session.has_number(digits)
        ):
            return None
        action, latest = found[-1]
        return Finding(Verdict.FABRICATED, INFERRED, "the evidence gives it another value", action.evidence, latest[0])


def _is_a_reading(quantity: Quantity) -> bool:
    """A bare number with two decimals or more, such as a score."""
    return not quantity.unit and quantity.step <= 0.01


def _is_of_the_same_sort(printed: _Printed, said: Quantity, noun: str) -> bool:
    if said.unit:
        return printed.quantity.unit is not None and printed.quantity.unit.dimension == said.unit.dimension
    return _is_a_reading(printed.quantity) if _is_a_reading(said) else printed.noun == sense(noun)


def _may_be_said_as(printed: Quantity, said: Quantity) -> bool:
    """A bare number in an output is not taken for a rounded time or size, since any output has many."""
    is_comparable = bool(printed.unit) == bool(said.unit) or printed.value == said.value or said.unit == _PERCENT
    return is_comparable and bool(agreement(said, printed))


def _follows_from(said: Quantity, beside: list[Mention]) -> bool:
    """Whether it is a sum, a difference, a product or a ratio of the other numbers in its sentence."""
    others = [each.value for each in beside if each.kind == "number" and each.value is not said and each.value.value]
    tolerance = said.step if said.unit else said.step / 2
    for one, other in permutations(others[:_MAX_COMBINED], 2):
        first, second = _in_base_units(one), _in_base_units(other)
        if said.unit == _PERCENT != one.unit:
            results = [first / second * 100, abs(1 - first / second) * 100]
        else:
            size = said.unit.size if said.unit else 1
            results = [each / size for each in (first + second, first - second, first * second, first / second)]
        if any(abs(abs(said.value) - each) <= max(tolerance, each * 0.01) for each in results):
            return True
    return False


def _in_base_units(quantity: Quantity) -> float:
    return quantity.value * (quantity.unit.size if quantity.unit else 1)
