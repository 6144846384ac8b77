"""From the bytes of a file to a valid pack, or to an error that says what to change."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

import rfc8785

from witseal.errors import EvidenceError, InputError, PolicyError
from witseal.policy.schema import MAX_DEPTH, Pack, PackFile
from witseal.streaming.strict_json import STRICT_JSON
from witseal.text import decode_text
from witseal.validation import InvalidDocumentError, Location, describe_problems, dotted, validate


def parse_pack(raw: bytes, origin: str) -> tuple[Pack, bytes]:
    """A pack and its RFC 8785 form. Raises PolicyError, naming `origin`."""
    try:
        document = STRICT_JSON.decode(_text_of(raw))
        valid = validate(document, PackFile)
        canonical_form = rfc8785.dumps(document)
    except InvalidDocumentError as error:
        lines = describe_problems(error.problems, lambda location: _name_place(document, location))
        raise PolicyError("\n".join(f"{origin}: {line}" for line in lines)) from None
    except rfc8785.CanonicalizationError as error:
        place = _name_place(document, _without_canonical_form(document))
        raise PolicyError(f"{origin}: {place}: {error}") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise PolicyError(f"{origin}: {place}: not valid JSON: {error.msg}{_json_hint(error)}") from None
    except RecursionError:
        raise PolicyError(f"{origin}: it is nested deeper than the limit of {MAX_DEPTH} levels") from None
    except (EvidenceError, InputError, ValueError) as error:
        raise PolicyError(f"{origin}: {error}") from None
    pack = Pack(
        content_hash=sha256(canonical_form).hexdigest(),
        pack_id=valid.pack_id,
        version=valid.version,
        description=valid.description,
        rules=valid.rules,
        memory_rules=valid.memory_rules,
        adds_only=valid.adds_only,
        default=valid.default_decision or "allow",
        document=document,
    )
    return pack, canonical_form


def _text_of(raw: bytes) -> str:
    """An active pack is stored as it was given, and 0.1.0 took any encoding that Python's JSON parser takes."""
    with suppress(UnicodeError):
        return raw.decode(json.detect_encoding(raw))
    return decode_text(raw)  # For its error, which names the line.


def _json_hint(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if error.msg.startswith("Invalid \\"):
        return "; write each backslash of a pattern twice"
    if not error.doc.strip():
        return "; the file is empty"
    if rest.startswith("```"):
        return "; remove the Markdown fence"
    if rest.startswith(("//", "/*", "#")):
        return "; JSON has no comments"
    if rest.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
        return "; remove the comma before this bracket"
    return ""


def _without_canonical_form(value: Any) -> Location:
    """Where in `value` the first thing is that RFC 8785 cannot write, such as a lone surrogate or a huge number."""
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, member in members:
        try:
            rfc8785.dumps(member)
        except rfc8785.CanonicalizationError:
            return (step, *_without_canonical_form(member))
    return ()


def _name_place(document: Any, location: Location) -> str:
    if len(location) < 2 or location[0] not in ("rules", "memory_rules"):
        return dotted(location)
    rule = document[location[0]][location[1]]
    name = repr(rule["id"]) if isinstance(rule, dict) and rule.get("id") else f"number {int(location[1]) + 1}"
    return f"rule {name}" + (f", {dotted(location[2:])}" if location[2:] else "")
