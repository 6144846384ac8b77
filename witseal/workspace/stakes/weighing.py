"""Go through the steps of an action, and find what each would lose."""

import os
from collections.abc import Callable, Sequence

from witseal.risk.places import Places, holds_secrets
from witseal.risk.steps import kinds
from witseal.risk.steps.kinds import Act, Step
from witseal.workspace.stakes.authorship import Authorship
from witseal.workspace.stakes.copies import Copies
from witseal.workspace.stakes.file_acts import FileActs
from witseal.workspace.stakes.files import Files
from witseal.workspace.stakes.git_acts import GitActs
from witseal.workspace.stakes.history import RefHistory
from witseal.workspace.stakes.losses import Inquiry, Loss
from witseal.workspace.stakes.owners import Owners
from witseal.workspace.stakes.reading import CannotTell, Look


def weigh(
    steps: Sequence[Step], places: Places, look: Look, authorship: Callable[[], Authorship | None]
) -> dict[Step, Loss]:
    """A loss, which may be empty, for each step that destroys something. What cannot be read is a doubt in it."""
    inquiry = Inquiry(look, places, Files(look, places), Owners(look, places, authorship), Copies(look))
    history = RefHistory(inquiry)
    file_acts = FileActs(inquiry, history)
    git_acts = GitActs(inquiry, history, file_acts)

    def apply(step: Step, act: Act) -> Loss:
        match act:
            case kinds.Unexamined():
                return Loss(doubt=f"{act.path} was not looked through")
            case kinds.Remove():
                return file_acts.remove(step, act)
            case kinds.Overwrite():
                return file_acts.overwrite(step, act)
            case kinds.Transfer():
                return file_acts.transfer(step, act)
            case kinds.Derive():
                return file_acts.derive(step, act)
            case kinds.InGit():
                return git_acts.apply(step, act)
            case kinds.NewFolder(folder=kinds.Target(path=str(path))):
                file_acts.make_folder(path)
                inquiry.new_repositories.extend([os.path.realpath(path)] * act.is_repository)
        return Loss()

    losses = {}
    for step in steps:
        loss = Loss()
        for act in step.acts:
            try:
                loss.add(apply(step, act))
            except CannotTell as error:
                loss.add(Loss(doubt=str(error)))
        if step.part.defined_in:  # What a project's own task removes and git ignores is that task's output.
            loss.files = [work for work in loss.files if work.kind != "ignored" or holds_secrets(work.path, places)]
        if step.may_destroy:
            losses[step] = loss
    return losses
