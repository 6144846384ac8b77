"""Checks of the key, the checkpoints, the notaries and the worker that looks after them."""

from collections.abc import Iterator

from witseal.clients.doctor.findings import Finding, Visit, failed, passed, warned
from witseal.errors import EvidenceError
from witseal.plurals import count
from witseal.recorder import background
from witseal.store import authorities, keys, notaries, segments
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.reading import view_chain
from witseal.worker import jobs


def check_checkpoints(visit: Visit) -> Iterator[Finding]:
    if keys.read_identity(visit.data_dir):
        keys.signer(visit.data_dir)  # Raises if the private key is missing or damaged.
    with view_chain(visit.data_dir, visit.segment) as chain:
        try:
            kept = KeptCheckpoints(visit.data_dir, visit.segment, segments.generation(chain)).read()
            standings = notaries.standings(chain)
            stamping = authorities.standings(chain)
        except EvidenceError:
            return  # The check of the chain has said so.
        events = 0 if chain.is_v01 else segments.length(chain)
    sign_now = visit.command(f"--segment {visit.segment} checkpoint")
    if events:
        unsigned = max(events - (kept[-1].size if kept else 0), 0)
        tail = f"{count(unsigned, 'event')} not signed yet" if unsigned else "every event is signed"
        remark = (
            ""
            if background.is_enabled(visit.user.environment)
            else "; WITSEAL_WORKER is off, so only `witseal checkpoint` signs"
        )
        yield passed("checkpoints", tail + remark)
    for standing in standings:
        if standing.refused:
            fix = f"witseal verify --notary-key {standing.key} --notary-url {standing.url} says what differs"
            yield failed("notary", str(standing), fix)
        elif standing.register:
            yield failed("notary", str(standing), f"send that vkey to the notary's operator, then run {sign_now}")
        elif standing.problem or (standing.events_behind and not standing.cosigned_at):
            yield warned("notary", str(standing), sign_now)
        else:
            yield passed("notary", str(standing))
    for each in stamping:
        is_stuck = each.problem or (each.events_behind and not each.stamped_at)
        yield warned("time stamps", str(each), sign_now) if is_stuck else passed("time stamps", str(each))


def check_worker(visit: Visit) -> Iterator[Finding]:
    for job, why in jobs.failures(visit.data_dir).items():
        yield warned(
            "worker", f"its {job} job last failed: {why}", "correct what that names; the next action tries again"
        )
