"""Plan a purge: find the content and the snapshots that go. `removal` carries it out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from witseal.audit import times
from witseal.audit.follow import chains_of
from witseal.audit.lines import ChainLines, read_record
from witseal.audit.records import Record, unless_changed
from witseal.audit.sources import LiveSource, find_event
from witseal.errors import EvidenceError, InputError, StorageError
from witseal.recorded.content import FileChange
from witseal.sealing import purged_snapshots
from witseal.sealing.live import require_events
from witseal.sealing.orphans import UnnamedBlobs, is_pack, unnamed_blobs
from witseal.sealing.purged_snapshots import SnapshotPlan, has_snapshot
from witseal.store import objects
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import view_chain
from witseal.store.segments import segment_names
from witseal.workspace.content_store import ContentStore
from witseal.workspace.upkeep import has_snapshots

_SHORTEST_COPIED_LINE = 6


@dataclass
class PurgePlan:
    """What a purge would remove from a segment and its closed chains."""

    data_dir: DataDir
    segment: str
    scope: dict[str, Any]  # `before` a time, or of `events`.
    sizes: dict[str, int] = field(default_factory=dict)  # Of each blob, by its hash or else its path.
    unreadable_lines: set[tuple[str, int]] = field(default_factory=set)  # By chain and position.
    unfinished: list[int] = field(default_factory=list)  # Named actions that may yet record output.
    quoting_replies: int = 0
    other_actions: int = 0  # That ran around or inside a named one, and hold a copy of its output.
    unnamed: UnnamedBlobs = field(default_factory=UnnamedBlobs)
    snapshots: SnapshotPlan = field(default_factory=SnapshotPlan)
    positions: list[int] = field(default_factory=list)  # Of the expired events, for a purge that keeps the index.

    @property
    def is_empty(self) -> bool:
        return not (self.sizes or self.snapshots.addresses)

    @property
    def summary(self) -> dict[str, Any]:
        unnamed = {"unnamed_blobs": len(self.unnamed.sizes)} if self.unnamed.sizes else {}
        saved = {"snapshots": len(self.snapshots.actions)} if self.snapshots.addresses else {}
        return {**self.scope, "blobs": len(self.sizes), "total_bytes": sum(self.sizes.values()), **unnamed, **saved}


def plan_older_than(data_dir: DataDir, segment: str, before: int) -> PurgePlan:
    """Raises InputError or StorageError."""
    plan = _new_plan(data_dir, segment, {"before": times.iso(before)})
    old = (each for each in _records(plan, lambda line: b'"content_blob":"' in line) if each.time < before)
    saved = _add_all(plan, old)
    others = _others_with_snapshots(data_dir, plan.segment, saved)
    _plan_snapshots(plan, lambda store: purged_snapshots.older_than(data_dir, store, saved, before, others))
    return plan


def plan_expired(data_dir: DataDir, segment: str, before: int, expired: Iterable[Record], *, sweeps: bool) -> PurgePlan:
    """For `retention`, which knows its events and covers every segment. It reads no chain unless it `sweeps`."""
    unnamed = unnamed_blobs(data_dir) if sweeps else UnnamedBlobs()
    plan = PurgePlan(data_dir, segment, {"before": times.iso(before)}, dict(unnamed.sizes), unnamed=unnamed)
    saved = _add_all(plan, expired)
    _plan_snapshots(plan, lambda store: purged_snapshots.older_than(data_dir, store, saved, before, None))
    return plan


def _add_all(plan: PurgePlan, records: Iterable[Record]) -> list[Record]:
    """Add their blobs. Returns those that name a snapshot."""
    saved = []
    for record in records:
        _add_blobs(plan, record)
        plan.positions.append(record.position)
        saved += [record] if has_snapshot(record) else []
    return saved


def _plan_snapshots(plan: PurgePlan, choose: Callable[[ContentStore], SnapshotPlan]) -> None:
    try:
        if has_snapshots(plan.data_dir):
            with ContentStore(plan.data_dir) as store:
                plan.snapshots = choose(store)
    except StorageError as error:
        plan.snapshots = SnapshotPlan(problem=str(error))


def _others_with_snapshots(data_dir: DataDir, segment: str, purged: list[Record]) -> Iterator[Record]:
    """Of every segment, since all share one store."""
    ids = {record.event.event_id for record in purged}
    for name in segment_names(data_dir):
        with view_chain(data_dir, name) as chain:
            for position, line in ChainLines(chain).after(-1):
                with suppress(EvidenceError):
                    if b'"snapshot":"' in line and (record := read_record(line, position)).event.event_id not in ids:
                        record.segment = "" if name == segment else name
                        yield record


def plan_events(data_dir: DataDir, segment: str, references: Sequence[str]) -> PurgePlan:
    """Any event of an action stands for all of it, and for each checked reply that quotes it. Raises WitsealError."""
    plan = _new_plan(data_dir, segment, {})
    with view_chain(data_dir, segment) as chain:
        named = [Record(find_event(LiveSource(chain), reference), 0) for reference in references]
    plan.scope["events"] = list(dict.fromkeys(record.event.event_id for record in named))
    ids = {record.action_id.encode() for record in named}
    own_actions = len(ids)
    for other in _holders_of_copies(plan, named):
        if other.action_id.encode() not in ids:
            ids.add(other.action_id.encode())
            plan.scope["events"].append(other.event.event_id)
            named.append(other)
    plan.other_actions = len(ids) - own_actions
    words, statuses, receipts = [*ids, b"claim_check"], {}, set()
    saved = []
    for record in _records(plan, lambda line: any(each in line for each in words)):
        if record.action_id.encode() in ids:
            statuses[record.action_id] = record.facets.status
            receipts.add(record.receipt)
            saved += _add_all(plan, [record])
        elif receipts and record.facets.verdict and _quotes(data_dir, record, receipts):
            plan.scope["events"].append(record.event.event_id)
            plan.quoting_replies += 1
            _add_blobs(plan, record)
    plan.unfinished = [record.sequence for record in named if statuses.get(record.action_id) == "pending"]
    others = _others_with_snapshots(data_dir, plan.segment, saved)
    _plan_snapshots(plan, lambda store: purged_snapshots.of_named(store, saved, others))
    return plan


def _holders_of_copies(plan: PurgePlan, named: list[Record]) -> list[Record]:
    """The latest event of each action that a named one ran inside, and of each that overlaps it and repeats it.

    The first kind goes unread, since it may hold the output in any form. The second kind covers the actions inside
    a named one, a hooked call around it, which no event links to it, and one that ran at the same time and so has
    the diff of the same file.
    """
    ids = {record.action_id for record in named}
    own = [each for each in _records_naming(plan, ids) if each.action_id in ids]
    holders: dict[str, Record] = {}
    seen: set[str] = set()
    parents = {record.parent for record in own}
    while parents := parents - seen - {""}:
        seen |= parents
        found = [each for each in _records_naming(plan, parents) if each.is_action and each.intent_id in parents]
        holders.update({each.action_id: each for each in found})
        parents = {each.parent for each in found}

    printed = {line for record in own for line in _output_of(plan.data_dir, record).splitlines()}
    lines = {line.strip() for line in printed if len(line.strip()) >= _SHORTEST_COPIED_LINE}
    changed = {path for record in own for path in _with_diffs(plan.data_dir, record)}
    for each in _records(plan, lambda line: bool(lines) and b'"content_blob":"' in line):
        report = each.action.after_the_fact if each.action else None
        is_late_report = report is not None and report.event_id in ids
        if is_late_report or (each.is_action and any(_is_nested(each, record) for record in own)):
            output = _output_of(plan.data_dir, each)
            if any(line in output for line in lines):
                holders[each.action_id] = each
        elif any(_ran_together(each, record) for record in own) and changed & _with_diffs(plan.data_dir, each):
            holders[each.action_id] = each
    return list(holders.values())


def _is_nested(one: Record, other: Record) -> bool:
    """Whether either ran wholly within the time of the other."""
    inner, outer = sorted((one, other), key=lambda each: each.time - each.started)
    return outer.started <= inner.started and inner.time <= outer.time


def _ran_together(one: Record, other: Record) -> bool:
    """Whether the recorder saw them overlap, in one workspace."""
    is_marked = any(each.action and each.action.effects and each.action.effects.overlapped for each in (one, other))
    return is_marked and one.workspace == other.workspace and one.started <= other.time and other.started <= one.time


def _changed_files(data_dir: DataDir, record: Record) -> list[FileChange]:
    contents = record.contents(unless_changed(partial(objects.get, data_dir)))
    return [file for content in contents if content and content.effects for file in content.effects.files]


def _with_diffs(data_dir: DataDir, record: Record) -> set[str]:
    return {file.path for file in _changed_files(data_dir, record) if file.diff}


def _output_of(data_dir: DataDir, record: Record) -> str:
    """What it printed, and the lines of files that its diffs show."""
    content = record.content(unless_changed(partial(objects.get, data_dir)))
    in_diffs = (line for file in _changed_files(data_dir, record) for line in (file.diff or "").split("\n"))
    shown = (line[1:] for line in in_diffs if line.startswith(("+", "-", " ")))
    return "\n".join([content.get("stdout", ""), content.get("stderr", ""), *shown])


def _quotes(data_dir: DataDir, check: Record, receipts: set[str]) -> bool:
    """A claim names the receipt of its evidence, beside the line that it found there."""
    blobs = [stored_bytes(data_dir, content_hash) or b"" for content_hash in check.content_hashes()]
    return any(receipt.encode() in raw for raw in blobs for receipt in receipts)


def _new_plan(data_dir: DataDir, segment: str, scope: dict[str, Any]) -> PurgePlan:
    with view_chain(data_dir, segment) as chain:
        require_events(chain)
        if chain.is_v01:
            raise InputError("the TypeScript WitSeal kept output inside its events, so it cannot be purged")
    if "before" in scope and CLOSED_MARK in segment:
        raise InputError(f"--older-than covers a segment with its closed chains; name {segment.split(CLOSED_MARK)[0]}")
    unnamed = unnamed_blobs(data_dir)
    return PurgePlan(data_dir, segment.partition(CLOSED_MARK)[0], scope, dict(unnamed.sizes), unnamed=unnamed)


def _records(plan: PurgePlan, may_match: Callable[[bytes], bool]) -> Iterator[Record]:
    """From the chains and not the index, which could hide something."""
    for name in chains_of(plan.data_dir, plan.segment):
        with view_chain(plan.data_dir, name) as chain:
            for position, line in ChainLines(chain).after(-1):
                try:
                    if may_match(line):
                        record = read_record(line, position)
                        record.segment = "" if name == plan.segment else name
                        yield record
                except EvidenceError:
                    plan.unreadable_lines.add((name, position))


def _records_naming(plan: PurgePlan, ids: set[str]) -> Iterator[Record]:
    return _records(plan, lambda line: any(each.encode() in line for each in ids))


def _add_blobs(plan: PurgePlan, record: Record) -> None:
    for content_hash in record.content_hashes():
        if (raw := stored_bytes(plan.data_dir, content_hash)) is not None and not is_pack(raw):
            plan.sizes[content_hash] = len(raw)


def stored_bytes(data_dir: DataDir, content_hash: str) -> bytes | None:
    """One that was changed or torn may hold the secret still."""
    found = objects.find_unchecked(data_dir, content_hash, even_torn=True)
    return found[1] if found else None
