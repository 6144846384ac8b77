"""promises.txt lists the names that the user docs show, or showed in a release. Each must still be there.

`ADD_TO_SURFACE=1 pytest tests/public_surface` adds those that the docs show now. Nothing is ever taken out.
"""

import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.cli.tour import Tour
from tests.cli.tree import parse
from tests.gates import GATES
from tests.mcp.serving import connect
from tests.needs import ROOT
from tests.public_surface import names
from tests.public_surface.names import Name
from tests.receiver import receiving

PROMISES = Path(__file__).with_name("promises.txt")
_NOT_FOR_USERS = ("architecture.md", "performance.md")
_CALLS = {
    "shell": [{"command": "echo hello"}, {"command": "echo forbidden"}],
    "write_file": [{"path": "notes.txt", "content": "hello"}],
    "check_command": [{"command": "ls"}],
    "verify_response": [{"response": "All tests pass."}],
    "check_tool": [{"name": "mail/send"}],
    "propose_rule": [{"rule": {"kind": "prohibition", "target": "make"}, "reason": "it is slow"}],
    "propose_tool": [{"name": "mail/send", "reason": "to report"}],
}


def words_shown(page):
    """The words in a page's code spans and blocks: alone, joined by dots, after a slash and before a bracket."""
    blocks = MarkdownIt().parse(page)
    pieces = (each for block in blocks for each in (block, *(block.children or ())))
    code = "\n".join(each.content for each in pieces if each.type in ("code_inline", "code_block", "fence"))
    return {word for pattern in (r"[\w-]+", r"[\w.-]+", r"/[\w-]+", r"\w+\(") for word in re.findall(pattern, code)}


def shown_in(pages, found):
    shown = [words_shown(page) for page in pages]
    return {name.line for name in found if any(words.issuperset(name.words) for words in shown)}


def user_docs(kind):
    """The command reference has so many words that it would seem to show keys and Python names too."""
    left_out = _NOT_FOR_USERS if kind in ("commands", "settings") else (*_NOT_FOR_USERS, "commands.md")
    paths = (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))
    return [path.read_text() for path in paths if path.name not in left_out]


def printed_by_commands(witseal, capfd):
    with receiving() as server:
        tour = Tour(witseal, capfd, server.url)
        for line, words in tour:
            done, command = tour.run(*words), parse(words)[0]
            title = " ".join(command) + " --each" * ("--each" in words) + " prints"
            assert (done.returncode in (0, 1), "\x1b" in done.stdout + done.stderr) == (True, False), (line, done)
            if "--json" in words or done.stdout.startswith("{"):
                documents = names.documents_in(done.stdout)
                assert documents, line
                yield from names.json_keys(title, documents, *command)
                # Evidence is described by its format's name, apart from the commands that print it.
                for each in documents:
                    yield from names.json_keys(title, each, each["schema_version"]) if "schema_version" in each else ()
            for metric in re.findall(r"^# TYPE (\w+)", done.stdout, re.MULTILINE):
                yield Name(f"{title} {metric}", (metric,))
        for at, column in enumerate(tour.run("events", "list", "--csv").stdout.splitlines()[0].split(","), 1):
            yield Name(f"events list --csv prints {column} at {at}", ("events", "--csv", column))


def served_over_mcp(witseal):
    witseal.use(GATES)
    with connect(witseal) as server:
        for tool in server.portal.call(server.client.list_tools).tools:
            yield Name(title := f"mcp {tool.name}", (tool.name,))
            yield from names.schema_keys(title, tool.input_schema, tool.name)
            for arguments in _CALLS.get(tool.name, [{}]):
                answer = server.facts(tool.name, **arguments)
                assert answer.get("status") != "error", answer
                yield from names.json_keys(f"{title} answers", answer, tool.name)


def hold(kind, found):
    found, listed = list(found), set(PROMISES.read_text().splitlines())
    if os.environ.get("ADD_TO_SURFACE"):
        listed |= {f"{kind}: {line}" for line in shown_in(user_docs(kind), found)}
        PROMISES.write_text("".join(f"{line}\n" for line in sorted(listed)))
    promised = {line.removeprefix(f"{kind}: ") for line in listed if line.startswith(f"{kind}: ")}
    assert promised
    assert sorted(promised - {name.line for name in found}) == [], "these are promised, and are gone or changed"


@pytest.mark.parametrize("kind", ["commands", "settings", "formats", "routes", "python"])
def test_what_is_declared(kind):
    hold(kind, getattr(names, kind)())


def test_what_commands_print(witseal, capfd):
    hold("output", printed_by_commands(witseal, capfd))


def test_the_tools_of_the_mcp_server(witseal):
    hold("tools", served_over_mcp(witseal))


def test_only_what_a_page_shows_as_code_is_promised():
    pages = ["`witseal evidence export --end 5` stops early, and --start is not code.", "`--no-content`"]
    promised = shown_in(pages, names.commands())
    assert promised == {"witseal", "witseal evidence", "witseal evidence export", "witseal evidence export --end VALUE"}
