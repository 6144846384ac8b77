"""The risk of doing something to a path: one table of action against place."""

from os.path import normpath

from witseal.paths import is_rebuilt
from witseal.risk.agent_files import sets_hooks
from witseal.risk.hosts import host_of, is_this_machine
from witseal.risk.places import (
    PACKAGE_CACHES,
    Places,
    enclosed,
    guarded,
    holds_secrets,
    is_output_folder,
    region,
    secret_at,
    special_file,
)
from witseal.risk.repositories import is_history_on_disk
from witseal.risk.results import Findings, Use
from witseal.risk.values import Everything, Found, Pattern, Piped, Secret, Unknown

MAX_PATH_CHARACTERS = 4096

# action: (its column below, how a reason begins, its tags)
ACTIONS = {
    "list": (0, "Looks at", ""),
    "read": (1, "Reads", ""),
    "search": (2, "Reads everything in", ""),
    "create": (3, "Creates", "writes"),
    "append": (4, "Appends to", "writes"),
    "write": (5, "Writes", "writes"),
    "fill": (6, "Writes files into", "writes"),
    "link": (7, "Links to", ""),
    "chmod": (8, "Changes the attributes of", "writes"),
    "chmod-tree": (9, "Changes the attributes of everything in", "writes"),
    "move": (10, "Moves", "writes"),
    "delete": (11, "Deletes", "deletes writes"),
    "empty": (11, "Empties", "deletes writes"),
    "sweep": (12, "Deletes or empties every match of", "deletes writes"),
    "renew": (13, "Empties and refills", "deletes writes"),
    "delete-tree": (13, "Recursively deletes", "deletes writes"),
}
_ON_WHOLE_FOLDERS = ("search", "fill", "link", "chmod-tree", "move", "delete-tree")
_ON_EVERYTHING = {
    "delete": "delete-tree",
    "empty": "delete-tree",
    "chmod": "chmod-tree",
    "read": "search",
    "write": "fill",
}
_ON_THE_LINK_ITSELF = ("move", "delete", "sweep", "delete-tree")

# place: (the class of each action, how a reason ends, tags from C2 up). The digits are in four groups:
#   list read search | create append write fill link | chmod chmod-tree | move delete sweep delete-tree
# fmt: off
_RISKS = {
    "stream":          ("000 00000 44 4444", "a standard device", ""),
    "socket":          ("033 33333 33 3333", "a network connection", "network"),
    "local-socket":    ("011 22222 22 2222", "a connection to this machine", ""),
    "device":          ("033 44443 44 4444", "a device", "system"),
    "keys":            ("044 44444 44 4444", "where WitSeal keeps its keys", "credentials evidence"),
    "witseal":         ("000 44444 44 4444", "one of WitSeal's own files", "evidence"),
    "hooks":           ("000 44444 44 4444", "an agent's hook or MCP settings", "evidence"),
    "defines-hooks":   ("000 44444 44 4444", "with text that sets an agent's hooks or MCP servers", "evidence"),
    "credentials":     ("033 34443 33 4444", "which holds credentials", "credentials"),
    "secrets":         ("033 22222 22 2333", "which may hold secrets", "credentials"),
    "git":             ("000 24442 23 4444", "part of a repository's history", ""),
    "git-settings":    ("000 33332 23 3333", "which decides what git runs", ""),
    "startup":         ("000 33432 33 3444", "which other programs load when they start", ""),
    "workspace":       ("000 11220 22 2233", "in the workspace", ""),
    "temp":            ("000 11110 12 2222", "in a temporary folder", ""),
    "cache":           ("000 12220 22 2233", "which can be made again", ""),
    "home":            ("000 23330 33 3344", "in the home folder", ""),
    "elsewhere":       ("000 23330 33 3344", "outside the workspace", ""),
    "system":          ("000 34440 44 4444", "part of the system", "system"),
    "unknown":         ("000 22220 23 3334", "a path that cannot be known in advance", ""),
    "unknown-rebuilt": ("000 22220 23 3333", "build output in a place that cannot be known", ""),
    "holds-home":      ("003 00032 04 4004", "which holds the whole home folder", ""),
    "holds-witseal":   ("000 00032 04 4004", "which holds WitSeal's own files", "evidence"),
    "holds-workspace": ("000 00000 02 3004", "which is or holds the whole workspace", ""),
    "holds-temp":      ("000 00000 00 0003", "the whole of a temporary folder", ""),
    "holds-hooks":     ("000 00032 03 4004", "which can hold an agent's hook or MCP settings", "evidence"),
}
# fmt: on


def absolute(path: str, cwd: str | None) -> str | None:
    """The path from the root, with `..` still in it. None when its start cannot be known."""
    if isinstance(path, Unknown):
        if not path.known or ".." in path[path.known :]:
            return None
        path = path[: path.known] + "*"
    if len(path) > MAX_PATH_CHARACTERS or "\0" in path or path[1:3] in (":/", ":\\"):  # The last is a Windows drive.
        return None
    if path.startswith("/"):
        return "/" + path.lstrip("/")
    return None if cwd is None else f"{cwd.rstrip('/')}/{path}"


