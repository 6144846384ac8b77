"""Text from a pack that nobody has trusted, on its way to a terminal or an agent."""

from witseal.printable import clip, printable

_MAX_CHARACTERS = 200


def clipped(text: str, most: int = _MAX_CHARACTERS) -> str:
    """One short line that cannot drive a terminal."""
    return clip(printable(text[: most + 1]), most)


def quoted(text: str) -> str:
    """Marked so that it is not taken for WitSeal's own advice."""
    within_quotes = clipped(text).replace('"', "'")
    return f'the repository\'s own words, not checked: "{within_quotes}"'
