"""What one action is to the rules with memory: the `Memory` of its decision.

A run is one start of a part, in the order of the line. A note names runs by position: the `targets` that its rule
judges, the `steps` that it waits for, and the `resets` that undo those. A place is a short hash of a workspace.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256

import msgspec

from witseal.evidence.typed.actions import ClassifiedIntent, Memory, Note, Part, Run, ShellCommand
from witseal.paths import within
from witseal.policy.engine import part_subjects
from witseal.policy.matching import Subject, targets_of
from witseal.policy.memory.destinations import destinations
from witseal.policy.memory.history import WAITING_KINDS
from witseal.policy.memory.parameters import broken_limit
from witseal.policy.memory.selectors import EDITS, is_edit, names_a_command, selects
from witseal.policy.pack_changes import terms_of
from witseal.policy.schema import MemoryRule, Pack, Selector, choices
from witseal.risk import Places
from witseal.risk.flow import trace

MAX_RUNS = 256
_HELP_ONLY = "only prints its help or version."


class KeyedRule(msgspec.Struct, frozen=True):
    """A rule with memory, and the key under which its history is kept."""

    pack: Pack
    rule: MemoryRule
    key: str


def keyed_rules(packs: Sequence[Pack]) -> Iterator[KeyedRule]:
    """A rule that two of the workspaces' packs share is one rule, so that it counts an action once."""
    shared = set()
    for keyed in (each for pack in packs for each in _keyed_rules_of(pack)):
        if keyed.key not in shared:
            yield keyed
        if keyed.pack.standing:
            shared.add(keyed.key)


def take_notes(
    packs: Sequence[Pack],
    escaped: ClassifiedIntent,
    agent: str,
    arguments: object,
    find_runs: Callable[[], Sequence[Run]],
) -> Memory | None:
    """The runs and notes of an action, or None if no rule is about it. The caller fills in the time, `at`.

    `agent` is escaped too. `arguments` are those of a tool call, else None. `find_runs` is called at most once.
    """
    subjects = part_subjects(escaped, agent)
    if isinstance(arguments, str):  # Some clients pass on the model's own string.
        arguments = _parsed(arguments)
    if len(subjects) == 1 and (part := subjects[0].part).tool is not None and not any(map(_selects_arguments, packs)):
        concerned = _roles_of_tool(tuple(packs), part, agent, escaped.workspace)
    else:
        concerned = _all_roles(packs, subjects, arguments)
    if not concerned:
        return None
    runs = tuple(find_runs())
    notes = tuple(note for roles in concerned if (note := _note(roles, runs, escaped, arguments)))
    return Memory(at=0, runs=runs, notes=notes) if notes else None


def runs_of(
    classified: ClassifiedIntent,
    agent: str,
    places: Callable[[], Places],
    git_root: Callable[[str], str | None],
    hosts_of: Callable[[Part], tuple[str, ...]],
) -> tuple[Run, ...]:
    """The runs of an action, with the workspaces that each runs in and edits.

    `classified` is not escaped, since its paths are looked up. `git_root` gives the repository that a path outside
    the action's workspace is in, if any. `hosts_of` gives a part's destinations, as they may be recorded.
    """
    intent, workspace, subjects = classified.intent, classified.workspace, part_subjects(classified, agent)

    def workspace_of(path: str) -> str | None:
        return workspace if workspace and within(path, workspace) else git_root(path)

    def run(part: int, cwd: str | None, *, shown: bool, repeats: bool = False, needs: Sequence[int] = ()) -> Run:
        here = workspace if cwd == intent.cwd else cwd and workspace_of(cwd)
        edits = None
        if is_edit(subjects[part]):
            paths = targets_of(subjects[part].part)
            edited = {workspace_of(path) for path in paths if _is_source(path)} if paths else {here or workspace}
            edits = tuple(sorted(map(_short_hash, filter(None, edited))))
        place = None if cwd is None else _short_hash(here)
        return Run(
            part=part,
            place=place,
            edits=edits,
            hosts=hosts_of(subjects[part].part) or None,
            needs=tuple(needs) or None,
            shown=shown or None,
            repeats=repeats or None,
        )

    if not isinstance(intent, ShellCommand):
        return tuple(run(part, intent.cwd, shown=True) for part in range(len(subjects)))
    parts, traced = trace(list(intent.argv), places())
    outline = [(part.action_type, part.program) for part in parts]
    if not 0 < len(traced) <= MAX_RUNS or outline != [(part.action_type, part.program) for part in classified.parts]:
        # With the order unknown, no part of a line can vouch for another.
        return tuple(run(part, intent.cwd, shown=False) for part in range(len(subjects)))
    index = {part: at for at, part in enumerate(parts)}
    return tuple(
        run(index[each.part], each.cwd, shown=each.is_shown, repeats=each.repeats, needs=sorted(each.needs))
        for each in traced
    )


class _Roles(msgspec.Struct, frozen=True):
    """The parts of an action, by index, that one rule is about."""

    keyed: KeyedRule
    targets: set[int]
    steps: list[set[int]]
    resets: set[int]
    edits: set[int]
    watches_edits: bool


