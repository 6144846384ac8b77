"""OpenCode. It has no command hooks, so a plugin of ours (plugins/opencode.js) calls ours in the common form."""

from typing import Any

from witseal.known_clients.description import Client, CommandVariables, Guarded, HookStyle, Running, ServerForm
from witseal.known_clients.dialect import (
    COMMON_EVENTS,
    FAILURE,
    INTERRUPTED,
    TURN_END,
    Dialect,
    Fields,
    Masked,
    ReportedEnding,
)
from witseal.known_clients.values import as_exit_code, text_under, without_binary

_TOOLS = {
    "shell": "bash shell",
    "overwrite": "write",
    "edit": "edit multiedit",
    "patch": "apply_patch patch",
    "read": "read",
    "search": "grep lsp",
    "list": "glob list",
    "notes": "todowrite todoread question plan_enter plan_exit invalid",
    "status": "list_mcp_resources list_mcp_resource_templates",
    "skill": "skill",
    "subagent": "task",
    "fetch": "webfetch",
    "web": "websearch codesearch",
}
REFUSALS = ("The user rejected permission", "The user has specified a rule", "WitSeal blocked this call")
_OWN_NAMES = {"read_mcp_resource", *(name for names in _TOOLS.values() for name in names.split())}


class _Dialect(Dialect):
    name, shell_tool = "opencode", "bash"
    events = {**COMMON_EVENTS, "PostToolUseFailure": FAILURE, "SubagentStop": TURN_END}
    tools = {kind: names.replace("_", "") for kind, names in _TOOLS.items()}
    shares_tool_names = False
    input_keys = {"patchText": "patch"}
    directory_keys = dict.fromkeys(("bash", "shell"), ("workdir",))

    def translate(self, fields: Fields) -> Fields:
        is_refused = (text_under(fields, "error") or "").startswith(REFUSALS)
        return {**fields, "failure_type": "permission_denied"} if is_refused else fields

    def server_and_name(self, tool: str) -> tuple[str, str] | None:
        """Only an underscore parts an MCP server's name from its tool's."""
        server, found, name = tool.partition("_")
        return (server, name) if found and tool not in _OWN_NAMES else None

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        if not (isinstance(response, dict) and "output" in response):
            return False
        report.stdout = response["output"]
        if is_shell and isinstance(details := response.get("metadata"), dict):
            report.exit_code, report.streams_merged = as_exit_code(details.get("exit")), True
            report.later_output_unrecorded = details.get("truncated") is True
            report.error = INTERRUPTED if report.exit_code is None else None  # By its time limit, or by the user.
        return True

    def read_by_model(self, response: Any) -> Any:
        return response.get("output", response.get("content")) if isinstance(response, dict) else response

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        return {"output": f"{without_binary(masked.output)}\n{masked.note}"}


class _ServerForm(ServerForm):
    """Its `command` is a list that holds the arguments too, and it has other words for `env` and for the types."""

    def common(self, own: Fields) -> Fields:
        server = {"env" if key == "environment" else key: value for key, value in own.items()}
        if isinstance(argv := own.get("command"), list) and argv:
            server |= {"command": argv[0], "args": argv[1:]}
        return _with_type(server, {"local": "stdio", "remote": "http"})

    def own(self, common: Fields) -> Fields:
        server = {"environment" if key == "env" else key: value for key, value in common.items() if key != "args"}
        if "command" in common:
            server["command"] = [common["command"], *common.get("args", ())]
        return _with_type(server, {"stdio": "local", "http": "remote"})


def _with_type(server: Fields, names: dict[str, str]) -> Fields:
    return server | {"type": names[kind]} if (kind := text_under(server, "type")) in names and kind else server


CLIENT = Client(
    name=_Dialect.name,
    title="OpenCode",
    program="opencode",
    user_files=("{config}/opencode/opencode.json",),
    project_file="opencode.json",
    reads_jsonc=True,
    servers_key="mcp",
    server_fields={"type": "local"},
    server_form=_ServerForm(),
    url_type="http",
    placeholder=r"\{(?:env:|(?=file:))([^}]*)()\}",
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{config}/opencode/plugins/witseal.js",
        project_file=".opencode/plugins/witseal.js",
        plugin="opencode.js",
        off_variables=("OPENCODE_PURE",),
    ),
    guarded=Guarded(
        settings=""".opencode/plugin/** .opencode/plugins/** .config/opencode/plugin/** .config/opencode/plugins/**
            .opencode/tool/** .opencode/tools/** .config/opencode/tool/** .config/opencode/tools/** etc/opencode/**""",
        settings_with_tokens="opencode.json opencode.jsonc .config/opencode/config.json",
        folders=".opencode .config/opencode",
        sign_ins=".local/share/opencode/auth.json .local/share/opencode/mcp-auth.json",
        # It does not start unless it can write to `.opencode` itself.
        in_project=(
            *(f".opencode/{name}" for name in ("plugins", "plugin", "tools", "tool")),
            *(f"{folder}opencode.{ending}" for folder in ("", ".opencode/") for ending in ("json", "jsonc")),
        ),
        of_user=tuple(
            f"{{config}}/opencode/{name}"
            for name in ("plugins", "plugin", "tools", "tool", "opencode.json", "opencode.jsonc")
        ),
    ),
    running=Running(
        state=("{data}/opencode", "{config}/opencode", "{home}/.local/state/opencode", "{home}/.cache/opencode"),
        hosts=("opencode.ai:443", "*.opencode.ai:443", "models.dev:443"),
        url_variables=("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"),
        itself=r"node \S*/opencode( |$)|\.?opencode(\.exe)?( |$)",
        chores=r"git (init$|(-c \S+ )*--git-dir \S*/opencode/snapshot/)",
    ),
    variables=CommandVariables(presence=("OPENCODE",)),
    kept_output=r"/tool-output\b",
    transcripts=("{data}/opencode",),
)
