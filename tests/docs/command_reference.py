"""Write docs/commands.md from the help of every command: `make commands`.

Typer's own generator leaves out `proxy login`, ignores the order of `--help`, and repeats each shared option.
"""

import inspect
import re
from collections import Counter

from tests.cli.tree import COMMANDS, NODES, choices_of, is_option
from tests.needs import ROOT
from witseal.cli.table import AREAS

PAGE = ROOT / "docs/commands.md"
_SHARED_BY = 4  # An option that this many commands describe in the same words is described once.
_EXAMPLE = "Example: "
_OPENING = """# Commands

<!-- `make commands` writes this page. To change it, change the help in witseal/cli/. -->

This page holds the `--help` of every command. [The command line](command-line.md) explains values, output and
exit codes, and the [glossary](glossary.md) explains the words."""


def _as_markdown(text):
    """On one line. Options become code, and other marks lose their meaning."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.replace("\b", "").split()))
    for at in range(0, len(pieces), 2):
        plain = re.sub(r"[*<\\]|__", lambda mark: "".join(f"\\{each}" for each in mark[0]), pieces[at])
        pieces[at] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", plain)
    return "".join(pieces)


def _parameters(words):
    """How each argument and option is written, and its help. Typer's own wording would change with its version."""
    for each in NODES[words].params:
        if each.hidden or each.name.endswith("_completion"):
            continue
        if is_option(each):
            yield _as_written(words, each), " ".join(_sentences_on(each))
        else:
            yield each.metavar, each.help


def _as_written(words, option):
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or '|'.join(choices_of(words, option))}"


def _sentences_on(option):
    yield option.help
    if option.envvar:
        yield f"Default: {option.envvar}."
    elif option.required:
        yield "Required."
    elif option.show_default and option.default not in (None, False, ()):
        yield f"Default: {option.opts[0] if option.is_flag else option.default}."


def _shared_options():
    """Where options of one name differ in meaning, only the commonest is shared."""
    counts = Counter(each for words in COMMANDS for each in _parameters(words) if each[0].startswith("--"))
    shared = {}
    for (written, text), count in counts.most_common():
        if count >= _SHARED_BY and not written.startswith("-- "):
            shared.setdefault(_name(written), (written, text))
    return sorted(shared.values())


def _name(written):
    return re.search(r"--[a-z-]+", written)[0]


def _bullets(parameters):
    return "\n".join(f"- `{written}`: {_as_markdown(text)}" for written, text in parameters)


def _paragraphs_of(words, shared):
    lines = inspect.cleandoc(NODES[words].help).splitlines()
    parameters = list(_parameters(words))
    yield f"### `witseal {' '.join(words)}`"
    yield _as_markdown(" ".join(line for line in lines if not line.startswith(_EXAMPLE)))
    yield "\\\n".join(f"{_EXAMPLE}`{line.removeprefix(_EXAMPLE)}`" for line in lines if line.startswith(_EXAMPLE))
    yield _bullets(each for each in parameters if each not in shared)
    if names := [f"`{_name(each[0])}`" for each in parameters if each in shared]:
        yield f"Shared options: {', '.join(names)}"


def _paragraphs():
    shared = _shared_options()
    yield _OPENING
    yield "\n".join(
        f"- [{area}](#{area.lower().replace(' ', '-')}): {', '.join(f'`{row.name}`' for row in rows)}"
        for area, rows in AREAS.items()
    )
    yield "## Options before the command"
    yield _bullets(_parameters(()))
    yield "## Shared options"
    yield "Each command below names those that it takes."
    yield _bullets(shared)
    for area, rows in AREAS.items():
        yield f"## {area}"
        for words in (words for row in rows for words in COMMANDS if words[0] == row.name):
            yield from _paragraphs_of(words, shared)


def text():
    return "\n\n".join(filter(None, _paragraphs())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text())
