"""Steps 1 to 7, and JSON itself."""

from collections.abc import Iterator

from vectors.generator import drafts
from vectors.generator.case import Case, changed, invalid, no_verdict, valid
from vectors.generator.drafts import (
    HASH,
    HOOK,
    action,
    asked,
    classified,
    decision,
    denial,
    filler,
    grant,
    imported,
    pack,
    ran,
    reported,
    result,
    rotation,
)
from vectors.generator.files import as_bytes, chain, lines, package, signed
from vectors.generator.signing import Json, key_rotation


def later(**keys: Json) -> list[Json]:
    return chain({"kind": "of_a_later_release", **keys})


def reading() -> Iterator[Case]:
    two = lines(chain(*filler(2)))
    packed = as_bytes(package(chain(*filler(1))))
    yield valid("json", "a BOM, CRLF and blank lines", b"\xef\xbb\xbf" + two.replace(b"\n", b"\r\n\r\n"))
    yield valid("json", "no LF after the last line", two[:-1])
    yield valid(
        "json",
        "other key order and escapes",
        b"".join(map(as_bytes, later(z="é\u2028😀/", a=0))).replace(b'"a":0', b'"a": -0'),
    )
    yield valid("json", "a raw U+2028 ends no line", later(text="a\u2028b\x7f\x1f"))
    yield valid(
        "json",
        "keys that JavaScript objects have",
        later(**{"__proto__": {"kind": "gap"}, "constructor": 1, "10": 1, "9": 1}),
    )
    yield valid("json", "the largest integers", later(numbers=[2**53 - 1, 1 - 2**53]))
    yield valid("json", "a package after a BOM", b"\xef\xbb\xbf" + packed)
    yield valid(
        "json",
        "a header with a fraction and keys in UTF-16 order",
        package(chain(*filler(1)), more={"\uff5e": 1e21, "😀": 0.5}),
    )
    yield invalid("json", "a key twice in an event", two.replace(b'{"breaker"', b'{"kind":"gap","breaker"'))
    yield invalid(
        "json", "a key twice in two spellings", two.replace(b'"failures":5', b'"failures":5,"f\\u0061ilures":5')
    )
    yield invalid("json", "a key twice in a package", packed.replace(b'"events":', b'"events":[],"events":'))
    yield invalid("json", "a lone surrogate", chain(*filler(1), {"kind": "x", "text": "\ud800"}))
    yield invalid("json", "bytes that are not UTF-8", two.replace(b"a/b", b"a\xffb"))
    yield invalid("json", "a torn last line", two[:-20])
    yield invalid("json", "a package that is cut short", packed[:-20])
    yield invalid("json", "text after a package", packed + b"{}")
    yield invalid("json", "a comma before a bracket", packed.replace(b'}],"receipts"', b'},],"receipts"'))
    yield invalid("json", "an integer too large to be exact", package(chain(*filler(1)), more=2**53 + 1))
    yield invalid(1, "an added __proto__", two.replace(b'{"breaker"', b'{"__proto__":{},"breaker"'))
    yield invalid(1, "an integer written as a fraction", two.replace(b'"failures":5', b'"failures":5.0'))
    yield no_verdict("json", "an empty file", b"\n")
    yield no_verdict("json", "JSON that is no evidence", {"name": "something else"})
    yield no_verdict("json", "UTF-16", two.decode().encode("utf-16"))
    yield no_verdict("versions", "a later format of events", later(schema_version="witseal.event.v2"))
    yield no_verdict(
        "versions", "a later format of package", package(later(), schema_version="witseal.evidence-package.v3")
    )
    yield no_verdict("versions", "later events in a package", package(later(schema_version="witseal.event.v2")))
    yield valid(
        "versions",
        "kinds of a later release",
        chain(*({"kind": kind} for kind in ("toString", "Action", "it's", "a\\b\n\u202e"))),
    )


