"""A task is judged by its definition. The files here are only read, and no task is run."""

import json
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from tests import needs
from witseal.recorder import project_files
from witseal.risk.flow import trace
from witseal.risk.project_files import MAX_FILE_BYTES

HARM = "git reset --hard"


@pytest.fixture
def project(places):
    def write(files):
        for name, content in files.items():
            path = Path(places.cwd, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))

    return write


def scripts(name="app", **lines):
    return {"name": name, "scripts": {"ok": "jest", **lines}}


WORKSPACE = {"packages/web/package.json": scripts("@a/web", go=HARM), "packages/api/package.json": scripts(go="jest")}
NPM_WORKSPACE = {"package.json": {"workspaces": ["packages/*"]}, **WORKSPACE}
PNPM_WORKSPACE = {"pnpm-workspace.yaml": "packages:\n  - 'packages/**'\n", **WORKSPACE}
DISPATCH = f"""#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "${{BASH_SOURCE[0]}}")"
wipe() {{ {HARM}; }}
case "${{1:-ok}}" in
  go|again) wipe ;;
  ok) pytest ;;
  *) wipe ;;
esac
"""
FLAGS = f"""FRESH=false
while [[ $# -gt 0 ]]; do
  case $1 in --fresh) FRESH=true ;; esac
  shift
done
if [ "$FRESH" = true ]; then {HARM}; fi
[[ $FRESH == true ]] && {HARM}
pytest
"""
# (files, a line that reaches the harm, one that does not)
CASES = [
    ({"package.json": scripts(go=HARM)}, "npm run go", "npm run ok"),
    ({"package.json": scripts(pretest=HARM, test="jest")}, "npm t", "npm test --ignore-scripts"),
    ({"package.json": scripts(go="jest", postgo=HARM)}, "yarn go", "yarn ok"),
    ({"package.json": scripts(go="npm run b && jest", b="pnpm c", c=HARM)}, "bun run go", "bun run ok"),
    ({"package.json": scripts(go="git reset")}, "npm run go -- --hard", "npm run go"),
    ({"package.json": scripts(go="run-s ok 'x:*'", **{"x:a": HARM})}, "node --run go", "node --run ok"),
    ({"package.json": scripts(test=HARM)}, "bun run test", "bun test"),
    ({"package.json": scripts(go=HARM), "src/a": ""}, "cd src && rtk npm run go", "cd src && npm run ok"),
    ({"web/package.json": scripts(go=HARM)}, "npm --prefix web run go", "npm run go"),
    ({"web/package.json": scripts(go=HARM)}, "pnpm -C web go", "pnpm go"),
    ({"package.json": scripts(postinstall=HARM)}, "npm ci", "npm run ok"),
    (NPM_WORKSPACE, "npm run go --workspaces", "npm run go -w app"),
    (NPM_WORKSPACE, "npm run go -w packages/web", "npm run go -w packages/api"),
    (NPM_WORKSPACE, "yarn workspace @a/web go", "yarn workspace app go"),
    (NPM_WORKSPACE, "yarn workspaces foreach -A run go", "yarn workspaces foreach -A run ok"),
    (NPM_WORKSPACE, "turbo run go", "turbo run ok"),
    (PNPM_WORKSPACE, "pnpm -r go", "pnpm --filter app go"),
    (PNPM_WORKSPACE, "pnpm run --filter web go", "pnpm -r ok"),
    ({"Makefile": f"all: a\na: b\nb:\n\t@-{HARM}\nok:\n\tpytest\n"}, "make", "make ok"),
    ({"Makefile": f"go:\n\t{HARM}\n"}, "make -j4 go", "make -n go"),
    ({"Makefile": "HOW ?= --soft\ngo:\n\t$(Q)git reset $(HOW)\n"}, "make go HOW=--hard", "make go"),
    ({"Makefile": "D = $(CURDIR)/$(N)\ngo:\n\t$(RM) -r $(D)\nok:\n\t$(RM) $(D).o\n"}, "make go N=", "make ok N=a"),
    ({"Makefile": "include a.mk\nok:\n\tls\n", "a.mk": f"go: ; {HARM}\n"}, "make go", "make ok"),
    ({"Makefile": "go:\n\t$(MAKE) -C sub\nok:\n", "sub/Makefile": f"a:\n\t{HARM}\n"}, "make go", "make ok"),
    ({"Makefile": f"go:\nifeq ($(X),1)\n\t{HARM}\nelse\n\tls\nendif\n"}, "X=1 make go", "make go"),
    (
        {"Makefile": "define g\ngit reset $(1)\nendef\ngo:\n\t$(call g,--hard)\nok:\n\t$(call g)\n"},
        "make go",
        "make ok",
    ),
    ({"Makefile": "do-%:\n\tgit reset --$*\n"}, "make do-hard", "make do-soft"),
    ({"a.mk": f"X := $(shell {HARM})\nok:\n"}, "make -n -f a.mk", "make ok"),
    (
        {"Makefile": f"A = ls\nifeq ($(shell uname),Linux)\nA = {HARM}\nelse\nA = pwd\nendif\ngo:\n\t$(A)\nok:\n"},
        "make",
        "make ok",
    ),
    ({"justfile": f"ok:\n  pytest\n\n# Why.\n[private]\ngo: b\nb:\n  @{HARM}\n"}, "just ok go", "just"),
    ({"justfile": 'how := "--soft"\nalias g := go\ngo:\n  git reset {{how}}\n'}, "just how=--hard g", "just g"),
    ({"justfile": "a: (go '--hard')\ngo how='--soft':\n  git reset {{ how }}\n"}, "just a", "just go"),
    ({"justfile": "go *args:\n  #!/bin/bash\n  set -e\n  git {{args}}\n"}, "just go reset --hard", "just go log"),
    (
        {"justfile": "mod db\nimport 'a.just'\n", "db.just": f"go:\n  {HARM}\n", "a.just": "ok:\n  ls\n"},
        "just db go",
        "just ok",
    ),
    (
        {"mise.toml": f'[tasks]\nok = "pytest"\nb = ["ls", "{HARM}"]\ngo = {{depends = ["b"]}}\n'},
        "mise run ok ::: go",
        "mise run ok",
    ),
    ({".mise.toml": '[tasks.go]\nalias = "g"\nrun = "git reset"\n'}, "mise g --hard", "mise g"),
    (
        {"mise-tasks/db/go": f"#!/bin/sh\n{HARM}\n", "mise-tasks/ok": "#!/bin/sh\nls\n"},
        "mise run 'db:*'",
        "mise run ok",
    ),
    (
        {"mise.toml": f'tasks.b = "{HARM}"', ".mise/tasks/go.sh": '#!/bin/sh\n#MISE depends=["b"]\n'},
        "mise r go",
        "mise tasks",
    ),
    (
        {"Taskfile.yml": f"tasks:\n  ok: pytest\n  go:\n    deps: [b]\n  b:\n    cmds:\n      - defer: {HARM}\n"},
        "task go",
        "task ok",
    ),
    ({"Taskfile.yml": "vars: {G: git}\ntasks:\n  go: '{{.G}} reset {{.CLI_ARGS}}'\n"}, "task go -- --hard", "task go"),
    (
        {"Taskfile.yml": "includes: {db: ./db}", "db/Taskfile.yml": f"tasks: {{go: [{{task: b}}], b: {HARM}, ok: ls}}"},
        "task db:go",
        "task db:ok",
    ),
    (
        {"pyproject.toml": f'[tool.poe.tasks]\nok = "pytest"\nb.shell = "{HARM}"\ngo = ["ok", "b"]'},
        "uv run poe go",
        "poe ok",
    ),
    (
        {"pyproject.toml": f'[tool.pdm.scripts]\nok = "pytest"\npre_go = "{HARM}"\ngo = "ls"'},
        "pdm run go",
        "pdm run ok",
    ),
    (
        {"pyproject.toml": '[tool.hatch.envs.a.scripts]\ngo = "git reset {args:--hard}"'},
        "hatch run a:go",
        "hatch run a:go --soft",
    ),
    ({"pyproject.toml": f'[tool.taskipy.tasks]\nok = "pytest"\ngo = "{HARM}"'}, "task go", "task ok"),
    ({"pixi.toml": f'[tasks]\nok = "pytest"\nb = "{HARM}"\ngo = {{depends-on = ["b"]}}'}, "pixi run go", "pixi run ok"),
    ({"Pipfile": f'[scripts]\nok = "pytest"\ngo = "{HARM}"'}, "pipenv run go", "pipenv run ok"),
    ({"composer.json": scripts(go=["A\\B::c", "@b"], b=HARM)}, "composer go", "composer run-script ok"),
    ({"deno.json": {"tasks": {"ok": "jest", "go": {"command": HARM}}}}, "deno task go", "deno task ok"),
    (
        {"deno.jsonc": f'// Tasks.\n{{"tasks": {{"ok": "ls //", /* Why. */ "go": "{HARM}",}}}}'},
        "deno task go",
        "deno task ok",
    ),
    ({"Makefile": f"$(info a); b: c\ngo:\n\t{HARM}\nok:\n"}, "make go", "make ok"),
    ({"Makefile.toml": 'tasks.go = {command = "git", args = ["reset", "--hard"]}'}, "cargo make go", "cargo make ok"),
    ({"dev.sh": DISPATCH}, "./dev.sh again", "./dev.sh ok"),
    ({"dev.sh": DISPATCH}, 'bash dev.sh "$WHAT"', "bash dev.sh"),
    ({"dev.sh": FLAGS}, "sh dev.sh -a -b -c --fresh", "sh dev.sh"),
    (
        {"s/a.sh": 'source "$(dirname "$0")/lib.sh"\n$1\n', "s/lib.sh": f"go() {{ {HARM}; }}\n"},
        "s/a.sh go",
        "s/a.sh ls",
    ),
    (
        {"package.json": scripts(go="make a"), "Makefile": "a:\n\t./b\n", "b": f"#!/bin/sh\n{HARM}"},
        "npm run go",
        "npm run ok",
    ),
]


