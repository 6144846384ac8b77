"""JSON with comments and trailing commas. Both are blanked with spaces, so that every position stays the same."""

import re

# Strings and comments match even when they are not closed, so that no text is scanned twice.
# All that lies between two things to blank is one match, since each match costs a call.
_STRING = r'"(?>[^"\\\n]++|\\.)*+"?'
COMMENTS = re.compile(rf"(?>{_STRING}|[^\"/]++)++|(//[^\r\n]*+|/\*.*?\*/)|/\*.*", re.DOTALL)  # Group 1 is a comment.
_TRAILING_COMMAS = re.compile(rf"(?>{_STRING}|[\[{{](?:\s*+,)?|[^\",\[{{]++|,(?!\s*+[\]}}]))++|(,)", re.DOTALL)


def blank_comments(text: str) -> str:
    return COMMENTS.sub(_blank, text)


def blank_trailing_commas(uncommented: str) -> str:
    return _TRAILING_COMMAS.sub(_blank, uncommented)


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[1]) if match[1] else match[0]
