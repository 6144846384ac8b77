"""The secrets that one imported session has shown so far, which are hidden wherever it repeats them.

A hook finds most of these in the workspace's secrets files. By the time of an import, those may have changed or gone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from witseal.recorder.actions import Action
from witseal.recorder.caller import Caller
from witseal.recorder.describing import DiskReader
from witseal.recorder.places import places_at
from witseal.recorder.told_secrets import secrets_hidden
from witseal.recorder.workspace_secrets import workspace_secrets
from witseal.redaction import Redactor
from witseal.redaction.names import is_memorable, is_random
from witseal.redaction.nearby import is_strong, looks_like_password
from witseal.redaction.stored import secrets_in
from witseal.risk import Places
from witseal.risk.project_files import NO_FILES
from witseal.store.layout import DataDir

_MAX_SECRETS = 96  # Each costs one search of every text. The oldest is forgotten.
_MAX_SECRET_CHARACTERS = 4096
_MAX_FOLDERS = 256


class SessionSecrets(DiskReader):
    """It also looks at each folder only once, since today's disk says the same of every action of the past."""

    def __init__(self) -> None:
        self._shown: dict[str, None] = {}
        self._places = lru_cache(_MAX_FOLDERS)(_settled_places)
        self._on_disk = lru_cache(_MAX_FOLDERS)(workspace_secrets)

    def places(self, caller: Caller, action: Action, data_dir: DataDir) -> Places:
        return self._places(action.intent.cwd, data_dir, caller.environment.get("TMPDIR"), action.origin)

    def secrets(self, cwd: str, workspace: str | None, searched: Sequence[str] = ()) -> list[str]:
        return [*self._shown, *self._on_disk(cwd, workspace, tuple(searched))]

    def teach(self, redactor: Redactor) -> None:
        redactor.learn_stored(self._shown)

    def learn_from_secrets_file(self, text: str) -> None:
        self._keep(secrets_in(text))

    def learn_found(self, secrets: Iterable[str]) -> None:
        """Code is full of plain words that are given as a password, and those stay readable elsewhere."""
        # With a backslash, it may be only another spelling of a secret that is already kept.
        unusual = (each for each in secrets if is_random(each) or is_strong(each) or looks_like_password(each))
        self._keep(each for each in unusual if "\\" not in each)

    def learn_from_prompt(self, prompt: str, redacted: str) -> None:
        self._keep(secrets_hidden(prompt, redacted))

    def _keep(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if 0 < len(secret) <= _MAX_SECRET_CHARACTERS and is_memorable(secret, shortest_word=11):
                self._shown[secret] = None
                if len(self._shown) > _MAX_SECRETS:
                    del self._shown[next(iter(self._shown))]


def _settled_places(cwd: str, data_dir: DataDir, tmpdir: str | None, origin: str | None) -> Places:
    """Today's scripts are not those that ran then, so none is read."""
    places = places_at(cwd, data_dir, tmpdir, origin)
    return replace(places, resolve=lru_cache(_MAX_FOLDERS)(places.resolve), files=NO_FILES)
