"""Turn arguments and results into what may reach the disk: redacted, then escaped."""

import json
import os
import signal
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from witseal.evidence.canonical import canonical, escape_bytes
from witseal.evidence.events import CONTENT_SCHEMA
from witseal.evidence.typed.actions import EffectCounts, Result, ShellCommand, Stream
from witseal.evidence.typed.events import ActionEvent
from witseal.process.capture import EXCERPT_BYTES, MARGIN_BYTES, Capture
from witseal.process.completion import Completion
from witseal.recorder.quoted_files import lines_of_secrets_files, may_hold_patch
from witseal.recorder.secret_writes import visible_words
from witseal.recorder.workspace_secrets import workspace_secrets
from witseal.redaction import MARKER, Redactor
from witseal.store.digests import keyed_digest
from witseal.store.layout import DataDir

MAX_ARGUMENT_CHARACTERS = 2**18
# One of these is in the name of most secrets files. Text with none is spared a closer look.
_SECRET_FILE_CUES = (
    ".env", ".key", "key.pem", "keyfile", "secret", "credential", ".ssh/", "-token", "pgpass", "netrc", ".tfvars",
    ".cookie", "jwt.", ".dev.vars", ".npmrc", "_pass", "_key.",
)  # fmt: skip
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class RecordedEffects(NamedTuple):
    counts: EffectCounts
    listed: dict[str, Any] | None  # The `effects` of the blob. None if there is nothing to list.


def may_name_secrets_file(text: str) -> bool:
    return any(cue in text for cue in _SECRET_FILE_CUES)


def content_digest(data_dir: DataDir, intent_id: str, content_hash: str) -> str:
    """What an event holds of a written file. It confirms no guess without the key, nor that two writes are alike."""
    return keyed_digest(data_dir, ["content", intent_id, content_hash])


def content_blob(members: Mapping[str, object]) -> bytes:
    """A blob of redacted, escaped values. The salt keeps its hash from confirming a guess at them."""
    return canonical({"schema_version": CONTENT_SCHEMA, "salt": os.urandom(16).hex(), **members})


def recordable_json(value: Any, redactor: Redactor) -> tuple[str, bool]:
    """Foreign JSON as one redacted, escaped string, and whether it had to be cut."""
    text, limit = _as_json(value), MAX_ARGUMENT_CHARACTERS
    if len(text) > limit:
        return escape_bytes(redactor.excerpt(text[: limit + MARGIN_BYTES], 0, limit)), True
    if (redacted := redactor.value(value)) != value:
        text = _as_json(redacted)
    return escape_bytes(text[:limit]), len(text) > limit


def result_and_output(
    intent: ActionEvent,
    completion: Completion,
    finished_at: str,
    redactor: Redactor,
    effects: RecordedEffects | None,
    withheld: str | None,
) -> tuple[Result, bytes | None]:
    """A result that names no blob yet, and that blob if there is anything to keep.

    `withheld` is why the output must be left out (withholding.py).
    """
    listed = {"effects": effects.listed} if effects and effects.listed else {}
    blob = None
    if withheld:
        blob = content_blob(listed) if listed else None
    elif completion.stdout.total_bytes or completion.stderr.total_bytes or listed:
        streams = {
            "stdout": redacted_excerpts(completion.stdout, redactor),
            "stderr": redacted_excerpts(completion.stderr, redactor),
        }
        blob = content_blob({**streams, **listed})
    has_no_code = completion.signal is not None or completion.spawn_error is not None
    command = intent.intent if isinstance(intent.intent, ShellCommand) and not intent.is_from_hook else None
    return Result(
        started_at=intent.timestamp,
        finished_at=finished_at,
        executable_resolved=command.executable_resolved if command else None,
        exit_code=-1 if has_no_code else completion.exit_code,
        signal=None if completion.signal is None else _signal_name(completion.signal),
        spawn_error=completion.spawn_error and escape_bytes(redactor.text(completion.spawn_error)),
        error=completion.error and escape_bytes(redactor.text(completion.error)),
        timed_out=completion.timed_out,
        stdout=Stream(total_bytes=completion.stdout.total_bytes),
        stderr=Stream(total_bytes=completion.stderr.total_bytes),
        streams_merged=completion.streams_merged,
        later_output_unrecorded=completion.later_output_unrecorded,
        content_blob=None,
        effects=effects.counts if effects else None,
        withheld=withheld,
        masked=completion.masked or None,
        unmasked=completion.unmasked or None,
    ), blob


def learn_new_secrets(intent: ActionEvent, completion: Completion | None, redactor: Redactor) -> None:
    """Those that have come to light since the action was described. A hook describes its call again at the end."""
    if completion is None or (isinstance(intent.intent, ShellCommand) and not intent.is_from_hook):
        classified, cwd = intent.classified_intent, intent.intent.cwd
        if stored := workspace_secrets(cwd, classified.workspace):
            redactor.learn_stored(stored, visible_words(classified.parts, cwd))
    output = _decode(completion.stdout.head + completion.stdout.tail) if completion else ""
    if (may_name_secrets_file(output) or may_hold_patch(output)) and (lines := list(lines_of_secrets_files(output))):
        redactor.learn_written(lines)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"


def _decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def redacted_excerpts(capture: Capture, redactor: Redactor) -> dict[str, Any]:
    head: str
    tail: str | None
    if not capture.total_bytes:
        head, tail = "", None
    elif capture.is_whole:
        whole = _decode(capture.head + capture.tail)
        head, tail = redactor.excerpt(whole, 0, len(whole)), None
    else:
        start, end = _decode(capture.head), _decode(capture.tail)
        head = redactor.excerpt(start, 0, len(_decode(capture.head[:EXCERPT_BYTES])))
        tail = redactor.excerpt(end, len(end) - len(_decode(capture.tail[-EXCERPT_BYTES:])), len(end))
    content_hash = capture.hash_if_cut() or sha256(capture.head + capture.tail).hexdigest()
    return {
        "total_bytes": capture.total_bytes,
        # With the text around a secret at hand, the hash would confirm a guess at it.
        "content_hash": None if MARKER in head or MARKER in (tail or "") else content_hash,
        "head": escape_bytes(head),
        "tail": escape_bytes(tail),
        "truncated": not capture.is_whole,
    }
