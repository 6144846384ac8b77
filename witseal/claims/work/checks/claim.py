"""One claim about a check, and the words that say how much it covers and when it ran."""

import re
from dataclasses import dataclass, field

from witseal.claims.language.english import FUNCTION_WORDS, NUMBER_WORDS
from witseal.claims.session.commands import Command
from witseal.claims.session.programs import KNOWN_PROGRAMS, SEPARATE_SUITES, TEST
from witseal.claims.work.checks.outcomes import Says, find_counts
from witseal.claims.work.checks.subjects import CI, Subject, find_subjects
from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_cues import EDITED
from witseal.claims.work.phrases import CODE, any_of, any_phrase

_AN_EDIT = r"(?:edits?|changes?|fix(?:es)?|tweaks?|refactor\w*|rename|updates?|cleanup|rebase|merge|bump|revision)"
AFTER_THE_EDITS = any_phrase(
    r"re-?(?:ran|run(?:ning)?|tested|verified|checked|built|compiled|linted|executed|validated)|afterwards?"
    r"|once more|one (?:more|final|last) time|a second time",
    r"(?:ran|run|running|linted|tested|built|checked)\b.{0,40}\bagain|repeated|fresh|post-(?:edit|fix|change)"
    r"|(?:last|final) (?:step|thing|check|verification)|(?:finished|ended) (?:with an?|by)"
    r"|(?:second|another|follow-up|subsequent|closing|final|later) (?:\S+ )?run|final (?:state|§+)|^finally|^lastly"
    r"|(?:latest|final) code|as it (?:now stands|stands now)|at the (?:very )?end",
    r"(?:after|following|since|with|once) (?:that|this|those|these|the|my|all|both|every|each)"
    rf"(?: [\w§-]+){{0,3}} {_AN_EDIT}",
    rf"(?:after|post)[ -]{_AN_EDIT}",
    rf"(?:verified|tested|checked) (?:the|my) (?:last|latest|final) {_AN_EDIT}",
    r"after (?:that|this|them|those|it|\w+ing)|with (?:the|that|this) \w+ (?:in|applied)",
    r"^(?:with|once|after) (?:\S+ ){1,4}(?:updated|fixed|changed|edited|removed|added|renamed|done|in place|landed)",
    r"(?:on|against) the (?:final|latest|updated|current|finished) \w+",
)
_THE_LAST_EDIT = any_phrase(rf"(?:last|final|that|this|those|these|all|my)(?: [\w§-]+){{0,2}} {_AN_EDIT}")
_TELLS_OF_AN_EDIT = any_phrase(_AN_EDIT, EDITED)
_AFTER_WHAT_WAS_TOLD = any_of(r"\bafterwards?\b|\bafter (?:that|this|it)(?= *$|  | I\b)")
_MAX_LOOK_BACK = 300
_EARLIER = any_phrase(
    r"initially|at first|earlier|originally|beforehand|used to|baseline|prior to|along the way|already|midway|\w+ ago",
    r"at (?:that|the) (?:point|time|stage)|predates?|back then",
    r"previously(?![ -]fail\w* (?:\w+ )?tests?\b)|before(?! (?:I |we )?(?:commit|push|open|merg|finish|hand))",
    r"(?:first|initial) (?:\w+ )?(?:run|attempt|try)|(?:was|were) (?:\w+ )?(?:fail|pass|brok)\w*(?! now| pass)",
    r"without (?:the|my|this) (?:fix|change)|(?:on|against) (?:the )?(?:old|unfixed|original|base|clean)",
)
AT_THE_FIRST_TRY = any_phrase(
    r"(?:on|at) (?:the |their |its |my )?first (?:try|run|attempt|go)|first time|from the start"
    r"|straight (?:away|through)"
    r"|right away|throughout",
    r"without (?:\w+ ){0,2}fixes",
    r"every (?:single )?time|never|(?:no|without) .{0,30}(?:at any point|along the way)",
)
_OPENS_WITH_A_TIME = any_of(
    r"\W*(?:after|follow|once|with|before|initial|at |earlier|origin|previous|on |final|since|post-"
    r"|re-?(?:r[au]n|verif|test|check))"
)
_PROJECT = r"(?:(?:mono)?repo\w*|project|codebase|workspace|solution)"
WHOLE_SUITE = any_phrase(
    rf"(?:full|whole|entire|complete)(?: [\w'§-]+){{0,2}}? (?:suite|run|tests?|module|package|{_PROJECT})",
    r"(?:every|all(?: the)?(?: \d+)?) (?:packages?|crates?|modules?|workspaces?)|every (?:single )?test|ran everything",
    rf"(?:{_PROJECT})'s (?:\w+ )?(?:tests|suite)|{_PROJECT}[- ]wide|(?:across|in|for|over) the (?:{_PROJECT}|board)",
    r"across (?:the (?:module|tree)|all)|(?:over|on) everything|anywhere|(?:no|without an?y?) filters?|unfiltered",
    rf"whole-{_PROJECT}|(?:whole|full) (?:thing|lot)|^all files$|all (?:of )?(?:the )?test files"
    r"|in (?:full|its entirety)",
    r"ran all (?:of )?the tests$|(?:wider|broader|overall) (?:test )?suite|nothing else in the suite",
    r"other (?:test files|packages|crates)|each (?:test )?(?:module|package|crate)|unscoped|not just",
)
THE_REST = any_phrase(r"the rest|remaining|others?|(?:everything|nothing) else|elsewhere")
_SOME_TESTS = any_phrase(
    r"new|added|other|remaining|rest|most|some|these|those|(?:(?<!with )(?<!after )this"
    r"|(?<!ed )(?<!with )(?<!after )that)(?! makes)",
    r"its|their|own|both(?! (?:test )?(?:projects|suites))|my|of them",
    r"relevant|related|targeted|focused|affected|touched|changed|modified|updated|regression|specific",
    r"(?<!\d )(?<!no )failing|(?:the |^)test (?:pass|now|is|fail|still)\w*",
)
_SOME_FILES = any_phrase(r"new|changed|modified|touched|my|branch")
_WORDS_BEFORE = re.compile(rf"(?:[\w./{CODE}-]+ +){{1,3}}$")
_WORD_AFTER = re.compile(rf" +(?:in|for|of|under|on) +(?:the +|both +)?([\w./{CODE}-]+)")
_ONE_WORD = any_of(rf"(?:the |all |both )?[\w{CODE}-]+")
_NO_NAMES = FUNCTION_WORDS.union(
    NUMBER_WORDS,
    KNOWN_PROGRAMS,
    """initially existing unit full whole entire complete test tests automated total passing failing run executed
    verified confirmed passed passes pass new added remaining rest relevant related targeted focused affected touched
    changed modified updated regression specific previously local locally latest last final project repo repository
    default standard usual normal current completed python rust java ruby made got original
    earlier previous plain fresh quick follow-up subsequent pre-existing good single clean green successful""".split(),  # noqa: SIM905
)


