"""Write the folder that later releases must open: `python -m tests.releases.record`. README.md says where to run it."""

import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.mcp.proxy.guarded import guarded
from tests.notary.authority import authority
from tests.product import Product, copy_data_dir, pack, rule
from tests.releases import agent_work
from tests.releases.sample import FOLDER, QUESTIONS, SERVER, answer, call_tools, notary
from witseal import __version__

SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Shop", "version": "1"},
    "servers": [{"url": "https://shop.example"}],
    "paths": {"/orders": {"get": {"operationId": "listOrders", "responses": {"200": {"description": "The orders."}}}}},
}
TEAM = pack(
    rule("no-uname", "deny", command_matches="^uname"),
    rule("ask-before-seq", "require-approval", command_matches="^seq"),
    pack_id="team",
)


def run_commands(witseal):
    witseal.ok("policy", "add", "starter")
    (witseal.home / "team.json").write_text(json.dumps(TEAM))
    witseal.ok("policy", "add", witseal.home / "team.json")
    witseal.ok("rules", "add", "--kind", "rate", "--target", "nproc", "--max-calls", "1", "--scope", "global")
    witseal.ok("rules", "add", "--kind", "prerequisite", "--target", "git push", "--requires", "pytest", "--draft")
    witseal.ok("exec", "--", "echo", "café", "TOKEN=made-up-4f9a1c27b04e")
    witseal.run("exec", "--", "printf", r"to be purged \377")
    witseal.ok("purge", "--event", "3", "--reason", "a sample")
    witseal.ok("exec", "--effects", "--", "sh", "-c", "echo one > notes.txt")
    witseal.ok("exec", "--confine", "--", "cat", "notes.txt")
    witseal.ok("exec-file", "--path", "more.txt", input=b"two\n")
    witseal.ok("exec", "--", "nproc")
    assert witseal.run("exec", "--", "false").returncode == 1
    assert witseal.run("exec", "--", "uname").returncode == 100
    witseal.ok("exec", "--mode", "witness", "--", "uname")
    request = re.search(rb"req_\w+", witseal.run("exec", "--", "seq", "2").stderr)[0]
    witseal.ok("approvals", "grant", request.decode())
    witseal.ok("exec", "--", "seq", "2")


def suffer_faults(witseal):
    witseal.run("exec", "--mode", "witness", "--", "sh", "-c", "kill -9 $PPID")
    with witseal.chain.open("ab") as file:
        file.write(b'{"agent_identifier":"cli-')
    witseal.ok("exec", "--", "true")


def run_hooks(witseal):
    def hook(name, **fields):
        payload = {"session_id": "sample", "cwd": str(witseal.project), "hook_event_name": name, **fields}
        witseal.ok("hook", "claude-code", "--mode", "witness", input=json.dumps(payload).encode())

    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "toolu_1"}
    hook("PreToolUse", **call)
    hook("PostToolUse", **call, tool_response={"stdout": "12 passed in 0.4s", "stderr": "", "interrupted": False})
    hook("Stop", last_assistant_message="All 14 tests passed.")


def govern_tools(witseal):
    call_tools(witseal, "witness", "get_note", "send_note")
    witseal.ok("tools", "approve", "get_note", "send_note")
    witseal.ok("tools", "kill", "send_note", "--reason", "a sample")
    call_tools(witseal, "gate", "get_note", "send_note")
    for paths in (SPEC["paths"], {**SPEC["paths"], "/items": {"get": {"responses": {"200": {"description": "All."}}}}}):
        (witseal.home / "shop.json").write_text(json.dumps({**SPEC, "paths": paths}))
        witseal.ok("api", "import", witseal.home / "shop.json", "--name", "shop")
    witseal.ok("tools", "approve", "--server", "shop", "--all")


def sign_in(witseal):
    with guarded() as server:
        witseal.ok("proxy", "login", "mail", "--url", server.url, env={"BROWSER": "curl -sL -o /dev/null %s"})


def sign_and_export(witseal, files):
    (files / "first-key.txt").write_text(witseal.ok("key", "show"))
    witseal.ok("checkpoint", "--out", files / "checkpoint.txt")
    witseal.ok("key", "rotate")
    (files / "last-key.txt").write_text(witseal.ok("key", "show"))
    (files / "notary-key.txt").write_text(witseal.ok("--data-dir", files / "notary", "key", "show"))
    with notary(witseal, files / "notary") as url, authority(witseal.home / "tsa") as tsa:
        witseal.ok("tsa", "add", tsa.url, "--root", shutil.copy(tsa.root, files / "tsa-root.pem"))
        witseal.ok("notary", "add", url, "--key", files / "notary-key.txt")
        witseal.ok("checkpoint")
        witseal.ok("evidence", "export", "--checkpoint", files / "checkpoint.txt", "--out", files / "export.json")
        witseal.ok("evidence", "export", "--start", "5", "--end", "8", "--no-content", "--out", files / "part.json")
        witseal.ok("evidence", "export", "--session", agent_work.SESSION, "--out", files / "part-session.json")
        witseal.ok("evidence", "export", "--end", "1", "--format", "dsse", "--out", files / "export.dsse.jsonl")
        witseal.ok("receipt", "prove", "1", "--content", "--out", files / "proof.json")
        witseal.ok("receipt", "prove", "1", "--format", "tlog-proof", "--out", files / "proof.tlog-proof")
        (files / "trust.txt").write_text(witseal.ok("key", "show", "--format", "trust"))
        witseal.ok("notary", "remove", url)
        witseal.ok("tsa", "remove", tsa.url)
    witseal.ok("api", "share", "shop", "--out", files / "shop.witseal-api.json")
    shutil.copy(witseal.data_dir / "tools.lock", files)


def record(home):
    release = FOLDER / __version__
    (files := release / "files").mkdir(parents=True)
    os.environ.clear()
    os.environ.update(
        HOME=str(home), PATH="/usr/bin:/bin", LANG="C.UTF-8", WITSEAL_WORKER="off", WITSEAL_NOTIFICATIONS="off"
    )
    witseal = Product(home)
    shutil.copy(SERVER, home)
    witseal.ok("init")
    witseal.ok("--segment", "old", "exec", "--mode", "witness", "--", "true")
    witseal.ok("--segment", "old", "segment", "rotate")
    for part in (run_commands, suffer_faults, run_hooks, govern_tools, sign_in, *agent_work.PARTS):
        part(witseal)
    (home / ".claude/settings.json").write_text('{"model": "sample"}\n')
    witseal.ok("connect", "claude-code")
    shutil.copy(home / ".claude/settings.json", files / "claude-settings.json")
    sign_and_export(witseal, files)
    answers = {question: answer(witseal, files, question) for question in QUESTIONS}
    (release / "answers.json").write_text(json.dumps({"home": str(home), "answers": answers}, indent=1) + "\n")
    witseal.ok("recorder", "stop")
    with closing(sqlite3.connect(witseal.data_dir / "snapshots/content.db")) as snapshots:
        snapshots.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Its log would be a fifth of the sample.
    copy_data_dir(witseal.data_dir, release / "data")


if __name__ == "__main__":
    scratch = Path(sys.argv[1])
    scratch.mkdir()
    record(scratch)
