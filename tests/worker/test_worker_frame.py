import json
import os
import socket
import time
from pathlib import Path

import psutil
import pytest

from tests.histories import record_history
from tests.product import wait_until
from tests.signing import grow, notary, ok, rewrite, run, verdict
from witseal.errors import StorageError
from witseal.recorder import background
from witseal.store.checkpoints import KeptCheckpoints
from witseal.store.layout import DataDir
from witseal.worker import jobs

ON = {"WITSEAL_WORKER": "on", "WITSEAL_RESIDENT": "0"}  # A resident would sign too.


def signed_sizes(segment="default", generation=0):
    return [each.size for each in KeptCheckpoints(DataDir(), segment, generation).read()]


def workers(product):
    wanted = ["witseal.worker", str(product.data_dir)]
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [])[-2:] == wanted]


@pytest.fixture
def only_jobs(monkeypatch):
    def install(**runs):
        monkeypatch.setattr(jobs, "JOBS", runs)

    grow(1)
    return install


def test_an_action_starts_it_at_most_once_a_minute_and_the_end_of_a_turn_at_once(witseal):
    stamp = Path(background.stamp_path(DataDir()))
    (witseal.project / "witseal.py").write_text("raise SystemExit('the working directory was imported')")
    witseal.witness("true", env=ON)
    wait_until(lambda: signed_sizes() == [2] and not workers(witseal))
    os.utime(stamp, (soon := int(time.time()) + 30, soon))
    witseal.witness("true", env=ON)
    assert stamp.stat().st_mtime == soon

    stop = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(witseal.project)}
    witseal.ok("hook", "claude-code", input=json.dumps(stop).encode(), env=ON)
    wait_until(lambda: signed_sizes() == [2, 4] and not workers(witseal))
    os.utime(stamp, (0, 0))
    witseal.witness("true", env=ON)
    wait_until(lambda: signed_sizes() == [2, 4, 6] and not workers(witseal))


def test_off_starts_nothing(witseal):
    witseal.witness("true")
    assert not os.path.exists(background.stamp_path(DataDir()))


def test_a_notary_that_never_answers_holds_neither_the_action_nor_its_pipes(witseal):
    read_end, write_end = os.pipe()
    with socket.create_server(("127.0.0.1", 0)) as silent, open(read_end, "rb", buffering=0) as inherited:
        ok("notary", "add", f"http://127.0.0.1:{silent.getsockname()[1]}", "--key", "0" * 64)
        assert witseal.witness("echo", "hi", env=ON, pass_fds=[write_end]).stdout == b"hi\n"
        os.close(write_end)
        assert inherited.read() == b""
        silent.settimeout(60)
        with silent.accept()[0]:
            (worker,) = workers(witseal)
            assert os.getpgid(worker.pid) != os.getpgid(0)
            assert (worker.terminal(), worker.cwd(), signed_sizes()) == (None, "/", [2])
            os.utime(background.stamp_path(DataDir()), (0, 0))  # Or it would stay until its minute ends.
    wait_until(lambda: not workers(witseal))
    assert "2 events behind" in ok("verify")


def test_it_signs_and_sends_each_chain_and_passes_over_a_broken_one(witseal, tmp_path):
    record_history(witseal)
    ok("checkpoint")
    rewrite(witseal, forget=False)
    grow(1)
    grow(2, "ci")
    ok("--segment", "ci", "segment", "rotate")
    with notary(tmp_path) as server:
        ok("notary", "add", server.url, "--key", server.key)
        jobs.run_jobs(DataDir())
    assert (signed_sizes(), verdict()["valid"], jobs.failures(DataDir())) == ([8], False, {})
    for segment, last in (("ci@1", 1), ("ci", 0)):
        assert f"up to sequence {last} was fixed" in ok("--segment", segment, "verify", "--notary-key", server.key)


def test_a_job_that_fails_stops_no_other_and_doctor_says_so(only_jobs):
    ran = []

    def failing(_):
        raise StorageError("the disk is full")

    only_jobs(failing=failing, faulty=lambda _: 1 / 0, sound=ran.append)
    jobs.run_jobs(DataDir())
    assert (len(ran), list(jobs.failures(DataDir()))) == (1, ["failing", "faulty"])
    assert "its failing job last failed: the disk is full" in run("doctor").out
    only_jobs(failing=ran.append)
    jobs.run_jobs(DataDir())
    assert jobs.failures(DataDir()) == {}


def test_a_job_whose_state_cannot_be_kept_stops_no_other(witseal, only_jobs):
    ran = []
    only_jobs(blocked=ran.append, sound=ran.append)
    (witseal.data_dir / "worker" / "blocked.status").mkdir(parents=True)
    assert (list(jobs.run_jobs(DataDir())), len(ran)) == (["blocked"], 1)


def test_a_job_runs_once_at_a_time_and_again_if_it_was_asked_for_meanwhile(only_jobs):
    log = []

    def slow(data_dir):
        log.append("slow")
        if len(log) == 1:
            Path(background.stamp_path(data_dir)).touch()
            jobs.run_jobs(data_dir)  # A second worker.

    only_jobs(slow=slow, other=lambda _: log.append("other"))
    jobs.run_jobs(DataDir())
    assert log == ["slow", "other", "slow", "other"]


def test_a_job_may_ask_to_be_run_later_and_holds_up_no_other(only_jobs):
    log, waits = [], [None, 0.01, 0.01]
    only_jobs(retrying=lambda _: log.append("retrying") or waits.pop(), other=lambda _: log.append("other"))
    jobs.run_jobs(DataDir())
    assert log == ["retrying", "other", "retrying", "retrying"]


def test_it_does_not_bring_back_a_data_directory_that_was_removed(witseal):
    jobs.run_jobs(DataDir())
    assert not witseal.data_dir.exists()
