"""Step 10 of verification: a blob has the hash that its event names, and the sizes that its event states."""

from hashlib import sha256
from typing import Any

from msgspec import Struct

from witseal.errors import EvidenceError
from witseal.evidence.canonical import canonical, canonical_of_any, is_plain
from witseal.evidence.typed.actions import Excerpts
from witseal.evidence.typed.events import ActionEvent, Event
from witseal.evidence.typed.shapes import NeverNull, to_shape

# The `total_bytes` of stdout and of stderr, or None for a stream that the blob does not hold.
Sizes = tuple[int | None, int | None]
# A blob that an event names: its hash, the sizes that the event states, and the event's sequence.
BlobDue = tuple[str, Sizes | None, int]


class _Blob(Struct):
    stdout: NeverNull[Excerpts] = None
    stderr: NeverNull[Excerpts] = None


def check_blob(content: Any, content_hash: str, canonical_form: bytes | None = None) -> None:
    """Giving the canonical form of the content only saves time."""
    if not is_plain(content):
        canonical_form = canonical_of_any(content, "a blob")
    if sha256(canonical_form or canonical(content)).hexdigest() != content_hash:
        raise EvidenceError("the recorded output does not match the hash in its event")


def check_first_blob(content: Any, event: Event) -> None:
    """Check the `content` of a proof or a receipt against the first blob that its event names."""
    content_hash, stated, sequence = next(iter(blobs_due(event)), ("", None, 0))
    check_blob(content, content_hash)
    check_sizes(stated, sizes_in(content), sequence)


def blobs_due(event: Event) -> list[BlobDue]:
    """An event states no sizes for a blob that is not its result's."""
    if not isinstance(event, ActionEvent):
        return [(each, None, event.sequence) for each in event.blob_hashes]
    due: list[BlobDue] = [(event.content_blob, None, event.sequence)] if event.content_blob else []
    if (result := event.execution_result) is not None and result.content_blob:
        sizes = (result.stdout.total_bytes, result.stderr.total_bytes) if result.withheld is None else (None, None)
        due.append((result.content_blob, sizes, event.sequence))
    return due


def sizes_in(content: Any) -> Sizes:
    blob = to_shape(content, _Blob, "a blob")
    return _size_of(blob.stdout), _size_of(blob.stderr)


def _size_of(stream: Excerpts | None) -> int | None:
    if stream is not None and not stream.total_bytes and (stream.head or stream.tail):
        raise EvidenceError("a blob holds the text of a stream that it says was empty")
    return None if stream is None else stream.total_bytes


def check_sizes(stated: Sizes | None, found: Sizes, sequence: int) -> None:
    if stated is not None and stated != found:
        raise EvidenceError(
            f"the total_bytes of stdout and stderr are {_in_words(stated)} in the event, "
            f"and {_in_words(found)} in its blob",
            sequence,
        )


def _in_words(sizes: Sizes) -> str:
    return " and ".join("absent" if size is None else f"{size:,}" for size in sizes)
