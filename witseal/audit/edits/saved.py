"""The snapshots, as far as they help to read the record. Everything must also work without them."""

import os
from collections.abc import Mapping
from functools import cached_property

from witseal.audit.changes import WatchedAction
from witseal.errors import WitsealError
from witseal.recorder.places import places_at
from witseal.recorder.withholding import copies_of_secrets
from witseal.recorder.workspace_secrets import workspace_secrets
from witseal.redaction import Redactor
from witseal.redaction.stored import secrets_in
from witseal.risk.places import Places, guarded, holds_secrets
from witseal.store.layout import DataDir
from witseal.workspace.change_lists import Change, Entry, content_of, load_changes
from witseal.workspace.content_store import ContentStore
from witseal.workspace.diffs import TOO_LARGE, NoDiffError, redacted_diff
from witseal.workspace.upkeep import has_snapshots

MAX_READ_BYTES = 2**24

_MAX_SECRETS_FILE_BYTES = 2**16


class SavedVersions:
    """With no `data_dir`, as for an export, nothing is saved. What cannot be read is named in `failures`."""

    def __init__(self, data_dir: DataDir | None, environment: Mapping[str, str]) -> None:
        self._data_dir, self._environment = data_dir, environment
        self._changes: dict[str, dict[str, Change]] = {}
        self._redactors: dict[str, Redactor] = {}
        self._places: dict[str, Places] = {}
        self._is_copy_of_secrets = copies_of_secrets(data_dir) if data_dir else None
        self.failures: list[str] = []

    def close(self) -> None:
        if store := vars(self).get("_store"):
            store.close()

    def changes(self, action: WatchedAction) -> dict[str, Change]:
        """By path. It is empty for a purged action, even if the purge has not reached its snapshot."""
        if (found := self._changes.get(action.event.event_id)) is None:
            found = self._changes[action.event.event_id] = {}
            try:
                if action.effects and self._store and (listed := load_changes(self._store, action.event)):
                    found.update((change.path, change) for change in listed.changes)
            except WitsealError as error:
                self._note(error)
        return found

    def content(self, entry: Entry | None) -> bytes | None:
        """Not redacted. It is empty for a path that held no file, and None if it cannot be had."""
        if entry is None or entry.is_folder:
            return b""
        try:
            if self._store and entry.size <= MAX_READ_BYTES:
                return content_of(self._store, entry, self._environment)
        except WitsealError as error:
            self._note(error)
        return None

    def is_secret(self, action: WatchedAction, path: str) -> bool:
        """Whether the recorder would withhold this file's diff today."""
        if self._is_copy_of_secrets is None:
            return False
        return self._is_copy_of_secrets(path) or self._is_named_as_secrets(action, path)

    def diff(self, action: WatchedAction, change: Change) -> str | None:
        """Redacted hunks. None if a version is gone. Raises NoDiffError."""
        if any(side and side.size > MAX_READ_BYTES for side in (change.before, change.after)):
            raise NoDiffError(TOO_LARGE)
        before, after = self.content(change.before), self.content(change.after)
        if before is None or after is None:
            return None
        return redacted_diff(before, after, self._redactor(action), most_bytes=MAX_READ_BYTES)

    def _redactor(self, action: WatchedAction) -> Redactor:
        """It knows the secrets of the workspace now, and those of each secrets file that the action changed."""
        if (redactor := self._redactors.get(action.event.event_id)) is None:
            redactor = self._redactors[action.event.event_id] = Redactor(self._environment)
            redactor.learn_stored(workspace_secrets(action.event.intent.cwd, action.workspace))
            for path, change in self.changes(action).items():
                for side in (change.before, change.after) if self._is_named_as_secrets(action, path) else ():
                    if side and side.size <= _MAX_SECRETS_FILE_BYTES:
                        redactor.learn_stored(secrets_in(os.fsdecode(self.content(side) or b"")))
        return redactor

    def _is_named_as_secrets(self, action: WatchedAction, path: str) -> bool:
        assert self._data_dir is not None
        places = self._places.get(cwd := action.event.intent.cwd) or places_at(cwd, self._data_dir)
        self._places[cwd] = places
        return guarded(path, places) in ("secrets", "credentials") or holds_secrets(path, places)

    def _note(self, error: WitsealError) -> None:
        if str(error) not in self.failures:
            self.failures.append(str(error))

    @cached_property
    def _store(self) -> ContentStore | None:
        try:
            return ContentStore(self._data_dir) if self._data_dir and has_snapshots(self._data_dir) else None
        except WitsealError as error:
            self._note(error)
            return None
