"""Find transcripts, tell whose each is by its content, and put a session's files together."""

import heapq
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from msgspec import structs

from witseal.clients.connect.user import User
from witseal.clients.transcripts import CLIENT_NAMES
from witseal.clients.transcripts.claude_code import ClaudeCodeReader
from witseal.clients.transcripts.cline import ClineReader
from witseal.clients.transcripts.codex import CodexReader
from witseal.clients.transcripts.copilot import CopilotReader
from witseal.clients.transcripts.droid import DroidReader
from witseal.clients.transcripts.gemini import GeminiReader
from witseal.clients.transcripts.items import Item
from witseal.clients.transcripts.opencode import OpenCodeReader
from witseal.clients.transcripts.qwen import QwenReader
from witseal.clients.transcripts.reader import Reader, Transcript, time_in
from witseal.clients.transcripts.rows import MAX_ROW_BYTES, Row, Skipped, read_opening_rows
from witseal.errors import InputError
from witseal.known_clients import CLIENTS
from witseal.recorder.workspace_secrets import read_start
from witseal.store.imports import short_hash

_READERS: tuple[type[Reader], ...] = (
    *(QwenReader, DroidReader, ClineReader, OpenCodeReader),  # First, since Claude Code's rows look much like Qwen's.
    *(ClaudeCodeReader, CodexReader, CopilotReader, GeminiReader),
)
_NAME = re.compile(r"(?:(?:\.jsonl|(?<!\.meta)\.json)(?:\.gz|\.zst)?|\.db)$")
_SIGNS_OF_A_SESSION = re.compile(rb'"(?:sessionId|session_meta|projectHash|messages)"')
_AS_WRITTEN = "it must be as the client wrote it, in UTF-8, and most clients write one JSON object a line"
_SKIPPED_FOLDERS = ("node_modules", ".git", "tool-results", "tool-outputs", "tool-output", "snapshot")


@dataclass
class Session:
    """A session's own file, and then those of its subagents."""

    files: list[Transcript] = field(default_factory=list)

    @property
    def client(self) -> str:
        return self.files[0].reader.client

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def state(self) -> str:
        """It differs once any of its files has changed."""
        return short_hash(repr([(file.path, file.size, file.changed_ns) for file in self.files]))

    def items(self, skipped: Skipped, advance: Callable[[int], None] | None = None) -> Iterator[Item]:
        """In the order of time. A file is opened only once its time has come, since there may be hundreds."""
        subagents = {file.scene.subagent for file in self.files}

        def read(file: Transcript) -> Iterator[Item]:
            reader = file.reader(file.path, skipped, file.scene, file.started)
            reader.subagents_with_files = subagents
            yield from reader.items(reader.rows(advance))

        order = count()  # It settles a tie, so that items are never compared.
        heap: list[tuple[int, int, Item | None, Iterator[Item]]]
        heap = sorted((file.started, next(order), None, read(file)) for file in self.files)
        while heap:
            _, _, item, rest = heapq.heappop(heap)
            if item:
                yield item
            if not heap:
                yield from rest
            elif following := next(rest, None):
                heapq.heappush(heap, (following.at, next(order), following, rest))


def usual_folders(user: User, clients: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(user.expand(folder) for client in clients for folder in CLIENTS[client].transcripts))


