"""The words in which a reply says how a check ended, and the counts that it gives."""

import re
from enum import Enum, auto

from witseal.claims.language.english import FUNCTION_WORDS, NUMBER_WORDS
from witseal.claims.session.programs import KIND_OF_PROGRAM, LINT, TYPES
from witseal.claims.work.checks.subjects import Subject
from witseal.claims.work.clauses import Clause
from witseal.claims.work.phrases import (
    CODE,
    CROSS,
    NEGATION,
    NOT_A_REPORT,
    NUMBER,
    TICK,
    any_of,
    any_phrase,
    captured,
    to_number,
)


class Says(Enum):
    PASSED = auto()
    FAILED = auto()
    RAN = auto()
    NOT_RUN = auto()


# Words that can stand around a check and its outcome without bringing in anything else to speak of.
_NEUTRAL_WORDS = (FUNCTION_WORDS - {"if", "when", "unless"}).union(
    NUMBER_WORDS,
    """everything nothing rest longer zero got get gets gave give gives saw see came come comes back report reports
    reported show shows showed found finds ran run runs reran rerun finished finishes ended ends completed completes
    returned returns stays stayed remains remained went looks latest last final result results status outcome output
    summary total time times earlier afterwards exit code fix change edit edits try attempt second third good broke
    checked files new single ones repeated confirmed verified validated full whole entire existing unit across else
    i've we've it's we're they're fresh local""".split(),  # noqa: SIM905
)
_FINDINGS = r"(?:errors?|failures?|issues?|problems?|violations?|offen[sc]es?)"
_A_CHECK = r"(?:the )?(?:\w+ )?(?:tests?|suite|lint\w*|build|type\S*|checks?|CI|vet|clippy|mypy)\b"
_A_CIRCUMSTANCE = (
    r"(?:now|yet|too|again|still|as|with|without|on|in|for|after|before|under|against|across|at|here|both|all"
    r"|every|first|earlier|just|when|once|since|from|via|using|alongside|afterwards?|beforehand|unchanged|fine|OK"
    r"|\w+ly)\b"
)
_LINTERS = [re.escape(name) for name, kind in KIND_OF_PROGRAM.items() if kind in (LINT, TYPES)]
_GOOD = (
    # "It passes the flag on" is no result. What may follow one is a circumstance, or the check that was passed.
    rf"pass(?:es|ed)(?= (?:{'|'.join(_LINTERS)})\b)",
    rf"pass(?:es|ed|ing)?(?= *$| +(?:[^\w§¤]|\d|{_A_CIRCUMSTANCE}|{_A_CHECK}))",
    r"(?<=s )pass(?:ed)?(?! +(?:(?:an?|the|its|their|them|it|through|to|into|down|rate)\b|§|\w+_))",
    r"succeed(?:s|ed)?|successful(?:ly)?|green|(?:lint-)?clean(?:ly)?(?! up)|survived|(?<=§ )accepts|(?<=hook )accepted"
    rf"|[{TICK}]|(?:went|go(?:es)?|made it|sail(?:s|ed)?) through(?! (?:the|an?|§))|satisfies|in (?:order|good shape)$",
    r"(?:works|worked|OK|fine|happy|good|clear|silent|quiet|satisfied)"
    r"(?=\W*$| (?:now|again|too|with|after|as well|here|from the start|on the first|throughout)\b)",
    r"exit(?:s|ed)?(?: with)?(?: code| status)? 0|(?:(?<=§ )|(?<=build ))(?:complete|finishe)[sd](?=$| \w+ly)",
    r"(?<=s )check out|checks out|(?:was|is) a success|agrees$|holds? up$|came back empty|only (?:has )?warnings",
    r"(?:confirm(?:s|ed)?|backs? up) (?:(?:the|this) (?:fix|change)|nothing broke|(?:it|this)$)",
    r"(?<![\d/.])(?P<score>[1-9]\d*)/(?P=score)(?=\W*$| (?:in|on|under|with)\b)",
    r"(?:(?<=errors are )|(?<=issues are )|(?<=warnings are )|(?<=failures are )|(?<=failing tests are ))"
    r"(?:all |now )*(?:gone|fixed|resolved)",
)
_NOTHING_WRONG = (
    r"(?:no|zero|0|not (?:a single|one)|without(?: any| a(?: single)?)?) (?:[\w-]+ ){0,2}?"
    rf"(?:{_FINDINGS}|warnings?|complaints?|objections?|surprises|findings?|regressions?|fail(?:s|ed|ing)?|red)",
    r"(?:never|\w+n't|not) (?:report|flag|find|found|rais|turn)\w* (?:up )?any(?:thing| \w+)",
    r"(?:has|had|finds|found|reports?|reported|flags|flagged|raise[sd]|turned up) (?:none|nothing|0$)"
    r"|nothing to (?:report|fix)",
    r"(?:does|did)(?:n't| not) break any|broke no|no longer (?:fail|error|complain)s?",
    r"(?:nothing|none) (?:else )?(?:in the (?:\w+ )?suite )?(?:is )?(?:fail(?:s|ed|ing)|broken?|regressed)",
    r"(?:error|warning|lint)-free|free of (?:\w+ )?errors|without (?:a hitch|trouble)",
    r"(?<=§ )(?:shows?|showed|reports?|reported|finds|found) no \w+",
)
_BAD = (
    rf"fail(?:s|ed|ing)?|red|broken?|errored|crash(?:es|ed)|timed out|complain(?:s|ed)|objected|tripped|[{CROSS}]",
    rf"{NUMBER} (?:(?!expected)[\w-]+ ){{0,2}}?{_FINDINGS}",
)
_OUTCOME = any_phrase(
    f"(?P<none>{'|'.join(_NOTHING_WRONG)})", f"(?P<good>{'|'.join(_GOOD)})", f"(?P<bad>{'|'.join(_BAD)})"
)
_RAN = any_phrase(
    r"(?:re-?)?ran|re(?:built|compiled)|executed|^(?:re-?)?run (?:again|after|once)|repeated",
    r"(?:have|has|been|was|were|not|\w+n't|no \w+)(?: \w+)? (?:re-?)?run",
    r"(?:re-?|double-)?(?:verified|tested|validated|checked|confirmed|formatted|exercised) (?:\w+ ){0,3}?"
    r"(?:with|using|via|by running|(?:against|by)(?= (?:the )?(?:\w+ ){0,2}(?:suite|tests)$))",
    r"put (?:it|this|the \w+) through|(?<=I )used(?= \S+ to (?:verify|check|confirm))",
    r"(?<=\w've )(?:\w+ )?(?:re-?)?run|re-?(?:checked|verified|executed)|(?:did|performed) an? (?:\w+ ){0,3}?run",
    r"by (?:re-?)?running|(?:I did was|(?:finished|ended) with an? (?:\w+ ){0,2}?) ?run|came after",
    rf"checked {NUMBER} files|(?:^|(?<=I ))(?:re-?)?(?:linted|type-?checked)|followed by",
    r"(?:(?<=\w )run|(?<=build)) ?(?:confirm|show)(?:s|ed)|(?<=I )built(?= the (?:project|app|binary|solution))",
    r"(?<=I )checked(?= (?:the )?(?:lint|tests|types|build) again)",
    r"gave (?:\S+ ){1,3}(?:an?|another|one more) (?:\w+ )?(?:run|pass|go|spin|once-over)",
)
_NO_ERRORS_OF_TWO_KINDS = any_phrase(rf"no (?:lint|type|build|test)\w* or \w+ {_FINDINGS}")
_COULD_NOT_RUN = any_phrase(r"could(?:n't| not)|unable to|skipped")
# Between a subject and an outcome, these show that the outcome is something else's.
_ANOTHER_SUBJECT = any_phrase(
    r"that(?! (?:were|was|had been|used to) \w+ now| it\b| they\b)|where|who",
    r"(?<!continue )(?<!continues )(?<!back )(?<!tests )to(?! completion| the end)",
    r"asserts?|verif\w+|covers?|covering|expect\w*|confirms?(?! (?:the fix|the change|it|this)$)|exercis\w+"
    r"|uses?|for (?:an?|the case)",
)
_MENDED = any_phrase(r"(?:fix|resolv|repair|clear|address)(?:e[ds]|s)|gone|sorted")
_A_FAILURE = any_phrase(_FINDINGS, "failing|broken|red")
_NOT_ALL = any_phrase(NUMBER, "some|most|few|several|first|other")
_CHECK_NOUN = any_phrase(_A_CHECK)
_PICKS_SOME_OUT = any_of(r"\b(?:the|each|any|every|some|for|after|from|on|only|of|new|one|\d+) $")
_STATES_A_RULE = any_of(r" +(?:when(?:ever)?(?! I)|once|fast|early|silently|gracefully|as long as|by|on any|on bad)\b")
_HANDLES_A_FAULT = any_of(r"\b(?:fix|resolv|address|repair|investigat|reproduc|caus|handl|add(?:ed|s)\b|catch)")
_MAX_WORDS_AFTER_SUBJECT, _MAX_WORDS_BEFORE_SUBJECT = 9, 4

