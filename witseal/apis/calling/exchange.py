"""Send a request within limits. A redirect is followed only to the scheme, host and port that it came from."""

from dataclasses import dataclass

import anyio
import httpx2

from witseal.apis.addresses import origin_of
from witseal.apis.calling.requests import USER_AGENT
from witseal.errors import InputError
from witseal.net.bodies import TooLargeError, read_chunks
from witseal.net.client import new_client

MAX_REDIRECTS = 5
_DOWNLOAD_SECONDS = 120


@dataclass(frozen=True)
class CallLimits:
    """For a whole call, with its redirects. The size is that of the answer once it is decompressed."""

    seconds: float = 30
    answer_bytes: int = 2**21


@dataclass(frozen=True)
class Answer:
    """`note` says why a redirect was not followed."""

    url: str
    status: int
    headers: dict[str, str]
    body: bytes
    charset: str | None
    note: str | None


class NoAnswer(InputError):
    """`is_outage` says whether the API is to blame."""

    def __init__(self, message: str, *, is_outage: bool = True) -> None:
        super().__init__(message)
        self.is_outage = is_outage


async def exchange(client: httpx2.AsyncClient, request: httpx2.Request, limits: CallLimits) -> Answer:
    """Raises NoAnswer."""
    origin = origin_of(str(request.url))
    try:
        with anyio.fail_after(limits.seconds):
            return await _follow(client, request, limits)
    except TimeoutError:
        raise NoAnswer(
            f"{origin} did not answer within {limits.seconds:g} s; the request may still have had its effects"
        ) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise NoAnswer(f"the exchange with {origin} failed: {str(error) or type(error).__name__}") from None


def download(url: str, limit: int) -> tuple[bytes, str]:
    """What is there, and where that was in the end. Raises InputError."""

    async def fetch() -> Answer:
        async with new_client() as client:
            request = httpx2.Request("GET", url, headers={"user-agent": USER_AGENT})
            return await exchange(client, request, CallLimits(_DOWNLOAD_SECONDS, limit))

    try:
        answer = anyio.run(fetch) if origin_of(url) else None
    except httpx2.InvalidURL:
        answer = None
    if answer is None:
        raise InputError("it has no host that can be called, or holds what a URL cannot")
    if answer.status != 200:
        raise InputError(answer.note or f"the server answered with the status {answer.status}")
    return answer.body, answer.url


async def _follow(client: httpx2.AsyncClient, request: httpx2.Request, limits: CallLimits) -> Answer:
    origin, redirects = origin_of(str(request.url)), 0
    while True:
        request.extensions["timeout"] = httpx2.Timeout(None).as_dict()
        response = await client.send(request, stream=True, follow_redirects=False)
        client.cookies.clear()  # One call leaves nothing behind for the next.
        try:
            following, note = response.next_request, None
            if following and (target := origin_of(str(following.url))) != origin:
                note = f"It redirects to {target or 'another scheme'}, which is not {origin}, so that was not followed."
            elif following and redirects == MAX_REDIRECTS:
                note = f"It redirects more than {MAX_REDIRECTS} times."
            if note or following is None:
                body = await _body(response, limits.answer_bytes)
                return Answer(
                    str(request.url),
                    response.status_code,
                    dict(response.headers),
                    body,
                    response.charset_encoding,
                    note,
                )
        finally:
            await response.aclose()
        following.headers.pop("cookie", None)
        if "cookie" in request.headers:
            following.headers["cookie"] = request.headers["cookie"]
        request, redirects = following, redirects + 1


async def _body(response: httpx2.Response, limit: int) -> bytes:
    try:
        return await read_chunks(response.aiter_bytes(), limit)
    except TooLargeError:
        message = f"the answer, with the status {response.status_code}, is larger than the limit of {limit:,} bytes"
        raise NoAnswer(message, is_outage=response.status_code >= 500) from None
