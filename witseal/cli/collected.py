"""Open the evidence that a command searches or examines, wherever its options say that it is."""

from contextlib import AbstractContextManager

import typer

from witseal.audit.filters import Filters
from witseal.audit.index import Index
from witseal.audit.opening import Examination, open_search
from witseal.cli.common import settings_of
from witseal.cli.fleet_options import Database, Machine, choice_in_fleet
from witseal.evidence.trust import Trust
from witseal.sealing.examination import examine
from witseal.store.reading import Progress

__all__ = ["ChosenEvidence", "Database", "Machine"]


class ChosenEvidence:
    """Where a command's evidence is: in a fleet's database, in a file, or else in the data directory."""

    def __init__(self, context: typer.Context, file: str | None, database: str | None, machine: str | None) -> None:
        self._context, self._file = context, file
        self.in_fleet = choice_in_fleet(context, file, database, machine)

    def search(
        self, filters: Filters, progress: Progress | None, *, stored: bool
    ) -> AbstractContextManager[tuple[Index, Filters]]:
        if self.in_fleet:
            from witseal.fleet import opening as fleet  # It needs the `fleet` extra.

            return fleet.open_search(self.in_fleet, filters, progress, stored=stored)

        return open_search(settings_of(self._context), self._file, filters, progress, stored=stored)

    def examine(
        self, filters: Filters, progress: Progress | None, *, trust: Trust, content: bool = False
    ) -> AbstractContextManager[Examination]:
        if self.in_fleet:
            from witseal.fleet import opening as fleet  # It needs the `fleet` extra.

            return fleet.examine(self.in_fleet, filters, progress, trust=trust, content=content)

        return examine(settings_of(self._context), self._file, filters, progress, trust=trust, content=content)
