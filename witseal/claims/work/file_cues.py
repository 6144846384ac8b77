"""The words by which a reply tells of a change to a file, and the claims that they make in any order.

Replies about edits seldom name a file that was not changed, and then mostly say why they do. So a word of change
beside a file makes a claim, unless another word makes the file a reference or another's work.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from witseal.claims.work.clauses import Clause
from witseal.claims.work.phrases import ADVERBS, NEGATION, NOT_A_REPORT, NUMBER, any_of, any_phrase

EDITED = (
    "added|updated|changed|modified|edited|fixed|patched|created|wrote|written|rewrote|rewritten|refactored|removed"
    "|deleted|dropped|renamed|moved|replaced|extended|adjusted|tweaked|touched|implemented|introduced|extracted|bumped"
    "|corrected|wired|switched|converted|simplified|cleaned up|put|inserted|appended|saved|reworded|revised|tightened"
    "|expanded|hardened|migrated|reworked|trimmed|refreshed|restructured|restored|reverted|regenerated|split|tidied"
    "|taught|cleaned out|adapted|aligned|narrowed|widened|loosened|relaxed|swapped|stripped|hoisted|inlined"
    "|applied(?= (?:the|a|that) (?:\\w+ )?(?:fix|change|patch))"
)
ONLY_REFERS = any_phrase(
    r"that(?! (?:over )?(?:in|into|to) )|like|based|as|using|match(?:es)?|mirrors?|mirroring|see|per|similar|pattern"
    r"|point\w*|links? to|referenc\w+",
    r"support for|\w+ing of|reported|seen|shown|logged|mentioned",
    r"imports? \w+|defined|used|found|described|already|existing|instead|than|to [a-z]+ (?:\w+ )*(?:in|from|to)",
)
_AFTER_A_NAME = re.compile(r"[\d:-]*`? *")  # A line number and the end of the code span.
LIST_GOES_ON = any_of(r"$|(?:with|to|for|accordingly|too|as well|in|files?)\b")
# After a file's name, these say that it was changed.
WAS_CHANGED = any_of(
    rf"{ADVERBS}(?:(?:is|are|was|were|ha(?:s|ve) been|got) +)?{ADVERBS}(?:{EDITED})\b"
    r"(?! +(?:by|in|on|at|when|from)\b)",
    rf"{ADVERBS}(?:(?:got|gained|gains|received|picked up) (?:an?|the|new|{NUMBER})|has an? new|needed (?:an?"
    r"|the same))\b",
)
_SPEAKS_OF_CHANGE = any_phrase(
    EDITED, r"chang\w+|edits?|fix(?:es)?|diff|touch\w*|updates?|renames?|refactor|patch|^files:"
)
_LEADS_ELSEWHERE = any_phrase(ONLY_REFERS.pattern, r"from|by|with|for|between|which|because|so|but|reads?|calls")
# After "added" or "removed", a file's name may be text in another file. After these it is not.
CHANGES_THE_FILE_ITSELF = any_of("chang|edit|modif|updat|touch|patch|rewr|refactor|extend|adjust|tweak")
NOT_THE_AGENTS = any_phrase(r"remaining|pre-?existing|un(?:staged|related|committed)|your|already|upstream|PR")
_A_CHANGE = r"(?:changes?|edits?|updates?|tweaks?|fix(?:es)?|patch|follow-up|cleanup|one-liner)"
_TELLS_OF_A_CHANGE = any_phrase(
    # A verb, with the change as its subject.
    r"(?:is|are) (?:\w+ )?(?:updated|refreshed|adjusted|fixed|extended|rewritten|gone|in place)|gone from",
    rf"(?:was|were|been|got) (?:\w+ )?(?:{EDITED}|applied|made)|went in(?:to)?|landed in|moved (?:in)?to|follows suit",
    r"here's what changed",
    rf"(?:^|(?<=I ))(?:{EDITED})|(?:the|this|my) (?:\w+ )?{_A_CHANGE} (?:also )?(?:is|are|lives?|sits?|touch\w+|\w+es)",
    # A noun for the change, or for what it brought.
    rf"(?:an?|same|matching|with|via|through) (?:(?:small|one-line|minor|matching|corresponding|same) )?{_A_CHANGE}",
    r"(?:with|plus|via|through) (?:an? |the )?(?:new|matching|small|one-line|corresponding|minor|same|regression)",
    r"with (?:\w+ )?tests|new (?:\w+ )?(?:tests?|cases?|helpers?|section|note|flag|option|function|method|field)",
    r"(?:reflects?|documents?|describes?|covers?) the new|up to date with the change|(?:the|a) new §+",
    # A word that sets it against how it was, or beside another change.
    r"^(?:over )?in §+ .*\b(?:now|no longer)|^(?:now|no longer) [a-z]+s|there(?:'s| is| are) .* now$",
    r"§+ [a-z]+s .* now$|(?:is|are) (?:now \w+ed in §+|\w+ed in §+ now)$",
    r"§+ (?:too|as well|likewise)$|^(?:likewise|ditto|same) (?:for|in)",
)
_BEFORE_ITS_PLACE = any_of(
    r"(?:^|^both |\b(?:in|into|inside|(?:moved|applied|added|made|\b" + _A_CHANGE + r") to|for(?<=ditto for)|gone from"
    r"|touch\w+|updates|modifies) (?:(?:the|a) (?:new )?)?)[§ ]*$"
)
_BRINGS_A_CHANGE = any_of(
    rf"^(?:with|plus)\b|\b(?:with|via|through|by) (?=(?:an? |the )?(?:\S+ )?{_A_CHANGE})|gone from"
)
# What happens to a file because another one was changed, or what is still to be done in it.
IS_ONLY_AFFECTED = any_phrase(
    r"(?:now|no longer) (?:receives|gets|sees|matches|works?|passes|compiles|resolves|fails|crashes)",
    r"^the (?:crash|error|failure|warning|panic|(?:real|proper|right) fix)|out of scope",
)
OF_THE_PAST = any_phrase(r"already|original\w*|ago|last \w+|PR|#\d+|by|introduced|bug|regression")
MAX_LISTED_FILES = 30


@dataclass(slots=True)
class ChangedFile:
    clause: Clause
    path: str
    deletes: bool = False
    may_be_text: bool = False
    """The name may be what was written into another file, as in "added a link to `a.md`"."""
    is_put_somewhere: bool = False
    """That is likely, as in "added `a.log` to the ignore list"."""
    tells_of_behaviour: bool = False
    """It says what the file does now, which a change elsewhere may have brought about."""
    is_implied: bool = False
    """No verb says that it changed, so it is a claim only in a reply about edits."""
    listed_with: Sequence[str] = ()
    """It is a claim only if most of these other files of its list were changed."""


def claim_by_its_list(clause: Clause) -> ChangedFile | None:
    """Files that are listed together had the same done to them, as in "the fix spans `a.py` and `b.py`"."""
    first = clause
    while first.is_listed and first.previous and _ends_with_a_file(first.previous) and _opens_with_a_file(first):
        first = first.previous
    members = [first] if first.paths else []
    while members and _ends_with_a_file(last := members[-1]) and (following := last.following):
        if not (following.is_listed and _opens_with_a_file(following)) or len(members) == MAX_LISTED_FILES:
            break
        members.append(following)
    if len(members) < 2 or clause not in members:
        return None
    names = [first.paths[-1], *(each.paths[0] for each in members[1:])]
    lead = first.sentence.before(first.start + names[0].start(), 200).rpartition(";")[2]
    rest, cues = words_after(members[-1], names[-1]), list(_SPEAKS_OF_CHANGE.finditer(lead))
    ends_there = LIST_GOES_ON.match(rest) or re.search(r"(?i)(?:changes|edits) to `?$", lead)
    is_introduced = cues and ends_there and not _LEADS_ELSEWHERE.search(lead, cues[-1].end())
    is_anothers = NOT_THE_AGENTS.search(first.sentence.asserted)
    if (
        is_anothers
        or is_denied(f"{lead} {rest}")
        or not (is_introduced or WAS_CHANGED.match(rest) or rest.startswith("now "))
    ):
        return None
    name = names[members.index(clause)]
    others = [each[0] for each in names if each is not name]
    may_be_text = not (cues and CHANGES_THE_FILE_ITSELF.match(cues[-1][0]) and cues[-1].end() >= len(lead.rstrip("` ")))
    return ChangedFile(clause, name[0], may_be_text=may_be_text, is_implied=True, listed_with=others)


def claim_by_its_words(clause: Clause) -> ChangedFile | None:
    """In any order of words: one file, a word of change, and none that makes the file a reference or another's work."""
    if len(clause.paths) != 1 or not re.search(r"\.\w+$", (name := clause.paths[0])[0]):
        return None
    sentence, before = clause.sentence, clause.prose[: name.start()]
    told = [clause]
    if clause.joints == {"("} and clause.word_count == 1 and clause.previous:  # "Added a guard (`a.py:12`)"
        is_a_title = clause.is_label and clause.previous.word_count <= 3
        told = [clause.following] if is_a_title and clause.following else [clause.previous]
        before = "" if is_a_title else clause.previous.prose
        if told[0].paths:
            return None
    elif not _BEFORE_ITS_PLACE.search(before):
        return None
    elif re.match(r":\d", clause.text[name.end() :]) and not re.search(_A_CHANGE, before):
        return None  # A line number mostly cites what was there.
    elif re.fullmatch(r"(?i)(?:over )?in §+", clause.prose) and clause.following:  # "In `a.py`, the rate is now 2"
        told.append(clause.following)
    words = " ".join(each.prose for each in told)
    whole = f"{clause.lead_in} {sentence.text[sentence.start : sentence.end]}"
    is_anothers = (
        NOT_THE_AGENTS.search(whole) or OF_THE_PAST.search(whole) or clause.joints & {"which", "because", "so"}
    )
    if (
        is_anothers
        or is_denied(re.sub("no longer|what(?= changed)", "", words))
        or sentence.asserted_end < sentence.end
    ):
        return None
    if IS_ONLY_AFFECTED.search(f"{words} {clause.following.prose if clause.following else ''}"):
        return None
    if not _TELLS_OF_A_CHANGE.search(words) or _LEADS_ELSEWHERE.search(_BRINGS_A_CHANGE.sub("", before)):
        return None
    is_its_subject = told == [clause] and not before.strip("§ ")
    return ChangedFile(clause, name[0], may_be_text=True, is_implied=True, tells_of_behaviour=is_its_subject)


def _opens_with_a_file(clause: Clause) -> bool:
    return bool(clause.paths) and not clause.text[: clause.paths[0].start()].strip("` ")


def _ends_with_a_file(clause: Clause) -> bool:
    return bool(clause.paths) and not words_after(clause, clause.paths[-1])


def is_denied(words: str) -> bool:
    return bool(NEGATION.search(words) or NOT_A_REPORT.search(words))


def words_after(clause: Clause, name: re.Match[str]) -> str:
    return _AFTER_A_NAME.sub("", clause.text[name.end() :], count=1)
