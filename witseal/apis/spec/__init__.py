"""Make a tool of each operation of a Swagger 2.0 or OpenAPI 3.0 to 3.2 document. Values in, values out.

A fault in a spec costs as little as it can: a keyword, then a parameter, and only then an operation. Each is listed.
"""

import json
from collections.abc import Iterator
from typing import Any

from witseal.apis.json_schemas import MAX_DEFS_BYTES, DefsLibrary
from witseal.apis.lenient import mapping, sequence, text
from witseal.apis.media import is_header_text, is_json
from witseal.apis.model import (
    HTTP_KEY,
    METHODS,
    TAGS_KEY,
    Api,
    Description,
    Json,
    Options,
    is_callable_method,
    remark,
    route_of,
)
from witseal.apis.naming import tool_names
from witseal.apis.rating import rated
from witseal.apis.spec import swagger
from witseal.apis.spec.arguments import ArgumentBuilder
from witseal.apis.spec.references import References, Unusable
from witseal.apis.spec.schemas import Schemas
from witseal.apis.spec.security import Security
from witseal.apis.spec.servers import base_url_of
from witseal.apis.store import MAX_API_BYTES
from witseal.errors import InputError
from witseal.printable import clip
from witseal.store.lockfile import Definition
from witseal.tools.gate import MAX_TOOLS

MAX_DESCRIPTION_CHARACTERS = 4000
MAX_ALL_DEFS_BYTES = 12 * 2**20  # Every pin holds its tool's whole definition, and a lockfile has a limit.

_INBOUND = "it is a request that the API sends, not one that it takes"


def is_spec(document: Any) -> bool:
    return isinstance(document, dict) and ("openapi" in document or "swagger" in document)


def compile_api(name: str, description: Description, options: Options) -> Api:
    """Make a tool of each operation in a description. Raises InputError."""
    document = description.document
    version = text(document.get("openapi", document.get("swagger")))
    if version.split(".")[:2] not in (["2"], ["2", "0"], ["3"], ["3", "0"], ["3", "1"], ["3", "2"]):
        raise InputError(f"its version is {version!r}; WitSeal reads Swagger 2.0 and OpenAPI 3.0 to 3.2")
    reader = _Reader(description, options, is_swagger=version.startswith("2"))
    try:
        found = reader.operations()
        names = tool_names(name, [definition["_meta"][HTTP_KEY] for definition, _ in found])
        tools = {tool: rated({"name": tool, **definition}) for tool, (definition, _) in zip(names, found, strict=True)}
        reader.complete(list(tools.values()))
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    info = reader.info()
    return Api(
        name=name,
        title=text(info.get("title")),
        version=text(info.get("version")),
        source=description.source,
        options=options,
        tools=tools,
        responses={tool: responses for tool, (_, responses) in zip(names, found, strict=True)},
        schemas=reader.answers.defs,
        skipped=[*description.skipped, *reader.skipped],
        notes=[*description.notes, *(remark(*each) for each in reader.notes)],
    )


