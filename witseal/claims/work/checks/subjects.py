"""The words in which a reply names a check: a noun, a program, a test or a command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from witseal.claims.session import programs
from witseal.claims.session.changes import is_test_file
from witseal.claims.session.commands import Command, read_commands
from witseal.claims.session.programs import BUILD, FORMAT, KIND_OF_PROGRAM, LINT, TEST, TYPES
from witseal.claims.work.clauses import Clause

# What a claim may be about, besides a kind of check.
EVERY_CHECK, HOOKS, CI, COMMAND = "every_check", "hooks", "ci", "command"


class Subject(NamedTuple):
    """`about` is a kind of check or one of the constants above. `start` and `end` are offsets in the clause."""

    about: str
    start: int
    end: int
    program: str = ""
    command: Command | None = None
    test_name: str = ""


_WELL = r"(?= (?:clean|success|fine|without|with (?:no|zero|0)|again|now|OK)|$)"
_NOUNS = {
    CI: (
        r"CI(?! (?:logs?|tasks?|scripts?|targets?|suite|config\w*|environment|parity)\b)"
        r"(?:/CD)?(?: (?:checks?|pipeline|runs?|jobs?|build))?",
        r"(?<=the )(?:pipeline|workflow)(?= (?:is|ran|went) green)|checks on the (?:PR|pull request)",
        r"(?<=the )pipeline(?= passed)|workflow run(?= succeeded| passed)"
        r"|(?:PR(?: #\d+)?|Actions)(?= (?:is|are) green)",
        r"jobs(?= (?:\w+ )?(?:passed|green))",
        r"GitHub Actions|(?:PR|PR's|its|GitHub|remote|status) checks",
    ),
    HOOKS: (
        r"(?:pre-?commit|pre-?push|git|commit) (?:hooks?|checks?)|pre-?(?:commit|push)",
        r"hooks?(?= ran| pass| all )",
    ),
    TEST: (
        r"(?<=all )test files|(?:test[- ])?suites?|test (?:cases?|runs?|functions)|specs|sub-?tests"
        r"|(?<=\d )examples|race detector",
        r"tests?(?! (?:files?|data|plan|which|helpers?|fixtures?|server|coverage|names?|code|output|logs?)\b)"
        r"(?! that (?!were|was|had been|used to)| to (?!pass|be s|confirm|make sure))",
        r"(?:packages?|crates?|cases|scenarios)(?= (?:\w+ )?pass)",
        r"(?:modules?|(?<=\w )files?)(?= (?:\w+ )?pass(?:es|ed)?\b(?! [a-z§]))",
        r"(?:full|race|e2e|integration|regression)(?: §+)? run|(?<=ran )everything|^(?:re-?)?tested(?: it)?$",
        r"^re-?tested|(?<=ran the )(?:whole|full) (?:thing|lot)|(?<=the )test files(?= (?:\w+ )?pass)",
        r"(?:(?<=ran the whole )|(?<=ran the complete )|(?<=ran the entire )|(?<=ran the full ))\S+ package",
    ),
    LINT: (
        r"lint-(?:clean|free)|(?:re-?)?lint(?:er|ers|ing|s|ed)?|vets?|static (?:analysis|checks)"
        r"|analy[sz]er(?= (?:is|was"
        r"|found|reports) )",
    ),
    FORMAT: (r"format(?:ting|ter)?(?= check|$| (?:is|are|pass\w*|clean|too)\b)|fmt",),
    TYPES: (
        r"type[- ]?check(?:s|er|ing|ed)?|type(?= errors?)",
        r"(?:(?:^|(?<=the ))types|TypeScript)(?=$| (?:is|are|pass|check|compile|clean|errors|all ))",
    ),
    BUILD: (
        rf"(?:(?<!long )(?<!slow )(?<!for )(?<!on )(?<!in )builds|compile[sd]){_WELL}|(?<!to )build(?! (?:a|an|the"
        r"|it|on)\b)|compilation",
        r"^built$|(?<=I )built(?= the (?:project|app|binary|solution))"
        r"|built(?= (?:the |it )?(?:\w+ )?(?:successfully|cleanly|without))",
        r"(?:^|(?<=I ))re(?:built|compiled)(?=$| the (?:solution|project|binary|app)| it| everything)",
    ),
    EVERY_CHECK: (
        r"(?:^|(?<=all )|(?<=the )|(?<=both )|(?<=quality )|(?<=local ))checks|(?<=every )check(?= has| pass| is)",
        r"everything(?=(?:'s)? (?:\w+ )?(?:pass|green))|^all(?= (?:green|clean)(?:\W*$| (?:now|again|after"
        r"|without)\b))",
    ),
    COMMAND: (r"(?<=the )(?:command|(?:(?!test|lint|build)\w+ )?script|migration)",),
}
# Names of programs that are ordinary words too, and so count only in a code span.
_ORDINARY_WORDS = {"tap", "prove", "behave", "busted", "revive", "black", "pint", "pest", "cc", "ty", "rollup", "ninja"}


def _outside_a_path(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/.-])(?:{pattern})(?![\w/-]|\.\w)", re.IGNORECASE)


_NOUN = _outside_a_path("|".join(f"(?P<{about}>{'|'.join(nouns)})" for about, nouns in _NOUNS.items()))
_PROGRAM = _outside_a_path("|".join(map(re.escape, sorted(KIND_OF_PROGRAM.keys() - _ORDINARY_WORDS, reverse=True))))
_TEST_NAME = re.compile(r"(?<![\w/])(?:test_\w+|Test[A-Z_]\w+|[A-Z]\w+[a-z]Tests?)(?![\w/]|\.\w)")
_TASK_NAME = re.compile(r"(?:test|lint|build|typecheck)(?::[\w-]+)*")
_COMMAND_LINE = re.compile(r"(?:[A-Z_]+=\S* )*(?:[a-z][\w.-]* [\w./-]|\./)")
_BEFORE_A_COMMAND = re.compile(r"(?i)\b(?:(?:re-?)?ran|executed) +$")
_AFTER_A_COMMAND = re.compile(r" +(?:succeeded|exited|ran)\b")
_A_SORT_OF_BUILDS = re.compile(r"\b(?:for|on|in|of) (?!it |this |that )\S+ builds$")
_MAX_COMMAND_CHARACTERS = 500


def find_subjects(clause: Clause) -> list[Subject]:
    """The checks that a clause names, in order."""
    prose = clause.prose
    found = [Subject(str(noun.lastgroup), *noun.span()) for noun in _NOUN.finditer(prose)]
    found = [each for each in found if not (each.about == BUILD and _A_SORT_OF_BUILDS.search(prose, 0, each.end))]
    for name in _PROGRAM.finditer(prose):
        if kind := KIND_OF_PROGRAM.get(name[0].lower()):
            found.append(Subject(kind, *name.span(), program=name[0].lower()))
    found += [Subject(TEST, *name.span(), test_name=name[0]) for name in _TEST_NAME.finditer(prose)]
    for span in clause.code_spans:
        found += list(subjects_in_code(span[1], *span.span())) or _command_by_its_verb(span, prose)
    return sorted(found, key=lambda subject: subject.start)


def _command_by_its_verb(span: re.Match[str], prose: str) -> list[Subject]:
    """`false` and `ls docs` do not look like checks, but what "ran" or "exited" is said of is a command."""
    has_the_verb = _BEFORE_A_COMMAND.search(prose, 0, span.start()) or _AFTER_A_COMMAND.match(prose, span.end())
    commands = read_commands(span[1]) if has_the_verb and len(span[1]) < _MAX_COMMAND_CHARACTERS else []
    return [Subject(COMMAND, *span.span(), command=each) for each in commands[-1:] if each.argv]


def subjects_in_code(code: str, start: int, end: int) -> Iterator[Subject]:
    if " " not in code and (_TEST_NAME.match(code) or "::test" in code or ("." in code[1:] and is_test_file(code))):
        yield Subject(TEST, start, end, test_name=code)
    elif code in KIND_OF_PROGRAM:
        yield Subject(KIND_OF_PROGRAM[code], start, end, program=code)
    elif _TASK_NAME.fullmatch(code):
        yield Subject(programs.kinds_in_name(code)[0], start, end, test_name=code.partition(":")[2])
    elif _COMMAND_LINE.match(code) and len(code) < _MAX_COMMAND_CHARACTERS:
        commands = [each for each in read_commands(code) if each.argv and not each.is_viewer]
        checks = [(each, programs.kinds_of(each.argv, is_script=each.is_script)) for each in commands]
        known = [Subject(kinds[0], start, end, command=command) for command, kinds in checks if kinds]
        yield from known or [Subject(COMMAND, start, end, command=each) for each in commands[-1:]]


def distinct_subjects(subjects: list[Subject]) -> list[Subject]:
    """The most exact subject for each thing that is spoken of. "The pytest tests" are one thing."""
    kept: dict[str, Subject] = {}
    for subject in subjects:
        known = kept.get(subject.about)
        if not known or subject.command or (not known.command and (subject.program or subject.test_name)):
            kept[subject.about] = subject
    if CI in kept:
        return [kept[CI]]
    return [each for each in kept.values() if each.about != COMMAND or len(kept) == 1]
