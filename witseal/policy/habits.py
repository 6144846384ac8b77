"""Gather the kinds of many parts into habits, each of which becomes one condition of a suggested pack."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from witseal.evidence.typed.actions import ActionKind
from witseal.policy.kinds import TOUCHING_TAGS
from witseal.policy.subcommands import Words, folder_options

# What one use of a program must not bring along with another.
GRAVE_TAGS = ("credentials", "deletes", "environment", "installs", "privilege", "pushes", "system")

_MAX_NAMES = 200  # Of one habit's hosts, paths or folders. The commonest are kept, so that no rule widens.


class HabitLimits(NamedTuple):
    """What a habit is held to, besides its name and its places."""

    risk_class: str
    is_unknown: bool
    grave_tags: tuple[str, ...]
    is_held_to_hosts: bool
    is_held_to_paths: bool


class Name(NamedTuple):
    """What is done: a program with its first arguments, a tool, or an action on a file."""

    action_type: str
    program_or_tool: str
    args: Words
    is_exact: bool


@dataclass
class Habit:
    times: int = 0
    hosts: Counter[str] = field(default_factory=Counter)
    paths: Counter[str] = field(default_factory=Counter)
    folders: Counter[str] = field(default_factory=Counter)

    def learn(self, kind: ActionKind, limits: HabitLimits) -> None:
        self.times += 1
        self.hosts.update(kind.hosts or ())
        if limits.is_held_to_paths:
            self.paths.update(kind.paths or ())
            self.folders.update(kind.folders or ())

    def places(self) -> tuple[Words, ...]:
        """Its hosts, its paths and its folders."""
        counts = (self.hosts, self.paths, self.folders)
        return tuple(tuple(sorted(name for name, _ in each.most_common(_MAX_NAMES))) for each in counts)


def limits_of(kind: ActionKind) -> HabitLimits:
    is_c3 = kind.risk_class == "C3"
    touches = kind.action_type.startswith("file_") or any(tag in kind.tags for tag in TOUCHING_TAGS)
    grave = tuple(tag for tag in GRAVE_TAGS if tag in kind.tags)
    return HabitLimits(max(kind.risk_class, "C2"), not kind.understood, grave, is_c3, is_c3 and touches)


def name_of(kind: ActionKind) -> Name:
    """An option that only says in which folder or package a command works is left out."""
    tool, args = kind.tool if kind.action_type == "tool_call" else None, kind.args or ()
    if len(args) > 2 and args[0] in folder_options(kind.program or "") and kind.understood and not kind.exact:
        args = args[2:]
    return Name(kind.action_type, kind.program or tool or "", args, bool(kind.exact))


def is_everyday(limits: HabitLimits) -> bool:
    """Whether WitSeal knows what such a part does, and that stays near the workspace."""
    return limits.risk_class == "C2" and not limits.is_unknown and set(limits.grave_tags) <= {"deletes"}
