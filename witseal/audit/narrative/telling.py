"""A stretch of a session, turn by turn, with its content read and each event checked against its hash."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from witseal.audit import times
from witseal.audit.filters import Filters
from witseal.audit.index import Index
from witseal.audit.narrative.files import Changes, ChangeTeller, undoers_after
from witseal.audit.narrative.outline import Outline, TurnOutline
from witseal.audit.narrative.reading import Reader
from witseal.audit.narrative.rows import StoryRow, row_of, text_said
from witseal.audit.records import Record
from witseal.audit.stories import Step
from witseal.evidence.typed.events import ClaimCheckEvent, PromptEvent
from witseal.printable import clip
from witseal.wording.claims import uncovered_notice

_TITLE_CHARACTERS = 140
_LEAST_WIDTH = 1.5  # Per cent. An instant must still show.
_MOST_STRAYS = 200  # On a page.

Events = list[Record]  # Those of one action, or one event of another kind.


@dataclass
class Title:
    """What a person knows a session by."""

    text: str  # The start of its first prompt, or else its id.
    has_prompt: bool
    workspace: str | None
    imported: bool

    @property
    def project(self) -> str | None:
        return self.workspace and (self.workspace.rstrip("/").rpartition("/")[2] or "/")


@dataclass
class ShownTurn:
    number: int | None  # None for the events that come before any turn.
    started: str
    models: list[str]
    prompt: StoryRow | None
    steps: list[StoryRow]  # In the order in which they began, each under the action that it ran inside.
    changes: Changes
    ending: list[StoryRow]  # The reply, or why there is none.
    told_before: int  # Of its actions and other events, so many come before this stretch, and so many after.
    told_after: int
    coverage: str | None  # Which of the agent's tools a reply's check could not see.
    has_more_inside: bool  # More ran inside its actions, under another session's name or none, than is shown.


def title_of(reader: Reader, session: str, machine: str = "") -> Title:
    index = reader.index.of_machine(machine)

    def first(**more: tuple[str, ...]) -> Record | None:
        found = index.records(Filters(sessions=(session,), **more), actions=False, page=1)  # type: ignore[arg-type]
        return next((each for each in found if machine in ("", each.machine)), None)

    start = first()
    prompt = start if start and isinstance(start.event, PromptEvent) else first(kinds=("prompt",))
    said = text_said(reader.content(prompt.event.content_blob)) if prompt else None
    text = re.sub(r"[ \t\r\n]+", " ", (said or "")[: _TITLE_CHARACTERS * 10]).strip()
    return Title(
        clip(text, _TITLE_CHARACTERS) or session,
        has_prompt=bool(text),
        workspace=next((each.workspace for each in (start, prompt) if each and each.workspace), None),
        imported=bool(start and start.event.is_imported),
    )


def tell(reader: Reader, outline: Outline, start: int = 0, end: int | None = None) -> list[ShownTurn]:
    """The turns of the actions and other events from `start` to before `end`, as `Outline.size` counts them."""
    parts = list(_parts(outline, start, outline.size if end is None else end))
    positions = [position for turn, first, last in parts for position in turn.positions[first:last]]
    begun: dict[int, Events] = defaultdict(list)
    for record in reader.index.events_begun_at(positions):
        begun[(record.opener or record).position].append(record)
    has_changes = any(each.action and each.action.effects for events in begun.values() for each in events)
    teller = ChangeTeller(reader, undoers_after(reader, min(begun)) if reader.saved and has_changes else None)
    strays, has_more = _strays(reader, outline.session, [events[-1] for events in begun.values()])
    turns = []
    for turn, first, last in parts:
        if own := [begun[position] for position in turn.positions[first:last] if position in begun]:
            told = _turn(reader, teller, outline, turn, own, strays, is_whole=last - first == len(turn.positions))
            told.told_before, told.told_after, told.has_more_inside = first, len(turn.positions) - last, has_more
            turns.append(told)
    return turns


def _parts(outline: Outline, start: int, end: int) -> Iterator[tuple[TurnOutline, int, int]]:
    passed = 0
    for turn in outline.turns:
        first, last = max(start - passed, 0), min(end - passed, len(turn.positions))
        if first < last:
            yield turn, first, last
        passed += len(turn.positions)


def _strays(reader: Reader, session: str, outer: list[Record]) -> tuple[dict[str, list[Record]], bool]:
    """By their parent's id, the actions that ran inside the session's without naming it, and whether there are more."""
    found: dict[str, list[Record]] = defaultdict(list)
    seen: set[int] = set()
    while outer := [each for each in reader.index.strays_inside(outer, session) if each.position not in seen]:
        for record in outer:
            if len(seen) == _MOST_STRAYS and not reader.is_whole:
                return found, True
            seen.add(record.position)
            found[record.parent].append(record)
    return found, False


def _turn(
    reader: Reader,
    teller: ChangeTeller,
    outline: Outline,
    turn: TurnOutline,
    own: list[Events],
    strays: dict[str, list[Record]],
    *,
    is_whole: bool,
) -> ShownTurn:
    records = [record for events in own for record in events]
    has_prompt = own[0][0].event.event_id == turn.prompt_event_id
    prompt = own[0][0] if has_prompt else prompt_beside(reader.index, own[0][0], turn.prompt_event_id)
    rest = own[has_prompt:]
    cut = _start_of_ending(rest)
    if not is_whole or turn.number is None:
        together = []
    elif has_prompt:
        together = [reader.name_of(own[0][0])]
    else:
        together = ["--session", outline.session, "--turn", str(turn.number)] if reader.saved else []
    models = (getattr(getattr(each.event, "turn", None), "model", None) for each in records)
    checks = (each.event.claim_check for each in records if isinstance(each.event, ClaimCheckEvent))
    return ShownTurn(
        number=turn.number,
        started=times.iso(min(each.started for each in records)),
        models=list(dict.fromkeys(filter(None, models))),
        prompt=row_of(reader, [prompt]) if prompt else None,
        steps=_steps(reader, list(nested(rest[:cut], strays))),
        changes=teller.changes([Step(tuple(events)) for events in rest if events[0].action], together),
        ending=[row_of(reader, events) for events in rest[cut:]],
        told_before=0,
        told_after=0,
        coverage=next(filter(None, map(uncovered_notice, checks)), None),
        has_more_inside=False,
    )


def _start_of_ending(own: list[Events]) -> int:
    """Where the replies and interruptions begin that no action follows. The changed files are told before them."""
    cut = len(own)
    for at in reversed(range(len(own))):
        if (record := own[at][0]).is_action:
            break
        cut = at if record.facets.kind in ("claim_check", "interruption") else cut
    return cut


def prompt_beside(index: Index, record: Record, event_id: str | None) -> Record | None:
    """A turn's prompt may be in an earlier stretch, or in the session of the agent that started this one."""
    found = index.find_beside(record, event_id)
    return found if found and isinstance(found.event, PromptEvent) else None


