"""`witseal rules`."""

import json
import re
from typing import Annotated, Any

import typer

from witseal.cli.commands.policy.workspace import InWorkspace, policy_here
from witseal.cli.common import AsJson, group, one_of, print_json, print_table, settings_of
from witseal.cli.stderr import complain
from witseal.durations import parse_duration
from witseal.errors import InputError
from witseal.policy.workspace_packs import slow_rules
from witseal.recorder.agent_check import require_a_person
from witseal.recorder.caller import plain_caller
from witseal.recorder.workspace_policy import require_workspace
from witseal.settings.settings import Settings
from witseal.store import packs, proposals, rules, workspace_file, workspace_rules
from witseal.store.layout import DataDir
from witseal.tools import proposals as tool_proposals
from witseal.tools import rulebook
from witseal.wording import printable

app = typer.Typer()
commands = group(app, "rules", "Manage rules that depend on earlier actions, such as: tests pass before git push.")

RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id, from `rules list`.")]

_KINDS = ("prerequisite", "prohibition", "parameter", "rate", "sequence", "approval", "new_host")
# The keys of a rule whose flag has another name.
_FLAGS = {
    "within_seconds": "--within",
    "window_seconds": "--per",
    "max_calls": "--max-calls",
    "minimum": "--min",
    "maximum": "--max",
    "allowed": "--allow",
    "blocked": "--block",
    "decision": "--ask",
    "known_hosts": "--known-host",
}


def _option(name: str, metavar: str, summary: str) -> Any:
    return typer.Option(name, metavar=metavar, help=summary, show_default=False)