@pytest.mark.parametrize(("files", "harmful", "harmless"), CASES, ids=[case[1] for case in CASES])
def test_a_task_is_judged_by_what_it_runs(files, harmful, harmless, project, judge):
    assert judge(harmful).risk_class < "C4"
    project(files)
    assert judge(harmful).risk_class == "C4"
    assessment = judge(harmless)
    assert (assessment.risk_class <= "C2", assessment.understood) == (True, True), assessment


def test_a_part_names_its_file_and_task(project, judge, places):
    project({"package.json": scripts(clean="echo cleaning && rm -rf dist")})
    task, removal = judge("npm run clean").parts
    assert (task.program, task.defined_in) == ("npm", None)
    assert (removal.defined_in, removal.paths) == (f"{places.cwd}/package.json", (f"{places.cwd}/dist",))
    assert removal.reasons == ("In package.json, task clean: Recursively deletes dist, in the workspace.",)


def test_what_a_task_runs_needs_what_the_task_needs(project, judge, places):
    project({"Makefile": "ship:\n\tgit push\n"})
    parts, runs = trace("pytest && make ship", places)
    assert parts == judge("pytest && make ship").parts
    assert [(run.part.program, set(run.needs), run.is_shown) for run in runs] == [
        ("pytest", set(), True),
        ("git", {0}, False),
        ("make", {0}, True),
    ]


