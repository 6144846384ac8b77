"""Bring an API in line with a newer description, as far as is safe or a person says."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from witseal.apis.drift import DriftReport, aligned, check
from witseal.apis.drift.answers import AnswerSchemas
from witseal.apis.drift.findings import ADDED, MANUAL, NEEDS_APPROVAL, REMOVED, SAFE, Drift
from witseal.apis.json_schemas import generated_titles, prose_in, without_prose
from witseal.apis.manager import ApiManager
from witseal.apis.model import Api, Json
from witseal.apis.sources import read_api
from witseal.apis.store import NEWER_FILE
from witseal.errors import InputError
from witseal.evidence.typed.actions import Principal
from witseal.store.lockfile import BLOCKED, Definition, definition_hash

AUTO_HEAL = Principal(type="auto_heal", identifier="auto-heal", identity_origin="configured")


@dataclass(frozen=True)
class AllowedRepairs:
    """What a person allows beyond the safe changes."""

    approve: Collection[str] = ()
    approve_all: bool = False
    remove: Collection[str] = ()


@dataclass(frozen=True)
class Repair:
    applied: list[Drift]
    left: list[Drift]
    snapshot: str | None = None


def read_newer(api: Api, location: str, environment: Mapping[str, str]) -> Api:
    """Read a newer spec or capture of an API, with the options of its import. Raises InputError."""
    return read_api(api.name, location, api.options, environment, known=api)


def keep_newer(manager: ApiManager, api: Api, newer: Api) -> DriftReport:
    """Compare, and keep what was compared with, so that `repair apply` applies what a person has read."""
    report = check(manager, api, newer := aligned(api, newer))
    with manager.store.changing():
        if report.drifts:
            manager.store.write(newer, NEWER_FILE)
        else:
            manager.store.forget(api.name, NEWER_FILE)
    return report


def apply(manager: ApiManager, report: DriftReport, choice: AllowedRepairs) -> Repair:
    """Apply the safe changes of a report, and those that a person chose. Raises InputError or StorageError."""
    _check_choice(report, choice)

    def is_chosen(drift: Drift) -> bool:
        is_allowed = drift.repair == NEEDS_APPROVAL and (choice.approve_all or drift.tool in choice.approve)
        return drift.repair == SAFE or is_allowed or drift.tool in choice.remove

    chosen = list(filter(is_chosen, report.drifts))
    definitions = {each.tool: (report.newer or report.api).tools.get(each.tool) for each in chosen}
    return _apply(manager, report, definitions, manager.caller.person(), named=choice.approve)


def heal(manager: ApiManager, report: DriftReport, tools: Collection[str]) -> Repair:
    """Apply the safe changes of these tools, without their new descriptions, which wait for a person to read them."""
    definitions: dict[str, Definition | None] = {}
    for name in [each.tool for each in report.drifts if each.repair == SAFE and each.tool in tools]:
        assert report.newer
        pin = manager.registry.pins.status(report.api.full_name(name), None).pin
        before, after = pin.definition if pin else report.api.tools[name], report.newer.tools[name]
        read = prose_in(before["inputSchema"]) | generated_titles(after["inputSchema"])
        healed = {**after, "inputSchema": without_prose(after["inputSchema"], but=read)}
        if healed != before or healed == after:
            definitions[name] = healed
    return _apply(manager, report, definitions, AUTO_HEAL)


def _check_choice(report: DriftReport, choice: AllowedRepairs) -> None:
    drifts = {each.tool: each for each in report.drifts}
    for name in (*choice.approve, *choice.remove):
        if name not in drifts:
            raise InputError(f"the plan has no change for {name!r}; `witseal api repair plan` shows it")
        if name in choice.remove and drifts[name].change != REMOVED:
            raise InputError(f"the API still has {name}; `witseal tools block` keeps a tool from the agent")
        if name in choice.approve and drifts[name].repair == MANUAL:
            advice = f"--remove {name} drops the tool" if drifts[name].change == REMOVED else "it cannot be applied"
            raise InputError(f"the change of {name} is manual ({'; '.join(drifts[name].reasons)}); {advice}")


def _apply(
    manager: ApiManager,
    report: DriftReport,
    definitions: dict[str, Definition | None],
    principal: Principal,
    named: Collection[str] = (),
) -> Repair:
    """Give the tools these definitions, where None removes a tool, and carry their approvals over.

    A change that brings a warning is left, unless its tool is `named`.
    """
    warnings = _new_warnings(
        manager, report.api, {name: each for name, each in definitions.items() if name not in named}
    )
    definitions = {name: each for name, each in definitions.items() if name not in warnings}
    api, applied = report.api, [each for each in report.drifts if each.tool in definitions]
    left = [
        replace(each, repair=NEEDS_APPROVAL, reasons=[*each.reasons, *warnings[each.tool]])
        if each.tool in warnings
        else each
        for each in report.drifts
        if each.tool not in definitions
    ]
    if not (applied and report.newer):
        return Repair([], left)
    with manager.store.changing():
        if manager.store.read(api.name) != api:
            raise InputError(f"the API {api.name} changed meanwhile, and nothing was applied; try again")
        repaired = _repaired(api, report.newer, definitions, left)
        # A safe change keeps an approval and never gives one. A block stays.
        to_pin = {
            api.full_name(each.tool): repaired.tools[each.tool]
            for each in applied
            if each.change != REMOVED and (each.approved or each.repair == NEEDS_APPROVAL)
            if manager.registry.pins.status(api.full_name(each.tool), None).state != BLOCKED
        }
        changes = [_facts(each, definitions[each.tool]) for each in applied]
        snapshot = manager.put(api, repaired, "repaired", changes=changes, principal=principal)
        if to_pin:
            manager.registry.approve(to_pin, principal)
        manager.offer(repaired)
        if not left:
            manager.store.forget(api.name, NEWER_FILE)
    return Repair(applied, left, snapshot)


def _new_warnings(manager: ApiManager, api: Api, definitions: dict[str, Definition | None]) -> dict[str, list[str]]:
    """The warnings that the new definitions raise and the present ones do not."""
    tools = {api.full_name(name): name for name, each in definitions.items() if each}
    after = manager.registry.warnings_of({full: definitions[name] or {} for full, name in tools.items()})
    before = manager.registry.warnings_of({full: api.tools[tools[full]] for full in after if tools[full] in api.tools})
    new = {
        tools[full]: [f"warning: {each}" for each in found if each not in before.get(full, ())]
        for full, found in after.items()
    }
    return {name: found for name, found in new.items() if found}


def _repaired(api: Api, newer: Api, definitions: dict[str, Definition | None], left: list[Drift]) -> Api:
    tools = {name: each for name, each in {**api.tools, **definitions}.items() if each}
    answer_schemas, behind = AnswerSchemas(api), {each.tool for each in left if each.change != ADDED}
    responses = {name: answer_schemas.of(name) if name in behind else newer.responses[name] for name in tools}
    # From now on the newer spec is the one to check against, or the next check would undo this.
    source = api.source if newer.source.is_sample else newer.source
    return replace(
        newer, source=source, tools=tools, responses=responses, version=api.version if left else newer.version
    )


def _facts(drift: Drift, definition: Definition | None) -> Json:
    facts = {key: vars(drift)[key] for key in ("tool", "change", "verdict", "repair")}
    return {**facts, "definition_hash": definition and definition_hash(definition)}
