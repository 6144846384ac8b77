"""Make the request that a tool's definition describes, and say what came of it. The gate has been asked by now."""

import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import httpx2

from witseal.apis.calling.exchange import Answer, CallLimits, NoAnswer, exchange
from witseal.apis.calling.requests import build_request
from witseal.apis.calling.secrets import Secrets
from witseal.apis.media import essence
from witseal.apis.model import Json, http_of
from witseal.errors import InputError
from witseal.store.lockfile import Definition

_SHOWN_HEADERS = (
    *("content-type", "location", "link", "etag", "last-modified", "retry-after", "allow", "deprecation", "sunset"),
    *("ratelimit", "x-ratelimit", "x-rate-limit", "x-total", "x-next", "x-page", "x-request-id", "content-range"),
)
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True)
class Outcome:
    """`is_outage` is what counts for the breaker. `images` are in base64, each with its media type."""

    text: str
    is_error: bool
    is_outage: bool = False
    images: list[tuple[str, str]] = field(default_factory=list)


async def call_tool(
    client: httpx2.AsyncClient,
    api: str,
    definition: Definition,
    arguments: Json,
    limits: CallLimits,
    environment: Mapping[str, str],
) -> Outcome:
    """An answer becomes one JSON object, with its `status`, `headers` and `body`. No credential is left in it."""
    secrets = Secrets(api, environment)
    try:
        credentials, missing = secrets.choose(http_of(definition)["auth"])
        request = build_request(definition, arguments, credentials)
    except InputError as error:
        return Outcome(secrets.hide(f"Nothing was sent: {error}"), is_error=True)
    try:
        answer = await exchange(client, request, limits)
    except NoAnswer as error:
        return Outcome(secrets.hide(str(error)), is_error=True, is_outage=error.is_outage)
    headers = {name: value for name, value in answer.headers.items() if name.startswith(_SHOWN_HEADERS)}
    result: Json = {"status": answer.status, "headers": headers}
    images, media_type = [], essence(headers.get("content-type", ""))
    if media_type in _IMAGES and answer.body:
        images.append((b64encode(secrets.hide_bytes(answer.body)).decode(), media_type))
    elif answer.body:
        result |= _body_of(answer, secrets)
    if answer.note:
        result["note"] = answer.note
    elif missing and answer.status in (401, 403):
        result["note"] = f"No credential was sent. The user must set {missing} where the server is started."
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace").decode()
    is_error = answer.status >= 300 and answer.status != 304
    return Outcome(secrets.hide(text), is_error, is_outage=answer.status >= 500, images=images)


def _body_of(answer: Answer, secrets: Secrets) -> dict[str, Any]:
    try:
        text = answer.body.decode(answer.charset or "utf-8-sig")
    except (UnicodeError, LookupError):
        return {"body_base64": b64encode(secrets.hide_bytes(answer.body)).decode()}
    try:
        is_json = "json" in answer.headers.get("content-type", "") or text.startswith(("{", "["))
        return {"body": json.loads(text, parse_constant=str) if is_json else text}
    except (ValueError, RecursionError):
        return {"body": text}
