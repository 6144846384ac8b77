"""`witseal doctor`."""

import os
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer

from witseal.cli.common import AsJson, colour, print_json, settings_of
from witseal.cli.connections import ClientName, this_user
from witseal.cli.progress import progress_bar
from witseal.clients.connect.catalog import find_client
from witseal.clients.doctor import examine
from witseal.clients.doctor.findings import Finding, Visit
from witseal.errors import WitsealError
from witseal.plurals import count
from witseal.printable import printable
from witseal.recorder.places import find_workspace, resolve
from witseal.store.layout import DEFAULT_SEGMENT, DataDir, check_segment_name

app = typer.Typer()

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@app.command()
def doctor(
    context: typer.Context,
    client: ClientName = None,
    project: Annotated[
        bool, typer.Option("--project", help="Also start the wrapped servers of this project's settings.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the set-up and each client's connection, and say how to fix what fails.

    It starts the configured servers and hooks, and calls no tool. The exit code is 1 if a check fails.

    Example: witseal doctor
    """

    visit = Visit(
        this_user(), DataDir(context.obj.data_dir), check_segment_name(context.obj.segment or DEFAULT_SEGMENT)
    )
    visit.starts_project_servers = project
    with suppress(FileNotFoundError):  # The working directory may be gone.
        visit.workspace = find_workspace(os.getcwd(), resolve(visit.data_dir.home))
    visit.client = None if client is None else find_client(client)
    try:
        settings = settings_of(context)
        visit.segment, visit.config = settings.segment, settings.config
        settings.mode(), settings.agent(), settings.approval_timeout()  # Each raises for a bad variable.
    except WitsealError as error:
        visit.config_error = str(error)
    with progress_bar("Verifying") as visit.progress:
        findings = list(examine(visit))
    if as_json:
        for finding in findings:
            print_json(asdict(finding))
    else:
        _print_findings(findings)
    raise typer.Exit(int(any(finding.status == "fail" for finding in findings)))


def _print_findings(findings: list[Finding]) -> None:
    labels = [f"{finding.client} {finding.check}" if finding.client else finding.check for finding in findings]
    width = max(map(len, labels)) + 2
    for finding, label in zip(findings, labels, strict=True):
        lines = [*finding.detail.split("\n"), *([f"fix: {finding.fix}"] if finding.fix else [])]
        text = ("\n" + " " * (6 + width)).join(map(printable, lines))
        print(f"{colour(finding.status.ljust(4), _COLOURS[finding.status])}  {label:<{width}}{text}")
    statuses = [finding.status for finding in findings]
    print(f"{count(statuses.count('fail'), 'failure')}, {count(statuses.count('warn'), 'warning')}")
