"""Run the real program on a disk that is out of blocks or inodes, and check that it loses nothing and says why.

The disk is a small tmpfs in a mount namespace of our own. BENCH_SEED changes the sizes of the actions, and arguments
name the operations to try, if not all. BENCH_RUNS repeats them until there have been so many runs.
It needs Linux and PostgreSQL.
"""

import os
import sys
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import harness

sys.path.append(str(Path(__file__).resolve().parent.parent))
from benchmarks.faults.disk import RESOURCES, keep_mounts_private
from benchmarks.faults.filling import NEEDS, REPORTING, FillTrial
from benchmarks.faults.scene import running_servers

keep_mounts_private()
by_name = {operation.__name__: operation for operation in NEEDS}
chosen = [by_name[name] for name in sys.argv[1:] or by_name]
with harness.scratch_home() as folder:
    with running_servers(folder / "servers") if REPORTING.intersection(chosen) else nullcontext() as servers:
        trial = FillTrial(folder, int(os.environ.get("BENCH_SEED", 1)), servers)
        while trial.runs.total() < int(os.environ.get("BENCH_RUNS", 1)):
            for operation, resource in product(chosen, RESOURCES):
                trial.run(operation, resource)

    for resource in RESOURCES:
        print(f"  short of {resource}: {trial.runs[resource]} runs, of which {trial.refusals[resource]} were stopped")
    print(f"  {trial.runs_with_resident} of those runs had a resident recorder when the disk filled")
    print(f"  traces: {trial.marks['execution_lost']} lost outcomes, {trial.marks['execution_unknown']} unknown ones")
    print(f"  undone with a snapshot: {dict(trial.undos)}")
    for problem in trial.problems:
        print(f"  {problem}")
    harness.check(f"problems in {len(chosen)} operations on a full disk", len(trial.problems), 0, "")
harness.finish()
