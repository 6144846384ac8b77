"""`witseal api record`."""

import os
import re
import sys
from typing import Annotated
from urllib.parse import urlsplit

import typer

from witseal.apis.addresses import origin_of
from witseal.apis.capture import describe_traffic
from witseal.apis.model import Source
from witseal.apis.repair import keep_newer
from witseal.apis.sources import usable_api
from witseal.cli.commands.api.drifting import report_drift
from witseal.cli.commands.api.options import Auth, BaseUrl, Hosts, manager_of, options_from, seconds_in
from witseal.cli.commands.api.summary import report_added
from witseal.cli.common import AsJson, Lockfile
from witseal.cli.stderr import complain
from witseal.errors import InputError

app = typer.Typer()

_MAX_NAME_CHARACTERS = 24


@app.command()
def record(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="The page to open.")],
    hosts: Hosts = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="What to call the API. Default: its host's name.")
    ] = None,
    compares: Annotated[
        bool, typer.Option("--drift", help="Compare with the API of that name, as `api drift` does.")
    ] = False,
    duration: Annotated[str | None, typer.Option(metavar="DURATION", help="Stop after this long.")] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Show no window, and stop when the page falls quiet.")
    ] = False,
    program: Annotated[
        str | None,
        typer.Option(
            "--browser", metavar="PROGRAM", help="The browser to start. Default: the installed Chromium or Chrome."
        ),
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Option("--browser-arg", metavar="FLAG", help="Passed to the browser. Repeatable.")
    ] = None,
    base_url: BaseUrl = None,
    auth: Auth = None,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """Open a web app in Chromium, and make tools of the calls that it makes while you use it.

    Example: witseal api record https://app.example.com --host api.example.com --name example
    """
    from witseal.apis.capture import browser  # It needs the `record` extra.

    manager, options = manager_of(context, lockfile), options_from(base_url, None, hosts, auth)
    seconds = None if duration is None else seconds_in("--duration", duration)
    if origin_of(url) is None:
        raise InputError("the page's address must be http:// or https:// and a host")
    # All that can be refused is refused before a person spends time in the browser.
    known = manager.store.read(name) if compares else None
    if known:
        name, options = known.name, options if any(vars(options).values()) else known.options
    else:
        manager.store.check_new_name(name := name or _name_after(f"//{options.hosts[0]}" if options.hosts else url))
    if not (headless or _has_display()):
        complain("there is no display, so the browser has no window and only what the page loads is recorded")
        headless = True
    if not headless:
        complain("recording; use the app, then close its window or press Ctrl-C here")
    exchanges = browser.record(
        browser.BrowserOptions(url, program, arguments or [], headless, seconds, os.environ.get("PATH", os.defpath))
    )
    try:
        description = describe_traffic(exchanges, Source("recording"), options, manager.caller.environment, known)
        api = usable_api(name, description, options)
    except InputError as error:
        raise InputError(f"the recording: {error}") from None
    if known:
        report_drift(keep_newer(manager, known, api), as_json=as_json)
    report_added(manager, *manager.add(api), as_json=as_json)


def _has_display() -> bool:
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _name_after(url: str) -> str:
    host = re.sub(r"^(www|api|app)\.(?=.+\.)", "", urlsplit(url).hostname or "")
    name = re.sub(r"[^a-z0-9]+", "-", host)[:_MAX_NAME_CHARACTERS].strip("-")
    return name if name[:1].isalpha() else f"app-{name}".strip("-")
