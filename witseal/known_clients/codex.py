"""Codex."""

import json
import os
import time
from collections.abc import Iterator

from witseal.known_clients.description import (
    HOOK_SECONDS,
    Client,
    CommandVariables,
    Guarded,
    HookStyle,
    Managed,
    Running,
    Surroundings,
    Switch,
    is_false,
    is_true,
    last_to_set,
)
from witseal.known_clients.dialect import (
    COMMON_EVENTS,
    FAILED,
    ONLY_LOOKS_FAILED,
    REFUSED,
    TURN_END,
    Dialect,
    Fields,
    Masked,
    ReportedEnding,
)
from witseal.known_clients.transcript_tail import MAX_TRANSCRIPT_BYTES, tail
from witseal.known_clients.values import as_exit_code, as_seconds, text_under, without_binary

# It writes a tool's namespace straight before its name, as in `collaborationspawn_agent`.
_NAMESPACES = ("collaboration", "multiagentv1", "clock")
# How much of the transcript each try reads, and the pause before it. It is written in the background.
_TRIES = ((2**16, 0.0), (MAX_TRANSCRIPT_BYTES, 0.0), (MAX_TRANSCRIPT_BYTES, 0.05), (MAX_TRANSCRIPT_BYTES, 0.2))
_ITEM_COMPLETED = "item_completed"


class _Dialect(Dialect):
    name, shell_tool = "codex", "Bash"
    events = {**COMMON_EVENTS, "Interrupt": TURN_END, "SubagentStop": TURN_END}
    keys = {"prompt_id": ("turn_id",)}
    tools = {
        "shell": "bash shell execcommand shellcommand localshell",
        "patch": "applypatch",
        "read": "viewimage",
        "notes": """updateplan creategoal getgoal updategoal requestuserinput requestuserinputasync
            sendmessagetouserasync""",
        "status": "listagents listagentmodels waitagent wait sleep currtime listmcpresources listmcpresourcetemplates",
        "subagent": "spawnagent followuptask sendinput sendmessage resumeagent",
        "stop": "interruptagent closeagent",
        "input": "writestdin",
    }
    directory_keys = dict.fromkeys(("shell", "execcommand", "shellcommand", "localshell"), ("workdir",))
    reroutes_patches = True

    def starts_hook_in_origin(self, fields: Fields) -> bool:
        # A payload without a transcript may have been piped in from anywhere.
        return os.path.isfile(text_under(fields, "transcript_path") or "")

    def plain_name(self, tool: str) -> str:
        plain = super().plain_name(tool)
        for namespace in _NAMESPACES:
            plain = plain.removeprefix(namespace)
        return plain

    def folder_keys(self, plain: str) -> tuple[str, ...] | None:
        # It writes the input of its `Bash` itself, so a key there is never one that it ignores.
        return ("workdir",)

    def complete_report(self, fields: Fields, report: ReportedEnding) -> None:
        """It sends the same payload for a command that failed as for one that did not."""
        call_id = text_under(fields, "tool_use_id")
        if not (call_id and (record := _command_record(text_under(fields, "transcript_path"), call_id))):
            return
        report.streams_merged = True
        if isinstance(lasted := record.get("duration"), dict):
            whole, part = as_seconds(lasted.get("secs"), 1), as_seconds(lasted.get("nanos"), 10**9)
            report.seconds = None if whole is None or part is None else whole + part
        code = as_exit_code(record.get("exit_code"))
        if record.get("status") == "declined":
            report.spawn_error = REFUSED
        elif code is not None and code >= 0:  # It writes -1 where there is none.
            report.exit_code = code
        elif record.get("status") == "failed":
            report.error = FAILED

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        # Only a block holds in code mode too. The reason replaces the whole result, with its exit code.
        ending = [] if masked.exit_code is None else [f"Exit code: {masked.exit_code}"]
        lines = [masked.note, ONLY_LOOKS_FAILED, *ending, without_binary(masked.output)]
        return {"decision": "block", "reason": "\n".join(lines)}


