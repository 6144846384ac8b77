import itertools
import subprocess

import pytest

from tests.policy.memory.acting import TESTS_FIRST, Agent
from witseal.process.completion import Completion
from witseal.recorder.places import places_at
from witseal.risk.flow import trace
from witseal.store.layout import DataDir

VOUCHED_FOR = [
    "pytest && git push",
    "python -m pytest -q && git add -A && git commit -m wip && git push origin main",
    "uv run pytest && git -C . push",
    ".venv/bin/pytest && git push",
    "timeout 600 pytest > out.log 2>&1 && git push",
    "(cd tests && pytest) && git push",
    "if pytest; then git push; fi",
    "pytest || exit 1; git push",
    "pytest || { echo no; exit 1; }\ngit push",
    "set -e\npytest\ngit push",
    "set -euo pipefail; pytest | tail -5; git push",
    "set -o pipefail; pytest | tee out.log && git push",
    "bash -ec 'pytest; git push'",
    "sed -i s/a/b/ x.py && pytest && git push",
    "[ ! -f x ] && pytest && git push",
    "pytest && git push || echo failed",
]
NOT_VOUCHED_FOR = [
    "git push",
    "git push && pytest",
    "pytest; git push",
    "pytest\ngit push",
    "pytest | tail && git push",
    "pytest || git push",
    "pytest || true && git push",
    "(pytest || true) && git push",
    "true || pytest && git push",
    "! pytest && git push",
    "pytest & git push",
    "echo pytest && git push",
    "echo $(pytest) && git push",
    "pytest --version && git push",
    "./pytest && git push",
    "pytest() { true; }; pytest && git push",
    "sh -c 'pytest | tail' && git push",
    "set -o pipefail; sh -c 'pytest | tail' && git push",
    "set -e; set +e; pytest; git push",
    "(set -e); pytest; git push",
    "set -e; pytest && echo ok; git push",
    "(set -e; pytest; git push) || true",
    "if pytest; then true; else git push; fi",
    "if true; then pytest; fi && git push",
    "pytest && sed -i s/a/b/ x.py && git push",
    "pytest && git pull --rebase && git push",
    "setsid pytest && git push",
    "docker run -d image pytest && git push",
    "sh -c 'exit 0; pytest' && git push",
    "pytest || (exit 1); git push",
    "sudo env X=1 git push",
]


def test_one_line_may_hold_both_if_the_push_depends_on_the_tests(under):
    agent = under(TESTS_FIRST)
    assert [line for line in VOUCHED_FOR if not agent.may(line)] == []
    assert [line for line in NOT_VOUCHED_FOR if agent.may(line)] == []


def test_a_line_that_would_push_after_failed_tests_is_told_so(under):
    agent = under(TESTS_FIRST)
    assert not agent.does("pytest | tail; git push")
    assert "needs `pytest` first, which is in this line, but the line would go on even if it failed" in agent.told


def test_tests_that_ran_inside_a_task_are_not_blamed_on_a_pipe_alone(under, witseal):
    (witseal.project / "Makefile").write_text("test:\n\tpytest\n")
    agent = under(TESTS_FIRST)
    agent.does("make test")
    assert not agent.may("git push")
    assert "last ran inside a task or script" in agent.told


def test_what_is_said_of_a_line_holds_when_bash_runs_it(witseal):
    """`cat` fails here, so a line that claims it succeeded must not print, or end with 0."""
    before = ["", "set -e; ", "set -o pipefail; "]
    tests = [
        "T",
        "T | wc",
        "wc x | T",
        "! T",
        "{ T; true; }",
        "(T && true)",
        "{ T && true; }",
        "true || T",
        "T || true",
    ]
    tests += [
        "T || exit 1",
        "T || exit 0",
        "T || false",
        "sh -c 'T; true'",
        "X=$(T)",
        "if T; then :; fi",
        "(exit 0; T)",
    ]
    tests += [
        "f() { T; }; f",
        "true && T",
        "(T || exit 1)",
        "(set -e; T; true)",
        "{ T || exit 1; } | wc",
        "T > >(true)",
    ]
    places, claims = places_at(str(witseal.project), DataDir(str(witseal.data_dir))), 0
    for start, test, rest in itertools.product(
        before, tests, ["", " && echo PUSHED", "; echo PUSHED", " || echo PUSHED"]
    ):
        line = start + test.replace("T", "cat missing") + rest
        runs = trace(line, places)[1]
        cat = next(at for at, run in enumerate(runs) if run.part.program == "cat")
        is_needed = any(cat in run.needs for run in runs if run.part.program == "echo")
        if is_needed or runs[cat].is_shown:
            done = subprocess.run(["bash", "-c", line], cwd=witseal.project, capture_output=True, text=True)
            assert not (is_needed and "PUSHED" in done.stdout), line
            assert not (runs[cat].is_shown and done.returncode == 0), line
            claims += 1
    assert claims > 50


