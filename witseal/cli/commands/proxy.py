"""`witseal proxy`."""

import os
import shutil
from typing import Annotated

import typer

from witseal.cli.common import Agent, Lockfile, Mode, Session, settings_of
from witseal.cli.from_environment import BearerEnv, HeaderEnv, UrlEnv, endpoint_options
from witseal.cli.loading import CommandWithOthers
from witseal.cli.serving import Http, Port, serve_on_http, serve_on_stdio
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.mcp.proxy import Proxy
from witseal.mcp.proxy.naming import name_of_command, name_of_url
from witseal.mcp.proxy.upstream import Child
from witseal.recorder.caller import make_caller
from witseal.recorder.recorder import Recorder
from witseal.settings import variables
from witseal.store.clock import new_id
from witseal.tools.gate import check_server_name

app = typer.Typer()


class _Proxy(CommandWithOthers):
    others = "witseal.cli.sign_in"


@app.command(cls=_Proxy, context_settings={"allow_interspersed_args": False})
def proxy(
    context: typer.Context,
    server: Annotated[list[str] | None, typer.Argument(metavar="[-- SERVER...]", help="The server's command.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A Streamable HTTP server instead.")] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(metavar="'NAME: VALUE'", help="Send this to --url. ${VARIABLE} is read from the environment."),
    ] = None,
    url_env: UrlEnv = None,
    header_env: HeaderEnv = None,
    bearer_env: BearerEnv = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="What to call the server. Default: taken from its command."),
    ] = None,
    mode: Mode = None,
    lockfile: Lockfile = None,
    http: Http = False,
    port: Port = None,
    agent: Agent = None,
    session: Session = None,
) -> None:
    """Stand between an MCP client and a server, and judge and record each call of its tools.

    In gate mode a tool is listed and callable only once a person has approved it: see `witseal tools`.

    Example: witseal proxy --mode witness --name files -- npx -y @modelcontextprotocol/server-filesystem .
    """
    settings = settings_of(context)
    url, header = endpoint_options(url, header, url_env, header_env, bearer_env, settings.callers_environment)
    if bool(server) == (url is not None):
        raise InputError("give either a server's command after --, or --url")
    if header and url is None:
        raise InputError("--header goes with --url")
    if port is not None and not http:
        raise InputError("--port goes with --http")
    if http and settings.run:
        raise InputError("inside a run the proxy serves only stdio; start it outside, and use --allow-host")
    caller = make_caller(
        settings,
        source="proxy",
        default_agent="mcp-client",
        default_session=new_id("ses"),
        mode=mode,
        agent=agent,
        session=session,
    )

    def proxy_named(default: str, root: str | None = None) -> Proxy:
        chosen = check_server_name(default if name is None else name)
        if os.path.exists(settings.data_dir.api(chosen)):
            raise InputError(f"{chosen} is the name of an imported API; give the server another with --name")
        return Proxy(
            Recorder(settings, syncs_content=False),
            caller,
            chosen,
            complain,
            settings.lockfile(lockfile),
            root=root,
        )

    if server:
        root = next(map(os.path.realpath, filter(os.path.isdir, map(os.path.expanduser, server[1:]))), None)
        _serve_command(proxy_named(name_of_command(server), root), server, http, port)
    elif url is not None:
        from witseal.mcp.proxy.endpoint import parse_endpoint

        endpoint = parse_endpoint(url, header, settings.callers_environment)
        ours = proxy_named(name_of_url(url))
        endpoint = endpoint.signed_in_as(ours)
        if http:
            from witseal.mcp.proxy.forwarding import Forwarder

            serve_on_http(ours, Forwarder(ours, endpoint), port)
        from witseal.mcp.proxy.remote import Remote

        serve_on_stdio(
            ours, lambda gate: Remote(endpoint, gate), endpoint.bearer.stored_token if endpoint.bearer else None
        )


def _serve_command(ours: Proxy, argv: list[str], http: bool, port: int | None) -> None:
    def start(_: object) -> Child:
        return Child(argv, withheld=(variables.PROXY_TOKEN,))

    if not http:
        serve_on_stdio(ours, start)
    if shutil.which(argv[0]) is None:  # It is started only when a client comes.
        raise InputError(f"cannot start the server {argv[0]}: there is no such program")
    from witseal.mcp.proxy.bridge import Bridge

    serve_on_http(ours, Bridge(ours, start), port)
