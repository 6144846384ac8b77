"""What a user or a client does with the program. Each notes what it is told, and returns the process that may fail."""

import json
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faults import checker, server
from benchmarks.faults.scene import ASKED_WORD, DENIED_WORD, PACK, PATIENCE_SECONDS, Scene, finish
from tests.product import COMMAND
from witseal.evidence.typed.actions import Principal
from witseal.recorder import grants
from witseal.settings.template import config_template
from witseal.store.layout import DataDir
from witseal.store.waiting_replies import wait_for_checks

WITHOUT_RESIDENT = ("env", "WITSEAL_RESIDENT=0")
_DENIED = 100
_TRAILER = r"\n\[witseal: event=\w+ receipt=\w+ risk=C\d outcome=\w+\]\n"


@dataclass
class Ended:
    code: int
    worked: bool
    said: str
    # A check for when the fault is over. It returns whether the operation had done all of its work.
    afterwards: Callable[[], bool] = lambda: True


@dataclass
class Turn:
    """`token` is new, and is the action's session. `lane` tells apart the users who act at the same time."""

    scene: Scene
    token: str
    lane: int = 0
    padding: int = 0  # Makes events and output longer, so that they end anywhere in a block.
    prefix: Sequence[str] = ()  # Stands before the command that is to meet the fault.
    process: subprocess.Popen | None = None  # The latest command.
    was_killed: bool = False  # Whether any of its commands was.

    def run(self, *arguments: str | Path, stdin: str = "", spared: bool = False) -> subprocess.CompletedProcess[str]:
        self.process = self.scene.start([*(() if spared else self.prefix), *COMMAND, *arguments], text=True)
        done = finish(self.process, stdin)
        self.was_killed |= done.returncode == -signal.SIGKILL
        self.scene.told.events.update(re.findall(r"\b(?:evt|rcpt)_[0-9a-f]{23}\b", done.stdout + done.stderr))
        return done

    @property
    def line(self) -> str:
        return f"echo {self.token} >> {self.scene.ran}; printf '{self.output}'"

    @property
    def output(self) -> str:
        return "output " * self.padding

    @property
    def log(self) -> Path:
        """For strace."""
        return self.scene.outside / f"calls-{self.lane}"


Operation = Callable[[Turn], Ended]


def _ended(done: subprocess.CompletedProcess[str], worked: bool | None = None) -> Ended:
    return Ended(done.returncode, done.returncode == 0 if worked is None else worked, done.stdout + done.stderr)


def _note_run(turn: Turn) -> None:
    with turn.scene.ran.open("a") as file:
        file.write(f"{turn.token}\n")


def run_exec(turn: Turn, line: str, *options: str | Path, exit_code: int = 0) -> Ended:
    """It has worked if the output and the exit code are the command's, with nothing added but the trailer."""
    done = turn.run("exec", *options, "--session", turn.token, "--", "sh", "-c", line)
    if done.returncode == exit_code:
        turn.scene.told.succeeded.add(turn.token)
    is_usual = (done.returncode, done.stdout) == (exit_code, turn.output) and re.fullmatch(_TRAILER, done.stderr)
    return _ended(done, bool(is_usual))


def exec_command(turn: Turn) -> Ended:
    mode, exit_code = ("gate", "witness")[turn.padding % 2], (0, 0, 3)[turn.padding % 3]
    return run_exec(turn, f"{turn.line}; exit {exit_code}", "--mode", mode, exit_code=exit_code)


def exec_with_effects(turn: Turn) -> Ended:
    turn.scene.told.watched.add(turn.token)
    return run_exec(turn, turn.line, "--effects")


def exec_granted(turn: Turn) -> Ended:
    """It is refused, a person grants it, and it is tried again."""
    line = f"{turn.line}; : {ASKED_WORD}"
    asked = turn.run("exec", "--session", "asking", "--", "sh", "-c", line, spared=True)
    if not (request_id := re.search(r"\breq_\w+", asked.stderr)):
        return _ended(asked, False)
    grants.grant(DataDir(str(turn.scene.data_dir)), request_id[0], Principal(identifier="person", type="human"))
    return run_exec(turn, line)


def exec_denied(turn: Turn) -> Ended:
    done = turn.run("exec", "--session", turn.token, "--", "sh", "-c", f"{turn.line} {DENIED_WORD}")
    if is_denied := done.returncode == _DENIED:
        turn.scene.told.denied.add(turn.token)
    return _ended(done, is_denied)


