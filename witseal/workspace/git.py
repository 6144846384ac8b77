"""Read what git knows of a repository. Nothing is written to it, and nothing that it names is started.

An action has just had the run of the repository, so its hooks, filters, monitor and remotes are not trusted.
"""

import os
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha1, sha256

from witseal.process.spawn import find_executable
from witseal.workspace.git_index import GitIndex
from witseal.workspace.states import is_settled

# The inode of the folder of objects, and the names of the packs in it.
ObjectsStamp = tuple[int, frozenset[str]]

_SHORTEST_WAIT_SECONDS = 0.3
# With any of these attributes, a blob is not what the file holds.
_STORED_AS_IS = ":(attr:!filter !ident !working-tree-encoding)"
_NAMED_REFS = ("HEAD", "refs/heads/", "refs/tags/", "refs/stash")


class Repository:
    """Each method gives None or nothing if git cannot answer by the deadline."""

    def __init__(self, root: str, environment: Mapping[str, str], deadline: float) -> None:
        self.root, self._environment, self._deadline = root.rstrip("/"), environment, deadline

    def ignored(self) -> frozenset[str]:
        """The relative paths of ignored files and trees. Those of trees end in a slash."""
        output = self._run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") or b""
        paths = set(os.fsdecode(output).split("\0"))
        # Git also names a folder that merely holds nothing but ignored things, and then names those too.
        return frozenset(paths - {os.path.dirname(path.rstrip("/")) + "/" for path in paths} - {""})

    def index_bytes(self) -> int:
        return self._index_file.st_size if self._index_file else 0

    @cached_property
    def index(self) -> GitIndex:
        if self._index_file is None:  # Its time is read first, so that it is no later than that of what git reads.
            return GitIndex(b"", 0)
        listing = self._run("ls-files", "-z", "--stage", "--debug", "--", _STORED_AS_IS)
        return GitIndex(listing or b"", self._index_file.st_mtime_ns)

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes] | None:
        """The content of each of these blobs that the repository has, checked against its id."""
        if (output := self._run("cat-file", "--batch", given="".join(f"{blob}\n" for blob in blobs).encode())) is None:
            return None
        found, at = {}, 0
        while (end := output.find(b"\n", at)) > 0:
            blob, _, *size = output[at:end].decode(errors="replace").split()
            at = end + 1
            if size:
                content = output[at : at + int(size[0])]
                at += len(content) + 1
                if blob_id(content, len(blob)) == blob:
                    found[blob] = content
        return found

    def refs(self) -> dict[str, str] | None:
        """The commit of `HEAD`, and of each branch, tag and the stash."""
        if (output := self._run("show-ref", "--head", good_codes=(0, 1))) is None:  # 1 says that there is none.
            return None
        pairs = (line.partition(" ")[::2] for line in os.fsdecode(output).splitlines())
        return {name: commit for commit, name in pairs if name.startswith(_NAMED_REFS)}

    def refs_stamp(self) -> list[int] | None:
        """It differs whenever `refs` would. None if it is too new to tell."""
        own, common = self._folders
        branches = [folder for folder, _, _ in os.walk(f"{common}/refs/heads")]
        shared = (f"{common}/{name}" for name in ("packed-refs", "refs", "refs/tags", "reftable"))
        now, times = time.time_ns(), list(map(_change_time, (f"{own}/HEAD", *shared, *branches)))
        return times if is_settled(max(times), now) else None

    def objects_stamp(self) -> ObjectsStamp | None:
        objects = f"{self._folders[1]}/objects"
        try:
            packs = frozenset(name for name in os.listdir(f"{objects}/pack") if name.endswith(".pack"))
            return os.stat(objects).st_ino, packs
        except OSError:
            return None

    @cached_property
    def _index_file(self) -> os.stat_result | None:
        with suppress(OSError):
            return os.stat(f"{self._folders[0]}/index")
        return None

    @cached_property
    def _folders(self) -> tuple[str, str]:
        """Git's folder for this working tree, and the one that all working trees of the repository share."""
        own = f"{self.root}/.git"
        if pointer := _first_line(own):
            own = os.path.join(self.root, pointer.removeprefix("gitdir: "))
        return own, os.path.join(own, _first_line(f"{own}/commondir"))

    @cached_property
    def _program(self) -> str | None:
        folders = self._environment.get("PATH", os.defpath).split(":")
        outside = (each for each in folders if os.path.isabs(each) and not f"{each}/".startswith(f"{self.root}/"))
        return find_executable("git", "/", ":".join(outside))

    def _run(self, *arguments: str, given: bytes = b"", good_codes: tuple[int, ...] = (0,)) -> bytes | None:
        if self._program is None:
            return None
        environment = {name: value for name, value in self._environment.items() if not name.startswith("GIT_")}
        try:
            ended = subprocess.run(
                [self._program, "-c", "core.fsmonitor=false", "--no-replace-objects", "--work-tree=.", *arguments],
                cwd=self.root,
                env={**environment, "GIT_ALLOW_PROTOCOL": "", "GIT_CEILING_DIRECTORIES": os.path.dirname(self.root)},
                input=given,
                capture_output=True,
                timeout=max(self._deadline - time.monotonic(), _SHORTEST_WAIT_SECONDS),
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return ended.stdout if ended.returncode in good_codes else None


def blob_id(content: bytes, digits: int) -> str:
    """In a repository whose ids have so many hex digits."""
    digest = (sha1 if digits == 40 else sha256)(b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()


def as_checked_out(blob: bytes | None, size: int) -> bytes | None:
    """The bytes of a file of this size that git stored as this blob. Git may have dropped the CR of each CRLF."""
    if blob is None or len(blob) == size:
        return blob
    return blob.replace(b"\n", b"\r\n") if len(blob) + blob.count(b"\n") == size else None


def keeps_objects(earlier: ObjectsStamp | None, now: ObjectsStamp | None) -> bool:
    """False if the repository was replaced, or has collected its garbage."""
    if earlier is None or now is None or earlier[0] != now[0]:
        return False
    return earlier[1] <= now[1] if earlier[1] else not now[1]


def _change_time(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def _first_line(path: str) -> str:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return ""
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.readline(4096).rstrip(b"\r\n")).replace("\0", "")
    return ""
