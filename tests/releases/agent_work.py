"""The parts of a sample in which an agent works: turns, snapshots, an undo, grants, trust, a run and an import."""

import json
import re
import subprocess

from tests.clients.hooks.agents import Agent
from tests.clients.transcripts.made import Claude
from tests.product import pack, rule

SESSION = "shop-work"
PRICES = b"kettle = 20\n"  # A file as it was before the agent changed it.
SHOP_POLICY = pack(rule("no-logname", "deny", program="logname"), pack_id="shop")


def play_turns(witseal):
    agent = Agent(witseal, SESSION)

    def hook(payload):
        witseal.ok("hook", agent.name, "--mode", "gate", input=json.dumps(payload).encode())

    def shell(line, **more):
        hook(agent.before(call := agent.shell(line), model="sample-model", **more))
        output = subprocess.check_output(line, shell=True, cwd=witseal.project, text=True)
        hook(agent.after(call, output, **more))

    (witseal.project / "prices.py").write_bytes(PRICES)
    (witseal.project / ".env").write_text("API_TOKEN=made-up-77c1e09b52d4\n")
    hook(agent.prompt("Raise the price of the kettle."))
    shell("sed -i s/20/25/ prices.py")
    shell("cat .env", agent_id="helper-1", agent_type="Explore")
    hook(agent.stop(last_assistant_message="I changed only prices.py."))
    hook(agent.prompt("Write it down."))
    shell("echo 'The kettle costs 25.' > changes.txt")
    hook(agent.stop(hook_event_name="Interrupt"))
    witseal.ok("undo", "--session", SESSION, "--turn", "2", "--yes")


def grant_for_good(witseal):
    """Leaves one standing grant, which covers `seq`, and one that was revoked."""

    def grant(scope):
        request = re.search(rb"req_\w+", witseal.run("exec", "--", "seq", "3").stderr)[0].decode()
        made = re.search(r"grant_\w+", witseal.ok("approvals", "grant", request, "--for", scope, "--yes"))[0]
        witseal.ok("exec", "--", "seq", "3")
        return made

    witseal.ok("approvals", "revoke", grant("workspace"))
    grant("always")


def trust_a_workspace(witseal):
    (shop := witseal.home / "shop").mkdir()
    (shop / "policy.json").write_text(json.dumps(SHOP_POLICY))
    witseal.ok("policy", "add", "--workspace", "policy.json", cwd=shop)
    witseal.ok("policy", "trust", "--yes", cwd=shop)
    assert witseal.run("exec", "--", "logname", cwd=shop).returncode == 100


def hold_a_run(witseal):
    (witseal.project / "job.sh").write_text("ls > listing.txt\nname=uname\n$name || true\n")
    assert b"blocked the start of uname" in witseal.run("run", "--", "sh", "job.sh").stderr


def import_history(witseal):
    made = Claude(witseal, "earlier-work").prompt("Fix the limit.").edit("app.py", "limit = 1\n", "1", "2")
    made.shell("pytest", "1 failed", 1).say("All tests pass.").save()
    witseal.ok("import")


PARTS = (play_turns, grant_for_good, trust_a_workspace, hold_a_run, import_history)
