"""Part of step 3 of verification: an action that cites a standing grant must be one that the grant can answer."""

from witseal.errors import EvidenceError
from witseal.evidence.events import GRANTED
from witseal.evidence.typed.actions import Approval
from witseal.evidence.typed.admin_events import Grant
from witseal.evidence.typed.events import ActionEvent
from witseal.evidence.verdict import Verdict
from witseal.plurals import count


class GrantCheck:
    """Whether a part is of a granted kind is not checked. That needs the classifier of the release that decided."""

    def __init__(self) -> None:
        self._grants: dict[str, Grant] = {}  # The latest word on each.
        self._uses_of_unseen = 0

    def note(self, grant: Grant) -> None:
        """Raises EvidenceError."""
        if grant.state == GRANTED and grant.grant_id in self._grants:
            raise EvidenceError(f"the standing grant {grant.grant_id} is made a second time")
        self._grants[grant.grant_id] = grant

    def check_use(self, event: ActionEvent, approval: Approval) -> None:
        """Raises EvidenceError."""
        classified, ids = event.classified_intent, approval.grant_ids or ()
        loses_work = any(stake.unsaved_work != "none" for stake in classified.stakes or ())
        if approval.outcome != "approved" or classified.risk_class == "C4" or loses_work:
            raise EvidenceError("a standing grant only approves, and never a C4 or an action that may lose work")
        seen = [self._grants[each] for each in ids if each in self._grants]
        for grant in seen:
            if grant.state != GRANTED:
                raise EvidenceError(f"the action cites the standing grant {grant.grant_id}, which was {grant.state}")
            if grant.session_id not in (None, event.session_id) or grant.workspace not in (None, classified.workspace):
                raise EvidenceError(f"the standing grant {grant.grant_id} is for another {grant.scope}")
        if len(seen) < len(ids):
            self._uses_of_unseen += 1
        elif all(grant.principal != approval.principal for grant in seen):
            raise EvidenceError("the approval names someone who made none of the standing grants that it cites")

    def report(self, verdict: Verdict) -> None:
        if self._uses_of_unseen:
            actions = count(self._uses_of_unseen, "action")
            verdict.not_proved.append(f"the standing grant that approved {actions}: it is not among these events")
