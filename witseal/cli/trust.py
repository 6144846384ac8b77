"""Keys, checkpoints and certificates that are given on the command line."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Annotated

import typer

from witseal.errors import InputError
from witseal.evidence.keys import Key, parse_key, parse_notary_key
from witseal.evidence.trust import NamedCheckpoint, Trust, given_checkpoints
from witseal.evidence.trust_file import MAX_TRUST_FILE_BYTES, parse_roots, with_trust_file
from witseal.plurals import count
from witseal.store.files import read_given, read_given_text

PublicKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The key that must have signed it, or a file that holds it.")
]
Checkpoints = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="A checkpoint, kept elsewhere, that it must agree with.")
]
NotaryKeys = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="A notary that must have cosigned it. Repeatable.")
]
Threshold = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="How many of those notaries are enough. Default: all.")
]
NotaryUrls = Annotated[
    list[str] | None, typer.Option(metavar="URL", help="Ask this notary, to detect a rollback. Repeatable.")
]
TrustFile = Annotated[
    str | None, typer.Option("--trust", metavar="FILE", help="The keys and the quorum, as a C2SP tlog-policy.")
]
TsaRoots = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="A root certificate that a time stamp must lead to.")
]
Collected = Annotated[
    bool, typer.Option("--collected", help="Accept part of a chain from a collector, which cannot sign the range.")
]

MAX_TRUST_BYTES = 2**22


def key_text(given: str) -> bytes:
    """The key itself comes first, so that a file of the same name cannot stand in for it."""
    try:
        parse_notary_key(os.fsencode(given))
    except InputError:
        if os.path.exists(given):
            return read_given(given, MAX_TRUST_BYTES)
    return os.fsencode(given)


def read_key(given: str, parse: Callable[[bytes], Key] = parse_key) -> Key:
    try:
        return parse(key_text(given))
    except InputError as error:
        raise InputError(f"{given[:100]}: {error}" if os.path.exists(given) else str(error)) from None


def read_notary_key(given: str) -> Key:
    return read_key(given, parse_notary_key)


def read_roots(paths: Iterable[str]) -> list[bytes]:
    return [root for path in paths for root in parse_roots(read_given(path, MAX_TRUST_FILE_BYTES), path)]


def read_checkpoints(paths: Iterable[str]) -> list[NamedCheckpoint]:
    saved = ((path, read_given_text(path, MAX_TRUST_BYTES).encode()) for path in paths)
    return [each for path, raw in saved for each in given_checkpoints(raw, f"the checkpoint in {path}")]


def read_trust(
    key: PublicKey,
    files: Checkpoints,
    notaries: NotaryKeys,
    threshold: Threshold,
    urls: NotaryUrls,
    collected: Collected = False,
    trust_file: TrustFile = None,
    tsa_roots: TsaRoots = None,
) -> Trust:
    notary_keys = list(dict.fromkeys(map(read_notary_key, notaries or ())))
    trust = Trust(None if key is None else read_key(key), notary_keys=notary_keys, threshold=threshold)
    if trust_file is not None:
        trust = with_trust_file(trust, read_given(trust_file, MAX_TRUST_FILE_BYTES), trust_file)
    elif threshold and threshold > len(notary_keys):
        raise InputError(
            f"--threshold is {threshold}, but --notary-key gives {count(len(notary_keys), 'distinct key')}"
        )
    if urls:
        from witseal.sealing.notary_asking import asker  # The HTTP client loads slowly, and is rarely needed.

        if not trust.notary_keys:
            raise InputError("--notary-url needs --notary-key or a quorum in --trust, or anyone could answer")
        trust = replace(trust, ask_notaries=asker(urls))
    checkpoints, roots = read_checkpoints(files or ()), read_roots(tsa_roots or ())
    return replace(trust, checkpoints=checkpoints, collected=collected, tsa_roots=roots)
