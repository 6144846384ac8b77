"""The reports of `witseal.contracts`, for a terminal and as Markdown. All that comes from a catalog stays text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from witseal.audit.escaping import code_block, code_span
from witseal.cli.common import colour
from witseal.plurals import count
from witseal.printable import printable
from witseal.wording.tool_changes import diff_lines, quote_value

Report = dict[str, Any]
Finding = dict[str, Any]

COLOURS = {"breaking": "red", "review": "yellow", "compatible": "green"}
_ORDER = ("breaking", "removed", "review", "compatible", "added", "unchanged")
_MAX_LISTED_CALLS = 5
_HIDDEN = "Counterexamples are hidden; --show-values shows them."


def as_text(report: Report) -> Iterator[str]:
    for finding in _worth_showing(report):
        yield from finding_as_text(finding)
        yield ""
    yield from _calls_summary(report)
    yield from [_HIDDEN] if _hides_values(report) else ()
    yield f"{colour(report['status'].upper(), COLOURS[report['status']])}: {_totals(report)}"


def finding_as_text(finding: Finding) -> Iterator[str]:
    yield f"{colour(_label(finding), COLOURS[finding['verdict']])}  {printable(finding['tool'])}"
    yield from (f"  {printable(line)}" for line in _details(finding))
    yield from (f"  {printable(line)}" for line in diff_lines(finding))


def as_markdown(report: Report) -> Iterator[str]:
    yield f"## Tool contracts: {report['status']}\n\n{_totals(report)}.\n"
    yield from (f"{line}.\n" for line in _calls_summary(report))
    if shown := _worth_showing(report):
        yield "| Tool | Finding | Verdict |\n|---|---|---|"
        yield from (f"| {code_span(e['tool']).replace('|', '¦')} | {_label(e)} | {e['verdict']} |" for e in shown)
        yield ""
    for finding in shown:
        if finding["status"] != "added":
            yield f"### {code_span(finding['tool'])}: {_label(finding)}\n"
            yield from _fenced("text", list(_details(finding)))
            yield from _fenced("diff", list(diff_lines(finding)))
    yield from [f"{_HIDDEN}\n"] if _hides_values(report) else ()
    yield f"Before: `{report['before']['digest']}`\n\nAfter: `{report['after']['digest']}`"


def replayed(call: dict[str, Any]) -> str:
    return str(call["reason"]) + ("" if call["arguments"] is None else f": {quote_value(call['arguments'])}")


def _fenced(language: str, lines: list[str]) -> Iterator[str]:
    if body := "\n".join(map(printable, lines)):
        yield code_block(body, language) + "\n"


def _worth_showing(report: Report) -> list[Finding]:
    changed = (each for each in report["findings"] if each["status"] != "unchanged")
    return sorted(changed, key=_urgency)


def _urgency(finding: Finding) -> tuple[int, int]:
    return list(COLOURS).index(finding["verdict"]), _ORDER.index(finding["status"])


def _label(finding: Finding) -> str:
    if finding["status"] == finding["verdict"] or finding["status"] not in COLOURS:
        return str(finding["status"])
    label = "breaking only with --strict" if finding["status"] == "breaking" else "compatible"
    return label + (", needs review" if finding["verdict"] == "review" else "")


def _totals(report: Report) -> str:
    labels = Counter(map(_label, sorted(report["findings"], key=_urgency)))
    counted = "; ".join(f"{number:,} {label}" for label, number in labels.items())
    return f"{count(len(report['findings']), 'tool')} ({counted})" if labels else "no tools"


def _hides_values(report: Report) -> bool:
    return not report["values_shown"] and any(each["counterexample_from"] for each in report["findings"])


def _calls_summary(report: Report) -> Iterator[str]:
    if (calls := report["calls"]) is None:
        return
    tried = calls["would_fail"] + calls["still_work"]
    yield (
        f"{calls['would_fail']:,} of {count(tried, 'valid call')} would now fail" if tried else "No call could be tried"
    )
    if calls["unusable"]:
        reasons = ", ".join(f"{number:,} {why.replace('_', ' ')}" for why, number in calls["unusable"].items())
        yield f"{count(sum(calls['unusable'].values()), 'call')} could not be used: {reasons}"
    if calls["rejected_before"]:
        yield f"{count(calls['rejected_before'], 'call')} already failed the old schema"
    if calls["other_tools"]:
        yield f"{count(calls['other_tools'], 'call')} named no tool of the old catalog"


def _details(finding: Finding) -> Iterator[str]:
    yield from [finding["reason"]] if finding["reason"] else ()
    is_input = finding["side"] == "input"
    if finding["schema_path"]:
        yield f"rule: {finding['schema_path']} in the {'new input' if is_input else 'old output'} schema"
    if finding["undeclared_only"]:
        yield f"it takes {'an argument that the old' if is_input else 'a property that the new'} schema never declared"
    if finding["counterexample"] is not None:
        source = ", shrunk from a real call" if finding["counterexample_from"] == "calls" else ""
        yield f"counterexample{source}: {quote_value(finding['counterexample'])}"
    if (calls := finding["calls"]) and calls["would_fail"]:
        yield f"{calls['would_fail']:,} of {count(calls['would_fail'] + calls['still_work'], 'valid call')} would fail:"
        for each in calls["failures"][:_MAX_LISTED_CALLS]:
            named = "" if each["tool"] == finding["tool"] else f" ({each['tool']})"
            yield f"  {each['origin']}{named}: {each['reason']}"
