"""`witseal fleet`."""

import re
from typing import Annotated
from urllib.parse import urlsplit

import typer

from witseal.cli.commands.fleet import operating
from witseal.cli.commands.fleet.operating import Database
from witseal.cli.common import AsJson, group, print_json, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.durations import parse_duration
from witseal.errors import InputError
from witseal.fleet import client
from witseal.fleet.client import HeldBackError
from witseal.fleet.protocol import DEFAULT_RATE, DEFAULT_SIZE
from witseal.fleet.pushing import Outcome, Pusher
from witseal.hosts import is_loopback
from witseal.net.client import NoAnswerError
from witseal.plurals import count
from witseal.printable import printable
from witseal.sealing.notary_client import check_url
from witseal.settings import variables

app = typer.Typer()
fleet = group(app, "fleet", "Collect a team's evidence in PostgreSQL, or send this machine's there.")

fleet.add_typer(operating.app)


@fleet.command()
def serve(
    context: typer.Context,
    database: Database,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on, or 0 for any free one.")
    ] = 7390,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where viewers reach it, if not on loopback.")
    ] = None,
    tls_cert: Annotated[str | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")] = None,
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    notary_private_key: Annotated[
        str | None, typer.Option(metavar="FILE", help="Cosign with this Ed25519 key, in PEM.")
    ] = None,
    silence: Annotated[
        str, typer.Option(metavar="DURATION", help="Open an incident when a machine is silent for this long.")
    ] = "24h",
    keep_content: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Purge content this long after it arrived. Default: keep it.")
    ] = None,
    max_rate: Annotated[str, typer.Option(metavar="SIZE/TIME", help="How fast one machine may push.")] = DEFAULT_RATE,
    max_size: Annotated[
        str, typer.Option(metavar="SIZE", help="The most evidence to store for one machine.")
    ] = DEFAULT_SIZE,
) -> None:
    """Run a collector: it takes machines' evidence, is their notary, and serves the dashboard.

    Several may run on one database. Each needs the notary's private key, which the first makes in its data directory.
    Machines enroll with WITSEAL_ENROLL_TOKEN, and `witseal fleet viewers add` gives a viewer a token.

    Example: witseal fleet serve --database postgresql://witseal@db.internal/witseal
    """
    from witseal.cli.commands.fleet import collector  # It needs the `fleet` extra.

    settings, silence_ms = settings_of(context), parse_duration(silence, "--silence", above_zero=True)
    public_url = public_url and _checked_url(public_url, "--public-url")
    if public_url and urlsplit(public_url).path:
        raise InputError("--public-url has no path: the dashboard is served from the root of its host")
    if tls_key and not tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    keep_ms = None if keep_content is None else parse_duration(keep_content, "--keep-content", above_zero=True)
    address = collector.Address(host, port, public_url, tls_cert, tls_key)
    terms = collector.CollectorTerms(silence_ms, keep_ms, max_rate, max_size)
    collector.serve(settings, database, address, notary_private_key, terms)


def _checked_url(url: str, what: str) -> str:

    try:
        return check_url(url)
    except InputError:
        raise InputError(f"{what} is http:// or https:// and a host, with no user or query") from None


@fleet.command()
def enroll(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="Where the collector listens.")],
    token: Annotated[
        str, typer.Option(metavar="TOKEN", envvar=variables.ENROLL_TOKEN, help="The collector's enrollment token.")
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="What to call this machine. Default: its host name.")
    ] = None,
    content: Annotated[
        bool | None, typer.Option("--content/--no-content", help="Also push output, tool arguments, prompts and diffs.")
    ] = None,
) -> None:
    """Register this data directory's public key with a collector, which also becomes its notary.

    Example: witseal fleet enroll https://witseal.example.com --token "$TOKEN" --name ada-laptop
    """

    url = _checked_url(url, "a collector's URL")
    if not re.fullmatch("[!-~]{1,200}", token := token.strip()):
        raise InputError("--token is empty, or is no token: it has up to 200 characters of ASCII, with no space")
    try:
        done = client.enroll(settings_of(context).data_dir, url, token, name, content=content)
    except NoAnswerError as error:
        raise InputError(printable(f"cannot enroll at {url}: {error}")) from None
    what = "events, packs and recorded output" if done.content else "events and packs, without recorded output"
    print(f"enrolled as {done.name}; `witseal fleet push` sends its {what}")
    if name not in (None, done.name):
        complain("a machine keeps the name that it first enrolled with")
    if urlsplit(url).scheme == "http" and not is_loopback(url):
        complain("this is plain HTTP, so the token and the events can be read on their way")


@fleet.command()
def push(
    context: typer.Context,
    follow: Annotated[bool, typer.Option("--follow", help="Keep pushing as events are recorded.")] = False,
    interval: Annotated[
        str, typer.Option(metavar="DURATION", help="With --follow: how often to look for them.")
    ] = "10s",
    retry_for: Annotated[
        str, typer.Option(metavar="DURATION", help="Give up when nothing has got through for this long.")
    ] = "30s",
    final: Annotated[
        bool, typer.Option("--final", help="This machine is about to be discarded, so its silence raises no alert.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send the collector the events that it lacks, of every segment.

    The exit code is 0 if it has them all, 1 if a chain is refused or INVALID, and 2 if it cannot be used just now.

    Example: witseal fleet push --follow
    """

    if follow and final:
        raise InputError("give --follow or --final, not both")
    pusher = Pusher(settings_of(context).data_dir)
    seconds = parse_duration(interval, "--interval", above_zero=True) / 1000
    patience = parse_duration(retry_for, "--retry-for") / 1000
    if follow:
        complain(f"following, to {pusher.enrollment.url} as {pusher.enrollment.name}; Ctrl-C stops")
        pusher.follow(seconds, _Changes(as_json).show)
    pusher.on_wait = _Changes(as_json).show
    try:
        with progress_bar("Pushing") as pusher.progress:
            outcomes = pusher.push(patience, final=final)
    except HeldBackError as error:
        later = f"Push again in {count(error.retry_after, 'second')}, or give a longer --retry-for"
        raise InputError(printable(f"{error}. {later}")) from None
    for outcome in outcomes:
        _show(outcome, as_json)
    if not outcomes:
        complain("nothing is recorded yet")
    raise typer.Exit(int(any(outcome.problem for outcome in outcomes)))


def _show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print_json(vars(outcome))
        return
    if outcome.is_whole or outcome.sent:
        print(f"{outcome.segment}: sent {count(outcome.sent, 'event')}; the collector has {outcome.held:,}")
    if remark := outcome.problem or outcome.note:
        complain(printable(f"{outcome.segment} is {'pushed, but' if outcome.is_whole else 'not pushed:'} {remark}"))


class _Changes:
    """Of one round after another, only what is new."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._said = as_json, set[object]()

    def show(self, result: list[Outcome] | Exception) -> None:
        if isinstance(result, Exception):
            if str(result) not in self._said:
                complain(printable(f"{result}; trying again"))
            self._said.add(str(result))
            return
        before, self._said = self._said, {(each.segment, bool(each.problem), each.note) for each in result}
        for outcome in result:
            if outcome.sent or (outcome.segment, bool(outcome.problem), outcome.note) not in before:
                _show(outcome, self._as_json)
        print(end="", flush=True)
