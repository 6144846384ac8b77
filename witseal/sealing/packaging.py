"""Write events of a chain as one package or as in-toto statements, in flat memory, wherever the chain is kept."""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import orjson

from witseal import __version__
from witseal.errors import EvidenceError
from witseal.evidence import dsse, merkle
from witseal.evidence.canonical import canonical
from witseal.evidence.checkpoint import Checkpoint
from witseal.evidence.contents import SECTIONS, TREE_BETWEEN, Manifest, signed_message
from witseal.evidence.events import PART_SCHEMA
from witseal.evidence.keys import encode
from witseal.evidence.leaves import BATCH
from witseal.evidence.receipts import receipt_line
from witseal.evidence.typed.events import ActionEvent, Event
from witseal.evidence.typed.parsing import parse_event
from witseal.sealing.proofs import link
from witseal.store import proving
from witseal.store.clock import new_id
from witseal.store.keys import Signer
from witseal.store.reading import Progress
from witseal.store.tree import StoredTree


class ContentsWriter(ABC):
    """A kind of package says which events it holds, and adds their place in the chain to the header."""

    def __init__(self, schema: str, exported_at: str, *, content: bool, signer: Signer | None = None) -> None:
        self._schema, self._content, self._signer = schema, content, signer
        self._is_part = schema == PART_SCHEMA
        self._manifest = Manifest((*SECTIONS, TREE_BETWEEN) if self._is_part else SECTIONS)
        self._packs: dict[str, None] = {}
        self._header: dict[str, Any] = {
            "schema_version": schema,
            "package_id": new_id("pkg"),
            "exported_at": exported_at,
            "witseal_runtime_version": __version__,
            **({"signer": vars(signer.identity)} if signer else {}),
        }

    @abstractmethod
    def lines(self, progress: Progress | None = None) -> Iterator[bytes]:
        """Of the events that it holds, in order."""

    def blob(self, content_hash: str) -> bytes | None:
        """None if it is left out, or no longer kept. Raises EvidenceError if it was changed."""
        return self._object(content_hash) if self._content else None

    def write_package(self, out: IO[bytes], progress: Progress | None = None) -> None:
        out.write(b"{\n" + _members(self._header) + b',\n"events": [')
        with tempfile.TemporaryFile() as receipts_file, tempfile.TemporaryFile() as blobs_file:
            events, receipts, blobs = _Array(out), _Array(receipts_file), _Array(blobs_file)
            for _, line, receipt, entries in self._items(progress):
                events.add(line)
                receipts.add(receipt)
                for entry in entries:
                    blobs.add(entry)
            for name, spooled in ((b"receipts", receipts_file), (b"blobs", blobs_file)):
                out.write(b'\n],\n"%b": [' % name)
                spooled.seek(0)
                shutil.copyfileobj(spooled, out)
        if self._is_part:
            out.write(b'\n],\n"tree_between": [')
            between = _Array(out)
            for encoded in self._tree_items(None):
                between.add(encoded)
        out.write(b'\n],\n"policy_packs": [\n' + b",\n".join(self._pack_items()))
        out.write(b"\n],\n" + _members(self._seal()) + b"\n}\n")

    def write_statements(self, out: IO[bytes], progress: Progress | None = None) -> None:
        signer = self._signer
        assert signer is not None

        def write(statement: dict[str, Any], members: bytes, between: bytes) -> None:
            if self._is_part:
                members += b',"tree_between":[%b]' % between
            payload = b'%b,"predicate":{%b}}' % (canonical(statement)[:-1], members)
            out.write(orjson.dumps(dsse.envelope(payload, signer.identity.key, signer.sign)) + b"\n")

        for event, line, receipt, entries in self._items(progress):
            members = b'"blobs":[%b],"event":%b,"receipt":%b' % (b",".join(entries), line, receipt)
            write(dsse.event_statement(event, self._schema), members, b",".join(self._tree_items(event.sequence)))
        packs, rest = b",".join(self._pack_items()), b",".join(self._tree_items(None))
        header = {**self._header, **self._seal()}
        members = b'%b,"policy_packs":[%b]' % (canonical(header)[1:-1], packs)
        write(dsse.export_statement(header["package_id"], header["package_hash"], self._schema), members, rest)

    @abstractmethod
    def _object(self, content_hash: str) -> bytes | None:
        """A pack or a blob, if it is there. Raises EvidenceError if it was changed."""

    def _hashes_up_to(self, sequence: int | None) -> Iterable[bytes]:
        """In a part, the next hashes that stand for the events before this one, or else for all that are left."""
        return ()

    def _items(self, progress: Progress | None) -> Iterator[tuple[Event, bytes, bytes, list[bytes]]]:
        """Each event with its line, its receipt and its entries in `blobs`, which are added to the manifest."""
        for line in self.lines(progress):
            yield (event := parse_event(line)), line.removesuffix(b"\n"), *self._add(event)

    def _add(self, event: Event) -> tuple[bytes, list[bytes]]:
        manifest = self._manifest
        manifest.add_event(event.event_hash)
        manifest.add_receipt(receipt := receipt_line(event))
        entries = []
        for content_hash in event.blob_hashes:
            content = self.blob(content_hash)
            entries.append(b'{"content":%b,"content_hash":%b}' % (content or b"null", canonical(content_hash)))
            manifest.add_blob(content_hash, included=content is not None)
        if isinstance(event, ActionEvent):
            for pack in event.policy_decision.active_pack_hashes:
                self._packs[pack.content_hash] = None
        return receipt, entries

    def _pack_items(self) -> Iterator[bytes]:
        for content_hash in self._packs:
            if (pack := self._object(content_hash)) is None:
                raise EvidenceError(f"the pack {content_hash}, which decided in these events, is missing")
            self._manifest.add_pack(content_hash)
            yield pack

    def _tree_items(self, sequence: int | None) -> Iterator[bytes]:
        for encoded in map(encode, self._hashes_up_to(sequence)):
            self._manifest.add_tree_hash(encoded)
            yield canonical(encoded)

    def _seal(self) -> dict[str, str]:
        seal = {"package_hash": self._manifest.package_hash(self._header)}
        if self._signer:
            seal["signature"] = encode(self._signer.sign(signed_message(seal["package_hash"], self._schema)))
        return seal


