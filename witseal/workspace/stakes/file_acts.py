"""What removing, overwriting, copying and moving files would lose."""

import filecmp
import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from witseal.paths import is_rebuilt, within
from witseal.risk.places import region
from witseal.risk.steps.kinds import Derive, Overwrite, Remove, Step, Target, Transfer
from witseal.workspace.stakes.copies import place_in_git
from witseal.workspace.stakes.disposable import is_output_name
from witseal.workspace.stakes.files import Work
from witseal.workspace.stakes.history import RefHistory
from witseal.workspace.stakes.losses import Inquiry, Loss
from witseal.workspace.stakes.reading import is_repository
from witseal.workspace.stakes.targets import Paths, is_excluded, moved_path, real_path

_MAX_COMPARED_BYTES = 2**27


class FileActs:
    """Methods raise CannotTell."""

    def __init__(self, inquiry: Inquiry, history: RefHistory) -> None:
        self._inquiry, self._history = inquiry, history
        self._edits: dict[str, set[str]] = {}  # The files that the line has made, and what it made each of.
        self._made_folders: set[str] = set()

    def remove(self, step: Step, act: Remove) -> Loss:
        if _is_unknown_output(act.target):
            return Loss()
        paths = Paths.of(act.target, self._inquiry.look, follow=False)
        tops = [top for top in paths.tops if act.is_recursive or act.target.name or not os.path.isdir(top)]
        return self._drop(step, paths, tops, lambda path: paths.includes(path, is_recursive=act.is_recursive))

    def overwrite(self, step: Step, act: Overwrite) -> Loss:
        if _is_unknown_output(act.target):
            return Loss()
        paths = Paths.of(act.target, self._inquiry.look, follow=True)
        tops = [top for top in paths.tops if act.target.name or not os.path.isdir(top)]
        if not act.target.name:  # What is written into a temporary folder is expected to be written over.
            tops = [top for top in tops if not self._is_scratch(top)]
        return self._drop(step, paths, tops, lambda path: paths.includes(path, is_recursive=False))

    def derive(self, step: Step, act: Derive) -> Loss:
        if act.source.path is None or act.target.path is None or act.source.is_guess:
            return Loss()
        sources, target = Paths.of(act.source, self._inquiry.look, follow=True), os.path.realpath(act.target.path)
        self._edits.setdefault(target, set()).update(sources.tops, *(self._edits.get(top, ()) for top in sources.tops))
        if act.keeps and not act.target.is_pattern:
            self._inquiry.copies.copy(
                step,
                lambda work, place: target if place != target and sources.includes(place, is_recursive=True) else None,
                is_reliable=self._can_make(target),
            )
        return Loss()

    def transfer(self, step: Step, act: Transfer) -> Loss:
        if act.target.name or (act.target.is_pattern and act.target.is_guess):  # Each of many is written over.
            return self.overwrite(step, Overwrite(act.target)) if act.overwrites else Loss()
        if act.target.path is None and not act.overwrites:
            return Loss()
        targets = Paths.of(act.target, self._inquiry.look, follow=act.keeps and not act.moves).tops
        loss = Loss()
        for target in targets:
            if act.source.path is None or act.source.name:
                if act.overwrites and not os.path.isdir(target) and not act.into_folder:
                    loss.add(self.overwrite(step, Overwrite(Target(target))))
                elif act.mirrors:
                    loss.add(self.remove(step, Remove(Target(target, is_guess=True), is_recursive=True)))
                continue
            is_folder = os.path.isdir(target) or target in self._made_folders
            into_folder = is_folder if act.into_folder is None else act.into_folder
            sources = Paths.of(act.source, self._inquiry.look, follow=False).tops
            # With no match yet, it may be a file that the line makes first, such as `/tmp/new.$$`.
            for source in sources or [os.path.realpath(act.source.path)] * (not into_folder):
                name = "" if act.source.path.endswith("/.") else os.path.basename(source)
                new = f"{real_path(target, follow=True)}/{name}".rstrip("/") if into_folder else target
                loss.add(self._transfer(step, act, source, new) if source != new else Loss())
        return loss

    def make_folder(self, path: str) -> None:
        self._made_folders.add(os.path.realpath(path))

    def _transfer(self, step: Step, act: Transfer, source: str, target: str) -> Loss:
        inquiry, loss = self._inquiry, Loss()
        if not act.copies_folders and os.path.isdir(source) and act.keeps:
            return loss

        def replacement(path: str) -> str:
            return moved_path(path, target, source) or source

        def is_replaced(path: str) -> bool:
            if not within(path, target) or is_excluded(path, target, act.excluded):
                return False
            if path != target and not os.path.lexists(replacement(path)):
                return act.mirrors
            return act.overwrites and not (act.keeps and _is_same_file(replacement(path), path))

        is_an_edit = act.keeps and target in self._edits.get(source, ())
        if (act.overwrites or act.mirrors) and not is_an_edit and not self._is_scratch(target):
            loss = self._drop(step, Paths(Target(target), [target]), [target], is_replaced, replacement)
        self._edits[target] = {source, *self._edits.get(source, ())}

        def to(work: Work, place: str) -> str | None:
            is_left_out = within(place, source) and is_excluded(place, source, act.excluded)
            return None if is_left_out else moved_path(place, source, target)

        if act.link_text:
            inquiry.look.links[target] = os.path.realpath(os.path.join(os.path.dirname(target), act.link_text))
        # Where it may not overwrite, it may succeed without having copied.
        if act.keeps and (act.overwrites or not os.path.lexists(target)):
            if act.moves:
                inquiry.renamed.append((source, target))
                inquiry.copies.move(
                    step, to, target, lambda: inquiry.files.under([source]), is_reliable=self._can_make(target)
                )
            else:
                inquiry.new_repositories.extend([target] * is_repository(source))
                inquiry.copies.copy(step, to, is_reliable=self._can_make(target))
                self._history.note_copy(step, source)
        return loss

    def _drop(
        self,
        step: Step,
        paths: Paths,
        tops: list[str],
        is_hit: Callable[[str], bool],
        replacement: Callable[[str], str] | None = None,
    ) -> Loss:
        inquiry = self._inquiry
        files, histories = inquiry.files, []

        def find() -> Iterator[Work]:
            yield from files.under(tops, is_hit)
            moved = [old for old, new in inquiry.renamed if is_repository(old) and is_hit(f"{new}/.git/HEAD")]
            named = [os.path.dirname(top) for top in tops if top.endswith("/.git")]
            for root in dict.fromkeys([*files.repositories, *named, *moved]):
                is_gone = root in moved or (is_hit(f"{root}/.git/HEAD") and is_repository(root))
                if is_gone and (repository := inquiry.look.repository_at(root)):
                    histories.append(repository)
                    staged = files.tracked(repository, [""], lambda path: True)
                    yield from (work for work in staged if work.kind == "staged")

        def drops(work: Work, place: str) -> bool:
            in_git = work.repository and within(place, place_in_git(work.repository.root, "").rstrip("/"))
            return is_hit(f"{work.repository.root}/.git/HEAD" if in_git and work.repository else place)

        lost = inquiry.copies.drop(step, drops, paths.areas(), find)
        replacements = {work: replacement(work.path) for work in lost} if replacement else {}
        loss = Loss(inquiry.owners.persons(lost, replacements))
        for repository in histories:
            loss.commits += self._history.lost_with(step, repository)
        if not lost and not any(map(os.path.lexists, paths.tops)):
            loss.remark = "nothing is there now"
        return loss.guessed() if paths.target.is_guess else loss

    def _is_scratch(self, path: str) -> bool:
        inquiry = self._inquiry
        is_temporary = region(path, inquiry.places) == "temp" and not os.path.isdir(path)
        return is_temporary and os.path.lexists(path) and inquiry.look.repository_at(path) is None

    def _can_make(self, path: str) -> bool:
        folder = os.path.dirname(path)
        return folder in self._made_folders or (os.path.isdir(folder) and os.access(folder, os.W_OK))


def _is_unknown_output(target: Target) -> bool:
    """Wherever `$dir/build.log` or `$dir/node_modules` is, it is output."""
    name = os.path.basename(target.written.rstrip("/"))
    return target.path is None and (is_output_name(name) or is_rebuilt(name, surely=False))


def _is_same_file(first: str, second: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(first) <= _MAX_COMPARED_BYTES and filecmp.cmp(first, second, shallow=False)
    return False
