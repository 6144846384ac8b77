"""What our tools look up in the chain: whose call this is, and the latest actions."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from witseal.audit.closed_chains import Chains
from witseal.audit.finding import actions_among, parse_events
from witseal.audit.session_names import resolve_sessions, sessions_in
from witseal.audit.sources import LiveSource
from witseal.evidence.canonical import canonical, escape_bytes
from witseal.evidence.typed.events import ActionEvent
from witseal.mcp import call_link
from witseal.mcp.tool import Request
from witseal.recorder.actions import Action
from witseal.recorder.announced import announced_intent
from witseal.settings.settings import Settings
from witseal.store import segments
from witseal.store.reading import ChainView, view_chain
from witseal.wording import describe_event

MAX_SEARCHED_EVENTS = 100_000
_MAX_ACTION_CHARACTERS = 500


def session_of(request: Request, tool: str) -> str | None:
    """The session of the hook that saw this call, or else the server's own."""
    return hooks_session(request, tool) or request.session


def hooks_session(request: Request, tool: str) -> str | None:
    intent = hooks_intent(request, tool)
    return intent.session_id if intent else None


def hooks_intent(request: Request, tool: str) -> ActionEvent | None:
    link = call_link(tool, request.raw_arguments)
    return announced_intent(request.recorder.data_dir, request.recorder.settings.segment, link)


def checked(request: Request, tool: str, action: Action) -> ActionEvent:
    """The event that this action would get in the session of this call."""
    return request.recorder.check(replace(request.caller, session=session_of(request, tool)), action)


def chain_of(request: Request) -> ChainView:
    return view_chain(request.recorder.data_dir, request.recorder.settings.segment)


def recorded_actions(chain: ChainView, session: str | None) -> Iterator[ActionEvent]:
    """The actions' events, newest first and on into the closed chains, each checked against its own hash."""
    cue = b"" if session is None else b'"session_id":' + canonical(session)
    lines = (line for line in _searched_lines(chain) if cue in line)
    actions = actions_among(parse_events(lines))
    # From inside a run, the rest of the chain is out of reach.
    return (each for each in actions if each.run_id == Settings.run.run_id) if Settings.run else actions


def session_named(chain: ChainView, typed: str) -> str:
    """Raises InputError unless it stands for one session among the events that are searched."""
    return resolve_sessions([escape_bytes(typed)], sessions_in(_searched_lines(chain)))[0]


def searches_everything(chain: ChainView) -> bool:
    chains, events = Chains(chain), segments.length(chain)
    for name in chains.closed:
        with chains.read_closed(name) as closed:
            events += segments.length(closed)
    return events <= MAX_SEARCHED_EVENTS and not chains.gaps()


def _searched_lines(chain: ChainView) -> Iterator[bytes]:
    return islice(LiveSource(chain).lines_backward(), MAX_SEARCHED_EVENTS)


def summary_of(event: ActionEvent) -> dict[str, object]:
    """What an agent is shown of an action."""
    action = describe_event(event)
    return {
        "receipt_id": event.receipt_id,
        "sequence": event.sequence,
        "timestamp": event.timestamp,
        "outcome": event.outcome,
        "source": event.source or None,
        "session_id": event.session_id,
        "action": action if len(action) <= _MAX_ACTION_CHARACTERS else f"{action[:_MAX_ACTION_CHARACTERS]} [... cut]",
        "risk_class": event.classified_intent.risk_class,
        "exit_code": event.execution_result.exit_code if event.execution_result else None,
    }
