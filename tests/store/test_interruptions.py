"""Kill a change at each of its steps in turn. What is left must be sound, and the next change must settle it."""

import json
import os
import signal
from itertools import count

import pytest

from tests.product import copy_data_dir
from witseal.sealing.checkpoints import rotate_segment, sign_chain
from witseal.sealing.key_rotation import rotate_key
from witseal.sealing.live import verify_live
from witseal.settings.settings import Settings
from witseal.store import files, keys, running, segments
from witseal.store.chain import Appender, ChainLock
from witseal.store.layout import DataDir
from witseal.store.reading import view_chain

STEPS = ("pwrite", "replace", "link", "unlink", "fsync")


def killed_at(step, work):
    """Whether the work came as far as that step."""
    if (pid := os.fork()) == 0:
        steps = count()

        def deadly(call):
            return lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == step else call(*given)

        try:
            for name in STEPS:
                setattr(os, name, deadly(getattr(os, name)))
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def wrecks(data_dir, work):
    """A copy of the directory for each step, as a kill there leaves it."""
    for step in count():
        copy = DataDir(copy_data_dir(data_dir.root, f"{data_dir.root}-{step}"))
        if not killed_at(step, lambda copy=copy: work(copy)):
            assert step > 3
            return
        yield copy


def events_of(data_dir):
    with view_chain(data_dir, "default") as chain, chain.open() as file:
        return list(map(json.loads, file))


def assert_all_valid(data_dir):
    for name in segments.segment_names(data_dir):
        with view_chain(data_dir, name) as chain:
            assert (verdict := verify_live(chain)).valid, (name, verdict.reason)


@pytest.fixture
def data_dir(witseal):
    witseal.witness("true")
    return DataDir(str(witseal.data_dir))


def test_a_key_rotation_takes_effect_with_its_event_and_leaves_one_private_key(data_dir):
    first = keys.signer(data_dir).identity.key
    for wreck in wrecks(data_dir, lambda each: rotate_key(Settings(each.root))):
        assert_all_valid(wreck)
        identity = sign_chain(wreck, "default").signer.identity
        assert identity.first_key == first
        assert identity.key_rotations == [each["key_rotation"] for each in events_of(wreck) if "key_rotation" in each]
        assert [name for name in os.listdir(wreck.path("keys")) if name.endswith(".pem")] == [f"{identity.key}.pem"]


def test_the_first_key_is_made_once(data_dir):
    for wreck in wrecks(data_dir, keys.signer):
        shown = keys.read_identity(wreck)
        identity = keys.signer(wreck).identity
        assert shown in (None, identity)
        assert {*os.listdir(wreck.path("keys"))} - {"digest.key"} == {"lock", "public.json", f"{identity.key}.pem"}


def test_a_segment_is_rotated_or_not_and_no_closed_chain_shows_in_between(data_dir):
    sign_chain(data_dir, "default")
    for wreck in wrecks(data_dir, lambda each: rotate_segment(each, "default")):
        closed = ["default@1"] if events_of(wreck)[0]["kind"] == "rotation" else []
        assert segments.segment_names(wreck) == [*closed, "default"]
        assert_all_valid(wreck)
        rotate_segment(wreck, "default")
        assert segments.segment_names(wreck) == [*closed, f"default@{len(closed) + 1}", "default"]
        assert_all_valid(wreck)


def test_an_interrupted_rotation_does_not_make_a_cut_chain_look_whole(witseal, data_dir):
    witseal.chain.write_bytes(witseal.chain.read_bytes().splitlines(keepends=True)[0])
    for wreck in wrecks(data_dir, lambda each: rotate_segment(each, "default")):
        if events_of(wreck)[0]["kind"] != "rotation":
            with view_chain(wreck, "default") as chain:
                assert not verify_live(chain).valid
        assert rotate_segment(wreck, "default")
        with view_chain(wreck, "default@1") as closed, view_chain(wreck, "default") as chain:
            assert (verify_live(closed).valid, verify_live(chain).valid) == (False, True)


def test_a_rotation_does_not_carry_over_an_intent_that_was_never_written(data_dir, monkeypatch):
    """A runner is killed between its marker and its intent, each time that the rotation lets go of the lock."""
    intent, let_go = events_of(data_dir)[0], ChainLock.__exit__

    def then_a_runner_dies(lock, *error):
        let_go(lock, *error)
        marker = json.dumps({**intent, "event_id": "evt_0"}).encode()
        files.write_whole(f"{data_dir.running('default')}/0-evt_0", marker)

    with monkeypatch.context() as patched:
        patched.setattr(ChainLock, "__exit__", then_a_runner_dies)
        segments.rotate(data_dir, "default", None)
    with Appender(data_dir, "default") as chain:
        running.close_lost_actions(chain)
    assert [event.get("open_intents") for event in events_of(data_dir)] == [[]]


class TestNewFile:
    def test_what_killed_writers_leave_is_removed_by_the_next(self, home):
        files.write_whole(f"{home}/kept", b"old")
        for step in (0, 1, 1, 0):
            assert killed_at(step, lambda: files.write_whole(f"{home}/kept", b"new"))
            assert len(os.listdir(home)) == 2
        files.write_whole(f"{home}/other", b"")
        assert {path.name: path.read_bytes() for path in home.iterdir()} == {"kept": b"old", "other": b""}

    def test_a_live_writer_is_left_alone(self, home):
        with files.NewFile(f"{home}/slow") as slow:
            files.write_at(slow.fd, b"slow", 0)
            files.write_whole(f"{home}/quick", b"quick")
            slow.replace()
        assert {path.name: path.read_bytes() for path in home.iterdir()} == {"slow": b"slow", "quick": b"quick"}

    def test_nothing_is_written_through_what_else_has_a_temporary_name(self, home):
        (home / "other").write_bytes(b"other")
        (home / ".witseal-0.tmp").symlink_to("other")
        os.mkfifo(home / ".witseal-1.tmp")
        (home / ".witseal-2.tmp").mkdir()
        os.link(home / "other", home / ".witseal-3.tmp")
        files.write_whole(f"{home}/new", b"new")
        assert ((home / "other").read_bytes(), (home / "new").read_bytes()) == (b"other", b"new")
