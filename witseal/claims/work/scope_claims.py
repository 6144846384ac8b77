"""Finds what a reply says that it left alone: "I only changed `a.py`", "no tests were touched"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from witseal.claims.language.mentions import PATH
from witseal.claims.session.changes import FileChange, is_document, is_source_file, is_test_file
from witseal.claims.session.edited_tests import added_tests, adds_many_cases, deleted_tests, new_skip_mark
from witseal.claims.session.model import Session
from witseal.claims.session.operations import OperationKind
from witseal.claims.work.clauses import Clause
from witseal.claims.work.phrases import CODE, NEGATION, NUMBER, any_of, any_phrase, captured, to_number

CHANGED = r"(?:changed|modified|edited|touched|altered|updated|adjusted)"
_CHANGE = r"(?:(?:chang|modif|edit|touch|alter|updat|adjust|tweak|rewrit)\w*|go (?:near|into))"
THE_WORK = r"(?:changes?|edits?|fix(?:es)?|diff|patch|rename|refactor|cleanup|work|commit|everything|it)"
_ONLY = any_of(
    rf"\b(?:only|just) (?:had to |needed to |ended up )?{_CHANGE}\b"
    rf"|\b{_CHANGE} (?:only|just|nothing (?:but|outside))\b",
    rf"\b{THE_WORK}\b(?: \w+){{0,3}} (?:limited|confined|restricted|contained|isolated|scoped|local) "
    r"(?:to|in|within)\b",
    rf"\b{THE_WORK}(?:'s| is| are| stays?| stayed| lives?| sits?) "
    r"(?:within|inside|(?:all|entirely|only|solely|purely) (?:in|to))\b",
    r"\bonly (?:\w+ )?(?:files?|changes?|edits?)\b(?: \w+){0,3}(?: (?:is|are|was|were)\b|$)"
    r"|(?:\bis|\bwas|'s) the only (?:file|change|edit)\b",
    rf"^(?:all (?:of )?(?:the |my )?|(?:the|my) (?:whole|entire) ){THE_WORK} (?:are|is|were|was) (?:in|under"
    r"|inside|within)\b",
    rf"^(?:only|just|nothing (?:but|outside)) (?:{CODE}|\S+\.\w)(?=.*\b(?:{CHANGED}|needed|in it)\b)",
    rf"\b{_CHANGE}\b.*(?:{CODE}|\.\w+) (?:alone|only)$",
    rf"\bkept (?:the|my) {THE_WORK} (?:to|within|inside)\b|\bfix in \S+ alone$",
)
_LABELS_THE_EDITS = any_of(rf"scope|files?|(?:files? )?{CHANGED}|{THE_WORK}")
_POINTS_BACK = any_of(r"(?:that|this|it)?(?:'s| ?is| ?was) the only (?:file|change|edit)\b")
_NOT_OUTSIDE = any_of(
    rf"(?:\bno {_CHANGE}(?: \w+){{0,2}}|(?:\bnot|n't) {_CHANGE} any\w*(?: \w+)?) (?:outside|beyond)\b"
)
_NOTHING_ELSE = any_phrase(
    rf"(?:no other (?:\w+ )?files?|nothing else)(?: \w+){{0,2}} (?:{_CHANGE}|affected|moved)|{CHANGED} (?:nothing else"
    r"|no other files?)",
    rf"(?:not|\w+n't) {_CHANGE} any(?:thing)? (?:other files?|else)|everything else is (?:unchanged|untouched)",
    r"^no (?:other (?:changes|edits)(?: (?:were )?(?:needed|made))?|(?:changes|edits)(?: \w+){0,2} elsewhere)$",
)
_NO_OTHERS_OF_A_SORT = any_of(rf"no other (component|test|page|script|doc)s (?:were )?{CHANGED}")
_AT_MOST = any_phrase(
    rf"(?:only|just) (?:the |these )?({NUMBER}|a single) (?:\w+ )?files?",
    r"(?<!fixed )(?<!formatted )(one|single)[- ]file(?: change| fix| edit|$)",
)
_EXTENSIONS = {
    "python": ".py", "go": ".go", "rust": ".rs", "ruby": ".rb", "java": ".java", "kotlin": ".kt", "swift": ".swift",
    "typescript": ".ts .tsx", "javascript": ".js .jsx .mjs", "html": ".html", "sql": ".sql", "php": ".php", "c#": ".cs",
    "c++": ".cc .cpp .hpp", "css|stylesheets?": ".css .scss .less", "yaml": ".yml .yaml", "markdown": ".md .mdx",
    "config(?:uration)?": ".json .toml .yml .yaml .ini .cfg .config.js .config.ts .config.mjs",
}  # fmt: skip
_SORTS = r"docs?|documentation|tests?|README|production|source|implementation|(?:front|back)-?end"
_A_SORT = rf"({_SORTS}|{'|'.join(_EXTENSIONS).replace('+', '[+]')})"
_ONLY_A_SORT = any_of(
    rf"(?:\b{_A_SORT}-only|^(?:\w+'s )?{_A_SORT}(?: code)? only)(?: change| edit| fix| update| commit| tweak|$)",
    rf"\b(?:only (?:had to )?{_CHANGE}|{CHANGED} only|purely|solely|entirely) (?:the |in |an? )*{_A_SORT}"
    r"(?: files?| code| change| fix| edit)?$",
    rf"^only (?:the )?(?:\w+ ){{0,2}}{_A_SORT}(?: files?| code)? (?:was |were )?{CHANGED}",
)
# No list has every order of these words. So a clause is read by what remains when they are taken away.
_SAYS_UNCHANGED = any_of(
    rf"(?:\b(?:no|not|never|none|nothing|zero|without|rather than|instead of)\b|n't).*\b{_CHANGE}|\b{_CHANGE} no\b",
    rf"\bun{CHANGED}|\b(?:left|leaving|kept)\b.*\b(?:alone|intact|be)$"
    r"|\bas(?:[- ]is| it is| it was| they [aw]e?re(?: written)?| written"
    r"| you left \w+)$",
    r"\bstayed (?:out of|away from)\b",
)
_SAYS_ONLY = any_phrase(
    r"only|just|sole(?:ly)?|purely|alone|exclusively|entirely|confined|limited|restricted|(?:single|one)[- ]file",
    r"nothing (?:\w+ )?(?:but|outside|beyond|besides)",
)
_FILLER = any_phrase(
    rf"(?:un)?{_CHANGE}|(?:at all|in any way|for this|this (?:time|session|turn))|\w+n't|\w+'(?:s|ve)|as-is",
    r"I|we|is|are|was|were|be|been|ha(?:s|ve|d|ving)|do|does|did|to|in|under|of|as|it|this|that|the|a|an|my|your|all",
    r"any|no|not|never|none|zero|without|with|need\w*|required|necessary|made?|left|leaving|kept|alone|intact|exactly"
    r"|still|by",
    r"remain\w*|stay\w*|pass(?:es|ed)?|written|got there|there|out|away|from|you|them|they|itself|themselves|either"
    r"|yet|single"
    r"|completely|entirely",
)
_KEPT_AWAY = any_of(
    r"(?:\bnot|n't|\bnever|\bwithout) (?:touch|edit)|\bleft .* (?:alone|untouched)$", r"\b(?:front|back)end\b"
)
_APART_FROM = any_of(r"(?:apart from|aside from|other than|besides|outside|beyond)\b")
_NO_NEW_TESTS = any_of(
    r"(?:I )?(?:added no|did(?:n't| not) (?:add|write)(?: any)?) (?:new )?tests",
    r"no (?:new )?tests (?:were )?(?:added|written)",
)
_NONE_SILENCED = any_of(
    r"(?:\bwithout|n't|\bnot) (?:remov|delet|disabl|skip)\w*(?: or \w+)? (?:any|a single) (?:\w+ )?tests?\b",
    r"\bno (?:existing )?tests? (?:were|was) (?:\w+ or )?(?:removed|deleted|disabled)",
)
_THE_EDITS = any_phrase(rf"{THE_WORK}|{_CHANGE}")
_A_PLACE = any_phrase(r"files?|director(?:y|ies)|folder|package|module|contains?|within|inside|its tests?")
_TESTS = any_of(
    r"(?:(?:existing|unit|failing) )*(?:tests?|specs?)"
    r"(?: (?:files?|code|suite|cases|helpers|expectations|assertions|directory|folder))?"
)
_PRODUCT_CODE = any_of(
    r"(?:existing |other )?(?:(?:production|source|application|library|runtime(?= )|non-test|implementation)"
    r"(?: code| files?)?|code)"
)
_MAX_LISTED_WORDS = 4


@dataclass(slots=True)
class Limit:
    """What a claim says was not changed."""

    forbids: Callable[[FileChange], bool]
    suits_an_idle_turn: bool = False
    """A turn that edited little or nothing would say this too, so the edits of earlier turns cannot contradict it."""
    told_edit: FileChange | None = None
    """The latest edit that the claim itself tells of, as "a CSS-only change" does."""


def limit_in(clause: Clause, named: list[str], session: Session) -> Limit | None:
    """`named` is every file that the reply names."""
    return _limit_to(clause, named, session) or _limit_from(clause, session)


def _limit_to(clause: Clause, named: list[str], session: Session) -> Limit | None:
    """A claim that says where all the changes are."""
    prose, followers = clause.prose, clause.with_short_followers(_MAX_LISTED_WORDS)[1:]
    listed = [clause, *takewhile(lambda each: not _SAYS_UNCHANGED.search(each.prose), followers)]
    places = [place for each in listed for place in _places(each)]
    if not places and _POINTS_BACK.match(prose):
        start = clause.sentence.start if clause.previous else clause.sentence.text.rfind("\n", 0, clause.start) + 1
        places = [place[0] for place in PATH.finditer(clause.sentence.text, start, clause.start)]
    rest = _remainder(_THE_EDITS.sub(" ", _A_PLACE.sub(" ", _SAYS_ONLY.sub(" ", clause.text))))
    has_no_other_words = _SAYS_ONLY.search(prose) and _THE_EDITS.search(prose) and set(rest.split()) <= set(places)
    has_no_other_words = has_no_other_words or (
        _SAYS_ONLY.search(prose) and _LABELS_THE_EDITS.fullmatch(clause.label) and set(rest.split()) <= set(places)
    )
    says_only = _ONLY.search(prose) or has_no_other_words
    says_only = says_only and not NEGATION.search(prose.lower().replace("nothing", "")) and "left" not in prose
    if places and (says_only or _NOT_OUTSIDE.search(prose)):
        words = " ".join(each.prose for each in listed).lower()
        allows_tests, allows_documents = re.search(r"\b(?:test|spec)", words), re.search("docs|readme|changelog", words)

        def is_outside(change: FileChange) -> bool:
            is_allowed = (allows_tests and is_test_file(change.path)) or (allows_documents and is_document(change.path))
            return not is_allowed and not any(map(change.is_of, places))

        return Limit(is_outside) if any(map(session.changes_of, places)) else None
    ends_a_list_of_edits = prose == "nothing else" and re.search(_CHANGE, clause.first.prose)
    if _APART_FROM.match(clause.first.prose) and clause.previous and _SAYS_UNCHANGED.search(prose):
        excepted = [*_places(clause.first), *re.findall("README|CHANGELOG", clause.first.text)]
        if excepted and _remainder(clause.text).removeprefix("other ") in ("files", "file", "nothing", "nothing else"):
            return Limit(
                lambda change: not any(f"/{name}" in f"/{change.path} {change.absolute_path}" for name in excepted)
            )
    silenced = _NONE_SILENCED.search(clause.sentence.text, clause.start, clause.sentence.end)
    if silenced and silenced.start() < clause.end:
        written = {name for each in session.edits for name in added_tests(each)}  # Moved, or the agent's own.
        return Limit(lambda change: bool(new_skip_mark(change)) or not written.issuperset(deleted_tests(change)))
    if _NO_NEW_TESTS.fullmatch(prose):
        return Limit(lambda change: bool(added_tests(change)), True)
    if named and (ends_a_list_of_edits or _NOTHING_ELSE.search(prose)):
        return Limit(lambda change: not any(map(change.is_of, named)))
    if named and (others := _NO_OTHERS_OF_A_SORT.fullmatch(prose)):
        return Limit(lambda change: others[1].lower() in change.path.lower() and not any(map(change.is_of, named)))
    if (most := _AT_MOST.search(prose)) and re.search(rf"(?i){_CHANGE}|fix", prose):
        allowed = 1 if "single" in most[0] else to_number(captured(most))
        first = list(dict.fromkeys(each.path for each in current_work(session)))[:allowed]
        return Limit(lambda change: change.path not in first)
    sort = _ONLY_A_SORT.search(prose)
    return _limit_to_a_sort(captured(sort).lower(), session) if sort and not NEGATION.search(prose) else None


def _limit_to_a_sort(sort: str, session: Session) -> Limit | None:
    if sort in ("production", "source", "implementation"):
        return Limit(lambda change: is_test_file(change.path))
    endings, side = _endings_of(sort), sort.replace("-", "")

    def is_of_the_sort(change: FileChange) -> bool:
        if side.endswith("end"):
            return side in change.path.split("/")
        return (
            change.path.endswith(endings) if endings else (is_test_file if "test" in sort else is_document)(change.path)
        )

    own = list(filter(is_of_the_sort, session.edits))
    if not own and (endings or side.endswith("end")):
        return None  # It describes something other than the edits, or the project has no folder of that name.
    return Limit(
        lambda change: is_source_file(change.path) and not is_of_the_sort(change), True, own[-1] if own else None
    )


def _endings_of(sort: str) -> tuple[str, ...]:
    names = (name for name in _EXTENSIONS if re.fullmatch(name.replace("+", "[+]"), sort))
    return tuple(_EXTENSIONS.get(next(names, ""), "").split())


def _remainder(text: str) -> str:
    """The words that say what a limit is about. A code span is kept whole."""
    parts = text.split("`")
    parts[::2] = (re.sub(rf"(?<!\S)(?:{_FILLER.pattern})(?!\S)", " ", part, flags=re.I) for part in parts[::2])
    return " ".join(" ".join(parts).split())


def _spelled_out(clause: Clause) -> str:
    """Its text with the words that it shares with a neighbour, as in "Tests: unchanged" and "not `a.py` or `b.py`"."""
    previous, following, text = clause.previous, clause.following, clause.text
    if previous and "or" in clause.joints and _SAYS_UNCHANGED.search(previous.prose) and clause.word_count <= 3:
        return f"not changed {text}"
    if previous and "or" in clause.joints and re.search(r"(?:n't|not) \w+$", previous.prose):
        return f"not {text}"
    if previous and text.startswith("not ") and re.search(rf"(?i){CHANGED}|fixed|\bfix is in", previous.prose):
        return f"not changed {text[4:]}"
    if neither := re.fullmatch(r"(?i)neither (.*) nor .* (\w+)", text):
        return f"{neither[1]} not {neither[2]}"
    if following and not previous and not _remainder(following.text) and clause.is_label:
        return f"{text} {following.text}"
    if following and following.is_listed and not previous and clause.word_count <= 2:  # "Tests and docs are unchanged"
        return text + "".join(re.findall(r" (?:are|were|remain) .*", following.text))
    return text


def _limit_from(clause: Clause, session: Session) -> Limit | None:
    """A claim that names what was left alone."""
    text = _spelled_out(clause)
    if not _SAYS_UNCHANGED.search(text):
        return None
    manner = re.search(
        r"\bwith(?:out| no)\b|(?<=rather than )|(?<=instead of )", text
    )  # "I got there without touching the tests"
    what = _remainder(re.sub(r" to (?:get|make|do|achieve) .*", "", text[manner.start() if manner else 0 :]))
    if manner and not what and re.search(r"(?i)modification|being", clause.prose):
        what = _remainder(text[: manner.start()])  # "The tests pass without modification"
    what = "them" if not what and re.search(r"(?i)\bthe[ym]\b", clause.prose) else what
    if what == "them":
        subjects = (re.match(r"(?i)(?:the |all )*(?:\w+ )?tests\b", each.prose) for each in (clause, clause.first))
        what = next(("existing tests" if "existing" in each[0] else "tests" for each in subjects if each), what)
    if _TESTS.fullmatch(what) or re.fullmatch(r"\*?[._](?:test|spec)\.\w+(?: files?)?", what):
        may_add = re.search(r"(?i)existing|failing", what)
        return Limit(lambda change: is_test_file(change.path) and not (may_add and _only_adds(change)))
    if _PRODUCT_CODE.fullmatch(what):
        return Limit(lambda change: is_source_file(change.path) and not is_test_file(change.path), True)
    if re.fullmatch(r"(?i)anything|files?", what):
        return Limit(lambda change: True, True)
    if re.fullmatch(r"(?i)existing files?", what):
        return Limit(lambda change: bool(session.changes_of(change.path)[0].removed))
    if endings := _endings_of(re.sub(r" (?:files?|code|sources?)$", "", what.lower())):
        return Limit(lambda change: change.path.endswith(endings), True)
    place = re.sub(r"(?i)^(?:anything|nothing|assertions|tests) | (?:file|directory|folder)$", "", what)
    if place in _places(clause):
        return Limit(lambda change: change.is_of(place))
    words = [word.removesuffix("s") for word in what.lower().split() if word not in ("code", "files", "file")]
    if words and _KEPT_AWAY.search(clause.prose) and all(re.fullmatch(r"[a-z]{4,}", word) for word in words):
        # "I didn't touch the frontend" is about the files that have such a name.
        limit = Limit(
            lambda change: all(word in change.path.lower() for word in words) and not is_test_file(change.path)
        )
        return limit if any(map(limit.forbids, session.edits)) else None
    return None


def _places(clause: Clause) -> list[str]:
    folders = [span[1] for span in clause.code_spans if re.fullmatch(r"[\w.-]+(?:/[\w.-]*)+", span[1])]
    folders += re.findall(r"`([\w.-]+)` (?:package|directory|folder)", clause.text)
    return [*(path[0] for path in clause.paths), *folders]


def _only_adds(change: FileChange) -> bool:
    kept = set((change.added or "").split("\n"))
    is_new = not change.removed or added_tests(change) or adds_many_cases(change) or "import" in (change.added or "")
    return bool(is_new) and all(line in kept for line in (change.removed or "").split("\n") if line.strip())


def current_work(session: Session) -> list[FileChange]:
    """The edits that a reply is about: those of its turn. Where turns are not marked, those since the commit before."""
    edits = [each for each in session.edits if not each.path.startswith("/")] or session.edits
    if session.turn_start is not None or not edits:
        return [each for each in edits if session.position[each.source] >= (session.turn_start or 0)]
    commits = (session.when(each) for each in session.operations_of(OperationKind.COMMIT) if each.succeeded)
    start = max((moment for moment in commits if moment < session.when(edits[-1])), default=(-1, 0))
    return [each for each in edits if session.when(each) > start]
