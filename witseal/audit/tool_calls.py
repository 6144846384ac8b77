"""The tool calls in a chain, each once, with their arguments where those were kept whole."""

import json
import os
from collections.abc import Collection, Container, Iterator

from witseal.audit.closed_chains import reference_to
from witseal.audit.records import content_at
from witseal.audit.sources import LiveSource, Source, open_source
from witseal.contracts import Call
from witseal.evidence.canonical import unescape_bytes
from witseal.evidence.typed.actions import ToolCall
from witseal.evidence.typed.events import ActionEvent
from witseal.settings.settings import Settings
from witseal.store.chain import sound_action
from witseal.store.reading import view_chain
from witseal.store.stops import bare_name

_SEEN_BEFORE = ("denied", "late")


def recorded_calls(source: Source, names: Container[str], *, server: str | None = None) -> Iterator[Call]:
    """Each tool call, or only those of `server`. Arguments are read only for the tools in `names`.

    Raises EvidenceError.
    """
    for closed, event in source.events_with_chain():
        if not isinstance(event, ActionEvent) or event.intent_recorded_event_id:
            continue
        intent, report = event.intent, event.after_the_fact
        if not isinstance(intent, ToolCall) or (report and report.cause in _SEEN_BEFORE):
            continue
        if server is None or intent.tool.startswith(f"{server}/"):
            tool = intent.tool if server is None else intent.tool.removeprefix(f"{server}/")
            call = Call(tool, None, f"sequence {reference_to(closed, event.sequence)}", "not_read")
            yield call if call.name_in(names) is None else _with_arguments(call, event, source)


def calls_by_tool(settings: Settings, names: Collection[str], *, server: str | None = None) -> dict[str, list[Call]]:
    """The calls of each named tool in the data directory, which may have no chain yet. Raises EvidenceError."""
    calls: dict[str, list[Call]] = {name: [] for name in names}
    if names and os.path.exists(settings.data_dir.chain(settings.segment)):
        with open_source(settings, None) as source:
            for call in recorded_calls(source, calls, server=server):
                if call.tool in calls:
                    calls[call.tool].append(call)
    return calls


def called_tools(settings: Settings, typed: str) -> set[str]:
    """The full names of the recorded tools that `typed` may mean. A hook sees tools that no proxy does."""
    mention = bare_name(typed).encode(errors="replace") + b'"'
    with view_chain(settings.data_dir, settings.segment) as chain:
        mentioning = (line for line in LiveSource(chain).lines_backward() if mention in line)
        # Damage to the chain is passed over, since it must not keep anyone from stopping a tool.
        intents = (event.intent for event in map(sound_action, mentioning) if event)
        return {intent.tool for intent in intents if isinstance(intent, ToolCall)}


def _with_arguments(call: Call, event: ActionEvent, source: Source) -> Call:
    content = content_at(event.content_blob, source.blob)
    if content is None or content.truncated:
        return Call(call.tool, None, call.origin, "purged" if content is None else "truncated")
    try:
        arguments = json.loads(unescape_bytes(content.arguments or ""))
        # A client that passes on the model's own string leaves it for us to read.
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return Call(call.tool, None, call.origin, "not_json")
    return Call(call.tool, {} if arguments is None else arguments, call.origin)
