"""Ask the notaries of a data directory what they hold now, since what is kept here may have been rolled back."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from witseal.errors import EvidenceError, WitsealError
from witseal.evidence.checkpoint import Checkpoint, Origin
from witseal.evidence.trust import NamedCheckpoint, Trust
from witseal.evidence.verdict import Verdict, timestamp
from witseal.settings.settings import Settings
from witseal.store import notaries, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.clock import now
from witseal.store.keys import read_identity
from witseal.store.layout import CLOSED_MARK
from witseal.store.reading import view_chain


@dataclass
class Answer(notaries.NotaryStatus):
    """A notary's standing by its own word. If it `is_silent`, the numbers are only what is kept here."""

    asked_at: str = ""
    is_silent: bool = False

    def __str__(self) -> str:
        if self.is_silent:
            return f"the notary {self.url} gave no answer at {self.asked_at}: {self.problem}"
        return f"{super().__str__()} (asked at {self.asked_at})"


def ask_notaries(settings: Settings) -> tuple[list[Answer], Trust]:
    """Each notary's answer, and the checkpoints that they gave, for a verification. Raises StorageError.

    Take the snapshot that is to be verified afterwards, so that no notary is ahead of it.
    """
    with view_chain(settings.data_dir, settings.segment) as chain:
        kept, identity = [] if chain.is_v01 else notaries.standings(chain), read_identity(settings.data_dir)
        if not kept:
            return [], Trust()
        generation, length = segments.generation(chain), segments.length(chain)
        held = KeptCheckpoints(chain.data_dir, chain.segment, generation).read()
    segment = settings.segment.partition(CLOSED_MARK)[0]
    origin = Origin.of(identity.first_key, segment, generation) if identity else None
    # A copy from before a rotation shows only in the chain that followed it.
    ask = partial(_ask, settings, origin, held, length, with_next=CLOSED_MARK not in settings.segment)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(ask, kept))
    return [answer for answer, _ in results], Trust(checkpoints=[each for _, found in results for each in found])


def with_answers(verdict: Verdict, answers: list[Answer]) -> Verdict:
    """Put the answers in the place of what the verdict says of the notaries from the files that are kept here."""
    outdated = {str(notaries.NotaryStatus(**each)) for each in verdict.notaries}
    notes = [*(each for each in verdict.notes if each not in outdated), *map(str, answers)]
    return replace(verdict, notes=notes, notaries=list(map(vars, answers)))


def _ask(
    settings: Settings,
    origin: Origin | None,
    held: list[Checkpoint],
    length: int,
    kept: notaries.NotaryStatus,
    *,
    with_next: bool,
) -> tuple[Answer, list[NamedCheckpoint]]:
    from witseal.sealing.notary_asking import asker  # The HTTP client is large, and most chains have no notary.

    answer = Answer(**vars(kept), asked_at=now())
    if origin is None:
        return replace(answer, is_silent=True, problem="it cannot be asked, since there is no signing key here"), []
    try:
        ask = asker([kept.url])
        own, sizes = ask(str(origin), held)
        later = ask(str(origin._replace(generation=origin.generation + 1)), []).checkpoints if with_next else []
        found = [*own, *later]
    except EvidenceError as error:
        return replace(answer, refused=True, problem=str(error)), []
    except WitsealError as error:
        return replace(answer, is_silent=True, problem=str(error)), []
    if any(each.checkpoint.cosigned_at(kept.key) is None for each in found):
        return replace(answer, is_silent=True, problem="its answer is not signed with the key that was added"), []
    if seen := sizes.get(kept.url):
        with view_chain(settings.data_dir, settings.segment) as chain:  # It may have grown and been sent meanwhile.
            if seen > segments.length(chain):
                problem = f"it says that it has cosigned {seen} events, so the chain was cut or rolled back"
                return replace(answer, refused=True, problem=problem), found
        return replace(answer, is_silent=True, problem=f"it gave only a size, {seen}, which nothing signs"), found
    size = own[0].checkpoint.size if own else 0
    answer.cosigned_to_sequence, answer.events_behind = size - 1 if own else None, max(length - size, 0)
    answer.cosigned_at = timestamp(own[0].checkpoint.cosigned_at(kept.key) or 0) if own else None
    if kept.cosigned_to_sequence is not None and kept.cosigned_to_sequence >= size:
        answer.problem = f"it no longer holds what it cosigned, up to sequence {kept.cosigned_to_sequence}"
    elif not (answer.refused or answer.events_behind):
        answer.problem = None
    return answer, found
