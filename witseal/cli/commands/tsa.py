"""`witseal tsa`."""

from typing import Annotated

import typer

from witseal.cli.common import AsJson, group, print_json, settings_of
from witseal.cli.stderr import complain
from witseal.cli.trust import read_roots
from witseal.errors import InputError
from witseal.printable import printable
from witseal.recorder import background
from witseal.sealing.notary_client import check_url
from witseal.store import authorities
from witseal.store.reading import view_chain

app = typer.Typer()
tsa = group(app, "tsa", "Have checkpoints time-stamped by an RFC 3161 authority.")

Url = Annotated[str, typer.Argument(metavar="URL", help="Where the authority takes requests.")]


@tsa.command()
def add(
    context: typer.Context,
    url: Url,
    root: Annotated[str, typer.Option("--root", metavar="FILE", help="Its root certificate, as PEM or DER.")],
) -> None:
    """Have checkpoints time-stamped from now on. The authority is sent a hash, and nothing of what was done.

    Example: witseal tsa add https://tsa.example.com/tsr --root tsa-root.pem
    """
    settings = settings_of(context)
    check_url(url, "an authority's")
    replaced = authorities.set_authority(settings.data_dir, url, read_roots([root]))
    background.start_now(settings.data_dir, settings.environment)
    print(f"{'replaced' if replaced else 'added'} the authority {url}; `witseal checkpoint` has one stamped at once")


@tsa.command()
def remove(context: typer.Context, url: Url) -> None:
    """Stop sending checkpoints to an authority. Its time stamps are kept.

    Example: witseal tsa remove https://tsa.example.com/tsr
    """
    if not authorities.set_authority(settings_of(context).data_dir, url, []):
        raise InputError(f"there is no authority {url}; `witseal tsa list` shows them")
    print(printable(f"removed the authority {url}"))


@tsa.command("list")
def list_authorities(context: typer.Context, as_json: AsJson = False) -> None:
    """Show how far behind each authority is, without asking it.

    Example: witseal tsa list
    """
    settings = settings_of(context)
    with view_chain(settings.data_dir, settings.segment) as chain:
        standings = authorities.standings(chain)
    for standing in standings:
        if as_json:
            print_json(vars(standing))
        else:
            print(printable(str(standing)))
    if not standings and not as_json:
        complain("there is no time-stamp authority; `witseal tsa add` adds one")
