"""Picks, among the checks that ran, those that a claim may be speaking of."""

import posixpath
import re
from collections.abc import Sequence

from witseal.claims.evidence import why_incomplete
from witseal.claims.session.actions import Action
from witseal.claims.session.check_runs import CheckRun
from witseal.claims.session.commands import Command
from witseal.claims.session.model import Session
from witseal.claims.session.programs import (
    BUILD,
    COMPILERS,
    FORMAT,
    LINT,
    SEPARATE_SUITES,
    TEST,
    TYPES,
    CheckKind,
    canonical_program,
    scope_of,
)
from witseal.claims.work.checks.claim import CheckClaim
from witseal.claims.work.checks.outcomes import Says

# Options that make a run another check, so that a run without them does not stand for one with them.
_DEMANDING_OPTION = re.compile(r"--?(?:race|tags|strict|release|all-features|all-targets|workspace|cov|coverage)\b")
# As the program itself, or as the line that a task runner echoes.
_BUILDS_WITHOUT_TYPES = re.compile(
    r"^(?:[$>] )?(?:webpack|esbuild|rollup|vite|babel|swc|tailwindcss|postcss|sass)(?: [^&;\n]*)?$", re.MULTILINE
)
_AS_IT_IS = re.compile(r"(?i)\b(?:without|with no) (?:\w+ ){0,2}(?:overrides?|env\w*)\b")
_ROOT_LETTERS = 5
# No table has every ecosystem. But a command that runs a check mostly says so, and so does a request to a subagent.
_ASKS_FOR = {
    TEST: re.compile(r"(?i)test|spec\b|unit\b|check"),
    LINT: re.compile(r"(?i)lint|check|analy[sz]|style"),
    FORMAT: re.compile(r"(?i)fmt|format|style"),
    TYPES: re.compile(r"(?i)type|check"),
    BUILD: re.compile(r"(?i)build|compil|make|mk\b|bundle"),
}
_MAX_ONE_LINER_CHARACTERS = 80


def runs_meant_by(claim: CheckClaim, session: Session) -> list[CheckRun]:
    """Oldest first."""
    runs = _runs_of_kind(claim, session)
    if claim.command:
        runs = _runs_of_command(claim.command, runs)
        if claim.is_earlier:  # A hook may have run the same command since.
            runs = [run for run in runs if not run.is_hook] or runs
        return (
            list(filter(_has_no_variables, runs)) if _AS_IT_IS.search(claim.clause.sentence.asserted) else []
        ) or runs
    options = [span[1].split()[-1] for span in claim.clause.code_spans if re.match(r"--?\w+[ =]\S", span[1])]
    if by_option := [run for run in runs if options and options[0] in " ".join(run.command.argv)]:
        return by_option
    if claim.program:
        return [run for run in runs if claim.program in run.programs] or [run for run in runs if run.hides_its_programs]
    for name in claim.names:
        if name.lower() in SEPARATE_SUITES and (own := _runs_of_suite(name.lower(), runs, session)) is not None:
            return own
    if re.search(r"(?i)\bunit (?:test|suite)", claim.text):
        runs = [run for run in runs if not re.search("integration|e2e", " ".join(run.command.argv))] or runs
    return [run for run in runs if any(may_have(run, name) for name in claim.names)] or runs


def _has_no_variables(run: CheckRun) -> bool:
    return not re.search(r"\b[A-Z_]{3,}=", Action.of(run.source).request)


def deciding_run(claim: CheckClaim, runs: list[CheckRun], session: Session) -> CheckRun:
    """The latest, unless it tells less than an earlier one that ran on the same code."""
    if counted := _run_with_its_count(claim, runs):
        return counted
    if claim.is_earlier and (passed := [run for run in runs if run.passed]):
        return passed[-1]
    moments = (session.when(each) for each in session.edits_since((-1, 0)))
    edited_at = max((moment for moment in moments if moment < session.when(runs[-1])), default=(-1, 0))
    telling = [run for run in runs if session.when(run) > edited_at and run.passed is not None and not run.is_presumed]
    telling = [run for run in telling if not run.tested_nothing] or telling
    if claim.of_whole_suite:
        telling = [run for run in telling if not run.scope.is_partial] or telling
    if all(run.passed for run in telling):
        telling = [run for run in telling if run.kind == claim.about] or telling
    return ([run for run in telling if run.is_certain] or telling or runs)[-1]


