"""Where events are read from: the data directory, or a file that someone sent."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import filterfalse, islice, takewhile
from typing import Any, Protocol

from witseal.audit.closed_chains import Chains, split_reference
from witseal.audit.finding import actions_among, is_named, parse_events, sequence_in
from witseal.audit.lines import SegmentLines
from witseal.audit.peeking import peek
from witseal.audit.records import stored_blobs
from witseal.audit.searching import lines_holding
from witseal.audit.session_names import resolve_sessions, sessions_in
from witseal.errors import EvidenceError, InputError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.parsing import is_blank, lines
from witseal.evidence.typed.events import ActionEvent, ClaimCheckEvent, Event
from witseal.evidence.typed.parsing import parse_event
from witseal.settings.settings import Settings
from witseal.store.chain import sound_event
from witseal.store.reading import ChainView, Progress, view_chain


class Source(Protocol):
    """Each event has been checked against its own hash and the shape of its kind, and no more.

    Methods raise EvidenceError.
    """

    def events(self) -> Iterator[Event]: ...

    def events_with_chain(self) -> Iterator[tuple[str, Event]]:
        """Each event with the name of its chain, which is empty for the open chain and for a file."""

    def session_named(self, typed: str) -> str:
        """The id of the session that a person means by `typed`. Raises UnknownSessionError."""

    def latest_session(self) -> str | None:
        """The session of the latest event that has one."""

    def lines_holding(self, wanted: bytes) -> Iterator[tuple[str, bytes]]:
        """The unchecked lines that hold these bytes, each with the name of its chain."""

    def gaps(self) -> list[str]:
        """A phrase for each closed chain that is known to be absent or incomplete."""

    def latest(self) -> Event | None: ...
    def latest_action(self) -> ActionEvent | None: ...
    def find(self, reference: str) -> Event | None: ...
    def blob(self, content_hash: str) -> Any: ...
    def pack(self, content_hash: str) -> Any: ...


def find_event(source: Source, reference: str | None) -> Event:
    """The event with a sequence (`5` or `default@1:5`), id or hash, or else the latest. Raises InputError."""
    event = source.latest() if reference is None else source.find(reference)
    if event is None:
        raise InputError("nothing is recorded" if reference is None else f"there is no event {reference}")
    return event


def find_for_receipt(source: Source, reference: str | None) -> Event:
    """As `find_event`, but with no reference the latest action, passing over what was recorded by itself since.

    A check of a reply that was just asked for with `claims verify` is not passed over.
    """
    event = find_event(source, reference)
    if reference is not None or (isinstance(event, ClaimCheckEvent) and event.source == "cli"):
        return event
    return event if isinstance(event, ActionEvent) else source.latest_action() or event


def _find_in(chain: ChainView, reference: str) -> Event | None:
    if (sequence := sequence_in(reference)) is None:
        wanted = reference.encode("utf-8", "replace")
        candidates = parse_events(line for line in chain.lines_backward() if wanted in line)
        return next((event for event in candidates if is_named(event, reference)), None)
    with chain.open() as file:
        file.seek(chain.offset_of(sequence))
        return next((e for e in islice(parse_events(lines(file)), 1) if is_named(e, reference)), None)


class LiveSource:
    """A chain in the data directory, with the closed chains that came before it."""

    def __init__(self, chain: ChainView, progress: Progress | None = None) -> None:
        self.chain, self._progress = chain, progress
        self._chains = Chains(chain)
        self._found_in: dict[str, str] = {}

    def events(self) -> Iterator[Event]:
        return (event for _, event in self.events_with_chain())

    def events_with_chain(self) -> Iterator[tuple[str, Event]]:
        damaged = self._chains.closed_as_damaged()
        for name in self._chains.closed:
            with self._chains.read_closed(name) as chain, chain.open(self._progress) as file:
                for line in filterfalse(is_blank, lines(file)):
                    # Rotating is the way on from damage, so what it recorded is among the `gaps` and stops nothing.
                    with suppress(*([EvidenceError] if name in damaged else [])):
                        yield name, parse_event(line)
        with self.chain.open(self._progress) as file:
            yield from (("", event) for event in parse_events(lines(file)))

    def lines_holding(self, wanted: bytes) -> Iterator[tuple[str, bytes]]:
        damaged = self._chains.closed_as_damaged()
        for name in self._chains.closed:
            with self._chains.read_closed(name) as chain, chain.open(self._progress) as file:
                found = lines_holding(file, wanted)
                yield from ((name, line) for line in found if name not in damaged or sound_event(line))
        with self.chain.open(self._progress) as file:
            yield from (("", line) for line in lines_holding(file, wanted))

    def latest_session(self) -> str | None:
        named = map(peek, (line for line in self.lines_backward() if b'"session_id":"' in line))
        return next((event.session_id for event in named if event and event.session_id), None)

    def lines_backward(self) -> Iterator[bytes]:
        """Unchecked lines, newest first, on into the closed chains until one that was closed as damaged."""
        for chain in self._chains_backward():
            yield from chain.lines_backward()

    def _chains_backward(self) -> Iterator[ChainView]:
        yield self.chain
        damaged = self._chains.closed_as_damaged()
        for name in takewhile(lambda name: name not in damaged, reversed(self._chains.closed)):
            with self._chains.read_closed(name) as chain:
                yield chain

    def gaps(self) -> list[str]:
        return self._chains.gaps()

    def session_named(self, typed: str) -> str:
        with closing(SegmentLines(self._chains)) as everything:
            return resolve_sessions([escape_bytes(typed)], sessions_in(line for _, line in everything.after(-1)))[0]

    def latest(self) -> Event | None:
        return next(parse_events(self.chain.lines_backward()), None)

    def latest_action(self) -> ActionEvent | None:
        for chain in self._chains_backward():
            if action := next(actions_among(parse_events(chain.lines_backward())), None):
                self._found_in[action.event_hash] = chain.segment
                return action
        return None

    def find(self, reference: str) -> Event | None:
        named, reference = split_reference(reference)
        if named in ("", self.chain.segment) and (event := _find_in(self.chain, reference)):
            return event
        is_an_id = sequence_in(reference) is None
        for name in (each for each in reversed(self._chains.closed) if is_an_id or each == named):
            with self._chains.read_closed(name) as chain:
                if event := _find_in(chain, reference):
                    self._found_in[event.event_hash] = name
                    return event
        return None

    def chain_of(self, event: Event) -> str:
        """The name of the chain in which this source found an event."""
        return self._found_in.get(event.event_hash, self.chain.segment)

    def blob(self, content_hash: str) -> Any:
        return stored_blobs(self.chain.data_dir)(content_hash)

    pack = blob


@contextmanager
def open_source(settings: Settings, path: str | None, progress: Progress | None = None) -> Iterator[Source]:
    try:
        if path is None:
            with view_chain(settings.data_dir, settings.segment) as chain:
                yield LiveSource(chain, progress)
        else:
            from witseal.audit.file_source import FileSource, reopenable  # It loads the verifier.

            with reopenable(path, progress) as reopen:
                yield FileSource(reopen)
    except EvidenceError as error:
        raise EvidenceError(f"the evidence is damaged: {error}. `witseal verify` says where") from None
