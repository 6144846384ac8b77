"""Operations that damage a small workspace and undo that. No fault may leave a file that is neither old nor new."""

import re
import shutil
from pathlib import Path

from benchmarks.faults import checker
from benchmarks.faults.operations import Ended, Turn
from tests.workspace.copies import plain_copy

DAMAGE = "sed -i 1s/line/LINE/ edited; rm -r gone swapped; mkdir swapped; echo new > swapped/file; chmod 700 mode"
_LONG_TEXT = "".join(f"line {number}\n" for number in range(2000))

# By workspace: the action, and the files after it and as they should be once it is undone.
_damaged: dict[Path, tuple[str, dict, dict]] = {}


def _workspace(turn: Turn) -> Path:
    return turn.scene.home / f"damaged-{turn.lane}"


def fill_workspace(root: Path, turn: Turn) -> dict:
    """Make the files that DAMAGE harms. Returns a plain copy of them."""
    shutil.rmtree(root, ignore_errors=True)
    (root / "gone/deep").mkdir(parents=True)
    (root / "gone/link").symlink_to("deep")
    for name in ("edited", "gone/deep/file", "gone/other", "swapped", "mode"):
        (root / name).write_text(f"{_LONG_TEXT}{name} {turn.token}\n")
    return plain_copy(root)


def damage(turn: Turn) -> Ended:
    """A person then adds a line to the file that was edited."""
    wanted = fill_workspace(root := _workspace(turn), turn)
    done = turn.run(
        "exec", "--session", turn.token, "--cwd", root, "--", "sh", "-c", f"{DAMAGE}; {turn.line}", spared=True
    )
    if done.returncode == 0:
        with (root / "edited").open("a") as file:
            file.write("mine\n")
        mode, content = wanted["edited"]
        action = re.findall(r"evt_\w+", done.stderr)[-1]
        _damaged[root] = (action, plain_copy(root), wanted | {"edited": (mode, content + b"mine\n")})
    return Ended(done.returncode, done.returncode == 0, done.stdout + done.stderr)


def undo(turn: Turn, *, spared: bool = False) -> Ended:
    action, damaged, wanted = _damaged[root := _workspace(turn)]
    done = turn.run("undo", action, "--yes", "--path", root, spared=spared)  # Its token in `ran` must stay.
    now, said = plain_copy(root), done.stdout + done.stderr
    for path, (_, content) in now.items():
        whole = [states[path][1] for states in (damaged, wanted) if path in states]
        is_draft = turn.was_killed and not spared and ".witseal-" in path  # The next writer removes it.
        turn.scene.expect(content in whole or is_draft, f"{turn.token} left {path} neither old nor new")
    for event in _undos(turn):
        effects = checker.effects_of(event)
        has_changed = effects and effects["created"] + effects["changed"] + effects["deleted"]
        turn.scene.expect(not has_changed or "snapshot" in effects, f"{turn.token} found an undo that cannot be undone")
    was_purged = "was purged" in said  # By another user of the trial.
    return Ended(done.returncode, (done.returncode, now) == (0, wanted) or was_purged, said)


def _undos(turn: Turn) -> list[dict]:
    return [event for event in checker.all_events(turn.scene) if event.get("undoes")]


def damage_and_undo(turn: Turn) -> Ended:
    """If the undo is killed, running it again must finish it."""
    if not (ended := damage(turn)).worked:
        return ended
    ended = undo(turn)
    if turn.was_killed:
        again = undo(turn, spared=True)
        turn.scene.expect(again.worked, f"{turn.token} was not finished by a second undo: {again.said[-600:]}")
    return ended
