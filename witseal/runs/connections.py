"""Answer `connect` and `listen` for a run, whose own network has only loopback.

The kernel never goes on with a held `connect`, since another thread could change its address or its socket. We make
the connection ourselves, with our copy of both. One to a host outside ends at a relay of ours.
"""

import errno
import fcntl
import os
import socket
import stat
import struct
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address

from witseal.errors import WitsealError
from witseal.evidence.typed.events import ActionEvent
from witseal.process.held_calls import HeldCall
from witseal.process.namespaces import checked, libc
from witseal.resident import RUN_RECORDER
from witseal.runs import bwrap_stand_in
from witseal.runs.addresses import FAST_OPEN, Address, address_in
from witseal.runs.destinations import Destinations
from witseal.runs.lineage import Lineage, Origin
from witseal.runs.names import INTERFACE, OWN_ADDRESS, Names
from witseal.runs.programs import OWN_DESCRIPTOR
from witseal.runs.recording import Batch
from witseal.runs.relay import InnerNetwork, Job, in_thread, listening_ports, relay, without_pacing
from witseal.runs.unix_sockets import InnerSockets, has_abstract_socket, is_mounted_by_itself

Explain = Callable[[HeldCall, Origin | None, str, ActionEvent | WitsealError], None]

_SO_NETNS_COOKIE, _OPEN_ITS_NETWORK = 71, 0x894C
_CONNECT_SECONDS = 30
# A held call stalls an event loop. So a host that takes longer is taken to answer, and a failure shows as a hang-up.
_HOLD_SECONDS = 0.25
_TCP_CLOSE = 7


