"""`witseal dashboard`."""

import os
import sys
import threading
import webbrowser
from contextlib import closing
from typing import Annotated

import typer

from witseal.audit.index import open_index
from witseal.cli.common import settings_of
from witseal.cli.interaction import has_browser
from witseal.cli.progress import progress_bar
from witseal.dashboard import guard
from witseal.dashboard.alongside import stop_when_stdin_ends
from witseal.dashboard.app import build_app
from witseal.dashboard.local import LocalBackend
from witseal.net import server as web_server

app = typer.Typer()

_USUAL_PORT = 8321


@app.command()
def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            help=f"The port on 127.0.0.1, or 0 for any. Default: {_USUAL_PORT}, or any if that is taken.",
        ),
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the link in a browser, when run in a desktop's terminal.")
    ] = True,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Show requests for approval, but answer none.")
    ] = False,
    until_eof: Annotated[bool, typer.Option("--until-eof", hidden=True)] = False,
) -> None:
    """Serve a local web page of what agents did, and print the link that opens it. Ctrl-C stops it.

    Example: witseal dashboard
    """

    settings = settings_of(context)
    token = guard.choose_token(settings.environment)
    if until_eof:
        stop_when_stdin_ends()
    listener = web_server.listen(_USUAL_PORT if port is None else port, or_any=port is None)
    port = listener.getsockname()[1]
    link = f"{web_server.url_of(listener)}/?token={token}"
    with closing(LocalBackend(settings, read_only=read_only, home=os.path.expanduser("~"))) as backend:
        pages = build_app(backend, token, guard.loopback_hosts(port))
        with progress_bar("Indexing") as progress, open_index(settings, progress):
            pass  # The first time that takes a while, and a page should not have to wait for it.
        print(f"WitSeal dashboard: {link}", flush=True)
        if open_browser and sys.stdout.isatty() and has_browser(os.environ):
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        web_server.serve(pages, listener)
