"""Keep known secrets from the model in gate mode, and keep the masks that stand for them out of files.

A mask ends in a tag: six digits of the secret's keyed digest, and six that check those. So equal secrets have equal
masks, and a mask that this machine gave out can be told from text that only speaks of masks, with no state to keep.
"""

import json
import os
import re
from functools import cache

from witseal.errors import StorageError
from witseal.evidence.events import DELEGATED, MASK_HOLD
from witseal.evidence.typed.actions import Decision, FileRead, FileWrite, ShellCommand
from witseal.evidence.typed.events import ActionEvent
from witseal.plurals import count
from witseal.process.completion import Completion
from witseal.recorder.caller import Caller
from witseal.recorder.describing import Description
from witseal.recorder.holds import hold
from witseal.recorder.known_secrets import known_secrets, secrets_of_printed_variables
from witseal.recorder.loaded_secrets import handled_files
from witseal.redaction.masking import Masker
from witseal.risk.tool_calls import new_text
from witseal.settings.settings import Settings
from witseal.store.digests import key_path, keyed_digest
from witseal.store.layout import DataDir

_MASK = "WITSEAL-MASKED-"
_HALF_TAG = 6
_TAG_WITHOUT_KEY = "0" * 2 * _HALF_TAG
_MAX_CHECKED_TAGS = 1000
_USE_IT_UNSEEN = (
    "Refer to a secret by its variable or its file. To change such a file, edit or append other lines, "
    "and do not write it out anew"
)


def masker_for(settings: Settings, caller: Caller, description: Description, completion: Completion) -> Masker | None:
    """What masks an action's output, or None if nothing is masked for this caller."""
    if caller.mode != "gate" or not settings.config.mask_secrets:
        return None
    action, data_dir = description.real, settings.data_dir
    secrets = known_secrets(caller, action)
    reads_secrets = "credentials" in action.tags and handled_files(action) is None
    if reads_secrets:
        printed = completion.stdout.head + completion.stdout.tail
        secrets |= secrets_of_printed_variables(printed.decode(errors="replace"))
    mask_of = cache(lambda secret: f"[{_MASK}{_tag_of(data_dir, secret)}]")
    told = cache(lambda: f"{action.intent.cwd}\n{_all_text(description)}")
    return Masker(secrets, mask_of, told, reads_secrets=reads_secrets)


def masker_of_own_call(
    settings: Settings, caller: Caller, description: Description, intent: ActionEvent, completion: Completion
) -> Masker | None:
    """The masker for the output of a call to a server of ours, which has the call's intent at hand."""
    return None if is_approved_to_show(intent) else masker_for(settings, caller, description, completion)


def is_approved_to_show(intent: ActionEvent) -> bool:
    """Whether a person was asked about showing secrets, and agreed. Approving anything else shows none."""
    classified, asked_about = intent.classified_intent, intent.policy_decision.part
    if not (intent.approval and intent.approval.outcome in ("approved", DELEGATED)):
        return False
    if "shows-credentials" in classified.tags:
        return True
    tags = classified.parts[asked_about].tags if asked_about is not None else ()
    only_uses_them = "network" in tags or isinstance(intent.intent, FileWrite) or handled_files(classified) is not None
    return "credentials" in tags and not only_uses_them


def note_for_the_model(masker: Masker) -> str:
    masked = f"WitSeal masked {count(len(masker.found), 'secret')} in this output, as [{_MASK}…]"
    return f"{masked}. The real values are unchanged where they came from. {_USE_IT_UNSEEN}."


def mask_hold(data_dir: DataDir, description: Description) -> Decision | None:
    """The hold on an action that would write or send a mask as if it were the secret."""
    text = _outgoing_text(description)
    if _MASK not in text:
        return None
    tags = list(dict.fromkeys(re.findall(rf"{_MASK}([0-9a-f]{{{2 * _HALF_TAG}}})", text)))
    if not any(_was_given_out(data_dir, tag) for tag in tags[:_MAX_CHECKED_TAGS]):
        return None
    reason = "this holds a mask that WitSeal showed in place of a secret, and writing it could destroy the real value"
    return hold(MASK_HOLD, reason, f"leave the mask out. {_USE_IT_UNSEEN}")


def _outgoing_text(description: Description) -> str:
    """An action that only reads may name a mask, and an edit may remove one."""
    intent, details = description.action.intent, description.action.details
    if isinstance(intent, FileWrite):
        return details if intent.content_hash and isinstance(details, str) else new_text(details)
    only_reads = description.real.risk_class <= "C1" and "writes" not in description.real.tags
    return "" if only_reads or isinstance(intent, FileRead) else _all_text(description)


def _all_text(description: Description) -> str:
    intent, details = description.action.intent, description.action.details
    if isinstance(intent, ShellCommand):
        return " ".join(intent.argv)
    return details if isinstance(details, str) else json.dumps(details, ensure_ascii=False, default=str)


def _tag_of(data_dir: DataDir, secret: str) -> str:
    try:
        name = keyed_digest(data_dir, ["masked secret", secret])[:_HALF_TAG]
        return name + _check_of(data_dir, name)
    except StorageError:
        return _TAG_WITHOUT_KEY


def _check_of(data_dir: DataDir, name: str) -> str:
    return keyed_digest(data_dir, ["mask", name])[:_HALF_TAG]


def _was_given_out(data_dir: DataDir, tag: str) -> bool:
    """Raises StorageError."""
    if tag == _TAG_WITHOUT_KEY:
        return True
    return os.path.exists(key_path(data_dir)) and tag[_HALF_TAG:] == _check_of(data_dir, tag[:_HALF_TAG])
