"""A tool call as words and fields, however its author spelt them: `filePath`, `file_path` and `file-path` are one."""

from collections.abc import Iterator, Set
from dataclasses import replace
from typing import Any

from witseal.risk.paths import resolved
from witseal.risk.places import Places
from witseal.risk.verbs import words_of
from witseal.words import word_set

Fields = dict[str, Any]  # One object of the arguments. Its names are in lower case, without dashes or underscores.

FILES = word_set("file files directory directories dir folder filesystem fs editor")
WORKING_FOLDER = ("cwd", "workdir", "workingdir", "workingdirectory", "execdir")
NEW_TEXT = ("content", "contents", "text", "filetext", "newtext", "newstring", "newstr", "code", "codeedit")


class ToolName:
    """`name` holds the words of the tool's own name, and `words` those of its server's as well."""

    def __init__(self, full: str) -> None:
        server, _, name = full.rpartition("/")
        self.full, self.name = full, words_of(name) or [""]
        self.words = [*self.name, *words_of(server)]

    def is_named(self, wanted: Set[str]) -> bool:
        return not wanted.isdisjoint(self.name)

    def is_about(self, wanted: Set[str]) -> bool:
        return not wanted.isdisjoint(self.words)


def objects_in(arguments: Any) -> Iterator[Fields]:
    """Each object at any depth, the outermost first."""
    waiting = [arguments]
    for value in waiting:
        if isinstance(value, dict):
            yield {str(name).lower().replace("_", "").replace("-", ""): each for name, each in value.items()}
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def texts(fields: Fields, *names: str) -> list[str]:
    if fields.keys().isdisjoint(names):
        return []
    values = (fields[name] for name in names if name in fields)
    return [
        each for value in values for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]


def entered(fields: Fields, names: tuple[str, ...], places: Places) -> Places:
    """The places as they are after a `cd` to the working directory that the call names."""
    folder = next((fields[name] for name in names if name in fields and isinstance(fields[name], str)), "")
    if folder:
        return replace(places, cwd=resolved(at_home(folder, places), places.cwd, places) or places.cwd)
    return places


def at_home(path: str, places: Places) -> str:
    return places.home + path[1:] if path == "~" or path.startswith("~/") else path
