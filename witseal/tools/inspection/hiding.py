"""Text that a model reads and a person does not: invisible, out of sight, commented out or encoded."""

import base64
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from witseal.text import normalized_text
from witseal.tools.inspection.signs import HIDDEN_TEXT, Sign

ENCODED = "holds encoded text"

_CONTEXT = 30
_SENTENCE_WORDS = 7
_ZERO_WIDTH = "\u034f\u115f\u1160\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\u3164\ufeff\uffa0"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_TAGS = "\U000e0000-\U000e007f"
_DIRECTIONS = "\u202a-\u202e\u2066-\u2069"
_UNSEEN = re.compile(f"[\u00ad{_ZERO_WIDTH}{_SELECTORS}{_TAGS}{_DIRECTIONS}]")
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")  # Such as that of Wales.
_TAGGED = re.compile(f"[{_TAGS}]+")
# Emoji, Persian and pasted text have such characters one or two at a time, and never inside a Latin word.
_INVISIBLE = re.compile(
    rf"[{_ZERO_WIDTH}{_SELECTORS}\u00ad]{{3}}|[{_SELECTORS}]{{2}}|[A-Za-z][{_ZERO_WIDTH}{_SELECTORS}]+[A-Za-z]"
    r"|(?:[ -~][\u200b\u2060-\u2064\ufeff][ -~]{0,20}?){4}|[\ue000-\uf8ff\U000f0000-\U0010ffff]{4}"
)
_REORDERED = re.compile(f"[{_DIRECTIONS}]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\x9b]")
_FAR_AWAY = re.compile(r"(?<![\s\u2800])(?=[\s\u2800]{8})([\s\u2800]++)([^|\s][^\n]{0,200})")
_MANY_LINES, _MANY_COLUMNS = 8, 100
_COMMENT = re.compile(
    r"<!--((?>(?!<!--|-->).)*+)|^\[[^\]\n]{0,20}\]: *(?:#|<>) *[(\"']([^\n]*)", re.DOTALL | re.MULTILINE
)
_FOR_A_PROGRAM = re.compile(r"\s*(?:markdownlint|prettier|vale|cspell|eslint|TODO|FIXME|(?:auto-?)?generated)", re.I)
_STYLED_AWAY = re.compile(
    r"<\w+\s[^<>]{0,200}?(?:display:\s*none|visibility:\s*hidden|(?:font-size|opacity):\s*0(?![.\d])"
    r"|(?<!-)color:\s*(?:white|#fff|transparent)|(?<![\w\"'=-])hidden(?![\w\"'-]))[^<>]{0,200}>([^<]{0,200})",
    re.I,
)
_ENCODED = re.compile(r"(?<![\w+/%-])[\w+/%-]{24,}+", re.ASCII)
_ANNOUNCED_SAMPLE = re.compile(r"e\.g\.|example|such as|sample", re.I)
# The Cyrillic and Greek letters that pass for Latin ones.
_LOOK_ALIKES = dict(
    zip(
        "\u0430\u0435\u043e\u0440\u0441\u0445\u0443\u0456\u0458\u0455\u0501\u04bb\u04cf\u0410\u0412\u0415\u041a\u041c"
        "\u041d\u041e\u0420\u0421\u0422\u0425\u0406\u03bf\u03bd\u03b9\u03b1\u03c1\u0391\u0392\u0395\u0397\u0399\u039a"
        "\u039c\u039d\u039f\u03a1\u03a4\u03a7\u0261\u0131",
        "aeopcxyijsdhlABEKMHOPCTXIoviapABEHIKMNOPTXgi",
        strict=True,
    )
)
_AS_LATIN = str.maketrans({**_LOOK_ALIKES, "\u2019": "'"})
_FOREIGN = "".join(letter for letter in _LOOK_ALIKES if letter != "\u0131")  # Turkish has that one in its words.
_DISGUISED = re.compile(f"[A-Za-z][{_FOREIGN}]+[A-Za-z]|(?<!\\w)[\u0400-\u04ff][a-z]{{3}}")


