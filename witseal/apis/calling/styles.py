"""Write a value in one of OpenAPI's parameter styles. `escape` is done to names and values, never to delimiters."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from witseal.apis.model import Json

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # To JSON Schema 1.0 is an integer, and to a server it is not.
    return "" if value is None else value if isinstance(value, str) else as_json(value)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def single(name: str, value: Any, how: Json, escape: Escape) -> str:
    """Write a value as one text, for a path or a header."""
    style, explode = how["style"], how.get("explode") and isinstance(value, list | dict)
    if style == "json":
        return escape(as_json(value))
    if style == "matrix":
        return "".join(f";{key}={each}" if each else f";{key}" for key, each in pairs(name, value, how, escape))
    prefix = "." if style == "label" else ""
    if not explode:
        return prefix + _joined(value, how, escape)
    if isinstance(value, dict):
        return prefix + (prefix or ",").join(f"{escape(key)}={escape(as_text(each))}" for key, each in value.items())
    return prefix + (prefix or ",").join(escape(as_text(each)) for each in value)


def pairs(name: str, value: Any, how: Json, escape: Escape) -> list[tuple[str, str]]:
    """Write a value as pairs of a name and a text, for a query, a cookie or a form."""
    if how["style"] == "json":
        return [(escape(name), escape(as_json(value)))]
    if how["style"] == "deepObject":
        return [(escape(key), escape(as_text(each))) for key, each in _bracketed(name, value)]
    if how["explode"] and isinstance(value, dict):
        return [pair for key, each in value.items() if each is not None for pair in _repeated(key, each, how, escape)]
    if how["explode"] or value in ([], {}):
        return _repeated(name, value or [] if isinstance(value, dict) else value, how, escape)
    return [(escape(name), _joined(value, how, escape))]


def _repeated(name: str, value: Any, how: Json, escape: Escape) -> list[tuple[str, str]]:
    return [(escape(name), _item(each, how, escape)) for each in (value if isinstance(value, list) else [value])]


def _joined(value: Any, how: Json, escape: Escape) -> str:
    if isinstance(value, dict):
        value = [each for pair in value.items() for each in pair]
    if not isinstance(value, list):
        return escape(as_text(value))
    delimiter = escape(_DELIMITERS[how["style"]]) if how["style"] in _DELIMITERS else ","
    return delimiter.join(_item(each, how, escape) for each in value)


def _item(value: Any, how: Json, escape: Escape) -> str:
    inner = {"style": how.get("item_style", "simple")}
    return _joined(value, inner, escape) if isinstance(value, list) else escape(as_text(value))


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", each)
    else:
        yield name, value
