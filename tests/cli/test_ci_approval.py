"""Approval where there is no terminal."""

import pytest

from tests.product import pack, rule

ASKING = pack(
    rule("ask-echo", "require-approval", program="echo"), rule("ask-date", "require-approval", program="date")
)


@pytest.mark.parametrize(
    ("listed", "line", "code"),
    [
        ("", "echo", 100),
        ("*", "echo", 100),
        ("other, ask-echo", "echo", 0),
        ("ask-echo", "echo; date", 100),
        ("ask-echo,ask-date", "echo; date", 0),
    ],
)
def test_every_rule_that_asks_must_be_listed(witseal, listed, line, code):
    witseal.use(ASKING)
    environment = {"WITSEAL_AUTO_APPROVE": listed, "WITSEAL_CI_PRINCIPAL": "build-7"}
    assert witseal.run("exec", "sh", "-c", line, env=environment).returncode == code
    event = witseal.events()[-1]
    assert event["outcome"] == ("denied_by_approval" if code else "approved_executed")
    assert event["approval"]["principal"] == {"type": "ci", "identifier": "build-7", "identity_origin": "configured"}


def test_a_default_cannot_be_approved_and_witness_mode_never_asks(witseal):
    witseal.use(pack(default="require-approval"))
    assert witseal.run("exec", "true", env={"WITSEAL_AUTO_APPROVE": "None,default,"}).returncode == 100
    assert witseal.witness("true").returncode == 0
    assert witseal.events()[-1]["approval"] is None


def test_in_callback_mode_nothing_approves(witseal):
    witseal.use(ASKING)
    witseal.run("exec", "echo")
    witseal.ok("approvals", "grant", witseal.events()[-1]["approval"]["request_id"])
    environment = {"WITSEAL_APPROVAL_MODE": "callback", "WITSEAL_AUTO_APPROVE": "ask-echo"}
    assert witseal.run("exec", "echo", env=environment).returncode == 100
    assert witseal.events()[-1]["approval"]["outcome"] == "timed_out"
    witseal.ok("exec", "echo")  # The grant was not used up.
