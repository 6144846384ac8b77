"""Edit JSON that may hold comments and trailing commas.

Both are blanked in a copy of the same length. The standard parser reads that copy, so its positions are the text's.
"""

import json
import re
from typing import Any, NamedTuple, Self

from witseal.clients.connect.document import Document, Place, nested
from witseal.errors import InputError
from witseal.jsonc import COMMENTS, blank_comments, blank_trailing_commas
from witseal.text import TOO_MANY_VALUES, has_too_many_values
from witseal.validation import dotted

_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonDocument(Document):
    def set(self, place: Place, value: Any) -> None:
        if self.get(place) == value:
            return
        if not self._plain.strip():
            unfinished = self.text and not self.text.endswith("\n")
            self._load(self.text + (self.newline if unfinished else "") + "{}" + self.newline)
        container = self._root()
        for depth, step in enumerate(place):
            self._require_container(container, place[:depth], step)
            member = self._member(container, step)
            rest = nested(place[depth + 1 :], value)
            if member is None:
                self._append(container, step, rest)
                return
            if depth == len(place) - 1 or self.get(place[: depth + 1]) is None:
                indent = self._indent_at(member.start) if self._is_spread(container) else None
                self._splice(member.value_start, member.end, self._render(rest, indent))
                return
            container = member

    def remove(self, place: Place) -> None:
        container = self._find(place[:-1])
        members = self._members(container)
        position = max(at for at, member in enumerate(members) if member.key == place[-1])
        start, end = members[position].start, members[position].end
        text, comma = self.text, self._comma_after(end)
        if comma is not None:
            text = text[:comma] + text[comma + 1 :]
        before = text[:start].rstrip(" \t")
        if before.endswith("\n") and (rest := _REST_OF_LINE.match(text, end)):
            text = before + text[rest.end() :]
        else:
            text = (text[:start] if comma is not None else before) + text[end:]
        if comma is None and position and (earlier := self._comma_after(members[position - 1].end)):
            text = text[:earlier] + text[earlier + 1 :]
        inside = slice(container.value_start + 1, container.end - 1 - (len(self.text) - len(text)))
        self._load(text if text[inside].strip() else text[: inside.start] + text[inside.stop :])

    def restore(self, place: Place, original: Self) -> None:
        now, then = self._find(place), original._find(place)
        text = original.text[then.value_start : then.end]
        comments = (found[1] for found in COMMENTS.finditer(self.text, now.value_start, now.end) if found[1])
        if self.newline == original.newline and all(comment in text for comment in comments):
            self._splice(now.value_start, now.end, text)

    def holds_comment(self, place: Place) -> bool:
        if not place:
            return self.text != self._uncommented
        found = self._find(place)
        return self.text[found.start : found.end] != self._uncommented[found.start : found.end]

    def copies_of(self, place: Place) -> int:
        if not isinstance(self.get(place[:-1]), dict):
            return 0
        return sum(member.key == place[-1] for member in self._members(self._find(place[:-1])))

    def oddities(self) -> list[str]:
        found = {"comments": self.holds_comment(()), "a trailing comma": self._uncommented != self._plain}
        return [*super().oddities(), *(name for name, present in found.items() if present)]

    def _parse(self, text: str) -> dict[str, Any]:
        if has_too_many_values(text):
            raise InputError(f"{self.origin}: {TOO_MANY_VALUES}")
        self._uncommented = blank_comments(text)
        self._plain = blank_trailing_commas(self._uncommented)
        try:
            data = json.loads(self._plain) if self._plain.strip(" \t\r\n") else {}
        except json.JSONDecodeError as error:
            what = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(f"{self.origin}: line {error.lineno}, column {error.colno}: not JSON: {what}") from None
        except ValueError as error:
            raise InputError(f"{self.origin}: not JSON: {error}") from None
        if not isinstance(data, dict):
            raise InputError(f"{self.origin}: line {self._line(self._root())}: the file should be one {{...}} object")
        return data

    def _root(self) -> _Member:
        start = len(self._plain) - len(self._plain.lstrip())
        return _Member("", start, start, len(self._plain.rstrip()))

    def _find(self, place: Place) -> _Member:
        found = self._root()
        for step in place:
            member = self._member(found, step)
            if member is None:
                raise KeyError(place)
            found = member
        return found

    def _member(self, container: _Member, key: str | int) -> _Member | None:
        return next((member for member in reversed(self._members(container)) if member.key == key), None)

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        end = container.value_start + 1
        while (start := _skip(_SEPARATORS, self._plain, end)) < container.end - 1:
            key, value_start = len(members), start
            if self._plain[container.value_start] == "{":
                key, end = _DECODER.raw_decode(self._plain, start)
                value_start = _skip(_SEPARATORS, self._plain, end)
            end = _DECODER.raw_decode(self._plain, value_start)[1]
            members.append(_Member(key, start, value_start, end))
        return members

    def _require_container(self, member: _Member, place: Place, step: str | int) -> None:
        wanted = "[...] list" if isinstance(step, int) else "{...} object"
        if self._plain[member.value_start] != wanted[0]:
            raise InputError(f"{self.origin}: line {self._line(member)}: {dotted(place)} should be a {wanted}")

    def _append(self, container: _Member, key: str | int, value: Any) -> None:
        """After the last member and its comments, laid out as its neighbours are."""
        members, closing = self._members(container), container.end - 1
        at = len(self.text[:closing].rstrip())
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        outer = self._indent_at(container.value_start)
        if self._is_spread(container):
            indent = self._indent_at(members[-1].start) if members else outer + self._indent_step()
            added = self.newline + indent + label + self._render(value, indent)
            closer = "" if "\n" in self.text[at:closing] else self.newline + outer
        else:
            at = members[-1].end if members else at
            added, closer = (" " if members else "") + label + self._render(value, None), ""
        if not members:
            self._splice(at, at, added + closer)
        elif (comma := self._comma_after(members[-1].end)) is not None and comma < at:
            self._splice(at, at, added + "," + closer)
        else:
            self._splice(members[-1].end, at, "," + self.text[members[-1].end : at] + added + closer)

    def _is_spread(self, container: _Member) -> bool:
        """Whether its members get a line each. An empty one follows the document."""
        if self._plain[container.value_start + 1 : container.end - 1].strip():
            return "\n" in self.text[container.value_start : container.end]
        return not self.data or "\n" in self.text.strip()

    def _render(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._indent_step()).replace("\n", self.newline + indent)

    def _comma_after(self, end: int) -> int | None:
        found = self._uncommented.find(",", end, _skip(_SEPARATORS, self._uncommented, end))
        return None if found < 0 else found

    def _indent_at(self, position: int) -> str:
        start = self.text.rfind("\n", 0, position) + 1
        return self.text[start : _skip(_INDENT, self.text, start)]

    def _indent_step(self) -> str:
        found = _FIRST_INDENT.search(self.text)
        return found[0] if found else "  "

    def _line(self, member: _Member) -> int:
        return self._plain.count("\n", 0, member.value_start) + 1

    def _splice(self, start: int, end: int, replacement: str) -> None:
        self._load(self.text[:start] + replacement + self.text[end:])


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
