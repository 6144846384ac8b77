"""Decide whether a run may connect to a host, and record that as a call of the tool `network/HOST:PORT`."""

import errno
import ipaddress
import json
import math
import re
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from witseal.errors import InputError
from witseal.evidence.typed.actions import ClassifiedIntent, ToolCall
from witseal.evidence.typed.events import ActionEvent
from witseal.policy.engine import findings
from witseal.policy.schema import POLICY_SCHEMA, Pack
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.actions import Action
from witseal.recorder.caller import Caller
from witseal.recorder.recorder import Recorder
from witseal.risk import Assessment
from witseal.risk.results import tool_part
from witseal.runs.lineage import Origin
from witseal.runs.names import is_host_name
from witseal.runs.plan import Plan
from witseal.runs.recording import record_at_once
from witseal.store.packs import parse_and_keep

SERVER = "network"
UNNEEDED_RULE = "unneeded-host"

_RULE_SECONDS = 60  # After which a host that a rule allowed is judged again.
_DENIAL_SECONDS = 1  # A client that tries again at once leaves one event.
_THIS_MACHINE = r"(localhost|127\.0\.0\.1|\[::1\])"
_NEW_HOST = {
    "id": "new-host",
    "match": {"action_type": "tool_call"},
    "decision": "require-approval",
    "reason": "no flag, profile or rule allows this host",
    "suggestion": "ask the user to grant the request, or to start the run with --allow-host",
}
_NO_NETWORK = {
    "id": "no-network",
    "match": {"action_type": "tool_call"},
    "decision": "deny",
    "reason": "a rule turns the network off for this run",
}
_UNNEEDED = {
    "id": UNNEEDED_RULE,
    "match": {"action_type": "tool_call"},
    "decision": "deny",
    "reason": "the client works without this host, which no flag or rule allows",
}


def host_pattern(given: str) -> str:
    """For HOST, HOST:PORT or *.DOMAIN: the pattern of the tools that it allows. Raises InputError."""
    found = re.fullmatch(r"(\*\.)?(\[[0-9a-f:.]+\]|[^:]+)(?::([0-9]{1,5}))?", given.lower())
    name = found and (found[2] if is_host_name(found[2]) else None if found[1] else _as_recorded(found[2]))
    if not found or not name or int(found[3] or 0) > 65535:
        raise InputError(f"--allow-host takes HOST, HOST:PORT or *.DOMAIN, and not {given!r}")
    host = _THIS_MACHINE if re.fullmatch(_THIS_MACHINE, name) else re.sub(r"[.\[\]]", r"\\\g<0>", name)
    return f"^{SERVER}/" + (r"[^:]+\." if found[1] else "") + f"{host}:{int(found[3]) if found[3] else '[0-9]+'}$"


def _as_recorded(bracketed: str) -> str | None:
    """The one spelling that a connection to this IPv6 address has. None if it is no such address."""
    with suppress(ValueError):
        if re.fullmatch(r"\[[0-9a-f:.]+\]", bracketed):
            address = ipaddress.IPv6Address(bracketed[1:-1])
            return str(address.ipv4_mapped or f"[{address}]")
    return None


