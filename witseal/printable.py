"""Make text that may be hostile safe to show, and leave ordinary writing in any language as it is.

A character is written as an escape if it can drive a terminal, reorder text, or hide. Joiners, marks of direction and
special spaces can hide too, but scripts and emoji need them, so each is kept only where it does that work.
"""

import re
from unicodedata import bidirectional, category

# These patterns are compiled when first used: most commands print only ASCII, and must start quickly.
_SELECTORS = "\u180b-\u180d\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef"
# Python calls these printable, but they draw nothing.
_BLANK = f"[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0{_SELECTORS}]"
_SELECTOR = f"[{_SELECTORS}]"
# Arabic and its neighbours, and the scripts of South and South-East Asia.
_SHAPED = "[\u0600-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc]"
# It includes emoji that are newer than this Python's tables.
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_SPACES = "\u00a0\u2007\u2009\u202f\u3000"
_SPACED_PUNCTUATION = "!?;:%"
# Tags can spell a hidden message, so only the flags of England, Scotland and Wales may have them.
_FLAGS = (
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"gb{name}\x7f") for name in ("eng", "sct", "wls")
)
RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_LEFT_TO_RIGHT_MARK = "\u200e"
# What follows a right-to-left word, as far as the next one or a Latin letter. Such a letter ends the reordering.
_AFTER_A_WORD = f"(?<=[{RIGHT_TO_LEFT}])[^A-Za-z{RIGHT_TO_LEFT}]+"
_CANDIDATES = f"(?P<flag>{'|'.join(_FLAGS)})|(?P<spaces>[{_SPACES}]+)|[^ -~]"


def printable(text: str, *, keep: str = "") -> str:
    """Write the characters that can deceive, except those in `keep`, as escapes that a terminal will not obey."""
    if text.isprintable() and (text.isascii() or not re.search(_BLANK, text)):
        return text

    def shown(found: re.Match[str]) -> str:
        own, start, end = found[0], found.start(), found.end()
        if own in keep or found["flag"] or (own.isprintable() and not re.match(_BLANK, own)):
            return own
        before, after = text[max(start - 2, 0) : start], text[end : end + 1]
        is_ordinary = _is_spacing(before[-1:], after) if found["spaces"] else _does_its_work(before, own, after)
        return own if is_ordinary else ascii(own)[1:-1]

    return re.sub(_CANDIDATES, shown, text)


def clip(text: str, most: int) -> str:
    """Shorten a text to at most `most` characters. A text that was cut ends in an ellipsis."""
    return text if len(text) <= most else text[: most - 1] + "…"


def keep_arguments_in_order(command: str) -> str:
    """Put a left-to-right mark between arguments that a terminal would swap. `printable` leaves those marks alone."""
    if command.isascii():
        return command

    def marked(found: re.Match[str]) -> str:
        between, following = found[0], command[found.end() : found.end() + 1]
        has_number = any(map(str.isdigit, between))
        if not re.search(r"[\s<>|;&]", between) or (following.isascii() and not has_number):
            return between
        # The mark joins the cell before it. After a space, it is not copied along with a word.
        is_last = following.isalpha() and not has_number and between.isascii()
        return between + _LEFT_TO_RIGHT_MARK if is_last else _LEFT_TO_RIGHT_MARK + between

    return re.sub(_AFTER_A_WORD, marked, command)


def _is_spacing(before: str, after: str) -> bool:
    """Whether a special space is typography. Before `#`, `-` or `/` it would pass for a shell's separator."""
    if after and after in _SPACED_PUNCTUATION:
        return True
    if not after.isascii():
        return after.isprintable()
    if after.strip() and not after.isalnum():
        return False
    is_after_abbreviation = before == "." and after.isupper()
    return not before.isascii() or (bool(after) and before.isdigit()) or is_after_abbreviation


def _does_its_work(two_before: str, own: str, after: str) -> bool:
    before = two_before[-1:]
    if re.match(_SELECTOR, own):  # One chooses a glyph, and a run of them can hold a message.
        return after == "\u20e3" or (not before.isascii() and before.isprintable() and not re.match(_BLANK, before))
    if own == "\u200d" and re.match(_EMOJI, two_before.removesuffix("\ufe0f")[-1:]):
        return bool(re.match(_EMOJI, after))
    if own in "\u200c\u200d":
        return bool(re.match(_SHAPED, before)) and category(before)[0] in "LMN"
    if own == "\u200b":  # Thai, Lao, Burmese and Khmer part their words with it.
        return all(each >= "\u0e00" and re.match(_SHAPED, each) and each < "\ufb50" for each in (before, after))
    if own == _LEFT_TO_RIGHT_MARK and re.match(f"[{RIGHT_TO_LEFT}]", before):
        return True
    if own in "\u200e\u200f\u061c":
        return any(each.isalpha() and bidirectional(each) in ("R", "AL") for each in (before, after))
    return category(own) == "Cn" and bool(re.match(_EMOJI, own))
