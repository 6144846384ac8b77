"""What the rules with memory knew, or would have known, at some point of the recorded history."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from witseal.audit.sources import LiveSource, Source
from witseal.evidence.canonical import unescape_bytes
from witseal.evidence.events import PENDING, UNKNOWN
from witseal.evidence.typed.actions import Approval, ClassifiedIntent, Decision, Principal, ToolCall
from witseal.evidence.typed.events import ActionEvent
from witseal.policy.engine import part_subjects
from witseal.policy.memory.history import History
from witseal.policy.memory.parameters import values_in
from witseal.policy.memory.selectors import selects
from witseal.policy.memory.verdicts import decide_with_memory
from witseal.policy.schema import Pack, Selector, choices
from witseal.recorder.places import places_at
from witseal.recorder.rule_memory import notes_on
from witseal.redaction.names import MARKER
from witseal.store.layout import DataDir
from witseal.store.memory import RuleState
from witseal.timestamps import milliseconds

_MAX_OPEN_ACTIONS = 10_000


def history_before(event: ActionEvent, source: Source) -> History | None:
    """What the rules remembered when `event` was decided. None if the source does not reach back to the start."""
    if isinstance(source, LiveSource):
        state = RuleState(source.chain.data_dir, source.chain_of(event))
        history = state.current(before=event.sequence)
        return history if state.has_seen_the_start else None
    history = History()
    for expected, earlier in enumerate(source.events()):
        if earlier.sequence != expected or earlier.kind == "rotation":
            return None
        if expected == event.sequence:
            break
        history.observe(earlier)
    return history


def arguments_of(event: ActionEvent, packs: Sequence[Pack], source: Source) -> tuple[object, str | None]:
    """A tool's arguments if a rule reads them, and the id of a rule that reads one which was not kept."""
    classified = event.classified_intent
    if not isinstance(classified.intent, ToolCall) or not classified.parts:
        return None, None
    tool = part_subjects(classified, event.agent_identifier)[0]
    read = []
    for rule in (rule for pack in packs for rule in pack.memory_rules):
        if rule.parameter and selects(_without_arguments(rule.target), tool, None, restricts=True):
            read.append((rule.id, rule.parameter))
        for choice in rule.all_choices:
            if isinstance(choice, str) and selects(_without_arguments(choice), tool, None, restricts=True):
                read += [(rule.id, word.partition("=")[0]) for word in choice.split()[1:] if "=" in word]
    if not read:
        return None, None
    blob = source.blob(event.content_blob) if event.content_blob else None
    if blob is None or blob["truncated"]:
        return None, read[0][0]
    arguments = json.loads(unescape_bytes(blob["arguments"]).decode("utf-8", "surrogateescape"))
    values = (
        (rule_id, arguments if isinstance(arguments, str) else values_in(arguments, name)) for rule_id, name in read
    )
    return arguments, next((rule_id for rule_id, found in values if MARKER in str(found)), None)


def _without_arguments(selector: Selector) -> Selector:
    return tuple(each.split()[0] if isinstance(each, str) else each for each in choices(selector))


class SimulatedMemory:
    """The history that some packs would have made: what they deny did not run, and so is not remembered."""

    def __init__(self, packs: Sequence[Pack], source: Source, data_dir: DataDir) -> None:
        self._packs, self._source, self._data_dir = packs, source, data_dir
        self._history = History()
        self._open: dict[str, ActionEvent] = {}  # The simulated intents that have not ended, by event id.

    def decide(self, event: ActionEvent, classified: ClassifiedIntent, plain: Decision) -> tuple[Decision, bool]:
        """Decide on the first event of an action. Also says whether a rule reads an argument that was not kept."""
        event = replace(event, classified_intent=replace(classified, intent_id=event.event_id))
        arguments, doubt = arguments_of(event, self._packs, self._source)
        places = places_at(event.intent.cwd, self._data_dir)
        noted = notes_on(self._packs, event.classified_intent, event.agent_identifier, arguments, places)
        if noted is None:
            return plain, doubt is not None
        memory, replacing = replace(noted, at=milliseconds(event.timestamp)), event.takes_over_event_id
        decision = decide_with_memory(plain, self._packs, memory, self._history, event.session_id, replacing)
        approval = _assumed_approval(event) if decision.outcome == "require-approval" else None
        start = replace(event, policy_decision=decision, approval=approval)
        if event.after_the_fact:
            self._history.observe(start)
        elif decision.outcome == "deny":
            self._history.observe(replace(start, outcome="denied_by_policy"))
        else:
            self._history.observe(replace(start, outcome=PENDING))
            self._open[event.event_id] = start
            if not event.is_pending:  # It was blocked at the time, so nobody knows how it would have ended.
                self.end(replace(event, intent_recorded_event_id=event.event_id, outcome=UNKNOWN))
            elif len(self._open) > _MAX_OPEN_ACTIONS:
                del self._open[next(iter(self._open))]
        return decision, doubt is not None

    def end(self, event: ActionEvent) -> None:
        """Take in the outcome of an action, if the packs would have let it run."""
        if start := self._open.pop(event.intent_recorded_event_id or "", None):
            ended = replace(
                start,
                intent_recorded_event_id=event.intent_recorded_event_id,
                outcome=event.outcome,
                execution_result=event.execution_result,
                timestamp=event.timestamp,
                closed_because=event.closed_because,
            )
            self._history.observe(ended)


def _assumed_approval(event: ActionEvent) -> Approval:
    """Whoever would have been asked is taken to agree at once."""
    return Approval(
        approval_id="",
        outcome="approved",
        principal=Principal(type="human", identifier=""),
        prompted_at=event.timestamp,
        resolved_at=event.timestamp,
        timeout_seconds=0,
    )
