"""Let a client's own sandbox, which is bubblewrap, nest inside a run.

The real `bwrap` needs a user namespace, from which a process could remove the guarded files. So the first `bwrap` on a
run's PATH is a stand-in (bwrap_stand_in.py), and this server makes the sandbox for it. The server is inside the run,
under its seccomp filter, and has the right to mount. A command gets the run's limits, and then those that it asked for.

    server
    └ waiter     one for each `bwrap`. It holds that process at CALLER_FD, so that lineage.py finds whose child it is
      └ command  in the new namespaces
"""

import fcntl
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from witseal.errors import InputError
from witseal.process import namespaces
from witseal.process.spawn import Command, find_executable
from witseal.process.view import OWN_FOLDER, View
from witseal.runs import bwrap_options, bwrap_stand_in, confining
from witseal.runs.bwrap_request import MAX_REQUEST_BYTES, parse_request
from witseal.runs.bwrap_stand_in import LOCK, MAX_DESCRIPTORS, SOCKET
from witseal.runs.lineage import CALLER_FD, WAITER_NAME
from witseal.runs.nested_view import NestedView
from witseal.runs.plan import BWRAP

_CREDENTIALS = struct.Struct("3i")
_FAILED = 1  # As for bubblewrap.


def install() -> socket.socket:
    """Make the stand-in and the server's socket, while /dev can be written."""
    for folder in (os.path.dirname(BWRAP), f"{OWN_FOLDER}/scratch"):
        os.mkdir(folder)
    os.symlink(os.path.realpath(sys.executable), python := f"{OWN_FOLDER}/python")  # A `#!` line has no quoting.
    Path(BWRAP).write_bytes(f"#!{python} -IS\n".encode() + Path(bwrap_stand_in.__file__).read_bytes())
    os.chmod(BWRAP, 0o500)
    listener = socket.create_server(SOCKET, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    return listener


def start_server(listener: socket.socket, view: View) -> None:
    """For the agent's process, after the filter and before all other limits. The server becomes process 1's child."""
    if pid := os.fork():
        os.waitpid(pid, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            _serve(listener, view)
    finally:
        os._exit(0)


def _serve(listener: socket.socket, view: View) -> NoReturn:
    confining.close_all_but(listener.fileno())
    with open(os.devnull, "r+b") as null:
        for fd in (0, 1, 2):
            os.dup2(null.fileno(), fd)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for a waiter.
    namespaces.set_process_name(WAITER_NAME)
    while True:
        with suppress(OSError), listener.accept()[0] as peer:
            if os.fork() == 0:
                try:
                    listener.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _Waiter(peer, view).run()
                finally:
                    os._exit(0)


class _Waiter:
    def __init__(self, peer: socket.socket, view: View) -> None:
        self._peer, self._view = peer, view
        room = socket.CMSG_SPACE(4 * MAX_DESCRIPTORS) + socket.CMSG_SPACE(_CREDENTIALS.size)
        size, ancillary, _, _ = peer.recvmsg(4, room)
        attached = {kind: data for _, kind, data in ancillary}
        self._caller = _CREDENTIALS.unpack(attached[socket.SCM_CREDENTIALS])[0]
        self._lock, *fds = memoryview(attached[socket.SCM_RIGHTS]).cast("i")
        if int.from_bytes(size) > MAX_REQUEST_BYTES:
            raise InputError(f"a request for a sandbox may have {MAX_REQUEST_BYTES // 2**20} MiB")
        request = parse_request(peer.recv(int.from_bytes(size), socket.MSG_WAITALL), fds)
        self._words, self._environment, self._cwd, self._umask, self._fds = request

    def run(self) -> None:
        try:
            exit_code = self._run()
        except (OSError, InputError) as error:
            exit_code = _complain(self._fds.get(2, 2), error)
        self._peer.send(bytes([exit_code]))

    def _run(self) -> int:
        if self._words == ["--help"]:
            os.write(self._fds.get(1, 1), bwrap_options.HELP.encode())
            return 0
        self._refuse_confined_caller()
        wanted = bwrap_options.parse(self._words, self._environment)
        os.dup2(os.pidfd_open(self._caller), CALLER_FD)
        info_fd, sync_fd = (self._fds.pop(-1 if fd is None else fd, None) for fd in (wanted.info_fd, wanted.sync_fd))
        namespaces.unshare(wanted.namespaces & namespaces.PROCESSES)
        if (pid := os.fork()) == 0:
            try:
                self._take_callers_descriptors()
                self._become(wanted)
            except (OSError, ValueError, InputError) as error:
                _complain(2, error)
            finally:
                os._exit(_FAILED)
        if info_fd is not None:
            with suppress(OSError), open(info_fd, "w") as info:
                info.write(f'{{\n    "child-pid": {pid}\n}}\n')
        for fd in self._fds.values():
            os.close(fd)
        if self._peer.fileno() in select.select([self._peer.fileno(), os.pidfd_open(pid)], [], [])[0]:
            os.kill(pid, signal.SIGKILL)  # Its `bwrap` was ended.
        status = os.waitpid(pid, 0)[1]
        if sync_fd is not None:
            os.close(sync_fd)  # Before the caller learns of the end.
        return _exit_code(status)

    def _refuse_confined_caller(self) -> None:
        """A new sandbox would not have the caller's own limits."""
        may_write = fcntl.fcntl(self._lock, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
        is_lock = os.path.samestat(os.fstat(self._lock), os.stat(LOCK))
        if not (may_write and is_lock and _seccomp_filters(self._caller) == _seccomp_filters(os.getpid())):
            raise InputError("a process that is already confined cannot have a sandbox made in its run")

    def _take_callers_descriptors(self) -> None:
        above = max(self._fds, default=2) + 1
        copies = {number: fcntl.fcntl(fd, fcntl.F_DUPFD, above) for number, fd in self._fds.items()}
        for number, fd in copies.items():
            os.dup2(fd, number)
        self._peer.detach()
        confining.close_all_but(*copies)
        if CALLER_FD not in copies:
            os.dup2(os.open(os.devnull, os.O_RDONLY), CALLER_FD)

    def _become(self, wanted: bwrap_options.Wanted) -> NoReturn:
        os.setsid()
        os.umask(0o022)
        namespaces.unshare(namespaces.MOUNTS | wanted.namespaces & ~namespaces.PROCESSES)
        namespaces.follow_mounts()
        if wanted.namespaces & namespaces.NETWORK:
            namespaces.start_loopback()
        os.chdir(self._cwd)
        limits = confining.Limits(self._view)
        for placed in NestedView().enter(wanted.steps):
            limits.extend_to(placed.fd, placed.path, is_scratch=placed.is_scratch)
            os.close(placed.fd)
        limits.enter()
        os.umask(self._umask)
        if wanted.namespaces & namespaces.PROCESSES and not wanted.is_process_1:
            _reap_for_child()
        self._start(wanted)

    def _start(self, wanted: bwrap_options.Wanted) -> NoReturn:
        cwd = wanted.cwd or next(filter(os.path.isdir, (self._cwd, wanted.environment.get("HOME", "/"), "/")))
        os.chdir(cwd)
        name, *arguments = wanted.command
        environment = {os.fsencode(key): os.fsencode(text) for key, text in {**wanted.environment, "PWD": cwd}.items()}
        executable = find_executable(name, os.getcwd(), wanted.environment.get("PATH")) or name
        try:
            Command([wanted.argv0 or name, *arguments], executable, ".", environment).start_here(())
        except OSError as error:
            raise InputError(f"execvp {name}: {error.strerror}") from None


def _reap_for_child() -> None:
    """Be process 1 of the sandbox. It returns in the child."""
    if child := os.fork():
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))
        while (ended := os.wait())[0] != child:
            pass
        os._exit(_exit_code(ended[1]))


def _exit_code(status: int) -> int:
    return code if (code := os.waitstatus_to_exitcode(status)) >= 0 else 128 - code


def _complain(fd: int, error: Exception) -> int:
    with suppress(OSError):
        os.write(fd, os.fsencode(f"bwrap: {getattr(error, 'strerror', None) or error}\n"))
    return _FAILED


def _seccomp_filters(pid: int) -> bytes:
    return Path(f"/proc/{pid}/status").read_bytes().partition(b"\nSeccomp_filters:")[2].split()[0]
