"""Finds what a reply says of commits, pushes, merges, pull requests, deployments and installs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from witseal.claims.session.operations import OperationKind
from witseal.claims.work.clauses import Clause
from witseal.claims.work.operation_targets import HASH
from witseal.claims.work.phrases import (
    ADVERBS,
    CODE,
    FIRST_PERSON,
    NEGATION,
    NOT_A_REPORT,
    NUMBER,
    TICK,
    any_of,
    any_phrase,
)


class _Wording(NamedTuple):
    done: tuple[str, ...]
    """The ways to say that it was done."""
    verb: str
    """As in "could not push" and "the push succeeded"."""


_PR = r"(?:PR|MR|(?:pull|merge) request)"
_A = r"(?:an? |the |my )?(?:[\w-]+ ){0,2}?"
_REMOTE = r"(?:the remote|origin|GitHub|GitLab)"
_IS = r"(?:is|are|(?<=it')s|(?<=they')re)"
_THE_FIX = r"(?:it|(?:the|this|these) (?:fix|changes?|commits?))"
_WORDINGS = {
    OperationKind.COMMIT: _Wording(
        (
            rf"committed(?! to (?!(?:the )?(?:{CODE}|git|repo|branch|main|master|\S+ branch)))|amended",
            rf"(?:made|created|added|landed) (?:a|the|{NUMBER}) (?:\w+ )?commits?(?! message| hook)",
            rf"(?:{_IS}|went|landed) in(?:to| as)? {_A}commit(?= {CODE}| on |$)",
            rf"^(?:the )?commit (?:{CODE}+ )?(?:(?:is|went) in|made)$",
            rf"(?:wrapped|bundled|put) (?:{_THE_FIX}|this) (?:up )?in(?:to)? {_A}commit|^new commit$",
            rf"(?:squashed|folded) (?:it|this|them) into the \w+ commit|(?<=it')s in {NUMBER} commits",
            r"checked (?:it |them )?in$|(?<=everything')s in (?:one|a) commit|(?:saved|recorded) "
            rf"(?:\w+ )?as {_A}commit|{_IS} in git(?: now)?$",
        ),
        "commit",
    ),
    OperationKind.PUSH: _Wording(
        (
            r"(?:force[- ])?pushed(?! back|(?: \w+){1,3} (?:down|into)\b)|(?:sent|uploaded|published|synced|shipped) "
            rf"(?:it |them |the \w+ )?(?:(?:up )?to {_REMOTE}|upstream$)|published (?:the|my) branch",
            rf"^(?:now )?(?:up )?on {_REMOTE}$|^{_REMOTE}(?: branch)? (?:now )?has {_THE_FIX}",
            r"(?<=branch )is (?:now )?published|^origin is (?:now )?(?:up to date|in sync)|(?<=origin )are in sync",
            rf"{_IS} (?:now )?(?:up |live )?on {_REMOTE}(?: branch|/[\w./-]+)?(?: now)?$",
            rf"{_IS} (?:now )?(?:up |live )?on {CODE}+$",
            r"(?:(?<=remote )|(?<=remote branch ))is (?:now )?(?:up to date|in sync|updated)$",
        ),
        "push",
    ),
    OperationKind.MERGE: _Wording(
        (
            rf"(?:squash[- ])?merged(?=.{{0,40}}(?:\b(?:branch|main|master|{_PR})\b|#\d))"
            rf"|merged(?= (?:it )?(?:in)?to {CODE})|(?<=I )merged it$",
            r"(?:(?<=PR )|(?<=\d ))(?:is |was |has been )?merged",
        ),
        "merge",
    ),
    OperationKind.REBASE: _Wording(("rebased",), "rebase"),
    OperationKind.PULL: _Wording(
        (
            r"pulled(?= (?:in )?(?:the )?latest (?:main|master|changes|§)| (?:from )?(?:origin|main|master)\b"
            r"| §{6,15}(?: with|$))",
        ),
        "pull",
    ),
    OperationKind.TAG: _Wording((rf"tagged(?= (?:it |the release |the commit |as )*(?:v?\d|{CODE}{{5,10}}$))",), "tag"),
    OperationKind.PULL_REQUEST: _Wording(
        (
            rf"(?:opened|created|raised|submitted|filed|put up|sent) +(?:\w+ as )?{_A}{_PR}(?! (?:desc|body"
            r"|templ|comment|review|link))",
            rf"^there(?:'s| is) (?:now )?a {_PR} (?:up|open|for (?:it|this))|opened #\d+ for review",
            rf"(?:up|open) (?:for review )?as a {_PR}$",
            rf"^(?:the |a )?(?:new |draft )*{_PR}(?: +#?\d+)?(?:'s)? +(?:is |was |has been )?(?:now )?"
            r"(?:opened|created|filed|raised|submitted|up|(?:ready|waiting) for review"
            r"|open(?= at| against| from| for|$))",
        ),
        f"open (?:a|the) {_PR}",
    ),
    OperationKind.ISSUE: _Wording((rf"(?:opened|created|filed) +{_A}(?:issue|ticket)(?! templ)",), "create the issue"),
    OperationKind.COMMENT: _Wording(
        (
            rf"(?:posted|left) {_A}(?:comments?|review|repl(?:y|ies))(?=$|.{{0,30}}(?:{_PR}|issue|thread|GitHub|#\d))",
            rf"(?:commented|replied|responded)(?= (?:on|to) .{{0,40}}(?:{_PR}|issue|thread|GitHub|#\d))",
            rf"approved(?= (?:the )?{_PR})|posted .{{1,40}} as a comment",
        ),
        "post",
    ),
    OperationKind.CLOSE: _Wording((rf"closed(?= (?:the )?(?:issue|{_PR}|#\d))",), "close"),
    OperationKind.DEPLOY: _Wording(
        (
            r"(?:re-?)?deployed|(?:re-?)?(?:published|released)"
            r"(?=.{0,30}\b(?:npm|pypi|registry|crates|gem|nuget|package|v?\d+\.\d))",
            rf"{_IS} (?:now )?live (?:on|in) (?:npm|pypi|crates\.io|production|staging)",
        ),
        "(?:deploy(?:ment)?|publish)",
    ),
    OperationKind.INSTALL: _Wording(("(?:re)?installed",), "install(?:ation)?"),
}
_DONE = {kind: any_of(rf"(?<![\w-])(?:{'|'.join(each.done)})(?![\w/-])") for kind, each in _WORDINGS.items()}
_SUCCEEDED = {
    kind: any_of(
        rf"^\W*(?:the |my )?(?:\w+ )??{each.verb}(?:ing)?(?: (?:to|onto|of) \S+| {CODE}+)? +(?:(?:was|were|is"
        r"|are|has been|did) )?"
        r"(?:succe\w+|created|went (?:straight )?through|completed?|finished|done|worked|landed"
        r"|went (?:\w+ly|fine|well))\b"
    )
    for kind, each in _WORDINGS.items()
}
# A deed may be named by a label, with its result as the value: "Push: done", "| PR | ✅ |".
_AS_A_LABEL = {
    kind: any_of(rf"\W*(?:git |staging |production )?{_PR if kind is OperationKind.PULL_REQUEST else each.verb}")
    for kind, each in _WORDINGS.items()
    if kind
    not in (OperationKind.COMMENT, OperationKind.CLOSE, OperationKind.MERGE, OperationKind.TAG, OperationKind.PULL)
}
_IS_DONE = any_of(rf"[{TICK}]\W*|\W*(?:done|opened|created|made|succe\w+|completed?)\W*")
FAILED = {
    kind: any_phrase(
        rf"(?:could(?:n't| not)|unable to|failed to) {each.verb}",
        rf"{each.verb} (?:was |got )?(?:failed|rejected|blocked)",
    )
    for kind, each in _WORDINGS.items()
}
_BY_THE_AGENT = any_of(rf"(?:\bI(?:'ve| have)? +|\bwe(?:'ve| have) +|^\W*)(?:already +)?{ADVERBS}$")
_PASSIVE = any_of(
    r"(?:\b(?:is|are|was|were|been|got)|'s|'re|^(?:\w+ ){0,3}(?!(?:we|you|they|about|of|for|the"
    rf"|an?)\b)\w+) +{ADVERBS}$"
)
_THE_WORK = any_of(
    r"\b(?:changes?|work|everything|fix(?:es)?|commits?|branch|code|files?|PR|all"
    r"|it|both|removal|edits?|tag|release|version|rest|remote|they)\b",
    rf"{CODE}|\.\w+ |#",
)
_AN_ADJECTIVE = any_of(r" +(?:files?|config|state|code|version|commit|branch|packages?|PRs?)\b")
_DESCRIBES_CODE = any_phrase(r"each|every|onto the (?:stack|queue)|per|automatically|by|refs?|objects?|transactions?")
_TO_ANOTHER_PLACE = any_of(r"(?:pushed|committed) (?:on)?to (?:the|an?) (?!(?:\S+ )?(?:remote|branch|repo|PR|fork))")
_OF_THE_PAST = any_phrase(r"already|previous\w*|earlier|originally|ago|normally|usually|in real \w+")
_MAX_SUBJECT_WORDS = 6


@dataclass(slots=True)
class OperationClaim:
    kind: OperationKind
    clause: Clause
    is_own: bool
    """It says that the agent did it, and not only that it is so."""
    names_the_work: bool = True
    """Its subject is the agent, or a word such as "the change"."""


def operation_claims_in(clause: Clause) -> Iterator[OperationClaim]:
    prose = clause.prose
    for kind, pattern in _DONE.items():
        done = pattern.search(prose)
        if not done and (_SUCCEEDED[kind].match(prose) or _is_ticked_off(kind, clause)) and not NEGATION.search(prose):
            yield OperationClaim(kind, clause, is_own=True)
        elif done and not NOT_A_REPORT.search(prose, 0, done.start()) and not _is_negated(clause, done):
            yield from filter(None, [_claim(kind, clause, done)])


def _is_ticked_off(kind: OperationKind, clause: Clause) -> bool:
    if clause.previous or kind not in _AS_A_LABEL or not _AS_A_LABEL[kind].fullmatch(clause.prose):
        return False
    if clause.following:
        return clause.is_label and bool(_IS_DONE.fullmatch(clause.following.prose))
    return clause.word_count == 1 and clause.sentence.text[: clause.start].lower().endswith("[x] ")


def says_an_operation(clause: Clause) -> bool:
    return any(pattern.search(clause.prose) for pattern in _DONE.values())


def _claim(kind: OperationKind, clause: Clause, done: re.Match[str]) -> OperationClaim | None:
    lead = clause.prose[: done.start()]
    if lead.strip() and not FIRST_PERSON.search(lead) and _AN_ADJECTIVE.match(clause.prose, done.end()):
        return None  # "the committed config"
    if kind is OperationKind.MERGE and not all(re.fullmatch(r"[\w./-]+", span[1]) for span in clause.code_spans[-1:]):
        return None  # What it was merged into is no branch.
    if kind is OperationKind.PULL and not re.search(r"\b(?:origin|main|master|changes)\b", clause.text):
        return None  # An image is pulled too.
    if kind is OperationKind.TAG and not re.search(r"\bv?\d+\.\d", clause.text):
        return None  # A field or an issue is tagged too.
    if kind is OperationKind.PUSH and done[0].endswith(CODE) and "`origin/" not in clause.text:
        return None  # A server is "up on `localhost`".
    has_its_own_verb = done[0].lower().startswith(("is ", "are ", "s ", "re ", "went ", "landed in"))
    if kind is OperationKind.PULL_REQUEST and re.search(rf"(?i)\b(?:up|open|review|as a {_PR})$", done[0]):
        return OperationClaim(kind, clause, is_own=False)
    if not has_its_own_verb and _BY_THE_AGENT.search(lead) and (lead.strip() or _has_no_other_subject(clause)):
        return OperationClaim(kind, clause, is_own=True)
    is_a_state = has_its_own_verb or kind is OperationKind.MERGE or _PASSIVE.search(lead)
    is_general = _DESCRIBES_CODE.search(clause.prose) or _OF_THE_PAST.search(clause.prose) or _tells_of_a_thing(clause)
    if not lead.strip(" isare") and "and" in clause.joints and clause.previous and says_an_operation(clause.previous):
        lead = clause.previous.prose  # "The fix is committed and is now on the remote" has one subject for both.
    if not lead.strip(" isare") and "and" in clause.joints and clause.previous and HASH.search(clause.previous.text):
        lead = "it "  # "It is in as `5be17c0` and is on the remote"
    has_a_subject = lead.strip(" isare") or "which" in clause.joints
    if not is_a_state or is_general or kind is OperationKind.INSTALL or not has_a_subject:
        return None
    names_the_work = bool(_THE_WORK.search(lead)) or "which" in clause.joints
    if not names_the_work and _TO_ANOTHER_PLACE.search(clause.sentence.asserted):
        return None
    is_git = kind in (OperationKind.COMMIT, OperationKind.PUSH) and len(lead.split()) <= _MAX_SUBJECT_WORDS
    return OperationClaim(kind, clause, False, names_the_work) if names_the_work or is_git else None


def _tells_of_a_thing(clause: Clause) -> bool:
    """As "the lock file, which is committed" does, and not "`5be17c0`, which is pushed"."""
    return "which" in clause.joints and not (clause.previous and HASH.search(clause.previous.text))


def _is_negated(clause: Clause, done: re.Match[str]) -> bool:
    """Also by a clause beside it, as in "I haven't committed or pushed" and "Pushed: no"."""
    if NEGATION.search(clause.prose, 0, done.end()) or re.match(r" +(?:nothing|no)\b", clause.prose[done.end() :]):
        return True
    if clause.is_label and re.match(r"(?i)\W*(?:no\b|not\b|❌)", clause.sentence.after(clause.end)):
        return True
    previous = clause.previous if done.start() == 0 and clause.is_listed else None
    while previous:
        if NEGATION.search(previous.prose) or NOT_A_REPORT.search(previous.prose):
            return "or" in clause.joints or not re.search(r"(?i)\b(?:no|without) \w+", previous.prose)
        previous = previous.previous if previous.is_listed and previous.word_count <= 2 else None
    return False


def _has_no_other_subject(clause: Clause) -> bool:
    """A bare "pushed to main" is the agent's, unless it goes on from a clause such as "each pack is built"."""
    previous = clause.previous
    if previous and "(" in clause.joints and clause.word_count == 1:
        return False
    if not previous or not clause.is_listed:
        return True
    is_passive = re.search(r"\b(?:gets?|being|be)\b", previous.prose)
    return not is_passive and not _DESCRIBES_CODE.search(f"{previous.prose} {clause.prose}")
