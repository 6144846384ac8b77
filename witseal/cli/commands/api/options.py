"""The options that the `api` commands share."""

from collections.abc import Iterable
from typing import Annotated

import typer

from witseal.apis.addresses import check_base_url, check_host
from witseal.apis.credentials import parse_auth
from witseal.apis.manager import ApiManager
from witseal.apis.model import Api, Options, risk_of, tags_of
from witseal.audit.records import RISKS
from witseal.cli.common import one_of, settings_of
from witseal.cli.stderr import complain
from witseal.durations import SECOND, parse_duration
from witseal.errors import InputError
from witseal.printable import printable

ApiName = Annotated[
    str | None,
    typer.Argument(metavar="[NAME]", help="The API. Default: the one chosen with `api use`, or the only one."),
]
NewName = Annotated[str, typer.Option("--name", metavar="NAME", help="What to call the API.")]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where to send requests. With no path, the spec's base path is kept.")
]
BasePath = Annotated[str | None, typer.Option(metavar="PATH", help="In place of the spec's base path; / for none.")]
Hosts = Annotated[
    list[str] | None, typer.Option("--host", metavar="HOST", help="Only what this host serves. Repeatable.")
]
Auth = Annotated[
    str | None,
    typer.Option(
        metavar="SCHEME", help="In place of the spec's: bearer, basic, header:NAME, query:NAME or cookie:NAME."
    ),
]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="Only tools with this tag. Repeatable.")]
UpTo = Annotated[str | None, one_of(RISKS, metavar="C0..C4", help="Only tools whose risk class is at most this.")]


def manager_of(context: typer.Context, lockfile: str | None = None) -> ApiManager:
    return ApiManager(settings_of(context), lockfile, complain)


def options_from(base_url: str | None, base_path: str | None, hosts: list[str] | None, auth: str | None) -> Options:
    if auth is not None:
        parse_auth(auth)
    if base_path is not None and not (base_path.startswith("/") and set("?#").isdisjoint(base_path)):
        raise InputError("--base-path takes a path, such as /api/v2")
    return Options(
        None if base_url is None else check_base_url(base_url), base_path, list(map(check_host, hosts or ())), auth
    )


def seconds_in(option: str, given: str) -> float:
    return parse_duration(given, option, above_zero=True) / SECOND


def risk_class(given: str | None) -> str:
    if given is not None and given.upper() not in RISKS:
        raise InputError(f"--up-to is {given!r}; use one of {', '.join(RISKS)}")
    return (given or "C4").upper()


def chosen_tools(api: Api, tags: list[str] | None, up_to: str | None) -> list[str]:
    wanted, highest = {tag.casefold() for tag in tags or ()}, risk_class(up_to)
    return [
        name
        for name, tool in api.tools.items()
        if risk_of(tool) <= highest and (not wanted or any(tag.casefold() in wanted for tag in tags_of(tool)))
    ]


def check_tags(apis: Iterable[Api], tags: list[str] | None) -> None:
    known = {tag.casefold(): tag for api in apis for tool in api.tools.values() for tag in tags_of(tool)}
    if unknown := [tag for tag in tags or () if tag.casefold() not in known]:
        raise InputError(
            f"no tool has the tag {unknown[0]!r}; the tags are: {', '.join(sorted(known.values())) or 'none'}"
        )


def say(*lines: str) -> None:
    """All that comes from a spec stays text."""
    for line in lines:
        print(printable(line))
