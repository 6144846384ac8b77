"""`--database` and `--machine`, which turn a command from the data directory to a fleet's database."""

from typing import TYPE_CHECKING, Annotated

import typer

from witseal.errors import InputError
from witseal.store.layout import check_segment_name

if TYPE_CHECKING:
    from witseal.fleet.opening import ChainChoice

Database = Annotated[str | None, typer.Option(metavar="URL", help="Read a fleet's database, not the data directory.")]
Machine = Annotated[str | None, typer.Option(metavar="NAME", help="With --database: only this machine's chains.")]


def choice_in_fleet(
    context: typer.Context, file: str | None, database: str | None, machine: str | None
) -> "ChainChoice | None":
    """The chains that the options choose in a fleet's database, or None without `--database`. Raises InputError."""
    if database is None:
        if machine is not None:
            raise InputError("--machine needs --database")
        return None
    if file is not None:
        raise InputError("give a file or --database, not both")
    from witseal.fleet.opening import ChainChoice  # It needs the `fleet` extra.

    # Only the flag chooses a segment. This machine's own settings say nothing of the others.
    segment = context.obj.segment
    return ChainChoice(database, machine, None if segment is None else check_segment_name(segment))
