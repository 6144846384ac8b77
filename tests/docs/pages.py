"""The pages of the manual, and the examples in them."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.needs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


class Block(NamedTuple):
    language: str
    text: str
    place: str


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_tokens_of(page):
    return [child for token in tokens_of(page) for child in token.children or []]


def blocks_of(page):
    """A diagram is no example."""
    blocks = (token for token in tokens_of(page) if token.type in ("fence", "code_block") and token.info != "mermaid")
    return [Block(block.info, block.content, f"{page.name}:{block.map[0] + 1}") for block in blocks]


def shell_lines(text):
    """Without comments, and each whole where it goes on after a pipe or a backslash."""
    whole = re.sub(r"(?:\\|(?<=\|))\n\s*", " ", text)
    return [line for line in (re.sub(r"(^|\s+)# .*", "", each).strip() for each in whole.splitlines()) if line]


def console_steps(text):
    """Each command, and the output that is shown for it."""
    assert text.startswith("$ "), "a console block starts with a command"
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]


def _pattern_of_text(text):
    return _TIME.join(map(re.escape, re.split(_TIME, text)))


def pattern_of(shown):
    """`…` stands for any text within a line, and alone on a line for any lines. A time stands for any time."""
    lines = (
        "(?:.*\n)*?" if line == "…" else ".*".join(map(_pattern_of_text, line.split("…"))) + "\n"
        for line in shown.splitlines()
    )
    return re.compile("^" + "".join(lines), re.MULTILINE)
