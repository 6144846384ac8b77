"""Make a counterexample smaller for as long as it stays one."""

from collections.abc import Callable, Iterator
from typing import Any

_MAX_TRIES = 400
_MAX_PIECES = 64


def shrink(value: Any, still_shows: Callable[[Any], bool], *, scalars: bool) -> Any:
    """Drops members and items. With `scalars`, it also shortens strings and tries zero for numbers."""
    tries = _MAX_TRIES

    def within(part: Any, shows: Callable[[Any], bool]) -> Any:
        nonlocal tries
        candidates = _smaller(part, scalars)
        while tries > 0 and (candidate := next(candidates, None)) is not None:
            tries -= 1
            if shows(candidate):
                part, candidates = candidate, _smaller(candidate, scalars)
        for step in list(part) if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
            if tries > 0:
                member = within(part[step], lambda new: shows(_with(part, step, new)))  # noqa: B023
                part = part if member is part[step] else _with(part, step, member)
        return part

    return within(value, still_shows)


def _with(container: Any, step: Any, member: Any) -> Any:
    copy = container.copy()
    copy[step] = member
    return copy


def _smaller(value: Any, scalars: bool) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from ({key: value[key] for key in kept} for kept in _fewer(list(value)))
    elif isinstance(value, list):
        yield from _fewer(value)
    elif scalars and isinstance(value, str) and value not in ("", "a"):
        yield "a"
        yield from _fewer(value) if len(value) > 1 else ()
    elif scalars and not isinstance(value, bool | str) and value:
        yield 0


def _fewer(items: Any) -> Iterator[Any]:
    """Copies of `items` that each lack a piece: first a half, then a quarter, and so on."""
    size = max(len(items) // 2, 1)
    while size and len(items) // size <= _MAX_PIECES:
        yield from (items[:start] + items[start + size :] for start in reversed(range(0, len(items), size)))
        size //= 2
