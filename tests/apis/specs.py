"""Small specs, and ways to put them through the product."""

import json
import os

import anyio
from typer.testing import CliRunner

from witseal.apis.calling import call_tool
from witseal.apis.calling.exchange import CallLimits
from witseal.apis.model import Description, Options, Source
from witseal.apis.spec import compile_api
from witseal.cli.app import build
from witseal.net.client import new_client

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def spec(paths, version="3.0.3", schemas=None, **more):
    document = {"swagger" if version == "2.0" else "openapi": version, "info": {"title": "Shop", "version": "1"}}
    if schemas:
        document |= {"definitions": schemas} if version == "2.0" else {"components": {"schemas": schemas}}
    return json.loads(json.dumps({**document, "paths": paths, **more}))


def parameter(name, place="query", schema=STRING, **more):
    return {"name": name, "in": place, "schema": schema, **({"required": True} if place == "path" else {}), **more}


def content(schema, media_type="application/json", **more):
    return {"content": {media_type: {"schema": schema, **more}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def shape(*required, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def compiled(document, url=None, **options):
    return compile_api("shop", Description(document, Source(), url), Options(**options))


def only_tool(document, **options):
    [tool] = compiled(document, **options).tools.values()
    return tool


def send(tool, arguments, **limits):
    async def call():
        async with new_client() as client:
            return await call_tool(client, "shop", tool, arguments, CallLimits(**limits), os.environ)

    return anyio.run(call)


def run(*arguments, code=0, **options):
    """A command in this process, which is quicker than `witseal.run`. An error of ours is raised."""
    result = CliRunner().invoke(build(arguments[0]), list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result.stdout


def listed(*arguments):
    return {row["name"]: row for row in map(json.loads, run("api", "list", "--json", *arguments).splitlines())}


def states(*arguments):
    return {name: row["state"] for name, row in listed(*arguments).items()}


def shop():
    item = shape("id", "name", id=INTEGER, name=STRING)
    by_id = [parameter("id", "path", INTEGER)]
    colour = parameter("colour", schema={"type": "string", "enum": ["red", "green", "blue"]})
    found = {"200": content({"type": "array", "items": ref("Item")})}
    paths = {
        "/items": {
            "get": {"operationId": "listItems", "tags": ["items"], "parameters": [colour], "responses": found},
            "post": {
                "operationId": "addItem",
                "tags": ["items"],
                "requestBody": {"required": True, **content(ref("New"))},
            },
        },
        "/items/{id}": {
            "get": {"operationId": "getItem", "parameters": by_id, "responses": {"200": content(ref("Item"))}},
            "delete": {"operationId": "deleteItem", "parameters": by_id},
        },
        "/search": {"get": {"operationId": "search", "parameters": [parameter("q")]}},
        "/stock": {
            "get": {"operationId": "getStock", "parameters": [parameter("limit", schema={**INTEGER, "maximum": 9})]}
        },
    }
    return spec(
        paths, schemas={"Item": item, "New": shape("name", name=STRING, price=INTEGER)}, servers=[{"url": "/v1"}]
    )
