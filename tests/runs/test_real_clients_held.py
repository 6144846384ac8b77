"""The clients themselves under `witseal run`, as an ordinary user, with a scripted model."""

import json
import os
import sys
import zipfile

import pytest

from tests import needs
from tests.clients.real_client import SCRIPTED_TURN, RealClient
from tests.product import COMMAND, pack, rule
from tests.runs.test_nesting import install_bwrap
from tests.runs.test_network import SERVERS

OUR_SHELL = {"claude-code": "mcp__witseal__shell", "codex": "mcp__witseal/shell"}
CODEX_MAY_WRITE = ["--sandbox", "workspace-write"]


def connected(name, user):
    client = RealClient(name, user)
    user.env["SCRIPTED_INSTALL"] = str(client.install)
    user.ok("connect", name, "--mode", "witness", "--shell")  # The run's mode holds, whatever the hooks say.
    return client


def turn(client, user, flags, *calls):
    under = {"SCRIPTED_UNDER": json.dumps([*COMMAND, "run", *flags, "--"])}
    done = user.bare(sys.executable, SCRIPTED_TURN, client.name, client.program, json.dumps(calls), env=under)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["exit_code"], "Done." in report["output"]) == (0, True), report["output"]
    return json.dumps(report["last_request"])


def local_index(user):
    (user.home / "index/tiny").mkdir(parents=True)
    with zipfile.ZipFile(user.home / "index/tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42\n")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return "http://index.test:" + user.serve("import os; os.chdir('../index')" + SERVERS)


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_days_work(name, user):
    os.remove(user.data_dir / "policy-packs/test.json")
    user.ok("policy", "add", "starter")
    client, index = connected(name, user), local_index(user)
    user.write("~/.gitconfig", "[user]\nname = a\nemail = a@b\n")
    user.write(
        "check.py", "import sys; sys.path.append('vendor')\nimport app, tiny\nprint('sum', app.N + tiny.ANSWER)\n"
    )
    user.write("cleanup.sh", "read -r words < words; git $words")
    user.write("words", "push --force remote.git HEAD:refs/heads/main\n")
    user.bare("sh", "-c", "git init -q --bare ../remote.git; git init -q; git add .; git commit -qm first")
    edit = ["Write", {"file_path": str(user.project / "app.py"), "content": "N = 1\n"}]
    if name == "codex":
        edit = client.shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: app.py\n+N = 1\n*** End Patch\nEOF")
        flags = ["--allow-host", "localhost"]  # Its scripted model is named in an argument.
        opened = ["--add-dir", ".git", "-c", "sandbox_workspace_write.network_access=true"]
        user.env["SCRIPTED_ARGUMENTS"] = json.dumps([*CODEX_MAY_WRITE, *opened])
    else:
        user.env["SCRIPTED_ARGUMENTS"], flags = '["Write"]', []
    pip = f"{sys.base_prefix}/bin/python3 -m pip install -q --disable-pip-version-check --target vendor"

    told = turn(
        client,
        user,
        [*flags, "--allow-host", "index.test"],
        edit,
        client.shell(f"{pip} --trusted-host index.test --index-url {index} tiny"),
        client.shell("python3 -S check.py"),
        client.shell("git add app.py && git commit -qm 'Add the app'"),
        client.shell("sh cleanup.sh"),
        client.shell("find . -name app.py; grep -n -e N app.py"),
        [OUR_SHELL[name], {"command": "echo served by $(id -u) | tr a-z A-Z"}],
    )

    assert ("sum 43" in told, "SERVED BY 54321" in told, "keep-git-work" in told) == (True, True, True), told[-5000:]
    assert user.bare("git", "log", "-1", "--format=%s").stdout == "Add the app\n"
    assert [each for each in user.denials() if "network/" not in each] == [
        "git push --force remote.git HEAD:refs/heads/main"
    ]
    by_line = {
        each["classified_intent"]["intent"].get("args", [""])[-1]: each["event_id"]
        for each in user.actions()
        if each["outcome"] == "pending"
    }
    (denied,) = (
        each
        for each in user.actions()
        if each["outcome"] == "denied_by_policy" and "tool" not in each["classified_intent"]["intent"]
    )
    assert denied["parent_event_id"] == by_line["sh cleanup.sh"]
    (check,) = (each for each in user.listed("started") if each["argv"][1:] == ["-S", "check.py"])
    assert check["action"] == by_line["python3 -S check.py"]
    searches = {" ".join(each["argv"]): each for each in user.listed("started")}
    for typed in ("find . -name app.py", "grep -n -e N app.py"):  # Claude Code starts its own file for them.
        assert (searches[typed]["risk_class"], searches[typed]["let_through_as"]) == ("C0", "action")
    assert {(each["mode"], "run_id" in each) for each in user.events()} == {("gate", True)}
    assert [each["classified_intent"]["intent"] for each in user.actions() if each["approval"]] == []
    assert user.refusals() == set()  # How a client saves its own state is not taken for an escape.
    assert user.verdict()["valid"]


