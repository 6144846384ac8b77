"""Cline's transcripts: `sessions/<session>/<session>.messages.json`. `<session>.json` beside it names the folder."""

import json
import os
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from witseal.clients.transcripts.items import Ending, Prompt, Scene
from witseal.clients.transcripts.reader import Reader, text_in
from witseal.clients.transcripts.rows import Row
from witseal.known_clients.cline import REFUSAL_ENDING, numbered, single_calls, typed_text
from witseal.known_clients.values import text_at, text_of, unpacked
from witseal.recorder.workspace_secrets import read_start

_ENDING = ".messages.json"
_FOLDER = re.compile(rb'"cwd":\s*("(?:[^"\\]|\\.)*")')
_MANIFEST_BYTES = 2**14


class _Message(Struct, rename="camel"):
    role: str
    id: str | None = None
    content: list[Row] | str = []
    ts: Any = None
    model_info: Any = None


class ClineReader(Reader):
    client = "cline"

    @classmethod
    def scene_in(cls, row: Row, path: str) -> Scene | None:
        if not ("agent" in row and "updated_at" in row and (own := text_at(row, "sessionId"))):
            return None
        folder = os.path.dirname(path)
        manifest = read_start(f"{folder}/{os.path.basename(folder)}.json", _MANIFEST_BYTES)
        cwd = None
        with suppress(ValueError):
            cwd = json.loads(found[1]) if (found := _FOLDER.search(manifest or b"")) else None
        if row["agent"] == "lead":
            return Scene(session=own, cwd=cwd)
        return Scene(session=os.path.basename(folder), cwd=cwd, subagent=os.path.basename(path).removesuffix(_ENDING))

    def take(self, row: Row) -> None:
        is_header = "sessionId" in row and "role" not in row  # It holds the messages, if all is on one line.
        for message in msgspec.convert(row.get("messages", []), list[Row]) if is_header else [row]:
            self._message(message)

    def _message(self, row: Row) -> None:
        message = msgspec.convert(row, _Message)
        self.note_time(message.ts)
        scene, text = self.move(model=text_at(message.model_info, "id")), text_in(message.content)
        if message.role == "assistant":
            self.note_reply(message.id, text)
        elif typed := typed_text(text):
            self.end_turn(scene.subagent)
            self.found.append(Prompt(key=self.key("prompt", message.id), at=self.at, scene=scene, text=typed))
        for block in message.content if isinstance(message.content, list) else ():
            if block.get("type") == "tool_use":
                tool = text_at(block, "name") or ""
                for position, (given, _) in enumerate(single_calls(tool, block.get("input"))):
                    call_id = numbered(text_at(block, "id") or "call", position)
                    self.begin_call(self.key("call", message.id, call_id), scene, call_id, tool, given)
            elif block.get("type") == "tool_result":
                self._result(block)

    def _result(self, block: Row) -> None:
        call_id, output = text_at(block, "tool_use_id"), block.get("content")
        calls = [call for call in self.calls_of(self.scene.subagent) if call.call_id.partition("#")[0] == call_id]
        is_apart = isinstance(output, list) and len(output) == len(calls) > 1
        for call, own in zip(calls, output if is_apart and output else [output] * len(calls), strict=True):
            if block.get("is_error"):
                error = text_at(unpacked(own), "error") or text_of(own)
                self.end_call(
                    call, Ending(failure=error, stopped="refused" if error.endswith(REFUSAL_ENDING) else None)
                )
            else:
                self.end_call(call, Ending(report=unpacked(own)))
