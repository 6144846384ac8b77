"""Turn a client's tool call into an action: a shell line, files written or read, or any other tool."""

import os
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from witseal.clients.hooks.payloads import Payload
from witseal.clients.hooks.plumbing import NOTES, plumbing_call, plumbing_kind
from witseal.errors import InputError
from witseal.evidence.events import WRITE_MODES
from witseal.evidence.typed.actions import Skill
from witseal.known_clients import DIALECTS
from witseal.known_clients.dialect import Dialect
from witseal.mcp import LINKED_TOOLS, PROPOSING_TOOLS, READ_ONLY_TOOLS, SERVER_NAME, call_link
from witseal.recorder import actions
from witseal.recorder.actions import Action
from witseal.recorder.announced import tool_link
from witseal.recorder.caller import Caller
from witseal.recorder.hooked import HookedCall, HookedSession
from witseal.recorder.places import resolve
from witseal.settings.config import MAX_LABEL_CHARACTERS
from witseal.store.layout import DataDir

# The kinds of tool that name a command or a file. The others are in plumbing.py.
_ACTING = ("shell", "overwrite", "edit", "patch", "create", "delete", "read", "search", "list")
_OWN_KINDS = {
    client: {name: kind for kind, names in dialect.tools.items() for name in names.split()}
    for client, dialect in DIALECTS.items()
}
# A client that we do not know may run the hooks of one that we do, so every client's names are known to each.
_SHARING = [dialect for dialect in reversed(DIALECTS.values()) if dialect.shares_tool_names]
_ANY_KINDS = {name: kind for each in _SHARING for name, kind in _OWN_KINDS[each.name].items()}
_ANY_DIRECTORY_KEYS = {name: keys for each in _SHARING for name, keys in each.directory_keys.items()}
_PATH_KEYS = (
    *("file_path", "filePath", "path", "notebook_path", "target_file", "target_notebook", "absolute_path"),
    *("dir_path", "dirPath", "target_directory", "paths", "filePaths", "files"),
)
_PATCH_OPENING = "*** Begin Patch"
_PATCH_HEADERS = {"Add File": "overwrite", "Update File": "edit", "Delete File": "delete", "Move to": "overwrite"}


@dataclass(frozen=True)
class _Place:
    """Where a call's relative paths, and its `~`, start."""

    cwd: str
    caller: Caller

    def folder(self, named: Any) -> str:
        return (
            resolve(os.path.join(self.cwd, self.caller.expand(named))) if isinstance(named, str) and named else self.cwd
        )


def describe_call(payload: Payload, caller: Caller, data_dir: DataDir) -> HookedCall:
    """Raises InputError if the payload holds no call at all."""
    tool, given = payload.tool_and_input()
    place = _Place(resolve(payload.directory() or caller.directory()), caller)
    server, name = _server_and_name(tool, payload)
    may_be_ours = server is not None and name in LINKED_TOOLS and isinstance(given, dict)
    is_ours = may_be_ours and server in (SERVER_NAME, "") and name not in READ_ONLY_TOOLS
    try:
        if server is None:
            action, given_input = _own_tool(tool, given, place, payload)
        elif is_ours:
            action, given_input = _our_tool(name, given, place), [name, given]
        else:
            kind = "bookkeeping" if server == SERVER_NAME and name in (*READ_ONLY_TOOLS, *PROPOSING_TOOLS) else None
            action = actions.tool_call(f"{server}/{name}" if server else name, given, place.cwd, kind)
            given_input = [name, given]
    except InputError as error:
        action, given_input = actions.unreadable_call(tool, given, place.cwd, error), [tool, given]

    link, is_judged_again = call_link(name, given) if may_be_ours else None, is_ours
    if server not in (None, SERVER_NAME) and not is_ours and os.path.isdir(data_dir.path("tools", "seen")):
        # A proxy has been in use here, so this call may be on its way to one.
        link, is_judged_again = tool_link(name, given), os.path.exists(data_dir.seen_tools(str(server)))
    # A server of ours cannot know that a prompt was answered, so a call to one needs a grant.
    can_prompt = payload.client.honours_ask(payload.fields) and not is_judged_again
    return HookedCall(
        session=HookedSession(caller.hooked_session(payload.session)),
        tool=tool,
        action=replace(action, origin=_origin(payload, place), skill=_skill(payload)),
        given_input=given_input,
        call_id=payload.text("tool_use_id"),
        subagent=payload.subagent,
        hook_entry=payload.hook_entry,
        stamp=payload.stamp,
        link=link,
        may_be_watched=not is_judged_again,
        prompting_client=payload.client.name if can_prompt else None,
    )


