"""The collector over HTTP: the fleet's protocol, the notary's, and for every other path the dashboard.

A request is refused as early as it can be: by its length, its signature and its sender, and only then by its body.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import urlsplit

from anyio import CapacityLimiter, to_thread
from psycopg.errors import DataError, IntegrityError, ProgramLimitExceeded
from sqlalchemy import Connection, Engine
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from witseal.errors import StorageError
from witseal.fleet import database, ingest, limits, machines, protocol
from witseal.fleet.limits import DEFAULT_LIMITS, MachineLimits
from witseal.fleet.notary import FleetNotary
from witseal.fleet.protocol import Credentials, LimitError, Message, RefusedError
from witseal.fleet.watching import Watch
from witseal.net import bodies
from witseal.notary import server as notary_server

Answer = Callable[[Connection, Credentials, bytes], Message | RefusedError]

BATCHES_AT_ONCE = 4  # This bounds memory. Bodies that wait for their turn are on disk.
_BYTES_IN_MEMORY = 2**18
_log = logging.getLogger("witseal.fleet")


@dataclass
class Collector:
    engine: Engine
    notary: FleetNotary
    enroll_token: str | None
    watch: Watch
    limits: MachineLimits = DEFAULT_LIMITS

    def app(self, dashboard: ASGIApp, public_url: str | None = None) -> ASGIApp:
        reports, batches = CapacityLimiter(database.POOL_SIZE), CapacityLimiter(BATCHES_AT_ONCE)
        answers: dict[str, tuple[Answer, CapacityLimiter]] = {
            protocol.ENROLL: (lambda db, *rest: machines.enroll(db, self.notary, self.enroll_token, *rest), reports),
            protocol.STATUS: (lambda db, *rest: machines.take_report(db, self.notary, self.limits, *rest), reports),
            protocol.PUSH: (lambda db, *rest: ingest.take_batch(db, self.notary, self.limits, *rest), batches),
        }
        routes = [Route(path, partial(self._serve, path, *how), methods=["POST"]) for path, how in answers.items()]
        routes += [Route("/fleet/{rest:path}", _unsupported, methods=["POST"])]
        routes += [
            Route("/health", self._health),
            *notary_server.routes(self.notary, partial(database.writing, self.engine)),
        ]
        router, public = Router(routes, redirect_slashes=False, default=dashboard), urlsplit(public_url or "")

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            if public_url and Request(scope).headers.get("host", "").lower() == public.netloc.lower():
                scope["scheme"] = public.scheme  # A proxy in front may have ended TLS.
            await router(scope, receive, send)

        return app

    def _health(self, _: Request) -> Response:
        try:
            with database.reading(self.engine):
                return PlainTextResponse("ok\n")
        except StorageError:
            return PlainTextResponse("the collector cannot use its database\n", 503)

    async def _serve(self, path: str, answer: Answer, turns: CapacityLimiter, request: Request) -> Response:
        try:
            bodies.check_declared_size(request, protocol.MAX_BODY_BYTES[path])
            audience = "" if path == protocol.ENROLL else self.notary.key
            sender = Credentials.open(request.headers.get("authorization", ""), audience, path)
            if path == protocol.PUSH:
                await to_thread.run_sync(self._commit, partial(_expect_batch, sender))
            with SpooledTemporaryFile(_BYTES_IN_MEMORY) as body:
                await _receive(request, path, sender, body)
                reply = await to_thread.run_sync(self._take, path, answer, sender, body, limiter=turns)
        except bodies.TooLargeError as error:
            return _refusal(RefusedError("oversized", str(error)))
        except bodies.CutShortError as error:
            return _refusal(RefusedError("timeout", str(error)))
        except RefusedError as refusal:
            return _refusal(refusal)
        if isinstance(reply, RefusedError):
            if not isinstance(reply, LimitError):  # A machine that is held back keeps asking.
                _log.warning("refused a %s from the machine with the key %s: %s", reply.code, sender.first_key, reply)
                self.watch.hurry()
            return _refusal(reply)
        assert reply is not None
        return Response(reply.encoded(), media_type="application/json")

    def _take(self, path: str, answer: Answer, sender: Credentials, file: IO[bytes]) -> Message | RefusedError | None:
        body = file.read()
        if path == protocol.ENROLL:
            return self._commit(lambda db: answer(db, sender, body))
        rate = self.limits.rate if path == protocol.PUSH else limits.SMALL_REQUESTS
        spend = partial(limits.spend, sender=sender, purpose=path, rate=rate, size=len(body))

        def within_the_rate(db: Connection) -> Message | RefusedError:
            if (refusal := spend(db)) is None:
                return answer(db, sender, body)
            machines.admit(db, sender, **({"held_back": "rate"} if path == protocol.PUSH else {}))  # It is not silent.
            return refusal

        try:
            return self._commit(within_the_rate)
        except RefusedError as refusal:
            if refusal.code != "unavailable":
                self._commit(spend)  # It was rolled back, but checking it cost as much as taking it.
            raise

    def _commit(self, work: Callable[[Connection], Message | RefusedError | None]) -> Message | RefusedError | None:
        try:
            with database.writing(self.engine) as db:
                return work(db)
        except (*database.FAILURES, StorageError) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, DataError | ProgramLimitExceeded):
                raise RefusedError("invalid", "it holds a value that the database cannot keep") from None
            if isinstance(cause, IntegrityError):
                raise RefusedError("unavailable", "another request came at the same moment: try again") from None
            _log.error("the database failed: %s", database.why(error))
            raise RefusedError("unavailable", "the collector cannot use its database") from None


def _refusal(refusal: RefusedError) -> Response:
    headers = {"Retry-After": str(refusal.retry_after)} if isinstance(refusal, LimitError) else None
    return JSONResponse(refusal.as_json(), refusal.status, headers)


def _unsupported(_: Request) -> Response:
    why = "the collector is older than this machine's WitSeal: upgrade the collector"
    return _refusal(RefusedError("unsupported", why))


def _expect_batch(sender: Credentials, db: Connection) -> None:
    machines.require_key_in_use(machines.recognise(db, sender), sender)


async def _receive(request: Request, path: str, sender: Credentials, body: IO[bytes]) -> None:
    """Copy the request's body to `body`, and check that it is the one that the sender signed."""
    running = sha256()

    def keep(chunk: bytes) -> None:
        body.write(chunk)
        running.update(chunk)

    seconds = protocol.BODY_SECONDS if path == protocol.PUSH else bodies.BODY_SECONDS
    await bodies.copy_body(request, keep, protocol.MAX_BODY_BYTES[path], seconds)
    if running.hexdigest() != sender.body_hash:
        raise RefusedError("unsigned", "the body is not the one that was signed")
    body.seek(0)
