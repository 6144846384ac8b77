"""A reader of the manual, who types its commands in a scratch home."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, chdir
from unittest.mock import patch

import pytest

from tests import needs
from tests.product import COMMAND, PATIENCE_SECONDS, wait_until
from witseal.cli import app

# An example really runs, so it finds no program but these and those that its scene adds.
_PROGRAMS = ("bash", "sh", "env")
_OWN_PROCESS = {"run", "exec", "exec-file", "hook", "connect", "doctor", "demo", "dashboard", "proxy", "mcp", "watch"}
_LISTENS = re.compile(r"witseal .*(dashboard|(notary|fleet) serve|--http)")
_FOLLOWS = re.compile(r"witseal (watch|fleet push --follow)")
_SPEAKS_MCP = re.compile(r"witseal(-mcp| mcp| proxy| api serve)")
_LOCAL_URL = re.compile(r"http://127\.0\.0\.1:\d+")


class Reader(ExitStack):
    def __init__(self, product, captured, monkeypatch):
        super().__init__()
        self.product, self._captured, self.monkeypatch = product, captured, monkeypatch
        self.transcript = ""
        self.replacements = {}  # Text of the page that stands for something of the reader's own, such as a host.
        self.exit_codes = {}  # By the start of a line. All others must succeed.
        self.meanwhile = {}  # By a line: what happens off the page before the reader types it, for each time in turn.
        self.names = {"__name__": "example"}  # What its Python examples share.
        self.server_url = None  # The page's name for the server that it starts.
        self._path, self.bin = os.environ["PATH"], product.home / "bin"
        self.bin.mkdir()
        self.has(*_PROGRAMS)
        self.script("git", 'echo "git $*"')  # Harmless, should a gate fail to deny an example.
        for name in ("witseal", "witseal-mcp"):
            (self.bin / name).symlink_to(os.path.join(os.path.dirname(COMMAND[0]), name))
        monkeypatch.setenv("PATH", str(self.bin))
        self.callback(time.tzset)
        self.enter_context(patch.dict(os.environ, TZ="UTC"))
        time.tzset()
        self.enter_context(chdir(product.project))

    def has(self, *programs):
        with patch.dict(os.environ, PATH=self._path):
            for name in programs:
                (self.bin / name).unlink(missing_ok=True)
                (self.bin / name).symlink_to(needs.program(name))

    def script(self, name, line):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!/bin/sh\n{line}\n")
        (self.bin / name).chmod(0o755)

    def save(self, name, content):
        (self.product.project / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def own(self, text):
        for theirs, ours in self.replacements.items():
            text = text.replace(theirs, ours)
        return text

    def types(self, line, code=None):
        """What the line printed, on both streams."""
        if waiting := self.meanwhile.get(line):
            waiting.pop(0)()
        if code is None:
            code = next((each for start, each in self.exit_codes.items() if line.startswith(start)), 0)
        line = self.own(line)
        assert not re.search("https?://", _LOCAL_URL.sub("", line)), f"its scene must replace the URL in: {line}"
        exit_code, printed = self._run(line)
        assert exit_code == code, f"{line}\n{printed}"
        self.transcript += printed
        return printed

    def runs_python(self, program):
        self._captured.readouterr()
        exec(self.own(program), self.names)
        self.transcript += "".join(self._captured.readouterr())

    def talks_to(self, argv, *calls):
        """As an MCP client, which lists the tools and makes the calls. The last answer."""
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "reader", "version": "1"}}
        requests = [("initialize", hello), ("tools/list", {})]
        requests += [("tools/call", {"name": name, "arguments": arguments}) for name, arguments in calls]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

            def send(**message):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

            for number, (method, params) in enumerate(requests):
                send(id=number, method=method, params=params)
                answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == number)["result"]
                if method == "initialize":
                    send(method="notifications/initialized")
        assert server.returncode == 0
        self.transcript += "".join(f"{part['text']}\n" for part in answer.get("content", []))
        return answer

    def _run(self, line):
        words = shlex.split(os.path.expandvars(line))
        if _LISTENS.match(line):
            at = words.index("--") if "--" in words else len(words)
            printed = self._start([*words[:at], "--port", "0", *words[at:]], _LOCAL_URL.search)
            if self.server_url:
                self.replacements[self.server_url] = _LOCAL_URL.search(printed)[0]
            return 0, printed
        if _FOLLOWS.match(line):
            return 0, self._start(words, re.compile("sent |outcome|executed|denied").search)
        if _SPEAKS_MCP.match(line):
            assert self.talks_to(words)["tools"]
            return 0, ""
        command = app.command_in(words[1:])
        if words[0] != "witseal" or command in _OWN_PROCESS or {"|", ">", "<", "&&"} & set(words):
            return self._in_bash(line)
        # Start-up would be most of the time.
        self._captured.readouterr()
        with patch.object(sys, "argv", words), pytest.raises(SystemExit) as stop:
            app.run(command)
        out, err = self._captured.readouterr()
        return stop.value.code or 0, err + out

    def _in_bash(self, line):
        """The variables that it sets last, as in one shell."""
        kept = self.product.home / "variables"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        script = f"set -ae -o pipefail\n{line}\nenv -0 > {shlex.quote(str(kept))}"
        done = subprocess.run(["bash", "-c", script], text=True, timeout=PATIENCE_SECONDS, **streams)
        if done.returncode == 0:
            for name, _, value in (each.partition("=") for each in kept.read_text().split("\0")):
                if f"{name}=" in line and name:
                    self.monkeypatch.setenv(name, value)
        return done.returncode, done.stdout

    def _start(self, argv, is_ready):
        """It runs until the end of the page."""
        log = self.product.home / f"log-{len(self.transcript)}"
        with log.open("w") as output:
            process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self.callback(process.wait)
        self.callback(process.terminate)
        wait_until(lambda: (is_ready(text := log.read_text()) and text.endswith("\n")) or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return log.read_text()