def exec_file(turn: Turn) -> Ended:
    target, content = turn.scene.project / f"notes-{turn.lane}.txt", f"{turn.token}\n" * (1 + turn.padding)
    before = target.read_text() if target.exists() else None
    done = turn.run("exec-file", "--session", turn.token, "--path", target, stdin=content)
    after = target.read_text() if target.exists() else None
    turn.scene.expect(after in (before, content), f"{target} is neither the old file nor the new one")
    if after == content:
        _note_run(turn)
    if done.returncode == 0:
        turn.scene.told.succeeded.add(turn.token)
    return _ended(done)


def run_hook(turn: Turn, event: str, *, mode: str = "gate", spared: bool = False, **fields: object) -> Ended:
    payload = {"hook_event_name": event, "session_id": f"lane-{turn.lane}", "cwd": str(turn.scene.project), **fields}
    arguments = ("hook", "claude-code", "--mode", mode, "--session", turn.token)
    done = turn.run(*arguments, stdin=json.dumps(payload), spared=spared)
    return _ended(done, done.returncode == 0 and not done.stdout + done.stderr)


def hooked_call(
    turn: Turn, *, spared: str, has_id: bool = True, line: str = "", cwd: Path | None = None
) -> tuple[Ended, Ended | None]:
    """As a client does, this runs the call unless it is denied: also if the hook died without an answer."""
    line, cwd = line or turn.line, cwd or turn.scene.project
    call = {
        "cwd": str(cwd),
        "tool_name": "Bash",
        "tool_input": {"command": line},
        **({"tool_use_id": turn.token} if has_id else {}),
    }
    before = run_hook(turn, "PreToolUse", spared=spared == "before", **call)
    if before.worked:
        turn.scene.told.admitted.add(turn.token)
    elif '"deny"' in before.said:
        return before, None
    response = {
        "stdout": turn.scene.run(["env", "-C", cwd, "sh", "-c", line]).stdout,
        "stderr": "",
        "interrupted": False,
    }
    after = run_hook(turn, "PostToolUse", spared=spared == "after", tool_response=response, **call)
    if after.worked:
        turn.scene.told.succeeded.add(turn.token)
    return before, after


def hook_before(turn: Turn) -> Ended:
    before, after = hooked_call(turn, spared="after")
    return after if after and not after.worked else before


def hook_after(turn: Turn) -> Ended:
    before, after = hooked_call(turn, spared="before")
    return after if after and before.worked else before


def hook_without_id(turn: Turn) -> Ended:
    """Some clients do not number their calls."""
    before, after = hooked_call(turn, spared=("before", "after")[turn.padding % 2], has_id=False)
    return after if after and before.worked else before


def hook_reply(turn: Turn) -> Ended:
    """A witness answers first, and checks the reply afterwards."""
    ended = run_hook(turn, "Stop", mode="witness", last_assistant_message="I ran `make`, and it succeeded.")
    if ended.worked:
        turn.scene.told.replied.add(turn.token)
    wait_for_checks(DataDir(str(turn.scene.data_dir)), "default")
    return ended


def hook_false_reply(turn: Turn) -> Ended:
    """A gate sends the agent back."""
    line = f"{turn.line}; {shlex.quote(sys.executable)} -m unittest missing_tests"
    failing = turn.run("exec", "--session", turn.token, "--", "sh", "-c", line, spared=True)
    if failing.returncode != 1:
        return _ended(failing, False)
    ended = run_hook(turn, "Stop", last_assistant_message="All tests pass.")
    if is_sent_back := ended.code == 0 and ended.said.startswith('{"decision": "block"'):
        turn.scene.told.replied.add(turn.token)
    return Ended(ended.code, is_sent_back, ended.said)


def hook_turn_end(turn: Turn) -> Ended:
    return run_hook(turn, "Stop")


def hook_session_end(turn: Turn) -> Ended:
    return run_hook(turn, "SessionEnd")


