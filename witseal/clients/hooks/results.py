"""Read how a call ended from what its client reports. What the client does not say stays unknown."""

from typing import Any

from witseal.clients.hooks.payloads import BORROWERS, Payload
from witseal.known_clients.dialect import FAILED, FAILURE, INTERRUPTED, REFUSED, ReportedEnding
from witseal.known_clients.values import as_exit_code, as_seconds, text_of, unpacked
from witseal.process.capture import Capture
from witseal.process.completion import Completion

_EXIT_CODE_KEYS = ("exitCode", "exit_code", "returnCode")
# What stands in place of a failure when a line that ends in grep, find, diff or test exits with 1.
_EXIT_CODE_1 = ("No matches found", "Some directories were inaccessible", "Files differ", "Condition is false")


def read_completion(payload: Payload, action_type: str) -> Completion:
    report, client, is_shell = ReportedEnding(), payload.client, action_type == "shell_command"
    response = payload.value("tool_response")
    if client.packs_reports:
        response = unpacked(response)
    if payload.phase == FAILURE:
        _read_failure(payload, report, is_shell)
    elif not any(each.read_report(response, is_shell, report) for each in (client, *BORROWERS)):
        _read_common(response, report, is_shell)
    if is_shell and report.exit_code is None:
        client.complete_report(payload.fields, report)
    if report.seconds is None:
        report.seconds = as_seconds(payload.value("duration_ms"))
    completion = Completion()
    vars(completion).update(vars(report))
    # The report of a write repeats the file, of which only a digest is kept.
    completion.stdout = Capture() if action_type == "file_write" else _capture(report.stdout)
    completion.stderr = _capture(report.stderr)
    return completion


def shows_that_it_ran(completion: Completion) -> bool:
    return completion.exit_code is not None or not (completion.error or completion.spawn_error)


def _read_failure(payload: Payload, report: ReportedEnding, is_shell: bool) -> None:
    told = payload.value("error")
    if not (is_shell and isinstance(told, str) and payload.client.read_failed_command(told, report)):
        report.stderr = told
    kind = payload.text("failure_type")
    report.timed_out = kind == "timeout"
    if kind == "permission_denied":
        report.spawn_error = REFUSED
    elif payload.value("is_interrupt") is True:
        report.error = INTERRUPTED
    elif not report.exit_code:
        report.error = report.error or FAILED


def _read_common(response: Any, report: ReportedEnding, is_shell: bool) -> None:
    if not isinstance(response, dict):
        report.stdout = response
        return
    if is_shell:
        if key := next((key for key in _EXIT_CODE_KEYS if key in response), None):
            report.exit_code = as_exit_code(response[key])
        elif response.get("returnCodeInterpretation") in _EXIT_CODE_1:
            report.exit_code = 1
        has_streams = any(key in response for key in ("stdout", "stderr", "output"))
        report.stdout = response.get("stdout", response.get("output")) if has_streams else response
        report.stderr = response.get("stderr")
        in_background = bool(response.get("backgroundTaskId"))
        report.later_output_unrecorded = in_background or bool(response.get("persistedOutputPath"))
        report.has_only_begun = in_background and not (report.stdout or report.stderr)
        report.error = INTERRUPTED if response.get("interrupted") is True else None
    elif isinstance(file := response.get("file"), dict) and "content" in file:
        report.stdout = file["content"]
    else:
        only_content = "content" in response and set(response) <= {"content", "isError"}
        report.stdout = response["content"] if only_content else response
    if response.get("isError") is True or response.get("success") is False:
        report.error = FAILED


def _capture(value: Any) -> Capture:
    return Capture(text_of(value).encode("utf-8", "backslashreplace"))