def is_acting_tool(client: Dialect, tool: str, given: Any) -> bool:
    """Whether it is one of the client's own that name a command or a file. Every client reports those to its hooks."""
    plain = client.plain_name(tool)
    return (client.kind_of_call(plain, given) or _OWN_KINDS[client.name].get(plain)) in _ACTING


def _skill(payload: Payload) -> Skill | None:
    if not payload.client.is_skill_command(payload.fields):
        return None
    name, invoked_by = (
        text and text[:MAX_LABEL_CHARACTERS] for text in map(payload.text, ("command_name", "invoked_by"))
    )
    return Skill(name=name, invoked_by=invoked_by)


def _origin(payload: Payload, place: _Place) -> str:
    """The folder that the session works in. Codex and Cursor put a command's own folder in the payload's `cwd`."""
    cwd = place.cwd
    if payload.client.starts_hook_in_origin(payload.fields):
        return place.caller.directory()
    roots = [resolve(root) for root in payload.workspace_roots()]
    return next((root for root in roots if f"{cwd}/".startswith(f"{root}/")), roots[0] if roots else cwd)


def _server_and_name(tool: str, payload: Payload) -> tuple[str | None, str]:
    """The server is None for a client's own tool, and empty where the client does not name it."""
    context = payload.fields.get("mcp_context")
    if isinstance(context, dict) and "server_name" in context and "tool_name" in context:
        return str(context["server_name"]), str(context["tool_name"])
    if tool.startswith("MCP:"):
        return payload.text("mcp_server_name") or "", tool[4:]
    return payload.client.server_and_name(tool) or (None, tool)


def _our_tool(name: str, given: dict[str, Any], place: _Place) -> Action:
    """Described as our server will describe it, so that one grant serves both."""
    if name == "shell":
        return actions.own_shell_line(_text(given, "command"), place.folder(given.get("cwd")))
    mode = given.get("write_mode") or "overwrite"
    if mode not in WRITE_MODES:
        raise InputError(f"the write mode is {mode!r}")
    return _whole_write(_text(given, "path"), _text(given, "content"), place, mode)


def _own_tool(tool: str, given: Any, place: _Place, payload: Payload) -> tuple[Action, Any]:
    """The action, and what must not change between the two halves. That leaves out `cwd`, which a `cd` moves."""
    client, cwd = payload.client, place.cwd
    plain = client.plain_name(tool)
    kind = client.kind_of_call(plain, given) or _OWN_KINDS[client.name].get(plain) or _ANY_KINDS.get(plain)
    if kind is None or kind not in _ACTING:
        return _other_tool(tool, plain, kind, given, cwd)
    if client.input_keys and isinstance(given, dict):
        given = given | {common: given[own] for own, common in client.input_keys.items() if own in given}
    if kind == "edit":
        kind = _kind_of_edit(given)
    if kind == "patch":
        patch = given if isinstance(given, str) else _text(given, "command", "input", "patch")
        named = [("edit", path) for path in _paths_in(given, place)] if isinstance(given, dict) else []
        return actions.file_changes([*_patched_files(patch), *named], cwd, patch), [kind, patch]
    if not isinstance(given, dict):
        raise InputError("its input is not an object")
    if kind != "shell":
        return _file_action(kind, given, place), [kind, given]
    if plain == "monitor" and "command" not in given:
        return actions.tool_call(tool, given, cwd, None), [tool, given]
    keys = client.folder_keys(plain) or _ANY_DIRECTORY_KEYS.get(plain, ())
    folder = next(filter(None, map(given.get, keys)), None)
    cwd = place.folder(folder)
    where = cwd if client.cwd_is_the_commands else folder
    return _shell(plain, given, cwd, payload), [kind, given.get("command", given.get("cmd")), where]


