"""Every program that starts in a run is seen, and in gate mode judged first."""

import json
import os
import re
import shutil

from tests.product import COMMAND, pack, rule, wait_until


def test_a_push_deep_in_a_build_is_denied_under_any_name(user):
    user.use(pack(rule("no-force", "deny", program="git", command_matches="push --force")))
    user.bare(
        "sh",
        "-c",
        "git init -q --bare remote.git; git init -q; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty",
    )
    user.write("cleanup.sh", user.hidden("git push --force remote.git HEAD:refs/heads/main"))
    user.write("Makefile", "all:\n\t@mkdir -p deep; sh cleanup.sh\n")
    push = "'push', '--force', 'remote.git', 'HEAD:refs/heads/main'"
    pushes = {
        "make": "shell('make')",
        "false name": f"subprocess.call(['ls', {push}], executable='/usr/bin/git') == 0",
        "link": f"os.symlink('/usr/bin/git', name := f'./g{{os.getpid()}}'); subprocess.call([name, {push}]) == 0",
    }
    by_descriptor = {"descriptor": f"os.execve(os.open('/usr/bin/git', 0), ['x', {push}], {{}})"}

    assert user.tries(pushes | by_descriptor, "") == {
        "make": "exit 2",
        "false name": "EPERM",
        "link": "EPERM",
        "descriptor": "EPERM",
    }

    assert "denied by rule no-force" in user.said
    assert not (user.project / "remote.git/refs/heads/main").exists()
    assert len(user.denials()) == 4
    started = {" ".join(each["argv"]): each for each in user.listed("started")}
    recipe, script = started["/bin/sh -c mkdir -p deep; sh cleanup.sh"], started["sh cleanup.sh"]
    assert (recipe["parent_pid"], script["parent_pid"]) == (started["make"]["pid"], recipe["pid"])
    assert (script["cwd"], script["action"]) == (str(user.project), user.actions()[0]["event_id"])
    assert user.verdict()["valid"]
    assert user.tries(pushes) == {"make": "", "false name": True, "link": True}
    assert (user.project / "remote.git/refs/heads/main").exists()


def test_witness_mode_lets_it_start_once_it_is_on_disk(user):
    user.use(pack(rule("no", "deny", command_matches="^head -1")))
    run = user.spawn([*COMMAND, "run", "--mode", "witness", "--", "sh", "-c", user.hidden("head -1")], stdin=-1)
    run.stdin.write(b"it runs\n")
    run.stdin.flush()

    assert run.stdout.readline() == b"it runs\n"

    (risky,) = (each for each in user.listed("started") if each["argv"] == ["head", "-1"])
    assert (risky["decision"], risky["rule_id"]) == ("deny", "no")
    assert run.wait() == 0
    batch = next(each for each in user.events() if each["kind"] == "starts" and each["starts"]["would_block"])
    assert re.search(r"head -1 .*deny by no", user.ok("receipt", "show", batch["receipt_id"]))


def test_many_starts_make_few_events_and_hide_secrets(user):
    token = "ghp_" + "a1B2" * 9
    user.held("sh", input=f"for n in $(seq 300); do /bin/true; done; /bin/echo {token}")

    assert sum(each["times"] for each in user.listed("started") if each["argv"] == ["/bin/true"]) == 300
    assert len(user.events()) < 12
    assert ["/bin/echo", "[REDACTED]"] in [each["argv"] for each in user.listed("started")]
    assert token not in json.dumps(user.listed("started"))


def test_what_a_person_granted_starts_once_and_is_not_asked_about_again(user):
    user.use(pack(rule("ask", "require-approval", program="mkdir")))
    run = user.spawn([*COMMAND, "run", "--", "sh"], stdin=-1, text=True)

    def type_in(line):
        print(f"{line}; echo $?", file=run.stdin, flush=True)
        return run.stdout.readline().strip()

    def grant_latest():
        user.ok("approvals", "grant", user.actions()[-1]["approval"]["request_id"])

    line = "witseal exec -- sh -c 'for n in 1 2; do env mkdir loop$n; done; mkdir -p a; " + user.hidden("mkdir b") + "'"
    assert type_in(line) == "100"
    grant_latest()
    assert type_in(line) == "126"
    assert sorted(name for name in os.listdir(user.project) if name[0] != ".") == ["a", "loop1", "loop2"]
    assert user.denials()[1:] == ["mkdir b"]

    assert type_in("mkdir direct") == "126"
    grant_latest()
    assert (type_in("mkdir direct"), type_in("rmdir direct; mkdir direct")) == ("0", "126")
    run.stdin.close()
    wait_until(lambda: run.poll() is not None)
    assert user.verdict()["valid"]


def test_everyday_work_passes_the_starter_pack(user):
    os.remove(user.data_dir / "policy-packs/test.json")
    user.ok("policy", "add", "starter")
    user.write("~/.gitconfig", "[user]\nname = a\nemail = a@b\n")
    user.write("main.c", "int main(void) { return 0; }\n")
    user.write(
        "Makefile", "all:\n\tcc -c main.c\n\tcc -o main main.o\n\techo x > probe; rm -f probe main.o\n\t./main\n"
    )
    work = "set -e; git init -q; git add .; git commit -qm one; make; echo >> main.c; git stash -q; git stash pop -q"

    done = user.held("sh", input=work)

    assert (done.returncode, user.denials()) == (0, []), done.stderr
    assert {"cc1", "as", "ld"} <= {os.path.basename(each["argv"][0]) for each in user.listed("started")}


def test_a_program_built_into_the_client_is_judged_as_what_it_stands_for(user):
    user.use(pack(rule("no", "deny", command_matches="^find dfs -name")))
    for name in ("claude", "other"):  # Each is a shell, which fails on these options without doing anything.
        shutil.copy("/bin/bash", user.project / name)
    line = "(exec -a bfs ./{} -S dfs -regextype findutils-default dfs -name " + "x" * 100 + ")\n"

    done = user.held("./claude", input=f"bash <<'END'\n{line.format('claude')}{line.format('other')}END")

    assert user.denials() == ["find dfs -name " + "x" * 100]
    assert re.search(r"the run blocked find dfs -name x+…\n.*events list --outcome denied", done.stderr)


def test_a_rate_limit_counts_starts(user):
    limit = {"id": "twice", "kind": "rate", "target": "mkdir", "max_calls": 2}
    user.use({**pack(), "memory_rules": [limit]})
    user.held("sh", input="mkdir a; mkdir b; mkdir c")
    assert sorted(os.listdir(user.project)) == ["a", "b"]
