"""Decide on a described action: by the plain rules, then the rules with memory, then holds, then confinement."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from witseal.errors import PolicyError
from witseal.evidence.typed.actions import Confinement, Decision, Memory, ShellCommand, ToolCall
from witseal.evidence.typed.events import ActionEvent
from witseal.policy.engine import decide, without_packs
from witseal.policy.memory.history import History
from witseal.policy.memory.verdicts import decide_with_memory
from witseal.policy.schema import Pack
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.caller import Caller
from witseal.recorder.confinement import plan_confinement
from witseal.recorder.describing import Description
from witseal.recorder.holds import decision_with, stop_hold
from witseal.recorder.masking import mask_hold
from witseal.recorder.rule_memory import decide_by_memory, notes_on, read_ahead
from witseal.recorder.workspace_policy import WorkspacePolicy, in_force, note_seen
from witseal.settings import variables
from witseal.settings.settings import Settings
from witseal.store import packs as pack_store

ADD_A_PACK = "add one with `witseal policy add starter`, or record without blocking with `--mode witness`"


class Ruling(msgspec.Struct, frozen=True):
    """A decision, and how the command is confined if a flag or a rule asks for that."""

    decision: Decision
    confinement: Confinement | None = None
    packs: Sequence[Pack] = ()  # Those that decided.


class Judge:
    """Judges one action. A broken pack, or a fault of ours, is a denial that says so. Raises StorageError.

    Making it does the work that depends on the action alone. `rule` adds what depends on the moment, and is quick.
    """

    def __init__(
        self,
        settings: Settings,
        caller: Caller,
        description: Description,
        *,
        leaves_no_trace: bool = False,
        packs: Sequence[Pack] | None = None,
    ) -> None:
        """The active packs and the workspace's decide unless others are given. `leaves_no_trace` keeps no copy."""
        self._settings, self._caller, self._description = settings, caller, description
        self.packs: Sequence[Pack] = ()
        self.workspace_policies: Sequence[WorkspacePolicy] = ()
        self._notes: Memory | None = None
        self._mask_hold = mask_hold(settings.data_dir, description) if caller.mode == "gate" else None
        try:
            self._plain = self._decide(packs, leaves_no_trace)
        except PolicyError as error:
            self._plain = without_packs("deny", f"an active pack is broken: {error}", "policy")

    def rule(self, at: int, *, is_locked: bool = False, superseded: ActionEvent | None = None) -> Ruling:
        """As things stand at this time. Without the chain's lock, another action may yet take a limit's last slot.

        `superseded` is an open intent of the same call. It does not count, and its session is this call's too.
        """
        caller, action, decision = self._caller, self._description.action, self._plain
        memory = self._notes and replace(self._notes, at=at)
        if memory:
            session = superseded.session_id if superseded else with_escaped_bytes(caller.session)
            replacing = superseded.event_id if superseded else None
            decision = decide_by_memory(
                self._settings, decision, self.packs, memory, session, replacing, is_locked=is_locked
            )
        if broken := next((each.error for each in self.workspace_policies if each.error), None):
            decision = _denied_for(broken, decision)
        confinement = None
        if decision.outcome != "deny":
            decision = self._mask_hold or decision
        if isinstance(action.intent, ToolCall):
            for held in (action.hold, stop_hold(self._settings.data_dir, action.intent.tool)):
                decision = decision_with(held, decision, caller.mode)
        elif isinstance(action.intent, ShellCommand):
            decision, confinement = plan_confinement(caller, self._description, decision)
        # A held or unconfinable action keeps its notes, since in witness mode it may run all the same, and then counts.
        return Ruling(replace(decision, memory=memory), confinement, self.packs)

    def rule_in_hindsight(self, at: int, history: History) -> Ruling:
        """For an action of the past, after those in `history`. Today's kills and breakers have no say in it."""
        if self._notes is None:
            return Ruling(self._plain)
        memory, session = replace(self._notes, at=at), with_escaped_bytes(self._caller.session)
        decision = decide_with_memory(self._plain, self.packs, memory, history, session, None)
        return Ruling(replace(decision, memory=memory))

    def _decide(self, packs: Sequence[Pack] | None, leaves_no_trace: bool) -> Decision:
        caller, description, data_dir = self._caller, self._description, self._settings.data_dir
        if description.failure:
            return without_packs("deny", description.failure, "classification")
        if packs is None:
            packs = pack_store.read_packs(data_dir) if leaves_no_trace else pack_store.active_packs(data_dir)
            self.workspace_policies, theirs = in_force(data_dir, description)
            packs = [*packs, *theirs]
            if not leaves_no_trace:
                for pack in theirs:
                    pack_store.keep_copy(data_dir, pack)
                note_seen(data_dir, self.workspace_policies)
        if description.action.choose_packs:
            packs = description.action.choose_packs(packs, description.real)
        self.packs = packs
        needs_no_pack = caller.mode == "witness" or caller.environment.get(variables.UNSAFE_ALLOW_NO_POLICY) == "1"
        if not any(needs_no_pack or _opens_a_gate(pack) for pack in packs):
            if needs_no_pack:
                return without_packs("allow", "no policy pack is active")
            return replace(without_packs("deny", "no policy pack is active"), suggestion=ADD_A_PACK)

        decision = decide(packs, with_escaped_bytes(description.real), with_escaped_bytes(caller.agent))
        if any(pack.memory_rules for pack in packs):
            try:
                details, redact = description.action.details, description.redactor.text
                notes = notes_on(packs, description.real, caller.agent, details, description.places, redact)
            except Exception as error:  # noqa: BLE001 - A gate denies what it cannot judge, whatever the cause.
                reason = f"WitSeal could not apply the rules with memory ({type(error).__name__}: {error})"
                return without_packs("deny", reason, "memory")
            self._notes = notes
            if notes:
                read_ahead(self._settings, notes)
        return decision


def _opens_a_gate(pack: Pack) -> bool:
    return not pack.adds_only and pack.standing in (None, "trusted")


def _denied_for(error: str, decision: Decision) -> Decision:
    """In witness mode the action runs all the same, so the safeguards that the other packs ask for are kept."""
    return replace(
        without_packs("deny", f"the workspace's policy is broken: {error}", "policy"),
        suggestion="ask the user to correct or remove that file",
        confine=decision.confine,
        effects=decision.effects,
    )