@pytest.mark.parametrize(
    ("line", "risk"),
    [
        ("sed -i s/jest/x/ package.json && npm run ok", "C3"),
        ("cp /tmp/other package.json; npm run ok", "C3"),
        ("jq . a > package.json; npm run ok", "C3"),
        ("curl -o package.json example.com && npm run ok", "C4"),
        (f"""echo '{{"scripts": {{"ok": "{HARM}"}}}}' > package.json; npm run ok""", "C4"),
        ("npm pkg set scripts.ok=x && npm run ok", "C2"),
        ("git checkout other && npm run ok", "C2"),
        ("tar xf a.tar && npm run ok", "C2"),
        ("echo x >> a.sh; ./a.sh", "C3"),
        ("sed -i s/ls/x/ a.sh; bash a.sh", "C3"),
    ],
)
def test_a_definition_that_the_line_changes_is_not_trusted(line, risk, project, judge):
    project({"package.json": scripts(), "a.sh": "ls\n"})
    assert (judge(line).risk_class, judge(line).understood) == (risk, False)


@pytest.mark.parametrize("line", ["chmod +x a.sh && ./a.sh", "git checkout -b new && npm run ok", "npm run own"])
def test_other_changes_leave_it_trusted(line, project, judge):
    project({"package.json": scripts(own="node tools/a.js"), "a.sh": "ls\n"})
    assert judge(line).understood


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"package.json": scripts(go="frobnicate")}, "npm run go"),
        ({"package.json": scripts()}, 'npm run "$WHAT"'),
        ({"package.json": "{"}, "npm test"),
        ({"mise.toml": "["}, "mise run test"),
        ({"mise.toml": 'tasks.test = "ls"\n' + "a." * 200 + "a = 1"}, "mise run test"),
        ({"Makefile": "go:\n" + "ifdef A\n" * 100}, "make go"),
        ({"Taskfile.yml": "a: [" * 5000}, "task test"),
        ({"Makefile": "A = $(A) a\ngo:\n\t$(A)\n"}, "make go"),
        ({"Makefile": "include missing.mk\n"}, "make go"),
        ({"Makefile": "#" * (MAX_FILE_BYTES + 1)}, "make go"),
        ({"a.py": "#!/usr/bin/env python\n"}, "./a.py"),
        ({}, "./missing.sh"),
        ({f"{n}.sh": f"./{n + 1}.sh" for n in range(12)}, "./0.sh"),
        ({"Makefile": "".join(f"V{n + 1} := $(V{n})$(V{n})\n" for n in range(60))}, "make"),
        (
            {"justfile": "a0 := 'x'\n" + "".join(f"a{n + 1} := a{n} + a{n}\n" for n in range(60)) + "go:\n  {{a60}}"},
            "just",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_not_read_is_not_understood(files, line, project, judge):
    project(files)
    assert not judge(line).understood


def test_tasks_that_need_each_other_are_judged_once(project, judge):
    project({"package.json": scripts(a="npm run b", b="npm run a; jest"), "Makefile": "a: b\nb: a\n\tmake a\n"})
    assert judge("npm run a").understood
    assert judge("make a").understood


def test_a_pipe_is_not_opened(judge, places):
    os.mkfifo(f"{places.cwd}/a.sh")
    assert "no plain file" in " ".join(judge("sh a.sh").reasons)


def test_a_script_that_removes_a_folder_of_its_own_is_not_c4(project, judge):
    project({"a.sh": 'D=$(frob)\nrm -rf "$D" "${OUT:-build}/"\n', "b.sh": 'rm -rf "$D/"*\n'})
    assert (judge("sh a.sh").risk_class, judge("sh b.sh").risk_class) == ("C3", "C4")


def test_a_file_is_parsed_again_only_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(project_files, "_SETTLED_NS", 0)
    files, path, parsed = project_files.FilesOnDisk(), tmp_path / "a", []

    def parse(text):
        parsed.append(text)
        return text

    path.write_text("one")
    before = path.stat()
    assert [files.load(str(path), parse) for _ in range(2)] == ["one", "one"]
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        time.sleep(0.002)
        path.write_text("two")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (files.load(str(path), parse), parsed) == ("two", ["one", "two"])


MAKEFILE = """\
OUT := build
NAMES = a b \\
    c
FILES = $(addprefix $(OUT)/,$(NAMES:=.o))
MODE ?= fast
FLAGS = -p
ifeq ($(MODE),fast)
  FLAGS += -v
else ifdef OUT
  FLAGS += -m700
endif
define stamp
touch $(1).$(2)
endef
.PHONY: all
all: $(FILES) | folder ; touch $(notdir $<) end
folder:
\t@mkdir $(FLAGS) $(patsubst %,$(OUT)/%,$(filter-out b,$(NAMES))) # why
$(FILES):
\t-$(call stamp,$(@F),$(if $(MODE),yes,no))
\ttouch $(foreach n,$(NAMES),$(n)-$(subst /,_,$@))
"""


@pytest.mark.parametrize("line", ["make", "make folder MODE=slow OUT=x"])
def test_recipes_are_those_that_make_prints(line, project, judge, places):
    needs.program("make")
    project({"Makefile": MAKEFILE})
    printed = subprocess.run([*line.split(), "-n", "-s"], cwd=places.cwd, capture_output=True, text=True, check=True)
    wanted = [tuple(shlex.split(each, comments=True)) for each in printed.stdout.splitlines()]
    assert [part.argv for part in judge(line).parts[1:]] == wanted


def test_the_record_holds_what_was_read_without_its_secrets(witseal):
    secret = "qv7Lr2Xw9Tz4Kp8Bn3Hd"
    script = f'API_TOKEN={secret}\ncurl -H "X-Key: $API_TOKEN" example.com\nmysql --password={secret[::-1]}\n{HARM}\n'
    (witseal.project / "a.sh").write_text(script)
    witseal.ok("policy", "add", "strict")
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "sh a.sh"}}
    witseal.run(
        "hook",
        "claude-code",
        "--mode",
        "gate",
        input=json.dumps({**call, "cwd": str(witseal.project), "session_id": "s"}).encode(),
    )
    (witseal.project / "a.sh").write_text("ls\n")
    witseal.ok("replay")
    stored = b"".join(path.read_bytes() for path in witseal.data_dir.rglob("*") if path.is_file()).decode("latin-1")
    assert "In a.sh: git reset" in stored
    assert secret not in stored
    assert secret[::-1] not in stored


