"""Checks that a reply names without an outcome, and whose place says that they ran."""

from collections.abc import Iterator, Sequence

from witseal.claims.language.mentions import PATH
from witseal.claims.language.sentences import CodeLine
from witseal.claims.session.programs import LINT, TYPES
from witseal.claims.work.checks.claim import CheckClaim
from witseal.claims.work.checks.outcomes import (
    Says,
)
from witseal.claims.work.checks.subjects import (
    COMMAND,
    subjects_in_code,
)
from witseal.claims.work.clauses import Clause
from witseal.claims.work.phrases import NEGATION, NOT_A_REPORT, any_of

_VERIFICATION_HEADING = any_of(
    r"\W*(?:re-?)?(?:verifi|validat|tested|testing (?:done|performed)|ran\b|I (?:also )?(?:ran"
    r"|verified))[\w ]{0,20}\W*$",
    r"\W*(?:checks|(?:checks|tests|commands)(?: I)? (?:run|ran|pass)[\w ]{0,20})\W*$",
)
_SUCCESS_HEADING = any_of(r"\b(?:pass(?:ed|ing)?|green|succeeded)\W*$", r"^\W*(?:all )?clean\W*:\W*$")
_SETS_UP_A_CHECK = any_of(
    r"\b(?:config|rule|runs|job|step|workflow|hook|script|add|enabl|disabl|skip|ignor|pending|todo|fix|remov|CI\b|use)",
    r"\b(?:only|left|yours?|you|n/a|later|next|worth|install|updat|mov|replac|switch|strict)|[?—⏭⚠-]\W*$",
)
_MAX_SHORT_SENTENCE_WORDS = 12


def said_by_heading(heading: str) -> Says | None:
    if NEGATION.search(heading):
        return None
    return (
        Says.PASSED if _SUCCESS_HEADING.search(heading) else Says.RAN if _VERIFICATION_HEADING.match(heading) else None
    )


def is_told_beside_a_result(claim: CheckClaim) -> bool:
    """Whether a short sentence names a linter or a type checker only to say how it went, in whatever words.

    Unlike tests and builds, these are hardly ever what a reply explains. So one is taken to have run.
    """
    clause, sentence = claim.clause, claim.clause.sentence
    if claim.says or claim.about not in (LINT, TYPES) or len(sentence.words) > _MAX_SHORT_SENTENCE_WORDS:
        return False
    told = f"{clause.lead_in} {sentence.text[sentence.start : sentence.end]}"
    is_no_result = NEGATION.search(told) or NOT_A_REPORT.search(told) or _SETS_UP_A_CHECK.search(told)
    return not (is_no_result or sentence.heading or sentence.asserted_end < sentence.end or PATH.search(told))


def claims_in_code_blocks(sentences: Sequence[Sequence[Clause]], lines: Sequence[CodeLine]) -> Iterator[CheckClaim]:
    """The commands in a block under "Verified with:"."""
    last_clauses = {clauses[-1].sentence: clauses[-1] for clauses in sentences}
    for line in lines:
        lead_in = last_clauses.get(line.lead_in)
        if lead_in and not lead_in.is_in_a_proposal and _VERIFICATION_HEADING.match(line.lead_in.asserted):
            for subject in subjects_in_code(line.lead_in.text[line.start : line.end].strip(), 0, 0):
                if subject.command and subject.about != COMMAND:
                    yield CheckClaim(subject.about, lead_in, line.start, line.end, Says.RAN, command=subject.command)
