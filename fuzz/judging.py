"""Judge a shell line on an imagined machine, and check what must hold for any line."""

from dataclasses import replace
from functools import cache
from os.path import normpath

from witseal.evidence.canonical import canonical
from witseal.evidence.events import DECISIONS
from witseal.evidence.typed.actions import ShellCommand
from witseal.policy.engine import classified_intent, decide
from witseal.recorded.escaping import with_escaped_bytes
from witseal.risk import TAGS, Places, classify_line
from witseal.risk.project_files import NO_FILES
from witseal.store.packs import find_pack_file, read_pack

PLACES = Places(
    cwd="/home/user/project",
    home="/home/user",
    workspace="/home/user/project",
    data_dir="/home/user/.witseal",
    temp_dirs=("/tmp",),
    install_dirs=(),
    resolve=normpath,
)


@cache
def packs():
    return [read_pack(find_pack_file(name)) for name in ("starter", "no-network")]


def classified(line, assessment=None):
    intent = ShellCommand(cwd=PLACES.cwd, executable="sh", args=("-c", line), executable_resolved=None, use_tty=False)
    return with_escaped_bytes(classified_intent(intent, assessment or classify_line(line, PLACES), PLACES.workspace))


def judged(line, files=NO_FILES):
    """Its assessment, which can be decided on and recorded."""
    assessment = classify_line(line, replace(PLACES, files=files))
    assert assessment.risk_class in ("C0", "C1", "C2", "C3", "C4")
    assert assessment.reasons
    assert set(assessment.tags) <= TAGS.keys()
    action = classified(line, assessment)
    decision = decide(packs(), action, "agent")
    assert decision.outcome in DECISIONS
    canonical([action.as_json(), decision.as_json()])
    return assessment


def commands_in(assessment):
    return [list(part.argv) for part in assessment.parts if part.argv]