def test_the_latest_run_decides(under):
    agent = under(TESTS_FIRST)
    assert not agent.does("git push")
    assert "`git push` needs `pytest` first, which has not run in this session" in agent.told
    agent.does("pytest", exit_code=1)
    assert not agent.does("git push")
    assert "failed" in agent.told
    agent.does("pytest")
    assert agent.does("git push")
    assert agent.does("git push --tags")
    agent.does("pytest -x", exit_code=1)
    assert not agent.does("git push")


@pytest.mark.parametrize(
    "line", ["pytest | tail -5", "pytest || true", "pytest; echo done", "pytest &", "test -f x && exit 0; pytest"]
)
def test_a_line_that_hides_the_exit_code_proves_nothing(under, line):
    agent = under(TESTS_FIRST)
    agent.does(line)
    assert not agent.may("git push")
    assert "hides its exit code" in agent.told
    assert "set -o pipefail" in agent.told
    agent.does("set -o pipefail; cd . && pytest 2>&1 | tail -5")
    assert agent.may("git push")


def test_tests_that_still_run_or_were_lost_have_not_passed(under, witseal):
    agent = under(TESTS_FIRST)
    with agent.begins("pytest"):
        assert not agent.does("git push")
        assert "has not ended yet" in agent.told
    agent = Agent(witseal)  # The first one's process has died.
    assert not agent.does("git push")
    assert "no exit code" in agent.told


def test_an_edit_makes_them_stale(under, witseal, tmp_path):
    agent = under(TESTS_FIRST)
    harmless = ["git add -A", "git commit -m x", "git checkout -b new", "ruff check .", f"echo x > {tmp_path}/notes"]
    edits = ["sed -i s/a/b/ x.py", "echo x >> x.py", "ruff format .", "cargo fmt", "git merge other", "rm x.py"]
    for line in harmless + edits:
        agent.does("pytest")
        agent.does(line)
        assert agent.may("git push") == (line in harmless), line
    assert f"an edit happened in {witseal.events()[-1]['event_id']}" in agent.told
    agent.does("pytest")
    agent.does("files/edit_file", {"path": "x.py"})
    assert not agent.may("git push")


def test_so_does_one_by_another_session_or_while_they_run(under, witseal):
    agent, other = under(TESTS_FIRST), Agent(witseal, session="two")
    agent.does("pytest")
    other.edits("x.py")
    assert not agent.may("git push")
    with agent.begins("pytest") as admission:
        other.edits("x.py")
        agent.recorder.finish(admission, Completion(0))
    assert not agent.may("git push")


def test_stale_after_replaces_the_default(under):
    agent = under({**TESTS_FIRST, "stale_after": ["write:src/*", "git push"]})
    agent.does("pytest")
    agent.edits("README.md")
    assert agent.does("git push")
    assert not agent.may("git push")
    agent.does("pytest")
    agent.edits("src/deep/x.py")
    assert not agent.may("git push")


def test_within_counts_from_the_end_of_the_run(under, wait):
    agent = under({**TESTS_FIRST, "within_seconds": 600})
    agent.does("pytest")
    wait(400)
    assert agent.may("git push")
    wait(201)
    assert not agent.may("git push")
    assert "more than 10 min ago" in agent.told


@pytest.mark.parametrize(
    ("scope", "other_session", "other_workspace"),
    [("session", False, False), ("workspace", True, False), ("global", True, True)],
)
def test_scope(under, witseal, scope, other_session, other_workspace):
    (elsewhere := witseal.home / "other").joinpath(".git").mkdir(parents=True)
    agent = under({**TESTS_FIRST, "scope": scope})
    agent.does("pytest")
    assert Agent(witseal, session="two").may("git push") == other_session
    assert Agent(witseal, cwd=elsewhere).may("git push") == other_workspace
    for line in ("cd ../other && git push", "git -C ../other push", "cd $WHERE && git push"):
        assert agent.may(line) == other_workspace, line


def test_tests_count_for_the_workspace_that_they_ran_in(under, witseal):
    (elsewhere := witseal.home / "other").joinpath(".git").mkdir(parents=True)
    agent, there = under(TESTS_FIRST), Agent(witseal, cwd=elsewhere)
    agent.does("cd ../other && pytest")
    assert not agent.may("git push")
    agent.edits("x.py")
    assert there.may("git push")
    agent.edits(elsewhere / "x.py")
    assert not there.may("git push")


def test_without_a_session_the_workspace_stands_in(under, witseal):
    under(TESTS_FIRST, session=None).does("pytest")
    assert Agent(witseal, session=None).may("git push")
    assert not Agent(witseal, session="one").may("git push")


def test_an_edit_in_the_same_line_is_named_as_the_cause(under):
    agent = under(TESTS_FIRST)
    assert not agent.may("pytest && ruff format . && git push")
    assert "an edit in this line would make it stale" in agent.told


def test_a_task_that_is_named_counts_though_it_runs_the_other_choice(under, witseal):
    (witseal.project / "Makefile").write_text("test:\n\tpytest\n")
    agent = under({**TESTS_FIRST, "requires": [["pytest", "make test"]]})
    assert agent.may("make test && git push")
    agent.does("make test")
    assert agent.may("git push")
