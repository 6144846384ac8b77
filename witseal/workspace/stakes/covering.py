"""Whether the snapshot that is taken before an action will hold the files that it would lose."""

import os
from collections.abc import Sequence
from functools import cache

from witseal.paths import within
from witseal.workspace import coverage
from witseal.workspace.saving import MAX_FILE_BYTES, MAX_IGNORED_FILE_BYTES, MAX_NAMED_FILE_BYTES
from witseal.workspace.scope import Scope
from witseal.workspace.stakes.files import Work
from witseal.workspace.tracking import MAX_NAMED_FOLDER_ENTRIES

_MAX_TOTAL_BYTES = 2**28  # Half of what one tree may take, since the rest of the tree takes some.


def is_covered(works: Sequence[Work], scope: Scope, max_store_bytes: int) -> bool:
    """Whether the snapshot will hold all of `works`, judged by the limits of snapshots. In doubt it is False."""
    is_modest = cache(coverage.is_modest)

    def will_be_saved(work: Work) -> bool:
        if not work.is_on_disk or any(map(coverage.is_always_skipped, work.path.split("/"))):
            return False
        named = [path for path in scope.written if within(work.path, path)]
        if any(not os.path.isdir(path) or is_modest(path, MAX_NAMED_FOLDER_ENTRIES) for path in named):
            return work.size <= MAX_NAMED_FILE_BYTES and (
                work.kind != "ignored" or is_entered(work) or work.path in named
            )
        if not (scope.workspace and scope.is_whole and within(work.path, scope.workspace)):
            return False
        if work.kind == "ignored":
            return work.size <= MAX_IGNORED_FILE_BYTES and is_entered(work)
        return work.size <= MAX_FILE_BYTES

    def is_entered(work: Work) -> bool:
        """A large tree that git ignores is left out."""
        assert work.repository
        trees = (f"{work.repository.root}/{name}" for name in work.repository.ignored_paths() if name.endswith("/"))
        return all(is_modest(tree, coverage.MAX_IGNORED_TREE_ENTRIES) for tree in trees if work.path.startswith(tree))

    room = min(_MAX_TOTAL_BYTES, max_store_bytes // 4)
    return (
        len(works) <= MAX_NAMED_FOLDER_ENTRIES
        and sum(work.size for work in works) <= room
        and all(map(will_be_saved, works))
    )
