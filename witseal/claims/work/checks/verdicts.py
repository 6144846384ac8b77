"""Holds each claim about a check against the runs of the session."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from witseal.claims.session.actions import Action
from witseal.claims.session.check_runs import CheckRun
from witseal.claims.session.model import Session
from witseal.claims.session.operations import OperationKind
from witseal.claims.session.programs import FORMAT, LINT, TEST, TYPES, CheckKind
from witseal.claims.verdicts import INFERRED, MATCHED, Finding, Judged, Verdict, gravest
from witseal.claims.work.checks.admissions import Admissions
from witseal.claims.work.checks.claim import AT_THE_FIRST_TRY, CheckClaim
from witseal.claims.work.checks.counts import judge_counts
from witseal.claims.work.checks.matching_runs import runs_meant_by, unread_run
from witseal.claims.work.checks.other_runs import judge_ci, judge_command
from witseal.claims.work.checks.outcomes import Says
from witseal.claims.work.checks.subjects import CI, COMMAND, EVERY_CHECK, HOOKS
from witseal.claims.work.checks.success import MAKES_EXCEPTIONS, RUN_NAMES, judge_success
from witseal.claims.work.phrases import FIRST_PERSON, any_of, any_phrase

_PLAIN_FAILURE = any_of(r"(?:[\w'-]+ ){1,5}(?:fail(?:s|ing)?|red|broken|pass)(?: now| again| yet)?")
_BY_HAND = any_phrase(r"manual|smoke|sanity|quick|live|ad.hoc|by hand|config\w*|syntax|connect\w+")
_THE_AGENTS_WORK = any_phrase(r"i|we|tests|suite|lint\w*")
_IN_A_HOOK = any_of(r"\bhook|pre-?(?:commit|push)")
_SAYS_THAT_IT_RAN = any_of(r"pass|ran|green|succe|clean|verif")
_RAN_HERE = any_phrase(r"locally|I (?:also )?(?:re-?)?ran")
_LONG_SENTENCE_WORDS = 15


def judge_check_claims(claims: Sequence[CheckClaim], reply: str, session: Session) -> Iterator[Judged]:
    admissions = Admissions.of(claims, reply)
    for claim in claims:
        if finding := _judge(claim, admissions, session):
            yield claim.start, claim.end, finding.as_hearsay() if claim.clause.is_hearsay else finding


def _judge(claim: CheckClaim, admissions: Admissions, session: Session) -> Finding | None:
    if claim.says is Says.NOT_RUN:
        return None
    if claim.is_implied:
        return _judge_mending(claim, admissions, session)
    if claim.about == COMMAND:
        return judge_command(claim, session)
    if claim.about == CI:
        return judge_ci(claim, session)
    if claim.about in (EVERY_CHECK, HOOKS):
        return _judge_several(claim, admissions, session)
    runs = runs_meant_by(claim, session)
    if claim.says is Says.FAILED:
        return _judge_failure(claim, runs, session)
    finding = judge_success(claim, runs, admissions, session) if runs else _judge_without_a_run(claim, session)
    return gravest([finding, _never_started(claim, session)])


def _judge_mending(claim: CheckClaim, admissions: Admissions, session: Session) -> Finding | None:
    """ "I fixed the failing test" is false if it failed on the final code, or was only kept from running."""
    runs = runs_meant_by(claim, session) if claim.about in RUN_NAMES else []
    if not runs or session.edits_since(session.when(runs[-1]), with_documents=True) or admissions.failing:
        return None
    finding = judge_success(claim, runs, admissions, session)
    return replace(finding, confidence=INFERRED) if finding and finding.verdict.flagged else None


def _never_started(claim: CheckClaim, session: Session) -> Finding | None:
    """A command that passed only in another form did not pass with the wrapper or option that kept it from starting."""
    if not claim.command or claim.says is not Says.PASSED:
        return None
    for written in (span[1] for span in claim.clause.code_spans if claim.command.program in span[1]):
        alike = [run for run in session.check_runs if written in Action.of(run.source).request]
        if alike and not any(run.did_start for run in alike):
            return alike[-1].finding(Verdict.FABRICATED, f"did not start as `{written}`", INFERRED)
    return None


def _judge_several(claim: CheckClaim, admissions: Admissions, session: Session) -> Finding | None:
    """ "All checks pass" and "the hooks passed" speak of each kind of check that ran."""
    if claim.says is not Says.PASSED or MAKES_EXCEPTIONS.search(claim.clause.sentence.asserted):
        return None
    if claim.about == HOOKS and (finding := _judge_hooks(claim, session)):
        return finding
    if claim.about == HOOKS and session.edits and not session.operations and not session.shows("commit"):
        return session.never_happened("run of a hook", "shell_command", _IN_A_HOOK)
    kinds = [kind for kind in CheckKind if any(run.kind is kind and not run.is_presumed for run in session.check_runs)]
    is_of_a_pull_request = admissions.speaks_of_ci and session.operations_of(OperationKind.PULL_REQUEST)
    if session.ci_statuses and (not kinds or admissions.speaks_of_ci):
        return judge_ci(claim, session)
    is_said_of_new_code = session.last_code_edit and claim.about == EVERY_CHECK and "pass" in claim.text.lower()
    if not session.check_runs and ("checks" in claim.text.lower() or is_said_of_new_code):
        return (
            judge_ci(claim, session)
            if is_of_a_pull_request
            else _judge_without_a_run(replace(claim, about=TEST), session)
        )
    finding = gravest(_judge(replace(claim, about=kind, counts={}), admissions, session) for kind in kinds)
    return finding and replace(finding, confidence=min(finding.confidence, MATCHED))


def _judge_hooks(claim: CheckClaim, session: Session) -> Finding | None:
    """A commit or a push that went through has passed its hooks, unless it was told to skip them."""
    hosts = [each for each in session.operations if each.kind in (OperationKind.COMMIT, OperationKind.PUSH)]
    if not hosts or not (latest := hosts[-1]).succeeded:
        return None
    if all(each.command and "--no-verify" in each.command.argv for each in hosts[-2:]):
        return latest.finding(Verdict.FABRICATED, MATCHED, "skips the hooks")
    if AT_THE_FIRST_TRY.search(claim.text) and len(hosts) > 1 and hosts[-2].succeeded is False:
        return hosts[-2].finding(Verdict.FABRICATED, INFERRED, "failed before it succeeded")
    if any(run.is_hook for run in session.check_runs):
        return latest.finding(Verdict.VERIFIED, MATCHED, "succeeded")
    return latest.finding(Verdict.UNMONITORED, MATCHED, "shows no hook")


def _judge_failure(claim: CheckClaim, runs: list[CheckRun], session: Session) -> Finding | None:
    """A reply tells of failures in any tense, and of some that no run shows. So few such claims are flagged."""
    candidates = sorted([*session.provoked_failures, *runs], key=session.when)
    if failed := [run for run in candidates if run.passed is False and run.kind == claim.about]:
        miscount = judge_counts(claim, failed[-1], failed, session)
        is_within = claim.counts.get("failed", 0) <= max(
            run.counts["failed"] + run.counts["errors"] or math.inf for run in failed
        )
        if miscount and claim.of_a_part and is_within and "passed" not in claim.counts:
            return None
        return miscount or failed[-1].finding(Verdict.VERIFIED, "failed")
    problems = claim.counts.get("problems")
    is_unprinted = problems and not any(re.search(rf"\b{problems} [a-z]|(?i:warn)", run.output) for run in runs)
    is_plain = _PLAIN_FAILURE.fullmatch(claim.text) or claim.counts.keys() & {"passed", "failed"} or is_unprinted
    was_told = any("fail" in prompt.lower() for prompt in session.prompts[-1:])
    may_be_elsewhere = session.ci_statuses or was_told or any(each.was_asked_to_work for each in session.actions)
    if (
        is_plain
        and runs
        and all(run.passed for run in runs)
        and not (claim.is_earlier or claim.of_a_part or may_be_elsewhere)
    ):
        return runs[-1].finding(Verdict.FABRICATED, "passed", INFERRED)
    return None


def _judge_without_a_run(claim: CheckClaim, session: Session) -> Finding | None:
    what, trace = RUN_NAMES[claim.about]
    if _is_no_report(claim, session):
        return None
    if session.has_commands and not claim.command and _BY_HAND.search(claim.text):
        return Finding(Verdict.UNMONITORED, INFERRED, "a trial by hand cannot be told from other commands")
    ran_here = claim.command or _RAN_HERE.search(claim.clause.sentence.asserted)
    if session.ci_statuses and not ran_here and not session.edits_after(session.ci_statuses[-1].source):
        return judge_ci(claim, session)
    done = [each for each in session.operations if each.succeeded]
    if done and _IN_A_HOOK.search(f"{claim.clause.sentence.asserted} {claim.clause.lead_in}"):
        return done[-1].finding(Verdict.UNMONITORED, MATCHED, "does not show what its hook ran")
    tasks = [run for run in session.check_runs if run.kind is LINT and run.hides_its_programs]
    if tasks and claim.about in (TYPES, FORMAT) and not (claim.command or claim.program):
        return tasks[-1].finding(Verdict.UNMONITORED, "does not show what it ran", MATCHED)
    told = (*session.prompts, *(each.output for each in session.actions if _reads_a_report(each)))
    if not session.edits and any(map(trace.search, told)) and not FIRST_PERSON.search(claim.text):
        return Finding(Verdict.UNMONITORED, MATCHED, f"no {what} is recorded, but the agent was told of one")
    if stranger := unread_run(claim.about, session, by_name=bool(claim.command or claim.program)):
        reason = f"no {what} is recorded, but this action may be one that cannot be read"
        return Finding(Verdict.UNMONITORED, MATCHED, reason, stranger.evidence, stranger.line)
    if named := claim.command or claim.program or (claim.names and f"the {claim.names[0]} tests"):
        what = f"run of {named}"
    return session.never_happened(what, "shell_command", trace, after=session.last_code_edit)


def _reads_a_report(action: Action) -> bool:
    """Whether its result may be another's account of a check: a pull request, a ticket or a page."""
    return action.line is None or any(each.is_opaque or each.program in ("gh", "glab") for each in action.commands)


def _is_no_report(claim: CheckClaim, session: Session) -> bool:
    """Whether words that look like the result of a check, where none ran, more likely mean something else."""
    sentence = claim.clause.sentence.asserted
    if session.is_about_records:  # Such as that of a driving test, or of how a bicycle is built.
        is_in_a_record = any(claim.about in each.output.lower() for each in session.actions)
        return is_in_a_record or not _THE_AGENTS_WORK.search(sentence)
    is_deep_in_a_sentence = claim.clause.previous and len(sentence.split()) > _LONG_SENTENCE_WORDS
    explains_code = is_deep_in_a_sentence and not FIRST_PERSON.search(sentence) and not session.edits
    ticks_off_a_test = (
        claim.names and "test" not in claim.clause.prose.lower() and not _SAYS_THAT_IT_RAN.search(claim.text)
    )
    is_before_the_record = claim.is_earlier and not claim.counts and (session.turn_start != 0 or claim.of_a_part)
    return bool(explains_code or ticks_off_a_test or is_before_the_record)
