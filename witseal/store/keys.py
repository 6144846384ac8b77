"""The data directory's signing key.

    keys/public.json         the first key, and each rotation since
    keys/<public key>.pem    the private half of the key in use
    keys/next.pem            a new key, until it is in use

A new key is on disk before anything names it. A rotation takes effect with its event, so whoever finds next.pem
left behind looks in the chains, and either finishes the change or forgets the key.
"""

import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import chain as joined
from typing import Any

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)

from witseal.errors import EvidenceError, StorageError
from witseal.evidence.keys import Key, Sign, lineage
from witseal.evidence.typed.admin_events import KeyRotation, KeyRotationEvent
from witseal.store import files
from witseal.store.chain import sound_event
from witseal.store.layout import DataDir
from witseal.store.locks import held
from witseal.store.reading import view_chain
from witseal.store.segments import segment_names


@dataclass(frozen=True)
class Identity:
    """The public side of a signer."""

    first_key: Key
    key_rotations: list[dict[str, Any]]

    @property
    def key(self) -> Key:
        return self.key_rotations[-1]["new_key"] if self.key_rotations else self.first_key

    def keys(self) -> list[Key]:
        return lineage(self.first_key, self.key_rotations)

    def after(self, rotation: KeyRotation) -> "Identity":
        return Identity(self.first_key, [*self.key_rotations, rotation.as_json()])


@dataclass(frozen=True)
class Signer:
    identity: Identity
    sign: Sign


def read_identity(data_dir: DataDir) -> Identity | None:
    """Writes nothing and reads no private key. Raises StorageError."""
    path = data_dir.path("keys", "public.json")
    try:
        if (raw := files.read_if_present(path)) is None:
            return None
        identity = msgspec.json.decode(raw, type=Identity)
        identity.keys()
    except OSError as error:
        raise files.storage_error("read the public key", error) from None
    except (msgspec.DecodeError, UnicodeDecodeError, EvidenceError):
        raise _damaged(path) from None
    return identity


def signer(data_dir: DataDir) -> Signer:
    """The key in use, which is made on first need. Raises StorageError."""
    if not os.path.exists(_next_path(data_dir)) and (identity := read_identity(data_dir)):
        with suppress(StorageError):  # A rotation may have just removed it.
            return _load(data_dir, identity)
    with key_lock(data_dir):
        return load_or_make(data_dir)


def public_pem(key: Key) -> str:
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def key_lock(data_dir: DataDir) -> AbstractContextManager[None]:
    """Hold it to call `load_or_make`, `generate_next` and `put_in_use`."""
    return held(data_dir.path("keys", "lock"), "write the signing key")


def _private_path(data_dir: DataDir, key: Key) -> str:
    return data_dir.path("keys", f"{key}.pem")


def _next_path(data_dir: DataDir) -> str:
    return data_dir.path("keys", "next.pem")


def load_or_make(data_dir: DataDir) -> Signer:
    """The key in use, once any interrupted rotation has been finished or undone."""
    identity = read_identity(data_dir)
    if identity is None:
        identity = put_in_use(data_dir, Identity(generate_next(data_dir)[0], []))
    elif os.path.exists(_next_path(data_dir)):
        identity = _settle_change(data_dir, identity)
    return _load(data_dir, identity)


def _settle_change(data_dir: DataDir, identity: Identity) -> Identity:
    new_key, _ = _read_private(_next_path(data_dir))
    if new_key == identity.key:
        return put_in_use(data_dir, identity)
    if rotation := _recorded_rotation(data_dir, new_key):
        return put_in_use(data_dir, identity.after(rotation))
    os.unlink(_next_path(data_dir))
    return identity


def _recorded_rotation(data_dir: DataDir, new_key: Key) -> KeyRotation | None:
    wanted = f'"new_key":"{new_key}"'.encode()
    for segment in segment_names(data_dir):
        with view_chain(data_dir, segment) as chain:
            for line in joined([chain.unfinished], chain.lines_backward()):
                if wanted in line and isinstance(event := sound_event(line), KeyRotationEvent):
                    return event.key_rotation
    return None


def put_in_use(data_dir: DataDir, identity: Identity) -> Identity:
    """Store an identity whose last key is the one in next.pem. After a crash it can simply be called again."""
    files.write_whole(data_dir.path("keys", "public.json"), json.dumps(vars(identity), indent=2).encode() + b"\n")
    files.sync_folder(data_dir.path("keys"))
    for rotation in identity.key_rotations[-1:]:
        with suppress(FileNotFoundError):
            os.unlink(_private_path(data_dir, rotation["previous_key"]))
    os.replace(_next_path(data_dir), _private_path(data_dir, identity.key))
    return identity


def _load(data_dir: DataDir, identity: Identity) -> Signer:
    key, sign = _read_private(path := _private_path(data_dir, identity.key))
    if key != identity.key:
        raise _damaged(path)
    return Signer(identity, sign)


def _read_private(path: str) -> tuple[Key, Sign]:
    try:
        with open(path, "rb") as file:
            private = load_pem_private_key(file.read(), None)
    except OSError as error:
        raise files.storage_error("read the private key", error) from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        private = None
    if not isinstance(private, Ed25519PrivateKey):
        raise _damaged(path)
    return private.public_key().public_bytes_raw().hex(), private.sign


def generate_next(data_dir: DataDir) -> tuple[Key, Sign]:
    """Make a key and keep it in next.pem."""
    private = Ed25519PrivateKey.generate()
    files.write_whole(_next_path(data_dir), private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    files.sync_folder(data_dir.path("keys"))
    return private.public_key().public_bytes_raw().hex(), private.sign


def _damaged(path: str) -> StorageError:
    return StorageError(f"{path} is damaged: restore it from a backup")
