"""Note the files before an action, and say afterwards what changed.

Nothing here keeps an action from running or its outcome from being recorded. What fails is named among the limits.
"""

import dataclasses
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from msgspec.structs import replace

from witseal.errors import WitsealError, describe_bug
from witseal.evidence.canonical import escape_bytes, unescape_bytes
from witseal.evidence.typed.actions import FileWrite
from witseal.evidence.typed.events import ActionEvent
from witseal.paths import within
from witseal.plurals import count
from witseal.process.completion import Completion
from witseal.recorder import overlaps
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.effect_listing import Listing, copies_among, list_effects
from witseal.recorder.places import places_at
from witseal.recorder.recording import RecordedEffects
from witseal.recorder.stakes import note_authorship
from witseal.recorder.stated_edits import stated_edits
from witseal.recorder.tracked import Ending, gets_snapshot
from witseal.recorder.withholding import mark_as_copies, may_write_secrets
from witseal.risk.places import Places, guarded, holds_secrets
from witseal.settings.settings import Settings
from witseal.workspace import notes, upkeep
from witseal.workspace.change_lists import Change, ChangeList, Entry, save_changes
from witseal.workspace.content_store import ContentStore
from witseal.workspace.scope import Scope, scope_of
from witseal.workspace.stated_edits import own_changes
from witseal.workspace.tracking import Comparison, Tracker, TrackingOptions
from witseal.workspace.warm import Warm

SECONDS = 3
SECONDS_IF_DESTRUCTIVE = 60  # And with `--effects`.
MAX_TREE_BYTES = 2**29

_SHARE_OF_HOOKS_TIME = 0.5
_DIFF_SECONDS = 0.5
_SHRINKING_SECONDS = 0.3
_KEPT_FREE_BYTES = 2**28  # Snapshots must never take the room that events need.
_HOOK_DELAY_SECONDS = 3  # The longest that we expect between the end of a call and its hook.
_SENSITIVE = ("hooks", "secrets", "credentials", "git-settings")


