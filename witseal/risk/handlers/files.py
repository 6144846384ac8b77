"""cp, mv, ln, rsync, tar and others, where what happens to one path depends on the other arguments."""

from dataclasses import replace
from itertools import takewhile

from witseal.paths import within
from witseal.risk.calls import Call
from witseal.risk.paths import resolved
from witseal.risk.places import PROGRAM_FOLDERS, enclosed, guarded, region
from witseal.risk.values import UNSEEN, Pattern, Stream, join, tail

_BLANKS = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


def copy(call: Call) -> None:
    if _blanks_many(*call.arguments.operands[:2]):
        call.touch("empty", call.arguments.operands[1])
    recursive = call.arguments.has("-r", "-R", "-a", "--recursive", "--archive")
    _transfer(call, "search" if recursive else "read", "fill" if recursive else "write")


def _blanks_many(source: str = "", target: str = "") -> bool:
    """Whether /dev/null or the like is copied over every match of a wildcard, which loses their contents."""
    return source in _BLANKS and isinstance(target, Pattern)


def move(call: Call) -> None:
    discarded = call.arguments.operands[-1:] == ["/dev/null"]
    _transfer(call, "delete-tree" if discarded else "move", "write")


def link(call: Call) -> None:
    if len(call.arguments.operands) == 1 and not call.arguments.has("-t", "--target-directory"):
        call.arguments.operands.append(".")
    _transfer(call, "link", "write" if call.arguments.has("-f", "--force") else "create")
    if len(call.arguments.operands) == 2 and call.arguments.has("-s", "--symbolic"):
        _remember_link(call, *call.arguments.operands)


def _remember_link(call: Call, target: str, name: str) -> None:
    """The link is not on disk yet, but the rest of the line can go through it."""
    places = call.judge.places
    link_path = resolved(name, call.cwd, places, follow=False) or ""
    leads_to = resolved(target, link_path.rpartition("/")[0] or "/", places)
    # `ln -s file folder` makes the link inside the folder, and then the folder must keep its own meaning.
    if not (link_path and leads_to) or name.endswith("/") or link_path in places.temp_dirs:
        return
    # The command may fail, so the link is followed only where that makes a path matter more.
    scratch = ("workspace", "temp")
    matters = region(leads_to, places) not in scratch or guarded(leads_to, places) or enclosed(leads_to, places)
    if not matters or region(link_path, places) not in scratch or enclosed(link_path, places):
        return
    call.judge.spend(20)  # Each link slows every later path.

    def resolve(path: str) -> str:
        real = places.resolve(path)
        return leads_to + real[len(link_path) :] if within(real, link_path) and not guarded(real, places) else real

    call.judge.places = replace(places, resolve=resolve)


def _content(call: Call, source: str) -> Stream:
    """What a copy holds. A copy of a system's program behaves as a script that calls it would."""
    if source.rpartition("/")[0] in PROGRAM_FOLDERS and source.replace("/", "").isalnum():
        return Stream(f'exec {source} "$@"')
    return call.content(source) or UNSEEN


def _transfer(call: Call, on_source: str, on_target: str) -> None:
    operands, folders = call.arguments.operands, call.arguments.values("-t", "--target-directory")
    if not (folders or len(operands) > 1):
        call.add("changes")
        return
    sources, target = (operands, folders[-1]) if folders else (operands[:-1], operands[-1])
    for source in sources:
        call.touch(on_source, source)
    _judge_target(call, on_target, sources, target, into_folder=bool(folders))


def _judge_target(call: Call, action: str, sources: list[str], target: str, into_folder: bool = False) -> None:
    into_folder |= len(sources) > 1 or target.endswith(("/", "/.", "..")) or target in (".", call.judge.places.home)
    for source in sources:
        name = tail(source, source.rstrip("/").rfind("/") + 1)
        inside = join([target, "" if target.endswith("/") else "/", name])
        if into_folder:
            call.touch(action, inside, _content(call, source))
            continue
        call.touch(action, target, _content(call, source))
        # The target may be a folder all the same, which matters if that puts the file in a guarded place.
        trial = call.trial()
        trial.touch("create", inside)
        if "evidence" in trial.findings.tags:
            call.findings.absorb(trial.findings)


def _is_remote(operand: str) -> bool:
    return ":" in operand.partition("/")[0]


