"""The filter's conditions as portable SQL. A column has the name of the fact that it holds."""

from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, Table, and_, func, or_, select

from witseal.audit.index.schema import events, spans, tallies
from witseal.filtering.conditions import AllOf, AnyOf, AtLeast, Below, Condition, IsNot, ListsAny, OneOf
from witseal.filtering.filters import Filters

Clause = ColumnElement[bool]


class IndexScope:
    """Which rows of the tables an index is about. This one is all of them, and a fleet passes in a narrower one."""

    def rows_of(self, table: Table, filters: Filters) -> list[Clause]:
        """For `events` or `tallies`. The clauses may also leave out rows that `filters` cannot match."""
        return []


WHOLE = IndexScope()


@dataclass(frozen=True)
class Selection:
    """The rows within a scope that filters match, as far as the tables' columns can tell."""

    filters: Filters
    scope: IndexScope

    def clauses(self, table: Table = events) -> list[Clause]:
        return [*self.scope.rows_of(table, self.filters), *_clauses(self.filters, table)]

    def bounded_clauses(self, connection: Connection) -> list[Clause]:
        """`clauses` for the events, with the bounds that spare reading those outside the period."""
        if self.filters.since is None and self.filters.until is None:
            return self.clauses()
        return [events.c.position.between(*self.bounds(connection)), *self.clauses()]

    def bounds(self, connection: Connection) -> tuple[int, int]:
        """The positions between which the filters' period lies."""
        query = select(func.min(spans.c.first_position), func.max(spans.c.last_position))
        low, high = connection.execute(query.where(*_clauses(self.filters, spans))).one()
        return (0, -1) if low is None else (low, high)

    def during(self, since: int | None, until: int | None) -> "Selection":
        return Selection(replace(self.filters, since=since, until=until), self.scope)

    @property
    def is_tallied(self) -> bool:
        """Whether the tallies can answer it, apart from its period."""
        return all(fact in tallies.c for fact in self.during(None, None).filters.facts if fact in events.c)


def needs_reading(filters: Filters) -> bool:
    """Whether only the events themselves can say what matches."""
    return not all(_holds(events, fact) for fact in filters.facts)


def _holds(table: Table, fact: str) -> bool:
    return fact in table.c or (fact == "ended" and table is events)


def _clauses(filters: Filters, table: Table) -> list[Clause]:
    return [_as_sql(each, table) for each in filters.conditions if all(_holds(table, fact) for fact in each.facts)]


def _as_sql(condition: Condition, table: Table) -> Clause:
    match condition:
        case OneOf(fact, (value,)):
            return table.c[fact] == value
        case OneOf(fact, values):
            return table.c[fact].in_(values)
        case IsNot(fact, value):
            return table.c[fact] != value
        case AtLeast(fact, limit):
            return table.c[fact] + 0 >= limit  # The sum keeps the planner on the positions, which are in order.
        case Below("ended", limit):
            return table.c.time + 0 < limit
        case Below(fact, limit):
            return table.c[fact] < limit
        case ListsAny(fact, values):
            return or_(*(table.c[fact].contains(as_column([value]), autoescape=True) for value in values))
        case AllOf(parts):
            return and_(*(_as_sql(part, table) for part in parts))
        case AnyOf(parts):
            return or_(*(_as_sql(part, table) for part in parts))
    raise AssertionError(f"no column holds what {condition} tests")


def as_column(names: list[str]) -> str:
    """A list of names as one text, in which each can be found whole."""
    return "\n".join(["", *names, ""])
