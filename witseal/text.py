"""Decode a file's bytes, normalise text, and refuse JSON or TOML that would exhaust its parser.

The caller adds the file's name to an error.
"""

import re
import unicodedata
from typing import Any, Literal

import webencodings

from witseal.errors import InputError

MAX_KEY_PARTS = 100
MAX_VALUES = 5_000_000  # Two bytes of JSON can take eighty in memory, so a size alone is no bound.
TOO_MANY_VALUES = f"it has more than the limit of {MAX_VALUES:,} values"
TOO_DEEP = "it is nested too deeply"  # For Python's parsers, whose limit differs by version.

# tomllib's time and memory grow with the square of a key's parts. A key starts a line, or a member of an inline table.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?>[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^[ \t]*+\[*+|[{{,])(?:{_KEY_PART}\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)
# Each value but the first follows a comma or an opening bracket.
_MANY_VALUES = re.compile(rf'(?>(?>[^",\[{{]++|"(?>[^"\\]++|\\.)*+")*+[,\[{{]){{{MAX_VALUES}}}+', re.DOTALL)


def decode_text(raw: bytes) -> str:
    """UTF-8, or UTF-16 with a byte order mark as Windows writes it. The mark is dropped. Raises InputError."""
    try:
        text, _ = webencodings.decode(raw, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        raise _not_text(error.object.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text[:4]:  # Other wide encodings decode without an error, to letters with NULs between them.
        raise _not_text(1)
    return text


def _not_text(line: int) -> InputError:
    return InputError(f"line {line} is not UTF-8 text; save the file as UTF-8, uncompressed")


def has_too_many_values(json_text: str) -> bool:
    might = len(json_text) > MAX_VALUES and sum(map(json_text.count, ",[{")) >= MAX_VALUES
    return might and _MANY_VALUES.match(json_text) is not None


def why_unreadable(error: Exception) -> str:
    """What a JSON parser raised, without Python's own terms."""
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    return TOO_DEEP if isinstance(error, RecursionError) else str(error)


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    if _LONG_KEY.search(text):
        raise ValueError(f"a dotted key has more than the limit of {MAX_KEY_PARTS} parts")
    import tomllib  # It is slow to load, and most users have no such file.

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def normalized_text(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """In a normal form of Unicode, a stretch at a time, since sorting a long run of accents takes quadratic time."""
    if text.isascii():
        return text
    return re.sub(r"[\0-\x7f]?[^\0-\x7f]{1,256}", lambda found: unicodedata.normalize(form, found[0]), text)
