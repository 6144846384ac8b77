"""Inputs that grow with `n`, in the shapes where a careless reader takes quadratic time."""

import json
import re
from functools import partial
from itertools import count, pairwise, starmap
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.clients.transcripts.made import Claude
from tests.inputs.readers import case, catalog, nest, servers, spec
from tests.product import pack, rule
from witseal.evidence.keys import encode, rotation_message
from witseal.text import MAX_VALUES

ACCENTS = "\u0301\u0316"  # Out of Unicode's order, so that normalising a run of them has to sort it.


def each(template, n, between=""):
    return between.join(template.replace("#", str(number)) for number in range(n))


def rules(n, match):
    return json.dumps(pack(*(rule(f"r{number}", "deny", **match(number)) for number in range(n))))


def memory_rules(n):
    listed = [{"id": f"r{k}", "kind": "prerequisite", "target": f"make t{k}", "requires": ["pytest"]} for k in range(n)]
    return json.dumps({**pack(), "memory_rules": listed})


def fields(n, schema=None):
    properties = {f"field{k}": schema or {"type": "string"} for k in range(n)}
    return {"type": "object", "properties": properties, "required": list(properties)}


def choices(n):
    return {"anyOf": [{**fields(1, {"const": k}), "additionalProperties": False} for k in range(n)]}


def posting(schema, **schemas):
    return spec({"/a": {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}}, **schemas)


def reference(name):
    return {"$ref": f"#/components/schemas/{name}"}


def parameters(n):
    listed = [{"name": f"p{k}", "in": "query", "schema": {"type": "string"}} for k in range(n)]
    return spec({"/a": {"get": {"parameters": listed}}})


def hosts(capture):
    numbers = count()
    return re.sub("shop", lambda _: word(next(numbers)), capture)


def har(*requests):
    """Each is a path and the value that answers it."""
    entries = [
        {
            "request": {"method": "GET", "url": f"https://shop.test/api/{path}", "headers": []},
            "response": {"status": 200, "content": {"mimeType": "application/json", "text": json.dumps(answer)}},
        }
        for path, answer in requests
    ]
    return json.dumps({"log": {"entries": entries}})


def word(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in str(number))


def hook(tool, given, event="PreToolUse", **more):
    about = {"hook_event_name": event, "session_id": "s", "tool_use_id": "t", "permission_mode": "default"}
    return json.dumps({**about, "cwd": "/", "tool_name": tool, "tool_input": given, **more})


def conversation(*calls):
    """The answer with the id `last` ends it."""
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    messages = [{"id": "first", "method": "initialize", "params": opening}, {"method": "notifications/initialized"}]
    for number, (name, given) in enumerate(calls, 1 - len(calls)):
        messages.append({"id": number or "last", "method": "tools/call", "params": {"name": name, "arguments": given}})
    return "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)


def transcript(*calls):
    """Of Claude Code. Each call is a tool, its input and its output."""
    made = Claude(SimpleNamespace(home=None, project="/")).prompt("Go.")
    for tool, given, output in calls:
        made.call(tool, **given).result(output)
    return "".join(json.dumps(row) + "\n" for row in made.rows)


def keys(n):
    return {f"key{k}": f"value {k}" for k in range(n)}


def signer(rotations):
    private = [Ed25519PrivateKey.generate() for _ in range(rotations + 1)]
    public = {key: key.public_key().public_bytes_raw().hex() for key in private}

    def rotation(old, new):
        message = rotation_message(public[old], public[new])
        signatures = {"previous_signature": encode(old.sign(message)), "new_signature": encode(new.sign(message))}
        return {"previous_key": public[old], "new_key": public[new], **signatures}

    listed = list(starmap(rotation, pairwise(private)))
    return json.dumps({"first_key": public[private[0]], "key_rotations": listed}).encode()


def lockfile(n, description=""):
    pins = {f"small/tool{k}": {"state": "approved", "definition": {"description": description}} for k in range(n)}
    return json.dumps({"schema_version": "witseal.tool-lock.v1", "tools": pins})