def step_1() -> Iterator[Case]:
    yield valid(1, "every key of an action", chain(*drafts.every_key_of_an_action()))
    yield valid(1, "every other kind", chain(*drafts.every_other_kind()))
    yield valid(1, "a key that only other kinds have", chain(drafts.said("run", turn=1)))
    yield valid(1, "a leap day with nine decimals", later(timestamp="2028-02-29T23:59:59.123456789Z"))
    yield invalid(1, "an event was edited", changed(chain(*filler(2)), "1.tool", "a/c"))
    yield invalid(1, "a hash in capitals", [event | {"event_hash": event["event_hash"].upper()} for event in later()])
    yield invalid(1, "a line that is no event", [*later(), []])
    for reason, path, to in (
        ("a key is missing", "session_id", ...),
        ("null where it is not named", "agent_identifier", None),
        ("an optional key is null", "run_id", None),
        ("a number for a boolean", "classified_intent.redacted", 0),
        ("a boolean for a number", "policy_decision.part", False),
        ("a negative index", "policy_decision.part", -1),
        ("an unknown mode", "mode", "watch"),
        ("an unknown risk class", "classified_intent.risk_class", "C5"),
        ("an unknown action type", "classified_intent.intent.action_type", "constructor"),
        ("a day that does not exist", "timestamp", "2027-02-29T00:00:00Z"),
        ("a leap second", "timestamp", "2016-12-31T23:59:60Z"),
        ("a time with an offset", "timestamp", "2027-01-01T00:00:00+00:00"),
    ):
        yield invalid(1, reason, chain(changed(denial(), path, to)))
    yield invalid(1, "an outcome in what is no action", chain(drafts.repair() | {"outcome": "pending"}))
    yield invalid(1, "a number as the outcome of an unknown kind", later(outcome=1))
    yield invalid(1, "a fraction under an unknown key", later(more=1.5))
    yield invalid(1, "an integer of 2^53", later(more=2**53))
    yield invalid(1, "a key that is not ASCII", later(**{"é": 1}))


def step_2() -> Iterator[Case]:
    three = chain(*filler(3))
    yield valid(2, "three linked events", three)
    yield invalid(2, "the first event is gone", three[1:])
    yield invalid(2, "an event is gone", three[::2])
    yield invalid(2, "two events changed places", [three[0], three[2], three[1]])
    yield invalid(2, "the first event has a link", later(previous_event_hash=HASH))
    for reason, keys in (
        ("a link to another event", {"previous_event_hash": HASH}),
        ("another segment", {"chain_segment_id": "other"}),
        ("another schema_version", {"schema_version": "other"}),
        ("an event_id twice", {"event_id": "evt_0"}),
        ("a receipt_id that was an event_id", {"receipt_id": "evt_0"}),
    ):
        yield invalid(2, reason, chain(*filler(1), drafts.repair() | keys))


