"""What a release stored opens, whole, in every later one."""

import json
import shutil
from hashlib import sha256

import pytest

from tests.in_process import InProcess
from tests.releases.agent_work import PRICES, SHOP_POLICY
from tests.releases.sample import FOLDER, SERVER, answer, call_tools, notary
from witseal import __version__
from witseal.evidence.typed.parsing import parse_event
from witseal.store import workspace_trust
from witseal.store.layout import DataDir
from witseal.store.packs import read_pack
from witseal.store.shipped_packs import EARLIER_CONTENTS
from witseal.store.sign_ins import SIGNED_IN, all_sign_ins
from witseal.workspace.change_lists import content_of, load_changes
from witseal.workspace.content_store import ContentStore

RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/answers.json"))
with_agent_work = pytest.mark.parametrize("release", [each for each in RELEASES if each != "0.1.0"])
# Sentences of ours, which may be put better. What an agent or a person wrote is not among them.
WORDING = {"proved", "not_proved", "notes", "reason", "classification_reasons", "description"}
# What a release answered wrongly, with the right value. 0.1.0 took a successful command of Claude Code for unknown.
CORRECTED = {
    "0.1.0": {
        **{f"stats/0/by/{row}/failure_rate": 0 for row in ("program/8", "tool/3", "agent/2")},
        "stats/0/by/rule/0/failure_rate": 1 / 12,
        "stats/0/counts/ok": 13,
        "stats/0/counts/ok_rate": 13 / 18,
        "stats/0/counts/unknown": 0,
        "stats/0/counts/unknown_rate": 0,
    }
}


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


def recorded(release):
    return json.loads((FOLDER / release / "answers.json").read_text())


@pytest.fixture
def files(home, release):
    return shutil.copytree(FOLDER / release / "files", home / "files")


@pytest.fixture
def witseal(home, capsysbinary, release):
    product = InProcess(home, capsysbinary, also=("api", "diff", "key", "replay", "rules"))
    shutil.copytree(FOLDER / release / "data", product.data_dir)
    for path in (product.data_dir, *product.data_dir.rglob("*")):  # git keeps no modes.
        path.chmod(0o700 if path.is_dir() else 0o600)
    shutil.copy(SERVER, home)
    return product


def losses(then, now, where, corrected):
    """Where a later answer lacks what the release said. It may say more."""
    if isinstance(then, dict) and isinstance(now, dict):
        yield from (f"{where}/{key} is gone" for key in then.keys() - now.keys())
        for key in (then.keys() & now.keys()) - WORDING:
            yield from losses(then[key], now[key], f"{where}/{key}", corrected)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{where}/{index}", corrected)
    elif corrected.get(where, then) != now:
        yield f"{where} was {then!r} and is {now!r}"


def test_this_version_has_a_sample_too():
    assert __version__ in RELEASES, "README.md beside this file says how to write one"


@pytest.mark.parametrize("deleted", [(), ("index", "cache", "memory", "imports")])
def test_every_question_has_its_old_answer(witseal, files, release, deleted):
    for folder in deleted:
        shutil.rmtree(witseal.data_dir / folder, ignore_errors=True)  # Not every release has each.
    for question, then in recorded(release)["answers"].items():
        assert list(losses(then, answer(witseal, files, question), question, CORRECTED.get(release, {}))) == []


def test_an_export_made_today_holds_all_that_the_old_one_did(witseal, files):
    then = json.loads((files / "export.json").read_text())
    now = json.loads(witseal.ok("evidence", "export", "--end", str(then["events"][-1]["sequence"])))
    for member in ("events", "receipts", "policy_packs", "blobs"):
        assert then[member]
        assert now[member] == then[member]


def test_an_old_export_is_still_checked(witseal, files):
    export = files / "export.json"
    export.write_bytes(export.read_bytes().replace(b"12 passed", b"14 passed"))
    assert witseal.verdict(export)["verdict"] == "INVALID"


