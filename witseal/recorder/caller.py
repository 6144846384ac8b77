"""Who asks the recorder for something, and from where."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from witseal.errors import InputError
from witseal.evidence.typed.actions import IdentityOrigin, Mode, Principal, Turn
from witseal.process.spawn import PARENT_VARIABLE
from witseal.recorder.enclosing import SESSION_VARIABLES, enclosing_turn
from witseal.recorder.places import resolve
from witseal.redaction import Redactor
from witseal.settings.settings import Settings
from witseal.store.layout import expand_home

COMMAND_LINE_AGENT = "cli-user"

_MAX_EVENT_ID_CHARACTERS = 64
_RUN_BY_AGENTS = ("exec", "exec-file", "undo")  # The sources that join the hooked turn around them.


@dataclass(frozen=True, kw_only=True)
class Caller:
    """It is built once, where a request comes in. One process may serve many callers, so use it in place of `os`."""

    cwd: str | None  # None if it no longer exists.
    home: str
    environment: Mapping[str, str]
    secrets: Redactor  # It knows the secrets in the environment. Use `redactor`, which copies it.
    source: str
    mode: Mode
    agent: str
    session: str | None
    # Whether the user chose these, rather than a default or the client.
    agent_is_named: bool = False
    session_is_named: bool = False
    parent_event_id: str | None = None
    parent_sessions: tuple[str, ...] = ()
    turn: Turn | None = None
    deadline: float | None = None  # When a hook must have answered, by `time.monotonic`.
    is_waiting: Callable[[], bool] | None = None  # For a hook that another process serves. It may have been killed.
    wants_effects: bool = False
    wants_confinement: bool = False
    run_id: str | None = None

    def redactor(self) -> Redactor:
        """A new one, for one action."""
        return self.secrets.copy()

    @cached_property
    def secret_variables(self) -> dict[str, str]:
        """The variables whose value is one of `secrets`."""
        known = self.secrets.secrets()
        return {name: value for name, value in self.environment.items() if value in known}

    def expand(self, path: str) -> str:
        return expand_home(path, self.home)

    def directory(self, given: str | None = None) -> str:
        """The working directory, or the one that is given in its place: absolute and resolved. Raises InputError."""
        if self.cwd is None and not os.path.isabs(given or ""):
            raise InputError("the current directory no longer exists")
        if given is None:
            return str(self.cwd)
        folder = resolve(os.path.join(self.cwd or "/", given))
        if not (given and os.path.isdir(folder)):
            raise InputError(f"the working directory {given!r} is not a directory")
        if not os.access(folder, os.X_OK):
            raise InputError(f"the working directory {given!r} may not be entered")
        return folder

    def hooked_session(self, name: str | None) -> str | None:
        """What a client's session is filed under. Nothing inside a run can speak for a session outside it."""
        return f"{self.run_id}:{name}" if self.run_id else name

    def person(self) -> Principal:
        """The user who is logged in, by their environment's word."""
        name = self.environment.get("USER") or self.environment.get("LOGNAME")
        origin: IdentityOrigin = "configured" if name else "fallback"
        return Principal(type="human", identifier=name or f"uid-{os.getuid()}", identity_origin=origin)

    def for_client(self, name: str | None, session: str | None = None) -> "Caller":
        """For a client that gives its own name or session. They count only where the user chose none."""
        return replace(
            self,
            agent=name if name and not self.agent_is_named else self.agent,
            session=session if session and not self.session_is_named else self.session,
        )


def make_caller(
    settings: Settings,
    *,
    source: str,
    default_agent: str = COMMAND_LINE_AGENT,
    mode: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    default_session: str | None = None,
    effects: bool = False,
    confine: bool = False,
) -> Caller:
    """`mode`, `agent` and `session` are the values of flags, where the settings have the rest. Raises InputError."""
    chosen_mode, agent, session = settings.mode(mode), settings.agent(agent), settings.session(session)
    parent = settings.environment.get(PARENT_VARIABLE, "")
    cwd, turn = settings.working_directory(), None
    enclosing = enclosing_turn(settings, cwd) if source in _RUN_BY_AGENTS else None
    if enclosing and session in (None, enclosing.session):
        default_agent, default_session, turn = enclosing.agent or default_agent, enclosing.session, enclosing.turn
        parent = parent or enclosing.intent_id or ""
    return Caller(
        cwd=cwd,
        home=settings.data_dir.home,
        environment=settings.environment,
        secrets=_redactor_for(settings),
        run_id=settings.run.run_id if settings.run else None,
        source=source,
        mode=chosen_mode,
        agent=agent or default_agent,
        session=session or default_session,
        agent_is_named=agent is not None,
        session_is_named=session is not None,
        parent_event_id=parent if parent.startswith("evt_") and len(parent) <= _MAX_EVENT_ID_CHARACTERS else None,
        turn=turn,
        wants_effects=effects,
        wants_confinement=confine,
    )


def plain_caller(settings: Settings) -> Caller:
    """For what is no action of an agent, such as a person's `tools kill`. No mode, agent or session applies to it."""
    return Caller(
        cwd=settings.working_directory(),
        home=settings.data_dir.home,
        environment=settings.environment,
        secrets=_redactor_for(settings),
        run_id=settings.run.run_id if settings.run else None,
        source="cli",
        mode="witness",
        agent=COMMAND_LINE_AGENT,
        session=None,
    )


def _redactor_for(settings: Settings) -> Redactor:
    environment = {**settings.environment, **(settings.callers_environment if settings.run else {})}
    for name in SESSION_VARIABLES:  # A client's session id is in every event, and in the paths of its scratch files.
        environment.pop(name, None)
    return Redactor(environment)