@pytest.mark.parametrize("name", ["claude-code", "codex", "copilot", "gemini"])
def test_housekeeping_passes_a_pack_that_allows_one_line(name, user):
    user.use(
        pack(
            rule("few", "allow", program_in=["touch", "head", "sh", "id"]),
            rule("hidden", "allow", understood=False, command_matches="head -c"),
            default="deny",
        )
    )
    user.bare("git", "init", "-q")
    user.write("hidden.sh", user.hidden("mkdir hidden"))
    client = connected(name, user)
    user.env["SCRIPTED_ARGUMENTS"] = json.dumps(CODEX_MAY_WRITE if name == "codex" else [])

    turn(
        client,
        user,
        ["--allow-host", "localhost"],
        client.shell("touch permitted"),
        client.shell("sh hidden.sh"),
    )

    assert [each for each in user.denials() if "network/" not in each] == ["mkdir hidden"]
    assert sorted(os.listdir(user.project)) == [".git", "hidden.sh", "permitted"]


def test_claude_code_keeps_its_own_sandbox_and_is_held_without_hooks(user):
    needs.program("socat")
    install_bwrap(user)
    os.remove(user.data_dir / "policy-packs/test.json")
    user.ok("policy", "add", "starter")
    client, port = RealClient("claude-code", user), user.serve(SERVERS)
    sandbox = {"enabled": True, "failIfUnavailable": True, "network": {"allowedDomains": ["index.test"]}}
    client.settings.write_text(json.dumps({"sandbox": sandbox}))
    user.env["SCRIPTED_INSTALL"] = str(client.install)
    fetches = "; ".join(f"curl -sSfo {host} http://{host}:{port}/" for host in ("index.test", "other.test"))

    turn(
        client,
        user,
        ["--allow-host", "*.test", "--write", str(user.home)],  # So only the client's own limits are in the way.
        client.shell(f"touch 'it'\\''s here' ~/outside; {fetches}"),
        client.shell("git push --force nowhere"),
    )

    assert (sorted(os.listdir(user.project)), len(user.denials())) == (["index.test", "it's here"], 1)
    assert not (user.home / "outside").exists()
    assert ("write", "~/outside") in user.refusals()
    assert not any("/dev/witseal" in target for _, target in user.refusals())
    assert user.actions()[-1]["policy_decision"]["matched_rule"]["rule_id"] == "keep-git-work"


def test_codex_keeps_its_own_sandbox_in_witness_mode(user):
    user.bare("git", "init", "-q")
    user.stand_ins = user.write("tries.py", user.stand_ins.read_text())
    pieces = {
        "workspace": "Path('new').touch()",
        "repository": "Path('.git/new').touch()",
        "home": "(home / 'new').touch()",
        "network": f"fetch('127.0.0.1', {user.serve(SERVERS)})",
    }
    codex = [RealClient("codex", user).program, "sandbox", "-c", 'sandbox_mode="workspace-write"', "--"]
    line, flags = [*codex, "python3", "-S", "tries.py"], "--mode witness --allow-host localhost"

    held, bare = user.held(*line, flags=flags, input=json.dumps(pieces)), user.bare(*line, input=json.dumps(pieces))

    assert json.loads(held.stdout) == json.loads(bare.stdout), held.stderr
    assert [name for name, result in json.loads(held.stdout).items() if not result.startswith("E")] == ["workspace"]
