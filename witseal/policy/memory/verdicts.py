"""What the rules with memory say of one action, given its notes and the history before it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from witseal.evidence.events import DECISIONS
from witseal.evidence.typed.actions import Decision, Memory, Note
from witseal.policy.memory.history import History, Moment, StepRun, StepStatus, entry_name
from witseal.policy.memory.notes import keyed_rules
from witseal.policy.memory.selectors import names_a_command
from witseal.policy.memory.wording import duration, in_scope, limits_of, named, rate_of
from witseal.policy.schema import MemoryRule, Pack
from witseal.policy.strangers_text import clipped, quoted
from witseal.risk.hosts import UNKNOWN_HOST


class Violation(NamedTuple):
    problem: str
    advice: str


_ASK_THE_USER = "do not try to get the same effect another way; ask the user"
_NO_EXIT_CODE = Violation(
    "ran, but no exit code was reported",
    "put it in the same line, joined by &&, or run it with WitSeal's shell tool",
)
_MAY_FAIL_IN_LINE = Violation(
    "is in this line, but the line would go on even if it failed",
    "follow it with &&, not with a pipe, `;` or `||`",
)
_NOT_PASSED: dict[StepStatus, Violation] = {
    "running": Violation("has not ended yet", "wait for it to end, then try again"),
    "failed": Violation(
        "failed the last time, or the line that held it did", "fix the cause, and run it again until it passes"
    ),
    "hidden": Violation(
        "last ran inside a task or script, or in a line that hides its exit code, as `| tail` and `; next` do",
        "run it on its own, or joined by &&; before a pipe, put `set -o pipefail;`",
    ),
    "unknown": _NO_EXIT_CODE,
    "passed": _NO_EXIT_CODE,
}


def decide_with_memory(
    plain: Decision,
    packs: Sequence[Pack],
    memory: Memory,
    history: History,
    session: str | None,
    replacing: str | None = None,
) -> Decision:
    """Add `memory` to the decision of the rules without memory, and make it stricter where a rule is broken.

    `memory.at` is the present time, and `session` is escaped. `replacing` is the id of a hook's intent for this same
    call, which is then not counted against a rate.
    """
    rules = {each.key: each for each in keyed_rules(packs)}
    decision, asking = plain, list(plain.asking_rules or ())
    for note in memory.notes:
        pack, rule = rules[note.key].pack, rules[note.key].rule
        for at in note.targets or ():
            violation = _RuleCheck(rule, note, memory, at, history, session, replacing).violation()
            if violation is None:
                continue
            if pack.standing == "untrusted":  # Our wording repeats what the rule names, and tells the agent to run it.
                violation = Violation(clipped(violation.problem), quoted(violation.advice))
            if rule.outcome == "require-approval":
                asking.append(pack.asking_name(rule))
            # A rule explains more than a default that says the same.
            stricter_by = DECISIONS.index(rule.outcome) - DECISIONS.index(decision.outcome)
            if stricter_by > 0 or (stricter_by == 0 and not decision.matched_rule):
                decision = replace(
                    decision,
                    outcome=rule.outcome,
                    part=memory.runs[at].part,
                    matched_rule=pack.rule_reference(rule),
                    reason=f"{violation.problem} ({rule.reason})" if rule.reason else violation.problem,
                    suggestion=f"{violation.advice} ({rule.suggestion})" if rule.suggestion else violation.advice,
                )
            break
    asking_rules = tuple(dict.fromkeys(asking)) if decision.outcome == "require-approval" else None
    return replace(decision, memory=memory, asking_rules=asking_rules)


class _RuleCheck:
    """Whether one run of a rule's target, the one at the position `at`, breaks the rule."""

    def __init__(
        self,
        rule: MemoryRule,
        note: Note,
        memory: Memory,
        at: int,
        history: History,
        session: str | None,
        replacing: str | None,
    ) -> None:
        self._rule, self._note, self._at, self._history = rule, note, at, history
        self._session, self._replacing = session, replacing
        self._now, self._runs, self._run = memory.at, memory.runs, memory.runs[at]
        self._entry = history.entry(self._entry_name(at), self._now)
        self._within = (rule.within_seconds or 0) * 1000

    def violation(self) -> Violation | None:
        kind = self._rule.kind
        if kind == "parameter":
            return self._parameter()
        if kind == "new_host":
            return self._new_host()
        lacks_workspace = self._run.place is None and self._entry_name(self._at).endswith(" None")
        if lacks_workspace and kind in ("rate", "prohibition"):
            return Violation("it is not known in which workspace this would run", "write the directory out")
        if self._rule.max_calls is not None:
            return self._rate(self._rule.max_calls)
        if kind == "prohibition":
            return self._prohibition()
        return self._approval() if kind == "approval" else self._steps()

    def _parameter(self) -> Violation | None:
        problem = dict(self._note.broken or ()).get(self._at)
        return Violation(problem, f"{self._rule.parameter} must be {limits_of(self._rule)}") if problem else None

    def _rate(self, limit: int) -> Violation | None:
        rule, entry, calls = self._rule, self._entry, self._entry.calls
        window = (rule.window_seconds or 0) * 1000
        in_line = sum(at <= self._at for at in self._in_same_scope(self._note.targets))
        announced = len(entry.open.get(self._replacing or "", ()))
        expired = next((at for at, time in enumerate(calls) if time > self._now - window), len(calls))
        used = max((len(calls) - expired if window else entry.total) - announced, 0)
        repeats = self._run.repeats and names_a_command(rule.target)
        if used + in_line <= limit and not repeats:
            return None
        allowed = f"{named(rule.target)} may run at most {rate_of(rule)}{self._where()}"
        if used + in_line <= limit:
            advice = "run it once for each action, without the loop"
            return Violation(f"{allowed}, and a loop cannot be counted", advice)
        if used < limit:
            advice = f"run it at most {limit - used} more"
            return Violation(f"{allowed}, and this line runs it more often than is left", advice)
        if not window:
            return Violation(f"{allowed}, and that is used up", _ASK_THE_USER)
        wait = -((self._now - calls[expired + used - limit] - window) // 1000)
        return Violation(f"{allowed}, and that is used up", f"wait {duration(wait)}, then try again")

    def _prohibition(self) -> Violation | None:
        rule = self._rule
        if rule.after is None:
            return Violation(f"{named(rule.target)} is prohibited", _ASK_THE_USER)
        if (since := self._trigger()) is None:
            return None
        ways_on = [f"run {named(rule.until)} first"] if rule.until else []
        if self._within:
            ways_on.append(f"wait {duration(-((self._now - since.at - self._within) // 1000))}")
        problem = f"{named(rule.target)} is prohibited after {named(rule.after)}{self._where()}"
        return Violation(f"{problem}, and that {_happened(since)}", ", or ".join(ways_on) or _ASK_THE_USER)

    def _approval(self) -> Violation | None:
        rule, why = self._rule, ""
        if rule.after is not None:
            if self._trigger() is None:
                return None
            why = f" after {named(rule.after)}{self._where()}"
        if rule.parameter is not None:
            if (broken := self._parameter()) is None:
                return None
            why += f", since {broken.problem}"
        approved = self._entry.approved
        if approved and (self._now - approved.at <= self._within if self._within else rule.once):
            return None
        return Violation(f"{named(rule.target)} needs a person's approval{why}", "ask the user to approve it")

    def _new_host(self) -> Violation | None:
        rule = self._rule
        new = [each for each in self._run.hosts or () if each not in self._entry.hosts and not _is_known(each, rule)]
        since = self._trigger() if new and rule.after else None
        if not new or (rule.after and since is None):
            return None
        if hosts := [each for each in new if each != UNKNOWN_HOST]:
            problem = f"this sends to {', '.join(hosts)}, which nothing{self._where()} has used yet"
            advice = _ASK_THE_USER if rule.outcome == "deny" else "ask the user to approve it"
        else:
            problem, advice = "this sends to an address that cannot be read from it", "write the address out"
        if since:
            problem += "; the rule applies " + (f"since {since.event_id}" if since.event_id else "because of this line")
        return Violation(problem, advice)

    def _trigger(self) -> Moment | None:
        """The run of `after` that is in force. In one line any order counts: a pipe or a loop can turn it round."""
        rule, in_line = self._rule, self._in_same_scope(self._note.resets)
        # `curl -d @.env` is after the read that it makes itself. The first deploy is not after a deploy.
        if rule.after and (names_a_command(rule.after) or rule.after == rule.target) and not self._run.repeats:
            in_line = [at for at in in_line if at != self._at]
        since = self._moment(max(in_line)) if in_line else self._entry.reset
        expires = self._within and rule.kind in ("prohibition", "new_host")
        if since is None or (expires and self._now - since.at > self._within):
            return None
        ending = self._latest_run(0) if rule.until else None
        return None if ending and ending.clock > since.clock and self._has_passed(ending) else since

    def _steps(self) -> Violation | None:
        rule, steps, previous = self._rule, self._rule.steps, None
        for number, step in enumerate(steps):
            latest = self._latest_run(number)
            found = self._step_problem(latest)
            if latest and previous and not found and rule.kind == "sequence" and not _follows(latest, previous):
                found = Violation(f"has not run since {named(steps[number - 1])} passed", "run it again")
            if found:
                later = steps[number + 1 :] if rule.kind == "sequence" else ()
                rest = ", then ".join(map(named, (*later, rule.target)))
                advice = found.advice if "try again" in found.advice else f"{named(step)}: {found.advice}; then {rest}"
                return Violation(f"{named(rule.target)} needs {named(step)} first, which {found.problem}", advice)
            previous = latest
        return None

    def _step_problem(self, latest: StepRun | None) -> Violation | None:
        if latest is None:
            if self._run.place is None and self._note.scope != "global":
                problem = "may not have run there, since the directory is not known"
                return Violation(problem, "run it with the directory written out")
            return Violation(f"has not run{self._where()}", "run it")
        if not self._has_passed(latest):
            if latest.event_id is None:
                return _MAY_FAIL_IN_LINE
            return _NOT_PASSED[latest.status]
        if cause := self._why_stale(latest):
            return Violation(f"passed, but {cause}", "run it again, after the last change")
        if self._within and latest.ended_at is not None and self._now - latest.ended_at > self._within:
            return Violation(f"passed more than {duration(self._within // 1000)} ago", "run it again")
        return None

    def _has_passed(self, step: StepRun) -> bool:
        if self._rule.proof == "ran":
            return step.has_run
        return step.status == "exit_zero" or (step.status == "passed" and self._rule.proof != "exit_zero")

    def _latest_run(self, number: int) -> StepRun | None:
        """The last run of a step: in this line before the target, or else in the history."""
        in_line = self._in_same_scope(at for step, at in self._note.steps or () if step == number and at < self._at)
        if not in_line:
            return self._entry.steps.get(number)
        return StepRun(
            clock=self._history.clock + in_line[-1],
            at=self._now,
            event_id=None,
            action=None,
            perishes=bool(self._note.perishes),
            status="exit_zero" if in_line[-1] in (self._run.needs or ()) else "hidden",
            has_run=True,
        )

    def _why_stale(self, step: StepRun) -> str | None:
        def since_step(in_history: Moment | None, in_line: list[int]) -> Moment | None:
            before = [at for at in in_line if at < self._at]
            moment = self._moment(before[-1]) if before else in_history
            return moment if moment and moment.clock > step.clock else None

        note, place, stale_after = self._note, self._run.place, self._rule.stale_after
        if stale_after and (reset := since_step(self._entry.reset, self._in_same_scope(note.resets))):
            return _made_stale_by(named(stale_after), reset)
        edits = [at for at in note.edits or () if note.scope == "global" or place in (self._runs[at].edits or ())]
        if step.perishes and (edit := since_step(self._history.last_edit(note, place), edits)):
            return _made_stale_by("an edit", edit)
        return None

    def _moment(self, at: int) -> Moment:
        return Moment(clock=self._history.clock + at, at=self._now, event_id=None)

    def _entry_name(self, at: int) -> str:
        return entry_name(self._note, self._session, self._runs[at].place)

    def _in_same_scope(self, positions: Iterable[int] | None) -> list[int]:
        """Those of the runs that share their history with the target's."""
        return [at for at in positions or () if self._entry_name(at) == self._entry_name(self._at)]

    def _where(self) -> str:
        return in_scope(self._rule, self._session)


def _is_known(host: str, rule: MemoryRule) -> bool:
    return any(host.endswith(each[1:]) if each[0] == "*" else host == each for each in rule.known_hosts or ())


def _follows(step: StepRun, previous: StepRun) -> bool:
    """Within one action it is enough to start later. Across actions, the previous step must have ended first."""
    if step.action == previous.action or previous.ended is None:
        return step.clock > previous.clock
    return step.clock > previous.ended


def _happened(moment: Moment) -> str:
    return f"happened in {moment.event_id}" if moment.event_id else "is in this same line"


def _made_stale_by(what: str, moment: Moment) -> str:
    return f"since then {what} {_happened(moment)}" if moment.event_id else f"{what} in this line would make it stale"
