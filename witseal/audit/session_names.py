"""From what a person typed for a session to its id: the id itself, a unique start of it, or a table's short form."""

from collections.abc import Iterable, Iterator, Sequence

from witseal.audit.peeking import peek
from witseal.audit.records import stored_name
from witseal.errors import InputError
from witseal.plurals import count
from witseal.printable import printable

_NAME_WIDTH = 16
_LISTED_CANDIDATES = 10


class UnknownSessionError(InputError):
    """No session fits what was typed, or several do."""


class NoSuchSessionError(UnknownSessionError):
    """None fits."""


def shortened(name: str) -> str:
    """An agent or a session as a table shows it."""
    return name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 6]}…{name[-5:]}"


def resolve_sessions(typed: Sequence[str], recorded: Iterable[str]) -> tuple[str, ...]:
    """The id of the one recorded session that each name stands for. Raises UnknownSessionError.

    A whole id always means itself, so `recorded` is read only until each name has been seen.
    """
    names, known = tuple(map(stored_name, typed)), set[str]()
    unseen = set(names)
    for session in recorded if unseen else ():
        known.add(session)
        unseen.discard(session)
        if not unseen:
            break
    return tuple(dict.fromkeys(_only_match(name, known) if name in unseen else name for name in names))


def sessions_in(lines: Iterable[bytes]) -> Iterator[str]:
    """The session of each event that has one. The lines are not checked."""
    return (stored_name(event.session_id) for event in map(peek, lines) if event and event.session_id is not None)


def _only_match(name: str, known: Iterable[str]) -> str:
    candidates = sorted(each for each in known if each and (_fits(name, each) or _fits(name, printable(each))))
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise NoSuchSessionError(f"there is no session {name!r}; `witseal events list` shows those that are recorded")
    listed = ", ".join(map(printable, candidates[:_LISTED_CANDIDATES]))
    more = ", and more" if candidates[_LISTED_CANDIDATES:] else ""
    raise UnknownSessionError(f"{name!r} fits {count(len(candidates), 'session')}: {listed}{more}")


def _fits(name: str, session: str) -> bool:
    start, _, end = name.replace("...", "…").partition("…")
    is_shortened = bool(start) and session.startswith(start) and session[len(start) :].endswith(end)
    return is_shortened or session.startswith(name)
