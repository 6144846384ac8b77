"""What is asked of a release's sample, when it is written and ever after."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

FOLDER = Path(__file__).parent
SERVER = FOLDER.parent / "small_server.py"
SIGNED = "--public-key {files}/first-key.txt"
FIXED = "--checkpoint {files}/checkpoint.txt --notary-key {files}/notary-key.txt"
QUESTIONS = (
    f"verify --content {SIGNED} {FIXED}",
    "--segment old verify",
    "--segment old@1 verify",
    f"verify {{files}}/export.json {SIGNED} {FIXED}",
    f"verify {{files}}/part.json {SIGNED}",
    f"verify {{files}}/export.dsse.jsonl {SIGNED}",
    f"verify {{files}}/proof.json {SIGNED}",
    "events list --grep café",
    "events list --from {files}/export.json --outcome denied",
    "receipt show 1",
    "replay 5",
    "stats",
    "claims list",
    "segment list",
    "key show",
    "policy list",
    "rules list",
    "tools list",
    "tools list --lockfile {files}/tools.lock",
    "api list shop",
    "api snapshots shop",
    "--segment imported verify --content",
    f"verify {{files}}/part-session.json {SIGNED}",
    "verify {files}/export.json --trust {files}/trust.txt --tsa-root {files}/tsa-root.pem",
    "sessions list",
    "sessions show shop-work",
    "--segment imported sessions show earlier-work",
    "diff --session shop-work",
)


def answer(witseal, files, question):
    words = [word.format(files=files) for word in shlex.split(question)]
    printed = witseal.ok(*words, "--json").replace(str(files), "{files}")
    printed = printed.replace(str(witseal.data_dir), "{data}")
    # One indented value, or one on each line.
    return json.loads("[" + printed.replace("}\n{", "},{") + "]")


@contextmanager
def notary(witseal, data_dir):
    """Its URL."""
    command = ("--data-dir", data_dir, "notary", "serve", "--port", "0")
    with witseal.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            server.terminate()


def call_tools(witseal, mode, *tools):
    """The results, through a proxy."""
    about = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "sample", "version": "1"}}
    requests = [("initialize", about), ("tools/list", {}), ("tools/list", {"cursor": "more"})]
    requests += [("tools/call", {"name": tool, "arguments": {"id": 7}}) for tool in tools]
    command = ("proxy", "--mode", mode, "--name", "notes", "--", sys.executable, witseal.home / SERVER.name)
    results = []
    with witseal.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as proxy:
        for number, (method, params) in enumerate(requests):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            proxy.stdin.write(json.dumps(message).encode() + b"\n")
            results.append(json.loads(proxy.stdout.readline())["result"])
    return results[-len(tools) :]