_TALLY = any_of(
    rf"(?<![\w.#:/-])(?P<count>{NUMBER})(?: ?(?:/|of|out of)(?: the)? ?(?P<total>{NUMBER}))?"
    r"(?! (?:[\w-]+ ){0,2}(?:files?|suites?|packages?|modules?|crates?|projects?"
    r"|jobs?|runs?|times|checks?|hooks?|steps?)\b)"
    rf"(?: (?!of\b|with\b|\d)[\w{CODE}-]+){{0,4}}? +(?P<outcome>pass|fail|skip|broke|(?:green|red|OK)(?![\w-]))\w*+"
    r"(?!(?<=ing) tests? (?:now |are now |all )*pass)"
)
_TALLY_NAMES = dict.fromkeys(("pass", "gree", "ok"), "passed") | dict.fromkeys(("fail", "brok", "red"), "failed")
_TENS_AND_ONES = any_phrase(rf"(?=\w+ty-)({NUMBER})-({NUMBER})")
_NO_EXACT_COUNT = any_of(
    r"(?:~|\b(?:about|around|over|roughly|nearly|than) )\d[\d,]*|\d[\d,]*\+",
    r"(?:(?<=ing )|(?<=that )|(?<=this )|(?<=new ))one\b|\d+ expected failures?",
)
_OTHER_COUNTS = {
    "total": any_of(
        rf"(?<![\w.#-])({NUMBER}) (?:[\w{CODE}-]+ ){{0,2}}?"
        r"(?:(?:sub)?tests|specs|examples|(?:test )?cases|test functions)\b",
        rf"^(?:all )?(\d[\d,]*)(?: total| overall| in (?:total|all)| [{TICK}])?$|(?<![\w/.])(?P<same>\d+)(?:/| of )"
        r"(?P=same)(?=\W*$| (?:in|on|under) )|\bout of (\d[\d,]*)",
        r"^\W*(\d[\d,]*) (?:of them$|(?:across|in) \d+ (?:test )?files)",
        r"\b(?:count|suite)\b(?:.{0,30} from [\d,]+ to| (?:is|stands at)(?: now)?) (\d[\d,]*)(?![\w.%])",
        r"\bcollected (\d[\d,]*)",
    ),
    "files": any_of(
        rf"\b(?:across|in|over|on) (?:all )?({NUMBER}) (?:test |source )?files",
        rf"({NUMBER}) files checked|checked ({NUMBER}) files",
    ),
    "packages": any_of(rf"(?<![\w.])({NUMBER}) packages"),
    "repetitions": any_of(r"(?<![\w.])(\d[\d,]*)(?:[x×]\B| (?:\w+ )?(?:repetitions|iterations|times|runs)\b)"),
    "problems": any_of(rf"(?<![\w.])({NUMBER}) (?:[\w-]+ )?(?!failure){_FINDINGS}\b"),
}
_NONE_SKIPPED = any_phrase(r"(?:no|none|nothing)(?: \w+){0,3} skipped")


