"""The network filter of a run reads name queries, socket addresses and --allow-host patterns.

A query gets no answer, or one that repeats its question. Only a host name gets a stand-in address, which leads back to
that very name. An address is read as the C library reads it. A pattern allows the host that it names, and no other.
"""

import re
import socket
import struct
from ipaddress import ip_address

from fuzz.damage import damaged_bytes
from witseal.errors import InputError
from witseal.runs.addresses import MAX_ADDRESS_BYTES, Address
from witseal.runs.destinations import host_pattern
from witseal.runs.names import INTERFACE, MAX_QUERY_BYTES, OWN_ADDRESS, Names

_LABELS = ("a", "pypi", "ORG", "localhost", "arpa", "x" * 63, "x" * 64, "a.b", "_sip", "1", "127", "0x7f", "a\n", "é")
_HOST_PIECES = ("*.", ".", ":", "[", "]", "::1", "[::1]", "localhost", "127.0.0.1", ":443", "a", "|", "\n", "٣", "K")


def _query(choices):
    labels = [
        choices.take(1 + choices.below(5)) if choices.one_in(5) else choices.pick(_LABELS).encode()
        for _ in range(choices.below(7))
    ]
    name = b"".join(bytes([len(label)]) + label for label in labels if label)
    return choices.take(2).ljust(2) + struct.pack("!5H", 0x100, 1, 0, 0, 0) + name + b"\0\0\1\0\1"


def _question_in(query):
    """Its labels, and where it ends."""
    labels, rest = [], query[12:]
    while rest[0]:
        labels, rest = [*labels, rest[1 : 1 + rest[0]]], rest[1 + rest[0] :]
    return labels, len(query) - len(rest) + 5


def _check_names(choices):
    noted = []
    names = Names(noted.append)
    for _ in range(1 + choices.below(3)):
        whole = _query(choices)
        query = (damaged_bytes(choices, whole) if choices.one_in(2) else whole)[:MAX_QUERY_BYTES]
        if (answer := names.answer(query)) is None:
            assert query != whole, query
            continue
        labels, end = _question_in(query)
        assert (answer[:2], answer[12:end]) == (query[:2], query[12:end]), query
        assert len(answer) == end + 16 * answer[7] <= MAX_QUERY_BYTES, query
        if answer[7] and (address := socket.inet_ntoa(answer[-4:])) != "127.0.0.1":
            assert (ip_address(address) in INTERFACE.network, address != OWN_ADDRESS) == (True, True), query
            assert names.name_at(address).encode().split(b".") == [label.lower() for label in labels], query
            assert names.name_at(address) in noted
    assert len(set(noted)) == len(noted)
    assert all(re.fullmatch(r"[a-z0-9_.-]{1,253}", name) for name in noted), noted


def _check_address(choices):
    family = choices.pick((socket.AF_INET, socket.AF_INET6, socket.AF_UNIX, socket.AF_UNSPEC, socket.AF_NETLINK))
    start = choices.pick((b"", b"\0", b"\1\xbb" + bytes(14) + b"\xff\xff"))
    raw = (struct.pack("=H", family) + start + choices.take(choices.below(40)))[:MAX_ADDRESS_BYTES]
    address, expected = Address(raw), None
    if family == socket.AF_INET and len(raw) >= 8:
        expected = socket.inet_ntop(family, raw[4:8])
    elif family == socket.AF_INET6 and len(raw) >= 24:
        expected = re.sub(r"^::ffff:(?=\d+\.)", "", socket.inet_ntop(family, raw[8:24]))
    assert address.host == (expected and ip_address(expected)), raw
    assert not expected or address.port == struct.unpack_from("!H", raw, 2)[0], raw
    is_named = family == socket.AF_UNIX and len(raw) > 2
    assert bool(address.path) + bool(address.abstract_name) == is_named, raw
    assert "\0" not in (address.path or ""), raw


def _check_pattern(choices):
    given = "".join(
        choices.text(3) if choices.one_in(6) else choices.pick(_HOST_PIECES) for _ in range(choices.below(6))
    )
    try:
        allows = re.compile(host_pattern(given)).search
    except InputError:
        return
    host, port = re.fullmatch(r"(.*?)(?::(\d+))?", given.lower()).groups()
    host, port = host.replace("*", "any"), int(port or 443)
    if host.startswith("["):  # As a connection to it is recorded.
        address = ip_address(host[1:-1])
        host = str(address.ipv4_mapped) if address.ipv4_mapped else f"[{address}]"
    assert allows(f"network/{host}:{port}"), given
    assert not allows(f"network/{host}.other.test:{port}"), given
    assert given.startswith("*") or not allows(f"network/x{host}:{port}"), given


class Target:
    seeds = ()

    def __init__(self, folder):
        pass

    def check(self, choices):
        choices.pick((_check_names, _check_address, _check_pattern))(choices)
