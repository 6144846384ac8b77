"""`witseal diff`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, TypedDict

import typer

from witseal.audit.changes import Choice, WatchedAction, choose_changes
from witseal.audit.edits.exports import ExportedChanges
from witseal.audit.edits.file_edits import Version, real_text
from witseal.audit.edits.net_change import FileDiff, net_change
from witseal.audit.edits.patches import patch_lines
from witseal.audit.edits.remarks import remarks_on, shown_path
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.file_source import reopenable
from witseal.audit.sources import Source, open_source
from witseal.cli.common import AsJson, FromFile, colour, print_json, settings_of, shown_command
from witseal.cli.progress import progress_bar
from witseal.paths import within
from witseal.plurals import count
from witseal.printable import clip, printable
from witseal.settings.settings import Settings
from witseal.wording import describe_event

app = typer.Typer()

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_BAR_WIDTH = 40
_MAX_COMMAND_CHARACTERS = 200


class ActionJson(TypedDict):
    reference: str
    event_id: str
    time: str
    agent: str
    session: str | None
    action: str


class StateJson(TypedDict):
    type: str
    mode: str | None
    size: int | None


class FileJson(TypedDict):
    path: str
    old_path: str | None
    change: str
    before: StateJson | None
    after: StateJson | None
    added: int | None
    removed: int | None
    diff: str | None
    no_diff: str | None
    actions: list[str]


class DiffJson(TypedDict):
    workspace: str
    actions: list[ActionJson]
    files: list[FileJson]
    notes: list[str]


@app.command("diff")
def diff_command(
    context: typer.Context,
    reference: Annotated[
        str | None,
        typer.Argument(
            metavar="[SEQ|ID]", help="An action, or a prompt to show its whole turn. Default: the latest change."
        ),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="All that this session changed.")] = None,
    turn: Annotated[int | None, typer.Option(metavar="N", help="One turn of that session, or of the latest.")] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only count the lines of each file.")] = False,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what an action, a turn or a session changed in files, as a unified diff.

    Secrets are redacted. Lines that start with # say what is not shown, and why.

    Example: witseal diff --turn 2 --stat
    """
    settings = settings_of(context)
    cwd = None if from_file else settings.working_directory()
    saved = SavedVersions(None if from_file else settings.data_dir, settings.environment)
    with closing(saved), _opened(settings, from_file) as source:
        choice = choose_changes(source, reference, session=session, turn=turn, cwd=cwd)
        diffs, base = net_change(choice.actions, saved), _base(choice, cwd)
        notes = [*remarks_on(choice, diffs, base), *saved.failures]
    if choice.other_workspace:
        notes.insert(0, f"no recorded action changed a file here; this is the latest in {choice.other_workspace}")
    diffs = [each for each in diffs if not each.is_nothing]
    if as_json:
        files = [_file_json(each, base, with_text=not stat) for each in diffs]
        print_json(DiffJson(workspace=base, actions=list(map(_action_json, choice.actions)), files=files, notes=notes))
        return
    for line in (*_heading(choice, base, cwd), *notes):
        print(colour(f"# {printable(line)}", "yellow"))
    if stat:
        _print_stat(diffs, base)
    else:
        _print_patches(diffs, base)


@contextmanager
def _opened(settings: Settings, from_file: str | None) -> Iterator[Source]:
    with progress_bar("Reading") as progress:
        if from_file is None:
            with open_source(settings, None, progress) as source:
                yield source
        else:
            with reopenable(from_file, progress) as reopen:
                yield ExportedChanges(reopen)


def _base(choice: Choice, cwd: str | None) -> str:
    """The folder that paths are relative to: of several workspaces, the one that the user is in."""
    actions = choice.actions or choice.unchanged
    folders = [real_text(each.workspace or each.event.intent.cwd) for each in reversed(actions)]
    folders = [each for each in folders if os.path.isabs(each)] or [cwd or "/"]
    return max((each for each in folders if cwd and within(cwd, each)), key=len, default=folders[0])


def _heading(choice: Choice, base: str, cwd: str | None) -> Iterator[str]:
    actions = choice.actions
    if choice.title.startswith("action") and (actions or choice.unchanged):
        event = (actions or choice.unchanged)[0].event
        command = describe_event(event)
        cut = clip(command, _MAX_COMMAND_CHARACTERS)
        yield f"{choice.title}, {event.agent_identifier}: {shown_command(cut)}"
    elif actions:
        yield f"{choice.title}: {count(len(actions), 'action')} changed something"
    if not actions:
        yield f"{choice.title}: no change was seen"
    elif base != cwd and not choice.other_workspace:
        yield f"paths are relative to {base}"


def _print_patches(diffs: list[FileDiff], base: str) -> None:
    lines = (each for diff in diffs for each in patch_lines(diff, base))
    if not sys.stdout.isatty():  # The exact bytes, or the patch would not apply.
        sys.stdout.flush()
        sys.stdout.buffer.writelines(text.encode("utf-8", "surrogateescape") for text, _ in lines)
        return
    for text, is_heading in lines:
        shown = printable(text.removesuffix("\n"), keep="\t\n")
        name = "reset" if is_heading else _COLOURS.get(text[0])
        print(colour(shown, name) if name else shown)


def _print_stat(diffs: list[FileDiff], base: str) -> None:
    by_name: dict[str, list[FileDiff]] = {}
    for diff in diffs:
        names = (printable(shown_path(path, base)) for path in (diff.old_path, diff.path) if path)
        by_name.setdefault(" => ".join(names), []).append(diff)
    counts = {name: [sum(each.count(mark) for each in parts) for mark in "+-"] for name, parts in by_name.items()}
    most, width = max(map(sum, counts.values()), default=0), max(map(len, counts), default=0)
    for name, (added, removed) in counts.items():
        plus, minus = (-(-number * _BAR_WIDTH // max(most, _BAR_WIDTH)) for number in (added, removed))
        bar = colour("+" * plus, "green") + colour("-" * minus, "red") if added + removed else by_name[name][-1].change
        is_unknown = all(each.hunks is None for each in by_name[name])
        print(f" {name:<{width}} | {'?' if is_unknown else added + removed:>{len(str(most))}} {bar}")
    if counts:
        added, removed = map(sum, zip(*counts.values(), strict=True))
        print(f" {count(len(counts), 'file')} changed, {count(added, 'insertion')}(+), {count(removed, 'deletion')}(-)")


def _action_json(action: WatchedAction) -> ActionJson:
    event = action.event
    return {
        "reference": action.reference,
        "event_id": event.event_id,
        "time": event.timestamp,
        "agent": event.agent_identifier,
        "session": event.session_id,
        "action": describe_event(event),
    }


def _file_json(diff: FileDiff, base: str, *, with_text: bool) -> FileJson:
    is_known = diff.hunks is not None
    return {
        "path": shown_path(diff.path, base),
        "old_path": diff.old_path and shown_path(diff.old_path, base),
        "change": diff.change,
        "before": _state_json(diff.before),
        "after": _state_json(diff.after),
        "added": diff.count("+") if is_known else None,
        "removed": diff.count("-") if is_known else None,
        "diff": "".join(text for text, _ in patch_lines(diff, base)) if is_known and with_text else None,
        "no_diff": diff.no_diff,
        "actions": [each.reference for each in diff.actions],
    }


def _state_json(version: Version | None) -> StateJson | None:
    return (
        {"type": version.state.type, "mode": version.state.mode or None, "size": version.state.size}
        if version
        else None
    )
