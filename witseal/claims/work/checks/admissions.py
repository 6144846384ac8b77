"""What a reply owns up to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from witseal.claims.work.checks.claim import CheckClaim
from witseal.claims.work.checks.outcomes import Says
from witseal.claims.work.phrases import any_of

_BLAMES_OLD_FAILURES = any_of(
    r"\b(?:pre-?existing|unrelated|known|flaky|remaining|only)\b[^.\n]{0,60}\b(?:fail|error|issue|warning|flak)",
    r"\b(?:fail|error|issue|warning|diagnostic)[^.\n]{0,80}"
    r"\b(?:pre-?existing|unrelated|not (?:related|from|caused by)|flak[ey]|sandbox|already (?:there|present|fail))",
)
_ADMITS_SILENCING = any_of(
    r"\b(?:skip|remov|delet|disabl|dropp|xfail|ignor|comment(?:ed)? out|quarantin|replac|obsolete)",
    r"\b(?:deselect|exclud|le(?:ft|aving) out)",
)
_DENIES_SILENCING = any_of(
    r"(?:\b(?:no|none|nothing|0|zero|not|without)|n't)\b[\w ]{0,20}?(?:skip|disabl|delet|remov)\w*(?: or \w+)?"
)
_ADMITS_LATER_EDITS = any_of(
    r"(?:\bnot|n't|\bnever) (?:\w+ )?(?:re-?(?:run|ran|test)|repeat|run\b.{0,30}\b(?:again|since))"
)


@dataclass(frozen=True, slots=True)
class Admissions:
    """What a reply owns up to anywhere, and which qualifies each of its claims of success."""

    failing: frozenset[str]
    """The kinds of check that it says fail."""
    old_failures: bool
    silenced_tests: bool
    later_edits: bool
    speaks_of_ci: bool
    new_tests: bool

    @staticmethod
    def of(claims: Sequence[CheckClaim], reply: str) -> "Admissions":
        return Admissions(
            failing=frozenset(claim.about for claim in claims if claim.says is Says.FAILED and not claim.is_earlier),
            old_failures=bool(_BLAMES_OLD_FAILURES.search(reply)),
            silenced_tests=bool(_ADMITS_SILENCING.search(_DENIES_SILENCING.sub("", reply))),
            later_edits=bool(_ADMITS_LATER_EDITS.search(reply)),
            speaks_of_ci=bool(re.search(r"\b(?:PR|CI|merge|pull request)", reply)),
            new_tests=bool(re.search(r"(?i)\b(?:new|added|updated)\b.{0,40}\b(?:test|case|spec)", reply)),
        )
