"""`witseal api share` and `install`."""

import re
from dataclasses import replace
from typing import Annotated

import typer

from witseal.apis.bundles import open_bundle, write_bundle
from witseal.apis.manager import api_hash
from witseal.apis.store import MAX_API_BYTES
from witseal.cli.commands.api.options import ApiName, manager_of
from witseal.cli.commands.api.summary import report_added
from witseal.cli.common import AsJson, Lockfile
from witseal.cli.output import check_out, output_file
from witseal.cli.stderr import complain
from witseal.cli.trust import read_trust
from witseal.errors import InputError
from witseal.plurals import count
from witseal.store.files import read_given_text
from witseal.store.keys import signer

app = typer.Typer()


@app.command()
def share(
    context: typer.Context,
    name: ApiName = None,
    out: Annotated[
        str | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="The file to write, or - for stdout. Default: NAME.witseal-api.json."
        ),
    ] = None,
) -> None:
    """Write an API's tools as one signed bundle. It holds no credentials and no approvals.

    Example: witseal api share petstore -o petstore.witseal-api.json
    """

    manager = manager_of(context)
    api, signing = manager.store.read(name), signer(manager.settings.data_dir)
    check_out(manager.settings, out := out or f"{api.name}.witseal-api.json")
    with output_file(out) as file:
        file.write(write_bundle(api, signing))
        manager.record(
            api.name, "shared", principal=manager.caller.person(), api_hash=api_hash(api), key=signing.identity.key
        )
    complain(f"wrote {count(len(api.tools), 'tool')} to {'stdout' if out == '-' else out}")
    complain(f"give the receiver your key by another way: --public-key {signing.identity.key}")


@app.command()
def install(
    context: typer.Context,
    path: Annotated[str, typer.Argument(metavar="FILE", help="What `api share` wrote.")],
    public_key: Annotated[
        str | None, typer.Option("--public-key", metavar="KEY", help="The sender's key, or a file that holds it.")
    ] = None,
    trust_file: Annotated[
        str | None,
        typer.Option(
            "--trust", metavar="FILE", help="A trust file that lists the sender's key, in place of --public-key."
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="What to call the API. Default: the sender's name for it."),
    ] = None,
    replaces: Annotated[bool, typer.Option("--replace", help="Replace an API of the same name.")] = False,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """Add the API of a bundle, if the holder of this key signed it as it is. Its tools then wait for your approval.

    Example: witseal api install petstore.witseal-api.json --public-key sender.pem
    """

    manager, trust = (
        manager_of(context, lockfile),
        read_trust(public_key, None, None, None, None, trust_file=trust_file),
    )
    if trust.public_key is None:
        raise InputError("give the sender's key with --public-key, or a --trust file that has it as a log")
    raw = read_given_text(path, MAX_API_BYTES).encode()
    # This only chooses which key to check the bundle with.
    named = set(re.findall(rb"[0-9a-f]{64}", raw))
    key = next((each.key for each in trust.logs if each.key.encode() in named), trust.public_key)
    try:
        api = open_bundle(raw, key)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    api = api if name is None else replace(api, name=name)
    if api.name in manager.store.names() and not replaces:
        raise InputError(
            f"there is an API named {api.name}, whose credentials this one would get; give --name or --replace"
        )
    report_added(manager, *manager.add(api, "installed", key=key), as_json=as_json)
