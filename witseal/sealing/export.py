"""Write a range of a chain in the data directory as one signed package, or as in-toto statements, in flat memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain as joined
from itertools import islice
from typing import Any

from witseal.errors import EvidenceError, InputError, StorageError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.events import PACKAGE_SCHEMA, V01_EVENT_SCHEMA
from witseal.evidence.parsing import lines
from witseal.evidence.trust import NamedCheckpoint
from witseal.evidence.typed.parsing import parse_event
from witseal.sealing.checkpoints import Signed, refuse_v01, sign_chain
from witseal.sealing.live import require_events, verify_live
from witseal.sealing.packaging import PackageWriter
from witseal.sealing.proofs import with_sound_tree, worth_showing
from witseal.store import keys, objects, segments
from witseal.store.checkpoints import KeptCheckpoints, last_of_each_signer
from witseal.store.clock import now
from witseal.store.reading import ChainView, Progress


@dataclass(frozen=True)
class ExportPlan:
    """What is to be exported, once the chain has been verified."""

    sequences: range
    signed: Signed | None  # None for the part of a damaged chain that comes before the damage.
    damage: str | None
    exported_at: str


def plan_export(chain: ChainView, start: int, end: int | None, progress: Progress | None = None) -> ExportPlan:
    """Verify and sign the chain, since a package made from a cut chain would look whole."""
    require_events(chain)
    refuse_v01(chain)
    if end is not None and end < start:
        raise InputError(f"the range is empty: it starts at {start} and ends at {end}")
    verdict = verify_live(chain, progress=progress)
    if verdict.format == V01_EVENT_SCHEMA:
        raise InputError(f"{chain.path} holds events of the TypeScript WitSeal; it can be sent and verified as it is")
    if not verdict.valid:
        bad = verdict.first_bad_sequence
        if end is not None and end < (bad or 0):
            return ExportPlan(range(start, end + 1), None, f"at sequence {bad}, {verdict.reason}", now())
        sound = f"`--end {bad - 1}` exports what comes before, and " if bad else ""
        raise EvidenceError(f"the chain is INVALID: {verdict.reason}. {sound}{chain.path} can be sent as it is", bad)
    last = min(verdict.events, segments.length(chain) + bool(chain.unfinished)) - 1
    if start > last:
        raise InputError(f"the range starts at {start}, but the chain ends at sequence {last}")
    signed_at = now()  # Before the checkpoint, so that a notary never has a larger one from before this time.
    signed = sign_chain(chain.data_dir, chain.segment, progress=progress)
    if signed.kept.path != KeptCheckpoints(chain.data_dir, chain.segment, segments.generation(chain)).path:
        raise StorageError("the segment was rotated during the export: run it again")
    return ExportPlan(range(start, min(last, last if end is None else end) + 1), signed, None, signed_at)


class Export(PackageWriter):
    """Raises EvidenceError, InputError or StorageError. `asked_for` are checkpoints to link the range to."""

    def __init__(
        self, chain: ChainView, plan: ExportPlan, *, content: bool, asked_for: Sequence[NamedCheckpoint] = ()
    ) -> None:
        self._chain = chain
        signer = plan.signed.signer if plan.signed else keys.signer(chain.data_dir)
        super().__init__(PACKAGE_SCHEMA, plan.sequences, plan.exported_at, content=content, signer=signer)
        if signed := plan.signed:
            place = with_sound_tree(chain.data_dir, chain.segment, lambda: self._place(signed, asked_for))
        else:
            place = self._place_before_damage()
        self._header |= {"chain_damage": escape_bytes(plan.damage), **place}

    def _place(self, signed: Signed, asked_for: Sequence[NamedCheckpoint]) -> dict[str, Any]:
        return self._place_in(signed.kept.tree, worth_showing(signed, self.sequences[-1], asked_for, self.sequences[0]))

    def _place_before_damage(self) -> dict[str, Any]:
        """Nothing new is signed of a damaged chain, so only checkpoints that end within its sound part are shown."""
        chain, end = self._chain, self.sequences.stop
        kept = KeptCheckpoints(chain.data_dir, chain.segment, segments.generation(chain)).read()
        hashes = (bytes.fromhex(parse_event(line).event_hash) for line in self._lines(range(end), None))
        shown = last_of_each_signer(each for each in kept if each.size <= end)
        return self._place_among(hashes, list(dict.fromkeys(shown)))

    def _lines(self, sequences: range, progress: Progress | None) -> Iterator[bytes]:
        with self._chain.open(progress) as file:
            file.seek(self._chain.offset_of(sequences[0]))
            yield from islice(joined(lines(file), [self._chain.unfinished]), len(sequences))

    def _object(self, content_hash: str) -> bytes | None:
        return objects.get_bytes(self._chain.data_dir, content_hash)
