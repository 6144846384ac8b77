"""What an action touched, where its changes were observed. They then count in place of its wildcards and folders."""

import posixpath
from collections.abc import Sequence

from witseal.evidence.typed.actions import Part
from witseal.filtering.paths import ANY_FOLDERS, Reach, Touched, is_pattern, is_within
from witseal.paths import is_rebuilt
from witseal.recorded.content import Effects


def with_changes(
    named: Touched, parts: Sequence[Part], effects: Effects | None, *, is_complete: bool, watched_outside: bool
) -> Touched:
    """`effects` is None if nothing changed. `watched_outside` is for the paths that it named outside its workspace."""
    seen, reaches, trees = list[str](), list[Reach](), list[str]()
    if effects:
        folders = {
            posixpath.normpath(posixpath.join(effects.workspace or "", each.path)): each for each in effects.folders
        }
        trees = effects.tree_paths
        seen = [*effects.file_paths, *folders]
        # What such a folder held is not listed.
        reaches = [Reach(path, True) for path, each in folders.items() if each.unsaved and each.change == "deleted"]
    for reach in named.reaches:
        is_watched = watched_outside or is_within(reach.folder, named.base)
        is_in_unlisted_tree = any(is_within(reach.folder, tree) for tree in trees)
        if not (is_complete and is_watched) or is_in_unlisted_tree or _is_out_of_view(reach, named.base, seen):
            reaches.append(reach)
        elif reach.is_whole:
            reaches += [Reach(tree, True) for tree in trees if is_within(tree, reach.pattern)]
    # `rm logs/*.log` that removed nothing did nothing in `logs`, where `cat logs/*.log` has read there.
    read = {path for part in parts if "writes" not in part.tags for path in part.paths or ()}
    is_guessing = bool(reaches) or not is_complete
    paths = (path for path in named.paths if is_guessing or path in read or not is_pattern(path))
    return Touched(tuple(dict.fromkeys((*paths, *seen, *trees))), tuple(reaches), named.base)


def _is_out_of_view(reach: Reach, workspace: str, seen: list[str]) -> bool:
    """Of a dependency or build tree, only the files that an action names are watched, and whether the tree is there."""
    names = reach.folder.removeprefix(f"{workspace}/").split("/") if reach.folder != workspace else []
    if ANY_FOLDERS not in reach.names:
        names = names[: -1 if reach.folder == reach.pattern else None] if reach.is_whole else []
    is_built = any(is_rebuilt(name, surely=not is_within(reach.folder, workspace)) for name in names)
    return is_built and not any(is_within(path, reach.folder) for path in seen)
