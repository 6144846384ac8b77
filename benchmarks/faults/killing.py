"""Rounds of one to three operations at once on one data directory, most of which meet with a kill."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

from benchmarks.faults import aiming, checker, importing, operations, snapshotting, undoing, victims
from benchmarks.faults.aiming import Aim
from benchmarks.faults.operations import Ended, Operation, Turn
from benchmarks.faults.scene import Scene
from benchmarks.faults.victims import Shot, Victim
from witseal.sealing.live import verify_live
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

# The operations that a resident serves.
SERVED: dict[Operation, int] = {
    operations.exec_command: 50,
    operations.exec_denied: 8,
    operations.exec_granted: 6,
    operations.exec_with_effects: 6,
    operations.hook_before: 22,
    operations.hook_after: 22,
    operations.hook_without_id: 8,
    operations.hook_turn_end: 4,
    operations.hook_reply: 10,
    operations.hook_false_reply: 5,
    snapshotting.exec_with_snapshot: 10,
    snapshotting.hook_with_snapshot: 10,
}
WEIGHTS: dict[Operation, int] = {
    **SERVED,
    operations.exec_file: 4,
    undoing.damage_and_undo: 8,
    importing.write_and_import: 8,
    importing.write_and_import_batches: 1,
    operations.proxy: 6,
    operations.checkpoint: 4,
    operations.worker: 2,
    operations.key_rotate: 2,
    operations.segment_rotate: 2,
    operations.purge: 2,
    operations.index: 1,
    operations.push: 4,
    operations.export: 1,
    operations.connect: 1,
}
# For the first operation of a round, if a resident serves it. For any other, the victim is its own command.
VICTIMS: dict[Victim, int] = {
    victims.handler: 32,
    victims.supervisor: 8,
    victims.supervisor_and_handlers: 10,
    victims.handler_tearing_a_line: 6,
    victims.resident_loading: 3,
    victims.resident_starting: 4,
    victims.launcher_being_served: 16,
    victims.launcher_starting_a_resident: 5,
    victims.launcher_serving_itself: 7,
    victims.launcher_tearing_a_line: 3,
    victims.command: 6,
}
LANES = 3
_MOST_PROBLEMS = 20
_SHARE_SPARED_IN_COMPANY = 0.7  # These show what a kill of the resident does to its other callers.
# Victims that are aimed by the calls of the same process, so that one spared run serves them all.
_AIMED_LIKE = dict.fromkeys(
    (victims.supervisor, victims.supervisor_and_handlers, victims.launcher_being_served), victims.handler
)
_TEARING = (victims.handler_tearing_a_line, victims.launcher_tearing_a_line)
_STARTS = (victims.resident_loading, victims.resident_starting, victims.launcher_starting_a_resident)


class KillTrial:
    """A seed fixes the operations and the draws. Those that run at once may still interleave differently."""

    def __init__(
        self, scene: Scene, seed: int, weights: dict[Operation, int], victim_weights: dict[Victim, int] = VICTIMS
    ) -> None:
        self.kills: Counter[str] = Counter()  # By operation, and only of processes that died of it.
        self.victims: Counter[str] = Counter()
        self.kills_in_company = self.spared = 0
        self.temporary_files: set[tuple[str, int]] = set()
        self.problems: list[str] = []
        self._scene, self._random, self._numbers = scene, random.Random(seed), count()
        self._weights, self._victim_weights = weights, victim_weights
        self._aims: dict[tuple[Operation, Victim], list[Aim]] = {}
        self._faults: dict[str, str] = {}  # By token, to say what led to a problem.

    def run(self, kills: int) -> None:
        self._spare(operations.exec_command, *self._weights)
        with ThreadPoolExecutor(LANES) as pool:
            while self.kills.total() < kills and len(self.problems) < _MOST_PROBLEMS:
                self._play_round(pool, min(self._random.choice((1, 1, 1, 2, LANES)), kills - self.kills.total()))
        self._scene.resident.allow_start()
        self._spare(*self._weights)
        for lane in range(LANES):
            self._spare(operations.hook_session_end, lane=lane)
        if self._scene.servers:
            self._spare(operations.worker, operations.push)
        for problem in checker.problems(self._scene):
            self._report(problem)

    def _play_round(self, pool: ThreadPoolExecutor, lanes: int) -> None:
        chosen = self._random.choices(list(self._weights), list(self._weights.values()), k=lanes)
        targets = [victims.command] * lanes
        if chosen[0] in SERVED:
            targets[0] = self._random.choices(list(self._victim_weights), list(self._victim_weights.values()))[0]
        shots = [self._shot(chosen[lane], targets[lane], lane, lanes) for lane in range(lanes)]
        endings = self._take(chosen, targets, shots, pool)
        fault = "; ".join(
            f"{victim.__name__} in {operation.__name__} at {shot.aim}"
            for operation, victim, shot in zip(chosen, targets, shots, strict=True)
            if shot.has_killed
        )
        for operation, victim, shot, ended in zip(chosen, targets, shots, endings, strict=True):
            self._faults[shot.turn.token] = fault
            if shot.has_killed:
                self.kills[operation.__name__] += 1
                self.victims[victim.__name__] += 1
                self.kills_in_company += lanes > 1
            if not shot.may_fail:
                self._judge(operation, shot.turn, ended)

    def _take(
        self, chosen: list[Operation], targets: list[Victim], shots: list[Shot], pool: ThreadPoolExecutor | None = None
    ) -> list[Ended]:
        self._scene.resident.allow_start()
        each = pool.map if pool else map
        with ExitStack() as stack:
            for victim, shot in zip(targets, shots, strict=True):
                stack.enter_context(victim(shot))
            endings = list(each(lambda operation, shot: operation(shot.turn), chosen, shots))
        self._look_at_the_wreck()
        list(each(lambda ended: ended.afterwards(), endings))
        return endings

    def _shot(self, operation: Operation, victim: Victim, lane: int, lanes: int) -> Shot:
        is_spared, where = lane > 0 and self._random.random() < _SHARE_SPARED_IN_COMPANY, self._random.random()
        aims = [] if is_spared or victim in _TEARING else self._aims_for(operation, victim)
        return Shot(self._turn(lane), aims[int(where * len(aims))] if aims else None, where, lanes == 1)

    def _aims_for(self, operation: Operation, victim: Victim) -> list[Aim]:
        """A start is slow, and much the same whichever operation causes it."""
        key = (operations.exec_command if victim in _STARTS else operation, _AIMED_LIKE.get(victim, victim))
        if not self._aims.get(key):
            if victim is victims.command and operation in SERVED:
                self._spare(operation)  # Or the calls that start a resident might be listed.
            shot = Shot(self._turn(0), None, 0)
            self._judge(key[0], shot.turn, *self._take([key[0]], [key[1]], [shot]))
            self._aims[key] = aiming.aims_in(shot.log, with_reads=victim is victims.resident_loading)
        return self._aims[key]

    def _spare(self, *these: Operation, lane: int = 0) -> None:
        for operation in these:
            turn = self._turn(lane)
            self._judge(operation, turn, ended := operation(turn))
            if not ended.afterwards():
                self._report(f"{turn.token} ({operation.__name__}) met no fault, and did not do all of its work")

    def _judge(self, operation: Operation, turn: Turn, ended: Ended) -> None:
        """Unless its own command was killed it must have worked, whatever became of the resident or came before."""
        if turn.was_killed:
            return
        self.spared += 1
        if not ended.worked:
            self._report(f"{turn.token} ({operation.__name__}) ended with {ended.code}: {ended.said[-600:]}")
        else:
            self._scene.told.undisturbed.add(turn.token)

    def _report(self, problem: str) -> None:
        if fault := self._faults.get(problem.split()[0]):
            problem += f" (killed: {fault})"
        self.problems.append(problem)
        print(f"  {problem}", flush=True)  # At once, since a full run is long.

    def _turn(self, lane: int) -> Turn:
        return Turn(self._scene, f"act{next(self._numbers)}", lane, self._random.randrange(300))

    def _look_at_the_wreck(self) -> None:
        """Before any other command has had the chance to tidy it."""
        self.temporary_files |= checker.temporary_file_versions(self._scene)
        for segment in ("default", "imported") if self._scene.transcribed else ("default",):
            with view_chain(DataDir(str(self._scene.data_dir)), segment) as chain:
                if not (verdict := verify_live(chain)).valid:
                    self._report(f"after {self.kills.total()} kills the chain {segment} is INVALID: {verdict.reason}")
