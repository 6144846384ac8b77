"""Run and show the commands of a story. One that does not do what the story says ends the demo."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from witseal.cli.common import colour
from witseal.errors import EvidenceError


class Stage:
    def __init__(self, home: Path) -> None:
        self.folder = home / "project"
        self.folder.mkdir(parents=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WITSEAL_")}
        self.environment = {**inherited, "HOME": str(home), "WITSEAL_WORKER": "off", "WITSEAL_NOTIFICATIONS": "off"}
        self._step = 0

    def say(self, text: str) -> None:
        self._step += 1
        print("\n" + colour(f"{self._step}. {text}", "cyan"))

    def run(self, line: str, *, expect: str, exit_code: int = 0) -> None:
        with self._start(line, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as process:
            printed = process.communicate()[0]
        print(printed + (f"(exit code {process.returncode})\n" if process.returncode else ""), end="")
        if process.returncode != exit_code or expect not in printed:
            raise EvidenceError(f"the demo expected exit code {exit_code} and {expect!r}")

    def hook(self, payload: dict[str, Any]) -> None:
        """Call the hook as an agent's client would, and show nothing."""
        command = [sys.executable, "-m", "witseal", "hook", "claude-code", "--mode", "witness"]
        given = json.dumps(payload)
        subprocess.run(command, cwd=self.folder, env=self.environment, input=given, text=True, capture_output=True)

    @contextmanager
    def serve(self, line: str) -> Iterator["Agent"]:
        with self._start(line, stdin=subprocess.PIPE) as process:
            yield Agent(process)
            process.communicate()

    def _start(self, line: str, **streams: Any) -> "subprocess.Popen[str]":
        print(f"$ witseal {line}", flush=True)
        command = [sys.executable, "-m", "witseal", *shlex.split(line)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True, **streams
        )


class Agent:
    """An MCP client, with a script in the place of a model."""

    def __init__(self, server: "subprocess.Popen[str]") -> None:
        assert server.stdin
        assert server.stdout
        self._to, self._from, self._requests = server.stdin, server.stdout, 0
        client = {"name": "demo-agent", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def call(self, tool: str, arguments: dict[str, Any], *, expect: str) -> None:
        print(f"agent > {tool} {json.dumps(arguments)}", flush=True)
        text = self._ask("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]
        print("      < " + text.strip().replace("\n", "\n        "))
        if expect not in text:
            raise EvidenceError(f"the demo expected {expect!r}")

    def _ask(self, method: str, params: dict[str, Any]) -> Any:
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        message: Any = next((each for each in map(json.loads, self._from) if each.get("id") == self._requests), {})
        if "result" not in message:
            raise EvidenceError(f"the demo's server gave no result for {method}: {message.get('error', 'it ended')}")
        return message["result"]

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._to, flush=True)
