"""Each kind of input with a command that reads it, and inputs that are past a limit. The benchmark runs these too."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from tests import small_server
from tests.product import pack, rule
from tests.recorders import unplaced
from witseal.apis.sources import MAX_SOURCE_BYTES
from witseal.apis.store import MAX_API_BYTES
from witseal.cli.batch import MAX_LINE_CHARACTERS
from witseal.cli.commands.claims import MAX_REPLY_BYTES
from witseal.cli.commands.contract.files import MAX_FILE_BYTES
from witseal.cli.trust import MAX_TRUST_BYTES
from witseal.clients.connect.saving import MAX_SETTINGS_BYTES, MAX_TOML_BYTES
from witseal.clients.hooks.payloads import MAX_PAYLOAD_BYTES
from witseal.clients.transcripts.rows import MAX_ROW_BYTES
from witseal.evidence.events import MAX_EVENT_BYTES
from witseal.evidence.keys import cosignature_kind, vkey
from witseal.evidence.trust_file import MAX_TRUST_FILE_BYTES
from witseal.mcp.proxy.messages import MAX_MESSAGE_BYTES
from witseal.risk import project_files
from witseal.settings.config import MAX_CONFIG_BYTES
from witseal.store import workspace_file
from witseal.store.chain import seal
from witseal.store.lockfile import MAX_LOCKFILE_BYTES
from witseal.store.packs import MAX_PACK_BYTES
from witseal.streaming.json_stream import MAX_VALUE_CHARACTERS
from witseal.text import MAX_VALUES


class Reader(NamedTuple):
    """In `command`, `{}` is the file. With no `place` under the home and no `{}`, it is stdin."""

    command: str
    limit: int
    place: str | None = None
    start: str = ""  # What a file must begin with, to be read on.

    def reads_stdin(self):
        return not self.place and "{}" not in self.command

    def refusal(self):
        if "--batch" in self.command:
            return f"{self.limit:,} characters"
        return f"{self.limit >> 20} MiB" if self.limit >> 20 else f"{self.limit >> 10} KiB"


_FIRST_EVENT = seal(unplaced(kind="note"), "default", 0, None, 0)[1].decode()

READERS = {
    "pack": Reader("policy lint {}", MAX_PACK_BYTES),
    "config.toml": Reader("tools list", MAX_CONFIG_BYTES, ".witseal/config.toml"),
    "catalog": Reader("contract compare {} {}", MAX_FILE_BYTES),
    "calls": Reader("contract replay tools.json {}", MAX_FILE_BYTES),
    "lockfile": Reader("tools list --lockfile {}", MAX_LOCKFILE_BYTES),
    "reply": Reader("claims verify --file {}", MAX_REPLY_BYTES),
    "claim cases": Reader("claims verify --batch {}", MAX_LINE_CHARACTERS),
    "commands": Reader("policy check --batch {}", MAX_LINE_CHARACTERS),
    "spec": Reader("api import {} --name shop --base-url http://127.0.0.1:9", MAX_SOURCE_BYTES),
    "bundle": Reader("api install {} --public-key key.txt --replace", MAX_API_BYTES),
    "export": Reader("verify {}", MAX_VALUE_CHARACTERS, start='{"agent_identifier":"'),
    "chain": Reader("verify {}", MAX_EVENT_BYTES, start=_FIRST_EVENT),
    "checkpoints": Reader("verify --checkpoint {}", MAX_TRUST_BYTES),
    "key": Reader("verify --public-key {}", MAX_TRUST_BYTES),
    "trust file": Reader("verify --trust {}", MAX_TRUST_FILE_BYTES),
    "root certificates": Reader("verify --tsa-root {}", MAX_TRUST_FILE_BYTES),
    "transcript": Reader("import --from {}", MAX_ROW_BYTES),
    "workspace policy": Reader("policy check ls", workspace_file.MAX_BYTES, f"project/{workspace_file.NAME}"),
    "Makefile": Reader("policy check make", project_files.MAX_FILE_BYTES, "project/Makefile", "#" * 200),
    "client JSON": Reader("connect cursor --wrap", MAX_SETTINGS_BYTES, ".cursor/mcp.json"),
    "client TOML": Reader("connect codex --wrap", MAX_TOML_BYTES, ".codex/config.toml"),
    "hook": Reader("hook claude-code --mode gate", MAX_PAYLOAD_BYTES),
    "MCP server": Reader("mcp --mode gate", MAX_MESSAGE_BYTES),
    "proxy": Reader("proxy --mode gate --name small -- ./server", MAX_MESSAGE_BYTES),
}


def prepare(project):
    """The other files that the commands name."""
    (project / "tools.json").write_text(catalog({"type": "object"}))
    (project / "key.txt").write_text("ab" * 32)
    (project / "server").write_text(f"#!{sys.executable}\n" + Path(small_server.__file__).read_text())
    (project / "server").chmod(0o700)


def arguments(reader, home):
    """Where to put the input, and the command line that reads it there."""
    path = Path(home, reader.place or "entrée à lire")
    path.parent.mkdir(exist_ok=True)
    return path, [str(path) if word == "{}" else word for word in reader.command.split()]


def nest(levels, opening="[", closing="]", inner=""):
    return opening * levels + inner + closing * levels


def catalog(*schemas):
    return json.dumps({"tools": [{"name": f"tool{n}", "inputSchema": schema} for n, schema in enumerate(schemas)]})


def spec(paths, **schemas):
    about = {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}}
    return json.dumps({**about, "paths": paths, "components": {"schemas": schemas}})


def case(response, *outputs):
    return json.dumps({"tools": [{"name": "look", "output": each} for each in outputs], "response": response})


def servers(number):
    return json.dumps({"mcpServers": {f"s{n}": {"command": "x"} for n in range(number)}}, indent=2)


def _deep_pack(levels):
    return json.dumps(pack(rule("r", "deny", all_of=0))).replace('{"all_of": 0}', nest(levels, '{"not":', "}", "{}"))


def _aliases(levels):
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


def _shared_schema():
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Long"}}}}
    long = {"type": "object", "properties": {"a": {"const": "a" * 2**20}}}
    return spec({f"/{n}": {"post": {"requestBody": body}} for n in range(10_000)}, Long=long)


def _nested_groups():
    first = f"witness g0 {vkey('g0', cosignature_kind('aa' * 32), 'aa' * 32)}\n"
    return first + "".join(f"group g{n + 1} any g{n}\n" for n in range(101))


def _dense():
    return "[" + "0," * MAX_VALUES + "0]"


DEEP, TOO_DEEP = nest(100_000), "nested too deeply"
# The reader, what is wrong, the input, and what the message says. Sizes are tried for every reader.
PAST_LIMITS = [
    ("pack", "one level too many", lambda: _deep_pack(65), "64 levels"),
    ("pack", "deep", lambda: DEEP, "64 levels"),
    ("config.toml", "deep", lambda: f"a = {DEEP}", TOO_DEEP),
    ("config.toml", "a long key", lambda: "a." * 100_000 + "a = 1", "100 parts"),
    ("catalog", "one level too many", lambda: nest(202), "200 levels"),
    ("catalog", "deep", lambda: DEEP, "200 levels"),
    ("catalog", "one tool too many", lambda: catalog(*[{}] * 10_001), "10,000 tools"),
    ("catalog", "dense", _dense, "5,000,000 values"),
    ("calls", "deep", lambda: DEEP, "200 levels"),
    ("lockfile", "deep", lambda: DEEP, TOO_DEEP),
    ("lockfile", "dense", _dense, "5,000,000 values"),
    ("reply", "one character too many", lambda: "a" * 200_001, "200,000 characters"),
    ("claim cases", "deep", lambda: DEEP, TOO_DEEP),
    ("commands", "deep", lambda: DEEP, TOO_DEEP),
    ("spec", "one level too many", lambda: nest(151), "150 levels"),
    ("spec", "deep", lambda: DEEP, "150 levels"),
    ("spec", "deep YAML", lambda: f"a: {DEEP}", "150 levels"),
    ("spec", "YAML aliases", lambda: _aliases(60), "5,000,000 values"),
    ("spec", "dense", _dense, "5,000,000 values"),
    (
        "spec",
        "one operation too many",
        lambda: spec({f"/{n}": {"get": {}} for n in range(10_001)}),
        "10,000 operations",
    ),
    ("spec", "one long schema in each operation", _shared_schema, "as tools, it is larger than the limit of 128 MiB"),
    ("bundle", "deep", lambda: DEEP, TOO_DEEP),
    ("export", "dense", lambda: f'{{"agent_identifier":{_dense()}}}', "5,000,000 values"),
    ("export", "deep", lambda: f'{{"agent_identifier":{DEEP}}}', TOO_DEEP),
    ("trust file", "one group too many", _nested_groups, "100 groups"),
    ("workspace policy", "one level too many", lambda: _deep_pack(65), "64 levels"),
    ("client JSON", "deep", lambda: f'{{"a":{DEEP}}}', TOO_DEEP),
    ("client JSON", "dense", lambda: f'{{"a":{_dense()}}}', "5,000,000 values"),
    ("client JSON", "too many servers", lambda: servers(202), "200 servers"),
    ("client TOML", "deep", lambda: f"a = {DEEP}", TOO_DEEP),
    ("client TOML", "a long key", lambda: "[" + "a." * 100_000 + "a]", "100 parts"),
    ("hook", "deep", lambda: DEEP, TOO_DEEP),
    ("hook", "dense", _dense, "5,000,000 values"),
    ("MCP server", "dense", _dense, "5,000,000 values"),
    ("proxy", "deep", lambda: DEEP, TOO_DEEP),
    ("proxy", "dense", _dense, "5,000,000 values"),
]
