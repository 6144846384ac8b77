"""Ask git what a repository holds. Only commands that run no filter, hook or diff program are used."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from witseal.paths import within
from witseal.risk.steps.git import OTHER_REPOSITORY
from witseal.workspace.git import Repository
from witseal.workspace.git_index import GitIndex

_SUBMODULE = re.compile(rb"\n160000 \w+ 0\t([^\0]*)\0")
_CONFLICT = re.compile(rb"\n\d{6} \w++ [123]\t([^\0]*)\0")
_RAW_CHANGE = re.compile(r":\d+ (\d+) (\w+) (\w+) \w+\0([^\0]*)\0|(\w+)\0")
_SUBMODULE_MODE = "160000"


class CannotTell(Exception):
    """What is at stake cannot be found out. The message says why."""


class Tracked(NamedTuple):
    files: GitIndex
    conflicts: set[str]
    submodules: list[str]


class Look:
    """One look at the disk, which ends at a deadline. It reads each repository once."""

    def __init__(self, environment: Mapping[str, str], deadline: float) -> None:
        self._environment, self._deadline = environment, deadline
        self._readers: dict[str, RepositoryReader] = {}
        self.links: dict[str, str] = {}  # The symbolic links that the line has made so far, and where they lead.

    @property
    def redirects_git(self) -> bool:
        return any(name in self._environment for name in OTHER_REPOSITORY)

    def through_links(self, path: str, *, follow: bool) -> str:
        """The path with the line's own links filled in. Without `follow`, one at its end stays."""
        for link, leads_to in reversed(self.links.items()):
            plain = os.path.normpath(path)
            if within(plain, link) and (plain != link or follow or path.endswith(("/", "/."))):
                path = leads_to + plain[len(link) :]
        return path

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise CannotTell("the files could not be read in time")

    def repository_at(self, path: str) -> "RepositoryReader | None":
        """The innermost repository that holds a path, which need not exist."""
        while not is_repository(path):
            if path == "/":
                return None
            path = os.path.dirname(path)
        if path not in self._readers:
            self._readers[path] = RepositoryReader(path, self._environment, self._deadline)
        return self._readers[path]


def is_repository(folder: str) -> bool:
    return os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")


