"""Factory's Droid. It has Claude Code's events and answers, but tells much only to its transcript."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from witseal.known_clients.description import (
    HOOK_SECONDS,
    STDIO,
    Client,
    Guarded,
    HookStyle,
    Running,
    Surroundings,
    Switch,
    is_true,
)
from witseal.known_clients.dialect import COMMON_EVENTS, Dialect, Fields, ReportedEnding, Speaker
from witseal.known_clients.transcript_tail import MAX_TRANSCRIPT_BYTES, tail
from witseal.known_clients.values import as_exit_code, text_of, text_under

_ENDING = re.compile(r"\[Process exited with code (-?\d+)\]\s*$")
_FAILURE_OPENING = re.compile(r"^Error: Command failed \(exit code: -?\d+\)\n")
# As it starts, it counts the system's certificates and looks at the project.
_CHORES = (
    r'sh -c (grep -c "BEGIN CERTIFICATE" "[\w/.-]+" 2>/dev/null \|\| echo 0'
    r'|find "[\w/.-]+" -maxdepth 1 -type f \\\( -name "\*\.crt" -o -name "\*\.pem" \\\) 2>/dev/null \| wc -l'
    r"|ls|git (status --short --branch|log --oneline -5|(symbolic-ref|show-ref --verify --quiet) [\w/]+))$"
)
_TAIL_BYTES = (2**16, MAX_TRANSCRIPT_BYTES)


class Block(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Any = None


class Message(msgspec.Struct, rename="camel"):
    role: str
    content: list[Block] | str = []
    visibility: str | None = None  # `llm_only` for the client's own context, `user_only` for a hook's run.
    model_id: str | None = None
    hook_event_name: str | None = None
    hook_status: str | None = None
    hook_tool_call_id: str | None = None

    def blocks(self, kind: str) -> list[Block]:
        listed = [Block("text", self.content)] if isinstance(self.content, str) else self.content
        return [block for block in listed if block.type == kind]

    @property
    def text(self) -> str:
        """What a person or the model wrote."""
        texts = (block.text for block in self.blocks("text") if self.visibility is None)
        return "\n".join(text for text in texts if not text.startswith("<system-reminder>"))


class Row(msgspec.Struct):
    message: Message
    id: str = ""
    timestamp: str = ""


class _Dialect(Dialect):
    name, shell_tool = "droid", "Execute"
    events = COMMON_EVENTS
    tools = {
        "shell": "execute",
        "overwrite": "create",
        "edit": "edit multiedit",
        "patch": "applypatch",
        "read": "read",
        "search": "grep",
        "list": "ls glob",
        "notes": "todowrite askuser exitspecmode",
        "status": "taskoutput toolsearch",
        "skill": "skill",
        "subagent": "task",
        "stop": "taskstop",
        "fetch": "fetchurl",
        "web": "websearch",
    }
    shares_tool_names = False
    misses_events = True
    input_keys = {"directory_path": "dir_path", "folder": "target_directory", "glob_pattern": "glob"}
    mcp_names = (("mcp__", "__"), ("", "___"))
    model_reads_writes = False

    def missed_prompt(self, fields: Fields, home: str, environment: Mapping[str, str]) -> str | None:
        """`droid exec` reports no prompt."""
        messages = (row.message for row in _latest_rows(text_under(fields, "transcript_path")))
        return next((each.text for each in messages if each.role == "user" and each.text), None)

    def missed_failures(self, fields: Fields) -> list[Fields]:
        """It reports no call that failed. Those count that no hook for a later call or for the turn's end has seen."""
        failed: dict[str, tuple[str, str]] = {}  # The text and the time, by the call's id.
        begun = set()
        for row in _latest_rows(text_under(fields, "transcript_path")):
            message = row.message
            if not failed and (message.hook_event_name in ("PreToolUse", "Stop") or _is_prompt(message)):
                break
            if (message.hook_event_name, message.hook_status) == ("PreToolUse", "completed"):
                begun.add(message.hook_tool_call_id)
            for result in (each for each in message.blocks("tool_result") if each.is_error):
                failed[result.tool_use_id] = text_of(result.content), row.timestamp
            if failed and (calls := message.blocks("tool_use")):
                ended = [(call, *failed[call.id]) for call in calls if call.id in failed and call.id in begun]
                # Without an exit code, a command may have been refused.
                return [
                    _failure(fields, *each) for each in ended if each[0].name != "Execute" or _ENDING.search(each[1])
                ]
        return []

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        if not (is_shell and isinstance(response, str)):
            return False
        if not self.read_failed_command(response, report):
            report.stdout, report.later_output_unrecorded = response, True  # It went to the background.
        return True

    def read_failed_command(self, told: str, report: ReportedEnding) -> bool:
        start = told.rfind("[Process exited with code ")
        if start < 0 or not (ending := _ENDING.match(told, start)):
            return False
        report.stdout = _FAILURE_OPENING.sub("", told[:start].removesuffix("\n\n"))
        report.exit_code, report.streams_merged = as_exit_code(ending[1]), True
        return True

    def speaker(self, fields: Fields, phase: str, home: str, environment: Mapping[str, str]) -> Speaker:
        models = (row.message.model_id for row in _latest_rows(text_under(fields, "transcript_path")))
        return Speaker(next(filter(None, models), None))

    def final_reply(self, transcript: str | None, subagent: str | None) -> str | None:
        said = (row.message for row in _latest_rows(transcript) if row.message.visibility is None)
        last = next(said, None)
        return last.text if last and last.role == "assistant" else None