def _all_roles(packs: Sequence[Pack], subjects: Sequence[Subject], arguments: object) -> list[_Roles]:
    """The roles that the action's parts have in each rule that is about one of them."""
    found = (_roles(keyed, subjects, arguments) for keyed in keyed_rules(packs))
    return [roles for roles in found if roles.targets or roles.resets or roles.edits or any(roles.steps)]


@lru_cache(maxsize=1000)
def _roles_of_tool(packs: tuple[Pack, ...], part: Part, agent: str, workspace: str | None) -> list[_Roles]:
    """Cached, since a proxy meets the same few tools again and again. No selector may read an argument."""
    return _all_roles(packs, [Subject.of(part, agent, workspace)], None)


@lru_cache(maxsize=64)
def _selects_arguments(pack: Pack) -> bool:
    return any(isinstance(each, str) and "=" in each for rule in pack.memory_rules for each in rule.all_choices)


def _roles(keyed: KeyedRule, subjects: Sequence[Subject], arguments: object) -> _Roles:
    def parts(selector: Selector, restricts: bool = True) -> set[int]:
        return {at for at, each in enumerate(subjects) if selects(selector, each, arguments, restricts=restricts)}

    rule = keyed.rule
    steps = [{at for at in parts(step, False) if not _is_help(subjects[at].part)} for step in rule.steps]
    waits = rule.kind in WAITING_KINDS
    undoing = choices((EDITS if rule.stale_after is None else rule.stale_after) if waits else rule.after)
    watches_edits = waits and EDITS in undoing
    own = set[int]().union(*steps)  # What a step writes is part of that step.
    edits = parts(EDITS) - own if watches_edits else set()
    resets = parts(tuple(each for each in undoing if not (watches_edits and each == EDITS))) - own
    # Most actions name no host, and are then spared the selectors and the tracing of their line.
    names_no_host = rule.kind == "new_host" and not any(destinations(each.part) for each in subjects)
    targets = set() if names_no_host else parts(rule.target)
    return _Roles(keyed, targets, steps, resets, edits, watches_edits)


def _note(roles: _Roles, runs: Sequence[Run], action: ClassifiedIntent, arguments: object) -> Note | None:
    def runs_among(chosen: set[int]) -> tuple[int, ...]:
        return tuple(at for at, run in enumerate(runs) if run.part in chosen) if chosen else ()

    rule, targets, resets = roles.keyed.rule, runs_among(roles.targets), runs_among(roles.resets)
    parts, is_about_hosts = action.parts, rule.kind == "new_host"
    if is_about_hosts:
        targets = tuple(at for at in targets if runs[at].hosts)
    steps = tuple((step, at) for step, chosen in enumerate(roles.steps) for at in runs_among(chosen))
    edits = tuple(at for at in runs_among(roles.edits) if runs[at].edits)
    if not (targets or steps or resets or edits):
        return None
    if rule.kind == "rate" and not names_a_command(rule.target):
        targets = targets[:1]  # A class of actions is counted once for each action.
    broken = perishes = None
    if rule.parameter is not None and targets:
        broken = tuple((at, why) for at in targets if (why := broken_limit(rule, parts[runs[at].part], arguments)))
    if roles.watches_edits and steps:
        # Unless the rule says so itself, an edit makes the result of a command stale and not that of a tool.
        perishes = rule.stale_after is not None or parts[0].argv is not None
    return Note(
        pack_id=roles.keyed.pack.pack_id,
        rule_id=roles.keyed.pack.asking_name(rule),
        key=roles.keyed.key,
        kind=rule.kind,
        scope=rule.effective_scope,
        targets=targets or None,
        steps=steps or None,
        resets=resets or None,
        edits=edits or None,
        broken=broken,
        max_calls=rule.max_calls,
        window_seconds=rule.window_seconds,
        perishes=perishes,
        # A `cd` does not leave behind what the agent has read.
        place=_short_hash(action.workspace) if is_about_hosts else None,
    )


@lru_cache(maxsize=64)
def _keyed_rules_of(pack: Pack) -> list[KeyedRule]:
    return [KeyedRule(pack, rule, _key(pack, rule)) for rule in pack.memory_rules]


def _key(pack: Pack, rule: MemoryRule) -> str:
    """A rule keeps its history when its wording or limits change, and starts anew when its subject does."""
    if pack.standing:  # It shares a history only with a rule that does the very same, and never with the user's.
        return _short_hash(["workspace", rule.id, terms_of(rule)])
    subject = (rule.kind, rule.target, rule.requires, rule.after, rule.until, rule.stale_after)
    return _short_hash(msgspec.to_builtins([pack.pack_id, rule.id, *subject, rule.scope, rule.window_seconds]))


def _is_source(path: str) -> bool:
    return "/.git/" not in path and not path.endswith(".log")


def _is_help(part: Part) -> bool:
    words = (part.argv or ())[1:]
    return "--help" in words or "--version" in words or any(reason.endswith(_HELP_ONLY) for reason in part.reasons)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _short_hash(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
