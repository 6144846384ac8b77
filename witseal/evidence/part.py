"""Steps 17 to 20 of verification: a part, which holds some events of a chain and tree hashes for the others."""

from collections.abc import Iterable
from itertools import chain as joined
from itertools import islice
from typing import Any

from witseal.errors import EvidenceError, at_sequence
from witseal.evidence import merkle
from witseal.evidence.chain import ChainCheck
from witseal.evidence.contents import SECTIONS, TREE_BETWEEN, ContentsCheck, Header, Reopen, refuse_keys_of_a_receipt
from witseal.evidence.events import EVENT_SCHEMA, PART_SCHEMA
from witseal.evidence.history import HistoryCheck, open_linked, origin_of
from witseal.evidence.keys import Key, decode
from witseal.evidence.leaves import BATCH
from witseal.evidence.outcomes import OutcomeRules
from witseal.evidence.trust import Trust
from witseal.evidence.typed.events import Event
from witseal.evidence.typed.shapes import Count, to_shape
from witseal.evidence.verdict import Verdict
from witseal.plurals import count
from witseal.streaming.json_stream import Item
from witseal.streaming.spool import Spool

SIGNERS_WORD = "that the selection is complete is only the signer's word"
_OF_A_RANGE = {"range", "chain_head_before_range", "chain_head_after_range", "tree_before_range", "chain_damage"}

Selection = dict[str, str | int | bool | list[str]]


class _PartHeader(Header):
    selection: Selection
    tree_size: Count


def describe_selection(selection: Selection) -> str:
    """Write the filters that chose a part, such as `risk C3, C4; session s1`."""
    texts = {name: ", ".join(value) if isinstance(value, list) else value for name, value in selection.items()}
    words = (f"{name} {str(text).lower() if isinstance(text, bool) else text}" for name, text in sorted(texts.items()))
    return "; ".join(words) or "everything"


class _SkippingChainCheck(ChainCheck):
    """Step 17."""

    proves = "each event matches its hash, and links to the one before it where that is shown"

    def __init__(self) -> None:
        super().__init__(from_start=False)
        self.sequences, self.shown = Spool(), 0

    def add(self, event: Event) -> None:
        if event.schema_version != EVENT_SCHEMA:
            raise self.unread_fault(EvidenceError("the part and its events are of different formats"), event.sequence)
        if self.first is not None and event.sequence > self.next_sequence:
            assert isinstance(self.rules, OutcomeRules)
            self.next_sequence, self.head, self.rules.partial = event.sequence, event.previous_event_hash, True
        super().add(event)
        self.sequences.append(event.sequence)
        self.shown += 1
        if len(self.leaves.waiting) >= BATCH:
            self._set_aside()

    def unread_fault(self, error: EvidenceError, claimed: int | None) -> EvidenceError:
        """The next event may have any later sequence."""
        is_possible = claimed is not None and claimed >= self.next_sequence
        return self._fault_in_ids() or at_sequence(error, claimed if is_possible else self.next_sequence)

    def finish(self, verdict: Verdict) -> None:
        if isinstance(self.rules, OutcomeRules):
            self.rules.unseen_are = "not in this part"
        super().finish(verdict)
        verdict.events = self.shown

    def _sequence_at(self, position: int) -> int:
        return int(next(islice(self.sequences, position, None)))


class PartCheck(ContentsCheck):
    subject = "part"
    sections = (*SECTIONS, TREE_BETWEEN)
    _chain: _SkippingChainCheck

    def __init__(self) -> None:
        super().__init__(_SkippingChainCheck())
        self._between = Spool()

    def read(self, name: str, items: Iterable[Item]) -> None:
        if name != TREE_BETWEEN:
            super().read(name, items)
            return
        self.sections_read.add(name)
        for item, _ in items:
            self._between.append(decode(to_shape(item, str, "an item of tree_between"), merkle.HASH_BYTES))
            self._manifest.add_tree_hash(item)  # Step 18.

    def finish(self, members: dict[str, Any], reopen: Reopen | None, trust: Trust, verdict: Verdict) -> None:
        if (schema := members.get("schema_version")) != PART_SCHEMA:
            raise EvidenceError(f"the package has the unknown format {schema!r:.100}")
        self._require(self.sections)
        refuse_keys_of_a_receipt(members)
        if found := members.keys() & _OF_A_RANGE:
            raise EvidenceError(f"the file has the key {min(found)!r}, which belongs to another format")
        self._chain.finish(verdict)
        header = to_shape(members, _PartHeader, "the package")
        verdict.format, verdict.selection = PART_SCHEMA, header.selection
        if header.chain_segment_id != verdict.segment:
            raise EvidenceError("the package's chain_segment_id does not match its events")
        if header.tree_size < self._chain.next_sequence:
            raise EvidenceError(f"the part holds an event beyond its tree of {header.tree_size}", header.tree_size)
        self._check_packs(verdict)
        self._check_receipts_and_blobs(reopen, verdict)
        self._check_places(header, self._check_signature(members, "selection", trust, verdict), trust, verdict)
        verdict.missing.append(SIGNERS_WORD)
        verdict.not_proved += [
            "that the selection is complete: the signer could have left out an event that matches it",
            "anything about the events that are left out, such as whether they are sound or revoke a grant",
        ]
        verdict.notes.append(f"the signer says that it selected: {describe_selection(header.selection)}")

    def _check_places(self, header: _PartHeader, keys: list[Key], trust: Trust, verdict: Verdict) -> None:
        """Steps 19 and 20."""
        chain, size = self._chain, header.tree_size
        assert chain.first is not None
        leaves = zip(chain.sequences, joined.from_iterable(chain.leaves.hashes(0, chain.shown)), strict=True)
        root = merkle.root_with_gaps(leaves, self._between, size)
        kept = open_linked(header.checkpoints, size, root)
        if not any(each.size >= size and each.signers(trust.keys_in(keys)) for each, _ in kept):
            raise EvidenceError("no checkpoint that a trusted key signed covers the part's tree")
        roots = {size: root} | {each.size: each.root for each, _ in kept}
        origin, chain_size = origin_of(keys[0], chain.first, kept), max(roots)
        history = HistoryCheck(
            origin, keys, chain_size, lambda _: roots, chain.first, trust, verdict, copied_at=header.exported_at
        )
        agreed = history.compare(kept)
        verdict.proved.append(f"each event's place in a signed chain of {count(chain_size, 'event')}")
        history.check_notaries(agreed)
