"""Write the events that some filters choose as a signed part. Of the rest of the chain, only the end is read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any

from witseal.audit.closed_chains import Chains
from witseal.audit.filters import EVERYTHING, Filters
from witseal.audit.index import Index, open_index, scan
from witseal.audit.lines import SegmentLines
from witseal.errors import EvidenceError, StorageError
from witseal.evidence import merkle
from witseal.evidence.events import PART_SCHEMA
from witseal.evidence.trust import NamedCheckpoint
from witseal.evidence.typed.parsing import parse_event
from witseal.sealing.checkpoints import Signed
from witseal.sealing.packaging import ContentsWriter
from witseal.sealing.proofs import link, with_sound_tree, worth_showing
from witseal.sealing.selection import Selection
from witseal.settings.settings import Settings
from witseal.store import objects, proving, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.reading import Progress, view_chain
from witseal.streaming.spool import Spool


@contextmanager
def select(
    settings: Settings,
    signed: Signed,
    filters: Filters,
    ends: tuple[int, int | None],
    progress: Progress | None,
    *,
    stored_index: bool,
) -> Iterator[Selection]:
    """Search after signing, so that no match can be under the checkpoint and yet be missed."""
    with ExitStack() as held:
        if stored_index:
            index = held.enter_context(open_index(settings, progress))
        else:
            chain = held.enter_context(view_chain(settings.data_dir, settings.segment))
            index = held.enter_context(
                scan(held.enter_context(closing(SegmentLines(Chains(chain), progress))), EVERYTHING)
            )
        assert isinstance(index.chain, SegmentLines)
        if (
            signed.kept.path
            != KeptCheckpoints(settings.data_dir, settings.segment, segments.generation(index.chain.chains.open)).path
        ):
            raise StorageError("the segment was rotated during the export: run it again")
        _refuse_damage(index)
        searched = 0 if index.last_sequence is None else index.last_sequence + 1
        selection = held.enter_context(closing(Selection(index, filters, *ends, min(signed.checkpoint.size, searched))))
        _refuse_damage(index)  # Reading the matches may have shown some.
        yield selection


def _refuse_damage(index: Index) -> None:
    if damage := index.damage:
        raise EvidenceError(
            f"the evidence is damaged, so a part might lack a match: {damage}. `witseal verify` says more"
        )


class PartExport(ContentsWriter):
    """Raises EvidenceError, InputError or StorageError. `asked_for` are checkpoints to link the part to."""

    def __init__(
        self,
        settings: Settings,
        selection: Selection,
        signed: Signed,
        exported_at: str,
        *,
        content: bool,
        asked_for: Sequence[NamedCheckpoint] = (),
    ) -> None:
        super().__init__(PART_SCHEMA, exported_at, content=content, signer=signed.signer)
        self._data_dir, self._selection = settings.data_dir, selection
        between, checkpoints = with_sound_tree(
            settings.data_dir, settings.segment, lambda: self._place(signed, asked_for)
        )
        self._between, self._reached = iter(between), 0
        self._header |= {
            "chain_segment_id": parse_event(next(selection.lines())).chain_segment_id,
            "selection": selection.as_json(),
            "tree_size": selection.size,
            "checkpoints": checkpoints,
        }

    def lines(self, progress: Progress | None = None) -> Iterator[bytes]:
        for done, line in enumerate(self._selection.lines(), 1):
            yield line
            if progress:
                progress(done, self._selection.events)

    def blob(self, content_hash: str) -> bytes | None:
        return None if self._selection.leaves_out(content_hash) else super().blob(content_hash)

    def _object(self, content_hash: str) -> bytes | None:
        return objects.get_bytes(self._data_dir, content_hash)

    def _hashes_up_to(self, sequence: int | None) -> Iterator[bytes]:
        if sequence is None:
            return self._between
        skipped, self._reached = list(merkle.whole_subtrees(self._reached, sequence)), sequence + 1
        return islice(self._between, len(skipped))

    def _place(self, signed: Signed, asked_for: Sequence[NamedCheckpoint]) -> tuple[Spool, list[dict[str, Any]]]:
        """Raises EvidenceError unless the chosen events are the ones that were signed."""
        selection, peak, between, reached = self._selection, signed.kept.tree.peak, Spool(), 0
        for sequence, _ in selection.hashes():
            between.extend(proving.peaks(peak, reached, sequence))
            reached = sequence + 1
        between.extend(proving.peaks(peak, reached, selection.size))
        leaves = ((at, merkle.leaf_hash(bytes.fromhex(event_hash))) for at, event_hash in selection.hashes())
        root = merkle.root_with_gaps(leaves, between, selection.size)
        return between, link(peak, worth_showing(signed, reached - 1, asked_for), selection.size, root)
