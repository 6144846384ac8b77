"""The job that sends each ended action to the collector of `[otlp]`. Its place moves on only once they are taken."""

import json
import os
import time
from contextlib import suppress

import msgspec

from witseal.alerts.feed import Places, configured_at, read_new_events
from witseal.recorder import background
from witseal.settings.outlets import Otlp
from witseal.settings.settings import Settings
from witseal.store import files
from witseal.store.layout import DataDir

_REMEMBERED_INTENTS = 1000
# When sending began, how far it has come, and the trace of each open action by the id of its intent.
_StoredState = tuple[int, Places, dict[str, str]]


def run(data_dir: DataDir) -> float | None:
    settings = Settings(data_dir.root)
    settings.require("otlp")  # Else a mistake in the table would pass for turning it off.
    path, table = data_dir.path("worker", "spans.json"), settings.config.otlp
    if not table:
        with suppress(FileNotFoundError):
            os.unlink(path)  # So that turning it on again does not send all that came between.
        return None
    _send_new_spans(data_dir, table, path)
    return _seconds_until_next_worker(data_dir)


def _send_new_spans(data_dir: DataDir, table: Otlp, path: str) -> None:
    from witseal.alerts.otlp import SpanSender, is_span, own_trace  # It needs the `otlp` extra.

    try:
        since, places, traces = msgspec.convert(json.loads(files.read_if_present(path) or b""), _StoredState)
    except (ValueError, msgspec.ValidationError):
        since, places, traces = configured_at(data_dir), {}, {}
        files.write_whole(path, json.dumps([since, places, traces]).encode())
    collector = SpanSender(table)
    for _, news in read_new_events(data_dir, places, since):
        ended = []
        for record in filter(lambda each: each.is_action, news.records):
            # A nested action ends before its parent, so the parent's trace is noted at its intent.
            trace = traces[record.intent_id] = traces.get(record.parent) or own_trace(record)
            if is_span(record):
                ended.append((record, traces.pop(record.intent_id, trace)))
        collector.send(ended)
        traces = dict(list(traces.items())[-_REMEMBERED_INTENTS:])
        files.write_whole(path, json.dumps([since, places, traces]).encode(), durable=False)


def _seconds_until_next_worker(data_dir: DataDir) -> float | None:
    """How long until an action can start a new worker. This one stays until then, to send the last spans."""
    passed = time.time() - background.last_asked(data_dir)
    return background.INTERVAL_SECONDS - passed if 0 <= passed < background.INTERVAL_SECONDS else None
