"""Whoever holds a data directory can write any events with right hashes. Each command that reads them still
ends with a result or one of our errors, and no control character of theirs reaches the terminal.
"""

import shutil
from contextlib import chdir

from fuzz.choices import words_in
from fuzz.commands import printed_by
from fuzz.damage import copy, damaged_value
from fuzz.samples import as_v01, chain_file, record_variety, relinked
from fuzz.scratch import Scratch
from witseal.evidence.canonical import canonical
from witseal.store import objects
from witseal.store.layout import DataDir

# @ is the sequence of the event that was changed.
_COMMANDS = (
    *("receipt show @", "receipt show @ --json", "receipt prove @ --content", "events show @", "replay @"),
    *("events list", "events list --actions --grep hello", "events list --json --tool echo", "stats", "claims list"),
    *("report --format markdown", "report --format html", "report --format json", "verify --content", "digest"),
    *("policy simulate starter", "policy suggest", "evidence export", "purge --event @ --reason r --dry-run"),
    *("report --format markdown --from CHAIN", "events list --from CHAIN", "receipt show @ --from CHAIN"),
)
_REPEATED = ("classified_intent", "policy_decision", "approval", "mode", "source", "agent_identifier", "session_id")


class Target:
    seeds = ()

    def __init__(self, folder):
        self._scratch = Scratch(folder)
        self._events = record_variety(self._scratch)
        self._old_events = as_v01(self._events)["events"]
        for name in ("heads", "checkpoints"):  # They would give the rewriting away.
            shutil.rmtree(self._scratch.data_dir / name, ignore_errors=True)
        self._words = words_in("evidence/*.py", "audit/*.py")

    def check(self, choices):
        commands = [choices.pick(_COMMANDS) for _ in range(3)]
        with self._scratch.fresh(), chdir(self._scratch.project):
            events = copy(self._old_events if choices.one_in(8) else self._events)
            at = choices.below(len(events))
            (self._change_blob if choices.one_in(3) else self._change_event)(choices, events, at)
            self._scratch.chain.write_bytes(chain_file(relinked(events)))
            for command in commands:
                shown = printed_by(*(self._named(word, at) for word in command.split()))
                assert b"\x1b" not in shown, (command, events[at])
                assert "html" not in command or b"<script>" not in shown, events[at]

    def _named(self, word, at):
        return {"@": str(at), "CHAIN": str(self._scratch.chain)}.get(word, word)

    def _change_event(self, choices, events, at):
        before, after = events[at], damaged_value(choices, events[at], self._words)
        events[at] = after
        for other in events:  # An outcome must repeat its intent, or verification ends there.
            if other is not after and all(other.get(key) == before.get(key) for key in _REPEATED):
                other.update({key: after[key] for key in _REPEATED if key in after})

    def _change_blob(self, choices, events, at):
        holder, data_dir = events[at].get("execution_result") or events[at], DataDir()
        if holder.get("content_blob"):
            blob = damaged_value(choices, objects.get(data_dir, holder["content_blob"]), self._words)
            holder["content_blob"] = objects.put(data_dir, canonical(blob))
        else:
            self._change_event(choices, events, at)
