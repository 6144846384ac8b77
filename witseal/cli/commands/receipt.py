"""`witseal receipt`."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from hashlib import file_digest
from pathlib import Path
from typing import Annotated, Literal

import typer

from witseal.audit.records import content_at
from witseal.audit.sources import LiveSource, Source, find_for_receipt, open_source
from witseal.cli.common import AsJson, FromFile, group, print_fields, print_json, settings_of, shown_command
from witseal.cli.output import LinkTo, Out, check_out, output_file
from witseal.cli.progress import progress_bar
from witseal.errors import EvidenceError, InputError
from witseal.evidence.canonical import unescape_bytes
from witseal.evidence.typed.actions import FileWrite, Result
from witseal.evidence.typed.events import (
    ActionEvent,
    ClaimCheck,
    ClaimCheckEvent,
    Event,
    HandoffEvent,
    InterruptionEvent,
    PromptEvent,
    RunEvent,
    StartsEvent,
)
from witseal.plurals import count
from witseal.recorded.content import Content, inline_content, read_content
from witseal.settings.settings import Settings
from witseal.store.digests import key_path
from witseal.store.layout import DataDir
from witseal.wording import describe_event, describe_part, describe_result, describe_rule, printable
from witseal.wording.claims import explain_claim, uncovered_notice
from witseal.wording.effects import describe_confinement, effect_rows, summarise_effects
from witseal.wording.events import IMPORTED_NOTICE, WHY_ABSENT
from witseal.wording.remedies import is_unanswered
from witseal.wording.runs import run_facts, started_lines
from witseal.wording.stakes import describe_safety, describe_stakes

app = typer.Typer()
receipts = group(app, "receipt", "Show the receipt of one event, or prove that it is in the chain.")

Reference = Annotated[
    str | None,
    typer.Argument(
        metavar="[SEQ|ID]", help="An event's sequence number, its id or its receipt's id. Default: the latest action."
    ),
]

_SHOWN_LINES, _SHOWN_PROMPT_CHARACTERS = 40, 200
_OTHER_CONTENT = "This is not the content that was written, or the write was recorded with another key."


@receipts.command()
def show(
    context: typer.Context,
    reference: Reference = None,
    full: Annotated[bool, typer.Option("--full", help="Show all of the recorded output.")] = False,
    compare: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="Say whether this file holds what the recorded write wrote.",
        ),
    ] = None,
    from_file: FromFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what one event records. With --json the result is a file that `verify` reads.

    Example: witseal receipt show 1
    """
    with ExitStack() as held:
        with progress_bar("Reading") as progress:
            source = held.enter_context(open_source(settings_of(context), from_file, progress))
            event = find_for_receipt(source, reference)
            blob = next(map(source.blob, event.blob_hashes), None)
            chain = source.chain_of(event) if isinstance(source, LiveSource) else event.chain_segment_id
        if compare:
            is_same = _was_written(event, compare, settings_of(context).data_dir)
            if as_json:
                print_json({"same_content": is_same})
            else:
                print("This is the content that was written." if is_same else _OTHER_CONTENT)
            raise typer.Exit(0 if is_same else 1)
        if as_json:
            from witseal.evidence.receipts import receipt_file  # It loads the verifier.

            print_json(receipt_file(event, blob), indent=2)
        else:
            _print_receipt(event, chain, read_content(blob), _prompt_behind(source, event), full)


