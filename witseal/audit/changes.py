"""Choose the actions that changed something, as `diff` and `undo` are told to.

    choice = choose_changes(source, reference, session=None, turn=None, cwd=os.getcwd())
    for action in choice.actions:                 # In the order in which they ended.
        print(action.reference, action.effects)
    earlier = (each for each in latest_changes(source, cwd) if each.intent_id not in already_undone)

Everything here raises EvidenceError for an event or a blob that was changed.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from witseal.audit.closed_chains import Chains, reference_to
from witseal.audit.records import Record, content_at
from witseal.audit.searching import lines_holding
from witseal.audit.session_names import shortened
from witseal.audit.sources import LiveSource, Source, find_event
from witseal.audit.stories import Step, Stories, StoryTurn, read_story
from witseal.errors import InputError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.parsing import BOM
from witseal.evidence.typed.actions import EffectCounts
from witseal.evidence.typed.events import ActionEvent, Event, PromptEvent
from witseal.evidence.typed.parsing import parse_event
from witseal.paths import within
from witseal.recorded.content import Effects
from witseal.store import files
from witseal.store.layout import IMPORTED_SEGMENT
from witseal.store.reading import ChainView

EFFECTS_MARK = b'effects":{'  # In the line of each event that counts changes.

_BLOCK_BYTES = 2**19


@dataclass(eq=False)
class WatchedAction:
    """An action around which the files were watched. `event` is the one that counts its changes."""

    event: ActionEvent
    chain: str  # Empty for the open chain and for a file.
    source: Source = field(repr=False)

    @property
    def reference(self) -> str:
        """How a person names it: `5`, or `default@1:5`."""
        return reference_to(self.chain, self.event.sequence)

    @property
    def intent_id(self) -> str:
        """What `undoes`, `parent_event_id` and `Effects.overlapping` call it."""
        report = self.event.after_the_fact
        return self.event.intent_recorded_event_id or (report and report.event_id) or self.event.event_id

    @property
    def counts(self) -> EffectCounts:
        assert self.event.effects is not None
        return self.event.effects

    @property
    def workspace(self) -> str | None:
        return self.event.classified_intent.workspace

    @cached_property
    def effects(self) -> Effects | None:
        """None if nothing was seen, or if the list was purged or left out of the file."""
        content = content_at(self.event.effects_blob, self.source.blob)
        return content.effects if content else None

    @property
    def changed_files(self) -> bool:
        """Whether a file, link or folder changed."""
        return bool(self.counts.files or self.counts.snapshot)

    @property
    def changed_anything(self) -> bool:
        """A ref of git and an ignored tree count too."""
        return self.changed_files or bool(self.counts.ignored_trees or (self.effects and self.effects.refs))


@dataclass(frozen=True)
class Choice:
    title: str  # Such as `action 5` or `turn 2 of session abc`. It holds recorded text.
    actions: list[WatchedAction]  # Those that changed anything.
    unchanged: list[WatchedAction] = field(default_factory=list)  # No change was seen, but see `counts.complete`.
    unwatched: list[Step] = field(default_factory=list)  # Read-only, denied or running, or snapshots were off.
    other_workspace: str | None = None  # Set if nothing was named, and the latest change is not where the user stands.


def choose_changes(
    source: Source, reference: str | None, *, session: str | None, turn: int | None, cwd: str | None
) -> Choice:
    """With nothing named, the latest action that changed a file, at `cwd` if there is one. Raises InputError."""
    if reference is not None:
        if session is not None or turn is not None:
            raise InputError("name an action, or --session and --turn, but not both")
        return _choice_of_event(source, find_event(source, reference))
    if session is not None or turn is not None:
        story = read_story(source, session)
        if turn is not None:
            return _choice_of_turns(source, _turn_title(turn, story.session), [story.turn(turn)])
        return _choice_of_turns(source, f"session {shortened(story.session or '')}", story.turns)
    action = next(latest_changes(source, cwd), None) or (next(latest_changes(source), None) if cwd else None)
    if action is None:
        raise InputError("no recorded action has changed a file" if source.latest() else "nothing is recorded")
    is_here = cwd is None or _is_at(action.event.intent.cwd, action.workspace, escape_bytes(cwd), or_below=False)
    elsewhere = None if is_here else action.workspace or action.event.intent.cwd
    return Choice(f"action {action.reference}", [action], other_workspace=elsewhere)


def latest_changes(source: Source, cwd: str | None = None) -> Iterator[WatchedAction]:
    """The actions that changed a file, newest first. With a real `cwd`, those whose workspace holds it or is in it."""
    found = _changing_lines(source, cwd and escape_bytes(cwd))
    if isinstance(source, LiveSource) and source.chain.segment == IMPORTED_SEGMENT:
        found = iter(sorted(found, key=lambda each: each[0], reverse=True))  # Transcripts are not recorded in order.
    for _, chain, line in found:
        if isinstance(event := parse_event(line), ActionEvent) and event.effects:
            yield WatchedAction(event, chain, source)


def enclosing_actions(actions: Sequence[WatchedAction]) -> dict[WatchedAction, list[WatchedAction]]:
    """For each action, those among these that it ran inside, nearest first. They list its changes again."""
    by_id = {name: each for each in actions for name in (each.event.takes_over_event_id, each.intent_id) if name}
    found: dict[WatchedAction, list[WatchedAction]] = {}
    for action in actions:
        found[action] = outer = []
        inner = action
        while (parent := by_id.get(inner.event.parent_event_id or "")) and parent is not action and parent not in outer:
            outer.append(inner := parent)
    return found


def _choice_of_event(source: Source, event: Event) -> Choice:
    if isinstance(event, ActionEvent) and event.effects:  # There is no need to search for the rest of the action.
        action = WatchedAction(event, _chain_of(source, event), source)
        return _choice(f"action {action.reference}", [action], [])
    turn = Stories(source).turn_of(event) if isinstance(event, ActionEvent | PromptEvent) else None
    if turn is None:
        raise InputError(f"event {event.sequence} is of the kind {event.kind!r}, not an action or a prompt")
    if isinstance(event, PromptEvent):
        return _choice_of_turns(source, _turn_title(turn.number, event.session_id), [turn])
    step = next(step for step in turn.steps if any(each.event_id == event.event_id for each in step.events))
    watched = list(_watched(source, step.records))
    return _choice(f"action {step.reference}", watched, [] if watched else [step])


def _choice_of_turns(source: Source, title: str, turns: list[StoryTurn]) -> Choice:
    watched = _watched(source, (record for turn in turns for record in turn.records))
    unwatched = [step for turn in turns for step in turn.steps if not any(each.effects for each in step.events)]
    return _choice(title, sorted(watched, key=place_in_record), unwatched)


def _choice(title: str, watched: list[WatchedAction], unwatched: list[Step]) -> Choice:
    changed = [each for each in watched if each.changed_anything]
    return Choice(title, changed, [each for each in watched if not each.changed_anything], unwatched)


def place_in_record(action: WatchedAction) -> tuple[bool, int, str, int]:
    """A key that sorts actions as they were recorded. Closed chains are numbered, and come before the open one."""
    return not action.chain, len(action.chain), action.chain, action.event.sequence


def _watched(source: Source, records: Iterable[Record]) -> Iterator[WatchedAction]:
    return (WatchedAction(each.action, each.segment, source) for each in records if each.action and each.action.effects)


def _turn_title(number: int, session: str | None) -> str:
    return f"turn {number}" + (f" of session {shortened(session)}" if session else "")


def _chain_of(source: Source, event: Event) -> str:
    is_closed = isinstance(source, LiveSource) and source.chain_of(event) != source.chain.segment
    return source.chain_of(event) if isinstance(source, LiveSource) and is_closed else ""


def _is_at(action_cwd: str, workspace: str | None, cwd: str, *, or_below: bool) -> bool:
    """Home and / are no workspace, so an action that ran there is only at that very folder."""
    if workspace is None:
        return action_cwd == cwd
    return within(cwd, workspace) or (or_below and within(workspace, cwd))


def _changing_lines(source: Source, cwd: str | None) -> Iterator[tuple[str, str, bytes]]:
    """Each with its time and its chain, last first."""
    for chain, line in _lines_backward(source):
        try:
            seen = _decode(line.removeprefix(BOM))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            yield "", chain, line  # Parsing names the damage, unless this is only another kind of event.
            continue
        where = seen.classified_intent
        if seen.has_changes and (cwd is None or _is_at(where.intent.cwd, where.workspace, cwd, or_below=True)):
            yield seen.timestamp, chain, line


def _lines_backward(source: Source) -> Iterator[tuple[str, bytes]]:
    if not isinstance(source, LiveSource):
        yield from reversed(list(source.lines_holding(EFFECTS_MARK)))
        return
    yield from (("", line) for line in _counting_lines(source.chain))
    chains = Chains(source.chain)
    damaged = chains.closed_as_damaged()
    for name in reversed(chains.closed):
        if name in damaged:
            return
        with chains.read_closed(name) as chain:
            yield from ((name, line) for line in _counting_lines(chain))


def _counting_lines(chain: ChainView) -> Iterator[bytes]:
    """Last first. Searching whole blocks is many times faster than going back line by line."""
    end = chain.size
    while end:
        # The start of the line in which a block would begin.
        start, _ = next(files.lines_backward(chain.file.fileno(), max(end - _BLOCK_BYTES, 1)))
        yield from reversed(list(lines_holding(io.BytesIO(chain.read(start, end - start)), EFFECTS_MARK)))
        end = start


class _UncheckedCounts(msgspec.Struct):
    created: int = 0
    changed: int = 0
    deleted: int = 0
    snapshot: str | None = None


class _UncheckedResult(msgspec.Struct):
    effects: _UncheckedCounts | None = None


class _UncheckedIntent(msgspec.Struct):
    cwd: str = ""


class _UncheckedClassification(msgspec.Struct):
    intent: _UncheckedIntent
    workspace: str | None = None


class _Unchecked(msgspec.Struct):
    classified_intent: _UncheckedClassification
    timestamp: str
    execution_result: _UncheckedResult | None = None
    unreported_effects: _UncheckedCounts | None = None

    @property
    def has_changes(self) -> bool:
        counts = self.execution_result.effects if self.execution_result else self.unreported_effects
        return bool(counts and (counts.created or counts.changed or counts.deleted or counts.snapshot))


_decode = msgspec.json.Decoder(_Unchecked).decode
