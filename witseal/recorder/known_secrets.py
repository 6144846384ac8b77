"""The values that are known to be secrets, and so are masked for the model. Redacting the record hides more."""

import os
import re
from collections.abc import Iterator
from itertools import islice

import webencodings

from witseal.evidence.typed.actions import ClassifiedIntent
from witseal.recorder.caller import Caller
from witseal.recorder.copies import folders_searched, matches_of
from witseal.recorder.workspace_secrets import read_start, secrets_files
from witseal.redaction import Redactor
from witseal.redaction.masking import is_distinctive
from witseal.redaction.stored import secrets_in
from witseal.risk.secret_names import is_secrets_file

_MAX_FILE_BYTES = 2**16
_MAX_NAMED_FILES = 16
_MAX_PRINTED_VARIABLES = 256
_TEMPLATES = (".env.example", ".env.sample", ".env.template", ".env.dist")
# A setting that looks generated and is no secret. The agent needs it, and meets it in code and in git's output.
_PUBLIC_NAME = r"(?!\w*secret)(?:\w*(?:public|publishable)_\w*|\w*_(?:id|sha|commit|version|tag|address))"
_PUBLIC_SETTING = rf"""(?im)^[ \t]*(?:export )?["']?{_PUBLIC_NAME}["']?[ \t]*[=:].*"""
_PRINTED_VARIABLE = r"""(?m)^(?:export |declare -x )?([A-Z][A-Z0-9_]{2,80})=["']?([^\s"']{6,4096})["']?\r?$"""


def known_secrets(caller: Caller, action: ClassifiedIntent) -> set[str]:
    """Those of the environment, of the workspace's secrets files, and of the secrets files that the action names."""
    known = set(caller.secrets.secrets())
    for name, value in caller.secret_variables.items():
        if re.fullmatch(_PUBLIC_NAME, name.lower()):  # Such as the client's id of the session.
            known.discard(value)
    nearby = secrets_files(action.intent.cwd, action.workspace, folders_searched(action))
    for path in dict.fromkeys([*islice(_named_secrets_files(action), _MAX_NAMED_FILES), *nearby]):
        spellings = Redactor({})
        spellings.learn_stored(_secrets_of_file(path))
        known |= spellings.secrets()
    return known


def secrets_of_printed_variables(output: str) -> frozenset[str]:
    """Those in what `env` prints. The agent's shell may have variables that its hook has not."""
    printed = islice(re.finditer(_PRINTED_VARIABLE, output), _MAX_PRINTED_VARIABLES)
    return Redactor({each[1]: each[2] for each in printed if not re.fullmatch(_PUBLIC_NAME, each[1].lower())}).secrets()


def _named_secrets_files(action: ClassifiedIntent) -> Iterator[str]:
    parts = (part for part in action.parts if "credentials" in part.tags)
    paths = (each for part in parts for path in part.paths or [part.path] if path for each in matches_of(path))
    # Terraform's state is mostly ids.
    return (
        path
        for path in paths
        if "tfstate" not in path and (is_secrets_file(path.lower().split("/")) or "shows-credentials" in action.tags)
    )


def _secrets_of_file(path: str) -> list[str]:
    """A plain value that a template beside the file has too is the project's default, which anyone can read."""
    values = list(secrets_in(re.sub(_PUBLIC_SETTING, "", _text_of(path))))
    if all(map(is_distinctive, values)):
        return values
    templates = "\n".join(_text_of(os.path.join(os.path.dirname(path), name)) for name in _TEMPLATES)
    return [value for value in values if is_distinctive(value) or value not in templates]


def _text_of(path: str) -> str:
    return str(webencodings.decode(read_start(path, _MAX_FILE_BYTES) or b"", "utf-8")[0])
