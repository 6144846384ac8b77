"""Which paths on the disk an argument stands for."""

import glob
import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Self

from witseal.paths import within
from witseal.risk.steps.kinds import Target
from witseal.workspace.stakes.reading import CannotTell, Look


def real_path(path: str, *, follow: bool) -> str:
    """Without `follow`, a link at the end of the path is itself what is meant."""
    folder, _, name = path.rpartition("/")
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder or "/"), name)


def is_excluded(path: str, top: str, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern in the manner of .gitignore or rsync fits a path below `top`, or a folder above it."""
    names = path[len(top) + 1 :].split("/")
    for pattern in patterns:
        wanted = pattern.strip("/").split("/")
        starts = [0] if pattern.startswith("/") else range(len(names))
        if any(_starts_with(names[at:], wanted) for at in starts):
            return True
    return False


def _starts_with(names: list[str], patterns: list[str]) -> bool:
    return len(names) >= len(patterns) and all(map(fnmatchcase, names, patterns))


@dataclass(frozen=True)
class Paths:
    """A target, with its wildcards filled in and its links followed."""

    target: Target
    tops: list[str]  # The paths themselves, or the folders that a search starts in.

    @classmethod
    def of(cls, target: Target, look: Look, *, follow: bool) -> Self:
        """Raises CannotTell."""
        if target.path is None:
            raise CannotTell(f"it is not known which path {target.written} is")
        found, given = [], look.through_links(target.path, follow=follow)
        matches = glob.iglob(given, recursive=True, include_hidden=target.includes_hidden)
        for path in matches if target.is_pattern else [given]:
            look.check_time()
            found.append(real_path(path, follow=follow or target.name is not None))
        return cls(target, found)

    def includes(self, path: str, *, is_recursive: bool) -> bool:
        """With `is_recursive`, also what lies in a folder that it stands for."""
        name, depth = self.target.name, self.target.max_depth
        if name is None and not is_recursive:
            return path in self._tops or self._may_be_made(path)
        if (top := self.top_of(path)) is None:
            return self._may_be_made(path)
        if name is None:
            return True
        names = path[len(top.rstrip("/")) + 1 :].split("/") if path != top else [os.path.basename(path)]
        tried = names[:depth] if is_recursive else names[-1:] * (depth is None or len(names) <= depth)
        return any(fnmatchcase(each.lower(), name.lower()) for each in tried)

    def top_of(self, path: str) -> str | None:
        while path not in self._tops:
            if path == os.path.dirname(path):
                return None
            path = os.path.dirname(path)
        return path

    def areas(self) -> list[str]:
        """Folders or files that hold all that it can stand for."""
        if not (self.target.is_pattern and self.target.path):
            return self.tops
        folder = self.target.path
        while glob.has_magic(folder):
            folder = os.path.dirname(folder)
        return [*self.tops, os.path.realpath(folder)]

    @cached_property
    def _tops(self) -> frozenset[str]:
        return frozenset(self.tops)

    def _may_be_made(self, path: str) -> bool:
        """A wildcard also matches what the line has put there by then."""
        pattern = self.target.path
        if not (self.target.is_pattern and pattern) or self.target.name or os.path.lexists(path):
            return False
        return _starts_with(path.split("/"), os.path.normpath(pattern).split("/"))


def moved_path(place: str, source: str, target: str) -> str | None:
    """Where a path is once `source` is called `target`. None if it is not within `source`."""
    return target + place[len(source) :] if within(place, source) else None
