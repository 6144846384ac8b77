"""The system calls that change a file by its path, and which of their arguments name it."""

import os
from typing import NamedTuple

AT_FDCWD = -100
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
OPENS, MAKES, REMOVES, REPLACES, ALTERS, ALTERS_LINK = range(6)


class Operand(NamedTuple):
    """All but `effect` are positions among the call's arguments."""

    effect: int
    path: int
    folder: int | None = None  # The descriptor that a relative path starts from.
    flags: int | None = None


class FileCall(NamedTuple):
    numbers: tuple[int, int | None]  # On x86_64, and on aarch64, which lacks the older calls.
    operands: tuple[Operand, ...]


def _call(x86_64: int, aarch64: int | None, *operands: Operand) -> FileCall:
    return FileCall((x86_64, aarch64), operands)


_MOVES = (Operand(REMOVES, 1, folder=0), Operand(REPLACES, 3, folder=2))
FILE_CALLS = {
    "open": _call(2, None, Operand(OPENS, 0, flags=1)),
    "openat": _call(257, 56, Operand(OPENS, 1, folder=0, flags=2)),
    "openat2": _call(437, 437, Operand(OPENS, 1, folder=0, flags=2)),  # Its flags are behind a pointer.
    "creat": _call(85, None, Operand(OPENS, 0)),
    "mkdir": _call(83, None, Operand(MAKES, 0)),
    "mkdirat": _call(258, 34, Operand(MAKES, 1, folder=0)),
    "mknod": _call(133, None, Operand(MAKES, 0)),
    "mknodat": _call(259, 33, Operand(MAKES, 1, folder=0)),
    "symlink": _call(88, None, Operand(MAKES, 1)),
    "symlinkat": _call(266, 36, Operand(MAKES, 2, folder=1)),
    "link": _call(86, None, Operand(ALTERS_LINK, 0), Operand(MAKES, 1)),
    "linkat": _call(265, 37, Operand(ALTERS_LINK, 1, folder=0), Operand(MAKES, 3, folder=2)),
    "unlink": _call(87, None, Operand(REMOVES, 0)),
    "rmdir": _call(84, None, Operand(REMOVES, 0)),
    "unlinkat": _call(263, 35, Operand(REMOVES, 1, folder=0)),
    "rename": _call(82, None, Operand(REMOVES, 0), Operand(REPLACES, 1)),
    "renameat": _call(264, 38, *_MOVES),
    "renameat2": _call(316, 276, *_MOVES),
    "truncate": _call(76, 45, Operand(ALTERS, 0)),
    "chmod": _call(90, None, Operand(ALTERS, 0)),
    "fchmodat": _call(268, 53, Operand(ALTERS, 1, folder=0)),
    "fchmodat2": _call(452, 452, Operand(ALTERS, 1, folder=0, flags=3)),
    "chown": _call(92, None, Operand(ALTERS, 0)),
    "lchown": _call(94, None, Operand(ALTERS_LINK, 0)),
    "fchownat": _call(260, 54, Operand(ALTERS, 1, folder=0, flags=4)),
}
