"""`witseal policy add|lint|list|remove`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from witseal.cli.commands.policy import workspace
from witseal.cli.common import AsJson, print_json, print_table, settings_of
from witseal.cli.stderr import complain
from witseal.errors import InputError, PolicyError
from witseal.plurals import count
from witseal.policy import lint as linting
from witseal.policy.lint import Problem
from witseal.policy.parsing import parse_pack
from witseal.policy.schema import Pack
from witseal.policy.strangers_text import clipped
from witseal.recorder.judging import ADD_A_PACK
from witseal.recorder.workspace_policy import WorkspacePolicy, summary
from witseal.store import packs, shipped_packs
from witseal.store.layout import DataDir
from witseal.wording import printable

PackName = Annotated[str, typer.Argument(metavar="PACK", help="A pack's file, or the name of one that ships.")]


def add(
    context: typer.Context,
    pack: PackName,
    unsafe_ignore_lint: Annotated[
        bool, typer.Option("--unsafe-ignore-lint", help="Add it even if an example fails or a pattern can hang.")
    ] = False,
    in_workspace: workspace.InWorkspace = False,
    replaces: Annotated[
        bool, typer.Option("--replace", help="Overwrite your edits to a shipped pack, or the workspace's policy.")
    ] = False,
) -> None:
    """Lint a pack and make it active.

    It takes the place of any pack with its id, which upgrades an older copy of one that ships.
    The packs that ship are starter, strict, read-only, no-network and confined.

    Example: witseal policy add starter
    """
    data_dir, path = settings_of(context).data_dir, packs.find_pack_file(pack)
    raw = packs.read_pack_file(path)
    new = parse_pack(raw, path)[0]
    problems = linting.lint_workspace_pack(new, is_trusted=True) if in_workspace else linting.lint(new)
    for problem in problems:
        complain(_describe_problem(pack, problem))
    if not unsafe_ignore_lint and any(problem.level == "error" for problem in problems):
        complain(f"{pack} was not added; fix it, or add it as it is with --unsafe-ignore-lint")
        raise typer.Exit(1)
    if in_workspace:
        workspace.add_to_workspace(settings_of(context), raw, path, replaces=replaces)
        return
    older = _older_copy(data_dir, pack, replaces=replaces) if pack in packs.shipped_files() else None
    added = packs.add_pack(data_dir, raw, path)
    rules = count(len(added.rules) + len(added.memory_rules), "rule")
    done = f"upgraded {added.pack_id} {older.version} to" if older else f"added {added.pack_id}"
    print(f"{done} {added.version}: {rules}, default {added.default}")
    if others := [each for each in map(_describe, packs.pack_files(data_dir)) if each.get("pack_id") != added.pack_id]:
        if names := [each["pack_id"] for each in others if "error" not in each]:
            complain(f"also active: {', '.join(names)}; a matching rule in any pack comes before every default")
        _complain_of_broken(others)


def _older_copy(data_dir: DataDir, name: str, *, replaces: bool) -> Pack | None:
    """The unedited copy that a shipped pack is about to upgrade. Raises InputError rather than lose a user's edits."""
    older, own_file = None, f"{data_dir.packs()}/{name}.json"
    # A file that no longer parses may be an edit with a typo in it.
    edited = [own_file] if own_file in packs.pack_files(data_dir) and "error" in _describe(own_file) else []
    for path in packs.with_id(data_dir, name):
        if (copy := shipped_packs.as_copy(path, packs.read_pack(path))) and copy.is_edited:
            edited.append(path)
        elif copy:
            older = copy.active
    if edited and not replaces:
        raise InputError(
            f"{edited[0]} is not the {name} of this release or an earlier one, so it may hold your edits. "
            "Move those to a pack with another id, and then add --replace to write over it."
        )
    return older


def _complain_of_broken(described: list[dict[str, Any]]) -> bool:
    errors = [each["error"] for each in described if "error" in each]
    if errors:
        complain("\n".join([*errors, "gate mode denies everything until this is fixed or removed"]))
    return bool(errors)


