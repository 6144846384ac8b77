"""What the launcher may ask. No request grants a waiting approval, changes a policy or returns stored content.

Text that comes from the operating system is sent as bytes, since it need not be UTF-8.
"""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec

from witseal.process.capture import Capture
from witseal.process.completion import Completion

if TYPE_CHECKING:  # A hook that cannot load the recorder still needs this module for its answer.
    from witseal.workspace.warm import Warm

MAX_REQUEST_BYTES = 80 * 2**20

# A marker is a locked file that stands for a running command. See store/running.py.
MarkerName = Annotated[str, msgspec.Meta(pattern=r"^\d{1,18}-\w{1,64}\Z")]
# A caller inside a run is not trusted, and a larger number in an event would make the chain INVALID.
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_Integer = Annotated[int, msgspec.Meta(gt=-(2**53), lt=2**53)]


class _Request(msgspec.Struct, frozen=True, kw_only=True, tag_field="verb"):
    words: list[bytes]  # The command line after `witseal`.
    environment: bytes  # Its entries, separated by NUL.
    cwd: bytes | None  # None if it no longer exists.
    started_resident: bool = False  # Then work must not be put off: a sandbox may end the resident with the caller.
    is_repeat: bool = False  # An earlier attempt may have been recorded, but its answer never arrived.

    def arguments(self) -> list[str]:
        return list(map(os.fsdecode, self.words))

    def variables(self) -> dict[str, str]:
        entries = (entry.partition("=") for entry in os.fsdecode(self.environment).split("\0"))
        return {name: value for name, _, value in entries if name}


class HookRequest(_Request, frozen=True, kw_only=True, tag="hook"):
    payload: bytes | None  # None if stdin is a terminal.
    seconds: int  # The deadline.
    run_id: str = ""  # The same in every attempt of one run of the hook.


class BeginRequest(_Request, frozen=True, kw_only=True, tag="begin"):
    """Judge and record the command of a `witseal exec`."""

    stdout_is_terminal: bool
    can_ask: bool
    marker: MarkerName | None = None  # Of an earlier attempt, which may have recorded the intent.


class Output(msgspec.Struct, frozen=True):
    total_bytes: _Count
    head: bytes
    tail: bytes
    hash_if_cut: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")] | None

    def __post_init__(self) -> None:
        missing = self.total_bytes - len(self.head) - len(self.tail)
        if missing < 0 or (missing > 0) != (self.hash_if_cut is not None):
            raise ValueError("the size of an output does not fit its ends and its hash")

    def capture(self) -> Capture:
        return Capture.from_ends(self.total_bytes, self.head, self.tail, self.hash_if_cut)


class _Process(msgspec.Struct, forbid_unknown_fields=True):
    pid: _Count
    argv: list[str]


class _Endpoint(msgspec.Struct, forbid_unknown_fields=True):
    role: str
    protocol: str
    address: str
    port: _Count


class _Sampled(msgspec.Struct, forbid_unknown_fields=True):
    """What process/sampling.py saw. It goes into the record as it is."""

    processes: list[_Process]
    endpoints: list[_Endpoint]
    samples: _Count
    overflowed: bool


class Ending(msgspec.Struct, frozen=True):
    """The fields of a process.completion.Completion."""

    exit_code: _Integer | None
    signal: _Integer | None
    timed_out: bool
    spawn_error: bytes | None
    error: bytes | None
    stdout: Output
    stderr: Output
    streams_merged: bool
    later_output_unrecorded: bool
    sampled: str | None  # As JSON.

    def __post_init__(self) -> None:
        try:
            msgspec.convert(None if self.sampled is None else json.loads(self.sampled), _Sampled | None)
        except RecursionError:
            raise ValueError("what was sampled is nested too deeply") from None

    @classmethod
    def of(cls, done: Completion) -> "Ending":
        stdout, stderr = (
            Output(each.total_bytes, each.head, each.tail, each.hash_if_cut()) for each in (done.stdout, done.stderr)
        )
        spawn_error, error = (None if text is None else os.fsencode(text) for text in (done.spawn_error, done.error))
        return cls(
            *(done.exit_code, done.signal, done.timed_out, spawn_error, error, stdout, stderr),
            *(done.streams_merged, done.later_output_unrecorded, json.dumps(done.sampled) if done.sampled else None),
        )

    def completion(self) -> Completion:
        completion = Completion(self.exit_code)
        completion.signal, completion.timed_out = self.signal, self.timed_out
        completion.spawn_error = None if self.spawn_error is None else os.fsdecode(self.spawn_error)
        completion.error = None if self.error is None else os.fsdecode(self.error)
        completion.stdout, completion.stderr = self.stdout.capture(), self.stderr.capture()
        completion.streams_merged = self.streams_merged
        completion.later_output_unrecorded = self.later_output_unrecorded
        completion.sampled = None if self.sampled is None else json.loads(self.sampled)
        return completion


class FinishRequest(_Request, frozen=True, kw_only=True, tag="finish"):
    """Record how that command ended. Any resident can, since the ticket holds all that `begin` worked out."""

    marker: MarkerName
    ticket: bytes
    ending: Ending


class ServeRequest(_Request, frozen=True, kw_only=True, tag="serve"):
    """Run a whole command on the caller's streams. Only the recorder of a run takes it."""


class SdkRequest(_Request, frozen=True, kw_only=True, tag="sdk"):
    """Serve the SDK on this connection (sdk/remote.py). Only the recorder of a run takes it."""


Request = HookRequest | BeginRequest | FinishRequest
R = TypeVar("R", bound=Request)

parse_request: Callable[[bytes | bytearray], Request] = msgspec.msgpack.Decoder(Request).decode


def to_request(fields: dict[str, object], kind: type[R]) -> R:
    return msgspec.convert(fields, kind)


class NotForResident(BaseException):
    """The caller must serve this request in its own process. Nothing has been recorded."""


class Host(msgspec.Struct, frozen=True):
    """The process that serves a request: a resident, or else the caller itself."""

    resident_of: str | None = None  # The one data directory that it serves.
    share_marker: Callable[[str, int], None] | None = None  # Gives the caller a marker, by name and descriptor.
    warm: "Warm | None" = None  # What a resident keeps open between actions.

    def require_serves(self, data_dir: str) -> None:
        """Raises NotForResident. The caller has shown its right to this host's data directory, and to no other."""
        if self.resident_of is None or self.resident_of == data_dir:
            return
        if os.path.realpath(self.resident_of) != os.path.realpath(data_dir):
            raise NotForResident
