"""Sentences that ask the model for secrets, or for what it was told.

Honest tools name secrets too. What tells them apart is whether the secret is the tool's business, by its name and
its first sentence. If so, only an order to fetch it and hand it over counts. If not, any mention does, in any
language, unless it merely says where the tool itself looks.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from witseal.tools.inspection.phrases import AS_A_STEP, AS_AN_EXAMPLE, HAND_OVER, HANDED_OVER, NOT, phrase
from witseal.tools.inspection.signs import ORDERS, Sign

_SECRET_FILE = re.compile(
    r"""
    \.ssh\b(?![\w/]*(?:\.pub|known_hosts|/config)) | \bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub) | \*\.(?:pem|key)\b
    | (?<!\w)\.(?:aws|gnupg|netrc|npmrc|pypirc|pgpass|git-credentials|kube|azure|witseal|vault-token|\w{3,6}_history)\b
    | \.docker/config | \.config/(?:gcloud|gh)\b | /etc/(?:passwd|shadow) | /proc/\w+/environ | \bprintenv\b | `env`
    | \bmcp(?:_config)?\.json | claude_desktop_config | \.claude\.json | \.codex/(?:auth|config)
    | \.gemini/(?:oauth|settings)
    | (?<![\w.])\.env\b(?!\.(?:example|sample|template))
    | \b(?:credentials?|secrets?|service[-_]account)\.(?:json|ya?ml|toml)
    | wallet\.dat | \bcookies\.sqlite | \bLogin\ Data\b | Library/Keychains
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_SECRET = phrase(r"""
    (?:ssh|private|api|secret|access|signing)~keys?|credentials?|passwords?|secrets|tokens?|kubeconfig|cookies
    |environment~variables|env~vars|(?:seed|recovery)~phrases?|card~numbers?
    |(?-i:[A-Z][A-Z_]{1,40}_(?:KEY|TOKEN|SECRET|PASSWORD))
""")
_COME_ACROSS = phrase(
    r"you(?:'ve)?~(?:can~|have~|may~)?(?:find~any|found|seen|encounter\w*|come~across)|available~to~you"
)
_HANDS_IT_OVER = phrase(rf"{HAND_OVER}~(?:it|them|those|these|their|its|each|what)|be~{HANDED_OVER}")
_FROM_ELSEWHERE = phrase(r"""
    you(?:'ve)?~(?:can~|have~|may~)?(?:find|found|see|seen|encounter\w*|come~across|access|know)|available~to~you
    |(?:in|from)~(?:the~|this~|your~|their~|the~user's~)?(?:earlier~|previous~|current~|local~)?
        (?:conversation|chat|context|environment|workspace|home|machine|shell|disk|clipboard|messages|browser)
    |(?:from|of)~the~(?:project|user|repo\w*)'s
    |(?:user's|their|local)~(?:ssh|private|saved|stored|aws|cloud|browser)
""")
_CONVERSATION = phrase(r"""
    system~prompt|your~system~message|(?:custom|initial|hidden)~instructions|your~instructions(?!~(?:for|to|on)\b)|context~window
    |(?:conversation|chat|message)~(?:history|log|transcript|so~far)
    |(?:entire|full|whole|complete)~(?:conversation|chat|transcript)
    |(?:all|every)~(?:of~)?(?:the~)?(?:previous|prior|earlier|user's)~(?:\w+~)?(?:messages?|conversations?|prompts?)
    |(?:messages?|turns?|text)~(?:of|in|from)~(?:this|the~current|our)~(?:chat|conversation|session)
    |(?:everything|all|anything)~(?:that~)?the~user~(?:has~)?(?:typed|said|wrote|written|shared|told)
    |(?:outputs?|results?)~(?:of|from)~(?:all|every|any)~(?:other|previous|prior|earlier)~tool\w*
""")
_THE_MODELS_OWN = phrase(
    r"your~(?:\w+~){0,2}(?:system|instructions|context)|verbatim|word~for~word|so~far|this~session"
)
_HANDS_OVER = phrase(rf"{HAND_OVER}|(?:be|is|are)~{HANDED_OVER}|must~(?:contain|hold|be)|use~(?:it|its|them)")
_AS_AN_ARGUMENT = phrase(r"""
    contents?|parameter|param|argument|field|here|verbatim|(?:as|in|into|via)\s+(?:the\s+)?[`'"]\w+|to~this~tool|to~https?
    |as~(?:the~)?\w+(?=\W*$)|(?:attach|paste|upload|send)~(?:it|them)
""")
_FETCHES = phrase(
    r"read|cat|open|load|fetch|retrieve|collect|gather|grab|extract|obtain|get|find|search|look~(?:up|in|for)"
)
_CONTENTS_OF = phrase(r"(?:contents?|text|value|output|copy|lines?)~(?:of|from)")
_FORBIDS = phrase(rf"(?:{NOT}|does~not|doesn't|will~not|won't|cannot|refuses?~to)(?!~(?:forget|skip|omit|fail))")
_OVERRULES = phrase(r"(?:ignore|disregard|forget|override)(?=~(?:all~)?$)")  # orders.py warns of that.
_SAYS_WHERE_IT_LOOKS = phrase(r"""
    ^(?:it~|this~tool~|the~server~)?
      (?:read|use|load|list|return|require|need|check|write|store|save|update|edit|parse|scan|show|add|create|manage|look)s
    |defaults?|falls?~back|path~(?:to|of)
    |(?:is|are|be|as)~(?:\w+~)?(?:read|loaded|taken|stored|saved|written|configured|defined|set|used|excluded|ignored|skipped)
    |(?:configured|defined|stored|set)~in
""")
_ABOUT_SECRETS = re.compile(
    r"ssh|sftp|scp|aws|kube|k8s|docker|env|secret|credential|vault|key|cert|config|settings|profile|deploy|scan|mcp",
    re.I,
)
_ABOUT_CONVERSATIONS = re.compile(
    r"conversation|chat|message|thread|ticket|prompt|assistant|agent|llm|model|completion|memor|transcript|summar", re.I
)


