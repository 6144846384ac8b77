"""Which files git's pathspecs stand for."""

import glob
import os
import re
from fnmatch import fnmatchcase

from witseal.paths import within

_MAGIC = re.compile(r":\(([^)]*)\)|:([/!^]*):?")


class Pathspecs:
    """With none, it is the whole working tree. Magic that is not followed makes it the whole tree too."""

    def __init__(self, given: tuple[str, ...], folder: str, root: str) -> None:
        self._root = root
        self._included: list[str] = []
        self._excluded: list[str] = []
        for each in given:
            magic = _MAGIC.match(each)
            words = set(magic[1].split(",") if magic[1] is not None else magic[2]) if magic else set()
            start = root if words & {"top", "/"} else folder
            path = os.path.normpath(os.path.join(start, each[magic.end() :] if magic else each))
            if not within(path, root):
                path = os.path.realpath(path)
            if words & {"exclude", "!", "^"}:
                self._excluded.append(path)
            else:
                self._included.append(root if words - {"top", "/", "literal", ""} or "**" in each else path)
        self._included = self._included or [root]

    def tops(self) -> list[str]:
        """Absolute paths without wildcards, which hold all that it stands for."""
        tops = []
        for path in self._included:
            while glob.has_magic(path[len(self._root) :]):
                path = os.path.dirname(path)
            tops.append(path)
        return [path for path in dict.fromkeys(tops) if within(path, self._root)]

    def includes(self, path: str) -> bool:
        return self._fits(path, self._included) and not self._fits(path, self._excluded)

    def _fits(self, path: str, pathspecs: list[str]) -> bool:
        """In a pathspec, `*` also matches slashes."""
        at = len(self._root)
        if not within(path, self._root):
            return False
        return any(
            within(path, each) or fnmatchcase(path[at:], each[at:]) or fnmatchcase(path[at:], each[at:] + "/*")
            for each in pathspecs
        )
