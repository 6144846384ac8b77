"""An API and the pins of its tools as they were before a change. A snapshot's id is `NAME@NUMBER`."""

import json
from dataclasses import dataclass
from typing import Any

import msgspec

from witseal.apis.lenient import mapping
from witseal.apis.model import Api, Json
from witseal.apis.store import ApiStore
from witseal.errors import InputError, StorageError
from witseal.evidence.parsing import refuse_later_format
from witseal.store import files
from witseal.store.clock import now

SNAPSHOT_SCHEMA = "witseal.api-snapshot.v1"


@dataclass(frozen=True)
class ApiSnapshot:
    """`before` is the change that came next. `pins` are entries of the lockfile, with their signatures."""

    id: str
    at: str
    before: str
    api: Api
    lockfile: str
    pins: Json

    def summary(self) -> Json:
        approved = [
            name for name in self.api.tools if self.pins.get(self.api.full_name(name), {}).get("state") == "approved"
        ]
        facts = {
            "api": self.api.name,
            "version": self.api.version,
            "tools": len(self.api.tools),
            "pinned": len(approved),
        }
        return {"id": self.id, "at": self.at, "before": self.before, **facts}


class _Stored(msgspec.Struct):
    """A snapshot's file."""

    schema_version: str
    at: str
    before: str
    api: Json
    lockfile: str
    pins: dict[str, Json]


def take_snapshot(store: ApiStore, api: Api, lockfile: str, entries: dict[str, Any], before: str) -> str:
    """Save an API and its entries of the lockfile, and return the snapshot's id. Raises OSError."""
    number = max(_numbers(store, api.name), default=0) + 1
    pins = {name: pin for name, pin in entries.items() if name.startswith(f"{api.name}/") and isinstance(pin, dict)}
    members = {"at": now(), "before": before, "api": api.as_json(), "lockfile": lockfile, "pins": pins}
    files.write_whole(
        _path(store, api.name, number), json.dumps({"schema_version": SNAPSHOT_SCHEMA, **members}).encode()
    )
    files.sync_folder(store.path(api.name, "snapshots"))
    return f"{api.name}@{number}"


def snapshot_ids(store: ApiStore, name: str) -> list[str]:
    return [f"{name}@{number}" for number in _numbers(store, name)]


def read_snapshot(store: ApiStore, given: str) -> ApiSnapshot:
    """Read `NAME@NUMBER`, or a number alone for the default API. Raises InputError or StorageError."""
    name, _, number = given.rpartition("@")
    name = store.choose(name or None)
    if (snapshot_id := f"{name}@{number}") not in snapshot_ids(store, name):
        raise InputError(f"there is no snapshot {given!r}; `witseal api snapshots` lists them")
    path = _path(store, name, int(number))
    try:
        document = mapping(json.loads(files.read_if_present(path) or b""))
        refuse_later_format(document.get("schema_version"), path)
        stored = msgspec.convert(document, _Stored)
        api = Api.from_json({**stored.api, "name": name})
    except (msgspec.ValidationError, ValueError, RecursionError):
        raise StorageError(f"{path} is damaged") from None
    pins = {tool: pin for tool, pin in stored.pins.items() if tool.startswith(f"{name}/")}
    return ApiSnapshot(snapshot_id, stored.at, stored.before, api, stored.lockfile, pins)


def _numbers(store: ApiStore, name: str) -> list[int]:
    stems = (each.removesuffix(".json") for each in files.names_in(store.path(name, "snapshots")))
    return sorted(int(stem) for stem in stems if stem.isdecimal())


def _path(store: ApiStore, name: str, number: int) -> str:
    return store.path(name, "snapshots", f"{number}.json")
