"""Make HTTP requests, with httpx2. Redirects are not followed, and this machine is never reached through a proxy."""

import ssl
import threading
import time
import urllib.request
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from typing import NamedTuple

import httpx2

from witseal.errors import InputError
from witseal.hosts import is_loopback

TIMEOUT_SECONDS = 10  # For one whole request.

_CONNECT_SECONDS = 30
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


class NoAnswerError(InputError):
    """A server could not be reached, or said something that settles nothing."""


class HttpReply(NamedTuple):
    status: int
    text: str
    retry_after: str


_RawReply = tuple[int, bytes, str]


def new_client(only_for: str | None = None, socket_path: str | None = None) -> httpx2.AsyncClient:
    """A client for many requests, which obeys HTTPS_PROXY and the like. The caller limits the time of an answer.

    `only_for` is the URL of the one server that it will call, if there is just one. With `socket_path`, every
    connection goes there, whatever its URL. Raises InputError.
    """
    timeout, limits = httpx2.Timeout(None, connect=_CONNECT_SECONDS), httpx2.Limits(max_connections=None)
    if socket_path:
        transport = httpx2.AsyncHTTPTransport(verify=_authorities_of_clients(), uds=socket_path, limits=limits)
        return httpx2.AsyncClient(transport=transport, trust_env=False, timeout=timeout, follow_redirects=False)
    try:
        return httpx2.AsyncClient(
            verify=_authorities_of_clients(),
            trust_env=not (only_for and is_loopback(only_for)),
            mounts={f"all://{host}": None for host in _LOOPBACK_HOSTS},
            timeout=timeout,
            limits=limits,
            follow_redirects=False,
        )
    except (ImportError, ValueError, httpx2.InvalidURL) as error:  # ImportError: a SOCKS proxy needs `socksio`.
        raise InputError(f"the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used: {error}") from None


def request(
    url: str, body: bytes | None, headers: Mapping[str, str], most_bytes: int, seconds: float | None = None
) -> HttpReply:
    """POST the body, or GET if there is none, and read at most `most_bytes` of the reply. Raises NoAnswerError."""
    status, content, retry_after = request_bytes(url, body, headers, most_bytes, seconds)
    return HttpReply(status, content.decode(errors="replace"), retry_after)


def request_bytes(
    url: str, body: bytes | None, headers: Mapping[str, str], most_bytes: int, seconds: float | None = None
) -> _RawReply:
    """Make a request as `request` does, and return the reply's body as bytes."""
    seconds = seconds or TIMEOUT_SECONDS
    reply: Future[_RawReply] = Future()

    def fetch() -> None:
        try:
            reply.set_result(_fetch(url, body, headers, most_bytes, seconds))
        except Exception as error:  # noqa: BLE001  It is raised again in the caller's thread.
            reply.set_exception(error)

    # httpx2 limits each read, but neither their sum nor the look-up of a name. A daemon thread can be left behind.
    threading.Thread(target=fetch, daemon=True).start()
    try:
        return reply.result(seconds)
    except (OSError, ValueError, ImportError, InputError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise NoAnswerError(f"it could not be reached ({_reason(error)})") from None


def _fetch(url: str, body: bytes | None, headers: Mapping[str, str], most_bytes: int, seconds: float) -> _RawReply:
    deadline = time.monotonic() + seconds
    sent = httpx2.Headers({"User-Agent": "witseal", "Accept-Encoding": "identity"})
    for name, value in headers.items():
        sent[name] = value.strip()
    method, timeouts = "GET" if body is None else "POST", httpx2.Timeout(seconds).as_dict()
    asked = httpx2.Request(method, url, content=body, headers=sent, extensions={"timeout": timeouts})
    # Loading the authorities takes longer than a nearby request, so plain HTTP gets a context that trusts nobody.
    trust = _trusted_authorities() if asked.url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A transport and no client, since a client logs each URL, and that of a webhook is a secret.
    with httpx2.HTTPTransport(verify=trust, proxy=_proxy_for(asked.url)) as transport:
        response, content = transport.handle_request(asked), bytearray()
        for chunk in response.iter_raw() if most_bytes else ():
            content += chunk
            if len(content) >= most_bytes:
                break
            if time.monotonic() > deadline:
                raise TimeoutError
    return response.status_code, bytes(content[:most_bytes]), response.headers.get("Retry-After", "")


def _proxy_for(url: httpx2.URL) -> str | None:
    if is_loopback(str(url)) or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _trusted_authorities() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(f"the certificates in SSL_CERT_FILE cannot be read: {error.strerror}") from None


_authorities_of_clients = cache(_trusted_authorities)  # A probe makes a client for each call.


def _reason(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", if one of its errors is the cause."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError | InputError):
        cause = cause.__cause__ or cause.__context__
    return (cause.strerror if isinstance(cause, OSError) else None) or str(error)[:200] or "timed out"