def step_3() -> Iterator[Case]:
    def held(hold: str) -> Json:
        return decision("deny", hold=hold, matched_rule=None, active_pack_hashes=[])

    def failed(failure: str) -> Json:
        return decision("deny", failure=failure, matched_rule=None, active_pack_hashes=[])

    def late(cause: str) -> Json:
        return reported(after_the_fact={"cause": cause, "event_id": "evt_earlier"})

    no_packs, killed = decision(active_pack_hashes=[]), {"execution_result": result(signal="SIGTERM", exit_code=-1)}
    granted = ran("approved_executed", **asked(grant_ids=["grant_1"]))
    for reason, events in (
        ("allowed, and killed", ran("allowed_executed_with_error", end=killed)),
        ("denied in witness mode", ran("witnessed_executed", mode="witness", policy_decision=decision("deny"))),
        ("a kill holds in witness mode", [denial("denied_by_kill", mode="witness", policy_decision=held("kill"))]),
        (
            "a pin holds only in gate mode",
            [
                denial("denied_by_pin", policy_decision=held("pin")),
                *ran("witnessed_executed", mode="witness", policy_decision=held("pin")),
            ],
        ),
        (
            "no packs",
            [
                *ran("no_policy_configured", end=killed, policy_decision=no_packs),
                denial("no_policy_configured", policy_decision=no_packs | {"outcome": "deny"}),
            ],
        ),
        (
            "failures",
            [
                denial("denied_by_classification_failure", policy_decision=failed("classification")),
                denial(policy_decision=failed("policy")),
            ],
        ),
        ("rejected", [denial("denied_by_approval", **asked("rejected"))]),
        ("delegated by a hook", ran("delegated_executed", source=HOOK, **asked("delegated"))),
        ("lost", ran("execution_lost", end={"execution_result": None})),
        ("each cause after the fact", [reported(), late("late"), late("input_changed"), late("denied")]),
        (
            "imported",
            [
                imported(),
                imported(execution_result=None, outcome="execution_unknown"),
                drafts.prompt(source="transcript:codex"),
            ],
        ),
        ("a standing grant", [grant(), *granted]),
        ("a grant revoked while the action runs", [grant(), granted[0], grant("revoked"), granted[1]]),
        ("a grant that is not in the chain", granted),
    ):
        yield valid(3, reason, chain(*events))

    risky = classified(risk_class="C4")
    untrusted = changed(decision("deny"), "matched_rule.standing", "untrusted") | {"outcome": "allow"}
    for reason, events in (
        ("a denied action ran", ran(policy_decision=decision("deny"))),
        ("a denial has a result", [denial(execution_result=result())]),
        ("an allowed action is called denied", [action("denied_by_policy")]),
        ("a failure is called a success", ran(end={"execution_result": result(exit_code=1)})),
        ("a rejected action ran", ran("approved_executed", **asked("rejected"))),
        ("delegated by no hook", ran("delegated_executed", **asked("delegated"))),
        ("an outcome names no intent", [action("allowed_executed", execution_result=result())]),
        ("an intent names an intent", [action(intent_recorded_event_id="evt_x")]),
        ("a hook's action is lost", ran("execution_lost", end={"execution_result": None}, source=HOOK)),
        ("imported in gate mode", [imported(mode="gate")]),
        ("imported with a hook's cause", [imported(after_the_fact={"cause": "no_intent", "event_id": None})]),
        ("after the fact from no hook", [reported(source="exec")]),
        ("after the fact with no earlier event", [reported("denied")]),
        ("an approval in witness mode", [action(mode="witness", **asked())]),
        ("a client approved", [action(**asked(principal=drafts.person("client")))]),
        ("a grant answered for C4", [grant(), granted[0] | {"classified_intent": risky}]),
        ("a revoked grant answered", [grant(), grant("revoked"), granted[0]]),
        ("a grant of another session answered", [grant(session_id="two"), granted[0]]),
        ("a grant of another person answered", [changed(grant(), "grant.principal.identifier", "bob"), granted[0]]),
        ("granted again", [grant(), grant("revoked"), grant()]),
        ("a hold that allows", [action(policy_decision=decision(hold="pin"))]),
        (
            "no pack asks for approval",
            [denial("no_policy_configured", policy_decision=no_packs | {"outcome": "require-approval"})],
        ),
        ("a rule of no active pack", [changed(denial(), "policy_decision.matched_rule.pack_version", "2.0.0")]),
        (
            "an untrusted pack allows",
            [action(policy_decision=changed(untrusted, "active_pack_hashes.0.standing", "untrusted"))],
        ),
        ("a part that is not there decided", [action(policy_decision=decision(part=1))]),
        ("a part is riskier than its action", [action(classified_intent=classified(risk_class="C0"))]),
        ("a stake of no part", [action(classified_intent=classified(stakes=[{"part": 1, "unsaved_work": "some"}]))]),
        (
            "a stake of nothing counts files",
            [action(classified_intent=classified(stakes=[{"part": 0, "unsaved_work": "none", "file_count": 1}]))],
        ),
        (
            "a signal with an exit code",
            ran("allowed_executed_with_error", end={"execution_result": result(signal="SIGTERM", exit_code=1)}),
        ),
        ("closed_because with a known end", [denial(closed_because="expired")]),
    ):
        yield invalid(3, reason, chain(*events))


def step_4() -> Iterator[Case]:
    intent, outcome = ran()
    hooked, taking = intent | {"source": HOOK}, denial(takes_over_event_id="evt_intent")
    yield valid(4, "an intent and its outcome", chain(intent, outcome))
    yield valid(4, "an intent is left open", chain(intent))
    yield valid(4, "a hook's intent is taken over", chain(hooked, *ran(name="evt_b", takes_over_event_id="evt_intent")))
    yield valid(4, "the intent is before the range", package(chain(intent, outcome), 1))
    yield valid(4, "the intent taken over is before the range", package(chain(hooked, taking), 1))
    yield invalid(4, "an outcome of no intent", chain(outcome))
    yield invalid(4, "two outcomes of one intent", chain(intent, outcome, outcome))
    yield invalid(4, "two outcomes of an intent before the range", package(chain(intent, outcome, outcome), 1))
    yield invalid(4, "an outcome before its intent in a range", package(chain(*filler(1), outcome, intent), 1))
    yield invalid(
        4, "an outcome with other arguments", chain(intent, changed(outcome, "classified_intent.intent.args", []))
    )
    yield invalid(4, "an outcome adds a client_call", chain(intent, outcome | {"client_call": drafts.client_call()}))
    yield invalid(4, "an outcome undoes another action", chain(intent | {"undoes": ["a"]}, outcome | {"undoes": ["b"]}))
    yield invalid(4, "an outcome of another turn", chain(intent, outcome | {"turn": {"model": "other"}}))
    yield invalid(4, "an outcome of another run", chain(intent, outcome | {"run_id": "run_2"}))
    yield invalid(4, "an intent of no hook is taken over", chain(intent, taking))
    yield invalid(4, "an intent of another session is taken over", chain(hooked | {"session_id": "two"}, taking))
    yield invalid(4, "two open intents share an id", chain(rotation(*chain(intent)), intent))


