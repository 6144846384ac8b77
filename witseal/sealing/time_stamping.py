"""Have checkpoints time-stamped, by RFC 3161 over HTTP. An authority is sent a hash and a random number."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

from witseal.errors import EvidenceError
from witseal.evidence.checkpoint import Checkpoint, Signature
from witseal.evidence.outside import open_time_stamp
from witseal.net import client as web
from witseal.net.client import NoAnswerError
from witseal.sealing.notary_client import unexpected
from witseal.store import authorities, stamps
from witseal.store.authorities import Authority, AuthorityStatus
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir

MAX_REPLY_BYTES = 2**14  # With one from each authority, a checkpoint is still within its limit.
# From the reply to its certificates: the reply, its token, the token's content, its signed data, and their [0].
_TAGS_TO_CERTIFICATES = ((0x30, 0), (0x30, 1), (0xA0, 0), (0x30, 0), (0xA0, 0))  # With how many such come before.


def stamp(data_dir: DataDir, kept: KeptCheckpoints) -> list[AuthorityStatus]:
    """Send the chain's last checkpoint to each authority that has not stamped it, and keep the stamps."""
    wanted = authorities.configured(data_dir)
    with kept.sending_lock(), ThreadPoolExecutor() as pool:
        newest = kept.read()[-1].without_others()
        return list(pool.map(lambda authority: _stamp_at(authority, kept, newest), wanted))


def _stamp_at(authority: Authority, kept: KeptCheckpoints, checkpoint: Checkpoint) -> AuthorityStatus:
    if authorities.standing(kept, authority, checkpoint.size).events_behind:
        try:
            reply, at = _ask(authority, checkpoint.text)
        except NoAnswerError as error:
            authorities.note_try(kept, authority, str(error))
        else:
            stamps.add(
                kept, checkpoint.with_signatures([Signature.of_time_stamp(authority.name, reply)]), at, authority.name
            )
            authorities.note_try(kept, authority, None)
    return authorities.standing(kept, authority, checkpoint.size)


def _ask(authority: Authority, text: str) -> tuple[bytes, int]:
    """The reply and its time. SHA-256 is the hash that every authority accepts."""
    query = TimestampRequestBuilder(text.encode(), HashAlgorithm.SHA256).build()
    headers = {"Content-Type": "application/timestamp-query"}
    status, reply, _ = web.request_bytes(authority.url, query.as_bytes(), headers, MAX_REPLY_BYTES + 1)
    if status != HTTPStatus.OK:
        raise unexpected(status, reply.decode(errors="replace"))
    if len(reply) > MAX_REPLY_BYTES:
        raise NoAnswerError(f"its answer is larger than the limit of {MAX_REPLY_BYTES >> 10} KiB")
    reply = _with_sorted_certificates(reply)
    try:
        return reply, open_time_stamp(reply, text, authority.roots, query.nonce).at
    except EvidenceError as error:
        raise NoAnswerError(f"its answer does not hold under the root that was given to `tsa add`: {error}") from None


def _with_sorted_certificates(reply: bytes) -> bytes:
    """DER sorts a set. OpenSSL does not sort this one, and `rfc3161-client` reads only DER. No signature covers it."""
    start, end = 0, len(reply)
    for tag, before in _TAGS_TO_CERTIFICATES:
        found = [(body, stop) for at, body, stop in _elements(reply, start, end) if reply[at] == tag][before:]
        if not found:
            return reply  # A refusal, or no reply at all. The parser says which.
        start, end = found[0]
    certificates = sorted(reply[at:stop] for at, _, stop in _elements(reply, start, end))
    return reply[:start] + b"".join(certificates) + reply[end:]


def _elements(der: bytes, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Where each element starts, where its content starts, and where it ends."""
    while at + 2 <= end:
        body = at + 2 + max(der[at + 1] - 0x80, 0)
        stop = min(body + (der[at + 1] if der[at + 1] < 0x80 else int.from_bytes(der[at + 2 : body])), end)
        yield at, body, stop
        at = stop
