"""The words and limits of the event format. The events themselves are in `typed`."""

EVENT_SCHEMA = "witseal.event.v1"
V01_EVENT_SCHEMA = "witseal.witness.v0.1"
PACKAGE_SCHEMA = "witseal.evidence-package.v1"
PART_SCHEMA = "witseal.evidence-package.v2"
CONTENT_SCHEMA = "witseal.content.v1"
MAX_EVENT_BYTES = 32 * 2**20

ACTION_TYPES = frozenset(("shell_command", "file_write", "file_read", "tool_call"))
KINDS = (
    *("action", "prompt", "interruption", "claim_check", "handoff", "pin", "kill", "grant", "breaker", "api"),
    *("purge", "repair", "gap", "rotation", "key_rotation", "run", "starts"),
)
RUN_SOURCE = "run"
RISK_CLASSES = ("C0", "C1", "C2", "C3", "C4")
WRITE_MODES = ("overwrite", "append", "create_only")
MODES = ("gate", "witness")
DECISIONS = ("allow", "require-approval", "deny")  # From lenient to strict.

PENDING = "pending"
LOST = "execution_lost"
UNKNOWN = "execution_unknown"  # A hook recorded the intent, and its client never said how the call ended.
REPORTED = "reported_executed"  # A client said that it ran a call which no open intent covers.
NO_POLICY = "no_policy_configured"
WITH_ERROR = "_with_error"

# What can keep a tool from being called, whatever the packs say.
HOLDS = KILL_HOLD, PIN_HOLD, SCHEMA_HOLD, BREAKER_HOLD, MASK_HOLD = ("kill", "pin", "schema", "breaker", "mask")

GRANTED, REVOKED = "granted", "revoked"  # The states of a standing grant.


PEOPLE = (None, "user", "sdk")  # The authors of a prompt that are not the client itself.
# Why a turn was cut short.
INTERRUPTED, FAILED, NEXT_PROMPT, SESSION_ENDED = "interrupted", "failed", "next_prompt", "session_ended"

HOOK_SOURCE = "hook:"  # Then the client's name.
TRANSCRIPT_SOURCE = "transcript:"  # Then the client's name. Nobody witnessed such an event.
IMPORTED = "imported"
DELEGATED = "delegated"  # An approval that was left to the client's own prompt.
# Why an action is recorded after the fact.
REPORT_CAUSES = {
    "no_intent": "no hook saw it beforehand",
    "denied": "the client ran it although it was denied",
    "input_changed": "its input changed after it was judged",
    "late": "its intent had already been closed as unknown",
    IMPORTED: "imported, not witnessed",
}
