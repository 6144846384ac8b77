"""A caller inside a run says how its command ended. What no command could have caused is refused."""

import json

import msgspec
import pytest

from witseal.launcher.commands import describe_ending
from witseal.process.completion import Completion
from witseal.resident.requests import Ending

CUT = {"total_bytes": 10**6, "head": b"a", "tail": b"z", "hash_if_cut": "ab" * 32}
SAMPLED = {"processes": [{"pid": 7, "argv": ["\udcff"]}], "endpoints": [], "samples": 1, "overflowed": False}
USUAL = describe_ending(Completion(0)) | {"stdout": CUT, "sampled": json.dumps(SAMPLED)}


@pytest.mark.parametrize(
    "change",
    [
        {"exit_code": 2**53},
        {"stdout": CUT | {"total_bytes": 2**53}},
        {"stdout": CUT | {"total_bytes": 1}},
        {"stdout": CUT | {"hash_if_cut": None}},
        {"stdout": CUT | {"hash_if_cut": "other"}},
        {"sampled": json.dumps(SAMPLED | {"samples": 0.5})},
        {"sampled": json.dumps(SAMPLED | {"processes": "ls"})},
        {"sampled": "[" * 100_000},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_ending_that_would_spoil_the_record_is_refused(change):
    assert msgspec.convert(USUAL, Ending).completion().sampled == SAMPLED
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(USUAL | change, Ending)
