"""A proof that one event is in a chain: as JSON, or as a C2SP tlog-proof whose extra line holds the event."""

import re
from typing import Any

from msgspec import Struct

from witseal.errors import EvidenceError
from witseal.evidence import merkle
from witseal.evidence.blobs import check_first_blob
from witseal.evidence.chain import check_alone
from witseal.evidence.checkpoint import Checkpoint
from witseal.evidence.history import UNDATED, HistoryCheck, open_hashes, open_linked, open_signer, origin_of
from witseal.evidence.keys import decode
from witseal.evidence.parsing import check_event_hash, parse_strictly, refuse_later_format
from witseal.evidence.trust import NamedCheckpoint, Trust
from witseal.evidence.typed.parsing import typed_event
from witseal.evidence.typed.shapes import to_shape
from witseal.evidence.verdict import Verdict
from witseal.plurals import count

PROOF_SCHEMA = "witseal.receipt-proof.v1"
TLOG_PROOF = "c2sp.org/tlog-proof@v1"
_TLOG_LINES = re.compile(re.escape(TLOG_PROOF) + r"\nextra (\S+)\nindex (0|[1-9][0-9]{0,17})\n((?:\S+\n)*)\n(.*)", re.S)


class _Proof(Struct, forbid_unknown_fields=True):
    schema_version: str
    event: dict[str, Any]
    content: Any
    signer: Any
    checkpoint: str
    inclusion_proof: list[str]
    other_checkpoints: Any


def parse_tlog_proof(raw: bytes) -> dict[str, Any]:
    """Read a C2SP tlog-proof into the members that a proof in JSON has."""
    lines = raw.decode("utf-8-sig", "replace").strip().splitlines()
    if not (found := _TLOG_LINES.fullmatch("".join(f"{line.strip()}\n" for line in lines))):
        raise EvidenceError("the tlog-proof does not have extra data, an index, hashes and a checkpoint")
    extra = to_shape(parse_strictly(decode(found[1])), dict[str, Any], "the extra line of the tlog-proof")
    refuse_later_format(extra.get("schema_version"), "the proof")
    members = {**extra, "inclusion_proof": found[3].split(), "checkpoint": found[4]}
    if to_shape(members, _Proof, "the proof").event.get("sequence") != int(found[2]):
        raise EvidenceError("the index of the tlog-proof is not the sequence of its event")
    return members


def check_proof(members: dict[str, Any], trust: Trust, verdict: Verdict) -> None:
    proof = to_shape(members, _Proof, "the proof")
    if proof.schema_version != PROOF_SCHEMA:
        raise EvidenceError(f"the proof has the unknown format {proof.schema_version!r}")
    event = typed_event(check_event_hash(proof.event))
    check_alone(event, verdict)
    checkpoint, sequence = Checkpoint.parse(proof.checkpoint), event.sequence
    leaf = merkle.leaf_hash(bytes.fromhex(event.event_hash))
    merkle.check_inclusion(leaf, sequence, checkpoint.size, checkpoint.root, open_hashes(proof.inclusion_proof))
    verdict.format, verdict.events, verdict.head = PROOF_SCHEMA, 1, event.event_hash
    verdict.first_sequence = verdict.last_sequence = sequence
    verdict.segment = event.chain_segment_id
    verdict.proved.append(f"the event is at sequence {sequence} of a chain of {count(checkpoint.size, 'event')}")
    if proof.content is not None:
        check_first_blob(proof.content, event)
        verdict.proved.append("the recorded output matches the hash in the event")

    kept = [NamedCheckpoint(checkpoint, "the checkpoint in the file")]
    kept += open_linked(proof.other_checkpoints, checkpoint.size, checkpoint.root)
    keys, roots = open_signer(proof.signer), {each.size: each.root for each, _ in kept}
    origin = origin_of(keys[0], event, kept)
    HistoryCheck(origin, keys, max(roots), lambda _: roots, event, trust, verdict, copied_at=UNDATED).verify(kept)
    verdict.not_proved.append("anything about the other events, or the packs that decided")
