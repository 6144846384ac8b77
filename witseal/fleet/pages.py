"""The dashboard as a collector serves it, with the pages that only a fleet has."""

import json
import tempfile
from collections import abc
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import IO

from rich.filesize import decimal
from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp

from witseal.audit.index import Index
from witseal.audit.opening import EvidencePlace, examination_of
from witseal.audit.records import storable
from witseal.dashboard.app import build_app
from witseal.dashboard.receipt_pages import named_record
from witseal.dashboard.session_pages import named_session, page_of, report_download
from witseal.dashboard.visit import Visit
from witseal.errors import InputError
from witseal.fleet import incidents, roster, tables, viewers
from witseal.fleet.collection import Collection
from witseal.fleet.dashboard import FleetBackend
from witseal.fleet.export import CollectedExport, prove_event
from witseal.fleet.troubles import sentence
from witseal.fleet.verifying import verify_collection

ROWS_ON_A_PAGE = 50
_CHUNK_BYTES = 2**18
_WORDS = {"GRAVE_KINDS": incidents.GRAVE_KINDS, "size": decimal, "sentence": sentence}


def build_dashboard(backend: FleetBackend, token: str, hosts: abc.Collection[str]) -> ASGIApp:
    """The fleet's dashboard. It accepts `token`, and the tokens of the named viewers."""
    pages = {
        "/machines": machines,
        "/machines/evidence": download_chain,
        "/receipts/{reference}/proof": download_proof,
        "/session/report": download_report,
    }
    return build_app(backend, token, hosts, more_pages=pages, is_viewer=partial(viewers.admits, backend.engine))


def machines(visit: Visit, index: Index) -> Response:
    """The list, or the machine that is chosen."""
    if (collection := _collection_of(index)).machine is not None:
        return _machine(visit, index, collection)
    if (show := visit.given("show")) not in ("", "ended"):
        raise HTTPException(404, f"There is no list {show!r}.")
    db = collection.db
    in_service, ended = roster.count(db, roster.IS_IN_SERVICE), roster.count(db, ~roster.IS_IN_SERVICE)
    total, which = (ended, ~roster.IS_IN_SERVICE) if show else (in_service, roster.IS_IN_SERVICE)
    page, pages = page_of(visit, total, ROWS_ON_A_PAGE)
    found = list(roster.listed(db, which, limit=ROWS_ON_A_PAGE, skip=(page - 1) * ROWS_ON_A_PAGE, worst_first=True))
    numbers = {"in_service": in_service, "ended": ended, "total": total, "page": page, "pages": pages}
    return visit.render("machines.html", index, machines=found, show=show, **numbers, **_WORDS)


def _machine(visit: Visit, index: Index, collection: Collection) -> Response:
    db, is_chosen = collection.db, tables.machines.c.name == visit.name
    [machine] = roster.listed(db, is_chosen)
    page, pages = page_of(visit, machine["incidents"], ROWS_ON_A_PAGE)
    own = incidents.SUMMARIES.where(is_chosen).order_by(~incidents.IS_OPEN, tables.incidents.c.id.desc())
    found = list(map(incidents.as_json, db.execute(own.limit(ROWS_ON_A_PAGE).offset((page - 1) * ROWS_ON_A_PAGE))))
    facts = {"machine": machine, "chains": list(collection.chains()), "incidents": found}
    return visit.render("machine.html", index, page=page, pages=pages, **facts, **_WORDS)


def download_chain(visit: Visit, index: Index) -> Response:
    """What `evidence export --database` writes. It is whole before it is sent, so that a fault is an error page."""
    chosen = replace(_collection_of(index), segment=storable(visit.given("chain")) or None)
    export, chain = CollectedExport(chosen, 0, None, content=visit.given("content") != "no"), chosen.one_chain()
    with ExitStack() as unless_it_is_sent:
        file = unless_it_is_sent.enter_context(tempfile.TemporaryFile())
        export.write_package(file)
        unless_it_is_sent.pop_all()
    headers = {**_saved_as(f"{chain.machine_name}-{chain.name}.json"), "Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), media_type="application/json", headers=headers)


def download_proof(visit: Visit, index: Index) -> Response:
    record = named_record(visit, index)
    proof = prove_event(_collection_of(index), record, content=visit.given("content") != "no")
    headers = _saved_as(f"{record.machine}-{record.segment}-{record.sequence}.proof.json")
    return Response(json.dumps(proof, indent=2) + "\n", media_type="application/json", headers=headers)


def download_report(visit: Visit, index: Index) -> Response:
    """What `report --database --machine --session` writes, but a viewer is not told where the database is."""
    if (collection := _collection_of(index)).machine is None:
        raise InputError("a session's report is of one machine: choose the machine")
    only = named_session(visit, index)
    source: EvidencePlace = {"database": "the collector's database", "machine": collection.machine, "segment": None}
    with examination_of(source, only, verify_collection(collection, content=True), collection) as found:
        return report_download(visit, found)


def _collection_of(index: Index) -> Collection:
    assert isinstance(index.chain, Collection)
    return index.chain


def _saved_as(name: str) -> dict[str, str]:
    """The names of machines and segments are of plain ASCII."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _chunks(file: IO[bytes]) -> abc.Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
