"""The properties in fuzz/targets, each on seeded cases. `make fuzz` searches further."""

import pytest

from fuzz import targets
from fuzz.choices import Choices, seeded_cases

CASES = {
    "client_configs": 2000,
    "event_streams": 4000,
    "evidence_files": 1000,
    "evidence_readers": 40,
    "hook_payloads": 300,
    "proxy_lines": 250,
    "recorder_requests": 150,
    "redaction": 1000,
    "resident_requests": 3000,
    "run_calls": 1500,
    "run_network": 3000,
    "settings_files": 500,
    "shell_nesting": 1500,
    "shell_text": 1500,
    "signed_notes": 4000,
    "task_files": 800,
    "transcripts": 30,
    "trust_files": 500,
}
TIMED = {"growth"}


@pytest.mark.parametrize("name", sorted(set(targets.NAMES) - TIMED))
def test_properties_hold(name, home):
    target = targets.load(name, home)
    for case in seeded_cases(target.seeds, CASES[name]):
        target.check(Choices(case))
