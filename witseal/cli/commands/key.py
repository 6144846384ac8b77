"""`witseal key`."""

from typing import Annotated, Literal

import typer

from witseal.cli.common import AsJson, group, print_json, settings_of
from witseal.cli.signing import send_to_notaries, sign
from witseal.cli.stderr import complain
from witseal.errors import EvidenceError
from witseal.evidence.keys import cosignature_kind, key_id, vkey
from witseal.printable import printable
from witseal.sealing.checkpoints import chain_vkey
from witseal.sealing.key_rotation import rotate_key
from witseal.settings.settings import Settings
from witseal.store import keys, notaries, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.keys import Identity
from witseal.store.layout import CLOSED_MARK
from witseal.store.reading import view_chain

app = typer.Typer()
key = group(app, "key", "Show or replace the key that signs checkpoints and exports.")


@key.command()
def show(
    context: typer.Context,
    form: Annotated[
        Literal["hex", "vkey", "pem", "trust"],
        typer.Option(
            "--format", help="A vkey also names the chain, for C2SP tools. A trust file also has its notaries."
        ),
    ] = "hex",
    as_json: AsJson = False,
) -> None:
    """Print the public key, as `verify --public-key` takes it. The key is made on first need.

    Example: witseal key show > key.txt
    """
    settings = settings_of(context)
    identity = keys.read_identity(settings.data_dir) or keys.signer(settings.data_dir).identity
    if as_json:
        print_json(_describe(settings, identity))
    elif form == "trust":
        print(*_trust_lines(settings), sep="\n")
    elif form == "pem":
        print(keys.public_pem(identity.key), end="")
    else:
        print(_describe(settings, identity)["vkey"] if form == "vkey" else identity.key)


@key.command()
def rotate(context: typer.Context, as_json: AsJson = False) -> None:
    """Replace the key, record the change signed by both keys, and print the new one.

    Whoever trusts an earlier key can verify what a later one signs. The old private key is deleted.
    The exit code is 1 if a notary will not cosign until its operator has the new key.

    Example: witseal key rotate
    """
    settings = settings_of(context)
    identity = rotate_key(settings)
    if as_json:
        print_json(_describe(settings, identity))
    else:
        print(identity.key)
    try:
        signed = sign(settings)
    except EvidenceError as error:
        complain(f"the key was rotated, but: {error}")
        raise typer.Exit(1) from None
    standings = send_to_notaries(settings, signed)  # From then on they refuse the old key.
    if any(each.register for each in standings):
        for segment in segments.segment_names(settings.data_dir):
            if segment != settings.segment and CLOSED_MARK not in segment:
                complain(f"for the segment {segment}, the new vkey is {chain_vkey(settings.data_dir, segment)}")
        complain("the key was rotated, but cosigning has stopped there until the new vkey is registered")
        raise typer.Exit(1)


def _trust_lines(settings: Settings) -> list[str]:
    """A trust file that demands this signer and all of its notaries."""
    with view_chain(settings.data_dir, settings.segment) as chain:
        kept = KeptCheckpoints(settings.data_dir, chain.segment, segments.generation(chain)).read()
    lines = [line for each in reversed(kept) for line in each.signatures]
    names: list[str] = []
    witnesses = []
    for notary in {each.key: each for each in notaries.configured(settings.data_dir)}.values():
        kind = cosignature_kind(notary.key)
        # Other tools match a cosignature by its name, which only the notary's answers tell.
        own = (line.name for line in lines if line.raw[:4] == key_id(line.name, kind, notary.key))
        name = next(own, f"witseal-notary/{notary.key[:16]}")
        names.append(f"notary{len(names) + 1}")
        witnesses.append(printable(f"witness {names[-1]} {vkey(name, kind, notary.key)} {notary.url}"))
    quorum = [f"group notaries all {' '.join(names)}", "quorum notaries"] if names else ["quorum none"]
    return [f"log {chain_vkey(settings.data_dir, settings.segment)}", *witnesses, *quorum]


def _describe(settings: Settings, identity: Identity) -> dict[str, object]:
    own = chain_vkey(settings.data_dir, settings.segment)
    return {"public_key": identity.key, "origin": own.partition("+")[0], "vkey": own, **vars(identity)}
