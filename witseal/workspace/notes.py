"""What is kept on disk between the two looks of an action, and from one action to the next. All is encrypted.

The process that records an outcome need not be the one that recorded the intent, so the note waits in
`snapshots/open/`. The latest snapshot of each tree is in `snapshots/trees/`, which only saves time.
"""

import marshal
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from witseal.store import files
from witseal.store.layout import DataDir
from witseal.workspace.content_store import ContentStore
from witseal.workspace.scope import Scope
from witseal.workspace.snapshot import Snapshot
from witseal.workspace.stated_edits import StatedEdit
from witseal.workspace.states import Held, State

_FORMAT = b"1"


@dataclass
class Note:
    """How things stood before an action."""

    scope: Scope
    trees: list[Snapshot] = field(default_factory=list)
    files: dict[str, State | None] = field(default_factory=dict)  # Named, and in no tree. None if absent.
    missing_folders: list[str] = field(default_factory=list)  # Above the absent ones.
    unnoted: list[str] = field(default_factory=list)  # Named folders that hold too much.
    planned: bytes = b""  # The changes of an action that knows them in advance (planned.py).
    settled: list[bytes] = field(default_factory=list)  # For the list of changes of an undo.
    withheld: list[str] = field(default_factory=list)  # Files that must get no diff.
    stated: dict[str, StatedEdit] = field(default_factory=dict)  # What a client's edit tool says it will do.
    is_late: bool = False  # Nothing held the action back any more, so it may have begun.

    def saved_digests(self) -> set[bytes]:
        in_trees = (state for tree in self.trees for each in tree.folders.values() for state in each.states().values())
        return {state.digest for state in (*in_trees, *self.files.values()) if state and state.held == Held.SAVED}


def open_folder(data_dir: DataDir) -> str:
    return f"{data_dir.snapshots()}/open"


def trees_folder(data_dir: DataDir) -> str:
    return f"{data_dir.snapshots()}/trees"


def has_note(data_dir: DataDir, intent_id: str) -> bool:
    return bool(intent_id) and os.access(f"{open_folder(data_dir)}/{intent_id}", os.F_OK)


def forget_note(data_dir: DataDir, intent_id: str) -> None:
    """Its file serves the next note, since renaming it costs a fraction of making one."""
    with suppress(OSError):
        os.rename(f"{open_folder(data_dir)}/{intent_id}", _spare_path(data_dir))


def _spare_path(data_dir: DataDir) -> str:
    return f"{data_dir.snapshots()}/spare"


class Notes:
    """Writing raises OSError. What is missing or torn is read as None."""

    def __init__(self, data_dir: DataDir, store: ContentStore) -> None:
        self._data_dir, self._store = data_dir, store

    def write_note(self, intent_id: str, note: Note) -> None:
        trees = [tree.as_builtins() for tree in note.trees]
        states = {path: state and tuple(map(_plain, state)) for path, state in note.files.items()}
        fields = vars(note) | {"scope": vars(note.scope), "trees": trees, "files": states}
        path = f"{open_folder(self._data_dir)}/{intent_id}"
        sealed, draft = self._sealed(path, fields), f"{path}-{os.urandom(4).hex()}"
        with suppress(FileNotFoundError):
            os.rename(_spare_path(self._data_dir), draft)
        fd = files.open_private(draft, os.O_WRONLY)
        try:
            files.write_at(fd, sealed, 0)
            os.ftruncate(fd, len(sealed))
            os.rename(draft, path)
        except OSError:
            os.unlink(draft)
            raise
        finally:
            os.close(fd)

    def read_note(self, intent_id: str) -> Note | None:
        if (fields := self._read(f"{open_folder(self._data_dir)}/{intent_id}")) is None:
            return None
        trees = list(map(Snapshot.from_builtins, fields["trees"]))
        states = {path: state and State(*state) for path, state in fields["files"].items()}
        return replace(Note(**fields), scope=Scope(**fields["scope"]), trees=trees, files=states)

    def write_tree(self, snapshot: Snapshot, *, enters_skipped: bool) -> None:
        path = self._tree_path(snapshot.root, enters_skipped)
        files.write_whole(path, self._sealed(path, snapshot.as_builtins()), durable=False)

    def read_tree(self, root: str, *, enters_skipped: bool) -> Snapshot | None:
        fields = self._read(self._tree_path(root, enters_skipped))
        return None if fields is None else Snapshot.from_builtins(fields)

    def _tree_path(self, root: str, enters_skipped: bool) -> str:
        name = self._store.address_of(os.fsencode(root) + bytes([0, enters_skipped]))
        return f"{trees_folder(self._data_dir)}/{name.hex()}"

    def _sealed(self, path: str, fields: dict[str, Any]) -> bytes:
        return self._store.seal(marshal.dumps(fields), _purpose(path))

    def _read(self, path: str) -> dict[str, Any] | None:
        with suppress(OSError, EOFError, ValueError):  # The last two if another version of Python wrote it.
            if packed := self._store.unseal(files.read_if_present(path) or b"", _purpose(path)):
                return dict(marshal.loads(packed))
        return None


def _purpose(path: str) -> bytes:
    return _FORMAT + os.fsencode(os.path.basename(path))


def _plain(value: object) -> object:
    return int(value) if isinstance(value, Held) else value
