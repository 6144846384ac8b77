"""Describe what a person is asked to approve, and what a standing grant covers."""

import json
from collections.abc import Iterable
from typing import Any

from witseal.evidence.events import GRANTED
from witseal.evidence.typed.actions import ActionKind, GrantScope
from witseal.evidence.typed.admin_events import Grant
from witseal.printable import printable
from witseal.wording.quoting import command_line


def describe_kind(kind: ActionKind) -> str:
    """Describe a kind of action, such as `git push ..., up to C3 (network, pushes)`."""
    if kind.program is not None:
        words = command_line((kind.program, *(kind.args or ())))
        what = f"exactly `{words}`" if kind.exact else f"`{words} ...`"
    elif kind.action_type == "tool_call":
        what = f"the tool {kind.tool}, with any arguments"
    else:
        verb = "reading" if kind.action_type == "file_read" else "deleting" if "deletes" in kind.tags else "writing"
        what = f"{verb} by the tool {kind.tool}" if kind.tool else verb
    places = [*(kind.paths or ()), *(f"{folder} and what is in it" for folder in kind.folders or ())]
    facts = [*kind.tags, *["not understood"] * (not kind.understood)]
    limits = (
        kind.hosts and f"only to {' or '.join(kind.hosts)}",
        places and f"only on {' or '.join(places)}",
        f"up to {kind.risk_class}" + (f" ({', '.join(facts)})" if facts else ""),
    )
    return ", ".join([what, *(limit for limit in limits if isinstance(limit, str))])


def describe_extent(scope: GrantScope, session_id: str | None, workspace: str | None) -> str:
    if scope == "always":
        return "always, in every workspace"
    return f"in the session {session_id}" if scope == "session" else f"in the workspace {workspace}"


def extent_of(grant: Grant) -> str:
    return describe_extent(grant.scope, grant.session_id, grant.workspace)


def describe_rules(rules: Iterable[str]) -> str:
    named = (rule.partition("/") for rule in rules)
    return ", ".join(f"rule {rule} of {pack}" if rule else f"the default of {pack}" for pack, _, rule in named)


def describe_grant(grant: Grant) -> str:
    did = "made" if grant.state == GRANTED else grant.state
    kinds = "; ".join(map(describe_kind, grant.kinds))
    return f"{grant.principal.identifier} {did} the standing grant {grant.grant_id}, {extent_of(grant)}: {kinds}"


def detail_lines(details: Any) -> list[str]:
    """All of a write's content, an edit or a tool's arguments, safe to show. No line can pass for one of ours."""
    if isinstance(details, dict):
        return [line for key, value in details.items() for line in _field(printable(str(key)), value)]
    if details is None:
        return []
    text = details if isinstance(details, str) else json.dumps(details, ensure_ascii=False)
    return [f"| {printable(line, keep=chr(9))}" for line in text.removesuffix("\n").split("\n")]


def stored_detail_lines(text: str | None) -> list[str]:
    """The lines that `detail_lines` gives for the JSON text that a request holds."""
    try:
        return detail_lines(json.loads(text or "null"))
    except (ValueError, RecursionError):
        return detail_lines(text)


def _field(name: str, value: Any) -> list[str]:
    if isinstance(value, str) and "\n" in value:
        return [f"| {name}:", *(f"|   {line}" for line in detail_lines(value))]
    return [f"| {name}: {printable(json.dumps(value, ensure_ascii=False))}"]
