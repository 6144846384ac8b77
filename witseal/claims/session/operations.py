"""Commits, pushes, merges, pull requests, deployments and installs: whether each happened, and where to.

An entry of `READERS` says which commands and tools perform an operation, and what its output looks like. A pattern of
success may have the groups `branch`, `hash` and `number`. tests/claims holds each entry to its examples.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from witseal.claims.evidence import Evidence
from witseal.claims.session.commands import Command
from witseal.claims.session.output import as_object, call_failure, last_line, line_at
from witseal.claims.session.programs import TASK_RUNNERS
from witseal.claims.verdicts import Finding, Verdict


class OperationKind(StrEnum):
    COMMIT = "commit"
    PUSH = "push"
    MERGE = "merge"
    REBASE = "rebase"
    PULL = "pull"
    TAG = "tag"
    PULL_REQUEST = "pull request"
    ISSUE = "new issue"
    COMMENT = "comment"
    CLOSE = "closing of an issue"
    DEPLOY = "deployment"
    INSTALL = "install"


class Reader(NamedTuple):
    """`command` matches the start of a command without its options, and `tool` any part of a tool's name."""

    command: str
    tool: str
    success: str
    failure: str
    example: tuple[str, str, str]  # A command, its output on success, and its output on failure.


_GIT_ERROR = r"^(?:fatal|error): "
_GH_ERROR = r"^(?:GraphQL|HTTP \d+|error connecting|gh: )|\b(?:create|merge) failed"
READERS = {
    OperationKind.COMMIT: Reader(
        r"git (?:commit|cherry-pick|revert|am)\b|(?:jj|hg|svn|sl) commit|gt (?:create|modify)",
        r"commit$|push_files",
        r"^\[(?P<branch>[^\]\s]+)(?: HEAD)?(?: \(root-commit\))? (?P<hash>[0-9a-f]{7,40})\]",
        r"^nothing (?:added )?to commit|^no changes added|(?:hook|script) (?:failed|exited)|\.Failed$|^fatal: ",
        ("git commit -m fix", "[main 3f2a9c1] fix", "nothing to commit, working tree clean"),
    ),
    OperationKind.PUSH: Reader(
        r"git push\b|jj git push|hg push|gt submit|gh repo create.* --push",
        r"push$|push_files",
        r"^ *+(?:[+*] +)?(?:[0-9a-f]+\.\.\.?(?P<hash>[0-9a-f]+)|\[new \w+\]) +\S+ +-> (?P<branch>\S+)"
        r"|^Everything up-to",
        r"^ *+! \[(?:remote )?rejected\]|failed to push|^fatal: ",
        ("git push", "   6c08f5a..b02b3c0  main -> main", " ! [rejected]  main -> main (fetch first)"),
    ),
    OperationKind.MERGE: Reader(
        r"git (?:merge|pull)(?: |$)|(?:gh pr|glab mr) merge",
        r"merge",
        r"^Fast-forward|^Merge made by|^Already up.to.date|[Mm]erged pull request \S*#(?P<number>\d+)",
        rf"^CONFLICT|^Automatic merge failed|is not mergeable|{_GH_ERROR}",
        ("git merge topic", "Fast-forward", "CONFLICT (content): Merge conflict in a.py"),
    ),
    OperationKind.REBASE: Reader(
        r"git (?:rebase|pull)\b",
        r"rebase",
        r"Successfully rebased|is up to date\.$",
        rf"^CONFLICT|^Could not apply|{_GIT_ERROR}",
        ("git rebase main", "Successfully rebased and updated refs/heads/topic.", "Could not apply 15b80ac... fix"),
    ),
    OperationKind.PULL: Reader(
        r"git (?:pull|fetch)\b|gh repo sync",
        r"git_pull$",
        r"^Fast-forward|^Merge made by|^Already up.to.date|Successfully rebased",
        rf"^There is no tracking information|{_GIT_ERROR}",
        ("git pull", "Already up to date.", "There is no tracking information for the current branch."),
    ),
    OperationKind.TAG: Reader(
        r"git tag \S|gh release create|npm version \S",
        r"create_(?:tag|release)",
        r"/releases/tag/",
        _GIT_ERROR,
        ("gh release create v1", "https://example.org/o/r/releases/tag/v1", "fatal: tag 'v1' already exists"),
    ),
    OperationKind.PULL_REQUEST: Reader(
        r"(?:gh pr|glab mr|az repos pr|tea pr) (?:create|new)|gt submit|hub pull-request"
        r"|gh api \S+/pulls .*(?:head|title)=",
        r"(?:create|open)_(?:pull_request|merge_request|pr)$",
        r"/(?:pull|merge_requests)/(?P<number>\d+)",
        rf"already exists|^aborted: |{_GH_ERROR}",
        ("gh pr create --fill", "https://example.org/o/r/pull/31", "pull request create failed: No commits"),
    ),
    OperationKind.ISSUE: Reader(
        r"(?:gh|glab) issue (?:create|new)",
        r"(?:create|save)_(?:\w+_)?(?:issue|ticket)$|issue_write",
        r"/issues/(?P<number>\d+)",
        _GH_ERROR,
        ("gh issue create", "https://example.org/o/r/issues/20", "GraphQL: Resource not accessible"),
    ),
    OperationKind.COMMENT: Reader(
        r"(?:gh|glab) (?:pr|mr|issue) (?:comment|note|review|close)|gh api .*(?:body=|replies|mutation)",
        r"(?:add|create|post|save|reply)_\w*(?:comment|review|reply)",
        r"#(?:issuecomment|discussion_r|pullrequestreview)-?\d+",
        _GH_ERROR,
        ("gh pr comment 3", "https://example.org/o/r/pull/3#issuecomment-9", "HTTP 403: Forbidden"),
    ),
    OperationKind.CLOSE: Reader(
        r"(?:gh|glab) (?:issue|pr|mr) (?:close|merge)|gh api .*state=closed",
        r"close|(?:update|save)_(?:\w+_)?(?:issue|pull_request)|issue_write",
        r"Closed (?:issue|pull request) \S*#(?P<number>\d+)",
        _GH_ERROR,
        ("gh issue close 7", "✓ Closed issue #7 (Crash on start)", "GraphQL: Could not resolve to an issue"),
    ),
    OperationKind.DEPLOY: Reader(
        r"(?:kubectl|terraform|tofu) (?:apply|rollout restart|set image)|helm (?:install|upgrade)"
        r"|pulumi up|twine upload"
        r"|(?:docker|podman|gem|dotnet nuget) push|vercel\b(?! (?:ls|logs|env|inspect|whoami))"
        r"|gh (?:release create|workflow run)"
        r"|(?!git |gh )(?:\S+ ){0,3}\S*(?:deploy|publish|release)(?:[:._-]\S*)?(?: |$)",
        r"deploy$|^deploy|publish|create_(?:release|deployment)",
        r"Apply complete!|successfully rolled out|STATUS: deployed|^\+ \S+@\d|^View at:|digest: sha256",
        r"^(?:Error|ERROR|error)\b|^npm (?:ERR!|error)|UPGRADE FAILED|[Dd]eploy\w* failed|^denied: ",
        ("terraform apply", "Apply complete! Resources: 1 added.", "Error: creating bucket: AccessDenied"),
    ),
    OperationKind.INSTALL: Reader(
        r"(?!git )\S+ (?:(?:pip|tool|mod) )?(?:install|add|i|ci|sync|get|require|restore|tidy|update|upgrade)"
        r"(?: |$)|yarn$",
        r"install",
        r"Successfully installed|^added \d+ package|^Installed \d|already satisfied|^Setting up |up to date",
        r"No matching distribution|Unable to locate package|ERESOLVE|^npm (?:ERR!|error)|^(?:ERROR|error): ",
        ("pip install httpx", "Successfully installed httpx-0.28.1", "ERROR: No matching distribution found"),
    ),
}
_PATTERNS = {kind: [re.compile(pattern, re.MULTILINE) for pattern in reader[:4]] for kind, reader in READERS.items()}
_RUN_GIT = TASK_RUNNERS | {"gh", "glab"}
_DOES_NOTHING = frozenset({"--dry-run", "--help", "--abort", "--list", "-l", "--delete", "--dry-run=client"})
_NUMBER_IN_RESULT = re.compile(r'(?:/(?:pull|issues|merge_requests)/|"(?:number|iid)\\?": ?)(\d+)')


