"""The paths that no run may change, in either mode: WitSeal itself, and what would start or stop it."""

import os
import re
import site
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from witseal import version
from witseal.clients.connect import registered
from witseal.clients.connect.catalog import CLIENTS, settings_files
from witseal.clients.connect.entries import find_entries
from witseal.clients.connect.plugin import enabled_plugin
from witseal.clients.connect.user import User
from witseal.errors import InputError
from witseal.known_clients import DIALECTS
from witseal.paths import within
from witseal.recorder.places import resolve
from witseal.runs import hard_links

SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/boot", "/sys", "/run", "/var/spool")
# One file in any of these can add a hook, or switch all hooks off. So they are guarded whole.
PROJECT_FOLDERS = (
    *dict.fromkeys(name for client in CLIENTS.values() for name in client.guarded.in_project),
    ".witseal",  # A new policy there can only restrict.
)
SCRIPTS = ("witseal", "witseal-hook", "witseal-mcp")


def install_paths(user: User) -> list[str]:
    """All that the recorder, or a later `witseal`, loads code from."""
    folders = code_folders()
    paths = (*folders, *hard_links.caches_linked_to(folders), sys.prefix, sys.base_prefix, *programs(user))
    return list(dict.fromkeys(os.path.abspath(path) for path in paths if os.path.exists(path)))


def programs(user: User) -> list[str]:
    beside_python = (f"{sys.prefix}/bin/{name}" for name in SCRIPTS)
    return [sys.executable, sys.argv[0], *beside_python, *filter(None, map(user.find_program, SCRIPTS))]


def code_folders() -> list[str]:
    user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    searched = sys.path if sys.flags.safe_path else sys.path[1:]  # The first is only where this command was started.
    return [os.path.dirname(version.__file__), *user_site, *searched]


def hook_settings(user: User) -> list[str]:
    """The user's own, of every client. They need not exist."""
    files = (file for client in CLIENTS.values() for file in settings_files(client, user))
    return [
        *(file.path for file in files if file.for_hooks and not (file.in_extension or file.is_script)),
        *(user.expand(path) for client in CLIENTS.values() for path in client.guarded.of_user),
        *(path for client in CLIENTS.values() if (plugin := enabled_plugin(client, user)) for path in plugin.paths),
    ]


def shared_hook_lines(user: User) -> Iterator[str]:
    """The commands of the administrator's hooks and of the plugin's."""
    for client in CLIENTS.values():
        if client.hooks and (file := registered.managed_file(client)):
            for document in registered.documents(file.path):
                hooks = (document.get(entry.place) for entry in find_entries(file, document))
                yield from (hook.get(client.hooks.command_key, "") for hook in hooks)
        if client.hooks and client.hooks.marketplace and enabled_plugin(client, user):
            yield from map(client.hooks.marketplace.command, DIALECTS[client.name].events.values())


def linked_from(data_dir: str) -> Iterator[str]:
    """The settings and packs that the data directory only links to. Raises InputError for any other link."""
    for folder in (data_dir, f"{data_dir}/policy-packs", f"{data_dir}/keys"):
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            for link in filter(os.DirEntry.is_symlink, entries):
                may_be_read = link.name == "config.toml" or "policy-packs" in (link.name, os.path.basename(folder))
                if not (may_be_read and os.path.isabs(target := os.readlink(link))):
                    raise InputError(
                        f"a run cannot guard what the link {link.path} leads to; only config.toml and packs "
                        "may be links, with absolute paths"
                    )
                yield target


def other_names(paths: list[str]) -> list[str]:
    """Where else these paths are, through a second mount of their file system."""
    with open("/proc/self/mountinfo", errors="surrogateescape") as table:
        rows = [line.split()[2:5] for line in table]
    mounts = [(device, _unescaped(root), _unescaped(point)) for device, root, point in rows]
    devices = Counter(device for device, _, _ in mounts)
    found = []
    for path in map(resolve, filter(os.path.exists, paths)):
        holding = (mount for mount in reversed(mounts) if within(path, mount[2]) or mount[2] == "/")
        device, root, point = max(holding, key=lambda mount: len(mount[2]), default=("", "/", "/"))
        if devices[device] < 2:
            continue
        on_disk = os.path.normpath(os.path.join(root, os.path.relpath(path, point)))
        for other_root, other_point in (mount[1:] for mount in mounts if mount[0] == device):
            if other_root == "/" or within(on_disk, other_root):
                other = os.path.normpath(os.path.join(other_point, os.path.relpath(on_disk, other_root)))
                if other != path and os.path.exists(other) and os.path.samefile(other, path):
                    found.append(other)
    return found


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)
