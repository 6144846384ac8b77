"""A summary of one period, of metadata only. Others rely on it, so it is made from the verified chain itself."""

import time
from typing import TypedDict

from witseal.alerts.messages import (
    AlertMessage,
    Destination,
    Metadata,
    NotDeliveredError,
    destinations_in,
    machine,
    metadata,
    short,
)
from witseal.audit import times
from witseal.audit.filters import Filters
from witseal.audit.metrics import measure
from witseal.audit.records import RISKS, Record
from witseal.errors import InputError
from witseal.evidence.verdict import Verdict
from witseal.plurals import count
from witseal.sealing.examination import examine
from witseal.settings.settings import Settings
from witseal.store.clock import new_id
from witseal.store.reading import Progress

DIGEST_SCHEMA = "witseal.digest.v1"

_TOP = 5
_PAUSES_SECONDS = (1, 3)
_LONGEST_PAUSE_SECONDS = 30
_OUTCOMES = {
    "denied": "Denied",
    "would_deny": "Would have been denied",
    "approved": "Approved",
    "failed": "Failed",
    "lost": "Lost",
    "unknown": "Outcome unknown",
    "replies": "Replies checked",
    "flagged": "Replies flagged",
}


class NamedCount(TypedDict):
    name: str
    actions: int


class ChainSummary(TypedDict):
    verdict: str
    assurance: str
    events: int
    head: str | None
    first_bad_sequence: int | None
    signed_to_sequence: int | None


class DigestBody(TypedDict):
    """A digest as a webhook gets it. `earlier_counts` are of the period before."""

    schema_version: str
    id: str
    machine: str
    segment: str
    since: str
    until: str
    rotated_at: str | None
    chain: ChainSummary
    counts: dict[str, int]
    earlier_counts: dict[str, int]
    agents: list[NamedCount]
    denying_rules: list[NamedCount]
    latest_c4: list[Metadata]
    other_events: dict[str, int]


def make_digest(settings: Settings, period: int, progress: Progress | None = None) -> AlertMessage:
    """Verify the chain, and sum up the last `period` milliseconds. Raises InputError where nothing is recorded."""
    end = times.now()
    start, earlier_start = max(end - period, 0), max(end - 2 * period, 0)
    with examine(settings, None, Filters(since=earlier_start), progress) as examined:
        index, verdict, within = examined.index, examined.verdict, Filters(since=start)
        groups, stats = index.groups(within), index.stats(within, "agent", "rule")
        others: dict[str, int] = {}
        for facets, number in groups.items():
            if facets.kind != "action" and not facets.verdict:
                others[short(facets.kind)] = others.get(short(facets.kind), 0) + number
        counts = measure(groups)
        denying = sorted(stats["rule"], key=lambda stat: -stat.denied - stat.would_deny)
        riskiest = index.newest(Filters(since=start, risks=RISKS[-1:]), _TOP)
        rotation = index.newest(Filters(since=start, kinds=("rotation",)), 1)
        body: DigestBody = {
            "schema_version": DIGEST_SCHEMA,
            "id": new_id("dig"),
            "machine": machine(),
            "segment": settings.segment,
            "since": times.iso(start),
            "until": times.iso(end),
            "rotated_at": _time_of(rotation),
            "chain": _summary_of(verdict),
            "counts": counts,
            "earlier_counts": {name: total - counts[name] for name, total in index.counts().items()},
            "agents": [{"name": short(stat.name), "actions": stat.actions} for stat in stats["agent"][:_TOP]],
            "denying_rules": [
                {"name": short(stat.name), "actions": stat.denied + stat.would_deny}
                for stat in denying[:_TOP]
                if stat.denied + stat.would_deny
            ],
            "latest_c4": list(map(metadata, riskiest)),
            "other_events": others,
        }
    lines = _lines(body, period)
    return {"body": {**body, "text": lines[0]}, "lines": lines}


def _summary_of(verdict: Verdict) -> ChainSummary:
    return {
        "verdict": "VALID" if verdict.valid else "INVALID",
        "assurance": verdict.assurance,
        "events": verdict.events,
        "head": verdict.head,
        "first_bad_sequence": verdict.first_bad_sequence,
        "signed_to_sequence": verdict.signed_to_sequence,
    }


def _time_of(records: list[Record]) -> str | None:
    return times.iso(records[0].time) if records else None


def _lines(body: DigestBody, period: int) -> list[str]:
    counts, earlier, chain = body["counts"], body["earlier_counts"], body["chain"]
    actions, length = count(counts["actions"], "action"), times.show_duration(period)
    verdict = ", ".join(filter(None, [chain["verdict"], chain["assurance"]]))
    lines = [f"WitSeal digest of {body['machine']}: {actions} in the last {length}, chain {verdict}"]
    if chain["verdict"] == "VALID":
        signed = chain["signed_to_sequence"]
        signature = "not signed" if signed is None else f"signed to sequence {signed}"
        lines.append(f"Chain: {count(chain['events'], 'event')} in {body['segment']}, {signature}")
    else:
        where = "" if chain["first_bad_sequence"] is None else f" from sequence {chain['first_bad_sequence']}"
        lines.append(f"Chain: {body['segment']} fails verification{where}, so these figures cannot be trusted")
    if body["rotated_at"]:
        lines.append(f"The chain was rotated at {body['rotated_at']}")
    for name, label in {"actions": "Actions", **_OUTCOMES}.items():
        if counts[name] or earlier[name] or name in ("actions", "denied", "failed"):
            lines.append(f"{label}: {counts[name]:,} ({earlier[name]:,} in the {length} before)")
    lists = {
        "Risk": {risk: counts[risk.lower()] for risk in RISKS if counts[risk.lower()]},
        "Busiest agents": {each["name"]: each["actions"] for each in body["agents"]},
        "Rules that denied": {each["name"]: each["actions"] for each in body["denying_rules"]},
        "Other events": body["other_events"],
    }
    for label, numbers in lists.items():
        if numbers:
            lines.append(f"{label}: " + ", ".join(f"{name} ({number:,})" for name, number in numbers.items()))
    return lines + [
        f"C4: {each['time']} {each['program'] or each['tool']} by {each['agent']}, {each['outcome']}, {each['receipt']}"
        for each in body["latest_c4"]
    ]


def digest_destinations(settings: Settings) -> list[Destination]:
    """The addresses of `[digest]`, or else each one that an alert goes to. Raises InputError."""
    settings.require("digest", "alerts")
    config = settings.config
    tables = (config.digest,) if config.digest else config.alerts
    if not tables:
        raise InputError(
            f"there is nowhere to send it: add [digest] with `webhook` or `slack` to {settings.data_dir.config()}"
        )
    return list({each.url: each for table in tables for each in destinations_in(table)}.values())


def send_with_retries(destination: Destination, digest: AlertMessage) -> None:
    """Try a few times to deliver a digest, with pauses. Raises NotDeliveredError."""
    for pause in _PAUSES_SECONDS:
        try:
            return destination.send(digest)
        except NotDeliveredError as error:
            if error.is_final:
                raise
            time.sleep(min(max(pause, error.retry_after), _LONGEST_PAUSE_SECONDS))
    return destination.send(digest)
