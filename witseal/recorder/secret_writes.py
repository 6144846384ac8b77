"""What an action writes into a secrets file or gives to a store of secrets, whatever that text looks like."""

import re
from collections.abc import Iterator, Sequence
from os.path import basename
from typing import Any

from witseal.evidence.typed.actions import Intent, Part, ShellCommand
from witseal.recorder.quoted_files import lines_in_patches, may_hold_patch
from witseal.redaction.nearby import secret_looking
from witseal.redaction.script import program_name, roles
from witseal.risk import Places
from witseal.risk.places import guarded
from witseal.shell import Unreadable, parse
from witseal.shell.syntax import Block, Command, Pipeline, Text, Word, is_assignment

_SECRET_PLACES = ("credentials", "secrets", "keys")
_MAX_NESTING = 4
_MAX_CHARACTERS_READ = 4_000_000
_MAX_PATH_CHARACTERS = 4096
_PRINTERS = ("echo", "printf")
_COPY_INPUT = ("tee", "dd", "sponge")
_COPY_FILES = ("cp", "mv", "install")
_SHELLS = ("sh", "bash", "dash", "zsh", "ssh")
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun")
_SUBSTITUTION = r"(?<![A-Za-z])s([/|#@,:;!%~+_])((?>\\.|(?!\1)[^\\])*+)\1((?>\\.|(?!\1)[^\\])*+)\1"
_ADDED_LINE = r"(?s)(?:^|[$/\d])\s*[aic][\\ ]\s*(.*)"
_LITERAL = r'''(?s)"""(.*?)"""|\'\'\'(.*?)\'\'\'|"((?>[^"\\]|\\.)*+)"|'((?>[^'\\]|\\.)*+)'|`([^`]*+)`'''
_WRITING_CALL = r"(?i)(?:(?:write|append|print|puts|put_contents|set_key|replace|\.sub|\.log)\w*[ (].*|\w ?= ?)$"
_LINE_KEYS = ("command", "commands", "cmd", "script", "args")
_VALUE_KEYS = ("value", "values", "data", "stringdata", "content", "payload", "plaintext")


def secret_texts(intent: Intent, details: Any, parts: Sequence[Part], places: Places) -> list[str]:
    """`parts` are the classifier's. A secrets file is also known by the name that the action gives it."""
    finder = _Finder(parts, places)
    texts: list[str] = []
    if not finder.writes_a_secret and any({"credentials", "writes"} <= {*part.tags} for part in parts):
        # An agent's settings hold tokens, and also the hooks and servers that a reader of the record must see.
        written = (
            text for _, text in _strings_in([list(intent.args) if isinstance(intent, ShellCommand) else None, details])
        )
        texts += (text[start:end] for text in written for start, end in secret_looking(text))
    if isinstance(intent, ShellCommand):
        words = [Word([Text(word, True)], word) for word in intent.argv]
        command = Command()
        command.words = words
        return texts + finder.in_script([Pipeline([command])])
    tagged = [part.action_type for part in parts if "credentials" in part.tags]
    for keys, text in _strings_in(details) if tagged else ():
        if " " in text and any(key in _LINE_KEYS for key in keys):
            texts += _Finder(parts, places).in_script(_parsed(text))
        elif finder.writes_a_secret and not finder.is_file_name(text):
            texts += _unpatched(text, finder)
        elif "tool_call" in tagged and any(key.lower() in _VALUE_KEYS for key in keys):
            texts.append(text)
    return texts


def patched_secrets(details: Any) -> list[str]:
    """The lines of secrets files in any patch among a tool's arguments."""
    patches = [text for _, text in _strings_in(details) if may_hold_patch(text)]
    return [line for patch in patches for line in lines_in_patches(patch)]


def visible_words(parts: Sequence[Part], cwd: str) -> list[str]:
    """The commands and paths of an action. Writing one into a secrets file must not take it out of the record."""
    words = [cwd]
    for part in parts:
        argv = part.argv or ()
        words += [*(part.paths or ()), part.path or "", *(argv[index] for index in roles(argv).acting)]
    return words


class _TooMuchWork(Exception):
    pass


