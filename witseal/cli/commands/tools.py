"""`witseal tools`."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from witseal.audit.records import RISKS
from witseal.audit.tool_changes import changes_in
from witseal.cli.common import AsJson, Lockfile, group, one_of, print_fields, print_json, print_table, settings_of
from witseal.cli.contract_report import finding_as_text
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.plurals import count
from witseal.printable import clip, printable
from witseal.recorder.agent_check import require_a_person
from witseal.settings.settings import Settings
from witseal.store.lockfile import APPROVED, BLOCKED, Definition
from witseal.store.stops import KILLED, QUARANTINED
from witseal.tools.breakers import CLOSED
from witseal.tools.pins import PENDING
from witseal.tools.registry import Registry, Standing, named, only_one

if TYPE_CHECKING:
    from witseal.tools.inspection import ToolWarning

app = typer.Typer()
tools = group(app, "tools", "Approve, block and stop the tools behind a proxy.")

_NAME_HELP = "TOOL or SERVER/TOOL."
Name = Annotated[str, typer.Argument(metavar="NAME", help=_NAME_HELP)]
Server = Annotated[str | None, typer.Option(metavar="NAME", help="Only the tools of this server.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. The agent is told, and it is on record.")]

_SHORTEST_HASH = 8
_SHOWN_HASH = 12
_SHOWN_DESCRIPTION = 100


@tools.command("list")
def list_tools(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this tool's whole definition.")] = None,
    server: Server = None,
    show_values: Annotated[
        bool, typer.Option("--show-values", help="Show the arguments that a change breaks.")
    ] = False,
    lockfile: Lockfile = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that a proxy has seen, and how each changed tool differs from what was approved.

    Example: witseal tools list
    """
    settings = settings_of(context)
    registry = Registry(settings, lockfile)
    standings = _standings(registry, server)
    if lockfile and not os.path.exists(registry.pins.path):
        complain(f"there is no lockfile at {registry.pins.path} yet, so nothing is approved in it")
    shown = [standings[each] for each in (standings if name is None else named(name, standings))]
    changes = changes_in(settings, shown, show_values=show_values)
    warnings = registry.warnings(shown)
    if as_json:
        for each in shown:
            more = {"change": changes.get(each.name), "warnings": list(map(asdict, warnings.get(each.name, ())))}
            print_json({**each.as_json(), "definition": each.definition, **more})
        return
    if not shown:
        complain("no tool has been seen yet: a tool appears here once a client has listed it through `witseal proxy`")
    elif name is None:
        print_table(("TOOL", "STATE", "RISK", "BREAKER", "DESCRIPTION"), map(_row, shown))
    for each in shown:
        if name is not None:
            _show_whole(each)
        elif each.status.fault:
            print(printable(f"\n{each.name}: {each.status.fault}", keep="\n"))
        if each.name in warnings:
            print("", *_warning_lines(each.name, warnings), sep="\n")
        _show_change(changes.get(each.name))


@tools.command()
def approve(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help=_NAME_HELP)] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Approve all pending and changed tools, but no blocked ones.")
    ] = False,
    up_to: Annotated[
        str | None, one_of(RISKS, metavar="C0..C4", help="Approve the new tools whose risk class is at most this.")
    ] = None,
    server: Server = None,
    expected: Annotated[
        str | None, typer.Option("--hash", metavar="HASH", help="Only if the definition is still the one you read.")
    ] = None,
    lockfile: Lockfile = None,
) -> None:
    """Sign a tool's whole definition into the lockfile, so that gate mode lists it and lets it be called.

    --all and --up-to pass over a tool that `witseal tools list` warns of. Read it, and approve it by name.

    Example: witseal tools approve --up-to C1
    """
    if bool(names) + every + (up_to is not None) != 1:
        raise InputError("give either the names of tools, or --all, or --up-to CLASS")
    if up_to is not None and up_to.upper() not in RISKS:
        raise InputError(f"--up-to is {up_to!r}; use one of {', '.join(RISKS)}")
    if expected is not None and (len(names or ()) != 1 or len(expected) < _SHORTEST_HASH):
        raise InputError(f"--hash goes with one name, and has at least {_SHORTEST_HASH} digits")
    settings = settings_of(context)
    require_a_person(settings.data_dir, "approve a tool")
    registry = Registry(settings, lockfile)
    standings = _standings(registry, server)
    if not standings:
        raise InputError("no tool has been seen yet: let a client list the tools through `witseal proxy` first")
    waiting = [each for each in standings.values() if each.is_listed and each.status.state not in (APPROVED, BLOCKED)]
    if names:
        chosen = [standings[only_one(name, standings)] for name in dict.fromkeys(names)]
    elif up_to:
        chosen = [each for each in waiting if each.status.state == PENDING and each.risk[0] <= up_to.upper()]
    else:
        chosen = waiting
    if expected and not (chosen[0].definition_hash or "").startswith(expected.lower()):
        raise InputError(f"the definition of {chosen[0].name} is now {chosen[0].definition_hash}; read it again")
    warnings = registry.warnings(chosen)
    chosen = [each for each in chosen if names or each.name not in warnings]
    _approve(settings, registry, chosen)
    for name in warnings:
        print(*([] if names else [printable(f"passed over {name}")]), *_warning_lines(name, warnings), sep="\n")
    if warnings and names:
        complain("it is approved, as you asked; `witseal tools block NAME` takes that back")
    elif warnings:
        complain("read a tool that was passed over with `witseal tools list NAME`; if it is sound, approve it by name")
    if not names and (left := [each for each in waiting if each not in chosen]):
        complain(f"{count(len(left), 'tool')} still to review: {', '.join(each.name for each in left)}")


