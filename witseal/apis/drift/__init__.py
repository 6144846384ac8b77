"""Compare an API's approved tools with a newer description, and with the answers that were recorded."""

import json
from dataclasses import asdict, dataclass

from witseal.apis.addresses import origin_of
from witseal.apis.drift.answers import AnswerSchemas, faults_in, recorded_answers
from witseal.apis.drift.definitions import ToolComparison
from witseal.apis.drift.findings import (
    ADDED,
    CHANGED,
    COMPATIBLE,
    MANUAL,
    MISBEHAVES,
    NEEDS_APPROVAL,
    REMOVED,
    REPAIRS,
    VERDICTS,
    Drift,
)
from witseal.apis.drift.samples import with_sample
from witseal.apis.manager import ApiManager, api_hash
from witseal.apis.matching import named_like
from witseal.apis.model import HTTP_KEY, Api, Json, http_of, route_of
from witseal.audit.tool_calls import calls_by_tool
from witseal.store.lockfile import APPROVED, Definition

DRIFT_SCHEMA = "witseal.api-drift.v1"


@dataclass(frozen=True)
class DriftReport:
    """What a check found.

    `newer` is the description that was compared, with the tool names of `api`, or None if only recorded answers were
    checked. `answers` is how many of those were checked.
    """

    api: Api
    newer: Api | None
    drifts: list[Drift]
    answers: int

    @property
    def status(self) -> str:
        return max((each.verdict for each in self.drifts), key=VERDICTS.index, default=COMPATIBLE)

    @property
    def plan_id(self) -> str | None:
        return api_hash(self.newer)[:12] if self.newer else None

    def as_json(self) -> Json:
        return {
            "schema_version": DRIFT_SCHEMA,
            "api": self.api.name,
            "status": self.status,
            "against": self.newer and asdict(self.newer.source),
            "plan_id": self.plan_id,
            "answers_checked": self.answers,
            **{repair: [each.tool for each in self.drifts if each.repair == repair] for repair in REPAIRS},
            "findings": [vars(each) for each in self.drifts],
        }


def aligned(api: Api, newer: Api) -> Api:
    """The API as the newer description has it, with the names that its tools have now."""
    return with_sample(api, newer) if newer.source.is_sample else named_like(api, newer)


def check(manager: ApiManager, api: Api, newer: Api | None) -> DriftReport:
    """Compare an API with its recorded answers and, if given, with what `aligned` returned. Raises WitsealError."""
    answer_schemas, drifts = AnswerSchemas(api), dict[str, Drift]()
    newer_schemas = AnswerSchemas(newer) if newer else answer_schemas
    approved = {name: definition for name in api.tools if (definition := _approved(manager, api, name))}
    if newer:
        drifts = _compare(manager, api, newer, approved, answer_schemas, newer_schemas)
    answers = recorded_answers(manager.settings, api)
    for name, recorded in answers.items():
        for reason, answer in faults_in(recorded, answer_schemas.of(name)) if recorded else ():
            # An answer that the newer description allows is mended with it. Else the description itself is wrong.
            is_explained = name in drifts and (
                drifts[name].breaks or not any(faults_in([answer], newer_schemas.of(name)))
            )
            drift = drifts.setdefault(name, Drift(name, route_of(api.tools[name]), MISBEHAVES, name in approved))
            drift.broke(reason, answer.call, NEEDS_APPROVAL if is_explained else MANUAL, status=answer.result.status)
    ordered = sorted(drifts.values(), key=lambda each: (-VERDICTS.index(each.verdict), each.tool))
    return DriftReport(api, newer, ordered, sum(map(len, answers.values())))


def _compare(
    manager: ApiManager,
    api: Api,
    newer: Api,
    approved: dict[str, Definition],
    answer_schemas: AnswerSchemas,
    newer_schemas: AnswerSchemas,
) -> dict[str, Drift]:
    def has_changed(name: str) -> bool:
        forms = {
            json.dumps(each, sort_keys=True)
            for each in (api.tools[name], approved.get(name, api.tools[name]), newer.tools.get(name))
        }
        return len(forms) > 1 or answer_schemas.of(name) != newer_schemas.of(name)

    changed, drifts = list(filter(has_changed, api.tools)), {}
    calls = calls_by_tool(manager.settings, changed, server=api.name)
    unread = {each["where"]: each["reason"] for each in newer.skipped}
    for name in changed:
        before, after = approved.get(name, api.tools[name]), newer.tools.get(name)
        drifts[name] = drift = Drift(name, route_of(before), CHANGED if after else REMOVED, name in approved)
        comparison = ToolComparison(drift, before, calls[name])
        if after:
            comparison.change(after)
            comparison.answers(answer_schemas.of(name), newer_schemas.of(name))
        elif why := unread.get(drift.route) or unread.get(http_of(before)["path"]):
            drift.found(f"it can no longer be imported: {why}", repair=MANUAL)
        else:
            comparison.removal()
    origins = set(map(origin_of, api.base_urls()))
    for name in [name for name in newer.tools if name not in api.tools]:
        drifts[name] = drift = Drift(name, route_of(newer.tools[name]), ADDED, False)
        drift.found("it is a new operation", COMPATIBLE)
        drift.changes = [
            {"path": f"/{key}", "after": newer.tools[name][key], "needs_review": True}
            for key in ("description", "inputSchema")
        ]
        if (origin := origin_of(http_of(newer.tools[name])["base_url"])) not in origins:
            drift.found(f"its host is {origin}, which only a new import can accept", COMPATIBLE, MANUAL)
    return drifts


def _approved(manager: ApiManager, api: Api, name: str) -> Definition | None:
    """The definition that a person approved, which after a new import is not the stored one."""
    status = manager.registry.pins.status(api.full_name(name), None)
    definition: Definition = status.pin.definition if status.pin and status.state == APPROVED else {}
    return definition if HTTP_KEY in definition.get("_meta", ()) else None
