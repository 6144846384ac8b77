"""Send what the collector lacks. Nothing here remembers how far it came: each round asks, so any failure resumes.

The collector is asked before a chain is read. A chain that is then shorter than the answer has really lost events.
"""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from witseal.errors import EvidenceError, InputError, StorageError
from witseal.evidence.checkpoint import Origin, parse_signatures
from witseal.evidence.keys import encode
from witseal.fleet import protocol
from witseal.fleet.batching import Batcher, heading_of
from witseal.fleet.client import Enrollment, HeldBackError, RemoteCollector, read_enrollment, sole_sender
from witseal.fleet.protocol import Accepted, Batch, Held, Holdings, MachineReport, RefusedError
from witseal.net.client import NoAnswerError
from witseal.sealing.checkpoints import Signed, sign_chain
from witseal.sealing.proofs import with_sound_tree
from witseal.sealing.segment_verdict import verify_segment
from witseal.store import keys, notaries, segments
from witseal.store.checkpoints import KeptCheckpoints, signing_lock
from witseal.store.layout import CLOSED_MARK, IMPORTED_SEGMENT, DataDir, is_segment_name
from witseal.store.reading import Progress, view_chain

BATCH_BYTES = 2**22
HEARTBEAT_SECONDS = 300
_SMALLEST_BATCH_BYTES = 2**16
_LONGEST_PAUSE_SECONDS = 60
_MAX_STALE_ROUNDS = 20
_REST_FACTOR = 200  # A follower spends no more than one part in so many on verifying a chain again.


@dataclass
class Outcome:
    """Of one chain."""

    segment: str
    sent: int = 0
    held: int = 0
    problem: str | None = None
    note: str | None = None  # Why it is left out, where that is no failure.
    is_whole: bool = False  # The collector has all of its events, which it may even where there is a problem.