class EffectsRecorder:
    """`may_fork` is for a process that has no other threads, and `warm` for one that serves many actions."""

    def __init__(self, settings: Settings, warm: Warm | None, *, may_fork: bool) -> None:
        self._settings, self._data_dir, self._warm, self._may_fork = settings, settings.data_dir, warm, may_fork

    def note(self, caller: Caller, description: Description, intent: ActionEvent, *, wants_effects: bool) -> None:
        if notes.has_note(self._data_dir, intent.event_id):
            return
        with suppress(Exception), self._store() as store:  # The outcome will say that there is no note.
            upkeep.shrink(self._data_dir, store, self._settings.config.snapshots.max_bytes, _SHRINKING_SECONDS)
            scope = scope_of(description.real, description.places, enters_skipped=wants_effects)
            options = self._tracking_options(store, caller, intent, scope, description.places)
            note = Tracker(scope, options).note()
            note.is_late = caller.is_waiting is not None and not caller.is_waiting()
            note.stated = stated_edits(description.action) if intent.is_from_hook else {}
            options.notes.write_note(intent.event_id, note)

    def compare(self, caller: Caller, intent: ActionEvent, ending: Ending) -> RecordedEffects:
        places = places_at(os.fsdecode(unescape_bytes(intent.intent.cwd)), self._data_dir)
        try:
            with self._store() as store:
                if note := notes.Notes(self._data_dir, store).read_note(intent.event_id):
                    as_noted = dataclasses.replace(places, workspace=note.scope.workspace)
                    return self._compare(store, caller, intent, ending, note, as_noted)
            why = "the state before the action was not kept"
        except (WitsealError, OSError) as error:
            why = str(error)
        except Exception as error:  # noqa: BLE001 - The outcome must be recorded, whatever the cause.
            why = describe_bug(error)
        listing = self._listing(None, intent, ending, places, None)
        listed, counts = list_effects(Comparison(limits=[f"no file was watched: {why}"]), listing, [], ending.sampled)
        return RecordedEffects(counts, listed)

    def _compare(
        self, store: ContentStore, caller: Caller, intent: ActionEvent, ending: Ending, note: notes.Note, places: Places
    ) -> RecordedEffects:
        scope, completion = note.scope, ending.completion
        options = self._tracking_options(store, caller, intent, scope, places, in_haste=ending.held_chain is not None)
        comparison = Tracker(scope, options).compare(note, _earliest_start_ns(completion))
        if note.is_late:
            comparison.limits.append(
                "its hook was ended before the files were saved, so its first changes may be missing"
            )
        if scope.workspace is None and scope.is_whole:
            comparison.limits.append("no file was watched but those that it names: home and / are not workspaces")

        def is_guess(change: Change) -> bool:
            return not (ending.was_running or _is_named(change, scope))

        comparison.changes = own_changes(comparison.changes, note.stated, store, has_succeeded=ending.has_succeeded)

        others: dict[str, ActionEvent] = {}
        if comparison.changes or scope.enters_skipped:
            others = overlaps.actions_meanwhile(self._settings, intent, comparison.limits, ending.held_chain)
            if not (isinstance(intent.intent, FileWrite) or note.planned):
                # What an edit tool changed is known exactly. So is what ran after an action that we lost sight of.
                known = [each for each in others.values() if not completion or isinstance(each.intent, FileWrite)]
                comparison.changes = overlaps.without_changes_of(known, comparison.changes, store, is_guess)
        if not (ending.was_running or note.planned):
            _leave_out_guesses(comparison, is_guess)
        overlapping = overlaps.overlapping(intent, others, comparison.changes)

        is_kept = gets_snapshot(self._settings, intent) or (self._settings.takes_snapshots and scope.enters_skipped)
        listing = self._listing(store if is_kept else None, intent, ending, places, note)
        mark_as_copies(self._data_dir, copies_among(comparison.changes, listing))
        listed, counts = list_effects(comparison, listing, overlapping, ending.sampled)
        if is_kept:
            note_authorship(self._data_dir, store, intent, comparison.changes, is_alone=ending.was_running)
        if comparison.changes and is_kept:
            try:
                counts = replace(
                    counts,
                    snapshot=save_changes(store, ChangeList(intent.event_id, comparison.changes, settled=note.settled)),
                )
            except WitsealError as error:
                listed["limits"].append(escape_bytes(f"nothing of this can be undone: {error}"))
                counts = replace(counts, complete=False)
        else:
            with suppress(WitsealError):
                store.flush()
        has_list = comparison.changes or comparison.refs or listed["limits"] or scope.enters_skipped
        return RecordedEffects(counts, listed if has_list else None)

    @contextmanager
    def _store(self) -> Iterator[ContentStore]:
        with nullcontext(self._warm.store(self._data_dir)) if self._warm else ContentStore(self._data_dir) as store:
            yield store

    def _tracking_options(
        self,
        store: ContentStore,
        caller: Caller,
        intent: ActionEvent,
        scope: Scope,
        places: Places,
        *,
        in_haste: bool = False,
    ) -> TrackingOptions:
        seconds: float = (
            SECONDS_IF_DESTRUCTIVE if (scope.is_destructive or scope.enters_skipped) and not in_haste else SECONDS
        )
        if caller.deadline is not None:
            seconds = min(seconds, (caller.deadline - time.monotonic()) * _SHARE_OF_HOOKS_TIME)
        disk = os.statvfs(self._data_dir.root)
        free = (disk.f_bavail - min(_KEPT_FREE_BYTES // disk.f_frsize, disk.f_blocks // 10)) * disk.f_frsize
        half = self._settings.config.snapshots.max_bytes // 2
        return TrackingOptions(
            store=store,
            notes=notes.Notes(self._data_dir, store),
            data_dir=places.data_dir,
            environment=caller.environment,
            is_sensitive=lambda path: guarded(path, places) in _SENSITIVE,
            seconds=seconds,
            room_for_tree=MAX_TREE_BYTES,
            room_on_disk=min(free, half) if self._settings.takes_snapshots or intent.undoes else -1,
            warm=self._warm,
            may_fork=self._may_fork,
        )

    def _listing(
        self, store: ContentStore | None, intent: ActionEvent, ending: Ending, places: Places, note: notes.Note | None
    ) -> Listing:
        withheld = set(note.withheld if note else ())

        def content_of(entry: Entry) -> bytes | None:
            return store.get(entry.digest) if store and entry.digest else None

        def is_secret(path: str) -> bool:
            is_named_so = guarded(path, places) in ("secrets", "credentials") or holds_secrets(path, places)
            return is_named_so or path in withheld or ending.is_copy_of_secrets(path)

        return Listing(
            workspace=places.workspace,
            redactor=ending.redactor,
            content_of=content_of,
            is_sensitive=lambda path: guarded(path, places) in _SENSITIVE,
            holds_secrets=is_secret,
            hides_content=ending.is_withheld or may_write_secrets(intent, self._data_dir),
            shows_hashes=note is not None and note.scope.enters_skipped,
            until=time.monotonic() + _DIFF_SECONDS,
        )


def _earliest_start_ns(completion: Completion | None) -> int:
    """A client may wait long for its user's permission, and the user may edit files meanwhile."""
    if completion is None or completion.seconds is None:
        return 0
    return int((time.time() - completion.seconds - _HOOK_DELAY_SECONDS) * 1e9)


def _leave_out_guesses(comparison: Comparison, is_guess: Callable[[Change], bool]) -> None:
    """Anyone may have made them. A file that is gone stays listed, since that is the likeliest to be missed."""
    left_out = [each.after for each in comparison.changes if each.after and is_guess(each)]
    comparison.changes = [each for each in comparison.changes if not (each.after and is_guess(each))]
    comparison.refs = {}
    if files := sum(not each.is_folder for each in left_out):
        comparison.limits.append(f"not listed, since anyone may have changed them: {count(files, 'other file')}")


def _is_named(change: Change, scope: Scope) -> bool:
    return any(within(change.path, path) for path in scope.written if path != scope.workspace)
