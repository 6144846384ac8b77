"""What a client's description holds.

A file of the user's starts with a folder in braces, which `Surroundings.expand` fills in: `{home}`, `{config}`,
`{data}`, `{apps}`, or one of a client's `folders`. Any other file is relative to the workspace.
"""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from witseal.known_clients.dialect import PROMPT, Dialect
from witseal.paths import within

OUR_NAME = "witseal"  # Of our server, hooks and plugins in a client's settings.
# A client lets a call run once its hook times out, so this is longer than the hook's own deadline.
HOOK_SECONDS = 30
MANAGED, PLUGIN = "managed", "plugin"  # What `hook --via` takes: how a hook came to be there, if not by `connect`.
STDIO = {"type": "stdio"}

Place = tuple[str | int, ...]  # Keys and list positions, from the top of a settings file.
Version = tuple[int, ...]


class Layer(Protocol):
    """One parsed settings file. A client merges several, of which the later ones win."""

    origin: str
    data: dict[str, Any]

    def get(self, place: Place) -> Any: ...


class Surroundings(Protocol):
    """The user's machine, as `doctor` shows it to a description."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    def expand(self, path: str) -> str: ...

    def layers(self, *paths: str) -> list[Layer]:
        """The settings in each of these files that exists and can be parsed."""


class Switch(NamedTuple):
    """A setting with which a client skips hooks that are registered."""

    layers: list[Layer]
    place: Place
    means_off: Callable[[Any], bool]
    warning: str | None = None  # For one that only may skip them: what it does, with `{}` for its value.


class Releases(Struct, frozen=True, kw_only=True):
    """How to tell the release of a client whose older releases refuse some of our events."""

    pattern: bytes  # Finds the three numbers in what `--version` prints.
    accepts: Mapping[str, Version]  # The first release that is known to load a settings file which names an event.
    complete_since: Version
    shortfall: str  # What the releases before that hide.


class Managed(Struct, frozen=True, kw_only=True):
    """The system-wide settings, whose hooks run for every user of a machine."""

    file: str
    other_files: tuple[str, ...] = ()  # The administrator's others, which we only read. A name may hold a wildcard.
    fields: Mapping[str, Any] = {}  # Of each hook, over those of a user's.
    pins: Mapping[Place, Any] = {}  # Each overrides a user's switch. It is set unless the administrator has set it.
    off: Mapping[Place, Any] = {}  # With one of these values the administrator switches these hooks off too.
    switches: Callable[[Surroundings, list[str]], Iterable[Switch]] | None = None  # Those that no pin overrides.
    moved_by: str | None = None  # A variable with which the client reads another file.
    gaps: str | None = None  # How a user or a repository can still skip them.


class Marketplace(Struct, frozen=True, kw_only=True):
    """For a client that installs our hooks as a plugin, from the folder plugin/ of our repository."""

    folder: str  # Where it lists and keeps what is installed.
    removal: str  # The command, with `{}` for the plugin's name.

    @staticmethod
    def command(phase: str) -> str:
        return f'phase={"prompt" if phase == PROMPT else "other"}; . "${{CLAUDE_PLUGIN_ROOT}}/hooks/hook.sh"'


class HookStyle(Struct, frozen=True, kw_only=True):
    """How hooks are registered, and what can keep them from running."""

    user_file: str
    project_file: str
    plugin: str | None = None  # Each of the two is a whole file of ours, made from this one in plugins/.
    script_per_event: bool = False  # Each of the two is a folder, with a script that is named for each event.
    # A file beside each of the two, with events at its top. One that it has takes the place of that in the other.
    overriding_file: str | None = None
    fields: Mapping[str, Any] = {}  # Beside the command.
    command_key: str = "command"
    grouped: bool = True  # `EVENT: [{"hooks": [HOOK]}]`, else `EVENT: [HOOK]`.
    preamble: Mapping[str, Any] = {}  # Top-level keys that the file needs.
    fields_at: Mapping[str, Mapping[str, Any]] = {}  # By event, in place of `fields`.
    fail_closed: Mapping[str, Any] = {}  # The client's setting, for gate mode.
    failure_blocks: bool = False  # A hook that cannot start blocks the call, which witness mode must not.
    extension: str | None = None  # The folder of a Gemini extension that holds the user's hooks too.
    is_tested: bool = True  # Tests with the real client show that the hooks see its own shell.
    also_read: tuple[str, ...] = ()  # In a project.
    needs_trust: bool = False  # Each hook must be trusted by its hash, as in Codex.
    releases: Releases | None = None
    managed: Managed | None = None
    marketplace: Marketplace | None = None
    # Takes the folders from the project's root down to where the client starts, or none outside a project.
    switches: Callable[[Surroundings, list[str]], Iterable[Switch]] | None = None
    off_variables: tuple[str, ...] = ()  # Each switches all hooks off.
    # Whether the user trusts a project, without which its hooks are skipped. None if they have not said yet.
    trusts: Callable[[Surroundings, str], bool | None] | None = None


class Guarded(Struct, frozen=True, kw_only=True):
    """The files that decide which hooks and servers run, and those that hold tokens.

    The first six are for the risk rules: names in lower case, separated by blanks, which are matched against the end
    of a path. `/**` also takes everything below.
    """

    settings: str = ""
    settings_with_tokens: str = ""  # They can list MCP servers or variables.
    users_settings_with_tokens: str = ""  # The same, but not in a project, where the file is committed.
    folders: str = ""
    sign_ins: str = ""
    settings_by_ending: str = ""  # Such as `.codex/*.config.toml`.
    # Ordinary files, by how their paths end, and the words that make one a setting of hooks.
    settings_by_words: Mapping[tuple[str, ...], tuple[str, ...]] = {}
    # What no run may change. One file in any of these can add a hook, or switch all hooks off.
    in_project: tuple[str, ...] = ()
    of_user: tuple[str, ...] = ()  # Besides the file that holds our hooks.
    open_in_project: tuple[str, ...] = ()  # Folders within `in_project` that the agent works in.


class Running(Struct, frozen=True, kw_only=True):
    """What a client needs under `witseal run`. Patterns match a program's name and its arguments."""

    state: tuple[str, ...]  # What it must be able to write.
    hosts: tuple[str, ...]  # Its model service, and where it signs in.
    url_variables: tuple[str, ...]  # They name another model service.
    itself: str  # What the client starts, or becomes, and is still the client.
    unneeded_hosts: tuple[str, ...] = ()  # It tries them for its own purposes, and works without them.
    chores: str | None = None  # What it starts for its own purposes, besides looking around.
    wrapper: str | None = None  # Finds an agent's line in the script that the client makes of it.
    # Programs that its own file holds. Each has the name that it is started under, the program that it stands for,
    # and a pattern of the options that the client puts first.
    built_in: tuple[tuple[str, str, str], ...] = ()
    brings_bwrap: bool = False  # Its sandbox works even where the system has no bubblewrap.
    for_nesting: tuple[str, ...] = ()  # Arguments that its sandbox needs inside a run.


