"""The search index: a cache of where events are, brought up to date when it is opened.

with open_index(settings) as index:
    denied = index.newest(parse_filters(since="2h", outcome=["denied"]))
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache

from witseal.audit.closed_chains import Chains
from witseal.audit.filters import Filters
from witseal.audit.index.databases import PrivateFile, SharedFile
from witseal.audit.index.queries import Index
from witseal.audit.index.texts import NoTexts, Trigrams, require_trigrams
from witseal.audit.lines import Lines, SegmentLines
from witseal.audit.session_names import resolve_sessions, sessions_in
from witseal.audit.workspace_names import resolve_workspaces, workspaces_in
from witseal.errors import StorageError
from witseal.settings.settings import Settings
from witseal.store.layout import DataDir
from witseal.store.reading import Progress, view_chain

__all__ = ["Index", "open_index", "resolved_in", "scan"]


@contextmanager
def open_index(settings: Settings, progress: Progress | None = None) -> Iterator[Index]:
    """Of a segment with its closed chains. Cheap enough for each request, from any thread. Raises StorageError."""
    require_trigrams()
    place = settings.data_dir.root, settings.segment
    with view_chain(settings.data_dir, place[1]) as chain, closing(SegmentLines(Chains(chain), progress)) as lines:
        # We write nothing beside the log of the TypeScript WitSeal, or where nothing is recorded.
        index = None if chain.is_v01 or not os.path.exists(chain.path) else _shared_index(lines, *place)
        if index is None:
            index = Index(_private_file(*place), lines, Trigrams())
            index.refresh()
        yield index


@contextmanager
def scan(chain: Lines, only: Filters) -> Iterator[Index]:
    """An index of just the matching events, made now from the lines and trusting nothing that was stored.

    The sessions and workspaces in `only` are as `resolved_in` gives them.
    """
    with closing(PrivateFile()) as database:
        index = Index(database, chain, NoTexts(), only)
        index.refresh()
        yield index


def resolved_in(filters: Filters, chain: Lines) -> Filters:
    """As `Index.resolved`, by reading the lines. Raises UnknownSessionError or UnknownWorkspaceError."""
    sessions = resolve_sessions(filters.sessions, sessions_in(line for _, line in chain.after(-1)))
    workspaces = resolve_workspaces(filters.workspaces, lambda: workspaces_in(line for _, line in chain.after(-1)))
    return replace(filters, sessions=sessions, workspaces=workspaces)


def _shared_index(lines: Lines, root: str, segment: str) -> Index | None:
    """None where it is behind and cannot be written, as on a read-only or full disk."""
    index = Index(_shared_file(root, segment), lines, Trigrams())
    try:
        index.refresh()
    except (OSError, StorageError):
        return None
    return index


@lru_cache(maxsize=8)
def _shared_file(root: str, segment: str) -> SharedFile:
    return SharedFile(DataDir(root), segment)


@lru_cache(maxsize=8)
def _private_file(root: str, segment: str) -> PrivateFile:
    return PrivateFile()
