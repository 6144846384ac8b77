"""Finds and reads the files that define tasks, and records what they run as parts of the action."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os.path import basename, dirname
from typing import Any, TypeVar

from msgspec.structs import replace

from witseal.evidence.typed.actions import Part
from witseal.jsonc import blank_comments, blank_trailing_commas
from witseal.paths import within
from witseal.risk.calls import Call
from witseal.risk.paths import resolved
from witseal.risk.places import guarded
from witseal.risk.project_files import NotRead
from witseal.risk.values import matches
from witseal.text import parse_toml as parse_bounded_toml
from witseal.words import word_set

MAX_NESTED_DEFINITIONS = 8
_MAX_FOLDERS_UP = 16
_CHANGING_GIT = word_set("checkout switch pull merge rebase reset restore stash apply am cherry-pick revert")
_UNPACKERS = ("patch", "apply_patch", "unzip", "tar")

Parsed = TypeVar("Parsed")


def load(call: Call, path: str, parse: Callable[[str], Parsed]) -> Parsed | None:
    """A file as it will be when the command runs. None if it is missing. Raises NotRead.

    If the line changes it first, the command is marked as not understood.
    """
    judge = call.judge
    real = None if call.scope.remote else resolved(path, call.cwd, judge.places)
    if real is None:
        return None
    judge.spend(1 + len(judge.changed) / 20)
    if any(matches(changed, real) for changed in judge.changed):
        content = judge.files.get(real)
        if content is not None and content.text is not None:
            call.add("unknown", f"takes its tasks from {basename(real)}, which this line writes")
            return parse(content.text)
        effect = "downloaded" if content is not None and content.downloaded else "hidden"
        call.add(effect, f"runs what {basename(real)} says, which this line changes first")
    if guarded(real, judge.places) in ("keys", "credentials", "secrets"):
        return None
    parsed = judge.places.files.load(real, parse)
    if parsed is not None and _may_be_changed(call, real):
        call.add("unknown", f"runs what {basename(real)} says, which this line may change first")
    return parsed


def _may_be_changed(call: Call, real: str) -> bool:
    """Whether an earlier command writes files that it does not name, or may write this one."""
    judge, name = call.judge, basename(real)
    if any(within(real, changed) for changed in judge.changed):
        return True
    judge.spend(len(judge.parts) / 50)
    return any(_may_change(part, name) for part in judge.parts)


def _may_change(part: Part, name: str) -> bool:
    words = (part.argv or ())[1:]
    if part.program == "git":
        starts_a_branch = words[-2:-1] in (("-b",), ("-c",))
        return part.risk_class > "C1" and not _CHANGING_GIT.isdisjoint(words[:4]) and not starts_a_branch
    if part.program in _UNPACKERS:
        return "writes" in part.tags and not part.paths
    if words[:2] == ("pkg", "set"):
        return name == "package.json"
    is_code = not part.understood and not part.defined_in
    return is_code and any(name in word for word in words)


def folders_up(call: Call, start: str | None) -> Iterator[str]:
    """`start` and the folders above it, as far as a task runner looks for its file."""
    for _ in range(_MAX_FOLDERS_UP):
        if not start or start == "/" or call.scope.remote:
            return
        yield start
        start = dirname(start)


def nearest(call: Call, names: Sequence[str], parse: Callable[[str], Parsed]) -> tuple[str, Parsed] | None:
    """The path and content of the first of these files, in the command's folder or above it."""
    for folder in folders_up(call, call.cwd):
        if found := first_in(call, folder, names, parse):
            return found
    return None


def first_in(
    call: Call, folder: str, names: Sequence[str], parse: Callable[[str], Parsed]
) -> tuple[str, Parsed] | None:
    for name in names:
        path = name if name.startswith("/") else f"{folder}/{name}"
        # Most candidates are missing, and resolving a path costs more than asking that.
        is_there = call.judge.changed or call.judge.places.files.is_file(path)
        if is_there and (parsed := load(call, path, parse)) is not None:
            return path, parsed
    return None


@contextmanager
def reading(call: Call) -> Iterator[None]:
    """Turn a definition that cannot be used into a finding."""
    try:
        yield
    except NotRead as error:
        call.add("unknown", f"runs a task whose definition WitSeal has not read, since {error}")


@contextmanager
def defined_in(call: Call, path: str, task: str = "", *, is_a_script: bool = False) -> Iterator[None]:
    """The commands that are judged within come from this file. Their reasons will say so."""
    judge = call.judge
    if len(judge.definitions) >= MAX_NESTED_DEFINITIONS:
        call.add("hidden", f"runs scripts and tasks that nest more than {MAX_NESTED_DEFINITIONS} deep")
        raise NotRead("it lies too deep")
    workspace, position = judge.places.workspace, len(judge.parts)
    shown = path[len(workspace) + 1 :] if workspace and within(path, workspace) else path
    judge.definitions.append((path, task))
    try:
        yield
    finally:
        judge.definitions.pop()
        origin = f"In {shown}, task {task[:80]}" if task and not is_a_script else f"In {shown}"
        found = [(part, _with_origin(part, path, origin)) for part in judge.parts[position:] if _matters(part)]
        del judge.parts[position:]
        judge.adopt(found, call.cwd)
        call.findings.understood &= all(part.understood for part, _ in found)


def _matters(part: Part) -> bool:
    """A script's `echo`, `cd` and `test` would crowd out the parts that a rule or a reader looks for."""
    return bool(part.risk_class != "C0" or part.tags or part.paths or part.path or not part.understood)


def _with_origin(part: Part, path: str, origin: str) -> Part:
    if part.defined_in:
        return part
    return replace(part, defined_in=path, reasons=tuple(f"{origin}: {reason}" for reason in part.reasons))


def parse_json(text: str) -> dict[str, Any]:
    """Deno and Bun allow comments and trailing commas."""
    try:
        return table(json.loads(blank_trailing_commas(blank_comments(text))))
    except (ValueError, RecursionError) as error:
        raise NotRead("it is not valid JSON") from error


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return parse_bounded_toml(text)
    except ValueError as error:
        raise NotRead("it is not valid TOML") from error


def parse_yaml(text: str) -> dict[str, Any]:
    import yaml

    try:
        # This loader builds only strings, lists and mappings, and does not expand merges, which can multiply.
        return table(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise NotRead("it is not valid YAML") from error


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]
