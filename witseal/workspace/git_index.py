"""Git's index, as `git ls-files -z --stage --debug` prints it."""

import os
import re
from functools import cached_property

# The id of the blob, the path, and the file's change time (seconds, nanoseconds) and size when git last read it.
IndexEntry = tuple[str, str, str, str, str]

_ENTRY = re.compile(r"1[02]0\d{3} (\w+) 0\t([^\0]*+)\0  ctime: (\d+):(\d+)\n.*+\n.*+\n.*+\n  size: (\d+).*+\n")
_END_OF_ENTRY = re.compile(rb"\0.*\n.*\n.*\n.*\n.*\n")


class GitIndex:
    def __init__(self, listing: bytes, written_ns: int) -> None:
        self._listing, self._written_ns = listing, written_ns

    def entries(self, share: int = 0, shares: int = 1) -> list[IndexEntry]:
        return _ENTRY.findall(os.fsdecode(self._listing[self._cut(share / shares) : self._cut((share + 1) / shares)]))

    def get(self, path: str) -> IndexEntry | None:
        return self._by_path.get(path)

    def is_as_read(self, entry: IndexEntry, file: os.stat_result) -> bool:
        """A file that changed as the index was written may have changed again, and kept its time."""
        changed_ns = int(entry[2]) * 1_000_000_000 + int(entry[3])
        return changed_ns == file.st_ctime_ns < self._written_ns and int(entry[4]) == file.st_size

    @cached_property
    def _by_path(self) -> dict[str, IndexEntry]:
        return {entry[1]: entry for entry in self.entries()}

    def _cut(self, fraction: float) -> int:
        if not fraction:
            return 0
        end = _END_OF_ENTRY.search(self._listing, int(len(self._listing) * fraction))
        return end.end() if end else len(self._listing)
