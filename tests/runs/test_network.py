"""Network by name. Every name is one of the test's own loopback servers, in a network that has nothing else."""

import json
import sys

import pytest

from tests.product import COMMAND, pack, rule
from witseal.errors import InputError
from witseal.runs.destinations import Destinations, host_pattern
from witseal.runs.names import Names

SERVERS = """
import os, socket, threading, http.server as web
server = web.ThreadingHTTPServer(("127.0.0.1", 0), web.SimpleHTTPRequestHandler)
web.SimpleHTTPRequestHandler.log_message = lambda *_: None
datagrams = socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(server.server_address)
threading.Thread(target=server.serve_forever).start()
print(server.server_port)
while True:
    datagrams.sendto(*datagrams.recvfrom(100))
"""


@pytest.fixture
def port(user):
    return int(user.serve(SERVERS))


def test_only_allowed_hosts_are_reached(user, port):
    udp = "s = socket.socket(type=socket.SOCK_DGRAM); s.setsockopt(socket.IPPROTO_IP, 11, 1)"  # It is told of errors.
    echo = f"{udp}; s.connect(('index.test', {port})); s.send(b'x'); s.recv(1)"
    blocked = {
        "another name": f"fetch('other.test', {port})",
        "its address": f"fetch('127.0.0.1', {port})",
        "mapped": f"fetch('::ffff:127.0.0.1', {port})",
        "datagram": echo,
        "datagram without connect": f"{udp}; s.sendto(b'x', ('other.test', {port})); s.recv(1)",
        "ping": "socket.socket(type=socket.SOCK_DGRAM, proto=1).sendto(b'\\x08' + bytes(7), ('other.test', 0))",
        "without connect": f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {port}))",
    }
    allowed = {
        "name": f"fetch('index.test', {port})",
        "its peer": f"fetch(socket.create_connection(('index.test', {port})).getpeername()[0], {port})",
        "wildcard": f"fetch('a.cdn.test', {port})",
        "own datagrams": f"{udp}; s.bind(('127.0.0.1', 0)); s.sendto(b'200', s.getsockname()); s.recv(9).decode()",
        "own server": "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname()); '200'",
    }
    others = {"lookup": "socket.gethostbyname('stolen.other.test')[:7]", "port": "fetch('index.test', 1)"}

    inside = user.tries(blocked | allowed | others, f"--allow-host index.test:{port} --allow-host *.cdn.test")

    assert {name for name, result in inside.items() if result.startswith("E")} == {*blocked, "port"}
    assert ([inside[name] for name in allowed], inside["lookup"]) == (["200"] * 5, "198.18.")
    assert set(user.denials()) == {f"network/other.test:{port}", f"network/localhost:{port}", "network/index.test:1"}
    reached = [
        each["classified_intent"]["parts"][0].get("hosts") for each in user.actions() if each["outcome"] == "pending"
    ]
    assert reached[1:] == [["index.test"], ["a.cdn.test"]]
    assert "stolen.other.test" in [each["target"] for each in user.listed("attempts") if each["kind"] == "lookup"]
    assert user.refusals() == {
        *(("datagram", f"{host}:{port}") for host in ("index.test", "other.test")),
        *(("call", what) for what in ("making a raw or ICMP socket", f"TCP Fast Open to localhost:{port}")),
    }
    assert user.verdict()["valid"]
    assert user.run("replay", user.actions()[1]["event_id"]).returncode == 0
    assert set(user.tries(blocked).values()) == {"200", "done"}