class RepositoryReader(Repository):
    """Paths are relative to the root, and "" is all of it. Methods raise CannotTell if git does not answer."""

    def __init__(self, root: str, environment: Mapping[str, str], deadline: float) -> None:
        super().__init__(root, environment, deadline)
        self._answers: dict[tuple[tuple[str, ...], str], bytes] = {}
        self._digests: dict[str, set[bytes]] = {}

    @property
    def history_folder(self) -> str:
        """Where its commits are. That of a submodule or a linked worktree is outside the root."""
        return os.path.realpath(self._folders[1])

    @property
    def is_midway(self) -> bool:
        marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
        return any(os.path.exists(f"{self._folders[0]}/{mark}") for mark in marks)

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :]

    def ask(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        return os.fsdecode(self._ask(arguments, "".join(f"{line}\n" for line in lines)))

    def commit_of(self, revision: str) -> str | None:
        """None if there is no such commit."""
        found = self.ask("cat-file", "--batch-check", lines=[f"{revision}^{{commit}}"]).split()
        return found[0] if found[1:2] == ["commit"] and "\n" not in revision else None

    @cached_property
    def branch(self) -> str:
        """The full name of the current branch, or HEAD if there is none."""
        return os.fsdecode(self._ask(("symbolic-ref", "-q", "HEAD"), "", (0, 1))).strip() or "HEAD"

    @cached_property
    def named_commits(self) -> dict[str, str]:
        listing = self.ask("for-each-ref", "--format=%(refname) %(objectname)")
        named = dict(line.split(" ") for line in listing.split("\n") if line)
        return named | ({"HEAD": head} if self.branch == "HEAD" and (head := self.commit_of("HEAD")) else {})

    def tracked(self, paths: Sequence[str]) -> Tracked:
        if self._index_file is None:  # Its time is read first, so that it is no later than that of what git reads.
            return Tracked(GitIndex(b"", 0), set(), [])
        listing = self._ask(("ls-files", "-z", "--stage", "--debug", *_literally(paths)))
        conflicts, submodules = (map(os.fsdecode, each.findall(b"\n" + listing)) for each in (_CONFLICT, _SUBMODULE))
        return Tracked(GitIndex(listing, self._index_file.st_mtime_ns), set(conflicts), list(submodules))

    def staged(self, paths: Sequence[str]) -> dict[str, str] | None:
        """For each path that differs in the index, its blob in HEAD or zeros. None before the first commit."""
        if self.commit_of("HEAD") is None:
            return None
        listing = self.ask("diff-index", "--cached", "--raw", "-z", "--no-renames", "HEAD", *_literally(paths))
        return {path: old for _, old, _, path, _ in _RAW_CHANGE.findall(listing)}

    def untracked(self, paths: Sequence[str]) -> list[str]:
        """Without the ignored files. A nested repository is named with a closing slash."""
        return self.ask("ls-files", "-z", "--others", "--exclude-standard", *_literally(paths)).split("\0")[:-1]

    def ignored_paths(self) -> list[str]:
        """The paths that git ignores. A folder's path ends in a slash."""
        listing = self.ask("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = listing.split("\0")[:-1]
        holders = {os.path.dirname(path.rstrip("/")) + "/" for path in paths}  # Not ignored themselves.
        return [path for path in paths if path not in holders]

    def added_by(self, commit: str) -> list[str]:
        """The paths that a commit has and the index lacks."""
        options = ("--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D")
        return self.ask("diff-index", *options, commit, "--").split("\0")[:-1]

    def changes(self, commits: Iterable[str]) -> dict[str, dict[str, str]]:
        """The new blob of each path that each changes. A line is a commit, perhaps with the parent to compare with."""
        listing = self.ask("diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", lines=commits)
        found: dict[str, dict[str, str]] = {}
        blobs: dict[str, str] = {}
        for mode, _, new, path, commit in _RAW_CHANGE.findall(listing):
            if commit:
                blobs = found.setdefault(commit, {})
            elif mode != _SUBMODULE_MODE:
                blobs[path] = new
        return found

    def digests(self, names: Iterable[str]) -> dict[str, set[bytes]]:
        """The SHA-256 that each blob has as a file, with either line ending. A name is an id, or `COMMIT:PATH`."""
        names = list(names)
        if wanted := [name for name in names if name not in self._digests and "\n" not in name]:
            output, at = self._ask(("cat-file", "--batch"), "".join(f"{name}\n" for name in wanted)), 0
            for name in wanted:
                end = output.index(b"\n", at)
                size, at = output[at:end].rpartition(b" ")[2], end + 1
                self._digests[name] = set()
                if size.isdigit():
                    content = output[at : at + int(size)]
                    at += len(content) + 1
                    forms = (content, content.replace(b"\n", b"\r\n"))
                    self._digests[name] = {sha256(each).digest() for each in forms}
        return {name: self._digests.get(name, set()) for name in names}

    def _ask(self, arguments: tuple[str, ...], given: str = "", good_codes: tuple[int, ...] = (0,)) -> bytes:
        if (arguments, given) not in self._answers:
            output = None
            if time.monotonic() < self._deadline:
                output = self._run(*arguments, given=os.fsencode(given), good_codes=good_codes)
            if output is None:
                why = "did not answer in time" if time.monotonic() >= self._deadline else "could not read it"
                raise CannotTell(f"{self.root} is a repository, and git {why}")
            self._answers[arguments, given] = output
        return self._answers[arguments, given]


def _literally(paths: Sequence[str]) -> list[str]:
    """Git compares each path with each pathspec, so many of them are slower than their common folder."""
    paths = [os.path.commonpath(paths)] if len(paths) > 64 else paths
    return ["--"] if "" in paths else ["--", *(f":(literal){path}" for path in paths)]
