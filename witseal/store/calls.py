"""Journals of the calls that hooks have seen: `calls/<segment>/<name>.jsonl`, one for each session of a client.

A hook exits between the two halves of a call, so no lock can stand for it. An entry is written
under the chain's lock before its event, and says only where that event is. Whether it was written
and whether it is still open is always read from the chain, so a kill at any point, or a journal
that a power cut set back, can never close an intent twice.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from witseal.evidence.events import UNKNOWN
from witseal.evidence.typed.events import ActionEvent
from witseal.store import files
from witseal.store.chain import Appender, ChainLock
from witseal.store.intents import TracedAction, outcome_of, trace
from witseal.store.layout import DataDir

MAX_OPEN_SECONDS = 24 * 3600
_SWEEP_EVERY_SECONDS = 3600


class JournalEntry(msgspec.Struct, frozen=True, kw_only=True):
    """Where a call's first event is, and the digests by which the call is found again."""

    event_id: str
    offset: int
    at: int  # Seconds since 1970.
    input: str | None = None
    id: str | None = None
    subagent: str | None = None
    copies: tuple[tuple[str, str | None], ...] = ()  # The route and the time stamp of each hook event that told of it.
    ended: bool = False  # It spares a look at the chain, so it is set only once the ending is on disk.
    unknown: bool | msgspec.UnsetType = msgspec.UNSET  # It was closed as unknown, and its result may still come.
    # For a call that may be on its way to a server of ours: what that server knows it by, and the action.
    link: str | msgspec.UnsetType = msgspec.UNSET
    action: str | msgspec.UnsetType = msgspec.UNSET


class _Status(msgspec.Struct, gc=False):
    """The fields of an entry that say whether its call is open."""

    event_id: str
    offset: int
    ended: bool = False


_decode_entry = msgspec.json.Decoder(JournalEntry).decode
_decode_statuses = msgspec.json.Decoder(_Status).decode_lines


class Journal:
    """Entries are appended, and a later one replaces an earlier one for the same event."""

    def __init__(self, chain: ChainLock, name: str) -> None:
        self._chain = chain
        self._path = chain.data_dir.path("calls", chain.segment, f"{name}.jsonl")

    def exists(self) -> bool:
        return os.access(self._path, os.F_OK)

    def entries(self, *holding: str) -> list[JournalEntry]:
        """Oldest first: all of them, or those that hold one of these texts."""
        raw, latest = files.read_if_present(self._path) or b"", {}
        for line in _lines_holding(raw, holding) if holding else raw.split(b"\n"):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A torn write, whose event was never appended.
                entry = _decode_entry(line)
                latest[entry.event_id] = entry
        return list(latest.values())

    def open_offsets(self) -> dict[str, int]:
        """By event id, for the calls not noted as ended. Each change to a file asks this, also late in a long turn."""
        found: Iterable[_Status | JournalEntry]
        try:
            found = {
                each.event_id: each for each in _decode_statuses(files.read_if_present(self._path) or b"")
            }.values()
        except (msgspec.DecodeError, UnicodeDecodeError):  # It holds a torn write.
            found = self.entries()
        return {each.event_id: each.offset for each in found if not each.ended}

    def calls_like(self, input_digest: str, id_digest: str | None) -> list[JournalEntry]:
        """Oldest first. Calls are alike by the client's id where both have one, and else by their input."""
        if id_digest is None:
            return self.entries(input_digest)
        # A turn can repeat one command often, so those with another id are not even parsed. 0.1.0 wrote the spaces.
        without_id = (f'"{input_digest}","id":null', f'"{input_digest}", "id": null')
        return self.entries(id_digest, *without_id)

    def traced(self, entries: list[JournalEntry]) -> list[tuple[JournalEntry, TracedAction]]:
        """Those whose event is in the chain, each with what became of it."""
        found = trace(self._chain, {entry.event_id: entry.offset for entry in entries})
        return [(entry, found[entry.event_id]) for entry in entries if entry.event_id in found]

    def add(self, entry: JournalEntry) -> None:
        fd = files.open_private(self._path, os.O_WRONLY)
        try:
            if not (size := os.fstat(fd).st_size):
                os.close(files.open_private(_sweep_mark(self._chain), os.O_WRONLY))
            files.write_at(fd, _line(entry), size)
        finally:
            os.close(fd)

    def keep_only(self, entries: list[JournalEntry]) -> None:
        if entries:
            files.write_whole(self._path, b"".join(map(_line, entries)), durable=False)
        elif os.path.exists(self._path):
            os.unlink(self._path)


def short_digest(text: str | None) -> str:
    return sha256(ascii(text).encode()).hexdigest()[:32]


def _line(entry: JournalEntry) -> bytes:
    return b"\n" + msgspec.json.encode(entry)  # The LF comes first, so that a torn entry cannot spoil the next.


def _lines_holding(raw: bytes, texts: Iterable[str]) -> Iterator[bytes]:
    """In their order. Searching is much faster than splitting the journal of a long turn into lines."""
    starts = set()
    for text in map(str.encode, texts):
        at = -1
        while (at := raw.find(text, at + 1)) >= 0:
            starts.add(raw.rfind(b"\n", 0, at) + 1)
    for start in sorted(starts):
        end = raw.find(b"\n", start)
        yield raw[start : None if end < 0 else end]


def entry_for(chain: Appender, event: ActionEvent) -> JournalEntry:
    """The journal's entry for an event that is prepared and is about to be committed."""
    return JournalEntry(event_id=event.event_id, offset=chain.size, at=int(time.time()))


def close_as_unknown(
    chain: Appender, traced: TracedAction, because: str, closer: Callable[[ActionEvent], ActionEvent] | None = None
) -> None:
    """`closer` may add to the closing event."""
    if traced.event.skill:  # Nothing went wrong: its client has no event for the end of a skill's command.
        because = "not_reported"
    event = replace(outcome_of(traced.event, UNKNOWN, None), closed_because=because)
    traced.closer = chain.append(closer(event) if closer else event)


def open_intents(chain: ChainLock) -> list[ActionEvent]:
    offsets = {name: offset for journal in _journals(chain) for name, offset in journal.open_offsets().items()}
    return [traced.event for traced in trace(chain, offsets).values() if traced.is_open]


def has_journals(data_dir: DataDir, segment: str) -> bool:
    return os.path.isdir(data_dir.path("calls", segment))


def sweep_is_due(chain: ChainLock) -> bool:
    """One stat, however many calls are open."""
    try:
        return abs(time.time() - os.stat(_sweep_mark(chain)).st_mtime) > _SWEEP_EVERY_SECONDS
    except FileNotFoundError:
        return False


def sweep(chain: Appender) -> None:
    """Close the intents of clients that died, and forget old calls."""
    oldest = time.time() - MAX_OPEN_SECONDS
    journals = {journal: journal.entries() for journal in _journals(chain)}
    old = {each.event_id: each.offset for entries in journals.values() for each in entries if each.at < oldest}
    for traced in trace(chain, old).values():
        if traced.is_open:
            close_as_unknown(chain, traced, "expired")
    for journal, entries in journals.items():
        kept = [entry for entry in entries if entry.event_id not in old]
        if len(kept) < len(entries) or not kept:
            journal.keep_only(kept)
    os.utime(_sweep_mark(chain))


def _journals(chain: ChainLock) -> list[Journal]:
    names = files.names_in(chain.data_dir.path("calls", chain.segment))
    return [Journal(chain, name.removesuffix(".jsonl")) for name in names if name.endswith(".jsonl")]


def _sweep_mark(chain: ChainLock) -> str:
    return chain.data_dir.path("calls", chain.segment, "swept")
