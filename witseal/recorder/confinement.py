"""Work out how a command will be confined. This comes before its intent is recorded, so that the intent can say."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from witseal.errors import InputError
from witseal.evidence.events import HOOK_SOURCE, RUN_SOURCE
from witseal.evidence.typed.actions import Confinement, Decision, Sandbox, ShellCommand
from witseal.paths import within
from witseal.policy.engine import without_packs
from witseal.process import landlock, seccomp
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.places import resolve
from witseal.risk import Places
from witseal.risk.places import credential_stores

_DEFAULT = Sandbox(write=(), read=(), network=True)
_NETWORK = ("tcp", "udp", "network")  # The last stands for every protocol. The seccomp filter blocks them all.


class _UnenforceableError(Exception):
    def __init__(self, reason: str, suggestion: str, *, is_users_to_mend: bool = False) -> None:
        self.reason, self.suggestion, self.is_users_to_mend = reason, suggestion, is_users_to_mend


def plan_confinement(
    caller: Caller, description: Description, decision: Decision
) -> tuple[Decision, Confinement | None]:
    """The decision, which a gate turns into a denial if it cannot confine, and the plan. Raises InputError."""
    intent, is_hook = description.action.intent, caller.source.startswith(HOOK_SOURCE)
    is_for_our_server = is_hook and isinstance(intent, ShellCommand) and intent.executable_resolved is not None
    is_blocked = caller.mode == "gate" and decision.outcome == "deny"
    has_its_sandbox = caller.source == RUN_SOURCE  # The run's own event says what holds it.
    if not (caller.wants_confinement or decision.confine) or is_for_our_server or is_blocked or has_its_sandbox:
        return decision, None
    if caller.mode == "witness" and not caller.wants_confinement:
        return decision, Confinement(enforced=False, reason="a rule asks for it, but witness mode blocks nothing")
    try:
        if is_hook:
            raise _UnenforceableError(
                "a hook cannot confine what its client runs",
                "use WitSeal's own `shell` tool; if there is none, ask the user to run `witseal connect` again",
            )
        return decision, _plan(caller, description.places, decision.confine or _DEFAULT)
    except _UnenforceableError as error:
        reason = f"this command cannot be confined: {error.reason}"
        if caller.mode == "gate":
            return replace(without_packs("deny", reason, "confinement"), suggestion=error.suggestion), None
        if error.is_users_to_mend:
            raise InputError(f"{reason}; {error.suggestion}") from None
        return decision, Confinement(enforced=False, reason=error.reason)


def _plan(caller: Caller, places: Places, asked: Sandbox) -> Confinement:
    abi = landlock.abi_version()
    needed = landlock.FIRST_ABI["files" if asked.network else "tcp"]
    if abi < needed:
        has = f"has only Landlock ABI {abi}" if abi else "has no Landlock, or has it switched off"
        raise _UnenforceableError(f"this system {has}, and ABI {needed} is needed", "run it on Linux 6.7 or later")
    if not asked.network and (lack := seccomp.why_unavailable()):
        raise _UnenforceableError(
            f"{lack}, so the network cannot be turned off", "run it on Linux with seccomp, on x86 or ARM"
        )
    home, workspace = caller.expand("~"), places.workspace
    # The default data directory holds evidence too, whichever one is in use.
    ours = list(map(resolve, [places.data_dir, *filter(os.path.exists, [f"{home}/.witseal"])]))
    writable, readable = (_grantable(map(caller.expand, paths), workspace, ours) for paths in (asked.write, asked.read))
    # A store that does not exist, or that we may not read anyway, needs no rule.
    stores = [resolve(store) for store in credential_stores(home) if os.access(store, os.R_OK)]
    kept_out = [store for store in stores if store not in (*readable, *writable)]
    hidden = list(dict.fromkeys([*ours, *kept_out]))
    for path in hidden:
        if workspace and (within(path, workspace) or within(workspace, path)):
            what = "the credential store" if path in kept_out else "the data directory"
            relation = "is inside" if within(path, workspace) else "holds"
            raise _UnenforceableError(
                f"{what} {path} {relation} the workspace {workspace}",
                "keep the two apart, since the kernel can grant a folder only whole",
                is_users_to_mend=True,
            )
    local = [channel for channel, first in landlock.FIRST_ABI.items() if channel not in _NETWORK and abi >= first]
    if caller.run_id:  # Its recorder makes each connection, so Landlock never sees one.
        local = [channel for channel in local if channel != "unix_sockets"]
    temporary = f"{resolve('/tmp')}/witseal-{os.urandom(8).hex()}"
    return Confinement(
        enforced=True,
        mechanism="landlock",
        abi=abi,
        temporary=temporary,
        writable=(*filter(None, [workspace]), temporary, *writable),
        readable=tuple(readable),
        hidden=tuple(hidden),
        blocked=(*local, *(() if asked.network else _NETWORK)),
    )


def _grantable(paths: Iterable[str], workspace: str | None, ours: list[str]) -> list[str]:
    resolved = (resolve(os.path.join(workspace or "/", path)) for path in paths)
    kept_as_they_are = [*ours, *filter(None, [workspace])]
    return [
        path for path in resolved if os.path.exists(path) and not any(within(path, each) for each in kept_as_they_are)
    ]
