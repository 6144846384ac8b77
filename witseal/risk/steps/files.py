"""The steps of rm, cp, mv, redirects and their kin."""

import glob
import re
from collections.abc import Sequence
from dataclasses import replace

from witseal.risk.calls import Call
from witseal.risk.paths import absolute
from witseal.risk.results import Use
from witseal.risk.steps.kinds import Act, Derive, NewFolder, Overwrite, Remove, Target, Transfer
from witseal.risk.values import Everything, Found, Pattern, Unknown
from witseal.words import word_set

REMOVALS = ("delete", "empty", "sweep", "delete-tree")

_COPIERS = word_set("cp install")
_SHREDDERS = word_set("shred gshred srm wipe scrub")
_ARCHIVERS = word_set("tar gtar gnutar bsdtar zip")
# Any other program that writes an operand edits it, as `sed -i`, a formatter or a database does.
_REPLACES_OPERANDS = word_set("tee sponge dd gdd dcfldd uniq xxd curl wget aws") | _ARCHIVERS - {"zip"}
_SCRIPTED_FILTERS = word_set("sed awk")  # They edit an operand, and replace a file that their script names.
_OUTPUT_OPTIONS = (
    "-o",
    "-O",
    "--output",
    "--output-file",
    "--output-document",
    "--out",
    "--outfile",
    "-out",
    "-keyout",
)
_SPARES_TARGET = ("-n", "--no-clobber", "-i", "--interactive", "-b", "--backup", "--ignore-existing")
_FRESH_NAME = re.compile(r"\$\$|\$\{?(RANDOM|BASHPID)|[(`] *(date|uuidgen|mktemp)\b")
_OTHER_WILDCARDS = re.compile(
    r"[?*+@!]\([^/]*\)|\[\^[^/]*\]|\[[^/\[]*\[:[^/]*\]"
)  # A shell has these, and `glob` does not.
_ENDING = re.compile(r"\.\w+$")
_SOME_MATCH = "match*"  # How the classifier ends a name that a test picks out in a way that it does not follow.


def target_of(path: str, cwd: str | None) -> Target:
    written = str(path)
    if not isinstance(path, (Pattern, Unknown)):
        return Target(absolute(path, cwd), written)
    start = cwd and glob.escape(cwd)
    if isinstance(path, Unknown):
        pattern, ending = absolute(path, start), _ENDING.search(path, path.known)
        return Target(pattern and pattern + (ending[0] if ending else ""), written, is_pattern=True, is_guess=True)
    if not isinstance(path, Found):
        plain = _OTHER_WILDCARDS.sub("*", path)
        return Target(absolute(plain, start), written, is_pattern=True, is_guess=plain != path)
    folder, _, name = written.rpartition("/")
    is_guess = name.endswith(_SOME_MATCH)
    name = "*" if is_guess or isinstance(path, Everything) else name
    is_pattern = glob.has_magic(folder)
    return Target(
        absolute(folder or "/", start if is_pattern else cwd),
        written,
        is_pattern=is_pattern,
        name=name,
        is_guess=is_guess,
    )


def file_acts(call: Call) -> list[Act]:
    name, arguments, uses = call.entry.name if hasattr(call, "entry") else "", call.arguments, call.findings.uses
    if call.program in _SHREDDERS and call.findings.risk:
        return [Remove(target_of(path, call.cwd), is_recursive=True) for path in arguments.operands]
    if name == "mkdir":
        return [NewFolder(target_of(use.path, use.cwd)) for use in uses]
    if not uses:
        return []
    spares = arguments.has(*_SPARES_TARGET)
    if name in _COPIERS and not arguments.has("-d", "--directory") and arguments.operands[:1] != ["/dev/null"]:
        return transfers(call, overwrites=not spares, keeps=not arguments.has("-s", "--symbolic-link"))
    if name == "mv" and arguments.operands[-1:] != ["/dev/null"]:
        return transfers(call, moves=True, overwrites=not spares)
    if name == "ln":
        return transfers(call, overwrites=arguments.has("-f", "--force") and not spares, keeps=False)
    if call.program in ("rsync", "scp"):
        return _synchronised(call, spares)
    if call.code:
        return _in_code(uses, is_in_place=arguments.has("-i") or "r+" in call.code)
    read = [use.path for use in uses if use.action in ("read", "search")]
    acts: list[Act] = []
    for use in uses:
        is_output = (
            name in _COPIERS
            or call.program in _REPLACES_OPERANDS
            or use.path in arguments.values(*_OUTPUT_OPTIONS)
            or (name in _SCRIPTED_FILTERS and use.path not in arguments.operands)
            or (call.name.endswith(" cp") and ":" not in use.path.partition("/")[0])
        )
        if use.action == "write" and is_output and use.path not in read:
            acts += use_acts(use)
        if use.action == "write":
            keeps = call.program in _ARCHIVERS and not arguments.has("--exclude", "-x", "-X", "--exclude-from", "-C")
            acts += (Derive(target_of(each, use.cwd), target_of(use.path, use.cwd), keeps) for each in read)
    return acts + [act for use in uses if use.action in REMOVALS for act in use_acts(use)]


