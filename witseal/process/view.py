"""The files as a run sees them: the machine's own, with mounts that hide some and make others read-only.

A mount point cannot be renamed or removed, so each folder and link on the way to a guarded path is made one.
That holds only while nothing inside can make a mount namespace of its own, which the seccomp filter sees to.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile

from msgspec import Struct

from witseal.process import namespaces, tripwires
from witseal.process.namespaces import attach, copy_mounts, new_mount

OWN_FOLDER = "/dev/witseal"

_EMPTY_FILE = f"{OWN_FOLDER}/empty"
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
_MAX_LINKS, _MAX_WIRES_IN_A_FOLDER = 40, 64
# Where two apply to one path, the later one wins.
_PRIVATE, _PINNED, _WRITABLE, _READ_ONLY, _HIDDEN = range(5)


class View(Struct, frozen=True):
    """Paths are absolute. Of two that hold a file, the longer one decides."""

    writable: tuple[str, ...]  # With `/` among them, all is writable that is not named below.
    read_only: tuple[str, ...]
    hidden: tuple[str, ...]  # What they hold seems to be missing.
    private: tuple[str, ...]  # They start empty, and end with the run.


class Mounts:
    """Makes a view in this process's own mount namespace, and keeps it. Raises OSError."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._covers: dict[str, int] = {}  # The device of what hides each path.
        self.tripwires = tripwires.Tripwires()

    def make(self) -> None:
        """`/dev` stays writable until `seal`, so that the caller can add to OWN_FOLDER."""
        view = self._view
        kinds = {_PRIVATE: view.private, _WRITABLE: view.writable, _READ_ONLY: view.read_only, _HIDDEN: view.hidden}
        is_link = cache(os.path.islink)  # The paths share most of their folders.
        ways = {path: list(steps_to(path, is_link)) for paths in kinds.values() for path in paths}
        steps = {step: _PINNED for path in (*view.read_only, *view.hidden) for step in ways[path]}
        steps |= {ways[path][-1]: kind for kind, paths in kinds.items() for path in paths}
        steps = {path: kind for path, kind in sorted(steps.items()) if path != "/" and os.path.lexists(path)}
        copies = {path: copy_mounts(path) for path, kind in steps.items() if kind in (_WRITABLE, _READ_ONLY)}
        links = {path: os.readlink(path) for path in steps if is_link(path)}
        names = {path: _names_in(path) for path, kind in steps.items() if kind == _HIDDEN and os.path.isdir(path)}
        if "/" not in view.writable:
            namespaces.make_read_only("/", with_those_below=True)
        _replace_devices()
        for path, kind in steps.items():
            if kind == _PRIVATE:
                attach(new_mount("tmpfs", mode="1777"), path)
            elif kind == _PINNED:
                _pin(path, links.get(path))
            elif kind != _HIDDEN:
                make_room(path, copies[path])
                attach(copies[path], path, read_only=kind == _READ_ONLY)
            elif os.path.isdir(path):
                self._hide(path)
            elif os.path.exists(path):
                attach(copy_mounts(self.tripwires.lay(path)), path, read_only=True)
        for path in self._covers:
            for inside in (f"{path}/{name}" for name in names.get(path, ())):
                if not os.path.lexists(inside):  # Else a rule has opened it.
                    self.tripwires.lay(inside, inside)
            namespaces.make_read_only(path)

    def seal(self) -> None:
        namespaces.make_read_only("/dev")

    def mend(self) -> None:
        """A file that is replaced from outside, as an editor does it, loses its mount. So does one that is new."""
        for path in _present(self._view.read_only):
            with suppress(FileNotFoundError):
                if not _is_read_only(path):
                    attach(copy_mounts(path), path, read_only=True)
        for path in _present(self._view.hidden):
            with suppress(FileNotFoundError):
                if os.stat(path).st_dev not in self._covers.values():
                    self._hide(path)
                    namespaces.make_read_only(path)

    def _hide(self, path: str) -> None:
        if os.path.isdir(path):
            attach(new_mount("tmpfs", mode="700"), path)
        else:
            attach(copy_mounts(_EMPTY_FILE), path, read_only=True)
        self._covers[path] = os.stat(path).st_dev


def steps_to(path: str, is_link: Callable[[str], bool], read_link: Callable[[str], str] = os.readlink) -> Iterator[str]:
    """Each folder and link that the kernel passes on its way along a path, and the end of it."""
    at, rest, links = "/", path.split("/"), 0
    while rest and links < _MAX_LINKS:
        step = os.path.normpath(os.path.join(at, rest.pop(0)))
        yield step
        if is_link(step):
            target, links = read_link(step), links + 1
            at, rest = "/" if target.startswith("/") else at, [*target.split("/"), *rest]
        else:
            at = step


def _present(paths: tuple[str, ...]) -> Iterator[str]:
    """The real paths of those that exist. No tripwire is followed, which would count as the agent's doing."""
    for path in paths:
        with suppress(OSError):  # A link was replaced meanwhile.
            *_, last = takewhile(tripwires.FOLDER.__ne__, steps_to(path, os.path.islink))
            if last != OWN_FOLDER and os.path.exists(last):
                yield last


def _pin(path: str, link_target: str | None) -> None:
    if link_target and not os.path.lexists(path):  # It was in a folder that is now private.
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(link_target, path)
    if os.path.lexists(path) and not _is_read_only(os.path.dirname(path)):
        attach(copy_mounts(path), path)


def _is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))[:_MAX_WIRES_IN_A_FOLDER]
    return []


def make_room(path: str, copy: int) -> None:
    """Make the mount point for a copy, where it lies in a folder that is now empty."""
    os.makedirs(path if stat.S_ISDIR(os.fstat(copy).st_mode) else os.path.dirname(path), exist_ok=True)
    if not os.path.lexists(path):
        os.mknod(path, 0o444)  # As bubblewrap makes it, by which a client knows that it may remove the file again.


def _replace_devices() -> None:
    """A disk holds every file, and another terminal holds what is typed there."""
    devices = {name: f"/dev/{name}" for name in _DEVICES}
    with suppress(OSError, StopIteration):  # Where `ttyname` will find our own terminal.
        devices["console"] = os.ttyname(next(filter(os.isatty, (0, 1, 2))))
    copies = {name: copy_mounts(path) for name, path in devices.items()}
    attach(new_mount("tmpfs", mode="755"), "/dev")
    for name, copy in copies.items():
        os.mknod(f"/dev/{name}", 0o600)
        attach(copy, f"/dev/{name}")
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"/dev/{name}")
    for folder in ("/dev/pts", "/dev/shm", OWN_FOLDER, tripwires.FOLDER):
        os.mkdir(folder, 0o755)
    attach(new_mount("devpts", ptmxmode="0666", mode="620"), "/dev/pts")
    attach(new_mount("tmpfs", mode="1777"), "/dev/shm")
    os.mknod(_EMPTY_FILE, 0o400)
