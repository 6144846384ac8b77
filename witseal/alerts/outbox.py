"""The messages that wait for one destination, in order, and when to try it again."""

import time
from dataclasses import dataclass, field

from witseal.alerts.messages import AlertMessage, Destination, NotDeliveredError

MAX_WAITING = 500
_PAUSES_SECONDS = (1, 5, 15, 60, 300, 900)
_LONGEST_PAUSE_SECONDS = 3600


@dataclass
class Outbox:
    alert: str
    name: str  # Of the destination.
    address_digest: str
    waiting: list[AlertMessage] = field(default_factory=list)
    delivered: int = 0
    dropped: int = 0
    failures: int = 0  # In a row.
    pause: int = 0
    tried_at: float = 0
    problem: str | None = None

    def add(self, message: AlertMessage) -> None:
        """Queue a message. A full outbox drops the new one, since the first alerts show how the trouble began."""
        if len(self.waiting) < MAX_WAITING:
            self.waiting.append(message)
        else:
            self.dropped += 1
            self.waiting[-1]["body"]["dropped_after"] = lost = self.waiting[-1]["body"].get("dropped_after", 0) + 1
            note = f"Later alerts that were dropped, as too many were waiting: {lost:,}"
            self.waiting[-1]["lines"][len(self.waiting[-1]["lines"]) - (lost > 1) :] = [note]

    def seconds_until_due(self) -> float:
        """How long until the next try. It is 0 if the clock was set back."""
        passed = time.time() - self.tried_at
        return self.pause - passed if 0 <= passed < self.pause else 0

    def send_first(self, destination: Destination) -> None:
        self.tried_at = time.time()
        try:
            destination.send(self.waiting[0])
        except NotDeliveredError as error:
            self.problem = str(error)
            if not error.is_final:
                usual = _PAUSES_SECONDS[min(self.failures, len(_PAUSES_SECONDS) - 1)]
                self.failures += 1
                self.pause = min(max(usual, error.retry_after), _LONGEST_PAUSE_SECONDS)
                return
            self.dropped += 1
        else:
            self.delivered, self.problem = self.delivered + 1, None
        self.failures = self.pause = 0
        del self.waiting[0]
