"""The time-stamp authorities that checkpoints go to, in `authorities.json`, and how far each has come."""

import os
from dataclasses import dataclass
from hashlib import sha256

import msgspec

from witseal.errors import InputError, StorageError
from witseal.evidence.verdict import timestamp
from witseal.plurals import count
from witseal.store import files, segments, stamps
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.store.locks import held
from witseal.store.reading import ChainView

MAX_AUTHORITIES = 4


class Authority(msgspec.Struct, frozen=True):
    url: str
    roots: tuple[bytes, ...]  # Certificates in DER.

    @property
    def name(self) -> str:
        """It stands in checkpoints, which should not give away the name of a host."""
        return sha256(msgspec.json.encode(self)).hexdigest()[:16]


@dataclass
class AuthorityStatus:
    """Where one authority stands with one chain."""

    url: str
    events_behind: int
    stamped_to_sequence: int | None = None
    stamped_at: str | None = None
    problem: str | None = None  # Why the last try failed.

    def __str__(self) -> str:
        lag = f"is {count(self.events_behind, 'event')} behind" if self.events_behind else "is up to date"
        last = f"stamped up to sequence {self.stamped_to_sequence} at {self.stamped_at}"
        said = f"the time-stamp authority {self.url} {lag}: it {last if self.stamped_at else 'has stamped nothing yet'}"
        return f"{said}; {self.problem}" if self.problem else said


def configured(data_dir: DataDir) -> list[Authority]:
    path = data_dir.path("authorities.json")
    try:
        return msgspec.json.decode(files.read_if_present(path) or b"[]", type=list[Authority])
    except OSError as error:
        raise files.storage_error("read the list of time-stamp authorities", error) from None
    except (msgspec.DecodeError, UnicodeError):
        raise StorageError(f"{path} is not what `witseal tsa add` wrote: delete it, and add them again") from None


def set_authority(data_dir: DataDir, url: str, roots: list[bytes]) -> bool:
    """Add or replace the authority at a URL or, with no roots, remove it. Returns whether there was one."""
    with held(data_dir.path("checkpoints", ".authorities.lock"), "write the list of time-stamp authorities"):
        before = configured(data_dir)
        others = [each for each in before if each.url != url]
        entries = [*others, Authority(url, tuple(roots))] if roots else others
        if len(entries) > MAX_AUTHORITIES:
            raise InputError(f"the limit is {MAX_AUTHORITIES} time-stamp authorities; `witseal tsa remove` removes one")
        files.write_whole(data_dir.path("authorities.json"), msgspec.json.format(msgspec.json.encode(entries)) + b"\n")
    return len(others) < len(before)


def _problem_path(kept: KeptCheckpoints, authority: Authority) -> str:
    return os.path.join(kept.folder, f"authority-{authority.name}.problem")


def note_try(kept: KeptCheckpoints, authority: Authority, problem: str | None) -> None:
    files.write_whole(_problem_path(kept, authority), (problem or "").encode(errors="replace"), durable=False)


def standing(kept: KeptCheckpoints, authority: Authority, events: int) -> AuthorityStatus:
    problem = files.read_if_present(_problem_path(kept, authority))
    found = AuthorityStatus(authority.url, events, problem=problem.decode(errors="replace") if problem else None)
    for last in stamps.listed(kept).get(authority.name, [])[-1:]:
        found.stamped_to_sequence, found.events_behind = last.size - 1, max(events - last.size, 0)
        found.stamped_at = timestamp(last.at)
    return found


def standings(chain: ChainView) -> list[AuthorityStatus]:
    """From what is kept here: no authority is asked, and the chain is not verified."""
    kept = KeptCheckpoints(chain.data_dir, chain.segment, segments.generation(chain))
    return [standing(kept, authority, segments.length(chain)) for authority in configured(chain.data_dir)]
