"""Qwen Code. It has Claude Code's events and answers, and tools that come from Gemini CLI."""

import re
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
    Running,
    Surroundings,
    Switch,
    is_true,
    system_folder,
)
from witseal.known_clients.dialect import (
    COMMON_EVENTS,
    FAILURE,
    ONLY_LOOKS_FAILED,
    TURN_END,
    Dialect,
    Fields,
    Masked,
    ReportedEnding,
    Speaker,
)
from witseal.known_clients.transcript_tail import rows_naming_a_model
from witseal.known_clients.values import as_exit_code, text_of, text_under, without_binary

_OPENING = re.compile(r"\nDirectory: [^\n]*\nOutput: ")
_ENDING = re.compile(r"\nExit Code: (\S+)\nSignal: (\S+)\nProcess Group PGID: ")
_OFF_VARIABLES = ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")  # What --bare and --safe-mode set.


def unwrapped(tool: Any, given: Any) -> tuple[Any, Any]:
    """The model calls a tool that it had to search for through `tool_call`."""
    if tool == "tool_call" and isinstance(given, dict) and isinstance(given.get("name"), str):
        return given["name"], given.get("arguments")
    return tool, given


class _Dialect(Dialect):
    name, shell_tool = "qwen", "run_shell_command"
    events = {**COMMON_EVENTS, "PostToolUseFailure": FAILURE, "StopFailure": TURN_END, "SubagentStop": TURN_END}
    keys = {"tool_use_id": ("tool_call_id", "tool_use_id")}  # The first is the one in its transcript.
    tools = {
        "shell": "runshellcommand monitor",
        "overwrite": "writefile",
        "edit": "edit notebookedit",
        "read": "readfile zoomimage displayimage",
        "search": "grepsearch lsp",
        "list": "glob listdirectory",
        "notes": """todowrite enterplanmode exitplanmode askuserquestion taskcreate taskupdate tasklist
            structuredoutput reportfindings getgoal updategoal proposegoal""",
        "status": "toolsearch listagents cronlist",
        "skill": "skill",
        "subagent": "agent sendmessage",
        "stop": "taskstop",
        "wake": "loopwakeup",
        "workflow": "workflow",
        "schedule": "croncreate crondelete",
        "memory": "savememory",
        "worktree": "enterworktree exitworktree",
        "fetch": "webfetch",
        "web": "websearch",
    }
    shares_tool_names = False
    directory_keys = dict.fromkeys(("runshellcommand", "monitor"), ("directory",))

    def translate(self, fields: Fields) -> Fields:
        if fields.get("hook_event_name") == "UserPromptSubmit" and not fields.get("prompt"):
            return {**fields, "hook_event_name": "ToolResults"}  # It reports each return to the model as a prompt.
        if "tool_name" in fields:
            fields["tool_name"], fields["tool_input"] = unwrapped(fields["tool_name"], fields.get("tool_input"))
        return fields

    def is_continuation(self, fields: Fields) -> bool:
        return "submitted_prompt" not in fields

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        if not (isinstance(response, dict) and "llmContent" in response):
            return False
        text = text_of(response["llmContent"])
        if not (is_shell and self.read_failed_command(text, report)):
            report.stdout, report.later_output_unrecorded = text, is_shell  # A command went to the background.
        return True

    def read_failed_command(self, told: str, report: ReportedEnding) -> bool:
        """The client's own lines follow the output, so only the last such lines count."""
        opening, endings = _OPENING.search(told), list(_ENDING.finditer(told))
        if not (opening and endings):
            return False
        output = told[opening.end() : endings[-1].start()].removesuffix("\nError: (none)")
        report.stdout, report.streams_merged = "" if output == "(empty)" else output, True
        report.exit_code = as_exit_code(endings[-1][1])
        report.error = None if endings[-1][2] == "(none)" else "a signal ended it"
        return True

    def speaker(self, fields: Fields, phase: str, home: str, environment: Mapping[str, str]) -> Speaker:
        if "agent_id" in fields or not (transcript := text_under(fields, "transcript_path")):
            return Speaker()
        return Speaker(next((row.model for row in rows_naming_a_model(transcript, _Row)), None))

    def honours_ask(self, fields: Fields) -> bool:
        return fields.get("permission_mode") in ("default", "plan", "auto_edit")

    def read_by_model(self, response: Any) -> Any:
        return response.get("llmContent", response) if isinstance(response, dict) else response

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        # After a call this does not end the turn: the reason takes the place of the result.
        reason = "\n".join([masked.note, ONLY_LOOKS_FAILED, without_binary(masked.output)])
        return {"continue": False, "stopReason": reason}


class _Row(msgspec.Struct):
    model: str


def _layers(user: Surroundings, folders: list[str]) -> list[Layer]:
    system = system_folder("qwen-code", "QwenCode")
    overrides = user.environment.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or f"{system}/settings.json"
    defaults = user.environment.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or f"{system}/system-defaults.json"
    workspace = [f"{folder}/.qwen/settings.json" for folder in folders[-1:]]
    return user.layers(defaults, user.expand("{qwen}/settings.json"), *workspace, overrides)


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    yield Switch(_layers(user, folders), ("disableAllHooks",), is_true)


CLIENT = Client(
    name=_Dialect.name,
    title="Qwen Code",
    program="qwen",
    folders={"qwen": ("QWEN_HOME", "~/.qwen"), "qwen_runtime": ("QWEN_RUNTIME_DIR", "{qwen}")},
    user_files=("{qwen}/settings.json",),
    project_file=".qwen/settings.json",
    url_key="httpUrl",
    expands_bare_variables=True,
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{qwen}/settings.json",
        project_file=".qwen/settings.json",
        # Older releases count milliseconds, and so do newer ones from 1,000 up.
        fields={"name": OUR_NAME, "type": "command", "timeout": HOOK_SECONDS * 1000},
        failure_blocks=True,
        switches=_switches,
        off_variables=_OFF_VARIABLES,
    ),
    guarded=Guarded(
        settings=""".qwen/extensions/** .qwen/hooks/** .qwen/trustedfolders.json etc/qwen-code/**
            qwencode/settings.json qwencode/system-defaults.json""",
        settings_with_tokens=".qwen/settings.json",
        folders=".qwen",
        sign_ins=".qwen/oauth_creds.json .qwen/mcp-oauth-tokens.json",
        settings_by_words={("/.qwen/.env",): ("qwen_home", "qwen_code_system_", *map(str.lower, _OFF_VARIABLES))},
        in_project=(".qwen",),
        open_in_project=(".qwen/worktrees",),
    ),
    running=Running(
        state=("{qwen}", "{qwen_runtime}"),
        hosts=("*.dashscope.aliyuncs.com:443", "dashscope.aliyuncs.com:443", "dashscope-intl.aliyuncs.com:443"),
        url_variables=("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"),
        itself=r"node (-\S+ )*\S*/(qwen|qwen-code/cli(-entry)?\.js)( |$)",
        chores=r"sh -c (command -v \w+|ps -o ppid=,command= -p \d+)$|systemd-inhibit --what=sleep .* sleep infinity$",
    ),
    variables=CommandVariables(session=("QWEN_CODE_SESSION_ID",)),
    kept_output=r"\.qwen/(?:tmp|projects)/\S{0,512}\.output\b",
    transcripts=("{qwen_runtime}/projects",),
)