class PackageWriter(ContentsWriter):
    """Of a range of sequences."""

    def __init__(
        self, schema: str, sequences: range, exported_at: str, *, content: bool, signer: Signer | None = None
    ) -> None:
        super().__init__(schema, exported_at, content=content, signer=signer)
        self.sequences = sequences
        first, last = (
            parse_event(line) for at in (sequences[0], sequences[-1]) for line in self._lines(range(at, at + 1), None)
        )
        self._header |= {
            "chain_segment_id": first.chain_segment_id,
            "range": {"start_sequence": first.sequence, "end_sequence": last.sequence},
            "chain_head_before_range": first.previous_event_hash,
            "chain_head_after_range": last.event_hash,
        }

    def lines(self, progress: Progress | None = None) -> Iterator[bytes]:
        return self._lines(self.sequences, progress)

    @abstractmethod
    def _lines(self, sequences: range, progress: Progress | None) -> Iterator[bytes]: ...

    def _place_in(self, stored: StoredTree, checkpoints: list[Checkpoint]) -> dict[str, Any]:
        start, end = self.sequences.start, self.sequences.stop
        peaks, root = proving.peaks(stored.peak, 0, start), proving.root(stored.peak, 0, end)
        before = merkle.Tree(start, peaks).root()
        merkle.check_consistency(start, before, end, root, proving.prove_consistency(stored.peak, start, end))
        return {"tree_before_range": list(map(encode, peaks)), "checkpoints": link(stored.peak, checkpoints, end, root)}

    def _place_among(self, event_hashes: Iterable[bytes], checkpoints: list[Checkpoint]) -> dict[str, Any]:
        """Where no tree is stored. The hashes are those of the chain from its start, as far as any checkpoint."""
        leaves = map(merkle.leaf_hash, event_hashes)
        with tempfile.TemporaryDirectory() as folder:
            tree = StoredTree(folder)
            tree.write(0, iter(lambda: list(islice(leaves, BATCH)), []))
            return self._place_in(tree, checkpoints)


class _Array:
    """One item a line, which is the layout that verifies fastest."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out, self._separator = out, b"\n"

    def add(self, item: bytes) -> None:
        self._out.write(self._separator + item)
        self._separator = b",\n"


def _members(values: dict[str, Any]) -> bytes:
    return b",\n".join(canonical(name) + b": " + canonical(value) for name, value in values.items())
