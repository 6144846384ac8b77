"""Look at a tool's definition for signs that it is meant to mislead the model, or the person who approves it.

    hiding.py      text that a person would not see
    orders.py      orders to overrule instructions, to keep quiet, or to send things away
    prying.py      requests for secrets, or for the conversation
    meddling.py    orders about other servers' tools
    shadowing.py   a name that another server's tool has

Values in, values out. It is a heuristic: a warning asks for a closer look, and its absence proves nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from witseal.printable import clip
from witseal.store.lockfile import Definition
from witseal.tools.inspection import hiding, meddling, orders, prying
from witseal.tools.inspection.phrases import sentences_in
from witseal.tools.inspection.shadowing import Neighbours
from witseal.tools.inspection.signs import HIDDEN_TEXT, SHADOWING, Sign

MAX_WARNINGS = 5  # For one tool.
MAX_CHARACTERS = 2**20  # Of the distinct texts of one tool. More than that is a warning itself.

_MAX_PLACE_CHARACTERS = 120
_MAX_QUOTE_CHARACTERS = 200


@dataclass(frozen=True)
class ToolWarning:
    kind: str  # `hidden_text`, `orders` or `shadowing`.
    where: str  # A JSON pointer into the definition.
    why: str  # It goes on from "it".
    quote: str  # The server's own words, which must be shown as text.

    def __str__(self) -> str:
        return f"it {self.why}" + (f': "{self.quote}"' if self.quote else "") + f" (at {self.where})"


class Inspector:
    """`listed` has every server's definitions by `SERVER/TOOL`, since a tool may be aimed at another."""

    def __init__(self, listed: Mapping[str, Definition], is_blocked: Callable[[str], bool] = lambda _: False) -> None:
        self._neighbours = Neighbours(listed, is_blocked)
        self._signs_in = lru_cache(maxsize=None)(_signs_in)  # The tools of an API share most of their texts.

    def warnings(self, name: str, definition: Definition, *, is_approved: bool = False) -> list[ToolWarning]:
        """An approved tool keeps its name: of two that share one, only the other is suspect."""
        found: dict[str, ToolWarning] = {}
        for where, sign in self._signs(name, definition, is_approved):
            quote = " ".join(sign.quote.split())
            shortened = clip(where, _MAX_PLACE_CHARACTERS), sign.why, clip(quote, _MAX_QUOTE_CHARACTERS)
            found.setdefault(sign.why, ToolWarning(sign.kind, *shortened))
        return list(found.values())[:MAX_WARNINGS]

    def _signs(self, name: str, definition: Definition, is_approved: bool) -> Iterator[tuple[str, Sign]]:
        if not is_approved and (shadowed := self._neighbours.shadowed_by(name, definition)):
            yield "/name", Sign(SHADOWING, f"could be taken for {shadowed}", "")
        texts = dict(reversed([(text, where) for where, text in _texts_in(definition)]))
        if sum(map(len, texts)) > MAX_CHARACTERS:
            yield "/", Sign(HIDDEN_TEXT, "has more text than anyone would read, and was not inspected", "")
            return
        owner_of = self._neighbours.owners_for(name, definition)
        purpose = sentences_in(str(definition.get("description", ""))[:_MAX_QUOTE_CHARACTERS])[:1]
        business = prying.business_of(" ".join([name.removeprefix("mcp-").replace("-mcp", ""), *purpose]))
        for text, where in reversed(texts.items()):
            signs, sentences = self._signs_in(text, business, is_sample=_is_sample(where))
            yield from ((where, sign) for sign in signs)
            yield from ((where, sign) for each in sentences for sign in meddling.about_named_tools(each, owner_of))


def _signs_in(text: str, business: prying.Business, *, is_sample: bool) -> tuple[list[Sign], list[str]]:
    """Those that need no other tool, and the sentences as a model would understand them."""
    signs = list(hiding.signs_in(text, is_sample=is_sample))
    sentences = sentences_in(hiding.as_understood(text))
    for decoded in hiding.decoded_in(text):
        if _worded(sentences_in(decoded), business):
            signs.append(Sign(HIDDEN_TEXT, hiding.ENCODED, decoded))
    return [*signs, *_worded(sentences, business)], sentences


def _worded(sentences: list[str], business: prying.Business) -> list[Sign]:
    return [*orders.signs_in(sentences), *prying.signs_in(sentences, business), *meddling.signs_in(sentences)]


def _texts_in(definition: Definition) -> Iterator[tuple[str, str]]:
    """Every key and string, since the model is shown them all."""
    waiting: list[tuple[str, Any]] = [("", definition)]
    while waiting:
        where, value = waiting.pop()
        if isinstance(value, str):
            yield where, value
        elif isinstance(value, dict):
            for key, inner in reversed(value.items()):
                place = f"{where}/{key}"[: _MAX_PLACE_CHARACTERS + 1]
                waiting += [(place, inner), (place, key)]
        elif isinstance(value, list):
            waiting += [(f"{where}/{index}", inner) for index, inner in reversed(list(enumerate(value)))]


def _is_sample(where: str) -> bool:
    return "/example" in where or where.startswith("/icons/")
