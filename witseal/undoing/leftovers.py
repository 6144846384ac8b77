"""Say what an undo cannot bring back, beyond single files, and where it may take out more than the agent did."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from witseal.audit.changes import WatchedAction
from witseal.audit.edits.doubts import WENT_ON, doubt_about_files, went_on_unwatched
from witseal.audit.stories import Step
from witseal.evidence.typed.events import ActionEvent, V01ActionEvent
from witseal.recorder.tracked import may_write
from witseal.undoing.choosing import Undo

_MOST_NAMED = 5
# Only the first that fits is said, since a push also uses the network.
_REMOTE_EFFECTS = {
    "pushes": "what was pushed or published stays so",
    "database": "a database is not put back",
    "network": "what was sent over the network stays sent",
}
_LOCAL_EFFECTS = {
    "installs": "software that was installed or removed stays so",
    "processes": "processes, services and containers stay as they are",
    "system": "changes to the system stay",
}


def beyond_undoing(undo: Undo) -> list[str]:
    """Each names its actions. They hold recorded text."""
    choice, found = undo.choice, []
    for action in undo.unlisted:
        found.append((action.reference, _why_unlisted(action)))
    for step in choice.unwatched:
        found += [(step.reference, why) for why in _why_unwatched(step)]
    for action in (*choice.actions, *choice.unchanged):
        other_effects = () if undo.is_narrowed else _other_effects(action.event)
        found += [(action.reference, why) for why in (*other_effects, *_limits(action, is_narrowed=undo.is_narrowed))]
    return _with_references(found)


def doubts(undo: Undo) -> list[str]:
    found = []
    files: dict[WatchedAction, list[str]] = defaultdict(list)
    for path, changes in undo.standing.items():
        for action, change in changes:
            files[action] += (
                [path] if any(each and not each.is_folder for each in (change.before, change.after)) else []
            )
    for action in undo.actions if undo.standing else ():
        if about_files := doubt_about_files(action.event, files[action]):
            found.append((action.reference, about_files))
        if action.event.unreported_effects and not action.event.undoes:
            found.append((action.reference, "its end was not reported, so these changes may be someone else's"))
        elif action.counts.overlapped and not action.event.undoes:
            found.append((action.reference, "another action ran at the same time, and may have made some of this"))
    where = undo.choice.other_workspace
    return [*([f"nothing was changed in this folder; this is in {where}"] if where else []), *_with_references(found)]


def _why_unlisted(action: WatchedAction) -> str:
    if action.event.is_imported:
        return "it was imported, not witnessed, so no file was saved"
    if action.counts.snapshot:
        return "the snapshot has expired, or was purged"
    return "no snapshot was kept: snapshots were off, or it was recorded by a release without them"


def _why_unwatched(step: Step) -> Iterator[str]:
    event = step.events[-1]
    if event.is_pending:
        if may_write(event):
            yield "it has not ended yet, so what it changes is not known"
    elif event.execution_result or event.intent_recorded_event_id or event.is_imported:  # It was not denied.
        yield from _other_effects(event)
        if not (may_write(event) or isinstance(event, V01ActionEvent)):
            return
        if event.is_imported:
            yield "it was imported, not witnessed, so no file was saved"
        elif event.after_the_fact:
            yield "it was reported only after it had run, so no file was saved"
        elif event.source in ("sdk", "proxy", "api"):
            yield "no file was saved around this call of a tool behind the proxy or the SDK"
        else:
            yield "no file was saved: snapshots were off, or it was recorded by a release without them"


def _other_effects(event: ActionEvent) -> Iterator[str]:
    """By how it was classified. What a script did beside changing files is not known."""
    tags = {tag for part in event.classified_intent.parts if part.risk_class > "C1" for tag in part.tags}
    tags -= {"network"} if "installs" in tags else set()
    yield from [text for tag, text in _REMOTE_EFFECTS.items() if tag in tags][: 1 + ({"pushes", "database"} <= tags)]
    yield from (text for tag, text in _LOCAL_EFFECTS.items() if tag in tags)


def _limits(action: WatchedAction, *, is_narrowed: bool) -> Iterator[str]:
    """They are said for chosen paths too, since what was missed may lie there."""
    if went_on_unwatched(action.event):
        yield WENT_ON
    if (effects := action.effects) is None:
        yield from () if action.counts.complete else ["not all of its changes were recorded"]
        return
    # A limit on what is shown does not hold for the list that an undo works from.
    for limit in (each for each in effects.limits if not each.startswith(("only ", "more processes"))):
        yield f"{limit}; if it changed anything there, that stays" if " not read" in limit else limit
    for tree in () if is_narrowed else effects.ignored:
        yield f"changes in {tree.path}/ stay, since that tree is not saved"


def _with_references(found: Iterable[tuple[str, str]]) -> list[str]:
    by_text: dict[str, dict[str, None]] = defaultdict(dict)
    for reference, text in found:
        by_text[text][reference] = None
    in_order = {text: sorted(references, key=lambda each: (len(each), each)) for text, references in by_text.items()}
    return [f"{name_actions(references)}: {text}" for text, references in in_order.items()]


def name_actions(references: list[str]) -> str:
    more = f" and {len(references) - _MOST_NAMED:,} more" if len(references) > _MOST_NAMED else ""
    return f"action{'s' if references[1:] else ''} {', '.join(references[:_MOST_NAMED])}{more}"
