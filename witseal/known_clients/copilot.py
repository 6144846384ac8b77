"""Copilot CLI. It sends keys in camel case to its own hooks, and in snake case to those of Claude Code's style."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from witseal.known_clients.description import (
    HOOK_SECONDS,
    STDIO,
    Client,
    CommandVariables,
    Guarded,
    HookStyle,
    Managed,
    Running,
    Surroundings,
    Switch,
    is_true,
    is_within,
)
from witseal.known_clients.dialect import (
    AFTER,
    BEFORE,
    FAILED,
    FAILURE,
    IGNORED,
    PROMPT,
    REFUSED,
    SESSION_END,
    TURN_END,
    Dialect,
    Fields,
    Masked,
    ReportedEnding,
    Speaker,
)
from witseal.known_clients.transcript_tail import MAX_TRANSCRIPT_BYTES, rows_naming_a_model, tail
from witseal.known_clients.values import as_exit_code, text_of, text_under

# It gives these tools Claude Code's names in a hook of that style, and one call may reach us in both styles.
_SAME_TOOLS = {"task": "agent", "askuser": "askuserquestion", "updatetodo": "todowrite"}
_TEXT_KEYS = ("textResultForLlm", "text_result_for_llm")
_REPLY_WAIT_SECONDS = 1.0


class _Data(msgspec.Struct, rename="camel"):
    model: str | None = None
    new_model: str | None = None
    selected_model: str | None = None


class _Row(msgspec.Struct, rename="camel"):
    data: _Data
    agent_id: str | None = None


class _MessageData(msgspec.Struct, rename="camel"):
    content: str | None = None
    tool_requests: list[object] | None = None


class _Message(msgspec.Struct, rename="camel"):
    type: str
    data: _MessageData
    agent_id: str | None = None


class _Dialect(Dialect):
    name, shell_tool = "copilot", "bash"
    events = {
        **{"preToolUse": BEFORE, "postToolUse": AFTER, "postToolUseFailure": FAILURE, "sessionEnd": SESSION_END},
        **{"userPromptSubmitted": PROMPT, "agentStop": TURN_END},
    }
    keys = {
        "hook_event_name": ("hook_event_name", "hookEventName"),
        # It gives a subagent a session of its own, where its work could not back up the parent's reply.
        "session_id": ("parentAgentId", "parent_agent_id", "session_id", "sessionId"),
        "agent_id": ("agent_id", "agentId"),
        "tool_name": ("tool_name", "toolName"),
        "tool_input": ("tool_input", "toolArgs"),
        "tool_use_id": ("tool_use_id", "toolCallId"),
        "tool_response": ("tool_response", "toolResult", "tool_result"),
        "transcript_path": ("transcript_path", "transcriptPath"),
    }
    tools = {
        "shell": "bash powershell",
        "overwrite": "create",
        "edit": "edit strreplace strreplaceeditor",
        "patch": "applypatch",
        "read": "view",
        "search": "grep rg",
        "list": "glob",
        "notes": "updatetodo contextboard reportintent taskcomplete askuser",
        "status": "readbash listbash readpowershell listpowershell readagent listagents fetchcopilotclidocumentation",
        "skill": "skill",
        "subagent": "task writeagent",
        "stop": "stopbash stoppowershell",
        "history": "sessionstoresql",
        "memory": "storememory",
        "fetch": "webfetch",
        "web": "websearch lexicalcodesearch semanticcodesearch",
        "input": "writebash writepowershell",
    }
    mcp_names = (*Dialect.mcp_names, ("", "-"))
    shows_warnings = False

    def has_sent(self, fields: Fields, registered_for: str) -> bool:
        return registered_for in ("claude-code", "vscode") and "timestamp" in fields and "permission_mode" not in fields

    def phase_of_unnamed(self, fields: Fields) -> str | None:
        if "toolName" in fields or "tool_name" in fields:
            if any(key in fields for key in self.keys["tool_response"]):
                return AFTER
            return FAILURE if "error" in fields else BEFORE
        if "stopReason" in fields or "transcriptPath" in fields:
            return IGNORED if "agentName" in fields or "trigger" in fields else TURN_END
        if "reason" in fields:
            return SESSION_END
        if "prompt" in fields and "transformedPrompt" not in fields:
            return PROMPT
        return IGNORED if any(key in fields for key in ("prompt", "source", "error")) else None

    def sample_before(self, cwd: str) -> Fields:
        return {"sessionId": "sample", "cwd": cwd, "toolName": self.shell_tool, "toolArgs": '{"command":"true"}'}

    def plain_name(self, tool: str) -> str:
        plain = super().plain_name(tool)
        return _SAME_TOOLS.get(plain, plain)

    def kind_of_call(self, plain: str, given: Any) -> str | None:
        # Its `sql` is a scratch database of the session, and refuses to open any other file.
        return "notes" if plain == "sql" else None

    def is_powershell(self, fields: Fields, line: str) -> bool:
        """In a hook of Claude Code's style it calls that tool `Bash`. PowerShell names commands as `Remove-Item`."""
        if fields.get("tool_name") != "Bash":
            return False
        commands = (command.split() for command in line.replace("|", ";").replace("&", ";").split(";"))
        names = (words[0].partition("-") for words in commands if words)
        return any(
            verb.istitle() and verb.isalpha() and noun[:1].isupper() and noun.isalpha() for verb, _, noun in names
        )

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        if not isinstance(response, dict):
            return False
        if not (("resultType" in response and "content" not in response) or "result_type" in response):
            return False
        ending = response.get("resultType", response.get("result_type"))
        text = text_of(response.get(_TEXT_KEYS[0], response.get(_TEXT_KEYS[1])))
        report.spawn_error = REFUSED if ending in ("denied", "rejected") else None
        report.error = None if ending == "success" or report.spawn_error else FAILED
        if is_shell:
            # The last line is the client's own, and has no code while the command still runs.
            output, _, trailer = text.rpartition("\n")
            if trailer.startswith("<shellId: ") and trailer.endswith(">"):
                report.exit_code = as_exit_code(trailer[:-1].partition(" completed with exit code ")[2])
            text = text if report.exit_code is None else output
            report.streams_merged = True
        report.stdout = text
        return True

    def speaker(self, fields: Fields, phase: str, home: str, environment: Mapping[str, str]) -> Speaker:
        session, subagent, transcript = (
            text_under(fields, *self.keys[key]) for key in ("session_id", "agent_id", "transcript_path")
        )
        folder = environment.get("COPILOT_HOME") or os.path.join(home, ".copilot")
        usual = os.path.join(folder, "session-state", os.path.basename(session or ""), "events.jsonl")
        for row in rows_naming_a_model(transcript or usual, _Row):
            model = row.data.model or row.data.new_model or row.data.selected_model
            if model and row.agent_id == subagent:
                return Speaker(model)
        return Speaker()

    def final_reply(self, transcript: str | None, subagent: str | None) -> str | None:
        return reply_in(transcript, subagent)

    def honours_ask(self, fields: Fields) -> bool:
        return True

    def objection(self, verdict: str, reason: str, fields: Fields) -> Fields:
        flat = {"permissionDecision": verdict, "permissionDecisionReason": reason}
        # A release of VS Code that we take for this client reads Claude Code's answer.
        return flat if "toolName" in fields else {**flat, **super().objection(verdict, reason, fields)}

    def sending_back(self, reason: str, fields: Fields) -> Fields:
        flat = super().sending_back(reason, fields)
        # VS Code reads the answer to `Stop` from inside this key, and the answer to `SubagentStop` from beside it.
        event = text_under(fields, *self.keys["hook_event_name"])
        return {**flat, "hookSpecificOutput": {"hookEventName": event, **flat}} if event == "Stop" else flat

    def abstention(self, phase: str | None, warning: str | None) -> Fields | None:
        return None

    def read_by_model(self, response: Any) -> Any:
        keys = _TEXT_KEYS if isinstance(response, dict) else ()
        return next((response[key] for key in keys if key in response), response)

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        # VS Code, which sends `tool_response`, has no such answer.
        if not isinstance(response := fields.get("toolResult", fields.get("tool_result")), dict):
            return None
        how = response.get("resultType", response.get("result_type", "success"))
        return {"modifiedResult": {"resultType": how, "textResultForLlm": f"{text_of(masked.output)}\n{masked.note}"}}


