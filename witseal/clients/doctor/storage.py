"""Checks of the data directory."""

import os
import shlex
import stat
from collections.abc import Iterator

from witseal.clients.doctor.findings import Finding, Visit, failed, passed, warned
from witseal.errors import InputError, NewerFormatError, StorageError
from witseal.plurals import count
from witseal.sealing.segment_verdict import verify_segment
from witseal.settings import variables
from witseal.store import files, room
from witseal.store.reading import view_chain

_LITTLE_ROOM_BYTES = 64 * 2**20


def check_config(visit: Visit) -> Iterator[Finding]:
    path = visit.data_dir.config()
    if visit.config_error:
        yield failed("config", visit.config_error, "correct that setting; until then gate mode denies everything")
    else:
        yield passed("config", path if os.path.exists(path) else "no config.toml, so the defaults apply")
    for name in sorted(
        name for name, value in visit.user.environment.items() if name.startswith(variables.UNSAFE_PREFIX) and value
    ):
        yield warned("config", f"{name} is set", f"unset {shlex.quote(name)}")


def check_permissions(visit: Visit) -> Iterator[Finding]:
    root = visit.data_dir.root
    if not os.path.lexists(root):
        yield warned("permissions", f"{root} does not exist yet", visit.command("connect"))
        return
    found = {path: os.stat(path) for path in _upper_levels(root)}
    quoted = shlex.quote(root)
    if foreign := [path for path, status in found.items() if status.st_uid != os.geteuid()]:
        yield failed("permissions", f"{foreign[0]} belongs to another user", f'sudo chown -R "$(id -un)" {quoted}')
    elif locked := [path for path, status in found.items() if not (_is_usable(path, status) or _is_read_only(path))]:
        yield failed("permissions", f"{locked[0]} cannot be written", f"chmod -R u+rwX {quoted}")
    elif shared := [path for path, status in found.items() if status.st_mode & 0o077]:
        # Nobody reaches a file through a private folder, but a copy of the file keeps its mode.
        report = failed if root in shared else warned
        yield report("permissions", f"{shared[0]} is open to other users", f"chmod -R go-rwx {quoted}")
    else:
        yield passed("permissions", f"{root} is private")


def check_disk(visit: Visit) -> Iterator[Finding]:
    folder = room.nearest_existing(visit.data_dir.path("chains"))
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    try:
        room.require_room(visit.data_dir)
    except StorageError as error:
        if _is_read_only(folder):
            yield failed("disk", str(error), "mount it for writing, or choose another data directory")
        elif disk.f_files and disk.f_favail < room.TRIAL_FILES:
            yield failed("disk", f"{error} (it is out of inodes)", "remove files from that disk")
        else:
            yield failed(
                "disk", str(error), "free some space or quota on that disk, and check that you may write there"
            )
        return
    if disk.f_blocks and free < _LITTLE_ROOM_BYTES:
        yield warned("disk", f"only {free >> 20} MiB are free", "free some space on that disk")
    else:
        yield passed("disk", "a trial write succeeded")


def check_chain(visit: Visit) -> Iterator[Finding]:
    with view_chain(visit.data_dir, visit.segment) as chain:
        try:
            verdict = verify_segment(chain, progress=visit.progress)
        except NewerFormatError:
            raise
        except InputError:
            yield passed("chain", f"nothing is recorded yet in the segment {visit.segment}")
            return
    if verdict.valid and verdict.missing and not verdict.closed_chain:
        limits = f"VALID, {count(verdict.events, 'event')}, but {'; '.join(verdict.missing)}"
        yield warned("chain", limits, "restore it from a backup if you need its events; new events are not affected")
    elif verdict.valid:
        yield passed("chain", f"VALID, {count(verdict.events, 'event')}; `witseal verify` says what that proves")
    elif verdict.closed_chain:
        detail = f"the {verdict.title} is INVALID: {verdict.reason}"
        yield failed("chain", detail, "restore it from a backup; `segment rotate` does not mend a closed chain")
    else:
        where = "" if verdict.first_bad_sequence is None else f" at sequence {verdict.first_bad_sequence}"
        rotation = visit.command(f"--segment {visit.segment} segment rotate")
        fix = f"restore it from a backup, or keep it as it is and start a new one with {rotation}"
        yield failed("chain", f"INVALID{where}: {verdict.reason}", fix)


def _upper_levels(root: str) -> Iterator[str]:
    """Deeper down are the objects, of which there may be millions."""
    yield root
    for path in _children(root):
        yield path
        yield from _children(path)


def _children(folder: str) -> list[str]:
    names = files.names_in(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK) else []
    paths = (os.path.join(folder, name) for name in names)
    return [path for path in paths if os.path.exists(path) and not os.path.islink(path)]


def _is_read_only(path: str) -> bool:
    """Whether its file system is mounted so, which no change of permissions mends."""
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _is_usable(path: str, status: os.stat_result) -> bool:
    """Only folders and what we append to must be writable: a pack may well be read-only."""
    if stat.S_ISDIR(status.st_mode):
        needed = os.R_OK | os.X_OK | (0 if os.path.basename(path) == "policy-packs" else os.W_OK)
    else:
        needed = os.R_OK | (os.W_OK if os.path.basename(os.path.dirname(path)) in ("chains", "heads") else 0)
    return os.access(path, needed)
