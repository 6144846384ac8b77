"""Whether a `Match` holds for one part of an action."""

from dataclasses import dataclass
from typing import Self

from witseal.evidence.typed.actions import Part, Stake
from witseal.policy.regex import is_found
from witseal.policy.schema import Match
from witseal.recorded.escaping import map_strings
from witseal.text import normalized_text

Argv = tuple[str, ...]

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin")


@dataclass(slots=True, eq=False)
class Subject:
    """A part of an action, with who asked for it and where.

    A command can be read in several ways. `/usr/bin/git` is certainly git. `./git` possibly is, which is enough to
    restrict it but not to allow it.
    """

    part: Part
    agent: str
    workspace: str | None
    certain_argvs: tuple[Argv, ...]
    possible_argvs: tuple[Argv, ...]
    stake: Stake | None = None
    # In Unicode's NFC, unless all is ASCII. An accent can be written in two ways, which on macOS name the same file.
    normalized: "Subject | None" = None

    @classmethod
    def of(cls, part: Part, agent: str, workspace: str | None, stake: Stake | None = None) -> Self:
        subject = cls(part, agent, workspace, *_readings(part), stake)
        texts = (agent, workspace or "", part.path or "", part.tool or "", *(part.argv or ()), *(part.paths or ()))
        if not "".join(texts).isascii():
            part = map_strings(part, normalized_text)
            subject.normalized = cls(
                part, normalized_text(agent), map_strings(workspace, normalized_text), *_readings(part), stake
            )
        return subject


def targets_of(part: Part) -> tuple[str, ...]:
    """The files that a part acts on, whether it is a file action or a command."""
    return (part.path,) if part.path is not None else part.paths or ()


def certain_program(part: Part) -> str:
    """A command's first word, without its folder if that is one of the system's."""
    return _readings(part)[0][-1][0]


def matches(match: Match, subject: Subject, *, restricts: bool) -> bool:
    """`restricts` says that a match makes the decision stricter. A doubtful case then counts as a match."""
    if subject.normalized is None or not restricts:
        return _holds(match, subject, restricts)
    return all(
        _holds(each, subject, restricts)
        or (not each.inner_matches and _holds(map_strings(each, normalized_text), subject.normalized, restricts))
        for each in match.conditions.values()
    )


def _holds(match: Match, subject: Subject, restricts: bool) -> bool:
    return (
        _facts_hold(match, subject.part, restricts)
        and _stake_holds(match, subject.stake)
        and _command_holds(match, subject.possible_argvs if restricts else subject.certain_argvs)
        and _names_hold(match, subject, restricts)
        and (match.all_of is None or all(matches(each, subject, restricts=restricts) for each in match.all_of))
        and (match.any_of is None or any(matches(each, subject, restricts=restricts) for each in match.any_of))
        and (match.negated is None or not matches(match.negated, subject, restricts=not restricts))
    )


def _facts_hold(match: Match, part: Part, restricts: bool) -> bool:
    """The conditions on what the classifier found."""
    return (
        (match.risk_class is None or match.risk_class == part.risk_class)
        and (match.risk_class_in is None or part.risk_class in match.risk_class_in)
        and (match.tag is None or match.tag in part.tags)
        and (match.tag_in is None or any(tag in part.tags for tag in match.tag_in))
        and (match.understood is None or match.understood == part.understood)
        and (
            match.action_type in (None, part.action_type)
            or (match.action_type == "tool_call" and _tool_of(part, restricts) is not None)
        )
    )


def _stake_holds(match: Match, stake: Stake | None) -> bool:
    """The conditions on what the part would lose. None holds for a part that was not looked at."""
    work = stake and stake.unsaved_work
    return (
        (match.unsaved_work is None or match.unsaved_work == work)
        and (match.unsaved_work_in is None or work in match.unsaved_work_in)
        and (match.snapshot_covers is None or match.snapshot_covers == (stake and stake.snapshot_covers))
    )


def _command_holds(match: Match, argvs: tuple[Argv, ...]) -> bool:
    """The conditions on a command. Each may be met by a different reading of it."""
    prefix, executable, command = match.args_prefix, match.executable_matches, match.command_matches
    return (
        (match.program is None or any(argv[0] == match.program for argv in argvs))
        and (match.program_in is None or any(argv[0] in match.program_in for argv in argvs))
        and (prefix is None or any(argv[1 : len(prefix) + 1] == prefix for argv in argvs))
        and (executable is None or any(is_found(executable, argv[0]) for argv in argvs))
        and (command is None or any(is_found(command, " ".join(argv)) for argv in argvs))
    )


def _names_hold(match: Match, subject: Subject, restricts: bool) -> bool:
    """The conditions on the names of files and hosts, the tool, the agent and the workspace."""
    part = subject.part
    return (
        (match.path_matches is None or is_found(match.path_matches, part.path))
        and (match.target_matches is None or _found_in(match.target_matches, targets_of(part), restricts))
        and (match.host_matches is None or _found_in(match.host_matches, part.hosts or (), restricts))
        and (match.tool_matches is None or is_found(match.tool_matches, _tool_of(part, restricts)))
        and (match.agent_matches is None or is_found(match.agent_matches, subject.agent))
        and (match.workspace_matches is None or is_found(match.workspace_matches, subject.workspace))
    )


def _found_in(pattern: str, names: tuple[str, ...], restricts: bool) -> bool:
    """One of its paths or hosts is enough to restrict a part. To allow it, all must match."""
    return bool(names) and (any if restricts else all)(is_found(pattern, name) for name in names)


def _tool_of(part: Part, restricts: bool) -> str | None:
    """Allowing a tool allows the files that it is given, unless they are credentials or WitSeal's own."""
    is_guarded = part.path is not None and ("credentials" in part.tags or "evidence" in part.tags)
    return None if is_guarded and not restricts else part.tool


def _readings(part: Part) -> tuple[tuple[Argv, ...], tuple[Argv, ...]]:
    """The certain and the possible argvs of a part. The first of each is the one that was given."""
    if not (argv := part.argv):
        return (), ()
    folder, slash, name = argv[0].rpartition("/")
    possible = (argv, (name, *argv[1:])) if slash else (argv,)
    certain = possible if folder in _SYSTEM_FOLDERS else (argv,)
    if skipped := part.global_options:  # They must not hide a subcommand from a rule that restricts it.
        plain = (word for index, word in enumerate(argv) if index and index not in skipped)
        return certain, (*possible, (name, *plain))
    return certain, possible
