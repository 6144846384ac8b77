"""A small machine for tests of `witseal run`: an ordinary user, a scratch home, and a network with only loopback.

Its /etc/hosts gives every name to 127.0.0.1, so a test can reach nothing but its own servers.
"""

import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests import needs
from tests.product import COMMAND, PATIENCE_SECONDS, Product
from witseal.process.run_support import lack_on_trial

USER = 54321  # It has no account.
NAMES = ("index.test", "other.test", "a.cdn.test", "model.test")


def stand_ins(escapes):
    """Each escape is its piece of Python, and then the kind and the target of its record."""
    return {name: code for name, (code, _, _) in escapes.items()}


def records(escapes):
    return {(kind, target) for _, kind, target in escapes.values()}


class Machine:
    def __init__(self):
        if lack := lack_on_trial():
            needs.missing(f"a system that can hold a run ({lack.what})")
        self.folder = Path(tempfile.mkdtemp(prefix="witseal-run-", dir="/var/tmp"))
        self.folder.chmod(0o755)
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(NAMES)}\n")
        self._is_root = os.geteuid() == 0
        setup = [f"{needs.program('ip')} link set lo up", f"mount --bind {self.folder}/hosts /etc/hosts"]
        group = USER if self._is_root else 0
        setup += [f"echo {group} {group} > /proc/sys/net/ipv4/ping_group_range"]
        setup += [*self._way_to_python(), "echo ready", "exec cat"]
        unshare = [needs.program("unshare"), "--net", "--mount", *([] if self._is_root else ["--map-root-user"])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = subprocess.Popen([*unshare, "sh", "-ec", "\n".join(setup)], **pipes)
        if self._holder.stdout.readline() != b"ready\n":
            needs.missing("the right to make network and mount namespaces")

    def _way_to_python(self):
        """Root's Python may lie in a folder that nobody else can enter. In here, that holds only what we need."""
        wanted = sorted({sys.base_prefix, sys.prefix, str(needs.ROOT), *filter(os.path.isdir, sys.path)} - {""})
        closed = {}
        for path in map(Path, map(os.path.realpath, wanted)) if self._is_root else ():
            if folder := next((each for each in reversed(path.parents) if not each.stat().st_mode & 1), None):
                closed.setdefault(folder, []).append(path)
        for number, (folder, paths) in enumerate(closed.items()):
            yield f"mkdir {self.folder}/{number}; mount --rbind {folder} {self.folder}/{number}"
            yield f"mount -t tmpfs -o mode=755 tmpfs {folder}"
            for path in paths:
                yield f"mkdir -p {path}; mount --rbind {self.folder}/{number}/{path.relative_to(folder)} {path}"
            yield f"umount --lazy {self.folder}/{number}"

    def as_user(self, cwd):
        """The start of a command line."""
        enter = [needs.program("nsenter"), f"--target={self._holder.pid}", "--net", "--mount"]
        drop = [needs.program("setpriv"), f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        if not self._is_root:
            enter += ["--user", "--preserve-credentials"]
            drop = [needs.program("unshare"), f"--map-user={USER}", f"--map-group={USER}"]
        return [*enter, *drop, "env", f"--chdir={cwd}"]

    def hand_over(self, folder):
        if self._is_root:
            subprocess.run(["chown", "-hR", f"{USER}:{USER}", folder], check=True)

    def close(self):
        self._holder.communicate()
        shutil.rmtree(self.folder)


class Account(Product):
    """One scratch home on that machine."""

    def __init__(self, machine):
        super().__init__(Path(tempfile.mkdtemp(dir=machine.folder)))
        self.machine, self._started, self.said = machine, [], ""
        self.stand_ins = Path(__file__).with_name("tries.py")
        node = shutil.which("node")
        folders = [os.path.dirname(sys.executable), *([os.path.dirname(os.path.realpath(node))] if node else [])]
        self.env = {"HOME": str(self.home), "PATH": ":".join([*folders, "/usr/bin", "/bin"]), "USER": "someone"}
        self.env |= {"WITSEAL_WORKER": "off", "WITSEAL_RESIDENT": "0", "LANG": "C.UTF-8"}

    def spawn(self, argv, env=None, cwd=None, **options):
        self.machine.hand_over(self.home)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        line = [*self.machine.as_user(cwd or self.project), *map(str, argv)]
        self._started.append(subprocess.Popen(line, env={**self.env, **(env or {})}, **options))
        return self._started[-1]

    def bare(self, *argv, input=None, **options):
        """Run a command without WitSeal. Output is text."""
        process = self.spawn(argv, **options, stdin=subprocess.PIPE, text=True)
        stdout, stderr = process.communicate(input, timeout=3 * PATIENCE_SECONDS)
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def run(self, *arguments, **options):
        return self.bare(*COMMAND, *arguments, **options)

    def ok(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def held(self, *argv, flags="", **options):
        """Run a command under `witseal run`."""
        return self.run("run", *shlex.split(flags), "--", *argv, **options)

    def tries(self, pieces, flags=None):
        """What each piece of Python gave: under a run with these flags, or bare as a control. See tries.py."""
        argv, given = ["python3", "-S", self.stand_ins], json.dumps(pieces)
        done = self.bare(*argv, input=given) if flags is None else self.held(*argv, flags=flags, input=given)
        assert done.returncode == 0, done.stderr
        self.said = done.stderr
        return json.loads(done.stdout)

    def write(self, name, text, mode=0o644):
        """A file in the project, or in the home if its name starts with `~/`."""
        path = self.home / name[2:] if name.startswith("~/") else self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def hidden(self, line):
        """A piece of shell that runs this line, and in which the classifier cannot see it."""
        return f"$(head -c 999 {self.write(f'~/line{abs(hash(line))}', line)})"

    def serve(self, code, *arguments):
        """Start a Python server outside any run. Returns the first line that it prints."""
        return self.spawn([sys.executable, "-uSc", code, *arguments], text=True).stdout.readline().strip()

    def content(self, event):
        name = event["content_blob"]
        return json.loads((self.data_dir / "objects" / name[:2] / name).read_bytes())

    def listed(self, key):
        """The `started` or the `attempts` of all batches, each with its action."""
        batches = (event for event in self.events() if event["kind"] == "starts")
        return [
            {**each, "action": event.get("parent_event_id")} for event in batches for each in self.content(event)[key]
        ]

    def refusals(self):
        """The kind and the target of each refused attempt, with `~` for the home."""
        refused = (each for each in self.listed("attempts") if each["kind"] != "lookup")
        return {(each["kind"], each["target"].replace(str(self.home), "~")) for each in refused}

    def actions(self):
        return [event for event in self.events() if event["kind"] == "action"]

    def denials(self):
        intents = (event["classified_intent"]["intent"] for event in self.actions() if "denied" in event["outcome"])
        return [each.get("tool") or " ".join([each["executable"], *each["args"]]) for each in intents]

    def processes(self):
        """A descriptor of each living process that was started with this scratch home."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if f"HOME={self.home}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    found.append(os.pidfd_open(int(pid)))
        return found

    def close(self):
        """End all that the test started, however deep. A run whose front is killed still goes on to record its end."""
        while alive := self.processes():
            for process in alive:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(process, signal.SIGKILL)
            for process in alive:
                has_ended = select.poll()
                has_ended.register(process, select.POLLIN)
                assert has_ended.poll(PATIENCE_SECONDS * 1000)
                os.close(process)
        for process in self._started:
            process.kill()
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                stream.close()
