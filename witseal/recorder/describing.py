"""Classify an action, and work out what may be recorded of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from witseal.evidence.typed.actions import ClassifiedIntent, Decision, FileWrite, Intent, Part, ShellCommand, ToolCall
from witseal.policy.engine import classified_intent
from witseal.recorded.escaping import map_strings, with_escaped_bytes
from witseal.recorder.actions import Action
from witseal.recorder.caller import Caller
from witseal.recorder.copies import folders_searched
from witseal.recorder.places import places_at
from witseal.recorder.quoted_files import may_hold_patch
from witseal.recorder.recording import content_blob, content_digest, may_name_secrets_file, recordable_json
from witseal.recorder.secret_writes import patched_secrets, secret_texts, visible_words
from witseal.recorder.workspace_secrets import workspace_secrets
from witseal.redaction import Redactor
from witseal.risk import CLASSIFIER_VERSION, Assessment, Places
from witseal.store.clock import new_id
from witseal.store.layout import DataDir


@dataclass(frozen=True)
class Description:
    action: Action
    real: ClassifiedIntent  # What is decided on. It is neither redacted nor escaped, and must not be stored.
    recorded: ClassifiedIntent
    places: Places
    redactor: Redactor  # It has learnt the secrets in the action, which its output may repeat.
    arguments_blob: bytes | None  # For a tool call.
    failure: str | None  # Why it could not be classified.
    assessment: Assessment | None

    def with_content_digest(self, data_dir: DataDir) -> ClassifiedIntent:
        """`recorded`, with what commits it to the content of a written file. This may make the digest key."""
        real, recorded = self.real.intent, self.recorded
        if not (isinstance(real, FileWrite) and real.content_hash):
            return recorded
        digest = content_digest(data_dir, recorded.intent_id, real.content_hash)
        return replace(recorded, intent=replace(recorded.intent, content_digest=digest))

    def recordable_decision(self, decision: Decision) -> Decision:
        """The reason for a failure or a hold may quote the action."""
        if decision.failure or decision.hold:
            decision = replace(decision, reason=self.redactor.text(decision.reason))
        return with_escaped_bytes(decision)


class DiskReader:
    """What describing an action reads from the disk. This one looks anew each time."""

    def places(self, caller: Caller, action: Action, data_dir: DataDir) -> Places:
        return places_at(action.intent.cwd, data_dir, caller.environment.get("TMPDIR"), action.origin)

    def secrets(self, cwd: str, workspace: str | None, searched: Sequence[str] = ()) -> list[str]:
        return workspace_secrets(cwd, workspace, searched)


_AS_THEY_ARE_NOW = DiskReader()


def describe(caller: Caller, action: Action, data_dir: DataDir, disk: DiskReader = _AS_THEY_ARE_NOW) -> Description:
    """An action that cannot be classified is described all the same, so that it can be denied and recorded."""
    places = disk.places(caller, action, data_dir)
    try:
        assessment = action.assess(places)
        real, failure = classified_intent(action.intent, assessment, places.workspace), None
    except Exception as error:  # noqa: BLE001 - A gate denies what it cannot read, whatever the cause.
        assessment, real = None, _unclassified(action.intent)
        failure = f"WitSeal could not classify this action ({type(error).__name__}: {error})"

    redactor, arguments_blob = caller.redactor(), None
    if stored := disk.secrets(places.cwd, places.workspace, folders_searched(real)):
        redactor.learn_stored(stored, visible_words(real.parts, action.intent.cwd))
    _learn_written_secrets(action, real.parts, places, redactor)
    if isinstance(action.intent, ToolCall):
        text, truncated = recordable_json(action.details, redactor)
        arguments_blob = content_blob({"arguments": text, "truncated": truncated})
    recorded = replace(with_escaped_bytes(redacted(real, redactor)), intent_id=new_id("int"))
    return Description(action, real, recorded, places, redactor, arguments_blob, failure, assessment)


def redacted(real: ClassifiedIntent, redactor: Redactor) -> ClassifiedIntent:
    """Its field `redacted` says whether it differs from what was decided on."""
    # The commands come first, since they teach the redactor the secrets that it then removes from everything else.
    intent = real.intent
    if isinstance(intent, ShellCommand):
        executable, *arguments = redactor.argv(intent.argv)
        intent = replace(intent, executable=executable, args=tuple(arguments))
    commands = [part.argv and tuple(redactor.argv(part.argv)) for part in real.parts]
    seen: dict[str, str] = {}

    def text(value: str) -> str:
        if value not in seen:
            seen[value] = redactor.text(value)
        return seen[value]

    # Our own words are left alone: a variable whose value happens to be one of them must not damage the event.
    def part_of(part: Part, argv: tuple[str, ...] | None) -> Part:
        return replace(
            part,
            argv=argv and tuple(map(text, argv)),
            path=part.path and text(part.path),
            paths=part.paths and tuple(map(text, part.paths)),
            defined_in=part.defined_in and text(part.defined_in),
            hosts=part.hosts and tuple(map(text, part.hosts)),
            program=part.program and text(part.program),
            reasons=tuple(map(text, part.reasons)),
            tool=part.tool and text(part.tool),
        )

    intent = map_strings(intent, text)
    if isinstance(intent, FileWrite) and isinstance(real.intent, FileWrite):
        intent = replace(intent, mode=real.intent.mode, content_hash=real.intent.content_hash)
    result = replace(
        real,
        intent=intent,
        parts=tuple(map(part_of, real.parts, commands)),
        classification_reasons=tuple(map(text, real.classification_reasons)),
        line=real.line and text(real.line),
        workspace=real.workspace and text(real.workspace),
    )
    result = replace(result, redacted=result != real)
    # A plain hash would confirm a guess at the content.
    return replace(result, intent=replace(intent, content_hash=None)) if isinstance(intent, FileWrite) else result


def _learn_written_secrets(action: Action, parts: tuple[Part, ...], places: Places, redactor: Redactor) -> None:
    line = " ".join(action.intent.args) if isinstance(action.intent, ShellCommand) else ""
    texts = patched_secrets(action.details)
    if any("credentials" in part.tags for part in parts) or may_name_secrets_file(line) or may_hold_patch(line):
        texts += secret_texts(action.intent, action.details, parts, places)
    if texts:
        redactor.learn_written(texts, visible_words(parts, action.intent.cwd))


def _unclassified(intent: Intent) -> ClassifiedIntent:
    return ClassifiedIntent(
        intent_id="",
        intent=intent,
        risk_class="C3",
        classification_reasons=("It could not be classified.",),
        classifier_version=CLASSIFIER_VERSION,
        tags=(),
        understood=False,
        parts=(),
        line=None,
        workspace=None,
        redacted=False,
    )
