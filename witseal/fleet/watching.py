"""Notice silent machines, purge old content, and send each incident to the alerts in the collector's config.toml.

The outboxes are in the database, and one collector at a time works on them. If it is killed, the message that was on
its way may be sent again, with the same id.
"""

import logging
import threading
import time
from collections.abc import Sequence
from hashlib import sha256

from sqlalchemy import Connection, Engine, func, select, update
from sqlalchemy.dialects.postgresql import insert

from witseal.alerts.messages import AlertMessage, Destination, destinations_in
from witseal.alerts.outbox import Outbox
from witseal.alerts.rules import message
from witseal.errors import StorageError
from witseal.fleet import contents, database, incidents, tables
from witseal.settings.outlets import Alert

_ROUND_SECONDS = 5
_SENDING_SECONDS = 20
_PURGING_SECONDS, _PURGE_EVERY_SECONDS = 10, 60
_GRACE_SECONDS = 600  # After an outage of ours, machines get this long to be heard again.
_log = logging.getLogger("witseal.fleet")


class Watch:
    def __init__(
        self, engine: Engine, alerts: Sequence[Alert], silence_ms: int, keep_content_ms: int | None = None
    ) -> None:
        self._engine, self._silence_ms, self._keep_content_ms = engine, silence_ms, keep_content_ms
        self._purge_at = 0.0
        # No filter applies to an incident, so each address hears of it once, under its first alert's name.
        self._routes = {
            sha256(each.url.encode()).hexdigest()[:16]: (table.name, each)
            for table in reversed(alerts)
            for each in destinations_in(table)
        }
        self._listening_since = time.monotonic()
        self._is_due = threading.Event()

    def hurry(self) -> None:
        self._is_due.set()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while True:
            try:
                self.round()
            except (*database.FAILURES, StorageError) as error:
                self._listening_since = time.monotonic()
                _log.error("cannot look for incidents: %s", database.why(error))
            self._is_due.wait(min(_ROUND_SECONDS, self._silence_ms / 1000))
            self._is_due.clear()

    def round(self) -> None:
        if time.monotonic() - self._listening_since >= min(_GRACE_SECONDS, self._silence_ms / 1000):
            with database.writing(self._engine) as db:
                incidents.record_silences(db, self._silence_ms)
        if self._routes:
            with database.writing(self._engine) as db:
                if db.scalar(select(func.pg_try_advisory_xact_lock(database.WATCH_LOCK))):
                    self._announce(db)
        if self._keep_content_ms and time.monotonic() >= self._purge_at:
            self._purge_old_content()

    def _purge_old_content(self) -> None:
        """A long purge goes on in the next round, so that no alert waits for it."""
        deadline, old = time.monotonic() + _PURGING_SECONDS, contents.ContentChoice(older_than_ms=self._keep_content_ms)
        if all(time.monotonic() < deadline for _ in contents.purge(self._engine, old, "its retention period ended")):
            self._purge_at = time.monotonic() + _PURGE_EVERY_SECONDS

    def _announce(self, db: Connection) -> None:
        news = db.execute(incidents.SUMMARIES.where(~tables.incidents.c.is_announced).order_by("id").limit(1000)).all()
        announced = tables.incidents.c.id.in_([each.id for each in news])
        db.execute(update(tables.incidents).where(announced).values(is_announced=True))
        stored = {digest: Outbox(**outbox) for digest, outbox in db.execute(select(tables.outboxes))}
        deadline = time.monotonic() + _SENDING_SECONDS
        for digest, (alert, destination) in self._routes.items():
            outbox = stored.get(digest) or Outbox(alert, str(destination), digest)
            for incident in news:
                outbox.add(_message(alert, incidents.as_json(incident)))
            if outbox.waiting:
                _deliver(outbox, destination, deadline)
                new = insert(tables.outboxes).values(address_digest=digest, outbox=vars(outbox))
                db.execute(new.on_conflict_do_update(tables.outboxes.primary_key, set_={"outbox": new.excluded.outbox}))


def _deliver(outbox: Outbox, destination: Destination, deadline: float) -> None:
    while outbox.waiting and not outbox.seconds_until_due() and time.monotonic() < deadline:
        outbox.send_first(destination)
        if outbox.problem:
            _log.error("an alert did not reach the %s: %s", destination, outbox.problem)


def _message(alert: str, incident: incidents.Incident) -> AlertMessage:
    lines = [
        f"{incident['kind']} of the machine {incident['machine']}",
        incident["reason"],
        f"`witseal fleet incidents {incident['id']}` shows what is kept of it.",
    ]
    cause = repr((incident["id"], incident["time"]))
    return message(alert, incident["kind"], cause, lines, [], machine=incident["machine"], incident=incident)
