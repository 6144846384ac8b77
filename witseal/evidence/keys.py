"""Public keys, held in hex, and how one hands over to the next. They are Ed25519, but a notary's may be ML-DSA-44."""

import base64
import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from witseal.errors import EvidenceError, InputError, MalformedError
from witseal.evidence.parsing import BOM

Key = str
Sign = Callable[[bytes], bytes]

# What a key signs, as C2SP numbers it.
NOTE_KEY = b"\x01"
COSIGNATURE_KEY = b"\x04"
ML_DSA_COSIGNATURE_KEY = b"\x06"
_KEY_BYTES = {NOTE_KEY: 32, COSIGNATURE_KEY: 32, ML_DSA_COSIGNATURE_KEY: 1312}
MAX_ROTATIONS = 1000
_PRIME = 2**255 - 19
_Y_OF_ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
_VKEY = r"([^\s+\ud800-\udfff]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/=]+)"


def encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def decode(text: str, length: int | None = None) -> bytes:
    """Accepts only the one spelling that `encode` gives, so that no change to it goes unseen."""
    try:
        raw = base64.b64decode(text)
    except ValueError:
        raw = b""
    if encode(raw) != text or length not in (None, len(raw)):
        raise EvidenceError("a hash, signature or payload is not base64 of the right length")
    return raw


def check_signature(key: Key, signature: bytes, message: bytes, what: str) -> None:
    # Imported here, since it takes longer than verifying a short chain.
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        if _is_weak_point(bytes.fromhex(key)) or _is_weak_point(signature[:32]):
            raise InvalidSignature
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise EvidenceError(f"the signature on {what} is wrong: it was changed, or made with another key") from None


def _is_weak_point(encoded: bytes) -> bool:
    """Of small order, under which one signature fits every message, or not in its one spelling. Libraries differ."""
    y = int.from_bytes(encoded, "little") % 2**255
    return y >= _PRIME or min(y, _PRIME - y) in (0, 1, _Y_OF_ORDER_8)


def cosignature_kind(key: Key) -> bytes:
    return ML_DSA_COSIGNATURE_KEY if len(key) == 2 * _KEY_BYTES[ML_DSA_COSIGNATURE_KEY] else COSIGNATURE_KEY


def check_ml_dsa_signature(key: Key, signature: bytes, message: bytes, what: str) -> None:
    """Apart from `check_signature`, so that no evidence can name such a key as its signer's."""
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

    try:
        MLDSA44PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise EvidenceError(f"the signature on {what} is wrong: it was changed, or made with another key") from None
    except UnsupportedAlgorithm:
        raise InputError("this build of `cryptography` has no ML-DSA-44: install its wheel from PyPI") from None


def key_id(name: str, kind: bytes, key: Key) -> bytes:
    return sha256(f"{name}\n".encode() + kind + bytes.fromhex(key)).digest()[:4]


def vkey(name: str, kind: bytes, key: Key) -> str:
    """A verifier key, as C2SP signed-note spells it."""
    return f"{name}+{key_id(name, kind, key).hex()}+{encode(kind + bytes.fromhex(key))}"


def parse_vkey(text: str) -> tuple[str, bytes, Key]:
    """Its name, its kind and its key. Raises InputError."""
    if not (found := re.fullmatch(_VKEY, text)):
        raise InputError(f"{text!r:.80} is not a vkey, which has the form NAME+ID+KEY")
    try:
        typed = decode(found[2])
    except EvidenceError:
        typed = b""
    name, kind, key = found[1], typed[:1], typed[1:].hex()
    if _KEY_BYTES.get(kind) != len(typed) - 1 or vkey(name, kind, key) != text:
        raise InputError("the vkey is mistyped, or is not an Ed25519 key or a notary's ML-DSA-44 key")
    return name, kind, key


def parse_notary_key(raw: bytes) -> Key:
    """Read a notary's key: any form that `parse_key` takes, or an ML-DSA-44 key as a vkey or in hex."""
    text = raw.removeprefix(BOM).strip().decode(errors="replace")
    if re.fullmatch("[0-9a-fA-F]{64}|[0-9a-fA-F]{2624}", text):
        return text.lower()
    return parse_vkey(text)[2] if re.fullmatch(_VKEY, text) else _parse_standard_key(raw)


def parse_key(raw: bytes) -> Key:
    """Read an Ed25519 key: 64 hex digits, a vkey, PEM or DER. Raises InputError."""
    if cosignature_kind(key := parse_notary_key(raw)) == ML_DSA_COSIGNATURE_KEY:
        raise InputError("the public key is not an Ed25519 key; only a notary's may be ML-DSA-44")
    return key


def _parse_standard_key(raw: bytes) -> Key:
    # Imported here for the same reason as in `check_signature`.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_der_public_key, load_pem_public_key

    try:
        key = load_pem_public_key(raw) if b"-----BEGIN" in raw else load_der_public_key(raw)
    except (ValueError, UnsupportedAlgorithm):
        raise InputError(
            "the public key is not 64 hex digits, a vkey, PEM or DER, nor a UTF-8 file that holds one"
        ) from None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError("the public key is not an Ed25519 key")
    return key.public_bytes_raw().hex()


def rotation_message(previous_key: Key, new_key: Key) -> bytes:
    return f"witseal.key-rotation.v1\n{previous_key}\n{new_key}\n".encode()


def check_rotation(rotation: object) -> tuple[Key, Key]:
    """Its previous and its new key, both of which signed it. Raises EvidenceError."""
    match rotation:
        case {
            "previous_key": str(previous_key),
            "new_key": str(new_key),
            "previous_signature": str(previous_signature),
            "new_signature": str(new_signature),
            **others,
        } if not others and _is_key(previous_key) and _is_key(new_key):
            message = rotation_message(previous_key, new_key)
            check_signature(previous_key, decode(previous_signature), message, "a key rotation")
            check_signature(new_key, decode(new_signature), message, "a key rotation")
            return previous_key, new_key
    raise MalformedError("a key rotation does not hold just two keys and their signatures")


def _is_key(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{64}", value))


def lineage(first_key: Key, rotations: list[dict[str, Any]]) -> list[Key]:
    """The keys of one signer, oldest first. Raises EvidenceError."""
    if not _is_key(first_key) or not isinstance(rotations, list) or len(rotations) > MAX_ROTATIONS:
        raise MalformedError(f"the signer is not a first key with a list of at most {MAX_ROTATIONS} rotations")
    keys = [first_key]
    for previous_key, new_key in map(check_rotation, rotations):
        if previous_key != keys[-1] or new_key in keys:
            raise EvidenceError("a key rotation does not follow from the one before it")
        keys.append(new_key)
    return keys
