"""Compare paths as text. Nothing here looks at the disk, so resolve links and `..` first."""

from witseal.words import word_set

# Folders that a build or an install makes again. The second kind are ordinary words, which prove less.
_REBUILT = word_set("""
    node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .next .nuxt .turbo .parcel-cache
    .terraform DerivedData
""")
_LIKELY_REBUILT = word_set("venv dist build out target coverage htmlcov .cache cache")


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_rebuilt(path: str, *, surely: bool) -> bool:
    """Whether the last name of a path is that of a folder of build output."""
    name = path.rstrip("/*").rpartition("/")[2]
    return name in _REBUILT or name.endswith(".egg-info") or (not surely and name in _LIKELY_REBUILT)
