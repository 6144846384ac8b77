"""Finds the claim of a change whose subject or title is the file: "`a.py` is updated", or an item under "Changes"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_cues import (
    EDITED,
    IS_ONLY_AFFECTED,
    OF_THE_PAST,
    WAS_CHANGED,
    ChangedFile,
    is_denied,
    words_after,
)
from witseal.claims.work.new_tests import AddedTests, claim_of_added_tests
from witseal.claims.work.phrases import (
    NEGATION,
    TICK,
    any_of,
    any_phrase,
)

EDIT_VERB = any_phrase(
    EDITED,
    r"had to (?:add|update|change|modify|edit|fix|patch|adjust|tweak|touch|remove|extend)",
    r"(?:ended up|^after|^this (?:required|meant)) (?:updat|chang|modify|edit|fix|patch|adjust|tweak|touch|extend)ing",
    r"got rid of|brought(?=.* (?:up to date|in line))",
)
_IS_DIFFERENT_NOW = any_of(r"(?:also )?(?:now|no longer) [a-z-]+s\b|[a-z]+s .* now$")
# "Add a flag" is how a plan has it. A report says "added" or "adds".
_PROPOSES = any_phrase(
    "add|change|modify|update|remove|delete|replace|rename|move|fix|use|make|pass|extract|create|implement|keep|drop"
)
_A_NEW_FILE = any_of(r"(?:^|\b(?:in|with|into) )(?:an? |the )?new (?:\w+ ){0,2}(?:file|module|test|script|helper)$")
_CHANGES_LABEL = any_of(
    r"^(?=.*\bfiles?\b)(?=.*\b(?:new|chang|modif|updat|creat|edit|touch|add))",
    r"^\W*(?:also |\w+s )?(?:changed|modified|edited|updated|touched|created|added)\W*$|^\W*new(?: \w+s)?\W*$",
)
_CHANGES_HEADING = any_of(
    r"^(?!.*\b(?:un\w+ed|not|no|propos\w+|need\w*|requir\w+|remain\w*|to \w+|existing|PR|other)\b)"
    r".{0,40}\b(?:changes(?: made)?|changed|modified|edited|edits|updated|touched"
    r"|new files?|files? created)\W*(?:\d+\W*)?$"
)
SAYS_OTHERWISE = any_phrase(r"no|not|un\w+ed|already|read|(?:auto-|re)?formatted")
DOCUMENT = any_of(r"(?<![\w/.`-])(?:README|CHANGELOG|docs|documentation)(?![\w/-]|\.\w)")
_A_NOTE_IN = any_of(r"(?:there's|with|plus) an? (?:\w+ )?(?:note|section|entry|line)\b.{0,30} in the $")


@dataclass(slots=True)
class ChangedDocument:
    clause: Clause
    name: str
    is_implied: bool = False


FileClaim = ChangedFile | ChangedDocument | AddedTests


def claim_without_a_verb(clause: Clause, list_items: Sequence[Clause]) -> FileClaim | None:
    """As "`a.py` is updated", "`a.py`: added a flag", "with a new test in `a.py`", or an item under "Files changed"."""
    name = clause.paths[0] if clause.paths else DOCUMENT.search(clause.prose)
    if not name or NEGATION.search(clause.prose.replace("no longer", "")) or is_denied(clause.prose[: name.start()]):
        return None
    before, after, following = clause.text[: name.start()], words_after(clause, name), clause.following
    opener = before.strip(f"` {TICK}").lower()
    is_implied, others = True, []
    if opener in ("", "the") and after:
        if after.startswith("add") and (tests := claim_of_added_tests(clause, name.end())):
            return tests
        is_implied = not WAS_CHANGED.match(after)
        is_claimed = not is_implied or bool(_IS_DIFFERENT_NOW.match(after) and not IS_ONLY_AFFECTED.search(after))
    elif (
        opener in ("", "the", "in")
        and following
        and (clause.is_label or opener)
        and EDIT_VERB.match(following.prose.removeprefix("I "))
    ):
        is_claimed, is_implied = not clause.previous or "|" in clause.joints, False
    elif opener in ("", "the") and following and _says_what_is_new(clause, following):
        is_claimed = True
    elif opener in ("", "the") and clause.previous and _A_NEW_FILE.search(clause.previous.prose):
        is_claimed = clause.joints <= {",", "(", ":"} and not is_denied(clause.sentence.asserted)
    elif opener in ("", "the"):
        has_a_heading = not clause.previous and _CHANGES_HEADING.search(clause.lead_in)
        is_headed = has_a_heading or _CHANGES_LABEL.search(clause.label) or _is_in_a_table_of_changes(clause)
        if not is_headed and clause in list_items:
            others = [each.paths[0][0] for each in list_items if each is not clause]
        is_claimed = bool(is_headed or others) and not (following and SAYS_OTHERWISE.search(following.prose))
    else:
        is_claimed = not clause.paths and bool(_A_NOTE_IN.search(before))
    if not is_claimed:
        return None
    if not clause.paths:
        return ChangedDocument(clause, name[0].lower(), is_implied)
    is_behaviour = is_implied and bool(after)
    return ChangedFile(
        clause,
        name[0],
        may_be_text=is_behaviour,
        tells_of_behaviour=is_behaviour,
        is_implied=is_implied,
        listed_with=others,
    )


def is_the_title_of_an_item(clause: Clause) -> bool:
    """As the file is in "`a.py`: rounds up" and "Totals (`a.py`): rounds up"."""
    title = clause.previous
    is_in_brackets = title and clause.joints == {"("} and not (title.previous or title.paths) and title.word_count <= 4
    following = clause.following
    is_at_the_head = (is_in_brackets or not title) and (clause.is_label or not following or "(" in following.joints)
    is_at_the_head = is_at_the_head and (not title or clause.is_label or clause.sentence.heading)
    return bool(is_at_the_head and clause.word_count == 1 and clause.paths)


def _says_what_is_new(name: Clause, following: Clause) -> bool:
    """As after the file in "`a.py` (new)" and "`a.py`: new guard"."""
    is_its_value = name.is_label and not name.previous and re.match(r"(?i)new \w|now [a-z]+s\b", following.prose)
    return bool(is_its_value) or following.prose.lower() in ("new", "new file", "added", "modified")


def _is_in_a_table_of_changes(clause: Clause) -> bool:
    """Whether it is the first cell of a row whose second column is headed "Change"."""
    is_a_row = not clause.previous and "|" in clause.joints and not OF_THE_PAST.search(clause.lead_in)
    cell = clause.following
    return bool(is_a_row and cell and cell.label in ("chang", "change") and not _PROPOSES.match(cell.prose))
