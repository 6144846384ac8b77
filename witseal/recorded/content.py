"""What a blob holds, as typed values: output, a tool's arguments, effects, a prompt, a reply or a message."""

import posixpath

from msgspec import Struct
from msgspec.structs import replace

from witseal.errors import MalformedError
from witseal.evidence.typed.actions import DecisionOutcome, Excerpts, Part, RiskClass
from witseal.evidence.typed.events import ActionEvent, V01ActionEvent
from witseal.evidence.typed.shapes import Count, NeverNull, Shape, to_shape

_NOT_TEXT = ("salt", "schema_version")


class FileState(Struct, frozen=True):
    mode: str
    sha256: str | None
    type: str = "file"
    size: Count | None = None


class FileChange(Struct, frozen=True):
    path: str
    change: str
    sensitive: bool
    before: FileState | None
    after: FileState | None
    diff: str | None = None  # The hunks of a unified diff, redacted, without the lines that name the file.
    no_diff: str | None = None  # Why there is none, though the content differs.
    unsaved: str | None = None  # Why its earlier content cannot be brought back.


class FolderChange(Struct, frozen=True):
    path: str
    change: str
    unsaved: str | None = None  # Why what it held cannot be brought back.


class MovedRef(Struct, frozen=True):
    """`HEAD`, a branch, a tag or the stash, with the commits that it named. None where it did not exist."""

    name: str
    before: str | None
    after: str | None


class IgnoredTree(Struct, frozen=True):
    path: str
    created: Count
    changed: Count
    deleted: Count


class Process(Struct, frozen=True):
    argv: tuple[str, ...]


class Endpoint(Struct, frozen=True):
    role: str
    protocol: str
    address: str
    port: Count


class Effects(Struct, frozen=True):
    """Paths are relative to `workspace`, or absolute outside it. What nothing sampled is None."""

    workspace: str | None
    files: tuple[FileChange, ...]
    ignored: tuple[IgnoredTree, ...]
    processes: tuple[Process, ...] | None
    endpoints: tuple[Endpoint, ...] | None
    overlapping: tuple[str, ...]
    limits: tuple[str, ...]
    folders: tuple[FolderChange, ...] = ()
    refs: tuple[MovedRef, ...] = ()

    @property
    def file_paths(self) -> list[str]:
        """The absolute paths of the files that were changed."""
        return [posixpath.join(self.workspace or "", each.path) for each in self.files]

    @property
    def tree_paths(self) -> list[str]:
        """The absolute paths of the ignored trees in which something was changed."""
        return [posixpath.join(self.workspace or "", each.path) for each in self.ignored]


class ClaimOrigin(Shape, frozen=True, kw_only=True):
    agent: str


class RecordedClaim(Shape, frozen=True, kw_only=True):
    """One claim of a checked reply. `text` is `reply[start:end]`."""

    verdict: str
    text: str
    start: int
    end: int
    reason: str
    field: str | None
    found: str | None
    receipt: str | None
    stale: bool
    self_reported: bool
    confidence_percent: Count | None
    origin: NeverNull[ClaimOrigin] = None


class Started(Struct, frozen=True, kw_only=True):
    """A program that started within a run. Where its parent started it several times, this is the first."""

    at: str
    argv: tuple[str, ...]
    executable: str
    cwd: str
    pid: Count
    parent_pid: Count | None  # That of the nearest start above it. It is `pid` where one program became another.
    risk_class: RiskClass
    parts: tuple[Part, ...]
    decision: DecisionOutcome  # What the packs say of it alone.
    rule_id: str | None
    let_through_as: str | None  # Why they had no say: `action`, `step`, `housekeeping` or `witseal`.
    times: Count = 1


class Attempt(Struct, frozen=True, omit_defaults=True):
    """A name that was looked up within a run, or something that was out of its reach."""

    kind: str  # `lookup`, `unix`, `datagram`, `hidden`, `write`, `signal`, `trace` or `call`.
    target: str
    program: NeverNull[str] = None  # The file of the program that tried, where that is known.


class Content(Struct, frozen=True, kw_only=True):
    """Which fields a blob has depends on its event. `truncated` says that the arguments were cut."""

    texts: dict[str, str]  # Every text by its key, also under keys that this release does not know.
    stdout: NeverNull[Excerpts] = None
    stderr: NeverNull[Excerpts] = None
    arguments: NeverNull[str] = None
    truncated: bool = False
    effects: NeverNull[Effects] = None
    prompt: NeverNull[str] = None
    reply: NeverNull[str] = None
    claims: tuple[RecordedClaim, ...] = ()
    message: str | None = None
    started: tuple[Started, ...] = ()
    attempts: tuple[Attempt, ...] = ()

    @property
    def streams(self) -> dict[str, Excerpts]:
        return {name: stream for name, stream in (("stdout", self.stdout), ("stderr", self.stderr)) if stream}


def read_content(blob: object) -> Content | None:
    """Type a blob whose hash has been checked. None, for a blob that is absent, stays None. Raises MalformedError."""
    if blob is None:
        return None
    if not isinstance(blob, dict):
        raise MalformedError("the recorded content is malformed: it is not a JSON object")
    content = to_shape(blob | {"texts": {}}, Content, "the recorded content")
    if content.claims:  # Read again, since only a Shape at the top keeps the keys that it does not know.
        content = replace(content, claims=to_shape(blob["claims"], tuple[RecordedClaim, ...], "a recorded claim"))
    if content.started:
        content.texts["started"] = "\n".join(" ".join(each.argv) for each in content.started)
    streams = content.streams
    for name, value in blob.items():
        if name in streams and streams[name].head:
            content.texts[name] = streams[name].text
        elif isinstance(value, str) and name not in _NOT_TEXT:
            content.texts[name] = value
    return content


def inline_content(event: ActionEvent) -> Content | None:
    """Output that is in the event itself and not in a blob, as in v0.1. Raises MalformedError."""
    if not isinstance(event, V01ActionEvent):
        return None
    result = event.original["execution_result"] or {}
    streams = {
        name: {"tail": None, "truncated": False, **stream, "head": stream.get("head") or ""}
        for name, stream in result.items()
        if name in ("stdout", "stderr")
    }
    return read_content(streams)
