"""One request for a page: the chain that it is about, links that stay on that chain, and the frame of every page."""

import re
from contextlib import AbstractContextManager
from functools import cache, cached_property, partial
from hashlib import sha256
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from witseal.audit import times
from witseal.audit.edits.saved import SavedVersions
from witseal.audit.filters import Filters, parse_filters
from witseal.audit.index import Index
from witseal.audit.narrative.reading import Reader, command_start
from witseal.audit.narrative.rows import summary_of, text_said
from witseal.audit.narrative.telling import title_of
from witseal.audit.records import Record
from witseal.dashboard import backend
from witseal.dashboard.chain_status import chain_status_of, despite
from witseal.dashboard.rendering import templates
from witseal.errors import InputError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.typed.events import ClaimCheckEvent, HandoffEvent, PromptEvent
from witseal.recorder import grants, standing
from witseal.recorder.grants import PENDING

_MOST_WORKSPACES = 200  # In the menu. Any other can be typed in Activity.
_MOST_SAID = 1000


class Visit:
    def __init__(self, request: Request, source: backend.Backend) -> None:
        self.request, self.backend = request, source
        self.names = source.names(self.given(source.noun))
        self.name = self.given(source.noun) or self.names[0]
        if self.name not in self.names:
            raise HTTPException(404, f"There is no {source.noun} {self.name}.")
        self.chain = source.chain(self.name)
        self.chosen = {} if self.name == self.names[0] else {source.noun: self.name}
        # Taken before anything is read, so that what is recorded meanwhile makes the page ask again.
        self._revision = self.chain.revision()
        self._reader: Reader | None = None

    def given(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def number(self, name: str) -> int | None:
        """A page, a turn or a position in the chain, if one was asked for. Raises InputError."""
        text = self.given(name)
        if text and not (text.isdecimal() and len(text) <= 18):
            raise InputError(f"{name} is {text!r}, which is no whole number")
        return int(text) if text else None

    def url(self, path: str, /, **query: object) -> str:
        """It stays on the chain and in the workspace, unless `query` names another or None."""
        kept = {**self.chosen, "workspace": self.given("workspace")}
        everything = query | {name: value for name, value in kept.items() if name not in query}
        wanted = {name: value for name, value in everything.items() if value not in (None, "")}
        return self.request.scope.get("root_path", "") + path + (f"?{urlencode(wanted)}" if wanted else "")  # type: ignore[no-any-return]

    @cached_property
    def narrowing(self) -> Filters:
        """To the workspace that was chosen, if any. Raises InputError."""
        return parse_filters(workspace=[self.given("workspace")] if self.given("workspace") else None)

    @cached_property
    def witseal(self) -> list[str]:
        """The words that start a command on this chain."""
        return command_start(self.chain.settings, self.names[0]) if self.chain.settings else ["witseal"]

    def open_index(self) -> AbstractContextManager[Index]:
        """The verdict is taken first. A later one could reach past this index, which would look like a cut."""
        _ = self.check
        return self.chain.open_index()

    def reader(self, index: Index) -> Reader:
        if self._reader is None:
            settings = self.chain.settings
            saved = SavedVersions(settings.data_dir, settings.environment) if settings else None
            states = {request.request_id: request.state for request in self.requests}
            self._reader = Reader(index, self.witseal, saved, is_whole=False, request_states=states)
        return self._reader

    def close(self) -> None:
        if self._reader and self._reader.saved:
            self._reader.saved.close()

    def doubt_verdict(self) -> None:
        """This visit has seen changed content, so no page should go on saying VALID until the next run is due."""
        if self.check.verdict and self.check.verdict.valid:
            self.chain.verify_again()

    @cached_property
    def check(self) -> backend.Check:
        return self.chain.check()

    @cached_property
    def troubles(self) -> list[backend.Trouble]:
        return self.chain.troubles()

    @cached_property
    def requests(self) -> list[grants.Request]:
        return self.backend.approvals.requests() if self.backend.approvals else []

    @cached_property
    def standing_grants(self) -> list[standing.Standing]:
        return self.backend.approvals.standing_grants() if self.backend.approvals else []

    def pulse(self) -> str:
        """A token that open pages poll. It changes whenever a page might have, and also each minute."""
        answers = [(request.request_id, request.state) for request in self.requests], self.standing_grants
        check = self.check.started, self.check.is_running, self.troubles
        return sha256(repr((self._revision, check, answers, times.now() // times.MINUTE)).encode()).hexdigest()[:16]

    def render(self, template: str, index: Index, status: int = 200, /, **facts: Any) -> HTMLResponse:
        page, reader = templates().get_template(template), self.reader(index)
        damage = index.damage
        if reader.changed:
            damage = damage or "recorded content does not match its hash"
            self.doubt_verdict()
        frame = {
            "visit": self,
            "url": self.url,
            "evidence_url": lambda row: self.url(f"/receipts/{row.reference}"),
            "file_url": lambda path: self.url("/file", path=escape_bytes(path)),
            "said_in": partial(_said_in, reader),
            "summary_of": summary_of,
            "title_of": cache(partial(title_of, reader)),
            "workspaces": partial(index.workspaces, _MOST_WORKSPACES),
            "root": self.request.scope.get("root_path", ""),
            "chain_status": despite(
                self.troubles, chain_status_of(self.check, index.last_sequence, damage, index.gaps)
            ),
            "waiting": sum(request.state == PENDING for request in self.requests),
            "is_empty": index.last_sequence is None and not index.closed_chains,
            "zone": times.local(times.now()).tzname(),
        }
        return HTMLResponse(page.render(**frame, **facts), status)


def _said_in(reader: Reader, record: Record) -> str | None:
    """The text of a prompt, a reply or a handoff on one line, if it is at hand."""
    if not isinstance(record.event, PromptEvent | ClaimCheckEvent | HandoffEvent):
        return None
    text = text_said(reader.content(record.event.content_blob))
    return text and re.sub(r"[ \t\r\n]+", " ", text[:_MOST_SAID]).strip()


def notice_page(title: str, detail: str, status: int, link: tuple[str, str] | None = None) -> HTMLResponse:
    """A page that needs no chain. `link` is an address and its words."""
    return HTMLResponse(templates().get_template("notice.html").render(title=title, detail=detail, link=link), status)
