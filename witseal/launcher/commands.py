"""`witseal exec`: have the intent recorded, run the command here, and have its outcome recorded.

The command is our own child, so its terminal, signals and descriptors are the caller's.
"""

from __future__ import annotations

import os

from witseal.resident.client import Resident, RunRecorder, describe_caller, find_resident, write_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from witseal.process.completion import Completion

_WE_FAILED = 125
_INTERRUPTED = 130


def run_exec(words: list[str], data_dir: str | None) -> None:
    """Exits, unless the line is one for the argument parser."""
    # Keep files that we open from becoming stdin, stdout or stderr. The command still finds those closed.
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(fd)
    try:
        exit_code = _Exec(words, find_resident(data_dir)).run()
    except KeyboardInterrupt:
        exit_code = _INTERRUPTED
    except Exception as error:  # noqa: BLE001 - Python's own exit code 1 would pass for the command's.
        write_stream(2, f"witseal: internal error: {type(error).__name__}: {error}\n")
        exit_code = _WE_FAILED
    if exit_code is not None:
        os._exit(exit_code)  # Nothing is buffered, and tearing the interpreter down takes time.


class _Exec:
    def __init__(self, words: list[str], resident: Resident | None) -> None:
        self._resident, self._caller = resident, describe_caller(words)
        self._marker: tuple[str, int] | None = None  # While we hold it open, nobody records our action as lost.

    def run(self) -> int | None:
        exit_code, completion = self._run()
        if self._resident:
            self._resident.start_if_new()
        if completion:
            from witseal.process.attached import pass_on_interrupt

            pass_on_interrupt(completion)
        return exit_code

    def _run(self) -> tuple[int | None, Completion | None]:
        begin = {"verb": "begin", **self._caller, "stdout_is_terminal": os.isatty(1), "can_ask": os.isatty(2)}
        if self._resident:
            self._resident.send_ahead(begin)
        from witseal.process import attached  # The resident is at work meanwhile.

        is_interrupted = False
        try:
            answer = self._ask(begin)
        except KeyboardInterrupt:
            if self._marker is None:
                raise
            answer, is_interrupted = self._ask(begin), True  # With a marker, this finds the intent that is on record.
        if answer is None:
            return None, None
        messages, exit_code, plan = answer
        write_stream(2, messages)
        if plan is None:
            return exit_code, None

        completion = attached.run_planned(plan, is_interrupted=is_interrupted)
        finish = {"verb": "finish", **self._caller, "ticket": plan["ticket"], "ending": describe_ending(completion)}
        messages, exit_code = self._ask(finish)
        write_stream(2, messages)
        return exit_code, completion

    def _ask(self, request: dict[str, object]) -> Any:
        request["marker"] = self._marker and self._marker[0]

        def keep_marker(name: str, fd: int) -> None:
            if self._marker and self._marker[1] >= 0:
                os.close(self._marker[1])
            self._marker, request["marker"] = (name, fd), name

        if self._resident and (answer := self._resident.ask(request, keep_marker)) is not None:
            return answer
        if isinstance(self._resident, RunRecorder):
            return None
        from witseal.launcher.in_process import serve_exec

        return serve_exec(request, keep_marker)


def describe_ending(completion: Completion) -> dict[str, object]:
    """How the command ended, in the form that resident/requests.py reads."""
    sampled = None
    if completion.sampled:
        import json

        sampled = json.dumps(completion.sampled)
    stdout, stderr = (
        {"total_bytes": each.total_bytes, "head": each.head, "tail": each.tail, "hash_if_cut": each.hash_if_cut()}
        for each in (completion.stdout, completion.stderr)
    )
    return {
        "exit_code": completion.exit_code,
        "signal": completion.signal,
        "timed_out": completion.timed_out,
        "spawn_error": completion.spawn_error and os.fsencode(completion.spawn_error),
        "error": completion.error and os.fsencode(completion.error),
        "stdout": stdout,
        "stderr": stderr,
        "streams_merged": completion.streams_merged,
        "later_output_unrecorded": completion.later_output_unrecorded,
        "sampled": sampled,
    }
