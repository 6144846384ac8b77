"""`witseal sessions`."""

import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from witseal.audit import times
from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.session_names import NoSuchSessionError, shortened
from witseal.audit.sources import open_source
from witseal.audit.stories import read_story
from witseal.audit.story_facts import StoryTeller
from witseal.cli.common import AsJson, FromFile, group, print_json, print_table, settings_of
from witseal.cli.filters import NoIndex, fail_if_damaged, mention_gaps, with_filters
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.cli.story_text import StoryPrinter
from witseal.errors import EvidenceError
from witseal.printable import clip
from witseal.settings.settings import Settings
from witseal.store.layout import IMPORTED_SEGMENT
from witseal.wording.events import IMPORTED_NOTICE

if TYPE_CHECKING:
    from witseal.audit.session_lists import SessionSummary

app = typer.Typer()
sessions = group(app, "sessions", "List sessions, and read one turn by turn.")

_TABLE_ROWS = 20
_PROMPT_CHARACTERS = 80
_OF_NOTE = ("denied", "would_deny", "failed", "flagged")


@sessions.command("list")
@with_filters
def list_sessions(
    context: typer.Context,
    filters: Filters,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Only the latest N. Default for a table: {_TABLE_ROWS}."),
    ] = None,
    from_file: FromFile = None,
    no_index: NoIndex = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one session a line.")] = False,
) -> None:
    """List the sessions that have an event which matches every filter, latest last. The counts are of whole sessions.

    Example: witseal sessions list --since 2h
    """
    # They load SQLAlchemy, which `show` does not need.
    from witseal.audit import session_lists
    from witseal.audit.opening import open_search

    number = min(limit or (sys.maxsize if as_json else _TABLE_ROWS), sys.maxsize)
    with ExitStack() as held:
        with progress_bar("Indexing") as progress:
            search = open_search(settings := settings_of(context), from_file, EVERYTHING, progress, stored=not no_index)
            index, _ = held.enter_context(search)
        found = session_lists.list_sessions(index, filters, number)
        if as_json:
            for each in found:
                print_json(each)
        elif found:
            _print_table(found)
            if len(found) == _TABLE_ROWS and limit is None:
                complain(f"these are the latest {_TABLE_ROWS}; --limit shows more")
        else:
            complain("no sessions")
        if not (as_json or from_file) and settings.has_other_imported():
            complain(f"imported sessions are listed with --segment {IMPORTED_SEGMENT} before the command")
        fail_if_damaged(index)


def _print_table(found: "list[SessionSummary]") -> None:
    zone = times.local(times.now()).tzname()
    header = ("SESSION", f"LAST ACTIVE ({zone})", "AGENT", "WORKSPACE", "TURNS", "ACTIONS", "OF NOTE", "FIRST PROMPT")
    print_table(header, map(_row, found))
    if any(each["imported"] for each in found):
        complain(f"{'these were' if all(each['imported'] for each in found) else 'some were'} {IMPORTED_NOTICE}")


def _row(summary: "SessionSummary") -> tuple[object, ...]:
    counts, prompt = summary["counts"], " ".join((summary["first_prompt"] or "").split())
    return (
        shortened(summary["session"]),
        times.show_time(times.milliseconds(summary["ended"])),
        ", ".join(map(shortened, summary["agents"])),
        shortened(os.path.basename(summary["workspace"] or "")),
        summary["turns"],
        counts["actions"],
        ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in _OF_NOTE if counts[name]),
        clip(prompt, _PROMPT_CHARACTERS),
    )


@sessions.command()
def show(
    context: typer.Context,
    session: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="The session's id, its first characters, or its short form in a table. Default: the latest.",
        ),
    ] = None,
    turn: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only this turn. The first is 1.")] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Show long prompts, commands, replies and lists of files in full.")
    ] = False,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """Show a session turn by turn: the prompt, each action with its result and changes, and the reply.

    Example: witseal sessions show --turn 1
    """
    settings = settings_of(context)
    try:
        _show(settings, session, turn, from_file, full=full, as_json=as_json)
    except NoSuchSessionError as error:
        if from_file or context.obj.segment or not settings.has_other_imported():
            raise
        try:  # The story says itself that it was imported.
            _show(Settings(context.obj.data_dir, IMPORTED_SEGMENT), session, turn, None, full=full, as_json=as_json)
        except NoSuchSessionError:
            raise error from None


def _show(
    settings: Settings, session: str | None, turn: int | None, from_file: str | None, *, full: bool, as_json: bool
) -> None:
    with progress_bar("Reading") as progress, open_source(settings, from_file, progress) as source:
        story, teller = read_story(source, session), StoryTeller(source)
        facts, entries = teller.facts(story, story.turns if turn is None else [story.turn(turn)])
        gaps = source.gaps()
    if as_json:
        print_json(facts, indent=2)
    else:
        StoryPrinter(facts, entries, full=full).print()
    mention_gaps(gaps)
    if teller.changed:
        raise EvidenceError(
            "some recorded content was changed, and is not shown. `witseal verify --content` says which"
        )