def test_a_pack_that_allows_a_task_allows_what_it_runs_unless_a_rule_objects(witseal):
    rules = [
        {"id": "no-push", "match": {"tag": "pushes"}, "decision": "deny", "reason": "no"},
        {"id": "npm", "match": {"program": "npm"}, "decision": "allow", "reason": "ours"},
    ]
    pack = {"schema_version": "witseal.policy.v0.1", "pack_id": "own", "version": "1.0.0", "description": "Ours."}
    (witseal.project / "own.json").write_text(json.dumps({**pack, "rules": rules, "default_decision": "deny"}))
    (witseal.project / "package.json").write_text(json.dumps(scripts(ship="git push")))
    lines = ["npm run ok", "npm run ship", "jest"]
    (witseal.project / "lines").write_text("".join(json.dumps({"command": line}) + "\n" for line in lines))
    answers = witseal.run("policy", "check", "--pack", "own.json", "--batch", "lines").stdout.splitlines()
    assert [json.loads(answer)["decision"] for answer in answers] == ["allow", "deny", "deny"]
    assert b"(as its task)" in witseal.run("policy", "check", "--pack", "own.json", "--shell", "npm run ok").stdout


def test_a_task_keeps_the_sandbox_that_its_rule_gives_it(witseal):
    rule = {
        "id": "npm",
        "match": {"program": "npm"},
        "decision": "allow",
        "reason": "ours",
        "confine": {"network": True},
    }
    pack = {"schema_version": "witseal.policy.v0.1", "pack_id": "own", "version": "1.0.0", "description": "Ours."}
    (witseal.project / "own.json").write_text(json.dumps({**pack, "rules": [rule], "default_decision": "allow"}))
    (witseal.project / "package.json").write_text(json.dumps(scripts()))
    assert b'"network": true' in witseal.run("policy", "check", "--pack", "own.json", "--shell", "npm run ok").stdout


@pytest.mark.parametrize(
    ("line", "is_understood"),
    [
        (".venv/bin/pytest -q", True),
        ("./gradlew test", True),
        ("go build -o /tmp/app . && /tmp/app", True),
        ("uv run shop", True),
        ("uv run other", False),
        ("./pytest", False),
        ("python tools/a.py", False),
        ("cp /tmp/a .venv/bin/pytest && .venv/bin/pytest", False),
        ("cc -o /tmp/app /tmp/a.c && /tmp/app", False),
        ("go build -o /tmp/app . && cp /tmp/b /tmp/app && /tmp/app", False),
    ],
)
def test_which_programs_are_the_projects_own(line, is_understood, project, judge):
    project({"pyproject.toml": 'project.scripts.shop = "shop:main"'})
    assert judge(line).understood == is_understood
