"""The options that choose events, which every audit command takes, and the table that lists them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from witseal.audit.filters import parse_filters
from witseal.audit.records import Record
from witseal.audit.session_names import shortened
from witseal.audit.times import show_time
from witseal.cli.common import one_of, shown_command
from witseal.cli.stderr import complain
from witseal.errors import EvidenceError
from witseal.filtering.keys import KEYS, OUTCOME_WORDS

if TYPE_CHECKING:
    from witseal.audit.index import Index

NoIndex = Annotated[bool, typer.Option("--no-index", help="Read the whole chain, and do not use the search index.")]

_ONE, _SEVERAL = str | None, list[str] | None
_OPTIONS = {
    "since": (
        _ONE,
        "TIME",
        "Only from this time on: 2h, yesterday, 2026-12-25, 14:10. Times are local unless they have a zone.",
    ),
    "until": (_ONE, "TIME", "Only up to the end of this day, minute or second."),
    "by_end": (bool, None, "With --until, leave out the actions that were still running then, as a chart does."),
    "agent": (_SEVERAL, "NAME", "Only of this agent."),
    "session": (
        _SEVERAL,
        "ID",
        "Only in this session. Give its id, its first characters, or its short form in a table.",
    ),
    "workspace": (_SEVERAL, "PATH|NAME", "Only in this project. Give its path, any folder inside it, or its name."),
    "risk": (_SEVERAL, "CLASS", "Only of this risk class, C0 to C4. C3+ is C3 and above."),
    "outcome": (
        _SEVERAL,
        "WORD",
        "Only with this outcome: ok, failed, denied, would_deny, lost, flagged and others, or an event's own outcome.",
    ),
    "decision": (_SEVERAL, "WORD", "Only with this decision: allow, require-approval or deny."),
    "tool": (_SEVERAL, "NAME", "Only of this tool, program or type of action."),
    "kind": (_SEVERAL, "KIND", "Only this kind of event, such as action, prompt or purge."),
    "path": (_SEVERAL, "PATH", "Only what names or changes this file, or one in this folder. * and ? are wildcards."),
    "grep": (
        _ONE,
        "TEXT",
        "Only with this text, ignoring case, in a command, its arguments, output or diffs, or a prompt.",
    ),
}
# What the shell completes. Of the outcomes it offers only the everyday words.
_WORDS = {**{name: key.known for name, key in KEYS.items() if key.known}, "outcome": tuple(OUTCOME_WORDS)}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Put the filter options in the place of a command's `filters` parameter."""

    @wraps(command)
    def run(**given: Any) -> None:
        command(filters=parse_filters(**{name: given.pop(name) for name in _OPTIONS}), **given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [
        inspect.Parameter(
            name, keyword, default=False if kind is bool else None, annotation=Annotated[kind, _option(name, var, text)]
        )
        for name, (kind, var, text) in _OPTIONS.items()
    ]
    own = inspect.signature(command).parameters.values()
    merged = [new for each in own for new in (options if each.name == "filters" else [each.replace(kind=keyword)])]
    run.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in merged}
    return run


def _option(name: str, metavar: str | None, text: str) -> Any:
    if metavar is None:
        return typer.Option(f"--{name.replace('_', '-')}", help=text)
    if name in _WORDS:
        return one_of(_WORDS[name], metavar=metavar, help=text)
    return typer.Option(metavar=metavar, help=text)


def table_row(record: Record) -> tuple[object, ...]:
    """Sequence, time, agent, session, risk, outcome and action."""
    facets, outcome = record.facets, record.outcome
    if facets.status == "unknown" and record.action and record.action.execution_result:
        outcome += " (no exit code)"
    names = map(shortened, (facets.agent, record.session))
    return record.number, show_time(record.time), *names, facets.risk, outcome, shown_command(record.summary)


def mention_gaps(gaps: list[str]) -> None:
    for gap in gaps:
        complain(f"{gap}, so this may not be all")


def fail_if_damaged(index: "Index") -> None:
    mention_gaps(index.gaps)
    if damage := index.damage:
        raise EvidenceError(f"the evidence is damaged, so this may not be all: {damage}. `witseal verify` says more")
