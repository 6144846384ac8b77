"""Purge the content that is older than `retention` in config.toml, in every segment, about once a day.

Times in a chain are not in order, since clocks go back and history is imported. So a chain is remembered as
stretches, each with the oldest time at which it still has content, and a run reads only the stretches that are due
and the events that are new. That memory only saves time: without it, all is read again.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import takewhile

import msgspec

from witseal.audit import times
from witseal.audit.closed_chains import Chains
from witseal.audit.lines import START, Cursor, SegmentLines, read_record
from witseal.audit.peeking import peek
from witseal.audit.records import Record
from witseal.durations import DAY, HOUR
from witseal.errors import EvidenceError, StorageError, WitsealError
from witseal.settings.settings import Settings
from witseal.store import files
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import view_chain
from witseal.store.segments import segment_names
from witseal.timestamps import milliseconds

_STRETCH_BYTES = 2**20
_SWEEP_EVERY = 30 * DAY  # Finding the content that no event names takes a reading of every chain.


class Stretch(msgspec.Struct, array_like=True):
    after: int  # The position of the line before it.
    last: int
    oldest: int


class ChainRetentionState(msgspec.Struct):
    cursor: Cursor = START
    stretches: list[Stretch] = []


class RetentionState(msgspec.Struct):
    retention: int = 0
    ran_at: int = 0
    due_at: int = 0
    swept_at: int = 0
    failure: str | None = None  # Of the last run.
    segments: dict[str, ChainRetentionState] = {}


def memory_path(data_dir: DataDir) -> str:
    return data_dir.path("worker", "retention.json")


def purge_if_due(settings: Settings, retention: int) -> None:
    """`retention` is in milliseconds. Raises StorageError for as long as the last run is one that failed."""
    now, memory = times.now(), _read_memory(settings.data_dir)
    if memory.retention != retention or not memory.ran_at <= now < memory.due_at:
        has_purged, failures = _purge_segments(settings, memory, now, max(now - retention, 0))
        # A run that found nothing to purge is followed by one when the oldest content expires, if that is sooner.
        oldest = min((each.oldest for chain in memory.segments.values() for each in chain.stretches), default=now)
        wait = HOUR if failures else DAY if has_purged else min(DAY, oldest + retention - now)
        memory.retention, memory.ran_at, memory.due_at = retention, now, now + wait
        memory.failure = "; ".join(dict.fromkeys(failures)) or None
        files.write_whole(memory_path(settings.data_dir), msgspec.json.encode(memory))
    if memory.failure:
        raise StorageError(memory.failure)


def _purge_segments(settings: Settings, memory: RetentionState, now: int, before: int) -> tuple[bool, list[str]]:
    """Brings `memory` up to date. Returns whether anything was purged, and what failed."""
    from witseal.sealing.purge import plan_expired  # These load SQLAlchemy, which a run that is not due does not need.
    from witseal.sealing.removal import carry_out_retention

    data_dir, failures, plans = settings.data_dir, list[str](), []
    for segment in dict.fromkeys(name.partition(CLOSED_MARK)[0] for name in segment_names(data_dir)):
        known, reached = memory.segments.get(segment, ChainRetentionState()), ChainRetentionState()
        sweeps = abs(now - memory.swept_at) >= _SWEEP_EVERY
        with _noting(failures, segment), view_chain(data_dir, segment) as chain:
            if chain.is_v01:
                continue
            with closing(SegmentLines(Chains(chain))) as lines:
                expired = _expired(lines, known, before, reached)
                plans.append((plan_expired(data_dir, segment, before, expired, sweeps=sweeps), reached))
            memory.swept_at = now if sweeps else memory.swept_at
    has_purged, taken = False, set[bytes]()
    for plan, reached in plans:
        plan.snapshots.addresses -= taken - plan.snapshots.lists  # The segments share one store.
        taken |= plan.snapshots.addresses
        with _noting(failures, plan.segment):
            has_purged |= carry_out_retention(settings, plan) is not None
            memory.segments[plan.segment] = reached
        failures += filter(None, [plan.snapshots.problem])
    return has_purged, failures


@contextmanager
def _noting(failures: list[str], segment: str) -> Iterator[None]:
    """One segment's failure must not keep the others from being purged."""
    try:
        yield
    except WitsealError as error:
        failures.append(f"the segment {segment} was not purged: {error}")


def _read_memory(data_dir: DataDir) -> RetentionState:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(files.read_if_present(memory_path(data_dir)) or b"", type=RetentionState)
    return RetentionState()


def _expired(
    lines: SegmentLines, known: ChainRetentionState, before: int, reached: ChainRetentionState
) -> Iterator[Record]:
    """The events from before that time that may still have content. What is left is noted in `reached`."""
    if not known.cursor.is_on(lines):
        known = ChainRetentionState()
    reached.cursor = known.cursor
    for stretch in known.stretches:
        if stretch.oldest >= before:
            reached.stretches.append(stretch)
        else:
            yield from _read_stretches(lines, stretch.after, stretch.last, before, reached)
    yield from _read_stretches(lines, known.cursor.position, None, before, reached)


def _read_stretches(
    lines: SegmentLines, after: int, last: int | None, before: int, reached: ChainRetentionState
) -> Iterator[Record]:
    """From `after` to `last`, or else to the end, where the cursor is then set."""
    current: Stretch | None = None
    line = b""
    for position, line in takewhile(lambda each: last is None or each[0] <= last, lines.after(after)):
        if (at := _time_of_content(line)) is not None and at < before:
            with suppress(EvidenceError):  # `verify` reports a damaged line.
                yield read_record(line, position)
        elif at is not None:
            if current is None or position - current.after > _STRETCH_BYTES:
                reached.stretches.append(current := Stretch(after, position, at))
            current.last, current.oldest = position, min(current.oldest, at)
        after = position
    if last is None and line:
        reached.cursor = Cursor.of(after, line)


def _time_of_content(line: bytes) -> int | None:
    """None if the event has no content."""
    if b'"content_blob":"' in line and (event := peek(line)):
        with suppress(ValueError, EvidenceError):
            return milliseconds(event.timestamp)
    return None
