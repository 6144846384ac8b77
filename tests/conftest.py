import glob
import itertools
import os
import signal

import pytest

from tests.forked import Forking
from witseal.resident import FOLDER
from witseal.resident.control import stop_residents
from witseal.store.layout import DataDir

# A shell's background job ignores Ctrl-C, and so would each process that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The same holds for a hang-up under `nohup`.

_folder_numbers = itertools.count()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are processors, since tests spend a part of their time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture
def tmp_path(tmp_path_factory):
    """pytest's own lists the folders of all earlier tests to number the next, which is slow among thousands."""
    return tmp_path_factory.mktemp(f"test-{next(_folder_numbers)}", numbered=False)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a scratch HOME, and so a scratch data directory."""
    scratch = tmp_path / "home"
    scratch.mkdir()
    for name in list(os.environ):
        if name.startswith(("WITSEAL_", "XDG_", "GIT_", "CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("WITSEAL_WORKER", "off")
    monkeypatch.setenv("WITSEAL_NOTIFICATIONS", "off")
    yield scratch
    stop_residents_under(tmp_path)


def stop_residents_under(folder):
    """Whichever data directories the test used there, it leaves no process behind."""
    for parent, names, _ in os.walk(folder):
        if FOLDER in names and glob.glob("*.lock", root_dir=f"{parent}/{FOLDER}"):
            stop_residents(DataDir(parent))


@pytest.fixture
def witseal(home):
    return Forking(home)
