"""Operations that import transcripts. However often an import is cut short, each row ends up recorded exactly once."""

import json
import shutil
from types import SimpleNamespace

from benchmarks.faults import checker
from benchmarks.faults.operations import Ended, Turn
from tests.clients.transcripts.made import MAKERS, Transcript
from witseal.recorder.importing import BATCH_EVENTS

_EVENTS_IN_A_TURN = {"prompt": 1, "action": 2, "claim_check": 1}


def write_transcripts(turn: Turn, first_turns: int = 1) -> Ended:
    """Two sessions begin, the first with so many turns, and the lane's latest session goes on."""
    scene, makers = turn.scene, list(MAKERS.values())
    client = SimpleNamespace(home=scene.outside / "clients", project=scene.project)
    begun = [makers[(turn.padding + number) % len(makers)](client) for number in range(2)]
    earlier = scene.latest_transcripts.get(turn.lane)
    for made in (*begun, *([earlier] if earlier else [])):
        turns = first_turns if made is begun[0] else 1
        for _ in range(turns):
            made.prompt(f"Do {turn.token}.").shell("ls", turn.output).shell("date", str(made.at)).say("Done.")
        _save_whole(made, turn)
        for kind, number in _EVENTS_IN_A_TURN.items():
            scene.transcribed[made.session, kind] += turns * number
    scene.latest_transcripts[turn.lane] = begun[1]
    return Ended(0, True, "")


def _save_whole(made: Transcript, turn: Turn) -> None:
    """Another lane may be importing, and would rightly record a call without its result."""
    made.path.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(made.save(path=turn.scene.outside / f"transcript-{turn.lane}"), made.path)


def import_history(turn: Turn) -> Ended:
    """It has worked if all that was written before it began is then on record."""
    scene = turn.scene
    expected = scene.transcribed.copy()
    done = turn.run("import", "--json", "--from", scene.outside / "clients")
    is_whole = done.returncode == 0 and not any(json.loads(done.stdout)["skipped"].values())
    return Ended(done.returncode, is_whole and checker.imported(scene) >= expected, done.stdout + done.stderr)


def write_and_import(turn: Turn) -> Ended:
    """What a killed import left undone is for a later one, which may be killed too."""
    write_transcripts(turn)
    return import_history(turn)


def write_and_import_batches(turn: Turn) -> Ended:
    """One session has more events than are appended at once."""
    write_transcripts(turn, 3 * BATCH_EVENTS // 2 // sum(_EVENTS_IN_A_TURN.values()))
    return import_history(turn)
