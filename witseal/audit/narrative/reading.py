"""What the telling of a story reads from, and how the commands that it suggests name the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from witseal.audit.absences import why_blob_is_absent
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.index import Index
from witseal.audit.lines import Lines
from witseal.audit.records import Record
from witseal.errors import EvidenceError
from witseal.evidence.typed.events import Event
from witseal.recorded.content import Content, read_content
from witseal.settings.settings import Settings
from witseal.store.layout import DEFAULT_SEGMENT
from witseal.wording.events import WHY_ABSENT
from witseal.wording.quoting import command_line


def command_start(settings: Settings, usual_segment: str = DEFAULT_SEGMENT) -> list[str]:
    """The words that start a command on the same chain. `usual_segment` is the one meant when none is named."""
    is_usual = settings.segment == usual_segment == DEFAULT_SEGMENT
    options = {"--data-dir": settings.data_dir.option_value, "--segment": None if is_usual else settings.segment}
    return ["witseal", *(word for option, value in options.items() if value for word in (option, value))]


@dataclass
class Reader:
    """Content that does not match its hash is never shown, and is noted in `changed`."""

    index: Index
    witseal: Sequence[str] = ("witseal",)
    # The snapshots, where the story is told on the machine that recorded it. Elsewhere a command names an action
    # by its id, since its sequence would mean another action in another chain.
    saved: SavedVersions | None = None
    with_content: bool = True
    is_whole: bool = True  # Else long texts, lists and diffs are cut, and say so.
    request_states: Mapping[str, str] = field(default_factory=dict)
    recorded_in: Lines | None = None  # The whole chain, where the index holds only some of its lines.
    changed: set[str] = field(default_factory=set)
    _read: dict[str, tuple[Any, Content | None]] = field(default_factory=dict, repr=False)

    def blob(self, content_hash: str) -> Any:
        return self._load(content_hash)[0]

    def content(self, content_hash: str | None) -> Content | None:
        return self._load(content_hash)[1] if content_hash else None

    def why_absent(self, content_hash: str | None) -> str:
        if content_hash is None:
            return WHY_ABSENT["not_recorded"]
        if not self.with_content:
            return "its text was left out of this report"
        if content_hash in self.changed:
            return WHY_ABSENT["changed"]
        return f"its text {why}" if (why := self.why_blob_is_absent(content_hash)) else WHY_ABSENT["removed"]

    def why_blob_is_absent(self, content_hash: str) -> str | None:
        return why_blob_is_absent(content_hash, self.recorded_in or self.index.chain)

    def find(self, reference: str) -> Event | None:
        return record.event if (record := self.index.find(reference)) else None

    def name_of(self, record: Record) -> str:
        return record.number if self.saved else record.event.event_id

    def command(self, *words: str) -> str:
        return command_line([*self.witseal, *words])

    def _load(self, content_hash: str) -> tuple[Any, Content | None]:
        if content_hash not in self._read:
            try:
                blob = self.index.chain.blob(content_hash) if self.with_content else None
                self._read[content_hash] = blob, read_content(blob)
            except EvidenceError:
                self.changed.add(content_hash)
                self._read[content_hash] = None, None
        return self._read[content_hash]
