"""Describe what a command changed, and how the kernel confined it."""

import shlex
from collections import Counter
from pathlib import PurePosixPath

from witseal.evidence.typed.actions import EffectCounts
from witseal.evidence.typed.events import ActionEvent
from witseal.plurals import count
from witseal.recorded.content import Content, Effects, Endpoint, FileChange, FolderChange, IgnoredTree

_CHANNELS = {
    "network": "network",
    "tcp": "plain TCP",
    "udp": "UDP",
    "unix_sockets": "outside Unix sockets",
    "signals": "outside signals",
}


def summarise_effects(outcome: ActionEvent) -> str | None:
    """Made from the event alone, so it outlives a purge. None where effects were not watched."""
    if (effects := outcome.effects) is None:
        return None
    is_other_change = effects.ignored_trees or effects.snapshot
    remarks = [_counts(effects) or ("no listed file changed" if is_other_change else "no change seen")]
    if effects.ignored_trees:
        remarks.append(f"changes in {count(effects.ignored_trees, 'ignored tree')}")
    if effects.unsaved and not effects.files:  # With no file among them, they are folders that were never entered.
        remarks[0] = f"removed {count(effects.unsaved, 'folder')} that snapshots leave out"
    elif effects.unsaved:
        remarks.append(f"{effects.unsaved:,} not saved")
    if outcome.unreported_effects and effects.snapshot:
        remarks.append("its end was not reported, so they may be another's")
    if not effects.complete:
        remarks.append("incomplete")
    if effects.overlapped:
        remarks.append("another action overlapped")
    return "; ".join(remarks)


def effect_rows(content: Content | None, most: int | None = None) -> list[tuple[str, str, str]]:
    """A row of label, subject and detail for each effect in an outcome's content.

    Each sort of effect is cut at `most` rows by itself, so that many files hide no endpoint or limit.
    """
    if content is None or (effects := content.effects) is None:
        return []
    files = sorted(effects.files, key=lambda each: not each.sensitive)
    sorts = {
        "files": [(each.change, each.path, _file_detail(each)) for each in files],
        "folders": [(each.change, each.path + "/", _unsaved(each.unsaved)) for each in _telling_folders(effects)],
        "refs": [("ref", each.name, f"{_commit(each.before)} -> {_commit(each.after)}") for each in effects.refs],
        "trees": [("ignored", each.path + "/", _counts(each)) for each in effects.ignored],
        "processes": [("process", shlex.join(each.argv), "sampled") for each in effects.processes or ()],
        "endpoints": [(each.role, _address(each), f"{each.protocol}, sampled") for each in effects.endpoints or ()],
        "overlaps": [("overlap", each, "it may have made some of these changes") for each in effects.overlapping],
        "limits": [("limit", limit, "") for limit in effects.limits],
    }
    for name, rows in sorts.items():
        if most is not None and len(rows) > most + 1:
            rows[most:] = [("", f"[... {len(rows) - most:,} more {name} ...]", "")]
    return [row for rows in sorts.values() for row in rows]


def describe_confinement(event: ActionEvent) -> str | None:
    """None where no confinement was asked for."""
    if (confinement := event.confinement) is None:
        return None
    if not confinement.enforced:
        return f"NOT confined: {confinement.reason}"
    channels = set(confinement.blocked or ())
    channels -= {"tcp", "udp"} if "network" in channels else set()
    blocked = ", ".join(title for channel, title in _CHANNELS.items() if channel in channels)
    return (
        f"Landlock ABI {confinement.abi}; may write {', '.join(confinement.writable or ())}; "
        f"cannot read {', '.join(confinement.hidden or ())}" + (f"; no {blocked}" if blocked else "")
    )


def describe_endpoint(endpoint: Endpoint) -> str:
    return f"{_address(endpoint)} ({endpoint.role}, {endpoint.protocol})"


def _counts(counts: EffectCounts | IgnoredTree) -> str:
    numbers = {"created": counts.created, "changed": counts.changed, "deleted": counts.deleted}
    return ", ".join(f"{number} {change}" for change, number in numbers.items() if number)


def _file_detail(file: FileChange) -> str:
    states = [state for state in (file.before, file.after) if state]
    details = []
    if any(state.sha256 for state in states):
        details.append(" -> ".join(dict.fromkeys((state.sha256 or "not hashed")[:12] for state in states)))
    if file.diff:
        marks = Counter(line[:1] for line in file.diff.split("\n"))
        details.append(f"+{marks['+']} -{marks['-']}")
    if len({state.mode for state in states}) > 1:
        details.append("mode " + " -> ".join(state.mode for state in states))
    return ", ".join(filter(None, [*details, "sensitive" if file.sensitive else "", _unsaved(file.unsaved)]))


def _unsaved(why: str | None) -> str:
    return f"not saved: {why}" if why else ""


def _commit(commit: str | None) -> str:
    return commit[:12] if commit else "none"


def _telling_folders(effects: Effects) -> list[FolderChange]:
    """That a folder came or went with its files goes without saying."""
    holders = {str(parent) for file in effects.files for parent in PurePosixPath(file.path).parents}
    return [each for each in effects.folders if each.unsaved or each.change == "changed" or each.path not in holders]


def _address(endpoint: Endpoint) -> str:
    host = f"[{endpoint.address}]" if ":" in endpoint.address else endpoint.address
    return f"{host}:{endpoint.port}"
