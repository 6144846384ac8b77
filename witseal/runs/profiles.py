"""What each client needs in order to work under a run, and how its own starts are told from its agent's."""

import os
import re
import shlex
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import asdict

from witseal.clients.connect.user import User
from witseal.known_clients import CLIENTS
from witseal.known_clients.description import Running


class Profile(Running, frozen=True, kw_only=True):
    name: str
    program: str

    def is_chore(self, words: str) -> bool:
        return self.chores is not None and re.match(self.chores, words, re.DOTALL) is not None

    def line_in(self, script: str) -> str | None:
        if self.wrapper and (found := re.search(self.wrapper, script, re.DOTALL)):
            with suppress(ValueError):
                return found["line"] if "line" in found.re.groupindex else " ".join(shlex.split(found["quoted"]))
        return None

    def as_typed(self, argv: tuple[str, ...]) -> tuple[str, ...] | None:
        """The command that the agent gave, if these arguments start a program that is built into the client."""
        for name, program, added in self.built_in:
            if argv[0] == name:
                found = re.match(added.replace(" ", "\0"), "".join(f"{word}\0" for word in argv[1:]))
                return (program, *argv[1 + (found[0].count("\0") if found else 0) :])
        return None

    def named_services(self, user: User) -> list[str]:
        found = []
        for url in filter(None, map(user.environment.get, self.url_variables)):
            try:
                parts = urlsplit(url)
                port = parts.port or (80 if parts.scheme == "http" else 443)
            except ValueError:
                continue  # The client will say what is wrong with it.
            if host := parts.hostname:
                found.append(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        return found


PROFILES = [
    Profile(name=client.name, program=client.program, **asdict(client.running))
    for client in CLIENTS.values()
    if client.running and client.program
]


def profile_for(program: str) -> Profile | None:
    return next((profile for profile in PROFILES if profile.program == os.path.basename(program)), None)
