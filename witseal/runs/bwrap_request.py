"""Read what bwrap_stand_in.py sends. Any process of the run can send it, so it is not trusted."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from witseal.errors import InputError
from witseal.runs.bwrap_options import descriptor

MAX_REQUEST_BYTES = 2**23


class Request(NamedTuple):
    words: list[str]
    environment: dict[str, str]
    cwd: str
    umask: int
    fds: dict[int, int]  # Our copy of each descriptor, by its number in the caller.


def parse_request(body: bytes, fds: Sequence[int]) -> Request:
    """Raises InputError."""
    try:
        numbers, cwd, *rest = os.fsdecode(body).split("\0")
        umask, count, *their_numbers = numbers.split()
        by_number = dict(zip((descriptor("the request", each) for each in their_numbers), fds, strict=True))
        if not 0 <= int(count) <= len(rest):
            raise ValueError(count)
        variables = (each.partition("=") for each in rest[int(count) :])
        environment = {name: value for name, _, value in variables if name}
        return Request(rest[: int(count)], environment, cwd, int(umask) & 0o777, by_number)
    except ValueError:
        raise InputError("the request for a sandbox is malformed") from None
