"""Decide on an action, part by part.

For each part: within a pack the first matching rule decides, across packs the strictest matching
rule, and with no match the strictest default. The strictest part decides for the action. A rule
that denies or asks, has no `not` and matched no part is also tried on the action as a whole.

A workspace's pack decides by itself, and the stricter of its answer and that of the user's packs stands. Only if it
is trusted does a rule of it that allows a part take the place of their questions and defaults, and never of a denial.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from witseal.evidence.typed.actions import ClassifiedIntent, Decision, DecisionOutcome, Intent, Part, ShellCommand
from witseal.policy.findings import RuleFinding
from witseal.policy.matching import Subject, matches
from witseal.policy.safeguards import sandbox_for
from witseal.policy.schema import Pack, Rule
from witseal.risk import CLASSIFIER_VERSION, Assessment

# A team does not speak for a person's secrets, or for WitSeal's own files.
_PERSONAL = frozenset(("credentials", "evidence"))


def classified_intent(intent: Intent, assessment: Assessment, workspace: str | None) -> ClassifiedIntent:
    """The facts that a decision rests on. They have no id yet, and are neither escaped nor redacted."""
    return ClassifiedIntent(
        intent_id="",
        intent=intent,
        risk_class=assessment.risk_class,
        classification_reasons=tuple(assessment.reasons),
        classifier_version=CLASSIFIER_VERSION,
        tags=tuple(assessment.tags),
        understood=assessment.understood,
        parts=tuple(assessment.parts),
        line=assessment.line,
        workspace=workspace,
        redacted=False,
    )


def decide(packs: Sequence[Pack], classified: ClassifiedIntent, agent: str) -> Decision:
    """What the rules without memory decide. It needs at least one pack, and `classified` and `agent` escaped."""
    found = list(_all_findings(packs, classified, agent))
    deciding = [each for each in found if each.decides]
    strictest = max(deciding, key=RuleFinding.weight, default=None)
    rule, outcome = (strictest.rule, strictest.outcome) if strictest else (None, "allow")
    is_command = isinstance(classified.intent, ShellCommand)
    # An approval given to one rule must not cover a part that another rule, or a default (None), asks about.
    asking = (each.asking_name for each in deciding if each.outcome == "require-approval")
    return Decision(
        outcome=outcome,
        matched_rule=strictest.pack.rule_reference(rule) if strictest and rule else None,
        reason=rule.reason if rule else _by_default(strictest),
        part=strictest.part if strictest else None,
        active_pack_hashes=tuple(each.reference for each in packs),
        suggestion=rule.suggestion if rule else None,
        asking_rules=tuple(dict.fromkeys(asking)) if outcome == "require-approval" else None,
        effects=True if is_command and any(each.rule and each.rule.effects for each in found) else None,
        confine=sandbox_for(found, classified.parts) if is_command else None,
    )


def _by_default(finding: RuleFinding | None) -> str:
    if finding is None:
        return "the workspace's policy has nothing against it, and no other pack is active"
    whose = "the workspace's policy" if finding.pack.standing else finding.pack.pack_id
    return f"no rule matched, and the default of {whose} is {finding.outcome}"


def without_packs(outcome: DecisionOutcome, reason: str, failure: str | None = None) -> Decision:
    """The decision when there is no pack, or when a `failure` kept the packs from deciding."""
    return Decision(
        outcome=outcome, matched_rule=None, reason=reason, part=None, active_pack_hashes=(), failure=failure
    )


def findings(packs: Sequence[Pack], classified: ClassifiedIntent, agent: str) -> Iterator[RuleFinding]:
    """What the packs say of each part, and then of the action as a whole."""
    return (each for each in _all_findings(packs, classified, agent) if each.decides)


def _all_findings(packs: Sequence[Pack], classified: ClassifiedIntent, agent: str) -> Iterator[RuleFinding]:
    subjects, wholes = part_subjects(classified, agent), whole_subjects(classified, agent)
    own = [pack for pack in packs if pack.standing is None]
    teams = [_quick_enough(pack, subjects, wholes) for pack in packs if pack.standing]
    for index, subject in enumerate(subjects):
        found = _on_part(own, subject, index)
        for finding in (each for pack in teams for each in _on_part([pack], subject, index)):
            if finding.outcome == "allow":
                finding.decides = finding.pack.standing == "trusted" and _lift(found, finding, subject)
            found.append(finding)
        yield from found
    for pack in (*own, *teams) if wholes else ():
        for rule in pack.rules:
            if matches_whole(rule, wholes) and not any(rule_matches(rule, each) for each in subjects):
                yield RuleFinding(pack, rule, None)


def _on_part(packs: Sequence[Pack], subject: Subject, index: int) -> list[RuleFinding]:
    matched = [RuleFinding(pack, rule, index) for pack in packs if (rule := _first_match(pack, subject))]
    # A default speaks of the task that was asked for, and not of each command in its definition.
    return matched or [RuleFinding(pack, None, index) for pack in packs if not subject.part.defined_in]


def _lift(found: Sequence[RuleFinding], allowing: RuleFinding, subject: Subject) -> bool:
    """Let a trusted rule that allows a part answer the user's questions and defaults. Returns whether it may."""
    part, stake = subject.part, subject.stake
    risks_unsaved_work = stake is not None and stake.unsaved_work != "none"
    if allowing.rule is None or part.risk_class == "C4" or risks_unsaved_work or _PERSONAL.intersection(part.tags):
        return False
    for each in found:
        if each.pack.standing is None and (each.rule is None or each.outcome == "require-approval"):
            each.decides = False
    return True


