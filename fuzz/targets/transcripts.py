"""Whatever a client's transcript holds, the import ends well, its chain verifies, and a second import adds nothing.

What was imported can be shown, with no control character. The hooks, which read the end of the same files, never fail.
"""

import gzip
import json
import shutil
from contextlib import chdir
from types import SimpleNamespace

import zstandard

from fuzz.choices import words_in
from fuzz.commands import printed_by
from fuzz.damage import damaged_bytes, damaged_value
from fuzz.scratch import Scratch
from tests.clients.transcripts.made import MAKERS, Claude, Codex, Copilot, Gemini
from tests.clients.transcripts.made_more import MORE_MAKERS
from tests.gates import GATES
from witseal.clients.hooks.transcripts import messages
from witseal.clients.transcripts import CLIENT_NAMES
from witseal.known_clients import DIALECTS
from witseal.known_clients.dialect import BEFORE
from witseal.sealing.live import verify_live
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

_HUNK = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
_PATCH = (
    "*** Begin Patch\n*** Add File: b.txt\n+b\n*** Update File: a.txt\n*** Move to: c.txt\n@@\n-two\n+2\n*** End Patch"
)
_READING = ("sessions show SESSION", "sessions list", "diff --session SESSION", "why a.txt", "report --format html")


def _with_what_only_it_writes(made):
    if isinstance(made, Claude):
        hunk = {"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 2, "lines": [" one", "-two", "+2"]}
        made.edit("a.txt", "one\ntwo\n", "two", "2").write("b.txt", "b\n")
        made.call("MultiEdit", file_path="a.txt").result("Updated.", {"filePath": "a.txt", "structuredPatch": [hunk]})
        made.prompt("Look.", isSidechain=True).add(
            {"type": "progress", "data": {"agentId": "a", "message": made.rows[1]}}
        )
        made.prompt("", type="attachment", attachment={"type": "queued_command", "prompt": "And lint."})
    elif isinstance(made, Codex):
        made.call("exec_command", cmd="make").told("a\n", "running with session ID 7")
        made.call("write_stdin", session_id=7, chars="").told("b", "exited with code 2")
        made.free_form("apply_patch", _PATCH).result(json.dumps({"output": "Done", "metadata": {"exit_code": 0}}))
        made.free_form("exec", "await tools.exec_command()")
        made.completed("CommandExecution", id="1", status="failed", exit_code=1, command=["ls"], cwd="file:///a%20b")
        made.completed(
            "FileChange", id="2", status="completed", changes={"a.txt": {"type": "update", "unified_diff": _HUNK}}
        )
        made.completed("McpToolCall", id="3", server="db", tool="rows", arguments={}, result={"content": "none"})
        made.result("Script completed")
    elif isinstance(made, Gemini):
        shown = {"fileDiff": _HUNK, "filePath": f"{made.cwd}/a.txt", "originalContent": "one\ntwo\n"}
        made.tool("replace", {"file_path": "a.txt"}, {"output": "Modified."}, resultDisplay=shown)
        made.add({"$set": {"messages": made.rows[1:3]}}).row("info", "Request cancelled.")
    elif isinstance(made, Copilot):
        diff = f"diff --git a/a b/a\n--- a{made.cwd}/a.txt\n+++ b{made.cwd}/a.txt\n{_HUNK}"
        made.tool("edit", {"path": "a.txt"}, result={"content": "Updated.", "detailedContent": diff})
        made.tool("bash", {"command": "touch a"}, success=False, error={"message": "No.", "code": "denied"})
    else:
        made.replace("a.txt", "two", "2")
    return made


class Target:
    seeds = ()

    def __init__(self, folder):
        self._scratch = Scratch(folder)
        self._scratch.use(GATES)
        self._clients = SimpleNamespace(home=folder / "clients", project=self._scratch.project)
        self._words = words_in("clients/transcripts/*.py")
        self._samples = {}
        for name in CLIENT_NAMES:
            made = (MAKERS | MORE_MAKERS)[name](self._clients).prompt("Fix it.").shell("pytest", "1 failed", 1)
            _with_what_only_it_writes(made).say("I changed a.txt, and all 3 tests pass.")
            self._samples[name] = made, made.rows

    def check(self, choices):
        client = choices.pick(CLIENT_NAMES)
        shutil.rmtree(self._clients.home, ignore_errors=True)
        path = self._damaged_file(choices, *self._samples[client])
        self._read_as_hooks_do(DIALECTS[client], str(path))
        with self._scratch.fresh(), chdir(self._scratch.project):
            first, second = self._import(), self._import()
            assert second["events"] == 0, path.read_bytes()
            if first["events"]:
                self._check_what_was_imported(choices, path)

    def _import(self):
        printed = printed_by("import", "--json", "--from", self._clients.home, allowed=())
        return json.loads(printed[printed.index(b"{") :])  # Atheris names each module that it instruments.

    def _damaged_file(self, choices, made, rows):
        how, at = choices.below(6), choices.below(len(rows))
        made.rows = damaged_value(choices, rows, self._words) if how == 0 else list(rows)
        if how in (1, 2, 3):
            made.rows[at] = damaged_value(choices, rows[at], self._words)
        raw = (path := made.save()).read_bytes()
        if how == 5 and path.suffix != ".db":
            raw = choices.pick((zstandard.compress, lambda raw: gzip.compress(raw, mtime=0)))(raw)
        path.write_bytes(damaged_bytes(choices, raw) if how > 3 else raw)
        return path

    def _read_as_hooks_do(self, dialect, path):
        fields, home = {"transcript_path": path, "session_id": path.split("/")[-2]}, str(self._clients.home)
        assert all(isinstance(text, str) for _, text in messages(path))
        assert isinstance(dialect.speaker(fields, BEFORE, home, {}).model, str | None)
        assert isinstance(dialect.missed_prompt(fields, home, {}), str | None)
        dialect.missed_failures(fields)

    def _check_what_was_imported(self, choices, path):
        with view_chain(DataDir(), "imported") as chain:
            verdict = verify_live(chain, content=True)
        assert verdict.valid, (verdict.reason, path.read_bytes())
        events = list(map(json.loads, self._scratch.chain.with_name("imported.jsonl").read_bytes().splitlines()))
        for event in events:
            reason = event.get("policy_decision", {}).get("reason", "")
            assert "could not classify" not in reason or "InputError" in reason, (reason, path.read_bytes())
        words = [events[0]["session_id"] if word == "SESSION" else word for word in choices.pick(_READING).split()]
        if not words[-1].startswith("-"):
            assert b"\x1b" not in printed_by(*words), path.read_bytes()
