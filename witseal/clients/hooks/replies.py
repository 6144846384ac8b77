"""Find the reply that ends a turn, and have it checked: at once for a gate, and after the answer for a witness."""

import os
from contextlib import suppress
from dataclasses import replace

import msgspec

from witseal.clients.hooks.payloads import Payload
from witseal.clients.hooks.transcripts import messages
from witseal.clients.hooks.turns import HookedTurns, why_cut_short
from witseal.errors import InputError, WitsealError
from witseal.evidence.typed.actions import Mode, Turn
from witseal.recorder.caller import Caller
from witseal.recorder.recorder import Recorder
from witseal.recorder.replies import MAX_REPLY_CHARACTERS
from witseal.store import files, waiting_replies
from witseal.store.calls import short_digest
from witseal.store.layout import DataDir


class FinalReply(msgspec.Struct, frozen=True, kw_only=True):
    """All that its check needs. It may wait on disk, so its secrets are masked. Bytes need not be UTF-8."""

    text: str
    prompt: str
    transcript: bytes | None
    segment: str
    before_sequence: int  # Later events are no evidence for it.
    source: str
    mode: Mode
    agent: bytes
    session: bytes
    may_send_back: bool
    is_repeat: bool = False
    turn: Turn | None = None
    cwd: bytes | None = None


def keep_reply(recorder: Recorder, turns: HookedTurns, payload: Payload) -> None:
    """Cursor sends each reply in an event of its own, and only the last one of a turn is checked."""
    if not _is_wanted(recorder):
        return
    reply = (payload.text("text") or "")[: MAX_REPLY_CHARACTERS + 1]
    masked = turns.masked(reply)
    try:
        files.write_whole(_kept_path(recorder.data_dir, payload), masked.encode(), durable=False)
    except OSError as error:
        raise files.storage_error("keep the reply", error) from None


def forget_kept(data_dir: DataDir, payload: Payload) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_kept_path(data_dir, payload))


def final_reply(
    recorder: Recorder, turns: HookedTurns, caller: Caller, payload: Payload, before_sequence: int
) -> FinalReply | None:
    """None if there is nothing to check. Raises InputError."""
    # The last message of a turn that failed is the client's own error.
    if not (_is_wanted(recorder) and caller.session) or payload.event == "stopfailure":
        return None
    transcript = payload.text("transcript_path")
    text = payload.text("last_assistant_message") or _read_kept(recorder.data_dir, payload)
    if text is None:
        text = payload.client.final_reply(transcript, payload.subagent)
    if not (text and text.strip()):
        return None
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    is_second_try = payload.value("stop_hook_active")
    return FinalReply(
        text=turns.masked(text),
        prompt=turns.masked(prompt) if (prompt := payload.text("prompt")) else "",
        transcript=_as_bytes(os.path.join(caller.cwd or "/", transcript)) if transcript else None,
        segment=recorder.settings.segment,
        before_sequence=before_sequence,
        source=caller.source,
        mode=caller.mode,
        agent=_as_bytes(caller.redactor().text(caller.agent)),
        session=_as_bytes(caller.session),
        may_send_back=caller.mode == "gate"
        and payload.client.can_send_back
        and not (is_second_try or why_cut_short(payload)),
        is_repeat=payload.is_repeat,
        turn=caller.turn,
        cwd=_as_bytes(caller.cwd) if caller.cwd else None,
    )


def check(recorder: Recorder, caller: Caller, reply: FinalReply) -> str | None:
    """Check a reply and record that. Returns what to send the agent back with, if anything. Raises WitsealError."""
    # The checker takes longer to load than all else that a hook needs, and most runs of a hook have no reply.
    from witseal.audit.turn_checks import check_turn

    said = messages(_as_text(reply.transcript) if reply.transcript else None)
    by_user = [*(text for role, text in said if role == "user"), reply.prompt]
    agent, session = _as_text(reply.agent), _as_text(reply.session)
    cwd = _as_text(reply.cwd) if reply.cwd else caller.cwd
    speaker = replace(
        caller, source=reply.source, mode=reply.mode, agent=agent, session=session, turn=reply.turn, cwd=cwd
    )
    return check_turn(
        recorder,
        speaker,
        reply.text,
        by_user,
        reply.before_sequence,
        may_send_back=reply.may_send_back,
        is_repeat=reply.is_repeat,
    )


def may_wait(recorder: Recorder, reply: FinalReply) -> bool:
    """Gemini repeats the prompt at the end of a turn, and that may reach the disk only if prompts are recorded."""
    return recorder.settings.config.record_prompts or not reply.prompt


def put_aside(data_dir: DataDir, reply: FinalReply) -> waiting_replies.LockedReply:
    """Keep a reply on disk until it is checked, so that it is not lost if this process dies. Raises StorageError."""
    return waiting_replies.add(data_dir, reply.segment, msgspec.msgpack.encode(reply))


def check_waiting(recorder: Recorder, caller: Caller, own: waiting_replies.LockedReply | None) -> None:
    """Check the replies whose checker died, and then our own. One that cannot be checked now waits for a later turn."""
    abandoned = waiting_replies.claim_abandoned(recorder.data_dir, recorder.settings.segment)
    for waiting in (*abandoned, *filter(None, [own])):
        with suppress(WitsealError), waiting:
            with suppress(msgspec.DecodeError):  # A power cut has torn it.
                check(recorder, caller, msgspec.msgpack.decode(waiting.content, type=FinalReply))
            waiting.remove()


def _is_wanted(recorder: Recorder) -> bool:
    return recorder.settings.config.check_replies


def _kept_path(data_dir: DataDir, payload: Payload) -> str:
    return data_dir.path("replies", short_digest(payload.session))


def _read_kept(data_dir: DataDir, payload: Payload) -> str | None:
    kept = files.read_if_present(_kept_path(data_dir, payload))
    return None if kept is None else kept.decode(errors="replace")


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _as_text(raw: bytes) -> str:
    return raw.decode(errors="surrogatepass")
