"""A segment's closed chains, which are read together with its open chain.

Each chain counts its events from 0. So an event of a closed chain is named with that chain, as `default@1:5`, and a
sequence alone always means the open chain.
"""

import os
from dataclasses import dataclass
from itertools import takewhile
from typing import TypedDict

from witseal.audit.peeking import peek
from witseal.evidence.checkpoint import generation_after
from witseal.evidence.parsing import lines
from witseal.plurals import count
from witseal.store.layout import CLOSED_MARK, DataDir, is_segment_name
from witseal.store.reading import ChainView, view_chain
from witseal.store.segments import segment_names

_REFERENCE_MARK = ":"


class ClosedChainJson(TypedDict):
    name: str
    events: int


@dataclass(frozen=True)
class Rotation:
    """What the first event of a chain says of the chain that was closed before it."""

    closed: str
    timestamp: str
    head: str | None
    total_bytes: int
    damage: str | None


def reference_to(closed: str, sequence: int) -> str:
    """How a person names an event, as `5` or `default@1:5`. `closed` is empty for the open chain."""
    return f"{closed}{_REFERENCE_MARK}{sequence}" if closed else str(sequence)


def split_reference(reference: str) -> tuple[str, str]:
    """Split `default@1:5` into the chain and the sequence. The chain is empty for any other reference."""
    name, _, sequence = reference.partition(_REFERENCE_MARK)
    return (name, sequence) if sequence.isdecimal() and is_segment_name(name) else ("", reference)


def closed_names(data_dir: DataDir, segment: str) -> list[str]:
    """The names of a segment's closed chains, oldest first. Empty if `segment` is itself a closed chain."""
    return [name for name in segment_names(data_dir) if name.startswith(segment + CLOSED_MARK)]


class Chains:
    """A snapshot of an open chain, and the closed chains before it. Methods raise StorageError."""

    def __init__(self, open_chain: ChainView) -> None:
        self.open = open_chain
        names = closed_names(open_chain.data_dir, open_chain.segment)
        # It may have been rotated since the snapshot, and is then among them itself.
        self.closed = list(takewhile(lambda name: not _is_file_of(open_chain, name), names))

    def read_closed(self, name: str) -> ChainView:
        """Open a closed chain. The caller closes it, since there may be more than a process can hold open."""
        return view_chain(self.open.data_dir, name)

    def rotations(self) -> list[Rotation]:
        """What each chain says of the one before it, oldest first. The lines are not checked."""
        found = []
        for name in self.closed:
            with self.read_closed(name) as chain:
                found.append(rotation_before(chain))
        return list(filter(None, [*found, rotation_before(self.open)]))

    def closed_as_damaged(self) -> set[str]:
        return {each.closed for each in self.rotations() if each.damage}

    def gaps(self) -> list[str]:
        """A phrase for each closed chain that is known to be absent or incomplete."""
        if CLOSED_MARK in self.open.segment:
            return []
        return list(filter(None, map(self._describe_gap, self.rotations())))

    def describe_absent(self, name: str, *, was_damaged: bool) -> str:
        """A phrase for a closed chain that is not here, and for those just before it that are not here either."""
        number = generation_after(name)
        last_here = max((each for each in map(generation_after, self.closed) if each < number), default=0)
        damage = " (damaged when it was closed)" if was_damaged else ""
        earlier = number - last_here - 1
        more = f", nor {'is' if earlier == 1 else 'are'} {count(earlier, 'chain')} before it" if earlier > 0 else ""
        return f"the closed chain {name} is not here{damage}{more}"

    def _describe_gap(self, rotation: Rotation) -> str | None:
        name, path = rotation.closed, self.open.data_dir.chain(rotation.closed)
        if name not in self.closed or not os.path.exists(path):
            return self.describe_absent(name, was_damaged=bool(rotation.damage))
        if rotation.damage:
            return f"the closed chain {name} was damaged when it was closed"
        with self.read_closed(name) as chain:
            size, last = chain.size + len(chain.unfinished), peek(next(chain.lines_backward(), b""))
        is_as_closed = size == rotation.total_bytes and last is not None and last.event_hash == rotation.head
        return None if is_as_closed else f"the closed chain {name} was changed after it was closed"


def _is_file_of(chain: ChainView, name: str) -> bool:
    try:
        return os.path.samestat(os.fstat(chain.file.fileno()), os.stat(chain.data_dir.chain(name)))
    except OSError:
        return False


def rotation_before(chain: ChainView) -> Rotation | None:
    with chain.open() as file:
        first = peek(next(lines(file), b""))
    if first is None or first.kind != "rotation" or (previous := first.previous_segment) is None:
        return None
    last_hash = previous.head.event_hash if previous.head else None
    rotation = Rotation(previous.name, first.timestamp, last_hash, previous.total_bytes, previous.damage or None)
    return rotation if is_segment_name(previous.name) else None
