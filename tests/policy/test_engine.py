from itertools import permutations, product

import pytest

from tests.policy.deciding import deciding_rule, decision, outcome
from tests.product import pack, rule

LEAST_STRICT_FIRST = ["allow", "require-approval", "deny"]
ONLY_STATUS = pack(
    rule("status", "allow", command_matches="^git status"), rule("rest", "deny", command_matches=".*"), default="deny"
)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sh -c 'LC_ALL=C git status 2>/dev/null'", "allow"),
        ("env LANG=C timeout 5 nice git status 2>&1", "allow"),
        ("git status && rm x", "deny"),
        ("sudo git status", "deny"),
        ("git status > ~/.bashrc", "deny"),
        ("git status $(rm x)", "deny"),
        ("PATH=/tmp git status", "deny"),
        ("LD_PRELOAD=./x.so git status", "deny"),
        ("env PATH=/tmp git status", "deny"),
    ],
)
def test_a_line_is_judged_part_by_part(line, expected):
    assert outcome(line, ONLY_STATUS) == outcome(["bash", "-lc", line], ONLY_STATUS) == expected


@pytest.mark.parametrize("order", list(permutations(LEAST_STRICT_FIRST)))
def test_within_a_pack_the_first_matching_rule_decides(order):
    document = pack(rule("other", "deny", program="cat"), *(rule(each, each, program="ls") for each in order))
    assert outcome("ls", document) == outcome(["sh", "-c", "ls"], document) == order[0]


@pytest.mark.parametrize("pair", list(product(LEAST_STRICT_FIRST, repeat=2)))
def test_the_strictest_wins_across_packs_defaults_and_parts(pair):
    strictest = max(pair, key=LEAST_STRICT_FIRST.index)
    assert outcome("ls", *(pack(rule("r", each, program="ls")) for each in pair)) == strictest
    assert outcome("ls", *(pack(default=each) for each in pair)) == strictest
    assert outcome("ls; pwd", pack(rule("a", pair[0], program="ls"), rule("b", pair[1], program="pwd"))) == strictest


def test_a_matching_rule_in_any_pack_comes_before_every_default():
    packs = pack(default="deny", pack_id="closed"), pack(rule("ls", "allow", program="ls"))
    assert outcome("ls", *packs) == "allow"
    assert decision("ls; pwd", *packs)["reason"] == "no rule matched, and the default of closed is deny"


def test_of_equal_defaults_the_one_that_its_pack_spells_out_is_named():
    silent, stated = pack(pack_id="rules"), pack(default="allow", pack_id="starter")
    silent.pop("default_decision", None)
    for packs in permutations((silent, stated)):
        assert decision("ls", *packs)["reason"] == "no rule matched, and the default of starter is allow"


def test_a_redirect_to_a_real_file_is_a_file_action():
    document = pack(rule("no-writes", "deny", action_type="file_write"))
    assert [outcome(line, document) for line in ("ls > x", "ls 2>> x", "ls >/dev/null 2>&1")] == [
        "deny",
        "deny",
        "allow",
    ]
    assert outcome("cd /etc && echo > hosts", pack(rule("etc", "deny", path_matches="^/etc/hosts$"))) == "deny"
    assert outcome("wc < .env", pack(rule("env", "deny", action_type="file_read"))) == "deny"


@pytest.mark.parametrize("verdict", ["deny", "require-approval"])
@pytest.mark.parametrize(
    ("pattern", "action"),
    [
        ("^echo .*\\| *wc", "echo a | wc"),
        ("^echo .*\\| *wc", ["sh", "-c", "echo a | wc"]),
        ("^timeout ", ["timeout", "5", "ls"]),
        ("^bash -c", ["bash", "-c", "ls"]),
    ],
)
def test_a_rule_that_restricts_is_also_tried_on_the_line_and_on_the_argv(verdict, pattern, action):
    found = decision(action, pack(rule("parts", "allow"), rule("whole", verdict, command_matches=pattern)))
    assert (found["outcome"], found["matched_rule"]["rule_id"], found["part"]) == (verdict, "whole", None)


def test_other_rules_are_not_tried_on_the_whole():
    piped = {"command_matches": "\\|"}
    assert outcome("ls | wc", pack(rule("r", "allow", **piped), default="deny")) == "deny"
    assert outcome("ls | wc", pack(rule("r", "deny", all_of=[{"not": {"program": "x"}}], **piped))) == "allow"
    # It matched a part, where an earlier rule came first.
    assert outcome("env ls", pack(rule("a", "allow", program="ls"), rule("b", "deny", command_matches="ls"))) == "allow"


def test_a_line_that_a_client_reports_is_not_taken_for_a_use_of_sh():
    assert outcome("ls", pack(rule("no-shells", "deny", program="sh"))) == "allow"


def test_the_decision_names_the_part_the_rule_and_every_pack():
    denying = {**rule("no-rm", "deny", program="rm"), "suggestion": "use trash"}
    found = decision("pwd; ls; rm x", pack(default="deny", pack_id="closed"), pack(denying, pack_id="team"))
    assert found["matched_rule"] == {"pack_id": "team", "pack_version": "1.0.0", "rule_id": "no-rm"}
    assert (found["part"], found["reason"], found["suggestion"]) == (2, "because of no-rm", "use trash")
    assert [each["pack_id"] for each in found["active_pack_hashes"]] == ["closed", "team"]


def test_every_rule_that_asks_is_named():
    asking = (rule(name, "require-approval", program=name) for name in ("ls", "pwd"))
    assert decision("ls; pwd; id; ls -l", pack(*asking, default="require-approval"))["asking_rules"] == [
        "ls",
        "pwd",
        None,
    ]


def test_a_rule_sees_the_argv_with_no_trailing_space():
    assert deciding_rule(["true"], pack(rule("exact", "deny", command_matches="^true$"))) == "exact"


@pytest.mark.parametrize("action", [["sh", "-c", "sudo ls"], ["bash", "-c", "cd x && sudo ls"], "echo $(sudo ls)"])
def test_an_anchored_rule_sees_through_a_shell(action):
    assert outcome(action, pack(rule("no-sudo", "deny", command_matches="^sudo"))) == "deny"
