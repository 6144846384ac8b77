"""What `--effects` adds on a repository of 50,000 files, and what `--confine` adds."""

import os

from harness import BARE_PYTHON, WITSEAL, check, finish, make_repository, run, scratch_home, take_turns


def witnessed(*flags: str) -> list[str]:
    return [WITSEAL, "exec", "--quiet", *flags, "--", "sh", "-c", "date +%N >> package1/module1/file_1.py"]


with scratch_home() as home:
    for store in (".ssh/id_bench", ".aws/credentials", ".config/gh/hosts.yml", *(f".rc{n}" for n in range(60))):
        (home / store).parent.mkdir(parents=True, exist_ok=True)
        (home / store).touch()
    run(WITSEAL, "policy", "add", "starter")
    make_repository(50_000)
    os.environ["WITSEAL_SNAPSHOTS"] = "off"  # snapshots.py measures those.

    take_turns(3, witnessed("--effects"))
    status, plain, watched = take_turns(21, ["git", "status"], witnessed(), witnessed("--effects"))
    detail = f"{(watched - plain) * 1e3:.0f} ms against {status * 1e3:.0f} ms"
    check("warm --effects adds, in runs of git status", (watched - plain) / status, 4, detail=detail)

    python, plain, confined = take_turns(101, BARE_PYTHON, witnessed(), witnessed("--confine"))
    detail = f"{(confined - plain) * 1e3:.1f} ms against {python * 1e3:.1f} ms"
    check("--confine adds, in starts of Python", (confined - plain) / python, 1, detail=detail)
finish()
