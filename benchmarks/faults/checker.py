"""Hold what is on disk against what really ran and what the user was told. Each check yields the problems it finds.

The chains are read with `json` and `hashlib` alone, so a fault in the program cannot hide itself.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import msgspec

from benchmarks.faults.scene import Scene
from tests.product import COMMAND
from witseal.store.layout import DataDir
from witseal.workspace.change_lists import ChangeList, content_of
from witseal.workspace.content_store import ContentStore

# A temporary file stays until the next one is made in its folder, so there are as many as ever wrote there at once.
MOST_TEMPORARY_FILES_IN_A_FOLDER = 3


def chain_files(scene: Scene, segment: str = "default") -> list[Path]:
    """Oldest first. An interrupted rotation has given the open chain a second name, which is left out."""
    current = scene.data_dir / "chains" / f"{segment}.jsonl"
    closed = sorted(current.parent.glob(f"{segment}@*.jsonl"), key=lambda path: int(path.stem.partition("@")[2]))
    return [*(path for path in closed if not path.samefile(current)), current] if current.exists() else closed


def events_in(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def all_events(scene: Scene, segment: str = "default") -> list[dict]:
    return [event for path in chain_files(scene, segment) for event in events_in(path)]


def imported(scene: Scene) -> Counter[tuple[str, str]]:
    """The number of imported events, by session and kind."""
    rows = (event for event in all_events(scene, "imported") if "transcript_row" in event)
    return Counter((event["session_id"], event["kind"]) for event in rows)


def temporary_files(scene: Scene) -> list[Path]:
    return [path for path in scene.home.rglob("*") if path.suffix in (".tmp", ".draft")]


def temporary_file_versions(scene: Scene) -> set[tuple[Path, int]]:
    versions = set()
    for path in temporary_files(scene):
        with suppress(FileNotFoundError):  # A handler whose caller was killed may still be at work.
            versions.add((path, path.stat().st_ctime_ns))
    return versions


def problems(scene: Scene) -> list[str]:
    """For when nothing is running, and each kind of command has had one turn without a fault."""
    events = all_events(scene)
    found = [*broken_links(scene), *unrecorded(scene, events), *forgotten(scene, events), *unpaired(events)]
    found += [*disturbed(scene, events), *unchecked(scene, events), *misimported(scene), *hollow_snapshots(scene)]
    found += [*scene.harm, *forked_keys(scene, events), *litter(scene), *invalid(scene)]
    return [*found, *disagreements(scene)] if scene.servers else found


def broken_links(scene: Scene) -> Iterator[str]:
    previous = None
    for path in chain_files(scene):
        events = events_in(path)
        if previous and events[0]["previous_segment"]["head"]["event_hash"] != previous:
            yield f"{path.name} does not follow the chain before it"
        previous = None
        for sequence, event in enumerate(events):
            body = {key: value for key, value in event.items() if key != "event_hash"}
            digest = sha256(json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())
            if (event["sequence"], event["previous_event_hash"]) != (sequence, previous):
                yield f"{path.name} is broken at line {sequence}"
            if digest.hexdigest() != event["event_hash"]:
                yield f"{path.name} has a wrong hash at line {sequence}"
            if event["kind"] == "gap" or event.get("previous_segment", {}).get("damage"):
                yield f"{path.name} records damage at line {sequence}"
            previous = event["event_hash"]


def _outcomes_by_token(events: list[dict]) -> dict[str, list[str]]:
    outcomes = defaultdict(list)
    for event in events:
        if event["kind"] == "action" and event["source"] != "undo":  # An undo is checked by its files.
            tool = event["classified_intent"]["intent"].get("tool", "")
            outcomes[event["session_id"] + (tool and "." + re.findall("[a-z]+", tool)[-1])].append(event["outcome"])
    return outcomes


def _has_run(outcome: str) -> bool:
    return outcome.endswith(("_executed", "_executed_with_error"))


def unrecorded(scene: Scene, events: list[dict]) -> Iterator[str]:
    ran, outcomes = Counter(scene.ran.read_text().split()), _outcomes_by_token(events)
    for token, times in ran.items():
        if not any(each == "pending" or _has_run(each) for each in outcomes[token]):
            yield f"{token} ran unrecorded"
        if times > 1:
            yield f"{token} ran {times} times"
    for token, recorded in outcomes.items():
        # One that ended with an error may have failed before it could leave its token.
        if sum(each.endswith("_executed") for each in recorded) > ran[token]:
            yield f"{token} is recorded as run more often than it ran"


def forgotten(scene: Scene, events: list[dict]) -> Iterator[str]:
    told, outcomes = scene.told, _outcomes_by_token(events)
    missing = told.events - {event[key] for event in events for key in ("event_id", "receipt_id")}
    missing |= {token for token in told.admitted if "pending" not in outcomes[token]}
    missing |= {token for token in told.succeeded if not any(map(_has_run, outcomes[token]))}
    missing |= {token for token in told.denied if set(outcomes[token]) != {"denied_by_policy"}}
    return (f"{each} was acknowledged and is lost" for each in sorted(missing))


def disturbed(scene: Scene, events: list[dict]) -> Iterator[str]:
    """An action whose own command met no fault is on record as if the resident had met none either."""
    told, outcomes, ran = scene.told, _outcomes_by_token(events), set(scene.ran.read_text().split())
    for token in sorted(told.undisturbed & (ran | told.succeeded | told.denied)):
        recorded = ["ran" if _has_run(each) else each for each in outcomes[token]]
        if recorded != (["denied_by_policy"] if token in told.denied else ["pending", "ran"]):
            yield f"{token} is recorded as {', '.join(outcomes[token])}"
    results = [(event["session_id"], event["execution_result"]) for event in events if event.get("execution_result")]
    with_effects = {session for session, result in results if result.get("effects", {}).get("complete")}
    yield from (f"{token} has no effects on record" for token in sorted(told.undisturbed & told.watched - with_effects))


def unchecked(scene: Scene, events: list[dict]) -> Iterator[str]:
    checked = {event["session_id"] for event in events if event["kind"] == "claim_check"}
    yield from (f"{token} has a reply that was never checked" for token in sorted(scene.told.replied - checked))


def misimported(scene: Scene) -> Iterator[str]:
    found = imported(scene)
    for session, kind in found | scene.transcribed:
        if (times := found[session, kind]) != (wanted := scene.transcribed[session, kind]):
            yield f"the session {session} has {wanted} of the kind {kind}, and {times} were imported"
    for path in chain_files(scene, "imported"):
        if (done := scene.run([*COMMAND, "--segment", path.stem, "verify", "--content"])).returncode:
            yield f"verify does not say VALID of {path.name}: {done.stdout}{done.stderr}"


def hollow_snapshots(scene: Scene) -> Iterator[str]:
    """A snapshot that an event names holds each file as it was before, or says why not. Only a purge removes one."""
    events = all_events(scene)
    last_purge = max((at for at, event in enumerate(events) if event["kind"] == "purge"), default=0)
    outcomes = [event for event in events[last_purge:] if "snapshot" in effects_of(event)]
    with ContentStore(DataDir(str(scene.data_dir))) if outcomes else nullcontext() as store:
        for event in outcomes:
            if (listed := store.get_at(bytes.fromhex(effects_of(event)["snapshot"]))) is None:
                yield f"{event['session_id']} names a snapshot that is not there"
                continue
            for change in msgspec.msgpack.decode(listed, type=ChangeList).changes:
                entry = change.before
                if entry and not (entry.is_folder or entry.unsaved) and content_of(store, entry, {}) is None:
                    yield f"{event['session_id']} names a snapshot that lacks {change.path}"


def effects_of(event: dict) -> dict:
    return event.get("unreported_effects") or (event.get("execution_result") or {}).get("effects") or {}


def unpaired(events: list[dict]) -> Iterator[str]:
    intents = {event["event_id"]: event["session_id"] for event in events if event.get("outcome") == "pending"}
    closed = Counter(filter(None, (event.get("intent_recorded_event_id") for event in events)))
    yield from (f"{intents[each]} has an intent with {closed[each]} outcomes" for each in intents if closed[each] != 1)
    yield from (f"the outcome of {each} has no intent" for each in closed.keys() - intents.keys())


def forked_keys(scene: Scene, events: list[dict]) -> Iterator[str]:
    rotations = [event["key_rotation"] for event in events if event["kind"] == "key_rotation"]
    if any(earlier["new_key"] != later["previous_key"] for earlier, later in pairwise(rotations)):
        yield "one key was handed over twice"
    if rotations and rotations[-1]["new_key"] != scene.ok("key", "show").strip():
        yield "the key in use is not the one that the chain names"
    for key in scene.told.keys - {each["new_key"] for each in rotations}:
        yield f"the rotation to {key} was acknowledged and is lost"


def litter(scene: Scene) -> Iterator[str]:
    for folder, number in Counter(path.parent for path in temporary_files(scene)).items():
        if number > MOST_TEMPORARY_FILES_IN_A_FOLDER:
            yield f"{number} temporary files are left in {folder}"
    if len(private_keys := list(scene.data_dir.glob("keys/*.pem"))) > 1:
        yield f"{len(private_keys)} private keys are left"
    if markers := list(scene.data_dir.glob("running/*/*-evt_*")):
        yield f"{len(markers)} markers of running actions are left"
    # An empty one was never acknowledged, and is dropped after a day.
    if replies := [path for path in scene.data_dir.glob("waiting-replies/*/*") if path.stat().st_size]:
        yield f"{len(replies)} replies are left waiting"


def invalid(scene: Scene) -> Iterator[str]:
    """`verify` is given the last checkpoint that was printed for each chain, and the notary's word."""
    last = {note.split("\n")[0]: note for note in scene.told.checkpoints}
    servers = scene.servers
    notary = ("--notary-url", servers.notary_url, "--notary-key", servers.notary_key) if servers else ()
    for generation, path in enumerate(chain_files(scene)):
        options = ["--json", "--content", *notary]
        for note in (note for origin, note in last.items() if origin.endswith(f"/{generation}")):
            (scene.outside / "checkpoint").write_text(note)
            options += ["--checkpoint", str(scene.outside / "checkpoint")]
        done = scene.run([*COMMAND, "--segment", path.stem, "verify", *options])
        if done.returncode:
            yield f"verify does not say VALID of {path.name}: {done.stdout}{done.stderr}"
        elif servers and (verdict := json.loads(done.stdout))["fixed_to_sequence"] != verdict["last_sequence"]:
            yield f"the notary has not caught up with {path.name}: {verdict['notaries']}"


def disagreements(scene: Scene) -> Iterator[str]:
    machine = "(SELECT id FROM fleet_machines WHERE key = %s)"
    key, query = scene.ok("key", "show").strip(), scene.servers.query
    held = query(
        "SELECT line FROM fleet_events JOIN fleet_chains ON chain = id "
        f"WHERE machine = {machine} ORDER BY generation, sequence",
        key,
    )
    if [json.loads(line) for (line,) in held] != all_events(scene):
        yield f"the collector holds {len(held)} events, and not each of ours once"
    for kind, reason in query(f"SELECT kind, reason FROM fleet_incidents WHERE machine = {machine}", key):
        yield f"the collector saw a {kind}: {reason}"