class Pusher:
    def __init__(self, data_dir: DataDir, batch_bytes: int = BATCH_BYTES) -> None:
        self.enrollment = enrollment = _enrollment_of(data_dir)
        self._data_dir, self._batch_bytes, self._largest_batch_bytes = data_dir, batch_bytes, batch_bytes
        self._collector = RemoteCollector(data_dir, enrollment.url, enrollment.collector_key)
        self._sent: dict[str, int] = {}
        self._answered_at = 0.0
        self.progress: Progress | None = None  # Of the chain that is being sent.
        # Finding a chain's fault again can mean reading all of it, which is too much for each round.
        self._failures: dict[tuple[str, str], tuple[float, Outcome]] = {}
        self._verified: dict[str, tuple[float, str | None]] = {}  # By origin: when it is due again, and its fault.
        self.on_wait: Callable[[HeldBackError], None] = lambda _: None
        self._full_chains: set[str] = set()  # By origin.

    def push(self, patience: float = 0, *, final: bool = False) -> list[Outcome]:
        """Raises RefusedError, or NoAnswerError once nothing has got through for `patience` seconds."""
        self._sent, self._answered_at, pause, stale_rounds = {}, time.monotonic(), 0.2, 0
        while True:
            identity = keys.read_identity(self._data_dir)
            try:
                with sole_sender(self._data_dir):
                    return self._round(final)
            except RefusedError as refusal:
                # A key rotation in mid-round leaves a request with parts of both keys.
                is_stale = refusal.code == "stale" or keys.read_identity(self._data_dir) != identity
                if not is_stale or (stale_rounds := stale_rounds + 1) > _MAX_STALE_ROUNDS:
                    raise
            except HeldBackError as error:
                if error.retry_after > self._answered_at + patience - time.monotonic():
                    raise
                self.on_wait(error)
                time.sleep(max(error.retry_after, 1))
            except NoAnswerError as error:
                if (left := self._answered_at + patience - time.monotonic()) <= 0:
                    raise NoAnswerError(f"the collector at {self.enrollment.url} did not take it: {error}") from None
                time.sleep(min(pause * random.uniform(0.5, 1), left))
                pause = min(pause * 2, 5)

    def follow(self, interval: float, report: Callable[[list[Outcome] | Exception], None]) -> None:
        """Push whenever a chain has changed, and show a sign of life now and then. Only a refusal ends it."""
        pushed, pushed_at, pause = None, 0.0, interval
        while True:
            revision = self._revision()
            if revision != pushed or abs(time.time() - pushed_at) >= HEARTBEAT_SECONDS:
                try:
                    report(self.push())
                    pushed, pushed_at, pause = revision, time.time(), interval
                except HeldBackError as error:
                    report(error)
                    pause = min(max(error.retry_after, interval), HEARTBEAT_SECONDS)
                except (NoAnswerError, StorageError) as error:
                    report(error)
                    pause = max(min(pause * 2, _LONGEST_PAUSE_SECONDS), interval)
            time.sleep(pause * random.uniform(0.75, 1))  # So that machines which started together drift apart.

    def _chain_names(self) -> list[str]:
        """Imported history is from before the machine was enrolled, so it stays here."""
        names = segments.segment_names(self._data_dir)
        return [name for name in names if name.partition(CLOSED_MARK)[0] != IMPORTED_SEGMENT]

    def _revision(self) -> list[tuple[str, int, int]]:
        found = []
        for name in self._chain_names():
            with suppress(FileNotFoundError):
                status = os.stat(self._data_dir.chain(name))
                found.append((name, status.st_size, status.st_ctime_ns))
        return found

    def _round(self, final: bool) -> list[Outcome]:
        # A follower outlives its settings, and must send no more output once told `enroll --no-content`.
        if (enrollment := _enrollment_of(self._data_dir)) != self.enrollment:
            self.enrollment, self._failures = enrollment, {}
            self._collector = RemoteCollector(self._data_dir, enrollment.url, enrollment.collector_key)
        identity = keys.signer(self._data_dir).identity
        origins = {name: self._origin(identity.first_key, name) for name in self._chain_names()}
        report = MachineReport(
            signer=vars(identity), origins=list(filter(None, origins.values())), content=enrollment.content
        )
        holdings = self._collector.call(protocol.STATUS, report.encoded(), Holdings)
        outcomes, packs = [], set(holdings.packs)
        for name, origin in origins.items():
            if origin is None:
                outcomes.append(Outcome(name, note="the TypeScript WitSeal wrote it, and signs no checkpoints"))
                continue
            failed_at, outcome = self._failures.get((name, origin), (0.0, None))
            if outcome is None or time.monotonic() - failed_at >= HEARTBEAT_SECONDS:
                outcome = self._try_chain(name, origin, holdings.chains.get(origin, Held()), packs, report)
            outcomes.append(outcome)
        # After the pushes, so that the evidence leaves first.
        outcomes = [self._with_verdict(each, origins[each.segment], report) for each in outcomes]
        outcomes += self._lost_chains(holdings, identity.first_key, report)
        if report.damage or final:
            report.final = final and not self._full_chains  # A machine that still holds evidence has not finished.
            self._collector.call(protocol.STATUS, report.encoded(), Holdings)
        return outcomes

    def _try_chain(self, name: str, origin: str, known: Held, packs: set[str], report: MachineReport) -> Outcome:
        outcome, why = Outcome(name, held=known.size), None
        try:
            changed = self._push_chain(outcome, origin, known, packs)
            outcome.is_whole = True
            self._full_chains.discard(origin)
            if changed:
                left_out = f"the recorded output of sequence {changed[0]} does not match its hash, and was left out"
                report.damage[origin] = outcome.problem = f"it is INVALID: {left_out}"
        except HeldBackError as error:
            if error.limit != "size":
                raise
            self._full_chains.add(origin)
            outcome.problem = str(error)
            self._failures[name, origin] = time.monotonic(), outcome
        except EvidenceError as error:
            report.damage[origin] = why = f"it is INVALID, so it cannot be signed: {error}"[:1000]
        except RefusedError as refusal:
            if refusal.code not in ("fork", "rollback", "invalid", "oversized"):
                raise
            why = f"the collector refused it: {refusal}"
        if why:
            # Closing such a chain is the way on, so from then on it fails no push.
            outcome.note, outcome.problem = (why, None) if CLOSED_MARK in name else (None, why)
            self._failures[name, origin] = time.monotonic(), outcome
        return replace(outcome, sent=self._sent.get(origin, 0))

    def _with_verdict(self, outcome: Outcome, origin: str | None, report: MachineReport) -> Outcome:
        """Signing reads only a chain's end, and nothing of one that is pushed already. So this reads all of it."""
        if origin is None or CLOSED_MARK in outcome.segment or outcome.problem:
            return outcome
        due_at, fault = self._verified.get(origin, (0.0, None))
        if (started := time.monotonic()) >= due_at:
            fault = self._fault_of(outcome.segment)
            rest = max((time.monotonic() - started) * _REST_FACTOR, HEARTBEAT_SECONDS)
            self._verified[origin] = time.monotonic() + rest, fault
            if fault:
                report.damage[origin] = fault
        return replace(outcome, problem=fault)

    def _fault_of(self, segment: str) -> str | None:
        """What `witseal verify` would find, in the closed chains too."""
        try:
            with view_chain(self._data_dir, segment) as chain:
                verdict = verify_segment(chain, progress=self.progress)
        except InputError:
            return None  # Nothing is recorded in it.
        at = "" if verdict.first_bad_sequence is None else f" at sequence {verdict.first_bad_sequence}"
        return None if verdict.valid else f"it is INVALID{at}: {verdict.reason}"[:1000]

    def _lost_chains(self, holdings: Holdings, first_key: str, report: MachineReport) -> list[Outcome]:
        """The segments that were pushed, and of which neither chain nor head is here."""
        here = {Origin.parse(origin).segment_tag for origin in report.origins}
        lost = {held.segment: held.size for held in holdings.chains.values() if is_segment_name(held.segment)}
        return [
            Outcome(name, held=size, problem=self._fault_of(name), note="it is gone from this machine")
            for name, size in lost.items()
            if Origin.of(first_key, name, 0).segment_tag not in here
        ]

    def _origin(self, first_key: str, name: str) -> str | None:
        with view_chain(self._data_dir, name) as chain:
            segment = name.partition(CLOSED_MARK)[0]
            return None if chain.is_v01 else str(Origin.of(first_key, segment, segments.generation(chain)))

    def _push_chain(self, outcome: Outcome, origin: str, known: Held, packs: set[str]) -> list[int]:
        """Returns the sequences of the events whose content was changed, and so was left out."""
        name = outcome.segment
        if self._is_settled(name, known):
            return []
        try:
            signed = sign_chain(self._data_dir, name, progress=self.progress)
        except InputError:
            if known.size:
                raise EvidenceError("its events are gone") from None
            return []  # Nothing is recorded in it yet.
        with view_chain(self._data_dir, name) as chain:
            if signed.checkpoint.origin != origin or segments.generation(chain) != Origin.parse(origin).generation:
                raise RefusedError("stale", "the segment was rotated during the push")
            batcher = Batcher(chain, set(packs), self.enrollment.content, lambda: self._batch_bytes)
            for events, attached in batcher.batches(range(known.size, signed.checkpoint.size), self.progress):
                heading = with_sound_tree(self._data_dir, name, partial(heading_of, signed, known, len(events)))
                accepted = self._send(signed, Batch(heading, events, attached))
                known, outcome.held = accepted.held, accepted.held.size
                self._sent[origin] = self._sent.get(origin, 0) + len(events)
        self._keep_cosignature(name, signed, accepted)
        return batcher.changed_content

    def _is_settled(self, name: str, known: Held) -> bool:
        """Whether the collector has all of it, which spares an idle chain the signing."""
        key = keys.signer(self._data_dir).identity.key
        with view_chain(self._data_dir, name) as chain:
            if not (segments.length(chain) == known.size == known.notary_size and known.key == key):
                return False
            kept = KeptCheckpoints(self._data_dir, name, segments.generation(chain)).read()
        return bool(kept) and encode(kept[-1].root) == known.root

    def _send(self, signed: Signed, batch: Batch) -> Accepted:
        with signed.kept.sending_lock():
            try:
                accepted = self._collector.call(protocol.PUSH, batch.encoded(), Accepted)
            except HeldBackError:
                raise
            except NoAnswerError:
                self._batch_bytes = min(max(self._batch_bytes // 2, _SMALLEST_BATCH_BYTES), self._batch_bytes)
                raise  # The link may be too slow for a whole batch, so the next is smaller.
        self._batch_bytes = min(self._batch_bytes * 5 // 4, self._largest_batch_bytes)
        self._answered_at = time.monotonic()
        return accepted

    def _keep_cosignature(self, name: str, signed: Signed, accepted: Accepted) -> None:
        with suppress(EvidenceError):
            line = parse_signatures(accepted.cosignature or "")[:1]
            if replace(signed.checkpoint, signatures=line).cosigned_at(self.enrollment.collector_key):
                with signing_lock(self._data_dir, name):
                    signed.kept.add(signed.checkpoint.with_signatures(line))
                    # Else `doctor` would go on warning of an outage that is over.
                    collector = notaries.ConfiguredNotary(self.enrollment.url, self.enrollment.collector_key)
                    notaries.note_try(signed.kept, collector, None)


def _enrollment_of(data_dir: DataDir) -> Enrollment:
    if (enrollment := read_enrollment(data_dir)) is None:
        raise InputError(f"{data_dir.root} is not enrolled: run `witseal fleet enroll URL --token TOKEN`")
    return enrollment
