"""Which checks an action ran, over what, and with what result.

A check is found in two ways: by its command, and by its output. The second way sees through task runners, scripts and
git hooks, which echo the programs that they start or pass on those programs' summaries.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from witseal.claims.evidence import Evidence, why_incomplete
from witseal.claims.session import programs
from witseal.claims.session.commands import Command, read_commands
from witseal.claims.session.output import last_line, line_at
from witseal.claims.session.programs import BUILD, TEST, TYPES, CheckKind, Scope
from witseal.claims.session.summaries import Summary, read_summaries, without_runner_prefix
from witseal.claims.verdicts import DIRECT, INFERRED, Finding, Verdict

_ECHOED_COMMAND = re.compile(r"^(?:\S+ ){0,2}?[$>+] ([a-z.][^\n]{1,300})$|^([a-z][\w.-]+ [^\n]{1,300})$", re.MULTILINE)
_MAX_ECHOED_COMMANDS = 30
_HOOK_STEP = re.compile(r"^([\w ():/-]{2,60}?)\.{3,}(Passed|Failed)$|^ *+(?:✔️?|(🥊)) +([\w:-]+)(?: \([\d.]+ s|$)", re.M)
_FAILED_TASK = re.compile(
    r'error: script "([\w:-]+)" exited|\[([\w:-]+)\] ERROR task failed|make(?:\[\d+\])?: \*\*\* \[(?:\S+ )?([\w-]+)\]'
    r"|Lifecycle script `([\w:-]+)` failed|[Rr]ecipe `([\w-]+)` failed|Failed to run task \"([\w:-]+)\""
)
_DID_NOT_START = re.compile(
    r"command not found|unrecognized (?:subcommand|arguments)|unknown (?:command|flag|option)|Script not found"
    r"|Missing script|No rule to make target|No module named '?(?:pytest|mypy|ruff)|Failed to spawn|: not found",
    re.IGNORECASE,
)
_FOUND_NOTHING = re.compile(
    r"(?i)no tests? (?:ran|found|files found)|(?:directory|file) not found|matched no packages|did not match any test"
)
_KILLED = (124, 130, 137, 143)
_DIAGNOSTIC = re.compile(
    r"^[ \t]*+(?:[Ee]rror(?:\[\w+\])?:|ERROR\b|panic:|npm (?:ERR!|error)|Traceback \(most|vet: "
    r"|[\w./-]+\.\w{1,5}:\d+:\d+: (?!warning|note))",
    re.MULTILINE,
)
_FAILING_TEST = re.compile(
    r"^[ \t]*+(?:FAIL|--- FAIL|ERROR |not ok|\(fail\)|[✗✘×●✕] |rspec \./|Failed |\[  FAILED|\d+\) ).*"
    r"|^.{0,200} FAILED\b.*",
    re.MULTILINE,
)
_LISTED_PASS = re.compile(
    r"^([ \t]*+)(?:--- PASS|ok \d|[✓✔] |\(pass\)|.{0,200} PASSED\b|test \S+ \.\.\. ok)", re.MULTILINE
)
_ECHOED_EXIT_CODE = re.compile(r"^.{0,30}\b(?:exit|rc|status)[\w ]{0,8}[:= ] ?(\d{1,3})\W{0,5}$", re.IGNORECASE | re.M)
_LINE_LIMIT = re.compile(r"\| *(?:head|tail)(?: +-n? *(\d{1,6}))?")
_RUNS_HOOKS = frozenset({"commit", "push", "merge", "rebase"})


@dataclass(slots=True, eq=False)
class CheckRun:
    """One run of one kind of check."""

    source: Evidence
    kind: CheckKind
    command: Command
    """The command that ran it: the check itself, a task, or the git command whose hook it was."""
    output: str
    passed: bool | None = None
    is_certain: bool = False
    """Its result is that of an exit code or a summary, and not a guess from other output."""
    line: str | None = None
    """The line of output that best shows the result."""
    summaries: list[Summary] = field(default_factory=list)
    inner: list[Command] = field(default_factory=list)
    """The commands of this kind that the task or hook echoed."""
    is_presumed: bool = False
    """It may not have run here: a task such as `make check` does not say, or a program only showed a log."""
    did_start: bool = True
    is_cut: bool = False
    """`head` or `tail` may have dropped some of its output."""

    @property
    def is_hook(self) -> bool:
        return self.command.git_subcommand in _RUNS_HOOKS

    @property
    def scope(self) -> Scope:
        return Scope() if self.is_hook or self.command.is_viewer else programs.scope_of(self.command.argv)

    @property
    def programs(self) -> set[str]:
        """Every program that is seen to have taken part."""
        words = [word for each in (self.command, *self.inner) for word in each.argv[:3]]
        words += [
            programs.STARTED_BY.get((each.program, *each.operands)[:2], "") for each in (self.command, *self.inner)
        ]
        return {*map(programs.canonical_program, words), *(each.program for each in self.summaries)} - {""}

    @property
    def hides_its_programs(self) -> bool:
        """Whether it is a task, script or hook that did not say all that it started."""
        is_indirect = programs.canonical_program(self.command.program) in programs.TASK_RUNNERS
        is_indirect = is_indirect or self.is_hook or self.command.is_script or self.command.is_viewer
        names_a_compiler = self.shows_all_output and any(each.program in programs.COMPILERS for each in self.inner)
        names_a_check = any(each.program in programs.KIND_OF_PROGRAM for each in self.inner)
        return is_indirect and not (names_a_check or names_a_compiler)

    @property
    def counts(self) -> Counter[str]:
        """The counts of all its summaries together."""
        total: Counter[str] = Counter()
        for summary in self.summaries:
            total.update(summary.counts)
        return total

    @property
    def shows_all_output(self) -> bool:
        pipe = self.command.piped_into
        return not (self.is_cut or set(pipe) - {"tee", "cat", "head", "tail"} or why_incomplete(self.source))

    @property
    def tested_nothing(self) -> bool:
        """Whether it failed for a reason that says nothing of the code: it was stopped, or was given a wrong name."""
        source = self.source
        if self.passed is not False or self.counts["failed"] or self.counts["problems"]:
            return False
        is_stopped = source.denied or source.exit_code in _KILLED or (source.error and source.exit_code is None)
        return bool(is_stopped or _FOUND_NOTHING.search(self.output))

    @property
    def failing_lines(self) -> list[str]:
        return _FAILING_TEST.findall(self.output) if self.passed is False else []

    @property
    def listed_passes(self) -> set[int]:
        """How many tests a verbose run lists as passed: with its subtests, without them, and those alone."""
        indents = _LISTED_PASS.findall(self.output)
        return {len(indents), indents.count(""), len(indents) - indents.count("")} - {0}

    def finding(self, verdict: Verdict, what: str, confidence: float | None = None) -> Finding:
        """A verdict that rests on this run. `what` follows its name in the reason."""
        return Finding(
            verdict, confidence or (DIRECT if self.is_certain else INFERRED), f"{self} {what}", self.source, self.line
        )

    def __str__(self) -> str:
        return f"the hook of `git {self.command.git_subcommand}`" if self.is_hook else str(self.command)


def read_check_runs(source: Evidence, line: str, commands: Sequence[Command], output: str) -> list[CheckRun]:
    """The checks that a shell line ran, in order."""
    acting = [each for each in commands if each.argv and not each.is_viewer]
    runs = [
        CheckRun(source, kind, command, output)
        for command in acting
        for kind in programs.kinds_of(command.argv, is_script=command.is_script)
    ]
    hosts = [each for each in acting if _may_start_checks(each)]
    if not runs and not hosts:
        return []
    summaries = read_summaries(output) + list(_step_results(output))
    echoed = _echoed_commands(output, with_bare_lines=any(each.program in ("make", "just") for each in hosts))
    for kind in CheckKind:
        inner = [each for each in echoed if kind in programs.kinds_of(each.argv)]
        own = [each for each in summaries if each.kind is kind]
        if hosts and (inner or own) and not any(run.kind is kind for run in runs):
            host = _likeliest_host(hosts)
            is_known = host.git_subcommand or host.is_script or host.program in programs.KNOWN_PROGRAMS
            runs.append(CheckRun(source, kind, host, output, is_presumed=not is_known))
        alike = [run for run in runs if run.kind is kind]
        for run in alike:
            run.inner = inner if run.command in hosts else []
            run.summaries = _summaries_of(run, alike, own)
    for command in hosts:
        if programs.is_umbrella(command.argv, is_script=command.is_script) and not _HOOK_STEP.search(output):
            unseen = [kind for kind in CheckKind if not any(run.kind is kind for run in runs)]
            # Tests are never silent, so a task that names its other steps and no tests ran none.
            unseen = [kind for kind in unseen if kind is not TEST or not echoed or command.piped_into]
            runs += [CheckRun(source, kind, command, output, is_presumed=True) for kind in unseen]
    for run in runs:
        run.is_cut = _may_be_cut(run, line)
        _decide(run, runs, line)
    return _without_unreached(sorted(runs, key=lambda run: run.command.step))


def read_logged_runs(source: Evidence, reader: Command, output: str) -> list[CheckRun]:
    """The checks whose summaries stand in a log, or in the result of a tool. `reader` stands in for their command."""
    summaries = read_summaries(output)
    kinds = dict.fromkeys(each.kind for each in summaries)
    runs = [
        CheckRun(source, kind, reader, output, summaries=[s for s in summaries if s.kind is kind]) for kind in kinds
    ]
    for run in runs:
        _decide(run, runs, "")
    return runs


def _may_start_checks(command: Command) -> bool:
    is_task = programs.canonical_program(command.program) in programs.TASK_RUNNERS and "installs" not in command.tags
    is_unknown = not command.is_understood and command.program not in programs.KNOWN_PROGRAMS
    return is_task or is_unknown or command.is_script or command.git_subcommand in _RUNS_HOOKS


def _likeliest_host(hosts: list[Command]) -> Command:
    """A command that is known to run some other check is the least likely."""
    return min(hosts, key=lambda each: (bool(programs.kinds_of(each.argv)), not each.is_understood))


def _echoed_commands(output: str, *, with_bare_lines: bool) -> list[Command]:
    """npm, bun and others mark the commands that they start with `$` or `>`. make prints them bare."""
    lines = (marked or (bare if with_bare_lines else "") for marked, bare in _ECHOED_COMMAND.findall(output))
    known = [line for line in dict.fromkeys(lines) if not programs.KNOWN_PROGRAMS.isdisjoint(line.split()[:4])]
    return [command for line in known[:_MAX_ECHOED_COMMANDS] for command in read_commands(without_runner_prefix(line))]


def _step_results(output: str) -> Iterator[Summary]:
    """What hook managers and task runners say of their steps, which are known only by name."""
    steps = [
        (match[1] or match[4], match[2] != "Failed" and not match[3], match) for match in _HOOK_STEP.finditer(output)
    ]
    if "rror" in output or "RROR" in output or "ailed" in output:
        steps += [(match[match.lastindex or 0], False, match) for match in _FAILED_TASK.finditer(output)]
    for name, passed, match in steps:
        for kind in programs.kinds_in_name(name):
            program = next((word for word in name.lower().split() if word in programs.KIND_OF_PROGRAM), "")
            yield Summary(kind, program, passed, Counter(), line_at(output, match.start()))


def _summaries_of(run: CheckRun, alike: list[CheckRun], summaries: list[Summary]) -> list[Summary]:
    """Its share of the summaries of its kind, where one line ran several such checks."""
    if len(alike) == 1:
        return summaries
    if len(alike) == len(counted := [each for each in summaries if each.counts]):
        return [counted[alike.index(run)]]
    others = {each.command.program for each in alike} - {run.command.program}
    return [each for each in summaries if each.program not in others]


def _decide(run: CheckRun, runs: list[CheckRun], line: str) -> None:
    """Set the result of a run: by its exit code where that speaks for it, else by what it printed."""
    failures = [each for each in run.summaries if not each.passed]
    counted = [each for each in run.summaries if each.counts["total"]]
    shown = [each for each in failures if each.counts] or failures or counted or run.summaries
    run.line = shown[-1].line if shown else last_line(run.output)
    others = [each for each in runs if each.command is not run.command]
    exit_says = run.command.succeeded
    if exit_says is None and "$?" in line and not others and not run.command.piped_into:
        exit_says = code[1] == "0" if (code := _ECHOED_EXIT_CODE.search(run.output)) else None
    if run.source.denied or (run.source.unfinished and not run.summaries):
        run.passed, run.is_certain = (False, True) if run.source.denied else (None, False)
    elif exit_says:
        # A script may swallow an exit code, so the last count of tests outranks it.
        run.passed, run.is_certain = not counted or counted[-1].passed, True
    elif failures:
        twins = [each for each in others if each.kind is run.kind and each.summaries == run.summaries]
        run.passed, run.is_certain = False, not twins
    elif not run.summaries and not run.is_hook and len(run.output) < 1_000 and _DID_NOT_START.search(run.output):
        run.passed, run.did_start, run.is_certain = False, False, bool(exit_says is False)
    elif exit_says is False and _is_alone_in_its_command(run, runs):
        run.passed, run.is_certain = False, not counted
    elif run.summaries:
        hides_failures = (
            run.kind is TEST
            and not counted
            and (run.command.is_filtered or (run.is_cut and "head" in run.command.piped_into))
        )
        run.passed, run.is_certain = True, not hides_failures
    elif not others and not run.is_hook and not run.is_presumed and (found := _DIAGNOSTIC.search(run.output)):
        if run.kind is not TEST or "Traceback" in found[0]:  # Tests that pass log errors too.
            run.passed, run.line = False, line_at(run.output, found.start())
    elif run.kind is not TEST and exit_says is None and _was_silent(run):
        run.passed = True


def _may_be_cut(run: CheckRun, line: str) -> bool:
    limits = [int(number or 10) for number in _LINE_LIMIT.findall(line)] or [0]
    return not {"head", "tail"}.isdisjoint(run.command.piped_into) and run.output.strip("\n").count("\n") + 3 >= min(
        limits
    )


def _is_alone_in_its_command(run: CheckRun, runs: list[CheckRun]) -> bool:
    """Whether its command's failure can only be its own."""
    if run.is_hook or run.is_presumed:
        return False
    siblings = [each for each in runs if each.command is run.command and each is not run]
    is_named = run.kind in programs.kinds_of(run.command.argv, is_script=run.command.is_script)
    blamed = [each for each in siblings if any(not summary.passed for summary in each.summaries)]
    if is_named and run.kind is BUILD:  # A type error that stops a build is that build's failure too.
        blamed = [each for each in blamed if each.kind is not TYPES]
    return (is_named or not siblings) and (not blamed or (run.kind is TEST and not run.summaries))


def _was_silent(run: CheckRun) -> bool:
    """Compilers and most linters print nothing when all is well."""
    command, source = run.command, run.source
    has_ended = source.exit_code is not None or source.reported_success
    is_audible = has_ended and not (command.is_filtered or command.is_redirected or why_incomplete(source))
    return is_audible and all(line.startswith(("$ ", "> ")) for line in run.output.split("\n") if line.strip())


def _without_unreached(runs: list[CheckRun]) -> list[CheckRun]:
    """In `lint && test`, the tests never start once lint has failed."""
    failed_at = next((run.command.step for run in runs if run.passed is False and run.source.exit_code), None)
    return [run for run in runs if failed_at is None or run.command.step <= failed_at or run.summaries]
