"""Read the socket addresses that a run's programs give to `connect` and `sendto`."""

import errno
import os
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from witseal.process.held_calls import HeldCall

MAX_ADDRESS_BYTES = 128  # The kernel's own limit.
FAST_OPEN = 0x20000000  # With this flag, `sendto` makes a TCP connection.

_HOST_BYTES: dict[int, tuple[int, int]] = {socket.AF_INET: (4, 8), socket.AF_INET6: (8, 24)}


class Address(NamedTuple):
    raw: bytes

    @property
    def family(self) -> int:
        return int.from_bytes(self.raw[:2], "little")

    @property
    def path(self) -> str | None:
        """That of a Unix socket which is a file."""
        name = self.raw[2:].partition(b"\0")[0]
        return os.fsdecode(name) if self.family == socket.AF_UNIX and name else None

    @property
    def abstract_name(self) -> bytes | None:
        """That of a Unix socket which is no file, as /proc/net/unix writes it."""
        is_abstract = self.family == socket.AF_UNIX and self.raw[2:3] == b"\0"
        return self.raw[2:].replace(b"\0", b"@") if is_abstract else None

    @property
    def host(self) -> IPv4Address | IPv6Address | None:
        """An IPv4 address that is written as one of IPv6 is given as IPv4."""
        start, end = _HOST_BYTES.get(self.family, (0, 0))
        if not 0 < end <= len(self.raw):
            return None
        address = ip_address(self.raw[start:end])
        return getattr(address, "ipv4_mapped", None) or address

    @property
    def port(self) -> int:
        return int.from_bytes(self.raw[2:4])


def address_in(call: HeldCall) -> Address:
    """Raises OSError, as the call would."""
    at = 4 if call.name == "sendto" else 1
    if not 2 <= (size := call.integer(at + 1)) <= MAX_ADDRESS_BYTES:
        raise OSError(errno.EINVAL, "that is no address")
    return Address(call.read(call.arguments[at], size))


def stays_inside(call: HeldCall) -> bool:
    """Whether a `sendto` is plainly for the run's own loopback, or for the kernel. Raises OSError."""
    address = address_in(call)
    if (host := address.host) is None:
        return address.family != socket.AF_UNIX
    return host.is_loopback and not call.arguments[3] & FAST_OPEN