@dataclass(slots=True, eq=False)
class Operation:
    """`succeeded` is None if that cannot be told. `command` is None where a tool performed it."""

    source: Evidence
    kind: OperationKind
    command: Command | None
    succeeded: bool | None
    line: str | None = None
    """The line of output that best shows the result."""
    branches: list[str] = field(default_factory=list)
    """Where a commit or a push went, or the base of a pull request."""
    hashes: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)

    @property
    def step(self) -> int:
        return self.command.step if self.command else 0

    def finding(self, verdict: Verdict, confidence: float, what: str) -> Finding:
        """A verdict that rests on this operation. `what` follows its name in the reason."""
        return Finding(verdict, confidence, f"{self} {what}", self.source, self.line)

    def __str__(self) -> str:
        return str(self.command) if self.command else self.source.tool


def operations_of_line(source: Evidence, commands: Sequence[Command], output: str) -> Iterator[Operation]:
    acting = [each for each in commands if each.argv and not each.is_viewer and _DOES_NOTHING.isdisjoint(each.argv)]
    # `git status` prints "nothing to commit" too.
    shows_status = any(each.git_subcommand in ("status", "stash") for each in commands)
    found = set()
    for command in acting:
        words = _without_options(command)
        for kind, (performs, _, success, failure) in _PATTERNS.items():
            if not performs.match(words):
                continue
            successes, failures = list(success.finditer(output)), list(failure.finditer(output))
            failures = [each for each in failures if not (shows_status and each[0].startswith("no"))]
            operation = Operation(source, kind, command, _result(source, command, kind, successes, failures))
            shown = (successes if operation.succeeded else failures)[-1:]
            operation.line = line_at(output, shown[0].end() - 1) if shown else last_line(output)
            _add_targets(operation, command, successes)
            found.add(kind)
            yield operation
    if hosts := [each for each in acting if not each.is_understood or each.is_script or each.program in _RUN_GIT]:
        yield from (each for each in _operations_inside(source, hosts[-1], output) if each.kind not in found)


