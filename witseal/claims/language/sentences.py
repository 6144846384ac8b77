"""Reads a reply into sentences, phrases and words, and works out what each asserts and what it denies.

Offsets are always those of the reply. Markdown gives the structure: a list item's parent is the item, heading or
lead-in above it, and a table cell is labelled by its column.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from witseal.claims.language.english import FUNCTION_WORDS
from witseal.claims.language.negation import Phrase, Word, mark_negation
from witseal.claims.language.words import WORD, fold, plain, sense, senses

MAX_SENTENCE_CHARACTERS = 1_000

_CODE = re.compile(r"`[^`\n]+`")
_EMPHASIS = re.compile(r"`[^`\n]+`|\*+|(?<!\w)__|__(?!\w)|~~")
_MARKER = re.compile(r"[ \t>]*+(?:(?P<heading>#{1,6} )|(?P<item>(?:[-+*•]|\d{1,3}[.)]) +(?:\[[xX ]\] )?))?")
_UNDERLINE = re.compile(r"\s*+\|[ :]*+-")  # It makes the row above a table's headings.
_RULE = re.compile(r"[\s|:=*_-]*")
# A sentence may begin with a program's name in lower case, but not after what may be an abbreviation.
_STOP = re.compile(r"""[.!?]++["')\]]* +(?=[^a-z ])|(?:(?<=[a-z]{4})|(?<=[\d`)]))\. +(?=[a-z])""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:(?<!/)[A-Z]|Mrs?|Ms|Dr|Prof|St|Ave|Rd|Blvd|Mt|Jr|Sr|No|Inc|Ltd|Co|vs|approx|e\.g|i\.e"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec))\Z"
)
_JOINT = re.compile(
    r"(?:,(?! ?\d{4}\b)(?= )|;| [—–]+ (?!\d)|—|\||\b(?:and|or|nor|but|while|whereas|although|though|however|yet(?= \w)"
    r"|because|so(?! far)|which|despite|except|as well as|plus)\b(?!-)| &(?= ))",
    re.IGNORECASE,
)
# It stands between a subject and its verb, and parts nothing.
_ASIDE = re.compile(
    r", (?:however|though|unfortunately|on the other hand),(?= (?:is|are|was|were|does|do|has|have)(?:n't)?\b)"
)
_LABEL = re.compile(r" *((?:[^\s:.,(]+ +){0,4}?[^\s:.,(]+) *:(?= |$)")
_IMPERATIVES = (
    "please|let|run|try|use|consider|make sure|ensure|remember|feel free|be sure|see|check|add|set|open"
    "|install|call|click|go|visit|contact|change|replace|upgrade|update|remove|don't|do not|keep|restart|wait|ask"
)
_TAKE_NOTE = r" (?:also )?(?:be (?:noted|mentioned)|(?:note|be aware|know|keep in mind) that)"
# From here to the end of its sentence, nothing is asserted.
_UNASSERTED = re.compile(
    rf"^ *(?:(?:then|next|now|first|just),? )?(?:{_IMPERATIVES})\b(?! *:| \w+:| (?:from|on|daily|every|until|\d))"
    r"(?! (?:note|seven|six|five|all|(?:mon|tue|wed|thu|fri|sat|sun|week)\w*)\b)"
    r"(?! (?:\w+ )?(?:is|was|are|were|has|passed|passes|failed|succeeded|completed?|finished)\b)"
    r"|^ *(?:to (?!sum|conclude)\w+|once|when you)\b"
    r"|\b(?:if|unless|whether|assuming|suppose|in case|e\.g\.|please(?! note))(?!\w)"
    r"|\b(?:i|we)(?:'ll|'d| will| would| shall| can(?!'| confirm| see)| could(?!n| not)| should| need to| plan| intend"
    r"| want| recommend| suggest|(?:'m| am|'re| are) (?:going|about|planning) to)\b|\blet(?: me|'s| us)\b"
    r"|\byou'd\b|\byou(?:'ll| will)? (?:should|could|might|may|must|need to|would|want to|can (?:also |now |then )?(?:"
    rf"{_IMPERATIVES}))\b"
    rf"|\b(?:should(?!{_TAKE_NOTE})|might|would|could(?! not)|may (?:be|have|need))\b(?!'t)"
    r"|\b(?:maybe|perhaps|probably|hopefully)\b",
    re.IGNORECASE,
)
_PLAN_HEADING = re.compile(
    r"\b(?:next steps?|the plan|my plan|to-?dos?|recommendations?|suggestions?|follow-ups?|remaining work"
    r"|(?:i|we)(?:'ll| will| would| can| could| plan| recommend| suggest)|you (?:can|could|should|might))\b"
    r"|^\W*(?:plan\b|(?:goal|objective)s?\W*$)",
    re.IGNORECASE,
)
_CITES_A_SOURCE = re.compile(
    r"\b(?:(?<!for )(?<!to )(?<!its )(?:customers?|guests?|users?|patrons?|visitors?|people)"
    r"(?! (?:can|may|will|won't|should|must|to|looking|(?:also )?have (?:the option|access)|are (?:able|welcome)))"
    r"|review\w*|comments?|notes?(?! that)|description|said|says|mention\w*|prais\w+|complain\w*|appreciat\w+|enjoyed"
    r"|(?<!be )noted|report\w*|lov(?:e[sd]?|ing))\b",
    re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class Sentence:
    """A span of the reply. `text` is the whole reply, with its emphasis marks blanked out.

    From `asserted_end` on, the sentence is a plan, a condition or a question, and makes no claim. `parent` is the
    heading, list item or lead-in that it stands under.
    """

    text: str
    start: int
    end: int
    asserted_end: int
    parent: "Sentence | None"
    heading: bool = False
    is_planned: bool = False
    """It is an unticked box, or stands under a heading such as "Next steps"."""
    is_quoted: bool = False
    """It is in a block quote."""
    label_end: int = 0
    """Where the `Label:` that it begins with ends."""
    words: list[Word] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    words_by_sense: dict[str, list[Word]] = field(default_factory=dict)
    """The words that have each sense. Two neighbours also count as one word, so "take out" is `takeout`."""

    @property
    def asserted(self) -> str:
        return self.text[self.start : self.asserted_end]

    @property
    def cites_a_source(self) -> bool:
        """Whether it attributes its content to someone, as "reviewers say" does."""
        return bool(_CITES_A_SOURCE.search(self.asserted))

    def phrase_at(self, offset: int) -> Phrase:
        return self.phrases[max(bisect_right(self.phrases, offset, key=lambda phrase: phrase.start) - 1, 0)]

    def before(self, offset: int, characters: int = 60) -> str:
        return self.text[max(self.start, offset - characters) : offset]

    def after(self, offset: int, characters: int = 60) -> str:
        return self.text[offset : min(self.end, offset + characters)]


class CodeLine(NamedTuple):
    """A line of a fenced code block, with the sentence that stands before the block."""

    start: int
    end: int
    lead_in: Sentence


@dataclass(slots=True)
class Reading:
    sentences: list[Sentence] = field(default_factory=list)
    code_lines: list[CodeLine] = field(default_factory=list)


def read_reply(reply: str) -> Reading:
    reading, marked = Reading(), plain(reply)
    text = _EMPHASIS.sub(lambda mark: mark[0] if mark[0][0] == "`" else " " * len(mark[0]), marked)
    outline: list[tuple[int, Sentence]] = []  # The open parents, each with its depth.
    columns: list[frozenset[str]] | None = None
    is_code = False
    for line in re.finditer(r"[^\r\n]+", marked):
        if line[0].lstrip().startswith(("```", "~~~")):
            is_code = not is_code
        elif is_code:
            reading.code_lines += [CodeLine(*line.span(), last) for last in reading.sentences[-1:]]
        elif _RULE.fullmatch(line[0]):
            if columns is None and line[0].lstrip().startswith("|"):  # A table whose headings are empty.
                columns = [frozenset()] * line[0].count("|")
        else:
            is_row = line[0].lstrip().startswith("|")
            if is_row and columns is None and _UNDERLINE.match(marked, line.end()):
                columns = [senses(cell) for cell in line[0].split("|")]
                continue
            columns = (columns or [frozenset()]) if is_row else None
            reading.sentences += _read_line(text, line, outline, columns)
    return reading


def _read_line(
    text: str, line: re.Match[str], outline: list[tuple[int, Sentence]], columns: list[frozenset[str]] | None
) -> list[Sentence]:
    marker = _MARKER.match(line[0])
    assert marker
    start, bare = line.start() + marker.end(), line[0].strip()
    heading = bool(marker["heading"]) or (bare.startswith("**") and bare.rstrip(":").endswith("**") and len(bare) < 50)
    heading = heading and not bare.rstrip("*").endswith((".", "!"))
    depth = 2 + marker.start("item") if marker["item"] else 2 if columns else 0 if heading else 1
    while outline and outline[-1][0] >= depth:
        outline.pop()
    parent = outline[-1][1] if outline else None
    planned = "[ ]" in marker[0] or (parent is not None and _opens_plan(parent))
    spans = [(start, line.end())] if columns else _sentence_spans(text, start, line.end())
    found = [_sentence(text, *span, parent, planned, columns) for span in spans]
    for sentence in found:
        sentence.heading, sentence.is_planned, sentence.is_quoted = heading, planned, ">" in marker[0]
    if found and (heading or marker["item"] or bare.rstrip("* ").endswith(":")):
        outline.append((depth, found[0] if marker["item"] else found[-1]))
    return found


def _opens_plan(parent: Sentence) -> bool:
    opens = _PLAN_HEADING.search(parent.text[parent.start : parent.end])
    return bool(opens) or (parent.parent is not None and _opens_plan(parent.parent))


def _sentence_spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    code = [span.span() for span in _CODE.finditer(text, start, end)]
    stops = [
        stop.end()
        for stop in _STOP.finditer(text, start, end)
        if not _ABBREVIATION.search(text, max(start, stop.start() - 7), stop.start())
        and not _inside(code, stop.start())
    ]
    spans = []
    for stop in (*stops, end):
        while stop - start > MAX_SENTENCE_CHARACTERS:
            limit = start + MAX_SENTENCE_CHARACTERS
            cut = max(text.rfind(" ", start, limit) + 1, limit - 200)
            spans.append((start, cut))
            start = cut
        if text[start:stop].strip():
            spans.append((start, stop))
        start = stop
    return spans


def _inside(spans: list[tuple[int, int]], offset: int) -> bool:
    position = bisect_right(spans, offset, key=lambda span: span[0])
    return position > 0 and offset < spans[position - 1][1]


def _sentence(
    text: str, start: int, end: int, parent: Sentence | None, planned: bool, columns: list[frozenset[str]] | None
) -> Sentence:
    body = text[start:end]
    start, end = end - len(body.lstrip()), start + len(body.rstrip())
    body = _CODE.sub(lambda code: "_" * len(code[0]), body.strip())
    label = None if columns else _LABEL.match(body)
    is_a_plan = planned or (label and _PLAN_HEADING.search(label[1]))
    asserted_end = start if is_a_plan else start + asserted_length(body)
    sentence = Sentence(text, start, end, asserted_end, parent, label_end=start + label.end() if label else 0)
    _split_phrases(sentence, body, senses(label[1]) if label else frozenset(), columns)
    mark_negation(sentence.phrases)
    _index_words(sentence)
    return sentence


def asserted_length(part: str) -> int:
    """How much of a part of a sentence comes before any plan, condition or advice. None of a question does."""
    unasserted = _UNASSERTED.search(_CODE.sub(lambda code: "_" * len(code[0]), part))
    return 0 if part.rstrip("\"') ").endswith("?") else unasserted.start() if unasserted else len(part)


def _split_phrases(sentence: Sentence, body: str, label: frozenset[str], columns: list[frozenset[str]] | None) -> None:
    joints: list[str] = []
    position = column = 0
    for joint in (*_JOINT.finditer(_ASIDE.sub(lambda aside: "_" * len(aside[0]), body)), None):
        start, end = sentence.start + position, sentence.start + joint.start() if joint else sentence.end
        words = [
            Word(fold(word[0]), sense(word[0]), word.start(), word.end())
            for word in WORD.finditer(sentence.text, start, end)
        ]
        if words:
            heading = columns[column] if columns and column < len(columns) else label
            sentence.phrases.append(Phrase(start, end, words, frozenset(joints), heading))
            sentence.words += words
            joints = []
        if joint:
            joints.append(joint[0].strip().lower())
            position, column = joint.end(), column + (joint[0] == "|")
    if not sentence.phrases:
        sentence.phrases.append(Phrase(sentence.start, sentence.end, [], frozenset(), label))


def _index_words(sentence: Sentence) -> None:
    previous = None
    for word in sentence.words:
        sentence.words_by_sense.setdefault(word.sense, []).append(word)
        between = sentence.text[previous.end : word.start] if previous else ""
        if previous and (between == "-" or (between == " " and previous.text not in FUNCTION_WORDS)):
            text = previous.text + word.text
            sentence.words_by_sense.setdefault(sense(text), []).append(
                Word(text, sense(text), previous.start, word.end, previous.negated)
            )
        previous = word
