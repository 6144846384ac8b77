"""The `fleet` commands of whoever runs the collectors. Each imports what needs the `fleet` extra when it runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.filesize import decimal

from witseal.audit.times import milliseconds, show_time
from witseal.cli.common import AsJson, group, print_json, print_table
from witseal.cli.stderr import complain
from witseal.durations import parse_duration
from witseal.errors import InputError
from witseal.plurals import count
from witseal.settings import variables

if TYPE_CHECKING:
    from sqlalchemy import Connection

app = typer.Typer()
viewer_commands = group(app, "viewers", "Give each viewer of the dashboard a token, which can be revoked.")

Database = Annotated[
    str,
    typer.Option(
        metavar="URL", envvar=variables.DATABASE, help="The database, such as postgresql://witseal@db.internal/witseal."
    ),
]
Machine = Annotated[str, typer.Argument(metavar="MACHINE", help="The machine's name, or its first key.")]
Viewer = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is.")]
_MOST_INCIDENTS = 2**31 - 1
_WHAT_STAYS = "The events stay. So do the machines' own copies, and backups and exports made earlier."


@contextmanager
def _transaction(url: str, *, writes: bool = False) -> Iterator["Connection"]:
    from witseal.fleet import database

    with database.opened(url) as engine, (database.writing if writes else database.reading)(engine) as db:
        yield db


@app.command("machines")
def list_machines(
    database: Database,
    everything: Annotated[
        bool, typer.Option("--all", help="Also those that finished or were revoked long ago.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the machines, with the state of each and when it was last heard from.

    Example: witseal fleet machines --database postgresql://auditor@db.internal/witseal
    """
    with _transaction(database) as db:
        from witseal.fleet import roster

        found = roster.listed(db, roster.IS_CURRENT | everything)
        gone = 0 if everything else roster.count(db, ~roster.IS_CURRENT)
        columns = ("name", "state", "seen_at", "chains", "events", "incidents", "first_key", "stored", "attention")
        entries = found if as_json else map(_with_remarks, found)
        _list(entries, columns, as_json, "no machine is in service" if gone else "no machine has enrolled")
    if gone:
        complain(f"--all adds {count(gone, 'finished or revoked machine')}")


def _with_remarks(machine: Mapping[str, Any]) -> dict[str, Any]:
    attention = [*machine["open_incidents"], *(["rate"] if machine["held_back"] == "rate" else [])]
    return {**machine, "stored": decimal(machine["stored_bytes"]), "attention": ", ".join(attention)}


@app.command()
def revoke(machine: Machine, database: Database) -> None:
    """Refuse all further requests of a machine, for good. Its evidence stays.

    Example: witseal fleet revoke ada-laptop --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database, writes=True) as db:
        from witseal.fleet import roster

        revoked = roster.revoke(db, machine)
    print(f"revoked {revoked.name}; if it has the enrollment token, change that too")


@app.command()
def retire(machine: Machine, database: Database) -> None:
    """Say that a machine is gone, so that its silence is no incident. Its evidence stays.

    Example: witseal fleet retire ci-4711 --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database, writes=True) as db:
        from witseal.fleet import roster

        retired = roster.retire(db, machine)
    print(f"retired {retired.name}; it is active again if it pushes")


@app.command()
def limit(
    machine: Machine,
    size: Annotated[str, typer.Argument(metavar="SIZE", help="Such as 50GB, or `default` for --max-size again.")],
    database: Database,
) -> None:
    """Give one machine its own limit on the evidence that is stored for it.

    Example: witseal fleet limit ada-laptop 50GB --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database, writes=True) as db:
        from witseal.fleet import limits, roster

        max_bytes = None if size == "default" else limits.parse_size(size, "SIZE")
        found = roster.set_limit(db, machine, max_bytes)
    most = "the collector's --max-size" if max_bytes is None else decimal(max_bytes)
    print(f"the limit of {found.name} is {most}, and {decimal(found.stored_bytes)} of it is held")


@app.command("incidents")
def list_incidents(
    database: Database,
    number: Annotated[
        int | None,
        typer.Argument(metavar="[ID]", min=1, max=_MOST_INCIDENTS, help="Print this incident's evidence, as JSON."),
    ] = None,
    machine: Annotated[str | None, typer.Option(metavar="NAME", help="Only this machine's.")] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that are not resolved.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the forks, rollbacks, damaged chains, silences and full machines that the collectors have seen.

    Example: witseal fleet incidents --database postgresql://auditor@db.internal/witseal
    """
    with _transaction(database) as db:
        from witseal.fleet import incidents, machines

        if number is not None:
            print_json(incidents.with_evidence(db, number), indent=None if as_json else 2)
            return
        found = incidents.listed(db, None if machine is None else machines.named(db, machine).id, only_open=only_open)
        entries = (
            found if as_json else ({**each, "state": "resolved" if each["resolved_at"] else "open"} for each in found)
        )
        _list(entries, ("id", "time", "machine", "kind", "state", "reason"), as_json, "no incidents")


