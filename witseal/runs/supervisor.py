"""The process that holds a run: it makes the sandbox, and answers each call that seccomp holds."""

import os
import resource
import select
import socket
import time
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from msgspec import Struct, structs

from witseal.errors import WitsealError, describe_bug
from witseal.evidence.typed.events import ActionEvent
from witseal.printable import printable
from witseal.process import landlock, namespaces, seccomp
from witseal.process.held_calls import HeldCall, Listener
from witseal.process.view import Mounts
from witseal.recorder.caller import Caller
from witseal.recorder.recorder import Recorder
from witseal.runs import init, names, requests, secret
from witseal.runs.connections import Connections
from witseal.runs.destinations import Destinations
from witseal.runs.lineage import Lineage, Origin
from witseal.runs.open_actions import OpenActions
from witseal.runs.plan import Plan, trusted_path
from witseal.runs.receiver import Receiver
from witseal.runs.recording import Batch
from witseal.runs.refusals import Refusals, outsiders
from witseal.runs.relay import InnerNetwork, in_thread
from witseal.runs.starts import Starts
from witseal.runs.writes import Refused
from witseal.settings import variables
from witseal.settings.settings import Settings
from witseal.wording import explain_denial

_TICK_SECONDS = 0.5


class Run(Struct, frozen=True, kw_only=True):
    """What the front hands to the supervisor."""

    plan: Plan
    caller: Caller
    serve: requests.Serve
    chain_offset: int  # None of the run's events is before it.
    spool: int


def supervise(run: Run, terminal: init.Terminal, front: socket.socket) -> NoReturn:
    """For a forked child of the front. It exits with 0 once all that was inside has ended and is recorded."""
    try:
        _supervise(run, terminal, front)
        os._exit(0)
    except Exception as error:  # noqa: BLE001 - The run ends, and the front says why.
        problem = (
            error.strerror if isinstance(error, OSError) else str(error) if isinstance(error, WitsealError) else None
        )
        init.send(front, init.FAILED, secret.without_secret(problem or describe_bug(error), "the data directory"))
    finally:
        os._exit(1)


def _supervise(run: Run, terminal: init.Terminal, front: socket.socket) -> None:
    terms = Settings.run
    assert terms is not None
    outside, group = outsiders(), os.getpgrp()
    call_filter = seccomp.run_filter(list(outside), guards_group=not landlock.scopes_signals())
    namespaces.enter_own_mounts()
    data_copy, mounts = namespaces.copy_mounts(os.path.realpath(terms.data_dir)), Mounts(run.plan.view)
    mounts.make()
    os.chdir("/")
    os.mkdir(secret.PARENT)
    server = requests.Server(run.serve)
    inside, ours = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if (first := os.fork()) == 0:
        init.start_inside(run.plan, mounts, terminal, call_filter, front, inside)
    inside.close()
    os.waitpid(first, 0)
    os.setsid()  # Out of reach of the terminal.
    with open(os.devnull, "r+b") as null:
        for fd in (0, 1, 2):
            os.dup2(null.fileno(), fd)
    if (network := _receive_descriptor(ours)) is None:
        return  # It has told the front why.

    folder = secret.mount_secret_folder(data_copy)
    mounts.seal()
    # The front starts the worker, which must see the real files.
    environment = {**terms.environment, "PATH": trusted_path(terms.environment, run.plan.view), variables.WORKER: "off"}
    Settings.run = structs.replace(terms, reached_at=f"{folder}/data", environment=environment)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server.start(folder, closes=(front.fileno(), ours.fileno(), network, run.spool))
    receiver = Receiver(f"{folder}/proc")
    inner = InnerNetwork(network, f"{folder}/proc")
    name_server = inner.new_socket(socket.AF_INET, socket.SOCK_DGRAM)
    name_server.bind(("127.0.0.1", names.PORT))
    namespaces.keep_only_capabilities(namespaces.CAP_NET_ADMIN, namespaces.CAP_SYS_PTRACE, namespaces.CAP_SYS_ADMIN)
    if (listener := _receive_descriptor(ours)) is not None:
        supervisor = _Supervisor(
            run, replace(run.caller, environment=environment), f"{folder}/proc", inner, outside, group
        )
        supervisor.serve(listener, receiver, name_server, server, mounts)
    ours.recv(1)  # Process 1 must have told the front how the agent ended, before it finds us gone.
    receiver.stop()
    server.stop()


