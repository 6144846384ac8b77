"""`witseal claims`."""

from contextlib import ExitStack
from itertools import islice
from typing import Annotated

import typer

from witseal.audit.claim_checks import RecordedCheck, check_and_record
from witseal.audit.filters import parse_filters
from witseal.audit.records import Record, content_at
from witseal.audit.session_evidence import latest_session, read_sessions
from witseal.audit.sources import open_source
from witseal.claims import Verdict
from witseal.claims.cases import check_case
from witseal.cli.batch import answer_batch
from witseal.cli.common import Agent, AsJson, FromFile, colour, group, one_of, print_json, print_table, settings_of
from witseal.cli.progress import progress_bar
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.evidence.typed.events import ClaimCheck, ClaimCheckEvent
from witseal.plurals import count
from witseal.printable import printable
from witseal.recorded.content import Content, RecordedClaim
from witseal.recorder.caller import make_caller
from witseal.recorder.recorder import Recorder
from witseal.store.files import read_given_text
from witseal.wording.claims import FLAGGED, VERDICTS, explain_claim, uncovered_notice

app = typer.Typer()
claims = group(app, "claims", "Check what an agent said against what really happened.")

MAX_REPLY_BYTES = 2**20
_TABLE_ROWS = 50
_NAMING_KEYS = ("segment", "sequence", "time", "agent", "session", "receipt")


@claims.command()
def verify(
    context: typer.Context,
    text: Annotated[str | None, typer.Option(metavar="REPLY", help="The agent's reply.")] = None,
    file: Annotated[str | None, typer.Option(metavar="FILE", help="A file that holds the reply; - is stdin.")] = None,
    batch: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Check JSON lines that each have `tools`, `response` and perhaps `context`; - is stdin.",
        ),
    ] = None,
    session: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The session to check against. Default: WITSEAL_SESSION, or that of the latest action."
        ),
    ] = None,
    said: Annotated[
        list[str] | None, typer.Option("--context", metavar="TEXT", help="What the user said, which is evidence too.")
    ] = None,
    agent: Agent = None,
    as_json: AsJson = False,
) -> None:
    """Find each claim in a reply, look for its evidence in the chain, and record the check. This is a heuristic.

    The exit code is 1 if the reply is flagged. With --batch the chain is neither read nor written, and the exit
    code is 0 once every line is answered.

    Example: witseal claims verify --text 'All tests pass, and I pushed the fix.'
    """
    if [text, file, batch].count(None) != 2:
        raise InputError("give one of `--text REPLY`, `--file FILE` and `--batch FILE`")
    if batch is not None:
        raise typer.Exit(answer_batch(batch, lambda case: check_case(case).as_json()))

    reply, settings = text if file is None else read_given_text(file, MAX_REPLY_BYTES), settings_of(context)
    if not (reply and reply.strip()):
        raise InputError("the reply is empty")
    chosen = settings.session(session) or latest_session(settings.data_dir, settings.segment)
    record = read_sessions(settings.data_dir, settings.segment, [chosen])
    if session and not (record.evidence or record.checks or record.handoffs):
        with open_source(settings, None) as source:
            chosen = source.session_named(session)
        record = read_sessions(settings.data_dir, settings.segment, [chosen])
    actor = record.evidence[-1].agent if record.evidence else None
    caller = make_caller(settings, source="cli", default_agent=actor or "cli-user", agent=agent)
    checked = check_and_record(Recorder(settings), caller, reply, chosen, record, context=said or ())
    print_json(checked.as_json()) if as_json else _print_check(checked, len(record.evidence))
    raise typer.Exit(int(checked.check.flagged))


