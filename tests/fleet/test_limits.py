"""What is over a limit waits on the machine, which is told why and catches up."""

import json
import time
from dataclasses import replace
from unittest.mock import patch

import pytest

from tests.fleet.test_pushing import tell_the_notary
from tests.fleet.test_refusals import batch_of, report_of
from witseal.errors import InputError
from witseal.fleet import limits, pushing
from witseal.fleet.client import HeldBackError
from witseal.fleet.protocol import PUSH, STATUS, Batch
from witseal.fleet.pushing import Pusher


def limit(fleet, rate="1GB/h", size="10GB"):
    fleet.collector.limits = limits.MachineLimits(limits.parse_rate(rate, "rate"), limits.parse_size(size, "size"))


def let_time_pass(fleet, seconds):
    fleet.sql("UPDATE fleet_allowances SET used_at = used_at - make_interval(secs => :seconds)", seconds=seconds)


def listed(fleet, witseal):
    rows = witseal.ok("fleet", "machines", "--json", "--database", fleet.database).splitlines()
    return {each["name"]: each for each in map(json.loads, rows)}


def test_a_machine_over_its_rate_waits_as_long_as_it_is_told_and_loses_nothing(fleet, witseal, monkeypatch):
    limit(fleet, rate="20kB/h")
    ada, bob = fleet.machine(), fleet.machine("bob")
    for machine in (ada, ada, ada, bob):
        machine.act("true")
    with pytest.raises(HeldBackError, match="its rate of 20kB/h"):
        ada.push(batch_bytes=1)
    assert (fleet.lines().count(b"\n"), listed(fleet, witseal)["ada"]["held_back"]) == (2, "rate")
    assert bob.push()["default"].held == 2
    monkeypatch.setenv("WITSEAL_DATA_DIR", str(ada.data_dir))
    refused = witseal.run("fleet", "push", "--final")
    assert (refused.returncode, b"Push again in 2," in refused.stderr) == (2, True)

    pusher, told = Pusher(ada.directory, batch_bytes=1), []
    pusher.on_wait = told.append
    with patch.object(pushing, "time", wraps=time, sleep=lambda seconds: let_time_pass(fleet, seconds)):
        pusher.push(patience=3600)
    assert len(told) == 4  # One wait for each batch, so each was long enough.
    assert fleet.lines() == ada.chain.read_bytes()
    assert (listed(fleet, witseal)["ada"]["held_back"], fleet.incidents()) == (None, [])


def test_a_follower_outlasts_a_limit(fleet):
    limit(fleet, rate="1kB/h")
    ada, results = fleet.machine(), []
    ada.act("true")

    def sleep(_):
        if not isinstance(results[-1], HeldBackError):
            raise KeyboardInterrupt
        limit(fleet)

    with patch.object(pushing, "time", wraps=time, sleep=sleep), pytest.raises(KeyboardInterrupt):
        Pusher(ada.directory, batch_bytes=1).follow(1, results.append)
    assert (len(results), fleet.lines()) == (2, ada.chain.read_bytes())


def test_refused_batches_count_but_not_those_of_a_stranger_or_a_replay(fleet):
    limit(fleet, rate="20kB/h")
    ada, eve = fleet.machine(), fleet.machine("eve")
    ada.act("true")
    body = batch_of(ada, ada.events()).encoded()
    header = fleet.signed(ada, PUSH, body)
    assert [fleet.post(PUSH, body, header)[0] for _ in range(3)] == [200, 409, 409]
    forged = report_of(eve)
    assert fleet.post(STATUS, forged, fleet.signed(eve, STATUS, forged).replace(eve.key, ada.key, 1))[0] == 401
    assert fleet.sql("SELECT purpose, used FROM fleet_allowances") == [(PUSH, limits.LEAST_COST)]

    wrong = replace(Batch.parse(body), lines=[b"{}", b"{}"]).encoded()
    answers = [fleet.post(PUSH, wrong, fleet.signed(eve, PUSH, wrong)) for _ in range(3)]
    assert [status for status, _ in answers] == [403, 403, 429]
    assert answers[-1][1]["code"] == "unavailable"  # A machine of 0.1.0 gives up on a code that it does not know.


def test_statuses_and_checkpoints_have_a_rate_too(fleet, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_REQUESTS", limits.parse_rate("1kB/h", "rate"))
    ada = fleet.machine()
    for is_over in (False, True):
        ada.act("true")
        standing = tell_the_notary(ada)
        assert ("used up its rate" in (standing.problem or ""), standing.refused) == (is_over, False)
    ada.push()
    with pytest.raises(HeldBackError):
        ada.push()


@pytest.mark.parametrize("remedy", [("limit", "ada", "1MB"), ("purge", "--machine", "ada", "--all")])
def test_a_full_machine_is_an_incident_until_there_is_room(fleet, witseal, monkeypatch, remedy):
    limit(fleet, size="10kB")
    ada = fleet.machine(content=True)
    ada.act("cat", output=b"some words " * 1000)
    assert ada.push()["default"].held == 2
    ada.act("true")
    monkeypatch.setenv("WITSEAL_DATA_DIR", str(ada.data_dir))
    for _ in range(2):
        refused = witseal.run("fleet", "push", "--final")
        assert (refused.returncode, b"whose limit is 10.0 kB. The rest waits here" in refused.stderr) == (1, True)
    full = listed(fleet, witseal)["ada"]
    assert (full["state"], full["events"], full["open_incidents"], full["incidents"]) == ("active", 2, ["limit"], 1)

    witseal.ok("fleet", *remedy, "--database", fleet.database)
    assert ada.push()["default"].problem is None
    assert (fleet.lines(), listed(fleet, witseal)["ada"]["open_incidents"]) == (ada.chain.read_bytes(), [])


def test_being_full_hides_no_fork(fleet):
    limit(fleet, size="1kB")
    ada = fleet.machine()
    with ada.undone():
        ada.act("curl")
        ada.push()
    ada.act("ls")
    ada.act("ls")
    assert "not those that were pushed" in ada.push()["default"].problem
    assert fleet.sql("SELECT kind, request FROM fleet_incidents") == [("fork", None)]


def test_limits_are_read_as_people_type_them():
    assert [limits.parse_size(each, "") for each in ("10GB", " 1.5 mb", "2KiB")] == [10**10, 1_500_000, 2048]
    assert [limits.parse_rate(each, "")[:2] for each in ("1GB/h", "5 MB / 10m")] == [
        (10**9, 3600_000),
        (5 * 10**6, 600_000),
    ]
    for wrong in ("", "10", "0GB", "-1GB", "1,5GB", "lots", "1e99GB", "9" * 400 + "GB"):
        with pytest.raises(InputError, match="--max-size is"):
            limits.parse_size(wrong, "--max-size")
    for wrong in ("1GB", "1GB/", "1GB/0s", "1GB/often", "/h"):
        with pytest.raises(InputError, match="--max-rate is"):
            limits.parse_rate(wrong, "--max-rate")