def lint(
    context: typer.Context,
    pack: Annotated[
        str,
        typer.Argument(
            metavar="[PACK]",
            help="A pack's file, or the name of one that ships. Default: the workspace's.",
            show_default=False,
        ),
    ] = workspace.NAME,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one problem a line.")] = False,
) -> None:
    """Find the mistakes in a pack.

    This runs its examples, and finds rules that can never match and patterns that can take exponential time.

    The exit code is 0 if there is no error, 1 if there is, and 2 if the file is not a valid pack.

    Example: witseal policy lint my-pack.json
    """
    if (policy := workspace.named_policy(settings_of(context), pack)) and policy.pack:
        read, problems = policy.pack, linting.lint_workspace_pack(policy.pack, is_trusted=policy.is_trusted)
    else:
        read = packs.read_pack(packs.find_pack_file(pack))
        problems = linting.lint(read)
    errors = sum(problem.level == "error" for problem in problems)
    for problem in problems:
        print_json(asdict(problem)) if as_json else print(_describe_problem(pack, problem))
    if not as_json:
        examples = sum(len(rule.should_match) + len(rule.should_not_match) for rule in read.rules)
        counts = {
            "rule": len(read.rules) + len(read.memory_rules),
            "example": examples,
            "error": errors,
            "warning": len(problems) - errors,
        }
        print(f"{read.pack_id} {read.version}: {', '.join(count(number, noun) for noun, number in counts.items())}")
    raise typer.Exit(1 if errors or (strict and problems) else 0)


def _describe_problem(origin: str, problem: Problem) -> str:
    return printable(f"{origin}: rule {problem.rule_id!r}: {problem.level}: {problem.message}")


def list_packs(context: typer.Context, as_json: AsJson = False) -> None:
    """List the active packs, and this workspace's.

    The exit code is 1 if one is broken, which makes gate mode deny everything.

    Example: witseal policy list
    """
    settings = settings_of(context)
    found = [_describe(path) for path in packs.pack_files(settings.data_dir)]
    if policy := workspace.policy_here(settings):
        found.append(_describe_policy(policy))
    sound = [_as_row(each) for each in found if "pack_id" in each]
    if as_json:
        for each in found:
            print_json(each)
    else:
        if sound:
            print_table(("PACK", "VERSION", "RULES", "DEFAULT", "DESCRIPTION"), sound)
        if policy and not policy.error:
            print(printable(f"{policy.path}: {summary(policy, settings.data_dir)}"))
        if all(each.get("state", "trusted") != "trusted" for each in found):
            complain(f"no pack is active; {ADD_A_PACK}")
    if _complain_of_broken(found):
        raise typer.Exit(1)


def _as_row(listed: dict[str, Any]) -> list[object]:
    name, about = listed["pack_id"], listed["description"]
    if "state" in listed:
        name, about = f"{name} (workspace, {listed['state']})", clipped(about)
    return [name, listed["version"], listed["rules"], listed["default_decision"], about]


def _describe_policy(policy: WorkspacePolicy) -> dict[str, Any]:
    about = {"error": policy.error} if policy.error else _about(policy.pack) if policy.pack else {}
    return {**workspace.listing(policy), **about}


def _describe(path: str) -> dict[str, Any]:
    try:
        return {"path": path, **_about(packs.read_pack(path))}
    except PolicyError as error:
        return {"path": path, "error": str(error)}


def _about(pack: Pack) -> dict[str, Any]:
    return {
        "pack_id": pack.pack_id,
        "version": pack.version,
        "content_hash": pack.content_hash,
        "rules": len(pack.rules) + len(pack.memory_rules),
        "default_decision": pack.default,
        **({"adds_only": True} if pack.adds_only else {}),
        "description": pack.description,
    }


def remove(
    context: typer.Context,
    pack_id: Annotated[str, typer.Argument(metavar="ID", help="The pack's id, from `policy list`.")],
) -> None:
    """Stop using a pack. If it ever decided, a copy stays with the evidence.

    Example: witseal policy remove starter
    """
    data_dir = settings_of(context).data_dir
    packs.remove_pack(data_dir, pack_id)
    print(printable(f"removed {pack_id}"))
    if all(each.get("adds_only") for each in map(_describe, packs.pack_files(data_dir))):
        complain("no pack is left, so gate mode denies everything")
