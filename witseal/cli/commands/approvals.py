"""`witseal approvals`."""

import sys
import time
from collections.abc import Iterator
from typing import Annotated, get_args

import typer

from witseal.audit.times import milliseconds
from witseal.cli.common import AsJson, group, one_of, print_fields, print_json, settings_of, shown_command
from witseal.cli.stderr import complain
from witseal.errors import InputError
from witseal.evidence.typed.actions import FileWrite, GrantScope
from witseal.evidence.typed.admin_events import Grant
from witseal.recorder import answering, grants, standing
from witseal.wording import describe_intent, describe_rule
from witseal.wording.grants import describe_kind, describe_rules, extent_of, stored_detail_lines
from witseal.wording.quoting import argument_lines
from witseal.wording.stakes import describe_stakes

app = typer.Typer()
approvals = group(app, "approvals", "Answer requests for approval, once or for good.")

RequestId = Annotated[str, typer.Argument(metavar="ID", help="The request's id, from the denial or `approvals list`.")]

_SCOPES = ("once", *get_args(GrantScope))


@approvals.command("list")
def list_requests(context: typer.Context, as_json: AsJson = False) -> None:
    """List the standing grants, the requests that wait, and the answers that are still in force.

    Example: witseal approvals list
    """
    data_dir = settings_of(context).data_dir
    requests = grants.list_requests(data_dir)
    if not as_json and not any(request.is_open for request in requests):
        complain("no request is waiting")
    # What waits comes last, next to the prompt.
    requests.sort(key=lambda request: request.state == grants.PENDING)
    listed: list[standing.Standing | grants.Request] = [*standing.in_force(data_dir), *requests]
    for number, each in enumerate(listed):
        if as_json:
            print_json(each.as_json())
            continue
        print(end="\n" if number else "")
        if isinstance(each, grants.Request):
            _show(each)
        else:
            print_fields([_heading(each.grant, f" at {each.granted_at}"), *_terms(each.grant)])


@approvals.command()
def grant(
    context: typer.Context,
    request_id: RequestId,
    scope: Annotated[
        str,
        one_of(
            _SCOPES,
            "--for",
            metavar="SCOPE",
            help="Allow it once, or allow its kind of action for the session, for the workspace or always.",
        ),
    ] = "once",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Let exactly this action run once within five minutes, or its kind from now on. The agent must then try it again.

    Example: witseal approvals grant req_3f9a1c27b04e --for workspace
    """
    if scope not in _SCOPES:
        raise InputError(f"--for is {scope!r}; use {', '.join(_SCOPES)}")
    settings = settings_of(context)
    if scope == "once":
        # The id usually comes from the agent, whose word for what it stands for is not enough.
        if not yes and sys.stdin and sys.stdin.isatty():
            print_fields(_facts(answering.grantable(settings, request_id)))
            _confirm("Let it run once?")
            print_fields([_state(answering.grant_once(settings, request_id))])
        else:
            _show(answering.grant_once(settings, request_id))
        return
    proposed = answering.proposal(settings, request_id, scope)
    request = grants.find(settings.data_dir, request_id)
    print_fields([*_facts(request), *_terms(proposed)])
    if not yes:
        _confirm("Make this standing grant?")
    print_fields([_heading(answering.make_standing(settings, proposed).grant)])


@approvals.command()
def reject(context: typer.Context, request_id: RequestId) -> None:
    """Refuse a request, or take back a grant that has not been used.

    Example: witseal approvals reject req_3f9a1c27b04e
    """
    _show(answering.reject(settings_of(context), request_id))


@approvals.command()
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID", help="A standing grant or a request, from `approvals list`.")],
) -> None:
    """End a standing grant, or forget a request and its answer.

    Example: witseal approvals revoke grant_8c41d07be2a9
    """
    ended = answering.revoke(settings_of(context), name)
    if isinstance(ended, Grant):
        print_fields([_heading(ended), *_terms(ended)])
    else:
        action = shown_command(describe_intent(ended.classified_intent.intent))
        print_fields([("request", f"{name}: forgotten"), ("action", action)])


def _confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", flush=True)
    if not (typed := sys.stdin.readline() if sys.stdin else ""):
        print()
        raise InputError("nothing was granted, since there was no answer; to accept what is shown above, add --yes")
    if typed.strip().lower() not in ("y", "yes"):
        complain("nothing was granted")
        raise typer.Exit(1)


def _heading(grant: Grant, when: str = "") -> tuple[str, str]:
    return "grant", f"{grant.grant_id}: {grant.state} by {grant.principal.identifier}{when}"


def _terms(grant: Grant) -> Iterator[tuple[str, str]]:
    yield from (("covers", describe_kind(kind)) for kind in grant.kinds)
    yield "where", extent_of(grant)
    yield "answers", describe_rules(grant.rules)


def _state(request: grants.Request) -> tuple[str, str]:
    seconds = max(milliseconds(request.expires_at) // 1000 - int(time.time()), 0)
    state: str = "left to the client's own prompt" if request.state == grants.DELEGATED else request.state
    state += f" by {request.principal.identifier}" if request.principal else ""
    return "request", f"{request.request_id}: {state}, expires in {seconds // 60} min {seconds % 60} s"


def _show(request: grants.Request) -> None:
    """Not as a table, which would cut the end off what a person is to approve."""
    print_fields([_state(request), *_facts(request), *(_choices(request) if request.is_open else ())])


def _choices(request: grants.Request) -> Iterator[tuple[str, str]]:
    if offer := request.offer:
        yield from (("kind", describe_kind(kind)) for kind in offer.kinds)
        yield "--for", ", ".join(["once", *offer.scopes])
    elif request.once_only:
        yield "--for", f"once only, since {request.once_only}"


def _facts(request: grants.Request) -> Iterator[tuple[str, object]]:
    classified, intent = request.classified_intent, request.classified_intent.intent
    yield "action", shown_command(describe_intent(intent))
    yield from (("", line) for line in argument_lines(describe_intent(intent)))
    if isinstance(intent, FileWrite) and intent.content_size_bytes is not None:
        yield "content", f"{intent.content_size_bytes} bytes"
    yield from (("", line) for line in stored_detail_lines(request.details))
    yield "directory", intent.cwd
    yield "agent", f"{request.agent_identifier}, through {request.source}"
    yield "risk", f"{classified.risk_class} {' '.join(classified.classification_reasons[:3])}"
    yield "asked by", describe_rule(request.policy_decision)
    yield from describe_stakes(classified)