def _command_record(transcript: str | None, call_id: str) -> Fields | None:
    """How the command with this id ended. It has `status` and `exit_code`."""
    end, quoted_id = b"", json.dumps(call_id).encode()
    for size, pause in _TRIES:
        if pause and _ITEM_COMPLETED.encode() not in end:
            break  # This release writes no such records, so there is nothing to wait for.
        time.sleep(pause)
        end = tail(transcript, size)
        for line in reversed([line for line in end.split(b"\n") if quoted_id in line]):
            try:
                record = json.loads(line)["payload"]
                item: Fields = record["item"]
                if (record["type"], item["type"], item["id"]) == (_ITEM_COMPLETED, "CommandExecution", call_id):
                    return item
            except (ValueError, LookupError, TypeError, RecursionError):
                continue  # Another kind of row, or one that is cut or still being written.
    return None


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    in_project = [f"{folder}/.codex/config.toml" for folder in folders]
    paths = ["/etc/codex/config.toml", user.expand("{codex}/config.toml"), *in_project]
    required = user.layers("/etc/codex/requirements.toml")
    layers = [*user.layers(*paths, "/etc/codex/managed_config.toml"), *required]
    name = "hooks" if last_to_set(layers, ("features", "hooks")) else "codex_hooks"  # Its earlier name still counts.
    yield Switch(layers, ("features", name), is_false)
    yield Switch(required, ("allow_managed_hooks_only",), is_true)


def _trusts(user: Surroundings, project: str) -> bool | None:
    for config in user.layers(user.expand("{codex}/config.toml")):
        if level := config.get(("projects", project, "trust_level")):
            return bool(level == "trusted")
    return None


CLIENT = Client(
    name=_Dialect.name,
    title="Codex",
    program="codex",
    folders={"codex": ("CODEX_HOME", "~/.codex")},
    user_files=("{codex}/config.toml",),
    project_file=".codex/config.toml",
    servers_key="mcp_servers",
    headers_key="http_headers",
    expands_variables=False,
    server_fields={"startup_timeout_sec": 30, "tool_timeout_sec": 3600},  # Its own limit cuts a build at 60 s.
    project_lists=(("{codex}/config.toml", ("projects",)),),
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{codex}/hooks.json",
        project_file=".codex/hooks.json",
        fields={"type": "command", "timeout": HOOK_SECONDS},
        # The most that it allows.
        fields_at={event: {"type": "command", "timeout": 3} for event in ("SessionEnd", "Interrupt")},
        needs_trust=True,
        managed=Managed(
            file="/etc/codex/requirements.toml",
            pins={("features", "hooks"): True},
            off={("features", "hooks"): False, ("features", "codex_hooks"): False},
        ),
        switches=_switches,
        trusts=_trusts,
    ),
    guarded=Guarded(
        settings=""".codex/hooks.json .codex/hooks/** .codex/plugins/** .codex/managed_config.toml
            .codex/requirements.toml etc/codex/** .agents/plugins/marketplace.json""",
        settings_with_tokens=".codex/config.toml",
        folders=".codex",
        sign_ins=".codex/auth.json .codex/.credentials.json",
        settings_by_ending=".codex/*.config.toml",
        settings_by_words={("/.codex/.env",): ("codex_home",)},
        in_project=(".codex",),
        of_user=("{codex}/config.toml",),
    ),
    running=Running(
        state=("{codex}",),
        hosts=("api.openai.com:443", "chatgpt.com:443", "auth.openai.com:443"),
        url_variables=("OPENAI_BASE_URL",),
        unneeded_hosts=("github.com:443", "api.github.com:443"),  # For its list of plugins.
        itself=r"node \S*/codex(\.js)?( |$)|codex(-code-mode-host|-linux-sandbox)?( |$)",
        chores=r"\w*sh -l?c (if \[\[? -[nz] .{,400}'# Snapshot file'|set -e; \. .[^;\n]*/shell_snapshots/[\w.-]+.$)|git .*https://github\.com/openai/plugins\.git",
        wrapper=r"^__CODEX_SNAPSHOT.*?\nexec '[^'\n]+' -c (?P<quoted>.*)$",
        brings_bwrap=True,
    ),
    variables=CommandVariables(session=("CODEX_SESSION_ID", "CODEX_THREAD_ID"), call=("CODEX_TOOL_CALL_ID",)),
    transcripts=("{codex}/sessions", "{codex}/archived_sessions"),
)