@app.command()
def resolve(
    number: Annotated[int, typer.Argument(metavar="ID", min=1, max=_MOST_INCIDENTS, help="The incident's number.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What you found, for the record.")],
    database: Database,
) -> None:
    """Close a fork, a rollback or a damaged chain that you have looked into. Its evidence stays.

    Example: witseal fleet resolve 7 --reason 'restored from a backup' --database postgresql://witseal@db.internal/witseal
    """
    if not reason.strip():
        raise InputError("--reason is empty: say what you found")
    with _transaction(database, writes=True) as db:
        from witseal.fleet import incidents

        resolved = incidents.resolve(db, number, reason.strip())
    print(f"resolved the {resolved['kind']} of {resolved['machine']}")


@app.command()
def purge(
    context: typer.Context,
    database: Database,
    machine: Annotated[str | None, typer.Option(metavar="NAME", help="Only this machine's.")] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="DURATION", help="What arrived longer ago than this, such as 90d.")
    ] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(metavar="SEQ|ID", help="With --machine: this event's action. It may be repeated."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="With --machine: all of its content.")] = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. It is shown in place of the content.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove pushed output, prompts and diffs from the collector for good. The chains stay VALID.

    Example: witseal fleet purge --older-than 90d --database postgresql://witseal@db.internal/witseal
    """
    if (older_than is not None) + bool(event) + everything != 1:
        raise InputError("give one of --older-than, --event and --all")
    if machine is None and older_than is None:
        raise InputError("--event and --all need --machine")
    if (segment := context.obj.segment) is not None and not event:
        raise InputError("--segment only says which chain an --event is of: content is purged in every segment")
    age = None if older_than is None else parse_duration(older_than, "--older-than")
    from witseal.fleet import database as storage  # First, since it says how to install the extra if that is missing.

    # isort: split
    from witseal.fleet import contents

    with storage.opened(database) as engine:
        hashes = contents.hashes_of_actions(engine, machine, segment, event) if machine is not None and event else None
        choice, removed = contents.ContentChoice(machine, age, hashes), contents.Removed()
        for step in [contents.measure(engine, choice)] if dry_run else contents.purge(engine, choice, reason):
            removed.add(step)
    if as_json:
        print_json({**vars(removed), "dry_run": dry_run, "note": _WHAT_STAYS})
    else:
        done = "would purge" if dry_run else "purged"
        print(f"{done} {count(removed.blobs, 'blob')}, {decimal(removed.bytes)}", _WHAT_STAYS, sep="\n")


@viewer_commands.command("add")
def add_viewer(name: Viewer, database: Database) -> None:
    """Print a new token for the dashboard. It cannot be shown again.

    Example: witseal fleet viewers add grace --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database, writes=True) as db:
        from witseal.fleet import viewers

        token = viewers.add(db, name)
    print(token, flush=True)
    complain(f"{name} opens the dashboard with /?token= and this token, which is not stored")


@viewer_commands.command("list")
def list_viewers(database: Database, as_json: AsJson = False) -> None:
    """List the viewers, with when each last used the dashboard.

    Example: witseal fleet viewers list --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database) as db:
        from witseal.fleet import viewers

        _list(viewers.listed(db), ("name", "state", "added_at", "used_at"), as_json, "no viewer has been added")


@viewer_commands.command("revoke")
def revoke_viewer(name: Viewer, database: Database) -> None:
    """End a viewer's token at once, also in the browsers where it is in use.

    Example: witseal fleet viewers revoke grace --database postgresql://witseal@db.internal/witseal
    """
    with _transaction(database, writes=True) as db:
        from witseal.fleet import viewers

        viewers.revoke(db, name)
    print(f"revoked the token of {name}")


def _list(entries: Iterable[Mapping[str, Any]], columns: Sequence[str], as_json: bool, if_none: str) -> None:
    def cell(entry: Mapping[str, Any], column: str) -> object:
        if column == "time" or column.endswith("_at"):
            return show_time(milliseconds(entry[column])) if entry[column] else "never"
        return entry[column]

    if as_json:
        for entry in entries:
            print_json(entry)
    elif rows := [[cell(entry, column) for column in columns] for entry in entries]:
        print_table([column.upper().replace("_", " ") for column in columns], rows)
    else:
        complain(if_none)
