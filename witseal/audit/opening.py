"""Open the evidence that a command is asked about: the data directory, or a file."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TypedDict

from witseal.audit.closed_chains import Chains, ClosedChainJson
from witseal.audit.file_source import reopenable
from witseal.audit.filters import Filters
from witseal.audit.index import Index, open_index, resolved_in, scan
from witseal.audit.index.unpacked import UnpackedFile
from witseal.audit.lines import Lines, SegmentLines
from witseal.audit.session_names import UnknownSessionError
from witseal.audit.workspace_names import UnknownWorkspaceError
from witseal.evidence.verdict import Verdict
from witseal.settings.settings import Settings
from witseal.store.reading import Progress, view_chain


class EvidencePlace(TypedDict, total=False):
    """Where evidence was read, as a report states it. It has one of `file`, `data_dir` and `database`."""

    file: str
    data_dir: str
    database: str
    machine: str | None
    segment: str | None
    closed_chains: list[ClosedChainJson]  # Those that the verdict covers.


@dataclass
class Examination:
    """A verdict, and the matching events of the very bytes that it is about."""

    source: EvidencePlace
    filters: Filters
    verdict: Verdict
    index: Index


@contextmanager
def open_search(
    settings: Settings, file: str | None, filters: Filters, progress: Progress | None, *, stored: bool = True
) -> Iterator[tuple[Index, Filters]]:
    """An index, and the filters to ask it with. Unless `stored`, the index in the data directory is left aside."""
    if file is None and stored:
        with open_index(settings, progress) as index:
            yield index, index.resolved(filters)
        return
    with ExitStack() as held:
        lines: Lines
        if file is None:
            chain = held.enter_context(view_chain(settings.data_dir, settings.segment))
            lines = held.enter_context(closing(SegmentLines(Chains(chain), progress)))
        else:
            lines = held.enter_context(closing(UnpackedFile(held.enter_context(reopenable(file, progress)))))
        yield held.enter_context(scan(lines, resolved_in(filters, lines))), period_of(filters)


@contextmanager
def examination_of(
    source: EvidencePlace, filters: Filters, verdict: Verdict, lines: Lines, every_line: Lines | None = None
) -> Iterator[Examination]:
    """Index `lines`, which the verdict is about. Sessions are looked up in `every_line`, if that is given."""
    # A session or a workspace may be missing because its events were removed, and then the verdict is the answer.
    with suppress(*([] if verdict.valid else [UnknownSessionError, UnknownWorkspaceError])):
        filters = resolved_in(filters, every_line or lines)
    with scan(lines, filters) as index:
        yield Examination(source, filters, verdict, index)


def period_of(filters: Filters) -> Filters:
    return Filters(since=filters.since, until=filters.until, by_end=filters.by_end)
