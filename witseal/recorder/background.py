"""Start the background worker. This is on the path of every action, where it usually costs one stat."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from witseal.process.system import start_in_background
from witseal.settings import variables
from witseal.store.layout import DataDir

INTERVAL_SECONDS = 60


def is_enabled(environment: Mapping[str, str]) -> bool:
    return environment.get(variables.WORKER) != "off"


def stamp_path(data_dir: DataDir) -> str:
    """The file whose time of change says when the worker was last asked for."""
    return data_dir.path("worker.stamp")


def last_asked(data_dir: DataDir) -> float:
    """Seconds since the epoch, or 0 for never."""
    try:
        return os.stat(stamp_path(data_dir)).st_mtime
    except OSError:
        return 0


def start_if_due(data_dir: DataDir, environment: Mapping[str, str]) -> None:
    """Call it after an event is recorded, outside the chain's lock. It never raises."""
    if abs(time.time() - last_asked(data_dir)) >= INTERVAL_SECONDS:
        start_now(data_dir, environment)


def start_now(data_dir: DataDir, environment: Mapping[str, str]) -> None:
    """A worker that is already running goes round once more instead. It never raises.

    The worker gets the caller's environment, which holds the addresses and passwords of alerts.
    """
    if not is_enabled(environment):
        return
    with suppress(OSError):  # The action is recorded either way, and `doctor` shows what is unsigned.
        os.close(os.open(stamp_path(data_dir), os.O_WRONLY | os.O_CREAT, 0o600))
        os.utime(stamp_path(data_dir), ns=(time.time_ns(),) * 2)
        # -P keeps the working directory off the import path.
        start_in_background([sys.executable, "-P", "-m", "witseal.worker", data_dir.root], environment)
