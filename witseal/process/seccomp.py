"""Two seccomp filters for a process and its descendants: one takes the network away, and one is that of a run.

Landlock's network rights cover only connecting and binding with plain TCP and UDP. They miss Multipath TCP, SCTP,
ICMP, raw and packet sockets, vsock, and a `listen` on a port that the kernel picks. So the first filter lists what
is allowed: a Unix socket, and the netlink socket that lists interfaces. No other socket can be made.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys

_MACHINES = ("x86_64", "i686", "aarch64", "armv8l", "armv7l")
# A 64-bit process can make the calls of its 32-bit relative too, so each convention is filtered, by its AUDIT_ARCH.
CALL_NUMBERS = {
    0xC000003E: {"socket": 41, "socketpair": 53, "request_key": 249},  # x86_64 and x32
    0x40000003: {"socket": 359, "socketpair": 360, "request_key": 287, "socketcall": 102},  # i386
    0xC00000B7: {"socket": 198, "socketpair": 199, "request_key": 218},  # aarch64
    0x40000028: {"socket": 281, "socketpair": 288, "request_key": 310},  # arm
}
COMMON_CALL_NUMBERS = {"io_uring_setup": 425, "io_uring_enter": 426, "io_uring_register": 427}
_X32_BIT = 0x40000000
# A run allows only the machine's own convention.
_RUN_ARCHES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_RUN_CALL_NUMBERS = {  # In the order of those.
    "execve": (59, 221),
    "execveat": (322, 281),
    "connect": (42, 203),
    "listen": (50, 201),
    "ioctl": (16, 29),
    "clone": (56, 220),
    "clone3": (435, 435),
    "unshare": (272, 97),
    "setns": (308, 268),
    "add_key": (248, 217),
    "keyctl": (250, 219),
    "seccomp": (317, 277),
    "umount2": (166, 39),
    "fcntl": (72, 25),
    "kill": (62, 129),
    "ptrace": (101, 117),
    "pidfd_open": (434, 434),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "sendto": (44, 206),
}
# Which argument is the signal. The first names the process.
SIGNALLING = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
TRACING = {"ptrace": 1, "pidfd_open": 0, "process_vm_readv": 0, "process_vm_writev": 0}  # Which one names the process.
FIOASYNC = 0x5452

_AF_UNIX, _AF_NETLINK, _NETLINK_ROUTE = 1, 16, 0
_SYS_SOCKET, _SYS_SOCKETPAIR = 1, 8  # What socketcall is asked to do.
_NUMBER, _ARCH, _FIRST_ARGUMENT, _THIRD_ARGUMENT = 0, 4, 16, 32  # Offsets in seccomp_data, when little-endian.
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_AF_INET, _AF_INET6, _STREAM, _SEQPACKET, _TYPE_BITS = 2, 10, 1, 5, 0xF
_SECOND_ARGUMENT, _JUMP_IF_ANY_BIT, _JUMP, _LONGEST_SHORT_JUMP = 24, 0x45, 0x05, 255
_SIXTH_ARGUMENT, _RAW, _ICMP, _ICMP_V6 = 56, 3, 1, 58
_F_SETFL, _O_ASYNC = 4, 0x2000
_NEW_USER_NAMESPACE, _TIOCSTI, _TIOCLINUX = 0x10000000, 0x5412, 0x541C
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32

_libc = ctypes.CDLL(None, use_errno=True)


def _instruction(code: int, value: int, skip_if_unequal: int = 0) -> bytes:
    return struct.pack("=HBBI", code, 0, skip_if_unequal, value)


def _if_equal(value: int, then: bytes) -> bytes:
    """`then` must end by returning."""
    if (length := len(then) // 8) <= _LONGEST_SHORT_JUMP:
        return _instruction(_JUMP_IF_EQUAL, value, length) + then
    return struct.pack("=HBBI", _JUMP_IF_EQUAL, 1, 0, value) + _instruction(_JUMP, length) + then


def _if_any_bit(bits: int, then: bytes) -> bytes:
    """`then` must be short, and end by returning."""
    return _instruction(_JUMP_IF_ANY_BIT, bits, len(then) // 8) + then


def _if_among(values: list[int], then: bytes) -> bytes:
    """For a few values that share a long `then`, which must end by returning."""
    tests = (struct.pack("=HBBI", _JUMP_IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values))
    return b"".join(tests) + _instruction(_JUMP, len(then) // 8) + then


def network_filter() -> bytes:
    """The filter, as a classic BPF program."""
    allow = _instruction(_RETURN, 0x7FFF0000)
    refuse, absent = (_instruction(_RETURN, 0x00050000 | number) for number in (errno.EACCES, errno.ENOSYS))
    load_first = _instruction(_LOAD, _FIRST_ARGUMENT)
    only_route = _instruction(_LOAD, _THIRD_ARGUMENT) + _if_equal(_NETLINK_ROUTE, allow) + refuse
    only_local = load_first + _if_equal(_AF_UNIX, allow) + _if_equal(_AF_NETLINK, only_route) + refuse
    rules = {
        "socket": only_local,
        "socketpair": only_local,
        # Its family is behind a pointer, which a filter cannot follow.
        "socketcall": load_first + _if_equal(_SYS_SOCKET, refuse) + _if_equal(_SYS_SOCKETPAIR, refuse) + allow,
        "request_key": refuse,  # It can have the kernel look up a name in DNS.
        # A ring makes sockets without a system call. Programs that find none fall back to plain calls.
        **dict.fromkeys(COMMON_CALL_NUMBERS, absent),
    }
    program = _instruction(_LOAD, _ARCH)
    for arch, numbers in CALL_NUMBERS.items():
        checks = b"".join(_if_equal(number, rules[name]) for name, number in (numbers | COMMON_CALL_NUMBERS).items())
        program += _if_equal(arch, _instruction(_LOAD, _NUMBER) + _instruction(_AND, _X32_BIT - 1) + checks + allow)
    return program + absent


def native_calls() -> dict[str, int]:
    """The calls that the filter of a run looks at. Empty on a machine for which there is none."""
    from witseal.process.file_calls import FILE_CALLS  # It imports `typing`, which would slow each confined `exec`.

    if (machine := os.uname().machine) not in _RUN_ARCHES:
        return {}
    column = list(_RUN_ARCHES).index(machine)
    own = {name: numbers[column] for name, numbers in _RUN_CALL_NUMBERS.items()}
    own |= {name: number for name, call in FILE_CALLS.items() if (number := call.numbers[column]) is not None}
    return CALL_NUMBERS[_RUN_ARCHES[machine]] | COMMON_CALL_NUMBERS | own


def run_filter(outsiders: list[int], *, guards_group: bool) -> bytes:
    """It holds each start and each connection for the recorder, and what would lead round that, to be refused.

    Some calls are held only so that their refusal can be recorded: those that change a file, that send to an address,
    or that are aimed at one of the `outsiders`. `guards_group` also holds what would signal a whole process group, for
    a kernel whose Landlock cannot keep that inside.
    """
    from witseal.process.file_calls import FILE_CALLS, WRITING_FLAGS

    allow, hold = _instruction(_RETURN, 0x7FFF0000), _instruction(_RETURN, 0x7FC00000)
    absent = _instruction(_RETURN, 0x00050000 | errno.ENOSYS)
    first, second, third = (_instruction(_LOAD, at) for at in (_FIRST_ARGUMENT, _SECOND_ARGUMENT, _THIRD_ARGUMENT))
    socket_type = second + _instruction(_AND, _TYPE_BITS)
    # A Unix datagram socket can send to any path without connecting.
    connected = socket_type + _if_equal(_STREAM, allow) + _if_equal(_SEQPACKET, allow)
    internet = socket_type + _if_equal(_RAW, hold) + third + _if_among([_ICMP, _ICMP_V6], hold) + allow
    # The run's network namespace holds these families, but not others such as vsock.
    held_in = _if_among([_AF_INET, _AF_INET6], internet) + _if_equal(_AF_NETLINK, allow)
    typing = _if_equal(_TIOCSTI, hold) + _if_equal(_TIOCLINUX, hold)
    aimed_outside = b"".join(_if_equal(pid, hold) for pid in outsiders) + allow
    rules = {
        **dict.fromkeys(("execve", "execveat", "connect", "listen", "setns", "umount2"), hold),
        **dict.fromkeys(("socket", "socketpair"), first + _if_equal(_AF_UNIX, connected + hold) + held_in + hold),
        "ioctl": second + typing + (_if_equal(FIOASYNC, hold) if guards_group else b"") + allow,
        # From a mount namespace of its own, a process can remove a file that is a mount point only in ours.
        **dict.fromkeys(("clone", "unshare"), first + _if_any_bit(_NEW_USER_NAMESPACE, hold) + allow),
        **dict.fromkeys(FILE_CALLS, hold),
        "open": second + _if_any_bit(WRITING_FLAGS, hold) + allow,
        "openat": third + _if_any_bit(WRITING_FLAGS, hold) + allow,
        "sendto": _instruction(_LOAD, _SIXTH_ARGUMENT) + _if_equal(0, allow) + hold,  # The length of its address.
        "kill": first + (_if_equal(0, hold) if guards_group else b"") + aimed_outside,
        "ptrace": second + aimed_outside,
        # The flags of clone3 are behind a pointer, and keyrings are shared with the user's other programs.
        **dict.fromkeys(("clone3", "add_key", "keyctl", "request_key", *COMMON_CALL_NUMBERS), absent),
    }
    if guards_group:
        rules["fcntl"] = second + _if_equal(_F_SETFL, third + _if_any_bit(_O_ASYNC, hold) + allow) + allow
    numbers = native_calls()
    checks = b"".join(_if_equal(numbers[name], rule) for name, rule in rules.items() if name in numbers)
    checks += _if_among([numbers[name] for name in SIGNALLING | TRACING if name not in rules], first + aimed_outside)
    native = _instruction(_LOAD, _NUMBER) + _if_any_bit(_X32_BIT, absent) + checks + allow
    return _instruction(_LOAD, _ARCH) + _if_equal(_RUN_ARCHES[os.uname().machine], native) + absent


def hold_calls(program: bytes) -> int:
    """Apply the filter of a run for good, and return the descriptor on which its calls wait. Raises OSError.

    Once nobody has that open, each of them fails.
    """
    instructions = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):  # Before Linux 5.19, a signal restarts a held call.
        if (fd := _libc.syscall(native_calls()["seccomp"], _SET_MODE_FILTER, flags, described)) >= 0:
            return int(fd)
    number = ctypes.get_errno()
    raise OSError(number, f"cannot have seccomp report starts: {os.strerror(number)}")


def why_unavailable() -> str | None:
    """Why the filter cannot be applied on this system, or None if it can."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return f"WitSeal has no seccomp filter for {sys.platform} on {os.uname().machine}"
    _set_filter(None)  # A kernel that takes filters gets as far as reading this one.
    return None if ctypes.get_errno() == errno.EFAULT else "this system has no seccomp filters"


def block_network() -> None:
    """Apply the filter to this process for good. It must already be unable to gain privilege. Raises OSError."""
    program = network_filter()
    instructions = ctypes.create_string_buffer(program)
    if _set_filter(struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))):
        number = ctypes.get_errno()
        raise OSError(number, f"seccomp: {os.strerror(number)}")


def _set_filter(sock_fprog: bytes | None) -> int:
    ctypes.set_errno(0)
    unused = ctypes.c_ulong(0)
    return int(_libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_MODE_FILTER), sock_fprog, unused, unused))
