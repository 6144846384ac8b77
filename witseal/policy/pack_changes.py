"""How one content of a workspace's pack differs from an earlier one, rule by rule."""

from typing import Any

import msgspec

from witseal.policy.schema import MemoryRule, Pack, Rule

_DECIDE_NOTHING = ("reason", "suggestion", "examples")


class PackChange(msgspec.Struct, frozen=True):
    what: str  # Such as "dropped the denial no-push". It holds a rule's id, which may be a stranger's text.
    may_loosen: bool
    before: Any = None  # The JSON of the rule, without what decides nothing.
    after: Any = None


def terms_of(rule: Rule | MemoryRule) -> dict[str, Any]:
    """What a rule does, as JSON."""
    return {key: value for key, value in msgspec.to_builtins(rule).items() if key not in (*_DECIDE_NOTHING, "id")}


def changes(before: Pack | None, after: Pack | None) -> list[PackChange]:
    """Those that may loosen come first. A missing pack counts as one with no rules."""
    old, new = _by_id(before), _by_id(after)
    found = []
    for key in {**old, **new}:
        was, now = old.get(key), new.get(key)
        if was and not now:
            found.append(PackChange(f"dropped {_name(was)}", _restricts(was), before=terms_of(was)))
        elif now and not was:
            found.append(
                PackChange(f"added {_name(now)}", not _restricts(now) or _opens_paths(now), after=terms_of(now))
            )
        elif was and now and terms_of(was) != terms_of(now):
            found.append(PackChange(f"changed {_name(was)}", True, terms_of(was), terms_of(now)))
        elif was and now and (was.reason, was.suggestion) != (now.reason, now.suggestion):
            found.append(PackChange(f"reworded {_name(was)}", False, _words(was), _words(now)))
    if [key for key in old if key in new] != [key for key in new if key in old]:
        found.append(PackChange("put the rules in another order", True))
    old_default, new_default = (pack.default if pack else "allow" for pack in (before, after))
    if old_default != new_default:
        is_looser = new_default == "allow" or old_default == "deny"
        found.append(PackChange(f"changed the default from {old_default} to {new_default}", is_looser))
    return sorted(found, key=lambda change: not change.may_loosen)


def _by_id(pack: Pack | None) -> dict[tuple[str, int], Rule | MemoryRule]:
    """Two rules may have one id, so each is numbered among those."""
    found: dict[tuple[str, int], Rule | MemoryRule] = {}
    seen: dict[str, int] = {}
    rules: tuple[Rule | MemoryRule, ...] = (*pack.rules, *pack.memory_rules) if pack else ()
    for rule in rules:
        seen[rule.id] = seen.get(rule.id, 0) + 1
        found[rule.id, seen[rule.id]] = rule
    return found


def _restricts(rule: Rule | MemoryRule) -> bool:
    return isinstance(rule, MemoryRule) or rule.restricts or bool(rule.confine)


def _opens_paths(rule: Rule | MemoryRule) -> bool:
    return isinstance(rule, Rule) and bool(rule.confine) and (rule.confine is not True or not rule.restricts)


def _words(rule: Rule | MemoryRule) -> dict[str, str]:
    return {key: text for key, text in (("reason", rule.reason), ("suggestion", rule.suggestion)) if text}


def _name(rule: Rule | MemoryRule) -> str:
    nouns = {"allow": "allowance", "deny": "denial", "require-approval": "question"}
    return f"the {nouns[rule.decision] if isinstance(rule, Rule) else 'rule with memory'} {rule.id}"
