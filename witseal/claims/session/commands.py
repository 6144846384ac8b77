"""The commands of a shell line, and which of them its exit code speaks for.

The exit code of a line is that of its last command. So in `pytest | tail`, `pytest || true` and `pytest; echo done`
it says nothing of pytest, and in `make && pytest` a failure says nothing of make.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from witseal import shell
from witseal.claims.evidence import Evidence
from witseal.claims.session.output import as_object
from witseal.claims.session.programs import KNOWN_PROGRAMS
from witseal.risk import Places, classify_line
from witseal.shell import syntax

# The classifier is asked only for programs, arguments and the ends of paths, so no real machine is described.
_WORKSPACE = "/-"
_PLACES = Places(
    cwd=_WORKSPACE,
    home="/~",
    workspace=_WORKSPACE,
    data_dir="/~/.witseal",
    temp_dirs=(),
    install_dirs=(),
    resolve=posixpath.normpath,
)
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
_MAX_SHELL_NESTING = 4
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|php|perl|tsx|ts-node|Rscript|pwsh|\w{0,2}sh")
_INLINE_CODE_FLAGS = frozenset({"-c", "-e", "-p", "-r", "-", "--eval"})
_ALWAYS_SUCCEED = frozenset({"cd", "echo", "printf", "export", "set", "source", ".", "true", "sleep", "unset"})
# They show what is already there, so a test summary in their output is not that of a run of theirs.
_VIEWERS = _ALWAYS_SUCCEED | frozenset(
    """cat head tail less more nl grep egrep rg ag ls tree wc pwd which stat file du df diff sort uniq cut tr jq awk
    column date ps test [ basename dirname realpath readlink xxd sed find fd""".split()  # noqa: SIM905
)
_MAKES_A_VIEWER_ACT = re.compile(r"-[a-zA-Z]*i[\w.]*$|--in-place|-exec|-delete")
_GIT_VIEWERS = frozenset({"status", "diff", "log", "show", "grep", "blame", "ls-files", "rev-parse", "merge-base"})
_WRAPPED = KNOWN_PROGRAMS | {"git", "gh", "cat", "grep", "ls", "find"}
_FILE_UTILITIES = frozenset({"cp", "mv", "rm", "ln", "mkdir", "rmdir", "touch", "chmod", "tee", "sed", "curl", "wget"})
_DROP_LINES = frozenset({"grep", "egrep", "rg", "awk", "sed", "wc", "jq"})


@dataclass(slots=True, frozen=True, eq=False)
class Command:
    """One command of a line, without wrappers such as `uv run` and `python -m`."""

    argv: tuple[str, ...]
    step: int = 0
    """Its place in the line."""
    succeeded: bool | None = None
    """None unless the line's exit code settles it."""
    piped_into: tuple[str, ...] = ()
    is_redirected: bool = False
    """Its output went to a file, or it ran in the background."""
    tags: frozenset[str] = frozenset()
    """What the risk classifier says that it does: `writes`, `deletes`, `installs` and so on."""
    paths: tuple[str, ...] = ()
    is_understood: bool = True
    is_script: bool = False
    """It runs a file of the project, whose code we cannot see."""
    is_viewer: bool = False

    @property
    def program(self) -> str:
        return self.argv[0] if self.argv else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.argv[1:] if not word.startswith("-")]

    @property
    def git_subcommand(self) -> str:
        """Empty for any other program."""
        words = (word for before, word in pairwise(self.argv) if before not in ("-C", "-c"))
        return next((word for word in words if not word.startswith("-")), "") if self.program == "git" else ""

    @property
    def runs_inline_code(self) -> bool:
        """As `python -c CODE` does, and an interpreter that reads a here-document."""
        return bool(_INTERPRETER.fullmatch(self.program)) and not self.is_script

    @property
    def is_opaque(self) -> bool:
        """Whether it may run or relay work that we have no reader for, as a script or a terminal multiplexer does."""
        is_familiar = self.program in _WRAPPED or self.program in _FILE_UTILITIES or not self.argv
        return not self.is_viewer and (self.is_script or not self.is_understood or not is_familiar)

    @property
    def is_filtered(self) -> bool:
        """Whether a later stage of its pipeline picks lines out of its output."""
        return not _DROP_LINES.isdisjoint(self.piped_into)

    def option(self, *names: str) -> str | None:
        """The value of the first of these options that it has."""
        for word, following in pairwise((*self.argv, "")):
            name, equals, value = word.partition("=")
            if name in names:
                return value if equals else following
        return None

    def __str__(self) -> str:
        return "`" + " ".join(self.argv).partition("\n")[0][:80] + "`"


def shell_line(evidence: Evidence) -> str | None:
    """The line that an action ran, or None if it is no shell command."""
    given = evidence.arguments
    if named := as_object(given):
        if "path" in named:
            return None  # An editor's {"command": "create", "path": ...}
        given = named.get("command", named.get("cmd"))
    elif evidence.tool.lower() not in {"shell", "exec", "terminal", *_SHELLS}:
        return None
    if isinstance(given, list | tuple) and all(isinstance(word, str) for word in given):
        return _script_of(list(given)) or shlex.join(given)
    return given if isinstance(given, str) else None


def read_commands(line: str, succeeded: bool | None = None) -> list[Command]:
    """The commands of a line, in order. `succeeded` is what its exit code says, if that is known."""
    try:
        stages = list(_stages(shell.parse(line), succeeded, "pipefail" in line, nesting=0))
    except shell.Unreadable:
        return [Command((line,), is_understood=False, is_script=True)]
    commands = (command for stage, placed in stages for command in _unwrap(stage, placed))
    return [replace(command, step=step) for step, command in enumerate(commands)]


