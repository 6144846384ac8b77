"""Give an operation no room, then a little more each time until it works, so that the disk fills at each step of it."""

import errno
import os
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from benchmarks.faults import checker, importing, operations, snapshotting, undoing
from benchmarks.faults.disk import Disk
from benchmarks.faults.operations import Operation, Turn
from benchmarks.faults.scene import Scene, Servers

# Each with what must have come before it, beside `policy add`.
_RECORDED = (operations.exec_command,)
NEEDS: dict[Operation, Sequence[Operation]] = {
    operations.exec_command: (),
    operations.exec_denied: (),
    operations.exec_file: (),
    snapshotting.exec_with_snapshot: (),
    snapshotting.hook_with_snapshot: (),
    undoing.undo: (undoing.damage,),
    importing.import_history: (importing.write_transcripts,),
    operations.hook_before: (),
    operations.hook_after: (),
    operations.hook_reply: (),
    operations.proxy: (),
    operations.checkpoint: _RECORDED,
    operations.worker: _RECORDED,
    operations.key_rotate: _RECORDED,
    operations.segment_rotate: _RECORDED,
    operations.purge_latest: _RECORDED,
    operations.index: _RECORDED,
    operations.push: _RECORDED,
    operations.export: _RECORDED,
    operations.policy_add: (),
    operations.init: (),
    operations.connect: (),
    operations.disconnect: (operations.connect,),
}
REPORTING = {operations.checkpoint, operations.worker, operations.push}  # These meet the notary and the collector.
_CAUSE = os.strerror(errno.ENOSPC)
_MOST_ROOM = 2000


class FillTrial:
    def __init__(self, folder: Path, seed: int, servers: Servers | None) -> None:
        self.runs: Counter[str] = Counter()
        self.refusals: Counter[str] = Counter()
        self.runs_with_resident = 0  # One was running when the disk filled.
        self.marks: Counter[str] = Counter()
        self.undos: Counter[str] = Counter()
        self.problems: list[str] = []
        self._folder, self._servers, self._random, self._numbers = folder, servers, random.Random(seed), count()

    def run(self, operation: Operation, resource: str) -> None:
        """In a new home, first as the operation is new there and has the most to make, and then once more.

        A resident recorder has to start on the full disk the first time, and is running the second time.
        """
        name = f"{operation.__name__}-{resource}-{next(self._numbers)}"
        with Disk(self._folder / name) as disk, Scene(disk.folder, self._folder / f"{name}-outside") as scene:
            scene.ok("policy", "add", scene.pack)
            if operation in REPORTING:
                scene.report_to(self._servers)
            found = [problem for _ in range(2) for problem in self._squeeze(scene, disk, operation, resource)]
            closing = (operations.exec_command, operations.hook_session_end)
            closing += (operations.hook_reply,) if operation is operations.hook_reply else ()
            found += self._with_room(
                scene, (*closing, operations.worker, operations.push) if scene.servers else closing
            )
            self.problems += (f"{name}: {problem}" for problem in (*found, *checker.problems(scene)))
            self.undos += scene.undos
            self.marks.update(each.get("repair") or each.get("outcome") for each in checker.all_events(scene))

    def _squeeze(self, scene: Scene, disk: Disk, operation: Operation, resource: str) -> Iterator[str]:
        yield from self._with_room(scene, NEEDS[operation])
        free = 0
        while free < _MOST_ROOM:
            scene.resident.allow_start()
            self.runs_with_resident += bool(scene.resident.all())
            with disk.with_only(free, resource):
                ended = operation(self._turn(scene))
            self.runs[resource] += 1
            if ended.afterwards() and ended.worked:
                break
            self.refusals[resource] += 1
            is_explained = ended.worked or _CAUSE in ended.said
            if not is_explained or "Traceback" in ended.said or "internal error" in ended.said:
                yield f"with {free} free it ended with {ended.code} and said: {ended.said[-600:]}"
            free += 1 + free // 4
        else:
            yield f"it does not work with {_MOST_ROOM} free"
        yield from self._with_room(scene, [operation])

    def _with_room(self, scene: Scene, these: Sequence[Operation]) -> Iterator[str]:
        scene.resident.allow_start()
        for operation in these:
            if not ((ended := operation(self._turn(scene))).worked and ended.afterwards()):
                yield f"with room again, {operation.__name__} ended with {ended.code}: {ended.said[-600:]}"

    def _turn(self, scene: Scene) -> Turn:
        return Turn(scene, f"act{next(self._numbers)}", padding=self._random.randrange(600))
