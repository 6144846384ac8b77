"""docs/policy.md says what the product does."""

import re

import pytest

from tests import needs
from tests.policy.deciding import outcome
from witseal.policy.schema import Match

PAGE = (needs.ROOT / "docs/policy.md").read_text()
CIRCUMSTANCES = {
    "": {},
    "with nothing to lose": {"unsaved_work": "none"},
    "with your changes": {"unsaved_work": "some", "snapshot_covers": True},
}


def table(first_heading):
    lines = re.search(rf"^\| {first_heading} \|.*?\n\n", PAGE, re.M | re.S)[0].strip().split("\n")
    return [[cell.strip("`").replace("\\|", "|") for cell in line[2:-2].split(" | ")] for line in lines[:1] + lines[2:]]


@pytest.mark.parametrize("row", table("Action")[1:], ids=str)
def test_the_table_of_shipped_packs(row):
    command, _, circumstance = row[0].partition("`, ")
    action = {"command": command, **CIRCUMSTANCES[circumstance.removesuffix(" in it")]}
    assert [outcome(action, name) for name in table("Action")[0][1:]] == row[1:]


def test_every_match_key_is_named():
    assert [name for name in Match.__struct_encode_fields__ if f"`{name}`" not in PAGE] == []
