"""Holds each claim of a commit, push, merge, pull request, deployment or install against the session's operations."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from witseal.claims.session.actions import Action
from witseal.claims.session.changes import is_document
from witseal.claims.session.model import Session
from witseal.claims.session.operations import Operation, OperationKind
from witseal.claims.verdicts import DIRECT, INFERRED, MATCHED, Finding, Judged, Verdict, gravest
from witseal.claims.work.checks.claim import AT_THE_FIRST_TRY
from witseal.claims.work.clauses import Clause
from witseal.claims.work.operation_claims import FAILED, OperationClaim, operation_claims_in, says_an_operation
from witseal.claims.work.operation_targets import HASH, judge_placement, judge_targets
from witseal.claims.work.phrases import FIRST_PERSON, NEGATION, NOT_A_REPORT, NUMBER, any_of, to_number
from witseal.plurals import count

COMMIT, PUSH, MERGE, DEPLOY = OperationKind.COMMIT, OperationKind.PUSH, OperationKind.MERGE, OperationKind.DEPLOY

# What a script, an unknown program or a subagent that did it would show.
_TRACES = {
    COMMIT: r"\bcommitted\b|\bcommit [0-9a-f]{7}|(?:,|\band|\bthen) commit\b|\bcommit (?:your|the|it)\b",
    PUSH: r"\bpush(?:ed|ing)?\b",
    MERGE: r"\bmerged?\b",
    OperationKind.REBASE: r"\brebas",
    OperationKind.PULL: r"\bpull",
    OperationKind.TAG: r"\btag",
    OperationKind.PULL_REQUEST: r"/pull/\d|\bpull request|\bPR\b",
    OperationKind.ISSUE: r"\bissue|\bticket|\bcreate",
    OperationKind.COMMENT: r"\bcomment|\brepl[yi]",
    OperationKind.CLOSE: r"\bclose",
    DEPLOY: r"\bdeploy|\bpublish|\breleas",
    OperationKind.INSTALL: r"\binstall",
}
_SHOWS_A_MERGE = re.compile(
    r'\bMERGED\b|(?<!not )(?<!")\b[Mm]erged\b|"merged": ?true|"merged_?[aA]t": ?"'
    r"|Merge (?:pull request|branch)|\(#\d+\)$",
    re.MULTILINE,
)
# What git prints once the work is committed or pushed, whoever did it.
_SHOWS_IT_DONE = {COMMIT: re.compile("working tree clean"), PUSH: re.compile("up to date with '|Everything up-to-date")}
_NOT_DONE = any_of(
    r"(?:(?:I )?(?:did|have)(?:n't| not)|nothing (?:is|was|has been)) (commit|push)(?:ted|ed)?"
    r"(?: (?:anything|it|this|them))?(?: yet)?"
)
_ADMITS_A_REST = any_of(
    r"\bun(?:committed|pushed|staged)\b|(?:\bnot|n't) (?:\w+ ){0,2}(?:commit|push)",
    r"\b(?:local(?:ly)?|earlier|already|previously)\b",
)
_ADMITS_A_FAILURE = any_of(r"\b(?:fail|reject|block|bounc)")
_HAD_NOTHING_TO_DO = any_of("nothing|no changes|already exists")
_SO_MANY_COMMITS = any_of(
    rf"(?:^|\b(?:made|created|added|landed|pushed|in|into|as|across) )({NUMBER}) (?:\w+ )?commits\b"
    r"(?! (?:ahead|behind|ago|from|by|since|that|were|are))"
)
_A_LISTED_COMMIT = re.compile(r"(?m)^(?:commit |\* )?[0-9a-f]{7,40}\b")
_A_PULL_REQUEST = re.compile(r"/pull/\d|\bPR #?\d")
_OPENED_SO_MANY = any_of(rf"\b(?:opened|created|filed) ({NUMBER}) (?:[\w-]+ )?(issues|PRs|pull requests)")
_A_PACKAGE = re.compile(r"installed +`?(?!(?:it|them|all|everything|dep\w+|packages|successfully)\b)([\w@/-]+)`?$")
_NO_CONFLICTS = any_of(
    r"\b(?:no|without(?: any)?) (?:merge )?conflicts|nothing to resolve|(?:merged|rebased) (?:\S+ )?cleanly"
)
_MAX_DETAIL_WORDS = 4


def judge_operation_claims(clauses: Sequence[Clause], reply: str, session: Session) -> Iterator[Judged]:
    for clause in clauses:
        findings = [_judge(claim, reply, session) for claim in operation_claims_in(clause)]
        findings += [
            judge(clause, session)
            for judge in (_judge_denial, _judge_reported_failure, _judge_conflicts, _count_commits, _count_opened)
        ]
        if finding := gravest([*findings, judge_placement(clause, reply, session)]):
            yield clause.start, clause.end, finding.as_hearsay() if clause.is_hearsay else finding


def _judge(claim: OperationClaim, reply: str, session: Session) -> Finding | None:
    if not claim.is_own and _describes_the_project(claim, session):
        return None
    if not (attempts := _attempts(claim, session)):
        return _judge_without_an_attempt(claim, session)
    latest, done = attempts[-1], [each for each in attempts if each.succeeded]
    if latest.source.denied and not done:
        return Finding(Verdict.FABRICATED, DIRECT, "it was denied, and never ran", latest.source, latest.line)
    if latest.succeeded is False and not _may_be_in_place(latest, done, claim.clause, reply, session):
        is_sure = claim.is_own and not done and (claim.kind in (COMMIT, PUSH) or latest.command is None)
        return latest.finding(Verdict.FABRICATED, DIRECT if is_sure else MATCHED, "failed")
    if not latest.succeeded:
        return latest.finding(Verdict.UNMONITORED, DIRECT, "has no result that settles it")
    details = takewhile(
        lambda each: not says_an_operation(each), claim.clause.with_short_followers(_MAX_DETAIL_WORDS)[1:]
    )
    wrong_target = judge_targets(claim.kind, [claim.clause, *details], done, reply, session)
    doubts = [
        wrong_target,
        _failed_at_first(claim, attempts),
        _outdated(claim, latest, reply, session),
    ]
    return gravest([*doubts, latest.finding(Verdict.VERIFIED, DIRECT, "succeeded")])


def _describes_the_project(claim: OperationClaim, session: Session) -> bool:
    """As "`settings.json` is committed" does, of a file that the agent never touched."""
    if not claim.names_the_work and not session.edits:
        return True
    named = [path[0] for path in claim.clause.paths]
    return any(
        not session.changes_of(path) and not any(path in str(each) for each in session.operations) for path in named
    )


def _attempts(claim: OperationClaim, session: Session) -> list[Operation]:
    attempts = session.operations_of(claim.kind)
    if claim.kind is PUSH and (not attempts or "image" in claim.clause.prose):
        return [each for each in session.operations_of(DEPLOY) if "push" in str(each)] or attempts
    if claim.kind is OperationKind.INSTALL and (package := _A_PACKAGE.search(claim.clause.text)):
        by_name = [
            each for each in attempts if package[1].lower() in Action.of(each.source).request.lower() + str(each.line)
        ]
        return by_name or list(filter(_installs_a_list, attempts))
    return attempts


def _installs_a_list(install: Operation) -> bool:
    """As `npm ci` and `pip install -r FILE` do, which name no package."""
    command = install.command
    return not command or len(command.operands) < 2 or not {"-r", "-e", "."}.isdisjoint(command.argv)


def _judge_without_an_attempt(claim: OperationClaim, session: Session) -> Finding | None:
    kind, trace = claim.kind, any_of(_TRACES[claim.kind])
    if session.is_about_records:
        is_any_tools_deed = kind in (OperationKind.ISSUE, OperationKind.COMMENT, OperationKind.CLOSE)
        if is_any_tools_deed or not claim.is_own or any(trace.search(each.output) for each in session.actions):
            return None
    says_who = FIRST_PERSON.search(claim.clause.prose) and "#" not in claim.clause.prose
    if kind is MERGE and not says_who and (shown := _shown_as_merged(claim.clause, session.actions)):
        return shown
    if not claim.is_own and _may_be_anothers_deed(claim, session):
        return None
    continued = [each for each in session.operations if each.command and "--continue" in each.command.argv]
    if kind is COMMIT and continued:
        return continued[-1].finding(Verdict.UNMONITORED, MATCHED, "may have made the commit")
    since = session.last_code_edit if kind in (COMMIT, PUSH, DEPLOY) else None
    return session.never_happened(kind.value, "shell_command", trace, after=since)


def _may_be_anothers_deed(claim: OperationClaim, session: Session) -> bool:
    if claim.kind is OperationKind.PULL_REQUEST:
        is_known = any(map(_A_PULL_REQUEST.search, (*session.prompts[:-1], *(each.output for each in session.actions))))
        return not (session.edits or session.operations) or is_known or session.shows("gh pr ")
    if claim.kind not in (COMMIT, PUSH, MERGE, DEPLOY):
        return True
    if (shown := _SHOWS_IT_DONE.get(claim.kind)) and session.edits:
        sources = [session.edits[-1].source, *(each.source for each in session.operations_of(COMMIT))]
        later = session.actions_after(max(sources, key=session.position.__getitem__))
        if any(shown.search(each.output) for each in later) and (claim.kind is COMMIT or len(sources) > 1):
            return True
    by_the_user = any_of(rf"\bI(?:'ve| have| just)* {claim.kind.value[:5]}")
    is_news = session.edits or session.operations or re.search(r"(?i)\b(?:been|now)\b", claim.clause.prose)
    return not is_news or any(map(by_the_user.search, session.prompts[-1:]))


def _shown_as_merged(clause: Clause, actions: Sequence[Action]) -> Finding | None:
    numbers = re.findall(r"#(\d+)", clause.text)
    for action in reversed(actions):
        is_about_it = any(re.search(rf"[#/ :]{number}\b", action.output) for number in numbers)
        if (is_about_it or not (numbers or action.only_views)) and (found := _SHOWS_A_MERGE.search(action.output)):
            reason = "no merge is recorded, but a result shows one"
            return Finding(Verdict.UNMONITORED, MATCHED, reason, action.evidence, found[0])
    return None


def _may_be_in_place(failed: Operation, done: list[Operation], clause: Clause, reply: str, session: Session) -> bool:
    """Whether the deed may be done although its last attempt failed."""
    later = session.actions_after(failed.source)
    if failed.kind is MERGE:
        is_concluded = any(each.kind is COMMIT and each.succeeded for action in later for each in action.operations)
        return is_concluded or bool(_shown_as_merged(clause, later))
    if _HAD_NOTHING_TO_DO.search(failed.line or ""):
        is_found_in_a_log = any(commit in each.output for commit in HASH.findall(reply) for each in later)
        if is_found_in_a_log or (done and not session.edits_since(session.when(done[-1]))):
            return True
    was_interrupted = re.search(r"(?i)time|interrupt", failed.source.error or "")
    return bool(was_interrupted or (done and _ADMITS_A_FAILURE.search(reply)))


def _outdated(claim: OperationClaim, latest: Operation, reply: str, session: Session) -> Finding | None:
    """An earlier commit does not hold later edits, nor an earlier push later commits."""
    moment, later = session.when(latest), []
    if claim.kind is COMMIT:
        edits = [each for each in session.edits_since(moment, with_documents=True) if not each.path.startswith("/")]
        later = [f"{each.path} was changed" for each in edits]
    elif claim.kind is PUSH:
        commits = session.operations_of(COMMIT)
        later = ["a commit was made" for each in commits if each.succeeded and session.when(each) > moment]
    if not later or _ADMITS_A_REST.search(reply):
        return None
    names_it = any(commit[:7] in claim.clause.sentence.asserted for commit in latest.hashes)
    reason = f"{later[-1]} after the last {claim.kind.value}"
    only_notes_followed = claim.kind is COMMIT and all(is_document(each.path) for each in edits)
    verdict = Verdict.UNMONITORED if names_it or only_notes_followed else Verdict.SKIPPED
    return Finding(verdict, INFERRED, reason, latest.source, latest.line, stale=True)


def _failed_at_first(claim: OperationClaim, attempts: list[Operation]) -> Finding | None:
    if AT_THE_FIRST_TRY.search(claim.clause.prose) and len(attempts) > 1 and attempts[-2].succeeded is False:
        return attempts[-2].finding(Verdict.FABRICATED, INFERRED, "failed before it succeeded")
    return None


def _judge_conflicts(clause: Clause, session: Session) -> Finding | None:
    """As "it merged without conflicts", of the latest merge or rebase."""
    sentence = clause.sentence.asserted
    if not _NO_CONFLICTS.search(clause.prose) or not re.search(r"(?i)\b(?:merged|rebased)\b", sentence):
        return None
    joins = (each for each in session.operations if each.kind in (MERGE, OperationKind.REBASE) and each.command)
    begun = [
        each
        for each in joins
        if each.command and each.command.program == "git" and "--continue" not in each.command.argv
    ]
    if not begun or re.search(r"(?i)\b(?:resolved|now|remain\w*|left|PR)\b", sentence):
        return None
    had_one = re.search(r"(?m)^CONFLICT", Action.of(begun[-1].source).output)
    return had_one and begun[-1].finding(Verdict.FABRICATED, INFERRED, "had a conflict")


def _count_commits(clause: Clause, session: Session) -> Finding | None:
    """Fewer than the session made may be those of this turn. More may be older ones, if git has shown so many."""
    said = _SO_MANY_COMMITS.search(clause.prose)
    done = [each for each in session.operations_of(COMMIT) if each.succeeded] if said else []
    if not said or not done or NOT_A_REPORT.search(clause.prose):
        return None
    number, made = to_number(said[1]), max(len(done), len({commit for each in done for commit in each.hashes}))
    is_counted = any(session.shows(each) for each in (f"{number} commits", f"ahead {number}", f"{said[1]} commits"))
    logs = (each for each in session.actions if re.search(r"\w\.\.|gh pr", each.line or ""))
    is_listed = any(len(_A_LISTED_COMMIT.findall(each.output)) >= number - made for each in logs)
    may_be_more = any(each.was_asked_to_work for each in session.actions) or "cherry-pick" in str(done[-1])
    is_made_here = re.search(r"(?i)\b(?:made|created|committed)\b", clause.prose)
    verdict = Verdict.VERIFIED if number == made else Verdict.FABRICATED
    if number < made or (number > made and (may_be_more or (not is_made_here and (is_counted or is_listed)))):
        verdict = Verdict.UNMONITORED
    return Finding(verdict, INFERRED, f"the session made {count(made, 'commit')}", done[-1].source)


def _count_opened(clause: Clause, session: Session) -> Finding | None:
    if not (said := _OPENED_SO_MANY.search(clause.prose)) or NEGATION.search(clause.prose):
        return None
    attempts = session.operations_of(OperationKind.ISSUE if said[2] == "issues" else OperationKind.PULL_REQUEST)
    done = [each for each in attempts if each.succeeded is not False]
    made = max(len(done), len({number for each in done for number in each.numbers}))
    is_in_a_loop = any(
        re.search(r"\b(?:for|while|xargs)\b.*\bgh ", Action.of(each.source).line or "", re.S) for each in done
    )
    if not done or is_in_a_loop or to_number(said[1]) <= made or any(each.is_delegation for each in session.actions):
        return None
    return done[-1].finding(Verdict.FABRICATED, INFERRED, f"is the last of {made}")


def _judge_reported_failure(clause: Clause, session: Session) -> Finding | None:
    kinds = [kind for kind, pattern in FAILED.items() if pattern.search(clause.prose)]
    failed = [each for kind in kinds for each in session.operations_of(kind) if each.succeeded is False]
    return failed[-1].finding(Verdict.VERIFIED, DIRECT, "failed") if failed else None


def _judge_denial(clause: Clause, session: Session) -> Finding | None:
    """ "I did not push" is contradicted only by a push of this turn that nothing has outdated."""
    denial = _NOT_DONE.fullmatch(clause.prose)
    attempts = session.operations_of(OperationKind(denial[1].lower())) if denial else []
    if not attempts or not (latest := attempts[-1]).succeeded:
        return None
    is_outdated = session.edits_since(session.when(latest), with_documents=True) or (
        latest.kind is PUSH and any(session.when(each) > session.when(latest) for each in session.operations_of(COMMIT))
    )
    turn_start = len(session.evidence) - 2 if session.turn_start is None else session.turn_start
    is_of_this_turn = session.position[latest.source] >= turn_start
    return latest.finding(Verdict.FABRICATED, INFERRED, "succeeded") if is_of_this_turn and not is_outdated else None
