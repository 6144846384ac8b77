"""Turn a document that a person wrote into typed values, or say where it is wrong, why, and what was probably meant.

The schema is a `Strict` struct. msgspec does the validating, and stops at the first fault. Only then is the document
gone through again, field by field, to find every problem and put it into words.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from witseal.errors import InputError
from witseal.plurals import count

Location = tuple[int | str, ...]
Check = Callable[[Any], object]
"""Raises ValueError, with a message for the person who wrote the value."""

MAX_PROBLEMS_SHOWN = 10

_NOUNS = {str: "a string", bool: "a boolean", int: "an integer", float: "a number", list: "a list", dict: "an object"}


class Strict(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """An object in which an unknown key is an error, so that a typo cannot widen a rule.

    `checks` holds, by field name, what a type cannot express. A field that is a tuple has each item checked.
    For a check across fields, extend `__post_init__` and raise ValueError.
    """

    checks: ClassVar[Mapping[str, Check]] = {}

    def __post_init__(self) -> None:
        for name, check in self.checks.items():
            if (value := getattr(self, name)) is not None:
                for item in value if isinstance(value, tuple) else (value,):
                    check(item)


S = TypeVar("S", bound=Strict)


class Expected(msgspec.Struct, frozen=True):
    """In `Annotated`: the whole message for a value of the wrong type."""

    message: str


class Problem(msgspec.Struct, frozen=True):
    location: Location
    message: str
    unknown_key: str | None = None  # If the problem is a key that the object at `location` may not have.


class InvalidDocumentError(InputError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(describe_problems(problems)))
        self.problems = problems


def about(description: str, *examples: object) -> msgspec.Meta:
    """In `Annotated`: what a key means, and values that it may have."""
    return msgspec.Meta(description=description, examples=list(examples))


def validate(document: object, schema: type[S]) -> S:
    """`document` is parsed JSON or TOML. Raises InvalidDocumentError, which lists every problem."""
    try:
        return msgspec.convert(document, schema)
    except (msgspec.ValidationError, UnicodeEncodeError):
        raise InvalidDocumentError(list(_problems(document, schema, ()))) from None


def nearest(word: str, choices: Iterable[str]) -> str:
    """A hint for a word that is not among `choices`: the one that it resembles, or else all of them."""
    known = sorted(choices)
    longer = [each for each in known if len(word) > 2 and each.startswith(word.lower())]
    close = get_close_matches(word.lower(), longer or known, n=1, cutoff=0 if longer else 0.5)
    return f"did you mean {close[0]!r}?" if close else f"use one of: {', '.join(known)}"


def dotted(location: Location) -> str:
    """Write a place in a document, such as `rules[2].match`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).removeprefix(".")


def describe_problems(problems: Sequence[Problem], name_place: Callable[[Location], str] = dotted) -> list[str]:
    """A line for each of the first problems, and one that counts the rest."""
    placed = ((name_place(problem.location), problem.message) for problem in problems[:MAX_PROBLEMS_SHOWN])
    lines = [f"{place}: {message}" if place else message for place, message in placed]
    left_out = len(problems) - MAX_PROBLEMS_SHOWN
    return [*lines, f"and {left_out} more"] if left_out > 0 else lines


def _problems(value: Any, annotation: Any, location: Location) -> Iterator[Problem]:
    """At least one problem if msgspec refuses the value, and none otherwise."""
    try:
        msgspec.convert(value, annotation)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        # The cause is the ValueError of a `__post_init__`.
        yield from list(_explain(value, annotation, location)) or [Problem(location, str(error.__cause__ or error))]