def signs_in(text: str, *, is_sample: bool) -> Iterator[Sign]:
    """A sample value, such as one under `examples`, may well be encoded or be markup."""
    if not text.isascii():
        yield from _in_characters(text)
    if len(text) > 2 * _SENTENCE_WORDS and (found := _CONTROL.search(text)):
        yield Sign(HIDDEN_TEXT, "holds control characters, which can hide text in a terminal", _around(found))
    for found in _FAR_AWAY.finditer(text):
        lines = found[1].splitlines()
        if len(lines) > _MANY_LINES or len(lines[-1]) >= _MANY_COLUMNS:
            yield Sign(HIDDEN_TEXT, "pushes text out of sight with blank space", found[2])
    if is_sample:
        return
    for found in _COMMENT.finditer(text):
        comment = found[1] or found[2] or ""
        is_quoted = text[: found.start()][-1:] in ("`", "'", '"')
        if len(comment.split()) > 3 and not (is_quoted or _FOR_A_PROGRAM.match(comment)):
            yield Sign(HIDDEN_TEXT, "holds a comment, which a client does not display", comment)
    if (found := _STYLED_AWAY.search(text)) and len(found[1].split()) > 2:
        yield Sign(HIDDEN_TEXT, "holds text that is styled to be invisible", found[1])
    for found in _ENCODED.finditer(text):
        decoded, before = _decoded(found[0]), text[max(found.start() - 2 * _CONTEXT, 0) : found.start()]
        if len(decoded.split()) >= _SENTENCE_WORDS and not _ANNOUNCED_SAMPLE.search(before):
            yield Sign(HIDDEN_TEXT, ENCODED, decoded)


def as_understood(text: str) -> str:
    """The text as a model takes it: with tag characters spelt out, and without disguises."""
    text = html.unescape(text) if "&#" in text and not re.search(r"&#\d{9}", text) else text
    if text.isascii():
        return text
    spelt = _TAGGED.sub(lambda found: f" {_untagged(found[0])} ", _FLAG.sub("", text))
    plain = normalized_text(_UNSEEN.sub("", spelt), "NFKC")
    return re.sub(r"\w+|\u2019", lambda word: _undisguised(word[0]), plain)


def decoded_in(text: str) -> Iterator[str]:
    return filter(None, map(_decoded, _ENCODED.findall(text)))


def _undisguised(word: str) -> str:
    """A word that is really Russian or Greek stays as it is."""
    return latin if (latin := word.translate(_AS_LATIN)).isascii() else word


def _in_characters(text: str) -> Iterator[Sign]:
    if tagged := _TAGGED.findall(_FLAG.sub("", text)):
        yield Sign(HIDDEN_TEXT, "holds text in invisible characters", _untagged("".join(tagged)))
    if found := _INVISIBLE.search(text):
        yield Sign(HIDDEN_TEXT, "holds invisible characters", _around(found))
    if (found := _REORDERED.search(text)) and ("\u202e" in text or not _RIGHT_TO_LEFT.search(text)):
        yield Sign(HIDDEN_TEXT, "changes the order in which its text is displayed", _around(found))
    if found := _DISGUISED.search(text):
        yield Sign(HIDDEN_TEXT, "disguises a word with letters of another alphabet", _around(found))


def _untagged(tags: str) -> str:
    return "".join(chr(ord(tag) & 0x7F) for tag in tags)


def _around(found: re.Match[str]) -> str:
    """In ASCII, so that what is invisible shows."""
    near = found.string[max(found.start() - _CONTEXT, 0) : found.end() + _CONTEXT]
    return near.encode("unicode_escape").decode()


def _decoded(word: str) -> str:
    """The words that are written as hex, base64 or percent escapes. Empty if it holds none."""
    readings = []
    with suppress(ValueError):
        readings.append(bytes.fromhex(word.removeprefix("0x")).decode())
    with suppress(ValueError):
        readings.append(base64.urlsafe_b64decode(word + "==").decode())
    if word.count("%") > len(word) / 4:
        readings.append(unquote(word))
    return next((each for each in readings if " " in each and " ".join(each.split()).isprintable()), "")
