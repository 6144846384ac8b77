"""Judge and record each program that is about to start in a run."""

import errno
import os
import time
from dataclasses import replace

from witseal.errors import WitsealError
from witseal.evidence.typed.actions import ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.process.held_calls import HeldCall
from witseal.recorded.content import Started
from witseal.recorder.caller import Caller
from witseal.recorder.describing import describe
from witseal.recorder.judging import Judge
from witseal.recorder.recorder import Recorder
from witseal.recorder.stakes import with_stakes
from witseal.runs.connections import Explain
from witseal.runs.excuses import ACTION, Excuses, Judged, approved
from witseal.runs.lineage import Lineage, Origin, Process
from witseal.runs.open_actions import OpenAction, OpenActions
from witseal.runs.plan import Plan
from witseal.runs.profiles import profile_for
from witseal.runs.programs import Program, action_for, is_made_since, read_program
from witseal.runs.recording import Batch, record_at_once
from witseal.store.clock import now, system_clock

_HARMLESS_SECONDS = 1.0  # For so long, the same harmless command is not judged anew.
_MAX_REMEMBERED = 1024
_CLOCK_TICK_SECONDS = 0.02  # A file's time of birth can lag by this.


class Starts:
    def __init__(
        self,
        plan: Plan,
        recorder: Recorder,
        caller: Caller,
        actions: OpenActions,
        lineage: Lineage,
        batch: Batch,
        explain: Explain,
    ) -> None:
        self._plan, self._recorder, self._caller, self._actions = plan, recorder, caller, actions
        self._lineage, self._batch, self._explain = lineage, batch, explain
        self._began = time.time()
        self._first: Origin | None = None
        self._client_files = {os.path.realpath(plan.executable)}
        self._harmless: dict[Program, tuple[float, Judged]] = {}
        self._last_denied: tuple[Process, tuple[str, ...]] | None = None
        self._excuses = Excuses(plan, actions, lineage.proc)

    def answer(self, call: HeldCall) -> None:
        try:
            program, process = read_program(call, self._lineage.proc), self._lineage.process_of(call.thread)
        except OSError as error:
            call.end(error.errno or errno.EPERM)
            return
        program, above = self._as_typed(program), self._lineage.origin_above(process)
        if self._last_denied == (process, program.argv):  # A shell goes on along PATH.
            call.end(errno.EPERM)
            return
        refusal: ActionEvent | WitsealError | None
        try:
            refusal = self._admit(program, process, above)
        except WitsealError as error:
            refusal = error
        if refusal is None:
            call.let_through()
            return
        self._last_denied = process, program.argv
        self._explain(call, above, f"the start of {os.path.basename(program.command[0])}", refusal)
        call.end(errno.EPERM)

    def _as_typed(self, program: Program) -> Program:
        """Claude Code has the agent's `find` and `grep` start its own file under another name."""
        typed = self._plan.profile.as_typed(program.argv) if self._plan.profile else None
        if typed and os.path.realpath(program.executable) in self._client_files:
            return program._replace(argv=typed, is_built_in=True)
        return program

    def _admit(self, program: Program, process: Process, above: Origin | None) -> ActionEvent | None:
        """The denial, if it may not start."""
        self._actions.catch_up()
        action_id = nearest.action_id if (nearest := above or self._first) else None
        judged = self._judge(program, above, self._actions.by_id.get(action_id or ""))
        origin, excuse = self._excuses.place(program, process, above, action_id, judged)
        is_gated = self._caller.mode == "gate" and judged.decision.outcome != "allow"
        if excuse is None and (is_gated or judged.counts_in_memory):
            self._batch.write()  # So that the chain shows what led to it.
            caller = replace(self._caller, parent_event_id=origin.action_id)
            event = record_at_once(self._recorder, caller, judged.description.action, judged.description)
            if not event.is_pending:
                return event
            if event.approval:
                origin, excuse = approved(origin, OpenAction(event, judged.command), judged), ACTION
        recorded = judged.description.recorded
        started = Started(
            at=now(),
            argv=judged.command.argv,
            executable=judged.command.executable_resolved or "",
            cwd=judged.command.cwd,
            pid=process.pid,
            parent_pid=above.pid if above else None,
            risk_class=recorded.risk_class,
            parts=() if excuse else recorded.parts,
            decision=judged.decision.outcome,
            rule_id=judged.decision.rule_id,
            let_through_as=excuse,
        )
        self._batch.add_start(started, origin.action_id)
        if judged.is_risky and excuse is None:
            self._batch.write()
        self._first = self._first or origin
        if origin.is_client and profile_for(program.executable):
            self._client_files.add(os.path.realpath(program.executable))
        self._lineage.note(process, origin)
        return None

    def _judge(self, program: Program, above: Origin | None, within: OpenAction | None) -> Judged:
        until, judged = self._harmless.get(program, (0.0, None))
        if judged and time.monotonic() < until:
            return judged
        settings, caller = self._recorder.settings, self._caller
        profile = self._plan.profile if above and above.is_client else None
        line = profile.line_in(program.shell_line) if profile and program.shell_line else None
        description = describe(caller, action_for(program, self._plan.workspace, line), settings.data_dir)
        # What a build has made, it may remove. That is nobody's unsaved work.
        since = (within.intent.time.timestamp() if within else self._began) - _CLOCK_TICK_SECONDS
        paths = [path for part in description.real.parts for path in part.paths or ()]
        if description.real.risk_class == "C4" or not paths or not all(is_made_since(path, since) for path in paths):
            description = with_stakes(settings, caller, description, is_watched=within is not None)
        decision = Judge(settings, caller, description).rule(system_clock()).decision
        assert isinstance(description.recorded.intent, ShellCommand)
        judged = Judged(description, decision, description.recorded.intent)
        if not (judged.is_risky or judged.counts_in_memory or paths or line):
            if len(self._harmless) >= _MAX_REMEMBERED:
                self._harmless.clear()
            self._harmless[program] = time.monotonic() + _HARMLESS_SECONDS, judged
        return judged