class CommandVariables(Struct, frozen=True, kw_only=True):
    """What a client sets for its agent's commands, by which a command of ours finds the turn that started it."""

    session: tuple[str, ...] = ()
    call: tuple[str, ...] = ()
    presence: tuple[str, ...] = ()  # They only show the client, where no session or not each one is named.

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.session, *self.call, *self.presence)


class ServerForm:
    """Turns a server's entry from the client's own form into the common one (`command`, `args`, `env`), and back."""

    def common(self, own: dict[str, Any]) -> dict[str, Any]:
        return own

    def own(self, common: dict[str, Any]) -> dict[str, Any]:
        return common


class Client(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    program: str | None
    folders: Mapping[str, tuple[str, str]] = {}  # By its name in braces: the variable that moves it, and its default.

    user_files: tuple[str, ...]  # For the server: those whose folder exists, else the first.
    project_file: str | None
    reads_jsonc: bool = False  # Each of those files may end in `.jsonc` instead.
    servers_key: str = "mcpServers"
    server_fields: Mapping[str, Any] = {}
    server_form: ServerForm = ServerForm()
    url_key: str = "url"  # Of a Streamable HTTP server.
    url_type: str | None = None
    headers_key: str = "headers"
    expands_variables: bool = True  # `${NAME}` in a server's settings.
    placeholder: str | None = None  # A pattern for another form. Its groups are the name and the default.
    expands_bare_variables: bool = False  # `$NAME` too.
    tolerates: tuple[str, ...] | None = None  # Of `Document.oddities`. None where we do not know.
    project_lists: tuple[tuple[str, Place], ...] = ()  # Where it lists the folders that it was started in.

    has_own_tools: bool = True  # A shell and file tools, so that our server sees only a part of what it runs.
    dialect: Dialect | None = None
    hooks: HookStyle | None = None
    runs_hooks_of: tuple[str, ...] = ()  # Other clients, whose hook files its documents say that it reads too.
    runs_project_hooks_of: tuple[str, ...] = ()  # The same, for a project's files only.

    guarded: Guarded = Guarded()
    running: Running | None = None
    variables: CommandVariables = CommandVariables()
    # A pattern for where it keeps output that was too long to hand over, or that came in the background.
    kept_output: str | None = None
    transcripts: tuple[str, ...] = ()  # Their folders. The reader is in clients/transcripts/.

    def server_place(self, name: str = OUR_NAME) -> Place:
        return (self.servers_key, name)

    def server_command(self, argv: list[str]) -> dict[str, Any]:
        """The keys of a server's entry that say how it is started."""
        return self.server_form.own({"command": argv[0], "args": argv[1:]})


def last_to_set(layers: list[Layer], place: Place) -> Layer | None:
    return next((layer for layer in reversed(layers) if layer.get(place) is not None), None)


def system_folder(on_linux: str, on_macos: str) -> str:
    """Where an administrator keeps a client's settings."""
    return f"/Library/Application Support/{on_macos}" if sys.platform == "darwin" else f"/etc/{on_linux}"


def is_within(project: str, folder: str) -> bool:
    return folder.isprintable() and within(project, os.path.realpath(folder))


def is_true(value: Any) -> bool:
    return value is True


def is_false(value: Any) -> bool:
    return value is False


def is_on(variable: Any) -> bool:
    return str(variable).strip().lower() in ("1", "true", "yes", "on")


def lists(value: Any, item: str) -> bool:
    return isinstance(value, list) and item in value
