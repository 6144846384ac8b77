"""An MCP server on stdio that lists the tools in the JSON file which it is given."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if message["method"] == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
            result = {"protocolVersion": message["params"]["protocolVersion"], **about}
        else:
            result = {"tools": json.loads(Path(sys.argv[1]).read_text())}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
