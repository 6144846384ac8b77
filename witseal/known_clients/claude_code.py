"""Claude Code."""

from collections.abc import Iterator

from witseal.known_clients.description import (
    HOOK_SECONDS,
    STDIO,
    Client,
    CommandVariables,
    Guarded,
    HookStyle,
    Managed,
    Marketplace,
    Releases,
    Running,
    Surroundings,
    Switch,
    is_on,
    is_true,
    lists,
    system_folder,
)
from witseal.known_clients.dialect import (
    BEFORE,
    COMMON_EVENTS,
    FAILURE,
    IGNORED,
    TURN_END,
    Dialect,
    Fields,
    Masked,
)

SKILL_COMMAND = "PreSkillShellCommand"
# In its other modes an "ask" has been seen to run the call with no prompt.
_PROMPTING_MODES = (None, "default", "plan", "acceptEdits")
_OFF_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")  # What --bare and --safe-mode set.
_SYSTEM = system_folder("claude-code", "ClaudeCode")
_MANAGED_FILES = (f"{_SYSTEM}/managed-settings.json", f"{_SYSTEM}/managed-settings.d/*.json")


class _Dialect(Dialect):
    name, shell_tool = "claude-code", "Bash"
    events = {
        **COMMON_EVENTS,
        **{"Interrupt": TURN_END, "SubagentStop": TURN_END, "PostToolUseFailure": FAILURE, "StopFailure": TURN_END},
        SKILL_COMMAND: BEFORE,
    }
    narrow_events = {"permissionrequest": (IGNORED, None), "permissiondenied": (IGNORED, None)}
    tools = {
        "shell": "bash powershell monitor",
        "overwrite": "write",
        "edit": "edit multiedit notebookedit",
        "read": "read notebookread",
        "search": "grep",
        "list": "glob ls",
        "notes": """todowrite todoread taskcreate taskupdate tasklist taskget proposegoal proposeskills reportfindings
            structuredoutput subagenthandback enterplanmode exitplanmode askuserquestion pushnotification
            showonboardingrolepicker offerchromesetup""",
        "status": """taskoutput bashoutput listagents sleep cronlist readnotifications toolsearch listmcpresourcestool
            refreshmcptools""",
        "skill": "skill",
        "subagent": "agent task sendmessage",
        "stop": "taskstop killshell killbash",
        "wake": "schedulewakeup",
        "workflow": "workflow",
        "schedule": "croncreate crondelete",
        "worktree": "enterworktree exitworktree",
        "fetch": "webfetch",
        "web": "websearch",
        "remote": "remotetrigger",
    }
    model_reads_writes = False

    def is_skill_command(self, fields: Fields) -> bool:
        return fields.get("hook_event_name") == SKILL_COMMAND

    def honours_ask(self, fields: Fields) -> bool:
        return fields.get("permission_mode") in _PROMPTING_MODES and not self.is_skill_command(fields)

    def objection(self, verdict: str, reason: str, fields: Fields) -> Fields:
        answer = super().objection(verdict, reason, fields)
        if self.is_skill_command(fields):
            answer["hookSpecificOutput"]["hookEventName"] = SKILL_COMMAND
        return answer

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        replaced = {"updatedToolOutput": masked.output, "additionalContext": masked.note}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", **replaced}}


def _switches(user: Surroundings, folders: list[str]) -> Iterator[Switch]:
    managed = user.layers(*_MANAGED_FILES)
    shared = [f"{folder}/.claude/settings.json" for folder in folders[-1:]]
    local = [f"{folder}/.claude/settings.local.json" for folder in (*folders[-1:], *folders[:1])]
    personal, in_project = user.layers(user.expand("{claude}/settings.json")), user.layers(*shared, *local)
    yield Switch([*personal, *in_project, *managed], ("disableAllHooks",), is_true)
    yield Switch(
        in_project, ("env", "CLAUDE_CODE_SHELL_PREFIX"), bool, "has each hook started by {}, which can skip it"
    )
    # The next two have an effect in managed settings only.
    yield Switch(managed, ("allowManagedHooksOnly",), is_true)
    yield Switch(managed, ("strictPluginOnlyCustomization",), lambda value: value is True or lists(value, "hooks"))
    with_env = [*user.layers(user.expand("{claude_state}/.claude.json")), *personal, *managed]
    for name in _OFF_VARIABLES:
        yield Switch(with_env, ("env", name), is_on)


