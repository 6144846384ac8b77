"""Cut a machine's chain into batches, each with the objects that its events name and a checkpoint of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain as joined
from itertools import islice
from typing import Literal

import msgspec

from witseal.errors import EvidenceError
from witseal.evidence import merkle
from witseal.evidence.checkpoint import Checkpoint
from witseal.evidence.keys import encode
from witseal.evidence.parsing import lines
from witseal.evidence.typed.parsing import parse_event
from witseal.fleet import protocol
from witseal.fleet.protocol import Heading, Held
from witseal.sealing.checkpoints import Signed
from witseal.store import objects, proving
from witseal.store.reading import ChainView, Progress

_MOST_BYTES = protocol.MAX_BODY_BYTES[protocol.PUSH] - 2**18  # The rest is for the heading.


class _Pack(msgspec.Struct):
    content_hash: str


class _Decision(msgspec.Struct):
    active_pack_hashes: list[_Pack]


class _Result(msgspec.Struct):
    content_blob: str | None = None


class _SkimmedAction(msgspec.Struct):
    kind: Literal["action"]
    sequence: int
    policy_decision: _Decision
    content_blob: str | None = None
    execution_result: _Result | None = None


_skim_action = msgspec.json.Decoder(_SkimmedAction).decode


@dataclass
class Batcher:
    chain: ChainView
    held_packs: set[str]
    with_content: bool
    batch_bytes: Callable[[], int]  # It follows how well the link takes them.
    changed_content: list[int] = field(default_factory=list)  # The sequences of events whose blob was edited.

    def batches(self, sequences: range, progress: Progress | None) -> Iterator[tuple[list[bytes], list[bytes]]]:
        """Events, with the objects that they name. There is at least one, since a checkpoint alone says something."""
        events: list[bytes] = []
        attached: dict[str, bytes] = {}
        size = 0
        with self.chain.open(progress) as file:
            file.seek(self.chain.offset_of(sequences.start))
            for line in islice(joined(lines(file), [self.chain.unfinished]), len(sequences)):
                if events and (size + len(line) > self.batch_bytes() or len(events) == protocol.MAX_BATCH_EVENTS):
                    yield events, list(attached.values())
                    events, attached, size = [], {}, 0
                events.append(line.removesuffix(b"\n"))
                size += len(line)
                for content_hash, raw in self._objects(line):
                    if content_hash not in attached and size + len(raw) < _MOST_BYTES:
                        attached[content_hash] = raw
                        size += len(raw) + 1
        yield events, list(attached.values())

    def _objects(self, line: bytes) -> Iterator[tuple[str, bytes]]:
        """What is missing or changed is left out. The collector can do without a blob, and will name a pack."""
        with suppress(EvidenceError):
            sequence, deciding, blobs = _named_in(line)
            packs = [each for each in deciding if each not in self.held_packs]
            self.held_packs.update(packs)
            for content_hash in [*packs, *blobs] if self.with_content else packs:
                try:
                    if raw := objects.get_bytes(self.chain.data_dir, content_hash):
                        yield content_hash, raw
                except EvidenceError:
                    if content_hash not in packs:
                        self.changed_content.append(sequence)


def _named_in(line: bytes) -> tuple[int, Sequence[str], Sequence[str]]:
    """An event's sequence, packs and blobs. The collector checks each line, so an action's is only skimmed here."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        action = _skim_action(line)
        blobs = action.content_blob, (action.execution_result or _Result()).content_blob
        packs = [each.content_hash for each in action.policy_decision.active_pack_hashes]
        return action.sequence, packs, list(filter(None, blobs))
    event = parse_event(line)
    return event.sequence, protocol.pack_hashes(event), event.blob_hashes


def heading_of(signed: Signed, known: Held, events: int) -> Heading:
    """The stored tree is not trusted: a root is signed only once it is shown to lead to the chain's checkpoint."""
    whole, peak = signed.checkpoint, signed.kept.tree.peak

    def root_at(size: int) -> bytes:
        root = proving.root(peak, 0, size)
        merkle.check_consistency(size, root, whole.size, whole.root, proving.prove_consistency(peak, size, whole.size))
        return root

    size, proof = min(known.size + events, whole.size), None
    if known.notary_size <= whole.size:
        low, high = sorted((size, known.notary_size))
        proof = proving.prove_consistency(peak, low, high)
        merkle.check_consistency(low, root_at(low), high, root_at(high), proof)
    checkpoint = Checkpoint.signed(whole.origin, size, root_at(size), signed.signer.identity.key, signed.signer.sign)
    return Heading(
        start=known.size,
        events=events,
        checkpoint=str(checkpoint),
        notary_size=known.notary_size,
        notary_proof=None if proof is None else list(map(encode, proof)),
    )
