"""A call that a hook has seen, and that then reaches a server of ours.

The server judges for itself, since only it knows where the action will run, and its first event
takes over the hook's intent. So the call joins the hook's session, has one outcome, and counts once.
"""

from msgspec.structs import replace

from witseal.evidence.typed.actions import Approval
from witseal.evidence.typed.events import ActionEvent
from witseal.recorder.actions import Action
from witseal.recorder.judging import Ruling
from witseal.recorder.routes import OwnRun
from witseal.store.calls import Journal, JournalEntry, has_journals
from witseal.store.chain import Appender, ChainLock
from witseal.store.digests import keyed_digest
from witseal.store.layout import DataDir

_JOURNAL = "announced"


class ServedCall(OwnRun):
    """The route of a call to a server of ours, whether or not a hook has seen it.

    `link` is any JSON value that the hook and the server both derive from the call.
    """

    def __init__(self, action: Action, link: object) -> None:
        super().__init__()
        self._action, self._link = action, link
        self._intent: ActionEvent | None = None
        self._is_same_action = False

    def find_intent(self, chain: Appender) -> ActionEvent | None:
        if waiting := _open_intents(chain, self._link):
            # Two sessions may be making the same call, each in its own directory.
            digest = keyed_digest(chain.data_dir, self._action.identity())
            same = [intent for entry, intent in waiting if entry.action == digest]
            self._intent, self._is_same_action = same[0] if same else waiting[0][1], bool(same)
        return self._intent

    def earlier_approval(self, ruling: Ruling) -> Approval | None:
        """A grant that the hook used up was for this very call."""
        approval = self._intent.approval if self._intent and self._is_same_action else None
        return approval if approval and approval.outcome == "approved" and approval.request_id else None

    def link_to_earlier(self, chain: Appender, event: ActionEvent) -> ActionEvent:
        if (intent := self._intent) is None:
            return event
        return replace(
            event,
            session_id=intent.session_id,
            turn=intent.turn,
            client_call=intent.client_call,
            takes_over_event_id=intent.event_id,
        )


def announce(chain: ChainLock, entry: JournalEntry, link: object, action: Action) -> None:
    """Let a server of ours find the intent that a hook is about to record."""
    link_digest, action_digest = (keyed_digest(chain.data_dir, each) for each in (link, action.identity()))
    Journal(chain, _JOURNAL).add(replace(entry, link=link_digest, action=action_digest))


def tool_link(name: str, arguments: object) -> list[object]:
    """For a tool behind a proxy, whose server the client may know by another name."""
    return ["tools/call", name, arguments or {}]


def announced_intent(data_dir: DataDir, segment: str, link: object) -> ActionEvent | None:
    """The hook's intent of a call that only reads, and which the hook is left to close."""
    if not has_journals(data_dir, segment):
        return None
    with ChainLock(data_dir, segment) as chain:
        return next((intent for _, intent in _open_intents(chain, link)), None)


def _open_intents(chain: ChainLock, link: object) -> list[tuple[JournalEntry, ActionEvent]]:
    """The open intents that were announced under this link, newest first."""
    journal = Journal(chain, _JOURNAL)
    if not journal.exists():
        return []
    entries = journal.entries(keyed_digest(chain.data_dir, link))
    found = journal.traced([entry for entry in entries if not entry.ended])
    for entry, traced in found:
        if not traced.is_open:
            journal.add(replace(entry, ended=True))
    return [(entry, traced.event) for entry, traced in reversed(found) if traced.is_open]
