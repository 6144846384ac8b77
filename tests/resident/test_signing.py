"""The resident signs what it has recorded, without waiting for the worker."""

import os
from pathlib import Path

from tests.product import wait_until
from witseal.recorder import background
from witseal.resident import signing
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir


def signed_sizes():
    return [each.size for each in KeptCheckpoints(DataDir(), "default", 0).read()]


def test_it_signs_after_an_action_and_when_it_stops_unless_the_worker_is_off(witseal, residents):
    def act():
        Path(background.stamp_path(DataDir())).touch()  # As if a worker had just run, so that none starts.
        witseal.ok("exec", "true", env={"WITSEAL_WORKER": "on"})

    residents.started()
    witseal.ok("recorder", "stop")
    assert signed_sizes() == []
    act()
    wait_until(lambda: signed_sizes()[-1:] == [4])
    act()
    witseal.ok("recorder", "stop")
    assert (signed_sizes()[-1], len(witseal.events())) == (6, 6)


def test_a_burst_is_signed_now_and_then_and_once_at_its_end(monkeypatch):
    reader, writer = os.pipe()
    now, signed_at, burst_seconds = [0.0], [], 12

    def sleep(seconds):
        was, now[0] = now[0], now[0] + seconds
        if was < burst_seconds:
            os.write(writer, b"." * 50)

    def sign():
        signed_at.append(now[0])
        if now[0] > burst_seconds:
            os.close(writer)

    monkeypatch.setattr(signing.time, "sleep", sleep)
    os.write(writer, b".")
    signing.sign_when_quiet(reader, sign)
    os.close(reader)
    assert signed_at == [5, 10.5, 12.25]
