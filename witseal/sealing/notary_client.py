"""Speak C2SP tlog-witness to notaries. No action ever waits for this."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import urlsplit

from witseal.errors import EvidenceError, InputError, WitsealError
from witseal.evidence import merkle
from witseal.evidence.checkpoint import MAX_NOTE_BYTES, Checkpoint, Signature, parse_signatures
from witseal.evidence.keys import NOTE_KEY, encode, vkey
from witseal.net import client as web
from witseal.net.client import NoAnswerError
from witseal.sealing.checkpoints import Signed
from witseal.sealing.proofs import with_sound_tree
from witseal.store import keys, notaries, proving
from witseal.store.checkpoints import signing_lock
from witseal.store.layout import DataDir
from witseal.store.notaries import ConfiguredNotary, NotaryStatus

_MAX_TRIES = 4
_UNKNOWN_SIGNER = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class OtherHistoryError(WitsealError):
    """The notary has cosigned a history that this chain does not extend."""


class NotRegisteredError(NoAnswerError):
    """The notary does not know this chain, or not its key."""


def check_url(url: str, whose: str = "a notary's") -> str:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        plain = False
    if not plain or not (url.isascii() and url.isprintable()) or set(url) & set(" @?#"):
        raise InputError(f"{whose} URL is http:// or https://, a host and an optional path, with no user or query")
    return url.rstrip("/")


def request(url: str, body: bytes | None = None) -> tuple[int, str]:
    return web.request(url, body, {"Content-Type": "text/plain; charset=utf-8"}, MAX_NOTE_BYTES)[:2]


def unexpected(status: int, text: str) -> NoAnswerError:
    return NoAnswerError(f"it answered {status} ({' '.join(text.split())[:200]})")


def size_in(status: int, text: str) -> int | None:
    """The size of a notary's last checkpoint, if its answer gives that."""
    return int(text) if status == HTTPStatus.CONFLICT and text.strip().isdecimal() and len(text) < 22 else None


def submit(data_dir: DataDir, segment: str, signed: Signed) -> list[NotaryStatus]:
    """Send the chain's last checkpoint to each notary that has not cosigned it, and keep the cosignatures."""
    if not (wanted := notaries.configured(data_dir)):
        return []
    with signed.kept.sending_lock(), ThreadPoolExecutor() as pool:
        return list(pool.map(lambda notary: _submit_to(notary, data_dir, segment, signed), wanted))


def _submit_to(notary: ConfiguredNotary, data_dir: DataDir, segment: str, signed: Signed) -> NotaryStatus:
    kept = signed.kept
    checkpoints = kept.read()
    newest, last = checkpoints[-1], notaries.last_cosigned(checkpoints, notary.key)
    identity = signed.signer.identity
    try:
        if last != newest:
            old_size = last.size if last else 0
            lines = with_sound_tree(data_dir, segment, lambda: _cosignatures(notary, signed, newest, old_size))
            with signing_lock(data_dir, segment):
                kept.add(newest.with_signatures(lines))
        notaries.note_try(kept, notary, None)
    except (NoAnswerError, OtherHistoryError) as error:
        if keys.read_identity(data_dir) != identity:  # The next checkpoint has the new key.
            notaries.note_try(kept, notary, "the key was rotated while the checkpoint was on its way")
        elif isinstance(error, NotRegisteredError):
            notaries.note_try(kept, notary, str(error), register=vkey(newest.origin, NOTE_KEY, identity.key))
        else:
            notaries.note_try(kept, notary, str(error), refused=isinstance(error, OtherHistoryError))
    return notaries.standing(kept, notary, newest.size)


def _cosignatures(notary: ConfiguredNotary, signed: Signed, checkpoint: Checkpoint, old_size: int) -> list[Signature]:
    told_of_keys = False
    for _ in range(_MAX_TRIES):
        status, text = request(f"{notary.url}/add-checkpoint", _add_request(signed, checkpoint, old_size))
        seen = size_in(status, text)
        identity = signed.signer.identity
        if status == HTTPStatus.OK:
            return _own_lines(notary, checkpoint, text)
        if seen is not None and seen > checkpoint.size:
            raise OtherHistoryError(f"it refused: it has cosigned {seen} events, so the chain was cut or rolled back")
        if seen is not None and seen != old_size:
            old_size = seen
        elif status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
            raise OtherHistoryError(f"it refused: it has cosigned other events up to sequence {old_size - 1}")
        elif status in _UNKNOWN_SIGNER and identity.key_rotations and not told_of_keys:
            told_of_keys = True
            status, text = request(f"{notary.url}/add-key-rotations", json.dumps(vars(identity)).encode())
            if status == HTTPStatus.CONFLICT:
                raise OtherHistoryError(f"it refused: {text.strip()[:200]}")
        elif status in _UNKNOWN_SIGNER or (status == HTTPStatus.INTERNAL_SERVER_ERROR and _has_new_key(signed, notary)):
            raise NotRegisteredError(f"it does not know this chain or its key: {unexpected(status, text)}")
        else:
            break
    raise unexpected(status, text)


def _has_new_key(signed: Signed, notary: ConfiguredNotary) -> bool:
    """Whether the notary last cosigned under an earlier key. Some witnesses answer a new one with 500."""
    last = notaries.last_cosigned(signed.kept.read(), notary.key)
    return last is not None and not last.signers([signed.signer.identity.key])


def _add_request(signed: Signed, checkpoint: Checkpoint, old_size: int) -> bytes:
    peak = signed.kept.tree.peak
    proof = proving.prove_consistency(peak, old_size, checkpoint.size)
    # A damaged tree must not be taken for a refusal.
    merkle.check_consistency(old_size, proving.root(peak, 0, old_size), checkpoint.size, checkpoint.root, proof)
    own = checkpoint.without_others()  # Witnesses limit a request to a few kilobytes, which ML-DSA-44 lines pass.
    return "\n".join([f"old {old_size}", *map(encode, proof), "", str(own)]).encode()


def _own_lines(notary: ConfiguredNotary, checkpoint: Checkpoint, text: str) -> list[Signature]:
    """The first line that is a cosignature by the notary's key. Nothing else that it says is kept."""
    try:
        for line in parse_signatures(text):
            at = replace(checkpoint, signatures=(line,)).cosigned_at(notary.key)
            if at:
                return [line]
    except EvidenceError as error:
        raise NoAnswerError(f"its answer is no good: {error}") from None
    raise NoAnswerError("it cosigned with another key than the one that was given to `notary add`")
