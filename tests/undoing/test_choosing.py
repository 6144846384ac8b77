"""Which changes an undo is about."""

import json
import os
from unittest.mock import Mock

import pytest

from tests.product import Product
from tests.recorders import ending
from witseal.recorder import actions


def test_each_bare_undo_goes_further_back_and_an_undo_can_be_undone(scene):
    scene.write("f", "0\n")
    for version in "123":
        scene.agent({"f": f"{version}\n"})
    for version in "210":
        last = scene.undo()
        assert scene.read("f") == f"{version}\n"
    scene.undo(result="nothing_to_undo")
    scene.undo(last["sequence"])
    assert scene.read("f") == "1\n"
    scene.undo()
    assert scene.read("f") == "0\n"


def test_it_is_recorded_with_what_it_undoes_and_what_it_changed(scene):
    scene.put({"f": "0\n", "gone": "x\n"})
    scene.agent({"f": "1\n", "gone": None, "new": "y\n"})
    said = scene.undo()
    first, _, intent, outcome = scene.events()
    assert intent["undoes"] == outcome["undoes"] == [first["event_id"]]
    assert (outcome["source"], outcome["receipt_id"]) == ("undo", said["receipt_id"])
    counts = outcome["execution_result"]["effects"]
    assert (counts["created"], counts["changed"], counts["deleted"], counts["complete"]) == (1, 1, 1, True)
    assert scene.run("verify", "--content").returncode == 0


def test_an_undone_action_is_not_undone_again_after_the_same_change_was_made_anew(scene):
    scene.write("f", "0\n")
    first = scene.agent({"f": "1\n"})
    scene.undo()
    scene.write("f", "1\n")
    assert "undid it already" in scene.undo(first, result="nothing_to_undo")["message"]
    assert scene.read("f") == "1\n"


def test_what_a_person_has_put_back_is_no_conflict_and_nothing_else_is_undone_instead(scene):
    scene.put({"f": "0\n", "g": "0\n"})
    first = scene.agent({"g": "1\n"})
    scene.agent({"f": "1\n", "new": "x"})
    scene.put({"f": "0\n", "new": None})
    done = scene.run("undo", "--yes")
    assert (done.returncode, scene.read("g")) == (0, "1\n")
    assert done.stdout.endswith(f"For the change before it: witseal undo {first}\n")


def test_a_session_is_undone_around_a_persons_edits_and_another_session(scene):
    scene.write("f", "a\nb\nc\nd\n")
    scene.agent({"f": "A\nb\nc\nd\n", "script": "x"}, session="one")
    scene.write("f", "A\nmine\nc\nd\n")
    scene.agent({"f": "A\nmine\nc\nD\n"}, session="two")
    scene.agent({"f": "AA\nmine\nC\nD\n", "script": None}, session="one")
    scene.write("script", "my own")
    scene.undo("--session", "one")
    assert (scene.read("f"), scene.read("script")) == ("a\nmine\nc\nD\n", "my own")


def test_a_script_that_an_undone_session_made_and_removed_does_not_come_back(scene):
    scene.write("data", "0")
    scene.agent({"earlier": "x"})
    for change in ({"script": "x"}, {"data": None}, {"script": None}):
        scene.agent(change, session="s")
    said = scene.undo("--session", "s")
    scene.undo()
    assert list(scene.copy()) == ["data"]
    scene.undo(said["sequence"])
    scene.undo()
    assert list(scene.copy()) == ["script"]


def test_paths_narrow_it_and_the_rest_can_follow(scene):
    scene.put({"src/a": "a", "src/deep/b": "b", "src2/c": "c", "top": "t"})
    (scene.root / "src").chmod(0o750)
    before = scene.copy()
    sequence = scene.agent({"src": None, "src2/c": "C", "top": "T"})
    scene.undo(sequence, "--path", "../src/deep/", cwd=scene.root / "src2")
    assert {path: scene.copy()[path] for path in ("src", "src/deep/b")}.items() <= before.items()
    assert "src/a" not in scene.copy()
    scene.undo("--path", "src", "--path", scene.root / "top")
    assert (scene.read("src/a"), scene.read("top"), scene.read("src2/c")) == ("a", "t", "C")
    scene.undo()
    assert scene.copy() == before


