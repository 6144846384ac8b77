"""The packs that ship, and how an active copy of one stands to it."""

import os
from dataclasses import dataclass

from witseal.policy.schema import Pack
from witseal.store import packs

# The content hash of each pack that a release has shipped.
EARLIER_CONTENTS = frozenset(
    (
        "e4467ca3f1c97788a9e945c2be0f77fa7a8d1e54100ea17807a37f79946808ac",  # confined 1.0.0
        "efcd27d5ebdf705ddaf2a9e823826a139f067217e18942c05946386c319e954f",  # no-network 1.0.0
        "bf29cad01489543a2c4864f7045895d7427b1d4612a1a9a55fb8979bac45e62c",  # read-only 1.0.0
        "846ea128b89d8f46f71cf5d5ce6f3f395b7e6ab1d9855473b1bd4f0f20bb7a1f",  # starter 1.0.0
        "bbb30aa1013f562a98a5d790591592cdb8111132bd77429d02afe9d1e1f83159",  # strict 1.0.0
        "a4df956d4a61e97983b7ee6052143207c04edc3d7302dbfb0e89038cb6052aec",  # starter 2.0.0
        "a9428d20f426cbede845a7d506dfc171116c5f413925dafc331a650458419fc9",  # strict 2.0.0
    )
)


@dataclass(frozen=True)
class ActiveCopy:
    """An active pack that has the id of a shipped one, and another content."""

    path: str
    active: Pack
    shipped: Pack

    @property
    def is_edited(self) -> bool:
        return self.active.content_hash not in EARLIER_CONTENTS

    @property
    def is_outdated(self) -> bool:
        return not self.is_edited or _numbers(self.active.version) < _numbers(self.shipped.version)


def as_copy(path: str, active: Pack) -> ActiveCopy | None:
    """None if no pack ships under its id, or if it is the one that does."""
    if (file := packs.shipped_files().get(active.pack_id)) is None:
        return None
    shipped = packs.read_pack(file)
    return None if shipped == active else ActiveCopy(os.path.abspath(path), active, shipped)


def _numbers(version: str) -> list[tuple[int, str]]:
    """They are compared as text, since a number may be too long for `int`."""
    return [(len(number), number) for number in version.partition("-")[0].split(".")]
