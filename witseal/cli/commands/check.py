"""`witseal check`."""

from typing import Annotated

import typer

from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.metrics import show_value, with_rates
from witseal.audit.opening import Examination
from witseal.audit.thresholds import Condition, parse_condition
from witseal.cli.collected import ChosenEvidence, Database, Machine
from witseal.cli.common import AsJson, FromFile, colour, print_json
from witseal.cli.export_messages import asks_beyond
from witseal.cli.filters import with_filters
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.cli.trust import (
    Checkpoints,
    Collected,
    NotaryKeys,
    NotaryUrls,
    PublicKey,
    Threshold,
    TrustFile,
    TsaRoots,
    read_trust,
)
from witseal.evidence.part import describe_selection
from witseal.plurals import count
from witseal.printable import printable
from witseal.sealing.part_scope import narrower_than_asked

app = typer.Typer()


@app.command()
@with_filters
def check(
    context: typer.Context,
    fail_if: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Such as 'denied > 0' or 'failed_rate >= 5%'. It may be repeated."),
    ] = None,
    *,
    filters: Filters,
    from_file: FromFile = None,
    database: Database = None,
    machine: Machine = None,
    public_key: PublicKey = None,
    checkpoint: Checkpoints = None,
    notary_key: NotaryKeys = None,
    threshold: Threshold = None,
    notary_url: NotaryUrls = None,
    trust_file: TrustFile = None,
    tsa_root: TsaRoots = None,
    collected: Collected = False,
    as_json: AsJson = False,
) -> None:
    """Fail a CI job if the evidence is invalid, or if a condition holds for the matching actions.

    A condition compares a count (actions, denied, would_deny, failed, lost, c0 to c4, fabricated and others) or its
    share (denied_rate and so on) with a number. Join conditions with `and` and `or`.
    Closed chains are verified and counted too. No condition passes on evidence with events of an unknown kind,
    or on an exported part that may lack an action which the filters match.
    The exit code is 0 for a pass, 1 for a failure, and 2 for bad input or when nothing is recorded.

    Example: witseal check --since 1h --fail-if 'denied > 0 or c4 > 0'
    """

    conditions = [parse_condition(text) for text in fail_if or ()]
    trust = read_trust(public_key, checkpoint, notary_key, threshold, notary_url, collected, trust_file, tsa_root)
    with (
        progress_bar("Reading") as progress,
        ChosenEvidence(context, from_file, database, machine).examine(filters, progress, trust=trust) as found,
    ):
        counts = found.index.counts()
    verdict, filters = found.verdict, found.filters
    undecided = _why_undecided(found) if conditions and verdict.valid else []
    passed = verdict.valid and not undecided and not any(condition.holds(counts) for condition in conditions)
    closed = found.source.get("closed_chains", [])
    if as_json:
        results = [{"condition": condition.text, "holds": condition.holds(counts)} for condition in conditions]
        facts = {"filters": filters.as_json(), "counts": with_rates(counts), "verification": verdict.as_json()}
        print_json({"passed": passed, "conditions": results, "undecided": undecided, **facts, "closed_chains": closed})
    else:
        _print_result(passed, found, conditions, counts, is_decided=not undecided)
        for why in undecided:
            print(printable(f"  failed  {why}"))
    if filters != EVERYTHING and not counts["actions"] + counts["replies"]:
        complain("nothing matches the filters; --fail-if 'actions == 0' makes that a failure")
    if not counts["replies"] and any("failure_rate" in condition.names for condition in conditions):
        complain("failure_rate is about checked replies, and there are none; that of actions is failed_rate")
    raise typer.Exit(0 if passed else 1)


def _why_undecided(found: Examination) -> list[str]:
    reasons = []
    if unknown := found.verdict.unknown_kind_events:
        reasons.append(f"the counts leave out {count(unknown, 'event')} of a kind that this release does not know")
    if narrower := narrower_than_asked(found.verdict.selection, found.filters):
        reasons.append(f"it cannot be decided, since {asks_beyond(narrower)}")
    return reasons


def _print_result(
    passed: bool, found: Examination, conditions: list[Condition], counts: dict[str, int], *, is_decided: bool
) -> None:
    verdict, result = found.verdict, colour("PASSED", "green") if passed else colour("FAILED", "red")
    invalid = f"the {verdict.title if verdict.closed_chain else 'evidence'} is INVALID"
    print(f"{result}  {count(counts['actions'], 'action')}: {printable(verdict.assurance or invalid)}")
    for session in found.filters.sessions:
        print(printable(f"  in      the session {session}"))
    if verdict.valid and verdict.selection is not None:
        print(printable(f"  in      what the signer selected: {describe_selection(verdict.selection)}"))
    if verdict.valid:
        closed = len(found.source.get("closed_chains", ()))
        others = f", with {count(closed, 'closed chain')} before it" if closed else ""
        print(f"  ok      the {verdict.title} is VALID{others}")
    else:
        where = "" if verdict.first_bad_sequence is None else f" at sequence {verdict.first_bad_sequence}"
        print(printable(f"  failed  the {verdict.title} is INVALID{where}: {verdict.reason}"))
    for condition in conditions:
        values = ", ".join(f"{name} is {show_value(name, counts)}" for name in condition.names)
        mark = "failed" if condition.holds(counts) else "ok" if is_decided else "unsure"
        print(printable(f"  {mark:<6}  fail if {condition.text}: {values}"))
