"""What the data directory knows of each workspace's pack: the content that is trusted, and the last that was seen.

It is one file for each workspace, in `workspace-policies/`. Functions raise PolicyError or StorageError.
"""

import json
import os
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from witseal.errors import PolicyError
from witseal.policy.parsing import parse_pack
from witseal.policy.schema import Pack
from witseal.store import files, workspace_file
from witseal.store.layout import DataDir
from witseal.store.watched import WatchedFile


class KnownPack(msgspec.Struct, frozen=True):
    """Each content is a pack's JSON as text, or None for no file."""

    workspace: str = ""  # For whoever reads the file.
    trusted: str | None = None
    seen: str | None = None
    earlier: str | None = None  # What was seen before that.
    has_none: bool = False  # A person accepted that there is no file, so a worktree takes over no trust.
    is_told: bool = True  # Whether the user has been shown the step from `earlier` to `seen`.


NOTHING_KNOWN = KnownPack()


@lru_cache(maxsize=32)
def text_of(pack: Pack) -> str:
    return json.dumps(pack.document, sort_keys=True, separators=(",", ":"))


@lru_cache(maxsize=32)
def pack_of(text: str | None) -> Pack | None:
    return None if text is None else parse_pack(text.encode(), "the kept copy of a workspace's policy")[0]


def known(data_dir: DataDir, workspace: str) -> KnownPack:
    return _watched(data_dir.root, workspace).read()


def trusted_for(data_dir: DataDir, workspace: str, own: KnownPack | None = None) -> Pack | None:
    """The content that a person trusted there or, for a linked worktree, in its main checkout."""
    own = own or known(data_dir, workspace)
    if own.trusted is None and not own.has_none and (main := workspace_file.main_worktree(workspace)):
        return pack_of(known(data_dir, main).trusted)
    return pack_of(own.trusted)


def _update(
    data_dir: DataDir, workspace: str, change: Callable[[KnownPack], KnownPack], *, anew: bool = False
) -> KnownPack:
    """Returns what was known before. With `anew`, a damaged file is replaced."""
    path = _path(data_dir.root, workspace)
    try:
        lock = files.open_private(os.path.join(os.path.dirname(path), "lock"), os.O_RDWR)
        try:
            files.lock(lock)
            try:
                before = known(data_dir, workspace)
            except PolicyError:
                if not anew:
                    raise
                before = NOTHING_KNOWN
            if (after := change(before)) != before or anew:
                files.write_whole(path, json.dumps({**msgspec.to_builtins(after), "workspace": workspace}).encode())
            return before
        finally:
            files.unlock(lock)
            os.close(lock)
    except OSError as error:
        raise files.storage_error("note the workspace's policy", error) from None


def settle(data_dir: DataDir, workspace: str, pack: Pack | None, *, trusts: bool) -> None:
    """A person has seen that the workspace holds this pack, or none, and trusts it or not."""
    text = text_of(pack) if pack else None
    _update(data_dir, workspace, lambda _: KnownPack(trusted=text if trusts else None, seen=text), anew=True)


def accept_removal(data_dir: DataDir, workspace: str) -> None:
    _update(data_dir, workspace, lambda _: KnownPack(has_none=True), anew=True)


def withdraw(data_dir: DataDir, workspace: str) -> bool:
    """Returns whether anything was trusted."""
    return _update(data_dir, workspace, lambda was: replace(was, trusted=None)).trusted is not None


def note_own_change(data_dir: DataDir, workspace: str, pack: Pack) -> None:
    """The user wrote this content through WitSeal, so it is no news to them."""
    _update(data_dir, workspace, lambda was: KnownPack(trusted=was.trusted, seen=text_of(pack)))


def note_seen(data_dir: DataDir, workspace: str, pack: Pack | None) -> None:
    """An action met this content, or found the file gone."""

    def having_seen(was: KnownPack) -> KnownPack:
        if (text := text_of(pack) if pack else None) == was.seen:
            return was
        # Changes that nobody was told of add up, so that a second one does not hide the first.
        earlier = was.seen if was.is_told or was.earlier is None else was.earlier
        return KnownPack(trusted=was.trusted, seen=text, earlier=earlier, is_told=False)

    _update(data_dir, workspace, having_seen)


def claim_telling(data_dir: DataDir, workspace: str) -> bool:
    """Whether it is for this caller to tell the user of the last change. That is so for one caller only."""
    return not _update(data_dir, workspace, lambda was: replace(was, is_told=True)).is_told


def _path(root: str, workspace: str) -> str:
    return f"{root}/workspace-policies/{sha256(workspace.encode('utf-8', 'surrogatepass')).hexdigest()[:32]}.json"


@lru_cache(maxsize=256)
def _watched(root: str, workspace: str) -> WatchedFile[KnownPack]:
    path = _path(root, workspace)

    def parse(raw: bytes | None) -> KnownPack:
        try:
            found = NOTHING_KNOWN if raw is None else msgspec.convert({**json.loads(raw), "workspace": ""}, KnownPack)
            for text in (found.trusted, found.seen, found.earlier):
                pack_of(text)
        except (ValueError, TypeError, RecursionError, PolicyError):
            fix = f"run `witseal policy trust` or `witseal policy untrust` in {workspace}"
            raise PolicyError(f"{path}, which says what is trusted in a workspace, is damaged; {fix}") from None
        return found

    return WatchedFile(path, parse)
