"""`witseal proxy login` and `witseal proxy logout`. What loads slowly is imported on use."""

import os
import select
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from witseal.cli.common import settings_of
from witseal.cli.from_environment import UrlEnv, endpoint_options
from witseal.cli.interaction import has_browser
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.mcp.sign_in import host_of
from witseal.printable import printable
from witseal.settings.settings import Settings
from witseal.store.sign_ins import OwnClient, SignIn, SignIns, all_sign_ins
from witseal.tools.gate import check_server_name

if TYPE_CHECKING:
    from witseal.clients.connect.remote_servers import RemoteServer

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The server's name, as the proxy has it.")]

_POLL_SECONDS = 0.05


@app.command()
def login(
    context: typer.Context,
    name: Name,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="The server's URL. Default: the one that a proxy or a client's settings have."
        ),
    ] = None,
    url_env: UrlEnv = None,
    scope: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="SCOPE", help="Ask for this, and not for what the server suggests."),
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="An OAuth client of your own, where WitSeal may not register.")
    ] = None,
    client_secret_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The variable that holds that client's secret.")
    ] = None,
    redirect_uri: Annotated[
        str | None, typer.Option(metavar="URL", help="The loopback address that is registered for that client.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address of the page.")] = False,
) -> None:
    """Sign in to a remote server with OAuth, for every proxy of that name and URL.

    With no browser here, open the page anywhere, and paste the address that it ends on.

    Example: witseal proxy login linear --url https://mcp.linear.app/mcp
    """
    from witseal.mcp.proxy.endpoint import parse_endpoint
    from witseal.recorder.agent_check import require_a_person

    settings = _outside_a_run(context)
    require_a_person(settings.data_dir, "sign in to a server")
    sign_ins, environment = SignIns(settings.data_dir, check_server_name(name)), settings.environment
    own = _own_client(client_id, client_secret_env, redirect_uri, environment)
    configured = _configured(settings, name)
    url = endpoint_options(url, None, url_env, None, None, environment)[0] or _url_of(sign_ins, configured)
    wanted = sign_ins.read().get(parse_endpoint(url, [], environment).url, SignIn())
    if entry := configured.get(url):
        wanted = _with_settings(wanted, entry)
    if scope:
        wanted = replace(wanted, scopes=tuple(" ".join(scope).split()), more_scopes=())

    from witseal.mcp.sign_in.login import Terminal, log_in

    opens = not no_browser and has_browser(environment)
    terminal = Terminal(_tell, _open_browser if opens else lambda _: None, _next_line)
    log_in(sign_ins, url, replace(wanted, client=own or wanted.client), terminal)
    print(printable(f"signed in to {name} at {host_of(url)}"))
    complain("running proxies take this up by themselves; restart a client that does not show the tools")


@app.command()
def logout(context: typer.Context, name: Name) -> None:
    """Delete the tokens of a remote server, and ask it to revoke them.

    Example: witseal proxy logout linear
    """
    settings = _outside_a_run(context)
    sign_ins = SignIns(settings.data_dir, check_server_name(name))
    if not (urls := [url for url, each in sign_ins.read().items() if each.stored]):
        others = sorted({each.name for each in all_sign_ins(settings.data_dir) if each.sign_in.stored})
        if not sign_ins.read():
            raise InputError(f"there is no sign-in named {name!r} (signed in: {', '.join(others) or 'none'})")
        return complain(f"{name} was not signed in")

    from witseal.mcp.sign_in.login import log_out

    for url in urls:
        is_revoked = log_out(sign_ins, url)
        print(printable(f"signed out of {name} at {host_of(url)}"))
        if not is_revoked:
            complain("the tokens are deleted here, but the server did not revoke them; its account settings may")
    return None


def _outside_a_run(context: typer.Context) -> Settings:
    if (settings := settings_of(context)).run:
        raise InputError("sign in and out in your own terminal, outside the run")
    return settings


def _own_client(
    client_id: str | None, secret_variable: str | None, redirect_uri: str | None, environment: Mapping[str, str]
) -> OwnClient | None:
    if not client_id:
        if secret_variable or redirect_uri:
            raise InputError("--client-secret-env and --redirect-uri go with --client-id")
        return None
    if secret_variable is not None and not environment.get(secret_variable):
        raise InputError("--client-secret-env takes the name of a variable that is set, not the secret")
    return OwnClient(client_id, environment[secret_variable] if secret_variable else None, redirect_uri)


def _configured(settings: Settings, name: str) -> dict[str, "RemoteServer"]:
    from witseal.cli.connections import this_user
    from witseal.clients.connect.remote_servers import remote_servers

    return {each.url: each for each in remote_servers(this_user(), settings.data_dir) if each.name == name}


def _url_of(sign_ins: SignIns, configured: dict[str, "RemoteServer"]) -> str:
    known = sign_ins.read()
    urls = [url for url, each in known.items() if each.is_awaited] or list(configured) or list(known)
    if not urls:
        raise InputError(f"no proxy or client knows a remote server named {sign_ins.name!r}; give its --url")
    if len(urls) > 1:
        raise InputError(f"{sign_ins.name} has several URLs, at {', '.join(map(host_of, urls))}; give one with --url")
    return urls[0]


def _with_settings(earlier: SignIn, entry: "RemoteServer") -> SignIn:
    """The client's settings fill in what no earlier `login` has chosen."""
    client = earlier.client or entry.client
    if client and entry.client and client.client_id == entry.client.client_id and entry.client.secret:
        client = replace(client, secret=entry.client.secret)  # It may have been replaced since.
    return replace(earlier, client=client, scopes=entry.scopes if earlier.scopes is None else earlier.scopes)


def _tell(text: str) -> None:
    """An address gets a line of its own, so that it can be copied."""
    said, _, address = text.partition("\n")
    complain(said)
    if address:
        print(printable(address), flush=True)


def _open_browser(url: str) -> None:
    import webbrowser

    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # Some return only once closed.


async def _next_line() -> str | None:
    """It polls, since the browser may answer first, and a thread that waits for stdin cannot be stopped."""
    import asyncio

    line = b""
    while not line.endswith(b"\n"):
        if not select.select([0], [], [], 0)[0]:
            await asyncio.sleep(_POLL_SECONDS)
        elif byte := os.read(0, 1):
            line += byte
        else:
            break
    return line.decode(errors="replace") or None
