"""The checkpoints that are kept beside one chain, in `checkpoints/<segment>/<generation>/`."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager

from witseal.errors import EvidenceError
from witseal.evidence.checkpoint import Checkpoint, parse_saved_checkpoints
from witseal.store import files
from witseal.store.layout import CLOSED_MARK, DataDir
from witseal.store.locks import held
from witseal.store.tree import StoredTree


def _segment_folder(data_dir: DataDir, segment: str) -> str:
    return data_dir.path("checkpoints", segment.partition(CLOSED_MARK)[0])


def last_signed_generation(data_dir: DataDir, segment: str) -> int:
    folder = _segment_folder(data_dir, segment)
    numbers = (name for name in files.names_in(folder) if name.isdecimal())
    return max((int(name) for name in numbers if os.path.exists(os.path.join(folder, name, "notes"))), default=0)


def signing_lock(data_dir: DataDir, segment: str) -> AbstractContextManager[None]:
    """For whoever writes the segment's checkpoints or trees. Actions never wait for it."""
    return held(os.path.join(_segment_folder(data_dir, segment), "lock"), "write a checkpoint")


class KeptCheckpoints:
    def __init__(self, data_dir: DataDir, segment: str, generation: int) -> None:
        self.folder = os.path.join(_segment_folder(data_dir, segment), str(generation))
        self.tree = StoredTree(self.folder)
        self.path = os.path.join(self.folder, "notes")

    def sending_lock(self) -> AbstractContextManager[None]:
        """One sender at a time, so that a notary is never ahead of what it is sent unless the chain was rolled back."""
        return held(os.path.join(self.folder, "sending"), "send a checkpoint")

    def read(self) -> list[Checkpoint]:
        """Smallest first. No signature is checked. Raises EvidenceError or StorageError."""
        try:
            raw = files.read_if_present(self.path)
            return [] if raw is None else sorted(parse_saved_checkpoints(raw), key=lambda each: each.size)
        except OSError as error:
            raise files.storage_error("read the checkpoints", error) from None
        except EvidenceError as error:
            raise EvidenceError(f"the checkpoints kept beside the chain are damaged: {error}") from None

    def add(self, checkpoint: Checkpoint) -> Checkpoint:
        """Returns it with the signatures that it already had here. Only the holder of `signing_lock` may."""
        by_text = {each.text: each for each in self.read()}
        merged = by_text.get(checkpoint.text, checkpoint).with_signatures(checkpoint.signatures)
        by_text[merged.text] = merged
        kept = _thinned(sorted(by_text.values(), key=lambda each: each.size))
        files.write_whole(self.path, "".join(map(str, kept)).encode())
        files.sync_folder(self.folder)
        return merged


def last_of_each_signer(checkpoints: Iterable[Checkpoint]) -> list[Checkpoint]:
    """Given in order. Notaries count as signers, and whoever comes later takes the place of the one before."""
    return list({line.signer: each for each in checkpoints for line in each.signatures}.values())


def _thinned(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """A later checkpoint covers all that an earlier one does, so the further back, the fewer are kept.

    Those that stay narrow down where a chain was rewritten, and show how early a notary saw an event.
    """
    newest = checkpoints[-1].size
    first_in_stretch: dict[tuple[int, int, bool], Checkpoint] = {}
    for each in checkpoints:
        scale = max((newest - each.size).bit_length() - 2, 0)
        is_cosigned = each.without_others() != each  # Most are not, since signing is more frequent than sending.
        first_in_stretch.setdefault((scale, each.size >> scale, is_cosigned), each)
    wanted = {*first_in_stretch.values(), *last_of_each_signer(checkpoints)}
    return [each for each in checkpoints if each in wanted]
