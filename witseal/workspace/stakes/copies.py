"""Follow a file's content through a line. It is lost by the step that drops its last copy.

A place is a path. The index, and the commits and stashes that the line itself makes, are paths within `.git`, so that
removing that folder drops them too.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from witseal.paths import within
from witseal.risk.steps.kinds import Step
from witseal.workspace.stakes.files import Work
from witseal.workspace.stakes.reading import Look

Finder = Callable[[], Iterable[Work]]


def place_in_git(root: str, store: str, path: str = "") -> str:
    """`path` is where the file is in the working tree."""
    return f"{root}/.git/{store}{path[len(root) :]}"


@dataclass(frozen=True)
class _Change:
    step: Step
    copied_to: Callable[[Work, str], str | None] = lambda work, place: None
    drops: Callable[[Work, str], bool] = lambda work, place: False
    is_reliable: bool = True


class Copies:
    """Told of each step in order."""

    def __init__(self, look: Look) -> None:
        self._look = look
        self._changes: list[_Change] = []
        self._followed: dict[Work, None] = {}
        self._moved: list[tuple[str, Finder]] = []  # Work that was moved is looked for only if its new place is hit.

    def copy(self, step: Step, to: Callable[[Work, str], str | None], *, is_reliable: bool = True) -> None:
        """A step that `is_reliable` is taken to succeed even where the line does not check that it did."""
        self._changes.append(_Change(step, copied_to=to, is_reliable=is_reliable))

    def move(
        self, step: Step, to: Callable[[Work, str], str | None], area: str, find: Finder, *, is_reliable: bool = True
    ) -> None:
        """`area` holds the new places, and `find` gives the work that is moved."""
        self._changes.append(_Change(step, to, lambda work, place: to(work, place) is not None, is_reliable))
        self._moved.append((area, find))

    def drop(self, step: Step, drops: Callable[[Work, str], bool], areas: Iterable[str], find: Finder) -> list[Work]:
        """The work that this leaves nowhere. `areas` hold the places that it drops, and `find` gives what is there."""
        earlier = list(self._changes)
        self._changes.append(_Change(step, drops=drops))
        if any(within(area, moved) or within(moved, area) for area in areas for moved, _ in self._moved):
            finders, self._moved = [each for _, each in self._moved], []
            self._followed |= dict.fromkeys(work for each in finders for work in each())
        self._followed |= dict.fromkeys(find())
        lost = []
        for work in self._followed:
            self._look.check_time()
            certain, possible = _places_before(step, work, earlier)
            if any(drops(work, place) for place in possible) and all(drops(work, place) for place in certain):
                lost.append(work)
        return lost


def has_succeeded(earlier: Step, step: Step, *, is_reliable: bool = True) -> bool:
    return earlier is step or earlier in step.succeeded or (is_reliable and earlier.is_tried_before(step))


def _places_before(step: Step, work: Work, changes: list[_Change]) -> tuple[set[str], set[str]]:
    """Where the content is sure to be when the step starts, and where it may be."""
    certain = {work.path} if work.is_on_disk else set()
    if work.kind == "staged" and work.repository:
        certain.add(place_in_git(work.repository.root, "index", work.path))
    possible = set(certain)
    for change in changes:
        kept, maybe_kept = ({each for each in old if not change.drops(work, each)} for old in (certain, possible))
        copies, maybe_copies = (
            {*filter(None, (change.copied_to(work, each) for each in old))} for old in (certain, possible)
        )
        if has_succeeded(change.step, step, is_reliable=change.is_reliable):
            certain, possible = kept | copies, maybe_kept | maybe_copies
        else:
            certain, possible = kept, possible | maybe_copies
    return certain, possible