EDIT = {"old_string": "a", "new_string": "b"}
SPEC_IN_YAML = "openapi: 3.0.3\npaths:\n  /a:\n    get: {}\n"
SPAN = '{"attributes": {"http.request.method": "GET", "url.full": "https://shop.test/api/pets/#"}}\n'

# The reader, what grows, the input, and the larger `n`.
SHAPES = [
    ("pack", "rules", lambda n: rules(n, lambda k: {"program": f"p{k}"}), 8000),
    ("pack", "patterns", lambda n: rules(n, lambda k: {"command_matches": f"^p{k} .*x"}), 3000),
    ("pack", "alternatives", lambda n: rules(5, lambda _: {"command_matches": each("word#", n, "|")}), 2000),
    ("pack", "any_of", lambda n: rules(1, lambda _: {"any_of": [{"program": f"p{k}"} for k in range(n)]}), 30_000),
    ("pack", "rules with memory", memory_rules, 5000),
    ("config.toml", "keys", lambda n: "[tools]\ntrusted_keys = [" + f'"{"ab" * 32}",\n' * n + "]", 15_000),
    ("catalog", "tools", lambda n: catalog(*[fields(3)] * n), 10_000),
    ("catalog", "properties", lambda n: catalog(fields(n)), 40_000),
    ("calls", "lines", lambda n: each('{"tool": "tool0", "arguments": {"a": #}}\n', n), 30_000),
    ("calls", "unknown tools", lambda n: each('{"tool": "other#"}\n', n), 30_000),
    ("lockfile", "pins", lockfile, 10_000),
    ("reply", "sentences", lambda n: each("I ran `make t#` and # tests passed. ", n), 4000),
    ("reply", "spaces", lambda n: "a" + " " * n + "b", 199_000),
    ("reply", "digits", lambda n: "1" * n, 199_000),
    ("reply", "quotes and brackets", lambda n: '"(`*[' * n, 39_000),
    ("reply", "accents", lambda n: "a" + ACCENTS * n, 99_000),
    ("claim cases", "claims", lambda n: case(each("The key# is #. ", n), keys(300)), 1000),
    ("claim cases", "values", lambda n: case(each("The key# is #. ", 10), keys(n)), 20_000),
    ("claim cases", "tools", lambda n: case("The price is $12.", *({"price": k} for k in range(n))), 20_000),
    ("claim cases", "one long output", lambda n: case('It says "done" in 12 s.', "1." * n), 400_000),
    ("claim cases", "accents", lambda n: case('It says "done" in Lyon.', "a" + ACCENTS * n), 200_000),
    ("commands", "lines", lambda n: each('{"command": "ls #"}\n', n), 2000),
    ("commands", "arguments", lambda n: json.dumps({"command": ["echo", *map(str, range(n))]}), 100_000),
    ("commands", "accents", lambda n: json.dumps({"command": "echo a" + ACCENTS * n}), 200_000),
    ("spec", "operations", lambda n: spec({f"/{word(k)}": {"get": {}} for k in range(n)}), 10_000),
    (
        "spec",
        "operations of one name",
        lambda n: spec({f"/{k}": {"get": {"operationId": "a"}} for k in range(n)}),
        10_000,
    ),
    ("spec", "parameters", parameters, 20_000),
    ("spec", "properties", lambda n: posting(fields(n)), 20_000),
    ("spec", "allOf", lambda n: posting({"allOf": [{"properties": {f"p{k}": {}}} for k in range(n)]}), 5000),
    (
        "spec",
        "references",
        lambda n: posting(reference(0), **{str(k): fields(2, reference(k + 1)) for k in range(n)}),
        5000,
    ),
    ("spec", "path steps", lambda n: spec({"/a": {"get": {}}, each("/{p#}", n): {"get": {}}}), 10_000),
    ("spec", "accents", lambda n: spec({"/a": {"get": {"operationId": "a" + ACCENTS * n}}}), 200_000),
    ("spec", "YAML keys", lambda n: SPEC_IN_YAML + each("x-#: [1, a]\n", n), 50_000),
    ("spec", "YAML merges", lambda n: SPEC_IN_YAML + "x-a: &a {b: 1}\nx-b:\n" + "  <<: *a\n" * n, 50_000),
    ("spec", "HAR requests", lambda n: har(*((f"pets/{k}", {"id": k}) for k in range(n))), 5000),
    ("spec", "HAR routes", lambda n: har(*((f"{word(k)}/{word(k)}", {"id": k}) for k in range(n))), 3000),
    ("spec", "HAR fields", lambda n: har(*(("pets", {word(k): 1}) for k in range(n))), 5000),
    ("spec", "HAR answer", lambda n: har(("pets", [{"id": k, "name": word(k)} for k in range(n)])), 50_000),
    ("spec", "HAR secrets", lambda n: har(*((f"pets?token=9Xq2Lm7Vb4{k}Zr5Kd", {word(k): 1}) for k in range(n))), 4000),
    ("spec", "HAR hosts", lambda n: hosts(har(*[("pets", {})] * n)), 3000),
    ("spec", "HAR address", lambda n: har(("pets/" + "a." * n + "?q=" + "a@" * n, {"a." * n: "a@" * n})), 100_000),
    ("spec", "spans", lambda n: each(SPAN, n), 10_000),
    ("transcript", "calls", lambda n: transcript(*[("Read", {"file_path": "/a"}, "text")] * n), 3000),
    ("transcript", "keys", lambda n: transcript(("mcp__a__b", keys(n), "")), 100_000),
    ("transcript", "output", lambda n: transcript(("Bash", {"command": "ls"}, "a=" * n)), 5 * 10**6),
    ("transcript", "edits", lambda n: transcript(("MultiEdit", {"file_path": "/a", "edits": [EDIT] * n}, "")), 50_000),
    ("workspace policy", "patterns", lambda n: rules(n, lambda k: {"command_matches": f"^p{k} .*x"}), 2000),
    ("Makefile", "rules", lambda n: each("t#: a#.o\n\tcc -o $@ $^\n", n), 4000),
    ("client JSON", "other keys", lambda n: "{" + each('"k#": [1], // why\n', n) + "}", 20_000),
    ("client TOML", "other tables", lambda n: each('[projects."/p#"]\ntrust_level = "trusted"\n', n), 3000),
    ("client TOML", "headers in a string", lambda n: 'a = """\n' + each("[t#]\n", n) + '"""\n', 30_000),
    ("hook", "keys", lambda n: hook("mcp__a__b", keys(n)), 300_000),
    ("hook", "paths", lambda n: hook("mcp__a__b", {"paths": [f"/a/{k}" for k in range(n)]}), 100_000),
    ("hook", "a patch", lambda n: hook("apply_patch", {"command": each("*** Add File: f#\n+a\n", n)}), 1000),
    ("hook", "a file's text", lambda n: hook("Write", {"file_path": "/a", "content": "a b\n" * n}), 10**7),
    ("hook", "output", lambda n: hook("Bash", {"command": "ls"}, "PostToolUse", tool_response="a=" * n), 10**7),
    ("MCP server", "a file's text", lambda n: conversation(("write_file", {"path": "a", "content": "a" * n})), 10**8),
    ("MCP server", "unknown keys", lambda n: conversation(("health", keys(n))), 100_000),
    ("proxy", "keys", lambda n: conversation(("get_note", keys(n))), 300_000),
    ("proxy", "calls", lambda n: conversation(*[("get_note", {})] * n), 500),
]

