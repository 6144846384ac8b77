"""The notaries that checkpoints go to, in `notaries.json`, and how far each has come."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

import msgspec

from witseal.errors import InputError, StorageError
from witseal.evidence.checkpoint import Checkpoint
from witseal.evidence.keys import Key, parse_notary_key
from witseal.evidence.verdict import timestamp
from witseal.plurals import count
from witseal.store import files, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.store.locks import held
from witseal.store.reading import ChainView


class ConfiguredNotary(NamedTuple):
    url: str
    key: Key


class _StoredNotary(msgspec.Struct):
    url: str
    key: str


@dataclass
class NotaryStatus:
    """Where one notary stands with one chain."""

    url: str
    key: Key
    events_behind: int
    cosigned_to_sequence: int | None = None
    cosigned_at: str | None = None
    problem: str | None = None  # Why the last try failed.
    refused: bool = False  # It holds another history, so trying again will not help.
    register: str | None = None  # The vkey that its operator must register before it cosigns this chain.

    def __str__(self) -> str:
        if self.refused:
            return f"the notary {self.url} holds another history: {self.problem}"
        lag = f"is {count(self.events_behind, 'event')} behind" if self.events_behind else "is up to date"
        last = f"cosigned up to sequence {self.cosigned_to_sequence} at {self.cosigned_at}"
        said = f"the notary {self.url} {lag}: it {last if self.cosigned_at else 'has cosigned nothing of this chain'}"
        if self.register:
            return f"{said}; {self.problem}. It cosigns nothing until its operator registers this vkey: {self.register}"
        return f"{said}; {self.problem}" if self.problem else said


def configured(data_dir: DataDir) -> list[ConfiguredNotary]:
    path = data_dir.path("notaries.json")
    try:
        entries = msgspec.convert(json.loads(files.read_if_present(path) or b"[]"), list[_StoredNotary])
        return [ConfiguredNotary(each.url, parse_notary_key(each.key.encode())) for each in entries]
    except OSError as error:
        raise files.storage_error("read the list of notaries", error) from None
    except (ValueError, InputError):
        raise StorageError(f"{path} is not a JSON list of objects with a url and a key: correct or delete it") from None


def set_notary(data_dir: DataDir, url: str, key: Key | None) -> bool:
    """Add or replace the notary at a URL or, with no key, remove it. Returns whether there was one."""
    with held(data_dir.path("checkpoints", ".notaries.lock"), "write the list of notaries"):
        before = configured(data_dir)
        others = [each for each in before if each.url != url]
        entries = [each._asdict() for each in ([*others, ConfiguredNotary(url, key)] if key else others)]
        files.write_whole(data_dir.path("notaries.json"), json.dumps(entries, indent=2).encode() + b"\n")
    return len(others) < len(before)


def last_cosigned(checkpoints: Sequence[Checkpoint], key: Key) -> Checkpoint | None:
    return next((each for each in reversed(checkpoints) if each.cosigned_at(key) is not None), None)


def _problem_path(kept: KeptCheckpoints, notary: ConfiguredNotary) -> str:
    return os.path.join(kept.folder, f"notary-{sha256(repr(tuple(notary)).encode()).hexdigest()[:16]}.json")


def note_try(
    kept: KeptCheckpoints,
    notary: ConfiguredNotary,
    problem: str | None,
    *,
    refused: bool = False,
    register: str | None = None,
) -> None:
    noted = [problem, refused, *([register] if register else [])]
    files.write_whole(_problem_path(kept, notary), json.dumps(noted).encode(), durable=False)


def standing(kept: KeptCheckpoints, notary: ConfiguredNotary, events: int) -> NotaryStatus:
    found = NotaryStatus(*notary, events)
    if last := last_cosigned(kept.read(), notary.key):
        found.cosigned_to_sequence, found.events_behind = last.size - 1, max(events - last.size, 0)
        found.cosigned_at = timestamp(last.cosigned_at(notary.key) or 0)
    try:
        found.problem, found.refused, *register = json.loads(files.read_if_present(_problem_path(kept, notary)) or b"")
        found.register = next(iter(register), None)
    except (ValueError, TypeError):
        pass  # It has not been tried yet.
    return found


def standings(chain: ChainView) -> list[NotaryStatus]:
    """From what is kept here: no notary is asked, and the chain is not verified."""
    kept = KeptCheckpoints(chain.data_dir, chain.segment, segments.generation(chain))
    return [standing(kept, notary, segments.length(chain)) for notary in configured(chain.data_dir)]
