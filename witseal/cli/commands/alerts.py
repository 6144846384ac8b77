"""`witseal alerts`."""

from typing import Annotated

import typer

from witseal.alerts.dispatch import AlertState, dispatch
from witseal.alerts.messages import destinations_in
from witseal.alerts.outbox import Outbox
from witseal.alerts.rules import message
from witseal.cli.common import AsJson, group, print_json, print_table, settings_of
from witseal.errors import InputError
from witseal.settings.settings import Settings
from witseal.store.clock import new_id
from witseal.validation import nearest

app = typer.Typer()
alerts = group(app, "alerts", "Try out the alerts of config.toml, and see whether they get through.")


@alerts.command("list")
def list_alerts(context: typer.Context, as_json: AsJson = False) -> None:
    """List where each alert goes, with how many were delivered, wait or were dropped.

    Example: witseal alerts list
    """

    _show([outbox for outbox, _ in AlertState(_with_alerts(context)).routes], as_json)


@alerts.command()
def send(context: typer.Context, as_json: AsJson = False) -> None:
    """Deliver now what the background worker would, as at the end of a CI job. Exits with 1 if any still waits.

    Example: witseal alerts send
    """

    outboxes = dispatch(_with_alerts(context), at_once=True)
    _show(outboxes, as_json)
    raise typer.Exit(int(any(outbox.waiting for outbox in outboxes)))


@alerts.command("test")
def try_out(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this alert. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a test message to each address. Exits with 1 if one does not arrive.

    Example: witseal alerts test blocked
    """

    tables = {table.name: table for table in _with_alerts(context).config.alerts}
    if name is not None and name not in tables:
        raise InputError(f"there is no alert {name!r}; {nearest(name, tables)}")
    tried = []
    for alert in tables if name is None else [name]:
        for destination in destinations_in(tables[alert]):
            outbox = Outbox(alert, str(destination), "", [message(alert, "test", new_id("test"), ["a test"], [])])
            outbox.send_first(destination)
            outbox.dropped, outbox.waiting = 1 - outbox.delivered, []
            tried.append(outbox)
    _show(tried, as_json)
    raise typer.Exit(int(any(outbox.problem for outbox in tried)))


def _with_alerts(context: typer.Context) -> Settings:
    settings = settings_of(context)
    if not settings.config.alerts:
        raise InputError(
            f"there is no [[alerts]] table in {settings.data_dir.config()}; `witseal init` writes an example"
        )
    return settings


def _show(outboxes: list[Outbox], as_json: bool) -> None:
    keys = ("alert", "destination", "delivered", "waiting", "dropped", "problem")
    rows = [(each.alert, each.name, each.delivered, len(each.waiting), each.dropped, each.problem) for each in outboxes]
    if as_json:
        for row in rows:
            print_json(dict(zip(keys, row, strict=True)))
    else:
        print_table([key.upper() for key in keys], ((*row[:-1], row[-1] or "") for row in rows))