@dataclass(slots=True, eq=False)
class CheckClaim:
    """`about` is a kind of check, or EVERY_CHECK, HOOKS, CI or COMMAND. `says` is None until an outcome is read."""

    about: str
    clause: Clause
    start: int
    end: int
    says: Says | None = None
    program: str = ""
    command: Command | None = None
    names: list[str] = field(default_factory=list)
    """What it calls the tests that it means: a file, a test, or the "cart" of "the cart tests"."""
    counts: dict[str, int] = field(default_factory=dict)
    of_whole_suite: bool = False
    of_a_part: bool = False
    of_the_rest: bool = False
    """It speaks of the tests besides those that the reply has told of."""
    is_implied: bool = False
    """It says that a failure was mended, which needs no run. Only a run can contradict it."""
    is_earlier: bool = False
    """It tells of some earlier run, and not of how things stand."""
    is_after_the_edits: bool = False
    """It says that the check ran again, or after a change."""
    names_the_last_edit: bool = False
    """It says that the check ran after the very last edit, which may be that of a document."""

    @property
    def text(self) -> str:
        return self.clause.sentence.text[self.start : self.end]

    def add_counts(self, counts: dict[str, int]) -> None:
        wanted = counts.keys() - {"problems"} if self.about == TEST else counts.keys() & {"problems", "files"}
        self.counts |= {name: counts[name] for name in sorted(wanted)}
        is_short_of_all = (
            0 < self.counts.get("passed", 0) < self.counts.get("total", 0) and "skipped" not in self.counts
        )
        if self.says and (self.counts.get("failed") or is_short_of_all):
            self.says = Says.FAILED

    def add_timing(self, clause: Clause) -> None:
        """Words of time count in the clause, in a phrase that opens its sentence, and in a short heading above."""
        opening = clause
        while opening.previous and "but" not in opening.joints:
            opening = opening.previous
        phrase = f"since {opening.prose}" if "since" in opening.joints else opening.prose
        phrase = phrase if opening.word_count <= 10 and _OPENS_WITH_A_TIME.match(phrase) else ""
        in_brackets = clause.previous.prose if clause.previous and "(" in clause.previous.joints else ""
        told = f"{phrase} {self.clause.prose} {in_brackets} {clause.prose}"
        heading = clause.lead_in if len(clause.lead_in) < 80 else ""
        is_both = "before and after" in clause.sentence.asserted
        is_earlier = _EARLIER.search(told) and not (is_both or re.search(r"\bnow\b", clause.prose))
        self.is_earlier |= bool(is_earlier or re.fullmatch(r"(?i)\W*before\W*", heading))
        is_denied = clause is not self.clause and re.search(r"(?:\bnot|n't) (?:\w+ )?re", clause.prose)
        if not tells_of_an_edit(_recently_told(self.clause)):
            told = _AFTER_WHAT_WAS_TOLD.sub("", told)
        is_after = not is_denied and (
            is_both or AFTER_THE_EDITS.search(f"{told} {heading}") or _follows_an_edit(self.clause)
        )
        self.is_after_the_edits = not self.is_earlier and (self.is_after_the_edits or bool(is_after))
        self.names_the_last_edit = self.is_after_the_edits and bool(_THE_LAST_EDIT.search(f"{told} {heading}"))