@receipts.command()
def prove(
    context: typer.Context,
    reference: Reference = None,
    out: Out = None,
    content: Annotated[bool, typer.Option("--content", help="Include the event's recorded output.")] = False,
    form: Annotated[
        Literal["json", "tlog-proof"], typer.Option("--format", help="The proof's format. tlog-proof is that of C2SP.")
    ] = "json",
    checkpoint: LinkTo = None,
) -> None:
    """Write a small file that proves one event is in the signed chain, and shows no other. `verify` reads it.

    Example: witseal receipt prove 1 --out proof.json
    """
    # Signing takes long to load, and `receipt show` should not wait for it.
    from witseal.cli.signing import send_to_notaries, sign
    from witseal.cli.trust import read_checkpoints
    from witseal.sealing.proofs import as_tlog_proof, prove_event, with_sound_tree

    settings, asked_for = settings_of(context), read_checkpoints(checkpoint or [])
    check_out(settings, out)
    with open_source(settings, None) as source:
        event = find_for_receipt(source, reference)
        blob = next(map(source.blob, event.blob_hashes), None) if content else None
        assert isinstance(source, LiveSource)
        settings = Settings(settings.data_dir.root, source.chain_of(event))  # It may be a closed one.
    signed = sign(settings)
    send_to_notaries(settings, signed)
    proof = with_sound_tree(settings.data_dir, settings.segment, lambda: prove_event(signed, event, blob, asked_for))
    with output_file(out) as file:
        file.write((as_tlog_proof(proof) if form == "tlog-proof" else json.dumps(proof, indent=2) + "\n").encode())


def _was_written(event: Event, file: Path, data_dir: DataDir) -> bool:
    if not (
        isinstance(event, ActionEvent)
        and isinstance(write := event.intent, FileWrite)
        and (write.content_hash or write.content_digest)
    ):
        raise InputError("this event does not record the content of a written file")
    with file.open("rb") as content:
        sha256 = file_digest(content, "sha256").hexdigest()
    if write.content_hash:  # As 0.1.0 recorded it.
        return write.content_hash == sha256
    if not os.path.exists(key_path(data_dir)):
        raise InputError(f"only the data directory that recorded the write has its key, and {data_dir.root} has none")
    from witseal.recorder.recording import content_digest  # It loads the classifier, which nothing else here needs.

    return write.content_digest == content_digest(data_dir, event.classified_intent.intent_id, sha256)


def _prompt_behind(source: Source, event: Event) -> str | None:
    """The prompt that an event follows from, on one line. A receipt that stands alone has only its id."""
    turn = getattr(event, "turn", None)
    if not (turn and turn.prompt_event_id):
        return None
    with suppress(EvidenceError):  # Damage elsewhere does not keep this receipt from being shown.
        prompt = source.find(turn.prompt_event_id)
        if isinstance(prompt, PromptEvent) and (content := content_at(prompt.content_blob, source.blob)):
            text = " ".join((content.prompt or "").split())
            return f"{prompt.event_id}: {text[:_SHOWN_PROMPT_CHARACTERS]}{'…' * (len(text) > _SHOWN_PROMPT_CHARACTERS)}"
    return str(turn.prompt_event_id)


def _print_receipt(event: Event, chain: str, content: Content | None, prompt: str | None, full: bool) -> None:
    print_fields(_fields(event, chain, prompt))
    if isinstance(event, ActionEvent) and event.execution_result:
        _print_effects(effect_rows(content), full)
        _print_output(event.execution_result, content or inline_content(event), full)
    elif isinstance(event, ClaimCheckEvent):
        _print_claims(event.claim_check, content)
    elif isinstance(event, PromptEvent):
        _print_prompt(event, content)
    elif isinstance(event, StartsEvent) and content:
        print("\nprograms:")
        _print_indented(list(started_lines(content)))
    elif isinstance(event, HandoffEvent) and content and content.message:
        print("\nmessage:")
        _print_indented(content.message.splitlines())


