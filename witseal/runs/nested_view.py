"""The files as a sandbox inside a run sees them. Whoever asks for it is not trusted, so two rules hold:

1. No mount of the run is removed. The new root is put on top of them, so each guarded path stays a mount point.
2. A file of the run is at its own path, or is absent. So the limits on that path hold, and the recorder sees that file.
"""

import errno
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from witseal.errors import InputError
from witseal.paths import within
from witseal.process import namespaces
from witseal.process.namespaces import attach, copy_mounts, copy_open, new_mount
from witseal.process.view import make_room
from witseal.runs.bwrap_options import Step
from witseal.runs.bwrap_stand_in import LOCK


class Placed(NamedTuple):
    path: str
    fd: int
    is_scratch: bool  # It is new, and holds none of the run's files.


class _Source(NamedTuple):
    copy: int
    own_path: str | None = None  # None for one that only covers its target.


class NestedView:
    """For a process with a mount namespace of its own. Raises OSError or InputError."""

    def __init__(self) -> None:
        self._descriptors = os.open("/proc/self/fd", os.O_PATH)
        self._placed: list[Placed] = []

    def enter(self, steps: Sequence[Step]) -> list[Placed]:
        """Returns its mounts."""
        sources = [self._source(step) for step in steps]  # While the run's own view can still be reached.
        self._place(new_mount("tmpfs", mode="755"), "/", is_scratch=True)
        for step, source in zip(steps, sources, strict=True):
            try:
                self._take(step, source)
            except OSError as error:
                # What is missing from a read-only folder cannot be made there, and needs no cover.
                if error.errno != errno.EROFS or (source and source.own_path):
                    raise OSError(error.errno, f"{step.option} {step.target}: {error.strerror}") from None
        for path, fd, _ in self._placed:  # A socket that was given stays a mount of its own. See connections.py.
            with suppress(FileNotFoundError):
                if stat.S_ISSOCK((status := os.fstat(fd)).st_mode) and os.path.samestat(status, os.lstat(path)):
                    attach(copy_mounts(path), path)
        if os.path.exists(LOCK):  # Or a command could have the recorder, or another sandbox, act for it.
            attach(copy_mounts(LOCK), LOCK, read_only=True)
        shown = [each.path for each in self._placed if not each.is_scratch]
        return [
            each._replace(is_scratch=each.is_scratch and not any(within(path, each.path) for path in shown))
            if each.path != "/"
            else each._replace(is_scratch=False)
            for each in self._placed
        ]

    def _source(self, step: Step) -> _Source | None:
        if step.option == "--dev":
            return _Source(copy_mounts("/dev"), "/dev")
        if step.option == "--ro-bind-data":
            return _Source(_file_with(int(step.source), 0o600 if step.mode is None else step.mode))
        if "bind" not in step.option:
            return None
        is_descriptor = step.option.endswith("-fd")
        try:
            fd = os.open(os.readlink(f"/proc/self/fd/{step.source}") if is_descriptor else step.source, os.O_PATH)
        except FileNotFoundError:
            if step.option.endswith("-try"):
                return None
            raise InputError(f"Can't find source path {step.source}: No such file or directory") from None
        if is_descriptor:
            if not os.path.sameopenfile(fd, int(step.source)):
                raise InputError(f"the source of {step.target} has been replaced")
            os.close(int(step.source))
        if (path := self._path_of(fd)) == os.path.realpath(step.target):
            return _Source(copy_open(fd), path)
        if path == os.devnull:
            return _Source(copy_mounts(os.devnull))
        if step.option.startswith("--ro-") and os.path.isdir(path) and not os.listdir(path):
            return _Source(new_mount("tmpfs", mode="755"))
        raise InputError(f"inside `witseal run`, {step.source} can only be mounted at its own path")

    def _take(self, step: Step, source: _Source | None) -> None:
        option, target, mode = step.option, os.path.join("/", step.target), 0o755 if step.mode is None else step.mode
        if source and source.own_path:
            self._place(source.copy, source.own_path, read_only=option.startswith("--ro-"))
            if not os.path.lexists(target):  # It is a link, as /bin often is.
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.symlink(source.own_path, target)
            if option == "--dev":
                _renew_devices()
        elif source:
            self._place(source.copy, os.path.realpath(target), read_only=True, is_scratch=True)
        elif option == "--tmpfs":
            self._place(new_mount("tmpfs", mode=f"{mode:o}"), os.path.realpath(target), is_scratch=True)
        elif option == "--proc":
            self._place(new_mount("proc"), os.path.realpath(target), is_scratch=True)
            namespaces.guard_kernel_settings(self._placed[-1].fd)
        elif option == "--remount-ro" and os.path.lexists(target):
            namespaces.make_read_only(target)
        elif option == "--dir":
            os.makedirs(target, mode, exist_ok=True)
        elif option == "--symlink":
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with suppress(FileExistsError):
                os.symlink(step.source, target)

    def _place(self, copy: int, path: str, *, read_only: bool = False, is_scratch: bool = False) -> None:
        make_room(path, copy)
        target, kept = os.open(path, os.O_PATH), os.dup(copy)
        if self._path_of(target) != path:
            raise InputError(f"{path} leads somewhere else in the sandbox than in the run")
        attach(copy, target, read_only=read_only)
        os.close(target)
        if path == "/":
            os.fchdir(kept)
            os.chroot(".")
        self._placed.append(Placed(path, kept, is_scratch))

    def _path_of(self, fd: int) -> str:
        return os.readlink(str(fd), dir_fd=self._descriptors)


def _renew_devices() -> None:
    attach(new_mount("tmpfs", mode="1777"), "/dev/shm")
    attach(new_mount("devpts", ptmxmode="0666", mode="620"), "/dev/pts")
    if os.path.exists("/dev/console"):
        attach(copy_mounts(os.devnull), "/dev/console")


def _file_with(content_fd: int, mode: int) -> int:
    """A mount of a new file, which is made under a cover that no sandbox shows."""
    attach(new_mount("tmpfs", mode="700"), folder := "/dev/witseal/scratch")
    with open(content_fd, "rb") as given, open(f"{folder}/file", "wb") as file:
        file.write(given.read())
        os.fchmod(file.fileno(), mode)
    return copy_mounts(f"{folder}/file")
