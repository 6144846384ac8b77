"""Secrets that stand near a secret's name without being assigned to it: in calls, markup, tables and sentences.

The looser the tie to the name, the more the value must look like a secret. Where only punctuation or a word such as
"is" lies between them, a word of letters and digits will do. After a sentence and its colon it must be
a strong password, and anywhere else in the line it must look generated.
"""

import re
from collections.abc import Iterator

from witseal.redaction.names import (
    LIKELY,
    PLAIN,
    SECRET,
    is_code_name,
    is_generated,
    is_harmless,
    is_random,
    is_uuid,
    secrecy,
)
from witseal.redaction.spans import Span
from witseal.words import word_set

_REACH = 200
_MAX_WORDS = 12
_WORD = r"""[^\s"'`<>()\[\]{}|│┃,;&=\\]+=*(?![^\s"'`<>()\[\]{}|│┃,;&\\])|[^\s"'`<>()\[\]{}|│┃,;&=\\]+"""
_LINKS = word_set("is was set to value default key /key str string type securestring or")
# What follows one of these names or checks something, and is no secret.
_NOT_SECRET = word_set("""
    id ids sha sha1 sha256 sha512 md5 hash digest checksum fingerprint commit version etag arn public pub ssh-rsa
    ssh-ed25519 request trace name algorithm type
""")
_OUR_IDS = ("evt_", "rcpt_", "int_", "apr_", "pkg_", "req_")
_ANNOUNCED = r"( [^\n=]{1,120}?):\s{1,40}(\S{8,128})[ \r]{0,8}(?=\n|\Z)"


def after(text: str, name: str, end: int, level: int) -> Iterator[Span]:
    """The first word after the name that ends at `end` which can be its secret."""
    line = text[end : end + _REACH].partition("\n")[0]
    is_prose = line.startswith((" for ", " is "))
    # A value may stand on a later line after a sentence's colon, in a property list and in indented JSON.
    goes_on = (line.rstrip().endswith(":") and (is_prose or level == SECRET)) or line.rstrip() in ("</key>", '",')
    limit = end + (_REACH if goes_on else len(line))
    if not re.compile(r"[0-9]|[a-z][A-Z]{2}").search(text, end, limit):
        return
    if level == SECRET and (announced := _after_announcement(text, end)):
        yield announced
        return
    is_tied = level >= LIKELY
    for count, match in enumerate(re.compile(_WORD).finditer(text, end, end + 4096)):
        start, word = match.start(), match[0].rstrip(".:")
        label = word.lower().lstrip("-")
        if start >= limit or count == _MAX_WORDS or re.split("[_.-]", label.partition(":")[0])[-1] in _NOT_SECRET:
            return
        stop = start + len(word)
        if is_generated(word) or (is_tied and _is_password(word, level) and _stands_alone(text, start, stop)):
            yield start, stop
            return
        if label.rstrip("=") not in _LINKS and label:
            is_tied = level == SECRET and is_prose and "pass" in name.lower() and match[0].endswith(":")


def _after_announcement(text: str, end: int) -> Span | None:
    """The X of `... password ...: X`. It ends its line or has one to itself, and may hold any punctuation."""
    found = re.compile(_ANNOUNCED).match(text, end)
    if not found or not _NOT_SECRET.isdisjoint(re.split(r"\W+", found[1].lower())):
        return None
    return found.span(2) if is_strong(found[2]) or (is_random(found[2]) and found[2].isalnum()) else None


def secret_looking(text: str) -> Iterator[Span]:
    """The words that look like a key or a strong password by themselves, for a text that is likely to hold one."""
    for match in re.finditer(_WORD, text):
        start, word = match.start(), match[0].rstrip(".:?")
        if word.startswith(_OUR_IDS) or "://" in word or is_code_name(word) or is_harmless(word):
            continue
        is_path = "/" in word and not is_generated(word)
        if not is_path and (is_random(word) or (is_strong(word) and not _is_emphasis(text, start, word))):
            yield start, start + len(word)


def _is_emphasis(text: str, start: int, word: str) -> bool:
    """Whether a word's only signs are those of prose: `**Summary:**`, or a `Perfect!` that opens a line of text."""
    if not (found := re.fullmatch(r"(\**)[^\W\d_]+(?:[-.][^\W\d_]+)*[.:?!]?(\**)", word)):
        return False
    opening, closing = found.groups()
    if opening or closing:
        return opening == closing or "**" in (opening, closing)
    opens_line = text[start - 1 : start] in ("", "\n")
    return word.istitle() and opens_line and bool(re.compile(" [A-Z]").match(text, start + len(word)))


def is_strong(word: str) -> bool:
    """Whether a word has both cases and a digit or a sign, as sites demand of a password, and is not code."""
    has_cases = not word.islower() and not word.isupper() and any(map(str.isalpha, word))
    has_more = any(map(str.isdigit, word)) or not set("!#%^*").isdisjoint(word)
    is_code = word[-1:] in "()[]{},;:\"'`" or (word.replace(".", "_").isidentifier() and not word.isalnum())
    return has_cases and has_more and not is_code and "/" not in word and _may_be_password(word)


def _is_password(word: str, level: int) -> bool:
    return level == SECRET if is_uuid(word) else looks_like_password(word)


def looks_like_password(word: str) -> bool:
    """Whether a word has letters and digits, and is not a path, a name in code, an address, a date or a version."""
    return any(map(str.isdigit, word)) and any(map(str.isalpha, word)) and _may_be_password(word)


def _may_be_password(word: str) -> bool:
    if len(word) < 8 or word[0] in "-$%#" or is_harmless(word) or is_code_name(word):
        return False
    if word.islower() and word.count("/") > 1:
        return False
    is_name = secrecy(word) != PLAIN and not (word[0].isupper() and any(map(str.isdigit, word)))
    return not is_name and not re.search(r":\d|:/|^\d{4}-\d\d|^0x\w{1,16}$|^v?\d+\.\d", word)


def _stands_alone(text: str, start: int, stop: int) -> bool:
    """Whether a word is quoted or ends its line, cell or element, and so is neither code nor inside a sentence."""
    rest = text[stop : stop + 80].partition("\n")[0].strip()
    if text[start - 1] in "\"'":
        return rest[:1] == text[start - 1] and rest[1:2] != ":"
    return rest in ("", ".", ";") or rest.startswith(("|", "│", "┃", "</"))
