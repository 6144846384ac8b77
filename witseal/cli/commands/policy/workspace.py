"""`witseal policy trust|untrust`, and what the other commands do with the workspace's policy."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import typer

from witseal.cli.common import settings_of
from witseal.cli.interaction import can_ask, is_confirmed
from witseal.cli.stderr import complain, tell
from witseal.errors import InputError, PolicyError
from witseal.policy.pack_changes import terms_of
from witseal.policy.schema import Pack
from witseal.policy.workspace_packs import slow_rules
from witseal.recorder.agent_check import require_a_person
from witseal.recorder.caller import plain_caller
from witseal.recorder.workspace_policy import WorkspacePolicy, policy_of, require_workspace, summary, workspace_of
from witseal.settings.settings import Settings
from witseal.store import packs, workspace_file, workspace_trust
from witseal.wording import printable

NAME = "workspace"  # What a command takes in place of the file's path.

InWorkspace = Annotated[
    bool, typer.Option("--workspace", help=f"In this workspace's {workspace_file.NAME}, which a team shares.")
]


def policy_here(settings: Settings) -> WorkspacePolicy | None:
    return policy_of(settings.data_dir, workspace_of(plain_caller(settings)))


def named_policy(settings: Settings, name: str) -> WorkspacePolicy | None:
    """The workspace's policy, if that is what PACK names. Raises InputError if it is missing or broken."""
    workspace = workspace_of(plain_caller(settings))
    if name != NAME and not (workspace and os.path.abspath(name) == workspace_file.path_in(workspace)):
        return None
    policy = policy_of(settings.data_dir, workspace := require_workspace(plain_caller(settings)))
    if policy and policy.error:
        raise PolicyError(policy.error)
    if policy is None or policy.pack is None:
        raise InputError(_no_policy(workspace))
    return policy


def named_packs(settings: Settings, name: str) -> list[Pack]:
    """What PACK names. The workspace's policy decides as it would for a real action, trusted or not."""
    policy = named_policy(settings, name)
    return policy.deciding() if policy else [packs.read_pack(packs.find_pack_file(name))]


def _no_policy(workspace: str) -> str:
    return f"there is no {workspace_file.path_in(workspace)}; `witseal policy add --workspace PACK` writes one"


def add_to_workspace(settings: Settings, raw: bytes, origin: str, *, replaces: bool) -> None:
    workspace, pack = require_workspace(plain_caller(settings)), workspace_file.parse(raw, origin)
    path = workspace_file.path_in(workspace)
    require_a_person(settings.data_dir, "change the workspace's policy")
    try:
        is_free = workspace_file.read(workspace) in (None, pack)
    except PolicyError:
        is_free = False
    if not (is_free or replaces):
        raise InputError(f"{path} holds something else, and a workspace has one pack; add --replace to write over it")
    workspace_file.write(workspace, raw)
    print(printable(f"wrote {pack.pack_id} {pack.version} to {path}; commit it to share it"))
    with suppress(PolicyError):  # The next lines say that the record of trust is damaged.
        workspace_trust.note_own_change(settings.data_dir, workspace, pack)
    if policy := policy_of(settings.data_dir, workspace):
        complain(policy.error or summary(policy, settings.data_dir))


def listing(policy: WorkspacePolicy) -> dict[str, Any]:
    """What `policy list --json` says of it, beside what it says of any pack."""
    return {
        "path": policy.path,
        "workspace": policy.workspace,
        "state": policy.state,
        "trusted_hash": policy.trusted and policy.trusted.content_hash,
        "changes": [change.what for change in policy.changes()],
        "waiting_rules": [rule.id for rule in slow_rules(policy.pack)] if policy.pack and not policy.is_trusted else [],
    }


