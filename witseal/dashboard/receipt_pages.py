"""One event in full, and its receipt as a file."""

import json

from starlette.exceptions import HTTPException
from starlette.responses import Response

from witseal.audit.absences import why_content_is_absent
from witseal.audit.index import Index
from witseal.audit.narrative.files import ChangeTeller, undoers_after
from witseal.audit.narrative.rows import row_of
from witseal.audit.narrative.telling import prompt_beside
from witseal.audit.records import Record, texts_in
from witseal.audit.stories import Step
from witseal.dashboard.visit import Visit, notice_page
from witseal.errors import EvidenceError, MalformedError
from witseal.evidence.receipts import receipt_file

_MOST_CHILDREN = 500
# What every event has, so that the rest of one of an unknown kind can be listed.
_ENVELOPE = frozenset(
    "schema_version kind sequence previous_event_hash event_hash event_id receipt_id chain_segment_id timestamp "  # noqa: SIM905
    "originating_node versions content_blob session_id agent_identifier".split()
)


def receipt(visit: Visit, index: Index) -> Response:
    record, reader = named_record(visit, index), visit.reader(index)
    try:
        contents, problem = record.contents(index.chain.blob), None
    except EvidenceError as error:
        contents, problem = [], error
        for content_hash in record.content_hashes():
            reader.content(content_hash)  # It notes which were changed.
    events, fields = index.story(record) or [record], record.event.as_json()
    so_far = [each for each in events if each.position <= record.position]
    turn, changes = getattr(record.event, "turn", None), None
    if any(each.action and each.action.effects for each in so_far):
        teller = ChangeTeller(reader, undoers_after(reader, record.position) if reader.saved else None)
        changes = teller.changes([Step(tuple(so_far))], [reader.name_of(record)])
    return visit.render(
        "receipt.html",
        index,
        record=record,
        event=record.event,
        row=row_of(reader, so_far),
        changes=changes,
        fields=fields,
        contents=contents,
        texts=texts_in(contents),
        fate=why_content_is_absent(record, index.chain),
        content_problem=problem and str(problem),
        is_content_changed=problem is not None and not isinstance(problem, MalformedError),
        other_fields={name: value for name, value in fields.items() if name not in _ENVELOPE},
        events=events,
        turn=turn,
        prompt=prompt_beside(index, record, turn and turn.prompt_event_id),
        parent=index.find_beside(record, record.parent),
        children=index.children(record, _MOST_CHILDREN),
        most_children=_MOST_CHILDREN,
    )


def download_receipt(visit: Visit, index: Index) -> Response:
    """The receipt as a file, the same as `receipt show --json` prints."""
    record = named_record(visit, index)
    try:
        content = (
            None if visit.given("content") == "no" else next(map(index.chain.blob, record.event.blob_hashes), None)
        )
    except EvidenceError as error:
        visit.doubt_verdict()
        detail = f"{error}. A receipt that held it would not verify, and the event itself is intact."
        without = visit.url(f"/receipts/{record.reference}/json", content="no")
        return notice_page("The recorded content was changed", detail, 409, (without, "Download it without content"))
    return Response(
        json.dumps(receipt_file(record.event, content), indent=2) + "\n",
        media_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="receipt-{record.sequence}.json"'},
    )


def named_record(visit: Visit, index: Index) -> Record:
    reference = visit.request.path_params["reference"]
    if (record := index.find(reference)) is None:
        raise HTTPException(404, f"There is no event {reference}.")
    return record
