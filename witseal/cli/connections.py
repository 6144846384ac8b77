"""What `connect`, `disconnect` and `doctor` share."""

import os
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from witseal.cli.common import print_json
from witseal.cli.stderr import complain
from witseal.clients.connect.catalog import CLIENTS, Client
from witseal.clients.connect.changes import Result
from witseal.clients.connect.user import User
from witseal.errors import InputError, WitsealError
from witseal.printable import printable


def client_names() -> list[str]:

    return list(CLIENTS)


ClientName = Annotated[
    str | None,
    typer.Argument(
        metavar="[CLIENT]",
        help=f"One of {', '.join(CLIENTS)}.",
        autocompletion=client_names,
    ),
]
InProject = Annotated[bool, typer.Option("--project", help="Use this project's settings, not the user's.")]


def this_user() -> User:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        cwd = None
    return User(os.path.abspath(os.path.expanduser("~")), cwd, dict(os.environ))


def project_folder(wanted: bool) -> str | None:
    """The current project if `--project` was given. Raises InputError outside one."""

    folder = this_user().project if wanted else None
    if wanted and folder is None:
        raise InputError("--project needs a project: run it in one, not in your home or above it")
    return folder


def for_each_client(clients: Iterable[Client], act: Callable[[Client], None]) -> None:
    """Act on every client, even after one has failed. Then exit with 2 if any did."""
    failed = False
    for client in clients:
        try:
            act(client)
        except WitsealError as error:
            complain(error)
            failed = True
    if failed:
        raise typer.Exit(2)


def print_result(result: Result, headline: str, as_json: bool) -> None:
    files = [{"path": each.file.path, "action": each.action, "backup": each.backup} for each in result.changes]
    if as_json:
        print_json({"client": result.client.name, "mode": result.mode, "files": files, "notes": result.notes})
        return
    lines = [f"{result.client.title}: {headline}"]
    for file in files:
        lines.append(f"  {file['action']:<10}{file['path']}")
        lines += [f"  {'backup':<10}{file['backup']}"] if file["backup"] else []
    lines += [f"  {'note':<10}{note}" for note in result.notes]
    print(*map(printable, lines), sep="\n", flush=True)
