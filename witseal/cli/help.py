"""How `--help` is laid out. A command's docstring holds its summary, any details, and lines that start `Example: `."""

import inspect
from collections.abc import Iterator
from typing import Any

from typer.core import TyperCommand, TyperGroup

from witseal.cli.plain_values import pass_plain_values
from witseal.cli.table import AREAS, COMMANDS

_EXAMPLE = "Example: "


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def get_short_help_str(self, limit: int = 45) -> str:
        return _first_sentence(self)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(each.metavar for each in self._params(ctx, "argument"))]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        _write_description(self, formatter)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(each.metavar, each.help) for each in self._params(ctx, "argument")]
        options = [record for each in self._params(ctx, "option") if (record := each.get_help_record(ctx))]
        _write_list("Arguments", arguments, formatter)
        _write_list("Options", options, formatter)
        others = getattr(self, "commands", {})
        _write_list("Commands", [(name, _first_sentence(each)) for name, each in others.items()], formatter)

    def _params(self, ctx: Any, kind: str) -> list[Any]:
        return [each for each in self.get_params(ctx) if each.param_type_name == kind]


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def get_short_help_str(self, limit: int = 45) -> str:
        return _first_sentence(self)

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        _write_description(self, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        _write_list("Commands", [(name, _first_sentence(each)) for name, each in self.commands.items()], formatter)


class RootGroup(Group):
    """Lists the commands by area, from their table, ahead of the options."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        self.format_commands(ctx, formatter)
        options = [record for each in self.get_params(ctx) if (record := each.get_help_record(ctx))]
        _write_list("Options, before the command", options, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for area, rows in AREAS.items():
            _write_list(area, [(row.name.ljust(width), row.summary) for row in rows], formatter)


def _lines(command: Any) -> list[str]:
    return inspect.cleandoc(command.help).split("\n")


def _first_sentence(command: Any) -> str:
    return _lines(command)[0].partition(". ")[0].removesuffix(".") + "."


def _examples(command: Any) -> Iterator[str]:
    """A group with none of its own shows that of its first command."""
    own = [line.removeprefix(_EXAMPLE) for line in _lines(command) if line.startswith(_EXAMPLE)]
    yield from own or [next(_examples(next(iter(command.commands.values()))))]


def _write_description(command: Any, formatter: Any) -> None:
    formatter.write_paragraph()
    with formatter.indentation():
        formatter.write_text("\n".join(line for line in _lines(command) if not line.startswith(_EXAMPLE)))
    formatter.write_paragraph()
    for example in _examples(command):
        formatter.write(f"  {_EXAMPLE}{example}\n")  # Never wrapped, so that it can be copied.


def _write_list(title: str, rows: list[tuple[str, str]], formatter: Any) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows)
