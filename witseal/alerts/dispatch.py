"""Read on, raise alerts, and deliver what is due.

The places on the chains, the windows and the outboxes are one file that is replaced whole. So whenever the
worker is killed no alert is lost, and at worst the one that was on its way is sent again.
"""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from threading import Lock

import msgspec

from witseal.alerts.feed import Places, configured_at, read_new_events
from witseal.alerts.messages import AlertMessage, Destination, destinations_in
from witseal.alerts.outbox import Outbox
from witseal.alerts.rules import AlertMemory, AlertRule, message
from witseal.audit.records import stored_blobs
from witseal.errors import InputError
from witseal.settings.settings import Settings
from witseal.store import files
from witseal.store.layout import DataDir
from witseal.store.locks import held

_SENDING_SECONDS = 60  # Then the chain is read again, and the other jobs get their turn.
# The worker stays for the early retries. Later ones wait for an action to start it again.
_LONGEST_STAY_SECONDS = 300


class _StoredState(msgspec.Struct):
    places: Places = {}
    memories: dict[str, AlertMemory] = {}  # By the alert's name.
    outboxes: dict[str, Outbox] = {}


def run(data_dir: DataDir) -> float | None:
    """The worker's job. Returns the seconds until a retry is due, if the worker should wait for it."""
    settings = Settings(data_dir.root)
    settings.require("alerts")
    if not (settings.config.alerts or os.path.exists(_state_path(data_dir))):
        return None
    stuck = [outbox for outbox in dispatch(settings) if outbox.waiting]
    if soon := [outbox.seconds_until_due() for outbox in stuck if outbox.pause <= _LONGEST_STAY_SECONDS]:
        return min(soon)
    if stuck:
        raise InputError("; ".join(f"{outbox.name} is not getting through: {outbox.problem}" for outbox in stuck))
    return None


def dispatch(settings: Settings, *, at_once: bool = False) -> list[Outbox]:
    """Raise new alerts and deliver those that are due, or with `at_once` all of them. Raises StorageError."""
    with held(_state_path(settings.data_dir) + ".lock", "send the alerts"):
        state = AlertState(settings)
        state.read_chains()
        with ThreadPoolExecutor(16) as threads:
            list(threads.map(partial(state.deliver, at_once=at_once), state.routes))
    return [outbox for outbox, _ in state.routes]


class AlertState:
    """What the last run stored, adjusted to the alerts that config.toml has now. Making one writes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._data_dir, self._saving = settings.data_dir, Lock()
        stored = _read_state(self._data_dir)
        self._places, memories, outboxes = stored.places, stored.memories, stored.outboxes
        tables = {table.name: table for table in settings.config.alerts}
        if memories.keys().isdisjoint(tables):
            self._places = {}
        self._memories = {name: memories.get(name) or AlertMemory(configured_at(self._data_dir)) for name in tables}
        self._rules = [AlertRule(table, self._memories[name]) for name, table in tables.items()]
        self.routes = [
            (_outbox_for(name, destination, outboxes.get(_key(name, destination))), destination)
            for name, table in tables.items()
            for destination in destinations_in(table)
        ]

    def read_chains(self) -> None:
        blobs = stored_blobs(self._data_dir)
        since = min((memory.since for memory in self._memories.values()), default=None)
        for segment, news in () if since is None else read_new_events(self._data_dir, self._places, since):
            if news.problems:
                self._report_damage(segment, repr((segment, news.cursor)))
            for record in news.records:
                for rule in self._rules:
                    if raised := rule.see(record, blobs):
                        self._queue(rule.name, raised)
        self._save()

    def deliver(self, route: tuple[Outbox, Destination], *, at_once: bool) -> None:
        outbox, destination = route
        deadline = time.monotonic() + _SENDING_SECONDS
        is_due = at_once or not outbox.seconds_until_due()
        while outbox.waiting and is_due and (at_once or time.monotonic() < deadline):
            outbox.send_first(destination)
            self._save()
            is_due = not outbox.failures

    def _queue(self, alert: str, raised: AlertMessage) -> None:
        for outbox, _ in self.routes:
            if outbox.alert == alert:
                outbox.add({"body": dict(raised["body"]), "lines": list(raised["lines"])})

    def _report_damage(self, segment: str, cause: str) -> None:
        """Tell each address once that a chain is damaged, whatever its filter, since events may be missing."""
        lines = [f"the chain {segment} was cut, rewritten or damaged", "`witseal verify` says where."]
        for outbox in {destination.url: outbox for outbox, destination in reversed(self.routes)}.values():
            outbox.add(message(outbox.alert, "damage", cause, lines, [], segment=segment))

    def _save(self) -> None:
        with self._saving:
            stored = {
                "places": self._places,
                "memories": {name: vars(memory) for name, memory in self._memories.items()},
                "outboxes": {_key(outbox.alert, destination): vars(outbox) for outbox, destination in self.routes},
            }
            files.write_whole(_state_path(self._data_dir), json.dumps(stored).encode())


def _state_path(data_dir: DataDir) -> str:
    return data_dir.path("worker", "alerts.json")


def _read_state(data_dir: DataDir) -> _StoredState:
    """A file that is absent or damaged gives a fresh start."""
    try:
        return msgspec.convert(json.loads(files.read_if_present(_state_path(data_dir)) or b""), _StoredState)
    except (ValueError, msgspec.ValidationError):
        return _StoredState()


def _key(alert: str, destination: Destination) -> str:
    return f"{destination.style} {alert}"


def _outbox_for(alert: str, destination: Destination, stored: Outbox | None) -> Outbox:
    """The stored outbox, or if the address was changed a new one with the same waiting messages."""
    address = (destination.url, dict(destination.headers), destination.secret)
    digest = sha256(repr(address).encode()).hexdigest()[:16]
    if stored and stored.address_digest == digest:
        return stored
    return Outbox(alert, str(destination), digest, stored.waiting if stored else [])
