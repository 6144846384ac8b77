"""The recorder of a run reads the arguments of held calls from a process's memory, and the requests of its `bwrap`.

Here the process is this one, and no call is made. Arguments are read as they were laid out, wherever a page ends.
Any other memory gives a value or an OSError. A request is read as it was sent, and any other is refused or usable.
"""

import ctypes
import errno
import mmap
import os
import struct
import threading

from fuzz.damage import damaged_bytes
from witseal.errors import InputError
from witseal.process.file_calls import AT_FDCWD, FILE_CALLS
from witseal.process.held_calls import HeldCall, PathReader
from witseal.process.namespaces import libc
from witseal.process.view import View
from witseal.runs import bwrap_options
from witseal.runs.bwrap_request import parse_request
from witseal.runs.writes import QuickCheck, Refused

_PAGE = mmap.PAGESIZE
_PATH_PIECES = ("/", "..", ".", "//", "file", "folder", "link", "loop", "new", "proc/self/", "dev/", "fd/", "x" * 300)
_VALUES = ("/", "a", "", "--", "3", "0755", "-1", "9" * 30, "٣", "a=b", "1_0")
_OPTIONS = bwrap_options.HELP.split()[5:]


class Target:
    seeds = ()

    def __init__(self, folder):
        (folder / "folder").mkdir()
        (folder / "file").touch()
        (folder / "link").symlink_to("folder")
        (folder / "loop").symlink_to("loop")
        self._folder, self._quick = os.open(folder, os.O_PATH), QuickCheck("/proc")
        self._refused = Refused(View(writable=("/",), read_only=(), hidden=(), private=()), "/proc")
        self._paths = PathReader()
        self._memory = mmap.mmap(-1, 4 * _PAGE)
        self._start = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._end = self._start + 3 * _PAGE
        assert libc.mprotect(ctypes.c_void_p(self._end), ctypes.c_size_t(_PAGE), 0) == 0  # Nothing past it can be read.

    def check(self, choices):
        self._memory[: 3 * _PAGE] = b"x" * (3 * _PAGE)
        choices.pick((self._check_arguments, self._check_change, _check_request))(choices)

    def _put(self, offset, content):
        self._memory[offset : offset + len(content)] = content
        return self._start + offset

    def _check_arguments(self, choices):
        words = [choices.take(choices.below(20)).replace(b"\0", b"") for _ in range(choices.below(5))]
        at, pointers = _PAGE - choices.below(60), []
        for word in words:
            pointers.append(self._put(at, word + b"\0"))
            at += len(word) + 1
        table = self._put(2 * _PAGE - choices.below(48), struct.pack(f"{len(words) + 1}Q", *pointers, 0))
        assert _call("execve").strings(table) == words
        assert [self._paths.read(threading.get_native_id(), each) for each in pointers] == words
        last = self._put(3 * _PAGE - 2 - choices.below(3), b"a\0")
        assert self._paths.read(threading.get_native_id(), last) == b"a"
        odd = (1, 2**64 - 1, 2**63, self._end, self._end - 1 - choices.below(16), table + choices.below(8))
        self._put(table - self._start, struct.pack("Q", choices.pick(odd)))
        try:
            assert not any(b"\0" in word for word in _call("execve").strings(choices.pick((table, *odd))))
        except OSError as error:
            assert error.errno in (errno.EFAULT, errno.E2BIG)  # noqa: PT017

    def _check_change(self, choices):
        name, arguments = choices.pick(list(FILE_CALLS)), [choices.below(2**20) for _ in range(6)]
        for number, operand in enumerate(FILE_CALLS[name].operands, 1):
            path = "".join(
                choices.text(4) if choices.one_in(8) else choices.pick(_PATH_PIECES) for _ in range(choices.below(9))
            )
            content = path.encode(errors="backslashreplace")[: _PAGE // 2] + b"\0"
            arguments[operand.path] = self._put(number * _PAGE - choices.below(20), content)
            if operand.folder is not None:
                arguments[operand.folder] = choices.pick((self._folder, self._folder, AT_FDCWD % 2**64, 2**31, 999))
        if name == "openat2":
            arguments[2] = self._put(0, struct.pack("Q", arguments[2]))
        call = _call(name, arguments)
        has_passed = self._quick.passes(call.thread, name, arguments)

        for path in self._refused.paths_in(call):
            assert not has_passed or path.startswith("/dev/pts/"), path  # Only root may write in that folder.
            assert path == os.path.normpath(path), path
            assert path.startswith("/"), path
            is_fixed = not (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK))
            assert is_fixed or os.path.ismount(path), path


def _call(name, arguments=()):
    return HeldCall(None, 0, threading.get_native_id(), name, list(arguments))


def _check_request(choices):
    words = [choices.pick(_OPTIONS) if choices.one_in(2) else choices.pick(_VALUES) for _ in range(choices.below(10))]
    body = os.fsencode("\0".join([f"18 {len(words)} 0 1 5", "/work", *words, "A=b=c"]))
    assert parse_request(body, [7, 8, 9]) == (words, {"A": "b=c"}, "/work", 0o22, {0: 7, 1: 8, 5: 9})
    try:
        request = parse_request(damaged_bytes(choices, body) if choices.one_in(2) else body, [7, 8, 9])
        wanted = bwrap_options.parse(request.words, request.environment)
    except InputError:
        return
    assert wanted.command
    assert list(wanted.command) == request.words[-len(wanted.command) :]
    sources = [int(step.source) for step in wanted.steps if step.option.endswith(("-fd", "-data"))]
    assert all(0 <= fd < 2**31 for fd in (*request.fds, *sources, wanted.info_fd or 0, wanted.sync_fd or 0)), words
    assert all(name and "=" not in name for name in wanted.environment), words
