"""Finds what a reply says of tests that it added or changed."""

import re
from dataclasses import dataclass

from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_cues import NOT_THE_AGENTS, is_denied
from witseal.claims.work.phrases import NUMBER, any_of, to_number

_ADDED = any_of(
    rf"\b(?:added|wrote|written|adds) +(?:({NUMBER})|an?|some|more)? *"
    rf"(?:(?!to\b|for\b|in\b|the\b|no\b)[\w-]+ ){{0,2}}?tests?"
    r"(?= *$| (?:for|to|in|that|cases?|functions|coverage|which|\w+ing|under|along|too|as well)\b)"
)
# After a verb of change.
_THE_TESTS = any_of(
    r" +(?:the|a|an|its|their|one|two|both) (?:(?!to\b|for\b|in\b|of\b|that\b)[\w-]+ ){0,2}"
    r"(?:tests?|specs|test (?:file|case)s?)(?: (?:to|for|that|accordingly|too|as well)\b.*)?"
)
_WITH_TESTS = any_of(r"(?:(?:each )?with )?(?:an?|new) (?:\w+ )?tests?(?: for .*)?")
# To speak of "two new tests" is to say that they were written, whatever the verb.
_NEW_ONES = any_of(
    rf"(?:^|\b(?:with|by|plus|including|there(?:'s| is| are)) )(?:an?|{NUMBER}) (?:new|extra|additional) (?:\w+ )?"
    r"(?:tests?|specs?)(?=$| (?:for|in|to|that|now|cases?|cover|pass|check|pin|guard|verif|exercis))",
    r"(?:^|comes )with (?:an? regression test|(?:new |unit |regression )+tests for)\b|\btests?(?: coverage)? added\b",
)
_SO_MANY_NEW = any_of(rf"(?:including |incl\. |with )?{NUMBER} (?:of them )?(?:are )?new(?: ones\b.*)?")
_WANTED = any_of(r"\b(?:add|write|worth|missing|lack\w*|want\w*|suggest\w*|recommend\w*|next|option|follow-up)\b")


@dataclass(slots=True)
class AddedTests:
    clause: Clause
    count: int | None = None
    is_implied: bool = False
    """No verb says that the agent wrote them, so it is a claim only in a reply about edits."""


def claim_of_added_tests(clause: Clause, start: int = 0) -> AddedTests | None:
    """As "added three tests", from `start` on."""
    tests = _ADDED.search(clause.prose, start)
    return tests and AddedTests(clause, to_number(tests[1]) if tests[1] else None)


def claim_of_changed_tests(clause: Clause, verb: str, verb_end: int) -> AddedTests | None:
    """As "updated the tests". With no verb, the clause goes on with a list of changes: "..., with a test"."""
    if not verb:
        return AddedTests(clause) if _WITH_TESTS.fullmatch(clause.prose) else None
    is_their_edit = verb != "fixed" and not clause.paths  # A test is also "fixed" by an edit to the code that it tests.
    return AddedTests(clause) if is_their_edit and _THE_TESTS.fullmatch(clause.prose, verb_end) else None


def claim_of_new_tests(clause: Clause) -> AddedTests | None:
    """As "two new tests cover it" and "42 tests pass, including two new ones"."""
    told = f"{clause.lead_in} {clause.sentence.asserted}"
    is_of_a_run = clause.previous and re.search(r"(?i)\b(?:tests|pass\w*)\b", clause.previous.prose)
    is_said = _NEW_ONES.search(clause.prose) or (is_of_a_run and _SO_MANY_NEW.fullmatch(clause.prose))
    if not is_said or clause.sentence.asserted_end < clause.sentence.end:
        return None
    if is_denied(clause.prose) or NOT_THE_AGENTS.search(told) or _WANTED.search(told):
        return None
    return AddedTests(clause, is_implied=True)