def is_this_machine(address: str) -> bool:
    """Also for a link-local address, where a cloud's metadata service hands out the machine's credentials."""
    parsed = ipaddress.ip_address(address.partition("%")[0])
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified:
        return True
    with (
        suppress(OSError),
        socket.socket(socket.AF_INET if parsed.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as probe,
    ):
        probe.bind((str(parsed), 0))
        return True
    return False


class Destinations:
    """It may be shared between threads."""

    def __init__(self, recorder: Recorder, caller: Caller, plan: Plan) -> None:
        self._recorder, self._caller, self._cwd = recorder, caller, plan.workspace or plan.cwd
        self._for_other_hosts = _NEW_HOST if plan.has_network else _NO_NETWORK
        self._unneeded = plan.profile.unneeded_hosts if plan.profile else ()
        self._patterns = {given: host_pattern(given) for given in plan.hosts}
        self._decided: dict[tuple[str, int, bool], tuple[float, ActionEvent]] = {}
        self._lock = threading.Lock()

    def decide(self, host: str, port: int, origin: Origin | None) -> ActionEvent:
        """The intent or the denial, which is on disk. Raises WitsealError."""
        # A request for the client's own look at such a host would lead the user to open it to the agent.
        is_unneeded = bool(origin and (origin.is_client or origin.is_chore)) and f"{host}:{port}" in self._unneeded
        with self._lock:
            until, event = self._decided.get(key := (host, port, is_unneeded), (0.0, None))
            if event is None or time.monotonic() > until:
                # A service of this machine could act on the witness for the agent, so witness mode does not open it.
                mode = "gate" if _is_named_as_this_machine(host) else self._caller.mode
                caller = replace(self._caller, mode=mode, parent_event_id=origin.action_id if origin else None)
                action = self._action(host, port, _UNNEEDED if is_unneeded else self._for_other_hosts)
                event = record_at_once(self._recorder, caller, action)
                self._decided[key] = time.monotonic() + self._seconds_to_keep(event), event
            return event

    @staticmethod
    def connect(host: str, port: int, seconds: float) -> socket.socket:
        """Whoever owns a name chooses its address, so DNS cannot make one lead to this machine. Raises OSError."""
        problem, may_be_here = OSError(errno.EHOSTUNREACH, "it has no address"), _is_named_as_this_machine(host)
        with suppress(socket.gaierror, UnicodeError):
            for *_, (address, *_) in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
                try:
                    if may_be_here or not is_this_machine(str(address)):
                        return socket.create_connection((str(address), port), seconds)
                except OSError as error:
                    problem = error
        raise problem

    def _seconds_to_keep(self, event: ActionEvent) -> float:
        if not event.is_pending:
            return _DENIAL_SECONDS
        rule = event.policy_decision.matched_rule
        is_by_rule = event.mode == "gate" and not event.approval and rule and rule.pack_id != "witseal-run"
        return _RULE_SECONDS if is_by_rule else math.inf

    def _action(self, host: str, port: int, last_rule: Mapping[str, object]) -> Action:
        tool = f"{SERVER}/[{host}]:{port}" if ":" in host else f"{SERVER}/{host}:{port}"
        part = tool_part(tool, 2, [f"Connects to {host}."], ["network"], understood=True, hosts=[host])
        details = {"host": host, "port": port}
        return Action(
            ToolCall(tool=tool, cwd=self._cwd),
            lambda _: Assessment([part]),
            details,
            choose_packs=partial(self._packs, last_rule),
        )

    def _packs(
        self, last_rule: Mapping[str, object], active: Sequence[Pack], classified: ClassifiedIntent
    ) -> Sequence[Pack]:
        """A rule that names the host decides, then a flag or the profile. Any other rule can only deny."""
        found = findings(active, classified, with_escaped_bytes(self._caller.agent)) if active else ()
        matches = (match for each in found if each.rule for match in each.rule.match.walk())
        if any(SERVER in (match.tool_matches or "") for match in matches):
            return active
        assert isinstance(classified.intent, ToolCall)
        for given, pattern in self._patterns.items():
            if re.search(pattern, classified.intent.tool):
                rule = {"id": "allowed-host", "match": {"tool_matches": pattern}, "decision": "allow"}
                return [self._pack({**rule, "reason": f"the run allows {given}"})]
        return [*active, self._pack(last_rule)]

    def _pack(self, rule: Mapping[str, object]) -> Pack:
        """It is kept like any other, so that `verify` and `replay` can check the decision."""
        document = {"schema_version": POLICY_SCHEMA, "pack_id": "witseal-run", "version": "1.0.0", "rules": [rule]}
        document["description"] = "The hosts of one `witseal run`."
        return parse_and_keep(self._recorder.data_dir, json.dumps(document).encode(), "the run's hosts")


def _is_named_as_this_machine(host: str) -> bool:
    """Whether it is an address of this machine, or /etc/hosts gives it one."""
    addresses = ["127.0.0.1" if host == "localhost" else host]
    with suppress(OSError), open("/etc/hosts", errors="replace") as table:
        rows = (line.partition("#")[0].lower().split() for line in table if host in line.lower())
        addresses += [row[0] for row in rows if host in row[1:]]
    for address in addresses:
        with suppress(ValueError):
            if is_this_machine(address):
                return True
    return False
