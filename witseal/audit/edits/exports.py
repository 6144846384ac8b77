"""Read the lists of changes in an export in one pass. A plain FileSource reads the file again for each blob."""

from functools import cached_property
from typing import Any

from witseal.audit.file_source import FileSource
from witseal.evidence.blobs import check_blob


class ExportedChanges(FileSource):
    """A source that has, of an export's blobs, only those that list changes."""

    def blob(self, content_hash: str) -> Any:
        if (content := self._lists.get(content_hash)) is not None:
            check_blob(content, content_hash)
        return content

    @cached_property
    def _lists(self) -> dict[str, Any]:
        return {name: blob for name, blob in self.blobs() if isinstance(blob, dict) and "effects" in blob}
