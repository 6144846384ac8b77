"""How soon the resident signs after a burst, what that costs an action, and how often a notary hears of it."""

import json
import os
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path

import harness
from harness import WITSEAL, check, run

from witseal.resident.client import Resident, describe_caller
from witseal.store import segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

BURSTS, CALLS = 4, 300
numbers, heard = count(), []


class Notary(BaseHTTPRequestHandler):
    """It only counts. A chain that it has not cosigned is sent again, so this is the most that a notary gets."""

    def do_POST(self) -> None:
        heard.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(b"HTTP/1.0 503 X\r\n\r\n")


def one_call(resident: Resident) -> float:
    """The seconds of both halves, as the launcher would send them."""
    call = {"session_id": "burst", "cwd": str(Path.cwd()), "tool_name": "Bash", "tool_use_id": f"use{next(numbers)}"}
    call |= {"tool_input": {"command": "git status --short"}, "tool_response": {"stdout": ""}}
    request = {"verb": "hook", **describe_caller(["hook", "claude-code", "--mode", "witness"]), "seconds": 10}
    started = time.perf_counter()
    for event in ("PreToolUse", "PostToolUse"):
        answer = resident.ask({**request, "payload": json.dumps({**call, "hook_event_name": event}).encode()})
        assert answer == ("", "", 0, ""), answer
    return time.perf_counter() - started


def seconds_until_signed() -> float:
    started = time.perf_counter()
    with view_chain(DataDir(), "default") as chain:
        size = segments.length(chain)
    while not any(each.size == size for each in KeptCheckpoints(DataDir(), "default", 0).read()):
        assert time.perf_counter() - started < 120
        time.sleep(0.02)
    return time.perf_counter() - started


with harness.scratch_home(), HTTPServer(("127.0.0.1", 0), Notary) as notary:
    threading.Thread(target=notary.serve_forever, daemon=True).start()
    run("git", "init", "--quiet")
    run(WITSEAL, "policy", "add", "starter")
    run(WITSEAL, "notary", "add", f"http://127.0.0.1:{notary.server_port}", "--key", "5a" * 32)
    run(WITSEAL, "exec", "--quiet", "true")
    resident, began = Resident(DataDir().root), time.monotonic()
    calls: dict[str, list[float]] = {"on": [], "off": []}
    delays = []
    for _ in range(BURSTS):
        for worker in ("off", "on"):  # They take turns, so that a busy machine slows them alike.
            os.environ["WITSEAL_WORKER"] = worker
            calls[worker] += [one_call(resident) for _ in range(CALLS)]
        delays.append(seconds_until_signed())
    on, off = statistics.median(calls["on"]), statistics.median(calls["off"])
    detail = f"at worst {max(delays):.2f} s"
    check(f"from the last of {2 * CALLS} events until it is signed", statistics.median(delays), 1, " s", detail)
    check("a call with signing, to one without", on / off, 1.1, detail=f"{on * 1e3:.2f} and {off * 1e3:.2f} ms")
    minutes = (time.monotonic() - began) // 60 + 1
    check("requests to the notary", len(heard) / minutes, 2, " a minute", f"for {2 * CALLS * BURSTS:,} events")
    run(WITSEAL, "recorder", "stop")
harness.finish()
