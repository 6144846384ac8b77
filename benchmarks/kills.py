"""Kill the real program with SIGKILL 1,000 times, and check that nothing is lost, unrecorded or in need of repair.

The victims are the commands and the resident recorder's processes. BENCH_KILLS and BENCH_SEED change the number and
the draws, and arguments name the operations or the victims to try, if not all. It needs Linux, strace and PostgreSQL.
"""

import os
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import harness

sys.path.append(str(Path(__file__).resolve().parent.parent))
from benchmarks.faults import checker
from benchmarks.faults.filling import REPORTING
from benchmarks.faults.killing import VICTIMS, WEIGHTS, KillTrial
from benchmarks.faults.scene import Scene, running_servers

if unknown := set(sys.argv[1:]) - {each.__name__ for each in (*WEIGHTS, *VICTIMS)}:
    sys.exit(f"there is no operation or victim {unknown.pop()}")
weights, victims = (
    {each: weight for each, weight in table.items() if each.__name__ in sys.argv} or table
    for table in (WEIGHTS, VICTIMS)
)
with (
    harness.scratch_home() as folder,
    running_servers(folder / "servers") if REPORTING.intersection(weights) else nullcontext() as servers,
    Scene(folder / "home", folder / "outside") as scene,
):
    scene.ok("policy", "add", scene.pack)
    if servers:
        scene.report_to(servers)
    trial = KillTrial(scene, int(os.environ.get("BENCH_SEED", 1)), weights, victims)
    trial.run(int(os.environ.get("BENCH_KILLS", 1000)))

    events = checker.all_events(scene)
    marks = Counter(each.get("repair") or each.get("outcome") for each in events)
    for title, counts in (("operations", trial.kills), ("victims", trial.victims)):
        print(f"  {title}: {', '.join(f'{name} {number}' for name, number in counts.most_common())}")
    print(f"  {trial.kills_in_company} came while other commands ran; {trial.spared} operations kept their own command")
    print(
        f"  {len(events)} events in {len(checker.chain_files(scene))} chains; {len(scene.ran.read_text().split())} ran"
    )
    print(
        f"  traces: {marks['execution_lost']} lost outcomes, {marks['execution_unknown']} unknown ones, "
        f"{sum('after_the_fact' in each for each in events)} calls recorded after the fact, "
        f"{marks['torn_line_set_aside']} torn lines, {len(trial.temporary_files)} temporary files "
        f"({len(checker.temporary_files(scene))} left at the end)"
    )
    checks = Counter(each["session_id"] for each in events if each["kind"] == "claim_check")
    print(f"  {len(checks)} replies were checked, {sum(times > 1 for times in checks.values())} of them more than once")
    print(f"  {checker.imported(scene).total()} events were imported; undone with a snapshot: {dict(scene.undos)}")
    harness.check(f"problems after {trial.kills.total():,} kills", len(trial.problems), 0, "")
harness.finish()
