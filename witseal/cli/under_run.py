"""Serve one request from inside a run. The caller is not trusted.

`Settings.run` fixes the data directory, mode, session and environment. This process has the agent's view of the files,
so no path that a caller names leads further than the caller could go itself.
"""

import hmac
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
from msgspec.structs import replace

from witseal.cli import app
from witseal.cli.exec import begin_command, finish_command, load_ahead
from witseal.cli.exec_messages import WE_FAILED
from witseal.cli.hook import answer_hook
from witseal.cli.stderr import as_complaint
from witseal.process.pump import write_all
from witseal.resident import SERVED_IN_A_RUN
from witseal.resident.client import ACCEPTED
from witseal.resident.delegation import Delegate
from witseal.resident.requests import (
    MAX_REQUEST_BYTES,
    BeginRequest,
    FinishRequest,
    HookRequest,
    Host,
    SdkRequest,
    ServeRequest,
)
from witseal.resident.server import Connection, message, proves_write_access, receive
from witseal.runs.secret import without_secret
from witseal.settings.settings import Settings
from witseal.workspace.warm import Warm

_SEND_SECONDS = _HOOK_SECONDS = 10
_SEAL_BYTES = 32

_parse = msgspec.msgpack.Decoder(HookRequest | BeginRequest | FinishRequest | SdkRequest | ServeRequest).decode


class RequestHandler:
    """One is made for a run. It is called in a new process for each connection, or in the one that lasts, for hooks."""

    def __init__(self, secret_folder: str) -> None:
        assert Settings.run is not None
        self._folder, self._data_dir, self._key = secret_folder, Settings.run.data_dir, os.urandom(32)
        os.environ.clear()
        os.environ.update(Settings.run.environment)
        self._warm = Warm()  # It opens nothing until a hook uses it.
        load_ahead()

    def __call__(self, peer: socket.socket, lock: os.stat_result, is_lasting: bool) -> None:
        peer.settimeout(_SEND_SECONDS)
        start, fds, _, _ = socket.recv_fds(peer, 4, 4)
        for fd in fds:
            os.set_inheritable(fd, False)
        while is_lasting and fds[1:]:
            os.close(fds.pop())
        is_proved = proves_write_access(fds[:1], lock)
        size = int.from_bytes(start + receive(peer, 4 - len(start)))
        if not is_proved or size > MAX_REQUEST_BYTES:
            return
        request = _parse(receive(peer, size))
        peer.settimeout(None)
        peer.sendall(message(ACCEPTED, None))
        with suppress(OSError):
            os.chdir(request.cwd or b"/")
        if isinstance(request, HookRequest):
            signal.alarm(_HOOK_SECONDS)
            answer = answer_hook(request, Host(warm=self._warm if is_lasting else None), Connection(peer).is_open)[0]
            signal.alarm(0)
            Connection(peer).answer(self._tidied(answer))
        elif is_lasting:
            return  # It only began like a hook.
        elif isinstance(request, SdkRequest):
            from witseal.sdk.remote import Service  # Most runs have no use for it.

            name = os.path.basename(self._folder).encode()
            Service(peer, lambda answer: answer.replace(name, b"0" * len(name))).serve()
        elif isinstance(request, BeginRequest):
            self._begin(request, Connection(peer))
        elif isinstance(request, FinishRequest):
            Connection(peer).answer(self._tidied(self._finish(request)))
        elif len(fds) == 4:
            Connection(peer).answer(self._serve(request, peer, *fds[1:]))

    def _begin(self, request: BeginRequest, connection: Connection) -> None:
        """A marker is a file of the data directory. So we hold it, for as long as the caller holds a pipe."""
        gone, alive = os.pipe()
        names = []

        def keep_marker(name: str, fd: int) -> None:
            names.append(name)
            if fd >= 0:
                os.dup(fd)  # It stays open until this process exits.
            connection.share_marker(name, alive if fd >= 0 else -1)

        # The marker of an earlier attempt could be that of anyone's action.
        answer = begin_command(replace(request, marker=None, can_ask=False), Host(share_marker=keep_marker))
        if answer and (plan := answer[2]):
            ticket = plan["ticket"]
            assert isinstance(ticket, bytes)
            plan["ticket"] = self._seal(names[-1], ticket) + ticket
        connection.answer(answer and (self._tidied(answer[0]), *answer[1:]))
        os.close(alive)
        os.read(gone, 1)

    def _finish(self, request: FinishRequest) -> tuple[str, int]:
        """The ticket holds the intent, which the outcome will repeat."""
        seal, ticket = request.ticket[:_SEAL_BYTES], request.ticket[_SEAL_BYTES:]
        if not hmac.compare_digest(seal, self._seal(request.marker, ticket)):
            return as_complaint("this run did not begin that action"), WE_FAILED
        return finish_command(replace(request, ticket=ticket), Host())

    def _serve(self, request: ServeRequest, peer: socket.socket, stdin: int, stdout: int, stderr: int) -> int:
        words = request.arguments()
        if app.command_in(words) not in SERVED_IN_A_RUN:
            return WE_FAILED
        (out_reader, out_writer), (err_reader, err_writer) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            for number, fd in enumerate((stdin, out_writer, err_writer)):
                os.dup2(fd, number)
            Delegate.current = Delegate(peer, self._folder)
            Settings.run = Settings.run and replace(Settings.run, served_for=request.variables())
            _run_line(words)
        for fd in (stdin, out_writer, err_writer):
            os.close(fd)
        pumps = [
            threading.Thread(target=self._pass_on, args=ends) for ends in ((out_reader, stdout), (err_reader, stderr))
        ]
        for pump in pumps:
            pump.start()
        if (
            peer.fileno() in select.select([peer.fileno(), os.pidfd_open(pid)], [], [])[0]
        ):  # The client has ended its `witseal`.
            os.kill(pid, signal.SIGTERM)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        for pump in pumps:
            pump.join()
        return exit_code if exit_code >= 0 else 128 - exit_code

    def _pass_on(self, source: int, target: int) -> None:
        with suppress(OSError), open(source, "rb") as lines:
            for line in lines:
                write_all(target, os.fsencode(self._tidied(os.fsdecode(line))))

    def _seal(self, marker: str, ticket: bytes) -> bytes:
        return hmac.digest(self._key, marker.encode() + b"\0" + ticket, "sha256")

    def _tidied(self, answer: Any) -> Any:
        if isinstance(answer, tuple):
            return tuple(map(self._tidied, answer))
        return without_secret(answer, self._data_dir) if isinstance(answer, str) else answer


def _run_line(words: list[str]) -> NoReturn:
    exit_code = WE_FAILED
    try:
        sys.argv[1:] = words
        sys.stdin = open(0, closefd=False)  # noqa: SIM115 - The old one knows what kind of file it was.
        sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
        app.main()
    except SystemExit as stop:
        exit_code = stop.code if isinstance(stop.code, int) else 0
    finally:
        os._exit(exit_code)