class _Finder:
    """Walks a line. A command `feeds` if what it prints ends up in a secrets file."""

    def __init__(self, parts: Sequence[Part], places: Places) -> None:
        self._places = places
        tagged = [part for part in parts if "credentials" in part.tags]
        self._tagged_commands = {tuple(part.argv[:2]) for part in tagged if part.argv}
        # Only the classifier knows where a `cd`, a link or a variable leads.
        written = [part for part in tagged if "writes" in part.tags]
        paths = [path for part in written for path in part.paths or [part.path or ""]]
        self._names = {basename(path) for path in paths if guarded(path, places) in _SECRET_PLACES}
        self.writes_a_secret = bool(self._names)
        self._variables: dict[str, list[Word]] = {}
        self._texts: list[str] = []
        self._depth, self._characters_read = 0, 0

    def in_script(self, steps: list[Pipeline]) -> list[str]:
        known = len(self._names)
        try:
            self._script(steps, feeds=False)
            if len(self._names) > known:  # A file that it wrote earlier became a secrets file.
                self._script(steps, feeds=False)
        except (RecursionError, _TooMuchWork):
            pass  # Only a line that was made to be hard gets here, and what was found so far still counts.
        return self._texts

    def is_secret_file(self, path: str) -> bool:
        if not path or len(path) > _MAX_PATH_CHARACTERS or re.search(r"[\n>|;&=]", path):
            return False
        return basename(path) in self._names or guarded(f"/{path}", self._places) in _SECRET_PLACES

    def is_file_name(self, text: str) -> bool:
        """Whether a text names a secrets file. `supersecret` could be a name or content, and counts as content."""
        return basename(text) in self._names or ("." in text and " " not in text and self.is_secret_file(text))

    def _names_secret_file(self, word: Word) -> bool:
        is_computed = not all(isinstance(piece, Text) for piece in word.pieces)
        path = _spelled(word).removeprefix("of=")
        is_only_computed = is_computed and "$" in basename(path)
        return self.is_secret_file(path) or (is_only_computed and self.writes_a_secret)

    def _script(self, steps: list[Pipeline], *, feeds: bool) -> None:
        for step in steps:
            onward = feeds
            for stage in reversed(step.stages):
                outputs = [each for each in stage.redirects if ">" in each.operator and each.descriptor in ("", "1")]
                onward = onward or any(self._names_secret_file(each.target) for each in outputs)
                if isinstance(stage, Block):
                    self._variables.setdefault(stage.name, []).extend(stage.words)
                    for body in stage.bodies:
                        self._script(body, feeds=onward)
                    self._take(_inputs(stage) if onward else [])
                else:
                    onward = self._command(stage, step.stages[0], feeds=onward)

    def _command(self, command: Command, first_stage: Command | Block, *, feeds: bool) -> bool:
        """Returns whether the command's input ends up in a secrets file."""
        for word in (*command.assignments, *command.words):
            if is_assignment(word.written):
                self._variables.setdefault(word.written.partition("=")[0], []).append(word)
        argv = [_spelled(word) for word in command.words]
        self._characters_read += 100 + sum(map(len, argv))
        if self._characters_read > _MAX_CHARACTERS_READ:
            raise _TooMuchWork
        running = {program_name(argv[index]).rstrip("0123456789."): index for index in sorted(roles(argv).acting)}
        named = [word for word in command.words[1:] if self._names_secret_file(word)]
        inputs = _inputs(command)
        self._texts += lines_in_patches("\n".join([*argv[1:], *map(_spelled, inputs)]))

        copies_to_secret = bool(named) and named[-1] is command.words[-1] and not running.keys().isdisjoint(_COPY_FILES)
        if copies_to_secret or (feeds and "cat" in running):
            self._names.update(basename(word) for word in argv[1:] if word[:1] != "-")
        feeds = feeds or copies_to_secret or (bool(named) and any(word in _COPY_INPUT for word in (*running, *argv)))
        edits = feeds or (bool(named) and any(re.match(r"-[a-zA-Z]*i|--in-?place", word) for word in argv))

        if printer := next((name for name in _PRINTERS if name in running), None):
            if feeds:
                self._printed(printer, command.words[running[printer] + 1 :])
            return feeds
        is_interpreter = not running.keys().isdisjoint(_INTERPRETERS)
        is_shell = not running.keys().isdisjoint(_SHELLS) and not feeds
        scripts = [word for word in argv[1:] if " " in word or ">" in word] if not is_interpreter else []
        feeds_script = sum(self._nested(script, feeds=feeds) for script in scripts) > 0
        if is_shell and not feeds_script:
            for word in inputs:
                self._nested(_spelled(word), feeds=False)
        elif is_interpreter:
            for code in (*argv[1:], *map(_spelled, inputs)):
                self._code(code, writes=edits)
        elif feeds or feeds_script:
            self._take(inputs)
        if edits:
            self._edit(command, argv, running)
        if edits or named or any(tuple(argv[at : at + 2]) in self._tagged_commands for at in running.values()):
            self._handed_over(command, first_stage)
        return feeds or feeds_script

    def _nested(self, line: str, *, feeds: bool) -> bool:
        """Read text that may be a line for another shell. Returns whether that copies its input to a secrets file."""
        if self._depth == _MAX_NESTING:
            return False
        self._depth += 1
        steps = _parsed(line)
        self._script(steps, feeds=feeds)
        self._depth -= 1
        copies = re.findall(r"\b(?:cat\s*>>?|tee(?: -a)?\s)\s*([^\s;&|<]+)(?!\S|\s*<)", line)
        return any(self.is_secret_file(path.strip("'\"")) for path in copies)

    def _printed(self, printer: str, words: list[Word]) -> None:
        while words and re.fullmatch(r"-[neE-]+", words[0].written):
            words = words[1:]
        if printer == "printf" and words:
            self._texts += re.split(r"%[-\d.]*[sbdq]", self._literal(words[0]))
            words = words[1:]
        self._take(words)

    def _edit(self, command: Command, argv: list[str], running: dict[str, int]) -> None:
        """The new text, and the old text that it replaces."""
        self._take(command.assignments)
        for index, word in enumerate(command.words):
            if self.is_file_name(argv[index]):
                continue
            text = self._literal(word)
            if "sed" in running or "perl" in running:
                pairs = [match.group(2, 3) for match in re.finditer(_SUBSTITUTION, text)]
                pieces = [side for pair in pairs for side in pair] or re.findall(_ADDED_LINE, text)
                self._texts += (each for piece in pieces for each in re.split(r"^\^|\.[*+]|\\[()\d]|\$\d?$", piece))
            elif argv[max(index - 2, 0)] == "--arg" or argv[max(index - 1, 0)] == "-v":
                self._texts.append(text)
            elif not running.keys().isdisjoint(("jq", "yq", "awk")):
                self._code(text, writes=True)

    def _code(self, code: str, *, writes: bool) -> None:
        """In a program that writes a secrets file: the strings that it writes or assigns. Its code stays."""
        literals = [(match.start(), match[match.lastindex or 0]) for match in re.finditer(_LITERAL, code)]
        names_file = any(self.is_secret_file(text) for _, text in literals)
        if not (writes or (names_file and re.search(r"(?i)write|append|put_contents|set_key|dump", code))):
            return
        for start, text in literals:
            is_written = re.search(_WRITING_CALL, code[max(start - 120, 0) : start].rpartition("\n")[2].rstrip("fbr"))
            if (is_written or re.match(r"\s*[A-Z_\d]+=", text)) and not self.is_file_name(text):
                self._texts.append(text)
        self._texts += (code[start:end] for start, end in secret_looking(code))

    def _handed_over(self, command: Command, first_stage: Command | Block) -> None:
        """A command that handles secrets is given one as a word that looks like one, or as one word of input."""
        for text in map(_spelled, command.words[1:]):
            self._texts += (text[start:end] for start, end in secret_looking(text))
        inputs = _inputs(command)
        if isinstance(first_stage, Command) and first_stage.words[:1] and first_stage.words[0].written in _PRINTERS:
            inputs.append(first_stage.words[-1])
        self._take([word for word in inputs if len(_spelled(word).replace("\\n", " ").split()) == 1])

    def _take(self, words: Sequence[Word]) -> None:
        for word in words:
            text = self._literal(word)  # First, since it may add texts of its own.
            self._texts.append(text)

    def _literal(self, word: Word) -> str:
        """A word's own text, with a line break for each expansion. Whatever fills those is taken too."""
        text = ""
        for piece in word.pieces:
            if isinstance(piece, Text):
                text += piece.value
            elif piece.kind == "parameter" and piece.name not in self._variables and _is_part_of_password(piece.name):
                text += piece.written
            else:
                text += "\n"
                self._script(piece.body, feeds=True)
                self._take(piece.words)
                for source in self._variables.pop(piece.name, ()) if piece.name else ():
                    value = self._literal(source).removeprefix(f"{piece.name}=")
                    self._texts.append(value)
        return text


