"""`doctor` fails where a client would skip our hooks, and only there."""

import json
import shutil

import pytest

from tests.clients.connections import connect, connect_as_release_0_1_0, findings, put, write

OFF = "disableAllHooks"
# A client, a file under the home, a setting and its value. `doctor` runs in project/sub.
SWITCHES = [
    ("claude-code", ".claude/settings.json", OFF, True),
    ("claude-code", "project/.claude/settings.json", OFF, True),
    ("claude-code", "project/.claude/settings.local.json", OFF, True),
    ("claude-code", "project/sub/.claude/settings.json", OFF, True),
    ("claude-code", "project/sub/.claude/settings.local.json", OFF, True),
    ("claude-code", ".claude/settings.json", "env.CLAUDE_CODE_SAFE_MODE", "true"),
    ("claude-code", ".claude.json", "env.CLAUDE_CODE_SIMPLE", "1"),
    ("codex", ".codex/config.toml", "features.hooks", False),
    ("codex", ".codex/config.toml", "features.codex_hooks", False),
    ("codex", "project/.codex/config.toml", "features.hooks", False),
    ("codex", "project/sub/.codex/config.toml", "features.hooks", False),
    ("copilot", "project/.github/copilot/settings.json", OFF, True),
    ("copilot", "project/.github/copilot/settings.local.json", OFF, True),
    ("copilot", "project/.claude/settings.json", OFF, True),
    ("copilot", "project/.claude/settings.local.json", OFF, True),
    ("copilot", ".copilot/hooks/witseal.json", OFF, True),
    ("gemini", ".gemini/settings.json", "hooksConfig.enabled", False),
    ("gemini", ".gemini/settings.json", "security.allowedExtensions", ["example"]),
    ("gemini", "project/.gemini/settings.json", "hooksConfig.enabled", False),
    ("gemini", "project/sub/.gemini/settings.json", "hooksConfig.disabled", ["other", "witseal"]),
]
WITHOUT_EFFECT = [
    ("claude-code", "project/.claude/settings.json", OFF, False),
    ("claude-code", ".claude/settings.json", "allowManagedHooksOnly", True),
    ("claude-code", "project/.claude/settings.json", "env.CLAUDE_CODE_SIMPLE", "1"),
    ("claude-code", ".claude/settings.json", "env.CLAUDE_CODE_SIMPLE", "0"),
    ("codex", ".codex/config.toml", "allow_managed_hooks_only", True),
    ("copilot", ".copilot/settings.json", OFF, True),
    ("copilot", "project/.github/hooks/other.json", OFF, True),
    ("gemini", "project/.gemini/settings.json", "hooksConfig.disabled", ["other"]),
]


@pytest.fixture(autouse=True)
def sub(witseal, monkeypatch):
    monkeypatch.setenv("PATH", str(witseal.home / "nowhere"))
    (witseal.project / ".git").mkdir()
    (witseal.project / "sub").mkdir()
    return witseal.project / "sub"


@pytest.mark.parametrize(("name", "file", "setting", "value"), SWITCHES)
def test_a_switch_is_named_with_its_file(home, sub, name, file, setting, value):
    connect(name)
    assert findings(name, sub, "fail") == []
    path = put(home / file, setting, value)
    (failure,) = findings(name, sub, "fail")
    assert (setting in failure.detail, str(path) in failure.fix) == (True, True)


@pytest.mark.parametrize(("name", "file", "setting", "value"), WITHOUT_EFFECT)
def test_a_setting_that_the_client_ignores_is_no_failure(home, sub, name, file, setting, value):
    connect(name)
    put(home / file, setting, value)
    assert findings(name, sub, "fail") == []


@pytest.mark.parametrize(("name", "folder"), [("claude-code", ".claude"), ("copilot", ".github/copilot")])
def test_a_local_file_overrides_the_repositorys(witseal, sub, name, folder):
    connect(name)
    put(witseal.project / folder / "settings.json", OFF, True)
    put(witseal.project / folder / "settings.local.json", OFF, False)
    assert findings(name, sub, "fail") == []


def test_a_variable_and_a_shell_prefix_are_named(witseal, sub, monkeypatch):
    connect("claude-code")
    put(witseal.project / ".claude/settings.json", "env.CLAUDE_CODE_SHELL_PREFIX", "./wrapper")
    monkeypatch.setenv("CLAUDE_CODE_SIMPLE", "1")
    assert [each.fix for each in findings("claude-code", sub, "fail")] == ["unset CLAUDE_CODE_SIMPLE"]
    assert any("./wrapper" in each.detail for each in findings("claude-code", sub, "warn"))