class _Reader:
    def __init__(self, description: Description, options: Options, *, is_swagger: bool) -> None:
        self._document, self._url, self._options = description.document, description.url, options
        self._is_swagger, self._references = is_swagger, References(description.document, description.part_at)
        self.skipped: list[Json] = []
        self.notes: dict[tuple[str, str], None] = {}
        self._requests = Schemas(self._references, self._note, for_requests=True)
        self.answers = Schemas(self._references, self._note, for_requests=False)
        self._security = Security(self._references, options.auth, self._note)
        self._base_urls: dict[str, str | None] = {}

    def info(self) -> Json:
        return self._references.peek(self._document.get("info"))

    def operations(self) -> list[tuple[Definition, Json]]:
        """Each as a definition that still lacks a name, a class and `$defs`, with the schemas of its answers."""
        listed, found = list(self._listed()), []
        if len(listed) > MAX_TOOLS:
            raise InputError(f"it has more than the limit of {MAX_TOOLS:,} operations")
        room = MAX_API_BYTES  # Each operation gets its own copy of what it refers to, so a small spec can pass this.
        for path, method, declared, item in listed:
            try:
                found.append(self._operation(path, method, declared, item))
            except Unusable as error:
                self.skipped.append(remark(f"{method} {path}", str(error)))
                continue
            if (room := room - len(json.dumps(found[-1], separators=(",", ":")))) < 0:
                raise InputError(f"as tools, it is larger than the limit of {MAX_API_BYTES >> 20} MiB")
        self.skipped += (remark(f"the webhook {name}", _INBOUND) for name in mapping(self._document.get("webhooks")))
        return found

    def complete(self, definitions: list[Definition]) -> None:
        self._requests.cut_loops()
        self.answers.cut_loops()
        library, limit, room = DefsLibrary(self._requests.defs), MAX_DEFS_BYTES, MAX_ALL_DEFS_BYTES
        wholes: list[Any] = []
        while len(wholes) < len(definitions):
            wholes.append(library.complete(definitions[len(wholes)]["inputSchema"], limit))
            if (room := room - wholes[-1].size) < 0:
                wholes, limit, room = [], limit // 4, MAX_ALL_DEFS_BYTES
        for definition, whole in zip(definitions, wholes, strict=True):
            definition["inputSchema"] = whole.schema
            if whole.loss:
                self._note(route_of(definition), whole.loss)

    def _note(self, where: str, reason: str) -> None:
        self.notes[where, reason] = None

    def _listed(self) -> Iterator[tuple[str, str, Any, Json]]:
        """Each operation, after its path and its method, with the path's item."""
        try:
            paths = self._references.resolved(self._document.get("paths"))
        except Unusable as error:
            raise InputError(f"for its paths {error}") from None
        for path, given in {**paths, **mapping(self._document.get("x-ms-paths"))}.items():
            if path.startswith("x-"):
                continue
            try:
                item = self._references.resolved(given)
            except Unusable as error:
                self.skipped.append(remark(path, str(error)))
                continue
            for key, value in item.items():
                if key.upper() in METHODS:
                    yield path, key.upper(), value, item
                elif key == "additionalOperations":
                    yield from ((path, method, each, item) for method, each in mapping(value).items())
                elif "responses" in mapping(value):
                    self.skipped.append(remark(f"{key} {path}", "that is not a method of OpenAPI"))

    def _operation(self, path: str, method: str, declared: Any, item: Json) -> tuple[Definition, Json]:
        if not isinstance(declared, dict):
            raise Unusable("it is not an object")
        if not is_callable_method(method):
            raise Unusable("WitSeal sends only methods in capital letters, and never CONNECT")
        operation, path = self._references.resolved(declared), "/" + path.removeprefix("/")
        route, parameters = f"{method} {path}", self._parameters(item, operation)
        if self._is_swagger:
            operation, parameters = swagger.upgraded(operation, parameters, self._references)
        base_url = self._base_url(item, operation)
        auth, parameters = self._security.of(operation, parameters)
        arguments = ArgumentBuilder(route, self._references, self._requests, self._note)
        arguments.add_parameters(path, parameters)
        arguments.add_body(operation.get("requestBody"))
        accept, responses = self._responses(operation, route)
        self.skipped += (
            remark(f"the callback {name} of {route}", _INBOUND) for name in mapping(operation.get("callbacks"))
        )
        http = {
            "method": method,
            "base_url": base_url,
            "path": path,
            "operation_id": text(operation.get("operationId")) or None,
            "parameters": arguments.parameters,
            "body": arguments.body,
            "accept": accept,
            "auth": auth,
        }
        tags = list(filter(None, map(text, sequence(operation.get("tags")))))
        definition = {"description": _wording(operation, item) or route, "inputSchema": arguments.schema()}
        return {**definition, "_meta": {HTTP_KEY: http, TAGS_KEY: tags}}, responses

    def _parameters(self, item: Json, operation: Json) -> list[Json]:
        """The parameters of an operation and of its path. Where both have one, the operation's counts."""
        found = {}
        for each in map(
            self._references.resolved, sequence(item.get("parameters")) + sequence(operation.get("parameters"))
        ):
            place, name = text(each.get("in")), text(each.get("name"))
            found[place, {"header": name.lower(), "body": ""}.get(place, name)] = each
        return list(found.values())

    def _base_url(self, item: Json, operation: Json) -> str | None:
        listed = (sequence(each.get("servers")) for each in (operation, item, self._document))
        servers = swagger.servers_of(operation, self._document) if self._is_swagger else next(filter(None, listed), [])
        if (key := repr(servers)) not in self._base_urls:
            self._base_urls[key] = base_url_of(servers, self._url, self._options)
        return self._base_urls[key]

    def _responses(self, operation: Json, route: str) -> tuple[str | None, Json]:
        """The media type to ask for, and the schema of each successful JSON answer."""
        offered, schemas = list[str](), {}
        for status, response in self._references.peek(operation.get("responses")).items():
            content = mapping(self._references.peek(response).get("content")) if status.startswith("2") else {}
            offered += filter(is_header_text, content)
            in_json = next((content[each] for each in content if is_json(each) or each == "*/*"), None)
            if isinstance(raw := self._references.peek(in_json).get("schema"), dict):
                schemas[status.upper()] = self.answers.convert(raw, route)
        return min(offered, key=lambda each: (not is_json(each), each), default=None), schemas


def _wording(operation: Json, item: Json) -> str:
    said = (text(operation.get(key, item.get(key))).strip() for key in ("summary", "description"))
    words = "\n\n".join(dict.fromkeys(filter(None, ("Deprecated." * (operation.get("deprecated") is True), *said))))
    return clip(words, MAX_DESCRIPTION_CHARACTERS)
