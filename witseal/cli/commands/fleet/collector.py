"""Run a collector, for `fleet serve`. Importing this needs the `fleet` extra."""

import gc
import os
import re
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from witseal.fleet import database as storage  # First, since it says how to install the extra if that is missing.
from witseal.settings import variables

# isort: split
from witseal.cli.stderr import complain
from witseal.dashboard import guard
from witseal.errors import InputError
from witseal.fleet import server, viewers
from witseal.fleet.dashboard import FleetBackend
from witseal.fleet.limits import MachineLimits, parse_rate, parse_size
from witseal.fleet.notary import FleetNotary
from witseal.fleet.notary_key import load_private_key, read_private_key
from witseal.fleet.pages import build_dashboard
from witseal.fleet.watching import Watch
from witseal.hosts import is_loopback
from witseal.net import server as web_server
from witseal.settings.settings import Settings

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # A batch's events all live until it is stored, so looking sooner frees nothing.
_SHORTEST_TOKEN = 20


@dataclass(frozen=True)
class Address:
    """Where a collector listens, and how it is reached."""

    host: str
    port: int
    public_url: str | None
    tls_cert: str | None
    tls_key: str | None


@dataclass(frozen=True)
class CollectorTerms:
    """What a collector expects of machines, and keeps of them. The limits are as they were typed."""

    silence_ms: int
    keep_content_ms: int | None
    max_rate: str
    max_size: str


def serve(
    settings: Settings, database: str, address: Address, notary_key_file: str | None, terms: CollectorTerms
) -> None:
    limits = MachineLimits(parse_rate(terms.max_rate, "--max-rate"), parse_size(terms.max_size, "--max-size"))
    alerts, viewers_token = settings.config.alerts, guard.choose_token(settings.environment)
    token = _enroll_token(viewers_token)
    given_key = None if notary_key_file is None else read_private_key(notary_key_file)
    engine = storage.connect(database)
    storage.migrate(engine)
    with storage.explained(), storage.writing(engine) as db:
        notary = FleetNotary(load_private_key(db, settings.data_dir, given_key, complain))
        has_viewers = viewers.were_ever_named(db)
    watch = Watch(engine, alerts, terms.silence_ms, terms.keep_content_ms)
    collector = server.Collector(engine, notary, token, watch, limits)
    with web_server.listen(address.port, address.host) as listener, closing(FleetBackend(engine)) as backend:
        port = listener.getsockname()[1]
        own_url = web_server.url_of(listener, "https" if address.tls_cert else "http")
        hosts = {
            *guard.loopback_hosts(port),
            *(urlsplit(url).netloc.lower() for url in (own_url, address.public_url) if url),
        }
        pages = build_dashboard(backend, viewers_token, hosts)
        web = web_server.configure(collector.app(pages, address.public_url), address.tls_cert, address.tls_key)
        # A token that was given stays out of the service's log. Once viewers are named, no other is handed out.
        unnamed = "VIEWERS_OWN_TOKEN" if has_viewers else viewers_token
        shown = f"${variables.DASHBOARD_TOKEN}" if os.environ.get(variables.DASHBOARD_TOKEN) else unnamed
        link = f"{address.public_url or own_url}/?token={shown}"
        print(f"listening on {own_url}\nnotary key: {collector.notary.key}\ndashboard: {link}", flush=True)
        if token is None:
            complain(f"{variables.ENROLL_TOKEN} is not set, so no new machine can enroll")
        if not (address.tls_cert or is_loopback(own_url) or (address.public_url or "").startswith("https:")):
            complain("this is plain HTTP beyond loopback: give --tls-cert, or put a TLS proxy in front")
        collector.watch.start()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        web_server.run(web, listener)


def _enroll_token(viewers_token: str) -> str | None:
    name = variables.ENROLL_TOKEN
    token = os.environ.get(name, "").strip()
    if token and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},200}}", token):
        raise InputError(
            f"{variables.ENROLL_TOKEN} must be {_SHORTEST_TOKEN} to 200 characters of ASCII, with no space"
        )
    if token == viewers_token:
        raise InputError(
            f"{variables.ENROLL_TOKEN} must differ from the viewers' token, or each machine could read all"
        )
    return token or None