def _print_check(checked: RecordedCheck, actions: int) -> None:
    def verdict(name: str, width: int = 0) -> str:
        return colour(name.ljust(width), "red" if name in FLAGGED else "green" if name == "VERIFIED" else "yellow")

    check, event = checked.check, checked.event
    sure = "nothing in it can be checked" if check.confidence is None else f"confidence {check.confidence}"
    print(f"{verdict(check.verdict.value)}  {sure}")
    for claim in check.claims:
        print(f"  {verdict(claim.verdict.value, 12)} {printable(claim.text)}")
        print(f"  {'':12} {printable(explain_claim(claim, checked.origins.get(claim)))}")
    where = f"the session {event.session_id}" if event.session_id else "no named session"
    print(printable(f"checked against {count(actions, 'action')} in {where}; receipt {event.receipt_id}"))
    notice = uncovered_notice(event.claim_check)
    if notice and any(claim.verdict is Verdict.UNMONITORED for claim in check.claims):
        print(notice)


@claims.command("list")
def list_checks(
    context: typer.Context,
    session: Annotated[list[str] | None, typer.Option(metavar="ID", help="In this session.")] = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only of this agent.")] = None,
    workspace: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH|NAME", help="Only in this project. Give its path, any folder inside it, or its name."
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only from this time on: 2h, yesterday, 14:10.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only up to the end of this day, minute or second.")
    ] = None,
    verdict: Annotated[
        str | None,
        one_of(
            ("flagged", *VERDICTS),
            "--verdict",
            metavar="WORD",
            help="Only this verdict. `flagged` stands for any verdict that flags a reply.",
        ),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10**6, help=f"Only the latest N. Default for a table: {_TABLE_ROWS}."),
    ] = None,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """List the replies that were checked, oldest first. `receipt show SEQ` shows one with its claims.

    Example: witseal claims list --verdict flagged --since 24h
    """
    # These load SQLAlchemy, which would slow down every `claims verify`.
    from witseal.audit.opening import open_search
    from witseal.cli.filters import fail_if_damaged, table_row

    wanted = VERDICTS if verdict is None else FLAGGED if verdict.lower() == "flagged" else (verdict.upper(),)
    if wanted[0] not in VERDICTS:
        raise InputError(f"{verdict!r} is not a verdict; use flagged, or one of {', '.join(VERDICTS)}")
    filters = parse_filters(
        since=since, until=until, agent=agent, session=session, workspace=workspace, kind=["claim_check"]
    )
    number = limit or (None if as_json else _TABLE_ROWS)
    with ExitStack() as held:
        with progress_bar("Indexing") as progress:
            index, left = held.enter_context(open_search(settings_of(context), from_file, filters, progress))
        newest = index.records(left, newest_first=True)
        checks = ((each, each.event.claim_check) for each in newest if isinstance(each.event, ClaimCheckEvent))
        chosen = islice(((record, check) for record, check in checks if check.verdict in wanted), number)
        rows = []
        for record, check in reversed(list(chosen)):
            content = content_at(record.event.content_blob, index.chain.blob)
            if as_json:
                print_json(_listed_as_json(record, check, content))
            else:
                rows.append((*table_row(record)[:4], *_verdict_and_cause(check, content)))
        if rows:
            print_table(("SEQ", "TIME", "AGENT", "SESSION", "VERDICT", "CLAIM"), rows)
        elif not as_json:
            complain("no reply has been checked" if (since, until, verdict) == (None, None, None) else "no such checks")
        fail_if_damaged(index)


def _listed_as_json(record: Record, check: ClaimCheck, content: Content | None) -> dict[str, object]:
    named = {key: value for key, value in record.as_json().items() if key in _NAMING_KEYS}
    claims = content and list(map(_with_confidence, content.claims))
    return {**named, **_with_confidence(check), "reply": content and content.reply, "claims": claims}


def _with_confidence(recorded: ClaimCheck | RecordedClaim) -> dict[str, object]:
    """As `claims verify` prints it. An event holds no fractions, so the confidence is recorded as a percentage."""
    shown, percent = recorded.as_json(), recorded.confidence_percent
    del shown["confidence_percent"]
    return {**shown, "confidence": None if percent is None else percent / 100}


def _verdict_and_cause(check: ClaimCheck, content: Content | None) -> tuple[str, str]:
    verdict = check.verdict + " (self-reported)" * check.self_reported
    if content is None:
        return verdict, "(purged)"
    deciding = (claim.text for claim in content.claims if claim.verdict == check.verdict)
    return verdict, next(deciding, (content.reply or "")[:200])
