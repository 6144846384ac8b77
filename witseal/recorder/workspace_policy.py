"""The workspaces' own packs that have a say in an action, and what the user is told when one changes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from witseal.errors import InputError, PolicyError, WitsealError
from witseal.evidence.typed.actions import ShellCommand
from witseal.paths import within
from witseal.plurals import count
from witseal.policy.pack_changes import PackChange, changes
from witseal.policy.schema import Pack
from witseal.policy.strangers_text import clipped
from witseal.policy.workspace_packs import slow_rules, with_standing
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.places import find_workspace, resolve
from witseal.store import workspace_file, workspace_trust
from witseal.store.layout import DataDir
from witseal.store.workspace_trust import NOTHING_KNOWN, KnownPack, pack_of
from witseal.wording import command_line

_MAX_CHANGES_TOLD = 5
_MAX_CHANGE_CHARACTERS = 100


class WorkspacePolicy(msgspec.Struct, frozen=True):
    workspace: str
    pack: Pack | None  # As the file is now. None if it is missing or broken.
    trusted: Pack | None  # The content that a person trusted, whatever the file holds now.
    known: KnownPack
    error: str | None

    @property
    def path(self) -> str:
        return workspace_file.path_in(self.workspace)

    @property
    def is_trusted(self) -> bool:
        return self.pack is not None and self.pack == self.trusted

    @property
    def state(self) -> str:
        if self.error:
            return "broken"
        if self.pack is None:
            return "removed"
        return "trusted" if self.is_trusted else "changed" if self.trusted else "untrusted"

    @property
    def earlier(self) -> Pack | None:
        """What a change is measured from: the trusted content, else the last other one that an action met."""
        seen = pack_of(self.known.seen)
        return self.trusted or (pack_of(self.known.earlier) if seen == self.pack else seen)

    def changes(self) -> list[PackChange]:
        return changes(self.earlier, self.pack) if self.earlier and not self.error else []

    def deciding(self, *, may_loosen: bool = True) -> list[Pack]:
        """To drop a trusted denial is to loosen, so trusted content goes on restricting until a person says so."""
        if self.pack and self.is_trusted:
            return [with_standing(self.pack, "trusted" if may_loosen else "restricting")]
        kept = [with_standing(self.trusted, "restricting")] if self.trusted else []
        return [*kept, with_standing(self.pack, "untrusted")] if self.pack else kept


def policy_of(data_dir: DataDir, workspace: str | None) -> WorkspacePolicy | None:
    """None if the workspace has no policy, and none was seen there. Raises StorageError."""
    if workspace is None:
        return None
    pack, known, trusted, error = None, NOTHING_KNOWN, None, None
    try:
        pack = workspace_file.read(workspace)
    except PolicyError as problem:
        error = str(problem)
    try:
        known = workspace_trust.known(data_dir, workspace)
        if not (pack or error or known.trusted or known.seen or known.earlier):
            return None
        trusted = workspace_trust.trusted_for(data_dir, workspace, known)
    except PolicyError as problem:
        error = str(problem)
    return WorkspacePolicy(workspace, pack, trusted, known, error)


def workspace_of(caller: Caller) -> str | None:
    return caller.cwd and find_workspace(caller.cwd, resolve(caller.home))


def require_workspace(caller: Caller) -> str:
    if not (workspace := workspace_of(caller)):
        raise InputError("this folder is no workspace, as your home and what holds it never are; go to a project")
    return workspace


def in_force(data_dir: DataDir, description: Description) -> tuple[list[WorkspacePolicy], list[Pack]]:
    """The policies of the workspace that the agent works in and of those that the action goes to, and their packs.

    Each of them restricts. One loosens only if the agent works in its workspace and the action stays there.
    """
    own, others = description.places.workspace, _other_workspaces(description)
    policies = [policy for each in (own, *sorted(filter(None, others))) if (policy := policy_of(data_dir, each))]
    packs = (pack for policy in policies for pack in policy.deciding(may_loosen=not others))
    return policies, list(dict.fromkeys(packs))


def _other_workspaces(description: Description) -> set[str | None]:
    """Where it runs a command or uses a file, apart from the agent's own. None stands for no workspace, or unknown."""
    places, real, own = description.places, description.real, description.places.workspace
    folders = {places.cwd, *(description.assessment.folders if description.assessment else ())}
    if not isinstance(real.intent, ShellCommand):
        outside = (part.path for part in real.parts if part.path and not (own and within(part.path, own)))
        folders.update(path if os.path.isdir(path) else os.path.dirname(path) for path in outside)
    folders -= {own, description.action.origin or places.cwd} - {None}
    found: set[str | None] = set()
    for folder in (resolve(each) if each and os.path.isabs(each) else None for each in folders):
        workspace = folder and find_workspace(folder, places.home)
        # Without git, each folder would be a workspace of its own.
        is_plain_folder = workspace and own and within(workspace, own) and not os.path.lexists(f"{workspace}/.git")
        if workspace is None or not (workspace == own or is_plain_folder):
            found.add(workspace)
    return found


def note_seen(data_dir: DataDir, policies: Iterable[WorkspacePolicy]) -> None:
    """Remember a new content, so that its change or removal can be told. Raises StorageError."""
    for policy in policies:
        if not policy.error and policy.pack != pack_of(policy.known.seen):
            workspace_trust.note_seen(data_dir, policy.workspace, policy.pack)


def take_news(data_dir: DataDir, policies: Sequence[WorkspacePolicy]) -> str | None:
    """What the user has not been told yet. Only one caller gets it, so call this only where it will be shown."""
    told = []
    for policy in policies:
        if policy.error or (policy.known.is_told and pack_of(policy.known.seen) == policy.pack):
            continue
        with suppress(WitsealError):  # The action is on record by now, and the next one tries again.
            if workspace_trust.claim_telling(data_dir, policy.workspace):
                told.append(f"{clipped(policy.path, 500)}: {summary(policy, data_dir)}")
    return "\n".join(told) or None


def summary(policy: WorkspacePolicy, data_dir: DataDir) -> str:
    """The state of a policy that is not broken, what changed in it, and what follows from that."""
    options = [] if data_dir.option_value is None else ["--data-dir", data_dir.option_value]
    trust = f"`{command_line(['witseal', *options, 'policy', 'trust'])}`"
    found = [clipped(change.what, _MAX_CHANGE_CHARACTERS) for change in policy.changes()]
    if len(found) > _MAX_CHANGES_TOLD:
        found[_MAX_CHANGES_TOLD:] = [f"and {len(found) - _MAX_CHANGES_TOLD:,} more"]
    listed = f" ({'; '.join(found)})" if found else ""
    if policy.pack is None:
        if policy.trusted:
            return f"it was removed. Its trusted denials and questions stay in force until you run {trust}."
        return f"it was removed{listed}, and no longer applies."
    if policy.is_trusted:
        return "it is the content that you trusted, and applies in full."
    if policy.trusted:
        return (
            f"it has changed since you trusted it{listed}. The denials and questions of both contents apply, "
            f"and nothing that loosens, until you run {trust}."
        )
    slow = len(slow_rules(policy.pack))
    waiting = f", and {count(slow, 'rule')} that could be slow," if slow else ""
    start = f"it has changed{listed}" if policy.earlier and policy.earlier != policy.pack else "it is not trusted"
    return f"{start}. Its denials and questions apply; what it allows{waiting} must wait for {trust}."
