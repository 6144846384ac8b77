"""What `evidence export` says on stderr: what is about to leave, and what stays behind."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from witseal.audit.closed_chains import Chains
from witseal.cli.stderr import complain
from witseal.evidence.checkpoint import generation_after
from witseal.plurals import count
from witseal.sealing.inventory import Inventory
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import view_chain

_MOST_NAMES = 10
_OF_ACTIONS = {"output": "the output", "changes": "the changed files and diffs", "arguments": "the tool arguments"}


def say_what_leaves(found: Inventory, destination: str) -> None:
    rows = {
        "sessions": _named(found.sessions),
        "workspaces": _named(found.workspaces),
        "actions": f"{found.actions:,}, with their command lines and paths" if found.actions else "",
        "content": ", ".join(_content_phrases(found.content)),
        "packs": ", ".join(sorted(found.packs)),
    }
    complain(f"{destination} {count(found.events, 'event')}:")
    for title, text in rows.items():
        complain(f"  {title:<10}  {text or 'none'}".replace("\n", "\\n"))


def _content_phrases(content: Counter[str]) -> Iterator[str]:
    if prompts := content["prompt"]:
        yield count(prompts, "prompt")
    if replies := content["claim_check"]:
        yield count(replies, "reply", "replies")
    yield from (f"{what} of {count(content[key], 'action')}" for key, what in _OF_ACTIONS.items() if content[key])
    if others := content.total() - prompts - replies - sum(content[key] for key in _OF_ACTIONS):
        yield f"the text of {count(others, 'other event')}"


def _named(names: Counter[str]) -> str:
    """List the names that have the most events, and count the rest."""
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(name for name, _ in names.most_common(_MOST_NAMES)) + more


def say_what_is_left_out(replies: int, effects: int) -> None:
    if replies:
        counted = count(replies, "reply", "replies")
        complain(f"it leaves out the text of {counted}: the check quotes actions that were not chosen")
    if effects:
        why = "an action that was not chosen ran at the same time, and may have made some of the changes"
        complain(f"it leaves out the output and changed files of {count(effects, 'action')}: {why}")


def as_options(selection: dict[str, Any]) -> list[str]:
    """The filters of a selection as they are typed."""
    return [
        f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")
        for name, value in selection.items()
        for each in (value if isinstance(value, list) else [value])
    ]


def asks_beyond(narrower: dict[str, Any]) -> str:
    """For a question about a part, with the filters that its selection has and the question lacks."""
    return (
        f"the part holds only what matches {shlex.join(as_options(narrower))}: give that too, or ask for a wider part"
    )


def name_closed_matches(data_dir: DataDir, matches: Counter[str], options: list[str], out: str | None) -> None:
    for name, number in matches.items():
        command = _export_command(data_dir, name, options, out)
        complain(f"the closed chain {name} has matches ({number:,}), which need an export of their own: {command}")


def name_closed_chains(data_dir: DataDir, exported: str, options: list[str], out: str | None) -> None:
    """Say which earlier chains the export leaves out, and how to hand over each."""
    segment, is_closed, _ = exported.partition(CLOSED_MARK)
    with view_chain(data_dir, segment) as open_chain:
        chains = Chains(open_chain)
        damaged, named = chains.closed_as_damaged(), [each.closed for each in chains.rotations()]
    for name in sorted({*chains.closed, *named}, key=generation_after):
        if is_closed and generation_after(name) >= generation_after(exported):
            break
        if not os.path.exists(data_dir.chain(name)):
            complain(f"{chains.describe_absent(name, was_damaged=name in damaged)}, so the export leaves it out")
        elif name in damaged:
            advice = f"it was damaged when it was closed, so send {data_dir.chain(name)} as it is"
            complain(f"the export leaves out the closed chain {name}; {advice}")
        else:
            command = _export_command(data_dir, name, options, out)
            complain(f"the export leaves out the closed chain {name}; export it with: {command}")


def _export_command(data_dir: DataDir, closed: str, options: list[str], out: str | None) -> str:
    """Its file is beside `out`, with the chain's name before the ending."""
    given = PurePath(out if out and out != "-" and os.path.isfile(out) else "evidence.json")
    target = given.with_stem(f"{given.stem}.{closed}")
    place = ["--data-dir", data_dir.option_value] if data_dir.option_value else []
    return shlex.join(["witseal", *place, "--segment", closed, "evidence", "export", *options, "--out", str(target)])
