"""Find the commits and stashes that would be left with no name, and whose content is nowhere else.

The reflog does not count as a name: it expires, and goes with its branch.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from witseal.workspace.stakes.files import Files
from witseal.workspace.stakes.reading import RepositoryReader

_MAX_COMMITS_COMPARED = 1000
_FORMAT = "--format=%x00%H%x00%at%x00%P%x00%s"


@dataclass(frozen=True)
class Commit:
    id: str
    ref: str  # As a person would name it: `main`, `stash@{0}`.
    subject: str
    authored_at: int
    parents: tuple[str, ...]


Blobs = Mapping[str, str]  # The new blob of each changed path.
IsOwn = Callable[[RepositoryReader, Commit, Blobs], bool]


def lost_commits(
    repository: RepositoryReader, ref: str, tip: str, kept: Collection[str], is_own: IsOwn
) -> list[Commit]:
    """Those that `tip` reaches and none of `kept` does, newest first."""
    name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
    commits = _listed(repository, name, ["--topo-order", "--stdin"], [tip, *(f"^{each}" for each in kept)])
    if not commits or len(commits) > _MAX_COMMITS_COMPARED:
        return commits
    changes = repository.changes(commit.id for commit in commits)
    ids = {commit.id for commit in commits}
    starts = {parent for commit in commits for parent in commit.parents} - ids
    latest = {path: blob for commit in reversed(commits) for path, blob in changes.get(commit.id, {}).items()}
    if latest and latest.items() <= _blobs_since(repository, starts, kept):
        return []  # They were squashed or rebased into a branch that stays.
    return [commit for commit in commits if not is_own(repository, commit, changes.get(commit.id, {}))]


def stashes(repository: RepositoryReader) -> list[Commit]:
    """The newest first."""
    if "refs/stash" not in repository.named_commits:
        return []
    listed = _listed(repository, "", ["--walk-reflogs", "refs/stash"], [])
    return [
        Commit(each.id, f"stash@{{{at}}}", each.subject, each.authored_at, each.parents)
        for at, each in enumerate(listed)
    ]


def is_lost_stash(
    repository: RepositoryReader, stash: Commit, kept: Collection[str], is_own: IsOwn, files: Files | None
) -> bool:
    """With `files`, content that the working tree has too is not lost."""
    base, *others = stash.parents
    versions = repository.changes([f"{stash.id} {base}", *others]).values()
    elsewhere = _blobs_since(repository, {base}, kept)

    def is_elsewhere(path: str, blob: str) -> bool:
        is_in_tree = files is not None and files.holds(f"{repository.root}/{path}", blob)
        return is_in_tree or not blob.strip("0") or (path, blob) in elsewhere

    only_here = [{path: blob for path, blob in blobs.items() if not is_elsewhere(path, blob)} for blobs in versions]
    return any(blobs and not is_own(repository, stash, blobs) for blobs in only_here)


def _blobs_since(repository: RepositoryReader, starts: Collection[str], kept: Collection[str]) -> set[tuple[str, str]]:
    """Each version of a file that the kept commits have had since the history parted."""
    revisions = [*kept, *(f"^{each}" for each in starts)]
    newer = (
        repository.ask("rev-list", f"--max-count={_MAX_COMMITS_COMPARED}", "--stdin", lines=revisions) if kept else ""
    )
    return {each for blobs in repository.changes(newer.split()).values() for each in blobs.items()} if newer else set()


def _listed(repository: RepositoryReader, ref: str, options: list[str], revisions: list[str]) -> list[Commit]:
    lines = repository.ask("rev-list", _FORMAT, *options, lines=revisions).split("\n")
    rows = (line.split("\0") for line in lines if line.startswith("\0"))
    return [Commit(row[1], ref, row[4], int(row[2] or 0), tuple(row[3].split())) for row in rows]
