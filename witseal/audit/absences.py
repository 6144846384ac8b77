"""Why recorded content is not at hand. A fleet's database knows; a data directory or a file does not."""

from typing import Protocol, runtime_checkable

from witseal.audit.lines import Lines
from witseal.audit.records import Record, unless_changed


@runtime_checkable
class _KnowsWhy(Protocol):
    def why_absent(self, content_hash: str) -> str: ...

    def content_gaps(self) -> list[str]: ...


def why_blob_is_absent(content_hash: str, chain: Lines) -> str | None:
    """Words such as `was never pushed to the collector`. None where the chain cannot tell."""
    return chain.why_absent(content_hash) if isinstance(chain, _KnowsWhy) else None


def content_gaps(chain: Lines) -> list[str]:
    """Why lists of changed files may be absent, where no event of the chain says so."""
    return chain.content_gaps() if isinstance(chain, _KnowsWhy) else []


def why_content_is_absent(record: Record, chain: Lines) -> str | None:
    """Why the last of an action's absent blobs is absent. None if it has them all, or if the chain cannot tell."""
    hashes = reversed(record.content_hashes()) if isinstance(chain, _KnowsWhy) else ()
    absent = next((each for each in hashes if unless_changed(chain.blob)(each) is None), None)
    return absent and why_blob_is_absent(absent, chain)
