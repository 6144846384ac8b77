"""A project's Makefile, justfile, package.json, task list or script is judged, whatever it holds."""

import json

from fuzz.choices import words_in
from fuzz.damage import damaged_bytes, damaged_value
from fuzz.judging import PLACES, judged
from tests.risk.test_tasks import CASES
from witseal.risk.project_files import ProjectFiles


class _Files(ProjectFiles):
    def __init__(self, texts):
        self._texts = {f"{PLACES.cwd}/{name}": text for name, text in texts.items()}

    def load(self, path, parse):
        return parse(self._texts[path]) if path in self._texts else None

    def is_file(self, path):
        return path in self._texts

    def names_in(self, folder):
        inside = (path.removeprefix(f"{folder}/") for path in self._texts if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in inside})


class Target:
    seeds = ()

    def __init__(self, folder):
        self._words = words_in("risk/tasks/*.py")
        self._pieces = (
            "$(",
            "${",
            ")",
            "}",
            "{{",
            "}}",
            "$$",
            ":",
            ":=",
            "=",
            "%",
            "*",
            "\\\n",
            "\n\t",
            "\n  ",
            "'",
            '"',
        )

    def check(self, choices):
        files, *lines = choices.pick(CASES)
        texts = {name: each if isinstance(each, str) else json.dumps(each) for name, each in files.items()}
        name, line = choices.pick(list(files)), choices.pick(lines)
        if not isinstance(files[name], str):
            texts[name] = json.dumps(damaged_value(choices, files[name], self._words))
        elif choices.one_in(4):
            texts[name] = damaged_bytes(choices, texts[name].encode()).decode(errors="replace")
        else:
            at, cut = choices.below(len(texts[name]) + 1), choices.pick((0, 1, 5, 20))
            added = choices.rest(self._pieces, self._words).encode(errors="replace").decode()
            texts[name] = texts[name][:at] + added + texts[name][at + cut :]
        judged(line, _Files(texts))
