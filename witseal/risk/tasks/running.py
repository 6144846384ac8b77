"""A task in the form that every format is read into, and the walk through it and the tasks that it needs."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os.path import dirname
from typing import NamedTuple

from witseal.risk.calls import Call
from witseal.risk.secret_names import is_secret_variable
from witseal.risk.tasks.definitions import defined_in
from witseal.risk.values import MAX_VALUE_CHARACTERS, UNSEEN, Stream, Unknown, blurred, unknown

MAX_TASKS = 200  # For one command.
_TEMPLATE = r"\{\{-?\s*+(.{0,200}?)\s{0,80}+-?\}\}"  # The bounds keep a long run of spaces from being read often.


class Needs(NamedTuple):
    """A step that runs another task."""

    name: str
    arguments: tuple[str, ...] = ()


@dataclass
class Task:
    """Each step is a shell line, an argv or another task. `arguments` are a line's `$@`."""

    path: str
    name: str
    steps: Sequence[str | list[str] | Needs]
    arguments: Sequence[str] = ()
    folder: str = ""  # Where it runs, from the folder of `path`.
    variables: Mapping[str, object] = field(default_factory=dict)


Finder = Callable[[Needs], list[Task]]


def run_tasks(call: Call, wanted: Iterable[Needs], find: Finder) -> bool:
    """Judge the tasks and all that they need, each once. Returns whether any of them is defined."""
    seen, outputs = set[Needs](), list[Stream]()
    steps: list[Needs | tuple[Task, str | list[str]]] = [*reversed([*wanted])]
    is_defined = False
    while steps:
        step = steps.pop()
        call.judge.spend(0.2)
        if not isinstance(step, Needs):
            outputs.append(_run_step(call, *step))
        elif isinstance(step.name, Unknown):
            call.add("unknown", "runs a task whose name cannot be known in advance")
        elif len(seen) >= MAX_TASKS:
            call.add("hidden", f"runs more than {MAX_TASKS} tasks")
        elif step not in seen:
            tasks = find(step)
            seen.update([step] if tasks else [])
            is_defined |= bool(tasks)
            # A task that starts its runner again for the same task is already being judged.
            for task in (task for task in tasks[::-1] if (task.path, task.name) not in call.judge.definitions):
                steps += (each if isinstance(each, Needs) else (task, each) for each in reversed(task.steps))
    call.output = blurred([call.output, *outputs])
    return is_defined


def _run_step(call: Call, task: Task, step: str | list[str]) -> Stream:
    inner = call.trial()
    inner.findings, inner.cwd, inner.scope = call.findings, dirname(task.path), call.scope.copy()
    inner.name = call.name
    if task.folder:
        inner.change_folder(unknown(task.folder) if set(task.folder) & set("${") else task.folder)
    for name, value in task.variables.items():
        is_plain = isinstance(value, str) and not set(value) & set("${") and not is_secret_variable(name)
        inner.scope.set(name, str(value) if is_plain else unknown(f"${name}"))
        inner.scope.exported |= {name}
    call.judge.spend(len(task.variables) / 20)
    with defined_in(inner, task.path, task.name):
        if isinstance(step, str):
            inner.run_line(step, list(task.arguments))
        else:
            inner.run([*step])
    return inner.output if inner.output.secrets else UNSEEN


def with_arguments(line: str, arguments: Sequence[str]) -> str:
    """The line with the task's arguments added to its end, as most runners do."""
    return f'{line.rstrip()} "$@"' if arguments else line


def reference(text: str) -> Needs:
    """`NAME ARGUMENT...` as a step."""
    try:
        name, *arguments = shlex.split(text) or [""]
    except ValueError:
        return Needs(unknown(text))
    return Needs(name, tuple(arguments))


def filled_in(text: str, value_of: Callable[[str], str | None]) -> str:
    """Replace each `{{ EXPRESSION }}`. One without a value becomes a shell variable that nobody has set."""
    room = MAX_VALUE_CHARACTERS

    def value(found: re.Match[str]) -> str:
        nonlocal room
        name = re.sub(r"\W+", "_", found[1]).strip("_")
        known = None if room <= 0 or is_secret_variable(name) else value_of(found[1])
        room -= len(known or "")
        return f"${{{name if name.isidentifier() else 'template'}}}" if known is None else known

    return re.sub(_TEMPLATE, value, text) if "{{" in text else text
