"""Check a value against a schema with `jsonschema`, and say what is wrong without quoting the value.

The library does the checking, but for the keywords on which it could hang or departs from the specification: it
reads patterns as Python's, divides in floating point, and follows a reference anew each time it comes to it.
"""

import json
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import islice
from operator import getitem
from typing import Any, NamedTuple

import jsonschema
from jsonschema import ValidationError

from witseal.contracts.patterns import Patterns
from witseal.contracts.schema import REFERENCES, Node, Schema, read_schema, types_of
from witseal.contracts.values import Undecided, check_json, exact, identity, pointer
from witseal.errors import InputError
from witseal.patterns.budget import Budget
from witseal.printable import clip

_PATTERN_STEPS = 600_000
_ERRORS_KEPT = 12
_MAX_QUOTE = 120
_LIBRARY = {
    4: jsonschema.Draft4Validator,
    6: jsonschema.Draft6Validator,
    7: jsonschema.Draft7Validator,
    2019: jsonschema.Draft201909Validator,
    2020: jsonschema.Draft202012Validator,
}
_DEMANDS = {
    "enum": "must be one of {}",
    "const": "must be {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have a length of at least {}",
    "maxItems": "must have a length of at most {}",
    "minProperties": "must have at least {} properties",
    "maxProperties": "must have at most {} properties",
    "pattern": "must match {}",
    "uniqueItems": "must not repeat an item",
    "contains": "must have an item that fits `contains`",
    "minContains": "must have at least {} items that fit `contains`",
    "maxContains": "must have at most {} items that fit `contains`",
    "dependentRequired": "must have the properties that go together: {}",
    "dependencies": "must have the properties that go together",
    "anyOf": "must fit one of the alternatives",
    "oneOf": "must fit exactly one of the alternatives",
    "not": "must not fit the schema under `not`",
}

Errors = Iterator[ValidationError]


class _Fault(NamedTuple):
    path: tuple[str | int, ...]
    node: Node
    keyword: str
    instance: Any


@dataclass
class _Check:
    patterns: Patterns
    draft: int
    budget: Budget = field(default_factory=lambda: Budget(_PATTERN_STEPS))
    faults: dict[tuple[Node, int], list[_Fault]] = field(default_factory=dict)


_check: ContextVar[_Check] = ContextVar("check")


@dataclass(frozen=True)
class Violation:
    """`path` leads to the part of the value that is wrong, and `schema_path` to the keyword that says so."""

    path: tuple[str | int, ...]
    schema_path: str
    demand: str

    def __str__(self) -> str:
        return f"{pointer(self.path) or 'the whole value'} {self.demand}"


class Validator:
    """Reads a schema once, to check many values. It may be shared between threads. Raises Undecided."""

    def __init__(self, schema: Any) -> None:
        self._schema, self._patterns = schema if isinstance(schema, Schema) else read_schema(schema), Patterns()
        self._library = _library_class(self._schema.draft)(self._schema.root)

    def violation(self, value: Any) -> Violation | None:
        """What is wrong with a JSON value, or None if the schema accepts it. Raises Undecided."""
        try:
            check_json(value, "the value")  # NaN would pass every bound.
        except InputError as problem:
            raise Undecided(str(problem)) from None
        token = _check.set(_Check(self._patterns, self._schema.draft))
        try:
            error = next(self._library.iter_errors(value), None)
            if error is None:
                return None
            fault = _fault_behind(error)
            found = _describe(fault)
            if reduce(getitem, fault.path, value) is fault.instance:
                return found
            return Violation((*fault.path, fault.instance), found.schema_path, f"is a name that {found.demand}")
        except RecursionError:
            raise Undecided("the value or its schema is nested too deeply to check") from None
        finally:
            _check.reset(token)


def _fault_behind(error: Any) -> _Fault:
    """When every alternative failed, choose the error of the one that the value seems meant for."""
    own = _Fault(tuple(error.path), error.schema, error.validator, error.instance)
    branches: dict[Any, list[_Fault]] = {}
    for inner in error.context:
        branches.setdefault(inner.relative_schema_path[0], []).append(_fault_behind(inner))
    of_its_type = [faults for faults in branches.values() if not any(_rules_out(each, 0) for each in faults)]
    meant = [faults for faults in of_its_type if not any(_rules_out(each, 1) for each in faults)] or of_its_type
    if len(meant) != 1:
        return own
    return meant[0][0]._replace(path=own.path + meant[0][0].path)


def _rules_out(fault: _Fault, depth: int) -> bool:
    if len(fault.path) != depth:
        return False
    is_tag = fault.keyword == "const" or (fault.keyword == "enum" and len(fault.node["enum"]) == 1)
    return is_tag or (depth == 0 and fault.keyword == "type")


