"""The resident's memory over 100,000 actions. The requests come from this process, as the launcher would send them."""

import json
import statistics
import time
from contextlib import suppress
from pathlib import Path

import harness
import psutil
from harness import WITSEAL, check, run

from witseal.resident.client import Resident, describe_caller
from witseal.resident.control import running_residents
from witseal.resident.server import SPARE_HANDLER_SECONDS
from witseal.store.layout import DataDir

ACTIONS = harness.LONG_CHAIN_EVENTS // 10
ACTIONS_IN_A_TURN = 50


def send(resident: Resident, event: str, session: int, **fields: object) -> None:
    payload = {"hook_event_name": event, "session_id": f"session {session}", "cwd": str(Path.cwd()), **fields}
    caller = describe_caller(["hook", "claude-code", "--mode", "witness"])
    answer = resident.ask({"verb": "hook", **caller, "payload": json.dumps(payload).encode(), "seconds": 10})
    assert answer == ("", "", 0, ""), answer


def megabytes(supervisor: psutil.Process) -> float:
    """Its handlers are forks, so only the memory that is their own counts again."""
    own = 0
    for handler in supervisor.children():
        with suppress(psutil.NoSuchProcess):  # A spare one has just ended.
            own += handler.memory_full_info().uss
    return (supervisor.memory_info().rss + own) / 1e6


with harness.scratch_home():
    run("git", "init", "--quiet")
    run(WITSEAL, "policy", "add", "starter")
    run(WITSEAL, "exec", "--quiet", "true")
    (running,) = running_residents(DataDir())
    assert running.process is not None
    resident, sizes = Resident(DataDir().root), []
    for number in range(ACTIONS):
        session = number // (10 * ACTIONS_IN_A_TURN)
        line = f"grep -rn name_{number} src/part_{number % 97} | head -{number % 50}"
        call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": f"toolu_{number}"}
        send(resident, "PreToolUse", session, **call)
        send(resident, "PostToolUse", session, **call, tool_response={"stdout": f"src/a.py:{number}: name_{number}"})
        if number % ACTIONS_IN_A_TURN == ACTIONS_IN_A_TURN - 1:
            sizes.append(megabytes(running.process))
            send(resident, "Stop", session, last_assistant_message=f"I searched src for name_{number}.")
    assert running.process.is_running()
    # A spare handler lives for five seconds, and its memory comes on top if it has to check a reply meanwhile.
    time.sleep(SPARE_HANDLER_SECONDS + 1)
    check(f"the resident with its handlers after {ACTIONS:,} actions", megabytes(running.process), 100, " MB")
    check("the same meanwhile, median", statistics.median(sizes), 100, " MB", f"peak {max(sizes):.0f} MB")
harness.finish()