def reply_in(transcript: str | None, subagent: str | None) -> str | None:
    """The reply that ends a turn. The transcript is written in the background, so this waits for that."""
    deadline = time.monotonic() + _REPLY_WAIT_SECONDS
    while transcript and time.monotonic() < deadline:
        last = _last_message(transcript, subagent)
        if last and last.type == "assistant.message" and not last.data.tool_requests:
            return last.data.content
        time.sleep(0.01)
    return None


def _last_message(transcript: str, subagent: str | None) -> _Message | None:
    for line in reversed(tail(transcript, MAX_TRANSCRIPT_BYTES).split(b"\n")):
        with suppress(ValueError, RecursionError):  # Another kind of row, or one that is cut or still being written.
            row = msgspec.convert(json.loads(line), _Message)
            if row.type in ("user.message", "assistant.message") and row.agent_id == subagent:
                return row
    return None


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    """The key has no effect in the user's settings. In a hook file it holds for that file's hooks."""
    disable_all = ("disableAllHooks",)
    yield Switch(user.layers(user.expand("{copilot}/hooks/witseal.json")), disable_all, is_true)
    for root in folders[:1]:
        yield Switch(user.layers(f"{root}/.github/hooks/witseal.json"), disable_all, is_true)
        paths = [
            f"{root}/{each}/settings{end}.json" for each in (".claude", ".github/copilot") for end in ("", ".local")
        ]
        yield Switch(user.layers(*paths), disable_all, is_true)