# What grows, the old and the new schema of one tool, and the larger `n`.
CHANGES = [
    ("properties", lambda n: (fields(n), fields(n, {"type": ["string", "null"]})), 5000),
    ("enum", lambda n: (fields(1, {"enum": list(keys(n))}), fields(1, {"enum": list(keys(n + 1))})), 30_000),
    ("anyOf", lambda n: (choices(n), choices(n + 1)), 1000),
    ("required", lambda n: (fields(n), fields(n + 1)), 5000),
]

TEXT, VALUES = "@text@", '"@values@"'


def filled(template, size):
    """With words in place of TEXT, up to this size."""
    room = size - len(template) + len(TEXT)
    return template.replace(TEXT, ("some words " * (room // 11)).ljust(room))


def dense(template):
    """With nearly the most values that JSON may have, each an object of its own in memory."""
    return template.replace(VALUES, "[" + '"ab",' * (MAX_VALUES - 100) + "0]")


def deep(template, levels):
    return template.replace(VALUES, nest(levels))


def described(text):
    return spec({"/a": {"get": {"description": text}}})


HELD = VALUES.strip('"')
# The reader, how the input is near a limit, and the input, given the reader's limit in bytes.
NEAR_LIMITS = [
    ("pack", "size", partial(filled, json.dumps({**pack(), "description": TEXT}))),
    ("config.toml", "size", partial(filled, f"# {TEXT}")),
    ("catalog", "size", partial(filled, catalog({"description": TEXT}))),
    ("catalog", "values", lambda _: dense(catalog({"examples": HELD}))),
    ("catalog", "depth", lambda _: deep(catalog({"const": HELD}), 195)),
    ("calls", "size", partial(filled, json.dumps({"tool": "tool0", "arguments": {"a": TEXT}}))),
    ("lockfile", "size", partial(filled, lockfile(1, TEXT))),
    ("lockfile", "values", lambda _: dense(lockfile(1, HELD))),
    ("lockfile", "depth", lambda _: deep(lockfile(1, HELD), 900)),
    ("reply", "size", lambda _: filled(TEXT, 200_000)),
    ("claim cases", "size", partial(filled, case("It is 12.", TEXT))),
    ("claim cases", "depth", lambda _: deep(case("It is 12.", HELD), 900)),
    ("commands", "size", partial(filled, json.dumps({"command": TEXT}))),
    ("spec", "size", partial(filled, described(TEXT))),
    ("spec", "values", lambda _: dense(described(HELD))),
    ("spec", "depth", lambda _: deep(posting({"default": HELD}), 140)),
    ("spec", "depth in a HAR body", lambda _: har(("pets", HELD)).replace(json.dumps(VALUES), f'"{nest(900)}"')),
    ("transcript", "size", lambda limit: filled(transcript(("Bash", {"command": "ls"}, TEXT)), limit)),
    ("transcript", "values", lambda _: transcript(("mcp__a__b", {"a": [0] * (MAX_VALUES - 100)}, ""))),
    ("transcript", "depth", lambda _: deep(transcript(("mcp__a__b", {"a": HELD}, "")), 900)),
    ("workspace policy", "size", partial(filled, json.dumps({**pack(), "description": TEXT}))),
    ("client JSON", "size", partial(filled, json.dumps({"a": TEXT}))),
    ("client JSON", "depth", lambda _: deep(json.dumps({"a": HELD}), 900)),
    ("client JSON", "servers", lambda _: servers(200)),
    ("client TOML", "size", partial(filled, f"a = '{TEXT}'")),
    ("client TOML", "depth", lambda _: f"a = {nest(400)}"),
    ("client TOML", "servers", lambda _: each('[mcp_servers.s#]\ncommand = "x"\n', 200)),
    ("hook", "size", partial(filled, hook("mcp__a__b", {"a": TEXT}))),
    ("hook", "values", lambda _: dense(hook("mcp__a__b", {"a": HELD}))),
    ("hook", "depth", lambda _: deep(hook("mcp__a__b", {"a": HELD}), 900)),
    ("MCP server", "size", partial(filled, conversation(("write_file", {"path": "a", "content": TEXT})))),
    ("MCP server", "depth", lambda _: deep(conversation(("health", {"a": HELD})), 900)),
    ("proxy", "size", partial(filled, conversation(("get_note", {"a": TEXT})))),
    ("proxy", "values", lambda _: dense(conversation(("get_note", {"a": HELD})))),
    ("proxy", "depth", lambda _: deep(conversation(("get_note", {"a": HELD})), 900)),
]
