"""`witseal undo`."""

import os
import sys
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, cast, get_args

import typer

from witseal.audit.sources import LiveSource
from witseal.cli.common import AsJson, one_of, print_json, settings_of
from witseal.cli.exec_messages import DENIED
from witseal.cli.interaction import can_ask, is_confirmed
from witseal.cli.progress import progress_bar
from witseal.cli.prompt import ask_on_terminal
from witseal.cli.stderr import complain, tell
from witseal.cli.undo_report import UndoReport, amount
from witseal.errors import EvidenceError, InputError, StorageError
from witseal.plurals import count
from witseal.printable import printable
from witseal.recorder.caller import plain_caller
from witseal.recorder.places import places_at
from witseal.redaction import Redactor
from witseal.risk.places import guarded
from witseal.settings.settings import Settings
from witseal.store.reading import view_chain
from witseal.undoing.acting import undo_caller
from witseal.undoing.choosing import Chooser, Request, Undo
from witseal.undoing.commits import ways_back
from witseal.undoing.contents import Contents
from witseal.undoing.history import History
from witseal.undoing.leftovers import name_actions
from witseal.undoing.planning import OnConflict, Rules
from witseal.undoing.recording import ChangedMeanwhileError, Done, UndoRecorder, carry_out
from witseal.wording import explain_denial
from witseal.wording.quoting import command_line
from witseal.workspace.content_store import ContentStore
from witseal.workspace.upkeep import has_snapshots

app = typer.Typer()

_EXIT_CODES = {
    **dict.fromkeys(("undone", "planned", "nothing_to_undo"), 0),
    **dict.fromkeys(("conflict", "cannot_undo", "declined", "unfinished"), 1),
    "not_confirmed": 2,
    "denied": DENIED,
}
_NOTHING_CHANGED = "Nothing was changed"


@dataclass(frozen=True)
class _Options:
    dry_run: bool
    yes: bool
    on_conflict: OnConflict
    as_json: bool


@dataclass(frozen=True)
class _Ending:
    result: str
    lines: list[str]
    done: Done | None = None


