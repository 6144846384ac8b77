import pytest

from tests.apis.client import answer_in, call, serving
from tests.apis.loopback import answer, loopback
from tests.apis.specs import listed, parameter, run, shop, states
from tests.mcp.proxy.web import listening, names_listed, official_client
from tests.product import COMMAND, pack, rule, wait_until
from witseal.apis.calling.exchange import CallLimits
from witseal.apis.manager import ApiManager, api_caller
from witseal.apis.server import ApiServer
from witseal.errors import InputError
from witseal.process.completion import Completion
from witseal.settings.settings import Settings
from witseal.tools.gate import ToolGate

SECRET = "plain-words-only"


def test_calls_pass_the_pins_the_schema_the_policy_kills_rules_and_the_breaker(witseal, server, save, monkeypatch):
    monkeypatch.setenv("WITSEAL_API_SHOP__BEARER_TOKEN", SECRET)
    run("api", "import", save(shop()), "--name", "shop", "--base-url", server.url, "--auth", "bearer")
    witseal.use(pack(rule("no-deleting", "deny", risk_class="C3")))
    with serving(witseal) as connection:

        def refusal(tool, **arguments):
            result = call(connection, tool, arguments)
            assert result.is_error
            return result.content[0].text

        assert names_listed(connection) == []
        assert "no person has approved" in refusal("search")
        run("tools", "approve", "--all")
        assert len(names_listed(connection)) == 6
        assert "/limit must be of type integer" in refusal("getStock", limit="abc")
        assert "no-deleting" in refusal("deleteItem", id=1)
        run("tools", "kill", "listItems")
        assert "killed" in refusal("listItems")
        run("rules", "add", "--kind", "parameter", "--target", "addItem", "--parameter", "body.price", "--max", "9")
        assert "at most 9" in refusal("addItem", body={"name": "a", "price": 10})
        run("rules", "add", "--kind", "approval", "--target", "shop/getStock")
        assert "approvals grant" in refusal("getStock")
        assert server.received == []

        server.respond = lambda request: answer({"saw": request.headers["authorization"]})
        assert answer_in(call(connection, "search", {"q": f"a {SECRET}"}))["body"] == {"saw": "Bearer [REDACTED]"}
        assert server.received[0].headers["authorization"] == f"Bearer {SECRET}"
        for status in (404, 500):
            server.respond = lambda _, status=status: answer({}, status)
            assert all(f'"status":{status}' in refusal("getItem", id=1) for _ in range(5))
        assert "breaker" in refusal("getItem", id=1)
    assert len(server.received) == 11
    actions = [event for event in witseal.events() if event["kind"] == "action"]
    assert {event["source"] for event in actions} == {"api"}
    assert "network" in actions[-1]["classified_intent"]["tags"]
    assert not any(SECRET.encode() in each.read_bytes() for each in witseal.home.rglob("*") if each.is_file())


def test_a_call_right_after_a_repair_is_judged_by_the_repaired_tool(server, save, approved):
    manager = ApiManager(Settings(None, None))
    gate = ToolGate(manager.recorder, api_caller(manager.settings, "test", mode="gate"), "shop")
    ApiServer(gate, manager.store.watched("shop"), lambda api: list(api.tools), CallLimits())
    newer = shop()
    newer["paths"]["/search"]["get"]["parameters"].append(parameter("page"))
    run("api", "repair", "apply", "--against", save(newer))
    begun = gate.begin("search", {"page": "2"})
    assert begun.refusal is None
    begun.finish(Completion(), failed=False)


def test_a_filter_over_http_leaves_the_other_tools_to_be_approved(witseal, server, imported):
    command = [
        *COMMAND,
        "api",
        "serve",
        "--http",
        "--port",
        "0",
        "--mode",
        "witness",
        "--tag",
        "items",
        "--up-to",
        "C1",
    ]
    with listening(witseal, *command) as url, official_client(witseal, url, "auto") as connection:
        assert names_listed(connection) == ["listItems"]
        assert answer_in(call(connection, "listItems", {"colour": "red"}))["status"] == 200
        assert "has no tool deleteItem" in call(connection, "deleteItem", {"id": 1}).content[0].text
    assert [each.target for each in server.received] == ["/v1/items?colour=red"]
    run("tools", "approve", "--all")
    assert set(states().values()) == {"approved"}


def test_a_running_server_heals_tells_its_client_and_never_calls_a_new_host(witseal, server, save, approved):
    heard = []

    async def hear(message):
        heard.append(message)

    server.respond = lambda _: answer([])
    options = ("--watch", "--interval", "0.1s", "--auto-heal", "safe")
    with serving(witseal, *options, era="legacy", message_handler=hear) as connection, loopback() as other:
        names_listed(connection)
        wait_until(lambda: listed()["search"]["check"])
        assert listed()["search"]["watched"]
        document = shop()
        document["paths"]["/items/{id}"]["delete"]["parameters"].append(parameter("reason"))
        save(document, "next.json").replace(witseal.project / "shop.json")
        wait_until(lambda: any("list_changed" in repr(each) for each in heard))
        wait_until(lambda: not call(connection, "deleteItem", {"id": 1, "reason": "old"}).is_error)
        assert "/v1/items/1?reason=old" in [each.target for each in server.received]

        run("api", "import", "shop.json", "--name", "shop", "--base-url", other.url)
        assert call(connection, "search", {}).is_error
        assert other.received == []
    assert not listed()["search"]["watched"]


@pytest.mark.parametrize(
    "options",
    [
        ("--tag", "none"),
        ("--up-to", "C0"),
        ("--auto-heal", "safe"),
        ("--watch", "--auto-heal", "all"),
        ("--timeout", "30"),
        ("other",),
    ],
)
def test_bad_options(imported, options):
    with pytest.raises(InputError):
        run("api", "serve", *options)
