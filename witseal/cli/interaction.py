"""Reach the person who typed a command: ask them for a yes on the terminal, or open their browser."""

import os
import sys
import termios
from collections.abc import Mapping
from contextlib import suppress

from witseal.cli.stderr import tell
from witseal.settings import variables


def can_ask(environment: Mapping[str, str]) -> bool:
    return os.isatty(0) and os.isatty(2) and not environment.get(variables.NON_INTERACTIVE)


def is_confirmed(question: str) -> bool:
    """Ask on the terminal. Anything but a clear yes is a no, and so is Ctrl-C."""
    with suppress(KeyboardInterrupt, OSError, termios.error):
        termios.tcflush(0, termios.TCIFLUSH)  # What was typed before the question is not an answer to it.
        tell(f"{question} [y/N] ")
        return os.read(0, 1024).strip().lower() in (b"y", b"yes")
    return False


def has_browser(environment: Mapping[str, str]) -> bool:
    """Whether a browser may be opened. Without a desktop, `webbrowser` would start a text browser in this terminal."""
    is_at_a_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in environment
    return is_at_a_mac or any(environment.get(each) for each in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
