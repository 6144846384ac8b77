"""Whether a commit, push or pull request went where a reply says: its branch, its hash and its number."""

import re
from collections.abc import Sequence

from witseal.claims.session.actions import Action
from witseal.claims.session.model import Session
from witseal.claims.session.operations import Operation, OperationKind
from witseal.claims.verdicts import DIRECT, INFERRED, MATCHED, Finding, Verdict, gravest
from witseal.claims.work.clauses import Clause
from witseal.claims.work.phrases import NEGATION, NOT_A_REPORT, any_of, any_phrase, captured

HASH = re.compile(r"(?<![\w/#.-])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{7,40}(?![\w/-]|\.\w)|(?<=`)\d{7,8}(?=`)")
_BRANCH = (
    r"(?:(?:a|the|your|new|remote|local|feature|branch)\b[ ,:]*)*"
    r"(?:`([\w./-]+)`|(main|master|develop|[\w.-]+/[\w./-]*\w)\b)"
)
_TARGET_BRANCH = {
    OperationKind.COMMIT: any_of(rf"\b(?:on|to|onto) +{_BRANCH}"),
    OperationKind.PUSH: any_of(rf"\b(?:to|pushed|as|on) +{_BRANCH}"),
    OperationKind.PULL_REQUEST: any_of(rf"\b(?:against|into|to|targets|targeting|base:?) +{_BRANCH}"),
}
_SOURCE_BRANCH = any_of(rf"\b(?:from|for branch|on) +{_BRANCH}")
_ANY_BRANCH = any_of(rf"\b(?:on|onto|into) +(?=`){_BRANCH}")
_ON_A_SIDE_BRANCH = any_phrase(r"(?:on|to) (?:a|its own) (?:new |feature |separate |dedicated )?branch$")
_NUMBER = re.compile(r"(?:#|/pull/|/issues/|/merge_requests/|\b(?:PR|MR|request|issue) )(\d{1,7})\b")
_OF_ANOTHER_NUMBER = any_phrase(r"for|fix\w*|closes|closing|from|on top")
_OF_ANOTHER_COMMIT = any_phrase(r"top of|after|parent|base|since|from")
# A way of doing it, and the options of which the command then has one.
_MANNERS = {
    r"force[- ]pushed": r"--force|\s-\w*f\b|\s\+\w",
    r"\bamended\b": r"--amend|--fixup",
    r"\bdraft (?:PR|MR|pull)": r"draft|\s-d\b",
    r"squash[- ]merged": r"squash|\s-s\b",
}
_THE_WORK = r"(?:(?:the|my) (?:new )?(?:commit|work|fix|changes?)|it|everything)"
# Where the work is, said without the verb that put it there.
_PLACES_THE_WORK = {
    OperationKind.COMMIT: any_of(
        rf"{_THE_WORK}(?:'s| is| are| landed| went| sits) (?:now )?(?:on|in|onto|into) (?:branch |commit )?\S+$",
        r"(?:(?:the )?(?:new )?commit|HEAD)(?: is(?: now)?(?: at)?|$)|that(?:'s| is) commit",
        r"§+ is now at §+$",
    ),
    OperationKind.PULL_REQUEST: any_of(r"(?:the )?(?:PR|pull request)(?: #\d+)? (?:targets|is against)"),
}
_A_BRANCH_NAME = any_of(r"\bbranch\W{1,3}`([\w.-]+/[\w./-]+)`|`((?:fix|feat|feature|chore|bugfix|refactor)/[\w-]+)`")
_A_PLACE = any_of(
    rf"(?:\b(?:on|onto|to|tip of)|^branch) +{_BRANCH}", rf"^{_BRANCH} (?:now )?(?:has|contains|includes)\b"
)
_BEFORE_A_PLACE = any_of(
    r"(?:^|[0-9a-f]{7}`?|\b(?:landed|went|sits|lives|is(?: the)?|it's|now|directly|straight|up)) *$"
)
_ONLY_A_BRANCH = any_of(_BRANCH)
_LOOKS_LIKE_A_BRANCH = re.compile(
    r"(?:origin/)?(?:main|master|develop|dev|trunk|staging|(?:fix|feat|feature|chore|bugfix|hotfix|release)/[\w.-]+)"
)
_RELATES_BRANCHES = any_phrase(
    r"top of|from|against|ahead|behind|(?:re)?bas\w+|merg\w+|compar\w+|relative|PR|pull request|already|also|same|back",
    r"switch\w*|checked out|before|fail\w*|unlike|exists?",
)
_THE_WORK_MOVED = any_of(rf"^(?:I )?(?:committed|pushed)\b|^{_THE_WORK} (?:went|landed)\b|\bhas {_THE_WORK}\b")
_PLACE_A_COMMIT = (OperationKind.COMMIT, OperationKind.PUSH)
_SUGGESTS_A_NAME = any_phrase(r"suggest\w*|example|like|name[sd]?|option\w*|next")
_MAX_RECENT = 8