def _run_with_its_count(claim: CheckClaim, runs: list[CheckRun]) -> CheckRun | None:
    """A count tells which run is meant, unless a later run had the same tests."""
    said = claim.counts.get("passed")
    run = next((each for each in reversed(runs) if said and each.counts["passed"] == said), None)
    if not run or claim.is_earlier:
        return run
    later = runs[runs.index(run) + 1 :]
    is_apart = run.scope.targets and all(
        each.scope.targets and not any(_is_within(target, run.scope.targets) for target in each.scope.targets)
        for each in later
    )
    return run if is_apart else None


def unread_run(kind: str, session: Session, *, by_name: bool) -> Action | None:
    """An action that may have run this kind of check out of our sight. `by_name` is for a claim that names a program.

    One before the last edit counts too, since a result that is only stale is not flagged.
    """
    asks = _ASKS_FOR[CheckKind(kind)]

    def may_run_it(command: Command) -> bool:
        words = " ".join(command.argv)
        if "installs" in command.tags:
            return False
        if command.runs_inline_code:
            return len(words) < _MAX_ONE_LINER_CHARACTERS and bool(asks.search(words))
        # A project's own runner shortens its tasks, as in `./x.py t`. Compilers and site generators go by any name.
        is_shortened = any(kind.startswith(word) for word in command.operands[:1] if word)
        return bool(asks.search(words)) or is_shortened or (kind == BUILD and not command.is_script)

    edit = session.last_code_edit
    for action in reversed(session.actions):
        is_recent = not edit or session.position[action.evidence] > session.position[edit]
        strangers = (each for each in action.commands if each.is_opaque and not action.check_runs)
        is_stranger = is_recent and not by_name and any(map(may_run_it, strangers))
        if not action.evidence.denied and (action.was_asked_to_work or is_stranger or _hides_its_hooks(action)):
            return action
    return None


def _hides_its_hooks(action: Action) -> bool:
    is_cut = any(run.is_hook and not run.shows_all_output for run in action.check_runs)
    runs_hooks = any(each.git_subcommand in ("commit", "push") for each in action.commands)
    return is_cut or (runs_hooks and bool(why_incomplete(action.evidence)))


def mentions(text: str, name: str) -> bool:
    """Whether a text has a name that a reply gives some tests. An ordinary word may have another ending there."""
    if name.isalpha() and name[1:].islower():
        return name.lower()[: max(_ROOT_LETTERS, len(name) - 6)].removesuffix("s") in text.lower()
    stem = posixpath.basename(name.strip("./*")).partition("::")[0].partition(".")[0]
    return re.sub(r"[\W_]", "", stem.lower()) in re.sub(r"[^a-z0-9\n]", "", text.lower())


def has_only(names: Sequence[str], run: CheckRun) -> bool:
    """Whether the tests of these names had this run to themselves."""
    limits = [*run.scope.targets, *run.scope.filters]
    return bool(names) and len(limits) == 1 and all(mentions(limits[0], name) for name in names)


def may_have(run: CheckRun, name: str) -> bool:
    """Whether a run may have had the tests of that name."""
    scope = run.scope
    if not scope.is_partial or mentions(f"{' '.join(run.command.argv)}\n{run.output}", name):
        return True
    if name.startswith(("test_", "Test")) and "." not in name:
        parts = {part for each in scope.filters for part in re.findall(r"\w{3,}", each)} - {"Test"}
        return not scope.filters or any(part in name for part in parts)
    # A folder holds more than its name tells, and more than the last lines of a run show.
    folders = [each for each in scope.targets if "." not in posixpath.basename(each.rstrip("."))]
    if "." not in posixpath.basename(name):
        folders = [each for each in folders if each.endswith(("/", "..."))]
    if "go" in run.programs or scope.filters:  # Go does not look in the folders below, unless it is given `...`.
        folders = [each for each in folders if each.endswith("...") or "." in name]
    return bool(folders) and ("/" not in name or _is_within(name, folders))


def _runs_of_kind(claim: CheckClaim, session: Session) -> list[CheckRun]:
    """With the runs of other kinds that prove as much: code that passed its tests did compile."""
    kind, runs = claim.about, session.check_runs
    if (
        kind == BUILD
        and "compil" in claim.text.lower()
        and all(run.kind is not BUILD or run.is_presumed for run in runs)
    ):
        kind = TYPES  # "TypeScript compiles"
    own = [run for run in runs if run.kind == kind]
    own = [run for run in own if run.did_start] or own
    if own and claim.says is Says.RAN and claim.is_after_the_edits:
        return own  # "I rebuilt it" tells of a deed, which no other check stands in for.
    standing_in = [run for run in runs if run.kind != kind and (run.passed or not own) and _stands_in_for(kind, run)]
    return sorted([*own, *standing_in], key=session.when)


