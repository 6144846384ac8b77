"""A pack for the tests of hooks, the MCP server and grants. What it denies is harmless."""

import re

from tests.product import pack, rule
from witseal.sealing.live import verify_live
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

GATES = pack(
    {**rule("no-forbidden", "deny", command_matches="forbidden"), "suggestion": "use another name"},
    rule("no-locked-files", "deny", path_matches="locked"),
    rule("no-purge", "deny", tool_matches="purge"),
    rule("ask-first", "require-approval", command_matches="^touch delicate"),
    rule("ask-about-files", "require-approval", action_type="file_write", path_matches="delicate"),
    rule("ask-about-tools", "require-approval", tool_matches="delicate"),
)


def request_in(denial):
    """The id of the request that a denial says to grant."""
    return re.search(r"approvals grant (req_\w+)", denial)[1]


def check_chain(witseal):
    """The verdict on a chain that has events, which must be valid."""
    if not (witseal.chain.is_file() and witseal.events()):
        return None
    with view_chain(DataDir(str(witseal.data_dir)), "default") as chain:
        verdict = verify_live(chain, content=True)
    assert verdict.valid, verdict.reason
    return verdict