def _is_part_of_password(name: str) -> bool:
    """Whoever types `"pa$sw0rd"` or `"pa$$word"` means no variable."""
    return not name.isupper() and not name.replace("_", "").isalpha()


def _parsed(line: str) -> list[Pipeline]:
    try:
        return parse(line)
    except Unreadable as error:
        return error.recovered


def _spelled(word: Word) -> str:
    return "".join(piece.value if isinstance(piece, Text) else piece.written for piece in word.pieces)


def _inputs(stage: Command | Block) -> list[Word]:
    """The heredocs and here-strings of a command."""
    return [redirect.target for redirect in stage.redirects if redirect.operator.startswith("<<")]


def _strings_in(document: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string of a JSON value, with the last two keys that it stands under."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((), document)]
    for keys, value in waiting:
        if isinstance(value, str):
            yield keys, value
        elif isinstance(value, dict):
            waiting += (((*keys[-1:], str(key)), each) for key, each in value.items())
        elif isinstance(value, list):
            waiting += ((keys, each) for each in value)


def _unpatched(text: str, finder: _Finder) -> Iterator[str]:
    """Of a patch, the lines that belong to a secrets file. Any other text is taken whole."""
    if not text.lstrip().startswith("*** Begin Patch"):
        yield text
        return
    is_secret = False
    for line in text.split("\n"):
        if line.lstrip().startswith("*** "):
            is_secret = (is_secret and "Move to" in line) or finder.is_secret_file(line.partition(":")[2].strip())
        elif is_secret:
            yield line.removeprefix("@@")[1:]
