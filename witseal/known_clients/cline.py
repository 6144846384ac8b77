"""Cline. Its hooks are scripts that are named for their events. The CLI and the extension send different forms."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from witseal.known_clients.description import Client, Guarded, HookStyle, Running
from witseal.known_clients.dialect import (
    AFTER,
    BEFORE,
    DENY,
    FAILED,
    PASS,
    PROMPT,
    SESSION_END,
    TURN_END,
    Dialect,
    Fields,
    ReportedEnding,
)
from witseal.known_clients.transcript_tail import tail
from witseal.known_clients.values import as_exit_code, text_at, text_of, text_under, unpacked

# The CLI's names for the events.
_EVENTS = {"tool_call": "PreToolUse", "tool_result": "PostToolUse", "prompt_submit": "UserPromptSubmit"}
_EVENTS |= {"agent_end": "TaskComplete", "agent_abort": "TaskCancel", "agent_error": "TaskError"}
_EVENTS |= {"session_shutdown": "SessionShutdown"}
_CAUSES = {"TaskCancel": "aborted", "TaskError": "error"}
_EXIT_CODE = re.compile(r"Command exited with code (-?\d+)")
_TYPED = re.compile(r"<user_(input|command)\b[^>]*>(.*)</user_\1>", re.DOTALL)
REFUSAL_ENDING = "NOT a tool or system failure. Clarify with user before proceeding."
_MAX_MESSAGES_BYTES = 2**26


def typed_text(text: str) -> str | None:
    """What the person typed, if a message of the user is theirs."""
    return found[2] if (found := _TYPED.match(text)) else None


def single_calls(tool: Any, given: Any, output: Any = None) -> list[tuple[Any, Any]]:
    """The input and output of each call. The commands of one `run_commands` run apart, so each is a call."""
    if tool == "read_files":
        return [({"paths": _files_in(given)}, output)]
    if tool != "run_commands":
        return [(given, output)]
    commands = given.get("commands", given) if isinstance(given, dict) else given
    commands = commands if isinstance(commands, list) and commands else [commands]
    outputs = output if isinstance(output, list) and len(output) == len(commands) else [output] * len(commands)
    return list(zip(map(_command, commands), outputs, strict=True))


def _command(given: Any) -> Any:
    if isinstance(given, dict) and isinstance(given.get("args"), list):
        return {"command": [given.get("command"), *given["args"]]}
    return {"command": given} if isinstance(given, str) else given


def _files_in(given: Any) -> list[Any]:
    if isinstance(given, dict):
        given = [given.get(key) for key in ("files", "paths", "file_paths", "path", "file_path", "filePath")]
    if isinstance(given, list):
        return [path for each in given for path in _files_in(each)]
    return [given] if isinstance(given, str) else []


class _Dialect(Dialect):
    name, shell_tool = "cline", "execute_command"
    events = {
        **{"PreToolUse": BEFORE, "PostToolUse": AFTER, "UserPromptSubmit": PROMPT, "SessionShutdown": SESSION_END},
        **{"TaskComplete": TURN_END, "TaskCancel": TURN_END, "TaskError": TURN_END},
    }
    tools = {
        "shell": "runcommands executecommand",
        "overwrite": "writetofile",
        "edit": "editor replaceinfile",
        "patch": "applypatch",
        "read": "readfiles readfile",
        "search": "searchcodebase searchfiles listcodedefinitionnames",
        "list": "listfiles",
        "notes": """askquestion submitandexit askfollowupquestion attemptcompletion planmoderespond actmoderespond
            focuschain""",
        "skill": "skills useskill",
        "subagent": "spawnagent",
        "fetch": "fetchwebcontent webfetch",
        "web": "websearch",
    }
    shares_tool_names = False
    misses_events = True
    input_keys = {"file_pattern": "glob"}
    mcp_names = (("", "__"),)
    shows_warnings = False
    can_send_back = False

    def translate(self, fields: Fields) -> Fields:
        named = text_under(fields, "hookName") or ""
        event = _EVENTS.get(named, named)
        prompt = text_at(fields, "userPromptSubmit", "prompt")
        if prompt and prompt.startswith("[SYSTEM]"):
            event = "Reminder"
        common = {
            "hook_event_name": event,
            "session_id": text_at(fields, "sessionContext", "rootSessionId") or fields.get("taskId"),
            "agent_id": fields.get("agent_id") if fields.get("parent_agent_id") else None,
            "workspace_roots": fields.get("workspaceRoots"),
            "timestamp": fields.get("timestamp"),
            "model": text_at(fields, "model", "slug"),
            "prompt": prompt and (typed_text(prompt) or prompt),
            "status": _CAUSES.get(event),
            "last_assistant_message": text_at(fields, "turn", "outputText")
            or text_at(fields, "taskComplete", "taskMetadata", "result"),
        }
        return common | _call_in(fields)

    def split(self, fields: Fields) -> list[Fields] | None:
        if (tool := fields.get("tool_name")) not in ("run_commands", "read_files"):
            return None
        calls = single_calls(tool, fields["tool_input"], fields.get("tool_response"))
        call_id = fields.get("tool_use_id")
        return [
            {**fields, "tool_input": given, "tool_response": output, "tool_use_id": numbered(call_id, position)}
            for position, (given, output) in enumerate(calls)
        ]

    def sample_before(self, cwd: str) -> Fields:
        call = {"toolName": self.shell_tool, "parameters": {"command": "true"}}
        return {"hookName": "PreToolUse", "taskId": "sample", "workspaceRoots": [cwd], "preToolUse": call}

    def missed_prompt(self, fields: Fields, home: str, environment: Mapping[str, str]) -> str | None:
        """The CLI reports no prompt that starts a turn."""
        data = environment.get("CLINE_DATA_DIR") or f"{environment.get('CLINE_DIR') or f'{home}/.cline'}/data"
        session = os.path.basename(text_under(fields, "session_id") or "")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            kept = json.loads(tail(f"{data}/sessions/{session}/{session}.messages.json", _MAX_MESSAGES_BYTES))
            of_user = (each["content"] for each in reversed(kept["messages"]) if each["role"] == "user")
            texts = (text_at(block, "text") or "" for content in of_user for block in content)
            return next(filter(None, map(typed_text, texts)), None)
        return None

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        results = response if isinstance(response, list) else [response]
        if not (results and all(isinstance(each, dict) and "query" in each for each in results)):
            return False
        report.stdout = "\n".join(text_of(each.get("result")) for each in results)
        failures = [text_of(each.get("error")) for each in results if each.get("success") is not True]
        if is_shell and (not failures or (ending := _EXIT_CODE.fullmatch(failures[0]))):
            report.exit_code, report.streams_merged = as_exit_code(ending[1]) if failures and ending else 0, True
            report.stdout = report.stdout.removeprefix(f"[{failures[0]}]\n") if failures else report.stdout
        elif failures:
            report.error, report.stderr = FAILED, "\n".join(failures)
        return True

    def objection(self, verdict: str, reason: str, fields: Fields) -> Fields:
        return {"cancel": True, "errorMessage": reason}

    def abstention(self, phase: str | None, warning: str | None) -> Fields | None:
        return {"cancel": False}

    def verdict(self, stdout: bytes) -> str:
        super().verdict(stdout)
        return DENY if json.loads(stdout or b"{}").get("cancel") else PASS


def numbered(call_id: Any, position: int) -> Any:
    return f"{call_id}#{position + 1}" if call_id and position else call_id


def _call_in(fields: Fields) -> Fields:
    """The CLI gives a call's id and its input as it is. The extension gives each parameter as text."""
    if isinstance(call := fields.get("tool_call") or fields.get("tool_result"), dict):
        found = {"tool_name": call.get("name"), "tool_input": call.get("input"), "tool_use_id": call.get("id")}
        output, has_failed, lasted = call.get("output"), bool(call.get("error")), call.get("durationMs")
    elif isinstance(call := fields.get("preToolUse") or fields.get("postToolUse"), dict):
        tool, given = call.get("toolName"), call.get("parameters")
        if tool == "use_mcp_tool" and isinstance(given, dict):
            tool, given = f"{given.get('server_name')}__{given.get('tool_name')}", unpacked(given.get("arguments"))
        found = {"tool_name": tool, "tool_input": given}
        output, has_failed, lasted = call.get("result"), call.get("success") is False, call.get("executionTimeMs")
    else:
        return {}
    if has_failed:
        error = text_at(output, "error") or text_of(output)
        how = "permission_denied" if error.endswith(REFUSAL_ENDING) else None
        return {**found, "hook_event_name": "PostToolUseFailure", "error": error, "failure_type": how}
    return {**found, "tool_response": output, "duration_ms": lasted}


