"""Gemini CLI."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from witseal.known_clients.description import (
    HOOK_SECONDS,
    OUR_NAME,
    Client,
    CommandVariables,
    Guarded,
    HookStyle,
    Layer,
    Managed,
    Running,
    Surroundings,
    Switch,
    is_false,
    is_within,
    last_to_set,
    lists,
    system_folder,
)
from witseal.known_clients.dialect import (
    AFTER,
    BEFORE,
    FAILED,
    INTERRUPTED,
    ONLY_LOOKS_FAILED,
    PROMPT,
    SESSION_END,
    TURN_END,
    Dialect,
    Fields,
    Masked,
    ReportedEnding,
    Speaker,
)
from witseal.known_clients.transcript_tail import rows_naming_a_model
from witseal.known_clients.values import as_exit_code, text_of, text_under, without_binary

_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")
_IN_BACKGROUND = ("Command moved to background (PID: ", "Command is running in background")
# It cuts a command's output to this length itself, but not the text that a hook gives in its place.
_SHELL_CHARACTERS = 40_000
_MOST_SUBAGENTS = 8  # Of those that wrote last.
_WAITING = ("validating", "scheduled", "awaiting_approval", "executing")
_SYSTEM_FILE = system_folder("gemini-cli", "GeminiCli") + "/settings.json"
_SYSTEM_FILE_VARIABLE = "GEMINI_CLI_SYSTEM_SETTINGS_PATH"
_MANAGED_NAME = f"{OUR_NAME}-managed"  # So that a user who disables their own hooks does not disable these.


class _Call(msgspec.Struct):
    name: str
    status: str = ""
    args: Any = None


class _Row(msgspec.Struct, rename="camel"):
    model: str
    tool_calls: list[_Call] = []


class _Dialect(Dialect):
    name, shell_tool = "gemini", "run_shell_command"
    events = {
        "BeforeTool": BEFORE,
        "AfterTool": AFTER,
        "BeforeAgent": PROMPT,
        "AfterAgent": TURN_END,
        "SessionEnd": SESSION_END,
    }
    keys = {"last_assistant_message": ("prompt_response",)}
    tools = {
        "shell": "runshellcommand",
        "overwrite": "writefile",
        "edit": "replace",
        "read": "readfile",
        "search": "grepsearch searchfilecontent readmanyfiles",
        "list": "glob listdirectory",
        "notes": """writetodos trackercreatetask trackerupdatetask trackergettask trackerlisttasks trackeradddependency
            trackervisualize updatetopic completetask enterplanmode exitplanmode askuser""",
        "status": "listbackgroundprocesses readbackgroundoutput getinternaldocs listmcpresources",
        "skill": "activateskill",
        "subagent": "invokeagent",
        "memory": "savememory",
        "fetch": "webfetch",
        "web": "googlewebsearch",
    }
    directory_keys = {"runshellcommand": ("dir_path",)}

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        if not (isinstance(response, dict) and "llmContent" in response):
            return False
        text = text_of(response["llmContent"])
        text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        report.stdout = _shell_output(text, response.get("returnDisplay"), report) if is_shell else text
        if error := response.get("error"):
            report.error = FAILED
            report.stderr = error.get("message", error) if isinstance(error, dict) else error
        return True

    def speaker(self, fields: Fields, phase: str, home: str, environment: Mapping[str, str]) -> Speaker:
        if not (transcript := text_under(fields, "transcript_path")):
            return Speaker()
        subagent = _subagent(fields, transcript) if phase == BEFORE else None
        return subagent or Speaker(next((row.model for row in rows_naming_a_model(transcript, _Row)), None))

    def objection(self, verdict: str, reason: str, fields: Fields) -> Fields:
        return {"decision": verdict, "reason": reason}

    def sending_back(self, reason: str, fields: Fields) -> Fields:
        return {"decision": "deny", "reason": reason}

    def abstention(self, phase: str | None, warning: str | None) -> Fields | None:
        # With nothing on stdout it would take stderr for the answer.
        return super().abstention(phase, warning) or {}

    def read_by_model(self, response: Any) -> Any:
        return response.get("llmContent", response) if isinstance(response, dict) else response

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        text = without_binary(masked.output)
        if masked.is_shell and (extra := len(text) - _SHELL_CHARACTERS) > 0:
            half = _SHELL_CHARACTERS // 2
            text = f"{text[:half]}\n[... {extra} characters cut here ...]\n{text[-half:]}"
        return {"decision": "deny", "reason": "\n".join([masked.note, ONLY_LOOKS_FAILED, text])}


def _shell_output(text: str, shown: Any, report: ReportedEnding) -> str:
    # A command's own output comes after "Output: ", so it cannot pass for one of these.
    report.later_output_unrecorded = text.startswith(_IN_BACKGROUND)
    report.timed_out = text.startswith("Command was automatically cancelled")
    report.error = INTERRUPTED if text.startswith("Command was cancelled by user") else None
    # The client's own lines follow the output in the same string. What it displays is the output alone.
    lines, output = text.split("\n"), f"Output: {shown}\n"
    output_lines = output.count("\n") if isinstance(shown, str) and (text + "\n").startswith(output) else 0
    while len(lines) > output_lines and lines[-1].startswith(_TRAILERS):
        name, _, value = lines.pop().partition(": ")
        if name == "Exit Code" and report.exit_code is None:
            report.exit_code = as_exit_code(value)
        elif name == "Signal" and value != "(none)":
            report.error = "a signal ended it"
        elif name == "Background PIDs" and value != "(none)":
            report.later_output_unrecorded = True
    report.streams_merged = True
    return "\n".join(lines).removeprefix("Output: ")


def _subagent(fields: Fields, transcript: str) -> Speaker | None:
    """Each has a transcript in a folder named for the session, which lists a call before the call's hook runs."""
    if not (session := text_under(fields, "session_id")):
        return None
    try:
        with os.scandir(os.path.join(os.path.dirname(transcript), os.path.basename(session))) as listed:
            latest = sorted(listed, key=lambda entry: entry.stat().st_mtime)[-_MOST_SUBAGENTS:]
    except (OSError, ValueError):
        return None
    call = fields.get("tool_name"), fields.get("tool_input")
    for entry in reversed(latest):
        row = next(rows_naming_a_model(entry.path, _Row), None)
        if row and any((each.name, each.args) == call and each.status in _WAITING for each in row.tool_calls):
            return Speaker(row.model, entry.name.removesuffix(".jsonl"))
    return None


