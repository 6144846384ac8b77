"""Each figure in the tables and lists of docs/limits.md is a constant of the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

from witseal.apis.calling.exchange import CallLimits
from witseal.evidence.events import MAX_EVENT_BYTES
from witseal.fleet.protocol import MAX_BODY_BYTES
from witseal.runs.relay import MAX_THREADS

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"": 1, " KiB": 2**10, " MiB": 2**20}
# By the words that a row or an item starts with: its figures, in their order.
CONSTANTS = {
    "Values": ["text.MAX_VALUES"],
    "TOML keys": ["text.MAX_KEY_PARTS"],
    "Names": ["settings.config.MAX_LABEL_CHARACTERS"],
    "A pack": ["store.packs.MAX_PACK_BYTES"],
    "A [workspace's": ["store.workspace_file.MAX_BYTES"],
    "A rule's match": ["policy.schema.MAX_DEPTH", "policy.regex._MAX_ALTERNATIVES"],
    "`config.toml`": ["settings.config.MAX_CONFIG_BYTES", "settings.outlets.MAX_ALERTS"],
    "A client's settings": [
        "clients.connect.saving.MAX_SETTINGS_BYTES",
        "clients.connect.saving.MAX_TOML_BYTES",
        "clients.connect.wrapping.MAX_SERVERS",
    ],
    "A lockfile": ["store.lockfile.MAX_LOCKFILE_BYTES"],
    "A catalog": [
        "cli.commands.contract.files.MAX_FILE_BYTES",
        "contracts.catalog.MAX_TOOLS",
        "contracts.values.MAX_DEPTH",
    ],
    "A spec": [
        "apis.sources.MAX_SOURCE_BYTES",
        "apis.spec.parts.MAX_PARTS",
        "apis.spec.MAX_TOOLS",
        "apis.documents.MAX_DEPTH",
    ],
    "An API as": ["apis.store.MAX_API_BYTES"],
    "A reply": ["claims.checker.MAX_REPLY_CHARACTERS", "cli.commands.claims.MAX_REPLY_BYTES"],
    "A line for `--batch`": ["cli.batch.MAX_LINE_CHARACTERS"],
    "A prompt": ["recorder.prompts.MAX_PROMPT_CHARACTERS"],
    "A row of": ["clients.transcripts.rows.MAX_ROW_BYTES", "streaming.json_stream.MAX_VALUE_CHARACTERS"],
    "The start of": ["clients.transcripts.rows.MAX_OPENING_LINES", "clients.transcripts.rows.MAX_OPENING_BYTES"],
    "A private key": ["fleet.notary_key._MAX_KEY_FILE_BYTES"],
    "A public key": ["cli.trust.MAX_TRUST_BYTES"],
    "A trust file": [f"evidence.trust_file.MAX_{each}" for each in ("TRUST_FILE_BYTES", "WITNESSES", "GROUPS")],
    "Time stamps": ["store.authorities.MAX_AUTHORITIES", "sealing.time_stamping.MAX_REPLY_BYTES"],
    "A checkpoint": [
        "evidence.checkpoint.MAX_NOTE_BYTES",
        "evidence.checkpoint._MAX_SIGNATURES",
        "evidence.keys.MAX_ROTATIONS",
    ],
    "An event": [MAX_EVENT_BYTES, MAX_EVENT_BYTES // 2],
    "One value": ["streaming.json_stream.MAX_VALUE_CHARACTERS"],
    "A hook's": ["clients.hooks.payloads.MAX_PAYLOAD_BYTES", "recorder.actions.MAX_FILES"],
    "An MCP message": ["mcp.proxy.messages.MAX_MESSAGE_BYTES", "mcp.proxy.messages.MAX_DEPTH"],
    "A server's list of tools": ["paging.MAX_PAGES"],
    "A line for the": ["mcp.acting.MAX_COMMAND_BYTES"],
    "An argument": ["sdk.values.MAX_DEPTH"],
    "An API call": ["apis.calling.requests.MAX_REQUEST_BYTES", "apis.calling.exchange.MAX_REDIRECTS"],
    "An API's answer": [CallLimits.seconds, CallLimits.answer_bytes],
    "A request to the recorder": ["resident.requests.MAX_REQUEST_BYTES"],
    "A program's": ["process.held_calls._MAX_STRING_BYTES", "process.held_calls._MAX_ARGUMENT_BYTES"],
    "A DNS query": ["runs.names.MAX_QUERY_BYTES", "runs.names._MAX_NAME_CHARACTERS", "runs.names.MAX_NAMES"],
    "Open connections": [MAX_THREADS // 2],
    "A `bwrap`": ["runs.bwrap_request.MAX_REQUEST_BYTES", "runs.bwrap_stand_in.MAX_DESCRIPTORS"],
    "Refusals in": ["runs.recording.MAX_REFUSALS"],
    "Filters": ["filtering.keys.MAX_VALUES", "filtering.keys.MAX_TEXT_CHARACTERS"],
    "Depth": [],
    "Pipes": [],
    "A request for approval": ["recorder.recording.MAX_ARGUMENT_CHARACTERS"],
    "Secrets files": [f"recorder.workspace_secrets._MAX_{each}" for each in ("FILES", "FILE_BYTES", "TOTAL_BYTES")],
    "The headers": ["net.server.MAX_HEAD_BYTES"],
    "A body for the notary": ["notary.server.MAX_BODY_BYTES"],
    "A body for the dashboard": ["dashboard.app._MAX_FORM_BYTES"],
    "A body for the collector": [*MAX_BODY_BYTES.values(), "fleet.protocol.MAX_BATCH_EVENTS"],
    "A shell line": [
        "shell.syntax.MAX_CHARACTERS",
        "shell.syntax.MAX_TOKENS",
        "shell.syntax.MAX_DEPTH",
        "shell.braces.MAX_WORDS",
    ],
    "The work": ["risk.judge.MAX_STEPS"],
    "The parts": ["risk.results.MAX_PARTS", "risk.results.MAX_ARGUMENTS", "risk.results.MAX_PART_CHARACTERS"],
    "A tool's arguments": ["recorder.recording.MAX_ARGUMENT_CHARACTERS"],
    "Calls in the proxy": ["mcp.proxy.calls.MAX_PARKED_CALLS"],
    "A tool's nested": ["apis.json_schemas.MAX_DEFS_BYTES"],
    "A task file": [
        "risk.project_files.MAX_FILE_BYTES",
        "risk.tasks.definitions.MAX_NESTED_DEFINITIONS",
        "risk.tasks.running.MAX_TASKS",
        "risk.tasks.makefile._MAX_INCLUDES",
    ],
    "The search for unsaved": [
        "recorder.stake_facts.SECONDS",
        "recorder.stake_facts.MAX_NAMED",
        "recorder.stake_facts.MAX_NAMED",
    ],
    "A file": ["audit.edits.saved.MAX_READ_BYTES"],
    "A changed region": ["audit.edits.hunks._MAX_LINE_PAIRS"],
    "Renames": ["audit.edits.moves._MAX_FILES_COMPARED"],
    "Claims": ["claims.checker.MAX_CLAIMS"],
    "A session": ["audit.session_evidence.MAX_EVENTS", "audit.session_evidence.MAX_OUTPUT_CHARACTERS"],
    "The search for values": [
        "claims.data.facts.MAX_CHARACTERS",
        "claims.data.facts.MAX_FACTS",
        "claims.data.facts.MAX_DEPTH",
    ],
    "What the user said": ["known_clients.transcript_tail.MAX_TRANSCRIPT_BYTES"],
}


def test_the_page_states_the_limits_that_the_code_has():
    stated, text = {}, PAGE.read_text().replace("\n  ", " ")
    rows, items = re.findall(r"(?m)^\| (.*?) \| (?!Limit)(.*?) \|", text), re.findall(r"(?m)^- \*\*(.*?)\*\*(.*)", text)
    for what, limit in rows + items:
        figures = re.findall(r"(\d+(?:,\d{3})*)( [KM]iB|)", limit)
        row = next(filter(what.startswith, CONSTANTS), what)
        stated[row] = [int(number.replace(",", "")) * UNITS[unit] for number, unit in figures]
    assert stated == {
        row: [resolve_name(f"witseal.{each}") if isinstance(each, str) else each for each in constants]
        for row, constants in CONSTANTS.items()
    }
