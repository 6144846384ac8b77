"""A process inside a run may send its recorder anything. It gets an answer or a named error, and the chain verifies.

This covers the end of a `witseal exec`, and every message of the SDK. `hook_payloads` covers the hooks.
"""

import json
import pickle
import socket
from contextlib import chdir, suppress
from unittest.mock import patch

import msgspec

from fuzz.choices import words_in
from fuzz.damage import damaged_bytes, damaged_value, encoded
from fuzz.scratch import Scratch
from tests.gates import GATES, check_chain
from witseal.cli.exec import begin_command, finish_command
from witseal.resident.requests import BeginRequest, FinishRequest, Host
from witseal.sdk.remote import Service
from witseal.settings.run_terms import RunTerms
from witseal.settings.settings import Settings

_OUTPUT = {"total_bytes": 3, "head": "b2sK", "tail": "", "hash_if_cut": None}  # Bytes are in Base64.
_SAMPLED = {
    "processes": [{"pid": 7, "argv": ["ls"]}],
    "endpoints": [{"role": "connect", "protocol": "tcp", "address": "127.0.0.1", "port": 80}],
    "samples": 1,
    "overflowed": False,
}
_ENDING = {
    **{"exit_code": 0, "signal": None, "timed_out": False, "spawn_error": None, "error": None},
    **{"stdout": _OUTPUT, "stderr": {**_OUTPUT, "total_bytes": 2**20, "hash_if_cut": "ab" * 32}},
    **{"streams_merged": False, "later_output_unrecorded": False, "sampled": _SAMPLED},
}
_DECLARED = {"findings": [[2, "writes", "It says so."]], "name_counts": True, "is_remote": False}
_EVIDENCE = [{"tool": "find", "output": "3 rows", "input": {"a": 1}}]


def _tasks(cwd):
    return (
        {"type": "ToolUse", "name": "find", "arguments": {"path": "a"}, "cwd": cwd, "declared": _DECLARED},
        {"type": "ToolUse", "name": "find", "arguments": None, "cwd": cwd, "problem": "too deep"},
        {"type": "CommandUse", "argv": ["touch", "a"], "cwd": cwd, "executable": "/bin/touch"},
        {"type": "NotePrompt", "text": "Fix it."},
        {"type": "NoteInterruption", "is_failure": True, "error": "ValueError"},
        {"type": "NoteHandoff", "to_agent": "helper", "to_session": "other", "message": "Look."},
        {
            **{"type": "CheckReply", "reply": "I found 3 rows.", "context": ["Look."], "prompts": ["Look."]},
            **{"reported": _EVIDENCE, "echoed": _EVIDENCE, "start": None},
        },
    )


class Target:
    seeds = ()

    def __init__(self, folder):
        self._scratch = Scratch(folder)
        self._scratch.use(GATES)
        self._words = words_in("sdk/remote.py", "sdk/tasks.py", "recorded/*.py")

    def check(self, choices):
        scratch = self._scratch
        with scratch.fresh(), chdir(scratch.project):
            place = dict.fromkeys(("data_dir", "reached_at"), str(scratch.data_dir))
            environment = {"HOME": str(scratch.home), "WITSEAL_WORKER": "off"}
            terms = RunTerms(
                run_id="run_1", mode="gate", session="s", segment="default", environment=environment, **place
            )
            with patch.object(Settings, "run", terms):
                (self._exec if choices.one_in(3) else self._sdk)(choices)
            check_chain(scratch)

    def _ending(self, choices):
        ending = damaged_value(choices, _ENDING, self._words)
        return {**ending, "sampled": json.dumps(ending.get("sampled"))}

    def _exec(self, choices):
        words = [b"exec", *[b"--effects"] * choices.below(2), b"--", b"touch", b"a"]
        caller, markers = {"words": words, "environment": b"", "cwd": None}, []
        begin = BeginRequest(**caller, stdout_is_terminal=False, can_ask=False)
        plan = begin_command(begin, Host(share_marker=lambda name, _: markers.append(name)))[2]
        fields = {**caller, "marker": markers[-1], "ticket": plan["ticket"], "ending": self._ending(choices)}
        with suppress(msgspec.ValidationError, UnicodeError):
            said = finish_command(msgspec.convert(fields, FinishRequest), Host())[0]
            assert "internal error" not in said, (fields, said)

    def _sdk(self, choices):
        cwd = str(self._scratch.project)
        request = {
            **{"type": "_Ask", "task": choices.pick(_tasks(cwd)), "environment": {"A_TOKEN": "plumtree-Zx81"}},
            **{"cwd": cwd, "told_secrets": ["plumtree"], "parent_event_id": "evt_1", "turn": ["evt_1", "opus", "a"]},
            **{"wants_effects": choices.one_in(2), "wants_confinement": False},
        }
        how = choices.below(4)
        message = {"request": request, "dropped": ["evt_1"]}
        raw = encoded(damaged_value(choices, message, self._words) if how < 2 else message)
        ours, theirs = socket.socketpair()
        with ours, theirs, ours.makefile("rb") as answers:
            service = Service(theirs, bytes)

            def answer_to(work):
                service._answer(work)
                answer = pickle.loads(answers.read(int.from_bytes(answers.read(4))))
                assert "internal error" not in str(answer), (raw, answer)
                return answer

            answer_to(service._start)
            raw = damaged_bytes(choices, raw) if how == 2 else raw
            if type(begun := answer_to(lambda: service._do(raw))) is tuple:
                finish = {"type": "_Finish", "intent_id": begun[0].event_id, "ending": self._ending(choices)}
                raw = encoded({"request": finish, "dropped": []})
                answer_to(lambda: service._do(raw))
            for left in service._open.values():
                left.let_go()
