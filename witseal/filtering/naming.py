"""What an action's own words say about the files that it touches, for where its changes were not observed.

The classifier records the paths that bear on the risk. This adds what a search needs: how far each of them reaches,
and the arguments of git, formatters and unknown programs. It reads only the event, so it holds for old ones too.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from witseal.evidence.typed.actions import Part, ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.filtering.find_tests import reaches_of_find
from witseal.filtering.paths import ANY_FOLDERS, Reach, Touched, has_wildcard, is_within
from witseal.words import word_set

_SCRIPTS = "js jsx mjs cjs ts tsx mts cts vue svelte"
# The endings of the files that each rewrites when it is given a folder.
_FORMATTERS = {
    program: endings.split()
    for programs, endings in {
        "black ruff isort yapf autopep8 autoflake pyupgrade": "py pyi ipynb",
        "gofmt goimports gofumpt golangci-lint": "go",
        "rustfmt": "rs",
        "eslint oxlint": _SCRIPTS,
        "prettier biome dprint": f"{_SCRIPTS} json css scss less html md yaml yml",
        "stylelint": "css scss less",
        "rubocop standardrb": "rb",
        "clang-format clang-tidy": "c h cc cpp hpp",
        "mdformat markdownlint": "md",
        "swiftformat swiftlint": "swift",
        "scalafmt": "scala",
        "ktlint": "kt kts",
        "shfmt": "sh",
        "sqlfluff": "sql",
        "stylua": "lua",
        "taplo": "toml",
    }.items()
    for program in programs.split()
}
_FORMATTED_AS = {("cargo", "fmt"): "rustfmt", ("cargo", "fix"): "rustfmt", ("go", "fmt"): "gofmt"}
_FORMATTERS_VERBS = word_set("format fmt check fix lint run")
_OPTIONS_WITH_A_VALUE = word_set("""
    --config --exclude --extend-exclude --ignore --select --ignore-path --parser --line-length --target-version
    --profile --ext --edition --source --message --conflict
""")
_GIT_OPTIONS_WITH_A_VALUE = _OPTIONS_WITH_A_VALUE | {"-s", "-m", "-e"}
_RECURSIVE_IF_TOLD = word_set("rm chmod chown chgrp")
_COPIERS = word_set("cp rsync")
_RECURSIVE = re.compile(r"--recursive|--archive|-[a-zA-Z]*[rRa][a-zA-Z]*")
_FILE_NAME = re.compile(r".*[^./]\.[a-zA-Z]\w{0,7}")
_PLAIN_WORD = re.compile(r"[^\s$`~:=(){}<>;|&'\"]{1,4096}")


def named_by(action: ActionEvent) -> Touched:
    classified, intent = action.classified_intent, action.intent
    paths, reaches = action.named_paths(), list[Reach]()
    base = classified.workspace or ""
    folders, finds = [intent.cwd], list[Part]()
    for part in classified.parts:
        if part.argv is None:
            reaches += [Reach(part.path, True)] if part.path and "deletes" in part.tags else []
        elif part.program == "cd":
            # Parts do not say where a subshell ends, so after one the earlier folder may hold again.
            entered = _from(folders[:1], part.argv[-1:]) if len(part.argv) > 1 else []
            has_subshell = isinstance(intent, ShellCommand) and any("(" in word for word in intent.args)
            folders = [*entered, *(folders[-1:] if has_subshell else ())]
        else:
            finds += [part] if part.program == "find" else []
            reaches += _reaches_of_paths(part, finds)
            if part.risk_class != "C0":
                named, reached = _of_arguments(part, folders, base)
                paths += named
                reaches += [*reached, *(each for find in finds for each in _reaches_of_found(named, part, find))]
    if not classified.parts and isinstance(intent, ShellCommand):
        reaches += [Reach(path) for path in paths if has_wildcard(path)]
    return Touched(tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(reaches)), base)


def _reaches_of_paths(part: Part, finds: list[Part]) -> Iterator[Reach]:
    """Those that follow from the paths which the classifier recorded."""
    paths, argv = list(part.paths or ()), part.argv or ()
    if not paths:
        return
    is_recursive = any(map(_RECURSIVE.fullmatch, argv[1:]))
    is_whole = is_recursive if part.program in _RECURSIVE_IF_TOLD else "deletes" in part.tags
    for find in finds:
        yield from _reaches_of_found(paths, part, find, is_whole=is_whole and part is not find)
        paths = [path for path in paths if part is not find and not _stands_for_found(path, part, find)]
    if not paths:
        return
    if part.program == "mv" or argv[:2] == ("git", "mv"):
        yield from (Reach(path, True) for path in paths[:-1])
        yield from _arriving(paths[:-1], paths[-1], may_be_folders=True)
    elif part.program in _COPIERS:
        yield from (Reach(path, is_recursive) for path in paths[:-1] if is_recursive or has_wildcard(path))
        yield from _arriving(paths[:-1], paths[-1], may_be_folders=is_recursive)
    else:
        yield from (Reach(path, is_whole) for path in paths if is_whole or has_wildcard(path))


def _reaches_of_found(paths: list[str], part: Part, find: Part, *, is_whole: bool = False) -> Iterator[Reach]:
    folders = dict.fromkeys(posixpath.dirname(path) for path in paths if _stands_for_found(path, part, find))
    return reaches_of_find(find.argv or (), folders if "writes" in part.tags else (), is_whole=is_whole)


def _stands_for_found(path: str, part: Part, find: Part) -> bool:
    """For what `find` finds, the classifier records one stand-in directly inside each folder that is searched."""
    folder, name = posixpath.split(path)
    is_tested = name == "*" or any(name in word.split("/") for word in (find.argv or ())[2:])
    return folder in (find.paths or ()) and (part is find or (is_tested and name not in (part.argv or ())))


def _arriving(sources: list[str], target: str, *, may_be_folders: bool) -> Iterator[Reach]:
    """The target is either the new name of a source, or the folder that the sources go to."""
    if not _FILE_NAME.fullmatch(target):
        yield from (Reach(posixpath.join(target, posixpath.basename(each)), may_be_folders) for each in sources)
    if may_be_folders and not any(_FILE_NAME.fullmatch(each) or has_wildcard(each) for each in sources):
        yield Reach(target, True)


def _of_arguments(part: Part, folders: list[str], workspace: str) -> tuple[list[str], list[Reach]]:
    """The paths among a command's arguments that the classifier leaves out, and how far they reach."""
    program, words = part.program or "", list(part.argv or ())[1:]
    if program == "git":
        return _of_git(part, folders, workspace)
    if program.startswith("python") and words[:1] == ["-m"] and words[1:]:
        program, words = words[1], words[2:]
    if formatter := _FORMATTED_AS.get((program, "".join(words[:1]))):
        is_only_check = "--check" in words
        return ([], []) if is_only_check else ([], _formatted(formatter, folders))
    operands = _operands(words, _OPTIONS_WITH_A_VALUE)
    if program in _FORMATTERS and "writes" in part.tags:
        operands = [word for word in operands if word not in _FORMATTERS_VERBS and not word.isdigit()]
        named = _from(folders, [word.removesuffix("/...") for word in operands])
        return named, _formatted(program, named if operands else folders)
    if "network" in part.tags or (part.understood and (part.paths or "writes" not in part.tags)):
        return [], []
    named = _from(folders, [word for word in operands if _FILE_NAME.fullmatch(word) and _PLAIN_WORD.fullmatch(word)])
    return named, [Reach(path) for path in named if has_wildcard(path)]


