"""Take the items of each session to the recorder.

A session that has grown is read from its start. What was imported before is judged and redacted again but not recorded,
so that the new rows meet the same secrets, the same prompt and the same evidence as in one whole import.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from msgspec import structs

from witseal.audit.claim_checks import check_and_record
from witseal.audit.growing_record import GrowingRecord
from witseal.clients.transcripts.calls import folder_of
from witseal.clients.transcripts.finding import Session
from witseal.clients.transcripts.items import Call, Interruption, Item, Notice, Prompt, Reply, Scene
from witseal.clients.transcripts.reader import UNIQUE_ID_CHARACTERS
from witseal.clients.transcripts.reading_ahead import read_ahead
from witseal.clients.transcripts.rows import Skipped
from witseal.clients.transcripts.tally import Tally
from witseal.errors import InputError
from witseal.evidence.canonical import escape_bytes
from witseal.evidence.events import TRANSCRIPT_SOURCE
from witseal.recorder import background
from witseal.recorder.caller import Caller, plain_caller
from witseal.recorder.importing import HistoryRecorder, PastCall, Row
from witseal.recorder.prompts import MAX_PROMPT_CHARACTERS, interruption_event, make_turn, prompt_content, prompt_event
from witseal.recorder.replies import MAX_REPLY_CHARACTERS, SEND_BACK_OPENING
from witseal.recorder.session_secrets import SessionSecrets
from witseal.redaction import MARKER
from witseal.redaction.prose import redact_prose
from witseal.settings.config import MAX_LABEL_CHARACTERS
from witseal.settings.settings import Settings
from witseal.store.imports import Ledger, open_ledger, short_hash
from witseal.store.reading import Progress
from witseal.version import __version__

_MAX_RECENT_ROWS = 20_000


def import_sessions(
    settings: Settings,
    sessions: Sequence[Session],
    since: int,
    tally: Tally,
    progress: Progress | None = None,
    on_wait: Callable[[], None] = lambda: None,
) -> None:
    """Rows from before `since` are read but not recorded. Raises PolicyError or StorageError."""
    tally.sessions_found = len(sessions)
    with open_ledger(settings.data_dir, on_wait) as ledger:
        _Import(settings, ledger, since, tally).run(sessions, progress)
    if tally.sessions:
        background.start_now(settings.data_dir, settings.environment)  # It signs the chain.


class _Import:
    def __init__(self, settings: Settings, ledger: Ledger, since: int, tally: Tally) -> None:
        self.ledger, self.since, self.tally = ledger, since, tally
        self.recorder = HistoryRecorder(settings, ledger)
        self.caller = plain_caller(settings)
        self.is_hooked = lru_cache(maxsize=16)(ledger.is_hooked)
        self._finished: list[Session] = []  # Their last events may still be waiting.

    def run(self, found: Sequence[Session], progress: Progress | None) -> None:
        sessions = list(filter(self._has_news, found))
        done, total = 0, sum(session.size for session in sessions)
        importer = None
        with closing(read_ahead(self.recorder.settings, sessions)) as steps:
            for position, step in steps:
                if isinstance(step, Skipped):
                    self._finish(sessions[position], step)
                    done, importer = done + sessions[position].size, None
                    continue
                importer = importer or _SessionImport(self, sessions[position])
                importer.take(step.item, step.described)
                if self.recorder.is_full:
                    self.flush()
                if progress:
                    progress(min(done + step.bytes_read, total), total)
        self.flush()
        self.ledger.commit()

    def _has_news(self, session: Session) -> bool:
        if self.is_hooked(session.files[0].scene.session):
            self.tally.skipped.witnessed_sessions += 1
            return False
        if self.ledger.is_finished(session.files[0].path, self._state_of(session), self.since):
            return False
        if self._is_hooked_under_another_name(session):
            self.tally.skipped.witnessed_sessions += 1
            self._finish(session, Skipped())
            return False
        # Reading costs far less than judging, and this stops at the first new item.
        if any(map(_SessionImport(self, session).is_new, session.items(skipped := Skipped()))):
            return True
        self._finish(session, skipped)
        return False

    def _is_hooked_under_another_name(self, session: Session) -> bool:
        """Whether hooks recorded its first call and its last. Under `witseal run` they do so in the run's session."""
        ids = (item.call_id for item in session.items(Skipped()) if isinstance(item, Call))
        unique = (each for each in ids if len(each) >= UNIQUE_ID_CHARACTERS)
        if (first := next(unique, None)) is None or not self.is_hooked(first):
            return False
        return self.is_hooked(deque(chain([first], unique), maxlen=1)[0])

    def _state_of(self, session: Session) -> str:
        """Another release may read more of the same files, and replies are added once they are to be checked."""
        return f"{session.state} {__version__} {self.recorder.settings.config.check_replies}"

    def _finish(self, session: Session, skipped: Skipped) -> None:
        self.tally.skipped.add(skipped)
        if not (skipped.unreadable_files or skipped.torn_last_lines):  # The next run reports these again.
            self._finished.append(session)

    def flush(self) -> None:
        self.recorder.flush()
        self.tally.place(self.recorder.sequences)
        for session in self._finished:
            self.ledger.note_finished(session.files[0].path, self._state_of(session), self.since)
        self._finished.clear()