def _other_tool(tool: str, plain: str, named: str | None, given: Any, cwd: str) -> tuple[Action, Any]:
    kind = plumbing_kind(named, given)
    action = plumbing_call(tool, kind, given, cwd) if kind else actions.tool_call(tool, given, cwd)
    # A client adds the user's answers to the input of a question.
    return action, [plain, None if kind == NOTES else given]


def _kind_of_edit(given: Any) -> str:
    """Copilot has a tool that also views and creates, and calls both that one and its patch tool `Edit`."""
    if not isinstance(given, dict):
        return "patch" if isinstance(given, str) else "edit"
    if any(_PATCH_OPENING in text for text in _strings(given, "command", "input", "patch")):
        return "patch"
    # With any other key it may be a plain edit, to which `command` means nothing.
    if given.get("command") == "view" and given.keys() <= {"command", "path", "view_range", "forceReadLargeFiles"}:
        return "read"
    is_creation = given.get("command") == "create" and given.keys() <= {"command", "path", "file_text"}
    return "overwrite" if is_creation else "edit"


def _shell(tool: str, given: dict[str, Any], cwd: str, payload: Payload) -> Action:
    argv = given.get("command")
    if isinstance(argv, list) and all(isinstance(word, str) for word in argv):
        return actions.shell_command(argv, cwd)
    line = _text(given, "command", "cmd")
    is_powershell = tool == "powershell" or payload.client.is_powershell(payload.fields, line)
    return actions.shell_line(line, cwd, "powershell" if is_powershell else "sh")


def _file_action(kind: str, given: dict[str, Any], place: _Place) -> Action:
    paths, cwd = _paths_in(given, place), place.cwd
    if kind in ("search", "list"):
        roots = paths or [cwd]
        # A filter such as `.env*` says which files below the root are read.
        filters = _strings(given, "glob", "include", "include_pattern", "includePattern") if kind == "search" else []
        reads = [(kind, root) for root in roots]
        reads += [("read", os.path.join(root, each)) for root in roots for each in filters]
        return actions.file_reads(reads, cwd, given)
    if not paths:
        raise InputError("it names no file")
    if kind == "read":
        return actions.file_reads([(kind, path) for path in paths], cwd, None)
    content = next(iter(_strings(given, "content", "contents", "file_text")), None)
    if kind == "overwrite" and content is not None and len(paths) == 1:
        return _whole_write(paths[0], content, place, kind)
    return actions.file_changes([(kind, path) for path in paths], cwd, given)


def _whole_write(path: str, content: str, place: _Place, mode: str) -> Action:
    raw = content.encode("utf-8", "surrogatepass")
    return actions.file_write(place.caller.expand(path), place.cwd, mode, sha256(raw).hexdigest(), len(raw), content)


def _paths_in(given: dict[str, Any], place: _Place) -> list[str]:
    """The paths that a call's arguments name, including those of each edit in a batch."""
    batches = (given.get(key) for key in ("edits", "replacements", "files"))
    edits = [edit for batch in batches if isinstance(batch, list) for edit in batch if isinstance(edit, dict)]
    named = (path for holder in (given, *edits) for path in _strings(holder, *_PATH_KEYS))
    return list(dict.fromkeys(map(place.caller.expand, filter(None, named))))


def _patched_files(patch: str) -> list[tuple[str, str]]:
    changes: list[tuple[str, str]] = []
    for line in patch.split("\n"):
        # Codex trims a header, so one that is indented still counts.
        header, _, path = line.strip().partition(":")
        if header.startswith("*** ") and header[4:] in _PATCH_HEADERS:
            if header == "*** Move to" and changes:
                changes.append(("delete", changes[-1][1]))
            changes.append((_PATCH_HEADERS[header[4:]], path.strip()))
    if not changes:
        raise InputError("its patch names no file")
    return changes


def _strings(given: dict[str, Any], *keys: str) -> list[str]:
    values = (given.get(key) for key in keys)
    return [
        each for value in values for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]


def _text(given: Any, *keys: str) -> str:
    for key in keys if isinstance(given, dict) else ():
        if isinstance(value := given.get(key), str):
            return value
    raise InputError(f"its input has no {keys[0]}")
