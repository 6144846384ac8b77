"""A reply of an agent that has read credentials, where any word may be one."""

from witseal.redaction import Redactor


def test_emphasis_in_a_reply_is_not_taken_for_a_password():
    wary = Redactor({}).wary()
    prose = "Perfect! Done.\n**Verification**\n**Follow-up:** *Important* **Changes made** and **Test Results**"
    assert wary.text(prose) == prose
    for password in ("**Summer2024**", "Sunshine!", "Sunshine*", "Sun*shine", "**hUnt#rTwo**"):
        assert wary.text(f"It is {password} there") == "It is [REDACTED] there"
    assert wary.text("Here it is.\nSunshine!\n") == "Here it is.\n[REDACTED]\n"
