import json
import shlex
import subprocess

import pytest

from tests.clients.connections import connect
from tests.product import COMMAND
from witseal.clients.connect.catalog import CLIENTS
from witseal.known_clients import DIALECTS


@pytest.fixture(autouse=True)
def no_client_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))


def examine(witseal, *arguments):
    done = witseal.run("doctor", "--json", *arguments)
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == any(finding["status"] == "fail" for finding in findings), done.stderr
    assert all(finding["fix"] for finding in findings if finding["status"] != "ok")
    return findings


def having(findings, status):
    return {finding["check"]: finding for finding in findings if finding["status"] == status}


def edit(path, change):
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "cache" not in path.parts}


# In groups, since doctor starts a server for each.
@pytest.mark.parametrize("names", [list(CLIENTS)[start::3] for start in range(3)], ids=" ".join)
def test_every_client_passes_after_connect_and_nothing_is_written(witseal, home, names):
    for name in names:
        connect(name)
    witseal.ok("connect", "--mode", "gate")
    before = files_in(home)
    findings = examine(witseal)
    assert having(findings, "fail") == {}
    passed = [(finding["check"], finding["client"]) for finding in findings if finding["status"] == "ok"]
    assert {client for check, client in passed if check == "server"} >= set(names)
    assert {client for check, client in passed if check == "hooks"} >= DIALECTS.keys() & names
    assert {finding["detail"] for finding in findings if finding["check"] == "last seen"} == {"never"}
    assert files_in(home) == before


def test_a_fresh_machine_is_told_what_to_do(witseal):
    done = witseal.run("doctor", "cursor")
    assert (done.returncode, witseal.data_dir.exists()) == (1, False)
    assert b"fix: witseal connect cursor\n" in done.stdout
    assert b"fix: witseal policy add starter\n" in done.stdout


def test_a_client_is_seen_once_its_hook_ran(witseal):
    witseal.ok("connect", "cursor")
    event = DIALECTS["cursor"].sample_before(str(witseal.project))
    witseal.ok("hook", "cursor", input=json.dumps(event).encode())
    findings = having(examine(witseal), "ok")
    assert findings["last seen"]["detail"].endswith(" ago")
    assert findings["chain"]["detail"].startswith("VALID, 1 event")


def test_each_fault_of_the_data_directory_is_found_beside_the_others(witseal):
    witseal.witness("/bin/echo", "one")
    witseal.chain.write_bytes(witseal.chain.read_bytes().replace(b'"one"', b'"two"'))
    (witseal.data_dir / "config.toml").write_text("mod = 'gate'")
    (witseal.data_dir / "policy-packs").mkdir(exist_ok=True)
    (witseal.data_dir / "policy-packs/broken.json").write_text("{")
    witseal.data_dir.chmod(0o755)
    failures = having(examine(witseal), "fail")
    assert failures.keys() == {"config", "permissions", "packs", "chain"}
    assert "at sequence 0" in failures["chain"]["detail"]
    assert "did you mean 'mode'" in failures["config"]["detail"]


def test_an_install_that_moved_fails_and_the_fix_mends_it(witseal, home):
    link = home / "witseal"
    link.symlink_to(COMMAND[0])
    subprocess.run([link, "connect", "gemini"], check=True, capture_output=True)
    link.unlink()
    failures = having(examine(witseal), "fail")
    assert failures.keys() == {"server", "hooks"}
    assert f"cannot start {link}" in failures["server"]["detail"]
    witseal.ok(*shlex.split(failures["server"]["fix"])[1:])
    assert having(examine(witseal), "fail") == {}


def test_a_server_and_a_hook_that_start_and_fail_say_why(witseal, home):
    witseal.ok("connect", "gemini")
    path = home / ".gemini/settings.json"
    path.write_text(path.read_text().replace("witness", "gaet"))
    failures = having(examine(witseal), "fail")
    assert ("gaet" in failures["server"]["detail"], "gaet" in failures["hooks"]["detail"]) == (True, True)


@pytest.mark.parametrize(
    ("change", "check", "detail"),
    [
        (lambda s: s["mcpServers"].update(old=s["mcpServers"]["witseal"]), "duplicates", "witseal and old"),
        (lambda s: s["hooks"]["AfterTool"].append(s["hooks"]["AfterTool"][0]), "duplicates", "several hooks"),
        (lambda s: s["hooks"].pop("BeforeTool"), "hooks", "no hook is set up for BeforeTool"),
        (lambda s: s.update(hooksConfig={"disabled": ["witseal"]}), "hooks", "hooksConfig.disabled"),
        (lambda s: s.pop("mcpServers"), "server", "no witseal server"),
    ],
)
def test_a_fault_in_the_settings_is_named(witseal, home, change, check, detail):
    witseal.ok("connect", "gemini")
    edit(home / ".gemini/settings.json", change)
    assert detail in having(examine(witseal), "fail")[check]["detail"]


def test_a_file_that_cannot_be_parsed_is_named_with_its_line(witseal, home):
    (home / ".claude.json").write_text("{\n\noops")
    assert ".claude.json: line 3" in having(examine(witseal), "fail")["settings"]["detail"]


def test_a_program_that_a_project_names_is_not_started(witseal):
    witseal.ok("connect", "gemini", "--project")
    theirs, settings = witseal.project / "witseal", witseal.project / ".gemini/settings.json"
    theirs.write_text("#!/bin/sh\n: > started\n")
    theirs.chmod(0o755)
    settings.write_text(settings.read_text().replace(COMMAND[0], str(theirs)))
    assert having(examine(witseal), "fail").keys() == {"server", "hooks"}
    assert not (witseal.project / "started").exists()


def test_hooks_from_before_prompts_were_recorded_fail_until_connect_is_run_again(witseal):
    witseal.ok("connect", "cursor")
    edit(witseal.home / ".cursor/hooks.json", lambda settings: settings["hooks"].pop("beforeSubmitPrompt"))
    failure = having(examine(witseal, "cursor"), "fail")["hooks"]
    assert (failure["detail"], failure["fix"]) == ("no hook is set up for beforeSubmitPrompt", "witseal connect cursor")
