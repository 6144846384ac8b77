"""`witseal purge`."""

import os
from collections.abc import Iterator
from typing import Annotated

import typer

from witseal.audit import times
from witseal.cli.common import AsJson, print_json, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.evidence.typed.admin_events import PurgeEvent
from witseal.plurals import count
from witseal.sealing.purge import PurgePlan, plan_events, plan_older_than
from witseal.sealing.purged_snapshots import SnapshotPlan
from witseal.sealing.removal import carry_out
from witseal.store.layout import CLOSED_MARK
from witseal.store.segments import segment_names

app = typer.Typer()

_LISTED_ACTIONS = 10
_WHAT_STAYS = (
    "The redacted command line stays in each event for good, and so do its paths. "
    "Exports, reports and backups made earlier keep their copy."
)


@app.command()
def purge(
    context: typer.Context,
    older_than: Annotated[
        str | None, typer.Option(metavar="DURATION", help="All content recorded longer ago than this, such as 30d.")
    ] = None,
    event: Annotated[
        list[str] | None, typer.Option(metavar="SEQ|ID", help="The content of this event's action. It may be repeated.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove recorded content and snapshots for good, and record that it was done. The chain stays VALID.

    Example: witseal purge --event 4711 --reason 'printed a password'
    """

    if (older_than is None) == (event is None):
        raise InputError("give either --older-than or --event")
    settings = settings_of(context)
    with progress_bar("Purging"):
        if older_than is None:
            plan = plan_events(settings.data_dir, settings.segment, event or ())
        else:
            before = max(times.now() - times.parse_duration(older_than, "--older-than"), 0)
            plan = plan_older_than(settings.data_dir, settings.segment, before)
        recorded = None if dry_run else carry_out(settings, plan, reason)
    if as_json:
        receipt = {"sequence": recorded and recorded.sequence, "receipt_id": recorded and recorded.receipt_id}
        undoing = {
            "cannot_be_undone": plan.snapshots.actions,
            "cannot_be_undone_in_full": plan.snapshots.others_affected,
        }
        print_json({**plan.summary, **undoing, "dry_run": dry_run, **receipt, "note": _WHAT_STAYS})
    else:
        print(_outcome(plan, recorded), _WHAT_STAYS, sep="\n")
    _warn(plan)


def _outcome(plan: PurgePlan, recorded: PurgeEvent | None) -> str:
    if plan.is_empty:
        return "Nothing to remove: no such content is kept."
    amount = f"{count(len(plan.sizes), 'blob')} of content, {count(plan.summary['total_bytes'], 'byte')}"
    others = (
        (plan.quoting_replies, "check", "of a reply that quoted it"),
        (plan.other_actions, "action", "that ran around or inside it"),
        (len(plan.unnamed.sizes), "blob", "whose event was never written"),
    )
    if counted := [f"{count(number, noun)} {which}" for number, noun, which in others if number]:
        amount += f", counting {' and '.join(counted)}"
    if recorded is None:
        lines = [f"Would remove {amount}."]
    else:
        lines = [f"Removed {amount}, and discarded the index. This is recorded at sequence {recorded.sequence}."]
    return "\n".join([*lines, *_about_snapshots(plan.snapshots, is_done=recorded is not None)])


def _about_snapshots(plan: SnapshotPlan, *, is_done: bool) -> Iterator[str]:
    removed, can = ("Removed", "can") if is_done else ("Would remove", "could")
    if plan.actions:
        yield f"{removed} the snapshots of {_actions(plan.actions)}, which {can} no longer be undone."
    elif plan.addresses:
        yield f"{removed} the saved copies of files that no action has used since then."
    if plan.others_affected:
        others = _actions(plan.others_affected)
        yield f"{others} started from one of those versions of a file, and {can} no longer be undone in full."


def _actions(numbers: list[str]) -> str:
    more = ", and more" if numbers[_LISTED_ACTIONS:] else ""
    return f"{count(len(numbers), 'action')} (at {', '.join(numbers[:_LISTED_ACTIONS])}{more})"


def _warn(plan: PurgePlan) -> None:
    for sequence in plan.unfinished:
        complain(f"the action at sequence {sequence} has not ended; purge it again once its output is recorded")
    if plan.snapshots.problem:
        complain(f"the snapshots were left: {plan.snapshots.problem}. `witseal doctor` says what to do")
    if plan.unnamed.missing_chain:
        complain(f"content that no event names was left: it may be of the missing chain {plan.unnamed.missing_chain}")
    if os.path.exists(plan.data_dir.path("fleet.json")):
        complain(
            "this machine is in a fleet: whatever content it has pushed stays at the collector until `fleet purge`"
        )
    if plan.unreadable_lines:
        complain(
            f"the content of {count(len(plan.unreadable_lines), 'damaged line')} was left; `witseal verify` says more"
        )
    others = {name.partition(CLOSED_MARK)[0] for name in segment_names(plan.data_dir)} - {plan.segment}
    if others and "before" in plan.scope:
        complain(f"other segments are purged with --segment: {', '.join(sorted(others))}")
