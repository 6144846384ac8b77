"""The kind of a part: what a standing grant, or a rule of a suggested pack, lets through for its sake.

A kind is a program with its subcommand, a tool, or a use of files, at no higher class and with no other tags. At C3
it is also held to the hosts and paths that were seen. Code that comes with the command has no kind.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from posixpath import basename, normpath

from witseal.evidence.typed.actions import ActionKind, Part
from witseal.paths import within
from witseal.policy.matching import certain_program, targets_of
from witseal.policy.subcommands import Lead, is_interpreter, lead_of
from witseal.redaction.names import MARKER
from witseal.risk.entries import table_name_of
from witseal.risk.hosts import UNKNOWN_HOST
from witseal.words import word_set

CODE_TAGS = ("hidden-code", "inline-code")
TOUCHING_TAGS = ("credentials", "deletes", "writes")
# In the words of a command that is not understood, these are the usual ways to hand it code. ECMAScript reads it too.
TAKES_CODE = (
    r" (-[ceE]|-ex|--?(eval|exec|execute|command|code|expr)|eval"
    r"|([^ ]*/)?((ba|z|da|k)?sh|python[0-9.]*|node|perl|ruby|php))([ =]|$)"
)
# A compiler, a build tool or a database's shell takes code in these ways. `tox -e py311` does not match.
EVALUATES = r"^[^ ]+ eval | --?eval[ =]| (-e|--execute)[ =].*[^\w ,/=:-]"

_RUNS_CODE = "it runs code that comes with it, or that cannot be seen"
_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/folders", "/var/folders", "/dev/stdin", "/dev/fd")
_CODE_OPTION = re.compile(r"-|-[a-z]*[ceEr]|-p|--?(eval|print)(=.*)?|eval")
_MODULES_THAT_TAKE_CODE = word_set("timeit pdb code runpy cProfile profile trace asyncio")
_TABLES_THAT_EVALUATE = word_set("databases development frameworks packages research toolchains")
_MAX_WHOLE_CHARACTERS = 200


class NoKindError(Exception):
    """Why nothing can be concluded from a part about others."""


def kind_of(part: Part, workspace: str | None) -> ActionKind:
    """Raises NoKindError."""
    if part.risk_class == "C4":
        raise NoKindError("it is C4")
    if any(tag in part.tags for tag in CODE_TAGS):
        raise NoKindError(_RUNS_CODE)
    program, lead = _command(part, workspace) if part.action_type == "shell_command" else (None, Lead(()))
    hosts = (part.hosts or ()) if part.risk_class == "C3" and "network" in part.tags else ()
    if UNKNOWN_HOST in hosts:
        raise NoKindError("it talks to a host that cannot be known in advance")
    paths, folders = _places(part, workspace)
    if MARKER in "".join((program or "", *lead.words, *hosts, *paths, *folders, part.tool or "")):
        raise NoKindError("it holds a secret")
    return ActionKind(
        action_type=part.action_type,
        program=program,
        args=lead.words or None,
        exact=lead.is_whole or None,
        tool=part.tool,
        risk_class=part.risk_class,
        tags=part.tags,
        understood=part.understood,
        hosts=tuple(sorted(hosts)) or None,
        paths=paths or None,
        folders=folders or None,
    )


def covers(granted: ActionKind, asked: ActionKind) -> bool:
    """Whether one kind is the same as another or wider."""
    return (
        (granted.action_type, granted.program, granted.args, granted.exact, granted.tool)
        == (asked.action_type, asked.program, asked.args, asked.exact, asked.tool)
        and asked.risk_class <= granted.risk_class
        and (asked.understood or not granted.understood)
        and set(asked.tags) <= set(granted.tags)
        # A command that names no host goes to one that is configured, which a grant for a named one does not cover.
        and set(asked.hosts or [None]) <= set(granted.hosts or [None])
        and all(
            path in (granted.paths or ()) or is_within_any(path, granted.folders or ()) for path in asked.paths or ()
        )
        and all(is_within_any(folder, granted.folders or ()) for folder in asked.folders or ())
        and bool(asked.paths or asked.folders) == bool(granted.paths or granted.folders)
    )


def may_evaluate(program: str) -> bool:
    """Whether it is the sort of program that may be a language's own tool."""
    return table_name_of(basename(program)) in _TABLES_THAT_EVALUATE


def is_within_any(path: str, folders: Iterable[str | None]) -> bool:
    return any(folder and within(path, folder) for folder in folders)


def _command(part: Part, workspace: str | None) -> tuple[str, Lead]:
    if not part.argv:
        raise NoKindError("it cannot be read as a command")
    name, lead = part.program or "", lead_of(part)
    if _takes_code(part, name, lead):
        raise NoKindError(_RUNS_CODE)
    # A program that is understood wherever it lies was built from the project in the same line.
    scripts = [*(part.argv[:1] if name and not part.understood else ()), *filter(None, [lead.runs])]
    given = [word for before, word in pairwise(part.argv) if before != "-o"] if may_evaluate(name) else []
    files = [normpath(each) for each in (*scripts, *(given if "writes" not in part.tags else ()))]
    if any(is_within_any(each, _TEMP_FOLDERS) and not is_within_any(each, [workspace]) for each in files):
        raise NoKindError("it runs a temporary file, which may be any code the next time")
    if any(re.search("[$`*?]", word) for word in (*scripts, *(lead.words if "environment" not in part.tags else ()))):
        raise NoKindError("what it runs cannot be known in advance")
    if sum(map(len, lead.words)) > _MAX_WHOLE_CHARACTERS:
        raise NoKindError("its arguments do not show what kind of command it is")
    return certain_program(part), lead


def _takes_code(part: Part, name: str, lead: Lead) -> bool:
    """What the tags do not say: the program is not understood, or an earlier release recorded the part."""
    if name in ("awk", "gawk", "mawk", "nawk"):
        return True
    if is_interpreter(name):
        before_script = lead.words[: lead.words.index(lead.runs)] if lead.runs in lead.words else lead.words
        return not lead.words or any(map(_CODE_OPTION.fullmatch, before_script)) or lead.runs in _MODULES_THAT_TAKE_CODE
    line = " ".join(part.argv or ())
    return bool(
        (not part.understood and re.search(TAKES_CODE, line)) or (may_evaluate(name) and re.search(EVALUATES, line))
    )


def _places(part: Part, workspace: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files, and the folders with all that is in them. Below C3 the class itself keeps a command near home."""
    if part.path is None and not (part.risk_class == "C3" and any(tag in part.tags for tag in TOUCHING_TAGS)):
        return (), ()
    targets = sorted(set(targets_of(part)))
    if any("$" in path or not path.startswith("/") for path in targets):
        raise NoKindError("it touches a path that cannot be known in advance")
    if "deletes" in part.tags:
        return (), tuple(targets)
    if part.path is None and "network" in part.tags and "credentials" not in part.tags:
        # The class is for the network, and not for where the download goes.
        roots = tuple(
            root for root in (workspace, "/tmp") if root and any(is_within_any(each, [root]) for each in targets)
        )
        return tuple(path for path in targets if not is_within_any(path, roots)), roots
    return tuple(targets), ()