class _SessionImport:
    def __init__(self, run: _Import, session: Session) -> None:
        self._recorder, self._is_hooked, self._since, self._tally = run.recorder, run.is_hooked, run.since, run.tally
        self._config, self._client = run.recorder.settings.config, session.client
        self._base = replace(run.caller, source=TRANSCRIPT_SOURCE + session.client, agent=session.client)
        self._secrets, self._evidence = SessionSecrets(), GrowingRecord()
        self._prompts: dict[str | None, str | None] = {}  # The event that began the turn of each subagent, and of None.
        self._recent: dict[str, None] = {}  # A compacted or resumed session may repeat these rows.
        self._last: tuple[Scene, Caller] | None = None

    def is_new(self, item: Item) -> bool:
        if isinstance(item, Notice) or (isinstance(item, Reply) and not self._config.check_replies):
            return False
        return self._is_wanted(item) and not any(map(self._recorder.imported, self._rows_of(item)))

    def take(self, item: Item, described: PastCall | None) -> None:
        row = self._rows_of(item)[-1]
        if row in self._recent:
            return
        self._recent[row] = None
        if len(self._recent) > _MAX_RECENT_ROWS:
            del self._recent[next(iter(self._recent))]
        self._recorder.row = Row(row, item.at)
        match item:
            case Call() if described:
                self._call(item, described)
            case Prompt():
                self._prompt(item)
            case Notice():
                self._add_context(item.text)
                if item.text.startswith("<bash-"):  # What the person ran in Claude Code, and its output.
                    self._learn_secrets(item.text, is_typed=False)
            case Reply() if self.is_new(item):
                self._reply(item)
            case Interruption() if self.is_new(item):
                caller = self._caller(item.scene)
                event = self._recorder.note(caller, interruption_event(caller, item.cause))
                self._tally.count(event, self._client, caller.session)

    def _rows_of(self, item: Item) -> list[str]:
        """The names of the events that would make this item needless. The last is its own."""
        name = short_hash(f"{self._client} {item.key}")
        return [name, _unsettled(name)] if isinstance(item, Call) and not item.is_settled else [name]

    def _is_wanted(self, item: Item) -> bool:
        return item.at >= self._since and not self._is_hooked(item.scene.session)

    def _caller(self, scene: Scene) -> Caller:
        if self._last is None or self._last[0] != scene:
            # A subagent stays with the turn that started it, also if it works on in the background.
            prompt = self._prompts.setdefault(scene.subagent, self._prompts.get(None))
            turn = make_turn(prompt, scene.model, scene.subagent)
            session = scene.session[:MAX_LABEL_CHARACTERS]
            self._last = scene, replace(self._base, cwd=folder_of(scene.cwd), session=session, turn=turn)
        return self._last[1]

    def _speaker(self, scene: Scene) -> Caller:
        caller = self._caller(scene)
        return replace(caller, secrets=self._recorder.redactor_for_prose(caller, self._secrets))

    def _call(self, call: Call, described: PastCall) -> None:
        recorder, caller, row = self._recorder, self._caller(call.scene), self._recorder.row.name
        draft = recorder.draft(caller, described, self._secrets)
        event = draft.event
        earlier = next(filter(None, map(recorder.imported, self._rows_of(call))), None)
        if earlier:
            event = structs.replace(event, event_id=earlier.event_id, receipt_id=earlier.receipt_id)
        elif len(call.call_id) >= UNIQUE_ID_CHARACTERS and self._is_hooked(call.call_id):
            self._tally.skipped.witnessed_calls += 1
        elif self._is_wanted(call):
            begun = recorder.imported(_unsettled(row)) if call.is_settled else None
            if begun and begun.is_purged(recorder.data_dir):
                draft = draft._replace(description=replace(draft.description, arguments_blob=None), output=None)
            try:
                event = recorder.record(draft, begun)
            except InputError:
                self._tally.skipped.oversized_rows += 1
                return
            self._tally.count(event, self._client, caller.session, "late_result" if begun else None)
            self._tally.add_action(event, hides_secret=draft.hides_secret, is_late=bool(begun))
        if self._config.check_replies:
            is_purged = bool(earlier and earlier.is_purged(recorder.data_dir))
            self._evidence.add_action(event, draft.description.arguments_blob, draft.output, is_purged=is_purged)

    def _prompt(self, prompt: Prompt) -> None:
        recorder, scene = self._recorder, prompt.scene
        starts_turn = scene.subagent is None and not prompt.is_queued
        if not prompt.is_queued:
            self._prompts[scene.subagent], self._last = None if starts_turn else self._prompts.get(None), None
        earlier, caller = recorder.imported(recorder.row.name), self._speaker(scene)
        event_id = earlier and earlier.event_id
        # A subagent's task is an agent's own word, and so backs no claim.
        if scene.subagent is None and not (earlier and earlier.is_purged(recorder.data_dir)):
            self._add_context(prompt.text)
        content = prompt_content(recorder.settings, caller, prompt.text)
        may_hold_secret = content is None or MARKER in str(content["prompt"])
        is_typed = scene.subagent is None and prompt.author != "system"
        has_secret = may_hold_secret and self._learn_secrets(prompt.text, is_typed=is_typed)
        if not earlier and self._is_wanted(prompt):
            event = prompt_event(self._caller(scene), author=prompt.author, is_queued=prompt.is_queued)
            event = recorder.note(caller, event, content)
            self._tally.count(event, self._client, caller.session)
            event_id = event.event_id
            if has_secret:
                self._tally.add_secret_prompt(event)
        if starts_turn:
            self._prompts[None], self._last = event_id, None

    def _add_context(self, text: str) -> None:
        # Our own objection to a reply quotes the very claims that are in doubt.
        if self._config.check_replies and SEND_BACK_OPENING not in text:
            self._evidence.add_context(text)

    def _learn_secrets(self, text: str, *, is_typed: bool) -> bool:
        """Returns whether there is any. A random word may be a secret where a person wrote it, and is else an id."""
        redactor, text = self._base.redactor(), text[:MAX_PROMPT_CHARACTERS]
        redacted = redact_prose(redactor, text, len(text)) if is_typed else redactor.excerpt(text, 0, len(text))
        self._secrets.learn_from_prompt(text, redacted)
        return redacted.count(MARKER) > text.count(MARKER)

    def _reply(self, reply: Reply) -> None:
        if len(reply.text) > MAX_REPLY_CHARACTERS:
            self._tally.skipped.oversized_replies += 1
            return
        caller, evidence = self._speaker(reply.scene), self._evidence
        checked = check_and_record(
            self._recorder, caller, reply.text, caller.session, evidence.record(), context=evidence.context()
        )
        event, verdict = checked.event, checked.check.verdict
        self._tally.count(event, self._client, caller.session)
        self._tally.verdicts[verdict.value] += 1
        if verdict.flagged:
            claim = next((each for each in checked.check.claims if each.verdict is verdict), None)
            text = escape_bytes(claim.text if claim else "")
            self._tally.flagged.offer(event, verdict.value == "FABRICATED", event.event_id, verdict.value, text)


def _unsettled(row: str) -> str:
    """The name of the event for a call whose end was not known when it was imported."""
    return f"{row}-open"
