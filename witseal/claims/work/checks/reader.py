"""Joins the clauses of a reply into claims about checks.

A subject and its outcome are often in different clauses, so the clauses of a sentence are read in order:

    Lint, | types | and tests pass.        Bare subjects wait for an outcome.
    It passed lint | and the tests.        Bare subjects take the outcome before them.
    I ran the tests; | all 12 pass.        A clause without a subject speaks of the last one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from witseal.claims.language.sentences import CodeLine
from witseal.claims.session.programs import SEPARATE_SUITES, TEST
from witseal.claims.work.checks.claim import AFTER_THE_EDITS, THE_REST, WHOLE_SUITE, CheckClaim, claim_about
from witseal.claims.work.checks.implied import claims_in_code_blocks, is_told_beside_a_result, said_by_heading
from witseal.claims.work.checks.outcomes import (
    Says,
    find_counts,
    find_outcome,
    is_neutral,
    outcome_start,
    tells_of_a_mended_failure,
)
from witseal.claims.work.checks.subjects import (
    COMMAND,
    EVERY_CHECK,
    HOOKS,
    Subject,
    distinct_subjects,
    find_subjects,
)
from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_cues import EDITED
from witseal.claims.work.phrases import CROSS, NEGATION, NOT_A_REPORT, TICK, any_of, any_phrase

_OPENS_WITH_A_PRONOUN = any_of(r"they|it|all|both|every|none|nothing|\d|I |after")
_A_TOTAL = any_of(r"(?:all )?[\d,]+ (?:tests|specs|examples)(?: in .*| total)?|\d[\d,]+")
# "The tests pass, and so does the build", "..., including the e2e tests"
_LIKEWISE = any_of(
    r"(?:as )?(?:does|do|did|is|are) |(?:[\w§-]+ ){1,3}(?:does|do|did|is|are) (?:too|as well)$",
    r"including (?:all )?(?:the )?§+(?: tests| cases)?$",
    rf"(?:including|even|with) (?:the )?(?:{'|'.join(SEPARATE_SUITES)})\b",
    rf"(?:the )?(?:{'|'.join(SEPARATE_SUITES)}) \w+ (?:included|too|as well)$",
)
_DENIES_A_DEED = any_of(r"(?:n't|\bnot|\bnever)\b[^;:]*$")
_SAYS_WHEN = any_of(r"(?:re-?run|run again|checked again) (?:after|once|on|with)\b")
_AN_ASIDE = any_of(r"(?:I|we|after|once|with)\b")
_TELLS_OF_NEW_TESTS = any_of(r"\b(?:add|wr[oi]te|updat|new)")
_ENDS_WITH_AN_OUTCOME = any_of(r"\b(?:pass|fail|clean|green|succe|no )")
_VERIFIED_LABEL = any_of(r"\W*(?:I )?(?:re-?)?(?:verified|validated|checked)\b")
_A_VERB = any_phrase(
    r"is|are|was|were|has|have|had|do|does|did|i|we|wrote|made|runs|uses|covers",
    r"(?!^tested$)\w{2,}ed(?! (?:\w+ )?tests)",
)
_CHANGED = any_of(rf"(?:I(?:'ve)? )?(?:also )?(?:{EDITED})\b")
_HAVE_PARTS = (EVERY_CHECK, HOOKS, COMMAND)
_MAX_BARE_WORDS = 6


def find_check_claims(sentences: Sequence[Sequence[Clause]], code_lines: Sequence[CodeLine]) -> list[CheckClaim]:
    reader = _Reader()
    for clauses in sentences:
        reader.read_sentence(clauses)
    if any(claim.says is Says.PASSED and not claim.is_implied for claim in reader.claims):
        for claim in filter(is_told_beside_a_result, reader.claims):
            claim.says = Says.RAN
    return [*(claim for claim in reader.claims if claim.says), *claims_in_code_blocks(sentences, code_lines)]


class _Reader:
    def __init__(self) -> None:
        self.claims: list[CheckClaim] = []
        self._topic: list[CheckClaim] = []  # What a clause without a subject speaks of.
        self._waiting: list[CheckClaim] = []  # Bare subjects, of which the next outcome is said too.
        self._leading: CheckClaim | None = None  # A claim whose outcome stands before a list of subjects.

    def read_sentence(self, clauses: Sequence[Clause]) -> None:
        known, earlier_topic = len(self.claims), self._topic
        self._waiting, self._leading = [], None
        for clause in clauses:
            if self._gives_the_total(clause):
                self._topic[-1].add_counts(find_counts(clause))
                self._topic[-1].end = clause.end
            elif subjects := find_subjects(clause):
                self._read_subjects(clause, subjects)
            elif self._adds_the_rest(clause):
                self._read_subjects(clause, [Subject(TEST, len(clause.prose), len(clause.prose))])
            elif _refers_back(clause):
                self._read_reference(clause)
            else:
                self._read_other(clause)
        if all(claim.clause.word_count <= 3 for claim in self._waiting) and not clauses[0].is_in_a_proposal:
            self._read_heading(clauses[0].lead_in)
            self._read_label(clauses[0])
            if "[x]" in clauses[0].sentence.text[: clauses[0].start][-5:].lower():
                self._read_heading("passed")
        if len(self.claims) == known and self._topic is earlier_topic:
            self._topic = []

    def _gives_the_total(self, clause: Clause) -> bool:
        """As the brackets do in "the suite passes (58 tests)"."""
        is_after_tests = bool(self._topic) and self._topic[-1].about == TEST and self._topic[-1] is self.claims[-1]
        is_a_detail = bool(clause.previous) and not clause.joints & {"and", ";"}
        return is_after_tests and is_a_detail and bool(_A_TOTAL.fullmatch(clause.prose))

    def _adds_the_rest(self, clause: Clause) -> bool:
        """As the second half of "the cart tests pass, and so does everything else"."""
        is_after_tests = clause.previous and self._topic and self._topic[-1].about == TEST and self._topic[-1].says
        return bool(is_after_tests and _LIKEWISE.match(clause.prose) and THE_REST.search(clause.prose))

    def _read_heading(self, heading: str) -> None:
        """A list of bare commands takes its outcome from "Verified with:" or "These pass:" above it."""
        for claim in self._waiting:
            if claim.says is None and claim.about != COMMAND:
                claim.says = said_by_heading(heading)

    def _read_label(self, label: Clause) -> None:
        """As a heading does, the label of a line speaks for its list: "Re-verified after the fix: tests, lint"."""
        listed = [
            each for each in self._waiting if not each.says and each.about != COMMAND and each.clause is not label
        ]
        says = Says.RAN if _VERIFIED_LABEL.match(label.prose) else said_by_heading(label.prose)
        if says and (label.is_label or (label.following and "(" in label.following.joints)):
            self._say(listed, says, label)

    def _read_subjects(self, clause: Clause, subjects: list[Subject]) -> None:
        claims = [claim_about(subject, clause) for subject in distinct_subjects(subjects)]
        self.claims += claims
        leading, said_before = self._leading, self._topic[-1].says if self._topic else None
        if _lists_what_was_changed(clause):
            self._waiting, self._leading, self._topic = [], None, []
            del self.claims[-len(claims) :]
        elif "or" in clause.joints and _DENIES_A_DEED.search(clause.sentence.before(clause.start)):
            self._waiting, self._leading, self._topic = [], None, []  # "I haven't built or linted it."
        elif says := next(filter(None, (find_outcome(clause, subject) for subject in subjects)), None):
            is_shared = clause.is_listed or clause.joints & {")", "(", "|", ":"}
            self._topic = [*(self._waiting if is_shared else ()), *claims]
            self._say(self._topic, says, clause)
            leads = claims[-1].about in _HAVE_PARTS or not _ENDS_WITH_AN_OUTCOME.search(clause.prose, subjects[-1].end)
            self._waiting, self._leading = [], claims[-1] if leads else None
        elif said_before and (_LIKEWISE.match(clause.prose) or ("along with" in clause.joints and _is_bare(clause))):
            self._topic = claims
            self._say(claims, said_before, clause)
        elif tells_of_a_mended_failure(clause):
            for claim in claims:
                claim.says, claim.is_implied, claim.of_a_part, claim.counts = Says.PASSED, True, False, {}
            self._waiting, self._leading, self._topic = [], None, [each for each in claims if each.about == TEST]
        elif not _is_bare(clause):
            self._waiting, self._leading = [], None
            self._topic = [] if NOT_A_REPORT.search(clause.prose) else [each for each in claims if each.about == TEST]
            for claim in self._topic if _TELLS_OF_NEW_TESTS.search(clause.prose) else ():
                claim.of_a_part, claim.counts = True, {}  # "I added three tests, and they pass."
        elif leading and leading.says and _continues_the_list(clause, leading):
            self._say(claims, leading.says, leading.clause)
            self._topic = [*self._topic, *claims]
            for claim in self._topic if AFTER_THE_EDITS.search(clause.prose) else ():
                claim.add_timing(clause)
            self._waiting += claims if leading.says is Says.RAN or clause.is_label else []
        else:
            self._waiting = self._topic = [*self._waiting, *claims]

    def _read_reference(self, clause: Clause) -> None:
        counts, says = find_counts(clause), find_outcome(clause, None)
        topic = self._waiting if self._waiting and not counts and not self._leading else self._topic
        if counts.keys() & {"passed", "failed", "skipped"}:
            topic = [each for each in topic if each.about == TEST][-1:]
            if not topic and "passed" in counts:  # Only tests are counted like that.
                topic = self._topic = [CheckClaim(TEST, clause, clause.start, clause.end)]
                self.claims += topic
        if says and (clause.previous or "passed" in counts or _OPENS_WITH_A_PRONOUN.match(clause.prose)):
            self._say(topic, says, clause)
            self._waiting = [each for each in self._waiting if each not in topic]
        elif clause.previous and AFTER_THE_EDITS.search(clause.prose):
            for claim in topic:
                claim.add_timing(clause)
        elif clause.previous and topic:
            topic[-1].of_whole_suite |= topic[-1].about == TEST and bool(WHOLE_SUITE.search(clause.prose))
            topic[-1].add_counts(counts)

    def _read_other(self, clause: Clause) -> None:
        """A clause about something else ends the list of subjects, unless it only says more about them."""
        says = find_outcome(clause, None)
        if (
            self._waiting
            and self._waiting[-1].about == TEST
            and clause.code_spans
            and clause.word_count <= (4 if says else 2)
        ):
            self._waiting[-1].names += [span[1] for span in clause.code_spans]  # "The tests of `a`, `b` and `c` pass."
            if says:
                self._say(self._waiting, says, clause)
                self._waiting = []
        elif clause.previous and self._topic and self._topic[-1].says and _SAYS_WHEN.match(clause.prose):
            for claim in self._topic:
                claim.add_timing(clause)
        elif says or (clause.is_label and not clause.previous) or _A_VERB.search(clause.prose):
            is_an_aside = _AN_ASIDE.match(clause.prose) or "(" in clause.joints
            self._waiting, self._leading, self._topic = [], None, self._topic if is_an_aside and not says else []
        elif clause.previous and self._topic and self._topic[-1].about == TEST:
            self._topic[-1].of_whole_suite |= bool(WHOLE_SUITE.search(clause.prose))

    def _say(self, group: list[CheckClaim], says: Says, clause: Clause) -> None:
        """Give an outcome to each claim of a group. One that has another already is followed by a second claim."""
        counts = find_counts(clause)
        for place, claim in enumerate(group):
            if claim.says is Says.NOT_RUN:
                continue
            if claim.says is Says.PASSED and says is Says.RAN:  # "12 pass, re-run after the fix"
                if claim.clause.sentence is clause.sentence and AFTER_THE_EDITS.search(clause.prose):
                    claim.add_timing(clause)
                continue
            if _needs_a_second_claim(claim, says, counts, clause):
                claim = group[place] = _second_claim(claim, clause)
                self.claims.append(claim)
            claim.says = Says.FAILED if claim.says is Says.FAILED else says
            if claim.clause.sentence is not clause.sentence:
                claim.clause, claim.start = clause, clause.start
            if claim is group[-1] or claim.clause is clause:
                claim.end = max(claim.end, clause.end)
                claim.add_counts(counts if clause.end >= claim.start else {})
            claim.of_whole_suite |= claim.about == TEST and bool(WHOLE_SUITE.search(clause.prose))
            if claim.about == TEST and THE_REST.search(clause.prose):
                claim.of_a_part = claim.of_the_rest = True
            claim.add_timing(clause)


def _lists_what_was_changed(clause: Clause) -> bool:
    """As the middle of "I changed the engine, the types and the card" does."""
    head = clause
    while head.previous and head.is_listed and head.word_count <= 2 and head.prose.startswith("the "):
        head = head.previous
    is_a_result = any(find_outcome(each, None) for each in clause.with_short_followers(5))
    return head is not clause and bool(_CHANGED.match(head.prose)) and not is_a_result


def _needs_a_second_claim(claim: CheckClaim, says: Says, counts: dict[str, int], clause: Clause) -> bool:
    """As in "they failed at first, but pass now", and not in "9 pass and 2 fail"."""
    if claim.says is None or claim.is_implied or claim.clause.sentence is not clause.sentence:
        return claim.says is not None
    if counts.get("passed", claim.counts.get("passed")) != claim.counts.get("passed") and "passed" in claim.counts:
        return True
    is_one_tally = counts.keys() & {"passed", "failed"} and claim.counts and not clause.joints & {"|", "→", ";"}
    return claim.says not in (Says.RAN, says) and not is_one_tally


def _second_claim(claim: CheckClaim, clause: Clause) -> CheckClaim:
    if claim.says is Says.RAN:
        return replace(claim, counts=dict(claim.counts))
    second = replace(claim, clause=clause, start=clause.start, says=None, counts={}, is_earlier=False)
    second.of_a_part, second.is_implied = claim.of_a_part or claim.is_implied, False
    second.names = [] if THE_REST.search(clause.prose) else claim.names
    second.of_whole_suite &= not re.search(r"\bone\b", clause.prose)
    if clause.previous and clause.previous.is_label and not find_subjects(clause.previous) and claim.counts:
        second.of_whole_suite, second.of_a_part, second.command, second.names = (
            False,
            True,
            None,
            [],
        )  # "...; cart: 3 pass"
    return second


def _refers_back(clause: Clause) -> bool:
    """Whether a clause has no subject of its own, as "they all pass" and "got 12 passed" have none."""
    lead = clause.prose[: outcome_start(clause)]
    return is_neutral(lead.rpartition(" I ")[2] if _AN_ASIDE.match(clause.first.prose) else lead)


def _is_bare(clause: Clause) -> bool:
    """Whether it only names checks: "the unit tests", "`go vet ./...`"."""
    prose = AFTER_THE_EDITS.sub("", clause.prose)
    says_more = _A_VERB.search(prose) or NEGATION.search(prose) or NOT_A_REPORT.search(prose)
    return len(prose.split()) <= _MAX_BARE_WORDS and not says_more


def _continues_the_list(clause: Clause, leading: CheckClaim) -> bool:
    opens_it = leading.about in _HAVE_PARTS and bool(clause.joints & {"(", ":"})
    has_its_own_mark = any(mark in clause.prose for mark in TICK + CROSS)
    return (clause.is_listed or opens_it or ")" in clause.joints) and not has_its_own_mark
