"""Verify evidence, and index the very bytes that were verified, for a report, a check or a digest."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from witseal.audit.closed_chains import Chains
from witseal.audit.file_source import reopenable
from witseal.audit.filters import Filters
from witseal.audit.index.unpacked import UnpackedFile
from witseal.audit.lines import SegmentLines
from witseal.audit.opening import EvidencePlace, Examination, examination_of
from witseal.errors import EvidenceError
from witseal.evidence.trust import Trust
from witseal.sealing.blocks import verify_file
from witseal.sealing.segment_verdict import SegmentCheck, closed_since
from witseal.settings.settings import Settings
from witseal.store.reading import Progress, view_chain


@contextmanager
def examine(
    settings: Settings,
    file: str | None,
    filters: Filters,
    progress: Progress | None,
    *,
    trust: Trust | None = None,
    content: bool = False,
) -> Iterator[Examination]:
    """Others rely on the result, so the stored index is not used. Raises InputError where there is no verdict."""
    if file is None:
        examining = _examine_segment(settings, filters, progress, trust or Trust(), content)
    else:
        examining = _examine_file(file, filters, progress, trust)
    with examining as examination:
        yield examination


@contextmanager
def _examine_segment(
    settings: Settings, filters: Filters, progress: Progress | None, trust: Trust, content: bool
) -> Iterator[Examination]:
    with view_chain(settings.data_dir, settings.segment) as chain:
        chains = Chains(chain)
        closed = closed_since(chains, filters.since, trust)
        check = SegmentCheck(chains, closed, trust, content, progress, filters.since, reads_events=True)
        verdict = check.verify()
        source: EvidencePlace = {
            "data_dir": settings.data_dir.root,
            "segment": settings.segment,
            "closed_chains": check.covered,
        }
        with (
            closing(SegmentLines(chains, progress, closed)) as lines,
            examination_of(source, filters, verdict, lines, SegmentLines(chains)) as examination,
        ):
            yield examination


@contextmanager
def _examine_file(file: str, filters: Filters, progress: Progress | None, trust: Trust | None) -> Iterator[Examination]:
    with reopenable(file, progress) as reopen, closing(UnpackedFile(reopen)) as lines:
        verdict = verify_file(reopen, trust=trust)
        if trust and verdict.valid and verdict.subject == "proof":
            # Anyone can make a proof of one harmless event out of an export.
            try:
                trust.require_whole(verdict)
            except EvidenceError as error:
                verdict.fail(error)
        with examination_of({"file": file}, filters, verdict, lines) as examination:
            yield examination
