"""Find what the record holds about some paths, without reading the whole chain."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import cast

from witseal.audit.changes import WatchedAction
from witseal.audit.edits.file_edits import FileEdit, edits_of, real_text, unlisted_edits
from witseal.audit.edits.moves import moves_among
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.filters import Filters
from witseal.audit.index import Index
from witseal.audit.lines import closed_chain_of
from witseal.audit.records import Blobs, Record
from witseal.audit.sources import Source
from witseal.audit.stories import Stories, StoryTurn
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.admin_events import PurgeEvent
from witseal.evidence.typed.events import ActionEvent, Event
from witseal.paths import within
from witseal.recorder.overlaps import is_handed_to_patch_tool
from witseal.recorder.tracked import may_write

_PATHS_AT_ONCE = 50

Order = tuple[str, bool, int, str, int]


@dataclass(frozen=True)
class PathAction:
    """An action that the index finds for a path."""

    record: Record
    event: ActionEvent
    watched: WatchedAction | None

    @property
    def order(self) -> Order:
        return order_of(self.watched) if self.watched else _order(self.event, self.record.segment)

    @property
    def is_listed(self) -> bool:
        """Whether a path that its list lacks is known not to have changed."""
        if (watched := self.watched) is None:
            return False
        is_purged = watched.effects is None and watched.changed_files
        return watched.counts.complete and not is_purged

    def shares_change_to(self, path: str) -> bool:
        """Whether it names this path to write, and its change there may be listed with an action that ran meanwhile."""
        counts = self.event.unreported_effects
        if not (counts and counts.overlapped) or is_handed_to_patch_tool(self.event):
            return False
        writing = (part for part in self.event.classified_intent.parts if {"writes", "deletes"} & set(part.tags))
        return any(escape_bytes(path) in (part.paths or ()) for part in writing)

    def may_have_changed(self, path: str) -> bool:
        """Whether it ran, and may write, and names this path other than to read it."""
        if self.record.facets.status == "denied" or not may_write(self.event):
            return False
        read, written = set[str](), set[str]()
        for part in self.event.classified_intent.parts:
            (read if part.risk_class == "C0" else written).update(part.paths or filter(None, [part.path]))
        return escape_bytes(path) not in read - written


class History:
    """Looks up what the record holds about paths. Methods raise StorageError and EvidenceError."""

    def __init__(self, index: Index, saved: SavedVersions, blobs: Blobs | None = None) -> None:
        """`blobs` reads content in place of the chain, for a caller that goes on past a changed blob."""
        self.index, self.saved = index, saved
        source = _IndexedSource(index)
        source.blob = blobs or source.blob
        self.source = cast(Source, source)
        self._watched: dict[str, WatchedAction] = {}
        self._edits: dict[WatchedAction, dict[str, FileEdit]] = {}
        self._moves: dict[WatchedAction, dict[str, FileEdit]] = {}
        self._stories: dict[str, Stories] = {}

    def visits(self, filters: Filters) -> Iterator[PathAction]:
        """Newest first."""
        for record in self.index.records(filters, newest_first=True):
            if event := record.action:
                # A result that came late is the action's last event, and the changes are with the one before it.
                yield PathAction(record, event, self._as_watched(record.observer or record))

    def visits_at(self, paths: Collection[str]) -> Iterator[PathAction]:
        """A relative path is looked for in any folder. Only for a few paths are they newest first, and once each."""
        wanted = [escape_bytes(path) for path in paths]
        for start in range(0, len(wanted), _PATHS_AT_ONCE):
            yield from self.visits(Filters(paths=tuple(wanted[start : start + _PATHS_AT_ONCE])))

    def visit_of(self, action: WatchedAction) -> PathAction:
        return PathAction(Record(action.event, 0), action.event, action)

    def edits(self, action: WatchedAction) -> dict[str, FileEdit]:
        if action not in self._edits:
            edits = (*edits_of(action, self.saved), *unlisted_edits(action, self.saved))
            self._edits[action] = {edit.path: edit for edit in edits}
        return self._edits[action]

    def other_end_of_move(self, edit: FileEdit) -> FileEdit | None:
        """For a file that was created, the deleted one that it was moved from, and the other way round."""
        if edit.existed and edit.remains:
            return None
        if (action := edit.action) not in self._moves:
            pairs = moves_among(list(self.edits(action).values()))
            self._moves[action] = {one.path: other for pair in pairs for one, other in (pair, pair[::-1])}
        return self._moves[action].get(edit.path)

    def places_of(self, names: Collection[str], root: str) -> dict[str, dict[str, list[FileEdit]]]:
        """By folder and name, the edits of the files that have these paths within `root` or within any workspace."""
        found: dict[str, dict[str, list[FileEdit]]] = defaultdict(lambda: defaultdict(list))
        for action in in_order({visit.watched for visit in self.visits_at(names) if visit.watched}):
            workspace = real_text(action.workspace or "/")
            for path, edit in self.edits(action).items():
                for folder in (root, workspace):
                    if (name := path.removeprefix(folder.rstrip("/") + "/")) in names:
                        found[folder][name].append(edit)
                        break
        return found

    def in_any_workspace(self, name: str) -> list[str]:
        """The absolute paths at or below which something changed, and which have this name within a workspace."""
        found = set()
        for action in (visit.watched for visit in self.visits_at([name]) if visit.watched):
            path = os.path.normpath(os.path.join(real_text(action.workspace or "/"), name))
            found |= {path for each in self.edits(action) if within(each, path)}
        return sorted(found)

    def turn_of(self, event: ActionEvent) -> StoryTurn | None:
        """None for an action that has no session."""
        if (session := event.session_id) is None:
            return None
        if session not in self._stories:
            self._stories[session] = Stories(cast(Source, _IndexedSource(self.index, session)))
        return self._stories[session].turn_of(event)

    def purged_at(self, path: str) -> tuple[list[WatchedAction], str | None]:
        """The purged actions that changed files in this path's workspace, and the time before which all is purged."""
        actions, times = set[WatchedAction | None](), list[str]()
        for record in self.index.records(Filters(kinds=("purge",))):
            if isinstance(record.event, PurgeEvent):
                times += filter(None, [record.event.purge.before])
                named = filter(None, map(self.index.find, record.event.purge.events or ()))
                actions |= {self._as_watched(each) for first in named for each in self.index.story(first)}
        near = (
            each for each in actions if each and each.counts.files and within(path, real_text(each.workspace or "/"))
        )
        return in_order({each for each in near if each.effects is None}), max(times, default=None)

    def _as_watched(self, record: Record) -> WatchedAction | None:
        if record.action is None or record.action.effects is None:
            return None
        return self._watched.setdefault(
            record.event.event_id, WatchedAction(record.action, record.segment, self.source)
        )


