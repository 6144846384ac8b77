"""What an export is about to hand over, counted before any of it is written."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import msgspec


class _Pack(msgspec.Struct):
    pack_id: str


class _Decision(msgspec.Struct):
    active_pack_hashes: list[_Pack]


class _Classified(msgspec.Struct):
    workspace: str | None = None


class _Effects(msgspec.Struct):
    created: int = 0
    changed: int = 0
    deleted: int = 0
    ignored_trees: int = 0

    def has_changes(self) -> bool:
        return any((self.created, self.changed, self.deleted, self.ignored_trees))


class _Result(msgspec.Struct):
    content_blob: str | None = None
    effects: _Effects | None = None


class _Event(msgspec.Struct):
    """Only what is counted, since a whole chain is read several times faster so."""

    kind: str
    session_id: str | None = None
    workspace: str | None = None
    content_blob: str | None = None
    intent_recorded_event_id: str | None = None
    takes_over_event_id: str | None = None
    classified_intent: _Classified | None = None
    policy_decision: _Decision | None = None
    execution_result: _Result | None = None
    unreported_effects: msgspec.Raw = msgspec.Raw()
    open_intents: "list[_Event]" = []


_decode = msgspec.json.Decoder(_Event).decode


@dataclass
class Inventory:
    events: int = 0
    actions: int = 0
    sessions: Counter[str] = field(default_factory=Counter)  # With the number of their events.
    workspaces: Counter[str] = field(default_factory=Counter)
    packs: set[str] = field(default_factory=set)
    # The blobs that go in: `output`, `changes`, `arguments`, or else by the kind of their event.
    content: Counter[str] = field(default_factory=Counter)


def take_inventory(lines: Iterable[bytes], blob: Callable[[str], bytes | None]) -> Inventory:
    found = Inventory()
    for line in lines:
        found.events += 1
        try:
            event = _decode(line)
        except msgspec.DecodeError:
            continue  # It is of a kind that this release does not know.
        for each in (event, *event.open_intents):
            _add_names(each, found)
        result = event.execution_result
        if result and result.content_blob and blob(result.content_blob):
            has_changes = result.effects and result.effects.has_changes()
            found.content.update(["output", "changes"] if has_changes else ["output"])
        if event.content_blob and blob(event.content_blob):
            of_action = "changes" if event.unreported_effects else "arguments"
            found.content[of_action if event.kind == "action" else event.kind] += 1
    return found


def _add_names(event: _Event, found: Inventory) -> None:
    if event.session_id:
        found.sessions[event.session_id] += 1
    if workspace := event.classified_intent.workspace if event.classified_intent else event.workspace:
        found.workspaces[workspace] += 1
    if event.policy_decision and not (event.intent_recorded_event_id or event.takes_over_event_id):
        found.actions += 1
        found.packs.update(pack.pack_id for pack in event.policy_decision.active_pack_hashes)