def steps_5_and_6() -> Iterator[Case]:
    intent, outcome = ran()
    handover = {"kind": "key_rotation", "key_rotation": key_rotation("owner", "next")}
    yield valid(5, "a rotation opens an intent", chain(rotation(*chain(intent)), outcome))
    yield valid(5, "a rotation after damage", chain(rotation(name="default@3", damage="it was cut", head=None)))
    yield valid(5, "a key rotation", chain(handover))
    yield invalid(5, "a gap", chain({"kind": "gap", "recorded_head": {"sequence": 4, "event_hash": HASH}}))
    yield invalid(5, "a rotation after the start", chain(*filler(1), rotation()))
    yield invalid(5, "a rotation opens a denial", chain(rotation(*chain(denial()))))
    for side in ("previous", "new"):
        other = key_rotation("owner", "thief")[f"{side}_signature"]
        yield invalid(
            5,
            f"the {side} key did not sign a key rotation",
            chain(changed(handover, f"key_rotation.{side}_signature", other)),
        )

    two = chain(*filler(2))
    yield valid(6, "it has the head", two, head=f"0:{two[0]['event_hash']}")
    yield invalid(6, "it has another event there", two, head=f"1:{HASH}")
    yield invalid(6, "it ends before the head", two[:1], head=f"1:{two[1]['event_hash']}")


def step_7() -> Iterator[Case]:
    def packed(outcome: str, content: Json, *others: Json, **changes: Json) -> Json:
        decided = decision(outcome, content, **changes)
        decided["active_pack_hashes"] += others
        return package(chain(action("pending", mode="witness", policy_decision=decided)))

    def of_workspace(default: str) -> Json:
        content = pack(pack_id="repo", default_decision=default)
        return {"pack_id": "repo", "version": "1.0.0", "content_hash": content, "standing": "trusted"}

    remembers = pack(
        rules=[],
        memory_rules=[
            {"id": "deny", "kind": "rate", "target": "a"},
            {"id": "require-approval", "kind": "approval", "target": "a"},
        ],
    )
    one = packed("deny", pack())
    yield valid(7, "a rule decided", one)
    yield valid(7, "a rule with memory denies", packed("deny", remembers))
    yield valid(7, "a rule with memory asks", packed("require-approval", remembers))
    yield valid(7, "a default decided", packed("deny", pack(default_decision="deny", weight=60.0), matched_rule=None))
    yield valid(7, "a workspace's default decided", packed("deny", pack(), of_workspace("deny"), matched_rule=None))
    yield invalid(
        7,
        "one hash with two ids",
        chain(action(), changed(action(), "policy_decision.active_pack_hashes.0.pack_id", "other")),
    )
    yield invalid(7, "a pack is missing", signed(one | {"policy_packs": []}))
    yield invalid(7, "a pack was edited", signed(changed(one, "policy_packs.0.description", "Another")))
    yield invalid(7, "a pack is there twice", signed(one | {"policy_packs": one["policy_packs"] * 2}))
    yield invalid(7, "a pack that no event names", signed(one | {"policy_packs": [pack(), pack(pack_id="other")]}))
    yield invalid(7, "a pack of another version", packed("deny", pack(version="2.0.0")))
    yield invalid(7, "the rule is not in its pack", packed("deny", pack(rules=[])))
    yield invalid(7, "the rule decides otherwise", packed("deny", changed(pack(), "rules.0.decision", "allow")))
    yield invalid(7, "not the strictest default", packed("allow", pack(default_decision="deny")))
    yield invalid(
        7, "a workspace's default loosens", packed("allow", pack(default_decision="deny"), of_workspace("allow"))
    )


GROUPS = (reading, step_1, step_2, step_3, step_4, steps_5_and_6, step_7)
