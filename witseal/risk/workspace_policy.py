"""Commands that change a workspace's `.witseal/policy.json` without their table saying that they write to it."""

from itertools import pairwise, takewhile

from witseal.paths import within
from witseal.risk.calls import Call
from witseal.risk.path_lists import may_match
from witseal.risk.paths import resolved

_NAMES = (".witseal", ".witseal/policy.json")
_GIT_REWRITES = ("git checkout", "git restore", "git rm", "git stash", "git clean", "git sparse-checkout")


def guard_workspace_policy(call: Call) -> None:
    if call.findings.risk < 2 or call.scope.remote:
        return
    if call.program == "find":
        _guard_from_find(call)
    elif not call.findings.understood or call.name.startswith(_GIT_REWRITES):
        for word in (each for each in call.argv[1:] if ".witseal" in each):
            path = word.rpartition("=")[2].removeprefix(":/").rstrip("/*")
            if " " not in path and any(f"/{path}".endswith(f"/{name}") for name in _NAMES):
                call.touch("write", path)


def _guard_from_find(call: Call) -> None:
    """`find . -name '*.json' -delete` reaches it by its name alone."""
    places, words = call.judge.places, call.argv[1:]
    path = f"{places.workspace}/{_NAMES[1]}"
    names = (name for option, name in pairwise(words) if option in ("-name", "-iname"))
    if "-delete" not in words or not any(may_match(name, "policy.json") for name in names):
        return
    starts = [resolved(word, call.cwd, places) for word in takewhile(lambda each: not each.startswith("-"), words)]
    if any(start and within(path, start) for start in starts or [call.cwd]) and places.files.is_file(path):
        call.touch("delete", path)
