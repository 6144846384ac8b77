"""Checkpoints and their cosignatures: C2SP signed-note, tlog-checkpoint and tlog-cosignature.

witseal/<first key>/<segment tag>/<generation>
<number of events>
<Merkle root>

— <the origin again> <key id, signature>
— <a notary's name> <key id, time, signature>
— rfc3161/<an authority> <id, RFC 3161 time stamp>
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

from witseal.errors import EvidenceError
from witseal.evidence.keys import (
    COSIGNATURE_KEY,
    NOTE_KEY,
    Key,
    Sign,
    check_ml_dsa_signature,
    check_signature,
    cosignature_kind,
    decode,
    encode,
    key_id,
)
from witseal.evidence.merkle import HASH_BYTES

MAX_NOTE_BYTES = 2**17
_MAX_SIGNATURES = 100
_LAST_SECOND = 253402300799  # Of the year 9999.
_STAMP_PREFIX = "rfc3161/"
_STAMP_KIND, _STAMP_KEY = b"\xff", b"rfc3161".hex()  # C2SP leaves this type to others, with a name in the key's place.
_TEXT = re.compile(r"([^\0-\x1f]+)\n(0|[1-9][0-9]{0,17})\n(\S+)\n(?:[^\0-\x1f]+\n)*")
_SIGNATURE_LINE = re.compile(r"— ([^\s+\0-\x1f]+) (\S+)")
_ORIGIN = re.compile(r"witseal/([0-9a-f]{64})/([0-9a-f]{16})/(0|[1-9][0-9]{0,8})")


class Origin(NamedTuple):
    """The name of a chain. Nothing in it depends on the events, so a chain that replaces another has its name."""

    first_key: Key  # Of the data directory. It stays when the key is rotated.
    segment_tag: str
    generation: int  # How often the segment had been rotated when this chain began.

    def __str__(self) -> str:
        return f"witseal/{self.first_key}/{self.segment_tag}/{self.generation}"

    @classmethod
    def of(cls, first_key: Key, segment: str, generation: int) -> "Origin":
        return cls(first_key, sha256(f"{first_key}/{segment}".encode(errors="replace")).hexdigest()[:16], generation)

    @classmethod
    def parse(cls, text: str) -> "Origin":
        if not (found := _ORIGIN.fullmatch(text)):
            raise EvidenceError("the checkpoint is not one of a WitSeal chain")
        return cls(found[1], found[2], int(found[3]))


def generation_after(closed_name: str) -> int:
    """A chain that follows the closed chain `default@3` is of generation 3."""
    found = re.search(r"@([0-9]{1,9})\Z", closed_name)
    return int(found[1]) if found else 0


class Signature(NamedTuple):
    name: str
    raw: bytes  # The key id first.

    @property
    def signer(self) -> tuple[str, bytes]:
        return self.name, self.raw[:4]

    @classmethod
    def of_time_stamp(cls, authority: str, reply: bytes) -> "Signature":
        name = _STAMP_PREFIX + authority
        return cls(name, key_id(name, _STAMP_KIND, _STAMP_KEY) + reply)

    def __str__(self) -> str:
        return f"— {self.name} {encode(self.raw)}\n"


def parse_signatures(lines: str) -> tuple[Signature, ...]:
    *whole, rest = lines.split("\n")
    found = [match for match in map(_SIGNATURE_LINE.fullmatch, whole) if match]
    if rest or not 0 < len(found) == len(whole) <= _MAX_SIGNATURES:
        raise EvidenceError(f"the checkpoint does not end in 1 to {_MAX_SIGNATURES} signature lines")
    return tuple(Signature(match[1], decode(match[2])) for match in found)


@dataclass(frozen=True)
class Checkpoint:
    """Parsing checks no signature. Methods raise EvidenceError."""

    origin: str
    size: int
    root: bytes
    text: str  # What is signed.
    signatures: tuple[Signature, ...] = ()

    def __str__(self) -> str:
        return "".join([self.text, "\n", *map(str, self.signatures)])

    @classmethod
    def parse(cls, note: str) -> "Checkpoint":
        if len(note) > MAX_NOTE_BYTES or re.search("[\ud800-\udfff]", note):
            raise EvidenceError(f"the checkpoint is not UTF-8 text of at most {MAX_NOTE_BYTES >> 10} KiB")
        text, _, signatures = note.rpartition("\n\n")
        if not (found := _TEXT.fullmatch(text + "\n")):
            raise EvidenceError("the checkpoint does not have an origin, a size, a root and an empty line")
        return cls(found[1], int(found[2]), decode(found[3], HASH_BYTES), found[0], parse_signatures(signatures))

    @classmethod
    def signed(cls, origin: str, size: int, root: bytes, key: Key, sign: Sign) -> "Checkpoint":
        text = f"{origin}\n{size}\n{encode(root)}\n"
        return cls(origin, size, root, text, (Signature(origin, key_id(origin, NOTE_KEY, key) + sign(text.encode())),))

    def cosignature(self, name: str, key: Key, sign: Sign, time: int) -> Signature:
        return Signature(name, key_id(name, COSIGNATURE_KEY, key) + time.to_bytes(8) + sign(self._cosigned(time)))

    def with_signatures(self, more: Iterable[Signature]) -> "Checkpoint":
        """Each signer keeps its first signature, which for a notary has the earliest time."""
        present = {each.signer for each in self.signatures}
        return replace(self, signatures=(*self.signatures, *(each for each in more if each.signer not in present)))

    def summary(self) -> dict[str, object]:
        return {"origin": self.origin, "size": self.size, "root": encode(self.root)}

    def signers(self, keys: Iterable[Key]) -> list[Key]:
        """The keys among `keys` that signed this checkpoint."""
        found = []
        for key in keys:
            for signature in self._lines_of(key, NOTE_KEY):
                check_signature(key, signature.raw[4:], self.text.encode(), "the checkpoint")
                found.append(key)
        return found

    def cosigned_at(self, key: Key) -> int | None:
        """When a notary cosigned it, in seconds since 1970. A cosignature of the time 0 does not say."""
        times, kind, what = [], cosignature_kind(key), "the checkpoint by its notary"
        for name, raw in self._lines_of(key, kind):
            times.append(time := int.from_bytes(raw[4:12]))
            if kind == COSIGNATURE_KEY:
                check_signature(key, raw[12:], self._cosigned(time), what)
            else:
                check_ml_dsa_signature(key, raw[12:], self._cosigned_subtree(name, time), what)
            if time > _LAST_SECOND:
                raise EvidenceError("the cosignature has an impossible time")
        return min(filter(None, times), default=None)

    def time_stamps(self) -> list[bytes]:
        """The RFC 3161 replies among its signatures, unchecked."""
        return [raw[4:] for name, raw in self._lines_of(_STAMP_KEY, _STAMP_KIND) if name.startswith(_STAMP_PREFIX)]

    def without_others(self) -> "Checkpoint":
        """A copy that has only the chain's own signatures, and no cosignature."""
        return replace(self, signatures=tuple(each for each in self.signatures if each.name == self.origin))

    def _lines_of(self, key: Key, kind: bytes) -> Iterator[Signature]:
        return (each for each in self.signatures if each.raw[:4] == key_id(each.name, kind, key))

    def _cosigned(self, time: int) -> bytes:
        return f"cosignature/v1\ntime {time}\n{self.text}".encode()

    def _cosigned_subtree(self, name: str, time: int) -> bytes:
        notary, origin = name.encode(), self.origin.encode()
        if max(len(notary), len(origin)) > 255:
            raise EvidenceError("the cosignature has a name or an origin of more than 255 bytes")
        who_and_when = len(notary).to_bytes() + notary + time.to_bytes(8) + len(origin).to_bytes() + origin
        return b"subtree/v1\n\0" + who_and_when + bytes(8) + self.size.to_bytes(8) + self.root


def parse_saved_checkpoints(raw: bytes) -> list[Checkpoint]:
    """One checkpoint or several in a row, whatever an editor or a mail program did to the ends of their lines."""
    lines = filter(None, map(str.strip, raw.decode("utf-8-sig", "replace").splitlines()))
    notes = re.findall(r"(?m)((?:^[^—].*\n)*)((?:^—.*\n)*)", "\n".join(lines) + "\n")
    return [Checkpoint.parse(f"{text}\n{signatures}") for text, signatures in notes[:-1] or notes]