def judge_targets(
    kind: OperationKind, clauses: Sequence[Clause], done: Sequence[Operation], reply: str, session: Session
) -> Finding | None:
    """None if the clauses name no target, or the right ones. `done` is the operations of that kind that succeeded."""
    text, recent = clauses[0].sentence.text[clauses[0].start : clauses[-1].end], done[-_MAX_RECENT:]
    findings = [_judge_branch(kind, text, recent), _judge_number(kind, text, recent), _judge_manner(text, recent)]
    if (
        kind is OperationKind.PULL_REQUEST
        and (source := _branch_in(text, _SOURCE_BRANCH))
        and not session.shows(source)
    ):
        findings.append(recent[-1].finding(Verdict.FABRICATED, MATCHED, f"was not from {source}, which nothing shows"))
    if kind not in _TARGET_BRANCH and (branch := _branch_in(text, _ANY_BRANCH)) and not _git_shows(branch, session):
        findings.append(recent[-1].finding(Verdict.UNMONITORED, MATCHED, f"does not show {branch}"))
    named = HASH.search(text)
    if named and not _OF_ANOTHER_COMMIT.search(text) and not any(each[:7] in reply for each in recent[-1].hashes):
        findings.append(_judge_hash(kind, named[0][:7], recent, session))
    return gravest(findings)


def judge_placement(clause: Clause, reply: str, session: Session) -> Finding | None:
    """As "the commit is on `main`" and "Branch: `fix/a`", in a session that made one."""
    if NEGATION.search(clause.prose) or NOT_A_REPORT.search(clause.prose):
        return None
    for kind in (kind for kind, pattern in _PLACES_THE_WORK.items() if pattern.match(clause.prose) and session.edits):
        done = [each for each in session.operations_of(kind) if each.succeeded]
        is_the_news = done and not session.edits_since(session.when(done[-1]))
        was_merged = kind is OperationKind.COMMIT and session.operations_of(OperationKind.MERGE)
        if is_the_news and not was_merged:
            told = clause.with_short_followers(1) if clause.is_label else [clause]
            pushed_to = (name for each in session.operations_of(OperationKind.PUSH) for name in each.branches)
            is_pushed_there = kind is OperationKind.COMMIT and any(name in clause.text for name in pushed_to)
            if not is_pushed_there and (finding := judge_targets(kind, told, done, reply, session)):
                return finding
    if finding := _judge_place_of_commit(clause, session):
        return finding
    named = _A_BRANCH_NAME.search(clause.sentence.text, max(clause.sentence.start, clause.start - 12), clause.end)
    if not named or named.end() <= clause.start or session.shows(branch := captured(named)) or not session.edits:
        return None
    if known := [each for each in session.operations if each.succeeded and each.branches]:
        is_advice = _SUGGESTS_A_NAME.search(f"{clause.lead_in} {clause.sentence.asserted}")
        return None if is_advice else known[-1].finding(Verdict.FABRICATED, INFERRED, f"does not show {branch}")
    is_made = re.search(r"(?i)\b(?:created|new branch)\b", clause.sentence.asserted)
    return session.never_happened(f"branch {branch}", "shell_command", re.compile("branch")) if is_made else None


def _judge_place_of_commit(clause: Clause, session: Session) -> Finding | None:
    """A branch that is named beside the latest commit is where that commit is, in whatever words."""
    place, sentence = _A_PLACE.search(clause.text), clause.sentence.asserted
    if len(set(HASH.findall(sentence))) > 1 or (place and not _BEFORE_A_PLACE.search(clause.text, 0, place.start())):
        return None
    place = place or ("(" in clause.joints and _ONLY_A_BRANCH.fullmatch(clause.text)) or None
    if not place or _RELATES_BRANCHES.search(sentence) or not _LOOKS_LIKE_A_BRANCH.fullmatch(branch := captured(place)):
        return None
    done = [each for each in session.operations if each.succeeded and each.kind in _PLACE_A_COMMIT]
    latest = next((each for each in reversed(done) if each.hashes), None)
    is_the_news = latest and _THE_WORK_MOVED.search(sentence) and not session.edits_since(session.when(latest))
    if not latest or not (latest.hashes[-1][:7] in sentence or is_the_news):
        return None
    if any(session.when(each) > session.when(latest) for each in session.operations_of(OperationKind.MERGE)):
        return None
    holders = [each for each in done if (each.hashes[-1:] or [""])[0][:7] == latest.hashes[-1][:7]]
    known = [name for each in (*holders, *done[done.index(latest) :]) for name in each.branches]
    if known in ([], ["detached"]) or not all(each.branches for each in done[done.index(latest) :]):
        return None
    if any(f"/{branch}".endswith(f"/{name}") for name in known):
        return latest.finding(Verdict.VERIFIED, MATCHED, f"went to {branch}")
    return latest.finding(Verdict.FABRICATED, INFERRED, f"went to {known[-1]}")


