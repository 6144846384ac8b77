"""`witseal policy simulate|suggest`."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Annotated, Any, TypeVar

import typer

from witseal.audit.closed_chains import reference_to
from witseal.audit.held_out import Suggestion, history_of, suggest_and_try
from witseal.audit.simulate import Simulation
from witseal.audit.sources import open_source
from witseal.cli.commands.policy import workspace
from witseal.cli.common import AsJson, FromFile, print_json, print_table, settings_of, shown_command
from witseal.cli.filters import mention_gaps
from witseal.cli.output import Out, check_out, output_file
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.errors import InputError, PolicyError
from witseal.plurals import count
from witseal.policy.pack_text import lay_out
from witseal.policy.parsing import parse_pack
from witseal.policy.schema import Pack
from witseal.policy.suggest import Suggester, rules_to_review
from witseal.settings.settings import Settings
from witseal.store import packs
from witseal.store.layout import DEFAULT_SEGMENT, IMPORTED_SEGMENT
from witseal.wording import printable

Item = TypeVar("Item")

OnlyAgent = Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's actions.")]
OnlySession = Annotated[str | None, typer.Option(metavar="ID", help="Only this session's actions.")]

_TABLE_ROWS = 40


def _at_least_one(
    actions: Iterator[Item], agent: str | None, session: str | None, only_in: str | None = None
) -> Iterator[Item]:
    if (first := next(actions, None)) is not None:
        return chain([first], actions)
    if only_in and agent is None and session is None:
        raise InputError(f"no action is recorded in {only_in}")
    if agent is not None or session is not None:
        raise InputError("no recorded action has that agent or session; `witseal events list --json` has both")
    raise InputError("no action is recorded; record some with `witseal exec --mode witness -- CMD`")


def simulate(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PACK...]",
            help="Files, or names of packs that ship. They decide together. Default: the workspace's policy.",
            show_default=False,
        ),
    ] = None,
    agent: OnlyAgent = None,
    session: OnlySession = None,
    from_file: FromFile = None,
    each: Annotated[bool, typer.Option("--each", help="Print a line for every action, not a summary.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try a pack on the recorded actions.

    This shows what it would have decided, and what changes. Nothing is run.

    Example: witseal policy simulate strict --agent claude-code
    """
    settings = settings_of(context)
    tried, only_in = _packs_to_try(context, names or [workspace.NAME])
    with progress_bar("Simulating", prints=each) as progress, open_source(settings, from_file, progress) as source:
        simulation = Simulation(tried, source, settings.data_dir, only_in)
        for result in _at_least_one(simulation.results(agent, session), agent, session, only_in):
            if each:
                print_json(result) if as_json else print(printable(_describe_result(result)))
        gaps = source.gaps()
    mention_gaps(gaps)
    if not each:
        print_json(simulation.report()) if as_json else _print_report(simulation.report())


def _packs_to_try(context: typer.Context, names: list[str]) -> tuple[list[Pack], str | None]:
    """Also the workspace, if its policy is one of them. Named alone, that decides beside the active packs."""
    settings = settings_of(context)
    policies = {name: workspace.named_policy(settings, name) for name in names}
    tried = [packs.read_pack(_find_pack(context, name)) for name in names if not policies[name]]
    if policy := next(filter(None, policies.values()), None):
        return [*(tried or packs.read_packs(settings.data_dir)), *policy.deciding()], policy.workspace
    return tried, None


def _find_pack(context: typer.Context, name: str) -> str:
    """The path of the pack that `name` stands for. It may be the id of an active pack, such as `rules`."""
    active = os.path.join(settings_of(context).data_dir.packs(), f"{name}.json")
    try:
        return packs.find_pack_file(name)
    except PolicyError:
        if os.path.isfile(active):
            return active
        raise


def _reference(result: dict[str, Any]) -> str:
    return reference_to(result.get("segment", ""), result["sequence"])


def _rule_name(result: dict[str, Any]) -> str:
    return str(result["matched_rule"]["rule_id"]) if result["matched_rule"] else "(default)"


def _describe_result(result: dict[str, Any]) -> str:
    was = "" if result["recorded"] == result["decision"] else f", was {result['recorded']}"
    doubt = ", uncertain" if result["uncertain"] else ""
    verdict = f"{result['decision']} by {_rule_name(result).strip('()')}{was}{doubt}"
    return f"{_reference(result)}  {result['risk_class']}  {verdict}: {shown_command(result['action'])}"


