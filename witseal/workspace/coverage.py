"""Which folders a snapshot enters. Dependency and build trees can be made again, and are too large to follow."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import IntEnum

from witseal.paths import is_rebuilt
from witseal.words import word_set

MAX_IGNORED_TREE_ENTRIES = 1000

# These count as build trees only where git ignores them or, outside a repository, beside a project's build file.
_OFTEN_BUILT = word_set("""
    vendor deps _build bin obj Pods .gradle .dart_tool .svelte-kit .angular .yarn .pnpm-store .hypothesis .eggs
    bower_components elm-stuff .stack-work .zig-cache zig-out .build _site
""")
_BUILD_FILES = word_set("""
    package.json Cargo.toml pyproject.toml setup.py Makefile CMakeLists.txt pom.xml build.gradle build.gradle.kts
    composer.json mix.exs
""")
ONLY_IN_BUILT_TREES = word_set("pyvenv.cfg CACHEDIR.TAG CMakeCache.txt")
_OTHER_HISTORIES = word_set(".hg .svn .jj")


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What a look at the files covers."""

    left_out: str  # An absolute folder that is never entered.
    is_sensitive: Callable[[str], bool]
    named: tuple[str, ...] = ()  # Absolute paths whose files are saved first, and up to a larger size.
    relies_on_git: bool = True
    enters_skipped: bool = False  # To count the changes in skipped trees.


class Kind(IntEnum):
    SOURCE = 0
    IGNORED = 1  # Git ignores it, and it is small. Its small files are saved.
    SKIPPED = 2  # Only sensitive files are saved, and only where it is entered at all.


def is_always_skipped(name: str) -> bool:
    return name == ".git" or name in _OTHER_HISTORIES or is_rebuilt(name, surely=True)


def kind_of_ignored(path: str) -> Kind:
    is_built = is_often_built(os.path.basename(path.rstrip("/")))
    return Kind.SKIPPED if is_built or not is_modest(path, MAX_IGNORED_TREE_ENTRIES) else Kind.IGNORED


def is_built_without_git(path: str) -> bool:
    parent, name = os.path.split(path.rstrip("/"))
    return is_rebuilt(name, surely=False) and any(os.path.exists(f"{parent}/{each}") for each in _BUILD_FILES)


def is_built(path: str, *, is_skipped_by_workspace: bool) -> bool:
    """Whether a folder that an action names is a dependency or build tree."""
    if any(map(is_always_skipped, path.split("/"))) or any(os.path.exists(f"{path}/{n}") for n in ONLY_IN_BUILT_TREES):
        return True
    return is_often_built(os.path.basename(path)) if is_skipped_by_workspace else is_built_without_git(path)


def shows_built_tree(names: Collection[str]) -> bool:
    """Whether a folder with these entries is one, whatever it is called."""
    return not ONLY_IN_BUILT_TREES.isdisjoint(names)


def is_modest(path: str, most_entries: int) -> bool:
    """Whether a tree has few enough entries to be followed. Counting stops at the limit."""
    waiting = [path]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if (most_entries := most_entries - 1) < 0:
                        return False
                    if entry.is_dir(follow_symlinks=False) and not is_always_skipped(entry.name):
                        waiting.append(entry.path)
        except OSError:
            continue
    return True


def is_often_built(name: str) -> bool:
    return name in _OFTEN_BUILT or is_rebuilt(name, surely=False)