def _receive_descriptor(channel: socket.socket) -> int | None:
    fds = socket.recv_fds(channel, 1, 1)[1]
    for fd in fds:
        os.set_inheritable(fd, False)
    return fds[0] if fds else None


class _Supervisor:
    def __init__(
        self, run: Run, caller: Caller, proc: str, inner: InnerNetwork, outside: dict[int, str], group: int
    ) -> None:
        settings, plan, lineage = Settings(), run.plan, Lineage(proc)
        recorder = Recorder(settings)
        self._data_dir, self._inner, self._lineage = settings.data_dir, inner, lineage
        self._batch = batch = Batch(recorder, caller, plan.workspace, run.spool)
        self._names = names.Names(lambda name: batch.add_attempt("lookup", name))
        actions = OpenActions(settings.data_dir.chain(settings.segment), run.chain_offset, str(caller.run_id))
        destinations = Destinations(recorder, caller, plan)
        self._starts = Starts(plan, recorder, caller, actions, lineage, batch, self._explain)
        self._connections = Connections(inner, self._names, destinations, lineage, batch, self._explain)
        self._refusals = Refusals(inner, lineage, batch, outside, group, Refused(plan.view, proc))

    def serve(
        self, held_calls: int, receiver: Receiver, name_server: socket.socket, server: requests.Server, mounts: Mounts
    ) -> None:
        listener = Listener(held_calls, self._lineage.pid_of)
        receiver.start(listener)
        waiting, next_tick = select.poll(), time.monotonic() + _TICK_SECONDS
        waiting.register(listener.fd, select.POLLHUP)
        for fd in (receiver.channel.fileno(), name_server.fileno(), server.ended_fd):
            waiting.register(fd, select.POLLIN)
        while True:
            for fd, _ in waiting.poll(_TICK_SECONDS * 1000):
                if fd == server.ended_fd:
                    raise WitsealError("the process that serves hooks has died")
                if fd == name_server.fileno():
                    self._names.serve_one(name_server)
                elif fd != listener.fd and (notice := receiver.next_notice()):
                    self._answer(listener.call_in(notice))
                elif listener.is_unused():
                    self._note_tripped(mounts)
                    self._batch.write()
                    return
                elif fd != listener.fd:
                    raise WitsealError("the process that receives held calls has died")
            if time.monotonic() > next_tick:
                self._note_tripped(mounts)
                self._batch.write_if_due()
                self._inner.withdraw_closed()
                mounts.mend()
                next_tick = time.monotonic() + _TICK_SECONDS

    def _note_tripped(self, mounts: Mounts) -> None:
        for path in mounts.tripwires.tripped():
            self._batch.add_attempt("hidden", path)

    def _answer(self, call: HeldCall) -> None:
        try:
            if call.name.startswith("execve"):
                self._starts.answer(call)
            elif call.name in ("connect", "listen"):
                in_thread(self._connections.answer, call)
            elif call.name == "sendto":
                self._connections.note_send(call)
            else:
                self._refusals.answer(call)
        except OSError as error:
            call.end(error.errno or 1)

    def _explain(self, call: HeldCall, origin: Origin | None, what: str, refusal: ActionEvent | WitsealError) -> None:
        """An error number says too little. But a line of ours would break up a client's own screen."""
        if origin and origin.is_client and call.name == "connect":
            return
        if isinstance(refusal, WitsealError):
            lines = [f"blocked {what}, which could not be recorded: {refusal}"]
        else:
            lines = [f"blocked {what}", *explain_denial(refusal, self._data_dir.option_value)]
        text = "".join(f"witseal: {printable(line)}\n" for line in lines)
        with suppress(OSError):
            call.tell(secret.without_secret(text, self._data_dir.known_as))