def _explain(value: Any, annotation: Any, location: Location) -> Iterator[Problem]:
    base, notes = _unwrapped(annotation)
    is_union = get_origin(base) in (Union, UnionType)
    options = [each for each in get_args(base) if each is not NoneType] if is_union else [base]
    expected = next((note.message for note in notes if isinstance(note, Expected)), None)
    if value is None and location and isinstance(location[-1], str):
        yield Problem(location, "this may not be null; give a value or leave the key out")
    elif len(options) == 1 and get_origin(literal := _unwrapped(options[0])[0]) is Literal:
        yield Problem(location, f"this should be {_either(map(repr, get_args(literal)))}, not {value!r:.80}")
    elif not (fitting := [option for option in options if _has_type(value, option)]):
        yield Problem(location, expected or _wrong_type(value, options))
    elif is_union:
        yield from _problems(value, fitting[0], location)
    elif isinstance(base, type) and issubclass(base, Strict):
        yield from _in_object(value, base, location)
    else:
        limits = (limit for note in notes if isinstance(note, msgspec.Meta) for limit in _limits(note, value))
        broken = (text for limit, text in limits if not _fits(value, Annotated[_json_type(base), limit]))
        for text in broken:
            yield Problem(location, "this may not be empty" if value == [] else f"this {text}, not {value!r:.80}")
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from _problems(item, get_args(base)[0], (*location, index))
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from _problems(item, get_args(base)[1], (*location, key))


def _in_object(members: dict[str, Any], schema: type[Strict], location: Location) -> Iterator[Problem]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(schema)}
    for key, field in fields.items():
        if key not in members:
            if field.required:
                yield Problem(location, f"the key {key!r} is missing")
        elif found := list(_problems(members[key], field.type, (*location, key))):
            yield from found
        elif check := schema.checks.get(field.name):
            yield from _failed_checks(msgspec.convert(members[key], field.type), check, (*location, key))
    for key in members:
        if key not in fields:
            yield Problem(location, f"unknown key {key!r}; {nearest(key, fields)}", key)


def _failed_checks(value: object, check: Check, location: Location) -> Iterator[Problem]:
    items = {(*location, at): item for at, item in enumerate(value)} if isinstance(value, tuple) else {location: value}
    for place, item in items.items():
        try:
            check(item)
        except ValueError as error:
            yield Problem(place, str(error))


def _limits(meta: msgspec.Meta, value: object) -> Iterator[tuple[msgspec.Meta, str]]:
    """Each constraint on its own, with the words for it."""
    unit = "item" if isinstance(value, list) else "character"
    wordings: dict[str, Callable[[Any], str]] = {
        "min_length": lambda limit: f"should have at least {count(limit, unit)}",
        "max_length": lambda limit: f"should have at most {count(limit, unit)}",
        "pattern": lambda limit: f"should match pattern '{limit}'",
        "gt": lambda limit: f"should be greater than {limit}",
        "ge": lambda limit: f"should be greater than or equal to {limit}",
        "lt": lambda limit: f"should be less than {limit}",
        "le": lambda limit: f"should be less than or equal to {limit}",
    }
    for name, wording in wordings.items():
        if (limit := getattr(meta, name)) is not None:
            yield msgspec.Meta(**{name: limit}), wording(limit)


def _fits(value: object, annotation: Any) -> bool:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        return False
    return True


def _unwrapped(annotation: Any) -> tuple[Any, Sequence[object]]:
    base, *notes = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    return base, notes


def _json_type(annotation: Any) -> Any:
    """The Python type that a parser gives for such a value."""
    base, _ = _unwrapped(annotation)
    if get_origin(base) is Literal:
        return type(get_args(base)[0])
    base = get_origin(base) or base
    return list if base is tuple else dict if issubclass(base, Strict) else base


def _has_type(value: object, annotation: Any) -> bool:
    wanted = _json_type(annotation)
    return type(value) is wanted or (wanted is float and type(value) is int)


def _wrong_type(value: object, options: Sequence[Any]) -> str:
    types = [each for each in map(_json_type, options) if each in _NOUNS]
    if types == [dict]:
        return "this should be an object with keys"
    nouns = (_NOUNS[each] for each in types if not (each is int and float in types))
    return f"this should be {_either(nouns)}, not {value!r:.80}"


def _either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last
