"""Verify a chain in a data directory, against its recorded head, its checkpoints and the objects kept beside it."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import filterfalse

from witseal.errors import EvidenceError, InputError, at_sequence
from witseal.evidence.anchor import Anchor
from witseal.evidence.blobs import blobs_due, check_sizes, sizes_in
from witseal.evidence.chain import ChainCheck
from witseal.evidence.checkpoint import Origin
from witseal.evidence.history import HistoryCheck
from witseal.evidence.merkle import Tree
from witseal.evidence.parsing import is_blank, lines, open_event, parse_strictly
from witseal.evidence.trust import Answers, NamedCheckpoint, Trust
from witseal.evidence.typed.admin_events import PreviousSegment
from witseal.evidence.typed.events import Event
from witseal.evidence.typed.parsing import parse_event
from witseal.evidence.typed.shapes import to_shape
from witseal.evidence.verdict import Verdict
from witseal.plurals import count
from witseal.sealing.blocks import add_chain_file
from witseal.store import authorities, notaries, objects, segments, stamps
from witseal.store.chain import parse_link
from witseal.store.checkpoints import KeptCheckpoints, last_signed_generation
from witseal.store.keys import read_identity
from witseal.store.layout import CLOSED_MARK, IMPORTED_SEGMENT
from witseal.store.reading import ChainView, Progress, view_chain


def require_events(chain: ChainView) -> None:
    if not (chain.size or chain.unfinished or chain.recorded_head or _was_signed(chain)):
        folder = chain.data_dir.root
        where = f"the segment {chain.segment} of {folder}" if os.path.isdir(folder) else f"{folder}, which is missing"
        has_imported = chain.segment != IMPORTED_SEGMENT and os.path.exists(chain.data_dir.chain(IMPORTED_SEGMENT))
        advice = f"; `witseal --segment {IMPORTED_SEGMENT} ...` reads the imported history" if has_imported else ""
        raise InputError(f"nothing is recorded in {where}{advice}")


def _was_signed(chain: ChainView) -> bool:
    return os.path.exists(KeptCheckpoints(chain.data_dir, chain.segment, segments.generation(chain)).path)


def verify_live(
    chain: ChainView, *, content: bool = False, progress: Progress | None = None, trust: Trust | None = None
) -> Verdict:
    """This one chain, without the closed chains before it. Raises InputError or StorageError for no verdict."""
    trust = trust or Trust()
    verdict = Verdict("live chain", closed_chain=chain.segment if CLOSED_MARK in chain.segment else None)
    if not (trust.checkpoints or trust.ask_notaries):
        require_events(chain)
    try:
        vouchers = _Vouchers(chain, trust)
        with view_chain(chain.data_dir, chain.segment) as later:
            # Another process may have appended and signed, or rotated, since the caller's snapshot.
            if segments.generation(later) != vouchers.generation:
                chain, vouchers = later, _Vouchers(later, trust)
            elif vouchers.reach() > segments.length(chain):
                chain = later
            check = read_events(chain, verdict, progress)
            if check.first is None and not chain.recorded_head:
                vouchers.check(check, verdict)
                require_events(chain)
                raise InputError(f"nothing is recorded in {chain.path} but an unfinished line")
            finish_events(chain, check, verdict)
            vouchers.check(check, verdict)
            if content:
                _check_content(chain, verdict, progress)
            _state_limits(chain, verdict, content)
    except EvidenceError as error:
        verdict.fail(error)
    return verdict


def read_events(chain: ChainView, verdict: Verdict, progress: Progress | None = None, start: int = 0) -> ChainCheck:
    """Check the events from `start` on. Then comes `finish_events`. Both raise EvidenceError."""
    check = ChainCheck(from_start=not start, anchors=(each for each in _anchors(chain) if each.sequence >= start))
    with chain.open(progress) as file:
        file.seek(start and chain.offset_of(start))
        add_chain_file(check, file, exact=not chain.is_v01)
    _check_unfinished_line(chain, check, verdict)
    return check


def finish_events(chain: ChainView, check: ChainCheck, verdict: Verdict) -> None:
    check.finish(verdict)
    _check_closed_length(chain)
    check.check_packs(lambda content_hash: _stored_pack(chain, content_hash), verdict)


def kept_checkpoints(chain: ChainView, generation: int) -> list[NamedCheckpoint]:
    """The chain's own checkpoints, and the last of any later chain that should be in its place."""
    found = KeptCheckpoints(chain.data_dir, chain.segment, generation).read()
    latest = last_signed_generation(chain.data_dir, chain.segment)
    if latest > generation and CLOSED_MARK not in chain.segment:
        found += KeptCheckpoints(chain.data_dir, chain.segment, latest).read()[-1:]
    return [NamedCheckpoint(each, "a checkpoint kept beside it") for each in found]


