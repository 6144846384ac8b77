"""Tasks that are listed in a table: those of Python's runners, Composer, Deno and cargo-make."""

from collections.abc import Callable, Sequence
from typing import Any

from witseal.risk.calls import Call
from witseal.risk.tasks.definitions import listed, nearest, parse_json, parse_toml, reading, strings, table
from witseal.risk.tasks.running import Needs, Task, reference, run_tasks, with_arguments
from witseal.risk.values import unknown

Step = str | list[str] | Needs

# runner: the files that may hold its tasks, each with the keys that lead to them
_TABLES: dict[str, tuple[tuple[str, ...], ...]] = {
    "poe": (("pyproject.toml", "tool", "poe", "tasks"), ("poe_tasks.toml", "tasks")),
    "task": (("pyproject.toml", "tool", "taskipy", "tasks"),),
    "pdm": (("pyproject.toml", "tool", "pdm", "scripts"),),
    "rye": (("pyproject.toml", "tool", "rye", "scripts"),),
    "pixi": (("pixi.toml", "tasks"), ("pyproject.toml", "tool", "pixi", "tasks")),
    "pipenv": (("Pipfile", "scripts"),),
    "hatch": (("hatch.toml", "envs"), ("pyproject.toml", "tool", "hatch", "envs")),
    "composer": (("composer.json", "scripts"),),
    "deno": (("deno.json", "tasks"), ("deno.jsonc", "tasks"), ("package.json", "scripts")),
    "cargo": (("Makefile.toml", "tasks"),),
    "makers": (("Makefile.toml", "tasks"),),
}
# What comes before and after a task, by its name.
_HOOKS = {"pdm": ("pre_", "post_"), "task": ("pre_", "post_"), "composer": ("pre-", "post-")}
_NEEDS = ("deps", "depends-on", "depends_on", "dependencies", "ref", "run_task", "alias")
_SEQUENCES = ("sequence", "parallel", "composite", "chain", "switch")
_COMMANDS = ("cmd", "shell", "command")
_RUNNING_WORDS = ("run", "run-script", "task", "make")


def named_task(call: Call) -> bool:
    """Judge the task that the operands name. Returns whether the project defines it."""
    words = call.arguments.operands
    words = words[1:] if words[1:] and words[0] in _RUNNING_WORDS and call.program not in ("poe", "task") else words
    if not words:
        return False
    name, arguments = words[0], tuple(word for word in words[1:] if word != "--")
    with reading(call):
        for file, *keys in _TABLES.get(call.program, ()):
            found = nearest(call, [file], parse_json if file.endswith((".json", ".jsonc")) else parse_toml)
            tasks = table(found[1], *keys) if found else {}
            if call.program == "hatch":
                environment, _, name = words[0].rpartition(":")
                tasks = table(tasks, "default", "scripts") | table(tasks, environment, "scripts")
            if found and tasks:
                return run_tasks(call, [Needs(name, arguments)], _finder(call.program, found[0], tasks))
    return False


def is_an_entry_point(call: Call, name: str) -> bool:
    """Whether pyproject.toml makes a program of that name from the project's own code."""
    with reading(call):
        found = nearest(call, ["pyproject.toml"], parse_toml)
        return found is not None and name in table(found[1], "project", "scripts") | table(
            found[1], "tool", "poetry", "scripts"
        )
    return False


def _finder(runner: str, path: str, tasks: dict[str, Any]) -> Callable[[Needs], list[Task]]:
    def find(needs: Needs) -> list[Task]:
        if needs.name not in tasks:
            return []
        entry = tasks[needs.name]
        before, after = ([Needs(prefix + needs.name)] for prefix in _HOOKS[runner]) if runner in _HOOKS else ([], [])
        steps = [*before, *_steps(runner, tasks, entry, needs.arguments, is_an_item=False), *after]
        settings = table(entry)
        folder = next(iter(strings(settings.get("cwd") or settings.get("working_dir"))), "")
        return [Task(path, needs.name, steps, needs.arguments, folder, table(settings, "env"))]

    return find


def _steps(runner: str, tasks: dict[str, Any], entry: Any, arguments: Sequence[str], *, is_an_item: bool) -> list[Step]:
    if isinstance(entry, str):
        return _text_step(runner, tasks, entry, arguments, is_an_item=is_an_item)
    if isinstance(entry, list):
        if runner == "rye" and not is_an_item:
            return [[*strings(entry), *arguments]]
        return [step for item in entry for step in _steps(runner, tasks, item, arguments, is_an_item=True)]
    settings = table(entry)
    steps: list[Step] = []
    for item in (item for key in _NEEDS for item in listed(settings.get(key))):
        names = strings(table(item).get("task") or table(item).get("name") or item)
        steps += map(reference, names)
    for key in _SEQUENCES:
        steps += _steps(runner, tasks, listed(settings[key]), arguments, is_an_item=True) if key in settings else []
    for command in (settings[key] for key in _COMMANDS if key in settings):
        if isinstance(command, str) and "args" in settings and runner in ("cargo", "makers"):
            command = [command, *strings(settings["args"])]
        steps += [_line(command, arguments)] if isinstance(command, str) else [[*strings(command), *arguments]]
    if runner in ("cargo", "makers") and "script" in settings:  # Elsewhere it names a Python function.
        steps.append("\n".join(strings(settings["script"])))
    return steps


def _text_step(
    runner: str, tasks: dict[str, Any], text: str, arguments: Sequence[str], *, is_an_item: bool
) -> list[Step]:
    if runner == "composer":
        if "::" in text.partition(" ")[0] or text.startswith("@putenv"):
            return []  # A method of the project's own code.
        if text.startswith("@") and not text.startswith(("@php ", "@composer ")):
            return [reference(text[1:])]
        return [
            _line(text.removeprefix("@").replace("@no_additional_args", "").replace("@additional_args", ""), arguments)
        ]
    text = text.removeprefix("- ") if runner == "hatch" else text
    if (is_an_item or runner == "hatch") and text.partition(" ")[0] in tasks:
        needs = reference(_line(text, ()).replace('"$@"', ""))
        # Hatch's `ruff = "ruff check"` runs the program. Elsewhere the task is meant.
        return (
            [Needs(needs.name, (*needs.arguments, *arguments))]
            if tasks[needs.name] != text
            else [_line(text, arguments)]
        )
    return [Needs(unknown(text))] if is_an_item and runner == "poe" else [_line(text, arguments)]


def _line(text: str, arguments: Sequence[str]) -> str:
    """`{args}` and `{args:DEFAULT}` stand for the task's arguments, which otherwise go at the end."""
    before, found, rest = text.partition("{args")
    if not found or before.endswith(("$", "{")):
        return with_arguments(text, arguments)
    default, _, after = rest.partition("}")
    return before + ('"$@"' if arguments else default.removeprefix(":")) + after
