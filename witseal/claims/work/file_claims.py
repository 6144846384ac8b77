"""Finds what a reply says that it changed: a named file, the tests, or a document such as the README."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from witseal.claims.language.sentences import Sentence
from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_cues import (
    CHANGES_THE_FILE_ITSELF,
    LIST_GOES_ON,
    MAX_LISTED_FILES,
    ONLY_REFERS,
    ChangedFile,
    claim_by_its_list,
    claim_by_its_words,
    is_denied,
    words_after,
)
from witseal.claims.work.file_titles import (
    DOCUMENT,
    EDIT_VERB,
    SAYS_OTHERWISE,
    ChangedDocument,
    FileClaim,
    claim_without_a_verb,
    is_the_title_of_an_item,
)
from witseal.claims.work.new_tests import claim_of_added_tests, claim_of_changed_tests, claim_of_new_tests
from witseal.claims.work.phrases import (
    ADVERBS,
    CODE,
    NEGATION,
    any_of,
    any_phrase,
)

# No list has every way to say "changed". So whatever the agent did in a file is an edit, unless it only looked.
_ANY_PAST_VERB = re.compile(
    r"(?:^|(?<=\bI )|(?<=\bI've )|(?<=\bI also )|(?<=^Also ))(?:[A-Za-z]{3,}ed|[Mm]ade|[Ss]et|took|gave|cut|threw"
    r"|did the same|[Ll]eft an?)\b"
)
_LEAVES_A_FILE_ALONE = any_of(
    "check|look|review|inspect|search|grep|notic|spott|confirm|verif|open|compar|trac|test|examin|used|follow|consider",
    "locat|identif|discover|learn|count|skimm|scann|stud|explor|investigat|observ|reproduc|miss|describ|suggest|propos",
    "flagg|commit|stag|stash|push|skipp|ignor|need|want|tried|expect|assum|referenc|quot|cited|point|show|audit|based",
    "validat|reli|reus|copi|model|defin|declar|call|import|load|pars|stor|complet|pass|fail|relat|un|gat|caus|report",
    "merg|rebas|conflict|resolv|formatt|lint|generat|upload|attach|download|link|start|work|captur|ship|detail",
)
_BY_THE_AGENT = any_of(rf"(?:\b(?:i|we)(?:'ve| have)? +|^[^\w{CODE}]*){ADVERBS}$")
_NO_TERSE_SUBJECT = any_phrase("is|are|be|being|gets?|was|were|already|originally|you|they|it|the")
_A_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|does|did|I|it|we|they|already|still|not|[a-z]+ed)\b|n't")

# What stands between a verb and a file that it changed. After "like" or "that reads", a file is only referred to.
_BEFORE_AN_OBJECT = any_of(
    r" *(?:(?:up|the|a|an|both|new|old|unused|empty|test|config|file|module|script|called|named)\b[ :]*)*`?"
)
_BEFORE_A_PLACE = any_of(
    r".{0,120}\b(in|into|to|from|inside|of|through|across)\b(?: +(?:the|a|both|new|file|module))* *`?"
)
_CHANGES_ITS_OBJECT = ("gave", "made", "synced", "hooked", "brought")  # "I gave `a.py` a docstring"
_TAKES_OUT = ("removed", "deleted", "dropped", "moved", "extracted")
_A_MENTION_OF_IT = any_of("import|reference|link|entry|mention")

_A_PART_OF = any_of(r"the (?:[\w`-]+ ){1,3}in +`?")
_BEFORE_A_DOCUMENT = any_of(r" *(?:(?:the|an?) +)?|.{0,60}\b(?:in|to) the +")


def find_file_claims(clauses: Sequence[Clause]) -> Iterator[FileClaim]:
    items: dict[Sentence | None, list[Clause]] = defaultdict(list)  # The items whose title has a file, by heading.
    for clause in filter(is_the_title_of_an_item, clauses):
        items[clause.sentence.parent].append(clause)
    over_edits = {each.sentence.parent for each in clauses if not each.previous and EDIT_VERB.match(each.prose)}
    is_in_a_list = False  # Of what the agent changed: "I updated `a.md`, and the test in `b.py`".
    list_verb = ""
    for clause in clauses:
        list_verb = list_verb if clause.previous else ""
        yield from filter(None, [claim_of_new_tests(clause)])
        if verb := edit_verb(clause, is_in_a_list):
            yield from _objects_of(clause, verb.end(), list_verb := verb[0].lower())
            is_in_a_list = True
        elif is_in_a_list and (clause.is_listed or _follows_a_gloss(clause)) and _is_a_list_item(clause):
            listed = list(_objects_of(clause, 0, "", list_verb if _follows_a_file(clause) else ""))
            yield from listed or filter(None, [claim_by_its_words(clause)])
        elif is_in_a_list and _is_a_gloss(clause):
            continue
        elif (
            clause.sentence in over_edits
            and is_the_title_of_an_item(clause)
            and not SAYS_OTHERWISE.search(clause.sentence.asserted)
        ):
            yield ChangedFile(clause, clause.paths[0][0], is_implied=True)  # What stands under it was done to it.
        elif is_in_a_list and (label := _verb_as_label(clause)):
            yield from _objects_of(clause, 0, label)
        else:
            claim = claim_without_a_verb(clause, items[clause.sentence.parent][:MAX_LISTED_FILES])
            claim = claim or claim_by_its_list(clause) or claim_by_its_words(clause)
            yield from filter(None, [claim])
            is_in_a_list = claim is not None


def edit_verb(clause: Clause, is_in_a_list: bool) -> re.Match[str] | None:
    """The verb by which the agent says that it made a change."""
    verb = EDIT_VERB.search(clause.prose)
    if not verb and (verb := _ANY_PAST_VERB.search(clause.prose)):
        is_own = verb.start() > 0 or (is_in_a_list and clause.is_listed) or not clause.previous
        verb = verb if is_own and not _LEAVES_A_FILE_ALONE.match(verb[0]) else None
    lead, rest = (clause.prose[: verb.start()], clause.prose[verb.end() :]) if verb else ("", "")
    if not verb or is_denied(lead) or re.match(r" +(?:by|in (?:commit|PR|#))", rest):
        return None
    if clause.previous:
        goes_on_from_a_denial = not lead and clause.is_listed and is_denied(clause.previous.prose)
        return verb if _BY_THE_AGENT.search(lead) and not goes_on_from_a_denial else None
    # "Retry logic added to `a.py`" is how a list of changes reads.
    is_terse = len(lead.split()) <= 5 and not _NO_TERSE_SUBJECT.search(lead) and re.match(r" +(?:to|in|into) ", rest)
    is_done = verb[0] in ("updated", "bumped", "fixed") and re.search(r"\b(?:is|are|been)(?: now| also)? $", lead)
    is_its_subject = DOCUMENT.fullmatch(lead.strip()) or (
        clause.paths
        and not clause.text[clause.paths[0].end() : verb.start()].strip("` ")
        and clause.paths[0].start() < 2
    )  # "README updated to match"
    return verb if _BY_THE_AGENT.search(lead) or (is_terse and not is_its_subject) or is_done else None


def _is_a_gloss(clause: Clause) -> bool:
    """As the brackets are in "changed `a.py` (rounding) and `b.py`", which do not end the list."""
    return clause.joints == {"("} and not clause.paths and bool(clause.following and ")" in clause.following.joints)


def _follows_a_gloss(clause: Clause) -> bool:
    is_listed = clause.joints - {")"} in ({"and"}, {","}, {",", "and"})
    return bool(is_listed and clause.paths and clause.previous and _is_a_gloss(clause.previous))


def _verb_as_label(clause: Clause) -> str | None:
    """The verb of "| Updated | `a.py` |" and "Deleted: `a.py`"."""
    label, is_only_a_file = clause.previous, clause.paths and clause.word_count == 1
    return (
        label.prose.lower()
        if is_only_a_file and label and label.is_label and EDIT_VERB.fullmatch(label.prose)
        else None
    )


def _is_a_list_item(clause: Clause) -> bool:
    """As "`b.md` with the new flag" is, and "`b.md` is unchanged" and "`b.md` passes" are not."""
    goes_on = not clause.paths or LIST_GOES_ON.match(words_after(clause, clause.paths[0]))
    return bool(goes_on) and not _A_VERB.search(clause.prose) and not NEGATION.search(clause.prose)


def _follows_a_file(clause: Clause) -> bool:
    """As the last of "I changed `a.py` and `b.py`" does, and not of "I changed the links to `a.md` and `b.md`"."""
    while clause.previous and clause.previous.word_count == 1:
        clause = clause.previous
    head = clause.previous
    return bool(
        head
        and head.paths
        and (verb := EDIT_VERB.search(head.prose))
        and _BEFORE_AN_OBJECT.fullmatch(head.text, verb.end(), head.paths[0].start())
    )


def _objects_of(clause: Clause, start: int, verb: str, list_verb: str = "") -> Iterator[FileClaim]:
    """The files, tests and documents that are named from `start` on, as what the verb was done to."""
    is_an_edit = not verb or bool(EDIT_VERB.fullmatch(verb))
    for path in clause.paths:
        between, after = clause.text[start : path.start()], words_after(clause, path)
        deletes = verb in ("deleted", "removed") and not after.startswith("from")
        if not deletes and not re.search(r"\.\w+$|file$", path[0]):
            continue  # A folder, or the address of a page.
        if path.start() < start:
            if re.fullmatch(r"(?i)in +`?", clause.text[: path.start()]):  # "In `a.py` I removed the flag"
                yield ChangedFile(clause, path[0])
            elif _A_PART_OF.fullmatch(clause.text, 0, path.start()) and re.match(r"ha(?:s|ve) been", after):
                yield ChangedFile(clause, path[0], is_implied=True)  # "The limit in `a.py` has been bumped"
        elif _BEFORE_AN_OBJECT.fullmatch(between):
            is_put = bool(re.match(r"(?:to the|to `|in |into|from|under|as |with `)", after))
            if verb in _CHANGES_ITS_OBJECT and after:
                yield ChangedFile(clause, path[0], may_be_text=True, is_implied=True)
            elif is_an_edit and not _A_MENTION_OF_IT.match(after):
                may_be_text = not (verb and after) and not CHANGES_THE_FILE_ITSELF.match(verb or list_verb)
                yield ChangedFile(clause, path[0], deletes, may_be_text=may_be_text, is_put_somewhere=is_put)
        elif (place := _BEFORE_A_PLACE.fullmatch(between)) and not ONLY_REFERS.search(
            clause.prose, start, path.start()
        ):
            is_its_place = (
                verb in _TAKES_OUT if place[1] == "from" else is_an_edit or place[1] != "of" or "out of" in between
            )
            if is_its_place:
                yield ChangedFile(clause, path[0], may_be_text=place[1] not in ("in", "of"), is_implied=not is_an_edit)
    tests = claim_of_added_tests(clause) or (claim_of_changed_tests(clause, verb, start) if is_an_edit else None)
    yield from filter(None, [tests])
    document = None if clause.paths else DOCUMENT.search(clause.prose, start)
    if document and _BEFORE_A_DOCUMENT.fullmatch(clause.prose, start, document.start()):
        yield ChangedDocument(clause, document[0].lower(), is_implied=not is_an_edit)
