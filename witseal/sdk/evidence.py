"""`witseal verify` for Python. A check that fails raises, so that it cannot be dropped unnoticed."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

from witseal.audit.file_source import reopenable
from witseal.errors import EvidenceError, InputError
from witseal.evidence.keys import parse_key, parse_notary_key
from witseal.evidence.trust import Trust, given_checkpoints
from witseal.evidence.trust_file import parse_roots, with_trust_file
from witseal.evidence.verdict import Verdict
from witseal.sealing import blocks
from witseal.sealing.segment_verdict import verify_segment
from witseal.settings.settings import Settings
from witseal.store.reading import view_chain


def verify_file(
    path: str | os.PathLike[str],
    *,
    public_key: str | bytes | None = None,
    checkpoints: str | bytes | None = None,
    notary_keys: Sequence[str | bytes] = (),
    threshold: int | None = None,
    trust_file: str | bytes | None = None,
    tsa_roots: str | bytes | None = None,
    collected: bool = False,
) -> Verdict:
    """Verify a chain file, an export, a proof or a receipt, and return what was and was not proved.

    Keys, checkpoints, a trust file and root certificates are given as their text. Raises EvidenceError if the evidence
    is invalid, and InputError or StorageError if there is no verdict. `collected` accepts part of a collector's chain.
    """
    trust = replace(_trust(public_key, checkpoints, notary_keys, threshold, trust_file, tsa_roots), collected=collected)
    with reopenable(os.path.abspath(path)) as reopen:
        return _valid(blocks.verify_file(reopen, trust))


def verify_data_dir(
    data_dir: str | os.PathLike[str] | None = None,
    *,
    segment: str | None = None,
    content: bool = False,
    public_key: str | bytes | None = None,
    checkpoints: str | bytes | None = None,
    notary_keys: Sequence[str | bytes] = (),
    threshold: int | None = None,
    trust_file: str | bytes | None = None,
    tsa_roots: str | bytes | None = None,
) -> Verdict:
    """Verify the live chain of a data directory, and the closed chains before it, as `verify_file` does a file.

    `content` also checks the recorded output.
    """
    trust = _trust(public_key, checkpoints, notary_keys, threshold, trust_file, tsa_roots)
    settings = Settings(None if data_dir is None else os.fspath(data_dir), segment)
    settings.require_segment()
    if settings.warning:
        logging.getLogger("witseal").warning("%s", settings.warning)
    with view_chain(settings.data_dir, settings.segment) as chain:
        return _valid(verify_segment(chain, content=content, trust=trust))


def _valid(verdict: Verdict) -> Verdict:
    if not verdict.valid:
        raise EvidenceError(f"the {verdict.title} is INVALID: {verdict.reason}", verdict.first_bad_sequence)
    return verdict


def _trust(
    key: str | bytes | None,
    checkpoints: str | bytes | None,
    notaries: Sequence[str | bytes],
    threshold: int | None,
    trust_file: str | bytes | None,
    tsa_roots: str | bytes | None,
) -> Trust:
    given = [notaries] if isinstance(notaries, str | bytes) else notaries
    notary_keys = list(dict.fromkeys(parse_notary_key(os.fsencode(each)) for each in given))
    if threshold is not None and not 1 <= threshold <= len(notary_keys):
        raise InputError(f"the threshold is {threshold}, and the number of distinct notary_keys is {len(notary_keys)}")
    held = [] if checkpoints is None else given_checkpoints(os.fsencode(checkpoints), "the given checkpoint")
    trust = Trust(None if key is None else parse_key(os.fsencode(key)), notary_keys=notary_keys, threshold=threshold)
    if trust_file is not None:
        trust = with_trust_file(trust, os.fsencode(trust_file), "trust_file")
    roots = [] if tsa_roots is None else parse_roots(os.fsencode(tsa_roots), "tsa_roots")
    return replace(trust, checkpoints=held, tsa_roots=roots)
