"""`witseal api serve`."""

import os
import threading
from functools import partial
from typing import Annotated

import typer

from witseal.apis.calling.exchange import CallLimits
from witseal.apis.credentials import variables_of
from witseal.apis.manager import api_caller
from witseal.apis.watching import Schedule, Watcher
from witseal.cli.commands.api.options import ApiName, Tags, UpTo, check_tags, chosen_tools, manager_of, seconds_in
from witseal.cli.common import Agent, Lockfile, Mode, Session, one_of
from witseal.cli.serving import Http, Port, serve_on_http, serve_on_stdio
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.mcp.proxy import Proxy
from witseal.mcp.proxy.in_process import InProcess
from witseal.recorder.agent_check import require_a_person
from witseal.tools.gate import ToolGate

app = typer.Typer()

_MOST_ANSWER_BYTES = 2**24


@app.command()
def serve(
    context: typer.Context,
    name: ApiName = None,
    tags: Tags = None,
    up_to: UpTo = None,
    mode: Mode = None,
    http: Http = False,
    port: Port = None,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="The longest that one call may take.")] = "30s",
    max_answer_bytes: Annotated[
        int, typer.Option(min=1, max=_MOST_ANSWER_BYTES, metavar="N", help="A larger answer is an error.")
    ] = 2**21,
    watch: Annotated[bool, typer.Option("--watch", help="Check for drift on a schedule; see `api list`.")] = False,
    interval: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How often C4 tools are checked; others less often. Default: 2m."),
    ] = None,
    auto_heal: Annotated[
        str | None, one_of(["safe"], help="With --watch: apply the changes that are proved safe.")
    ] = None,
    lockfile: Lockfile = None,
    agent: Agent = None,
    session: Session = None,
) -> None:
    """Serve an API's tools to an MCP client, and judge and record each call.

    Example: witseal api serve petstore --up-to C2 --watch
    """

    if port is not None and not http:
        raise InputError("--port goes with --http")
    if (interval, auto_heal) != (None, None) and not watch:
        raise InputError("--interval and --auto-heal go with --watch")
    if auto_heal not in (None, "safe"):
        raise InputError(f"--auto-heal is {auto_heal!r}; only `safe` changes can be applied without a person")
    manager, limits = manager_of(context, lockfile), CallLimits(seconds_in("--timeout", timeout), max_answer_bytes)
    api, choose = manager.store.read(name), partial(chosen_tools, tags=tags, up_to=up_to)
    check_tags([api], tags)
    if not choose(api):
        raise InputError(f"no tool of {api.name} is left by --tag and --up-to")
    caller = api_caller(manager.settings, "mcp-client", mode=mode, agent=agent, session=session)
    variables = variables_of(api.name, map(api.tools.__getitem__, choose(api)))
    if variables and not any(map(os.environ.get, variables)):
        complain(f"no credential is set, so none is sent; the variables are {', '.join(variables)}")
    if watch:
        if auto_heal:
            require_a_person(manager.settings.data_dir, "turn on --auto-heal")
        schedule = Schedule(seconds_in("--interval", interval or "2m"), bool(auto_heal), limits, choose)
        threading.Thread(target=Watcher(manager, api.name, schedule).run, daemon=True).start()
    # These two load the MCP library, for which `api --help` and a mistaken option should not wait.
    from witseal.apis.server import ApiServer, blames_tool
    from witseal.mcp.proxy.bridge import Bridge

    def start(gate: ToolGate) -> InProcess:
        return InProcess(ApiServer(gate, stored, choose, limits).server)

    stored = manager.store.watched(api.name)
    proxy = Proxy(manager.recorder, caller, api.name, complain, lockfile, blames_tool, lists_all=False)
    if not http:
        serve_on_stdio(proxy, start)
    serve_on_http(proxy, Bridge(proxy, start), port)
