"""The OAuth sign-ins of the proxy: `keys/sign-ins/<server's name>.json`, with one member for each URL.

They lie with the keys, so whatever guards those, or leaves them out, does the same for these. A sign-in belongs to a
name and a URL together: a server that moves gets none of its tokens, and two names for one URL are two accounts.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from witseal.store import files
from witseal.store.layout import DataDir
from witseal.store.locks import held
from witseal.store.tool_state import StateFile

MAX_UNUSED_URLS = 8  # Of one name, that nobody has signed in to.

SIGNED_IN, EXPIRED, SIGNED_OUT = "signed in", "expired", "not signed in"


class OwnClient(msgspec.Struct, frozen=True):
    """An OAuth client that the user has registered, for a server that does not let programs register."""

    client_id: str
    secret: str | None = None
    redirect_uri: str | None = None
    issuer: str | None = None  # Known after the first sign-in. The secret goes nowhere else.


class Tokens(msgspec.Struct, frozen=True):
    """The public fields of the `mcp` package's value. The package takes a second to load, and only renewal needs it."""

    access_token: str
    refresh_token: str | None = None
    issued_at: float = 0
    expires_at: float | None = None


class _Failure(msgspec.Struct):
    kind: str


class _Stored(msgspec.Struct):
    tokens: Tokens | None = None
    failure: _Failure | None = None


class SignIn(msgspec.Struct, frozen=True):
    stored: str | None = None  # The tokens, exactly as the `mcp` package wrote them.
    client: OwnClient | None = None
    scopes: tuple[str, ...] | None = None  # The user's choice, in place of those that the server suggests.
    more_scopes: tuple[str, ...] = ()  # Those that the server has asked for since.
    is_awaited: bool = False  # Of a name's URLs, the one whose proxy last asked for a sign-in.

    def tokens(self) -> Tokens | None:
        return self._parsed().tokens

    def state(self, now: float) -> str:
        """The state of the sign-in, as far as it is known without asking the server."""
        parsed = self._parsed()
        if (tokens := parsed.tokens) is None:
            return SIGNED_OUT
        is_refused = parsed.failure is not None and parsed.failure.kind == "authorization_required"
        has_run_out = tokens.expires_at is not None and tokens.expires_at <= now and not tokens.refresh_token
        return EXPIRED if is_refused or has_run_out else SIGNED_IN

    def _parsed(self) -> _Stored:
        try:
            return msgspec.convert(json.loads(self.stored or "{}"), _Stored)
        except (ValueError, msgspec.ValidationError):
            return _Stored()  # The package too takes a value that it cannot read for no sign-in.


class SignIns:
    """Those of one name, by URL, always as the file is now. Methods raise StorageError."""

    def __init__(self, data_dir: DataDir, name: str) -> None:
        self.name, self._folder = name, _folder(data_dir)
        self._file = StateFile(f"{self._folder}/{name}.json", SignIn)

    def read(self) -> dict[str, SignIn]:
        return self._file.read()

    def change(self, url: str, how: Callable[[SignIn], SignIn]) -> None:
        """Replace one by what `how` makes of it, with no other process in between."""
        with held(f"{self._folder}/.lock", "keep a sign-in"):
            before = self.read()
            changed = how(before.get(url, SignIn()))
            after = {
                other: msgspec.structs.replace(each, is_awaited=False) if changed.is_awaited else each
                for other, each in before.items()
                if other != url
            }
            unused = [other for other, each in after.items() if each.stored is None]
            after = {other: each for other, each in after.items() if other not in unused[: 1 - MAX_UNUSED_URLS]}
            if (after := {**after, url: changed}) != before:
                self._file.write(after)


class ListedSignIn(NamedTuple):
    name: str
    url: str
    sign_in: SignIn


def all_sign_ins(data_dir: DataDir) -> list[ListedSignIn]:
    """Raises StorageError or OSError."""
    names = (each.removesuffix(".json") for each in files.names_in(_folder(data_dir)) if each.endswith(".json"))
    return [ListedSignIn(name, *each) for name in names for each in SignIns(data_dir, name).read().items()]


def _folder(data_dir: DataDir) -> str:
    return data_dir.path("keys", "sign-ins")
