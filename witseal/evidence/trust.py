"""What the verifier brings to the evidence, and how far that reaches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from witseal.errors import EvidenceError, InputError
from witseal.evidence.checkpoint import Checkpoint, Origin, parse_saved_checkpoints
from witseal.evidence.keys import Key
from witseal.evidence.verdict import Verdict

SIGNER_NOT_CHECKED = "the signer was not checked, since no --public-key was given"


class NamedCheckpoint(NamedTuple):
    checkpoint: Checkpoint
    name: str  # For messages: "the checkpoint in monday.txt".


class Answers(NamedTuple):
    """What the notaries that were asked have last cosigned."""

    checkpoints: list[NamedCheckpoint]
    sizes: dict[str, int]  # By URL, from those that give no more than that. Nothing signs these.


class Log(NamedTuple):
    """A key that is trusted for the chains of one signer."""

    first_key: Key
    key: Key


class Quorum(NamedTuple):
    needed: int
    members: "tuple[Key | Quorum, ...]"  # Notaries, and groups of them.

    def notaries(self) -> list[Key]:
        return [key for each in self.members for key in (each.notaries() if isinstance(each, Quorum) else [each])]

    def met_at(self, values: Mapping[Key, int]) -> int | None:
        """The least number such that the notaries whose values are at most that are enough."""
        found = (each.met_at(values) if isinstance(each, Quorum) else values.get(each) for each in self.members)
        enough = sorted(each for each in found if each is not None)[self.needed - 1 :]
        return enough[0] if enough else None


def given_checkpoints(saved: bytes, name: str) -> list[NamedCheckpoint]:
    """Those that the verifier kept. Raises InputError, since a fault in them is none of the evidence."""
    try:
        found = parse_saved_checkpoints(saved)
        for checkpoint in found:
            Origin.parse(checkpoint.origin)
    except EvidenceError as error:
        raise InputError(f"{name} is not what `witseal checkpoint` printed: {error}") from None
    return [NamedCheckpoint(checkpoint, name) for checkpoint in found]


@dataclass(frozen=True)
class Trust:
    """Whatever is given must be met."""

    public_key: Key | None = None
    checkpoints: Sequence[NamedCheckpoint] = ()
    notary_keys: Sequence[Key] = ()  # Distinct.
    threshold: int | None = None  # Else all of the notaries.
    # Takes an origin, and checkpoints of it to show to a witness that answers only to one.
    ask_notaries: Callable[[str, list[Checkpoint]], Answers] | None = None
    collected: bool = False  # Accept part of a chain although its signer did not choose that part.
    logs: Sequence[Log] = ()  # Of a trust file. Any one will do, and `public_key` is only the first.
    quorum: Quorum | None = None  # Of a trust file, over `notary_keys` and in the place of `threshold`.
    tsa_roots: Sequence[bytes] = ()  # Certificates in DER, under which a time stamp must hold.
    needs_time_stamp: bool = True  # Not of a closed chain, if the stamps of the next speak for it.

    @property
    def needs_checkpoint(self) -> bool:
        return bool(self.checkpoints or self.notary_keys or (self.tsa_roots and self.needs_time_stamp))

    def require_whole(self, verdict: Verdict) -> None:
        """For evidence whose range nobody signed. Whoever passed it on could have cut out what they wished to hide."""
        if verdict.missing_events and not self.collected and (self.public_key or self.needs_checkpoint):
            raise EvidenceError(
                f"{verdict.missing[0]}, and no signature shows that the key's holder left them out. "
                "If you asked for just this part, give --collected",
                0 if verdict.first_sequence else verdict.events,
            )

    def keys_in(self, lineage: list[Key]) -> list[Key]:
        """Trust passes to later keys and never back, since a key may have been rotated because it was stolen."""
        if self.public_key is None:
            return lineage
        given = [each.key for each in self.logs if each.first_key == lineage[0]] if self.logs else [self.public_key]
        first = min((lineage.index(key) for key in given if key in lineage), default=len(lineage))
        return [*lineage[first:], *(key for key in given if key not in lineage)]

    def first_key(self) -> Key | None:
        """The signer of evidence that does not name one. Raises InputError if it could be any of several."""
        if len({each.first_key for each in self.logs}) > 1:
            raise InputError("the chain does not name its signer, and the trust file has several: give a --checkpoint")
        return self.logs[0].first_key if self.logs else self.public_key

    def answers(self, origin: Origin, kept: Sequence[NamedCheckpoint]) -> Answers:
        """What the notaries say of a chain, and of the ones before and after it in its segment."""
        found = Answers([], {})
        if (ask := self.ask_notaries) is None:
            return found
        held = [each for each, _ in [*kept, *self.checkpoints] if each.origin == str(origin)]
        for number in range(max(origin.generation - 1, 0), origin.generation + 2):
            answer = ask(str(origin._replace(generation=number)), held if number == origin.generation else [])
            found.checkpoints.extend(answer.checkpoints)
            found.sizes.update(answer.sizes if number == origin.generation else {})
        for checkpoint, name in found.checkpoints:
            # The notary has checked the chain's own signature, which may be by a newer key than the evidence knows.
            if all(checkpoint.cosigned_at(key) is None for key in self.notary_keys):
                raise InputError(f"{name} is not cosigned by any key given with --notary-key or --trust")
        return found

    def refuse_checkpoints(self, what: str) -> None:
        if self.checkpoints or self.notary_keys:
            raise EvidenceError(f"a checkpoint or a notary's key was given, but no checkpoint covers {what}")
        if self.needs_checkpoint:
            raise EvidenceError(f"a time-stamp root was given, but no checkpoint covers {what}")

    def refuse_unsigned(self, what: str, verdict: Verdict) -> None:
        """Deal with evidence that carries no signature. Raises EvidenceError if a key was given."""
        if self.public_key is not None:
            raise EvidenceError(f"a key was given, but {what} is not signed")
        self.refuse_checkpoints(what)
        self.report_unsigned(verdict)

    def report_unsigned(self, verdict: Verdict) -> None:
        verdict.unsigned_events = verdict.events
        self.report_forgeable("it is not signed, so anyone could have made it", verdict)

    def report_forgeable(self, why: str, verdict: Verdict) -> None:
        """For evidence that no given key vouches for. All that stands under "proved" is then of the evidence alone."""
        beyond = (
            "beyond what the given checkpoints and notaries cover, " if self.checkpoints or self.notary_keys else ""
        )
        verdict.proved.insert(
            0, f"{beyond}only that it agrees with itself, as follows: a forgery can pass these checks too"
        )
        verdict.not_proved.insert(0, f"who wrote this: {why}")

    def report_signer(self, signer: Key, what: str, verdict: Verdict) -> None:
        """`signer` is among `keys_in`, and its signature on `what` has been checked."""
        verdict.signed, verdict.signer, verdict.signer_checked = True, signer, self.public_key is not None
        if self.public_key is None:
            self.report_forgeable(SIGNER_NOT_CHECKED, verdict)
            verdict.notes.append(f"the key {signer}, which could be anyone's, signed {what}")
        elif signer == self.public_key or any(signer == each.key for each in self.logs):
            verdict.proved.append(f"the given key signed {what}")
        else:
            verdict.proved.append(f"the given key handed over to {signer}, which signed {what}")
