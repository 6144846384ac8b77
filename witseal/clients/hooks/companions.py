"""Agree with the other hooks of ours that a client runs for the same event: the user's, the plugin's and managed ones.

All of them run, since none can be sure that the client has loaded another, and the recorder keeps one copy of each
event. For that they must write to one chain in one mode. So each is a gate if any is, and a hook that serves many
users takes the segment that this user has connected.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from witseal.errors import InputError
from witseal.known_clients import CLIENTS
from witseal.known_clients.description import MANAGED, PLUGIN
from witseal.settings import variables
from witseal.settings.config import MAX_CONFIG_BYTES
from witseal.settings.settings import Settings

_MAY_MEAN_GATE = re.compile(rb"(?m)^[^#\n]*\b(?:gate\b|mode\b(?!.{0,80}witness))")


class SharedTerms(NamedTuple):
    mode: str | None
    segment: str | None = None
    stands_down: bool = False


def shared_terms(settings: Settings, client_name: str, via: str, mode: str | None) -> SharedTerms | None:
    """None where the hook's own command line decides. For a user's hook that costs one stat. Raises InputError."""
    if via not in ("", MANAGED, PLUGIN):
        raise InputError(f"--via is {via!r}; use {MANAGED} or {PLUGIN}")
    client = CLIENTS[client_name]
    managed = client.hooks and client.hooks.managed
    if settings.run or not (via or (mode != "gate" and managed and os.access(managed.file, os.F_OK))):
        return None
    # These take long to load, and a damaged install must still be able to answer.
    from witseal.clients.connect import registered
    from witseal.clients.connect.user import User

    user = User(settings.data_dir.home, settings.working_directory(), settings.environment)
    here = os.path.realpath(settings.data_dir.root)
    found = registered.hooks_of(client, user) if via else registered.managed_hooks(client)
    alongside = [each for each in found if os.path.realpath(each.data_dir(user).root) == here]
    users_own = [each for each in found if each.is_users_own]
    # The user has named another data directory, and the plugin is theirs too. A managed hook always records.
    elsewhere = [each.invocation for each in users_own if each not in alongside]
    if via == PLUGIN and any(each.is_from_connect and os.access(each.argv[0], os.X_OK) for each in elsewhere):
        return SharedTerms("witness", stands_down=True)
    is_gate = any(each.invocation.mode(settings.config) == "gate" for each in alongside)
    if is_gate or (via and not users_own and _is_gate_by_default(settings)):
        mode = "gate"
    return SharedTerms(mode, next(filter(None, (each.invocation.option("segment") for each in alongside)), None))


def _is_gate_by_default(settings: Settings) -> bool:
    """Whether the variable or config.toml asks for a gate. A mistake there must neither loosen one nor make one."""
    try:
        return settings.mode(default="witness") == "gate"
    except InputError:
        if variable := settings.environment.get(variables.MODE):
            return variable != "witness"
        with suppress(OSError), open(settings.data_dir.config(), "rb") as file:
            return bool(_MAY_MEAN_GATE.search(file.read(MAX_CONFIG_BYTES)))
        return False
