"""`witseal notary`."""

from typing import Annotated

import typer

from witseal.cli.common import AsJson, group, print_json, settings_of
from witseal.cli.stderr import complain
from witseal.cli.trust import key_text, read_notary_key
from witseal.errors import InputError
from witseal.printable import printable
from witseal.recorder import background
from witseal.sealing.checkpoints import chain_vkey
from witseal.sealing.notary_client import check_url
from witseal.store import notaries
from witseal.store.reading import view_chain

app = typer.Typer()
notary = group(app, "notary", "Have checkpoints cosigned by a server that you cannot rewrite, or run one.")

Url = Annotated[str, typer.Argument(metavar="URL", help="Where the notary listens.")]


@notary.command()
def add(
    context: typer.Context,
    url: Url,
    key: Annotated[str, typer.Option("--key", metavar="KEY", help="The notary's public key, or a file that holds it.")],
) -> None:
    """Send checkpoints to a notary from now on. It is sent hashes and sizes, and no commands.

    Example: witseal notary add https://notary.example.com --key notary-key.txt
    """
    settings, url = settings_of(context), check_url(url)
    replaced = notaries.set_notary(settings.data_dir, url, read_notary_key(key))
    background.start_now(settings.data_dir, settings.environment)
    print(f"{'replaced' if replaced else 'added'} the notary {url}; `witseal checkpoint` sends it one at once")
    if b"+" in (written := key_text(key)) and not written.lstrip().startswith((b"witseal", b"-----")):
        own = chain_vkey(settings.data_dir, settings.segment)
        complain(f"a standard witness cosigns only once its operator has registered this vkey: {own}")


@notary.command()
def remove(context: typer.Context, url: Url) -> None:
    """Stop sending checkpoints to a notary. Its cosignatures are kept.

    Example: witseal notary remove https://notary.example.com
    """
    if not notaries.set_notary(settings_of(context).data_dir, url.rstrip("/"), None):
        raise InputError(f"there is no notary {url}; `witseal notary list` shows them")
    print(printable(f"removed the notary {url}"))


@notary.command("list")
def list_notaries(context: typer.Context, as_json: AsJson = False) -> None:
    """Show how far behind each notary is, without asking it.

    Example: witseal notary list
    """
    settings = settings_of(context)
    with view_chain(settings.data_dir, settings.segment) as chain:
        standings = notaries.standings(chain)
    for standing in standings:
        if as_json:
            print_json(vars(standing))
        else:
            print(printable(str(standing)))
    if not standings and not as_json:
        complain("there is no notary; `witseal notary add` adds one")


@notary.command()
def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on, or 0 for any free one.")
    ] = 7380,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="A SQLite file or a SQLAlchemy URL. Default: notary.db here.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Serve only these signers. A vkey may name any C2SP log. Repeatable."),
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Its name in cosignatures.")] = None,
) -> None:
    """Cosign each checkpoint that extends the last one seen (C2SP tlog-witness).

    It signs with the key of this data directory, which `key show` prints. Run it where the chain's owner has no rights.

    Example: witseal --data-dir /var/lib/notary notary serve --port 7380
    """
    from witseal.cli.commands.notary.serving import run_notary  # A web server and SQLAlchemy load slowly.

    run_notary(settings_of(context).data_dir, host, port, database, allow, name)
