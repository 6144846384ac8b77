"""Sign a chain, and change its key or close it without losing what was signed."""

from dataclasses import dataclass

import msgspec

from witseal.errors import EvidenceError, InputError, StorageError
from witseal.evidence import merkle
from witseal.evidence.chain import ChainCheck
from witseal.evidence.checkpoint import Checkpoint, Origin
from witseal.evidence.history import check_roots
from witseal.evidence.keys import NOTE_KEY, vkey
from witseal.evidence.trust import NamedCheckpoint
from witseal.evidence.typed.admin_events import CheckpointSummary
from witseal.evidence.typed.events import RotationEvent, V01ActionEvent
from witseal.evidence.verdict import Verdict
from witseal.sealing.live import finish_events, kept_checkpoints, read_events, require_events, verify_live
from witseal.store import keys, proving, segments
from witseal.store.checkpoints import KeptCheckpoints, signing_lock
from witseal.store.keys import Signer
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.reading import ChainView, Progress, view_chain
from witseal.store.tree import DamagedTreeError

# So many events that are already signed are read again. The cost is fixed, and recent events are the ones edited.
REREAD_EVENTS = 256


@dataclass(frozen=True)
class Signed:
    checkpoint: Checkpoint
    kept: KeptCheckpoints
    signer: Signer


def refuse_v01(chain: ChainView) -> None:
    if chain.is_v01:
        raise InputError(f"{chain.path} was written by the TypeScript WitSeal; it can be sent and verified as it is")


def chain_vkey(data_dir: DataDir, segment: str) -> str:
    """What a standard witness knows a chain by. The key is made on first need."""
    identity = keys.read_identity(data_dir) or keys.signer(data_dir).identity
    with view_chain(data_dir, segment) as chain:
        origin = Origin.of(identity.first_key, segment.partition(CLOSED_MARK)[0], segments.generation(chain))
    return vkey(str(origin), NOTE_KEY, identity.key)


def sign_chain(data_dir: DataDir, segment: str, *, full: bool = False, progress: Progress | None = None) -> Signed:
    """A checkpoint of the whole chain by the key in use. `full` reads every event again, and rebuilds the tree.

    Raises EvidenceError for a chain that is broken or contradicts an earlier checkpoint.
    """
    with view_chain(data_dir, segment) as chain:
        require_events(chain)
        refuse_v01(chain)
    with signing_lock(data_dir, segment), view_chain(data_dir, segment) as chain:
        return _sign(chain, keys.signer(data_dir), full, progress)


def _sign(chain: ChainView, signer: Signer, full: bool, progress: Progress | None) -> Signed:
    identity, generation = signer.identity, segments.generation(chain)
    origin = str(Origin.of(identity.first_key, chain.segment.partition(CLOSED_MARK)[0], generation))
    kept, earlier = KeptCheckpoints(chain.data_dir, chain.segment, generation), kept_checkpoints(chain, generation)
    if earlier and (earlier[-1].checkpoint.origin != origin or not earlier[-1].checkpoint.signers(identity.keys())):
        raise EvidenceError("the last checkpoint of this segment is of another chain, or by another key")

    before = merkle.Tree() if full or not earlier else _resume(kept, earlier[-1].checkpoint)
    start, verdict = before.size, Verdict("live chain")
    events = read_events(chain, verdict, progress, start)
    if start and (events.first is None or events.first.sequence != start):
        return _sign(chain, signer, True, progress)  # It is damaged further back, and only a full reading says how.
    if events.first is None and not (earlier or chain.recorded_head):
        raise InputError(f"nothing is recorded in {chain.path} but an unfinished line")
    if isinstance(events.first, V01ActionEvent):
        raise InputError(f"{chain.path} holds events of the TypeScript WitSeal, which no checkpoint can cover")
    size = events.next_sequence
    root = _root_if_it_extends(events, before, [each for each in earlier if each.checkpoint.size >= start])
    finish_events(chain, events, verdict)
    kept.tree.write(start, events.leaves.hashes(0, size - start))
    return Signed(kept.add(Checkpoint.signed(origin, size, root, identity.key, signer.sign)), kept, signer)


def _resume(kept: KeptCheckpoints, last: Checkpoint) -> merkle.Tree:
    """The tree of the events that need not be read again: none of them, if the stored tree is damaged."""
    start = max(last.size - REREAD_EVENTS, 0)
    try:
        tree, whole = (merkle.Tree(start, proving.peaks(kept.tree.peak, 0, start)) for _ in range(2))
        whole.extend(kept.tree.row(0, start, last.size - start))
    except DamagedTreeError:
        return merkle.Tree()
    return tree if whole.root() == last.root else merkle.Tree()


def _root_if_it_extends(events: ChainCheck, before: merkle.Tree, earlier: list[NamedCheckpoint]) -> bytes:
    size = events.next_sequence
    roots = events.leaves.roots(before, {size, *(each.size for each, _ in earlier if each.size <= size)})
    check_roots(earlier, size, lambda _: roots)
    return roots[size]


def rotate_segment(data_dir: DataDir, segment: str, progress: Progress | None = None) -> RotationEvent:
    """Close a chain. The first event of the next names its last checkpoint or, if it is INVALID, its damage."""
    with view_chain(data_dir, segment) as chain:
        refuse_v01(chain)
        verdict = verify_live(chain, progress=progress)
    if not verdict.valid:
        at = "" if verdict.first_bad_sequence is None else f"at sequence {verdict.first_bad_sequence}, "
        return segments.rotate(data_dir, segment, f"{at}{verdict.reason}")
    try:
        last = msgspec.convert(sign_chain(data_dir, segment, progress=progress).checkpoint.summary(), CheckpointSummary)
    except StorageError:
        last = None  # The private key is lost, and rotating is the way on from that too.
    return segments.rotate(data_dir, segment, None, last)


def refusal(error: EvidenceError) -> EvidenceError:
    at = "" if error.sequence is None else f" at sequence {error.sequence}"
    way_on = "`witseal segment rotate` keeps it as it is and starts a new one"
    return EvidenceError(f"refusing to sign a chain that is INVALID{at}: {error}. {way_on}", error.sequence)