def _describe(fault: _Fault) -> Violation:
    path, node, keyword, instance = fault
    place = f"{node.place}/{keyword}"
    if node.is_false:
        return Violation(path, node.place, "is not allowed")
    if keyword == "required":
        return Violation((*path, next(name for name in node[keyword] if name not in instance)), place, "is required")
    if keyword == "type":
        return Violation(path, place, f"must be of type {' or '.join(types_of(node))}")
    stated = json.dumps(node.get(keyword, 1), ensure_ascii=False) if "{}" in _DEMANDS[keyword] else ""
    if keyword in ("minimum", "maximum") and node.get(strict := f"exclusive{keyword.title()}") is True:
        keyword = strict
    quote = clip(stated, _MAX_QUOTE)
    return Violation(path, place, _DEMANDS[keyword].format(quote))


def _faults(library: Any, node: Node, instance: Any) -> list[_Fault]:
    known = _check.get().faults
    if (key := (node, id(instance))) not in known:
        known[key] = list(map(_fault_behind, islice(library.descend(instance, node), _ERRORS_KEPT)))
    return known[key]


def _descend(library: Any, node: Node, instance: Any, *steps: str | int) -> Errors:
    for path, schema, keyword, part in _faults(library, node, instance):
        yield ValidationError("", validator=keyword, path=(*steps, *path), schema=schema, instance=part)


def _reference(library: Any, target: Node, instance: Any, _: Node) -> Errors:
    return _descend(library, target, instance)


def _matches(pattern: str, text: str) -> bool:
    check = _check.get()
    return check.patterns[pattern].matches(text, check.budget)


def _pattern(_: Any, pattern: str, instance: Any, node: Node) -> Errors:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("")


def _multiple_of(library: Any, divisor: float, instance: Any, _: Node) -> Errors:
    if library.is_type(instance, "number") and exact(instance) % exact(divisor):
        yield ValidationError("")


def _unique_items(_: Any, wanted: bool, instance: Any, node: Node) -> Errors:
    if wanted and isinstance(instance, list) and len(set(map(identity, instance))) < len(instance):
        yield ValidationError("")


def _members(library: Any, node: Node, instance: Any, steps: Iterable[Any]) -> Errors:
    return islice((error for step in steps for error in _descend(library, node, instance[step], step)), _ERRORS_KEPT)


def _items(library: Any, _: Any, instance: Any, node: Node) -> Errors:
    """A long example repeats one item, which is then checked once."""
    if isinstance(instance, list):
        first, rest = node.item_schemas()
        for index, schema in enumerate(node["items"][: len(instance)] if isinstance(node["items"], list) else ()):
            yield from _descend(library, schema, instance[index], index)
        if rest is not None:
            yield from _members(library, rest, instance, range(len(first), len(instance)))


def _pattern_properties(library: Any, by_pattern: dict[str, Node], instance: Any, _: Node) -> Errors:
    for pattern, node in by_pattern.items() if isinstance(instance, dict) else ():
        yield from _members(library, node, instance, (name for name in instance if _matches(pattern, name)))


def _names(node: Node, name: str) -> bool:
    return name in node.get("properties", ()) or any(_matches(each, name) for each in node.get("patternProperties", ()))


def _additional_properties(library: Any, rest: Node, instance: Any, node: Node) -> Errors:
    if isinstance(instance, dict):
        yield from _members(library, rest, instance, (name for name in instance if not _names(node, name)))


def _applied(library: Any, node: Node, instance: Any) -> list[Node]:
    """The node, and each subschema that applies to this same value and accepts it."""
    found, seen = [node], {node}
    for each in found:
        inner = list(each.below(*REFERENCES, "allOf", "anyOf", "oneOf", "if"))
        if "if" in each:
            inner += each.below("else" if _faults(library, each["if"], instance) else "then")
        if isinstance(instance, dict):
            inner += [schema for name, schema in each.get("dependentSchemas", {}).items() if name in instance]
        found += [schema for schema in inner if schema not in seen and not _faults(library, schema, instance)]
        seen.update(inner)
    return found


def _unevaluated_properties(library: Any, rest: Node, instance: Any, node: Node) -> Errors:
    if isinstance(instance, dict):
        applied = _applied(library, node, instance)
        if not any("additionalProperties" in e or ("unevaluatedProperties" in e and e is not node) for e in applied):
            left = (name for name in instance if not any(_names(each, name) for each in applied))
            yield from _members(library, rest, instance, left)


def _unevaluated_items(library: Any, rest: Node, instance: Any, node: Node) -> Errors:
    if isinstance(instance, list):
        applied = _applied(library, node, instance)
        if not any(e.item_schemas()[1] is not None or ("unevaluatedItems" in e and e is not node) for e in applied):
            sought = [each["contains"] for each in applied if "contains" in each and _check.get().draft > 2019]
            later = range(max(len(each.item_schemas()[0]) for each in applied), len(instance))
            left = (index for index in later if all(_faults(library, each, instance[index]) for each in sought))
            yield from _members(library, rest, instance, left)


_OUR_KEYWORDS = {
    **dict.fromkeys(REFERENCES, _reference),
    "pattern": _pattern,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
    "items": _items,
    "additionalItems": lambda *_: (),  # Checked with `items`.
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "unevaluatedItems": _unevaluated_items,
}


@cache
def _library_class(draft: int) -> Any:
    return jsonschema.validators.extend(_LIBRARY[draft], _OUR_KEYWORDS)  # type: ignore[no-untyped-call]