def settings_layers(user: Surroundings, folders: list[str]) -> list[Layer]:
    overrides = user.environment.get(_SYSTEM_FILE_VARIABLE) or _SYSTEM_FILE
    defaults = (
        user.environment.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{os.path.dirname(overrides)}/system-defaults.json"
    )
    workspace = [f"{folder}/.gemini/settings.json" for folder in folders[-1:]]
    return user.layers(defaults, user.expand("{gemini}/.gemini/settings.json"), *workspace, overrides)


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    layers = settings_layers(user, folders)
    yield Switch(layers, ("hooksConfig", "enabled"), is_false)
    for layer in layers:  # These lists add up.
        yield Switch([layer], ("hooksConfig", "disabled"), lambda value: lists(value, OUR_NAME))


def _managed_switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    for layer in settings_layers(user, folders):
        yield Switch([layer], ("hooksConfig", "disabled"), lambda value: lists(value, _MANAGED_NAME))


def _trusts(user: Surroundings, project: str) -> bool | None:
    """Of the rules that cover the project, the one with the longest path decides."""
    enabled = ("security", "folderTrust", "enabled")
    if (layer := last_to_set(settings_layers(user, []), enabled)) and layer.get(enabled) is False:
        return True
    usual = user.expand("{gemini}/.gemini/trustedFolders.json")
    path = user.environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual
    rules = {folder: level for document in user.layers(path) for folder, level in document.data.items()}
    for folder in sorted(rules, key=len, reverse=True):
        if is_within(project, os.path.dirname(folder) if rules[folder] == "TRUST_PARENT" else folder):
            return bool(rules[folder] != "DO_NOT_TRUST")
    return None


CLIENT = Client(
    name=_Dialect.name,
    title="Gemini CLI",
    program="gemini",
    folders={"gemini": ("GEMINI_CLI_HOME", "~")},
    user_files=("{gemini}/.gemini/settings.json",),
    project_file=".gemini/settings.json",
    url_key="httpUrl",
    expands_bare_variables=True,
    tolerates=("comments",),
    project_lists=(("{gemini}/.gemini/trustedFolders.json", ()), ("{gemini}/.gemini/projects.json", ("projects",))),
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{gemini}/.gemini/settings.json",
        project_file=".gemini/settings.json",
        fields={"name": OUR_NAME, "type": "command", "timeout": HOOK_SECONDS * 1000},
        failure_blocks=True,
        # It drops the hooks of its settings in a folder that is not trusted, and an extension's when it is
        # started with `--extensions`. So they are in both. Of two hooks with one name and command it runs one.
        extension="{gemini}/.gemini/extensions/witseal",
        managed=Managed(
            file=_SYSTEM_FILE,
            fields={"name": _MANAGED_NAME},
            pins={("hooksConfig", "enabled"): True},
            off={("hooksConfig", "enabled"): False},
            switches=_managed_switches,
            moved_by=_SYSTEM_FILE_VARIABLE,
            gaps="in a folder that its user has not trusted, where hooksConfig.disabled lists them, "
            f"or when {_SYSTEM_FILE_VARIABLE} names another file",
        ),
        switches=_switches,
        trusts=_trusts,
    ),
    guarded=Guarded(
        settings="""etc/gemini-cli/** geminicli/settings.json geminicli/system-defaults.json .gemini/extensions/**
            .gemini/hooks/** .gemini/trustedfolders.json .gemini/trusted_hooks.json .gemini/extension_integrity.json
            gemini-cli/settings.json gemini-cli/system-defaults.json""",
        settings_with_tokens=".gemini/settings.json",
        folders=".gemini",
        sign_ins=".gemini/oauth_creds.json .gemini/mcp-oauth-tokens.json",
        settings_by_words={
            ("/.gemini/.env",): ("gemini_cli_home", "gemini_cli_system_", "gemini_cli_trusted_folders_path")
        },
        in_project=(".gemini",),
        of_user=("{gemini}/.gemini/extensions",),
    ),
    running=Running(
        state=("{gemini}/.gemini",),
        hosts=(
            *("generativelanguage.googleapis.com:443", "cloudcode-pa.googleapis.com:443"),
            *("oauth2.googleapis.com:443", "www.googleapis.com:443"),
        ),
        url_variables=("GOOGLE_GEMINI_BASE_URL",),
        itself=r"node (-\S+ )*\S*/gemini(\.js)?( |$)",
        wrapper=r"^shopt -u .*? EXIT\n(?P<line>.*)\n\)\n__code=\$\?\nexit \$__code$",
    ),
    variables=CommandVariables(presence=("GEMINI_CLI",)),
    kept_output=r"/tool[-_]outputs?\b|/background-processes\b",
    transcripts=("{gemini}/.gemini/tmp",),
)
