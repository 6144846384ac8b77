"""Errors, sorted by whose fault they are."""

import os


def _file_version() -> tuple[int, int] | None:
    try:
        status = os.stat(__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_AS_LOADED = _file_version()


class WitsealError(Exception):
    """Something that a person can act on. The message names the cause."""


class InputError(WitsealError):
    """What we were given is wrong: an argument, a setting, a file."""


class PolicyError(InputError):
    """A pack cannot be used."""


class NewerFormatError(InputError):
    """A later release wrote it. It is not damaged, and must be left as it is."""


class StorageError(WitsealError):
    """We could not read or write. This is never a verdict on evidence."""


class EvidenceError(WitsealError):
    """The evidence is wrong. This is a verdict."""

    def __init__(self, reason: str, sequence: int | None = None) -> None:
        super().__init__(reason)
        self.sequence = sequence


class MalformedError(EvidenceError):
    """A part of the evidence lacks a key, or has a value of the wrong type."""


def at_sequence(error: EvidenceError, sequence: int | None) -> EvidenceError:
    """The same error, for a caller that knows which event it is about."""
    return type(error)(str(error), sequence)


def describe_bug(error: BaseException) -> str:
    """For any other exception, which is our own fault, unless an upgrade has made this process mix two releases."""
    if _file_version() != _AS_LOADED:
        return f"WitSeal was upgraded while this process ran, so restart it or its client ({type(error).__name__})"
    return f"internal error: {type(error).__name__}: {error}"
