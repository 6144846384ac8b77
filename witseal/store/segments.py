"""List segments, and close one chain to start the next."""

import os
from typing import Literal

import msgspec

from witseal.evidence.canonical import escape_bytes
from witseal.evidence.checkpoint import generation_after
from witseal.evidence.parsing import lines
from witseal.evidence.typed.admin_events import CheckpointSummary, Head, PreviousSegment
from witseal.evidence.typed.events import RotationEvent
from witseal.store import files, running
from witseal.store.chain import UNPLACED, Appender, ChainLock, DamagedChainError, parse_link, seal, sound_event
from witseal.store.checkpoints import last_signed_generation
from witseal.store.clock import system_clock
from witseal.store.head import RecordedHead, head_bytes, write_head
from witseal.store.layout import CLOSED_MARK, DataDir, is_segment_name
from witseal.store.reading import ChainView


def segment_names(data_dir: DataDir) -> list[str]:
    """Also those that have a head and have lost their chain, and those of the TypeScript WitSeal."""
    names = set()
    for folder, suffix in (("chains", ".jsonl"), ("heads", ".json"), ("events", ".jsonl")):
        names |= {name.removesuffix(suffix) for name in files.names_in(data_dir.path(folder)) if name.endswith(suffix)}
    names = {name for name in names if is_segment_name(name) and not _is_still_open(data_dir, name)}
    return sorted(names, key=lambda name: (name.partition(CLOSED_MARK)[0], CLOSED_MARK not in name, len(name), name))


def _is_still_open(data_dir: DataDir, name: str) -> bool:
    """Whether this is only a second name of the open chain, given by a rotation that has not ended."""
    segment, mark, _ = name.partition(CLOSED_MARK)
    try:
        return bool(mark) and os.path.samefile(data_dir.chain(name), data_dir.chain(segment))
    except OSError:
        return False


def successor_name(data_dir: DataDir, closed: str) -> str | None:
    name, mark, generation = closed.partition(CLOSED_MARK)
    if not mark:
        return None
    later = f"{name}{CLOSED_MARK}{int(generation) + 1}"
    return later if os.path.lexists(data_dir.chain(later)) and not _is_still_open(data_dir, later) else name


def length(chain: ChainView) -> int:
    """How many events its last one says that it has."""
    last = next(filter(None, map(parse_link, chain.lines_backward())), None)
    return last.sequence + 1 if last else 0


class _Named(msgspec.Struct):
    name: str


class _Rotation(msgspec.Struct):
    kind: Literal["rotation"]
    previous_segment: _Named


def previous_name(first_line: bytes) -> str | None:
    """The closed chain that a chain follows, by its first line. That line is not verified, and may be damaged."""
    try:
        return msgspec.json.decode(first_line, type=_Rotation).previous_segment.name
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def generation(chain: ChainView) -> int:
    """How often the segment had been rotated when this chain began. One without a first event is known by its name."""
    with chain.open() as file:
        first = next(lines(file), b"")
    if parse_link(first):
        return generation_after(previous_name(first) or "")
    number = chain.segment.partition(CLOSED_MARK)[2]
    return max(int(number) - 1, 0) if number else last_signed_generation(chain.data_dir, chain.segment)


def opening_rotation(chain: ChainView) -> RotationEvent | None:
    """The rotation event that starts a chain. None if there is none, or if it does not match its hash."""
    with chain.open() as file:
        first = sound_event(next(lines(file), b""))
    return first if isinstance(first, RotationEvent) and is_segment_name(first.previous_segment.name) else None


def rotate(
    data_dir: DataDir, segment: str, damage: str | None, checkpoint: CheckpointSummary | None = None
) -> RotationEvent:
    """Move a chain to `<segment>@<n>`, and start a new one with an event that names its head, damage and checkpoint."""
    if damage is None:
        try:
            # Under one lock, so that the chain ends in a whole line and only live actions are carried over.
            with Appender(data_dir, segment) as chain:
                running.close_lost_actions(chain)
                running.remove_needless_markers(chain)
                return _rotate(chain, None, checkpoint)
        except DamagedChainError:
            damage = "its last line is not an event"
    with ChainLock(data_dir, segment) as lock:
        return _rotate(lock, damage, checkpoint)


def _rotate(lock: ChainLock, damage: str | None, checkpoint: CheckpointSummary | None) -> RotationEvent:
    data_dir, segment = lock.data_dir, lock.segment
    path = data_dir.chain(segment)
    os.close(files.open_private(path, os.O_RDONLY))  # A deleted chain is closed as an empty one.
    closed = _closed_name(data_dir, segment)
    recorded = lock.recorded_head()
    size, head = _ending(path)
    previous = PreviousSegment(
        name=closed,
        damage=escape_bytes(damage),
        checkpoint=checkpoint,
        total_bytes=size,
        head=head,
        recorded_head=Head(sequence=recorded.sequence, event_hash=recorded.event_hash) if recorded else None,
    )
    event = RotationEvent(**UNPLACED, previous_segment=previous, open_intents=tuple(running.intents_in_flight(lock)))
    event, line = seal(event, segment, 0, None, system_clock())

    # At each step a crash leaves a whole chain under each name, with its own head or none. But a head that shows
    # a cut stays to the end: better to need a second rotation than to pass a cut chain for whole.
    shows_a_cut = damage and recorded and previous.recorded_head != previous.head
    with files.NewFile(path) as successor:
        files.write_at(successor.fd, line, 0)
        if not _is_still_open(data_dir, closed):
            os.link(path, data_dir.chain(closed))
        files.write_whole(data_dir.head(closed), head_bytes(recorded))
        if not shows_a_cut:
            write_head(lock.head_fd, None)
            files.sync(lock.head_fd)
        successor.replace()
    files.sync_folder(os.path.dirname(path))
    write_head(lock.head_fd, RecordedHead(0, event.event_hash, len(line)))
    return event


def _closed_name(data_dir: DataDir, segment: str) -> str:
    """The next number, which an interrupted rotation may already have given this chain."""
    prefix = segment + CLOSED_MARK
    numbers = (name.removeprefix(prefix) for name in segment_names(data_dir) if name.startswith(prefix))
    last = max(map(int, numbers), default=0)
    # Closed chains may have been moved away, and a generation that was signed must never come again.
    return f"{prefix}{max(last, last_signed_generation(data_dir, segment)) + 1}"


def _ending(path: str) -> tuple[int, Head | None]:
    """A chain's size, and its last event."""
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        last = next(filter(None, (parse_link(line) for _, line in files.lines_backward(file.fileno(), size))), None)
    return size, Head(sequence=last.sequence, event_hash=last.event_hash) if last else None
