"""Write a pack that allows what only reads and the kinds of action that were seen, and asks about the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from witseal.evidence.events import RISK_CLASSES
from witseal.evidence.typed.actions import ClassifiedIntent
from witseal.patterns.syntax import escape
from witseal.plurals import count
from witseal.policy.habits import GRAVE_TAGS, Habit, HabitLimits, Name, is_everyday, limits_of, name_of
from witseal.policy.kinds import CODE_TAGS, EVALUATES, TAKES_CODE, NoKindError, kind_of, may_evaluate
from witseal.policy.matching import Subject, matches
from witseal.policy.schema import POLICY_SCHEMA, Match
from witseal.policy.subcommands import Words, folder_options, interpreters, is_interpreter

Json = dict[str, Any]

MAX_HABITS = 1_000  # Past it, the rarest are left to be asked about.
VARIED = 12  # After so many kinds of everyday work, the next day is sure to bring yet another.

_NEVER_LEARNT = ("evidence", "sends-secret", "shows-credentials")
_MAX_NAMES_IN_AN_ID = 3
_DOWNLOADING = HabitLimits("C3", False, (), True, False)  # Whoever pushes to a remote, or pulls from it, also fetches.
_RUNS_A_STRAY_FILE = "(^[^ ]+| run( -[^ ]+)*) (-$|/|[.][.]/)| (/private)?(/var)?/tmp/| -$| - "
_ALLOW_READING = {
    "id": "allow-reading",
    "match": {
        "understood": True,
        "any_of": [
            {"risk_class": "C0", "not": {"tag": "credentials"}},
            {"risk_class": "C1", "not": {"tag_in": ["credentials", "inline-code", "processes", "writes"]}},
        ],
    },
    "decision": "allow",
    "reason": "this only reads",
    "examples": {"should_match": ["pwd", "git log -p"], "should_not_match": ["touch a", "cat .env"]},
}
_READING = msgspec.convert(_ALLOW_READING["match"], Match)
# The pack's default does not speak for the commands in a task's definition.
_ASK_C3 = {
    "id": "ask-new-c3",
    "match": {"risk_class_in": ["C3", "C4"]},
    "decision": "require-approval",
    "reason": "nothing of this kind was allowed from the history",
}


class Suggester:
    """Give it each action, and ask for the `pack` at any time. It starts with what the pack `protections` stops."""

    def __init__(self, protections: Mapping[str, Any]) -> None:
        self.actions = 0
        self._protections = protections
        self._habits: defaultdict[tuple[HabitLimits, Name], Habit] = defaultdict(Habit)

    def learn(self, classified: ClassifiedIntent) -> None:
        """Nothing is learnt from a line that holds a C4, since the rest of it may have served that."""
        self.actions += 1
        for part in classified.parts if classified.risk_class != "C4" else ():
            if (part.defined_in and part.risk_class < "C3") or any(tag in part.tags for tag in _NEVER_LEARNT):
                continue
            if matches(_READING, Subject.of(part, "", classified.workspace), restricts=False):
                continue
            try:
                kind = kind_of(part, classified.workspace)
            except NoKindError:
                continue
            limits, name = limits_of(kind), name_of(kind)
            self._habits[limits, name].learn(kind, limits)
            if name[1:3] in (("git", ("push",)), ("git", ("pull",))) and not kind.hosts:
                self._habits.setdefault((_DOWNLOADING, name._replace(args=("fetch",))), Habit())

    def pack(self, pack_id: str) -> Json:
        commonest = sorted(self._habits.items(), key=lambda item: -item[1].times)[:MAX_HABITS]
        groups: defaultdict[tuple[HabitLimits, tuple[Words, ...]], Counter[Name]] = defaultdict(Counter)
        for (limits, name), habit in commonest:
            groups[limits, habit.places()][name] = habit.times
        learnt = [_rule(limits, places, names) for (limits, places), names in sorted(groups.items())]
        if (variety := sum(is_everyday(limits) for limits, _ in self._habits)) >= VARIED:
            learnt.insert(0, _allow_everyday_work(variety))
        stops = [each for rule in self._protections["rules"] for each in _asking_below_c4(rule)]
        remembering = [{**rule, "decision": "require-approval"} for rule in self._protections.get("memory_rules", ())]
        return {
            "schema_version": POLICY_SCHEMA,
            "pack_id": pack_id,
            "version": "1.0.0",
            "description": f"Allows what only reads, and the kinds of {count(self.actions, 'recorded action')}. "
            "Asks about the rest, and denies only at C4.",
            "rules": list(_with_unique_ids([*stops, _ALLOW_READING, *learnt, _ASK_C3])),
            **({"memory_rules": remembering} if remembering else {}),
            "default_decision": "require-approval",
        }


def rules_to_review(pack: Json) -> list[str]:
    """The ids of the rules that allow a C3, or what is not understood."""
    allowing = ((rule["id"], rule["match"]) for rule in pack["rules"] if rule["decision"] == "allow")
    return [name for name, match in allowing if "C3" in match.get("risk_class_in", ()) or "understood" not in match]


def _allow_everyday_work(variety: int) -> Json:
    excluded = [
        {"tag_in": sorted({*CODE_TAGS, *GRAVE_TAGS} - {"deletes"})},
        {"tool_matches": ""},
        {"executable_matches": f"(^|/){_one_of(interpreters())}[0-9.]*$"},
        {
            "any_of": [{"command_matches": each} for each in (_RUNS_A_STRAY_FILE, TAKES_CODE)],
            # The arguments of these are names and text.
            "not": {"any_of": [{"program": "git"}, {"tag": "writes", "target_matches": ""}]},
        },
    ]
    return {
        "id": "allow-everyday-work",
        "match": {"risk_class_in": ["C1", "C2"], "understood": True, "not": {"any_of": excluded}},
        "decision": "allow",
        "reason": f"WitSeal knows what this does, it stays near the workspace, and {variety} kinds of that were seen",
    }


def _asking_below_c4(rule: Mapping[str, Any]) -> Iterator[Json]:
    """A rule that stops something, as rules that stop the same and deny only at C4."""
    plain, match = {key: value for key, value in rule.items() if key != "examples"}, rule["match"]
    if rule["decision"] == "deny" and match.get("risk_class") != "C4":
        yield {**plain, "id": f"{rule['id']}-c4", "match": {"risk_class": "C4", "all_of": [match]}}
        below = {"risk_class_in": list(RISK_CLASSES[:-1]), "all_of": [match]}
        yield {**plain, "match": below, "decision": "require-approval"}
    elif rule["decision"] != "allow":
        yield plain


def _with_unique_ids(rules: Iterable[Mapping[str, Any]]) -> Iterator[Json]:
    seen = Counter[str]()
    for rule in rules:
        seen[name := rule["id"]] += 1
        yield {**rule, "id": name if seen[name] == 1 else f"{name}-{seen[name]}"}


def _rule(limits: HabitLimits, places: tuple[Words, ...], names: Counter[Name]) -> Json:
    hosts, paths, folders = places
    choices = _choices(sorted(names), in_any_folder=not limits.is_unknown)
    match: Json = dict(choices[0]) if len(choices) == 1 else {"any_of": choices}
    match["risk_class_in"] = list(RISK_CLASSES[: RISK_CLASSES.index(limits.risk_class) + 1])
    excluded: list[Json] = [{"tag_in": sorted({*CODE_TAGS, *GRAVE_TAGS} - {*limits.grave_tags})}]
    if not limits.is_unknown:
        match["understood"] = True
    elif any(name.action_type == "shell_command" and not name.is_exact for name in names):
        scripted = sorted({name.program_or_tool for name in names if _is_an_interpreter(name)})
        # What follows an interpreter's script is the script's own business.
        excluded.append({"command_matches": TAKES_CODE, **({"not": {"program_in": scripted}} if scripted else {})})
    if evaluating := sorted({name.program_or_tool for name in names if may_evaluate(name.program_or_tool)}):
        excluded.append({"program_in": evaluating, "command_matches": EVALUATES})
    if limits.is_held_to_hosts:
        excluded.append({"host_matches": f"^(?!{_one_of(hosts)}$)" if hosts else ""})
    if paths or folders:
        options = [f"{_one_of(paths)}$"] * bool(paths) + [f"{_one_of(folders)}(/|$)"] * bool(folders)
        match["target_matches"] = "|".join(f"^{option}" for option in options)
    elif limits.is_held_to_paths:
        excluded.append({"target_matches": ""})
    match["not"] = excluded[0] if len(excluded) == 1 else {"any_of": excluded}
    seen = f"seen {count(names.total(), 'time')}" if names.total() else "this goes with a push or a pull that was seen"
    remarks = [*limits.grave_tags, *["not understood"] * limits.is_unknown]
    return {
        "id": f"{_label(names)}-{limits.risk_class.lower()}",
        "match": match,
        "decision": "allow",
        "reason": seen + (f" ({', '.join(remarks)})" if remarks else ""),
    }


def _is_an_interpreter(name: Name) -> bool:
    return name.action_type == "shell_command" and is_interpreter(name.program_or_tool.rpartition("/")[2])


def _choices(names: list[Name], *, in_any_folder: bool) -> list[Json]:
    """Matches, of which one holds for each of these names."""
    commands: defaultdict[str, list[Name]] = defaultdict(list)
    for name in names:
        if name.action_type == "shell_command":
            commands[name.program_or_tool].append(name)
    bare = [program for program, uses in commands.items() if any(not (use.args or use.is_exact) for use in uses)]
    choices: list[Json] = [{"program_in": bare}] if bare else []
    for program, uses in commands.items():
        if program not in bare:
            ways = [_arguments(use) for use in uses]
            verbs = [" ".join(use.args) for use in uses if not (use.is_exact or use.args[0].startswith("-"))]
            if in_any_folder and verbs and (options := folder_options(program)):
                ways.append({"command_matches": f"^[^ ]+ {_one_of(options)} [^ ]+ {_one_of(verbs)}( |$)"})
            choices.append({"program": program, **(ways[0] if len(ways) == 1 else {"any_of": ways})})
    if tools := [name.program_or_tool for name in names if name.action_type == "tool_call"]:
        choices.append({"tool_matches": f"^{_one_of(tools)}$"})
    return choices + [{"action_type": name.action_type} for name in names if name.action_type.startswith("file_")]


def _arguments(name: Name) -> Json:
    prefix = {"args_prefix": list(name.args)} if name.args else {}
    whole = " ".join((name.program_or_tool, *name.args))
    return {**prefix, "command_matches": f"^{escape(whole)}$"} if name.is_exact else prefix


def _label(names: Counter[Name]) -> str:
    totals = Counter[str]()
    for name, times in names.items():
        totals[name.program_or_tool.partition("=")[0].rpartition("/")[2] or name.action_type] += times
    words = [word for word, _ in totals.most_common(_MAX_NAMES_IN_AN_ID)]
    words += ["etc"] * (len(totals) > len(words))
    return re.sub("[^a-z0-9]+", "-", "-".join(words).lower())[:50].strip("-") or "program"


def _one_of(texts: Iterable[str]) -> str:
    options = sorted(map(escape, texts))
    return options[0] if len(options) == 1 else f"({'|'.join(options)})"
