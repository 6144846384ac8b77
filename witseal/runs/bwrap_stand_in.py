"""The `bwrap` of a run. It hands its arguments, environment and descriptors to nesting.py, and exits as the command.

It is copied into the run as a script, so it imports nothing of WitSeal's. It is written for start-up time.
"""

import _socket
import posix
import sys

SOCKET, LOCK = "/dev/witseal/nesting.sock", "/dev/witseal/recorder.lock"
VERSION = "bubblewrap 0.11.0 (the stand-in of `witseal run`)"
MAX_DESCRIPTORS = 250  # One message can carry no more.


def _is_open(fd: int) -> bool:
    try:
        return posix.get_inheritable(fd)
    except OSError:
        return False  # The descriptor that listed the folder.


def _ask() -> int:
    if sys.argv[1:] == ["--version"]:  # Claude Code asks this inside a sandbox, from which the server is out of reach.
        print(VERSION, flush=True)
        return 0
    fds = [fd for fd in map(int, posix.listdir("/proc/self/fd")) if _is_open(fd)]
    with open("/proc/self/environ", "rb") as file:  # Python has added to its own.
        environment = file.read().split(b"\0")[:-1]
    arguments = [word.encode(sys.getfilesystemencoding(), "surrogateescape") for word in sys.argv[1:]]
    numbers = b" ".join(b"%d" % number for number in (posix.umask(0), len(arguments), *fds))
    body = b"\0".join([numbers, posix.getcwdb(), *arguments, *environment])
    handed = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (posix.open(LOCK, posix.O_RDWR), *fds))
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(SOCKET)
    server.sendmsg([len(body).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handed)])
    server.sendall(body)
    return (server.recv(1) or b"\1")[0]


if __name__ == "__main__":
    try:
        posix._exit(_ask())
    except OSError as error:
        sys.exit(f"bwrap: this process cannot have a sandbox made in its run: {error.strerror}")
    except KeyboardInterrupt:
        sys.exit(130)
