"""Describe an action: what was asked for, which rule decided, why it was denied, and how it ended."""

from witseal.evidence.typed.actions import (
    ClassifiedIntent,
    Decision,
    FileWrite,
    Intent,
    Part,
    Result,
    ShellCommand,
    ToolCall,
)
from witseal.evidence.typed.events import ActionEvent
from witseal.plurals import count
from witseal.printable import printable
from witseal.recorded.endings import succeeded
from witseal.wording.quoting import as_written, command_line
from witseal.wording.stakes import stake_lines

_WHY_WITHHELD = {
    "credentials": "the action handles credentials",
    "nested": "it may repeat the output of an action that handles credentials",
}


def describe_intent(intent: Intent | Part) -> str:
    """An action, or one part of it, on one line."""
    if isinstance(intent, ShellCommand):
        return as_written(intent.argv)
    if isinstance(intent, Part) and intent.action_type == "shell_command":
        return command_line(intent.argv or ())
    if isinstance(intent, ToolCall) or (isinstance(intent, Part) and intent.action_type == "tool_call"):
        return f"tool_call {intent.tool or ''}".strip()
    verb = intent.action_type.removeprefix("file_")
    if isinstance(intent, FileWrite) and intent.mode in ("edit", "delete"):
        verb = intent.mode
    return f"{verb} {', '.join(intent.paths or [intent.path or ''])}"


def describe_action(event: ActionEvent) -> str:
    """Describe what an action asked for. Unlike `describe_intent`, this says of an undo that it is one."""
    if event.undoes and isinstance(write := event.intent, FileWrite):
        return f"undo of {count(len(event.undoes), 'action')}: {', '.join(write.paths or [write.path])}"
    return describe_intent(event.intent)


def describe_rule(decision: Decision) -> str:
    rule = decision.matched_rule
    if rule and rule.standing:  # Its pack chose its own id, and so could pose as one of the user's.
        whose = "the workspace's untrusted policy" if rule.standing == "untrusted" else "the workspace's policy"
        return printable(f"rule {rule.rule_id} of {whose}: {decision.reason}")
    return f"rule {rule.rule_id} of {rule.pack_id}: {decision.reason}" if rule else decision.reason


def describe_part(classified: ClassifiedIntent, decision: Decision) -> str | None:
    """The part of an action that caused a decision. None if no one part did, or if it is the whole action."""
    if decision.part is None or decision.part >= len(classified.parts):
        return None
    part = describe_intent(classified.parts[decision.part])
    return None if part == describe_intent(classified.intent) else part


def explain_denial(event: ActionEvent, data_dir: str | None = None) -> list[str]:
    """Why an action was blocked and what to do instead, as lines that are safe to show.

    `data_dir` is None for the default data directory, which a suggested command need not name.
    """
    classified, decision, approval = event.classified_intent, event.policy_decision, event.approval
    if approval:
        ending = "timed out" if approval.outcome == "timed_out" else f"was {approval.outcome}"
        answer = approval.reason or f"the request {ending}"
        lines = [f"not approved: {answer}", f"asked by {describe_rule(decision)}"]
    else:
        by = "denied by" if decision.matched_rule else f"denied ({event.outcome}):"
        lines = f"{by} {describe_rule(decision)}".split("\n")
    if part := describe_part(classified, decision):
        lines.append(f"because of: {part}")
    if decision.active_pack_hashes and classified.risk_class > "C2":
        lines.append(f"risk {classified.risk_class}: {' '.join(classified.classification_reasons[:3])}")
    lines += stake_lines(classified)
    if decision.suggestion is not None:
        lines.append(f"instead: {decision.suggestion}")
    if approval and approval.request_id is not None and approval.principal.type != "human":
        lines.append(
            f"to approve it, a person runs `{grant_command(approval.request_id, data_dir)}` in their own terminal; "
            "then repeat exactly the same action"
        )
    return [printable(line) for line in lines]


def denial_for_agent(event: ActionEvent, explanation: list[str]) -> str:
    """What an agent is told in place of a result. `explanation` comes from `explain_denial`."""
    return "\n".join(["DENIED by WitSeal. Nothing was run.", *explanation, f"receipt {event.receipt_id}"])


def grant_command(request_id: str, data_dir: str | None) -> str:
    """The command that approves a request. `data_dir` is None for the default data directory."""
    options = [] if data_dir is None else ["--data-dir", data_dir]
    return command_line(["witseal", *options, "approvals", "grant", request_id])


def describe_withholding(result: Result) -> str | None:
    """Why an action's output is not in the record. None if it was not withheld."""
    if (why := result.withheld) is None:
        return None
    return f"withheld, because {_WHY_WITHHELD[why]}" if why in _WHY_WITHHELD else f"withheld ({why})"


def describe_result(outcome: ActionEvent) -> str:
    """How an action ended. It is empty if the event has no result."""
    if (result := outcome.execution_result) is None:
        return ""
    if result.signal:
        ending = f"ended by {result.signal}"
    elif result.spawn_error or result.exit_code is not None:
        ending = result.spawn_error or f"exit code {result.exit_code}"
    elif isinstance(outcome.intent, ShellCommand):
        ending = "no failure was reported" if succeeded(outcome) else "exit code unknown"
    else:
        ending = "" if result.failed else "no error was reported"
    remarks = (
        ending,
        result.timed_out and "timed out",
        result.error,
        (withholding := describe_withholding(result)) and f"in the record the output is {withholding}",
        result.masked and f"{count(result.masked, 'secret')} masked for the model",
        result.unmasked and f"{count(result.unmasked, 'secret')} shown to the model, as its client let no hook mask it",
        result.later_output_unrecorded and "what it printed later was not recorded",
    )
    return "; ".join(remark for remark in remarks if remark)
