"""The name server of a run. It asks nobody: each name gets an address of its own, which stands for it in `connect`."""

import ipaddress
import os
import re
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

_STAND_INS = ipaddress.IPv4Network("198.18.0.0/15")  # Set aside for tests of networks, so no real host has one.
OWN_ADDRESS = str(_STAND_INS[1])
INTERFACE = ipaddress.IPv4Interface((OWN_ADDRESS, _STAND_INS.prefixlen))
PORT = 53
MAX_NAMES = _STAND_INS.num_addresses - 3  # All but its first, its last and our own.
MAX_QUERY_BYTES = 512

_HEADER = struct.Struct("!6H")
_ADDRESS_RECORD, _INTERNET = 1, 1
_ANSWER_FLAGS, _NO_SUCH_NAME = 0x8580, 3
_NAME_OF_THE_QUESTION, _SECONDS_TO_KEEP = 0xC00C, 3600
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_MAX_NAME_CHARACTERS = 253


def is_host_name(text: str) -> bool:
    return len(text) <= _MAX_NAME_CHARACTERS and _NAME.fullmatch(text) is not None


def write_resolver_files(folder: str) -> Iterator[tuple[str, str]]:
    """Each new file, and the one whose place it takes inside."""
    contents = {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "hosts": f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n",
    }
    os.mkdir(folder)
    for name, content in contents.items():
        if os.path.exists(f"/etc/{name}"):
            with open(f"{folder}/{name}", "w") as file:
                file.write(content)
            yield f"{folder}/{name}", f"/etc/{name}"


class Names:
    """`note` is told each name once."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def name_at(self, address: str) -> str | None:
        return self._names.get(address)

    def serve_one(self, server: socket.socket) -> None:
        with suppress(OSError):
            query, asker = server.recvfrom(MAX_QUERY_BYTES, socket.MSG_DONTWAIT)
            if answer := self.answer(query):
                server.sendto(answer, socket.MSG_DONTWAIT, asker)

    def answer(self, query: bytes) -> bytes | None:
        """None for what is no question."""
        labels, at = [], _HEADER.size
        while at < len(query) and (length := query[at]):
            labels.append(query[at + 1 : at + 1 + length])
            at += 1 + length
        if at + 5 > len(query):
            return None
        kind, _ = struct.unpack_from("!2H", query, at + 1)
        is_plain = not any(b"." in label for label in labels)
        address = self._address_of(b".".join(labels).decode("latin-1").lower()) if is_plain else None
        record = b""
        if address and kind == _ADDRESS_RECORD:
            record = struct.pack("!3HIH", _NAME_OF_THE_QUESTION, kind, _INTERNET, _SECONDS_TO_KEEP, 4)
            record += socket.inet_aton(address)
        flags = _ANSWER_FLAGS | (0 if address else _NO_SUCH_NAME)
        header = _HEADER.pack(_HEADER.unpack_from(query)[0], flags, 1, bool(record), 0, 0)
        return header + query[_HEADER.size : at + 5] + record

    def _address_of(self, name: str) -> str | None:
        if not is_host_name(name):
            return None
        if name == "localhost" or name.endswith(".localhost"):
            return "127.0.0.1"
        if name not in self._addresses:
            if name.endswith(".arpa") or len(self._names) >= MAX_NAMES:
                return None
            self._note(name)
            address = self._addresses[name] = str(_STAND_INS[len(self._names) + 2])
            self._names[address] = name
        return self._addresses[name]
