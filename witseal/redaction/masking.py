"""Mask secrets in output that a model is about to read. Values in, values out; docs/secrets.md is the manual.

The record can afford to hide too much, and an agent that works on source code cannot. So nothing is guessed here from
a name or a place: a secret is a value that is known to be one, a private key, or a token in its issuer's own format.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from witseal.redaction import keys, tokens
from witseal.redaction.names import is_random
from witseal.redaction.nearby import is_strong
from witseal.redaction.spans import Span, occurrences, positions, within_lines

# An agent signs in to a test server and goes on with the JWT that it was given. A key's id is no secret.
_LEFT_TO_THE_AGENT = ("JWT", "AWS key id")
_FORMATS = [
    (prefix, rest)
    for issuer, (prefixes, rest) in tokens.SHAPES.items()
    if issuer not in _LEFT_TO_THE_AGENT
    for prefix in prefixes.split()
]
_STAND_IN = r"(?i)example|sample|placeholder|change.?(?:me|this|it)|replace.?(?:me|this)|dummy|your[_-]|xxxx"
# Just after a letter or digit that is not the end of an escape, such as \n, %3D or a colour.
_IN_A_WORD = re.compile(r"(?<!\\[nrt])(?<!%3D)(?<!\[[0-9]m)(?<![;\[][0-9]{2}m)(?<!\[[mK])(?<=[\w+-])")
_TOKEN_CHARACTER = re.compile(r"[\w-]")
_PIECE_CHARACTERS = 16
_AFTER_A_NAME = r"""(?:[A-Z0-9]["']?(?:=|: )["']?|://[^\s:/@]*:)\Z"""
_LINE_OF_A_KEY = r"[A-Za-z0-9+/]{40,}"
_BINARY_FIELDS = ("data", "blob", "base64")


class Masker:
    """Masks the output of one action, and notes in `found` each secret that it masked.

    `mask_of` gives what stands for a secret. What is in `told`, the agent has already. A plain secret such as
    `dev-password` may be an ordinary word elsewhere, so it is masked only after a variable's name or in a URL, unless
    the action `reads_secrets`.
    """

    def __init__(
        self, secrets: Iterable[str], mask_of: Callable[[str], str], told: Callable[[], str], *, reads_secrets: bool
    ) -> None:
        self._secrets, self._mask_of, self._told, self._reads_secrets = set(secrets), mask_of, told, reads_secrets
        self.found: set[str] = set()

    def text(self, text: str) -> str:
        """The same object if it holds no secret. Line ends stay, so that line numbers still hold."""
        spans = [*self._known(text), *_tokens(text), *_private_keys(text)]
        pieces: list[str] = []
        position = 0
        for start, end in _merged(spans):
            if (secret := text[start:end]) not in self.found and secret in self._told():
                continue
            self.found.add(secret)
            for first, last in within_lines(text, [(start, end)]):
                pieces += (text[position:first], self._mask_of(secret))
                position = last
        return "".join([*pieces, text[position:]]) if pieces else text

    def value(self, value: Any) -> Any:
        """A copy of a JSON value in the same shape, with its strings masked. Images and other binary data stay."""
        top = [value]
        waiting: list[Any] = [top]
        while waiting:
            holder = waiting.pop()
            for key, each in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
                if isinstance(each, dict | list):
                    holder[key] = each.copy()
                    waiting.append(holder[key])
                elif isinstance(each, str) and not _is_binary(key, each):
                    holder[key] = self.text(each)
        return top[0]

    def _known(self, text: str) -> Iterator[Span]:
        for secret in self._secrets:
            if len(secret) > _PIECE_CHARACTERS and "\n" not in secret:
                yield from (span for span in _pieces_of(secret, text) if not _is_stand_in(secret))
            if secret not in text or _is_stand_in(secret):
                continue
            is_unusual = is_distinctive(secret)
            for start, end in occurrences(text, secret):
                if is_unusual or self._is_given_as_secret(text, start, end):
                    yield start, end

    def _is_given_as_secret(self, text: str, start: int, end: int) -> bool:
        if _TOKEN_CHARACTER.match(text, end) or _is_in_a_word(text, start):
            return False
        return self._reads_secrets or bool(re.search(_AFTER_A_NAME, text[max(start - 100, 0) : start]))


def is_distinctive(secret: str) -> bool:
    """Whether a value cannot be an ordinary word or name."""
    return is_random(secret) or is_strong(secret)


def _is_stand_in(value: str) -> bool:
    """Whether a value was made up for an example or a test, as `your-key-here` and `abcdef123456` are."""
    steps = [ord(second) - ord(first) for first, second in pairwise(value[:200].lower())]
    is_counted_out = sum(step in (0, 1) for step in steps) * 2 > len(steps) >= 16
    return is_counted_out or bool(re.search(_STAND_IN, value[:60]))


def _tokens(text: str) -> Iterator[Span]:
    if len(text) < tokens.SHORTEST_TOKEN:
        return
    for prefix, rest in _FORMATS:
        if prefix not in text:
            continue
        for match in re.finditer(re.escape(prefix) + rest, text):
            body = match[0][len(prefix) :]
            is_glued = prefix[0] != "." and _is_in_a_word(text, match.start())
            if not is_glued and _is_generated(body) and not _is_stand_in(body):
                yield match.span()


def _pieces_of(secret: str, text: str) -> Iterator[Span]:
    """Its start or its end alone, as where a client or `cut` has shortened the output."""
    for start in positions(text, secret[:_PIECE_CHARACTERS]):
        end = start + _shared_start(secret, text[start : start + len(secret)])
        if not _TOKEN_CHARACTER.match(text, end) and _is_generated(text[start:end]):
            yield start, end
    for _, end in occurrences(text, secret[-_PIECE_CHARACTERS:]):
        start = end - _shared_start(secret[::-1], text[max(end - len(secret), 0) : end][::-1])
        if not _is_in_a_word(text, start) and _is_generated(text[start:end]):
            yield start, end


def _shared_start(secret: str, text: str) -> int:
    return next((at for at, character in enumerate(text) if character != secret[at]), len(text))


def _is_in_a_word(text: str, at: int) -> bool:
    follows_sign_of_diff = text[max(at - 2, 0) : at].lstrip("\n") in ("+", "-")
    return bool(_IN_A_WORD.match(text, at)) and not follows_sign_of_diff


def _is_generated(body: str) -> bool:
    """Hyphenated words with a number among them, as in a class of a style sheet, are not."""
    return is_random(body) and bool(re.search(r"[A-Za-z0-9]{14}", body))


def _private_keys(text: str) -> list[Span]:
    """Code that only names a key's first line has no long run of base64 after it."""
    spans = list(keys.find(text))
    runs = [re.search(_LINE_OF_A_KEY, text[start:end]) for start, end in spans]
    is_key = [bool(run and is_random(run[0])) for run in runs]
    # The short last line of a key is apart from the rest where each line has a number or a sign before it.
    return [span for at, span in enumerate(spans) if is_key[at] or (at and is_key[at - 1])]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _is_binary(field: object, text: str) -> bool:
    is_base64 = field in _BINARY_FIELDS and len(text) > 256 and re.fullmatch(r"[A-Za-z0-9+/=]+", text[:1024])
    return bool(is_base64) or text.startswith("data:image/")
