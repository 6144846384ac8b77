"""Whether a file or a commit that git would not keep is a person's, or is the session's own or a throwaway."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property

from witseal.paths import within
from witseal.risk.places import Places, region
from witseal.workspace.stakes.authorship import Authorship
from witseal.workspace.stakes.commits import Blobs, Commit
from witseal.workspace.stakes.disposable import is_output_name
from witseal.workspace.stakes.files import Work
from witseal.workspace.stakes.reading import Look, RepositoryReader

_CLOCK_SLACK_SECONDS = 1  # Git keeps whole seconds.


class Owners:
    """If `authorship` gives None, the session is taken to have made nothing. Methods raise CannotTell."""

    def __init__(self, look: Look, places: Places, authorship: Callable[[], Authorship | None]) -> None:
        self._look, self._places, self._open_authorship = look, places, authorship

    @cached_property
    def _authorship(self) -> Authorship | None:
        """The record of what the session made. It is opened only once something would be lost."""
        authorship = self._open_authorship()
        return authorship if authorship and authorship.began() is not None else None

    @cached_property
    def _began(self) -> float | None:
        return self._authorship.began() if self._authorship else None

    def is_throwaway(self, folder: str) -> bool:
        """Whether a repository's `.git` is in a temporary folder, and was made since the session began."""
        return region(folder, self._places) == "temp" and self._is_new(folder)

    def _is_new(self, folder: str) -> bool:
        if self._began is None:
            return False
        with suppress(OSError):  # Git writes these once, when it makes the repository or the worktree.
            mark = folder if os.path.isfile(folder) else f"{folder}/description"
            return os.stat(mark if os.path.exists(mark) else f"{folder}/config").st_mtime >= self._began
        return False

    def persons(self, works: Sequence[Work], restored_from: dict[Work, str]) -> list[Work]:
        """`restored_from` has, for work that is overwritten, the file that takes its place."""
        self._read_ahead(works)
        return [work for work in works if self._is_persons(work, restored_from.get(work))]

    def is_own_commit(self, repository: RepositoryReader, commit: Commit, blobs: Blobs) -> bool:
        """A commit that the session made is still a person's if their work went into it."""
        if self._authorship is None or self._began is None or commit.authored_at < self._began - _CLOCK_SLACK_SECONDS:
            return False
        base = commit.parents[0] if commit.parents else None
        written = {path: blob for path, blob in blobs.items() if blob.strip("0") and not is_output_name(path)}
        versions = repository.digests([*written.values(), *(f"{base}:{path}" for path in written if base)])

        def in_base(path: str) -> Collection[bytes]:
            return _committed(repository, base, path) if base and within(path, repository.root) else ()

        for path, blob in written.items():
            self._look.check_time()
            path = f"{repository.root}/{path}"
            # One action may make a repository, commit and go on editing. Only its last version is then known.
            latest = self._authorship.version_on_disk(path) if self._is_new(repository.history_folder) else None
            if not any(self._authorship.is_own(path, each, in_base) for each in (*versions[blob], latest) if each):
                return False
        return True

    def _is_persons(self, work: Work, replacement: str | None) -> bool:
        self._look.check_time()
        repository, authorship = work.repository, self._authorship
        is_scratch = work.kind == "loose" and region(work.path, self._places) == "temp"
        if authorship is None:
            return not is_scratch
        if is_scratch or (repository and self.is_throwaway(f"{repository.root}/.git")):
            # Only what the session moved here from a place that matters is still at stake.
            version = authorship.version_on_disk(work.path) if self._is_recent(work.path) else None
            sources = authorship.moved_from(work.path, version) if version else []
            sources = [source for source in sources if region(source, self._places) != "temp"]
            return any(version and not authorship.is_own(source, version, self._in_head) for source in sources)
        put_back = authorship.version_on_disk(replacement) if replacement else None

        def safe(path: str) -> Collection[bytes]:
            return {*self._in_head(path), *([put_back] if put_back else [])}

        if repository and work.blob:
            versions: Collection[bytes | None] = repository.digests([work.blob])[work.blob]
        else:
            versions = [authorship.version_on_disk(work.path)]
        return not any(version and authorship.is_own(work.path, version, safe) for version in versions)

    def _is_recent(self, path: str) -> bool:
        with suppress(OSError):
            return os.lstat(path).st_ctime >= (self._began or 0)
        return False

    def _in_head(self, path: str) -> Collection[bytes]:
        repository = self._look.repository_at(os.path.dirname(path))
        return _committed(repository, "HEAD", path) if repository else ()

    def _read_ahead(self, works: Sequence[Work]) -> None:
        """One call of git for each repository, in place of one for each file."""
        for repository in {work.repository for work in works if self._authorship}:
            if repository:
                own = [work for work in works if work.repository is repository]
                in_head = (f"HEAD:{repository.relative(work.path)}" for work in own)
                repository.digests([*in_head, *(work.blob for work in own if work.blob)])


def _committed(repository: RepositoryReader, commit: str, path: str) -> Collection[bytes]:
    name = f"{commit}:{repository.relative(path)}"
    return repository.digests([name])[name]
