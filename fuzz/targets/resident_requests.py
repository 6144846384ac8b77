"""A resident or a run's recorder reads a request as it was written. Other bytes are refused, or are usable."""

import os

import msgspec

from fuzz.damage import damaged_bytes
from witseal.cli.under_run import _parse as parse_in_a_run
from witseal.resident.client import pack
from witseal.resident.requests import Request, SdkRequest, ServeRequest, parse_request

_SAMPLED = '{"processes": [{"pid": 7, "argv": ["é"]}], "endpoints": [], "samples": 1, "overflowed": false}'


def _request(choices):
    def raw():
        return choices.take(choices.below(12))

    def output():
        head, tail, missing = raw(), raw(), choices.below(2**24) << 20
        digest = "ab" * 32 if missing else None
        return {"total_bytes": len(head + tail) + missing, "head": head, "tail": tail, "hash_if_cut": digest}

    caller = {"words": [raw() for _ in range(choices.below(4))], "environment": raw(), "cwd": raw() or None}
    ending = {
        **{name: choices.below(300) - 1 for name in ("exit_code", "signal")},
        **{name: choices.one_in(2) for name in ("timed_out", "streams_merged", "later_output_unrecorded")},
        **{"spawn_error": raw() or None, "error": raw() or None, "stdout": output(), "stderr": output()},
        "sampled": choices.pick((None, _SAMPLED)),
    }
    own = (
        {"verb": "hook", "payload": raw() or None, "seconds": 10, "run_id": "a1"},
        {"verb": "begin", "stdout_is_terminal": choices.one_in(2), "can_ask": choices.one_in(2), "marker": None},
        {"verb": "finish", "marker": "12-evt_1", "ticket": raw(), "ending": ending},
        {"verb": "serve"},
        {"verb": "sdk"},
    )
    caller |= {name: choices.one_in(2) for name in ("started_resident", "is_repeat")}
    return {**choices.pick(own), **caller}


class Target:
    seeds = ()

    def __init__(self, folder):
        pass

    def check(self, choices):
        packed = pack(fields := _request(choices))
        is_for_run = fields["verb"] in ("serve", "sdk") or choices.one_in(2)
        parse = parse_in_a_run if is_for_run else parse_request
        assert parse(packed) == msgspec.convert(fields, Request | ServeRequest | SdkRequest), fields
        try:
            request = parse(damaged := damaged_bytes(choices, packed))
        except (msgspec.DecodeError, UnicodeDecodeError):
            return
        assert list(map(os.fsencode, request.arguments())) == request.words, damaged
        assert all(name and "=" not in name for name in request.variables()), damaged
        assert "/" not in (getattr(request, "marker", None) or ""), damaged  # It names a file.