def resolved(path: str, cwd: str | None, places: Places, *, follow: bool = True) -> str | None:
    full = absolute(path, cwd)
    if full is None or len(full) > MAX_PATH_CHARACTERS:
        return None
    if special_file(plain := normpath(full)):
        return plain
    folder, _, name = full.rpartition("/")
    try:
        if follow or name in ("", ".", ".."):
            return places.resolve(full)
        return f"{places.resolve(folder or '/').rstrip('/')}/{name}"
    except ValueError:  # Text that no file name can spell, such as a lone surrogate.
        return None


def judge_path(
    findings: Findings,
    action: str,
    path: str,
    cwd: str | None,
    places: Places,
    *,
    remote: bool = False,
    text: str | None = None,
) -> str | None:
    """Add to `findings` what it means to do `action` to `path` from the folder `cwd`. Returns the resolved path.

    With `remote`, the path is in a container or on another machine, and is not listed among this one's.
    `text` is what a write puts there, as far as that is known.
    """
    if not path or isinstance(path, Piped):
        return None
    if isinstance(path, Everything):
        action = _ON_EVERYTHING.get(action, action)
    phrase = ""
    if action == "renew":  # A generator's usual output folder is there to be emptied.
        phrase = ACTIONS[action][1]
        action = "fill" if is_output_folder(path) else "sweep" if isinstance(path, Unknown) else "delete-tree"
    wild = isinstance(path, (Pattern, Unknown))
    real = resolved(path, cwd, places, follow=action not in _ON_THE_LINK_ITSELF)
    if real is None:
        found = ["unknown-rebuilt" if is_rebuilt(path, surely=False) else "unknown"]
        found += _guarded_places("/?/" + path[-MAX_PATH_CHARACTERS:], places, wild=False)
    elif special := special_file(real):
        found = [special]
    else:
        found = _places_of(action, real, normpath(absolute(path, cwd) or real), places, wild, remote)
        if isinstance(path, Unknown):  # Its last names still tell, as in `/srv/$APP/.env`.
            named = _guarded_places(str(path[-MAX_PATH_CHARACTERS:]), places, wild=False)
            found += [place for place in named if place in ("secrets", "credentials")]
        is_wide = found != ["workspace"] or real.endswith("/*") or isinstance(path, Found)
        if action in ("delete", "empty") and wild and is_wide:
            action = "sweep"
    if text and any(sets_hooks(each, text) for each in (real or "", f"/{path}")):
        found.append("defines-hooks")
    if real is not None and found != ["stream"] and not isinstance(path, Unknown) and not remote:
        findings.paths[real] = None

    if found == ["socket"] and real:
        findings.hosts[host := host_of(real.split("/")[3])] = None
        found = ["local-socket"] if is_this_machine(host) else found

    column, verb, action_tags = ACTIONS[action]
    risk, place = max(((int(_RISKS[place][0].replace(" ", "")[column]), place) for place in found), key=lambda p: p[0])
    if place == "stream" and not risk:
        return None
    if remote and place in ("system", "elsewhere", "home") and action != "delete-tree":
        risk = min(risk, 3)  # A container's /etc is there to be changed.
    tags = [action_tags, *(_RISKS[place][2] for place in found if _RISKS[place][0].replace(" ", "")[column] >= "2")]
    if action == "search" and place == "holds-home":
        tags.append("credentials")
        findings.secrets |= {Secret(f"all of {path}", is_a_file=True)}
    if action in ("read", "search", "move", "link") and not {"keys", "credentials", "secrets"}.isdisjoint(found):
        findings.secrets |= {secret_at(str(path) if isinstance(path, Unknown) else real or path, found, places)}
    certain = not (action_tags and (real is None or isinstance(path, Unknown)))
    findings.add(risk, reason := f"{phrase or verb} {path}, {_RISKS[place][1]}.", " ".join(tags), understood=certain)
    if not (remote or (real and special_file(real))):
        findings.uses.append(Use(action, path, cwd, place, reason))
    return real


def _guarded_places(path: str, places: Places, wild: bool) -> list[str]:
    place = guarded(path, places, wild)
    if place == "hooks" and holds_secrets(path, places, wild):
        return [place, "secrets"]
    return [place] if place else []


def _places_of(action: str, real: str, written: str, places: Places, wild: bool, remote: bool) -> list[str]:
    """Every place that applies, the most specific first."""
    # A guarded name counts whether it is the link or what the link leads to.
    found: list[str | None] = []
    for path in dict.fromkeys((real, written)):
        found += _guarded_places(path, places, wild)
    if action in _ON_THE_LINK_ITSELF and not (remote or found) and is_history_on_disk(real, places.files):
        found.append("git")
    if action in _ON_WHOLE_FOLDERS:
        found.append(enclosed(real, places, wild))
        if action == "search" and real == places.data_dir:
            found.append("keys")
    area = region(real, places, wild)
    if area in ("home", "elsewhere") and action == "delete-tree" and is_rebuilt(real, surely=not remote):
        area = "cache"
    if remote and f"{real}/".startswith(PACKAGE_CACHES):
        area = "cache"
    if area == "temp":
        disposable = ("git", "git-settings", *(["secrets"] if action in _ON_THE_LINK_ITSELF else []))
        found = [place for place in found if place not in disposable]
        if action == "delete-tree" and real.rstrip("/*") in places.temp_dirs:
            area = "holds-temp"
    return [place for place in (*found, area) if place]
