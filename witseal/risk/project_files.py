"""How the classifier asks for a project's files. The caller does the reading, so that nothing here does I/O."""

from collections.abc import Callable
from typing import TypeVar

MAX_FILE_BYTES = 2**17
MAX_FOLDER_NAMES = 1000

Parsed = TypeVar("Parsed")


class NotRead(Exception):
    """A file is there, and cannot be used. The message says why, and quotes nothing of it."""


class NotText(NotRead):
    """The file is a compiled program, or other binary data."""


class ProjectFiles:
    """A machine with no files. `recorder/project_files.py` has the real one."""

    def load(self, path: str, parse: Callable[[str], Parsed]) -> Parsed | None:
        """What `parse` makes of the file's text, which must not be changed. None if it is missing. Raises NotRead."""
        return None

    def is_file(self, path: str) -> bool:
        return False

    def names_in(self, folder: str) -> list[str]:
        """Raises NotRead if there are too many."""
        return []


NO_FILES = ProjectFiles()
