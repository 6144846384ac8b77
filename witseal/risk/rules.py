"""Finds a command's entry in the tables, and applies the rules that fit its arguments."""

from witseal.risk.calls import Call
from witseal.risk.entries import PROJECT_TOOL_TABLES, Entry, TableRule, find_entry
from witseal.risk.handlers import secrets
from witseal.risk.handlers.generators import guess_emptied_output
from witseal.risk.handlers.given_code import find_given_code
from witseal.risk.handlers.registry import HANDLERS
from witseal.risk.handlers.unknown_programs import (
    guess_quoted_line,
    judge_if_destructive,
    judge_unknown_program,
    judge_unknown_use,
)
from witseal.risk.handlers.warning_words import heed_warning_words
from witseal.risk.options import global_options, split_arguments
from witseal.risk.results import MAX_ARGUMENTS
from witseal.risk.values import Pattern, Unknown, join, secret_among
from witseal.risk.workspace_policy import guard_workspace_policy

_PARTLY_LISTED = (*PROJECT_TOOL_TABLES, "databases", "text", "research")
_HELP = ("--help", "--version", "-help", "-version")


class TableCall(Call):
    """A command that is judged by the tables."""

    def examine(self) -> None:
        """Fill in `findings`, and judge any commands that this one runs."""
        path = self.argv[0]
        entry = None if isinstance(path, (Unknown, Pattern)) else find_entry(self.program)
        if entry and any(word.startswith("-") for word in self.words):
            self.findings.global_options = global_options(self.argv[:MAX_ARGUMENTS], entry)
        known_parts = len(self.judge.parts)
        if entry and self.is_from_system():
            self.follow(entry, self.words)
        else:
            judge_unknown_program(self)
        if entry and self._may_generate(entry.table.name):
            guess_emptied_output(self)
        if entry and entry.table.name in (*PROJECT_TOOL_TABLES, "languages", "packages") and self._only_builds():
            find_given_code(self)
        if self.findings.risk == 2 and len(self.judge.parts) == known_parts and not self.code:
            self._heed_warnings()
        if "writes" in self.findings.tags and not self.findings.paths:
            self._guard_data_dir()
        guard_workspace_policy(self)
        self._find_secrets()

    def _only_builds(self) -> bool:
        return self.findings.risk == 2 and self.findings.understood and "inline-code" not in self.findings.tags

    def _heed_warnings(self) -> None:
        """For a command that runs no other, and whose entry, if it has one, may not list all that it can do."""
        entry = getattr(self, "entry", None)
        if not self.findings.understood and (entry is None or "commands" in entry.styles):
            heed_warning_words(self, is_known=False)
        elif entry and entry.table.name in _PARTLY_LISTED and "deletes" not in self.findings.tags:
            heed_warning_words(self, is_known=True)
            guess_quoted_line(self)

    def _may_generate(self, table: str) -> bool:
        """Whether it is a build tool that writes files, and its entry does not say where."""
        if self.findings.paths or self.findings.risk < 2:
            return False
        return table in PROJECT_TOOL_TABLES or self.name.endswith((" new", " init", " template", " build", " generate"))

    def _find_secrets(self) -> None:
        """Check whether the command prints a secret variable or sends a secrets file. No table lists those."""
        variable = secret_among(self.argv) or self.stdin.secret
        may_send = "pushes" in self.findings.tags or not self.findings.understood
        if variable or may_send:
            if variable:
                secrets.given_secret(self, variable)
            if may_send:
                secrets.sent_files(self)

    def _guard_data_dir(self) -> None:
        """For a command that writes unnamed files: count any argument in the data directory as written."""
        data_dir = self.judge.places.data_dir
        for path in (self.cwd or "", *self.argv[1:]):
            if data_dir in path and " " not in path.replace(data_dir, ""):
                self.touch("write", path[path.index(data_dir) :])

    def follow(self, entry: Entry, words: list[str]) -> None:
        self.entry, self.words = entry, words
        if "commands" in entry.styles:
            self.arguments = leading = split_arguments(words, entry, stop=1)
            if found := entry.subcommand(leading.operands):
                for rule in entry.rules:
                    if rule.additional and not rule.words and rule.fits(leading):
                        self._apply(rule)
                self.name = " ".join([self.name, *leading.operands[: found[1]]])
                shared = words[: len(words) - len(leading.operands)] if "shares" in entry.styles else []
                self.follow(found[0], shared + leading.operands[found[1] :])
                return
        self.arguments = arguments = split_arguments(words, entry, entry.stop)
        if self._asks_for_help():
            self.add("reads", "only prints its help or version")
            return
        chosen = next((rule for rule in entry.rules if not rule.additional and rule.fits(arguments)), None)
        if "commands" in entry.styles and arguments.operands:
            if isinstance(arguments.operands[0], (Unknown, Pattern)):
                self.add("hidden", "is given a subcommand that cannot be known in advance")
            self.name = " ".join([self.name, *arguments.operands[: len(chosen.words) or 1 if chosen else 1]])
        if chosen is None:
            judge_unknown_use(self)
        for rule in entry.rules:
            if rule is chosen or (rule.additional and rule.fits(arguments)):
                self._apply(rule)

    def _asks_for_help(self) -> bool:
        words, styles = self.words, self.entry.styles
        if "no-help" in styles or not words:
            return False
        if len(words) == 1 and (words[0] in _HELP or (words[0] == "-h" and ("-h" in styles or " " in self.name))):
            return True
        if "commands" not in styles:
            return False
        if words[1:] == ["-h"] and not words[0].startswith("-") and self.entry.stop is None:
            return True
        if words in (["-h"], ["-v"], ["-V"], ["version"]) or words[0] == "help":
            return True
        return words[-1] in ("--help", "-help") and not any(word.startswith("-") for word in words[:-1])

    def _apply(self, rule: TableRule) -> None:
        for effect in rule.effects:
            name, _, selector = effect.rstrip(")").partition("(")
            if name.startswith("@"):
                HANDLERS[name](self)
            elif not selector:
                self.add(name, rule.reason)
            elif chosen := self._select(selector):
                self._act(name, chosen)

    def _select(self, selector: str) -> list[str]:
        """The arguments that a table names: `2`, `2..`, `last`, `but-last`, `-o`, `=literal`, or several with `|`."""
        operands = self.arguments.operands
        chosen: list[str] = []
        for choice in selector.split("|"):
            if choice[0] == "-":
                chosen += [value for value in self.arguments.values(choice) if value]
            elif choice[0] == "=":
                chosen.append(self.judge.places.home + choice[2:] if choice[1] == "~" else choice[1:])
            elif choice[0].isdigit():
                first = int(choice.rstrip("."))
                chosen += operands[first - 1 : None if choice.endswith("..") else first]
            else:
                chosen += operands[-1:] if choice == "last" else operands[:-1]
        return chosen

    def _act(self, action: str, chosen: list[str]) -> None:
        if action in ("run", "remote-run"):
            self.run(chosen, remote=action != "run")
        elif action in ("shell", "remote-shell"):
            self.run_line(join(chosen, " "), remote=action != "shell")
            if " " not in chosen[0] and any(" " in word for word in chosen):
                # `watch sh -c 'a b'` loses its quotes, so it is also judged as its author meant it.
                judge_if_destructive(self, chosen)
        elif action == "each-shell":
            for line in chosen:
                self.run_line(line)
        elif action == "chdir":
            for folder in chosen:
                self.change_folder(folder)
        else:
            for path in chosen:
                if path != "-":
                    self.touch(action, path)
