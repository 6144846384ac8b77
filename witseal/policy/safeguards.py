"""The sandbox that the rules which decided a command ask for."""

from collections.abc import Sequence

from witseal.evidence.typed.actions import Part, Sandbox
from witseal.policy.findings import RuleFinding
from witseal.policy.schema import SandboxRequest

# A command with one of these may use a wider sandbox for more than its line shows.
_FAR_REACHING = frozenset(("credentials", "hidden-code", "installs", "network"))


def sandbox_for(found: Sequence[RuleFinding], parts: Sequence[Part]) -> Sandbox | None:
    """None unless a rule asks for confinement. One part that does gets it for the whole line.

    A workspace's pack narrows the sandbox of the user's packs. Where they ask for none, it opens paths only if trusted.
    """
    sandbox = _asked_by([each for each in found if each.pack.standing is None], parts)
    for pack in dict.fromkeys(each.pack for each in found if each.pack.standing):
        if asked := _asked_by([each for each in found if each.pack == pack], parts):
            widest = sandbox or (asked if pack.standing == "trusted" else Sandbox(write=(), read=(), network=True))
            sandbox = _common_to([widest, asked])
    return sandbox


def _asked_by(found: Sequence[RuleFinding], parts: Sequence[Part]) -> Sandbox | None:
    """A line has one sandbox, so it is given only the access that every part which could misuse it was given."""
    requests = [
        (finding.part, SandboxRequest() if asked is True else asked)
        for finding in found
        if finding.rule and (asked := finding.rule.confine)
    ]
    if not requests:
        return None
    opaque = {at for at, part in enumerate(parts) if _is_opaque(part)}
    deciding = [asked for at, asked in requests if at is None or at in opaque] or [asked for _, asked in requests]
    # A command in a task's definition has the access that its task was given.
    if {at for at in opaque if not parts[at].defined_in} - {at for at, _ in requests}:
        deciding.append(SandboxRequest())
    return _common_to(deciding)


def _common_to(deciding: Sequence[Sandbox | SandboxRequest]) -> Sandbox:
    return Sandbox(
        write=tuple(path for path in deciding[0].write if all(path in other.write for other in deciding)),
        read=tuple(path for path in deciding[0].read if all(path in other.read for other in deciding)),
        network=all(each.network for each in deciding),
    )


def _is_opaque(part: Part) -> bool:
    """Whether the part may do more than its command line shows."""
    runs_project_code = part.action_type == "shell_command" and part.risk_class >= "C2"
    is_file_tool = not {"writes", "deletes"}.isdisjoint(part.tags)
    return not part.understood or not _FAR_REACHING.isdisjoint(part.tags) or (runs_project_code and not is_file_tool)