@tools.command()
def block(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_NAME_HELP)],
    lockfile: Lockfile = None,
) -> None:
    """Keep a tool from the agent in gate mode, whatever its definition, until it is approved by name.

    Example: witseal tools block files/move_file
    """
    registry = Registry(settings_of(context), lockfile)
    standings = registry.standings()
    chosen = _definitions(standings[each] for name in names for each in named(name, standings))
    registry.block(chosen)
    _report(BLOCKED, chosen)


@tools.command()
def kill(context: typer.Context, name: Name, reason: Reason = None) -> None:
    """Refuse a tool's calls from the next one on, in witness mode too, until it is enabled.

    Example: witseal tools kill send_email --reason "it mails the wrong list"
    """
    settings = settings_of(context)
    _report(KILLED, Registry(settings).stop(name, KILLED, reason, lambda: _called_tools(settings, name)))


@tools.command()
def quarantine(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help=_NAME_HELP)] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Hide and refuse a tool in gate mode until it is enabled. With no name, list the tools that are out of service.

    Example: witseal tools quarantine files/edit_file --reason "looking into odd edits"
    """
    settings = settings_of(context)
    registry = Registry(settings)
    if name is not None:
        stopped = registry.stop(name, QUARANTINED, reason, lambda: _called_tools(settings, name))
        if not as_json:
            return _report(QUARANTINED, stopped)
    elif reason is not None:
        raise InputError("--reason goes with the name of a tool")
    unwell = [each for each in registry.standings().values() if each.health != CLOSED]
    if as_json:
        for each in unwell if name is None else filter(lambda each: each.name in stopped, unwell):
            print_json(each.as_json())
    elif unwell:
        print_table(("TOOL", "STATE", "WHY"), ((each.name, each.health, _why_unwell(each)) for each in unwell))
    else:
        complain("no tool is killed or quarantined, and every breaker is closed")
    return None


@tools.command()
def enable(context: typer.Context, name: Name) -> None:
    """Lift a kill or a quarantine, and close the tool's breaker. This approves nothing.

    Example: witseal tools enable send_email
    """
    settings = settings_of(context)
    require_a_person(settings.data_dir, "enable a tool")
    enabled = Registry(settings).enable(name)
    _report("enabled", enabled)
    if not enabled:
        complain(f"{name} was not stopped")


def _standings(registry: Registry, server: str | None) -> dict[str, Standing]:
    standings = registry.standings()
    chosen = {name: each for name, each in standings.items() if server is None or name.startswith(f"{server}/")}
    if server is not None and not chosen:
        servers = ", ".join(sorted({name.partition("/")[0] for name in standings})) or "none"
        raise InputError(f"no server is named {server!r} (seen: {servers})")
    return chosen


def _approve(settings: Settings, registry: Registry, chosen: list[Standing]) -> None:
    needed = [each for each in chosen if each.status.state != APPROVED]
    changes = changes_in(settings, needed)
    if definitions := _definitions(needed):
        registry.approve(definitions)
    for each in chosen:
        already = "" if each in needed else "already "
        print(printable(f"{already}approved {each.name} ({each.risk[0]}, {str(each.definition_hash)[:_SHOWN_HASH]})"))
        _show_change(changes.get(each.name))
    complain(f"the pins are in {registry.pins.path}" if needed else "there was nothing to approve")


def _warning_lines(name: str, warnings: "dict[str, list[ToolWarning]]") -> list[str]:
    return [printable(f"warning: {name}: {each}") for each in warnings[name]]


def _definitions(standings: Iterable[Standing]) -> dict[str, Definition]:
    found = {}
    for each in standings:
        if each.definition is None:
            raise InputError(f"no proxy has seen the definition of {each.name}; `witseal tools kill` needs none")
        found[each.name] = each.definition
    return found


def _report(done: str, names: Iterable[str]) -> None:
    for name in names:
        print(printable(f"{done} {name}"))


def _row(standing: Standing) -> tuple[str, ...]:
    words = " ".join(str((standing.definition or {}).get("description", "")).split())
    description = clip(words, _SHOWN_DESCRIPTION)
    return standing.name, _state(standing), standing.risk[0], standing.health, description


def _state(standing: Standing) -> str:
    if standing.is_listed:
        return standing.status.state
    return "unlisted" if standing.status.state == PENDING else f"{standing.status.state}, unlisted"


def _why_unwell(standing: Standing) -> str:
    if stop := standing.stop:
        return f"by {stop.by} at {stop.at}" + (f": {stop.reason}" if stop.reason else "")
    breaker = standing.breaker
    if breaker.retry_seconds:
        return f"it kept failing; it is tried again in {breaker.retry_seconds} s"
    return f"on trial, with {breaker.successes} good calls so far"


def _show_whole(standing: Standing) -> None:
    risk_class, reasons = standing.risk
    pin = standing.status.pin
    print_fields(
        (
            ("tool", standing.name),
            ("state", _state(standing)),
            ("problem", standing.status.fault),
            ("pin", pin and f"{pin.state} by {pin.by} at {pin.at}"),
            ("risk", f"{risk_class} {' '.join(reasons)}"),
            ("breaker", standing.health + ("" if standing.health == CLOSED else f", {_why_unwell(standing)}")),
            ("hash", standing.definition_hash),
        )
    )
    if standing.definition:
        print(printable(json.dumps(standing.definition, indent=2, ensure_ascii=False), keep="\n"))


def _show_change(finding: dict[str, Any] | None) -> None:
    if finding:
        print("", *finding_as_text(finding), sep="\n")


def _called_tools(settings: Settings, typed: str) -> set[str]:
    from witseal.audit.tool_calls import called_tools  # It loads slowly, and a kill should not wait for that.

    return called_tools(settings, typed)
