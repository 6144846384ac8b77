"""The one approval mechanism. Whatever is not a clear yes is a no.

The first of these that exists answers: a grant, the person at the terminal, a rejection, a standing grant,
WITSEAL_AUTO_APPROVE, and the client's own prompt. With none of them the answer is no, and a request is left for a
person to grant. The terminal is not asked what a standing grant answers.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from witseal.errors import StorageError
from witseal.evidence.events import DELEGATED
from witseal.evidence.typed.actions import Approval, ApprovalOutcome, GrantScope, Principal
from witseal.evidence.typed.admin_events import Grant
from witseal.recorder import grants, standing
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.judging import Ruling
from witseal.recorder.questions import Offer, Question
from witseal.recorder.recording import MAX_ARGUMENT_CHARACTERS
from witseal.recorder.routes import Route
from witseal.settings import variables
from witseal.settings.settings import Settings
from witseal.store.chain import Appender
from witseal.store.clock import new_id, now


class Reply(NamedTuple):
    outcome: ApprovalOutcome
    scope: GrantScope | None = None  # How long an approval is to be remembered.


# Puts the question to a person for so many seconds, with any standing grant that they may make of their answer.
# It returns None if it finds that there is nobody to ask.
Ask = Callable[[Question, Offer | None, int], Reply | None]

_TOO_LARGE = (
    "nobody can approve it, since it is too large to be shown whole; "
    f"do it in pieces of under {MAX_ARGUMENT_CHARACTERS:,} characters"
)
_MAX_REASON_CHARACTERS = 1024


class TerminalAnswer(msgspec.Struct, frozen=True):
    approval: Approval
    asking_rules: frozenset[str | None]  # It covers only the rules that were asking when the person was shown it.
    remembered: Grant | None  # It is still to be recorded.


def is_needed(caller: Caller, ruling: Ruling) -> bool:
    return caller.mode == "gate" and ruling.decision.outcome == "require-approval"


def ask_if_needed(
    settings: Settings, caller: Caller, description: Description, ruling: Ruling, ask: Ask
) -> TerminalAnswer | None:
    """Ask the person at the terminal, unless no approval is needed or a grant answers."""
    if not is_needed(caller, ruling) or _takes_no_answer(caller) or caller.environment.get(variables.NON_INTERACTIVE):
        return None
    question, data_dir = Question(caller, description, ruling), settings.data_dir
    answered = grants.answer_to(data_dir, question)
    if answered == grants.GRANTED or not question.is_whole or (not answered and standing.covering(data_dir, question)):
        return None
    # An agent can open a terminal of its own, and type into that.
    offer = None if caller.parent_event_id or caller.turn else question.offer
    prompted_at = now()
    if (reply := ask(question, offer, settings.approval_timeout())) is None:
        return None
    approval = replace(_approval(settings, reply.outcome, caller.person()), prompted_at=prompted_at)
    remembered = offer.as_grant(reply.scope, caller.person()) if offer and reply.scope else None
    return TerminalAnswer(approval, frozenset(ruling.decision.asking_rules or ()), remembered)


def approve(
    chain: Appender, settings: Settings, question: Question, answer: TerminalAnswer | None, route: Route
) -> Approval:
    """The `approval` of an event. It may claim a grant, or leave a request."""
    ruling, action = question.ruling, question.description.action
    if _takes_no_answer(question.caller):
        return without_a_person(settings, question.caller, ruling, route.prompting_client)
    # A standing grant is looked up anew, since it may have been revoked meanwhile.
    if (earlier := route.earlier_approval(ruling)) and not earlier.grant_ids:
        return earlier
    if answer and answer.asking_rules.issuperset(ruling.decision.asking_rules or ()):
        return answer.approval
    if request := grants.take_answer(chain, question):
        return _from_request(settings, request)
    if covering := standing.covering(settings.data_dir, question):
        grants.remove_open_request(settings.data_dir, action)
        return _from_standing(settings, covering)
    approval = without_a_person(settings, question.caller, ruling, route.prompting_client)
    if approval.outcome == DELEGATED and question.offer:
        with suppress(StorageError):  # The client asks either way.
            return replace(approval, request_id=grants.leave_request(chain, question, grants.DELEGATED))
    if approval.outcome != "rejected":
        return approval
    if not question.is_whole:
        return replace(approval, reason=_TOO_LARGE)
    return replace(approval, request_id=grants.leave_request(chain, question, grants.PENDING))


def without_a_person(settings: Settings, caller: Caller, ruling: Ruling, prompting_client: str | None) -> Approval:
    """The answer where there is no grant, rejection or terminal."""
    if _takes_no_answer(caller):
        return _approval(settings, "timed_out", _ci(caller), "WITSEAL_APPROVAL_MODE=callback lets nobody approve it")
    listed = {rule.strip() for rule in caller.environment.get(variables.AUTO_APPROVE, "").split(",")}
    unlisted = [rule for rule in ruling.decision.asking_rules or () if rule not in listed]
    if not unlisted:
        return _approval(settings, "approved", _ci(caller), "WITSEAL_AUTO_APPROVE names the rule")
    if prompting_client and not caller.run_id:  # Any script inside a run could pose as a client that will ask.
        reason = "left to the client's own prompt, so who answered is not known"
        return _approval(settings, "delegated", Principal(type="client", identifier=prompting_client), reason)
    if None in unlisted:
        why = "a pack's default decision cannot be approved in advance"
    else:
        why = f"WITSEAL_AUTO_APPROVE does not name {', '.join(map(str, unlisted))}"
    reason = f"there is no terminal to ask on, and {why}"[:_MAX_REASON_CHARACTERS]
    return _approval(settings, "rejected", _ci(caller), reason)


def _takes_no_answer(caller: Caller) -> bool:
    return caller.environment.get(variables.APPROVAL_MODE) == "callback"


def _from_request(settings: Settings, request: grants.Request) -> Approval:
    assert request.principal is not None
    if request.state == grants.GRANTED:
        approval = _approval(settings, "approved", request.principal, "a person granted the request")
    else:
        reason = f"{request.principal.identifier} rejected the request"
        approval = _approval(settings, "rejected", request.principal, reason)
    return replace(
        approval, request_id=request.request_id, prompted_at=request.requested_at, resolved_at=request.answered_at
    )


def _from_standing(settings: Settings, covering: list[standing.Standing]) -> Approval:
    latest, ids = covering[-1], tuple(each.grant.grant_id for each in covering)
    reason = f"covered by the standing grant {', '.join(ids)}"[:_MAX_REASON_CHARACTERS]
    approval = _approval(settings, "approved", latest.grant.principal, reason)
    return replace(approval, grant_ids=ids, prompted_at=latest.granted_at, resolved_at=latest.granted_at)


def _approval(
    settings: Settings, outcome: ApprovalOutcome, principal: Principal, reason: str | None = None
) -> Approval:
    at = now()
    return Approval(
        approval_id=new_id("apr"),
        outcome=outcome,
        principal=principal,
        reason=reason,
        prompted_at=at,
        resolved_at=at,
        timeout_seconds=settings.approval_timeout(),
    )


def _ci(caller: Caller) -> Principal:
    name = caller.environment.get(variables.CI_PRINCIPAL)
    return Principal(type="ci", identifier=name or "ci-default", identity_origin="configured" if name else "fallback")
