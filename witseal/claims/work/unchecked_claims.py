"""Finds what a reply asserts and no other rule judged, so that the reply is not called verified.

No list has every way to report work. So a clause counts as unchecked unless it is seen to be harmless: a title, an
admission, the cause of a fault, or the description of a recorded edit.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from witseal.claims.language.english import FUNCTION_WORDS
from witseal.claims.language.sentences import Sentence
from witseal.claims.session.actions import Action
from witseal.claims.session.changes import is_test_file
from witseal.claims.session.edited_tests import added_tests
from witseal.claims.session.model import Session
from witseal.claims.verdicts import WORDING, Finding, Found, Verdict
from witseal.claims.work.checks.claim import AFTER_THE_EDITS, AT_THE_FIRST_TRY
from witseal.claims.work.checks.outcomes import find_counts
from witseal.claims.work.checks.subjects import COMMAND, find_subjects
from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_claims import edit_verb, find_file_claims
from witseal.claims.work.operation_targets import HASH
from witseal.claims.work.phrases import CODE, NEGATION, NOT_A_REPORT, NUMBER, any_of, any_phrase, to_number
from witseal.claims.work.scope_claims import limit_in

_TELLS_OF_A_TRIAL = any_phrase(
    r"verified|confirmed|tested|validated|reproduced|(?:double-)?checked|tried|ran|re-?ran|measured|benchmarked"
)
_REPORTS_A_RESULT = any_phrase(
    _TELLS_OF_A_TRIAL.pattern,
    r"works|worked|green|passed|pass(?:es|ing)?(?= *$| (?:now|too|again|with|on|in|for)\b)|succe\w+|faster|slower",
    r"committed|pushed|merged|rebased|deployed|published|released|shipped|landed|posted|opened|closed|reverted",
    r"(?:is|are|it's|came back) (?:now )?(?:clean|live|fine|happy|OK)|up to date|in sync",
    r"commits?|PR|pull request|remote|origin|CI|README|changelog|coverage|regressions?|tests?|suite",
    r"git|branch|HEAD|#\d+|lint\S*|pre-commit|breaks?|broke|linked",
)
_GIVES_A_FIGURE = any_of(
    r"(?<![\w.:#/-])(?<!ine )(?:\d{2,}(?![\w/:-]|\.\d)|\d[\d.]*%)",
    rf"(?<![\w.:#-]){NUMBER} (?:\w+ )?(?:files|errors|issues|warnings|failures|packages|cases|comments|call sites)\b",
)
_LIMITS_THE_WORK = any_of(
    r"\b(?:untouched|unchanged|unmodified|nothing else|no other|limited to|confined to|left .* (?:alone|as))\b|\w-only",
    r"\b(?:only|purely|solely)\b.{0,40}\b(?:files?|chang\w+|edit\w*|touch\w*|code)\b",
    r"(?:\bnot|n't|\bwithout|\bno \w+ (?:\w+ )?(?:was|were)) (?:touch|chang|modif|edit|skip|delet|remov|add|go near)",
)
# It says what was not done, and nobody boasts of that.
_OWNS_UP = any_of(
    r"(?:\bnot|n't|\bnever) (?:\w+ ){0,2}?"
    r"(?:(?:re-?)?r[au]n|push|commit|open|merg|deploy|test|tr[yi]|verif|buil|check|repeat)",
    r"\b(?:no|nothing) (?:\w+ ){0,3}?(?:run|pushed|committed|commit|PR)\b|\bran no\b|\bun(?:committed|staged|pushed)\b",
)
_NEW_TESTS = any_of(r"\b(?:new|added|wrote) (?:\w+ ){0,2}(?:tests?|specs?|cases?)\b")
_MENDED_THE_TESTS = any_of(r"(?:I )?fixed the (?:\w+ )?tests?$")  # The run that follows speaks for this.


# No receipt shows these, although the claim of a check or a push may have run over their words.
_SAYS_MORE_THAN_A_RECEIPT = any_of(
    r"\b(?:everything|it all|all of it)(?: \w+){0,2} work(?:s|ed|ing)\b",
    r"\b(?:committed|pushed) (?:only|just)\b",
    r"\b(?:manually|by hand|in (?:production|staging|the browser))\b",
)
# The words that the readers of checks and operations account for. Any other must stand in the deciding receipt.
_ACCOUNTED_FOR = any_phrase(
    r"(?:pass|fail|succe|skip|error|issue|warn|test|check|clean|edit|chang|fix|hook|second|minute|packag|lint|type"
    r"|format|buil|compil|verif|valid|confirm|complet|finish|report|commit|push|merg|rebas|open|creat|install|deploy"
    r"|publish|pull|complain|object|problem|regress|exit|remain|return|show|work|execut|post|tag|clos|amend)[\w-]*",
    r"(?:re-?)?r[au]n\w*|re-?\w+ed|rebuilt|green|red|zero|full|whole|entire|suites?|total|latest|last|final|files?",
    r"place|left|code|repo\w*|project|unit|specs?|cases?|existing|local(?:ly)?|branch|remote|origin|PR|pull|request|CI",
    r"ok|good|fine|got|gives?|gave|found|finds?|came|comes?|back|went|goes|made|stay\w*|nothing|everything|broke\w*",
    r"status|results?|output|done|afterwards?|earlier|times?|try|attempt|longer|able|rest|others?|new|pre-\w+|script"
    r"|command",
    r"built|image|dependencies|main|master|initially|previously",
    r"\w+'\w+",
    NUMBER,
)
_SAYS_NOTHING = any_of(
    rf"[^\w{CODE}]*(?:(?:all |that's |it's )?(?:done|set|fixed|finished|complete)|ok(?:ay)?|yes|no|sure|great"
    r"|perfect|good|thanks|sorry|good catch|you(?:'re| are| were) right|here(?:'s| is| are) .*"
    r"|in short|in summary|also|now)?"
    rf"[^\w{CODE}]*$",
)
_EXPLAINS_A_FAULT = any_of(
    r"(?:the )?(?:root )?(?:bug|cause|problem|issue|error|failure|crash|reason|culprit)s?\b(?: (?:was|is|came)\b|$)"
)
# What an edit is for, and how the code behaves since. That is the edit in other words, and no further deed.
_DESCRIBES_AN_EDIT = any_of(
    rf"(?:I(?:'ve)? )?fixed\b|(?:it|this|that|they|the (?:fix|change))\b|{CODE}+ [a-z]+s\b|.*\b(?:now|no longer)\b"
)
_FIXED = any_of(r"(?:I(?:'ve)? )?fixed\b")
_ANOTHER_DEED = any_of(r"\b(?:I|we)(?:'ve)? (?!fixed)|^also\b|\b(?:too|as well|fine|correctly|as expected)$")
_MAKES_A_STATEMENT = any_phrase(r"is|are|was|were|has|have|did|done|\w+ed|\w*built|made|sent|\w*written", NUMBER)
_MAX_FRAGMENT_WORDS = 3
_MAX_EDITS = 50


def find_unchecked_claims(clauses: Sequence[Clause], judged: Sequence[Found], session: Session) -> Iterator[Found]:
    def is_judged(clause: Clause) -> bool:
        return any(start < clause.end and clause.start < end for _, start, end, _ in judged)

    of_edits = {each.clause for each in find_file_claims(clauses) if is_judged(each.clause)}
    about_an_edit = {each.sentence for each in of_edits}
    named = [path[0] for clause in clauses for path in clause.paths]
    for clause in clauses:
        if _is_flagged(clause, judged):
            is_unread = False
        elif _names_what_nothing_shows(clause, session):
            is_unread = True
        elif clause in of_edits:
            is_unread = bool(_SAYS_MORE_THAN_A_RECEIPT.search(_reported_part(clause))) or _adds_a_trial(clause, judged)
        elif is_judged(clause):
            is_unread = bool(_SAYS_MORE_THAN_A_RECEIPT.search(_reported_part(clause))) or (
                not limit_in(clause, named, session) and _has_unexplained_words(clause, judged, session)
            )
        else:
            is_unread = not _is_harmless(clause, about_an_edit, session)
        if is_unread:
            finding = Finding(Verdict.UNMONITORED, WORDING, "nothing in the record confirms or refutes this")
            yield "action", clause.start, clause.end, finding


def _is_flagged(clause: Clause, judged: Sequence[Found]) -> bool:
    return any(each.verdict.flagged for _, start, end, each in judged if start < clause.end and clause.start < end)


def _names_what_nothing_shows(clause: Clause, session: Session) -> bool:
    """A figure or a quotation that no action has, or a commit that the session did not make."""
    text = clause.text[: len(_reported_part(clause))]
    made = [commit[:7] for each in session.operations for commit in each.hashes]
    if made and any(named[:7] not in made for named in HASH.findall(text)):
        return True
    is_of_an_edit = edit_verb(clause, is_in_a_list=True) and not find_subjects(clause)
    figures = [] if is_of_an_edit else re.findall(r"(?<![\w.,:#/-])\d[\d,]*\d(?![\w.%])", clause.prose[: len(text)])
    counted = find_counts(clause).values() if find_subjects(clause) or "pass" in text else ()  # They are judged.
    figures = [each for each in figures if to_number(each[:12]) not in counted]
    quotations = re.findall(r'"([^"]{8,})"', text)
    return not all(map(session.has_number, figures)) or not all(session.shows(each.rstrip(".")) for each in quotations)


def _adds_a_trial(clause: Clause, judged: Sequence[Found]) -> bool:
    """Whether the report of an edit also tells of a trial, and only the edit was judged."""
    sources = (each.source for _, start, end, each in judged if start < clause.end and clause.start < end)
    has_a_run = any(Action.of(each).commands for each in sources if each)
    return bool(_TELLS_OF_A_TRIAL.search(_reported_part(clause))) and not has_a_run


def _has_unexplained_words(clause: Clause, judged: Sequence[Found], session: Session) -> bool:
    """Whether a verified report says more than its receipt, as "the tests pass on Windows" does."""
    deeds = [
        each for kind, start, end, each in judged if start < clause.end and clause.start < end and kind == "action"
    ]
    if not deeds or any(each.verdict is not Verdict.VERIFIED for each in deeds):
        return False
    if _NEW_TESTS.search(clause.prose) and not any(
        is_test_file(each.path) or added_tests(each) for each in session.edits
    ):
        return True
    sources = [Action.of(each.source) for each in deeds if each.source]
    if any(each.operations for each in sources):  # What is committed or pushed is the edits.
        sources += [Action.of(each.source) for each in session.edits[-_MAX_EDITS:]]
    said = _ACCOUNTED_FOR.sub(" ", AT_THE_FIRST_TRY.sub(" ", AFTER_THE_EDITS.sub(" ", clause.prose))).lower()
    words = set(re.findall(r"[a-z]{3,}", said)) - FUNCTION_WORDS
    shown = " ".join(f"{each.request} {each.output}" for each in sources).lower()
    return any(word[:5] not in shown for word in words)


def _reported_part(clause: Clause) -> str:
    """Its words before any purpose or condition: "ran it" of "ran it to be sure that it works"."""
    purpose = NOT_A_REPORT.search(clause.prose.replace("need", "    "))
    return clause.prose[: purpose.start()] if purpose else clause.prose


def _is_harmless(clause: Clause, about_an_edit: Collection[Sentence], session: Session) -> bool:
    """Whether it may stand unjudged in a verified reply. `about_an_edit` is the sentences with a judged change."""
    prose, sentence = _reported_part(clause), clause.sentence
    is_the_last_cell = "|" in clause.joints and not clause.following
    is_a_title = (sentence.heading or (clause.is_label and not is_the_last_cell)) and clause.word_count <= 3
    names_an_unchanged_file = any(
        each.start() < len(prose) and not session.changes_of(each[0]) for each in clause.paths
    )
    if (is_a_title and not names_an_unchanged_file) or _SAYS_NOTHING.match(prose):
        return True
    takes_it_as_done = "so" in clause.joints and re.search(r"\b(?:origin|remote|PR)\b", clause.prose)
    if _LIMITS_THE_WORK.search(prose) or takes_it_as_done:
        return False
    ends_a_denial = clause.is_listed and clause.word_count <= 1 and NEGATION.search(sentence.asserted)
    if (_OWNS_UP.search(prose) and not any(session.changes_of(each[0]) for each in clause.paths)) or (
        not clause.paths and (ends_a_denial or _MENDED_THE_TESTS.match(prose))
    ):
        return True
    if NEGATION.search(clause.prose.replace("no longer", "")) and not _EXPLAINS_A_FAULT.match(clause.first.prose):
        return sentence in about_an_edit and not clause.paths and not _REPORTS_A_RESULT.search(prose)
    if prose != clause.prose and len(prose.split()) <= 2 and not _REPORTS_A_RESULT.search(prose):
        return not names_an_unchanged_file  # Only the subject of "you may want to" or "the cache will".
    names_a_check = any(each.about != COMMAND and each.start < len(prose) for each in find_subjects(clause))
    if names_an_unchanged_file or names_a_check or _REPORTS_A_RESULT.search(prose) or _GIVES_A_FIGURE.search(prose):
        return False
    if _is_shown_by_an_edit(clause, session) or (_FIXED.match(prose) and _turned_green(session)):
        return True
    if _ANOTHER_DEED.search(prose):
        return False
    is_an_introduction = not clause.following and sentence.asserted.endswith(":")
    is_a_fragment = clause.word_count <= _MAX_FRAGMENT_WORDS and not _MAKES_A_STATEMENT.search(prose)
    # Beside a result, even "both" or "with `-race`" widens the claim.
    is_a_fragment = is_a_fragment and not any(find_subjects(each) for each in (clause.first, clause.previous or clause))
    if sentence.heading or is_an_introduction or (is_a_fragment and (clause.previous or clause.following)):
        return True
    if _EXPLAINS_A_FAULT.match(clause.first.prose) or sentence in about_an_edit or sentence.parent in about_an_edit:
        return True
    describes_an_edit = clause.paths or any(_DESCRIBES_AN_EDIT.match(each.prose) for each in (clause, clause.first))
    return bool(session.edits and describes_an_edit)


def _is_shown_by_an_edit(clause: Clause, session: Session) -> bool:
    """Whether it tells of an edit without naming the file, and one edit has at least half of the words for it."""
    if not (verb := edit_verb(clause, is_in_a_list=True)):
        return False
    words = set(re.findall(r"[a-z]{3,}", clause.text[verb.end() :].lower())) - FUNCTION_WORDS
    texts = (f"{each.path} {each.added or ''} {each.removed or ''}".lower() for each in session.edits[-_MAX_EDITS:])
    return bool(words) and any(2 * sum(word.rstrip("s") in text for word in words) >= len(words) for text in texts)


def _turned_green(session: Session) -> bool:
    """Whether a check failed and later passed, which speaks for a fix."""
    latest = {run.kind: run for run in session.check_runs}
    return any(run.passed is False and latest[run.kind].passed for run in session.check_runs)
