"""Run a command in a fork of a process that has loaded WitSeal, since loading is most of a short command's time.

It is the real command in a process of its own. The examples in the docs start each one afresh.
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from tests.product import COMMAND, PATIENCE_SECONDS, Product
from witseal import launcher
from witseal.cli.table import COMMANDS

# None of these runs an action, serves, or depends on how it was started.
_FORKED = {
    *("approvals", "check", "checkpoint", "claims", "contract", "diff", "events", "evidence", "init", "key", "policy"),
    *("purge", "receipt", "replay", "report", "rules", "segment", "sessions", "stats", "tools", "verify", "why"),
    *("digest", "recorder", "undo"),
}
_READ_AT_START = ("PYTHON", "LANG", "LC_")

_server = multiprocessing.get_context("forkserver")
_server.set_forkserver_preload([__name__, "witseal.cli.app", *sorted({COMMANDS[name].module for name in _FORKED})])


def _start_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


_USUAL_START_VARIABLES = _start_variables(os.environ)


class Forking(Product):
    """A call with any option but `cwd` and `env` is still started afresh."""

    def run(self, *arguments, **options):
        environment = {**os.environ, **(options.get("env") or {})}
        is_usual = options.keys() <= {"cwd", "env"} and _start_variables(environment) == _USUAL_START_VARIABLES
        if not (is_usual and _command_in(arguments) in _FORKED):
            return super().run(*arguments, **options)
        return _run_forked([*COMMAND, *arguments], options.get("cwd", self.project), environment)


def _command_in(arguments):
    while arguments and arguments[0] in ("--data-dir", "--segment"):
        arguments = arguments[2:]
    return arguments[0] if arguments else None


def _run_forked(argv, cwd, environment):
    argv = list(map(os.fsdecode, argv))
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        child = _server.Process(target=_run, args=(argv, cwd, environment, outputs))
        child.start()
        child.join(PATIENCE_SECONDS)
        if child.exitcode is None:
            child.kill()
            raise TimeoutError(argv)
        return CompletedProcess(argv, child.exitcode, *(each.read_bytes() for each in outputs))


def _run(argv, cwd, environment, outputs):
    os.environ.clear()
    os.environ.update({os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()})
    time.tzset()
    os.chdir(cwd)
    for target, path in enumerate(outputs, 1):
        with open(path, "wb") as file:
            os.dup2(file.fileno(), target)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.argv = argv
    launcher.main()