def test_a_path_alone_finds_the_latest_action_that_changed_it(scene, home):
    scene.put({"f": "0", "g": "0"})
    scene.agent({"f": "1"})
    scene.agent({"g": "1"})
    (home / "link").symlink_to(scene.root)
    scene.undo("--path", "link/f", cwd=home)
    assert (scene.read("f"), scene.read("g")) == ("0", "1")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["1", "--path", "other"], "action 1 did not change other"),
        (["--path", "other"], "has changed other"),
        (["--path", ""], "--path is empty"),
        (["99"], "there is no event 99"),
        (["--turn", "9"], "there is no turn 9"),
        (["1", "--turn", "1"], "not both"),
        (["--on-conflict", "yes"], "use stop, keep, overwrite"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(scene, words, complaint):
    scene.agent({"f": "1"})
    done = scene.run("undo", "--yes", *words)
    assert (done.returncode, scene.read("f")) == (2, "1")
    assert complaint in done.stderr


def test_with_nothing_recorded_it_says_so_and_makes_no_data_directory(scene, home):
    assert "nothing is recorded" in scene.run("undo").stderr
    assert not (home / ".witseal").exists()


def test_going_back_stops_at_the_edge_of_the_workspace(scene, home):
    other = type(scene)(home / "other", None)
    other.agent({"f": "theirs"})
    scene.agent({"f": "ours"})
    other.agent({"g": "theirs"})
    scene.undo()
    scene.undo(result="nothing_to_undo")
    assert (os.listdir(scene.root), len(other.copy())) == ([], 2)


@pytest.mark.parametrize("words", [["--session", "s"], []])
def test_nested_actions_list_one_change_twice(scene, words):
    scene.put({"f": "0\n", "g": "0\n"})
    before, outer = scene.copy(), scene.begin(session="s")
    for version in "12":
        scene.agent({"f": f"{version}\n"}, session="s", parent_event_id=outer.event.event_id)
    scene.write("g", "1\n")
    scene.finish(outer)
    scene.undo(*words)
    assert scene.copy() == before
    scene.undo(result="nothing_to_undo")


def test_overlapping_actions_are_undone_together_and_alone_with_a_warning(scene):
    scene.write("f", "0\n")
    first = scene.begin(session="s")
    scene.write("f", "1\n")
    second = scene.begin(session="s")
    scene.write("f", "2\n")
    scene.finish(first)
    scene.write("f", "3\n")
    scene.finish(second)
    assert "another action ran at the same time" in scene.undo("--dry-run", result="planned")["warnings"][0]
    scene.undo("--session", "s")
    assert scene.read("f") == "0\n"


def test_an_action_whose_end_nobody_reported_is_undone_with_a_warning(scene):
    scene.write("f", "0\n")
    with scene.begin():
        scene.remove("f")
    assert "may be someone else's" in scene.undo()["warnings"][0]
    assert scene.read("f") == "0\n"


def test_the_line_in_which_an_agent_ran_an_undo_is_not_taken_for_a_change_of_its_own(scene, monkeypatch):
    scene.write("f", "0\n")
    for version in "12":
        scene.agent({"f": f"{version}\n"}, session="s")

    def agents_undo():
        outer = scene.begin("witseal undo --yes", session="s")
        with monkeypatch.context() as patch:
            patch.setenv("WITSEAL_PARENT_EVENT_ID", outer.event.event_id)
            scene.undo()
        return scene.finish(outer, ending()).outcome.sequence

    agents_undo()
    last = agents_undo()
    assert scene.read("f") == "0\n"
    scene.undo("--session", "s", result="nothing_to_undo")
    scene.undo(last)
    assert scene.read("f") == "1\n"
    scene.undo("--session", "s")
    assert scene.read("f") == "0\n"


def test_an_action_of_a_closed_chain(scene):
    scene.write("f", "0\n")
    scene.agent({"f": "1\n"}, actions.file_changes([("edit", "f")], str(scene.root), None))
    scene.run("segment", "rotate")
    assert scene.undo()["actions"][0]["reference"] == "default@1:1"
    scene.run("segment", "rotate")
    scene.undo("default@1:1", result="nothing_to_undo")
    assert scene.read("f") == "0\n"


def test_one_turn_of_a_hooked_session(scene, home):
    scene.root.rmdir()
    product = Product(home)

    def hook(event, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(scene.root), **fields}
        product.ok("hook", "claude-code", "--mode", "witness", input=json.dumps(payload).encode())

    for name in ("first", "second"):
        call = {"tool_name": "Bash", "tool_use_id": name, "tool_input": {"command": f"touch {name}"}}
        hook("UserPromptSubmit", prompt=f"Make the {name}")
        hook("PreToolUse", **call)
        scene.write(name)
        hook("PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})
    scene.undo("--turn", 1)
    assert list(scene.copy()) == ["second"]


@pytest.mark.parametrize("chosen", [(), ("--session", "s")])
def test_right_to_left_arguments_keep_their_order_on_a_terminal(scene, monkeypatch, chosen):
    scene.agent({"שתיים": "text"}, "cp אחד שתיים", session="s")
    assert "cp אחד שתיים" in scene.run("undo", "--dry-run", *chosen).stdout
    monkeypatch.setattr("witseal.cli.common.sys", Mock(stdout=Mock(isatty=lambda: True)))
    assert "cp אחד \u200eשתיים" in scene.run("undo", "--dry-run", *chosen).stdout