def _fields(event: Event, chain: str, prompt: str | None) -> Iterator[tuple[str, object]]:
    yield "receipt", event.receipt_id
    yield "event", f"{event.event_id}, sequence {event.sequence} of {chain}"
    yield "time", event.timestamp
    yield "evidence", IMPORTED_NOTICE if event.is_imported else None
    yield event.kind, shown_command(describe_event(event))
    if isinstance(event, ActionEvent):
        classified, decision = event.classified_intent, event.policy_decision
        yield "outcome", event.outcome
        yield "result", event.execution_result and describe_result(event)
        yield "effects", summarise_effects(event)
        yield "confinement", describe_confinement(event)
        yield "directory", event.intent.cwd or None
        yield "agent", f"{event.agent_identifier} on {event.originating_node}"
        yield "session", event.session_id
        yield "parent", event.parent_event_id
        yield "mode", event.mode and f"{event.mode}, through {event.source}"
        yield "risk", f"{classified.risk_class} {' '.join(classified.classification_reasons)}"
        yield "decision", f"{decision.outcome} ({describe_rule(decision)})"
        yield "because of", describe_part(classified, decision)
        yield "would lose", describe_safety(classified)
        yield from describe_stakes(classified)
        if approval := event.approval:
            answer = f"{approval.outcome} ({approval.principal.type} {approval.principal.identifier})"
            yield "approval", f"nobody could be asked, which counts as {answer}" if is_unanswered(approval) else answer
            yield "by grant", ", ".join(approval.grant_ids or ())
    elif isinstance(event, PromptEvent | InterruptionEvent | ClaimCheckEvent):
        yield "workspace", event.workspace
        yield "agent", f"{event.agent_identifier} on {event.originating_node}"
        yield "session", event.session_id
        yield "sent by", event.author if isinstance(event, PromptEvent) else None
    elif isinstance(event, RunEvent | StartsEvent):
        yield "session", event.session_id
        yield from run_facts(event)
    yield "under run", getattr(event, "run_id", None)
    if turn := getattr(event, "turn", None):
        yield "follows", prompt
        yield "model", turn.model
        yield "subagent", turn.subagent
    yield "event hash", event.event_hash
    yield "checked", "this event against its own hash; `witseal verify` checks the chain"


def _print_effects(rows: list[tuple[str, str, str]], full: bool) -> None:
    """Only the files are cut short, so that a limit or an overlap is always shown."""
    files = [row for row in rows if row[0] in ("created", "changed", "deleted")]
    if len(files) > _SHOWN_LINES + 1 and not full:
        rows[_SHOWN_LINES : len(files)] = [("", f"[... {len(files) - _SHOWN_LINES} more files with --full ...]", "")]
    if rows:
        print("\neffects:")
    for label, subject, detail in rows:
        print(printable(f"  {label:<9}{subject}" + (f"  ({detail})" if detail else "")))


def _print_prompt(event: PromptEvent, content: Content | None) -> None:
    if content is None:
        print(f"\nprompt: {WHY_ABSENT['removed' if event.content_blob else 'not_recorded']}")
        return
    print("\nprompt, of which only the start was recorded:" if content.truncated else "\nprompt:")
    _print_indented(unescape_bytes(content.prompt or "").decode(errors="backslashreplace").splitlines())


def _print_claims(check: ClaimCheck, content: Content | None) -> None:
    print("\nreply:" if content else "\nreply: not here")
    if content:
        _print_indented((content.reply or "").splitlines())
        for claim in content.claims:
            print(f"\n{printable(claim.verdict):<12} {printable(claim.text)}")
            print(f"{'':12} {printable(explain_claim(claim, claim.origin))}")
    if notice := uncovered_notice(check):
        print(f"\n{notice}")


def _print_output(result: Result, content: Content | None, full: bool) -> None:
    for name, size in (("stdout", result.stdout.total_bytes), ("stderr", result.stderr.total_bytes)):
        if not size:
            continue
        title = f"\n{'stdout and stderr' if result.streams_merged else name}, {count(size, 'byte')}:"
        if result.withheld is not None or content is None or name not in content.streams:
            print(title, "not here" if result.withheld is None else "withheld")
            continue
        text = unescape_bytes(content.streams[name].text).decode(errors="backslashreplace")
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        if len(lines) > _SHOWN_LINES + 1 and not full:
            half = _SHOWN_LINES // 2
            lines[half:-half] = [f"[... {len(lines) - _SHOWN_LINES} more lines with --full ...]"]
        print(title)
        _print_indented(lines)


def _print_indented(lines: list[str]) -> None:
    for line in lines:
        print("  " + printable(line, keep="\t"))