def test_a_hook_that_was_switched_off_in_codex_fails(home, sub):
    connect("codex")
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[hooks.state."{home}/.codex/hooks.json:pre_tool_use:0:0"]\nenabled = false\n')
    assert [each.detail for each in findings("codex", sub, "fail")] == ["you have switched them off for PreToolUse"]


@pytest.mark.parametrize(
    ("name", "lack"), [("claude-code", "no hook is set up for PreSkillShellCommand"), ("gemini", "extension")]
)
def test_a_connection_of_0_1_0_fails_until_connect_is_run_again(sub, name, lack):
    connect_as_release_0_1_0(name, mode="gate")
    (failure,) = findings(name, sub, "fail")
    assert (lack in failure.detail, failure.fix) == (True, f"witseal connect {name}")
    assert connect(name).mode == "gate"
    assert [each.check for status in ("fail", "warn") for each in findings(name, sub, status)] == []


@pytest.mark.parametrize(
    "harm",
    [
        shutil.rmtree,
        lambda folder: (folder / "gemini-extension.json").unlink(),
        lambda folder: write(folder / "hooks/hooks.json", {"hooks": {}}),
        lambda folder: put(folder / "hooks/hooks.json", "hooks.BeforeTool", []),
    ],
)
def test_a_damaged_extension_fails_and_connect_mends_it(home, sub, harm):
    connect("gemini")
    harm(home / ".gemini/extensions/witseal")
    assert [each.fix for each in findings("gemini", sub, "fail")] == ["witseal connect gemini"]
    connect("gemini")
    assert findings("gemini", sub, "fail") == []


@pytest.mark.parametrize(
    ("rules", "is_disabled"),
    [
        (["!HOME/*"], True),
        (["!HOME/project/*"], True),
        (["!HOME/project/sub/"], True),
        (["!HOME/project/*", "HOME/*"], False),
        (["!HOME/proj/*"], False),
    ],
)
def test_a_disabled_extension_fails(home, sub, rules, is_disabled):
    connect("gemini")
    overrides = [rule.replace("HOME", str(home)) for rule in rules]
    write(home / ".gemini/extensions/extension-enablement.json", {"witseal": {"overrides": overrides}})
    assert ["extensions enable witseal" in each.fix for each in findings("gemini", sub, "fail")] == [True] * is_disabled


@pytest.mark.parametrize(
    ("name", "file", "content", "status"),
    [
        ("gemini", ".gemini/trustedFolders.json", '{"HOME": "TRUST_FOLDER", "HOME/project": "DO_NOT_TRUST"}', "fail"),
        ("gemini", ".gemini/trustedFolders.json", '{"HOME/other": "TRUST_PARENT"}', None),
        ("gemini", ".gemini/trustedFolders.json", "{}", "warn"),
        ("codex", ".codex/config.toml", 'projects."HOME/project".trust_level = "untrusted"', "fail"),
        ("codex", ".codex/config.toml", 'projects."HOME/project".trust_level = "trusted"', None),
        ("copilot", ".copilot/config.json", '{"trustedFolders": ["HOME"]}', None),
        ("copilot", ".copilot/config.json", '{"trustedFolders": ["HOME/other"]}', "warn"),
    ],
)
def test_a_projects_hooks_need_its_folder_trusted(witseal, home, sub, name, file, content, status):
    connect(name, witseal.project)
    write(home / file, content.replace("HOME", str(home)))
    found = [each for level in ("fail", "warn") for each in findings(name, sub, level)]
    assert [each.status for each in found if "trusted the folder" in each.detail] == ([status] if status else [])


@pytest.mark.parametrize(("owner", "file"), [("claude-code", ".claude/settings.json"), ("copilot", ".copilot/hooks")])
def test_vs_code_is_not_said_to_go_unrecorded_once_it_reads_our_hooks(witseal, home, owner, file):
    assert any("not those to the tools of VS Code" in note for note in connect("vscode", hooks=False).notes)
    assert any("also run in VS Code" in note for note in connect(owner).notes)
    notes = " ".join(connect("vscode", hooks=False).notes)
    assert ("not those" in notes, f"also reads {home / file}" in notes) == (False, True)
    details = [json.loads(line)["detail"] for line in witseal.ok("doctor", "vscode", "--json").splitlines()]
    assert any(f"also reads {home / file}" in detail for detail in details)