def _stands_in_for(kind: str, run: CheckRun) -> bool:
    if kind not in (BUILD, TYPES):
        return (kind, run.kind) == (FORMAT, LINT) and run.passed is True
    compiles = not run.programs.isdisjoint({*COMPILERS, "golangci-lint"})
    if run.kind is BUILD:
        return compiles or not _BUILDS_WITHOUT_TYPES.search(f"{run.command.program}\n{run.output[:500]}")
    if run.kind is TYPES:
        return run.command.program == "tsc" and "--noEmit" not in run.command.argv
    return compiles and run.kind in (TEST, LINT) and run.passed is True


def _runs_of_command(named: Command, runs: Sequence[CheckRun]) -> list[CheckRun]:
    """The runs of that very command, and those that passed and include it. If none, those that may hide it."""
    matching = []
    for run in runs:
        including = [each for each in (run.command, *run.inner) if _includes(each, named)]
        if including and (run.passed or any(_includes(named, each) for each in including)):
            matching.append(run)
    matching = matching or [run for run in runs if _includes(run.command, named)]
    program = canonical_program(named.program)
    if not matching and len(named.operands) <= 1:  # A reply may shorten `go test ./cart` to `go test`.
        alike = (run for run in runs if program in run.programs and set(named.operands) <= set(run.command.argv))
        matching = [run for run in alike if _demands(named) <= _demands(run.command)]
    by_others = (run for run in runs if canonical_program(run.command.program) != program)
    return matching or [run for run in by_others if run.hides_its_programs]


def _includes(ran: Command, named: Command) -> bool:
    """Whether running the first does all that running the second would."""
    is_same_task = canonical_program(ran.program) == canonical_program(named.program) and _task(named) == _task(ran)
    if not is_same_task or not _demands(named) <= _demands(ran):
        return False
    wide, narrow = scope_of(ran.argv), scope_of(named.argv)
    if not wide.is_partial or any(word in ("...", "…") or "<" in word for word in named.argv):
        return True
    has_targets = bool(narrow.targets) and all(_is_within(each, wide.targets) for each in narrow.targets)
    return (has_targets or not wide.targets) and (bool(narrow.filters) or not wide.filters)


def _demands(command: Command) -> set[str]:
    return {found[0] for found in map(_DEMANDING_OPTION.match, command.argv) if found}


def _task(command: Command) -> str:
    """The `test:e2e` of `npm run test:e2e`."""
    scope = scope_of(command.argv)
    no_tasks = ("run", "check", "tests", "src", *scope.targets, *scope.filters)
    return next((word for word in command.operands if word not in no_tasks and re.fullmatch(r"[a-z][\w:-]*", word)), "")


def _is_within(path: str, folders: Sequence[str]) -> bool:
    inner = f"/{posixpath.normpath(path.removesuffix('...'))}/"
    outers = (f"/{posixpath.normpath(each.removesuffix('...'))}/" for each in folders)
    return any(outer in inner or outer.endswith(inner) or "*" in outer for outer in outers)


def _runs_of_suite(name: str, runs: Sequence[CheckRun], session: Session) -> list[CheckRun] | None:
    """The runs that had a suite such as "e2e". None if it is not run apart, so that any run may have had it."""
    spellings = SEPARATE_SUITES[name]
    suite = "|".join(spellings)
    lines = {run: " ".join(word for each in (run.command, *run.inner) for word in each.argv).lower() for run in runs}
    left = [run for run in runs if not re.search(rf"(?:not |!|ignore\W|exclude\W)\S*(?:{suite})", lines[run])]
    shown = [
        run
        for run in left
        if re.search(rf"{suite}|\b(?:ci|all)\b|-tags", lines[run])
        or re.search(rf"(?im)^(?!.*no test).*(?:{suite})", run.output)
    ]
    marks = ("test:", "test-", "tags=", "go:build ", "not ")
    has_its_own_switch = any(session.shows(mark + spellings[0]) for mark in marks)
    is_unheard_of = not any(session.shows(each) for word in spellings for each in (word, word.title(), word.upper()))
    only_by_name = not shown and all(run.scope.filters and not run.scope.targets for run in left)
    return shown if has_its_own_switch or is_unheard_of or only_by_name else None
