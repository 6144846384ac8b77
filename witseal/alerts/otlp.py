"""Actions as OpenTelemetry spans. Their ids follow from the events', so sending one again makes no second span."""

import logging
from collections.abc import Sequence
from hashlib import sha256
from logging.handlers import BufferingHandler
from typing import Any
from urllib.parse import urlsplit

from witseal.alerts.messages import metadata
from witseal.audit.records import Record
from witseal.errors import InputError
from witseal.extras import missing_extra
from witseal.settings.outlets import Otlp
from witseal.version import __version__

try:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.trace.export import SpanExportResult
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags
except ImportError:
    raise missing_extra("exporting spans", "otlp") from None

_SCOPE = InstrumentationScope("witseal", __version__)
_MAX_COMMAND_CHARACTERS = 2000
_MADE_UP_SESSION = "ses_"  # How the ids start that our own servers give to a connection.
# Where OpenTelemetry has a name for something. The rest of the metadata goes under `witseal.`.
_USUAL_NAMES = {
    "agent": "gen_ai.agent.name",
    "tool": "gen_ai.tool.name",
    "session": "session.id",
    "program": "process.executable.name",
    "exit_code": "process.exit.code",
}


def is_span(record: Record) -> bool:
    """Whether the event ends an action. Each action is one span, made when it has ended."""
    return record.is_action and record.facets.status != "pending"


def own_trace(record: Record) -> str:
    """The name that the trace id of an outermost action is derived from: its session, or else itself."""
    return f"session {record.event.originating_node} {record.session}" if record.session else record.intent_id


class SpanSender:
    def __init__(self, table: Otlp) -> None:
        address = urlsplit(table.endpoint)
        self.name, self._with_commands = address.netloc, table.commands
        url = address._replace(path=address.path.rstrip("/").removesuffix("/v1/traces") + "/v1/traces")
        self._exporter = OTLPSpanExporter(url.geturl(), headers=table.headers or None)
        self._resources: dict[str, Resource] = {}

    def send(self, traced: Sequence[tuple[Record, str]]) -> None:
        """Export a span for each record and the name of its trace, retrying for a while. Raises InputError."""
        if not traced:
            return
        said, logger = BufferingHandler(1000), logging.getLogger("opentelemetry")
        logger.addHandler(said)
        try:
            result = self._exporter.export([self._span(record, trace) for record, trace in traced])
        finally:
            logger.removeHandler(said)
        if result is not SpanExportResult.SUCCESS:
            why = said.buffer[0].getMessage()[:300] if said.buffer else "no reason was given"
            raise InputError(f"the collector at {self.name} did not take the spans: {why}")

    def _span(self, record: Record, trace: str) -> ReadableSpan:
        facts = metadata(record)
        attributes: dict[str, Any] = {_USUAL_NAMES.get(name, f"witseal.{name}"): value for name, value in facts.items()}
        attributes["gen_ai.operation.name"] = "execute_tool"
        # The conventions forbid an id that was made up for want of a conversation's own.
        attributes["gen_ai.conversation.id"] = None if record.session.startswith(_MADE_UP_SESSION) else facts["session"]
        if record.action and record.action.client_call:
            attributes["gen_ai.tool.call.id"] = record.action.client_call.call_id
        if self._with_commands:
            attributes["witseal.action"] = record.summary[:_MAX_COMMAND_CHARACTERS]
        if went_wrong := facts["status"] in ("failed", "denied", "lost"):
            attributes["error.type"] = facts["status"]
        return ReadableSpan(
            name=" ".join(filter(None, ["execute_tool", facts["tool"], facts["program"]])),
            context=_context(trace, record.intent_id),
            parent=_context(trace, record.parent) if record.parent else None,
            resource=self._resource(record.event.originating_node),
            attributes={name: value for name, value in attributes.items() if value is not None},
            status=Status(StatusCode.ERROR, facts["outcome"]) if went_wrong else Status(),
            start_time=record.started * 10**6,
            end_time=record.time * 10**6,
            instrumentation_scope=_SCOPE,
        )

    def _resource(self, host: str) -> Resource:
        if host not in self._resources:
            self._resources[host] = Resource(
                {"service.name": "witseal", "service.version": __version__, "host.name": host}
            )
        return self._resources[host]


def _context(trace: str, event_id: str) -> SpanContext:
    trace_id, span_id = (sha256(name.encode(errors="replace")).digest() for name in (trace, event_id))
    sampled = TraceFlags(TraceFlags.SAMPLED)
    return SpanContext(int.from_bytes(trace_id[:16]), int.from_bytes(span_id[:8]), False, sampled)
