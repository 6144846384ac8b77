"""How a client speaks to its hooks. The base is the form that Claude Code began, and most others follow."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from witseal.known_clients.values import as_exit_code

BEFORE, AFTER, FAILURE, TURN_END, SESSION_END = "before", "after", "failure", "turn_end", "session_end"
PROMPT, REPLY = "prompt", "reply"
IGNORED = "ignored"  # The phase of an event that says nothing about actions.
PASS, ASK, DENY, SEND_BACK = "pass", "ask", "deny", "send_back"

FAILED = "the client reported a failure"
INTERRUPTED = "it was interrupted"
REFUSED = "the client refused to run it"
ONLY_LOOKS_FAILED = "The call ran, and need not be repeated. The client may report masked output as an error."

COMMON_EVENTS = {"PreToolUse": BEFORE, "PostToolUse": AFTER, "Stop": TURN_END, "SessionEnd": SESSION_END}
COMMON_EVENTS |= {"UserPromptSubmit": PROMPT}

Fields = dict[str, Any]  # A payload, a call's input or an answer.


class Speaker(NamedTuple):
    model: str | None = None
    subagent: str | None = None  # Only one that the payload does not name.


class ReportedEnding:
    """How a call ended, as far as its client says. The fields are those of a `Completion`, with any JSON as output."""

    stdout: Any = None
    stderr: Any = None
    exit_code: int | None = None
    seconds: float | None = None
    error: str | None = None
    spawn_error: str | None = None
    timed_out = False
    streams_merged = False
    later_output_unrecorded = False
    has_only_begun = False


class Masked(NamedTuple):
    """A call's output with its secrets masked."""

    output: Any
    note: str  # For the model.
    is_shell: bool
    exit_code: int | None


