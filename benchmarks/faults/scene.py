"""One user's home with a policy, the servers that it reports to, and what the program has told that user."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.faults.resident import ResidentProcesses
from tests.clients.transcripts.made import Transcript
from tests.fleet.cluster import running_cluster
from tests.product import COMMAND, pack, rule
from witseal.resident.control import stop_residents
from witseal.store.layout import DataDir

PATIENCE_SECONDS = 300
DENIED_WORD, ASKED_WORD = "forbidden", "delicate"
PACK = pack(
    rule("never", "deny", command_matches=DENIED_WORD), rule("ask", "require-approval", command_matches=ASKED_WORD)
)


@dataclass
class Told:
    """Whatever is here was acknowledged, and must last."""

    events: set[str] = field(default_factory=set)  # The ids of events and of receipts.
    admitted: set[str] = field(default_factory=set)  # The tokens of actions that a hook let pass.
    succeeded: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    replied: set[str] = field(default_factory=set)  # The tokens of sessions whose reply a hook took.
    watched: set[str] = field(default_factory=set)  # Of actions whose effects were asked for.
    undisturbed: set[str] = field(
        default_factory=set
    )  # Of those whose own command met no fault. The resident may have.
    keys: set[str] = field(default_factory=set)
    checkpoints: list[str] = field(default_factory=list)


class Scene:
    """Only `home` meets with faults. An action shows that it ran by appending its token to `ran`, which is outside.

    Leaving the `with` ends its resident recorder.
    """

    def __init__(self, home: Path, outside: Path) -> None:
        self.home, self.outside, self.told = home, outside, Told()
        self.data_dir, self.project, self.ran = home / ".witseal", home / "project", outside / "ran"
        self.project.mkdir(parents=True)
        outside.mkdir()
        self.ran.touch()
        self.pack = outside / "pack.json"
        self.pack.write_text(json.dumps(PACK))
        self.client_settings = {home / name: {"own": "x" * 5000} for name in (".claude.json", ".claude/settings.json")}
        for path, settings in self.client_settings.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(settings))
        self.harm: list[str] = []  # What was found done to the user's own files.
        self.transcribed: Counter[tuple[str, str]] = Counter()  # The events in transcripts, by session and kind.
        self.latest_transcripts: dict[int, Transcript] = {}  # By lane.
        self.undos: Counter[str] = Counter()  # What came of undoing the actions that met a fault.
        self.servers: Servers | None = None
        self.resident = ResidentProcesses(self.data_dir)
        # The worker is started by the trial, which could not otherwise aim at it or wait for it.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), "WITSEAL_WORKER": "off"}
        self.environment["WITSEAL_RESIDENT"] = "1"  # Otherwise none is started under strace.

    def __enter__(self) -> "Scene":
        return self

    def __exit__(self, *error: object) -> None:
        self.resident.kill()
        stop_residents(DataDir(str(self.data_dir)))  # One that is still starting has no known process to kill.

    def start(self, command: Sequence[str | Path], **options: object) -> subprocess.Popen:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.project, env=self.environment, **pipes, **options)

    def run(self, command: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
        return finish(self.start(command, text=True))

    def ok(self, *arguments: str | Path) -> str:
        done = self.run([*COMMAND, *arguments])
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return done.stdout

    def expect(self, is_unharmed: bool, otherwise: str) -> None:
        if not is_unharmed:
            self.harm.append(otherwise)

    def report_to(self, servers: "Servers") -> None:
        self.servers = servers
        self.ok("notary", "add", servers.notary_url, "--key", servers.notary_key)
        self.ok("fleet", "enroll", servers.collector_url, "--token", servers.token, "--content")


def finish(process: subprocess.Popen[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


class Servers:
    """A notary, and a collector on a PostgreSQL cluster."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._stack, self.token = stack, os.urandom(16).hex()
        self._environment = {"HOME": str(folder), "WITSEAL_ENROLL_TOKEN": self.token}
        self._cluster = stack.enter_context(running_cluster(fsync="off"))
        self._database = self._cluster.new_database()
        notary, collector = self._start("notary", "serve"), self._start("fleet", "serve", "--database", self._database)
        self.notary_url, self.notary_key = (notary.stdout.readline().split()[-1] for _ in range(2))
        self.collector_url = collector.stdout.readline().split()[-1]

    def query(self, statement: str, *parameters: object) -> list[tuple]:
        return self._cluster.run(statement, self._database, parameters)

    def _start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [*COMMAND, *arguments, "--port", "0"]
        server = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, stderr=sys.stderr, text=True)
        self._stack.enter_context(server)
        self._stack.callback(server.terminate)
        return server


@contextmanager
def running_servers(folder: Path) -> Iterator[Servers]:
    folder.mkdir()
    with ExitStack() as stack:
        yield Servers(folder, stack)