def find_sessions(
    user: User, clients: Sequence[str], given: str | None, since: int, skipped: Skipped, *, opens_older: bool = True
) -> list[Session]:
    """Oldest first, so that a row is imported with the session that it began in, and not a fork. Raises InputError."""
    folders = usual_folders(user, clients) if given is None else _folders_in(given, clients)
    paths = (path for folder in folders for path in _files_in(folder, skipped))
    paths = (path for path in paths if opens_older or _changed_at(path) >= since)
    is_one_file = given is not None and os.path.isfile(given)
    named = [os.path.realpath(given)] if given and is_one_file else []
    listed = dict.fromkeys([*named, *map(os.path.realpath, paths)])
    found = {path: _transcripts_in(path, skipped) for path in listed}
    if given and is_one_file:
        _require_transcript(given, next(iter(found[named[0]]), None), clients, skipped)
    wanted = sorted(
        (file for files in found.values() for file in files if file.reader.client in clients),
        key=lambda file: (file.started, file.changed_ns, file.path),
    )
    skipped.other_files += sum(
        not files and path.endswith(".jsonl") and path not in skipped.unreadable_files for path, files in found.items()
    )
    sessions = _with_subagents(wanted)
    return [each for each in sessions if max(file.changed_ns for file in each.files) // 10**6 >= since]


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime * 1000
    except OSError:
        return 0


def _folders_in(given: str, clients: Sequence[str]) -> list[str]:
    """For a file, the folder of its subagents. For someone's home folder, only where the clients keep transcripts."""
    if not os.path.exists(given):
        raise InputError(f"--from names {given!r}, which does not exist")
    if os.path.isfile(given):
        return [os.path.join(os.path.dirname(given), _NAME.sub("", os.path.basename(given)), "subagents")]
    if not os.path.isdir(given):
        raise InputError(f"--from names {given!r}, which is neither a file nor a folder")
    as_home = User(os.path.abspath(given), None, {})
    return usual_folders(as_home, clients) if any(map(os.path.isdir, usual_folders(as_home, CLIENT_NAMES))) else [given]


def _files_in(folder: str, skipped: Skipped) -> Iterator[str]:
    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            skipped.unreadable_files[error.filename] = error.strerror or str(error)

    for parent, folders, names in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS)
        paths = (os.path.join(parent, name) for name in sorted(names) if _NAME.search(name) and name[:2] != "._")
        yield from filter(_may_be_transcript, paths)


def _may_be_transcript(path: str) -> bool:
    """Other JSON files lie in the same folders, and may be large. Opening a pipe would wait for ever."""
    if path.endswith(".json"):
        return _SIGNS_OF_A_SESSION.search(read_start(path, 4096) or b"") is not None
    return os.path.isfile(path)


def _transcripts_in(path: str, skipped: Skipped) -> list[Transcript]:
    for reader in _READERS:
        if (several := reader.transcripts_in(path, skipped)) is not None:
            return several
    found = None if path.endswith(".db") else _recognise(path, skipped)
    return [found] if found else []


def _recognise(path: str, skipped: Skipped) -> Transcript | None:
    trial, started = Skipped(), None
    try:
        status = os.stat(path)
    except OSError:
        return None  # Its client has just cleaned it up.
    rows = read_opening_rows(path, trial)
    for row in rows:
        started = started or _time_of(row)
        for reader in _READERS:
            if scene := reader.scene_in(row, path):
                started = started or _time_of(next(rows, {}))  # A header may have none.
                at = started or max(status.st_mtime_ns // 10**6, 0)
                return Transcript(path, reader, scene, at, status.st_size, status.st_mtime_ns)
    skipped.unreadable_files |= trial.unreadable_files
    skipped.oversized_rows += trial.oversized_rows
    return None


def _time_of(row: Row) -> int | None:
    return time_in(row.get("timestamp") or row.get("startTime") or row.get("ts"))


def _require_transcript(given: str, found: Transcript | None, clients: Sequence[str], skipped: Skipped) -> None:
    if found is None and (why := skipped.unreadable_files.get(os.path.realpath(given))):
        raise InputError(f"cannot read {given}: {why}")
    if found is None:
        *others, last = (CLIENTS[name].title for name in CLIENT_NAMES)
        why = f"the limit of a row is {MAX_ROW_BYTES >> 20} MiB" if skipped.oversized_rows else _AS_WRITTEN
        raise InputError(f"{given} holds no session of {', '.join(others)} or {last}; {why}")
    if found.reader.client not in clients:
        raise InputError(f"{given} is a transcript of {found.reader.client}, not of {clients[0]}")


def _with_subagents(files: list[Transcript]) -> list[Session]:
    """Two files of one session, such as a copy in an archive, stay apart. The second adds what the first lacks."""
    sessions: list[Session] = []
    by_name: dict[tuple[str, str | None], Session] = {}
    for file in sorted(files, key=lambda file: file.scene.subagent is not None):
        client, scene = file.reader.client, file.scene
        session = by_name.get((client, scene.session)) if scene.subagent else None
        if session is None or any(each.scene.subagent == scene.subagent for each in session.files):
            sessions.append(session := Session())
        elif scene.session != session.files[0].scene.session:  # Codex once named only the subagent that started it.
            file = replace(file, scene=structs.replace(scene, session=session.files[0].scene.session))
        session.files.append(file)
        by_name.setdefault((client, scene.session), session)
        by_name.setdefault((client, scene.subagent or scene.session), session)
    return sorted(sessions, key=lambda session: session.files[0].started)
