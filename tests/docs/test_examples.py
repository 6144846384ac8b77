"""Each page is followed from top to bottom, in the scene that scenes.py sets for it.

| A block of | Is |
|---|---|
| sh, python | Run. A comment after `print(...)` is its output. |
| console | Run, and must print exactly what is shown |
| text | Something that was printed by then; or a synopsis, which test_mentions.py checks |
| json, toml | Given to the code that reads such a file |
| Any other language | A failure, unless its scene takes it or NOT_RUN gives a reason |
"""

import json
import re
import shlex
import tomllib

import pytest

from tests.docs import command_lines, guide_scenes, scenes  # noqa: F401 (guide_scenes adds to the scenes)
from tests.docs.pages import PAGES, Block, blocks_of, console_steps, pattern_of, shell_lines
from tests.docs.reader import Reader
from tests.product import pack
from witseal.settings.config import read_config

# How a shell line or another block starts, and why no test runs it. Its `witseal` commands are still parsed.
NOT_RUN = {
    r"make |pipx? (un)?install |uv tool install ": "needs a registry",
    r"witseal fleet serve --host 0\.0\.0\.0 --port 443": "listens beyond loopback, on a port of root's",
    r"sudo ": "changes this machine; tests/clients/install/ runs it in a mount namespace",
    r"claude plugin ": "tests/clients/install/test_plugin.py installs it",
    r"location / \{": "needs nginx",
    r"# ~/\.config/systemd/": "needs a user's systemd",
    r"jobs:|- uses: ": "needs GitHub's runners",
}


def is_excused(text):
    if not any(re.match(start, text) for start in NOT_RUN):
        return False
    for line in re.findall(r"(?:^ *|run: |bin/)(witseal [a-z-].*)", text, re.MULTILINE):
        command_lines.parse(line)
    return True


def run_shell(reader, text):
    for line in shell_lines(text):
        if not is_excused(line):
            reader.types(line)


def run_console(reader, text):
    for line, shown in console_steps(text):
        printed = reader.types(line)
        assert pattern_of(reader.own(shown)).fullmatch(printed), f"{line} printed:\n{printed}"


def run_python(reader, text):
    reader.runs_python(text)
    for shown in re.findall(r"^print\(.*\)  # (.*)", text, re.MULTILINE):
        find_printed(reader, shown)


def find_printed(reader, text):
    if not text.startswith("witseal "):
        assert pattern_of(reader.own(text)).search(reader.transcript), f"only this was printed:\n{reader.transcript}"


def read_json(reader, text):
    document = json.loads(text)
    if "mcpServers" in document:
        (entry,) = document["mcpServers"].values()
        reader.types(shlex.join([entry["command"], *entry["args"]]))
    else:
        reader.save("example.json", pack(document) if "match" in document else text)
        reader.types("witseal policy lint --strict example.json")


def read_toml(reader, text):
    assert (bool(tomllib.loads(text)), read_config(text.encode()).mistakes) == (True, [])


WAYS = {
    "sh": run_shell,
    "console": run_console,
    "python": run_python,
    "text": find_printed,
    "json": read_json,
    "toml": read_toml,
}


def follow(reader, block, own_ways):
    way = next((way for start, way in own_ways.items() if block.text.startswith(start)), WAYS.get(block.language))
    try:
        if block.language == "sh" or not is_excused(block.text):
            assert way, f"nothing checks a block of {block.language!r}"
            way(reader, block.text)
    except Exception as error:
        error.add_note(f"in the example at {block.place}")
        raise


@pytest.fixture
def reader(witseal, capfd, monkeypatch):
    with Reader(witseal, capfd, monkeypatch) as typing:
        yield typing


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, reader):
    own_ways = scenes.set_for(page, reader)
    for block in blocks_of(page):
        follow(reader, block, own_ways)


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("ruby", "puts 1\n", "nothing checks"),
        ("", "witseal verify\n", "nothing checks"),
        ("sh", "witseal policy list --all\n", "No such option"),
        ("sh", "uname\n", "command not found"),
        ("sh", "witseal notary add https://example.com\n", "must replace the URL"),
        ("console", "$ witseal --version\nwitseal 0.0.0\n", "printed"),
        ("text", "VALID\n", "only this was printed"),
        ("json", '{"id": "a", "match": {"progam": "git"}}', "progam"),
        ("toml", "mod = 'gate'\n", "mod"),
        ("yaml", "jobs:\n  - run: witseal fleet push --last\n", "No such option"),
    ],
)
def test_a_wrong_or_unchecked_example_fails(reader, language, text, complaint):
    with pytest.raises(Exception, match=complaint):
        follow(reader, Block(language, text, "here"), {})


def test_each_excuse_is_still_needed():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    texts = [text for block in blocks for text in (shell_lines(block.text) if block.language == "sh" else [block.text])]
    assert [start for start in NOT_RUN if not any(re.match(start, text) for text in texts)] == []
