"""An operation's parameters and body as the arguments of a tool, with where each goes in the request."""

from collections.abc import Callable
from typing import Any

from witseal.apis.credentials import HEADER_NAME
from witseal.apis.json_schemas import applicable_schemas, name_in
from witseal.apis.lenient import mapping, text
from witseal.apis.media import BYTES, FORM, JSON, MULTIPART, essence, is_header_text, is_json
from witseal.apis.model import PLACEHOLDER, Json
from witseal.apis.spec.keywords import FILE_HINT, describe
from witseal.apis.spec.references import References, Unusable
from witseal.apis.spec.schemas import Schemas

FIXED_VALUE = "x-witseal-value"  # On a parameter: what is sent if the caller gives nothing.
# They say where a request goes or how it is framed, so an argument never sets them.
RESERVED_HEADERS = frozenset(
    (
        *("host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect", "accept-encoding"),
        *("accept", "content-type", "proxy-authorization", "x-http-method-override", "x-http-method"),
        *("x-method-override", "x-forwarded-host", "x-original-url", "x-rewrite-url"),
    )
)
# In the order in which they keep a name that clashes. The first style is the default.
STYLES = {
    "path": ("simple", "label", "matrix", "spaceDelimited", "pipeDelimited", "tabDelimited"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"),
    "header": ("simple", "spaceDelimited", "pipeDelimited", "tabDelimited"),
    "cookie": ("form", "cookie"),
}
_OF_A_SEQUENCE = {"prefixEncoding", "itemEncoding", "itemSchema"}
_SAID_OF_A_PARAMETER = ("name", "description", "required", "deprecated")


class ArgumentBuilder:
    """Turns one operation's parameters and body into a tool's arguments. Methods raise Unusable."""

    def __init__(self, route: str, references: References, schemas: Schemas, note: Callable[[str, str], None]) -> None:
        self._route, self._references, self._schemas, self._note = route, references, schemas, note
        self._properties: Json = {}
        self._required: list[str] = []
        self.parameters: list[Json] = []
        self.body: Json | None = None

    def schema(self) -> Json:
        required = {"required": self._required} if self._required else {}
        return {"type": "object", "properties": self._properties, **required, "additionalProperties": False}

    def add_parameters(self, path: str, declared: list[Json]) -> None:
        in_path = dict.fromkeys(PLACEHOLDER.findall(path))
        usable = [each for each in map(self._plain, declared) if self._is_usable(each, in_path)]
        known = {text(each["name"]) for each in usable if each["in"] == "path"}
        usable += ({"name": name, "in": "path", "schema": {"type": "string"}} for name in in_path if name not in known)
        own_names = {text(each["name"]) for each in usable}
        for each in sorted(usable, key=lambda each: list(STYLES).index(each["in"])):
            name, place = text(each["name"]), each["in"]
            argument = name
            while argument in self._properties or (argument != name and argument in own_names):
                argument = f"{place}_{argument}"
            media_type, content = next(iter(mapping(each.get("content")).items()), ("", each))
            raw = self._references.resolved(content).get("schema", {})
            if "enum" in mapping(raw):  # A parameter is never sent as null, so its enum need not be wrapped for that.
                raw = {**raw, "nullable": False, "x-nullable": False}
            self._add(argument, self._converted(raw), each, place == "path")
            if place == "path" and each.get("allowReserved") is True:
                self._note(self._route, f"{name} is escaped in spite of allowReserved, to keep the route")
            style = {"style": "json"} if is_json(media_type) else _style_of(each, place)
            if place != "path" and (value := text(each.get(FIXED_VALUE))):
                style["value"] = self._properties[argument]["default"] = value
            self.parameters.append({"argument": argument, "name": name, "in": place, **style})

    def add_body(self, declared: Any) -> None:
        body = self._references.resolved(declared)
        if not (offered := {key: each for key, each in mapping(body.get("content")).items() if is_header_text(key)}):
            return
        media_type = min(offered, key=_preference)
        content, argument = self._references.resolved(offered[media_type]), "body"
        if "itemSchema" in content:
            self._note(self._route, "the items of its body are not checked: the caller writes the body out")
        while argument in self._properties:
            argument = f"request_{argument}"
        schema = self._converted(content.get("schema"))
        parts = applicable_schemas(schema, self._schemas.defs)
        is_text = any(each.get("type") == "string" for each in parts[:1])
        if "*" in media_type:
            media_type = BYTES if is_text and not is_json(media_type) else JSON
        is_form = essence(media_type) in (FORM, MULTIPART) and not is_text
        is_sequence = content.keys() & _OF_A_SEQUENCE or any(each.get("type") == "array" for each in parts[:1])
        lacks_boundary = essence(media_type).startswith("multipart/") and "boundary=" not in media_type.lower()
        if is_sequence and (is_form or lacks_boundary):
            raise Unusable(f"its body is a sequence of parts with no names ({media_type}), which WitSeal cannot send")
        if is_form:
            kind = "form" if essence(media_type) == FORM else "multipart"
            self.body = {"as": kind, "fields": self._fields(mapping(content.get("encoding")), parts)}
            schema.setdefault("type", "object")
        elif schema.get("format") != "binary" and (is_json(media_type) or ("yaml" in media_type and not is_text)):
            self.body = {"as": "json"}
        else:
            self.body = {"as": "raw"}
            schema = schema if is_text else _as_text(schema, media_type)
        self.body |= {"argument": argument, "media_type": media_type}
        self._add(argument, schema, body, False)

    def _plain(self, parameter: Json) -> Json:
        """Turn a `querystring` parameter that is an ordinary form into a query parameter that is an object."""
        if parameter.get("in") != "querystring":
            return parameter
        media_type, given = next(iter(mapping(parameter.get("content")).items()), ("", {}))
        if essence(media_type) != FORM or (content := self._references.resolved(given)).get("encoding"):
            return parameter
        if self._references.peek(content.get("schema")).get("type", "object") != "object":
            return parameter
        own: Json = {key: parameter[key] for key in _SAID_OF_A_PARAMETER if key in parameter}
        return {**own, "in": "query", "schema": {"type": "object", **mapping(content.get("schema"))}}

    def _is_usable(self, parameter: Json, in_path: dict[str, None]) -> bool:
        name, place = text(parameter.get("name")), text(parameter.get("in"))
        if not name or place not in STYLES:
            problem = f"its parameter {name} is in {place!r}, which is no place" if name else "a parameter has no name"
            if place == "querystring":
                problem = f"its query string {name} is no plain form, which WitSeal cannot send"
            if parameter.get("required") is True:
                raise Unusable(problem)
        elif place == "path" and name not in in_path:
            problem = f"its path has no place for the parameter {name}"
        elif place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
            problem = f"{name!r} cannot be the name of a {place}"
        elif place == "header" and name.lower() in RESERVED_HEADERS:
            problem = f"the header {name} is not for a caller to set"
        else:
            return True
        self._note(self._route, f"{problem}, so that is left out")
        return False

    def _converted(self, raw: Any) -> Json:
        """Convert a schema. A reference at its top is replaced by its target, since a model reads the top first."""
        schema = dict(mapping(self._schemas.convert(raw, self._route)))
        target = self._schemas.defs[name_in(schema["$ref"])] if "$ref" in schema else None
        if isinstance(target, dict) and schema.keys() <= {"$ref", "description", "default"}:
            del schema["$ref"]
            return {**target, **schema}
        return schema

    def _add(self, argument: str, schema: Json, declared: Json, always_required: bool) -> None:
        if (words := text(declared.get("description"))) and words != schema.get("description"):
            schema["description"] = "\n".join(filter(None, (words, schema.get("description"))))
        if declared.get("deprecated") is True:
            schema["deprecated"] = True
        self._properties[argument] = schema
        if always_required or declared.get("required") in (True, "true"):
            self._required.append(argument)

    def _fields(self, encodings: Json, parts: list[Json]) -> Json:
        """How the members of a form are sent, for those that are not sent the usual way."""
        fields: Json = {}
        for name, encoding in encodings.items():
            if mapping(encoding).keys() & {"encoding", *_OF_A_SEQUENCE}:
                raise Unusable(f"the part {name} of its form has parts of its own, which WitSeal cannot send")
            if mapping(encoding).keys() & {"style", "explode", "allowReserved"}:
                fields[name] = _style_of(encoding, "query")
            elif is_header_text(listed := text(mapping(encoding).get("contentType"))) and listed and "*" not in listed:
                fields[name] = {"media_type": listed.partition(",")[0].strip()}
        for name, member in (each for part in parts for each in part.get("properties", {}).items()):
            shapes = applicable_schemas(member, self._schemas.defs)
            shapes += [each for shape in shapes for each in applicable_schemas(shape.get("items"), self._schemas.defs)]
            if any(each.get("format") == "binary" or "contentMediaType" in each for each in shapes):
                media_type = next(filter(None, (each.get("contentMediaType") for each in shapes)), "")
                stated = {"media_type": media_type} if media_type and is_header_text(media_type) else {}
                fields[name] = {**stated, **fields.get(name, {}), "file": True}
        return fields


def _style_of(declared: Json, place: str) -> Json:
    style = declared.get("style") if declared.get("style") in STYLES[place] else STYLES[place][0]
    found = {"style": style, "explode": declared.get("explode", style in ("form", "cookie")) is True}
    if declared.get("allowReserved") is True and place == "query":
        found["allow_reserved"] = True
    if declared.get("x-item-style") in STYLES["header"]:
        found["item_style"] = declared["x-item-style"]
    return found


def _preference(media_type: str) -> tuple[int, str]:
    kind = essence(media_type)
    tests = (
        kind == JSON,
        is_json(kind),
        kind == FORM,
        kind == MULTIPART,
        kind == "*/*",
        kind.startswith("text/"),
        True,
    )
    return tests.index(True), media_type


def _as_text(schema: Json, media_type: str) -> Json:
    """The schema of a body that the caller writes out as one string, such as XML."""
    whole = {"type": "string", "contentMediaType": media_type, **({"contentSchema": schema} if schema else {})}
    describe(whole, f"The whole body, as {media_type}." if schema else FILE_HINT)
    return whole