def use_acts(use: Use) -> list[Act]:
    """The acts of a use that removes a path, or writes over it."""
    target = target_of(use.path, use.cwd)
    if use.action in ("write", "empty"):
        return [] if isinstance(use.path, Unknown) and _FRESH_NAME.search(use.path) else [Overwrite(target)]
    is_recursive = use.action == "delete-tree" or (target.is_guess and not target.name)
    return [Remove(target, is_recursive)] if use.action in REMOVALS else []


def transfers(call: Call, *, moves: bool = False, overwrites: bool, keeps: bool = True) -> list[Act]:
    operands, folders = call.arguments.operands, call.arguments.values("-t", "--target-directory")
    if not (folders or len(operands) > 1):
        return []
    sources, target = (operands, folders[-1]) if folders else (operands[:-1], operands[-1])
    into_folder = True if folders or len(sources) > 1 else False if call.arguments.has("-T") else None
    transfer = Transfer(
        source=Target(None),
        target=target_of(target, call.cwd),
        into_folder=into_folder,
        moves=moves,
        copies_folders=moves or call.arguments.has("-r", "-R", "-a", "--recursive", "--archive"),
        overwrites=overwrites and not (isinstance(target, Unknown) and _FRESH_NAME.search(target)),
        keeps=keeps and not call.arguments.has("-u", "--update"),
    )
    is_symbolic = not keeps and call.arguments.has("-s", "--symbolic", "--symbolic-link")
    return [
        replace(transfer, source=target_of(source, call.cwd), link_text=str(source) if is_symbolic else None)
        for source in sources
    ]


def _synchronised(call: Call, spares: bool) -> list[Act]:
    """rsync and scp. With a closing slash, a source of rsync stands for what is in it."""
    arguments = call.arguments
    *sources, target = arguments.operands
    if ":" in target.partition("/")[0]:
        return []
    acts: list[Act] = []
    for source in sources:
        from_here = target_of(source, call.cwd) if ":" not in source.partition("/")[0] else Target(None, source)
        if from_here.path and call.program == "rsync" and source.endswith("/"):
            from_here = replace(from_here, path=from_here.path + ".")
        transfer = Transfer(
            source=from_here,
            target=target_of(target, call.cwd),
            into_folder=True if source.endswith("/") or len(sources) > 1 else None,
            copies_folders=arguments.has("-r", "-a", "--recursive", "--archive"),
            moves=arguments.has("--remove-source-files"),
            overwrites=not spares or arguments.has("-i"),  # To rsync and scp, -i means something else.
            mirrors="deletes" in call.findings.tags and not arguments.has("-b", "--backup"),
            excluded=() if arguments.has("--delete-excluded", "--include") else (*arguments.values("--exclude"),),
        )
        acts.append(transfer)
    return acts


def _in_code(uses: Sequence[Use], *, is_in_place: bool) -> list[Act]:
    """Inline code counts where its target can be read. Writing a file that it has read is an edit."""
    acts: list[Act] = []
    for earlier, use in zip([None, *uses], uses, strict=False):
        if isinstance(use.path, Unknown):
            continue
        if use.action == "write" and earlier and earlier.action == "move":
            acts.append(
                Transfer(source=target_of(earlier.path, use.cwd), target=target_of(use.path, use.cwd), moves=True)
            )
        elif use.action != "write" or not (_is_read(use.path, uses) or is_in_place):
            acts += use_acts(use)
    return acts


def _is_read(path: str, uses: Sequence[Use]) -> bool:
    """The read may stand after the write, as in `p.write_text(p.read_text())`."""
    return any(use.action == "read" and (use.path == path or isinstance(use.path, Unknown)) for use in uses)
