"""`witseal policy check`."""

import json
import os
from dataclasses import replace
from typing import Annotated, Any

import typer

from witseal.cli.batch import answer_batch
from witseal.cli.commands.policy.workspace import named_packs
from witseal.cli.common import Agent, AsJson, Session, print_fields, print_json, print_table, settings_of, shown_command
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.evidence.typed.actions import ClassifiedIntent, Decision, Part, Sandbox
from witseal.policy.engine import findings
from witseal.policy.findings import RuleFinding
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder import actions
from witseal.recorder.caller import COMMAND_LINE_AGENT, plain_caller
from witseal.recorder.describing import describe
from witseal.recorder.judging import Judge
from witseal.recorder.stakes import with_stakes
from witseal.recorder.workspace_policy import summary
from witseal.store import packs
from witseal.store.clock import system_clock
from witseal.wording import describe_intent, describe_rule
from witseal.wording.stakes import describe_safety, describe_stakes


def check(
    context: typer.Context,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="A program and its arguments.")
    ] = None,
    shell: Annotated[str | None, typer.Option(metavar="LINE", help="Check a shell line.")] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Check JSON lines that each have a `command`; - is stdin.")
    ] = None,
    pack: Annotated[
        list[str] | None, typer.Option("--pack", metavar="PACK", help="Try this pack in place of the active ones.")
    ] = None,
    agent: Agent = None,
    session: Session = None,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="Where it would run.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a command's risk and what gate mode would decide. Nothing is run or recorded.

    What it would lose is judged by the files as they are now, and by what --session has made.

    The exit code is 0 if it would be allowed and 1 if not. With --batch it is 0 once every line is answered.

    Example: witseal policy check --shell 'git status && rm -rf ~'
    """
    if [bool(command), shell is not None, batch is not None].count(True) != 1:
        raise InputError("give one of `-- CMD`, `--shell 'LINE'` and `--batch FILE`")
    settings = settings_of(context)
    caller = replace(
        plain_caller(settings),
        mode="gate",
        agent=settings.agent(agent) or COMMAND_LINE_AGENT,
        session=settings.session(session),
    )
    folder, acting = caller.directory(cwd), caller.agent
    tried = [each for name in pack for each in named_packs(settings, name)] if pack else None
    if tried is None:
        packs.read_packs(settings.data_dir)  # A broken one is an error here, and not a denial.

    def judged(given: str | list[str]) -> tuple[ClassifiedIntent, Decision, Judge]:
        action = actions.shell_line(given, folder) if isinstance(given, str) else actions.shell_command(given, folder)
        description = with_stakes(settings, caller, describe(caller, action, settings.data_dir))
        judge = Judge(settings, caller, description, packs=tried, leaves_no_trace=True)
        return with_escaped_bytes(description.real), judge.rule(system_clock()).decision, judge

    if batch is not None:
        raise typer.Exit(answer_batch(batch, lambda case: _answer(*judged(_command_in(case))[:2])))
    if command and len(command) == 1 and " " in command[0] and not os.path.exists(os.path.join(folder, command[0])):
        complain("this is judged as one program with spaces in its name; for a line, use `--shell 'LINE'`")
    classified, decision, judge = judged(command or shell or "")
    for policy in judge.workspace_policies:
        if not (policy.error or policy.is_trusted):
            complain(f"{policy.path}: {summary(policy, settings.data_dir)}")
    found = list(findings(judge.packs, classified, with_escaped_bytes(acting))) if decision.active_pack_hashes else []
    print_json(_answer(classified, decision)) if as_json else _print_answer(classified, decision, found)
    raise typer.Exit(0 if decision.outcome == "allow" else 1)


def _answer(classified: ClassifiedIntent, decision: Decision) -> dict[str, Any]:
    """What `--json` and `--batch` print."""
    written = decision.as_json()
    return {
        "risk_class": classified.risk_class,
        "understood": classified.understood,
        "decision": decision.outcome,
        "matched_rule": written["matched_rule"],
        "reason": decision.reason,
        "suggestion": decision.suggestion,
        "part": decision.part,
        "tags": list(classified.tags),
        "classification_reasons": list(classified.classification_reasons),
        "parts": [part.as_json() for part in classified.parts],
        **({"stakes": [stake.as_json() for stake in classified.stakes]} if classified.stakes else {}),
        **{key: written[key] for key in ("failure", "effects", "confine") if key in written},
    }


def _print_answer(classified: ClassifiedIntent, decision: Decision, found: list[RuleFinding]) -> None:
    cause = None
    if decision.outcome != "allow" and decision.part is not None:
        cause = _describe(classified.parts[decision.part])
    elif decision.matched_rule and decision.part is None:
        cause = "the line as a whole"
    print_fields(
        [
            ("risk", classified.risk_class + ("" if classified.understood else ", not understood")),
            *(("" if number else "why", reason) for number, reason in enumerate(classified.classification_reasons)),
            ("tags", ", ".join(classified.tags)),
            ("decision", f"{decision.outcome} ({describe_rule(decision)})"),
            ("because of", cause),
            ("would lose", describe_safety(classified)),
            *describe_stakes(classified),
            ("instead", decision.suggestion),
            ("effects", "recorded" if decision.effects else None),
            ("confined", _describe_sandbox(decision.confine) if decision.confine else None),
        ]
    )
    if len(classified.parts) > 1:
        print()
        _print_parts(classified.parts, decision, found)


def _print_parts(parts: tuple[Part, ...], decision: Decision, found: list[RuleFinding]) -> None:
    if not found:
        print_table(("RISK", "PART"), ((part.risk_class, _describe(part)) for part in parts))
        return
    rows = []
    for index, part in enumerate(parts):
        strictest = max((each for each in found if each.part == index), key=RuleFinding.weight, default=None)
        if strictest is None:  # No rule is about it, and no default is either.
            rows.append((part.risk_class, "", "(as its task)" if part.defined_in else "(none)", _describe(part)))
            continue
        outcome, rule_id = strictest.outcome, strictest.rule.id if strictest.rule else "(default)"
        if index == decision.part and decision.rule_id:  # It may be a rule with memory.
            outcome, rule_id = decision.outcome, decision.rule_id
        rows.append((part.risk_class, outcome, rule_id, _describe(part)))
    print_table(("RISK", "DECISION", "RULE", "PART"), rows)


def _describe_sandbox(sandbox: Sandbox) -> str:
    return json.dumps({"write": sandbox.write, "read": sandbox.read, "network": sandbox.network})


def _describe(part: Part) -> str:
    """A part may stand for no command, such as what could not be read."""
    return shown_command(describe_intent(part)) or f"({part.reasons[0]})"


def _command_in(case: Any) -> str | list[str]:
    command = case.get("command") if isinstance(case, dict) else None
    if isinstance(command, str) or (isinstance(command, list) and all(isinstance(word, str) for word in command)):
        return command
    raise InputError('this should be an object whose "command" is a shell line or a list of arguments')
