"""Which events raise an alert, and what it says. Nothing here reads a clock, a file or the network."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256

from witseal.alerts.messages import AlertMessage, Metadata, machine, metadata
from witseal.audit import times
from witseal.audit.chart import series_of
from witseal.audit.records import Blobs, Record
from witseal.filtering.filters import Filters
from witseal.filtering.paths import Touched, touches_any
from witseal.plurals import count
from witseal.settings.outlets import Alert

ALERT_SCHEMA = "witseal.alert.v1"

_REMEMBERED_ACTIONS = 1000
_EVENTS_IN_A_MESSAGE = 5
_HEADLINES = {"would_deny": "not blocked, though the policy denies it", "pending": "began", "ok": "ran"}


@dataclass
class AlertMemory:
    """What one alert keeps between runs of the worker."""

    since: int
    counted: list[str] = field(default_factory=list)  # Actions whose intent matched, so that the outcome does not.
    times: list[int] = field(default_factory=list)  # Of the matches within the window.
    latest: list[Metadata] = field(default_factory=list)
    fired_at: int | None = None


class AlertRule:
    def __init__(self, alert: Alert, memory: AlertMemory) -> None:
        self.name = alert.name
        self._alert, self._memory = alert, memory
        self._filters = Filters.of_alert(alert.filter_words)

    def see(self, record: Record, blobs: Blobs) -> AlertMessage | None:
        """The alert that an event raises, if any. An action counts once, at the first of its events that matches."""
        memory = self._memory
        if record.time < memory.since or not self._filters.matches(record, blobs) or record.action_id in memory.counted:
            return None
        if self._awaits_outcome(record, blobs):
            return None
        if record.facets.status in ("pending", "unknown"):
            memory.counted = [*memory.counted[-_REMEMBERED_ACTIONS:], record.action_id]
        event = metadata(record)
        if self._alert.count and self._alert.window:
            return self._count(record, event, self._alert.count, times.parse_duration(self._alert.window, "window"))
        return message(self.name, "event", event["event_hash"], [_headline(record, event), *_details(event)], [event])

    def _awaits_outcome(self, record: Record, blobs: Blobs) -> bool:
        """An intent that may reach the path only by a wildcard or a folder: its outcome will show whether it did."""
        filters = self._filters
        if not filters.paths or record.facets.status != "pending" or filters.outcomes:
            return False
        return not touches_any(Touched(record.touched(blobs).paths), filters.paths)

    def _count(self, record: Record, event: Metadata, needed: int, window: int) -> AlertMessage | None:
        """Count a match, and raise an alert at the threshold. It is then quiet for a window, so a burst is one."""
        memory = self._memory
        memory.times = [at for at in memory.times[-needed:] if abs(record.time - at) < window]
        memory.times = [*memory.times, record.time][-needed:]
        memory.latest = [*memory.latest, event][-min(_EVENTS_IN_A_MESSAGE, len(memory.times)) :]
        is_quiet = memory.fired_at is not None and abs(record.time - memory.fired_at) < window
        if is_quiet or len(memory.times) < needed:
            return None
        memory.fired_at, number = record.time, len(memory.times)
        lines = [f"{count(number, 'event')} within {times.show_duration(window)}", *map(_brief, memory.latest)]
        return message(self.name, "count", event["event_hash"], lines, memory.latest, count=number, window_ms=window)


def message(
    alert: str, trigger: str, cause: str, lines: list[str], events: list[Metadata], **facts: object
) -> AlertMessage:
    """Build an alert's message. Its id follows from `cause`, so a receiver can tell one that arrives twice."""
    text = f"WitSeal alert {alert} on {machine()}: {lines[0]}"
    body = {
        "schema_version": ALERT_SCHEMA,
        "id": "alr_" + sha256(repr((alert, trigger, cause)).encode()).hexdigest()[:24],
        "alert": alert,
        "trigger": trigger,
        "machine": machine(),
        "text": text,
        "count": len(events),
        **facts,
        "events": events,
    }
    return {"body": body, "lines": [text, *lines[1:]]}


def _subject(event: Metadata) -> str:
    name = event["program"] or event["tool"]
    if event["verdict"]:
        return f"reply {event['verdict']}" + (", partly on self-reported evidence" if event["basis"] else "")
    if event["kind"] in ("pin", "kill"):
        return f"tool {name} {event['state']}"
    if event["kind"] != "action":
        return " ".join(str(word) for word in (event["kind"], name and f"of {name}", event["state"]) if word)
    return f"{name} ({event['risk']})"


def _headline(record: Record, event: Metadata) -> str:
    if not record.is_action:
        return _subject(event)
    went = "would_deny" if series_of(record.facets) == "would_deny" else record.facets.status
    return f"{_subject(event)} {_HEADLINES.get(went, went)}"


def _details(event: Metadata) -> Iterator[str]:
    details = {
        "Agent": event["agent"],
        "Session": event["session"],
        "Rule": event["rule"],
        "Outcome": event["outcome"] if event["kind"] == "action" else None,
        "Exit code": event["exit_code"],
        "Time": event["time"],
    }
    yield from (f"{label}: {value}" for label, value in details.items() if value is not None)
    if event["request_id"] and event["status"] == "denied":
        yield f"Request for approval: {event['request_id']}"
    yield f"Receipt: {event['receipt']}, sequence {event['sequence']} of {event['segment']}"


def _brief(event: Metadata) -> str:
    by = f" by {event['agent']}" if event["agent"] else ""
    return f"{event['time']} {_subject(event)}{by}: {event['outcome']}, {event['receipt']}"
