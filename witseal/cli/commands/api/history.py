"""`witseal api snapshots` and `rollback`."""

from typing import Annotated

import typer

from witseal.apis.snapshots import read_snapshot, snapshot_ids
from witseal.cli.commands.api.options import ApiName, manager_of, say
from witseal.cli.common import AsJson, Lockfile, print_json, print_table
from witseal.cli.stderr import complain
from witseal.plurals import count
from witseal.recorder.agent_check import require_a_person
from witseal.store.lockfile import APPROVED

app = typer.Typer()


@app.command()
def snapshots(context: typer.Context, name: ApiName = None, as_json: AsJson = False) -> None:
    """List the snapshots of an API. One is taken before every change.

    Example: witseal api snapshots petstore
    """
    store = manager_of(context).store
    found = [read_snapshot(store, each).summary() for each in snapshot_ids(store, store.choose(name))]
    if as_json:
        for each in found:
            print_json(each)
    elif found:
        keys = ("id", "at", "tools", "pinned", "before", "version")
        print_table(
            ("ID", "TAKEN", "TOOLS", "PINNED", "THEN", "VERSION"), ([each[key] for key in keys] for each in found)
        )
    else:
        complain("there is no snapshot: the API has not changed since it was imported")


@app.command()
def rollback(
    context: typer.Context,
    snapshot: Annotated[str, typer.Argument(metavar="ID", help="The snapshot's name, from `api snapshots`.")],
    lockfile: Lockfile = None,
) -> None:
    """Restore an API's tools and their approvals as a snapshot has them. Blocks and kills stay.

    Example: witseal api rollback petstore@1
    """
    manager = manager_of(context, lockfile)
    require_a_person(manager.settings.data_dir, "roll an API back")
    api, undo = manager.roll_back(snapshot)
    approved = sum(manager.status(api, tool).state == APPROVED for tool in api.tools)
    say(f"restored {api.name}: {count(len(api.tools), 'tool')}, {approved:,} approved")
    if undo:
        say(f"`witseal api rollback {undo}` undoes that")