def _is_prompt(message: Message) -> bool:
    return message.role == "user" and bool(message.text)


def _failure(fields: Fields, call: Block, error: str, timestamp: str) -> Fields:
    place = {key: fields.get(key) for key in ("session_id", "cwd", "transcript_path")}
    told = {"tool_name": call.name, "tool_input": call.input, "error": error}
    return {"hook_event_name": "PostToolUseFailure", "timestamp": timestamp, **place, **told}


def _latest_rows(transcript: str | None) -> Iterator[Row]:
    """Newest first. More of the file is read only if the caller goes on."""
    seen = 0
    for size in _TAIL_BYTES:
        raw = tail(transcript, size)
        lines = raw.split(b"\n")[len(raw) == size :]  # The first may be cut.
        for line in reversed(lines[: len(lines) - seen]):
            with suppress(ValueError, RecursionError):  # Another kind of row, or one that is still being written.
                yield msgspec.convert(json.loads(line), Row)
        if len(raw) < size:
            return
        seen = len(lines)


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    for folder in (user.expand("{droid}/.factory"), *(f"{root}/.factory" for root in folders[:1])):
        yield Switch(user.layers(f"{folder}/settings.json"), ("hooks", "hooksDisabled"), is_true)
        yield Switch(user.layers(f"{folder}/hooks.json"), ("hooksDisabled",), is_true)


CLIENT = Client(
    name=_Dialect.name,
    title="Droid",
    program="droid",
    folders={"droid": ("FACTORY_HOME_OVERRIDE", "~")},
    user_files=("{droid}/.factory/mcp.json",),
    project_file=".factory/mcp.json",
    server_fields=STDIO,
    url_type="http",
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{droid}/.factory/settings.json",
        project_file=".factory/settings.json",
        overriding_file="hooks.json",
        fields={"type": "command", "timeout": HOOK_SECONDS},
        switches=_switches,
    ),
    guarded=Guarded(
        settings=".factory/hooks.json .factory/hooks/** .factory/plugins/** .factory/org-managed-settings.json",
        settings_with_tokens=""".factory/mcp.json .factory/settings.json .factory/settings.local.json
            .factory/config.json""",
        folders=".factory",
        sign_ins=".factory/auth.json .factory/auth.encrypted .factory/auth.v2.file .factory/auth.v2.key",
        in_project=(".factory",),
        of_user=("{droid}/.factory/hooks",),
    ),
    running=Running(
        state=("{droid}/.factory",),
        hosts=("*.factory.ai:443", "api.workos.com:443"),
        url_variables=(),
        itself=r"node \S*/droid( |$)|droid( |$)",
        chores=_CHORES,
    ),
    transcripts=("{droid}/.factory/sessions",),
)
