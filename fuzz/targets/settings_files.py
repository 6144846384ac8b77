"""config.toml and a workspace's policy are read, or their mistakes are named.

A policy that comes with a clone, and that nobody has trusted, never makes a decision more lenient.
"""

import tomllib
from contextlib import suppress

import tomlkit

from fuzz.choices import words_in
from fuzz.damage import damaged_bytes, damaged_value, encoded
from fuzz.judging import classified, packs
from tests.product import pack, rule
from witseal.errors import PolicyError
from witseal.evidence.canonical import canonical
from witseal.policy.engine import decide
from witseal.policy.pack_changes import changes
from witseal.policy.workspace_packs import with_standing
from witseal.settings.config import read_config
from witseal.store import workspace_file

_CONFIG = """mode = "gate"
approval_timeout = "2m"
retention = "90d"
mask_secrets = true
snapshots = {enabled = true, max_age = "30d", max_megabytes = 20}
tools = {trusted_keys = [], breaker_seconds = 1.5}
digest = {slack = "https://example.com/a"}
otlp = {endpoint = "https://example.com:4318", headers = {A = "b"}}
[[alerts]]
name = "blocked"
webhook = "https://example.com/b"
outcome = ["denied"]
risk = "C3+"
workspace = "shop"
count = 5
window = "10m"
"""
_POLICY = {
    **pack(
        rule("publish", "deny", program="npm", args_prefix=["publish"]),
        rule("push", "allow", any_of=[{"command_matches": r"^git\s+(push|tag){1,2}\b"}, {"not": {"program": "ls"}}]),
        rule("files", "require-approval", path_matches=r"(?<!test)/[a-z]+\.env$"),
    ),
    "memory_rules": [{"id": "tested", "kind": "prerequisite", "target": "make deploy", "requires": ["make test"]}],
}
_LINES = ("git push --force", "npm publish", "cat .env", "curl example.com", "ls")
_STRICTNESS = ("allow", "require-approval", "deny")


class Target:
    seeds = ()

    def __init__(self, folder):
        self._words = words_in("settings/config.py", "settings/outlets.py", "policy/schema.py", "durations.py")
        self._pack, self._actions = workspace_file.parse(encoded(_POLICY), "policy"), list(map(classified, _LINES))
        assert not read_config(_CONFIG.encode()).mistakes

    def check(self, choices):
        (self._check_config if choices.one_in(2) else self._check_policy)(choices)

    def _check_config(self, choices):
        raw = damaged_bytes(choices, _CONFIG.encode())
        if not choices.one_in(3):
            with suppress(ValueError, TypeError):  # TOML has no null.
                raw = tomlkit.dumps(damaged_value(choices, tomllib.loads(_CONFIG), self._words)).encode()
        config, mistakes, in_doubt = read_config(raw)
        assert mistakes or not in_doubt, raw
        assert config.snapshots.max_age_seconds > 0, raw
        assert config.retention == "keep" or config.retention_length > 0, raw

    def _check_policy(self, choices):
        raw = encoded(damaged_value(choices, _POLICY, self._words))
        try:
            read = workspace_file.parse(damaged_bytes(choices, raw) if choices.one_in(4) else raw, "policy")
        except PolicyError:
            return
        changes(self._pack, read)
        for action in self._actions:
            alone = decide(packs(), action, "agent")
            joined = decide([*packs(), with_standing(read, "untrusted")], action, "agent")
            assert _STRICTNESS.index(joined.outcome) >= _STRICTNESS.index(alone.outcome), raw
            canonical(joined.as_json())
