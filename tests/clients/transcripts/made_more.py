"""Made-up transcripts of Qwen Code, Droid, Cline and OpenCode. Each takes a prompt, a command, an edit and a reply."""

import json
import sqlite3
from contextlib import closing, suppress

from tests.clients.transcripts.made import START, Transcript, new_id

_HUNK = "@@ -1 +1 @@\n-{}\n+{}\n"


class Qwen(Transcript):
    @property
    def path(self):
        return self.home / ".qwen/projects/-project/chats" / f"{self.session}.jsonl"

    def row(self, kind, part, **more):
        place = {"uuid": new_id(), "sessionId": self.session, "cwd": self.cwd, "timestamp": self.tick()}
        return self.add({"type": kind, "message": {"parts": [part]}, **place, **more})

    def prompt(self, text):
        return self.row("user", {"text": text})

    def say(self, text):
        return self.row("assistant", {"text": text}, model="coder")

    def tool(self, name, given, output, shown=None):
        self.row(
            "assistant", {"functionCall": {"id": (call_id := new_id()), "name": name, "args": given}}, model="coder"
        )
        told = {"functionResponse": {"id": call_id, "name": name, "response": {"output": output}}}
        return self.row("tool_result", told, toolCallResult={"status": "success", "resultDisplay": shown})

    def shell(self, line, output="", exit_code=0):
        told = (
            f"Command: {line}\nDirectory: (root)\nOutput: {output or '(empty)'}\nError: (none)\nExit Code: {exit_code}"
        )
        return self.tool("run_shell_command", {"command": line}, f"{told}\nSignal: (none)\nProcess Group PGID: 7")

    def replace(self, name, old, new):
        given = {"file_path": f"{self.cwd}/{name}", "old_string": old, "new_string": new}
        return self.tool("edit", given, "Modified.", {"fileDiff": _HUNK.format(old, new)})


class _Blocks(Transcript):
    """Its messages are lists of blocks, as in Anthropic's API."""

    def say(self, text):
        return self.row("assistant", {"type": "text", "text": text})

    def tool(self, name, given, output, *, failed=False):
        self.row("assistant", {"type": "tool_use", "id": (call_id := new_id()), "name": name, "input": given})
        return self.row("user", {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed})


class Droid(_Blocks):
    def __init__(self, witseal, session=None, start=START):
        super().__init__(witseal, session, start)
        self.add({"type": "session_start", "id": self.session, "cwd": self.cwd})

    @property
    def path(self):
        return self.home / ".factory/sessions/-project" / f"{self.session}.jsonl"

    def row(self, role, block):
        message = {"role": role, "content": [block], **({"modelId": "opus"} if role == "assistant" else {})}
        return self.add({"type": "message", "id": new_id(), "timestamp": self.tick(), "message": message})

    def prompt(self, text):
        return self.row("user", {"type": "text", "text": text})

    def shell(self, line, output="", exit_code=0):
        told = f"{output}\n\n[Process exited with code {exit_code}]"
        return self.tool("Execute", {"command": line}, told, failed=bool(exit_code))

    def replace(self, name, old, new):
        return self.tool("Edit", {"file_path": f"{self.cwd}/{name}", "old_str": old, "new_str": new}, "Edited.")


class Cline(_Blocks):
    @property
    def path(self):
        return self.home / ".cline/data/sessions" / self.session / f"{self.session}.messages.json"

    def row(self, role, block):
        self.tick()
        return self.add({"id": new_id(), "role": role, "content": [block], "ts": self.at, "modelInfo": {"id": "opus"}})

    def prompt(self, text):
        return self.row("user", {"type": "text", "text": f'<user_input mode="act">{text}</user_input>'})

    def shell(self, line, output="", exit_code=0):
        failure = {"success": False, "error": f"Command exited with code {exit_code}"} if exit_code else {}
        return self.tool(
            "run_commands", {"commands": [line]}, [{"query": line, "result": output, "success": True} | failure]
        )

    def replace(self, name, old, new):
        return self.tool("editor", {"path": f"{self.cwd}/{name}", "old_text": old, "new_text": new}, "Edited.")

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.with_name(f"{self.session}.json").write_text(json.dumps({"cwd": self.cwd}))
        header = {"version": 1, "updated_at": START, "agent": "lead", "sessionId": self.session}
        self.path.write_text(json.dumps({**header, "messages": self.rows}, indent=2))
        return self.path


class OpenCode(Transcript):
    """A row is the name of a table, and what goes into it."""

    _TABLES = """
        CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
        CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, time_created, time_updated, data);
    """

    def __init__(self, witseal, session=None, start=START):
        super().__init__(witseal, session, start)
        self.add({"session": [self.session, None, self.cwd, self.at, self.at]})

    @property
    def path(self):
        return self.home / ".local/share/opencode/opencode.db"

    def row(self, role, part):
        self.tick()
        about = {"role": role, "time": {"created": self.at}, "modelID": "opus", "path": {"cwd": self.cwd}}
        self.add({"message": [message := new_id(), self.session, self.at, about]})
        return self.add({"part": [new_id(), message, self.session, self.at, self.at, part]})

    def prompt(self, text):
        return self.row("user", {"type": "text", "text": text})

    def say(self, text):
        return self.row("assistant", {"type": "text", "text": text})

    def tool(self, name, given, output, **metadata):
        state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
        return self.row("assistant", {"type": "tool", "callID": new_id(), "tool": name, "state": state})

    def shell(self, line, output="", exit_code=0):
        return self.tool("bash", {"command": line}, output, exit=exit_code)

    def replace(self, name, old, new):
        given = {"filePath": f"{self.cwd}/{name}", "oldString": old, "newString": new}
        return self.tool(
            "edit", given, "Edited.", filediff={"file": given["filePath"], "patch": _HUNK.format(old, new)}
        )

    def save(self):
        """A row that does not fit its table is left out."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.executescript(f"PRAGMA synchronous = OFF; {self._TABLES}")
            for table, values in (pair for row in self.rows if isinstance(row, dict) for pair in row.items()):
                with suppress(sqlite3.Error, TypeError, ValueError, OverflowError):
                    cells = [json.dumps(each) if isinstance(each, dict | list) else each for each in values]
                    database.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(cells))})', cells)
        return self.path


MORE_MAKERS = {"qwen": Qwen, "droid": Droid, "cline": Cline, "opencode": OpenCode}