class _Vouchers:
    """What speaks for a chain. It is gathered before the chain is read, which takes long."""

    def __init__(self, chain: ChainView, trust: Trust) -> None:
        self.generation, self._trust, self._is_v01 = segments.generation(chain), trust, chain.is_v01
        self._is_open = CLOSED_MARK not in chain.segment
        self._kept = [] if chain.is_v01 else kept_checkpoints(chain, self.generation)
        stamped = (
            [] if chain.is_v01 else stamps.covering(KeptCheckpoints(chain.data_dir, chain.segment, self.generation))
        )
        self._kept += [NamedCheckpoint(each, "a time-stamped checkpoint kept beside it") for each in stamped]
        # A copy of the directory may come without its keys, and a closed chain may be of a signer whose key was lost.
        named = [Origin.parse(each.origin).first_key for each, _ in [*self._kept, *trust.checkpoints]]
        identity = read_identity(chain.data_dir)
        if identity and (self._is_open or not self._kept or identity.first_key == named[0]):
            self._keys = identity.keys()
        else:
            self._keys = named[:1] or list(filter(None, [trust.ask_notaries and trust.first_key()]))
        self._origin = Origin.of(next(iter(self._keys), ""), chain.segment.partition(CLOSED_MARK)[0], self.generation)
        self._answers = trust.answers(self._origin, self._kept) if self._keys else Answers([], {})

    def reach(self) -> int:
        checkpoints, sizes = self._answers
        return max([0, *sizes.values(), *(each.size for each, _ in [*self._kept, *checkpoints])])

    def check(self, events: ChainCheck, verdict: Verdict) -> None:
        if self._is_v01 or not (self._kept or self._trust.checkpoints or any(self._answers)):
            if events.first is not None:
                self._trust.refuse_unsigned("the chain", verdict)
            return
        roots, size, first = partial(events.leaves.roots, Tree()), events.next_sequence, events.first
        history = HistoryCheck(
            self._origin,
            events.keys_from(self._keys),
            size,
            roots,
            first,
            self._trust,
            verdict,
            is_live=True,
            is_open=self._is_open,
        )
        history.verify(self._kept, self._answers)


def _anchors(chain: ChainView) -> Iterator[Anchor]:
    if chain.recorded_head:
        yield chain.recorded_head
    if successor := segments.successor_name(chain.data_dir, chain.segment):
        with view_chain(chain.data_dir, successor) as later, later.open() as file:
            first = file.readline()
        # Its hash is not checked, so that damage to the successor does not hide a cut in this chain.
        previous = json.loads(first).get("previous_segment") if parse_link(first) else None
        kept_in = f"the first event of {successor}"
        closed = None if previous is None else to_shape(previous, PreviousSegment, kept_in)
        if closed and closed.name == chain.segment and closed.head:
            yield Anchor(closed.head.sequence, closed.head.event_hash, kept_in)


def _check_closed_length(chain: ChainView) -> None:
    """Nothing writes to a closed chain, so neither a later event nor an unfinished line is in order there."""
    if (successor := segments.successor_name(chain.data_dir, chain.segment)) is None:
        return
    with view_chain(chain.data_dir, successor) as later:
        rotation = segments.opening_rotation(later)
    closing, size = rotation.previous_segment if rotation else None, chain.size + len(chain.unfinished)
    if closing and closing.name == chain.segment and size != closing.total_bytes:
        raise EvidenceError(f"it was closed with {count(closing.total_bytes, 'byte')}, and now has {size:,}")


def _check_unfinished_line(chain: ChainView, check: ChainCheck, verdict: Verdict) -> None:
    """An append that was interrupted is no damage. If it was a recorded event, the head says so."""
    if not chain.unfinished:
        return
    try:
        open_event(chain.unfinished, exact=not chain.is_v01)
    except EvidenceError:
        size = count(len(chain.unfinished), "byte")
        verdict.not_proved.append(f"the {size} after the last event: a torn write, which the next writer sets aside")
    else:
        check.add_lines([chain.unfinished], exact=not chain.is_v01)
        verdict.notes.append("the last event lacks its newline, which the next writer restores")


def _stored_pack(chain: ChainView, content_hash: str) -> object:
    try:
        return objects.get(chain.data_dir, content_hash)
    except (EvidenceError, ValueError):
        return None


def _check_content(chain: ChainView, verdict: Verdict, progress: Progress | None) -> None:
    with chain.open(progress) as file:
        events = map(parse_event, filterfalse(is_blank, lines(file)))
        check_content(events, partial(objects.get_bytes, chain.data_dir), verdict, "it is no longer here")


def check_content(
    events: Iterable[Event], find: Callable[[str], bytes | None], verdict: Verdict, why_absent: str
) -> None:
    """`find` gives a blob, or None. It raises EvidenceError for one that was changed."""
    is_here: Counter[bool] = Counter()
    for event in events:
        for content_hash, stated, _ in blobs_due(event):
            try:
                if (blob := find(content_hash)) is not None:
                    check_sizes(stated, sizes_in(parse_strictly(blob, "a blob")), event.sequence)
            except EvidenceError as error:
                raise at_sequence(error, event.sequence) from None
            is_here[blob is not None] += 1
    if is_here[True]:
        verdict.proved.append(f"the recorded output of {count(is_here[True], 'event')} matches its hash")
    if is_here[False]:
        verdict.not_proved.append(f"the output of {count(is_here[False], 'event')}: {why_absent}")


def _state_limits(chain: ChainView, verdict: Verdict, content: bool) -> None:
    if chain.recorded_head:
        verdict.proved.append("the chain reaches the head that was recorded beside it")
    else:
        verdict.not_proved.append("that no later event was cut: no head is recorded beside the chain")
    if not content and not chain.is_v01:
        verdict.not_proved.append("the recorded output: not checked without --content")
    if verdict.signer is None:
        verdict.not_proved.append("that chain and head were not rewritten together: there is no checkpoint yet")
    for standing in () if chain.is_v01 else notaries.standings(chain):
        verdict.notaries.append(vars(standing))
        verdict.notes.append(str(standing))
    verdict.notes += map(str, () if chain.is_v01 else authorities.standings(chain))
    other_log = chain.data_dir.v01_log(chain.segment)
    if not chain.is_v01 and os.path.exists(other_log):
        verdict.not_proved.append(f"the log that the TypeScript WitSeal left: verify {other_log} by name")