class Dialect:
    """A client overrides what it does otherwise. Methods take the payload's fields, unless they say something else."""

    name: str
    shell_tool: str
    events: Mapping[str, str]  # Those that `connect` registers, with their phases.
    # Others that a user may have registered by hand, in lower case: their phase, and the tool that they imply.
    narrow_events: Mapping[str, tuple[str, str | None]] = {}
    # By the common name of a payload's key, the names to try for it.
    keys: Mapping[str, tuple[str, ...]] = {}

    # Its own tools by their kind, in lower case without underscores. The kinds are in clients/hooks/tools.py and
    # plumbing.py.
    tools: Mapping[str, str] = {}
    shares_tool_names = True  # They mean the same in a payload that is taken for another client's.
    input_keys: Mapping[str, str] = {}  # The common name of a key in its own tools' input, where that differs.
    # Where each shell tool takes the folder to run in. It ignores any other key, so we must too.
    directory_keys: Mapping[str, tuple[str, ...]] = {}
    mcp_names: tuple[tuple[str, str], ...] = (("mcp__", "__"), ("mcp_", "_"))  # Before the server, and after it.

    shows_warnings = True
    can_send_back = True  # An answer at the end of a turn can make the agent go on.
    objects_by_exit_code = False  # It reads no JSON: exit code 2 denies, with the reason on stderr.
    cwd_is_the_commands = False  # The payload's `cwd` says where the command runs, and no `cd` moves it.
    reroutes_patches = False  # It reports a shell line that only patches, and then a call of its patch tool instead.
    model_reads_writes = True  # What it reports of a written file goes to the model, and not only to the user.
    misses_events = False  # Only its transcript tells of some prompts or failures.
    packs_reports = False  # A response that is a string may hold JSON. Elsewhere it is the output, however it looks.

    # What it sends.

    def has_sent(self, fields: Fields, registered_for: str) -> bool:
        """Whether it is the real sender of a payload that came to another client's hook."""
        return False

    def translate(self, fields: Fields) -> Fields:
        """The payload in the common form, where `keys` is not enough to read it."""
        return fields

    def split(self, fields: Fields) -> list[Fields] | None:
        """A payload for each call, if this one holds several."""
        return None

    def is_continuation(self, fields: Fields) -> bool:
        """For a prompt within a running turn: whether it is only the client's own return to the model."""
        return False

    def phase_of_unnamed(self, fields: Fields) -> str | None:
        """Work out the phase of a payload that does not name its event."""
        return None

    def sample_before(self, cwd: str) -> Fields:
        """A payload that announces the shell command `true`."""
        event = next(name for name, phase in self.events.items() if phase == BEFORE)
        call = {"tool_name": self.shell_tool, "tool_input": {"command": "true"}}
        return {"hook_event_name": event, "session_id": "sample", "cwd": cwd, **call}

    def is_skill_command(self, fields: Fields) -> bool:
        """A command in a skill's text has no prompt behind it, and no event follows it."""
        return False

    def starts_hook_in_origin(self, fields: Fields) -> bool:
        """Whether the hook's own directory, and not the payload's, is the one that the session works in."""
        return False

    def server_and_name(self, tool: str) -> tuple[str, str] | None:
        """Split the name of an MCP server's tool into the server and the tool. None for any other tool."""
        for prefix, separator in self.mcp_names:
            server, found, name = tool.removeprefix(prefix).partition(separator)
            if tool.startswith(prefix) and found:
                return server, name
        return None

    def plain_name(self, tool: str) -> str:
        return tool.lower().replace("_", "")

    def kind_of_call(self, plain: str, given: Any) -> str | None:
        """For a tool whose name alone does not say its kind. `given` is its input."""
        return None

    def folder_keys(self, plain: str) -> tuple[str, ...] | None:
        return self.directory_keys.get(plain)

    def is_powershell(self, fields: Fields, line: str) -> bool:
        """Whether a line is PowerShell although the name of the shell tool does not say so."""
        return False

    def read_report(self, response: Any, is_shell: bool, report: ReportedEnding) -> bool:
        """Fill in the report from a response of the client's own form. False for any other."""
        return False

    def read_failed_command(self, told: str, report: ReportedEnding) -> bool:
        """The same for the text with which it reports that a shell command failed."""
        first_line, _, output = told.partition("\n")
        if (
            not first_line.startswith("Exit code ")
            or (code := as_exit_code(first_line.removeprefix("Exit code "))) is None
        ):
            return False
        report.exit_code, report.stdout, report.streams_merged = code, output, True
        return True

    # What only its transcript says.

    def missed_prompt(self, fields: Fields, home: str, environment: Mapping[str, str]) -> str | None:
        """The prompt of a turn that has begun without an event for it."""
        return None

    def missed_failures(self, fields: Fields) -> list[Fields]:
        """A payload for each call that has failed since the last event, where no event says so."""
        return []

    def complete_report(self, fields: Fields, report: ReportedEnding) -> None:
        """Add to `report` what else is known of a shell command whose payload has no exit code."""

    def speaker(self, fields: Fields, phase: str, home: str, environment: Mapping[str, str]) -> Speaker:
        """Find out who is at work, when the payload names no model."""
        return Speaker()

    def final_reply(self, transcript: str | None, subagent: str | None) -> str | None:
        """Read the reply from the transcript, when the payload that ends a turn lacks it."""
        return None

    # How it is answered.

    def honours_ask(self, fields: Fields) -> bool:
        return False

    def objection(self, verdict: str, reason: str, fields: Fields) -> Fields:
        """The answer that denies a call, or asks the user about it."""
        decision = {"permissionDecision": verdict, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def sending_back(self, reason: str, fields: Fields) -> Fields:
        """The answer that makes the agent go on at the end of its turn."""
        return {"decision": "block", "reason": reason}

    def abstention(self, phase: str | None, warning: str | None) -> Fields | None:
        """The answer that leaves the call to the client's own permissions. It is never "allow", which skips them."""
        # What a hook prints for a prompt may be added to the prompt.
        return {"systemMessage": warning} if warning and phase != PROMPT else None

    def read_by_model(self, response: Any) -> Any:
        """A response may also hold what only the user sees."""
        return response

    def replacement(self, masked: Masked, fields: Fields) -> Fields | None:
        """The answer that gives the model another output. None if the client lets no hook replace this one."""
        return None

    def verdict(self, stdout: bytes) -> str:
        """What one of our answers says. Raises ValueError."""
        answer = json.loads(stdout or b"{}")
        if not isinstance(answer, dict):
            raise ValueError("the answer is not a JSON object")
        answer = answer.get("hookSpecificOutput", answer)
        said = answer.get("permissionDecision") or answer.get("permission") or answer.get("decision")
        return said if said in (ASK, DENY) else PASS
