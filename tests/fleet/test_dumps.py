"""A database that any release left is upgraded and served whole."""

import json
from hashlib import sha256

import pytest

from tests.fleet.team import collecting
from tests.fleet.write_dump import ALERTS, DUMPS, NOTARY
from witseal import __version__
from witseal.fleet import database, watching
from witseal.fleet.protocol import PUSH, Batch, Credentials

STORED = """SELECT (SELECT sum(length(line)) FROM fleet_events) + (SELECT sum(length(content)) FROM fleet_objects)
    + (SELECT sum(length(request)) FROM fleet_incidents)"""


@pytest.fixture(params=sorted({*DUMPS.glob("*.sql"), DUMPS / f"{__version__}.sql"}), ids=lambda path: path.stem)
def restored(request, cluster, tmp_path):
    url = cluster.new_database("TEMPLATE template0")
    cluster.run(request.param.read_text("utf-8"), url)
    database.migrate(engine := database.connect(url))
    engine.dispose()
    with collecting(url, tmp_path, NOTARY) as fleet:
        yield fleet


def test_all_that_it_holds_is_verified_found_and_exported_and_it_takes_more(restored, witseal, monkeypatch):
    def rows(*command):
        return [json.loads(line) for line in witseal.ok(*command, "--json", *there).splitlines()]

    there = "--database", restored.database
    verdict = witseal.verdict(*there, "--content", "--notary-key", restored.key)
    assert (verdict["verdict"], verdict["events"]) == ("VALID", 8)
    assert "3 of them to the end" in " ".join(verdict["proved"])

    assert len(rows("events", "list")) == 8
    assert rows("events", "list") == rows("events", "list", "--no-index")
    assert [each["sequence"] for each in rows("events", "list", "--actions", "--grep", "größe")] == [1]
    [busiest, *_] = rows("stats", "--by", "workspace")[0]["by"]["workspace"]
    assert len(rows("events", "list", "--actions", "--workspace", busiest["name"])) == busiest["actions"]
    assert "./build" in restored.page("/activity")[1]

    ada, bob = rows("fleet", "machines")
    assert (ada["events"], bob["events"], ada["key"] != ada["first_key"]) == (6, 2, True)
    witseal.ok("--segment", "default@1", "evidence", "export", *there, "--machine", "ada", "--out", "a")
    assert witseal.verdict("a", "--public-key", ada["first_key"])["verdict"] == "VALID"

    # The request that it kept is that release's protocol, as it was on the wire.
    [fork] = rows("fleet", "incidents", "1")
    body, sender = fork["request"].encode(), Credentials.open(fork["credentials"], restored.key, PUSH)
    assert (fork["kind"], sender.key, sender.body_hash) == ("fork", bob["key"], sha256(body).hexdigest())
    assert Batch.parse(body).heading.checkpoint == fork["offered_checkpoint"]

    delivering = []
    monkeypatch.setattr(watching, "_deliver", lambda outbox, *_: delivering.extend(outbox.waiting))
    watching.Watch(restored.engine, ALERTS, 10**15).round()
    assert [each["body"]["trigger"] for each in delivering] == ["fork"]

    [(held,)] = restored.sql(STORED)
    assert (ada["stored_bytes"] + bob["stored_bytes"], bob["open_incidents"]) == (held, ["fork"])

    newcomer = restored.machine("cy")
    newcomer.act("true")
    assert newcomer.push()["default"].sent == 2
    assert witseal.verdict(*there)["events"] == len(rows("events", "list")) == 10


def test_the_content_that_it_holds_is_dated_and_can_be_purged(restored, witseal):
    there = "--database", restored.database
    dates = restored.sql(
        "SELECT received_at, to_timestamp(time / 1000.0) FROM fleet_contents JOIN index_events USING (position)"
    )
    assert [received >= recorded for received, recorded in dates] == [True] * len(dates)
    [(blobs,)] = restored.sql("SELECT count(*) FROM fleet_objects WHERE NOT is_pack")
    purged = json.loads(witseal.ok("fleet", "purge", "--machine", "ada", "--all", "--json", *there))
    assert purged["blobs"] == blobs == len(dates) > 0
    assert witseal.ok("events", "list", "--json", "--grep", "größe", *there) == ""
    assert restored.sql("SELECT sum(stored_bytes) FROM fleet_machines") == restored.sql(STORED)
    assert witseal.verdict(*there, "--content")["valid"]
