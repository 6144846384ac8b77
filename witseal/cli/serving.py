"""Serve tools through the gate: the options and the start-up that commands share."""

import os
import re
import secrets
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.mcp.proxy import Proxy
from witseal.mcp.proxy.stdio import serve_stdio
from witseal.mcp.proxy.upstream import OpenUpstream
from witseal.settings import variables
from witseal.store.packs import pack_files

if TYPE_CHECKING:
    from witseal.mcp.proxy.web import Service

DEFAULT_PORT = 8745

Http = Annotated[
    bool, typer.Option("--http", help=f"Serve on loopback, to whoever has the token ({variables.PROXY_TOKEN}).")
]
Port = Annotated[
    int | None,
    typer.Option(
        min=0, max=65535, metavar="N", help=f"The port for --http, or 0 for any free one. Default: {DEFAULT_PORT}."
    ),
]


def serve_on_stdio(
    proxy: Proxy, open_upstream: OpenUpstream, token: Callable[[], str | None] | None = None
) -> NoReturn:
    _warn_without_packs(proxy)
    if os.isatty(0):
        complain("waiting for an MCP client on stdin; Ctrl-C ends this")
    exit_code = serve_stdio(proxy, open_upstream, token)
    sys.stderr.flush()
    os._exit(exit_code)


def serve_on_http(proxy: Proxy, service: "Service", port: int | None) -> NoReturn:
    # The web server loads slowly, and most clients use stdio.
    from witseal.mcp.proxy.web import PATH, serve_http
    from witseal.net.server import listen, url_of

    token = os.environ.get(variables.PROXY_TOKEN) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w.~+/=-]{16,}", token, re.ASCII):
        raise InputError(f"{variables.PROXY_TOKEN} must have at least 16 characters, as base64 or hex has them")
    listener = listen(DEFAULT_PORT if port is None else port, or_any=port is None)
    _warn_without_packs(proxy)
    complain(f"serving {proxy.server} in {proxy.caller.mode} mode at {url_of(listener)}{PATH}")
    if not os.environ.get(variables.PROXY_TOKEN):
        complain(f"a client must send the header Authorization: Bearer {token}")
    serve_http(service, listener, token)
    os._exit(0)  # A thread may still be waiting for a server.


def _warn_without_packs(proxy: Proxy) -> None:
    if proxy.caller.mode == "gate" and not pack_files(proxy.recorder.data_dir):
        complain("no policy pack is active, so every call is denied; add one with `witseal policy add starter`")
