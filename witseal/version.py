"""The release number. It has a file of its own, so that any module can read it without importing the public names."""

__version__ = "0.2.0"
