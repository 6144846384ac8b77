"""What a held `execve` is about to start, and how that is classified."""

import ctypes
import errno
import os
import re
import stat
import struct
from dataclasses import replace
from typing import NamedTuple

from witseal import risk
from witseal.process.held_calls import HeldCall
from witseal.process.namespaces import libc
from witseal.recorder import actions
from witseal.recorder.actions import Action

_AT_FDCWD = -100
_SHELLS = ("sh", "bash", "zsh", "dash")
OWN_DESCRIPTOR = re.compile(r"/(?:proc/self|dev)/fd/([0-9]{1,9})(?:/|$)(.*)", re.DOTALL)
_LOADER = re.compile(r"ld(-linux|-musl|\.so).*")
_STATX_BIRTH, _BIRTH_OFFSET, _AT_NOFOLLOW = 0x800, 80, 0x100


class Program(NamedTuple):
    argv: tuple[str, ...]  # As the process gave it.
    executable: str  # Absolute. Links are not followed.
    cwd: str
    is_built_in: bool = False  # The file is the client's, and `argv` is the command that it stands in for.

    @property
    def command(self) -> tuple[str, ...]:
        """A process chooses its own `argv[0]`, so that counts only where it is the name of the file."""
        is_honest = os.path.basename(self.argv[0]) == os.path.basename(self.executable)
        return self.argv if is_honest or self.is_built_in else (self.executable, *self.argv[1:])

    @property
    def shell_line(self) -> str | None:
        has_line = any(re.fullmatch("-[a-z]*c[a-z]*", word) for word in self.argv[1:-1])
        return self.argv[-1] if has_line and os.path.basename(self.executable) in _SHELLS else None

    @property
    def words(self) -> str:
        """Its name and its arguments, for a profile's patterns."""
        return " ".join((os.path.basename(self.executable), *self.argv[1:]))


def read_program(call: HeldCall, proc: str) -> Program:
    """Raises OSError, as the call would, if there is no such program. A search along PATH makes many such calls."""
    at = 1 if call.name == "execveat" else 0
    own, path = f"{proc}/{call.thread}", os.fsdecode(call.string(call.arguments[at]))
    cwd = os.readlink(f"{own}/cwd")
    # What a link in /proc leads to depends on who follows it. Any other path through /proc is not found.
    if path == "/proc/self/exe":
        executable = os.readlink(f"{own}/exe")
    elif found := OWN_DESCRIPTOR.fullmatch(path):
        executable = _path_below(call, int(found[1]), found[2], proc)
    elif at and call.integer(0) != _AT_FDCWD and not path.startswith("/"):
        executable = _path_below(call, call.integer(0), path, proc)
    else:
        executable = os.path.join(cwd, path)
        if not (stat.S_ISREG(os.stat(executable).st_mode) and os.access(executable, os.X_OK)):
            raise OSError(errno.EACCES, "that is no program")
    argv = tuple(map(os.fsdecode, call.strings(call.arguments[at + 1]))) or ("",)
    return Program(argv, executable if "/../" in executable else os.path.normpath(executable), cwd)


def _path_below(call: HeldCall, their_fd: int, rest: str, proc: str) -> str:
    fd = call.copy_descriptor(their_fd)
    try:
        return os.path.join(os.readlink(f"{proc}/self/fd/{fd}"), rest).rstrip("/")
    finally:
        os.close(fd)


def action_for(program: Program, workspace: str | None, line: str | None = None) -> Action:
    """It is classified under each name that it has, since a link or a loader must not hide it.

    `line` is the agent's own part of a script that its client has made. Only that is classified then.
    """
    command, real = list(program.command), os.path.basename(os.path.realpath(program.executable))
    names = {real, os.path.basename(program.argv[0])} - {os.path.basename(command[0]), ""}
    others = [] if program.is_built_in else [[name, *command[1:]] for name in sorted(names)]
    if _LOADER.fullmatch(real):
        others += [command[at:] for at in range(1, min(len(command), 8)) if "/" in command[at]]

    def assess(places: risk.Places) -> risk.Assessment:
        if line is not None:
            return risk.classify_line(line, places)
        own = risk.classify_argv(command, places)
        known = (found for other in others if (found := risk.classify_argv(other, places)).understood)
        worse = [found for found in known if found.risk_class > own.risk_class or not own.understood]
        return (
            risk.Assessment([part for each in (own, *worse) for part in each.parts], own.line, own.commands)
            if worse
            else own
        )

    return replace(actions.shell_command(command, program.cwd, program.executable), assess=assess, origin=workspace)


def is_interpreter_of(script: str, arguments: tuple[str, ...], program: Program) -> bool:
    """Whether this is the start that `#!/usr/bin/env NAME` makes for that script."""
    if program.argv[2:] != arguments or len(program.argv) < 2:
        return False
    if os.path.normpath(os.path.join(program.cwd, program.argv[1])) != script or not os.path.isfile(script):
        return False
    with open(os.open(script, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        first = file.readline(256).removeprefix(b"#!").split()
    return first == [b"/usr/bin/env", os.fsencode(os.path.basename(program.executable))]


def is_made_since(path: str, seconds: float) -> bool:
    """Also if there is no such file. False where the file system does not say."""
    found = ctypes.create_string_buffer(256)
    if libc.statx(_AT_FDCWD, os.fsencode(path), _AT_NOFOLLOW, _STATX_BIRTH, found):
        return ctypes.get_errno() == errno.ENOENT
    whole, nanoseconds = struct.unpack_from("=qI", found, _BIRTH_OFFSET)
    return bool(struct.unpack_from("=I", found)[0] & _STATX_BIRTH and whole + nanoseconds / 1e9 >= seconds)