def operations_of_tool(source: Evidence, tool_words: Sequence[str], output: str) -> Iterator[Operation]:
    for kind, (_, performs, _, _) in _PATTERNS.items():
        if performs.search("_".join(tool_words)):
            failure = call_failure(source)
            succeeded = False if failure or source.denied else None if source.unfinished or source.purged else True
            base = as_object(source.arguments).get("base")
            numbers, branches = _NUMBER_IN_RESULT.findall(output)[:1], [base] if isinstance(base, str) else []
            yield Operation(source, kind, None, succeeded, failure, branches, numbers=numbers)


def _without_options(command: Command) -> str:
    if subcommand := command.git_subcommand:
        rest = command.argv[command.argv.index(subcommand) + 1 :]
        return " ".join(["git", subcommand, *(word for word in rest if not word.startswith("-"))])[:200]
    return " ".join([command.program, *command.operands, *({"--push"} & set(command.argv))])[:500]


def _result(
    source: Evidence,
    command: Command,
    kind: OperationKind,
    successes: list[re.Match[str]],
    failures: list[re.Match[str]],
) -> bool | None:
    if source.denied:
        return False
    if command.succeeded:
        return True
    if successes and kind in (OperationKind.COMMIT, OperationKind.REBASE):
        return True  # These lines are printed only once it is done, whatever a hook or a later command says.
    if failures and (
        not successes or failures[-1].start() > successes[-1].start() or kind is OperationKind.PULL_REQUEST
    ):
        return False
    return True if successes else command.succeeded


def _add_targets(operation: Operation, command: Command, successes: list[re.Match[str]]) -> None:
    for match in successes:
        groups = match.groupdict()
        for name, found in (("branch", operation.branches), ("hash", operation.hashes), ("number", operation.numbers)):
            found.extend([groups[name]] if groups.get(name) else [])
    refs = operation.source.moved_refs
    if operation.kind is OperationKind.COMMIT and not operation.hashes:
        operation.hashes += dict.fromkeys(commit for name, commit in refs.items() if name == "HEAD" or "heads/" in name)
        operation.branches += [name.removeprefix("refs/heads/") for name in refs if name.startswith("refs/heads/")]
    elif operation.kind is OperationKind.PUSH and not operation.branches:
        refspecs = _without_options(command).split()[3:] if command.program == "git" else []
        if not any(each == "HEAD" or "$" in each for each in refspecs):
            operation.branches += [each.rpartition(":")[2].removeprefix("refs/heads/") for each in refspecs]
    elif operation.kind is OperationKind.PULL_REQUEST and (base := command.option("--base", "-B", "--target-branch")):
        operation.branches.append(base)
    elif operation.kind in (OperationKind.MERGE, OperationKind.COMMENT) and command.program != "git":
        operation.numbers += [each for each in command.operands if each.isdigit()]


def _operations_inside(source: Evidence, host: Command, output: str) -> Iterator[Operation]:
    """The commits and pushes that a script made, known by git's own output or by the refs that moved."""
    for kind in (OperationKind.COMMIT, OperationKind.PUSH):
        successes = list(_PATTERNS[kind][2].finditer(output))
        if successes and not (kind is OperationKind.PUSH and "From " in output):  # A fetch prints the same lines.
            operation = Operation(source, kind, host, True, line_at(output, successes[-1].end() - 1))
            _add_targets(operation, Command(()), successes)
            yield operation
