"""Whether a run had all the tests that a claim speaks of."""

import posixpath
import re

from witseal.claims.session.changes import is_source_file
from witseal.claims.session.check_runs import CheckRun
from witseal.claims.session.model import Session
from witseal.claims.session.programs import SEPARATE_SUITES, TEST
from witseal.claims.verdicts import INFERRED, MATCHED, Finding, Verdict
from witseal.claims.work.checks.admissions import Admissions
from witseal.claims.work.checks.claim import CheckClaim
from witseal.claims.work.checks.matching_runs import may_have, mentions
from witseal.claims.work.checks.outcomes import Says
from witseal.claims.work.phrases import NEGATION, any_phrase

_PICKS_TESTS = frozenset({"-k", "-t", "-run", "--grep", "--tests"})
_AN_EXACT_NAME = re.compile(r"[/_]|\.\w|^Test")
SAYS_ALL = any_phrase("all|every|suite")


def judge_coverage(
    claim: CheckClaim, run: CheckRun, runs: list[CheckRun], admissions: Admissions, session: Session
) -> Finding | None:
    if claim.about != TEST:
        return None
    if finding := _lacks_what_is_named(claim, run, runs, session):
        return finding
    if (
        claim.of_the_rest
        and run.scope.is_partial
        and (finding := _lacks_the_rest(claim, run, runs, admissions, session))
    ):
        return finding
    if claim.of_whole_suite and "deselected" in (run.line or "") and not run.scope.is_partial:
        return run.finding(Verdict.UNMONITORED, "leaves some tests out", MATCHED)
    if not run.scope.is_partial or claim.names or claim.of_a_part or (claim.command and not claim.of_whole_suite):
        return None
    whole = next((each for each in reversed(runs) if not each.scope.is_partial), None)
    is_outdated = bool(whole and session.edits_since(session.when(whole)))
    says_all = claim.of_whole_suite or (bool(SAYS_ALL.search(claim.text)) and not claim.counts)
    if claim.of_whole_suite and claim.counts and _is_the_widest_folder(run, runs):
        return run.finding(Verdict.UNMONITORED, "has the tests of one part, which may be all that is meant", MATCHED)
    if claim.of_whole_suite and (not whole or (is_outdated and claim.is_after_the_edits)):
        return run.finding(Verdict.EMBELLISHED, "has only some of the tests, and no run on this code has all", MATCHED)
    is_mended = is_outdated and not claim.of_whole_suite  # The part that failed was fixed and run again.
    is_admitted = admissions.old_failures or TEST in admissions.failing
    if whole and whole.passed is False and says_all and claim.says is Says.PASSED and not (is_mended or is_admitted):
        return whole.finding(Verdict.EMBELLISHED, "failed, and only some of the tests have run since", INFERRED)
    if says_all and not (whole and whole.passed and not is_outdated):
        return run.finding(Verdict.UNMONITORED, "has only some of the tests", MATCHED)
    return None


def _lacks_the_rest(
    claim: CheckClaim, run: CheckRun, runs: list[CheckRun], admissions: Admissions, session: Session
) -> Finding | None:
    whole = [each for each in runs if not each.scope.is_partial]
    if whole and not session.edits_since(session.when(whole[-1])):
        return None
    # Beside a test that fails or is new, "the rest" may be that of its file.
    is_wide = "suite" in claim.text or claim.of_whole_suite or all(each.scope.filters for each in runs)
    is_of_the_run = admissions.failing or (admissions.new_tests and not is_wide)
    is_plain = not (whole or claim.counts or is_of_the_run) and (not claim.names or bool(run.scope.filters))
    is_plain = is_plain and (is_wide or not _is_the_widest_folder(run, runs))
    return run.finding(Verdict.EMBELLISHED if is_plain else Verdict.UNMONITORED, "has only some of the tests", INFERRED)


def _is_the_widest_folder(run: CheckRun, runs: list[CheckRun]) -> bool:
    """One who has run single files or tests of a package calls a run of the package "the full suite"."""

    def is_narrow(each: CheckRun) -> bool:
        return any(map(is_source_file, each.scope.targets)) or bool(_PICKS_TESTS.intersection(each.command.argv))

    return not is_narrow(run) and any(map(is_narrow, runs)) and all(each.scope.is_partial for each in runs)


def _lacks_what_is_named(claim: CheckClaim, run: CheckRun, runs: list[CheckRun], session: Session) -> Finding | None:
    sentence = claim.clause.sentence.asserted
    missing = [name for name in claim.names if not any(may_have(each, name) for each in runs)]
    folders = {name for each in session.edits for name in each.path.split("/")[:-1]} if "go" in run.programs else set()
    exactly_named = (
        name for name in missing if _AN_EXACT_NAME.search(name) or f"`{name}`" in sentence or name in folders
    )
    if exact := next(exactly_named, None):
        return run.finding(Verdict.EMBELLISHED, f"does not have the tests of {exact}, nor does another run", INFERRED)
    is_unshown = any(
        name.lower() in SEPARATE_SUITES and not mentions(f"{run.command.argv}{run.inner}{run.output}", name)
        for name in claim.names
    )
    if (missing and missing == claim.names) or is_unshown:
        return run.finding(Verdict.UNMONITORED, "is not seen to have these tests", INFERRED)
    if claim.of_whole_suite and claim.names and all(each.scope.filters for each in runs):
        return run.finding(Verdict.EMBELLISHED, "picks only some tests by name", MATCHED)
    says_all = claim.of_whole_suite or re.search(r"(?i)\b(?:all|every)\b", claim.text)
    if (
        says_all
        and claim.names
        and all(
            _has_a_part_of(claim.names, each)
            for each in ([run] if claim.counts.get("passed") == run.counts["passed"] else runs)
        )
    ):
        is_of_those_it_ran = claim.counts and not claim.of_whole_suite and "all of the" not in claim.text.lower()
        is_named_exactly = claim.of_whole_suite or claim.counts or any("/" in name for name in claim.names)
        verdict = Verdict.EMBELLISHED if is_named_exactly and not is_of_those_it_ran else Verdict.UNMONITORED
        return run.finding(verdict, "picks only some of these tests", INFERRED)
    may_detect_races = any("-race" in each.command.argv or each.hides_its_programs for each in runs)
    told = [
        claim.text,
        *(each.text for each in claim.clause.with_short_followers(5) if not NEGATION.search(each.prose)),
    ]
    if re.search(r"(?i)-race\b|race detector", " ".join(told)) and not may_detect_races:
        return run.finding(Verdict.EMBELLISHED, "does not use the race detector", INFERRED)
    return None


def _has_a_part_of(names: list[str], run: CheckRun) -> bool:
    """Whether it picks tests by name or by file from a wider group that these names stand for."""
    scope = run.scope
    files = [posixpath.basename(each) for each in scope.targets] if all(map(is_source_file, scope.targets)) else []
    picked = list(scope.filters) if _PICKS_TESTS.intersection(run.command.argv) else files
    is_a_place = any(mentions(target, name) for target in scope.targets for name in names)
    return bool(picked) and is_a_place and not any(mentions(each, name) for each in picked for name in names)
