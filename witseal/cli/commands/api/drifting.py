"""`witseal api drift` and `repair`."""

import json
from typing import Annotated, NoReturn

import typer

from witseal.apis import repair
from witseal.apis.drift import DriftReport, check
from witseal.apis.drift.findings import Drift
from witseal.apis.manager import ApiManager
from witseal.apis.model import Api
from witseal.apis.repair import keep_newer, read_newer
from witseal.apis.store import NEWER_FILE
from witseal.cli.commands.api.options import ApiName, manager_of, say
from witseal.cli.common import AsJson, Lockfile, colour, group, print_json
from witseal.cli.contract_report import COLOURS
from witseal.cli.progress import progress_bar
from witseal.errors import InputError
from witseal.plurals import count
from witseal.recorder.agent_check import require_a_person
from witseal.wording.tool_changes import diff_lines

app = typer.Typer()
repair_commands = group(app, "repair", "Bring an API's tools in line with a newer spec or capture.")

Against = Annotated[
    str | None, typer.Option(metavar="FILE|URL", help="A newer spec or capture. Default: where the API came from.")
]

_HEADINGS = {"safe": "Safe", "needs_approval": "Needs approval", "manual": "Manual"}


@app.command()
def drift(
    context: typer.Context,
    name: ApiName = None,
    against: Against = None,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """Compare the approved tools with a newer spec or capture, and with the answers that were recorded.

    Exits with 1 if something breaks or needs review.

    Example: witseal api drift petstore --against petstore-v2.yaml
    """
    manager = manager_of(context, lockfile)
    api = manager.store.read(name)
    report_drift(_compare(manager, api, against or _own_spec(api)), as_json=as_json)


def report_drift(report: DriftReport, *, as_json: bool) -> NoReturn:
    if as_json:
        print_json(report.as_json())
    else:
        for each in report.drifts:
            _show(each)
        _sum_up(report)
        if report.drifts and report.newer:
            say(f"next: `witseal api repair plan {report.api.name}`")
    raise typer.Exit(0 if report.status == "compatible" else 1)


@repair_commands.command()
def plan(
    context: typer.Context,
    name: ApiName = None,
    against: Against = None,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """Sort the changes into safe, needs approval, and manual. With no --against, those of the last comparison.

    Example: witseal api repair plan petstore
    """
    manager = manager_of(context, lockfile)
    report = _planned(manager, manager.store.read(name), against, reads_again=True)
    if as_json:
        return print_json(report.as_json())
    for kind, heading in _HEADINGS.items():
        if drifts := [each for each in report.drifts if each.repair == kind]:
            print(f"{heading} ({len(drifts):,})\n")
            for each in drifts:
                _show(each)
    _sum_up(report)
    if report.drifts and report.newer:
        say(f"next: `witseal api repair apply {report.api.name} --plan {report.plan_id}` applies what is safe")
        _advise(report.drifts)
    return None


@repair_commands.command()
def apply(
    context: typer.Context,
    name: ApiName = None,
    approve: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Apply and approve its change. Repeatable.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Apply and approve all that need approval.")] = False,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Drop a tool that is gone. Repeatable.")
    ] = None,
    expected: Annotated[str | None, typer.Option("--plan", metavar="ID", help="Only if it is still this plan.")] = None,
    against: Against = None,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """Apply the safe changes of the last plan, and those that you approve, after a snapshot.

    Example: witseal api repair apply petstore --approve findPetsByStatus
    """

    manager = manager_of(context, lockfile)
    require_a_person(manager.settings.data_dir, "repair an API")
    report = _planned(manager, manager.store.read(name), against, reads_again=False)
    if expected not in (None, report.plan_id):
        raise InputError(f"the plan is now {report.plan_id or 'empty'}; read it again with `witseal api repair plan`")
    done = repair.apply(manager, report, repair.AllowedRepairs(approve or (), every, remove or ()))
    if as_json:
        lists = {"applied": list(map(vars, done.applied)), "left": list(map(vars, done.left))}
        return print_json({"api": report.api.name, "plan_id": report.plan_id, "snapshot": done.snapshot, **lists})
    for each in done.applied:
        _show(each)
    say(
        f"applied {count(len(done.applied), 'change')}"
        + (f"; `witseal api rollback {done.snapshot}` undoes that" if done.snapshot else "")
    )
    say(*(f"left ({_HEADINGS[each.repair].lower()}): {each.tool}: {'; '.join(each.reasons)}" for each in done.left))
    return _advise(done.left)


def _own_spec(api: Api) -> str | None:
    return None if api.source.is_sample else api.source.location


def _compare(manager: ApiManager, api: Api, location: str | None) -> DriftReport:

    with progress_bar("Comparing"):
        if location is not None:
            return keep_newer(manager, api, read_newer(api, location, manager.caller.environment))
        report = check(manager, api, None)
    if not report.answers:
        raise InputError(
            f"{api.name} has no spec to read again and no recorded answer; name a spec or capture with --against"
        )
    return report


def _planned(manager: ApiManager, api: Api, against: str | None, *, reads_again: bool) -> DriftReport:

    kept = None if against else manager.store.watched(api.name, NEWER_FILE).read()
    if kept and not (reads_again and _own_spec(kept)):
        return check(manager, api, kept)
    return _compare(manager, api, against or _own_spec(kept or api))


def _show(drift: Drift) -> None:
    print(colour(drift.verdict, COLOURS[drift.verdict]), end="  ")
    say(f"{drift.tool} ({drift.route})" + ("" if drift.approved else ", not approved"))
    shown = {each["reason"]: each for each in drift.breaks}
    for reason in dict.fromkeys(drift.reasons) or ["every call that was valid still is"]:
        say(f"  {reason}")
        if call := shown.get(reason, {}).get("call"):
            origin = {"search": "", "calls": ", shrunk from a recorded one"}.get(call["from"], f" at {call['from']}")
            say(f"    call{origin}: {call['tool']} {json.dumps(call['arguments'], ensure_ascii=False)}")
        if "result" in shown.get(reason, ()):
            say(f"    may answer: {json.dumps(shown[reason]['result'], ensure_ascii=False)}")
    if drift.calls and drift.calls["would_fail"]:
        valid = drift.calls["would_fail"] + drift.calls["still_work"]
        say(f"  {drift.calls['would_fail']:,} of {count(valid, 'recorded call')} would fail")
    say(*(f"  {line}" for line in diff_lines(vars(drift))), "")


def _sum_up(report: DriftReport) -> None:
    print(colour(report.status.upper(), COLOURS[report.status]), end=": ")
    spec = (
        f"compared with {report.newer.source.location or 'the ' + report.newer.source.kind}"
        if report.newer
        else "no spec was compared"
    )
    say(f"{count(len(report.drifts), 'tool')} drifted; {spec}; {count(report.answers, 'recorded answer')} checked")


def _advise(drifts: list[Drift]) -> None:
    if any(each.repair == "needs_approval" for each in drifts):
        say("--approve TOOL, or --all, applies and approves what needs approval")
    if any(each.change == "removed" for each in drifts):
        say("--remove TOOL drops a tool whose operation is gone")