def _formatted(program: str, paths: list[str]) -> list[Reach]:
    folders = [path for path in paths if not _FILE_NAME.fullmatch(path)]
    inside = [Reach(f"{path}/{ANY_FOLDERS}/*.{ending}") for path in folders for ending in _FORMATTERS[program]]
    return [*(Reach(path) for path in paths if has_wildcard(path)), *inside]


def _of_git(part: Part, folders: list[str], workspace: str) -> tuple[list[str], list[Reach]]:
    argv, own = part.argv or (), part.global_options or ()
    for at in own:
        if argv[at : at + 1] == ("-C",):
            folders = _from(folders, argv[at + 1 : at + 2])
            workspace = workspace if all(is_within(each, workspace) for each in folders) else folders[0]
    verb, *words = [word for at, word in enumerate(argv) if at and at not in own] or [""]
    operands, discards = _operands(words, _GIT_OPTIONS_WITH_A_VALUE), "deletes" in part.tags
    after_dashes = words[words.index("--") + 1 :] if "--" in words else []
    match verb:
        case "restore" | "rm" if discards or (verb == "rm" and not {"--cached", "-n", "--dry-run"} & set(words)):
            chosen = operands
        case "clean" if discards:
            chosen = operands or ["."]
        case "checkout" | "switch" | "reset" if (
            discards and not after_dashes and {"--hard", "-f", "--force"} & {*words}
        ):
            chosen = [":/"]
        case "checkout":
            chosen = after_dashes or [word for word in operands if discards or _FILE_NAME.fullmatch(word)]
        case "stash" if operands[:1] == ["push"] or after_dashes:
            chosen = after_dashes or operands[1:]
        case _:
            return [], []
    named = _from(folders, [word for word in chosen if not word.startswith(":")])
    named += _from([workspace] if workspace else [], [word[2:] or "." for word in chosen if word.startswith(":/")])
    # In a path that git is given, `*` stands for folders too.
    reaches = [Reach(path.replace("/*", f"/{ANY_FOLDERS}/*", ANY_FOLDERS not in path), True) for path in named]
    return [path for path in named if path != workspace], reaches


def _operands(words: Sequence[str], options_with_a_value: frozenset[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word and word[0] != "-" and before not in options_with_a_value]


def _from(folders: Sequence[str], words: Iterable[str]) -> list[str]:
    """Each word as a path from each folder. One that the shell had yet to expand says nothing."""
    known = [word for word in words if word[:1] not in ("~", "-") and "$" not in word and "`" not in word]
    return [posixpath.normpath(posixpath.join(folder, word)) for word in known for folder in folders]