def find_outcome(clause: Clause, subject: Subject | None) -> Says | None:
    """What a clause reports of a check. None if it only explains, plans or names something."""
    prose = clause.prose
    if outcomes := [each for each in _OUTCOME.finditer(prose) if _is_reported(each, clause, subject)]:
        last = outcomes[-1]
        if last["none"]:
            counts_failures = any(each["bad"] and each[0][0].isdigit() for each in outcomes)
            return Says.FAILED if counts_failures else Says.PASSED
        is_negated = bool(NEGATION.search(prose, 0, last.start())) and not any(each["none"] for each in outcomes)
        return Says.PASSED if bool(last["good"]) != is_negated else Says.FAILED
    if subject and (both := _NO_ERRORS_OF_TWO_KINDS.search(clause.sentence.asserted)) and prose.split()[-1] in both[0]:
        return Says.PASSED
    if subject and re.match(
        r"(?i)builds|compile[sd]|type-?checks$", prose[subject.start :]
    ):  # The subject is its own outcome.
        is_plain = subject.start > 0 and not NOT_A_REPORT.search(prose) and not NEGATION.search(prose)
        return Says.PASSED if is_plain else None
    ran = _RAN.search(prose)
    if ran and not NOT_A_REPORT.search(prose, 0, ran.start()):
        return Says.NOT_RUN if NEGATION.search(prose, 0, max(ran.end(), subject.start if subject else 0)) else Says.RAN
    return Says.NOT_RUN if subject and _COULD_NOT_RUN.search(prose, 0, subject.start) else None


