"""`witseal disconnect`."""

from typing import Annotated

import typer

from witseal.cli.common import AsJson
from witseal.cli.connections import ClientName, InProject, for_each_client, print_result, project_folder, this_user
from witseal.clients.connect import disconnecting, managed
from witseal.clients.connect.catalog import CLIENTS, Client, find_client
from witseal.errors import InputError
from witseal.store.layout import DataDir

app = typer.Typer()


@app.command()
def disconnect(
    context: typer.Context,
    client: ClientName = None,
    project: InProject = False,
    for_everyone: Annotated[
        bool, typer.Option("--managed", help="Use the system-wide settings. It needs root.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Stop recording a client, and take WitSeal out of its settings. Your own edits, the evidence and the packs stay.

    That includes each project in which it was connected, unless --project names just this one.
    Without a name: every client that is connected.

    Example: witseal disconnect cursor
    """

    if for_everyone and project:
        raise InputError("--managed does not go with --project")
    if for_everyone:
        managed.require_administrator("Leave it out to disconnect your own settings")
    data_dir, folder = DataDir(context.obj.data_dir), project_folder(project)  # A broken config.toml is no obstacle.
    undone = []

    def undo(client: Client) -> None:
        if for_everyone:
            result = managed.disconnect(client)
        else:
            result = disconnecting.disconnect(client, this_user(), data_dir, folder)
            result.notes += managed.describe_other_hooks(client, this_user())
        if result.changes or result.notes:
            undone.append(client)
            headline = "partly disconnected" if result.problems else "disconnected"
            print_result(result, headline if result.changes else "nothing was changed", as_json)
        if result.problems:
            raise InputError("\n".join(result.problems))

    every = managed.MANAGED_CLIENTS if for_everyone else CLIENTS.values()
    for_each_client(every if client is None else [find_client(client)], undo)
    if not (undone or as_json):
        where = "in this project" if project else "for this user, or in a project that WitSeal remembers"
        where = "for every user" if for_everyone else where
        print(f"{'no client is' if client is None else f'{client} is not'} connected {where}")
