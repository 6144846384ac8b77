"""action.yml passes actionlint, and its comparing step is run as a runner runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests import needs
from tests.contracts.pairs import argument, catalog

ACTION = yaml.safe_load((needs.ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "work space"
    folder.mkdir()
    for name, schema in (("old.json", {"type": "number"}), ("new.json", {"type": "integer"})):
        (folder / name).write_text(json.dumps(catalog(argument(schema))))
    return folder


@pytest.fixture
def run(workspace, tmp_path):
    (tmp_path / "witseal").symlink_to(sys.prefix)  # Where the step before it installs WitSeal.

    def run(**given):
        inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        inputs |= {"before": "old.json", "after": "new.json", **given}
        env = {key: inputs[value.split()[1].removeprefix("inputs.")] for key, value in STEPS[-1]["env"].items()}
        places = {"RUNNER_TEMP": tmp_path, "GITHUB_WORKSPACE": workspace, "GITHUB_ACTION_PATH": needs.ROOT}
        places |= {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[-1]["run"]]
        done = subprocess.run(command, env=os.environ | env | places, cwd=workspace, capture_output=True, text=True)
        assert not done.stderr
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
        return done.returncode, outputs, done.stdout

    return run


def test_actionlint_accepts_a_caller_and_the_steps(tmp_path):
    """actionlint reads only workflows, so the steps are also put in one."""
    (tmp_path / ".git").mkdir()
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    shutil.copy(needs.ROOT / "action.yml", tmp_path)

    def lint(steps):
        inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
        workflow = {
            "on": {"workflow_call": {"inputs": inputs}},
            "jobs": {"j": {"runs-on": "ubuntu-latest", "steps": steps}},
        }
        (workflows / "check.yml").write_text(yaml.safe_dump(workflow))
        done = subprocess.run([needs.program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert lint(STEPS) == ""
    assert lint([{"uses": "./", "with": {"before": "a", "after": "b", "strict": True}}]) == ""
    assert "missing input" in lint([{"uses": "./", "with": {"before": "a"}}])


def test_a_break_fails_the_job_and_is_reported(run, workspace, tmp_path):
    (workspace / "witseal.py").write_text("raise SystemExit(0)")
    code, outputs, log = run(report="out/$(x) report.md", **{"show-values": "true"})
    assert (code, outputs["status"], log[:7]) == (1, "breaking", "::error")
    assert Path(outputs["report"]) == workspace / "out" / "$(x) report.md"
    assert 'counterexample: {"v": 0.5}' in Path(outputs["report"]).read_text()
    assert Path(outputs["report"]).read_text() == (tmp_path / "summary").read_text()


def test_a_proof_passes_and_a_review_fails(run, workspace):
    code, outputs, log = run(before="new.json", after="old.json")
    assert (code, outputs["status"], log) == (0, "compatible", "")
    (workspace / "new.json").write_text(json.dumps(catalog(argument({"type": "number"}), description="Other.")))
    code, outputs, _ = run()
    assert (code, outputs["status"]) == (2, "review")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"before": "../outside.json"}, "outside the workspace"),
        ({"calls": "link"}, "outside the workspace"),
        ({"report": "link"}, "outside the workspace"),
        ({"report": ".git/config"}, "into .git"),
        ({"report": "old.json"}, "overwrite"),
        ({"report": "a\nstatus=compatible"}, "one line"),
        ({"strict": "yes"}, "true or false"),
        ({"after": "missing.json"}, "cannot read"),
    ],
)
def test_bad_input_fails_and_nothing_outside_is_touched(run, workspace, tmp_path, given, message):
    (tmp_path / "outside.json").write_text("[]")
    (workspace / "link").symlink_to(tmp_path / "outside.json")
    code, outputs, log = run(**given)
    assert (code, outputs, message in log) == (3, {"status": "bad-input"}, True)
    assert (tmp_path / "outside.json").read_text() == "[]"


def test_no_action_that_we_use_or_show_runs_on_node_20():
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6}
    pages = (
        needs.ROOT / "action.yml",
        needs.ROOT / "action/witness/action.yml",
        needs.ROOT / "README.md",
        *(needs.ROOT / "docs").rglob("*.md"),
    )
    used = {found for page in pages for found in re.findall(r"uses: actions/([\w-]+)@v(\d+)", page.read_text())}
    assert {name for name, major in used if int(major) >= first_on_node_24[name]} == first_on_node_24.keys()
    assert not [(name, major) for name, major in used if int(major) < first_on_node_24[name]]