def in_order(actions: Collection[WatchedAction]) -> list[WatchedAction]:
    """As they ended. Transcripts are imported one after another, so there only the time tells."""
    return sorted(actions, key=order_of)


def order_of(action: WatchedAction) -> Order:
    return _order(action.event, action.chain)


def _order(event: ActionEvent, chain: str) -> Order:
    return event.timestamp if event.is_imported else "", not chain, len(chain), chain, event.sequence


class _IndexedSource:
    """What stories and watched actions need of a Source. It searches only the stretch that one session spans."""

    def __init__(self, index: Index, session: str | None = None) -> None:
        self._index, self._session = index, session
        self.blob: Blobs = index.chain.blob

    def find(self, reference: str) -> Event | None:
        return record.event if (record := self._index.find(reference)) else None

    def lines_holding(self, wanted: bytes) -> Iterator[tuple[str, bytes]]:
        assert self._session is not None
        own, chain = Filters(sessions=(self._session,)), self._index.chain
        first, last = (
            next(self._index.records(own, actions=False, newest_first=end, page=1)).position for end in (False, True)
        )
        rest = (line for _, line in takewhile(lambda each: each[0] <= last, chain.after(first)) if wanted in line)
        return ((closed_chain_of(line), line) for line in (chain.at(first), *rest))
