"""The job that signs each chain that has grown, and sends the checkpoint to the notaries and time-stamp authorities."""

import os
import time

from witseal.errors import EvidenceError, WitsealError
from witseal.recorder import background
from witseal.sealing.checkpoints import Signed, sign_chain
from witseal.store import authorities, files, notaries, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.store.reading import ChainView, view_chain

# Finding the break in a long chain can mean reading all of it, which is too much to do each minute.
_COSTLY_SECONDS = 5
_PAUSE_AFTER_REFUSAL_SECONDS = 3600


def run(data_dir: DataDir) -> float | None:
    """All chains are signed before any server is waited for, and one that fails holds up no other.

    Actions start no worker for a minute after one was started. If there is a server, the job asks to be run again
    when that minute ends, so that the last actions of a burst reach it too.
    """
    signed, failure = sign_grown(data_dir, for_servers=True)
    has_notary, has_authority = notaries.configured(data_dir), authorities.configured(data_dir)
    for segment, each in signed.items():
        # These load httpx2, and most users have no such server.
        if has_notary:
            from witseal.sealing.notary_client import submit

            submit(data_dir, segment, each)
        if has_authority:
            from witseal.sealing.time_stamping import stamp

            stamp(data_dir, each.kept)
    if failure:
        raise failure
    rest = background.last_asked(data_dir) + background.INTERVAL_SECONDS - time.time()
    return rest if (has_notary or has_authority) and 0 < rest <= background.INTERVAL_SECONDS else None


def sign_grown(data_dir: DataDir, *, for_servers: bool = False) -> tuple[dict[str, Signed], WitsealError | None]:
    """What was signed, by segment, and the last failure. `for_servers` adds the chains that a server is behind on."""
    signed, failure = {}, None
    for segment in segments.segment_names(data_dir):
        try:
            if each := _sign_if_due(data_dir, segment, for_servers):
                signed[segment] = each
        except WitsealError as error:
            failure = error
    return signed, failure


def _sign_if_due(data_dir: DataDir, segment: str, for_servers: bool) -> Signed | None:
    with view_chain(data_dir, segment) as chain:
        kept = KeptCheckpoints(data_dir, segment, segments.generation(chain))
        mark = os.path.join(kept.folder, "refused")
        paused = os.path.exists(mark) and abs(time.time() - os.path.getmtime(mark)) < _PAUSE_AFTER_REFUSAL_SECONDS
        if chain.is_v01 or not chain.size or paused:
            return None
        started = time.monotonic()
        try:
            is_signed = any(each.size == segments.length(chain) for each in kept.read()[-1:])
            if is_signed and not (for_servers and _is_a_server_behind(chain)):
                return None
            return sign_chain(data_dir, segment)
        except EvidenceError:  # `verify` and `doctor` say what is wrong.
            if time.monotonic() - started > _COSTLY_SECONDS:
                files.write_whole(mark, b"", durable=False)
            return None


def _is_a_server_behind(chain: ChainView) -> bool:
    return any(each.events_behind for each in notaries.standings(chain)) or any(
        each.events_behind for each in authorities.standings(chain)
    )
