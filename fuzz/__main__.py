"""Fuzz each target in turn with atheris, or try a saved case again."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz import targets
from fuzz.choices import Choices, seeded_cases

_WARMING_CASES = 10
_OUTWARD_EVENTS = ("subprocess.Popen", "os.posix_spawn", "os.exec", "os.system", "os.fork", "socket.connect")


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help=f"Else all: {', '.join(targets.NAMES)}.")
    parser.add_argument("--seconds", type=int, default=60, help="For each target.")
    parser.add_argument("--keep", type=Path, default=Path(".fuzz"), help="Where the corpus and failing cases go.")
    parser.add_argument("--case", type=Path, help="Try only this case, without atheris.")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(targets.NAMES):
        parser.error(f"there is no target {unknown.pop()}")
    if options.scratch:
        sys.addaudithook(_refuse_outward)
        if options.case:
            targets.load(options.names[0], options.scratch).check(Choices(options.case.read_bytes()))
        else:
            _fuzz(options.names[0], options.scratch, options.keep, options.seconds)
    elif failed := [name for name in options.names or targets.NAMES if _run_apart(name, options)]:
        sys.exit(f"failed: {', '.join(failed)}")


def _run_apart(name, options):
    """libFuzzer ends its process, so each target has its own, in a scratch home."""
    with tempfile.TemporaryDirectory() as home:
        words = [name, f"--seconds={options.seconds}", f"--keep={options.keep.resolve()}", f"--scratch={home}"]
        words += [f"--case={options.case.resolve()}"] if options.case else []
        inherited = {key: value for key, value in os.environ.items() if key in ("PATH", "PYTHONPATH", "TMPDIR")}
        environment = {**inherited, "HOME": home, "WITSEAL_WORKER": "off"}
        return subprocess.run([sys.executable, "-m", "fuzz", *words], env=environment).returncode


def _refuse_outward(event, arguments):
    assert event not in _OUTWARD_EVENTS, f"a target tried {event}{arguments}"


def _fuzz(name, scratch, keep, seconds):
    import atheris

    corpus = keep / name
    corpus.mkdir(parents=True, exist_ok=True)
    # Most of our modules are imported when they are first needed, so this stays open.
    with atheris.instrument_imports(include=["witseal", "fuzz"], enable_loader_override=False):
        target = targets.load(name, scratch)
        for number, case in enumerate(seeded_cases(target.seeds, 100)):
            (corpus / f"seed-{number}").write_bytes(case)
        # Instrumenting what the first cases import is slow, and would count as a case that hangs.
        for case in seeded_cases(target.seeds, _WARMING_CASES):
            target.check(Choices(case))
        limits = [f"-max_total_time={seconds}", "-max_len=1024", "-len_control=0", "-timeout=30"]
        output = [f"-artifact_prefix={keep}/{name}-", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([name, str(corpus), *limits, *output], lambda case: target.check(Choices(case)))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
