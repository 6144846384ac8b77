"""`witseal connect`."""

from typing import Annotated

import typer

from witseal.cli.common import AsJson, one_of, print_json, settings_of
from witseal.cli.connections import ClientName, InProject, for_each_client, print_result, project_folder, this_user
from witseal.cli.stderr import tell
from witseal.clients.connect import changes, managed, shared_install
from witseal.clients.connect.catalog import CLIENTS, Client, find_client, is_installed
from witseal.errors import InputError
from witseal.evidence.events import MODES
from witseal.printable import printable

app = typer.Typer()


@app.command()
def connect(
    context: typer.Context,
    client: ClientName = None,
    mode: Annotated[
        str | None,
        one_of(MODES, help="gate blocks what is denied; witness only records. Default: as chosen before, or witness."),
    ] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Show the entries, and change nothing.")] = False,
    project: InProject = False,
    for_everyone: Annotated[
        bool,
        typer.Option("--managed", help="Use the system-wide settings, whose hooks run for every user. It needs root."),
    ] = False,
    no_hooks: Annotated[
        bool, typer.Option("--no-hooks", help="Add only the MCP server, so that the client's own tools go unrecorded.")
    ] = False,
    shell: Annotated[
        bool | None,
        typer.Option(
            "--shell/--no-shell",
            help="Give the agent WitSeal's shell and write_file, which the client's sandbox does not cover. "
            "By default it gets them only if no tested hook records its own shell, or a pack confines commands.",
        ),
    ] = None,
    wrap: Annotated[
        bool | None,
        typer.Option(
            "--wrap/--no-wrap", help="Put the client's other servers behind `witseal proxy`, or take them out."
        ),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="SERVER", help="With --wrap: leave this one alone, from now on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start recording an agent client, by adding WitSeal's hooks and MCP server to its settings.

    Without a name: every client that is installed. The rest of each file stays as it is, and is backed up.

    Example: witseal connect cursor --mode gate --wrap
    """

    if for_everyone:
        if project or no_hooks or skip or (shell, wrap) != (None, None):
            raise InputError("--managed writes only hooks, and goes only with --mode, --print and --json")
        if context.obj.data_dir is not None or context.obj.segment is not None:
            raise InputError("--managed takes no --data-dir or --segment: each user records in their own ~/.witseal")
        _connect_managed(client, mode, print_only, as_json)
        return
    if skip and not (wrap and client):
        raise InputError("--skip goes with --wrap and the name of a client")
    if wrap and print_only:
        raise InputError("--print does not go with --wrap, since it would show the tokens in your servers' settings")
    settings, user = settings_of(context), this_user()
    checked_mode = None if mode is None else settings.mode(mode)
    request = changes.Request(
        project_folder(project), checked_mode, context.obj.segment, not no_hooks, wrap, tuple(skip or ()), shell
    )
    installed = [each for each in CLIENTS.values() if is_installed(each, user) and (each.project_file or not project)]
    chosen = installed if client is None else [find_client(client)]
    if not chosen:
        raise InputError(f"found no client on this machine; name one of {', '.join(CLIENTS)}")

    def show(client: Client) -> None:
        _show(client, changes.preview(client, user, settings, request), as_json)

    def write(client: Client) -> None:
        try:
            result = changes.connect(client, user, settings, request)
        except InputError as error:
            advice = f"{client.title} was left as it is; `witseal connect {client.name} --print` shows what to add"
            raise InputError(f"{error}\n{advice}") from None
        result.notes += managed.describe_other_hooks(client, user)
        print_result(result, f"connected in {result.mode} mode", as_json)

    for_each_client(chosen, show if print_only else write)
    if not (print_only or as_json):
        print("next: restart the client; `witseal doctor` checks the connection")


def _connect_managed(name: str | None, mode: str | None, print_only: bool, as_json: bool) -> None:
    """Without a name it is every client that has such settings, since any user may install one later."""
    if mode not in (None, *MODES):
        raise InputError(f"--mode is {mode!r}; use gate or witness")
    user, chosen = this_user(), managed.MANAGED_CLIENTS if name is None else [find_client(name)]

    def show(client: Client) -> None:
        _show(client, managed.preview(client, user, mode), as_json)
        if gaps := managed.describe_gaps(client):
            tell(f"# {gaps}\n")

    def write(client: Client) -> None:
        result = managed.connect(client, user, mode)
        print_result(result, f"connected for every user in {result.mode} mode", as_json)

    if not print_only:
        managed.require_ready()
    elif fault := shared_install.fault_of_this_install():
        tell(printable(f"# These entries name an install that cannot serve every user: {fault}") + "\n")
    for_each_client(chosen, show if print_only else write)
    if not (print_only or as_json):
        print("next: each user restarts the client; `witseal doctor` checks the connection")


def _show(client: Client, texts: dict[str, str], as_json: bool) -> None:
    for path, text in texts.items():
        if as_json:
            print_json({"client": client.name, "path": path, "text": text})
        else:
            tell(printable(f"# {path}") + "\n")  # On stderr, so that what is piped can be pasted.
            print(text, end="", flush=True)
