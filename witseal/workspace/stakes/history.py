"""Follow a repository's branches, tags and stashes through a line, and say which commits each step would lose."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from witseal.paths import within
from witseal.risk.steps.kinds import Step
from witseal.workspace.stakes.commits import Commit, is_lost_stash, lost_commits, stashes
from witseal.workspace.stakes.copies import has_succeeded
from witseal.workspace.stakes.losses import Inquiry
from witseal.workspace.stakes.reading import CannotTell, RepositoryReader

_LASTING = ("refs/heads/", "refs/tags/", "refs/remotes/", "HEAD")
_FROM_HEAD = re.compile(r"(?:HEAD|@)(?=[~^]|@\{u|$)")
_STEPS_BACK = re.compile(r"(?:HEAD|@)((?:~\d{0,9}|\^)*)")


@dataclass
class _SoFar:
    """What the line has done to one repository. Names are looked up only if a later step needs them."""

    branch: str | None = None  # The one that it switched to.
    made: dict[str, str] = field(default_factory=dict)  # New branches, and where each starts.
    moved: dict[str, str | None] = field(default_factory=dict)  # The new commit of each ref, or None if it is gone.
    kept: list[tuple[Step, str]] = field(default_factory=list)  # What it has merged or pushed.
    named: dict[str, tuple[Step, str]] = field(default_factory=dict)  # The branches and tags that it has made.
    commits: int = 0  # How many it has added to the current branch.
    dropped_stashes: set[str] = field(default_factory=set)
    applied_stashes: list[tuple[Step, str]] = field(default_factory=list)


class RefHistory:
    """Methods raise CannotTell."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._so_far: dict[str, _SoFar] = {}
        self._copied: list[tuple[Step, str]] = []

    def note_copy(self, step: Step, path: str) -> None:
        self._copied.append((step, path))

    def note_commit(self, repository: RepositoryReader) -> None:
        self._of(repository).commits += 1

    def note_kept(self, step: Step, repository: RepositoryReader, revision: str, ref: str | None) -> None:
        kept = step, self.spelt_out(repository, revision)
        if ref:
            self._of(repository).named[ref] = kept
        else:
            self._of(repository).kept.append(kept)

    def note_switch(self, step: Step, repository: RepositoryReader, branch: str, start: str | None) -> None:
        so_far = self._of(repository)
        if start:
            so_far.made[branch] = self.spelt_out(repository, start)
        so_far.branch, so_far.commits = branch, 0

    def note_applied(self, step: Step, repository: RepositoryReader, entry: str) -> None:
        self._of(repository).applied_stashes.append((step, entry))

    def spelt_out(self, repository: RepositoryReader, revision: str) -> str:
        """A revision as it must be named now, before the line has switched or committed."""
        so_far = self._of(repository)
        if so_far.commits and (back := steps_back(revision)) is not None:
            revision = f"HEAD~{max(back - so_far.commits, 0)}"
        if so_far.branch and (start := _FROM_HEAD.match(revision)):
            return so_far.made.get(so_far.branch, so_far.branch) + revision[start.end() :]
        return so_far.made.get(revision, revision)

    def move(self, step: Step, repository: RepositoryReader, pattern: str | None, to: str | None) -> list[Commit]:
        """The commits that are lost if the refs that fit a pattern, or the current branch, are moved or deleted."""
        so_far = self._of(repository)
        if pattern is None and so_far.branch in so_far.made:
            return []
        pattern = pattern or (f"refs/heads/{so_far.branch}" if so_far.branch else repository.branch)
        refs = self._refs(step, repository, "")
        if not (hit := [ref for ref in refs if fnmatchcase(ref, pattern)]):
            return []
        target = repository.commit_of(self.spelt_out(repository, to)) if to else None
        so_far.moved |= dict.fromkeys(hit, target)
        kept = self._kept(step, repository)
        return self._lost(repository, {ref: refs[ref] for ref in hit}, kept)

    def drop_stashes(
        self, step: Step, repository: RepositoryReader, entry: str | None, *, keeps_tree: bool = True
    ) -> list[Commit]:
        """`entry` is None for all of them. Without `keeps_tree`, the working tree does not count as a copy."""
        so_far, inquiry = self._of(repository), self._inquiry
        left = [each for each in stashes(repository) if each.id not in so_far.dropped_stashes]
        if entry and (numbered := re.fullmatch(r"(?:refs/)?stash(?:@\{(\d{1,9})\})?", entry)):
            left = left[int(numbered[1] or 0) :][:1]
        so_far.dropped_stashes.update(each.id for each in left)
        is_applied = any(name == entry and each in step.succeeded for each, name in so_far.applied_stashes)
        if not left or (is_applied and keeps_tree) or inquiry.owners.is_throwaway(repository.history_folder):
            return []
        kept, files = self._kept(step, repository), inquiry.files if keeps_tree else None
        return [each for each in left if is_lost_stash(repository, each, kept, inquiry.owners.is_own_commit, files)]

    def lost_with(self, step: Step, repository: RepositoryReader) -> list[Commit]:
        """The commits that are lost if a repository's `.git` is removed."""
        folder, refs = repository.history_folder, self._refs(step, repository)
        if any(within(folder, path) and has_succeeded(each, step, is_reliable=False) for each, path in self._copied):
            return []
        if not within(folder, repository.root):  # Only a worktree's own HEAD goes with it.
            self._of(repository).moved["HEAD"] = None
            return self._lost(
                repository, {"HEAD": refs["HEAD"]} if "HEAD" in refs else {}, self._kept(step, repository)
            )
        pushed = [commit for ref, commit in refs.items() if ref.startswith("refs/remotes/")]
        pushed += self._kept_by_steps(step, repository, only_pushes=True)
        own = {ref: commit for ref, commit in refs.items() if not ref.startswith("refs/remotes/")}
        lost = self._lost(repository, own, pushed) + self.drop_stashes(step, repository, None, keeps_tree=False)
        for name in repository.tracked([""]).submodules if os.path.isdir(f"{folder}/modules") else ():
            inner = self._inquiry.look.repository_at(f"{repository.root}/{name}")
            if inner is None or inner is repository:
                raise CannotTell(f"the history of the submodule {name} could not be read")
            named = self._refs(step, inner)
            remote = [commit for ref, commit in named.items() if ref.startswith("refs/remotes/")]
            lost += self._lost(inner, {ref: each for ref, each in named.items() if each not in remote}, remote)
        return lost

    def _lost(self, repository: RepositoryReader, tips: dict[str, str], kept: list[str]) -> list[Commit]:
        owners = self._inquiry.owners
        lost: dict[str, Commit] = {}
        if not owners.is_throwaway(repository.history_folder):
            for ref, tip in tips.items():
                for commit in lost_commits(repository, ref, tip, kept, owners.is_own_commit) if tip not in kept else ():
                    lost.setdefault(commit.id, commit)
                kept = [*kept, tip]  # What it reaches has been looked at.
        return list(lost.values())

    def _refs(
        self, step: Step, repository: RepositoryReader, kinds: str | tuple[str, ...] = _LASTING
    ) -> dict[str, str]:
        """`kinds` are the starts of the names that are wanted."""
        so_far = self._of(repository)
        named = {ref: repository.commit_of(at) for ref, (by, at) in so_far.named.items() if has_succeeded(by, step)}
        refs = {**named, **repository.named_commits, **so_far.moved}
        return {ref: commit for ref, commit in refs.items() if commit and ref.startswith(kinds)}

    def _kept(self, step: Step, repository: RepositoryReader) -> list[str]:
        return [*self._refs(step, repository).values(), *self._kept_by_steps(step, repository)]

    def _kept_by_steps(self, step: Step, repository: RepositoryReader, *, only_pushes: bool = False) -> list[str]:
        so_far = self._of(repository)
        revisions = [] if only_pushes else list(so_far.made.values())
        for each, revision in so_far.kept:
            if each in step.succeeded and ("pushes" in each.part.tags or not only_pushes):
                revisions.append(revision)
        return list(filter(None, map(repository.commit_of, revisions)))

    def _of(self, repository: RepositoryReader) -> _SoFar:
        return self._so_far.setdefault(repository.root, _SoFar())


def steps_back(revision: str) -> int | None:
    """How far `HEAD~2^` and the like lie before HEAD. None for any other revision."""
    if (found := _STEPS_BACK.fullmatch(revision)) is None:
        return None
    return sum(int(count or 1) for count in re.findall(r"[~^](\d*)", found[1]))
