"""A file's history: each action that changed it, with its prompt, its diff and the command that undoes it."""

import os
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from witseal.audit.edits.file_edits import real_text
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.index import Index
from witseal.audit.narrative.files import ChangeTeller, undoers_after
from witseal.audit.narrative.reading import Reader
from witseal.audit.narrative.rows import row_of
from witseal.audit.origins.answers import ChangeJson
from witseal.audit.origins.history import History
from witseal.audit.origins.paths import count_changes, explain_path
from witseal.audit.records import RISKS
from witseal.audit.stories import Step
from witseal.dashboard.search_page import MOST_COUNTED
from witseal.dashboard.visit import Visit
from witseal.errors import InputError
from witseal.evidence.canonical import escape_bytes
from witseal.filtering.keys import check_length
from witseal.paths import within

CHANGES_ON_A_PAGE = 20
FILES_ON_A_PAGE = 30


def file_history(visit: Visit, index: Index) -> Response:
    typed, reader = visit.given("path") and check_length("path", visit.given("path")), visit.reader(index)
    if "\0" in typed:
        raise InputError("the path holds a NUL")
    history = History(index, reader.saved or SavedVersions(None, {}), reader.blob)
    if not typed.startswith("/"):
        paths = _paths_named(visit, history, typed.strip()) if typed.strip() else []
        if len(paths) == 1:
            return RedirectResponse(visit.url("/file", path=escape_bytes(paths[0])), 303)
        if typed.strip():
            return visit.render("files.html", index, typed=typed.strip(), paths=list(map(escape_bytes, paths)))
        return _changed_files_page(visit, reader)
    path, page = os.path.normpath(real_text(typed)), visit.number("page") or 1
    if typed != typed.rstrip() and not count_changes(history, path, 1):
        return RedirectResponse(visit.url("/file", path=typed.rstrip()), 303)
    if not visit.chosen and visit.chain.settings is None:
        # Each machine has its own file there, with its own sessions, so they have no history in common.
        machines = sorted({each.record.machine for each in islice(history.visits_at([path]), MOST_COUNTED)})
        if len(machines) == 1:
            return RedirectResponse(visit.url("/file", path=typed, machine=machines[0]), 303)
        if machines:
            return visit.render("file_machines.html", index, path=escape_bytes(path), machines=machines)
    most = max(MOST_COUNTED, (page + 1) * CHANGES_ON_A_PAGE)
    total = count_changes(history, path, most)
    pages = _count_pages(total, CHANGES_ON_A_PAGE, page)
    answer = explain_path(history, path, page * CHANGES_ON_A_PAGE, is_here=reader.saved is not None)
    return visit.render(
        "file.html",
        index,
        path=escape_bytes(path),
        answer=answer,
        entries=list(_entries(reader, answer["changes"][(page - 1) * CHANGES_ON_A_PAGE :], path)),
        total=min(total, most),
        is_counted=total <= most,
        page=page,
        pages=pages,
    )


def _count_pages(total: int, on_a_page: int, asked_for: int) -> int:
    if asked_for > (pages := max(ceil(total / on_a_page), 1)):
        raise HTTPException(404, f"There is no page {asked_for}: the last is {pages}.")
    return pages


def _changed_files_page(visit: Visit, reader: Reader) -> Response:
    """Somewhere to start, for whoever does not know the file's name. Each file comes once, with its latest change."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    may_write = reader.index.records(replace(visit.narrowing, risks=RISKS[1:]), newest_first=True)
    for record in islice(may_write, MOST_COUNTED):
        action = (record.observer or record).action
        content = reader.content(action.effects_blob) if action else None
        if effects := content and content.effects:
            for path, file in zip(effects.file_paths, effects.files, strict=True):
                found.setdefault((record.machine, path), {"path": path, "file": file, "record": record})
    page = visit.number("page") or 1
    return visit.render(
        "files.html",
        reader.index,
        typed="",
        paths=[],
        changed=list(found.values())[(page - 1) * FILES_ON_A_PAGE : page * FILES_ON_A_PAGE],
        total=len(found),
        actions_read=MOST_COUNTED if next(may_write, None) else None,
        page=page,
        pages=_count_pages(len(found), FILES_ON_A_PAGE, page),
    )


def _paths_named(visit: Visit, history: History, name: str) -> list[str]:
    """A name is looked for from the top of each workspace, and else as the end of any changed path."""
    if name.startswith("~"):
        return [os.path.expanduser(name)] if os.path.isabs(os.path.expanduser(name)) else []
    name, found = os.path.normpath(name), set[str]()
    for action in (each.watched for each in history.visits_at([name]) if each.watched):
        for path in history.edits(action):
            start, ending, _ = f"{path}/".rpartition(f"/{name}/")
            found |= {f"{start}/{name}"} if ending else set()
    workspaces = history.index.resolved(visit.narrowing).workspaces
    return sorted(path for path in found if not workspaces or any(within(path, each) for each in workspaces))


def _entries(reader: Reader, changes: list[ChangeJson], path: str) -> list[dict[str, Any]]:
    found = [(change, record) for change in changes if (record := reader.index.find(change["event_id"]))]
    first = min((record.position for _, record in found), default=None)
    teller = ChangeTeller(reader, undoers_after(reader, first) if reader.saved and first is not None else None)
    entries = []
    for change, record in found:
        events = reader.index.story(record) or [record]
        # Before a move, the file had another path.
        own = [path, *(each["path"] for each in change["files"])]
        told = teller.changes([Step(tuple(events))], [reader.name_of(record)], only=own)
        entries.append({"change": change, "record": events[-1], "row": row_of(reader, events), "told": told})
    return entries
