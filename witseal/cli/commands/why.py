"""`witseal why`."""

import os
import re
import sys
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import typer

from witseal.audit.edits.saved import SavedVersions
from witseal.audit.filters import EVERYTHING
from witseal.audit.opening import open_search
from witseal.audit.origins.answers import CommitAnswer, LineAnswer, PathAnswer
from witseal.audit.origins.commits import explain_commit
from witseal.audit.origins.git_commits import Commits, repository_above
from witseal.audit.origins.history import History
from witseal.audit.origins.lines import explain_line
from witseal.audit.origins.paths import explain_path
from witseal.cli.common import AsJson, FromFile, print_json, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.why_report import WhyReport
from witseal.errors import InputError
from witseal.filtering.keys import MAX_TEXT_CHARACTERS
from witseal.recorder.places import find_workspace, resolve
from witseal.settings.settings import Settings
from witseal.store.layout import IMPORTED_SEGMENT, expand_home
from witseal.wording.quoting import command_line

app = typer.Typer()

_WITH_LINE = re.compile(r"(.+?):(\d{1,18})(?::\d+)?:?", re.DOTALL)  # Compilers and grep add a column or a colon.


@app.command()
def why(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(metavar="PATH[:LINE]|COMMIT", help="A file or folder, which may be gone; a line; or a commit."),
    ],
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, metavar="N", help="The most actions to show for a path.")
    ] = 20,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """Find the actions and prompts behind a file, a line or a commit.

    For a name that is both a path and a commit, write ./NAME or -- NAME for the path, and NAME^0 for the commit.

    Example: witseal why src/auth.py:12
    """
    if not 0 < len(target) <= MAX_TEXT_CHARACTERS:
        raise InputError("the path or commit is " + ("too long" if target else "empty"))
    settings = settings_of(context)
    saved = SavedVersions(None if from_file else settings.data_dir, settings.environment)
    with (
        closing(saved),
        progress_bar("Indexing") as progress,
        open_search(settings, from_file, EVERYTHING, progress) as (index, _),
    ):
        question = _Question(History(index, saved), settings, is_export=from_file is not None)
        answer = question.answer(target, limit, is_path="--" in sys.argv)
    if from_file is None and _found_nothing(answer) and settings.has_other_imported():
        line = command_line([*_options(context, IMPORTED_SEGMENT), "why", target])
        answer["notes"].append(f"imported history was not searched; `{line}` does that")
    if as_json:
        print_json(answer)
    else:
        report = WhyReport(settings.working_directory(), _options(context, context.obj.segment), from_file)
        report.print(answer)


@dataclass(frozen=True)
class _Question:
    history: History
    settings: Settings
    is_export: bool

    def answer(self, target: str, limit: int, *, is_path: bool) -> PathAnswer | LineAnswer | CommitAnswer:
        path, cwd = self._absolute(target), self.settings.working_directory()
        root = repository_above(cwd) if cwd and not is_path else None
        git = Commits(root, self.settings.environment) if root else None
        with_line = None if os.path.lexists(path) else _WITH_LINE.fullmatch(target)
        if git and (commit := git.resolve(target)):
            if os.path.lexists(path):
                raise InputError(f"{target!r} is both a path and a commit; write ./{target} or {target}^0")
            return explain_commit(self.history, git, commit, self.settings.environment)
        if with_line and os.path.lexists(file := resolve(self._absolute(with_line[1]))):
            return explain_line(self.history, file, int(with_line[2]), self._as_recorded(file))
        answer = self._about_path(path, limit)
        if with_line and not answer["changes"]:  # The line is gone with its file.
            answer = self._about_path(self._absolute(with_line[1]), limit)
        if not (answer["changes"] or answer["exists"]):
            what = "path or commit" if git else "path"
            missing = f"there is no {what} {target!r}, and no recorded action changed a file of that name"
            hint = [f"for an action, use `witseal diff {target}`"] if target.isdecimal() else []
            raise InputError("\n".join([missing, *hint, *answer["notes"]]))
        return answer

    def _about_path(self, path: str, limit: int) -> PathAnswer:
        """A link that no action changed stands for its target."""
        recorded = self._as_recorded(path)
        answer = explain_path(self.history, recorded, limit, is_here=not self.is_export)
        if not answer["changes"] and (real := resolve(path)) != path:
            return self._about_path(real, limit)
        answer["exists"] = os.path.lexists(path)
        return answer

    def _absolute(self, typed: str) -> str:
        """Through no link but its last name, as paths are recorded."""
        path = expand_home(typed, self.settings.data_dir.home)
        if not os.path.isabs(path):
            path = os.path.join(os.getcwd(), path)
        folder, name = os.path.split(path)
        return resolve(path) if name in ("", ".", "..") else os.path.join(resolve(folder), name)

    def _as_recorded(self, path: str) -> str:
        """In an export, the workspace may have been elsewhere. Raises InputError if several would fit."""
        cwd = self.settings.working_directory()
        if not (self.is_export and cwd) or next(self.history.visits_at([path]), None):
            return path
        name = os.path.relpath(path, find_workspace(cwd, self.settings.data_dir.home) or cwd)
        fitting = [] if name.startswith("..") else self.history.in_any_workspace(name)
        if len(fitting) > 1:
            raise InputError(f"the export has that path in several workspaces: {', '.join(fitting)}")
        return fitting[0] if fitting else path


def _found_nothing(answer: PathAnswer | LineAnswer | CommitAnswer) -> bool:
    if answer["kind"] == "path":
        return not answer["changes"]
    return answer["change"] is None if answer["kind"] == "line" else answer["accounted_for"] < answer["lines"]


def _options(context: typer.Context, segment: str | None) -> list[str]:
    """The start of another command on the same data directory."""
    given = {"--data-dir": context.obj.data_dir, "--segment": segment}
    return ["witseal", *(word for option, value in given.items() if value for word in (option, value))]
