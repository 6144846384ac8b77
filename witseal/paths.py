"""Compare paths as text. Nothing here looks at the disk, so resolve links and `..` first."""


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")
