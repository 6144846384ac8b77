"""Check an install from end to end, without recording anything.

A check takes a `Visit` and yields findings. To add one, put it in `CHECKS`.
"""

from collections.abc import Callable, Iterable, Iterator

from witseal.clients.doctor.connections import check_clients
from witseal.clients.doctor.findings import Finding, Visit, failed
from witseal.clients.doctor.policies import check_packs, check_workspace
from witseal.clients.doctor.resident import check_recorder
from witseal.clients.doctor.running import check_run
from witseal.clients.doctor.sign_ins import check_sign_ins
from witseal.clients.doctor.signing import check_checkpoints, check_worker
from witseal.clients.doctor.space import check_snapshots, check_space
from witseal.clients.doctor.storage import check_chain, check_config, check_disk, check_permissions
from witseal.clients.doctor.upgrading import check_other_projects, check_processes
from witseal.errors import WitsealError

CHECKS: list[Callable[[Visit], Iterable[Finding]]] = [
    check_config,
    check_permissions,
    check_disk,
    check_space,
    check_packs,
    check_workspace,
    check_chain,
    check_snapshots,
    check_checkpoints,
    check_worker,
    check_recorder,
    check_processes,
    check_run,
    check_clients,
    check_other_projects,
    check_sign_ins,  # After the wrapped servers, whose start may renew one or find it expired.
]


def examine(visit: Visit) -> Iterator[Finding]:
    for check in CHECKS:
        try:
            yield from check(visit)
        except (WitsealError, OSError) as error:
            yield failed(
                check.__name__.removeprefix("check_"), str(error), "correct what that names, and run doctor again"
            )
