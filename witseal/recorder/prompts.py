"""The events that start a turn and cut one short, and what may be kept of a prompt."""

from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.actions import Turn
from witseal.evidence.typed.events import InterruptionEvent, PromptEvent
from witseal.process.capture import MARGIN_BYTES
from witseal.recorder.caller import Caller
from witseal.recorder.places import find_workspace
from witseal.recorder.told_secrets import secrets_hidden
from witseal.recorder.withholding import redactor_for_prose
from witseal.redaction import Redactor
from witseal.redaction.prose import redact_prose
from witseal.settings.settings import Settings
from witseal.store.chain import UNPLACED

MAX_PROMPT_CHARACTERS = 200_000
_MAX_NAME_CHARACTERS = 256


def make_turn(prompt_event_id: str | None, model: str | None, subagent: str | None) -> Turn | None:
    """None if nothing is known. The names are a client's, so they may be of any length."""
    if not (prompt_event_id or model or subagent):
        return None
    return Turn(prompt_event_id=prompt_event_id, model=short_name(model), subagent=short_name(subagent))


def short_name(name: str | None) -> str | None:
    return name[:_MAX_NAME_CHARACTERS].encode(errors="replace").decode() if name else None


def workspace_of(caller: Caller) -> str | None:
    """The workspace that an action in the caller's directory would record."""
    workspace = find_workspace(caller.cwd, caller.home) if caller.cwd else None
    return workspace and caller.redactor().text(workspace)


def prompt_event(caller: Caller, *, author: str | None = None, is_queued: bool = False) -> PromptEvent:
    return PromptEvent(
        **UNPLACED,
        source=caller.source,
        mode=caller.mode,
        agent_identifier=caller.redactor().text(caller.agent),
        session_id=caller.session,
        author=short_name(author),
        queued=is_queued or None,
        turn=caller.turn,
        workspace=workspace_of(caller),
    )


def prompt_content(settings: Settings, caller: Caller, prompt: str) -> dict[str, object] | None:
    """What the blob of a prompt holds. None if prompts are not recorded."""
    if not settings.config.record_prompts:
        return None
    redactor = redactor_for_prose(caller, caller.session, settings.data_dir)
    kept = _redacted(redactor, prompt)
    return {"prompt": escape_bytes(kept), "truncated": len(prompt) > MAX_PROMPT_CHARACTERS}


def secrets_in_prompt(caller: Caller, prompt: str) -> list[str]:
    """Those that later events must hide too, whether or not the prompt is recorded."""
    return secrets_hidden(prompt[:MAX_PROMPT_CHARACTERS], _redacted(caller.redactor(), prompt))


def _redacted(redactor: Redactor, prompt: str) -> str:
    return redact_prose(redactor, prompt[: MAX_PROMPT_CHARACTERS + MARGIN_BYTES], MAX_PROMPT_CHARACTERS)


def interruption_event(caller: Caller, cause: str, error: str | None = None) -> InterruptionEvent:
    redactor = caller.redactor()
    return InterruptionEvent(
        **UNPLACED,
        source=caller.source,
        mode=caller.mode,
        agent_identifier=redactor.text(caller.agent),
        session_id=caller.session,
        cause=cause,
        error=short_name(error and redactor.text(error)),
        turn=caller.turn,
        workspace=workspace_of(caller),
    )
