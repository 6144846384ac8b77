"""One run from its start to its end, as the front sees it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress

from msgspec import Struct
from msgspec.structs import replace

from witseal.clients.connect.user import User
from witseal.errors import InputError
from witseal.evidence.events import RUN_SOURCE
from witseal.evidence.typed.actions import Sandbox
from witseal.evidence.typed.events import ActionEvent, RunEnd, RunEvent, RunStart
from witseal.plurals import count
from witseal.process.completion import Completion
from witseal.process.run_support import lack_for_gate
from witseal.process.spawn import NOT_FOUND
from witseal.process.system import original_environment
from witseal.recorder import background
from witseal.recorder.approval import Ask
from witseal.recorder.caller import COMMAND_LINE_AGENT, make_caller
from witseal.recorder.commands import describe_command
from witseal.recorder.judging import ADD_A_PACK
from witseal.recorder.recorder import Admission, Recorder
from witseal.runs import front, guarded, hard_links, requests
from witseal.runs.destinations import UNNEEDED_RULE, host_pattern
from witseal.runs.placeholders import placeholders
from witseal.runs.plan import BWRAP, Plan, Planner
from witseal.runs.profiles import profile_for
from witseal.runs.recording import Batch
from witseal.runs.supervisor import Run
from witseal.settings import variables
from witseal.settings.run_terms import RunTerms
from witseal.settings.settings import Settings
from witseal.store.chain import UNPLACED, sound_action
from witseal.store.clock import new_id

# With these, the agent could answer its own requests or read other machines' evidence.
_WITHHELD = (variables.DASHBOARD_TOKEN, variables.ENROLL_TOKEN, variables.DATABASE)


class Options(Struct, frozen=True):
    argv: list[str]
    mode: str | None
    agent: str | None
    session: str | None
    hosts: Sequence[str]
    writes: Sequence[str]


class OneRun:
    """From here on, all settings of this process are the run's. Its methods raise WitsealError."""

    def __init__(self, given: Settings, options: Options) -> None:
        self._options, self._profile = options, profile_for(options.argv[0])
        for host in options.hosts:
            host_pattern(host)
        named_agent = {variables.AGENT_ID: agent} if (agent := given.agent(options.agent)) else {}
        Settings.run = RunTerms(
            run_id=new_id("run"),
            mode=given.mode(options.mode),
            session=given.session(options.session) or new_id("ses"),
            segment=given.segment,
            data_dir=given.data_dir.root,
            reached_at=given.data_dir.root,
            environment={**given.environment, **named_agent},
        )
        self.settings = settings = Settings()
        default_agent = self._profile.name if self._profile else COMMAND_LINE_AGENT
        self.caller = make_caller(settings, source=RUN_SOURCE, default_agent=default_agent)
        self._is_gated = self.caller.mode == "gate"
        if self._is_gated and (lack := lack_for_gate()):
            raise InputError(f"nothing was run, since {lack.what}; {lack.fix}")
        self._recorder = Recorder(settings, may_fork=True)
        self._action = describe_command(options.argv, self.caller.directory(), os.environ, use_tty=os.isatty(1))
        self._user = User(self.caller.home, self.caller.cwd, os.environ)
        self._chain_offset = self._seen_size = self._chain_size()

    def run(
        self,
        serve: requests.Serve,
        ask: Ask | None,
        inform: Callable[[str], None],
        exit_code_of: Callable[[Completion], int],
    ) -> Completion | Admission:
        """How it ended, or else the denial of its command.

        A program is one action, with the files that it changed. A client is none, since its hooks report its actions.
        """
        executable = getattr(self._action.intent, "executable_resolved", None)
        if executable is None:
            return Completion.not_started(NOT_FOUND, f"{self._options.argv[0]}: command not found")
        self._recorder.require_writable()
        decision = self._recorder.check(self.caller, self._action).policy_decision
        if self._profile and self._is_gated and not decision.active_pack_hashes and decision.outcome == "deny":
            raise InputError(f"{decision.reason}; {decision.suggestion or ADD_A_PACK}")
        asked = decision.confine if self._is_gated else None
        planner = Planner(self.settings, self._user, self._profile, self._options.writes, asked)
        if copied := hard_links.separate(guarded.code_folders(), guarded.programs(self._user)):
            inform(
                f"one-time set-up: WitSeal's install now has its own copy of {count(copied, 'file')} "
                "that it shared with a package cache, so that no run can change them"
            )
        os.makedirs(self.settings.data_dir.root, 0o700, exist_ok=True)
        with placeholders(planner.needed(is_gated=self._is_gated)), ExitStack() as at_end:
            # A run has no resident to sign its last events.
            at_end.callback(background.start_now, self.settings.data_dir, self.caller.environment)
            plan = self._plan(planner, executable, asked)
            if self._profile:
                return self._hold(plan, serve, exit_code_of)
            with self._recorder.begin(self.caller, self._action, ask=ask) as admission:
                if not admission.may_run:
                    return admission
                self._recorder.finish(admission, completion := self._hold(plan, serve, exit_code_of))
                return completion

    def denials(self) -> Iterator[ActionEvent]:
        """Of the starts and connections that this run has blocked, but for those that the client does not need."""
        cue = f'"run_id":"{self.caller.run_id}"'.encode()
        with suppress(OSError), open(self.settings.data_dir.chain(self.settings.segment), "rb") as chain:
            chain.seek(self._chain_offset)
            events = (sound_action(line) for line in chain if cue in line and b'"outcome":"denied_' in line)
            own = (event for event in events if event and event.source == RUN_SOURCE)
            yield from (event for event in own if event.policy_decision.rule_id != UNNEEDED_RULE)

    def _plan(self, planner: Planner, executable: str, asked: Sandbox | None) -> Plan:
        profile, (program, *arguments) = self._profile, self._options.argv
        own_hosts = (*profile.hosts, *profile.named_services(self._user)) if profile else ()
        added = {variables.RUN_ID: self.caller.run_id, variables.SESSION: self.caller.session}
        added |= {"TMPDIR": "/tmp"} if self._is_gated else {}
        if nests := bool((profile and profile.brings_bwrap) or self._user.find_program("bwrap")):
            added["PATH"] = f"{os.path.dirname(BWRAP)}:{os.environ.get('PATH', os.defpath)}"
        environment = original_environment() | {name.encode(): os.fsencode(str(value)) for name, value in added.items()}
        for name in ("", *_WITHHELD):
            environment.pop(name.encode(), None)
        return Plan(
            argv=[program, *(profile.for_nesting if profile and nests else ()), *arguments],
            executable=executable,
            cwd=self.caller.directory(),
            workspace=self._user.project,
            environment=environment,
            profile=profile,
            view=planner.view(executable, is_gated=self._is_gated),
            hosts=tuple(dict.fromkeys((*self._options.hosts, *own_hosts))),
            has_network=asked is None or asked.network,
            hook_lines=planner.hook_lines(),
            nests_sandboxes=nests,
        )

    def _hold(self, plan: Plan, serve: requests.Serve, exit_code_of: Callable[[Completion], int]) -> Completion:
        view, caller = plan.view, self.caller
        started = RunStart(
            argv=tuple(caller.redactor().argv(plan.argv)),
            cwd=plan.cwd,
            profile=plan.profile.name if plan.profile else None,
            allowed_hosts=plan.hosts,
            writable=view.writable,
            read_only=view.read_only,
            hidden=tuple(filter(os.path.exists, view.hidden)),
            private=view.private,
        )
        event = RunEvent(
            **UNPLACED,
            source=RUN_SOURCE,
            mode=caller.mode,
            agent_identifier=caller.agent,
            session_id=caller.session,
            workspace=plan.workspace,
        )
        self._recorder.note(caller, replace(event, started=started))
        spool = os.memfd_create("witseal-starts")
        run = Run(plan=plan, caller=caller, serve=serve, chain_offset=self._chain_offset, spool=spool)
        completion = front.hold(run, self._start_worker)
        Batch(self._recorder, caller, plan.workspace, spool).write()
        ended = RunEnd(exit_code=exit_code_of(completion), error=completion.error or completion.spawn_error)
        self._recorder.note(caller, replace(event, ended=ended))
        return completion

    def _start_worker(self) -> None:
        """For the supervisor, which cannot. Alerts do not wait for the minute to pass."""
        if (size := self._chain_size()) != self._seen_size:
            self._seen_size = size
            start = background.start_now if self.settings.config.alerts else background.start_if_due
            start(self.settings.data_dir, self.caller.environment)

    def _chain_size(self) -> int:
        with suppress(OSError):
            return os.stat(self.settings.data_dir.chain(self.settings.segment)).st_size
        return 0