@app.command()
def undo(
    context: typer.Context,
    reference: Annotated[
        str | None,
        typer.Argument(
            metavar="[SEQ|ID]",
            help="An action, or a prompt to undo its whole turn. Default: the latest action that is not undone.",
        ),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="All that this session changed.")] = None,
    turn: Annotated[int | None, typer.Option(metavar="N", help="This turn of the session, or of the latest.")] = None,
    path: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="Only this file or folder. It may be repeated.")
    ] = None,
    on_conflict: Annotated[
        str, one_of(get_args(OnConflict), help="Change nothing, keep the files in conflict, or overwrite them.")
    ] = "stop",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Revert what an action, a turn or a session did to the files, and keep later edits.

    It shows what it will do, and asks. It is recorded, and can itself be undone. Exit code 1 means a conflict, or
    that it was not done.

    Example: witseal undo --turn 3 --path src
    """
    if on_conflict not in get_args(OnConflict):
        raise InputError(f"--on-conflict is {on_conflict!r}; use {', '.join(get_args(OnConflict))}")
    settings, options = settings_of(context), _Options(dry_run, yes, cast(OnConflict, on_conflict), as_json)
    if settings.has_only_imported():
        raise InputError("nothing has been witnessed yet, and imported history has no snapshots to undo from")
    request = Request(reference=reference, session=session, turn=turn, paths=path or (), cwd=_where(settings))
    try:
        report, ending = _run(settings, request, options)
    except EvidenceError as error:
        raise EvidenceError(f"the evidence is damaged: {error}\nnothing was changed; see `witseal verify`") from None
    except StorageError as error:
        raise StorageError(f"{error}\nnothing was changed") from None
    if as_json:
        print_json(_as_json(report, ending))
    else:
        print(*map(printable, ending.lines), sep="\n")
    raise typer.Exit(_EXIT_CODES[ending.result])


def _where(settings: Settings) -> str | None:
    """A person may be standing in the very folder that was removed."""
    remembered = settings.environment.get("PWD", "")
    return settings.working_directory() or (os.path.realpath(remembered) if os.path.isabs(remembered) else None)


def _run(settings: Settings, request: Request, options: _Options) -> tuple[UndoReport | None, _Ending]:
    recorder, data_dir = UndoRecorder(settings), settings.data_dir
    with ExitStack() as stack:
        store = stack.enter_context(ContentStore(data_dir)) if has_snapshots(data_dir) else None
        if store and not options.dry_run:
            recorder.close_lost_actions(plain_caller(settings))
        source = LiveSource(stack.enter_context(view_chain(data_dir, settings.segment)))
        contents, places = Contents(store, settings.environment), places_at(request.cwd or "/", data_dir)
        rules = Rules(
            on_conflict=options.on_conflict,
            may_destroy=not options.yes,
            room=settings.config.snapshots.max_bytes // 2,
            is_guarded=lambda path: guarded(path, places) is not None,
        )
        chooser = Chooser(source, History(source, store), contents, rules, request)
        with progress_bar("Planning"):
            undo = chooser.choose()
        if undo is None:
            return None, _Ending("nothing_to_undo", ["Nothing to undo: every change recorded here is undone."])
        back = [] if undo.is_narrowed else ways_back(undo.choice.actions, settings.environment, request.cwd)
        report = UndoReport(undo, back, request.cwd, Redactor(settings.environment), shows_all=options.dry_run)
        if not options.as_json:
            print(*map(printable, report.lines()), sep="\n", flush=True)
        if ending := _without_changing(report, chooser, settings, options) or _unless_confirmed(
            report, settings, options
        ):
            return report, ending
        assert store is not None
        caller = undo_caller(settings, has_terminal=os.isatty(0))
        ask = ask_on_terminal if os.isatty(2) and caller.mode == "gate" else None
        try:
            with nullcontext() if ask else progress_bar("Undoing"):
                done = carry_out(undo, contents, store, recorder, caller, ask)
        except ChangedMeanwhileError as error:
            return report, _Ending("conflict", [f"{_NOTHING_CHANGED}: {error}."])
        return report, _ending_of(done, report, settings)


def _without_changing(report: UndoReport, chooser: Chooser, settings: Settings, options: _Options) -> _Ending | None:
    undo, plan = report.undo, report.undo.plan
    if plan.conflicts and (options.on_conflict != "keep" or not plan.changes):
        lines = [f"{_NOTHING_CHANGED}, because of {count(len(plan.conflicts), 'conflict')}."]
        ways = [
            f"`{_command(settings, 'why', report.shown(min(plan.conflicts)))}` shows what changed it since",
            "--on-conflict keep undoes the rest, and leaves these as they are",
            "--on-conflict overwrite puts back their earlier versions, which you can undo in turn",
        ]
        return _Ending("conflict", lines + [f"  {way}" for way in ways[: 3 if options.on_conflict == "stop" else 2]])
    if plan.changes or (undo.is_unfinished and undo.undone_by and not options.dry_run):
        return _Ending("planned", [f"Would change {amount(plan.changes)}."]) if options.dry_run else None
    if undo.undone_by and not plan.lost:
        later = name_actions([each.reference for each in reversed(undo.undone_by)])
        return _Ending("nothing_to_undo", [f"Nothing to undo: {later} undid it already."])
    if report.has_losses or plan.left:
        ending = _Ending("cannot_undo", [f"{_NOTHING_CHANGED}: no file of it can be put back."])
    else:
        why = "the files are already as they were before" if undo.standing else "it changed no file"
        ending = _Ending("nothing_to_undo", [f"Nothing to undo: {why}."])
    if undo.choice.actions and (earlier := chooser.earlier_than(undo)):
        ending.lines.append(f"For the change before it: {_command(settings, 'undo', earlier.reference)}")
    return ending


def _unless_confirmed(report: UndoReport, settings: Settings, options: _Options) -> _Ending | None:
    if options.yes:
        return None
    if not can_ask(settings.environment):
        return _Ending("not_confirmed", [f"{_NOTHING_CHANGED}: there is no terminal to ask on. Add --yes to do it."])
    if options.as_json or not sys.stdout.isatty():  # The person must see what they are asked about.
        tell("".join(f"{printable(line)}\n" for line in report.lines()))
    plan = report.undo.plan
    for_good = f", and lose {count(len(plan.destroyed), 'file')} for good" if plan.destroyed else ""
    if is_confirmed(f"Change {amount(plan.changes)}{for_good}?"):
        return None
    return _Ending("declined", [f"{_NOTHING_CHANGED}."])


def _ending_of(done: Done, report: UndoReport, settings: Settings) -> _Ending:
    if done.was_denied:
        complain("\n".join(explain_denial(done.event, settings.data_dir.option_value)))
        told = f"{_NOTHING_CHANGED}: the policy denies this to an agent. A person can run it in their own terminal."
        return _Ending("denied", [told], done)
    undo = report.undo
    if done.problem:
        told = f"Not finished: {done.problem}. So far it has changed {amount(done.made)}. Run it again to finish."
        return _Ending("unfinished", [told, *report.rows(done.failures)], done)
    lines = [f"Undone{'' if _is_whole(undo, report) else ', but for what is named above'}: {amount(done.made)}."]
    if done.made:
        lines.append(f"To take this back: {_command(settings, 'undo', str(done.event.sequence))}")
    if settings.working_directory() is None:
        lines.append("Your shell is still in the folder that was removed: cd into it again.")
    return _Ending("undone", lines, done)


def _is_whole(undo: Undo, report: UndoReport) -> bool:
    return not (report.has_losses or undo.plan.conflicts or undo.plan.left)


def _command(settings: Settings, *words: str) -> str:
    data_dir = ["--data-dir", settings.data_dir.option_value] if settings.data_dir.option_value else []
    segment = ["--segment", settings.segment] if settings.segment != "default" else []
    return command_line(["witseal", *data_dir, *segment, *words])


def _as_json(report: UndoReport | None, ending: _Ending) -> dict[str, Any]:
    done = ending.done
    lists = ("actions", "changes", "conflicts", "destroyed", "left", "lost", "not_undone", "refs", "warnings")
    return {
        "result": ending.result,
        "complete": ending.result in ("undone", "nothing_to_undo") and (not report or _is_whole(report.undo, report)),
        "message": printable(ending.lines[0]),
        **(report.as_json() if report else {key: [] for key in lists}),
        "failed": report.reasons_as_json(done.failures) if report and done else [],
        "sequence": done and done.event.sequence,
        "receipt_id": done and done.event.receipt_id,
    }
