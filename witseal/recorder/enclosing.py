"""The hooked turn within which an agent has started a command of ours, such as `witseal exec`.

A client tells its commands little. So the hooked shell call that is running now is looked up: in the session that the
environment names, or else, for a client that names none, among that client's calls in this workspace. Whatever those
calls do not agree on is left out.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from witseal.errors import WitsealError
from witseal.evidence.events import HOOK_SOURCE
from witseal.evidence.typed.actions import ShellCommand, Turn
from witseal.evidence.typed.events import ActionEvent
from witseal.known_clients import CLIENTS
from witseal.settings.settings import Settings
from witseal.store import calls
from witseal.store.calls import Journal, short_digest
from witseal.store.chain import ChainLock
from witseal.store.turns import TurnFile

SESSION_VARIABLES = [name for client in CLIENTS.values() for name in client.variables.session]
_CALL_VARIABLES = [name for client in CLIENTS.values() for name in client.variables.call]
_UNNAMED_SESSIONS = {name: client.name for client in CLIENTS.values() for name in client.variables.presence}


class Enclosing(NamedTuple):
    session: str
    agent: str | None
    turn: Turn | None
    intent_id: str | None = None  # Of the hooked call, if only one can be it.


def enclosing_turn(settings: Settings, cwd: str | None) -> Enclosing | None:
    """None outside a hooked session. That costs nothing where no client has set its variables."""
    environment = settings.environment
    sessions = list(dict.fromkeys(filter(None, map(environment.get, SESSION_VARIABLES))))
    sessions = [f"{settings.run.run_id}:{name}" for name in sessions] if settings.run else sessions
    sources = [HOOK_SOURCE + client for variable, client in _UNNAMED_SESSIONS.items() if environment.get(variable)]
    if not (sessions or sources) or not calls.has_journals(settings.data_dir, settings.segment):
        return None
    with suppress(WitsealError), ChainLock(settings.data_dir, settings.segment) as chain:
        running = [each for name in sessions for each in _running_commands(Journal(chain, short_digest(name)))]
        if not running and sources:
            running = [each for each in calls.open_intents(chain) if each.source in sources and _may_hold(each, cwd)]
        running = [each for each in running if not settings.run or each.run_id == settings.run.run_id]
        if running:
            return _agreed(_narrowed(running, environment))
    return next(filter(None, (_session_alone(settings, name) for name in sessions)), None)


def _running_commands(journal: Journal) -> list[ActionEvent]:
    found = journal.traced([entry for entry in journal.entries() if not entry.ended])
    return [traced.event for _, traced in found if traced.is_open and isinstance(traced.event.intent, ShellCommand)]


def _may_hold(intent: ActionEvent, cwd: str | None) -> bool:
    folder = intent.classified_intent.workspace or intent.intent.cwd
    is_inside = f"{cwd}/".startswith(f"{folder}/")
    return isinstance(intent.intent, ShellCommand) and (is_inside or _names_us(intent))


def _names_us(intent: ActionEvent) -> bool:
    return isinstance(intent.intent, ShellCommand) and "witseal" in " ".join(intent.intent.argv)


def _narrowed(running: list[ActionEvent], environment: Mapping[str, str]) -> list[ActionEvent]:
    call_id = next(filter(None, map(environment.get, _CALL_VARIABLES)), None)
    by_id = [each for each in running if call_id and each.client_call and each.client_call.call_id == call_id]
    running = by_id or running
    return list(filter(_names_us, running)) or running


def _agreed(running: list[ActionEvent]) -> Enclosing | None:
    if len({each.session_id for each in running}) > 1 or (session := running[0].session_id) is None:
        return None
    agent = running[0].agent_identifier
    if len({each.turn for each in running}) == 1:
        return Enclosing(session, agent, running[0].turn, running[0].event_id if len(running) == 1 else None)
    prompts = {each.turn.prompt_event_id if each.turn else None for each in running}
    return Enclosing(
        session, agent, Turn(prompt_event_id=prompts.pop()) if len(prompts) == 1 and all(prompts) else None
    )


def _session_alone(settings: Settings, session: str) -> Enclosing | None:
    """For a command that was left running in the background. Which turn started it is not known."""
    is_hooked = TurnFile(settings.data_dir, settings.segment, short_digest(session)).read().own is not None
    return Enclosing(session, None, None) if is_hooked else None
