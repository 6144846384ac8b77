"""Find the unsaved work that an action would destroy, and put it into the form that is recorded."""

import os
import time
from contextlib import ExitStack
from dataclasses import replace

import msgspec

from witseal.errors import WitsealError, describe_bug
from witseal.evidence.typed.actions import LostCommit, Part, Stake, ToolCall, UnsavedWork
from witseal.paths import within
from witseal.recorded.escaping import map_strings, with_escaped_bytes
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.risk.steps.kinds import Step
from witseal.risk.steps.screening import may_destroy
from witseal.risk.steps.tracing import steps_of
from witseal.settings.settings import Settings
from witseal.workspace.content_store import ContentStore
from witseal.workspace.scope import scope_of
from witseal.workspace.stakes.authorship import Authorship
from witseal.workspace.stakes.covering import is_covered
from witseal.workspace.stakes.losses import Loss
from witseal.workspace.stakes.reading import Look
from witseal.workspace.stakes.weighing import weigh
from witseal.workspace.upkeep import has_snapshots

SECONDS = 5
MAX_NAMED = 10  # Of the files of one part, and of its commits.

_SHARE_OF_HOOKS_TIME = 0.3
_MAX_NAME_CHARACTERS = 300
_MAX_SUBJECT_CHARACTERS = 72


def looked_at(settings: Settings, caller: Caller, description: Description, *, is_watched: bool) -> Description:
    """The description with its stakes. It raises nothing: a failure makes them unknown."""
    assert description.assessment
    parts = description.real.parts
    try:
        if not (steps := steps_of(description.assessment, description.places)):
            return description
        stakes = _stakes(_losses(settings, caller, description, steps), settings, description, is_watched)
    except Exception as error:  # noqa: BLE001 - A gate assumes the worst of what it cannot read, whatever the cause.
        why = str(error) if isinstance(error, (OSError, WitsealError)) else describe_bug(error)
        doubted = (at for at, part in enumerate(parts) if may_destroy(part))
        stakes = [Stake(part=at, unsaved_work="unknown", snapshot_covers=False, remark=why) for at in doubted]
    if not stakes:
        return description
    recorded = (_recordable(stake, description) for stake in stakes)
    return replace(
        description,
        real=msgspec.structs.replace(description.real, stakes=tuple(stakes)),
        recorded=msgspec.structs.replace(description.recorded, stakes=tuple(recorded)),
    )


def _losses(settings: Settings, caller: Caller, description: Description, steps: list[Step]) -> dict[Step, Loss]:
    now, data_dir = time.monotonic(), settings.data_dir
    seconds = SECONDS if caller.deadline is None else min(SECONDS, (caller.deadline - now) * _SHARE_OF_HOOKS_TIME)
    session, agent = with_escaped_bytes((caller.session, description.redactor.text(caller.agent)))
    with ExitStack() as opened:

        def authorship() -> Authorship | None:
            if not has_snapshots(data_dir):
                return None
            return Authorship(data_dir, opened.enter_context(ContentStore(data_dir)), session, agent)

        return weigh(steps, description.places, Look(caller.environment, now + seconds), authorship)


def _stakes(losses: dict[Step, Loss], settings: Settings, description: Description, is_watched: bool) -> list[Stake]:
    parts, workspace = description.real.parts, description.places.workspace
    numbers: dict[Part, int] = {part: at for at, part in enumerate(parts)}
    by_part: dict[int, Loss] = {}
    unexplained = set()
    for step, loss in losses.items():
        # A line with more parts than are recorded ends with one that stands for the rest.
        at = numbers.get(step.part, None if parts[-1].argv != () else len(parts) - 1)
        if at is not None:
            by_part.setdefault(at, Loss()).add(loss)
            # A tool may run its command in another folder than the one that was looked at, or on another machine.
            may_run_elsewhere = isinstance(description.real.intent, ToolCall) and step.part.argv
            if may_run_elsewhere or not (step.is_explained and step.part in numbers):
                unexplained.add(at)

    stakes = []
    for at, loss in sorted(by_part.items()):
        files, commits = sorted({work.path for work in loss.files}), list(dict.fromkeys(loss.commits))
        work: UnsavedWork = "some" if (files or commits) and not loss.is_guess else "unknown" if loss.doubt else "none"
        if work == "none" and at in unexplained:
            continue
        covers = work == "some" and is_watched and settings.takes_snapshots and not (commits or loss.doubt)
        if covers:
            scope = scope_of(description.real, description.places, enters_skipped=False)
            covers = is_covered(loss.files, scope, settings.config.snapshots.max_bytes)
        names = (
            os.path.relpath(path, workspace) if workspace and within(path, workspace) else path
            for path in files[:MAX_NAMED]
        )
        stake = Stake(
            part=at,
            unsaved_work=work,
            snapshot_covers=None if work == "none" else covers,
            files=tuple(names) or None,
            file_count=len(files) or None,
            commits=tuple(LostCommit(ref=each.ref, subject=each.subject) for each in commits[:MAX_NAMED]) or None,
            commit_count=len(commits) or None,
            remark=loss.doubt or (loss.remark if work == "none" else None),
        )
        stakes.append(stake)
    return stakes


def _recordable(stake: Stake, description: Description) -> Stake:
    """A text is cut only once it is redacted, since the start of a secret is not recognised."""

    def text(value: str, most: int = _MAX_NAME_CHARACTERS) -> str:
        value = description.redactor.text(value)
        return value if len(value) <= most else f"{value[: most - 3]}..."

    commits = (
        LostCommit(ref=text(each.ref), subject=text(each.subject, _MAX_SUBJECT_CHARACTERS))
        for each in stake.commits or ()
    )
    files, remark = map_strings((stake.files, stake.remark), text)
    return with_escaped_bytes(
        msgspec.structs.replace(stake, files=files, remark=remark, commits=tuple(commits) or None)
    )
