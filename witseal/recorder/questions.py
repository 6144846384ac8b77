"""A question to a person: all that they must be shown, and the standing grant that could answer its like."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec

from witseal.evidence.events import GRANTED
from witseal.evidence.typed.actions import (
    ActionKind,
    ClassifiedIntent,
    Decision,
    FileWrite,
    GrantScope,
    Principal,
    ShellCommand,
    Stake,
    ToolCall,
)
from witseal.evidence.typed.admin_events import Grant
from witseal.evidence.typed.events import ActionEvent
from witseal.policy.engine import findings
from witseal.policy.kinds import CODE_TAGS, NoKindError, is_within_any, kind_of
from witseal.policy.memory.notes import keyed_rules
from witseal.policy.schema import MemoryRule, Pack, Rule
from witseal.recorded.escaping import with_escaped_bytes
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.judging import Ruling
from witseal.recorder.recording import recordable_json
from witseal.redaction import MARKER
from witseal.risk.flow import trace
from witseal.risk.secret_names import is_secret_variable
from witseal.wording.grants import describe_extent

_SECRET_TAGS = ("credentials", "sends-secret", "shows-credentials")
_ARGUMENTS_THAT_ARE_CODE = ("cmd", "code", "command", "expression", "function", "javascript", "js", "script")
_MAX_KINDS = 10  # A longer list would not be read.


class Offer(msgspec.Struct, frozen=True):
    """The standing grant that a person may make of their answer. It lacks only its scope."""

    kinds: tuple[ActionKind, ...]
    rules: tuple[str, ...]
    session_id: str | None
    workspace: str | None  # None if the action leaves it.

    @property
    def scopes(self) -> list[GrantScope]:
        possible: dict[GrantScope, object] = {"session": self.session_id, "workspace": self.workspace, "always": True}
        return [scope for scope, is_possible in possible.items() if is_possible]

    def extent(self, scope: GrantScope) -> str:
        return describe_extent(scope, self.session_id, self.workspace)

    def as_grant(self, scope: GrantScope, principal: Principal, request_id: str | None = None) -> Grant:
        assert scope in self.scopes
        return Grant(
            grant_id=f"grant_{os.urandom(6).hex()}",
            state=GRANTED,
            principal=with_escaped_bytes(principal),
            scope=scope,
            session_id=self.session_id if scope == "session" else None,
            workspace=self.workspace if scope == "workspace" else None,
            kinds=self.kinds,
            rules=self.rules,
            request_id=request_id,
        )


@dataclass(frozen=True)
class Question:
    """`superseded` is a hook's intent for the same call, whose session this call is in too."""

    caller: Caller
    description: Description
    ruling: Ruling
    superseded: ActionEvent | None = None

    @property
    def session(self) -> str | None:
        return self.superseded.session_id if self.superseded else with_escaped_bytes(self.caller.session)

    @property
    def details(self) -> str | None:
        """A tool's arguments, or what is written, as redacted JSON."""
        return self._details[0]

    @property
    def is_whole(self) -> bool:
        """Whether all of the action can be shown."""
        intent = self.description.real.intent
        lacks_content = isinstance(intent, FileWrite) and intent.content_size_bytes and self.details is None
        return not (self._details[1] or lacks_content)

    @property
    def asked(self) -> list[tuple[ActionKind, str]]:
        """The kind of each part that is asked about, with each rule that asks. Empty if it is `once_only`."""
        return self._asked_or_why_not[0]

    @property
    def once_only(self) -> str | None:
        """Why no standing grant can answer it."""
        return self._asked_or_why_not[1]

    @cached_property
    def offer(self) -> Offer | None:
        kinds = tuple(dict.fromkeys(kind for kind, _ in self.asked))
        rules = tuple(dict.fromkeys(rule for _, rule in self.asked))
        return Offer(kinds, rules, self.session, self.workspace) if kinds else None

    @cached_property
    def workspace(self) -> str | None:
        """The action's workspace, unless a command in it runs elsewhere, as after `cd ..`."""
        real = self.description.real
        if isinstance(real.intent, ShellCommand):
            _, runs = trace(list(real.intent.argv), self.description.places)
            if not all(run.cwd and is_within_any(run.cwd, [real.workspace]) for run in runs):
                return None
        return self.description.recorded.workspace

    def is_no_worse_than(self, shown: ClassifiedIntent, decision: Decision) -> bool:
        """Whether a person who was shown those facts of this same action has seen all that counts now."""
        now, stakes = self.description.recorded, {stake.part: stake for stake in shown.stakes or ()}
        return (
            set(self.ruling.decision.asking_rules or ()) <= set(decision.asking_rules or ())
            and now.risk_class <= shown.risk_class
            and set(now.tags) <= set(shown.tags)
            and _outline(now) == _outline(shown)
            and all(_loses_no_more(stake, stakes.get(stake.part)) for stake in now.stakes or ())
        )

    @cached_property
    def _details(self) -> tuple[str | None, bool]:
        details = self.description.action.details
        return (None, False) if details is None else recordable_json(details, self.description.redactor)

    @cached_property
    def _asked_or_why_not(self) -> tuple[list[tuple[ActionKind, str]], str | None]:
        classified = self.description.recorded
        try:
            self._check_whole_action()
            asking = [*self._asking_plain_rules(), *self._asking_rules_with_memory()]
            asked = [(kind_of(classified.parts[part], classified.workspace), rule) for part, rule in asking]
            if len({kind for kind, _ in asked}) > _MAX_KINDS:
                raise NoKindError("it does too many kinds of thing at once")
        except NoKindError as error:
            return [], str(error)
        return asked, None

    def _check_whole_action(self) -> None:
        """These count in any part, also in one that no rule asks about, since a granted part may be what runs it."""
        classified, action = self.description.recorded, self.description.action
        if classified.risk_class == "C4":
            raise NoKindError("it is C4")
        if action.undoes or any(stake.unsaved_work != "none" for stake in classified.stakes or ()):
            raise NoKindError("unsaved work is at stake")
        if "evidence" in classified.tags:
            raise NoKindError("it touches WitSeal's own files")
        if _handles_a_secret(classified) or MARKER in (self.details or ""):
            raise NoKindError("it holds or handles a secret")
        if not self.is_whole:
            raise NoKindError("it is too large to be shown whole")
        given = (part for part in classified.parts if not part.defined_in and part.risk_class != "C0")
        names = action.details if isinstance(classified.intent, ToolCall) and isinstance(action.details, dict) else ()
        if any(tag in part.tags for part in given for tag in CODE_TAGS) or any(
            str(name).lower() in _ARGUMENTS_THAT_ARE_CODE for name in names
        ):
            raise NoKindError("it runs code that comes with it, or that cannot be seen")

    def _asking_plain_rules(self) -> Iterator[tuple[int, str]]:
        for found in findings(self.ruling.packs, self.description.recorded, with_escaped_bytes(self.caller.agent)):
            if found.outcome == "require-approval":
                if found.part is None:
                    raise NoKindError("a rule asks about the line as a whole")
                yield found.part, _rule_name(found.pack, found.rule)

    def _asking_rules_with_memory(self) -> Iterator[tuple[int, str]]:
        """Only one that asks about its target every time is asking about a kind of action."""
        decision = self.ruling.decision
        if (memory := decision.memory) is None:
            return
        keyed = {each.key: each for each in keyed_rules(self.ruling.packs)}
        for note in memory.notes:
            pack, rule = keyed[note.key].pack, keyed[note.key].rule
            if note.targets and pack.asking_name(rule) in (decision.asking_rules or ()):
                if rule.kind != "approval" or rule.after is not None or rule.parameter is not None:
                    raise NoKindError(f"the rule {rule.id} asks because of its arguments, or of what came before")
                yield from ((memory.runs[at].part, _rule_name(pack, rule)) for at in note.targets)


