"""Read a bubblewrap command line. An option that a run cannot carry out is an error, so no limit is ever left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from witseal.errors import InputError
from witseal.process import namespaces

_BINDS = ("--bind", "--ro-bind", "--dev-bind")
_FROM_A_DESCRIPTOR = ("--bind-fd", "--ro-bind-fd", "--ro-bind-data")
# How many words each takes. The last is always the path in the sandbox.
_MOUNTS = {
    **dict.fromkeys(("--tmpfs", "--dir", "--dev", "--proc", "--remount-ro"), 1),
    **dict.fromkeys((*_BINDS, *(f"{bind}-try" for bind in _BINDS)), 2),
    **dict.fromkeys((*_FROM_A_DESCRIPTOR, "--symlink"), 2),
}
_NAMESPACES = {
    "--unshare-net": namespaces.NETWORK,
    "--unshare-pid": namespaces.PROCESSES,
    "--unshare-ipc": namespaces.IPC,
    "--unshare-uts": namespaces.HOST_NAME,
    "--unshare-all": namespaces.NETWORK | namespaces.PROCESSES | namespaces.IPC | namespaces.HOST_NAME,
}
# A sandbox in a run has no capability, can make no user namespace, and ends with its `bwrap`, whatever is asked.
_ALWAYS_SO = {"--cap-drop": 1, "--unshare-user": 0, "--unshare-user-try": 0, "--disable-userns": 0}
_ALWAYS_SO |= {"--die-with-parent": 0, "--new-session": 0, "--unshare-cgroup-try": 0}
_OTHERS = {"--perms": 1, "--chdir": 1, "--argv0": 1, "--setenv": 2, "--unsetenv": 1, "--clearenv": 0}
_OTHERS |= {"--as-pid-1": 0, "--share-net": 0, "--info-fd": 1, "--sync-fd": 1}
_WORDS = {**_MOUNTS, **dict.fromkeys(_NAMESPACES, 0), **_ALWAYS_SO, **_OTHERS}

HELP = "usage: bwrap [OPTIONS...] [--] COMMAND [ARGS...]\n" + "".join(f"    {option}\n" for option in sorted(_WORDS))


class Step(NamedTuple):
    option: str
    source: str  # Empty if it has none.
    target: str
    mode: int | None


@dataclass
class Wanted:
    environment: dict[str, str]
    steps: list[Step] = field(default_factory=list)
    namespaces: int = 0
    command: Sequence[str] = ()
    argv0: str | None = None
    cwd: str | None = None
    is_process_1: bool = False
    info_fd: int | None = None  # It is told the id of the sandbox's first process.
    sync_fd: int | None = None  # It stays open for as long as the sandbox lasts.


def parse(words: Sequence[str], environment: dict[str, str]) -> Wanted:
    """Raises InputError."""
    wanted, at, mode = Wanted(dict(environment)), 0, None
    while at < len(words) and (option := words[at]).startswith("-"):
        at += 1
        if option == "--":
            break
        if option not in _WORDS:
            raise InputError(f"{option} does not work inside `witseal run`")
        if len(values := words[at : at + _WORDS[option]]) < _WORDS[option]:
            raise InputError(f"{option} takes {_WORDS[option]} arguments")
        at += len(values)
        if option in _FROM_A_DESCRIPTOR:
            descriptor(option, values[0])
        if option in _MOUNTS:
            wanted.steps.append(Step(option, values[0] if len(values) == 2 else "", values[-1], mode))
            mode = None
        elif option == "--perms":
            mode = _number(option, values[0], 8) & 0o7777
        else:
            _note(wanted, option, values)
    wanted.command = words[at:]
    if not wanted.command:
        raise InputError("no command was given")
    return wanted


def _note(wanted: Wanted, option: str, values: Sequence[str]) -> None:
    wanted.namespaces |= _NAMESPACES.get(option, 0)
    match option:
        case "--share-net":
            wanted.namespaces &= ~namespaces.NETWORK
        case "--chdir":
            wanted.cwd = values[0]
        case "--argv0":
            wanted.argv0 = values[0]
        case "--setenv" if not values[0] or "=" in values[0]:
            raise InputError(f"--setenv takes the name of a variable, and not {values[0]!r}")
        case "--setenv":
            wanted.environment[values[0]] = values[1]
        case "--unsetenv":
            wanted.environment.pop(values[0], None)
        case "--clearenv":
            wanted.environment.clear()
        case "--as-pid-1":
            wanted.is_process_1 = True
        case "--info-fd":
            wanted.info_fd = descriptor(option, values[0])
        case "--sync-fd":
            wanted.sync_fd = descriptor(option, values[0])


def descriptor(option: str, text: str) -> int:
    """Raises InputError."""
    if not 0 <= (number := _number(option, text)) < 2**31:
        raise InputError(f"{option} takes a file descriptor, and not {text!r}")
    return number


def _number(option: str, text: str, base: int = 10) -> int:
    try:
        return int(text, base)
    except ValueError:
        raise InputError(f"{option} takes a number, and not {text!r}") from None