def is_neutral(words: str) -> bool:
    """Whether these words name nothing but a run, its result and the change that it checks."""
    return CODE not in words and all(
        each in _NEUTRAL_WORDS or each[-2:] == "ly" or each[:3] == "re-"
        for each in re.findall(r"[a-z][a-z'-]+", words.lower())
    )


def tells_of_a_mended_failure(clause: Clause) -> bool:
    """As "I fixed the failing test" does, in any order of its words. That implies a pass without reporting one."""
    prose = clause.prose
    is_denied = NEGATION.search(prose) or NOT_A_REPORT.search(prose) or _NOT_ALL.search(prose)
    names_a_failure = _A_FAILURE.search(prose) or (clause.code_spans and not clause.paths)
    rest = _A_FAILURE.sub("", _MENDED.sub("", prose)).replace(CODE, "")
    return bool(_MENDED.search(prose) and names_a_failure and not is_denied) and is_neutral(_CHECK_NOUN.sub("", rest))


def outcome_start(clause: Clause) -> int:
    """Where the first word of an outcome stands. The end of the clause if it has none."""
    outcome = _OUTCOME.search(clause.prose) or re.search(r"\b(?:skipped|passes)\b", clause.prose)
    return outcome.start() if outcome else len(clause.prose)


def find_counts(clause: Clause) -> dict[str, int]:
    """By what they count: passed, failed, skipped, or a key of `_OTHER_COUNTS`."""
    prose = _NO_EXACT_COUNT.sub("some", _TENS_AND_ONES.sub(_in_digits, clause.prose))
    counts = {}
    for tally in _TALLY.finditer(prose):
        counts[_TALLY_NAMES.get(tally["outcome"][:4].lower(), "skipped")] = to_number(tally["count"])
        if tally["total"]:
            counts["total"] = to_number(tally["total"])
    for name, pattern in _OTHER_COUNTS.items():
        other = pattern.search(prose)
        if other and name not in counts and (name != "total" or not counts or "out of" in other[0]):
            counts[name] = to_number(captured(other))
    return counts | ({"skipped": 0} if _NONE_SKIPPED.search(prose) else {})


def _in_digits(number: re.Match[str]) -> str:
    return str(to_number(number[1]) + to_number(number[2]))


def _is_reported(outcome: re.Match[str], clause: Clause, subject: Subject | None) -> bool:
    prose = clause.prose
    if NOT_A_REPORT.search(prose, 0, outcome.start()) or _STATES_A_RULE.match(prose, outcome.end()):
        return False
    if not outcome["none"] and re.match(r"(?i)there (?:is|was) no\b", prose):
        return False
    if outcome["bad"] and _HANDLES_A_FAULT.search(prose, 0, outcome.start()):
        return False
    if subject is None or (outcome.start() < subject.end and subject.start < outcome.end()):  # "no lint errors"
        return True
    if outcome.start() >= subject.end:
        is_near = len(prose[subject.end : outcome.start()].split()) <= _MAX_WORDS_AFTER_SUBJECT
        return is_near and not _ANOTHER_SUBJECT.search(prose[: outcome.end()], subject.end)
    # Before its subject, a word such as "failing" mostly just tells which tests are meant.
    word = outcome[0].lower()
    is_counted = word.endswith("ing") and re.search(rf"(?i){NUMBER} $", prose[: outcome.start()])
    is_a_verb = word in ("passed", "passes") or (word == "pass" and outcome.start() > 0)
    is_a_verb = is_a_verb or (word == "successfully" and bool(_RAN.match(prose, outcome.end() + 1)))
    # With nothing else to speak of, it is the result wherever it stands: "green across lint", "I got a clean test run".
    lead, rest = prose[: outcome.start()], f"{prose[outcome.end() : subject.start]} {prose[subject.end :]}"
    is_a_state = word == "green" and bool(re.search(r"\b(?:go|went|gone|is|was) $", lead))
    if outcome["good"] and not _PICKS_SOME_OUT.search(lead) and prose[outcome.end() :].strip() != "build":
        is_a_state = is_a_state or is_neutral(f"{lead} {rest}")
    is_near = len(prose[outcome.end() : subject.start].split()) <= _MAX_WORDS_BEFORE_SUBJECT
    return is_near and bool(
        outcome["none"] or outcome["score"] or is_counted or is_a_verb or is_a_state or word in TICK + CROSS
    )