def trust(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Show it and trust it, without asking.")] = False,
) -> None:
    """Let this workspace's policy loosen your own. Only a person can.

    It shows what .witseal/policy.json loosens and what has changed in it, and then asks.
    The trust is for that exact content.

    Example: witseal policy trust
    """
    settings = settings_of(context)
    data_dir, workspace = settings.data_dir, require_workspace(plain_caller(settings))
    require_a_person(data_dir, "trust a workspace's policy")
    pack, policy = workspace_file.read(workspace), policy_of(data_dir, workspace)
    if policy is None:
        raise InputError(_no_policy(workspace))
    if policy.pack != pack:
        raise InputError(f"{policy.path} changed while it was being read; try again")
    if policy.is_trusted:
        print(printable(f"{policy.path} is trusted already"))
        return
    review = "".join(f"{printable(line)}\n" for line in _review(policy, settings))
    print(review, end="", flush=True)
    if not yes:
        _confirm(settings, review, "Trust this content?" if pack else "Accept that it is gone?")
    # What is trusted is what was shown, whatever the file holds by now.
    if pack:
        workspace_trust.settle(data_dir, workspace, pack, trusts=True)
    else:
        workspace_trust.accept_removal(data_dir, workspace)
    print(f"trusted {pack.pack_id} {pack.version} in this workspace" if pack else "this workspace has no policy now")


def untrust(context: typer.Context) -> None:
    """Withdraw your trust in this workspace's policy. Only a person can.

    The denials and questions that the file holds now still apply.

    Example: witseal policy untrust
    """
    settings = settings_of(context)
    data_dir, workspace = settings.data_dir, require_workspace(plain_caller(settings))
    require_a_person(data_dir, "withdraw trust in a workspace's policy")
    if (policy := policy_of(data_dir, workspace)) is None:
        raise InputError(_no_policy(workspace))
    workspace_trust.settle(data_dir, workspace, policy.pack, trusts=False)
    withdrawn = [workspace] if policy.known.trusted else []
    # A worktree would otherwise go on with the trust of its main checkout.
    if (main := workspace_file.main_worktree(workspace)) and workspace_trust.withdraw(data_dir, main):
        withdrawn.append(main)
    print(printable(f"withdrew the trust given in {' and '.join(withdrawn)}" if withdrawn else "nothing was trusted"))


def _review(policy: WorkspacePolicy, settings: Settings) -> Iterator[str]:
    """Each rule is shown by what it does, since its id and its reason may say anything."""
    pack = policy.pack
    yield f"{policy.path}: " + (f"{pack.pack_id} {pack.version}, {pack.content_hash[:12]}" if pack else "removed")
    if policy.earlier and policy.earlier != pack:
        yield ""
        yield "Since you trusted it:" if policy.trusted else "Since it was last seen:"
        for change in (found := policy.changes()):
            yield f"  {change.what}"
            sides = (("-", change.before), ("+", change.after))
            yield from (f"    {sign} {_flat(terms)}" for sign, terms in sides if terms)
        if not found:
            yield "  no rule has changed"
    if pack:
        yield from _what_it_loosens(pack, settings)
    yield ""


def _what_it_loosens(pack: Pack, settings: Settings) -> Iterator[str]:
    own = [each for each in packs.read_packs(settings.data_dir) if not each.adds_only]
    sections = {
        "It allows these, where your own packs would ask or their default would deny:": [
            f"{rule.id}: {_flat(terms_of(rule)['match'])}" for rule in pack.rules if not rule.restricts
        ],
        "It lets confined commands reach these paths:": [
            f"{rule.id}: {_flat({'write': asked.write, 'read': asked.read})}"
            for rule in pack.rules
            if not isinstance(asked := rule.confine, bool) and (asked.write or asked.read)
        ],
        "These rules have not been run, since they could be slow. One that hangs holds up every action here:": [
            f"{rule.id}: {_flat(terms_of(rule))}" for rule in slow_rules(pack)
        ],
        "No pack of your own is active, so gate mode denies everything. Here this pack will decide alone:": (
            [] if own or pack.adds_only else [f"what no rule matches: {pack.default}"]
        ),
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", title, *(f"  {line}" for line in lines))
    yield ""
    if not any(sections.values()):
        yield "It loosens nothing."
    elif own:
        yield "Your own denials stand, and so does all that you decide about a C4, credentials or unsaved work."
    yield "Once it is trusted, its denials and questions stay in force even if the file changes or goes."


def _flat(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _confirm(settings: Settings, review: str, question: str) -> None:
    if not can_ask(settings.environment):
        raise InputError("nothing was trusted: there is no terminal to ask on. Add --yes to do it.")
    if not sys.stdout.isatty():  # The person must see what they are asked about.
        tell(review)
    if not is_confirmed(question):
        complain("nothing was trusted")
        raise typer.Exit(1)
