"""What git's subcommands would lose, and what they save first."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from witseal.paths import within
from witseal.risk.steps import kinds
from witseal.risk.steps.kinds import CheckOut, Clean, Discard, InGit, Remove, Save, Step, Target
from witseal.workspace.stakes.copies import Finder, has_succeeded, place_in_git
from witseal.workspace.stakes.file_acts import FileActs
from witseal.workspace.stakes.files import Work
from witseal.workspace.stakes.history import RefHistory, steps_back
from witseal.workspace.stakes.losses import Inquiry, Loss
from witseal.workspace.stakes.pathspecs import Pathspecs
from witseal.workspace.stakes.reading import CannotTell, RepositoryReader, is_repository
from witseal.workspace.stakes.targets import is_excluded, moved_path

_ONLY_SAVE = (Save, kinds.Unstash, kinds.KeepCommit, kinds.Switch)


class GitActs:
    """Methods raise CannotTell."""

    def __init__(self, inquiry: Inquiry, history: RefHistory, file_acts: FileActs) -> None:
        self._inquiry, self._history, self._file_acts = inquiry, history, file_acts
        # By repository, what the line has done so far.
        self._added: dict[str, list[tuple[Save, Pathspecs]]] = defaultdict(list)
        self._stashed: dict[str, list[Step]] = defaultdict(list)
        self._committed: dict[str, list[Finder]] = defaultdict(list)
        self._popped: dict[str, list[str]] = defaultdict(list)

    def apply(self, step: Step, act: InGit) -> Loss:
        inquiry = self._inquiry
        folder = act.folder and os.path.realpath(inquiry.look.through_links(act.folder, follow=True))
        is_moved = any(within(folder or "", new) and is_repository(old) for old, new in inquiry.renamed)
        if folder is None or is_moved or inquiry.look.redirects_git:
            if isinstance(act, _ONLY_SAVE) or (isinstance(act, CheckOut) and step.part.risk_class < "C4"):
                return Loss()
            raise CannotTell("it is not known which repository it acts on")
        repository = inquiry.look.repository_at(folder)
        made = [each for each in inquiry.new_repositories if within(folder, each) and not is_repository(each)]
        if any(repository is None or not within(repository.root, each) for each in made):
            # Nothing is committed in a repository that the line has only just made, so what it removes is lost.
            removes = isinstance(act, Clean) or (isinstance(act, Discard) and act.in_tree and act.in_index)
            if isinstance(act, Save) and act.into == "commit":
                inquiry.copies.copy(
                    step, lambda work, place: f"{folder}/.git/commit" if within(place, folder) else None
                )
            return self._file_acts.remove(step, Remove(Target(folder), is_recursive=True)) if removes else Loss()
        if repository is None:
            return Loss(remark=f"{folder} is in no git repository")
        loss = Loss() if act.submodules == "only" else self._apply(step, act, repository, folder)
        if act.submodules and not isinstance(act, _ONLY_SAVE):
            paths = Pathspecs(act.pathspecs, folder, repository.root)
            for inner in (f"{repository.root}/{name}" for name in repository.tracked([""]).submodules):
                if is_repository(inner) and (act.submodules == "only" or paths.includes(inner)):
                    pathspecs = act.pathspecs if act.submodules == "only" else ()
                    loss.add(self.apply(step, replace(act, folder=inner, pathspecs=pathspecs, submodules="also")))
        return loss

    def _apply(self, step: Step, act: InGit, repository: RepositoryReader, folder: str) -> Loss:
        history, root = self._history, repository.root
        paths = Pathspecs(act.pathspecs, folder, root)
        match act:
            case Discard(aborts=True) if not repository.is_midway:
                return Loss(remark="no merge or rebase is under way")
            case Discard():
                return self._discard(step, act, repository, paths)
            case CheckOut():
                return self._check_out(step, act, repository, folder)
            case Clean():
                return self._clean(step, act, repository, paths, folder)
            case Save():
                self._save(step, act, repository, paths)
            case kinds.MoveRef(ref=ref, to=to):
                loss = Loss(commits=history.move(step, repository, ref, to))
                if ref is None and steps_back(to or "?") != 0:
                    loss.add(self._drop_saved(step, root, "commit"))
                return loss.guessed() if ref and "*" in ref else loss
            case kinds.DropStash(entry=entry):
                return self._drop_stash(step, repository, entry)
            case kinds.Unstash(entry=entry):
                self._unstash(step, act, repository, entry)
            case kinds.RemoveWorktree():
                return self._remove_worktree(step, act, repository, folder)
            case kinds.KeepCommit(revision=revision, ref=ref):
                history.note_kept(step, repository, revision, ref)
                made = place_in_git(root, "commit")
                self._inquiry.copies.copy(step, lambda work, place: moved_path(place, made, place_in_git(root, "kept")))
            case kinds.Switch(branch=branch, start=start):
                history.note_switch(step, repository, branch, start)
        return Loss()

    def _check_out(self, step: Step, act: CheckOut, repository: RepositoryReader, folder: str) -> Loss:
        first, *others = act.pathspecs or ("",)
        may_be_a_path = step.part.risk_class == "C4" or os.path.lexists(f"{folder}/{first}")
        is_a_commit = not may_be_a_path or repository.commit_of(first) is not None
        if (
            act.is_forced
            and not is_a_commit
            and not os.path.lexists(f"{folder}/{first}")
            and not set(first) & set("*:?[")
        ):
            is_a_commit = True  # It may be a remote's branch, or be fetched first.
        if not is_a_commit:
            return self._apply(step, Discard(folder=folder, pathspecs=act.pathspecs), repository, folder)
        discard = Discard(folder=folder, pathspecs=tuple(others), source=first, in_index=True)
        loss = self._apply(step, discard, repository, folder) if others or act.is_forced else Loss()
        if not others:
            self._history.note_switch(step, repository, first, None)
        return loss

    def _discard(self, step: Step, act: Discard, repository: RepositoryReader, paths: Pathspecs) -> Loss:
        inquiry, root = self._inquiry, repository.root
        commit = act.source and repository.commit_of(self._history.spelt_out(repository, act.source))
        arriving = {f"{root}/{name}" for name in repository.added_by(commit)} if commit and act.in_tree else set()

        def find() -> Iterator[Work]:
            yield from self._tracked(repository, paths)
            yield from inquiry.files.under(list(filter(paths.includes, arriving)))

        def drops(work: Work, place: str) -> bool:
            if work.repository is not repository or not paths.includes(work.path):
                return False
            if act.only_staged and not work.is_in_merge:
                return False
            if place == place_in_git(root, "index", work.path):
                return act.in_index
            is_restored = self._is_tracked(work) and not (work.is_new and work.kind == "staged" and not act.in_index)
            return act.in_tree and place == work.path and (is_restored or place in arriving)

        lost = inquiry.copies.drop(step, drops, [], find)
        if commit and lost:
            wanted = repository.ask(
                "cat-file", "--batch-check", lines=[f"{commit}:{_line(repository, w)}" for w in lost]
            )
            blobs = (line.partition(" ")[0] for line in wanted.split("\n"))
            lost = [work for work, blob in zip(lost, blobs, strict=False) if not self._has_content(work, blob)]
        loss = Loss(inquiry.owners.persons(lost, {}))
        while act.in_tree and self._popped[root]:
            loss.commits += self._history.drop_stashes(step, repository, self._popped[root].pop(0), keeps_tree=False)
        return loss

    def _clean(self, step: Step, act: Clean, repository: RepositoryReader, paths: Pathspecs, folder: str) -> Loss:
        inquiry, root = self._inquiry, repository.root
        entered = {folder}
        for entry in () if act.enters_folders else repository.tracked([""]).files.entries():
            path = f"{root}/{entry[1]}"
            while (path := os.path.dirname(path)) not in entered and path != root:
                entered.add(path)

        def is_hit(path: str) -> bool:
            is_reached = act.enters_folders or os.path.dirname(path) in entered
            return is_reached and paths.includes(path) and not is_excluded(path, root, act.excluded)

        def drops(work: Work, place: str) -> bool:
            if within(place, f"{root}/.git") or not is_hit(place):
                return False
            if place != work.path:  # A copy that the line has made.
                return act.untracked
            is_untracked = work.kind == "untracked" or (work.kind == "staged" and work.is_new)
            return work.repository is repository and (
                act.untracked if is_untracked else work.kind == "ignored" and act.ignored
            )

        found = inquiry.files.under(paths.tops(), is_hit, with_ignored=act.ignored)
        loss = Loss(inquiry.owners.persons(inquiry.copies.drop(step, drops, paths.tops(), lambda: found), {}))
        submodules = {f"{root}/{name}" for name in repository.tracked([""]).submodules} if act.repositories else set()
        for inner in list(inquiry.files.repositories) if act.repositories and act.enters_folders else ():
            if inner != root and is_hit(inner) and not any(within(inner, each) for each in submodules):
                loss.add(self._file_acts.remove(step, Remove(Target(inner), is_recursive=True)))
        return loss

    def _save(self, step: Step, act: Save, repository: RepositoryReader, paths: Pathspecs) -> None:
        inquiry, root = self._inquiry, repository.root
        patch = os.path.realpath(act.patch.path) if act.patch and act.patch.path else None
        added = list(self._added[root])

        def to(work: Work, place: str) -> str | None:
            if work.repository is not repository or not paths.includes(work.path):
                return None
            if place == place_in_git(root, "index", work.path):
                is_saved = act.staged
            elif place != work.path:
                is_saved = False
            elif work.kind in ("changed", "staged") or any(_saves(*each, work) for each in added):
                is_saved = act.unstaged and (act.staged or work.kind == "changed")
            else:
                is_saved = _saves(act, paths, work)
            return (patch or place_in_git(root, act.into, work.path)) if is_saved else None

        if act.into == "stash":
            self._stashed[root].append(step)
            inquiry.copies.move(step, to, f"{root}/.git", lambda: self._saved_by(act, repository, paths))
        elif act.into != "patch" or patch:
            inquiry.copies.copy(step, to, is_reliable=act.into != "commit")  # A hook may refuse a commit.
        if act.into == "index":
            self._added[root].append((act, paths))
        elif act.into == "commit":
            self._history.note_commit(repository)
            self._committed[root].append(lambda: self._saved_by(act, repository, paths))

    def _unstash(self, step: Step, act: kinds.Unstash, repository: RepositoryReader, entry: str) -> None:
        root, stash = repository.root, place_in_git(repository.root, "stash")
        if not self._stashed[root]:
            self._history.note_applied(step, repository, entry)
            self._popped[root] += [entry] * act.drops
        elif act.drops:
            self._stashed[root].pop()
            self._inquiry.copies.move(step, lambda work, place: moved_path(place, stash, root), root, list)
        else:
            self._inquiry.copies.copy(step, lambda work, place: moved_path(place, stash, root), is_reliable=False)

    def _drop_stash(self, step: Step, repository: RepositoryReader, entry: str | None) -> Loss:
        root, loss = repository.root, Loss()
        own = self._stashed[root].pop() if self._stashed[root] else None
        if own:
            loss = self._drop_saved(step, root, "stash")
        # With nothing to save, `git stash` makes no entry, and an older one is dropped in its place.
        if own and entry and has_succeeded(own, step) and any(self._tracked(repository, Pathspecs((), root, root))):
            return loss
        loss.commits += self._history.drop_stashes(step, repository, entry)
        return loss

    def _drop_saved(self, step: Step, root: str, store: str) -> Loss:
        """What is lost by dropping a commit or a stash that the line itself has made."""
        area, finders = place_in_git(root, store), self._committed[root] if store == "commit" else []
        lost = self._inquiry.copies.drop(
            step, lambda work, place: within(place, area), [area], lambda: (w for find in finders for w in find())
        )
        return Loss(self._inquiry.owners.persons(lost, {}))

    def _remove_worktree(
        self, step: Step, act: kinds.RemoveWorktree, repository: RepositoryReader, folder: str
    ) -> Loss:
        lines = repository.ask("worktree", "list", "--porcelain").split("\n")
        _, *linked = [os.path.realpath(line[9:]) for line in lines if line.startswith("worktree ")] or [""]
        if act.name is not None:
            named = os.path.realpath(os.path.join(folder, act.name))
            linked = [path for path in linked if path == named or path.endswith(f"/{act.name}")]
        loss = Loss()
        for path in linked:
            loss.add(self._file_acts.remove(step, Remove(Target(path, is_guess=act.name is None), is_recursive=True)))
        if not act.is_forced and any(work.kind != "ignored" for work in loss.files):
            return Loss(remark="git refuses to remove a worktree that has changes")
        return loss

    def _tracked(self, repository: RepositoryReader, paths: Pathspecs) -> Iterator[Work]:
        """The changes to tracked files, and the files that the line has added."""
        if tops := list(map(repository.relative, paths.tops())):
            yield from self._inquiry.files.tracked(repository, tops, paths.includes)
        for save, added in self._added[repository.root]:
            yield from self._inquiry.files.under(added.tops(), added.includes, with_ignored=save.ignored)

    def _saved_by(self, act: Save, repository: RepositoryReader, paths: Pathspecs) -> Iterator[Work]:
        yield from self._tracked(repository, paths)
        if act.untracked:
            yield from self._inquiry.files.under(paths.tops(), paths.includes, with_ignored=act.ignored)

    def _is_tracked(self, work: Work) -> bool:
        added = self._added[work.repository.root] if work.repository else []
        return work.kind in ("changed", "staged") or any(_saves(*each, work) for each in added)

    def _has_content(self, work: Work, blob: str) -> bool:
        is_a_blob = len(blob) in (40, 64) and blob.isalnum()
        return is_a_blob and (work.blob == blob if work.blob else self._inquiry.files.holds(work.path, blob))


def _saves(act: Save, paths: Pathspecs, work: Work) -> bool:
    """Whether this step saves a file that git does not track."""
    return paths.includes(work.path) and (act.ignored if work.kind == "ignored" else act.untracked)


def _line(repository: RepositoryReader, work: Work) -> str:
    return repository.relative(work.path).replace("\n", " ")
