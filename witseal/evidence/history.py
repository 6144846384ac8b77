"""Steps 13 to 16 of verification: what checkpoints say about a chain.

They come from three places: with the evidence, from the verifier, and from the notaries that the verifier asks. The
chain must agree with all of them. Only those with a trusted signature or cosignature prove anything for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import Struct

from witseal.errors import EvidenceError, InputError
from witseal.evidence import merkle
from witseal.evidence.chain import ChainCheck
from witseal.evidence.checkpoint import Checkpoint, Origin, generation_after
from witseal.evidence.earlier_chains import lacks_generations
from witseal.evidence.keys import Key, decode, lineage
from witseal.evidence.outside import check_cosignatures, check_time_stamps
from witseal.evidence.trust import Answers, NamedCheckpoint, Trust
from witseal.evidence.typed.events import Event, RotationEvent, V01ActionEvent
from witseal.evidence.typed.shapes import to_shape
from witseal.evidence.verdict import MAY_BE_CUT, Verdict, span, timestamp
from witseal.plurals import count

# The roots of a chain at those of the sizes for which the evidence gives one.
Roots = Callable[[set[int]], dict[int, bytes]]
# The `copied_at` of evidence that makes no claim to be up to date, so that a notary may have seen more at any time.
UNDATED = ""


class _Signer(Struct, forbid_unknown_fields=True):
    first_key: str
    key_rotations: list[Any]


class _LinkedCheckpoint(Struct, forbid_unknown_fields=True):
    checkpoint: str
    consistency_proof: list[str]


def open_signer(value: object) -> list[Key]:
    """The keys of the `signer` in a package or a proof, oldest first."""
    signer = to_shape(value, _Signer, "the signer")
    return lineage(signer.first_key, signer.key_rotations)


def open_hashes(encoded: list[str]) -> list[bytes]:
    return [decode(each, merkle.HASH_BYTES) for each in encoded]


def open_linked(entries: object, size: int, root: bytes) -> list[NamedCheckpoint]:
    """Checkpoints that are each proved to extend the given tree, or to be extended by it."""
    found = []
    for entry in to_shape(entries, list[_LinkedCheckpoint], "the list of checkpoints"):
        checkpoint = Checkpoint.parse(entry.checkpoint)
        older, newer = sorted([(size, root), (checkpoint.size, checkpoint.root)])
        merkle.check_consistency(*older, *newer, open_hashes(entry.consistency_proof))
        found.append(NamedCheckpoint(checkpoint, "a checkpoint in the file"))
    return found


def origin_of(first_key: Key, first_shown: Event, checkpoints: Sequence[NamedCheckpoint]) -> Origin:
    """Only the event at sequence 0 says which generation a chain is of. Without it, its checkpoints do."""
    generation = generation_after(first_shown.previous_segment.name) if isinstance(first_shown, RotationEvent) else 0
    if first_shown.sequence and checkpoints:
        generation = Origin.parse(checkpoints[0].checkpoint.origin).generation
    return Origin.of(first_key, first_shown.chain_segment_id, generation)


def check_roots(checkpoints: Sequence[NamedCheckpoint], size: int, roots: Roots, *, is_copy: bool = False) -> None:
    """Compare a chain of `size` events with checkpoints of it, which come smallest first."""
    found = roots({checkpoint.size for checkpoint, _ in checkpoints if checkpoint.size <= size})
    sound = 0
    for checkpoint, name in checkpoints:
        last = checkpoint.size - 1
        if checkpoint.size > size:
            ends = f"ends at sequence {size - 1}" if size else "is empty or missing"
            cause = "it was cut or rolled back" + (", or this copy is older" if is_copy else "")
            raise EvidenceError(f"the chain {ends}, but {name} reaches sequence {last}: {cause}", size)
        if checkpoint.size not in found:
            raise InputError(f"{name} is not linked to this file: ask for one that is made with --checkpoint")
        if checkpoint.root != found[checkpoint.size]:
            why = f"the events up to sequence {last} are not those of {name}: the chain was rewritten"
            raise EvidenceError(why, max(min(sound, last), 0))  # The earliest that may differ.
        sound = checkpoint.size


@dataclass
class HistoryCheck:
    """One chain, as far as the evidence shows it. Methods raise EvidenceError, or InputError for no verdict."""

    origin: Origin
    keys: list[Key]  # Of its signer, oldest first.
    size: int  # Of the whole chain.
    roots: Roots
    first_shown: Event | None  # None if a live chain is empty or missing.
    trust: Trust
    verdict: Verdict  # It has its range already.
    is_live: bool = False
    is_open: bool = False  # It is shown as the segment's chain of today, so no later one may exist.
    copied_at: str | None = None  # If the evidence says so: a notary may have seen more since.
    _notary_knows_it: bool = False

    @classmethod
    def of_chain(
        cls, chain: ChainCheck, keys: list[Key], trust: Trust, verdict: Verdict, copied_at: str | None = None
    ) -> "HistoryCheck":
        """Start the check of the checkpoints of a chain that was checked from its first event."""
        assert chain.first is not None
        origin, roots = origin_of(keys[0], chain.first, ()), partial(chain.leaves.roots, merkle.Tree())
        return cls(origin, keys, chain.next_sequence, roots, chain.first, trust, verdict, copied_at=copied_at)

    def verify(self, kept: Sequence[NamedCheckpoint], answers: Answers | None = None) -> None:
        """Steps 13 to 16. `kept` come with the evidence, and `answers` from notaries that were asked already."""
        agreed = self.compare(kept, answers)
        self._check_signer(agreed)
        self.check_notaries(agreed)

    def verify_collected(self, kept: Sequence[NamedCheckpoint]) -> None:
        """The same for a collector's copy. Only a checkpoint vouches for it, so no event may be left uncovered."""
        verdict, agreed = self.verdict, self.compare(kept)
        self._check_signer(agreed)
        if verdict.unsigned_events != 0:
            first = verdict.first_sequence if verdict.signed_to_sequence is None else verdict.signed_to_sequence + 1
            raise EvidenceError("no checkpoint that the machine signed covers the events from here on", first)
        verdict.not_proved.append(
            "that there are no later events: the machine may have more, or the collector hold some back"
        )
        self.trust.require_whole(verdict)
        if not verdict.missing_events:
            verdict.missing.append(MAY_BE_CUT)
        self.check_notaries(agreed)

    def compare(self, kept: Sequence[NamedCheckpoint], asked: Answers | None = None) -> list[Checkpoint]:
        """Steps 13 and 16. Returns the checkpoints that the chain agrees with."""
        trust, verdict = self.trust, self.verdict
        if isinstance(self.first_shown, V01ActionEvent):
            raise EvidenceError("no checkpoint covers events of the TypeScript WitSeal, whose rules are looser")
        verdict.origin = str(self.origin)
        if self.origin.generation and verdict.first_sequence:
            verdict.not_proved.append(f"anything about the {count(self.origin.generation, 'closed chain')} before it")
            verdict.missing.append(lacks_generations(self.origin.generation))
        known = dict.fromkeys([*self.keys, *trust.keys_in(self.keys)])
        for checkpoint, name in [*kept, *trust.checkpoints]:
            if Origin.parse(checkpoint.origin)[:2] != self.origin[:2]:
                raise EvidenceError(f"{name} is of another chain: its segment or its signer's first key differs")
            if not checkpoint.signers(known):
                raise EvidenceError(f"{name} is not signed by this chain's key, or by one given with --public-key")
        answers, sizes = asked or trust.answers(self.origin, kept)
        self._notary_knows_it = bool(sizes) or any(map(self._is_own, answers))
        size = max([self.size, *sizes.values(), *(each.size for each, _ in filter(self._is_own, answers))])
        answers = [each for each in answers if not self._came_after_the_copy(each)]

        checkpoints = [*kept, *trust.checkpoints, *answers]
        own = sorted(filter(self._is_own, checkpoints), key=lambda each: each.checkpoint.size)
        check_roots(own, self.size, self.roots, is_copy=not self.is_live)
        for named in checkpoints:
            if not self._is_own(named):
                self._check_other_generation(named, required=named not in answers)
        for checkpoint, name in filter(self._is_own, trust.checkpoints):
            verdict.proved.append(f"the chain agrees with {name}, which covers {span(0, checkpoint.size - 1)}")
        for url, seen in sizes.items():
            self._compare_size(url, seen)
        for _, name in () if sizes else filter(self._is_own, answers):
            verdict.proved.append(f"no rollback: the chain has all that is in {name}")
        self._report_missing(size)
        return [checkpoint for checkpoint, _ in own]

    def _compare_size(self, url: str, seen: int) -> None:
        """For a witness that gave neither the root nor the time of its last checkpoint."""
        says = f"the witness at {url} says that it has cosigned {count(seen, 'event')}"
        if seen <= self.size:
            self.verdict.not_proved.append(f"that there was no rollback: {says}, and does not show which")
        elif self.copied_at is None:
            cause = "it was cut or rolled back" + ("" if self.is_live else ", or this copy is older")
            raise EvidenceError(f"the chain has {count(self.size, 'event')}, but {says}: {cause}", self.size)
        else:
            later = span(self.size, seen - 1)
            self.verdict.not_proved.append(f"{later}: {says}, and not whether that was before this file was made")

    def _report_missing(self, size: int) -> None:
        """Name the events of a chain of this size that the evidence does not hold."""
        verdict = self.verdict
        if verdict.first_sequence is None or verdict.last_sequence is None or verdict.events == size:
            return
        verdict.missing_events = size - verdict.events
        gaps = [(0, verdict.first_sequence - 1), (verdict.last_sequence + 1, size - 1)]
        spans = " and ".join(span(first, last) for first, last in gaps if first <= last)
        which = f" ({spans})" if verdict.selection is None else ""
        verdict.missing.insert(0, f"it lacks {verdict.missing_events:,} of the chain's {size:,} events{which}")

    def _check_signer(self, agreed: list[Checkpoint]) -> None:
        """Step 14."""
        verdict, trusted = self.verdict, self.trust.keys_in(self.keys)
        signed = ((each.size, keys[-1]) for each in reversed(agreed) if (keys := each.signers(trusted)))
        size, signer = next(signed, (0, ""))
        verdict.signed_to_sequence = last = self._last_covered(size)
        if last is None and self.trust.public_key is not None:
            raise EvidenceError(f"the given key signed no checkpoint of these events; their key is {self.keys[-1]}")
        if last is None:
            self.trust.report_unsigned(verdict)
            return
        assert verdict.first_sequence is not None
        assert verdict.last_sequence is not None
        self.trust.report_signer(signer, f"a checkpoint that covers {span(verdict.first_sequence, last)}", verdict)
        verdict.unsigned_events = verdict.last_sequence - last
        if verdict.unsigned_events:
            tail = f"{span(last + 1, verdict.last_sequence)} ({count(verdict.unsigned_events, 'event')})"
            verdict.not_proved.append(f"the unsigned tail, {tail}: no checkpoint covers it yet")

    def check_notaries(self, agreed: list[Checkpoint]) -> None:
        """Steps 15 and 21."""
        trust, verdict = self.trust, self.verdict
        covering = [(each, last) for each in agreed if (last := self._last_covered(each.size)) is not None]
        if trust.notary_keys:
            check_cosignatures(covering, trust, verdict)
            if trust.ask_notaries is None:
                verdict.not_proved.append("that the notaries have seen no later events: give --notary-url to ask them")
            elif not self._notary_knows_it:
                raise InputError(
                    "a notary cosigned this chain, but none at --notary-url knows it. Either the URL is not the one "
                    "that takes its checkpoints, or the notary no longer accepts this chain or its key. "
                    "Without --notary-url, the cosignatures are checked and a rollback is not"
                )
            if set(trust.notary_keys) & set(self.keys):
                verdict.not_proved.append("that the notary is independent: it uses the chain's own key")
        elif verdict.signer:
            after = " after that checkpoint" if trust.checkpoints else ""
            advice = "" if after else ": give --checkpoint or --notary-key"
            verdict.not_proved.append(f"that the key's holder did not rewrite the chain{after}{advice}")
        check_time_stamps(covering, trust, verdict)

    def _is_own(self, named: NamedCheckpoint) -> bool:
        return named.checkpoint.origin == str(self.origin)

    def _came_after_the_copy(self, answer: NamedCheckpoint) -> bool:
        checkpoint, name = answer
        if self.copied_at is None or not self._is_own(answer) or checkpoint.size <= self.size:
            return False
        seen_at = timestamp(min(filter(None, map(checkpoint.cosigned_at, self.trust.notary_keys)), default=0))
        if seen_at[:19] <= self.copied_at[:19]:
            return False
        later = span(self.size, checkpoint.size - 1)
        self.verdict.not_proved.append(f"{later}: {name}, of {seen_at}, has them and this file does not")
        return True

    def _check_other_generation(self, named: NamedCheckpoint, *, required: bool) -> None:
        """Only a rotation event may leave a checkpoint behind, and it must own up to what that covers."""
        checkpoint, name = named
        generation = Origin.parse(checkpoint.origin).generation
        if generation > self.origin.generation and self.is_open:
            raise EvidenceError(f"{name} is of a later chain of this segment: it was rolled back or replaced", 0)
        previous = self.first_shown.previous_segment if isinstance(self.first_shown, RotationEvent) else None
        if previous and generation == self.origin.generation - 1:
            closing = previous.checkpoint.as_json() if previous.checkpoint else {}
            if closing == checkpoint.summary():
                self.verdict.proved.append(f"the chain follows on from {name}, which is of {previous.name}")
                return
            closed_size = previous.head.sequence + 1 if previous.head else 0
            if not previous.damage and (checkpoint.size > closed_size or checkpoint.size == closing.get("size")):
                raise EvidenceError(f"the chain does not follow on from {name}: the one before was cut or replaced", 0)
        if required:
            raise InputError(f"{name} is of another chain of this segment, the one that closes as @{generation + 1}")
        which = f"{'a later' if generation > self.origin.generation else 'an earlier'} chain of this segment"
        self.verdict.not_proved.append(f"{which}: {name} covers {count(checkpoint.size, 'event')} of it; ask for them")

    def _last_covered(self, size: int) -> int | None:
        """The last of the events shown that a checkpoint of this size covers."""
        first, last = self.verdict.first_sequence, self.verdict.last_sequence
        return min(size - 1, last) if first is not None and last is not None and size > first else None