class Connections:
    def __init__(
        self,
        inner: InnerNetwork,
        names: Names,
        destinations: Destinations,
        lineage: Lineage,
        batch: Batch,
        explain: Explain,
    ) -> None:
        self._inner, self._names, self._destinations = inner, names, destinations
        self._lineage, self._batch, self._explain, self._proc = lineage, batch, explain, lineage.proc
        with inner.new_socket(socket.AF_INET) as sample:
            self._unix, self._network = InnerSockets(), _network_of(sample)
        self._our_sockets = list(map(os.stat, filter(os.path.exists, (f"{RUN_RECORDER}.sock", bwrap_stand_in.SOCKET))))

    def answer(self, call: HeldCall) -> None:
        """It may block, so it is for a thread."""
        try:
            with _socket_in(call) as theirs:
                if self._is_nested(theirs):
                    os.close(fcntl.ioctl(theirs, _OPEN_ITS_NETWORK))  # It fails for one handed in from outside.
                self._listen(call, theirs) if call.name == "listen" else self._connect(call, theirs)
        except OSError as error:
            call.end(error.errno or errno.ETIMEDOUT)
        except BaseException:
            call.end(errno.EPERM)
            raise
        else:
            call.end(0)

    def note_send(self, call: HeldCall) -> None:
        """Record a `sendto` that is meant to leave the run. It goes on, since the run's network leads nowhere."""
        with suppress(OSError), _socket_in(call) as theirs:
            address = address_in(call)
            if theirs.family == socket.AF_UNIX and address.path:
                self._note(call, "unix", address.path)
            elif not self._is_nested(theirs) and (outside := self._outside(theirs, address)):
                if theirs.type != socket.SOCK_STREAM:
                    self._note(call, "datagram", "{}:{}".format(*outside))
                elif call.arguments[3] & FAST_OPEN:
                    self._note(call, "call", "TCP Fast Open to {}:{}".format(*outside))
        call.let_through()

    def _is_nested(self, theirs: socket.socket) -> bool:
        """Whether it is in the network of a sandbox inside the run, from which no connection leads anywhere."""
        return _network_of(theirs) != self._network

    def _listen(self, call: HeldCall, theirs: socket.socket) -> None:
        if theirs.family == socket.AF_UNIX:
            self._unix.note(theirs, _network_of(theirs))
            call.let_through()  # So that its clients learn the server's process, and not ours.
            return
        theirs.listen(call.integer(1))
        if not self._is_nested(theirs):
            self._inner.publish(theirs.family, *theirs.getsockname()[:2])

    def _connect(self, call: HeldCall, theirs: socket.socket) -> None:
        address = address_in(call)
        if theirs.family == socket.AF_UNIX and address.path:
            self._connect_to_file(call, theirs, address.path)
        elif theirs.family == socket.AF_UNIX and address.abstract_name:
            self._connect_to_abstract(call, theirs, address.raw, address.abstract_name)
        elif self._is_nested(theirs) or (outside := self._outside(theirs, address)) is None:
            _connect(theirs, address.raw)
        elif theirs.type != socket.SOCK_STREAM:
            if outside[1]:  # With port 0, `getaddrinfo` is only asking for a route.
                self._note(call, "datagram", "{}:{}".format(*outside))
            raise OSError(errno.ENETUNREACH, "only TCP leaves a run")
        elif theirs.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] != _TCP_CLOSE:
            _connect(theirs, address.raw)  # It is asking how its first call went.
        else:
            self._connect_outside(call, theirs, address, *outside)

    def _connect_to_abstract(self, call: HeldCall, theirs: socket.socket, raw: bytes, name: bytes) -> None:
        """Such a name belongs to one network, so the kernel finds only those of the run."""
        try:
            _connect(theirs, raw)
        except ConnectionRefusedError:
            if has_abstract_socket(f"{self._proc}/self/net", name):
                self._note(call, "unix", os.fsdecode(name))
            raise

    def _connect_to_file(self, call: HeldCall, theirs: socket.socket, path: str) -> None:
        found = OWN_DESCRIPTOR.fullmatch(path)  # A way round the limit on the length of an address.
        where = f"root{path}" if path.startswith("/") else f"cwd/{path}"  # A nested sandbox may hide it.
        where = f"fd/{found[1]}/{found[2]}".rstrip("/") if found else where
        fd = os.open(f"{self._proc}/{call.thread}/{where}", os.O_PATH)
        try:
            if not stat.S_ISSOCK((status := os.fstat(fd)).st_mode):
                raise OSError(errno.ECONNREFUSED, "that is no socket")
            if not self._may_reach(theirs, fd, status):
                self._note(call, "unix", path)
                raise OSError(errno.ECONNREFUSED, "nothing in the run listens there")
            _connect(theirs, struct.pack("=H", socket.AF_UNIX) + f"{self._proc}/self/fd/{fd}".encode())
        finally:
            os.close(fd)

    def _may_reach(self, theirs: socket.socket, fd: int, status: os.stat_result) -> bool:
        """A sandbox with a network of its own reaches only its own servers, and a socket that it was given."""
        if (network := self._unix.network_of(status)) is None:
            return any(os.path.samestat(status, ours) for ours in self._our_sockets)
        return not self._is_nested(theirs) or network == _network_of(theirs) or is_mounted_by_itself(fd)

    def _outside(self, theirs: socket.socket, asked: Address) -> tuple[str, int] | None:
        """The host and the port, unless the address is one within the run."""
        address, port = asked.host, asked.port
        if address is None or asked.family != theirs.family:
            return None
        if not (address.is_loopback or address.is_unspecified):
            return None if str(address) == OWN_ADDRESS else (self._names.name_at(str(address)) or str(address), port)
        if theirs.type != socket.SOCK_STREAM or self._inner.listens_on(port):
            return None
        # Where nothing listens at all, it is waiting for a server of its own to start.
        is_usual = address.is_unspecified or str(address) in ("127.0.0.1", "::1")
        return (
            ("localhost" if is_usual else str(address), port)
            if port in listening_ports(f"{self._proc}/self/net")
            else None
        )

    def _connect_outside(self, call: HeldCall, theirs: socket.socket, asked: Address, host: str, port: int) -> None:
        origin = self._lineage.origin_of(call.thread)
        decided: ActionEvent | WitsealError
        try:
            decided = self._destinations.decide(host, port, origin)
        except WitsealError as error:
            decided = error
        if isinstance(decided, WitsealError) or not decided.is_pending:
            self._explain(call, origin, f"the connection to {host}:{port}", decided)
            raise OSError(errno.EACCES, "the host is not allowed")
        far = Job(self._destinations.connect, host, port, _CONNECT_SECONDS)
        in_thread(far.do)
        if far.is_done.wait(_HOLD_SECONDS):
            far.result()
        # If this fails, `far` is dropped, which closes it.
        in_thread(_relay_when_reached, self._other_end(theirs, asked), far)

    def _other_end(self, theirs: socket.socket, asked: Address) -> socket.socket:
        """Connect their socket to a new one of ours. Its peer keeps a stand-in address, which it may dial again."""
        host = asked.host
        is_ipv4 = isinstance(host, IPv4Address)
        loopback = "127.0.0.1" if is_ipv4 else "::1"
        with self._inner.new_socket(socket.AF_INET if is_ipv4 else socket.AF_INET6) as listener:
            listener.bind((str(host) if host in INTERFACE.network else loopback, 0))
            without_pacing(listener)
            without_pacing(theirs)
            listener.listen()
            listener.settimeout(_CONNECT_SECONDS)
            address, port = listener.getsockname()[:2]
            mapped = f"::ffff:{address}" if is_ipv4 and theirs.family == socket.AF_INET6 else address
            if (number := theirs.connect_ex((mapped, port))) not in (0, errno.EINPROGRESS):
                raise OSError(number, os.strerror(number))
            return listener.accept()[0]

    def _note(self, call: HeldCall, kind: str, target: str) -> None:
        self._batch.add_attempt(kind, target, self._lineage.origin_of(call.thread))


def _socket_in(call: HeldCall) -> socket.socket:
    fd = call.copy_descriptor(call.integer(0))
    try:
        return socket.socket(fileno=fd)
    except OSError:
        os.close(fd)
        raise


def _relay_when_reached(near: socket.socket, far: Job[socket.socket]) -> None:
    with near, suppress(OSError):
        relay(near, far.result())


def _connect(theirs: socket.socket, raw: bytes) -> None:
    checked(libc.connect(theirs.fileno(), raw, len(raw)), "connect")


def _network_of(each: socket.socket) -> bytes:
    return each.getsockopt(socket.SOL_SOCKET, _SO_NETNS_COOKIE, 8)
