"""`witseal import`."""

import shlex
import shutil
from collections import Counter
from dataclasses import asdict
from typing import Annotated, Any

import typer

from witseal.audit import times
from witseal.cli.common import AsJson, print_json, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.clients.connect.user import User
from witseal.clients.transcripts import CLIENT_NAMES
from witseal.clients.transcripts.finding import find_sessions, usual_folders
from witseal.clients.transcripts.importing import import_sessions
from witseal.clients.transcripts.rows import MAX_ROW_BYTES, Skipped
from witseal.clients.transcripts.tally import Examples, Tally
from witseal.errors import InputError
from witseal.plurals import count
from witseal.printable import clip, printable
from witseal.settings.settings import Settings
from witseal.store.layout import IMPORTED_SEGMENT
from witseal.wording.claims import FLAGGED

app = typer.Typer()

_INTERRUPTED = 130
_SHOWN_EXAMPLES = 3
_SHOWN_FILES = 3


@app.command("import")
def import_history(
    context: typer.Context,
    client: Annotated[
        str | None,
        typer.Argument(
            metavar=f"[{'|'.join(CLIENT_NAMES)}]",
            help="Read only this client's transcripts. Default: those of every client.",
            autocompletion=lambda: list(CLIENT_NAMES),
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="PATH", help="A transcript, or a folder of them. Default: where the clients keep them."
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only from then on, such as 7d or 2026-12-01.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Record past sessions from the transcripts that agent clients keep.

    They go to the segment `imported`, redacted and with their original times, and never count as witnessed.
    Running it again adds only what is new. Nothing in a transcript is run.

    Example: witseal import --since 30d
    """
    if client not in (None, *CLIENT_NAMES):
        raise InputError(f"{client!r} is not a client whose transcripts can be read; use {', '.join(CLIENT_NAMES)}")
    if context.obj.segment not in (None, IMPORTED_SEGMENT):
        raise InputError(
            f"history goes to the segment {IMPORTED_SEGMENT}, apart from what was witnessed; drop --segment"
        )
    settings, clients, tally = settings_of(context), [client] if client else CLIENT_NAMES, Tally()
    settings.require("record_prompts", "check_replies")
    start = 0 if since is None else times.parse_span(since, "--since", times.now())[0]
    user = User(settings.data_dir.home, settings.working_directory(), settings.environment)
    try:
        with progress_bar("Importing") as progress:
            sessions = find_sessions(user, clients, source, start, tally.skipped)
            if sessions:
                import_sessions(
                    settings, sessions, start, tally, progress, lambda: complain("waiting for another import")
                )
    except KeyboardInterrupt:
        complain("interrupted; run it again to go on from here")
        raise typer.Exit(_INTERRUPTED) from None
    if as_json:
        print_json(_as_json(tally))
        return
    if tally.sessions:
        _print_summary(tally)
    elif tally.sessions_found:
        print(f"Nothing new in {count(tally.sessions_found, 'session')}.")
    else:
        places = source or ", ".join(usual_folders(user, clients))
        print(printable(f"No sessions{f' since {since}' if since else ''} in {places}. --from names another place."))
    _print_skipped(tally.skipped)
    if tally.sessions:
        _print_next_steps(settings)


def _as_json(tally: Tally) -> dict[str, Any]:
    def listed(examples: Examples) -> list[dict[str, Any]]:
        return list(map(asdict, examples.ranked()))

    return {
        "segment": IMPORTED_SEGMENT,
        "sessions_found": tally.sessions_found,
        "sessions": len(tally.sessions),
        "sessions_by_client": Counter(client for client, _ in tally.sessions),
        "events": tally.kinds.total(),
        "prompts": tally.kinds["prompt"],
        "actions": tally.kinds["action"],
        "replies": tally.kinds["claim_check"],
        "first_time": tally.first_time,
        "last_time": tally.last_time,
        "risks": dict(sorted(tally.risks.items())),
        "would_deny": tally.would_deny,
        "riskiest": listed(tally.riskiest),
        "secrets": {"hidden": tally.with_secrets, "withheld": tally.withheld, "examples": listed(tally.secrets)},
        "verdicts": tally.verdicts,
        "flagged": listed(tally.flagged),
        "skipped": vars(tally.skipped),
    }


def _print_summary(tally: Tally) -> None:
    kinds, by_client = tally.kinds, Counter(client for client, _ in tally.sessions).most_common()
    days = dict.fromkeys(_day(str(each)) for each in (tally.first_time, tally.last_time))
    clients = ", ".join(f"{number:,} {name}" if by_client[1:] else name for name, number in by_client)
    print(
        f"Imported {count(len(tally.sessions), 'session')} ({clients}), {' to '.join(days)}. None of it was witnessed."
    )
    replies = count(kinds["claim_check"], "reply", "replies")
    print(f"{count(kinds['prompt'], 'prompt')}, {count(kinds['action'], 'action')}, {replies}.\n")

    # A transcript does not say whether a command such as `git checkout -- FILE` had anything to lose.
    denied = f"; your policy might deny {tally.would_deny:,}" if tally.would_deny else ""
    _print_section(f"Riskiest: {tally.risks['C4']:,} at C4, {tally.risks['C3']:,} at C3{denied}", tally.riskiest)
    found = [
        *([f"hidden in {count(tally.with_secrets, 'event')}"] if tally.with_secrets else []),
        *([f"the output of {count(tally.withheld, 'action')} withheld"] if tally.withheld else []),
    ]
    advice = ". The transcripts still hold them" if found else ""
    _print_section(f"Secrets: {', '.join(found) or 'none found'}{advice}", tally.secrets)
    if kinds["claim_check"]:
        flagged = sum(tally.verdicts[verdict] for verdict in FLAGGED)
        _print_section(f"Flagged replies: {flagged:,} of {kinds['claim_check']:,}", tally.flagged)


def _day(timestamp: str) -> str:
    return times.show_time(times.milliseconds(timestamp)).partition(" ")[0]


def _print_section(heading: str, examples: Examples) -> None:
    print(heading)
    room = shutil.get_terminal_size((120, 0)).columns
    for each in examples.ranked()[:_SHOWN_EXAMPLES]:
        line = printable(f"  {each.sequence:>6}  {_day(each.time)}  {each.label}  {each.text}")
        print(clip(line, room))


def _print_skipped(skipped: Skipped) -> None:
    types = ", ".join(name for name, _ in skipped.unknown_rows.most_common(3))
    counted = (
        (skipped.witnessed_sessions, "session", "that hooks recorded"),
        (skipped.witnessed_calls, "call", "that hooks recorded"),
        (
            skipped.unknown_rows.total(),
            "row",
            f"of unknown type ({types}{', …' if len(skipped.unknown_rows) > 3 else ''})",
        ),
        (skipped.unreadable_rows, "row", "that could not be read"),
        (skipped.oversized_rows, "row", f"too large to record (the limit is {MAX_ROW_BYTES >> 20} MiB)"),
        (skipped.oversized_replies, "answer", "too long to check"),
        (skipped.torn_last_lines, "torn last line", ""),
        (skipped.other_files, "file", "with no session"),
    )
    if phrases := [f"{count(number, noun)} {rest}".strip() for number, noun, rest in counted if number]:
        print(printable(f"Skipped: {'; '.join(phrases)}."))
    for path, why in list(skipped.unreadable_files.items())[:_SHOWN_FILES]:
        print(printable(f"Could not read all of {path}: {why}"))
    if (more := len(skipped.unreadable_files) - _SHOWN_FILES) > 0:
        print(f"Could not read {count(more, 'more file')}; --json lists them.")


def _print_next_steps(settings: Settings) -> None:
    folder = settings.data_dir.option_value
    is_in_environment = settings.environment.get("WITSEAL_DATA_DIR") == folder
    own = "witseal" if folder is None or is_in_environment else f"witseal --data-dir {shlex.quote(folder)}"
    reads = own if settings.has_only_imported() else f"{own} --segment {IMPORTED_SEGMENT}"
    steps = {
        f"{reads} sessions list": "read a session as a story",
        f"{reads} receipt show SEQ": "one of the events above",
        f"{reads} dashboard": "search and browse all of it",
        f"{reads} policy simulate starter": "what a policy would have stopped",
        **({f"{own} connect": "witness the next sessions as they happen"} if reads == own else {}),
    }
    print("\nNext:")
    for command, purpose in steps.items():
        print(printable(f"  {command:<{max(map(len, steps))}}  # {purpose}"))
