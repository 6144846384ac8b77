"""Find the files whose content no commit holds."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha1, sha256
from typing import Literal

from witseal.paths import is_rebuilt, within
from witseal.risk.places import Places, region
from witseal.workspace.git import blob_id
from witseal.workspace.saving import MAX_FILE_BYTES
from witseal.workspace.stakes.disposable import is_compiled_program, is_output_folder, is_output_name
from witseal.workspace.stakes.reading import CannotTell, Look, RepositoryReader, is_repository

Kind = Literal["changed", "staged", "untracked", "ignored", "loose"]  # A loose file is in no repository.

_READ_BYTES = 2**20


@dataclass(frozen=True)
class Work:
    """One version of one file. A file with staged and unstaged changes is two."""

    path: str
    kind: Kind
    size: int = field(default=0, compare=False)
    repository: RepositoryReader | None = field(default=None, compare=False)
    blob: str | None = field(default=None, compare=False)  # Of staged content.
    is_on_disk: bool = field(default=True, compare=False)  # False if only the index has it.
    is_in_merge: bool = field(default=False, compare=False)  # Its path is staged or in conflict.
    is_new: bool = field(default=False, compare=False)  # Its path is in the index, and not in HEAD.


class Files:
    """Paths are absolute and real. Methods raise CannotTell."""

    def __init__(self, look: Look, places: Places) -> None:
        self._look, self._places = look, places
        self._output_folders: dict[tuple[str, bool], bool] = {}
        self.repositories: dict[str, RepositoryReader] = {}  # Those that were found at or below the paths asked about.

    def under(
        self, paths: Sequence[str], wanted: Callable[[str], bool] = lambda path: True, *, with_ignored: bool = True
    ) -> Iterator[Work]:
        """The work in these files and folders, and in the repositories within them."""
        by_repository: dict[RepositoryReader | None, list[str]] = defaultdict(list)
        for path in paths:
            if os.path.lexists(path) and not os.path.islink(path) and not self._is_in_output(path):
                by_repository[self._look.repository_at(path)].append(path)
        for repository, held in by_repository.items():
            if repository:
                yield from self._in_repository(repository, list(map(repository.relative, held)), wanted, with_ignored)
            else:
                for path in held:
                    if not self._is_below_output(path, self._places.workspace, is_ignored=False):
                        yield from self._walk(path, "loose", None, wanted)

    def tracked(
        self, repository: RepositoryReader, paths: Sequence[str], wanted: Callable[[str], bool]
    ) -> Iterator[Work]:
        """Changes to tracked files, staged or not. `paths` are relative."""
        index, conflicts, _ = repository.tracked(paths)
        entries = index.entries()
        staged = repository.staged(paths) if entries else {}
        for entry in entries:
            self._look.check_time()
            blob, name = entry[:2]
            path = f"{repository.root}/{name}"
            status, is_staged = _status(path), staged is None or staged.get(name, blob) != blob
            if (status and not is_staged and index.is_as_read(entry, status)) or not wanted(path):
                continue
            is_as_staged = bool(status and (index.is_as_read(entry, status) or self.holds(path, blob)))
            is_new = staged is None or not staged.get(name, blob).strip("0")
            if is_staged and blob != blob_id(b"", len(blob)):
                yield Work(path, "staged", int(entry[4]), repository, blob, is_as_staged, True, is_new)
            if status and not is_as_staged and not (staged and name in staged and self.holds(path, staged[name])):
                yield Work(path, "changed", status.st_size, repository, is_in_merge=is_staged, is_new=is_new)
        for path in filter(wanted, (f"{repository.root}/{name}" for name in conflicts)):
            if status := _status(path):
                yield Work(path, "changed", status.st_size, repository, is_in_merge=True)

    def holds(self, path: str, blob: str) -> bool:
        """Whether a file has the content of a blob, in which git may have dropped the CR of each CRLF."""
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                if (size := os.fstat(file.fileno()).st_size) <= MAX_FILE_BYTES:
                    content = file.read(size)
                    return any(blob_id(each, len(blob)) == blob for each in {content, content.replace(b"\r\n", b"\n")})
                digest = (sha1 if len(blob) == 40 else sha256)(b"blob %d\0" % size)
                while piece := file.read(_READ_BYTES):
                    self._look.check_time()
                    digest.update(piece)
                return digest.hexdigest() == blob
        except OSError:
            return False

    def _in_repository(
        self, repository: RepositoryReader, paths: list[str], wanted: Callable[[str], bool], with_ignored: bool
    ) -> Iterator[Work]:
        root = repository.root
        if "" in paths:
            self.repositories[root] = repository
        if not (paths := [path for path in paths if not within(path, ".git")]):
            return
        yield from self.tracked(repository, paths, wanted)
        index, conflicts, submodules = repository.tracked(paths)
        if not (others := [path for path in paths if not index.get(path)]):
            return
        untracked = repository.untracked(others)
        nested = [f"{root}/{name.rstrip('/')}" for name in untracked if name.endswith("/")]
        nested += filter(is_repository, (f"{root}/{name}" for name in submodules))
        yield from self.under(nested, wanted)
        for path in filter(wanted, (f"{root}/{name}" for name in untracked if not name.endswith("/"))):
            if not self._is_below_output(path, root, repository, is_ignored=False):
                yield from self._file(path, "untracked", repository)
        if with_ignored and (others := list(set(others).difference(untracked))):
            known = [*untracked, *submodules, *conflicts, *(entry[1] for entry in index.entries())]
            yield from self._ignored(repository, others, known, wanted)

    def _ignored(
        self, repository: RepositoryReader, paths: list[str], known: list[str], wanted: Callable[[str], bool]
    ) -> Iterator[Work]:
        """`known` are the files in these paths that git has listed so far."""
        root, all_ignored = repository.root, [name.rstrip("/") for name in repository.ignored_paths()]
        for path in paths:
            self._look.check_time()
            ignored = [each for each in all_ignored if not path or within(each, path) or within(path, each)]
            for top, inner in ((f"{root}/{each}", f"{root}/{max(each, path, key=len)}") for each in ignored):
                is_output = self._is_below_output(top, root, repository, is_ignored=False)
                if not (is_output or self._is_below_output(inner, os.path.dirname(top), is_ignored=True)):
                    yield from self._walk(inner, "ignored", repository, wanted)
            # Git knows it by no such name, as when the file system ignores case and the line spells it otherwise.
            if path and not ignored and not any(within(name, path) for name in known):
                yield from self._walk(f"{root}/{path}", "untracked", repository, wanted)

    def _walk(
        self, top: str, kind: Kind, repository: RepositoryReader | None, wanted: Callable[[str], bool]
    ) -> Iterator[Work]:
        waiting = [top]
        while waiting:
            self._look.check_time()
            path = waiting.pop()
            if not os.path.isdir(path) or os.path.islink(path):
                yield from self._file(path, kind, repository) if wanted(path) else ()
            elif is_output_folder(path, is_ignored=kind == "ignored") or region(path, self._places) == "cache":
                continue
            elif is_repository(path):
                yield from self.under([path], wanted)
            else:
                try:
                    waiting += (os.path.join(path, name) for name in sorted(os.listdir(path), reverse=True))
                except OSError as error:
                    if region(path, self._places) != "temp":
                        raise CannotTell(f"{path} could not be read ({error.strerror})") from None

    def _file(self, path: str, kind: Kind, repository: RepositoryReader | None) -> Iterator[Work]:
        self._look.check_time()
        is_output = is_output_name(os.path.basename(path), is_ignored=kind == "ignored")
        if not is_output and (status := _status(path)) and not is_compiled_program(path, status):
            yield Work(path, kind, status.st_size, repository)

    def _is_in_output(self, path: str) -> bool:
        """By names that leave no doubt, so that `rm -rf node_modules` costs no call of git."""
        workspace = self._places.workspace
        names = path[len(workspace) :] if workspace and within(path, workspace) else path
        return region(path, self._places) == "cache" or any(is_rebuilt(each, surely=True) for each in names.split("/"))

    def _is_below_output(
        self, path: str, top: str | None, repository: RepositoryReader | None = None, *, is_ignored: bool
    ) -> bool:
        """Whether a folder between `top` and the path is one of output. A `build` with tracked files in it is not."""
        while top and within(path := os.path.dirname(path), top) and path != top:
            if (key := (path, is_ignored)) not in self._output_folders:
                self._output_folders[key] = is_output_folder(path, is_ignored=is_ignored) and not (
                    repository and repository.tracked([repository.relative(path)]).files.entries()
                )
            if self._output_folders[key]:
                return True
        return False


def _status(path: str) -> os.stat_result | None:
    """None for what has no content to lose: a link, an empty file, or nothing."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise CannotTell(f"{path} could not be read ({error.strerror})") from None
    return status if stat.S_ISREG(status.st_mode) and status.st_size else None
