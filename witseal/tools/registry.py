"""Every tool that a server has listed or a person has decided on, and what a person can do to one."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from witseal.errors import InputError, WitsealError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed import admin_events as events
from witseal.evidence.typed.actions import Principal
from witseal.recorder.caller import plain_caller
from witseal.recorder.recorder import Recorder
from witseal.recorder.recording import MAX_ARGUMENT_CHARACTERS
from witseal.risk.tool_risk import Declared, definition_risk
from witseal.settings.settings import Settings
from witseal.store.chain import UNPLACED
from witseal.store.clock import now
from witseal.store.keys import signer
from witseal.store.lockfile import (
    APPROVED,
    BLOCKED,
    Definition,
    Pin,
    PinState,
    definition_hash,
    sign_pin,
    write_lockfile,
)
from witseal.store.stops import KILLED, QUARANTINED, Stop, StopState, bare_name, read_stops, stop_on, write_stops
from witseal.store.tool_state import changing, listed_tools
from witseal.tools.breakers import CLOSED, Breakers, BreakerStatus
from witseal.tools.pins import UNVERIFIED, Pins, PinStatus

if TYPE_CHECKING:
    from witseal.tools.inspection import ToolWarning

MAX_REASON_CHARACTERS = 1000


@dataclass(frozen=True)
class Standing:
    """All that is known of one tool.

    `definition` is what the server last listed, or else what is pinned. A tool that only hooks saw has none.
    """

    name: str
    definition: Definition | None
    is_listed: bool
    status: PinStatus
    stop: Stop | None
    breaker: BreakerStatus
    is_imported: bool = False  # We wrote its definition, so the class that it states needs no pin.

    @property
    def definition_hash(self) -> str | None:
        return definition_hash(self.definition) if self.definition else None

    @property
    def risk(self) -> tuple[str, list[str]]:
        """The class and its reasons, before any arguments."""
        is_trusted = self.is_imported or self.status.state == APPROVED
        declared = Declared(self.definition, pinned=is_trusted) if self.definition else None
        return definition_risk(self.name, declared)

    @property
    def health(self) -> str:
        """`killed`, `quarantined`, or the state of its breaker."""
        return (self.stop or self.breaker).state

    def as_json(self) -> dict[str, Any]:
        risk_class, reasons = self.risk
        pin = self.status.pin
        return {
            "name": self.name,
            "server": self.name.partition("/")[0] if "/" in self.name else None,
            "tool": bare_name(self.name),
            "state": self.status.state,
            "problem": self.status.fault,
            "listed": self.is_listed,
            "risk_class": risk_class,
            "classification_reasons": reasons,
            "definition_hash": self.definition_hash,
            "pin": pin and {key: getattr(pin, key) for key in ("state", "by", "at", "key", "definition_hash")},
            "stop": self.stop and asdict(self.stop),
            "breaker": asdict(self.breaker),
        }


def named(typed: str, names: Collection[str]) -> list[str]:
    """The names that `TOOL` or `SERVER/TOOL` stands for. Raises InputError if there is none."""
    if found := [name for name in names if name == typed] or [name for name in names if bare_name(name) == typed]:
        return found
    server = typed.removesuffix("*").removesuffix("/")
    if any(name.startswith(f"{server}/") for name in names):
        hint = f"name its tools, as `witseal tools list --server {server}` shows them"
        raise InputError(f"{server} is a server and not a tool; {hint}, or approve them with `--all --server {server}`")
    near = get_close_matches(typed, {*names, *map(bare_name, names)}, 1)
    hint = f"did you mean {near[0]}?" if near else "`witseal tools list` shows those that a proxy has seen"
    raise InputError(f"no tool is named {typed!r}; {hint}")


def only_one(typed: str, names: Collection[str]) -> str:
    """The one name that `TOOL` or `SERVER/TOOL` stands for. Raises InputError."""
    if len(found := named(typed, names)) > 1:
        raise InputError(f"more than one tool is named {typed!r}; say which: {', '.join(found)}")
    return found[0]


class Registry:
    """Methods raise StorageError, or InputError for a broken lockfile. Even with one, a tool can be stopped."""

    def __init__(self, settings: Settings, lockfile: str | None = None) -> None:
        self._recorder, self._caller, self._data_dir = Recorder(settings), plain_caller(settings), settings.data_dir
        self.pins, self._breakers = Pins(settings, lockfile), Breakers(self._recorder, self._caller)

    def listed(self) -> dict[str, Definition]:
        return listed_tools(self._data_dir)

    def standings(self, *, even_if_broken: bool = False) -> dict[str, Standing]:
        """Every known tool, sorted, by `SERVER/TOOL`. With `even_if_broken`, a broken lockfile verifies no tool."""
        listed, stops, found = self.listed(), read_stops(self._data_dir), {}
        try:
            status_of, pinned = self.pins.statuses(), self.pins.entries()
        except WitsealError as error:
            if not even_if_broken:
                raise
            unverified = PinStatus(UNVERIFIED, fault=str(error))
            status_of, pinned = lambda *_: unverified, {}
        for name in sorted({*listed, *pinned, *stops, *self._breakers.file.read()}):
            status = status_of(name, definition_hash(listed[name]) if name in listed else None)
            definition = listed.get(name) or (status.pin.definition if status.pin else None)
            stop = stop_on(stops, name)
            breaker, is_imported = self._breakers.of(name), os.path.exists(self._data_dir.api(name.partition("/")[0]))
            found[name] = Standing(name, definition, name in listed, status, stop and stop[1], breaker, is_imported)
        return found

    def warnings(self, standings: Iterable[Standing]) -> "dict[str, list[ToolWarning]]":
        """The warnings about each of these tools that has any, by the tool's name."""
        standings = list(standings)
        approved = {each.name for each in standings if each.status.state == APPROVED}
        return self.warnings_of({each.name: each.definition for each in standings if each.definition}, approved)

    def warnings_of(
        self, definitions: dict[str, Definition], approved: Collection[str] = ()
    ) -> "dict[str, list[ToolWarning]]":
        """The same for definitions by `SERVER/TOOL`, which no server need have listed yet."""
        from witseal.tools.inspection import Inspector  # Its patterns compile slowly, and a kill should not wait.

        inspector = Inspector({**self.listed(), **definitions}, self._is_blocked)
        found = {
            name: inspector.warnings(name, each, is_approved=name in approved) for name, each in definitions.items()
        }
        return {name: warnings for name, warnings in found.items() if warnings}

    def approve(self, definitions: dict[str, Definition], principal: Principal | None = None) -> None:
        """Sign exactly these, which the person was shown, by `SERVER/TOOL`. `principal` is for what acts for them."""
        with changing(self._data_dir):
            entries, pins = self.pins.entries(), self._signed(definitions, APPROVED, principal)
            self._note_pins(pins, principal)
            write_lockfile(self.pins.path, {**entries, **pins})

    def block(self, definitions: dict[str, Definition]) -> None:
        """Block tools by name, whatever becomes of their definitions, until they are approved again."""
        with changing(self._data_dir):
            entries, pins = self.pins.entries(), self._signed(definitions, BLOCKED)
            self.pins.blocks.write({**self.pins.blocks.read(), **{name: pin.at for name, pin in pins.items()}})
            self._note_pins(pins)
            write_lockfile(self.pins.path, {**entries, **pins})

    def stop(
        self, typed: str, state: StopState, reason: str | None, also_known: Callable[[], Iterable[str]]
    ) -> list[str]:
        """Kill or quarantine. A name without a server stops that tool on every server.

        `also_known` is asked for more names if no server has listed this one.
        """
        if reason is not None and not (reason.strip() and len(reason) <= MAX_REASON_CHARACTERS):
            raise InputError(f"the reason must have 1 to {MAX_REASON_CHARACTERS} characters")
        known = {*self._known_names(), *read_stops(self._data_dir), *self._breakers.file.read()}
        if not any(typed in (name, bare_name(name)) for name in known):
            known.update(also_known())
        names, principal = sorted(named(typed, known)), self._caller.person()
        reason = reason and self._caller.redactor().wary().text(reason)
        at = now()
        with changing(self._data_dir):
            stops = read_stops(self._data_dir)
            for name in names:
                earlier = stops.get(name)
                if state == QUARANTINED and earlier and earlier.state == KILLED:
                    raise InputError(f"{name} is killed, which is stricter; `witseal tools enable` lifts that")
                any_server = name != typed or bool(earlier and earlier.any_server)
                stops[name] = Stop(state, reason, principal.identifier, at, any_server)
            write_stops(self._data_dir, stops)
            kill = events.Kill(state=state, reason=reason, principal=principal)
            for name in names:
                self._recorder.note(self._caller, events.KillEvent(**UNPLACED, tool=name, kill=kill))
        return names

    def enable(self, typed: str) -> list[str]:
        """Lift a kill or a quarantine, and close the breaker. Returns the tools for which that changed something."""
        with changing(self._data_dir):
            stops, breakers = read_stops(self._data_dir), self._breakers.file.read()
            names = named(typed, {*self._known_names(), *stops, *breakers})
            lifted = [name for name in sorted(names) if name in stops or name in breakers]
            left = {name: stop for name, stop in stops.items() if name not in lifted}
            if wider := next(filter(None, (stop_on(left, name) for name in names)), None):
                raise InputError(f"{bare_name(wider[0])} is stopped on every server; enable it by that name")
            enabled = events.Kill(state="enabled", reason=None, principal=self._caller.person())
            closed = events.Breaker(state=CLOSED, failures=0, principal=self._caller.person())
            for name in lifted:
                if name in stops:
                    self._recorder.note(self._caller, events.KillEvent(**UNPLACED, tool=name, kill=enabled))
                if name in breakers and breakers[name].state != CLOSED:
                    self._recorder.note(self._caller, events.BreakerEvent(**UNPLACED, tool=name, breaker=closed))
            write_stops(self._data_dir, left)
            self._breakers.file.write({name: each for name, each in breakers.items() if name not in lifted})
        return lifted

    def _is_blocked(self, name: str) -> bool:
        try:
            return self.pins.status(name, None).state == BLOCKED
        except InputError:
            return False

    def _known_names(self) -> set[str]:
        try:
            return {*self.listed(), *self.pins.entries()}
        except InputError:
            return set(self.listed())

    def _signed(
        self, definitions: dict[str, Definition], state: PinState, principal: Principal | None = None
    ) -> dict[str, Pin]:
        signing, by, at = signer(self._data_dir), escape_bytes((principal or self._caller.person()).identifier), now()
        return {name: sign_pin(signing, name, state, each, by, at) for name, each in definitions.items()}

    def _note_pins(self, pins: dict[str, Pin], principal: Principal | None = None) -> None:
        redactor = self._caller.redactor()
        for name, pin in pins.items():
            change = events.Pin(
                state=pin.state,
                definition_hash=pin.definition_hash,
                at=pin.at,
                key=pin.key,
                signature=pin.signature,
                principal=principal or self._caller.person(),
            )
            text = json.dumps(pin.definition, ensure_ascii=False)
            shown = escape_bytes(redactor.excerpt(text, 0, MAX_ARGUMENT_CHARACTERS))
            content = {"definition": shown, "truncated": len(text) > MAX_ARGUMENT_CHARACTERS}
            self._recorder.note(self._caller, events.PinEvent(**UNPLACED, tool=name, pin=change), content)
