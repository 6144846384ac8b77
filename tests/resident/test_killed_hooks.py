"""A client runs a call whose hook was killed, while the resident may still be saving the files."""

import json
import socket

import pytest

from tests.product import wait_until
from witseal.resident.client import pack
from witseal.store.chain import Appender
from witseal.store.layout import DataDir
from witseal.workspace.notes import has_note

LINE = "rm first second"


@pytest.mark.parametrize("narrowing", [(), ("--path", ".")])
def test_an_undo_says_that_a_late_snapshot_may_lack_changes(witseal, residents, monkeypatch, narrowing):
    residents.started()
    for name in ("first", "second"):
        (witseal.project / name).write_text(name)
    call = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(witseal.project), "tool_name": "Bash"}
    call |= {"tool_input": {"command": LINE}, "tool_use_id": f"use-{LINE}"}
    caller = {"words": [b"hook", b"claude-code"], "environment": b"HOME=%b" % bytes(witseal.home), "cwd": b"/"}
    body = pack({"verb": "hook", **caller, "payload": json.dumps(call).encode(), "seconds": 60})
    data_dir, (address,) = DataDir(str(witseal.data_dir)), (witseal.data_dir / "resident").glob("*.sock")
    monkeypatch.chdir(address.parent)

    # The chain's lock holds the resident back until the hook has gone and the call has begun.
    with Appender(data_dir, "default"), socket.socket(socket.AF_UNIX) as hook:
        hook.connect(address.name)
        with address.with_suffix(".lock").open("r+b") as proof:
            socket.send_fds(hook, [len(body).to_bytes(4) + body], [proof.fileno()])
        assert hook.recv(64)  # The request is accepted.
        (witseal.project / "first").unlink()
    wait_until(lambda: has_note(data_dir, witseal.events()[-1]["event_id"]))
    (witseal.project / "second").unlink()
    residents.hook("PostToolUse", command=LINE, tool_response={"stdout": "", "stderr": ""})

    missed = witseal.run("undo", witseal.events()[-1]["event_id"], "--dry-run", "--path", "first")
    assert b"its hook was ended" in missed.stdout
    undone = json.loads(witseal.ok("undo", "--yes", "--json", *narrowing))
    assert ([path.name for path in witseal.project.iterdir()], undone["complete"]) == (["second"], False)
    assert "its hook was ended before the files were saved" in undone["not_undone"][0]