CLIENT = Client(
    name=_Dialect.name,
    title="Cline",
    program="cline",
    folders={"cline": ("CLINE_DIR", "~/.cline"), "cline_data": ("CLINE_DATA_DIR", "{cline}/data")},
    user_files=(
        "{cline_data}/settings/cline_mcp_settings.json",
        "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ),
    project_file=None,
    server_fields={"timeout": 3600},  # Its own limits are 10 seconds to start and 60 for a call.
    url_type="streamableHttp",
    expands_variables=False,
    dialect=_Dialect(),
    hooks=HookStyle(user_file="{home}/Documents/Cline/Hooks", project_file=".clinerules/hooks", script_per_event=True),
    guarded=Guarded(
        settings="""cline/hooks/** .clinerules/hooks/** .cline/hooks/** .cline/plugins/** cline/plugins/**
            .cline/data/settings/global-settings.json""",
        settings_with_tokens="cline_mcp_settings.json",
        folders=".cline .clinerules documents/cline",
        sign_ins=".cline/data/settings/providers.json .cline/data/secrets.json",
        in_project=(".clinerules/hooks", ".cline"),
        of_user=("{home}/Documents/Cline/Hooks", "{cline}/hooks", "{cline}/plugins"),
    ),
    running=Running(
        state=("{cline}", "{cline_data}"),
        hosts=("api.cline.bot:443",),
        url_variables=(),
        itself=r"node \S*/cline( |$)|\.?cline( |$)",
        chores=r"\w*sh \S*/(Cline/Hooks|\.clinerules/hooks)/\w+$|git -C \S+ stash create cline checkpoint "
        r"|sh -c \( cat /var/lib/dbus/machine-id /etc/machine-id 2> /dev/null \|\| hostname \) \| head -n 1 \|\| :$",
    ),
    transcripts=("{cline_data}/sessions",),
)
