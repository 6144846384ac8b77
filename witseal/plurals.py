"""A number with its noun."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`plural` is for a noun that takes more than an s."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
