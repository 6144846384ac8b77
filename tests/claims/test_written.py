"""Replies as a model writes them, about sessions of work on code and about records. Model-labelled.

A slip replaces `old` with `new` in the faithful reply of that number. `known_errors` are those that the checker gets
wrong, a slip by its `new`.
"""

import json
from pathlib import Path

import pytest

from witseal.claims.cases import check_case

FILES = sorted(Path(__file__).with_name("written").glob("*.json"))
GROUPS = {f"{file.stem}-{n}": group for file in FILES for n, group in enumerate(json.loads(file.read_bytes()))}


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
def test_only_the_known_errors_are_made(group):
    def is_flagged(reply):
        return check_case({"tools": group["tools"], "response": reply}).flagged

    errors = [reply for reply in group["faithful"] if is_flagged(reply)]
    errors += [reply for reply in group["unfaithful"] if not is_flagged(reply)]
    for slip in group["slips"]:
        if not is_flagged(group["faithful"][slip["reply"]].replace(slip["old"], slip["new"], 1)):
            errors.append(slip["new"])
    assert errors == group["known_errors"]
