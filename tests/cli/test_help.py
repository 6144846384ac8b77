"""Help and completion."""

import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import iter_modules

import pexpect
import pytest

from tests import needs
from tests.cli.tree import COMMANDS, NODES, choices_of, examples_of, help_of, parse, takes_a_value
from tests.product import COMMAND, PATIENCE_SECONDS
from witseal.cli import commands, table


@pytest.mark.parametrize("words", NODES, ids=" ".join)
def test_each_help_has_an_example_of_that_command_which_parses(words):
    examples = list(examples_of(words))
    assert examples
    assert {parse(example)[0][: len(words)] for example in examples} == {words}


def test_help_describes_everything_and_cuts_nothing():
    for words, command in NODES.items():
        assert not re.search(r"[a-z]\.\.\.$|<(str|int|list)", help_of(words), re.MULTILINE), words
        assert [each.name for each in command.params if not (each.help or each.hidden)] == [], words


def test_the_table_of_commands_says_what_their_modules_say():
    modules = {f"{commands.__name__}.{module.name}" for module in iter_modules(commands.__path__)}
    assert {row.module for row in table.COMMANDS.values()} == modules, "add a row to witseal/cli/table.py"
    for name, row in table.COMMANDS.items():
        command = NODES[(name,)]
        assert (row.summary, set(row.subcommands)) == (
            command.get_short_help_str(),
            set(getattr(command, "commands", ())),
        )


def test_help_lists_each_command_once():
    assert sorted(re.findall(r"^  ([a-z][a-z-]*)  ", help_of(()), re.MULTILINE)) == sorted(table.COMMANDS)


def _completing(line):
    return {"_WITSEAL_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": line}


@pytest.mark.parametrize(
    ("line", "variables", "printed", "loaded"),
    [
        ("--help", {}, "Check evidence, and say what was and was not proved.", []),
        ("", {}, "Start here:", []),
        ("--version", {}, "witseal ", []),
        ("verfy", {}, "Did you mean 'verify'", []),
        ("rotate", {}, "Did you mean 'key rotate', 'segment rotate'?", []),
        ("", _completing("witseal ver"), '"verify":"Check evidence, and say what was and was not proved."', []),
        ("", _completing("witseal --seg"), '"--segment"', []),
        ("", _completing("witseal --segment other key ro"), '"rotate"', ["key"]),
        ("--segment other key --help", {}, "Usage: witseal key", ["key"]),
        ("api use --help", {}, "Usage: witseal api use", ["api", "api.listing", "api.options", "api.summary"]),
    ],
)
def test_only_the_command_that_is_named_is_imported(witseal, line, variables, printed, loaded):
    program = (
        "import atexit, sys; from witseal.cli import app; "
        "atexit.register(lambda: print('imported:', *sys.modules)); app.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *line.split()], env=os.environ | variables, capture_output=True, text=True
    )
    output, _, imported = done.stdout.partition("imported:")
    assert printed in output + done.stderr
    assert sorted(re.findall(r"witseal\.cli\.commands\.(\S+)", imported)) == loaded


def test_the_choices_that_help_shows_are_completed():
    shown = [(words, each) for words, command in COMMANDS.items() for each in command.params if takes_a_value(each)]
    listing = [(words, each) for words, each in shown if re.fullmatch(r"\[?[a-z_|]+\]?", each.metavar or "")]
    assert len(listing) > 10
    for words, parameter in listing:
        assert choices_of(words, parameter) == parameter.metavar.strip("[]").split("|"), words


def test_hook_takes_each_option_that_its_help_names(witseal):
    options = COMMANDS[("hook",)].params[1:]
    values = {each: ["plugin" if "--via" in each.opts else "witness"] * takes_a_value(each) for each in options}
    given = [word for each in options for word in (each.opts[0], *values[each])]
    done = witseal.run("hook", "claude-code", *given, input=b'{"hook_event_name": "SessionEnd"}')
    assert (done.returncode, done.stderr) == (0, b"")
    assert witseal.ok("hook", "--help").startswith("Usage: witseal hook [OPTIONS] CLIENT")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_is_installed_and_works_in_a_real_shell(witseal, shell):
    (witseal.project / "evidence.json").touch()
    (witseal.home / f".{shell}rc").write_text("PS1='ready> '; set -o emacs\n")
    environment = {**os.environ, "PATH": f"{Path(COMMAND[0]).parent}:{os.environ['PATH']}", "TERM": "xterm"}
    environment.pop("ZDOTDIR", None)
    options = {"env": environment, "cwd": witseal.project, "timeout": PATIENCE_SECONDS, "dimensions": (24, 200)}
    with pexpect.spawn(needs.program(shell), ["-i"], encoding="utf-8", **options) as terminal:
        terminal.expect("ready> ")
        terminal.sendline(f"witseal --install-completion && exec {shell} -i")
        terminal.expect(f"{shell} completion installed")
        for typed, completed in (
            ("appro\tgr\t", "approvals grant"),
            ("exec --mo\twi\t", "exec --mode witness"),
            ("verify evi\t", "verify evidence.json"),
        ):
            terminal.expect("ready> ")
            terminal.send(f"witseal {typed}\x01echo completed: \n")
            terminal.expect(r"[\r\n]completed: witseal ([^\r]*)\r\n")
            assert terminal.match[1] == completed
