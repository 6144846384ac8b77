"""Write a report as a file that needs nothing else. Times are local, and the report says in which zone."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from witseal.audit import times
from witseal.audit.chart import SERIES, Timeline, actions_in, timeline_svg
from witseal.audit.closed_chains import reference_to
from witseal.audit.escaping import code_block, code_span, visible
from witseal.audit.metrics import show_value
from witseal.audit.narrative import rendering as narrative
from witseal.audit.opening import EvidencePlace
from witseal.audit.report.contents import SECTIONS, Report
from witseal.audit.report.entries import ReportEntry
from witseal.audit.times import milliseconds
from witseal.wording import command_line, printable

_BAR_CHARACTERS = 30
_CHART_WIDTHS = {"wide": 960, "narrow": 360}
_ENDS = ("since", "until")
_HEADLINES = {
    "actions": ("Actions", "actions"),
    "denied": ("Denied", "denied"),
    "would_deny": ("Would be denied", "would_deny"),
    "asked": ("Approvals sought", "approvals"),
    "failed": ("Failed", "failed"),
    "lost": ("Lost", "lost"),
}
_REPLY_HEADLINE = {"flagged": ("Flagged replies", "flagged")}


def render(report: Report, form: str) -> bytes:
    """The bytes of a report as html, markdown or json."""
    if form == "json":
        return json.dumps(report.document, indent=2).replace("\x7f", "\\u007f").encode() + b"\n"
    style = files(__package__).joinpath("templates/report.css").read_text("utf-8") + narrative.style()
    anchors = _anchors(report)
    page = _environment().get_template("report.html" if form == "html" else "report.md")
    return page.render(
        **report.document,
        stories=report.stories,
        cut_sections=report.cut_sections,
        evidence_url=lambda row: anchors.get(getattr(row, "receipt", None) or row.event),
        file_url=lambda _: None,
        most_characters=None,
        titles=SECTIONS,
        headlines=_HEADLINES | (_REPLY_HEADLINE if report.document["counts"]["replies"] else {}),
        series=SERIES,
        closed_chains=report.document["source"].get("closed_chains", ()),
        scope=_scope(report.document["filters"]),
        lookup=_lookup(report.document["source"]),
        zone=times.local(times.now()).strftime("%Z"),
        charts={name: Markup(timeline_svg(report.timeline, width=width)) for name, width in _CHART_WIDTHS.items()},
        text_chart="\n".join(_text_chart(report.timeline)),
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
    ).encode()


def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), narrative.LOADER]),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        finalize=visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        narrative.FILTERS,
        anchor=_anchor,
        code=code_span,
        block=code_block,
        line=lambda text: printable(str(text)),
        percent=lambda share: "-" if share is None else f"{share * 100:.3g}%",
        details=_details,
        badge=_badge,
        reference=_reference,
    )
    environment.globals["show_value"] = show_value
    return environment


def _anchor(entry: ReportEntry, section: str) -> str:
    return f"{section}-{entry['event_hash'][:16] if 'segment' in entry else entry['sequence']}"


def _anchors(report: Report) -> dict[str, str]:
    """Where each event's entry is, by its receipt id and by how a person names it. The last section has all actions."""
    return {
        name: f"#{_anchor(entry, section)}"
        for section, listed in report.document["sections"].items()
        for entry in listed["entries"]
        for name in (entry["receipt"], _reference(entry))
    }


def _scope(filters: dict[str, Any]) -> str:
    """The options that choose the same events again. A typed --until lasts to the end of its second."""
    ends = {name: [times.show_time(milliseconds(filters[name]) - (name == "until"))] for name in filters.keys() & _ENDS}
    options = {name: given if isinstance(given, list) else [given] for name, given in {**filters, **ends}.items()}
    flags = ["--by-end"] if options.pop("by_end", None) else []
    words = (word for name, values in options.items() for value in values for word in (f"--{name}", value))
    return command_line([*words, *flags])


def _lookup(source: EvidencePlace) -> str:
    """The command that shows a receipt."""
    if "file" in source:
        return command_line(["witseal", "receipt", "show", "SEQ", "--from", source["file"]])
    if "database" in source:
        export = ["evidence", "export", "--database", source["database"], "--machine", source["machine"] or "MACHINE"]
        chain = ["--segment", source["segment"] or "SEGMENT"]
        exported = command_line(["witseal", *chain, *export, "--start", "SEQ", "--end", "SEQ"])
        return f"{exported} | witseal receipt show --from -"
    segment = [] if source["segment"] in (None, "default") else ["--segment", source["segment"]]
    return command_line(["witseal", *segment, "receipt", "show", "SEQ"])


def _reference(entry: ReportEntry) -> str:
    """How a person names the event of an entry, as `Record.number` does."""
    return reference_to("" if "machine" in entry else entry.get("segment", ""), entry["sequence"])


def _badge(entry: ReportEntry) -> str:
    if entry["decision"] == "deny" and entry["status"] != "denied":
        return "would deny"
    return str(entry["status"] or (entry["verdict"] or "").lower() or entry["kind"])


def _details(entry: ReportEntry) -> list[tuple[str, str]]:
    """The labels and texts that stand below the line of an entry."""
    approval, took = entry.get("approval"), entry["duration_ms"]
    ended = times.show_time(milliseconds(entry["time"]))
    who = approval and approval["summary"]
    details = {
        "outcome": _joined(
            entry["outcome"], entry.get("result"), took is not None and f"took {times.show_duration(took)}"
        ),
        "began": began if (began := times.show_time(milliseconds(entry["started_at"]))) != ended else None,
        "decision": entry["decision"] and f"{entry['decision']} by {entry['rule']}: {entry['decision_reason']}",
        "because of": entry.get("because_of"),
        "approval": approval and _joined(who, approval["reason"]),
        "risk": entry["risk"] and " ".join([entry["risk"], *entry["classification_reasons"]]),
        "agent": _joined(entry["agent"], entry["session"] and f"session {entry['session']}"),
        "turn": _joined(
            (prompt := entry.get("prompt_event_id")) and f"of the prompt {prompt}",
            (model := entry.get("model")) and f"model {model}",
            (subagent := entry.get("subagent")) and f"subagent {subagent}",
        ),
        "machine": entry.get("machine") and f"{entry['machine']}, segment {entry['segment']}",
        "way in": entry.get("mode") and f"{entry['source']}, in {entry['mode']} mode",
        "directory": entry.get("cwd"),
        "effects": entry.get("effects"),
        "confined": entry.get("confinement"),
        "coverage": entry.get("notice"),
        "content": entry.get("content_missing"),
        "receipt": entry["receipt"],
        "event hash": entry["event_hash"],
    }
    claims = [("claim", "{verdict} “{text}”: {reason}".format(**claim)) for claim in entry.get("claims", ())]
    return [*claims, *((label, str(text)) for label, text in details.items() if text)]


def _joined(*parts: object) -> str:
    return "; ".join(str(part) for part in parts if part)


def _text_chart(timeline: Timeline) -> Iterator[str]:
    bars = {bucket.start: series for bucket in timeline.buckets if any((series := bucket.drawn).values())}
    most = max(map(actions_in, bars.values()), default=0)
    for start, series in bars.items():
        total = actions_in(series)
        bar = "█" * max(round(_BAR_CHARACTERS * total / most), 1)
        notable = (f"{n:,} {SERIES[name][0].lower()}" for name, n in series.items() if n and name != "ok")
        line = f"{times.show_time(start)[:16]}  {bar:<{_BAR_CHARACTERS}}  {total:>{len(f'{most:,}')},}"
        yield f"{line}  {', '.join(notable)}".rstrip()
