"""Which of a command's arguments say what it does, as against what it does that to."""

import re
from typing import NamedTuple

from witseal.evidence.typed.actions import Part
from witseal.risk.entries import TABLES, Entry, find_entry, table_name_of
from witseal.words import word_set

Words = tuple[str, ...]

SHELLS = word_set("sh bash zsh dash ksh ash fish csh tcsh pwsh powershell source . eval")
# Their first operand is the task or the package that runs, so `make test` says nothing for `make deploy`.
_TASK_RUNNERS = word_set("""
    make gmake just task rake gradle gradlew mvn mvnw ninja invoke inv nox poe mage sbt lein ant npx pnpx bunx uvx
""")
# Subcommands that do not say what happens until the next operand does.
_RUNNING_VERBS = word_set("run run-script exec x dlx task tool create init")
_FOLDER_OPTIONS = word_set("-C --cwd --dir --directory --filter --prefix --workspace")
_NAME = re.compile(r"[A-Za-z][\w:-]{0,39}")
_STEADY_WORD = re.compile(r"[\w@./:+=,~-]{1,200}")
_SCRIPT = re.compile(r"^\./|^(scripts?|tools)/|\.(sh|bash|py|[cm]?[jt]s|rb|pl)$")
_MAX_WORDS = 8


class Lead(NamedTuple):
    """The first arguments of a command. If it `is_whole`, no others may follow."""

    words: Words
    is_whole: bool = False
    runs: str | None = None  # The one of them that names a script, a task or a package.


def is_interpreter(program: str) -> bool:
    return program in SHELLS or table_name_of(program.rstrip("0123456789.")) == "languages"


def interpreters() -> list[str]:
    """The names of the known interpreters, without a version."""
    names = (name for table in TABLES if table.name == "languages" for name in table.texts if " " not in name)
    return sorted({name.rstrip("0123456789.") for name in names})


def folder_options(program: str) -> set[str]:
    """The options of a program that say in which folder or package it works."""
    entry = find_entry(program)
    return entry.values.intersection(_FOLDER_OPTIONS) if entry else set()


def lead_of(part: Part) -> Lead:
    """Where the arguments cannot be told apart, it has all of them."""
    program, args = part.program or "", (part.argv or ())[1:]
    entry = find_entry(program) or find_entry(program.rstrip("0123456789."))
    if "environment" in part.tags:
        return Lead(args, True, args[0] if args and program in SHELLS else None)
    if entry and "commands" in entry.styles:
        lead = _subcommand(args, entry, part)
    elif is_interpreter(program):
        lead = _script(args, entry, part)
    elif entry and program not in _TASK_RUNNERS and (part.understood or part.paths):
        lead = Lead(())
    else:
        lead = _first_operand(args, entry, is_a_script=_SCRIPT.search((part.argv or ("",))[0]) is not None)
    is_steady = len(lead.words) <= _MAX_WORDS and all(map(_STEADY_WORD.fullmatch, lead.words))
    return lead if is_steady else Lead(args, True, lead.runs)


def _next_operand(args: Words, start: int, *entries: Entry | None) -> int:
    """The position of the next operand, which is past the end if there is none."""
    while start < len(args) and args[start].startswith(("-", "+")):
        start += 2 if any(entry and args[start] in entry.values for entry in entries) else 1
    return start


def _is_name_at(args: Words, at: int) -> bool:
    return at < len(args) and _NAME.fullmatch(args[at]) is not None


def _subcommand(args: Words, entry: Entry, part: Part, start: int = 0) -> Lead:
    if (at := _next_operand(args, start, entry)) >= len(args):
        return Lead(args, True)
    inner, taken = entry.subcommand(list(args[at:])) or (None, 1)
    # The clients of remote services name a thing and then a verb: `aws s3 ls`.
    is_a_group = "commands" in inner.styles if inner else "network" in part.tags and "installs" not in part.tags
    end = at + taken + (is_a_group and args[at] not in _RUNNING_VERBS and _is_name_at(args, at + taken))
    if args[end - 1] not in _RUNNING_VERBS or not _runs_its_operand(args[end - 1], entry):
        return Lead(args[:end], runs=args[at] if "/" in args[at] else None)
    if args[end : end + 1] == ("--",):  # The command that follows is a part of its own.
        return Lead(args[: end + 1])
    at = _next_operand(args, end, entry, inner)
    if at > end and "." not in "".join(args[at : at + 1]):
        # After options, the word may be the value of one that is not known to take any.
        return Lead(args, True, args[at] if at < len(args) else None)
    return Lead(args[: at + 1], runs=args[at]) if at < len(args) else Lead(args, True)


def _runs_its_operand(verb: str, entry: Entry) -> bool:
    """`npm create X` runs the package X, and `gh pr create` runs nothing."""
    return verb not in ("create", "init") or entry.table.name == "packages"


def _script(args: Words, entry: Entry | None, part: Part) -> Lead:
    if (at := _next_operand(args, 0, entry)) >= len(args):
        return Lead(args, True)
    module = find_entry(args[at]) if args[at - 1 : at] == ("-m",) else None
    if module and "commands" in module.styles:
        return _subcommand(args, module, part, at + 1)
    return Lead(args[: at + 1 + (not module and _is_name_at(args, at + 1))], runs=args[at])


def _first_operand(args: Words, entry: Entry | None, *, is_a_script: bool) -> Lead:
    if (at := _next_operand(args, 0, entry)) >= len(args):
        return Lead(args, True)
    if entry:
        return Lead(args[: at + 1], runs=args[at])
    if not _is_name_at(args, 0):  # A script will be given other operands. What an unknown program takes may be code.
        return Lead(()) if is_a_script else Lead(args, True)
    if args[0] in _RUNNING_VERBS:
        return Lead(args[:2]) if _is_name_at(args, 1) else Lead(args, True)
    return Lead(args[:1])