def _print_report(report: dict[str, Any]) -> None:
    decisions = ", ".join(f"{number:,} {decision}" for decision, number in report["decisions"].items())
    print(f"{count(report['actions'], 'action')}: {decisions}")
    print(f"{report['changed']:,} would change" if report["changed"] else "nothing would change")
    if report["uncertain"]:
        lacking = "text that was redacted or purged, or to know whether work was unsaved at the time"
        print(f"{report['uncertain']:,} uncertain: a rule needs {lacking}")
    if report["changes"]:
        print()
        rows = (
            (e["count"], e["recorded"], e["decision"], _rule_name(e), _reference(e["first"]), e["first"]["part"])
            for e in report["changes"][:_TABLE_ROWS]
        )
        print_table(("COUNT", "WAS", "WOULD BE", "RULE", "SEQ", "SUCH AS"), rows)
    if len(report["changes"]) > _TABLE_ROWS:
        print(f"and {len(report['changes']) - _TABLE_ROWS:,} more kinds of change; --json or --each shows them")


def _holds_other_than(path: str, content: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(content) + 1) not in (b"", content)


def suggest(
    context: typer.Context,
    agent: OnlyAgent = None,
    session: OnlySession = None,
    from_file: FromFile = None,
    pack_id: Annotated[str, typer.Option(metavar="ID", help="What to call the pack.")] = "suggested",
    out: Out = None,
    replaces: Annotated[bool, typer.Option("--replace", help="Overwrite --out if it holds something else.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the pack on one line.")] = False,
) -> None:
    """Write a pack from the recorded actions.

    It allows what only reads and the kinds of action that were seen, and asks about the rest. It is not made active.

    Example: witseal policy suggest --out my-pack.json
    """
    starter = packs.read_pack(packs.find_pack_file("starter")).document
    parse_pack(json.dumps(Suggester(starter).pack(pack_id)).encode(), "--pack-id")
    settings = settings_of(context)
    check_out(settings, out, from_file)
    # What was imported is the older history, unless one chain or file was asked for.
    has_import = os.path.exists(settings.data_dir.chain(IMPORTED_SEGMENT)) and settings.segment == DEFAULT_SEGMENT
    has_import = has_import and not (from_file or context.obj.segment)
    imported = [Settings(settings.data_dir.root, IMPORTED_SEGMENT)] if has_import else []
    with progress_bar("Reading") as progress, ExitStack() as stack:
        sources = [stack.enter_context(open_source(each, from_file, progress)) for each in (*imported, settings)]
        history = partial(history_of, sources, settings.data_dir, agent, session)
        suggestion = suggest_and_try(lambda: _at_least_one(history(), agent, session), starter, pack_id)
        gaps = [gap for source in sources for gap in source.gaps()]
    mention_gaps(gaps)
    text = json.dumps(suggestion.pack) if as_json else lay_out(suggestion.pack)
    if len(text) >= packs.MAX_PACK_BYTES:
        raise InputError("this history needs a pack that is too large to add; narrow it with --agent or --session")
    written = f"{text}\n".encode()
    if out and out != "-" and not replaces and _holds_other_than(out, written):
        raise InputError(f"{out} is already there, and you may have edited it; give another name, or --replace")
    with output_file(out) as file:
        file.write(written)
        file.flush()
    for line in _about(suggestion):
        complain(line)


def _about(suggestion: Suggestion) -> Iterator[str]:
    imported = f", {suggestion.imported:,} of them imported" if suggestion.imported else ""
    yield f"{count(len(suggestion.pack['rules']), 'rule')} from {count(suggestion.actions, 'action')}{imported}"
    if tried := (later := suggestion.held_out).total():
        yield (
            f"learnt on the first {suggestion.actions - tried:,} alone, it lets through "
            f"{later['allow'] * 1000 // tried / 10:g}% of the other {tried:,}, "
            f"asks about {later['require-approval']:,} and denies {later['deny']:,}"
        )
    else:
        yield "that is too few to hold any back and try it on them"
    if stopped := suggestion.was_stopped:
        yield f"now allowed: {count(stopped, 'action')} that the policy of the time denied or asked about"
    if risky := rules_to_review(suggestion.pack):
        yield f"read these rules first, since they allow a C3 or what WitSeal does not understand: {', '.join(risky)}"
