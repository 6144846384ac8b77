"""The top-level commands. The list in `witseal --help`, "did you mean" and completion import no command's module.

To add a command, write its module in `commands/` and add a row here. A test holds each row to its module.
"""

from keyword import iskeyword
from typing import NamedTuple


class Row(NamedTuple):
    name: str
    summary: str  # The first sentence of the command's own help.
    subcommands: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        """The module whose `app` holds the command."""
        return f"witseal.cli.commands.{self.name.replace('-', '_')}" + ("_" if iskeyword(self.name) else "")


# By the heading that `--help` lists them under, in its order.
AREAS = {
    "Start here": (
        Row("import", "Record past sessions from the transcripts that agent clients keep."),
        Row("connect", "Start recording an agent client, by adding WitSeal's hooks and MCP server to its settings."),
        Row("dashboard", "Serve a local web page of what agents did, and print the link that opens it."),
        Row("sessions", "List sessions, and read one turn by turn.", ("list", "show")),
        Row("why", "Find the actions and prompts behind a file, a line or a commit."),
        Row("undo", "Revert what an action, a turn or a session did to the files, and keep later edits."),
        Row("doctor", "Check the set-up and each client's connection, and say how to fix what fails."),
    ),
    "Set up": (
        Row("demo", "Play three short stories that show what WitSeal does."),
        Row("init", "Write a commented config.toml, or an instruction that has an agent check its replies."),
        Row("disconnect", "Stop recording a client, and take WitSeal out of its settings."),
        Row("recorder", "Show or stop the background process that makes `exec` and hooks fast.", ("status", "stop")),
    ),
    "Run under WitSeal": (
        Row("exec", "Check a command against the policy, record it, and run it."),
        Row("exec-file", "Write stdin to a file atomically, after checking the policy and recording the write."),
        Row("run", "Run an agent in a sandbox that records each program and host."),
    ),
    "Decide what may run": (
        Row(
            "policy",
            "Choose, write and try out the packs of rules that decide what may run.",
            ("add", "list", "remove", "trust", "untrust", "check", "lint", "simulate", "suggest"),
        ),
        Row(
            "rules",
            "Manage rules that depend on earlier actions, such as: tests pass before git push.",
            ("add", "list", "activate", "remove"),
        ),
        Row("approvals", "Answer requests for approval, once or for good.", ("list", "grant", "reject", "revoke")),
    ),
    "Look into what happened": (
        Row("diff", "Show what an action, a turn or a session changed in files, as a unified diff."),
        Row("events", "Search and show recorded events.", ("list", "show")),
        Row("receipt", "Show the receipt of one event, or prove that it is in the chain.", ("show", "prove")),
        Row("claims", "Check what an agent said against what really happened.", ("verify", "list")),
        Row("watch", "Print events as they are recorded, until Ctrl-C or the time given as --until."),
        Row("stats", "Count actions, with failure rates and durations for each program, tool, agent and rule."),
        Row("report", "Verify the evidence, and write one file that says what happened."),
        Row("check", "Fail a CI job if the evidence is invalid, or if a condition holds for the matching actions."),
        Row("replay", "Decide a recorded action again under the packs of that time."),
    ),
    "Prove it to others": (
        Row("verify", "Check evidence, and say what was and was not proved."),
        Row("evidence", "Export evidence for someone else to verify.", ("export",)),
        Row("verifier", "Write one web page that checks evidence offline, for a reader with nothing installed."),
        Row("key", "Show or replace the key that signs checkpoints and exports.", ("show", "rotate")),
        Row("checkpoint", "Sign the chain as it stands, ask any notaries to cosign, and print the checkpoint."),
        Row(
            "notary",
            "Have checkpoints cosigned by a server that you cannot rewrite, or run one.",
            ("add", "remove", "list", "serve"),
        ),
        Row("tsa", "Have checkpoints time-stamped by an RFC 3161 authority.", ("add", "remove", "list")),
    ),
    "Govern tools and APIs": (
        Row(
            "proxy",
            "Stand between an MCP client and a server, and judge and record each call of its tools.",
            ("login", "logout"),
        ),
        Row(
            "tools",
            "Approve, block and stop the tools behind a proxy.",
            ("list", "approve", "block", "kill", "quarantine", "enable"),
        ),
        Row(
            "contract",
            "Show the call that a change of a tool's schema breaks, or prove there is none.",
            ("compare", "replay", "verify", "normalize"),
        ),
        Row(
            "api",
            "Turn an HTTP API into governed tools, and keep them working.",
            (
                "import",
                "record",
                "list",
                "use",
                "ship",
                "serve",
                "drift",
                "snapshots",
                "rollback",
                "share",
                "install",
                "repair",
            ),
        ),
    ),
    "Monitor machines and teams": (
        Row("alerts", "Try out the alerts of config.toml, and see whether they get through.", ("list", "send", "test")),
        Row("digest", "Verify the chain, and summarise a period without naming any command, path or output."),
        Row("metrics", "Print Prometheus metrics, or serve them until Ctrl-C."),
        Row("spans", "Send recorded actions to an OpenTelemetry collector."),
        Row(
            "fleet",
            "Collect a team's evidence in PostgreSQL, or send this machine's there.",
            (
                "serve",
                "enroll",
                "push",
                "machines",
                "revoke",
                "retire",
                "limit",
                "incidents",
                "resolve",
                "purge",
                "viewers",
            ),
        ),
    ),
    "Manage the record": (
        Row("purge", "Remove recorded content and snapshots for good, and record that it was done."),
        Row("segment", "List the chains of events, or close one and start the next.", ("list", "rotate")),
    ),
    "Started by agent clients": (
        Row("hook", "Judge and record one event of an agent client, read as JSON on stdin."),
        Row("mcp", "Serve a witnessed shell and file writer to an MCP client, over stdio."),
    ),
}
COMMANDS = {row.name: row for rows in AREAS.values() for row in rows}

HOOK_OPTIONS = ("--mode", "--agent", "--session", "--via", "--data-dir", "--segment")  # Those that take a value.


def is_hook_despite_a_mistake(words: list[str]) -> bool:
    """Whether `hook` is the command, where an option that is unknown or belongs after it stands first."""
    for before, word in zip(["", *words], words, strict=False):
        if word == "--":
            break
        if word.startswith("-") or before in HOOK_OPTIONS:
            continue
        # Any other word is the command, unless it may be the value of an unknown option.
        if word in COMMANDS or not before.startswith("-") or "=" in before:
            return word == "hook"
    return False
