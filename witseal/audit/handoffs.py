"""Follow a flagged claim back through what agents told each other, to the first that said it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from witseal.claims import Check, Claim, Evidence, Verdict, check_reply

MAX_TRACED_HANDOFFS = 50  # The latest. Each costs a check of its message.


@dataclass(frozen=True, eq=False)
class Handoff:
    """A message from one agent to another.

    `message` is None if there was none or it was purged. `actions` counts the evidence that came before it.
    """

    receipt: str
    agent: str
    session: str | None
    to_session: str | None
    message: str | None
    actions: int


@dataclass(frozen=True)
class Origin:
    """The first agent that is known to have said it. `handoff` is the receipt, or None for the reply itself."""

    agent: str
    handoff: str | None
    text: str


class Tracer:
    def __init__(self, handoffs: Sequence[Handoff], check_message: Callable[[str, int], Check]) -> None:
        """`handoffs` are oldest first. `check_message` checks a text against the first so many actions."""
        self._handoffs, self._check_message = handoffs[-MAX_TRACED_HANDOFFS:], check_message
        self._flagged: dict[Handoff, list[Claim]] = {}
        self._echoes: dict[tuple[str, Handoff], dict[tuple[int, int], int | None]] = {}

    def origin(self, claim: Claim, reply: str, agent: str, session: str | None) -> Origin:
        origin = Origin(agent, None, claim.text)
        for handoff in reversed(self._handoffs):
            if handoff.to_session == session and handoff.message and (told := self._told(claim, reply, handoff)):
                claim, reply, session = told, handoff.message, handoff.session
                origin = Origin(handoff.agent, handoff.receipt, told.text)
        return origin

    def _told(self, claim: Claim, reply: str, handoff: Handoff) -> Claim | None:
        """The same claim in the handoff's message, if it was already wrong there."""
        if handoff not in self._flagged:
            checked = self._check_message(handoff.message or "", handoff.actions)
            self._flagged[handoff] = [each for each in checked.claims if each.verdict.flagged]
        flagged = self._flagged[handoff]
        if same := next((each for each in flagged if _says_the_same(claim, each)), None):
            return same
        if not flagged or claim.kind == "action":
            return None
        if (reply, handoff) not in self._echoes:
            # With the wrong values as its only evidence, the checker finds them however they are spelled now.
            echoed = check_reply(reply, [Evidence("message", output=each.text) for each in flagged]).claims
            found = {(each.start, each.end): each.evidence for each in echoed if each.verdict is Verdict.VERIFIED}
            self._echoes[reply, handoff] = found
        position = self._echoes[reply, handoff].get((claim.start, claim.end))
        return None if position is None else flagged[position]


def _says_the_same(one: Claim, other: Claim) -> bool:
    if one.kind != other.kind:
        return False
    if one.kind in ("action", "flag"):
        return (one.reason, one.receipt, one.field) == (other.reason, other.receipt, other.field)
    return one.text.casefold() == other.text.casefold()
