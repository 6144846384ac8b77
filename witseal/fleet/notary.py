"""The collector as a notary."""

from collections.abc import Sequence
from http import HTTPStatus

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, select

from witseal.audit.index.schema import AnyRow
from witseal.evidence.checkpoint import Checkpoint, Signature
from witseal.evidence.keys import Key
from witseal.fleet import limits
from witseal.fleet.notary_key import public_half
from witseal.fleet.protocol import Credentials
from witseal.fleet.tables import machines
from witseal.notary.cosigning import Notary, RefusalError


class FleetNotary(Notary):
    """A notary that serves only the machines that are enrolled and not revoked."""

    def __init__(self, private: Ed25519PrivateKey) -> None:
        super().__init__(public_half(private), private.sign)

    def cosign(self, db: Connection, old_size: int, proof: Sequence[bytes], checkpoint: Checkpoint) -> Signature:
        machine = _require_enrolled(db, checkpoint.origin.removeprefix("witseal/").partition("/")[0])
        signature = super().cosign(db, old_size, proof, checkpoint)
        # Anyone can repeat the last checkpoint, so only a new one counts against the machine.
        sender = Credentials(machine.first_key, machine.key, machine.counter + 1, "")
        if checkpoint.size > old_size and (refusal := limits.spend(db, sender, "notary", limits.SMALL_REQUESTS)):
            raise RefusalError(refusal.status, str(refusal))
        return signature

    def cosign_batch(self, db: Connection, old_size: int, proof: Sequence[bytes], checkpoint: Checkpoint) -> Signature:
        """For the checkpoint of a push, whose machine has been admitted and counted."""
        return super().cosign(db, old_size, proof, checkpoint)

    def learn_keys(self, db: Connection, keys: list[Key]) -> None:
        _require_enrolled(db, keys[0])
        super().learn_keys(db, keys)


def _require_enrolled(db: Connection, first_key: Key) -> AnyRow:
    """With the lock that a push takes, so that the notary does not move on under one."""
    machine = db.execute(select(machines).where(machines.c.first_key == first_key).with_for_update()).first()
    if machine is None or machine.state == "revoked":
        raise RefusalError(HTTPStatus.NOT_FOUND, "unknown origin: its machine is not enrolled, or was revoked")
    return machine