def _rule_name(pack: Pack, rule: Rule | MemoryRule | None) -> str:
    """A workspace's pack can take any id, but not one with a colon, so it cannot pose as one of the user's."""
    return ("workspace:" if pack.standing else "") + pack.pack_id + (f"/{rule.id}" if rule else "")


def _handles_a_secret(classified: ClassifiedIntent) -> bool:
    """A token that is used to sign in gets no tag, so the variables are looked at too."""
    words = " ".join(word for part in classified.parts if not part.defined_in for word in part.argv or ())
    is_tagged = any(tag in classified.tags for tag in _SECRET_TAGS)
    return classified.redacted or is_tagged or any(map(is_secret_variable, re.findall(r"\$\{?(\w+)", words)))


def _outline(classified: ClassifiedIntent) -> list[object]:
    """It changes with the definition of a task, and with where a link leads."""
    return [(part.argv, part.path, part.paths, part.tool) for part in classified.parts]


def _loses_no_more(stake: Stake, shown: Stake | None) -> bool:
    if stake.unsaved_work == "none":
        return True
    if shown is None or shown.unsaved_work == "none" or (shown.snapshot_covers and not stake.snapshot_covers):
        return False
    return (
        (stake.file_count or 0) <= (shown.file_count or 0)
        and (stake.commit_count or 0) <= (shown.commit_count or 0)
        and set(stake.files or ()) <= set(shown.files or ())
        and set(stake.commits or ()) <= set(shown.commits or ())
    )
