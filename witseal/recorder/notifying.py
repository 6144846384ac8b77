"""Raise a desktop notification for a request that waits. The system's own program does it, and nobody waits for that.

A notification is seen on a locked screen and in a screen share, so it names only the agent, the program and the class.
"""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from witseal.evidence.typed.events import ActionEvent
from witseal.policy.kinds import is_within_any
from witseal.process.system import start_in_background
from witseal.recorder.caller import Caller
from witseal.settings import variables
from witseal.settings.settings import Settings
from witseal.store import files
from witseal.store.layout import DataDir

PAUSE_SECONDS = 60  # Between two notifications, unless the person answers meanwhile.

_TITLE = "WitSeal: an action waits for your approval"
_DESKTOP_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")
_PASSED_VARIABLES = (*_DESKTOP_VARIABLES, "XDG_RUNTIME_DIR", "XAUTHORITY", "HOME", "PATH", "LANG")
_SERVICE = "org.freedesktop.Notifications"
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_MAX_REMEMBERED = 200


def notify_if_waiting(settings: Settings, caller: Caller, event: ActionEvent) -> None:
    """For a denial that left a request. It never raises."""
    approval, environment = event.approval, caller.environment
    if not (approval and approval.request_id) or approval.principal.type == "human":
        return
    if environment.get(variables.NOTIFICATIONS) == "off" or not settings.config.notifications:
        return
    with suppress(OSError):  # The agent is told of the request either way.
        workspace = event.classified_intent.workspace
        argv = _notifier(environment, None if workspace in (caller.home, "/") else workspace, _text(event))
        if argv and _is_due(settings.data_dir, approval.request_id):
            start_in_background(argv, {name: environment[name] for name in _PASSED_VARIABLES if name in environment})


def end_pause(data_dir: DataDir) -> None:
    with suppress(OSError):
        os.utime(_stamp(data_dir), (0, 0))


def _stamp(data_dir: DataDir) -> str:
    """It holds the ids of the requests that were notified, and its time of change is that of the last."""
    return data_dir.path("approvals", "notified")


def _is_due(data_dir: DataDir, request_id: str) -> bool:
    with open(files.open_private(_stamp(data_dir), os.O_RDWR), "r+b", buffering=0) as stamp:
        if files.try_lock(stamp.fileno()) is False:
            return False
        earlier = stamp.read().split()
        is_paused = earlier and abs(time.time() - os.fstat(stamp.fileno()).st_mtime) < PAUSE_SECONDS
        if is_paused or request_id.encode() in earlier:
            return False
        stamp.truncate(0)
        files.write_at(stamp.fileno(), b"\n".join([*earlier[-_MAX_REMEMBERED:], request_id.encode()]), 0)
        return True


def _text(event: ActionEvent) -> str:
    classified, at = event.classified_intent, event.policy_decision.part
    part = classified.parts[at] if at is not None else None
    what = (part and (part.program or part.tool)) or classified.intent.action_type.replace("_", " ")
    return (
        f"Agent {_plain(event.agent_identifier)}: {_plain(what)} ({classified.risk_class}). See witseal approvals list"
    )


def _plain(name: str) -> str:
    """Without any character that a notifier could take for markup, an escape or a link."""
    return re.sub(r"[^A-Za-z0-9_ -]", "_", name[:40])


def _notifier(environment: Mapping[str, str], workspace: str | None, text: str) -> list[str] | None:
    """None where there is no desktop. A program in the workspace may be the agent's, and is not run."""
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    trusted = [
        each for each in folders if os.path.isabs(each) and not is_within_any(os.path.realpath(each), [workspace])
    ]

    def find(name: str) -> str | None:
        return shutil.which(name, path=os.pathsep.join(trusted)) if trusted else None

    if sys.platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        program = None if "SSH_CONNECTION" in environment else find("osascript")
        return [program, *script, _TITLE, text] if program else None
    if not any(map(environment.get, _DESKTOP_VARIABLES)):
        return None
    if program := find("notify-send"):
        return [program, "--app-name=WitSeal", "--", _TITLE, text]
    if environment.get("DBUS_SESSION_BUS_ADDRESS") and (program := find("gdbus")):
        address = ["--dest", _SERVICE, "--object-path", "/org/freedesktop/Notifications"]
        texts = [json.dumps(each) for each in ("", _TITLE, text)]
        values = ['"WitSeal"', "uint32 0", *texts, "@as []", "@a{sv} {}", "int32 -1"]
        return [program, "call", "--session", "--timeout", "5", *address, "--method", f"{_SERVICE}.Notify", *values]
    return None
