"""Check an API while it is served: each tool on a schedule by its risk."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from witseal.apis.calling.exchange import CallLimits
from witseal.apis.drift import DriftReport, aligned, check
from witseal.apis.drift.findings import ADDED, Drift
from witseal.apis.health import BROKEN, DRIFTED, FAILING, OK, UNCHECKED, Health
from witseal.apis.manager import ApiManager, api_caller
from witseal.apis.model import Api, Json, risk_of
from witseal.apis.probing import Prober, can_be_probed
from witseal.apis.repair import heal, read_newer
from witseal.errors import InputError
from witseal.store import files
from witseal.store.clock import now
from witseal.tools.breakers import CLOSED, Breakers

# As multiples of the interval of the riskiest tools: at two minutes, these are 2, 5, 10 and 30.
_SLOWER = {"C4": 1, "C3": 2.5, "C2": 5, "C1": 15, "C0": 15}
_MAX_PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Schedule:
    seconds: float
    heals: bool
    limits: CallLimits
    choose: Callable[[Api], list[str]]


class Watcher:
    """Checks an API for drift on a schedule. If several servers serve it, one watches and the others stand by."""

    def __init__(self, manager: ApiManager, name: str, schedule: Schedule) -> None:
        self._manager, self._name, self._schedule = manager, name, schedule
        self._stored, self._health = manager.store.watched(name), Health(manager.store, name)
        # Probes are our own doing, so they are gated whatever the server's mode is.
        self._caller = api_caller(manager.settings, "witseal-watch", mode="gate", agent="witseal-watch")
        self._due_at: dict[str, float] = {}
        self._last_problem: str | None = None

    def run(self) -> None:
        lock, pause = (
            files.open_private(self._health.lock_path, os.O_RDWR),
            min(self._schedule.seconds, _MAX_PAUSE_SECONDS),
        )
        while files.try_lock(lock) is False:
            time.sleep(pause)
        while True:
            try:
                self.check_due(time.monotonic())
            except Exception as error:  # noqa: BLE001 - The server goes on, and so must its checks.
                self._warn(f"the check of {self._name} failed: {str(error) or type(error).__name__}")
            time.sleep(pause)

    def check_due(self, clock: float) -> list[str]:
        """Check the tools whose turn has come, and return their names. Raises WitsealError."""
        api = self._stored.read()
        due = [name for name in self._schedule.choose(api) if self._due_at.get(name, clock) <= clock] if api else []
        if not (api and due):
            return []
        self._due_at |= {name: clock + self._interval(api, name) for name in due}
        outages, (newer, problem) = self._probe(api, due), self._read_source(api)
        report = check(self._manager, api, newer and aligned(api, newer))
        if self._schedule.heals and heal(self._manager, report, due).applied:
            api = self._manager.store.read(self._name)
            report = check(self._manager, api, newer and aligned(api, newer))
        self._note(report, due, outages, problem)
        return due

    def _interval(self, api: Api, name: str) -> float:
        return self._schedule.seconds * _SLOWER[risk_of(api.tools[name])]

    def _probe(self, api: Api, due: list[str]) -> dict[str, bool]:
        """Whether each tool that could be probed is down."""
        if not (wanted := [name for name in due if can_be_probed(api.tools[name])]):
            return {}
        prober = Prober(
            self._manager.recorder, self._caller, api, self._schedule.limits, self._manager.registry.pins.path
        )
        return {name: prober.call(name, {}).is_outage for name in wanted if prober.gate.may_go_on(name)}

    def _read_source(self, api: Api) -> tuple[Api | None, str | None]:
        if api.source.is_sample or api.source.location is None:
            return None, None
        try:
            return read_newer(api, api.source.location, self._caller.environment), None
        except InputError as error:
            self._warn(str(error))
            return None, f"the spec could not be read: {error}"

    def _note(self, report: DriftReport, due: list[str], outages: dict[str, bool], problem: str | None) -> None:
        drifts, breakers = {each.tool: each for each in report.drifts}, Breakers(self._manager.recorder, self._caller)
        found: dict[str, Json] = {}
        for name in due:
            is_down = outages.get(name) or breakers.of(report.api.full_name(name)).state != CLOSED
            is_unseen = report.newer is None and name not in outages
            doubt = problem or ("it has no spec to read again, and was not probed" if is_unseen else None)
            found[name] = {
                **_state(drifts.get(name), is_down, doubt),
                "every_seconds": self._interval(report.api, name),
            }
        found |= {each.tool: _state(each, False, None) for each in report.drifts if each.change == ADDED}
        with self._manager.store.changing():
            earlier = self._health.read()
            news = [
                {"tool": name, "state": each["state"], "repair": each["repair"]}
                for name, each in found.items()
                if _gist(each) != _gist(earlier.get(name, {"state": OK, "reasons": []}))
            ]
            if news:
                self._manager.record(self._name, "checked", findings=news)
            kept = {name: each for name, each in earlier.items() if name in report.api.tools}
            self._health.write(kept | {name: {**each, "checked_at": now()} for name, each in found.items()})

    def _warn(self, problem: str) -> None:
        if problem != self._last_problem:
            self._manager.warn(problem)
        self._last_problem = problem


def _gist(state: Json) -> tuple[str, list[str]]:
    return (OK, []) if state["state"] in (OK, UNCHECKED) else (state["state"], state["reasons"])


def _state(drift: Drift | None, is_down: bool, problem: str | None) -> Json:
    if drift:
        state = BROKEN if drift.breaks else ADDED if drift.change == ADDED else DRIFTED
        return {"state": state, "repair": drift.repair, "reasons": drift.reasons}
    if is_down:
        return {"state": FAILING, "repair": None, "reasons": ["it gives server errors or no answer"]}
    return {"state": UNCHECKED if problem else OK, "repair": None, "reasons": [problem] if problem else []}
