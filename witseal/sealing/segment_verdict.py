"""One verdict on a segment's open chain and the closed chains before it.

A closed chain that was sound when it was closed must still be. One that was damaged by then is left aside and named,
since a rotation is the way on from damage. Whoever reads events from it, as a report does, asks for a failure instead.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from witseal.audit import times
from witseal.audit.closed_chains import Chains, ClosedChainJson
from witseal.errors import EvidenceError, InputError
from witseal.evidence.checkpoint import Origin, generation_after
from witseal.evidence.earlier_chains import lacks_previous
from witseal.evidence.trust import NamedCheckpoint, Trust
from witseal.evidence.typed.admin_events import PreviousSegment
from witseal.evidence.typed.events import RotationEvent
from witseal.evidence.verdict import Verdict
from witseal.plurals import count
from witseal.sealing.live import verify_live
from witseal.store.layout import CLOSED_MARK
from witseal.store.reading import ChainView, Progress
from witseal.store.segments import opening_rotation

_TOLD_OF_EACH_CHAIN = ("the chain agrees with", "the history up to")


def verify_segment(
    chain: ChainView, *, content: bool = False, progress: Progress | None = None, trust: Trust | None = None
) -> Verdict:
    """The verdict of `witseal verify`. Raises InputError or StorageError where there is none."""
    chains = Chains(chain)
    return SegmentCheck(chains, chains.closed, trust or Trust(), content, progress).verify()


def closed_since(chains: Chains, since: int | None, trust: Trust) -> list[str]:
    """The closed chains that can hold an event from `since` on, or that a given checkpoint is of."""
    if since is None:
        return chains.closed
    ended = {each.closed for each in chains.rotations() if each.timestamp < times.iso(since)}
    ended -= {_closes_as(chains, each) for each in trust.checkpoints}
    first = next((at for at, name in enumerate(chains.closed) if name not in ended), len(chains.closed))
    return chains.closed[first:]


@dataclass
class SegmentCheck:
    """Verifies the open chain, and then the chains in `closed` from the newest to the oldest."""

    chains: Chains
    closed: Sequence[str]
    trust: Trust
    content: bool
    progress: Progress | None
    since: int | None = None  # What was closed before this time is not asked about.
    reads_events: bool = False  # The caller relies on the events of every chain in `closed`, so none may be damaged.
    covered: list[ClosedChainJson] = field(default_factory=list)  # Those that passed, oldest first.

    def verify(self) -> Verdict:
        """Raises InputError or StorageError where there is no verdict."""
        rotation = opening_rotation(self.chains.open)
        own = [each for each in self.trust.checkpoints if self._bears_on_open_chain(each, rotation)]
        verdict = self._verify_one(self.chains.open, replace(self.trust, checkpoints=own))
        if not verdict.valid or CLOSED_MARK in self.chains.open.segment:
            return verdict
        if rotation:
            verdict.missing = [each for each in verdict.missing if each != lacks_previous(rotation.previous_segment)]
        is_sound = True  # Of the chain that `rotation` opens.
        for name in reversed(self.closed):
            if rotation and rotation.previous_segment.name != name:
                self._note_left_out(rotation, verdict)
                rotation = None
            closing = rotation.previous_segment if rotation else None
            with self.chains.read_closed(name) as chain:
                try:
                    is_sound = self._add_closed(chain, closing, verdict, is_linked=is_sound and closing is not None)
                except EvidenceError as error:
                    self._fail(chain, closing, error, verdict)
                    return verdict
                rotation = opening_rotation(chain)
        if rotation:
            self._note_left_out(rotation, verdict)
        verified = tuple(f"the earlier segment {each['name']}" for each in self.covered)
        verdict.not_proved = [each for each in verdict.not_proved if not each.endswith(verified)]
        return verdict

    def _bears_on_open_chain(self, named: NamedCheckpoint, rotation: RotationEvent | None) -> bool:
        """A checkpoint of a closed chain is compared with that chain, and with the rotation event that names it."""
        name = _closes_as(self.chains, named)
        if name not in self.closed or (name in self.chains.closed_as_damaged() and not self.reads_events):
            return True
        closing = rotation.previous_segment.checkpoint if rotation else None
        return closing is not None and closing.as_json() == named.checkpoint.summary()

    def _add_closed(
        self, chain: ChainView, closing: PreviousSegment | None, verdict: Verdict, *, is_linked: bool
    ) -> bool:
        """Returns whether the chain passed, or False if it was left aside. Raises EvidenceError if the segment fails.

        `closing` is what the next chain says of this one, and `is_linked` says that the next chain passed.
        """
        name = chain.segment
        if closing and closing.damage:
            if self.reads_events:
                raise EvidenceError(closing.damage)
            verdict.missing.append(f"the closed chain {name} was damaged when it was closed, and is not checked")
            return False
        checkpoints = [each for each in self.trust.checkpoints if _closes_as(self.chains, each) == name]
        if is_linked:
            # The next chain commits to this one's head, so the signer and the notaries of the next speak for both.
            # Asking for them again would fail a chain that was closed before today's key or notary was in use.
            found = self._verify_closed(
                chain, Trust(checkpoints=checkpoints, tsa_roots=self.trust.tsa_roots, needs_time_stamp=False)
            )
        elif self.reads_events or checkpoints:
            found = self._verify_closed(chain, replace(self.trust, checkpoints=checkpoints))
        elif (alone := self._verify_unlinked(chain, closing, verdict)) is None:
            return False
        else:
            found = alone
        _add(verdict, found, name, is_linked=is_linked)
        self.covered.insert(0, {"name": name, "events": found.events})
        return True

    def _verify_unlinked(self, chain: ChainView, closing: PreviousSegment | None, verdict: Verdict) -> Verdict | None:
        """For a chain whose successor is damaged or absent. None if it is left aside, which `verdict` then says."""
        trust, name = replace(self.trust, checkpoints=()), chain.segment
        if trust.public_key or trust.needs_checkpoint:
            with suppress(EvidenceError, InputError):
                return self._verify_closed(chain, trust)
        try:
            found = self._verify_closed(chain, Trust())
        except EvidenceError:
            if closing:
                raise
            verdict.missing.append(f"the closed chain {name} fails, and nothing shows that it ever passed")
            return None
        if trust.public_key or trust.needs_checkpoint:
            verdict.missing.append(f"the given keys do not vouch for the closed chain {name}")
            return None
        return found

    def _verify_one(self, chain: ChainView, trust: Trust) -> Verdict:
        return verify_live(chain, trust=trust, content=self.content, progress=self.progress)

    def _verify_closed(self, chain: ChainView, trust: Trust) -> Verdict:
        """Raises EvidenceError unless it is valid. That includes ending where the next chain says that it does."""
        if not chain.size:
            raise EvidenceError("it is empty" if os.path.exists(chain.path) else f"{chain.path} is missing")
        found = self._verify_one(chain, trust)
        if not found.valid:
            raise EvidenceError(str(found.reason), found.first_bad_sequence)
        return found

    def _fail(self, chain: ChainView, closing: PreviousSegment | None, error: EvidenceError, verdict: Verdict) -> None:
        name, at = chain.segment, "" if error.sequence is None else f" at sequence {error.sequence}"
        if closing and closing.damage:
            reason = f"{name} was damaged when it was closed: {error}. A later --since leaves it out"
        else:
            way_on = f"Restore it, or go on without it by moving chains/{name}.jsonl and heads/{name}.json away"
            reason = f"{name} fails{at}: {error}. {way_on}"
        # With no sequence, which readers would take for one of the open chain.
        verdict.fail(EvidenceError(reason))
        verdict.closed_chain, verdict.missing = name, []
        if closing and closing.head and not os.path.exists(chain.path):
            verdict.missing_events, verdict.missing = closing.head.sequence + 1, ["its file is missing"]
        self.covered.clear()

    def _note_left_out(self, rotation: RotationEvent, verdict: Verdict) -> None:
        previous = rotation.previous_segment
        if self.since is not None and rotation.timestamp < times.iso(self.since):
            earlier = count(generation_after(previous.name), "closed chain")
            verdict.missing.append(f"it leaves out {earlier} from before the period")
        else:
            verdict.missing.append(self.chains.describe_absent(previous.name, was_damaged=bool(previous.damage)))


def _closes_as(chains: Chains, named: NamedCheckpoint) -> str:
    """The name that the chain of a checkpoint has once it is closed."""
    return f"{chains.open.segment}{CLOSED_MARK}{Origin.parse(named.checkpoint.origin).generation + 1}"


def _add(verdict: Verdict, found: Verdict, name: str, *, is_linked: bool) -> None:
    link = ", and ends at the head that the next chain names" if is_linked else ""
    verdict.proved.append(f"the closed chain {name}, of {count(found.events, 'event')}, passes the same checks{link}")
    verdict.proved += [f"in {name}, {each}" for each in found.proved if each.startswith(_TOLD_OF_EACH_CHAIN)]
    verdict.unknown_kind_events += found.unknown_kind_events
    verdict.imported_events += found.imported_events
    verdict.run_events += found.run_events
    said_otherwise = ("anything about the earlier segment", *(("who wrote", "that the key's holder") * is_linked))
    limits = (each for each in found.not_proved if not each.startswith(said_otherwise))
    general = {each for each in verdict.not_proved if not any(map(str.isdigit, each))}  # Said once for all chains.
    verdict.not_proved += [f"in {name}, {each}" for each in limits if each not in general]
