"""What leaves the machine for a webhook or Slack, and one try at getting it there."""

import hmac
import html
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict
from urllib.parse import urlsplit

from witseal.audit.records import Record
from witseal.errors import InputError
from witseal.evidence.typed.events import ActionEvent, ClaimCheckEvent, HandoffEvent, InterruptionEvent, PromptEvent
from witseal.printable import printable
from witseal.settings.outlets import Destinations

_MAX_NAME_CHARACTERS = 100
_MAX_SLACK_CHARACTERS = 3000  # Of one section.
_ABOUT_THE_MESSAGE = (400, 413, 422)


class AlertMessage(TypedDict):
    body: dict[str, Any]  # For a webhook. Its `id` stays the same on each try.
    lines: list[str]  # The same for a person. They hold recorded names, so they are hostile.


class Metadata(TypedDict):
    """All that may leave of an event: names, classes and numbers. No argument, path, output or reason is among them."""

    segment: str | None
    sequence: int
    receipt: str | None
    event_hash: str
    time: str
    kind: str | None
    agent: str | None
    session: str | None
    source: str | None
    mode: str | None
    tool: str | None
    program: str | None
    risk: str | None
    decision: str | None
    rule: str | None
    approval: str | None
    request_id: str | None
    outcome: str | None
    status: str | None
    state: str | None
    verdict: str | None
    basis: str | None
    exit_code: int | None
    duration_ms: int | None


class NotDeliveredError(InputError):
    def __init__(self, why: str, *, is_final: bool = False, retry_after: int = 0) -> None:
        super().__init__(why)
        self.is_final, self.retry_after = is_final, retry_after


@dataclass(frozen=True)
class Destination:
    style: str  # "webhook" or "slack"
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secret: str | None = field(repr=False)

    def __str__(self) -> str:
        """The style and host. The URL's path is left out, since it is often the secret."""
        return f"{self.style} at {urlsplit(self.url).netloc}"

    def send(self, message: AlertMessage) -> None:
        """Try once to deliver a message. Raises NotDeliveredError."""
        from witseal.net import client as web  # httpx2 is slow to load, and most runs of the worker send nothing.

        is_slack = self.style == "slack"
        body = json.dumps(for_slack(message["lines"]) if is_slack else message["body"]).encode()
        headers = {"Content-Type": "application/json"}
        if not is_slack:
            headers |= {"Idempotency-Key": message["body"]["id"], **self.headers}
            if self.secret:
                headers["X-WitSeal-Signature"] = "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest()
        try:
            reply = web.request(self.url, body, headers, most_bytes=0)
        except web.NoAnswerError as error:
            raise NotDeliveredError(str(error)) from None
        if not 200 <= reply.status < 300:
            wait = int(reply.retry_after[:6]) if reply.retry_after.isdecimal() else 0
            is_final = reply.status in _ABOUT_THE_MESSAGE
            raise NotDeliveredError(f"it answered {reply.status}", is_final=is_final, retry_after=wait)


def destinations_in(table: Destinations) -> list[Destination]:
    """The addresses in an `[[alerts]]` or `[digest]` table."""
    urls = {"webhook": table.webhook, "slack": table.slack}
    return [Destination(style, url, table.headers, table.secret) for style, url in urls.items() if url]


def for_slack(lines: Iterable[str]) -> dict[str, object]:
    """A Slack message in plain text, so that nothing in it becomes a mention, a link or a new line."""
    safe = [html.escape(printable(line)[: _MAX_SLACK_CHARACTERS // 5], quote=False) for line in lines]
    sections = safe[:1]
    for number, line in enumerate(safe[1:]):
        if number and len(sections[-1]) + len(line) < _MAX_SLACK_CHARACTERS:
            sections[-1] += "\n" + line
        else:
            sections.append(line)
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}} for text in sections]
    return {"text": safe[0], "mrkdwn": False, "unfurl_links": False, "unfurl_media": False, "blocks": blocks}


def machine() -> str:
    return printable(os.uname().nodename)


def short(name: str) -> str:
    return name[:_MAX_NAME_CHARACTERS]


def metadata(record: Record) -> Metadata:
    event, action, facets = record.event, record.action, record.facets
    approval, result = (action.approval, action.execution_result) if action else (None, None)
    way_in = (
        event
        if isinstance(event, ActionEvent | ClaimCheckEvent | HandoffEvent | PromptEvent | InterruptionEvent)
        else None
    )
    return {
        "segment": _name(record.segment or event.chain_segment_id),
        "sequence": record.sequence,
        "receipt": _name(record.receipt),
        "event_hash": event.event_hash,
        "time": event.timestamp,
        "kind": _name(facets.kind),
        "agent": _name(facets.agent),
        "session": _name(record.session),
        "source": _name(way_in.source if way_in else None),
        "mode": _name(way_in.mode if way_in else None),
        "tool": _name(record.tool),
        "program": _name(_program(record)),
        "risk": _name(facets.risk),
        "decision": _name(facets.decision),
        "rule": _name(record.rule),
        "approval": _name(facets.approval),
        "request_id": _name(approval.request_id if approval else None),
        "outcome": _name(record.outcome),
        "status": _name(facets.status),
        "state": _name(record.state),
        "verdict": _name(facets.verdict),
        "basis": _name(facets.basis),
        "exit_code": result.exit_code if result else None,
        "duration_ms": record.duration,
    }


def _name(text: str | None) -> str | None:
    return short(text) if text else None


def _program(record: Record) -> str | None:
    """The main program of a command. None if that has spaces, since it may be a whole command line."""
    return next((name for name in record.programs[:1] if len(name.split()) == 1), None)