def _stages(
    script: list[syntax.Pipeline], succeeded: bool | None, pipefail: bool, nesting: int
) -> Iterator[tuple[syntax.Command, Command]]:
    """Each simple command, with a `Command` that holds what its place in the line tells."""
    last_chain = max((number for number, step in enumerate(script) if step.after != "&&"), default=0)
    may_fail = [step for step in script[last_chain:] if not _always_succeeds(step)]
    for number, step in enumerate(script):
        is_last_chain = number >= last_chain and not step.background and not step.negated
        for place, stage in enumerate(step.stages):
            outcome = None
            if is_last_chain and (pipefail or stage is step.stages[-1]):
                if succeeded and step.after != "||":
                    outcome = True
                elif succeeded is False and may_fail[-1:] == [step] and (not pipefail or place == 0):
                    outcome = False
            piped_into = tuple(map(_program_of, step.stages[place + 1 :]))
            if isinstance(stage, syntax.Block):
                inner = [(body, outcome if stage.kind in ("group", "subshell") else None) for body in stage.bodies]
            elif nesting < _MAX_SHELL_NESTING and (code := _script_of(list(map(_literal, stage.words)))):
                inner = [(shell.parse(code), outcome)]
            else:
                is_redirected = step.background or bool(_output_files(stage))
                yield stage, Command((), succeeded=outcome, piped_into=piped_into, is_redirected=is_redirected)
                continue
            for body, result in inner:
                for each, placed in _stages(body, result, pipefail, nesting + 1):
                    yield each, replace(placed, piped_into=placed.piped_into + piped_into)


def _unwrap(stage: syntax.Command, placed: Command) -> Iterator[Command]:
    words = tuple(map(_literal, stage.words))
    files = _output_files(stage)
    if not files and _is_viewer(plain := replace(placed, argv=words)):
        yield replace(plain, is_viewer=True)  # Most commands are these, and the classifier is slow.
        return
    for part in classify_line(" ".join([*(word.written for word in stage.words), *files]), _PLACES).parts:
        argv = tuple(part.argv or ())
        paths = tuple(path.removeprefix(f"{_WORKSPACE}/") for path in filter(None, part.paths or [part.path or ""]))
        if not part.understood and (inner := _wrapped_program(argv)):
            yield from _unwrap(syntax.Command(words=[_word(each) for each in inner]), placed)
            continue
        is_inline = not _INLINE_CODE_FLAGS.isdisjoint(argv[1:2]) or len(argv) == 1
        is_interpreted = bool(argv and _INTERPRETER.fullmatch(posixpath.basename(argv[0]))) and not is_inline
        is_script = is_interpreted or (bool(argv) and "/" in argv[0] and not part.understood)
        command = replace(placed, argv=_without_interpreter(argv), tags=frozenset(part.tags), paths=paths)
        yield replace(command, is_understood=part.understood, is_script=is_script, is_viewer=_is_viewer(command))


def _is_viewer(command: Command) -> bool:
    if command.program in ("sed", "find", "fd") and any(map(_MAKES_A_VIEWER_ACT.match, command.argv)):
        return False
    return command.argv[-1:] == ("--help",) or command.program in _VIEWERS or command.git_subcommand in _GIT_VIEWERS


def _wrapped_program(argv: tuple[str, ...]) -> tuple[str, ...]:
    """What an unknown wrapper runs: the `git push` of `mywrapper git push`, or of `secrets run -- git push`."""
    if not argv or argv[0] in _WRAPPED or _INTERPRETER.fullmatch(argv[0]):
        return ()
    starts = [argv.index("--") + 1] if "--" in argv else [1, 2]
    return next((argv[start:] for start in starts if _WRAPPED.intersection(argv[start : start + 1])), ())


def _without_interpreter(argv: tuple[str, ...]) -> tuple[str, ...]:
    """`python -m pytest` is pytest, and `bash test.sh` is test.sh."""
    if not argv:
        return argv
    program = posixpath.basename(argv[0])
    if re.fullmatch(r"python[\d.]*|coverage", program) and "-m" in argv[1:-1]:
        return argv[argv.index("-m") + 1 :]
    if _INTERPRETER.fullmatch(program) and argv[1:] and not argv[1].startswith("-"):
        return (posixpath.basename(argv[1]), *argv[2:])
    return (program, *argv[1:])


def _literal(word: syntax.Word) -> str:
    return "".join(piece.value if isinstance(piece, syntax.Text) else piece.written for piece in word.pieces)


def _word(text: str) -> syntax.Word:
    return syntax.Word([syntax.Text(text, quoted=True)], shlex.quote(text))


def _program_of(stage: syntax.Command | syntax.Block) -> str:
    return _literal(stage.words[0]) if isinstance(stage, syntax.Command) and stage.words else ""


def _always_succeeds(step: syntax.Pipeline) -> bool:
    first = step.stages[0]
    return len(step.stages) == 1 and not first.redirects and _program_of(first) in _ALWAYS_SUCCEED


def _script_of(words: list[str]) -> str | None:
    """The code that `sh -c CODE` runs."""
    is_shell = len(words) > 2 and posixpath.basename(words[0]) in _SHELLS
    return words[2] if is_shell and words[1].startswith("-") and words[1].endswith("c") else None


def _output_files(command: syntax.Command) -> list[str]:
    """The redirects that send its standard output to a file, as they are written."""
    return [
        f"{each.operator}{each.target.written}"
        for each in command.redirects
        if ">" in each.operator and each.descriptor in ("", "1") and not each.operator.endswith("&")
    ]