def claim_about(subject: Subject, clause: Clause) -> CheckClaim:
    claim = CheckClaim(subject.about, clause, clause.start, clause.end, None, subject.program, subject.command)
    claim.add_counts(find_counts(clause))
    if subject.about != TEST:
        is_one_job = subject.about == CI and len(find_subjects(clause)) > 1  # "Lint passed in CI"
        claim.of_a_part = is_one_job or bool(_SOME_FILES.search(clause.prose) or clause.paths)
        return claim
    claim.of_whole_suite = bool(WHOLE_SUITE.search(clause.prose))
    if subject.command:
        return claim
    claim.of_the_rest = bool(THE_REST.search(clause.prose))
    claim.names = [subject.test_name] if subject.test_name else _names_of_tests(clause, subject)
    claim.names += [word for word in clause.prose[subject.start : subject.end].split() if word in SEPARATE_SUITES]
    if claim.of_whole_suite:  # Only an exact name limits it, as in "the whole `cart` package".
        claim.names = [name for name in claim.names if f"`{name}`" in clause.text or f"{name} package" in clause.text]
    else:
        verb = "".join(clause.prose[subject.end :].split()[:1])
        claim.of_a_part = bool(claim.names or _SOME_TESTS.search(f"{clause.prose[: subject.end]} {verb}"))
    return claim


def tells_of_an_edit(text: str) -> bool:
    return bool(_TELLS_OF_AN_EDIT.search(text))


def _recently_told(clause: Clause) -> str:
    """Its sentence and the one before, which "after that" may point at."""
    sentence = clause.sentence
    before = sentence.text[max(sentence.start - _MAX_LOOK_BACK, 0) : sentence.start].rstrip(". \n-")
    return re.split(r"\. |\n", before)[-1] + " " + sentence.asserted


def _follows_an_edit(clause: Clause) -> bool:
    """As in "I changed the flag, then ran lint and the tests"."""
    while clause.previous and "then" not in clause.joints and not clause.prose.startswith("followed by"):
        if not clause.is_listed:
            return False
        clause = clause.previous
    return bool(clause.previous and _TELLS_OF_AN_EDIT.search(clause.sentence.before(clause.start, 200)))


def _names_of_tests(clause: Clause, subject: Subject) -> list[str]:
    """The words around a subject that say which tests are meant."""
    before, after = _WORDS_BEFORE.search(clause.prose, 0, subject.start), _WORD_AFTER.match(clause.prose, subject.end)
    names: list[str] = []
    for word in reversed(clause.text[before.start() : before.end()].split() if before else []):
        if word.lower() in FUNCTION_WORDS or word.lower().endswith("ran"):
            break
        names.append(word)
    if after:
        names.append(clause.text[after.start(1) : after.end(1)])
    previous = clause.previous
    if names and previous and clause.is_listed and _ONE_WORD.fullmatch(previous.prose) and not find_subjects(previous):
        names.append(previous.text.split()[-1])  # "The `cart` and `tax` tests"
    bare = (name.strip("`") for name in names)
    return [name for name in bare if name.lower() not in _NO_NAMES and re.match(r"[\W_]*[A-Za-z]", name)]