def _trusts(user: Surroundings, project: str) -> bool | None:
    listed = (config.get(("trustedFolders",)) for config in user.layers(user.expand("{copilot}/config.json")))
    folders = (str(folder) for each in listed if isinstance(each, list) for folder in each)
    return any(is_within(project, folder) for folder in folders) or None


CLIENT = Client(
    name=_Dialect.name,
    title="Copilot CLI",
    program="copilot",
    folders={"copilot": ("COPILOT_HOME", "~/.copilot")},
    user_files=("{copilot}/mcp-config.json",),
    project_file=".mcp.json",
    server_fields={**STDIO, "tools": ["*"]},
    url_type="http",
    project_lists=(("{copilot}/config.json", ("trustedFolders",)),),
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{copilot}/hooks/witseal.json",
        project_file=".github/hooks/witseal.json",
        fields={"type": "command", "timeoutSec": HOOK_SECONDS},
        command_key="bash",
        grouped=False,
        preamble={"version": 1},
        failure_blocks=True,
        managed=Managed(file="/etc/github-copilot/policy.d/witseal.json"),
        switches=_switches,
        trusts=_trusts,
    ),
    runs_hooks_of=("vscode",),
    runs_project_hooks_of=("claude-code",),
    guarded=Guarded(
        settings=""".copilot/settings.json .copilot/hooks/** .copilot/installed-plugins/** .copilot/extensions/**
            .github/hooks/** .github/copilot/settings.json .github/copilot/settings.local.json .github/extensions/**
            github-copilot/policy.d/**""",
        settings_with_tokens=".copilot/mcp-config.json .copilot/config.json .github/mcp.json",
        folders=".copilot .github .github/copilot",
        sign_ins=".config/github-copilot/** .copilot/mcp-oauth-config/**",
        in_project=(".github/hooks", ".github/copilot"),
        of_user=("{copilot}/hooks",),
    ),
    running=Running(
        state=("{copilot}", "{home}/.cache/copilot"),
        hosts=("*.githubcopilot.com:443", "api.github.com:443"),
        url_variables=("COPILOT_PROVIDER_BASE_URL",),
        itself=r"node (-\S+ )*\S*/(copilot|npm-loader\.js)( |$)|copilot( |$)",
        chores=r"\w*sh -l -c printf %s '__copilot_login_env_snapshot",
    ),
    # It gives a subagent's commands a session that no hook is told of.
    variables=CommandVariables(session=("COPILOT_AGENT_SESSION_ID",), presence=("COPILOT_CLI",)),
    kept_output=r"copilot-(?:tool-output|detached)",
    transcripts=("{copilot}/session-state",),
)
