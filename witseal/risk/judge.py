"""The state of one classification, as the line walker and the handlers see it.

A command can hold a line and a line holds commands, so both sides need to start the other. They do so through this
protocol, which `classifier.Classifier` implements.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

from witseal.evidence.typed.actions import Part
from witseal.paths import within
from witseal.risk.places import Places
from witseal.risk.results import Findings, lone_part
from witseal.risk.scope import Scope
from witseal.risk.values import NO_SECRETS, Secrets, Stream, matches

MAX_DEPTH = 32
MAX_STEPS = 10_000  # A step is a command, a path, 20 arguments or 200 characters read.


class OutOfBudget(Exception):
    """The action is past a limit. What was found until then still counts."""


class FolderChange(NamedTuple):
    path: str
    is_remote: bool
    is_made: bool  # Otherwise it was removed.


class Judge(Protocol):
    """Collects the parts of one action, within a budget of work."""

    places: Places
    parts: list[Part]
    line: str | None  # The shell line, if the action is `sh -c LINE`.
    files: dict[str, Stream]  # What the line has written, so that a script that it writes and then runs is seen.
    secret_files: dict[str, Secrets]  # The files that the line has put secrets into.
    readers: list[tuple[Part, Secrets]]  # The parts that have read or fetched secrets.
    shown: Secrets  # Those that reach the agent by another way than the line's output.
    changed: set[str]  # The files and folders that the line has written to.
    built: set[str]  # The programs that it has compiled.
    definitions: list[tuple[str, str]]  # The files, each with its task, that the present command was read from.
    folders: list[FolderChange]  # The folders that the line has made or removed, in order.
    downstream: list[list[str]]  # The words of the later commands in the pipeline, which the output passes through.
    ignores_errors: bool  # `set -e` does not act within a command whose result is tested.
    depth: int
    steps: float

    def run(self, argv: list[str], scope: Scope, stdin: Stream) -> Stream:
        """Judge one command, and return what it prints."""

    def run_line(self, line: str, scope: Scope, stdin: Stream) -> Stream:
        """Judge a shell line, and return what it prints."""

    def trial(self) -> Judge:
        """A judge with no parts yet, for text that may not be a command. It starts with the budget used so far."""

    def cannot_read(self, why: str) -> None:
        self.parts.append(lone_part(3, f"The command cannot be read in full: {why}.", "hidden-code", understood=False))

    def note_reader(self, part: Part, findings: Findings) -> Part:
        if findings.secrets or findings.fetched:
            self.readers.append((part, findings.secrets | findings.fetched))
        return part

    def adopt(self, found: list[tuple[Part, Part]], cwd: str | None) -> None:
        """Add the parts that were read from a definition. Each is given as it was found, and as it is recorded."""
        recorded = {id(old): new for old, new in found}
        self.readers = [(recorded.get(id(part), part), secrets) for part, secrets in self.readers]
        self.parts += recorded.values()

    def keep_secrets(self, real: str, secrets: Secrets) -> None:
        if secrets:
            self.secret_files[real] = self.secret_files.get(real, NO_SECRETS) | secrets

    def secrets_kept_at(self, real: str) -> Secrets:
        """The secrets that the line has put into a file, into a folder, or into what a wildcard matches."""
        self.spend(len(self.secret_files) / 20)
        kept = self.secret_files.items()
        return NO_SECRETS.union(
            *(held for path, held in kept if within(path, real) or within(real, path) or matches(real, path))
        )

    def spend(self, steps: float = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OutOfBudget(f"it takes more than {MAX_STEPS:,} steps")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise OutOfBudget(f"it nests more than {MAX_DEPTH} deep")