def _quick_enough(pack: Pack, subjects: Sequence[Subject], wholes: Sequence[Subject]) -> Pack:
    if pack.rules_for is None:
        return pack

    def length(subject: Subject) -> int:
        part = subject.part
        texts = (*(part.argv or ()), *(part.paths or ()), part.path or "", part.tool or "")
        return sum(map(len, texts)) + len(texts)

    names = (len(each.agent) + len(each.workspace or "") for each in subjects[:1])
    return replace(pack, rules=pack.rules_for(max(sum(map(length, subjects)), *map(length, wholes), *names, 0)))


def rule_matches(rule: Rule, subject: Subject) -> bool:
    return matches(rule.match, subject, restricts=rule.restricts)


def matches_whole(rule: Rule, wholes: Sequence[Subject]) -> bool:
    """Whether the rule may judge an action as a whole, and matches one of its `whole_subjects`."""
    return rule.restricts and not rule.match.has_negation and any(rule_matches(rule, whole) for whole in wholes)


def part_subjects(classified: ClassifiedIntent, agent: str) -> list[Subject]:
    stakes = {stake.part: stake for stake in classified.stakes or ()}
    return [Subject.of(part, agent, classified.workspace, stakes.get(at)) for at, part in enumerate(classified.parts)]


def whole_subjects(classified: ClassifiedIntent, agent: str) -> list[Subject]:
    """The argv as given and the shell line, each with the risk and tags of the whole action."""
    intent, line = classified.intent, classified.line
    if not isinstance(intent, ShellCommand):
        return []
    given = intent.argv
    commands = [given]
    if line is None and len(given) == 3 and given[:2] == ("sh", "-c") and not intent.executable_resolved:
        commands, line = [], given[2]  # It was given as a line: the `sh -c` is only how we record one.
    if line:
        commands.append(tuple(line.strip().split(" ")))
    wholes = (
        Part(
            action_type="shell_command",
            argv=argv,
            risk_class=classified.risk_class,
            tags=classified.tags,
            understood=classified.understood,
            reasons=(),
        )
        for argv in commands
    )
    return [Subject.of(whole, agent, classified.workspace) for whole in wholes]


def _first_match(pack: Pack, subject: Subject) -> Rule | None:
    return next((rule for rule in pack.rules if rule_matches(rule, subject)), None)
