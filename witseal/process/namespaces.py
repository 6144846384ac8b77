"""Linux's calls for namespaces, mounts and capabilities, which Python 3.11 lacks. Every function raises OSError."""

import ctypes
import fcntl
import os
import signal
import socket
import struct
from contextlib import suppress
from ipaddress import IPv4Interface

MOUNTS, IPC, USERS, PROCESSES, NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
HOST_NAME = 0x4000000
CAP_NET_ADMIN, CAP_SYS_PTRACE, CAP_SYS_ADMIN = 12, 19, 21

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # The same on every architecture that Python supports.
_FSOPEN, _FSCONFIG, _FSMOUNT, _SET_STRING, _CREATE, _CLOSE_ON_EXEC = 430, 431, 432, 1, 6, 1
_AT_FDCWD, _AT_NOFOLLOW, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x100, 0x1000, 0x8000
_CLONE_TREE, _FROM_EMPTY_PATH, _TO_EMPTY_PATH, _READ_ONLY = 1, 4, 0x40, 1
_NO_SETUID, _RECURSIVE, _PRIVATE, _FOLLOWING, _SHARED = 2, 0x4000, 0x40000, 0x80000, 0x100000
_KERNEL_SETTINGS = ("sys", "sysrq-trigger", "irq", "bus")
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_PR_CAPBSET_DROP, _CAPABILITY_VERSION = 24, 0x20080522
_SET_FLAGS, _SET_ADDRESS, _SET_MASK, _UP = 0x8914, 0x8916, 0x891C, 1

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, doing: str) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"cannot {doing}: {os.strerror(number)}")
    return result


def unshare(kinds: int) -> None:
    checked(libc.unshare(kinds), "make namespaces")


def enter_own_mounts() -> None:
    """Keep our user and group, and gain the right to change mounts that only we and our descendants see."""
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(USERS | MOUNTS), "make a user namespace")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _set_propagation(_PRIVATE)


def share_mounts() -> None:
    """From now on, a mount that we make also appears in each namespace that is made from ours."""
    _set_propagation(_SHARED)


def follow_mounts() -> None:
    """Go on getting the mounts of the namespace that ours was made from, and give it none."""
    _set_propagation(_FOLLOWING)


def _set_propagation(kind: int) -> None:
    checked(libc.mount(None, b"/", None, ctypes.c_ulong(_RECURSIVE | kind), None), "change mounts")


def join_network(namespace_fd: int) -> None:
    """For this thread alone."""
    checked(libc.setns(namespace_fd, NETWORK), "join the run's network")


def new_mount(kind: str, **options: str) -> int:
    """A descriptor of a new file system, for `attach`."""
    context = checked(libc.syscall(_FSOPEN, kind.encode(), _CLOSE_ON_EXEC), doing := f"mount {kind}")
    try:
        for name, value in options.items():
            checked(libc.syscall(_FSCONFIG, context, _SET_STRING, name.encode(), value.encode(), 0), doing)
        checked(libc.syscall(_FSCONFIG, context, _CREATE, None, None, 0), doing)
        return checked(libc.syscall(_FSMOUNT, context, _CLOSE_ON_EXEC, _NO_SETUID), doing)
    finally:
        os.close(context)


def copy_mounts(path: str, folder_fd: int = _AT_FDCWD) -> int:
    """A descriptor of what is at this path now, for `attach`. A link is not followed."""
    flags = _CLONE_TREE | os.O_CLOEXEC | _AT_RECURSIVE | _AT_NOFOLLOW | _AT_EMPTY_PATH
    return checked(libc.syscall(_OPEN_TREE, folder_fd, os.fsencode(path), flags), f"copy the mount of {path}")


def copy_open(fd: int) -> int:
    """As `copy_mounts`, for what is open. It closes that."""
    try:
        return copy_mounts("", fd)
    finally:
        os.close(fd)


def attach(copy: int, target: str | int, *, read_only: bool = False) -> None:
    """Put a copy over a path, or over what is open, and close the copy."""
    try:
        if read_only:
            _set_read_only(copy, "", _AT_EMPTY_PATH | _AT_RECURSIVE)
        where = (target, b"") if isinstance(target, int) else (_AT_FDCWD, os.fsencode(target))
        checked(libc.syscall(_MOVE_MOUNT, copy, b"", *where, _FROM_EMPTY_PATH | _TO_EMPTY_PATH), f"mount on {target}")
    finally:
        os.close(copy)


def guard_kernel_settings(proc_fd: int) -> None:
    """Make those in a new /proc read-only. Root needs no capability to change them."""
    for name in _KERNEL_SETTINGS:
        with suppress(FileNotFoundError):
            target = os.open(name, os.O_PATH, dir_fd=proc_fd)
            attach(copy_mounts(name, proc_fd), target, read_only=True)
            os.close(target)


def make_read_only(mount_point: str, *, with_those_below: bool = False) -> None:
    _set_read_only(_AT_FDCWD, mount_point, _AT_RECURSIVE if with_those_below else 0)


def _set_read_only(fd: int, path: str, flags: int) -> None:
    change = struct.pack("=4Q", _READ_ONLY, 0, 0, 0)
    result = libc.syscall(_MOUNT_SETATTR, fd, os.fsencode(path), flags, change, ctypes.c_size_t(len(change)))
    checked(result, f"make {path or 'a mount'} read-only")


def keep_only_capabilities(*kept: int) -> None:
    """For this thread. No program that it starts gets any, not even as root."""
    number = 0
    while libc.prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(number), *[ctypes.c_ulong(0)] * 3) == 0:
        number += 1
    mask = sum(1 << each for each in kept)
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITY_VERSION, 0))
    checked(libc.capset(header, struct.pack("=6I", mask, mask, 0, 0, 0, 0)), "give up capabilities")


def set_process_name(name: bytes) -> None:
    checked(libc.prctl(_PR_SET_NAME, name, *[ctypes.c_ulong(0)] * 3), "name a process")


def die_with_parent() -> None:
    checked(libc.prctl(_PR_SET_PDEATHSIG, *map(ctypes.c_ulong, (signal.SIGKILL, 0, 0, 0))), "follow a process")


def start_loopback(second: IPv4Interface | None = None) -> None:
    """Without a second address, `getaddrinfo` takes the machine to have no IPv4. All of its network is local."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        for request, address in ((_SET_ADDRESS, second.ip), (_SET_MASK, second.netmask)) if second else ():
            fcntl.ioctl(handle, request, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, address.packed))


def number_next_process(pid: int) -> None:
    """In our namespace of processes, if the kernel lets that be chosen."""
    with suppress(OSError), open("/proc/sys/kernel/ns_last_pid", "w") as last:
        last.write(str(pid - 1))