def test_a_new_host_leaves_a_request_and_a_rule_can_name_one(user, port):
    user.use(pack(rule("cdn", "allow", tool_matches=r"^network/a\.cdn\.test:"), rule("all", "allow", tool_matches=".")))
    fetches = {host: f"fetch('{host}', {port})" for host in ("index.test", "a.cdn.test")}
    assert user.tries(fetches, "") == {"index.test": "EACCES", "a.cdn.test": "200"}
    (request_id,) = (each["approval"]["request_id"] for each in user.actions() if each["approval"])
    assert f"witseal approvals grant {request_id}" in user.said

    user.ok("approvals", "grant", request_id, "--for", "workspace", "--yes")

    for _ in range(2):
        assert user.tries(fetches, "") == {"index.test": "200", "a.cdn.test": "200"}


def test_a_host_that_the_client_does_not_need_leaves_a_request_only_if_its_agent_tries_it(user):
    reach = "import socket; socket.socket().connect_ex(('github.com', 443))"  # This machine has no way out.
    client = user.write("codex", f"#!{sys.executable} -S\n{reach}\nimport os; os.system(input())", 0o755)

    alone = user.held(client, input="true")
    assert (user.denials(), alone.stderr) == (["network/github.com:443"], "")

    with_agent = user.held(client, input=f'python3 -Sc "{reach}"')
    assert "the run blocked the connection to github.com:443; to allow it next time" in with_agent.stderr


def test_suggest_learns_hosts_and_programs_from_a_witnessed_run(user, port):
    work = {"fetch": f"fetch('index.test', {port})", "start": "subprocess.call(['touch', 'a']) == 0"}
    user.stand_ins = user.write("tries.py", user.stand_ins.read_text())  # A script of the project can be learnt.
    unknown = {"unknown": "fetch('unknown.invalid', 443)"}  # It has no address, here or anywhere.
    assert user.tries(work | unknown, "--mode witness --allow-host index.test")["unknown"] == "EHOSTUNREACH"
    assert "witnessed_executed" in user.outcomes()

    user.use(json.loads(user.ok("policy", "suggest", "--json", "--pack-id", "test")))

    others = {"other": f"fetch('other.test', {port})", "other start": "subprocess.call(['mkdir', 'a'])"}
    assert user.tries(work | others, "") == {
        "fetch": "200",
        "start": True,
        "other": "EACCES",
        "other start": "EPERM",
    }


def test_witness_mode_does_not_open_this_machines_services(user, port):
    fetches = {host: f"fetch('{host}', {port})" for host in ("localhost", "index.test")}
    assert set(user.tries(fetches, "--mode witness").values()) == {"EACCES"}


def test_a_server_inside_can_be_visited_and_a_download_is_whole(user, port):
    user.write("large", "0123456789" * 2**19)
    download = f"import urllib.request as r; print(len(r.urlopen('http://index.test:{port}/large').read()))"
    run = user.spawn([*COMMAND, "run", "--allow-host", "index.test", "--", sys.executable, "-uSc", download + SERVERS])

    assert int(run.stdout.readline()) == 10 * 2**19
    assert user.tries({"visit": f"fetch('localhost', {int(run.stdout.readline())})"}) == {"visit": "200"}


def test_a_name_cannot_lead_to_this_machine_unless_the_user_says_so():
    with pytest.raises(OSError, match="no address"):
        Destinations.connect("127.1", 1, 1)  # A name to the filter, and loopback to the resolver.


@pytest.mark.parametrize(
    "given", ["", "*", "a b", "a:b", "a:70000", "http://a", "a.*", "(a|b)", "[|]", "[]", "*.[::1]"]
)
def test_a_host_that_is_none_is_refused(given):
    with pytest.raises(InputError):
        host_pattern(given)


def test_an_ipv6_address_is_allowed_in_any_spelling():
    assert host_pattern("[2001:DB8:0::01]:443") == r"^network/\[2001:db8::1\]:443$"


@pytest.mark.parametrize("label", [b"a/b", b"a.b"])
def test_a_query_for_no_host_name_gets_no_address(label):
    noted = []
    answer = Names(noted.append).answer(bytes(12) + b"\x03" + label + b"\x00\x00\x01\x00\x01")
    assert (answer[3] & 15, noted) == (3, [])
