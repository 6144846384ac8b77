"""Check a reply against what an agent and those upstream of it really did."""

from collections.abc import Sequence
from typing import Any

from witseal.audit.claim_checks import RecordedCheck
from witseal.claims import Evidence
from witseal.errors import InputError, WitsealError
from witseal.sdk.agent import Agent, running_call, writing
from witseal.sdk.tasks import CheckReply, NoteHandoff
from witseal.sdk.values import as_json, as_text
from witseal.wording import printable
from witseal.wording.claims import describe_check, explain_claim


class ReplyCheck:
    """The verdict on a reply. It is false if the reply is flagged."""

    def __init__(self, recorded: RecordedCheck) -> None:
        self._recorded, check = recorded, recorded.check
        self.verdict, self.flagged, self.confidence = check.verdict, check.flagged, check.confidence
        self.claims, self.self_reported = check.claims, check.self_reported
        self.origins = recorded.origins
        self.went_wrong_at: list[str] = list(recorded.event.claim_check.went_wrong_at or ())
        self.receipt: str = recorded.event.receipt_id

    def __bool__(self) -> bool:
        return not self.flagged

    def __str__(self) -> str:
        doubted = (claim for claim in self.claims if claim.verdict.value not in ("VERIFIED", "UNCHECKED"))
        lines = [
            f"  {each.verdict.value} {each.text}: {explain_claim(each, self.origins.get(each))}" for each in doubted
        ]
        return "\n".join(map(printable, [describe_check(self._recorded.event.claim_check), *lines]))

    def __repr__(self) -> str:
        return f"<ReplyCheck {self.verdict.value} {self.receipt}>"

    def raise_if_flagged(self) -> None:
        if self.flagged:
            raise FabricationError(self)

    def as_json(self) -> dict[str, Any]:
        """The check, as `witseal claims verify --json` prints it."""
        return self._recorded.as_json()


class FabricationError(WitsealError):
    """A reply says what the evidence does not."""

    def __init__(self, check: ReplyCheck) -> None:
        super().__init__(check)
        self.check = check


def check_reply(
    agent: Agent,
    reply: str,
    *,
    context: Sequence[str] = (),
    reported: Sequence[Evidence] = (),
    prompts: Sequence[str] = (),
    echoed: Sequence[Evidence] = (),
) -> ReplyCheck:
    """Check a reply and record the verdict.

    `prompts` and `echoed` come from a conversation's messages: what the model was told, and the results that it saw.
    """
    if not isinstance(reply, str):
        raise InputError(f"the reply must be its text, not {type(reply).__name__}")
    if not agent.is_inside_own_tool():
        agent.turns.of(agent.session).has_reply = True
    with writing():
        task = CheckReply(reply, context, reported, prompts, echoed, agent.start)
        return ReplyCheck(agent.records.do(agent.asker(), task))


def record_handoff(sender: Agent, receiver: Agent, message: Any) -> str:
    if sender.records.place != receiver.records.place:
        raise InputError("both agents of a handoff must record in the same data directory and segment")
    if sender.session == receiver.session:
        raise InputError("both agents of this handoff are in one session; make each with witness.for_agent(name)")
    text = None if message is None else _as_message(as_json(message))
    asker = sender.asker(parent_event_id=running_call.get())
    with writing():
        return str(sender.records.do(asker, NoteHandoff(receiver.identity.agent, receiver.session, text)).receipt_id)


def _as_message(value: Any, label: str = "") -> str:
    """Data becomes lines of `name: value`, since the checker takes JSON in a reply for code."""
    if isinstance(value, dict):
        return "\n".join(_as_message(item, f"{label} {key}".strip()) for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(_as_message(item, label) for item in value)
    return f"- {label}: {as_text(value)}" if label else as_text(value)
