"""Record what a web app asks of its API, in a Chromium whose profile is thrown away. No HAR is written."""

import asyncio
import os
import re
import shutil
import signal
import time
from base64 import b64decode
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from witseal.apis.capture.exchanges import Body, Exchange
from witseal.apis.media import MULTIPART
from witseal.apis.model import Json
from witseal.errors import InputError
from witseal.extras import missing_extra

try:
    from playwright.async_api import BrowserContext, Error, Page, Playwright, Request, Response, async_playwright
except ImportError:
    raise missing_extra("recording a web app", "record") from None

MAX_KEPT_BYTES = 2**28  # Past that, answers are recorded without their bodies.

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_QUIET_SECONDS, _UNATTENDED_SECONDS, _LAST_BODIES_SECONDS, _LOOK_SECONDS = 2, 60, 2, 0.1


@dataclass(frozen=True)
class BrowserOptions:
    """How to run the browser.

    Without `seconds`, a headless session ends when the page stops making requests, and any other when its window is
    closed.
    """

    url: str
    program: str | None
    arguments: list[str]
    is_headless: bool
    seconds: float | None
    search_path: str  # The folders to look for the browser in, as in PATH.


def record(session: BrowserOptions) -> list[Exchange]:
    """Open the page and return the requests that it made. Ctrl-C ends this with none lost. Raises InputError."""
    return asyncio.run(_record(session))


async def _record(session: BrowserOptions) -> list[Exchange]:
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stopped.set)
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=_program(session, playwright),
                headless=session.is_headless,
                args=session.arguments,
                chromium_sandbox=os.geteuid() != 0,  # Chromium has none for root.
                handle_sigint=False,
            )
        except Error as error:
            advice = "; where it can have no sandbox, give --browser-arg=--no-sandbox"
            lacks_sandbox = "sandboxing failed" in error.message or "No usable sandbox" in error.message
            said = re.search(r"\[err\].*?(?:FATAL.*?\] (.*)|(Missing X server.*|error while loading.*))", error.message)
            why = said[said.lastindex or 0] if said else _gist(error)
            raise InputError(f"the browser did not start: {why}{advice * lacks_sandbox}") from None
        async with browser:
            context = await browser.new_context(no_viewport=True, accept_downloads=False)
            listener = _Listener(context)
            try:
                page = await context.new_page()
                await listener.watch_uploads(page)
                context.on("page", lambda opened: listener.start(listener.watch_uploads(opened)))
                await page.goto(session.url, wait_until="commit")
            except Error as error:
                raise InputError(f"the page did not open: {_gist(error).partition(' at http')[0]}") from None
            waits_for_quiet = session.is_headless and session.seconds is None
            end = time.monotonic() + (session.seconds or (_UNATTENDED_SECONDS if waits_for_quiet else float("inf")))
            while context.pages and browser.is_connected() and not stopped.is_set() and time.monotonic() < end:
                if waits_for_quiet and listener.is_quiet():
                    break
                await asyncio.sleep(_LOOK_SECONDS)
            return await listener.finish()


def _program(session: BrowserOptions, playwright: Playwright) -> str:
    given = session.program
    for name in [given] if given else (*_PROGRAMS, playwright.chromium.executable_path):
        if found := shutil.which(name, path=session.search_path):
            return found
    raise InputError(
        f"{given} is not a program" if given else "no Chromium or Chrome was found; name one with --browser"
    )


def _gist(error: Error) -> str:
    return error.message.partition("\n")[0].partition(": ")[2]


class _Listener:
    def __init__(self, context: BrowserContext) -> None:
        self._exchanges: list[Exchange] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._uploads: dict[str, Body] = {}
        self._unanswered: set[Request] = set()
        self._room, self._active_at = MAX_KEPT_BYTES, time.monotonic()
        context.on("request", lambda request: self._unanswered.add(request))
        context.on("requestfailed", lambda request: self._settle(request))
        context.on("response", lambda response: self.start(self._keep(response)))

    def is_quiet(self) -> bool:
        return not self._unanswered and time.monotonic() - self._active_at > _QUIET_SECONDS

    async def finish(self) -> list[Exchange]:
        """Return the exchanges after a short wait for their bodies. That of an endless stream would never come."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_LAST_BODIES_SECONDS)
        for task in self._tasks:
            task.cancel()
        for each in self._exchanges:
            if each.body and not each.body.content:
                each.body = self._uploads.get(each.url, each.body)
        return list(self._exchanges)

    async def watch_uploads(self, page: Page) -> None:
        """Playwright gives no body for a form that holds a file. Chromium does when asked, without the file."""

        async def ask(event: Json) -> None:
            sent = {name.lower(): value for name, value in event["request"]["headers"].items()}
            if sent.get("content-type", "").startswith(MULTIPART):
                with suppress(Error):
                    found = await session.send("Network.getRequestPostData", {"requestId": event["requestId"]})
                    content = b64decode(found["postData"]) if found.get("base64Encoded") else found["postData"].encode()
                    self._uploads[event["request"]["url"]] = Body(sent["content-type"], content)

        with suppress(Error):
            session = await page.context.new_cdp_session(page)
            session.on("Network.requestWillBeSent", lambda event: self.start(ask(event)))
            await session.send("Network.enable")

    def _settle(self, request: Request) -> None:
        self._unanswered.discard(request)
        self._active_at = time.monotonic()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _keep(self, response: Response) -> None:
        self._settle(request := response.request)
        sent, content_type = request.post_data_buffer, request.headers.get("content-type", "")
        exchange = Exchange(
            method=request.method,
            url=request.url,
            headers=request.headers,
            body=Body(content_type, sent or b"") if sent or content_type.startswith(MULTIPART) else None,
            status=response.status,
            answer=Body(response.headers.get("content-type", "")),
            kind=request.resource_type,
        )
        self._exchanges.append(exchange)
        with suppress(Error):  # A page that is left takes its bodies with it.
            exchange.headers = await request.all_headers()
            if self._room > 0 and request.resource_type in ("xhr", "fetch", "document"):
                exchange.answer = Body(exchange.answer.content_type, await response.body())
                self._room -= len(exchange.answer.content)
