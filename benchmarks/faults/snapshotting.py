"""Operations that meet a fault while files are being saved. An undo must then restore them all, or say why not."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from benchmarks.faults import checker
from benchmarks.faults.operations import Ended, Turn, hooked_call, run_exec, run_hook
from benchmarks.faults.scene import PATIENCE_SECONDS
from benchmarks.faults.undoing import DAMAGE, fill_workspace
from tests.workspace.copies import plain_copy


def _workspace(turn: Turn) -> Path:
    """It is not on the disk that fills, where the command itself would fail."""
    return turn.scene.outside / f"workspace-{turn.lane}"


def exec_with_snapshot(turn: Turn) -> Ended:
    wanted = fill_workspace(root := _workspace(turn), turn)
    ended = run_exec(turn, f"{DAMAGE}; {turn.line}", "--cwd", root)
    return replace(ended, afterwards=partial(_undo, turn, wanted))


def hook_with_snapshot(turn: Turn) -> Ended:
    wanted, spared = fill_workspace(root := _workspace(turn), turn), ("before", "after")[turn.padding % 2]
    before, after = hooked_call(turn, spared=spared, line=f"{DAMAGE}; {turn.line}", cwd=root)

    def end_turn_and_undo() -> bool:
        run_hook(turn, "Stop", spared=True)
        return _undo(turn, wanted)

    return replace(after if after and before.worked else before, afterwards=end_turn_and_undo)


def _undo(turn: Turn, wanted: dict) -> bool:
    """Returns whether the files were damaged and are all back."""
    scene, root = turn.scene, _workspace(turn)
    _wait_for_command(turn)
    if (damaged := plain_copy(root)) == wanted:
        scene.undos["had not run"] += 1
        return False
    actions = [each for each in checker.all_events(scene) if each.get("session_id") == turn.token and "outcome" in each]
    if not actions:  # The checker reports that it ran unrecorded.
        return False
    done = turn.run("undo", actions[0]["event_id"], "--yes", "--json", "--path", root, spared=True)
    now, said = plain_copy(root), done.stdout + done.stderr
    # A snapshot that was taken while the command ran holds a state that the command passed through.
    for path in () if "its hook was ended before the files were saved" in said else damaged.keys() | now.keys():
        scene.expect(now.get(path) in (damaged.get(path), wanted.get(path)), f"{turn.token} harmed {path} in an undo")
    if now == wanted:
        scene.undos["restored"] += 1
        return True
    answer = json.loads(done.stdout or "{}")
    says_why = answer.get("complete") is False and any(answer[key] for key in ("lost", "left", "not_undone"))
    says_why |= "was purged" in said  # By another user of the trial.
    scene.undos["said why not"] += says_why
    scene.expect(says_why, f"{turn.token} was not undone, and no cause was given: {said[-900:]}")
    return False


def _wait_for_command(turn: Turn) -> None:
    """It lives on if its launcher is killed."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            while any(turn.line in word for word in process.cmdline()):  # A zombie has none.
                assert time.monotonic() < deadline, f"{turn.token} does not end"
                time.sleep(0.005)