def nested(own: Sequence[Events], strays: dict[str, list[Record]]) -> Iterator[tuple[Events, int]]:
    """Each once, under the action that it ran inside, with its depth."""
    inside: dict[str, list[Events]] = defaultdict(list)
    for events in own:
        inside[events[-1].parent].append(events)
    ids = {each.intent_id for events in own for each in events}
    # A forged chain may have actions that are each other's parents, so the nested ones are tried too, last.
    in_order = sorted(own, key=lambda events: events[-1].parent in ids)
    waiting, seen = [(events, 0) for events in reversed(in_order)], set()
    while waiting:
        events, depth = waiting.pop()
        if events[-1].position not in seen:
            seen.add(events[-1].position)
            yield events, depth
            names = {each.intent_id for each in events}
            children = [each for name in names for each in (*inside[name], *([one] for one in strays.get(name, ())))]
            children.sort(key=lambda each: (each[0].opener or each[0]).position, reverse=True)
            waiting += [(child, depth + 1) for child in children]


def _steps(reader: Reader, placed: list[tuple[Events, int]]) -> list[StoryRow]:
    spans = [(min(each.started for each in events), events[-1].time) for events, _ in placed]
    start, end = min((first for first, _ in spans), default=0), max((last for _, last in spans), default=0)
    scale, rows = (100 - _LEAST_WIDTH) / max(end - start, 1), []
    for (events, depth), (first, last) in zip(placed, spans, strict=True):
        rows.append(row := row_of(reader, events))
        row.depth = depth
        row.span = round((first - start) * scale, 2), round(max(last - first, 0) * scale + _LEAST_WIDTH, 2)
    return rows