def test_the_chain_goes_on_under_its_packs_rules_and_key(witseal, files):
    before = witseal.chain.read_bytes()
    assert [witseal.run("exec", "--", program).returncode for program in ("true", "uname", "nproc")] == [0, 100, 100]
    witseal.ok("checkpoint")
    assert witseal.chain.read_bytes().startswith(before)
    assert witseal.outcomes()[before.count(b"\n") :] == ["pending", "allowed_executed", *["denied_by_policy"] * 2]
    verdict = witseal.verdict("--public-key", files / "first-key.txt", "--checkpoint", files / "checkpoint.txt")
    assert (verdict["verdict"], verdict["unsigned_events"]) == ("VALID", 0)


def test_its_pins_and_kills_still_govern_a_proxy(witseal):
    approved, killed = call_tools(witseal, "gate", "get_note", "send_note")
    assert approved["content"][0]["text"] == "done"
    assert "killed the tool" in killed["content"][0]["text"]


def test_its_api_rolls_back_and_its_bundle_installs(witseal, files):
    witseal.ok("api", "install", files / "shop.witseal-api.json", "--public-key", files / "last-key.txt", "--name", "b")
    witseal.ok("api", "rollback", "shop@1")
    assert [len(answer(witseal, files, f"api list {name}")) for name in ("shop", "b")] == [1, 2]


def test_its_notary_remembers_what_it_cosigned(witseal, files):
    with notary(witseal, files / "notary") as url:
        asking = ("--notary-url", url, "--notary-key", files / "notary-key.txt")
        assert witseal.verdict(*asking)["verdict"] == "VALID"
        witseal.chain.write_bytes(b"".join(witseal.chain.read_bytes().splitlines(keepends=True)[:2]))
        for folder in ("heads", "checkpoints"):
            shutil.rmtree(witseal.data_dir / folder)
        assert witseal.verdict()["verdict"] == "VALID"
        assert witseal.verdict(*asking)["verdict"] == "INVALID"


def test_its_connection_can_be_undone(witseal, files, release):
    def state(home):
        return witseal.data_dir / "connections" / f"{sha256(f'{home}/.claude/settings.json'.encode()).hexdigest()}.json"

    state(recorded(release)["home"]).rename(state(witseal.home.resolve()))
    (witseal.home / ".claude").mkdir()
    settings = shutil.copy(files / "claude-settings.json", witseal.home / ".claude/settings.json")
    witseal.ok("disconnect", "claude-code")
    assert settings.read_text() == '{"model": "sample"}\n'


@pytest.mark.parametrize("release", ["0.1.0"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_a_pack_that_was_added_in_a_wide_encoding_still_decides(witseal, encoding):
    team = witseal.data_dir / "policy-packs/team.json"
    team.write_bytes(team.read_text().encode(encoding))
    assert b"rule no-uname of team" in witseal.run("policy", "check", "--", "uname").stdout


def test_its_starter_pack_is_known_to_be_unedited(release):
    assert read_pack(str(FOLDER / release / "data/policy-packs/starter.json")).content_hash in EARLIER_CONTENTS


@with_agent_work
def test_its_snapshots_give_a_file_back(witseal):
    edit = [line for line in witseal.chain.read_bytes().splitlines() if b"s/20/25/" in line][-1]
    with ContentStore(DataDir()) as store:
        (change,) = load_changes(store, parse_event(edit)).changes
        assert content_of(store, change.before, {}) == PRICES


@with_agent_work
def test_its_standing_grant_still_approves(witseal):
    assert witseal.ok("exec", "--", "seq", "1") == "1\n"
    assert witseal.events()[-1]["approval"]["grant_ids"]


@with_agent_work
def test_its_trusted_policy_and_its_sign_in_are_kept(witseal, release):
    assert workspace_trust.trusted_for(DataDir(), recorded(release)["home"] + "/shop").document == SHOP_POLICY
    assert [(each.name, each.sign_in.state(0)) for each in all_sign_ins(DataDir())] == [("mail", SIGNED_IN)]