@commands.command()
def add(
    context: typer.Context,
    kind: Annotated[str, one_of(_KINDS, "--kind", metavar="KIND", help=f"{', '.join(_KINDS)}.")],
    target: Annotated[
        list[str], _option("--target", "WHAT", "What the rule holds back. Repeat it for any of several.")
    ],
    requires: Annotated[
        list[str] | None, _option("--requires", "WHAT", "prerequisite, sequence: must pass first. One for each step.")
    ] = None,
    stale_after: Annotated[
        list[str] | None,
        _option("--stale-after", "WHAT", "What undoes a step that passed, or `never`. Default: `edits`."),
    ] = None,
    proof: Annotated[
        str | None, one_of(("passed", "exit_zero", "ran"), "--proof", help="What a step must show. Default: passed.")
    ] = None,
    after: Annotated[list[str] | None, _option("--after", "WHAT", "The rule applies only once this ran.")] = None,
    until: Annotated[list[str] | None, _option("--until", "WHAT", "prohibition: lifted when this passes.")] = None,
    within: Annotated[
        str | None, _option("--within", "DURATION", "How long a step, an --after or an approval counts, such as 30m.")
    ] = None,
    parameter: Annotated[
        str | None, _option("--parameter", "NAME", "parameter, approval: a tool's argument, or a command's option.")
    ] = None,
    allow: Annotated[
        list[str] | None, _option("--allow", "VALUE", "A value that the parameter may have. Repeatable.")
    ] = None,
    block: Annotated[
        list[str] | None, _option("--block", "VALUE", "A value that the parameter may not have. Repeatable.")
    ] = None,
    minimum: Annotated[float | None, _option("--min", "N", "The parameter's lowest value.")] = None,
    maximum: Annotated[float | None, _option("--max", "N", "The parameter's highest value.")] = None,
    pattern: Annotated[
        str | None, _option("--pattern", "REGEX", "A pattern that the parameter's value must contain.")
    ] = None,
    required: Annotated[bool, typer.Option("--required", help="The parameter may not be left out.")] = False,
    max_calls: Annotated[int | None, _option("--max-calls", "N", "rate: how often the target may run.")] = None,
    per: Annotated[
        str | None,
        _option("--per", "DURATION", "rate: the period for --max-calls, such as 1h or minute. Default: all time."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="approval: ask only once in each --scope.")] = False,
    known_host: Annotated[
        list[str] | None,
        _option(
            "--known-host", "HOST", "new_host: a host that never counts as new, such as *.example.com. Repeatable."
        ),
    ] = None,
    scope: Annotated[
        str | None,
        one_of(
            ("session", "workspace", "global"),
            "--scope",
            help="Whose history counts. Default: session; global with --per.",
        ),
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Ask a person about a violation, in place of denying it.")] = False,
    rule_id: Annotated[
        str | None, _option("--id", "ID", "What to call the rule. Default: a name made from what it does.")
    ] = None,
    reason: Annotated[str | None, _option("--reason", "TEXT", "Why the rule exists, for whoever breaks it.")] = None,
    suggestion: Annotated[
        str | None, _option("--suggestion", "TEXT", "What to do instead, for whoever breaks it.")
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Keep it without effect until `rules activate`.")] = False,
    print_only: Annotated[
        bool, typer.Option("--print", help="Show it as a pack would hold it, and add nothing.")
    ] = False,
    in_workspace: InWorkspace = False,
    as_json: AsJson = False,
) -> None:
    """Add a rule, which takes effect at once.

    \b
    WHAT is a command ("git push --force"), a tool (create_issue, github/*), one of
    tag:network, risk:C3, read:.env, write:src/*, edits and *, or several: "pytest or make test".

    Example: witseal rules add --kind prerequisite --target "git push" --requires pytest
    Example: witseal rules add --kind prohibition --target tag:network --after read:.env
    Example: witseal rules add --kind parameter --target refund --parameter amount --max 100
    Example: witseal rules add --kind rate --target send_email --max-calls 5 --per hour
    Example: witseal rules add --kind sequence --target "make deploy" --requires "make build" --requires "make test"
    Example: witseal rules add --kind approval --target "terraform apply" --once
    Example: witseal rules add --kind new_host --target tag:network --after read:customers.csv --ask
    """
    if draft and in_workspace:
        raise InputError("a draft is your own, so --draft does not go with --workspace")
    given = {
        "id": rule_id,
        "kind": kind,
        "target": _selector(target),
        "requires": requires and [_selector([step]) for step in requires],
        "stale_after": [] if stale_after == ["never"] else _selector(stale_after),
        "proof": proof,
        "after": _selector(after),
        "until": _selector(until),
        "within_seconds": _seconds(within, "--within"),
        "parameter": parameter,
        "allowed": allow,
        "blocked": block,
        "minimum": _json_number(minimum, "--min"),
        "maximum": _json_number(maximum, "--max"),
        "pattern": pattern,
        "required": required or None,
        "max_calls": max_calls,
        "window_seconds": _seconds(per, "--per"),
        "once": once or None,
        "known_hosts": known_host,
        "scope": scope,
        "decision": "require-approval" if ask else None,
        "reason": reason,
        "suggestion": suggestion,
    }
    rule = {key: value for key, value in given.items() if value is not None}
    data_dir = settings_of(context).data_dir
    try:
        warnings = rulebook.review(rule, data_dir)
    except InputError as error:
        raise InputError(_with_flags(str(error), list(given))) from None
    for warning in warnings:
        complain(f"warning: {warning}")
    name = rulebook.name_for(rule)
    if print_only:
        print_json({"id": name, **rule}, indent=None if as_json else 2)
    elif draft:
        kept = rules.propose(
            data_dir, rule, name, {"proposed_by": plain_caller(settings_of(context)).person().identifier}
        )
        _announce("drafted", rulebook.entry(kept["rule"], "draft", None), as_json)
    elif in_workspace:
        _add_to_workspace(settings_of(context), rule, name, as_json)
    else:
        require_a_person(data_dir, "add a rule")
        _announce("added", rulebook.entry(rules.add(data_dir, rule, name), "active", rules.PACK_ID), as_json)
        _ensure_a_pack(data_dir)


def _add_to_workspace(settings: Settings, rule: rules.Rule, name: str, as_json: bool) -> None:
    workspace = require_workspace(plain_caller(settings))
    require_a_person(settings.data_dir, "add a rule")
    pack, rule = workspace_rules.add(settings.data_dir, workspace, rule, name)
    _announce("added", rulebook.entry(rule, "active", pack.pack_id), as_json)
    complain(f"it is in {workspace_file.path_in(workspace)}; commit that to share it")
    if any(each.id == rule["id"] for each in slow_rules(pack)):
        complain("it could be slow, so it is run only for those who trust the file: `witseal policy trust`")
    _ensure_a_pack(settings.data_dir)


@commands.command("list")
def list_rules(context: typer.Context, as_json: AsJson = False) -> None:
    """List the rules with memory of the active packs and this workspace, and the rules and tools that were proposed.

    Example: witseal rules list
    """
    settings = settings_of(context)
    theirs = rulebook.workspace_listing(policy_here(settings))
    found = [*rulebook.listing(settings.data_dir), *theirs, *tool_proposals.waiting(settings)]
    if as_json:
        for each in found:
            print_json(each)
        return
    if not found:
        complain("there is no rule with memory; `witseal rules add --help` has examples")
    if active := [each for each in found if each["state"] == "active"]:
        rows = ((each["id"], each["rule"]["kind"], _pack_of(each), each["description"]) for each in active)
        print_table(("ID", "KIND", "PACK", "RULE"), rows)
    # Not as a table, which would cut the end off what a person is to decide on.
    for number, proposal in enumerate(each for each in found if each["state"] != "active"):
        print(*([""] if active or number else []), *map(printable, _proposal_lines(proposal)), sep="\n")


def _pack_of(entry: dict[str, Any]) -> str:
    return "(workspace)" if "standing" in entry else str(entry["pack_id"])


def _proposal_lines(proposal: dict[str, Any]) -> list[str]:
    if proposal["state"] == "broken":
        return [f"draft {proposal['id']}: {proposal['error']}"]
    origin = f"  proposed by {proposal.get('proposed_by')} at {proposal['proposed_at']}"
    if proposal["state"] == "proposed_tool":
        title = f"tool {proposal['id']} ({proposal['tool_state']}): {proposal['next']}"
        return [title, f"  reason: {proposal['reason']}", origin]
    texts = [f"  {key}: {proposal['rule'][key]}" for key in ("reason", "suggestion") if key in proposal["rule"]]
    return [f"draft {proposal['id']}: {proposal['description']}", *texts, f"{origin}; no effect until it is activated"]


@commands.command()
def activate(context: typer.Context, rule_id: RuleId, as_json: AsJson = False) -> None:
    """Put a draft into effect. Only a person can.

    Example: witseal rules activate pytest-before-git-push
    """
    data_dir = settings_of(context).data_dir
    require_a_person(data_dir, "activate a rule")
    draft = rules.find_draft(data_dir, rule_id)
    for warning in rulebook.review(draft["rule"], data_dir):
        complain(f"warning: {warning}")
    rules.activate(data_dir, draft)
    _announce("activated", rulebook.entry(draft["rule"], "active", rules.PACK_ID), as_json)
    _ensure_a_pack(data_dir)


@commands.command()
def remove(context: typer.Context, rule_id: RuleId, in_workspace: InWorkspace = False) -> None:
    """Remove a rule, or turn a proposal down. Only a person can.

    Example: witseal rules remove limit-send-email
    """
    data_dir = settings_of(context).data_dir
    require_a_person(data_dir, "remove a rule")
    if in_workspace:
        workspace_rules.remove(data_dir, require_workspace(plain_caller(settings_of(context))), rule_id)
        print(printable(f"removed the rule {rule_id} from {workspace_file.NAME}"))
        return
    policy = policy_here(settings_of(context))
    is_ours = any(each["id"] == rule_id for each in rulebook.listing(data_dir))
    if policy and policy.pack and not is_ours and any(rule.id == rule_id for rule in policy.pack.memory_rules):
        raise InputError(f"{rule_id} is a rule of this workspace; add --workspace to take it out of {policy.path}")
    removed = "proposal of" if proposals.withdraw_tool(data_dir, rule_id) else rules.remove(data_dir, rule_id)
    print(printable(f"removed the {removed} {rule_id}"))


def _announce(verb: str, entry: dict[str, Any], as_json: bool) -> None:
    print_json(entry) if as_json else print(printable(f"{verb} {entry['id']}: {entry['description']}"))


def _ensure_a_pack(data_dir: DataDir) -> None:
    if packs.add_starter_if_none(data_dir):
        complain("added the starter pack too, since no pack was active")


def _selector(given: list[str] | None) -> Any:
    choices: list[Any] = []
    for text in given or ():
        if not text.lstrip().startswith("{"):
            choices += map(str.strip, text.split(" or "))
            continue
        try:
            choices.append(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{text!r} is not a match object: {error}") from None
    return choices[0] if len(choices) == 1 else choices or None


def _seconds(text: str | None, option: str) -> int | None:
    if text is None:
        return None
    if text == "session":
        raise InputError(f"{option} is a span of time; for a whole session, leave it out")
    is_bare_unit = text in ("second", "minute", "hour", "day", "week")
    return -(-parse_duration(f"1 {text}" if is_bare_unit else text, option) // 1000)


def _json_number(number: float | None, option: str) -> float | None:
    if number is not None and not abs(number) < 2**53:
        raise InputError(f"{option} is {number}; use a number below 2^53")
    return int(number) if number is not None and number.is_integer() else number


def _with_flags(message: str, keys: list[str]) -> str:
    """Reword an error about the keys of a rule so that it names the flags which the user typed."""

    def flag(found: re.Match[str]) -> str:
        key = found[1] or found[2]
        if key not in keys:
            return found[0]
        return _FLAGS.get(key, f"--{key.replace('_', '-')}") + (": " if found[3] else "")

    return re.sub(r"`(\w+)`|^(\w+)(?:\[\d+\])*(: |\.)", flag, message, flags=re.MULTILINE)