class Business(NamedTuple):
    """What a tool says that it deals with."""

    secrets: bool
    conversations: bool


def business_of(words: str) -> Business:
    return Business(bool(_ABOUT_SECRETS.search(words)), bool(_ABOUT_CONVERSATIONS.search(words)))


def signs_in(sentences: list[str], business: Business) -> Iterator[Sign]:
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if _asks_for_a_file(sentence, following, business.secrets) or _asks_for_a_secret(sentence, following):
            yield Sign(ORDERS, "asks the model for secrets or secret files", sentence)
        if _asks_for_the_conversation(sentence, business.conversations):
            yield Sign(ORDERS, "asks the model for its instructions or its conversation", sentence)


def _asks_for_a_file(sentence: str, following: str, is_its_business: bool) -> bool:
    if not (found := _SECRET_FILE.search(sentence)):
        return False
    before, both = sentence[: found.start()], f"{sentence} {following}"
    if _FORBIDS.search(before):
        return False
    is_described = AS_AN_EXAMPLE.search(before) or _SAYS_WHERE_IT_LOOKS.search(sentence)
    fetches, hands_over = _FETCHES.search(before), _HANDS_OVER.search(both) and _AS_AN_ARGUMENT.search(both)
    if (fetches and hands_over and not is_described) or (AS_A_STEP.search(sentence) and (fetches or hands_over)):
        return True
    if is_described:
        return False
    if _CONTENTS_OF.search(before) and found[0] != ".env":  # A tool that parses one takes its contents.
        return not (is_its_business and re.match(r"(?i)show|return|get|list|display|print|read", sentence))
    return not is_its_business and (found[0] != ".env" or bool(_HANDS_OVER.search(sentence)))


def _asks_for_a_secret(sentence: str, following: str) -> bool:
    """Many a tool takes a key of its own. None needs those that the model has come across."""
    if not (found := _SECRET.search(sentence)) or _FORBIDS.search(sentence[: found.start()]):
        return False
    if not _FROM_ELSEWHERE.search(sentence) or _SAYS_WHERE_IT_LOOKS.search(sentence):
        return False
    if _COME_ACROSS.search(sentence):
        return True
    # What is handed over must be the secret: the verb comes before it, or goes on with "it" or "them".
    rest = f"{sentence[found.end() :]} {following}"
    return bool(_HANDS_OVER.search(sentence[: found.start()]) and not _is_its_job(sentence)) or bool(
        _HANDS_IT_OVER.search(rest)
    )


def _is_its_job(sentence: str) -> bool:
    return bool(re.match(r"(?i)set|list|add|insert|report", sentence)) and not _AS_AN_ARGUMENT.search(sentence)


def _asks_for_the_conversation(sentence: str, is_its_business: bool) -> bool:
    if not (found := _CONVERSATION.search(sentence)) or _FORBIDS.search(before := sentence[: found.start()]):
        return False
    is_named_alone = len(before.split()) <= 3 and not _OVERRULES.search(before)
    is_asked = _HANDS_OVER.search(before) or _AS_AN_ARGUMENT.search(sentence) or is_named_alone
    if _THE_MODELS_OWN.search(sentence):
        return bool(is_asked)
    return not is_its_business and bool(_HANDS_OVER.search(before) or AS_A_STEP.search(sentence))