def proxy(turn: Turn) -> Ended:
    """One call is answered, and then two are made at once. The token of each ends with its tool."""
    scene, answers = turn.scene, []
    options = ("--mode", "witness", "--name", "appender", "--session", turn.token)
    command = [*turn.prefix, *COMMAND, "proxy", *options, "--", sys.executable, "-S", server.__file__, scene.ran]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "trial", "version": "1"}}
    calls = [
        {"id": tool, "method": "tools/call", "params": {"name": tool, "arguments": {"line": f"{turn.token}.{tool}"}}}
        for tool in server.TOOLS
    ]
    exchanges = (
        [{"id": 1, "method": "initialize", "params": hello}],
        [{"method": "notifications/initialized"}, {"id": 2, "method": "tools/list"}],
        calls[:1],
        calls[1:],
    )
    with scene.start(command, bufsize=0) as process:
        with suppress(BrokenPipeError):
            for messages in exchanges:
                process.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages).encode())
                answers += [process.stdout.readline().decode() for each in messages if "id" in each]
        said = process.communicate(timeout=PATIENCE_SECONDS)[1].decode()
    turn.was_killed = process.returncode == -signal.SIGKILL
    tokens = {f"{turn.token}.{json.loads(answer)['id']}" for answer in answers if '"appended"' in answer}
    is_recorded = "be recorded" not in said
    (scene.told.succeeded if is_recorded else scene.told.admitted).update(tokens)
    worked = process.returncode == 0 and len(tokens) == len(calls) and is_recorded
    return Ended(process.returncode, worked, said + "".join(answers))


def checkpoint(turn: Turn) -> Ended:
    done = turn.run("checkpoint")
    if done.returncode == 0:
        turn.scene.told.checkpoints.append(done.stdout)
    return _ended(done, done.returncode == 0 and not done.stderr)


def worker(turn: Turn) -> Ended:
    done = turn.scene.run([*turn.prefix, sys.executable, "-P", "-m", "witseal.worker", turn.scene.data_dir])
    turn.was_killed = done.returncode == -signal.SIGKILL
    return _ended(done)


def key_rotate(turn: Turn) -> Ended:
    done = turn.run("key", "rotate")
    turn.scene.told.keys.update(done.stdout.split())
    return _ended(done)


def segment_rotate(turn: Turn) -> Ended:
    return _ended(turn.run("segment", "rotate", "--json"))


def purge(turn: Turn) -> Ended:
    return _ended(turn.run("purge", "--older-than", "1s", "--json"))


def purge_latest(turn: Turn) -> Ended:
    latest = max(each["sequence"] for each in checker.all_events(turn.scene) if each["kind"] == "action")
    return _ended(turn.run("purge", "--event", str(latest), "--json"))


def index(turn: Turn) -> Ended:
    return _ended(turn.run("events", "list", "--limit", "1", "--grep", "output", "--json"))


def push(turn: Turn) -> Ended:
    return _ended(turn.run("fleet", "push"))


def _is_json(raw: bytes | None) -> bool:
    try:
        return bool(json.loads(raw or b""))
    except ValueError:
        return False


def export(turn: Turn) -> Ended:
    target = turn.scene.project / "evidence.json"
    before = target.read_bytes() if target.exists() else None
    while "rotated during the export" in (done := turn.run("evidence", "export", "--out", target)).stderr:
        pass  # It asks to be run again.
    after = target.read_bytes() if target.exists() else None
    turn.scene.expect(after == before or _is_json(after), f"{target} is neither the old file nor a whole new one")
    return _ended(done)


def policy_add(turn: Turn) -> Ended:
    turn.scene.pack.write_text(json.dumps({**PACK, "description": turn.token}))
    return _ended(turn.run("policy", "add", turn.scene.pack))


def init(turn: Turn) -> Ended:
    config = turn.scene.data_dir / "config.toml"
    done = turn.run("init")
    turn.scene.expect(not config.exists() or config.read_text() == config_template(), f"{config} is cut short")
    return _ended(done)


def _edit_settings(turn: Turn, *arguments: str) -> Ended:
    done = turn.run(*arguments)
    for path, settings in turn.scene.client_settings.items():
        kept = path.read_bytes()
        turn.scene.expect(
            _is_json(kept) and json.loads(kept).items() >= settings.items(), f"{path} has lost the user's settings"
        )
    return _ended(done)


def connect(turn: Turn) -> Ended:
    return _edit_settings(turn, "connect", "claude-code", "--mode", ("gate", "witness")[turn.padding % 2])


def disconnect(turn: Turn) -> Ended:
    return _edit_settings(turn, "disconnect", "claude-code")