CLIENT = Client(
    name=_Dialect.name,
    title="Claude Code",
    program="claude",
    folders={"claude": ("CLAUDE_CONFIG_DIR", "~/.claude"), "claude_state": ("CLAUDE_CONFIG_DIR", "~")},
    user_files=("{claude_state}/.claude.json",),
    project_file=".mcp.json",
    server_fields=STDIO,
    url_type="http",
    tolerates=(),
    project_lists=(("{claude_state}/.claude.json", ("projects",)),),
    dialect=_Dialect(),
    hooks=HookStyle(
        user_file="{claude}/settings.json",
        project_file=".claude/settings.json",
        fields={"type": "command", "timeout": HOOK_SECONDS},
        fail_closed={"onFailure": "block"},
        also_read=(".claude/settings.local.json",),
        # Before 2.1.101 it ignores a whole settings file, with all its hooks and permissions, for one unknown event.
        releases=Releases(
            pattern=rb"(\d+)\.(\d+)\.(\d+) \(Claude Code\)",
            accepts={
                "PostToolUseFailure": (2, 0, 56),
                **dict.fromkeys((SKILL_COMMAND, "Interrupt", "StopFailure"), (2, 1, 101)),
            },
            complete_since=(2, 1, 332),
            shortfall="shows no hook the commands that a skill runs as it loads",
        ),
        managed=Managed(
            file=f"{_SYSTEM}/managed-settings.d/witseal.json",
            other_files=_MANAGED_FILES,
            pins={("env", "CLAUDE_CODE_SHELL_PREFIX"): ""},  # It names a program that starts each hook, or does not.
            off={("disableAllHooks",): True},
        ),
        marketplace=Marketplace(folder="{claude}/plugins", removal="claude plugin uninstall {}"),
        switches=_switches,
        off_variables=_OFF_VARIABLES,
    ),
    guarded=Guarded(
        settings="""managed-settings.json managed-settings.d/** .claude/settings.json .claude/remote-settings.json
            .claude/hooks/** .claude/plugins/** etc/claude-code/**""",
        settings_with_tokens=".claude.json .claude.json.backup .mcp.json managed-mcp.json .claude/settings.local.json",
        users_settings_with_tokens=".claude/settings.json",
        folders=".claude",
        sign_ins=".claude/.credentials.json",
        in_project=(".claude",),
        open_in_project=(".claude/worktrees",),
    ),
    running=Running(
        state=(
            "{claude}",
            "{claude_state}/.claude.json",
            "{home}/.cache/claude-cli-nodejs",
            "{home}/.local/state/claude",
        ),
        hosts=("api.anthropic.com:443", "platform.claude.com:443", "console.anthropic.com:443", "claude.ai:443"),
        url_variables=("ANTHROPIC_BASE_URL",),
        itself=r"node \S*/(claude|cli\.js)( |$)|claude( |$)"
        # The steps into its sandbox, and the bridge to its proxy.
        r"|sh -c \{ unset -f command && TMOUT= command read -r claude_start_line |\w*sh -c (\S+ -c ')?_srt_sock="
        r"|socat (UNIX-LISTEN:\S+/claude-\S+ TCP:localhost:\S+|TCP[46]?-LISTEN:\S+ UNIX-CONNECT:\S+)$",
        chores=r"\w*sh -c (-l \s*(\\builtin echo '--- claude-code-snapshot|SNAPSHOT_FILE=)|(?!-l )(.* && )?env$"
        r"|.* && eval '\\builtin echo; if .{,999}--- claude-code-env-keys ---)",
        wrapper=r" && eval (?P<quoted>.*?)( \\?< /dev/null)? && pwd -P >\| \S+$",
        built_in=(
            ("bfs", "find", "-S dfs (-regextype findutils-default )?"),
            ("ugrep", "grep", r"-G --ignore-files --hidden -I (--encoding=UTF-8 |--exclude-dir=\.\w+ |-J1 |-Y )*"),
            ("rg", "rg", ""),
        ),
        # It bans Unix sockets from a user namespace, which a run cannot allow. runs/connections.py keeps that ban.
        for_nesting=("--settings", '{"sandbox":{"network":{"allowAllUnixSockets":true}}}'),
    ),
    variables=CommandVariables(session=("CLAUDE_CODE_SESSION_ID",)),
    kept_output=r"tasks/[^/\s]*\.output|/claude[^/\s]*/\S{0,512}/tasks\b|/tool-results\b",
    transcripts=("{claude}/projects", "{config}/claude/projects"),
)