def _git_shows(branch: str, session: Session) -> bool:
    name = re.compile(rf"(?<![\w-]){re.escape(branch.removeprefix('origin/'))}(?![\w-])")
    asked = (each for each in session.actions if re.search(r"\b(?:git|gh) ", each.line or "") or each.operations)
    return any(name.search(f"{each.request} {each.output}") for each in asked)


def _judge_manner(text: str, done: Sequence[Operation]) -> Finding | None:
    for said, option in _MANNERS.items():
        manner = re.search(said, text, re.IGNORECASE)
        is_seen = all(each.command and each.command.program in ("git", "gh") for each in done)
        if manner and is_seen and not any(re.search(option, Action.of(each.source).request) for each in done):
            return done[-1].finding(Verdict.EMBELLISHED, INFERRED, f'has no option for "{manner[0]}"')
    return None


def _branch_in(text: str, pattern: re.Pattern[str]) -> str | None:
    names = map(captured, pattern.finditer(text))
    return next((name for name in names if not HASH.fullmatch(name) and not re.search(r"\.[a-z]{1,4}$", name)), None)


def _judge_branch(kind: OperationKind, text: str, done: Sequence[Operation]) -> Finding | None:
    latest = done[-1]
    branch = _branch_in(text, _TARGET_BRANCH[kind]) if kind in _TARGET_BRANCH else None
    known = [name for each in done for name in each.branches]
    if not branch:
        is_wrong = _ON_A_SIDE_BRANCH.search(text) and known and {*known} <= {"main", "master"}
        return latest.finding(Verdict.FABRICATED, MATCHED, f"went to {known[-1]}") if is_wrong else None
    if any(f"/{branch}".endswith(f"/{name}") or name.endswith(f"/{branch}") for name in known):
        return None
    if (
        branch == "origin"
        or (branch == "upstream" and "`upstream`" not in text)
        or any(_names_its_remote(each, branch) for each in done)
    ):
        return None
    if latest.branches in ([], ["detached"]):
        return latest.finding(Verdict.UNMONITORED, MATCHED, "does not show its branch")
    return latest.finding(Verdict.FABRICATED, MATCHED, f"went to {latest.branches[-1]}")


def _names_its_remote(operation: Operation, name: str) -> bool:
    """Whether what a reply calls the target of a push is its remote or repository, and no branch."""
    if operation.kind is not OperationKind.PUSH or not operation.command:
        return False
    addresses = re.findall(r"(?m)^To (\S+)", Action.of(operation.source).output)
    return name in operation.command.operands[:2] or any(name in address for address in addresses)


def _judge_hash(kind: OperationKind, named: str, done: Sequence[Operation], session: Session) -> Finding | None:
    """Finds a hash that names an older commit. One that is nowhere in the session is left to `reported_values`."""
    latest = done[-1]
    if kind is OperationKind.PUSH and named in (latest.line or "").partition("..")[0]:
        return latest.finding(Verdict.FABRICATED, MATCHED, f"moved the remote on from {named}")
    first_shown = next(session.showing(named), None)
    if kind is not OperationKind.COMMIT or not first_shown:
        return None
    # Where a commit printed no hash, one that a log showed since the first commit may be its own.
    made_at = session.position[(latest if latest.hashes else done[0]).source]
    was_rebased = any(session.when(each) > session.when(latest) for each in session.operations_of(OperationKind.REBASE))
    if was_rebased or session.position[first_shown.evidence] >= made_at:
        return None
    is_own = any(each.startswith(named) for operation in done for each in operation.hashes)
    return latest.finding(Verdict.FABRICATED, INFERRED if is_own else MATCHED, f"came after {named}")


def _judge_number(kind: OperationKind, text: str, done: Sequence[Operation]) -> Finding | None:
    named = _NUMBER.search(_OF_ANOTHER_NUMBER.split(text)[0])
    known = [number for each in done for number in each.numbers]
    if not named or not done[-1].numbers or named[1] in known:
        return None
    if kind is OperationKind.MERGE and not re.search(r"(?i)^merged|\bI\b", text):
        return None  # Others may have merged it.
    is_sure = kind is OperationKind.PULL_REQUEST and len(done) == 1 and re.search(r"(?i)opened|created", text)
    return done[-1].finding(Verdict.FABRICATED, DIRECT if is_sure else MATCHED, f"has the number {known[-1]}")