def remote_copy(call: Call) -> None:
    """scp and rsync, where either end may be `host:path`."""
    arguments = call.arguments
    *sources, target = arguments.operands or [""]
    if any(map(_is_remote, arguments.operands)):
        call.add("pushes" if sources and _is_remote(target) else "network")
    if not sources or (call.entry.name == "rsync" and arguments.has("-n", "--dry-run", "--list-only")):
        call.add("reads")
        return
    for source in sources:
        if not _is_remote(source):
            call.touch("move" if arguments.has("--remove-source-files") else "search", source)
    deletes = any(option.startswith("--del") and option != "--delay-updates" for option in arguments.options)
    if not _is_remote(target):
        _judge_target(call, "fill", sources, target)
        if deletes:
            mirrored = sources[0].endswith(("/", ".")) or len(sources) > 1
            call.touch("delete-tree", target if mirrored else join([target, "/", sources[0].rpartition("/")[2]]))
    elif deletes:
        call.add("demolishes", "deletes whatever the other machine has that the source lacks")


def dd(call: Call) -> None:
    sources, targets = ([tail(word, 3) for word in call.words if word.startswith(key)] for key in ("if=", "of="))
    for source in sources:
        call.touch("read", source)
    for target in targets:
        call.touch("empty" if any(_blanks_many(source, target) for source in sources) else "write", target)


def chmod(call: Call) -> None:
    recursive = call.arguments.has("-R", "--recursive")
    # A mode such as -x looks like an option, and then every operand is a path.
    has_mode = not call.arguments.has("--reference", "-r", "-w", "-x", "-X", "-s", "-t")
    mode = call.arguments.operands[0] if has_mode and call.arguments.operands else ""
    if call.entry.name == "chmod":
        octal_bit = mode.isdigit() and len(mode.lstrip("0")) == 4 and mode.lstrip("0")[0] in "4567"
        if octal_bit or any("s" in clause.partition("+")[2] and clause[0] != "g" for clause in mode.split(",")):
            call.add("escalates", "makes a program run as its owner")
        elif (mode.isdigit() and mode[-1] in "2367") or mode.startswith(("a+w", "o+w", "a+rw", "o+rw", "ugo+rw")):
            call.findings.add(3, "chmod lets every user of the machine write.", "privilege")
        elif recursive and mode in ("0", "000", "0000", "a-rwx", "ugo-rwx", "u-rwx", "a="):
            call.findings.add(3, "chmod makes a whole folder unreadable.", "writes")
    call.add("changes")
    for path in call.arguments.operands[has_mode:]:
        call.touch("chmod-tree" if recursive else "chmod", path)


def tar(call: Call) -> None:
    """Spell the old form, `tar czf a.tgz`, with dashes, and leave the rest to the entry `tar -`."""
    words = call.words
    if words and not words[0].startswith("-"):
        rest, spelt = words[1:], []
        for letter in words[0][:32]:
            spelt.append("-" + letter)
            if spelt[-1] in call.entry.values and rest:
                spelt.append(rest.pop(0))
        words = spelt + rest
    if entry := call.entry.table.entry("tar -"):
        call.follow(entry, words)


def zipped(call: Call) -> None:
    """After `-x`, the words up to the next option are patterns to leave out."""
    after = call.words[call.words.index("-x") + 1 :] if "-x" in call.words else []
    left_out = list(takewhile(lambda word: not word.startswith("-"), after))[1:]  # The first is the option's value.
    sources = call.arguments.operands[1:]
    for pattern in left_out:
        call.arguments.add("-x", pattern)
        if pattern in sources:
            sources.remove(pattern)
    for source in sources:
        if source != "-":
            call.touch("search", source)


def checkpoint_actions(call: Call) -> None:
    for action in call.arguments.values("--checkpoint-action"):
        if action.startswith("exec="):
            call.run_line(tail(action, 5))


def patched(call: Call) -> None:
    """The files that a patch names, when the line itself supplies the patch."""
    for line in (call.stdin.text or call.stdin.draft or "\n".join(call.words)).splitlines():
        for mark in ("+++ b/", "*** Update File: ", "*** Add File: ", "*** Move to: ", "*** Delete File: "):
            if line.startswith(mark):
                call.touch("delete" if "Delete" in mark else "write", line[len(mark) :].partition("\t")[0])
