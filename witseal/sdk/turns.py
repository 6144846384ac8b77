"""The turn that each session of an SDK agent is in.

A program starts one with `witness.prompt`. An adapter starts one when it finds a new prompt in a conversation.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from witseal.evidence.typed.actions import Turn
from witseal.recorder.prompts import make_turn

_MAX_SESSIONS = 4096  # A server has one for each conversation. One that is forgotten records its prompt again.


class FoundPrompt(NamedTuple):
    """The user's latest message in a conversation."""

    text: str
    message_id: str | None = None
    may_be_new: bool = True  # False where the conversation shows that the model is already at work on it.


@dataclass
class SessionTurn:
    prompt_event_id: str | None = None
    model: str | None = None
    key: int | None = None  # What its prompt is known by, when an adapter finds it again.
    is_explicit: bool = False  # The program started it, so what it sends the model is no further prompt.
    is_held: bool = False  # By a `with` block, through any number of replies.
    has_reply: bool = False
    secrets: tuple[str, ...] = ()  # Those in the session's prompts so far.

    def covers(self, found: FoundPrompt) -> bool:
        if self.is_held or (self.is_explicit and not self.has_reply):
            return True
        is_asked_again = self.has_reply and found.may_be_new and found.message_id is None
        return self.key == key_of(found) and not is_asked_again


def key_of(found: FoundPrompt) -> int:
    return hash((found.message_id, found.text))


class SessionTurns:
    """The current turn of each session. A witness shares this with all that are made from it."""

    def __init__(self) -> None:
        self.starting = threading.Lock()  # Parallel calls of tools find the same prompt, and only one may record it.
        self._by_session: OrderedDict[str, SessionTurn] = OrderedDict()

    def of(self, session: str) -> SessionTurn:
        return self._by_session.get(session) or self.start(session, SessionTurn())

    def start(self, session: str, turn: SessionTurn) -> SessionTurn:
        self._by_session.pop(session, None)
        self._by_session[session] = turn
        if len(self._by_session) > _MAX_SESSIONS:
            self._by_session.popitem(last=False)
        return turn

    def inherited_prompt(self, parents: Sequence[str]) -> str | None:
        """That of the outermost agent that has one, since the others' prompts are tasks that follow from it."""
        turns = filter(None, map(self._by_session.get, reversed(parents)))
        return next((turn.prompt_event_id for turn in turns if turn.prompt_event_id), None)

    def secrets(self, sessions: Sequence[str]) -> list[str]:
        return [secret for turn in filter(None, map(self._by_session.get, sessions)) for secret in turn.secrets]

    def named_by(self, session: str, parents: Sequence[str], agent: str) -> Turn | None:
        """What an event of this session records of its turn."""
        own = self._by_session.get(session) or SessionTurn()
        if parents and (inherited := self.inherited_prompt(parents)):
            return make_turn(inherited, own.model, agent)
        return make_turn(own.prompt_event_id, own.model, None)
