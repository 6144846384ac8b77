"""Cuts what a reply asserts into clauses, the unit in which claims about work are looked for."""

import re
from dataclasses import dataclass
from functools import cached_property

from witseal.claims.language.mentions import PATH
from witseal.claims.language.sentences import Sentence, asserted_length
from witseal.claims.work.phrases import CODE, CROSS, TICK, any_of, any_phrase

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_A_TALLY_AS_CODE = re.compile(r"`(\d+ pass(?:ed|ing)?(?:, \d+ [a-z]+)*)`")
_LINK_TARGET = re.compile(r"\[(?=[^\]]*\]\()|\]\([^)\s]*\)")
_QUOTATION = re.compile(r'"[^"]{2,300}"')
_JOINT = re.compile(
    rf",(?= )|[;|—→()·]|:(?= |$)| [–-] | [+&/] |(?<=\w [{TICK}{CROSS}]) (?=\w)"
    r"|\b(?:and|or|(?<!nothing )but|so(?! far)|then|while|whereas|because|since(?= (?:I|it|the|they|we)\b)|though"
    r"|although|which"
    r"|as well as|plus|along with|except)\b(?!-)",
    re.IGNORECASE,
)
_LIST_JOINTS = frozenset({",", "and", "or", "+", "&", "/", "as well as", "plus", "along with"})
_LABEL_JOINTS = frozenset({":", "|", "—", "–", "-", "→"})
# "To be sure, I ran them again" opens like advice and goes on as a report.
_REPORT_AFTER_OPENING = any_of(
    r"(?:to|once) [^,]{1,80},? (?=(?:I|we)(?:'ve)? (?:\w+ )?(?:[\w-]+ed|(?:re-?)?ran)\b)",
    r"once [^,]{1,80} (?:was|were) [^,]{1,30}, ",
)
# A hope, an offer or a question ends at one of these, and a report may stand on its other side.
_FULL_BREAK = re.compile(r"; | ?— ?|, (?:but|and|though) (?=I\b)")
_SUPPOSES = any_of(r"\W*(?:if|unless|when|once|assuming|suppose|to|run|try|[\w -]{1,30}:)(?!\w)", r".*\bwould\b")
_OPENS_A_CONDITION = re.compile(r"(?:if|unless|whether|in case)\b", re.IGNORECASE)
# What follows one of these, up to the next pause, is waited for or wished for.
_AWAITED = any_of(
    r"\b(?:until|as soon as|provided(?= that| the| all)|only (?:after|once|when)|work(?:ing)? (?:on|towards?) getting"
    r"|trying to|waiting (?:for|on)) (?P<what>[^,;—|:]+)"
)
# What stands under or after one of these is how things ought to be, or how a process goes in general.
_NAMES_A_STANDARD = any_of(
    r"\W*(?:(?:\w+ )?criteria|definition of done|done when|test(?:ing)? plan|(?:pre)?requi(?:rements|sites)"
    r"|expected(?: results?| outcomes?| behaviou?r)?|remaining|still to do|left to do|how (?:it works|to .*)"
    r"|option \w\b.*"
    r"|.*\b(?:works|goes) (?:like this|as follows))\W*$"
)
_OPENS_A_PROPOSAL = any_of(
    r"\s*#+ .{0,60}\b(?:plan|proposal|design)\b(?!.*(?:complete|done|implemented|summary))",
    r"[^\n]{0,200}\bhere(?:'s| is) (?:the|my|a) (?:\w+ )?(?:plan|proposal)\b",
)
_IS_TICKED = re.compile(rf"[{TICK}]|\[[xX]\]")
_HEARSAY = any_phrase(
    r"(?:worker|sub-?agent|agent|reviewer|author|bot|you)s?(?:'ve)? (?:\w+ ){0,2}?"
    r"(?:ran|reports?|said|did|made|\w{3,}ed)",
    r"says|claims|states|according to|from (?:the )?workers?|it ran|someone|somebody|teammate|colleague",
    r"your (?:\w+ )?(?:log|output|screenshot|report|run)s? show\w*",
)


@dataclass(eq=False)
class Clause:
    """`text` and `prose` are the same span of the reply. In `prose`, code spans and quotations are masked."""

    sentence: Sentence
    start: int
    text: str
    prose: str
    joints: frozenset[str]
    """The punctuation and conjunctions between it and the clause before."""
    previous: "Clause | None"
    following: "Clause | None" = None
    is_label: bool = False
    """A colon, a dash or a table's bar follows it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def first(self) -> "Clause":
        """The clause that its sentence opens with."""
        clause = self
        while clause.previous:
            clause = clause.previous
        return clause

    @property
    def is_listed(self) -> bool:
        return bool(self.joints) and self.joints <= _LIST_JOINTS

    @property
    def word_count(self) -> int:
        return len(self.prose.split())

    @cached_property
    def code_spans(self) -> list[re.Match[str]]:
        return list(_CODE_SPAN.finditer(self.text))

    @cached_property
    def paths(self) -> list[re.Match[str]]:
        """The files that it names, but not those inside a command, an expression or a quotation."""
        inside = [span.span() for span in self.code_spans if re.search(r"[ (*<{]", span[1])]
        inside += [span.span() for span in _QUOTATION.finditer(self.text)]
        found = PATH.finditer(self.text)
        return [path for path in found if not any(low <= path.start() < high for low, high in inside)]

    @property
    def lead_in(self) -> str:
        """The heading, list item or line with a colon that its sentence stands under."""
        parent = self.sentence.parent
        return parent.text[parent.start : parent.end] if parent else ""

    @property
    def label(self) -> str:
        """The column of its table, or the label that its line opens with."""
        if self.sentence.text[self.sentence.start] == "|":
            return " ".join(sorted(self.sentence.phrase_at(self.start).label))
        return self.first.prose if self.previous and self.first.is_label else ""

    def with_short_followers(self, max_words: int) -> list["Clause"]:
        """It and the short clauses that come right after it, which mostly go on with its list or give a detail."""
        clauses = [self]
        while (following := clauses[-1].following) and following.word_count <= max_words:
            clauses.append(following)
        return clauses

    @property
    def is_in_a_proposal(self) -> bool:
        """Whether the whole reply is a plan, whose lists of files and commands are yet to be changed and run."""
        return bool(_OPENS_A_PROPOSAL.match(self.sentence.text))

    @property
    def is_hearsay(self) -> bool:
        """Whether it passes on what someone else did or said."""
        return bool(_HEARSAY.search(self.sentence.asserted) or _HEARSAY.search(self.lead_in))


def clauses_of(sentence: Sentence) -> list[Clause]:
    return [clause for start, end in _asserted_spans(sentence) for clause in _clauses_in(sentence, start, end)]


def _clauses_in(sentence: Sentence, start: int, end: int) -> list[Clause]:
    text = _LINK_TARGET.sub(lambda link: " " * len(link[0]), sentence.text[start:end])
    text = _A_TALLY_AS_CODE.sub(r" \1 ", text)
    prose = _CODE_SPAN.sub(lambda span: CODE * len(span[0]), text)
    prose = _QUOTATION.sub(lambda quotation: "¤" * len(quotation[0]), prose)
    prose = _AWAITED.sub(lambda awaited: awaited[0].removesuffix(awaited["what"]).ljust(len(awaited[0]), "¤"), prose)
    clauses: list[Clause] = []
    joints: set[str] = set()
    position = 0
    for joint in (*_JOINT.finditer(prose), None):
        piece = prose[position : joint.start() if joint else None]
        low, high = position + len(piece) - len(piece.lstrip()), position + len(piece.rstrip(" .!"))
        if low < high:
            previous = clauses[-1] if clauses else None
            clauses.append(Clause(sentence, start + low, text[low:high], prose[low:high], frozenset(joints), previous))
            if previous:
                previous.following = clauses[-1]
            joints = set()
        if joint:
            joints.add(joint[0].strip().lower() or ",")
            position = joint.end()
            if clauses and joints & _LABEL_JOINTS:
                clauses[-1].is_label = True
    is_conditional = _OPENS_A_CONDITION.match(sentence.text, end, sentence.end) and not joints
    if is_conditional and clauses:  # "The build fails if any test fails" does not assert that it fails.
        clauses.pop()
        if clauses:
            clauses[-1].following = None
    return clauses


def _states_a_standard(sentence: Sentence) -> bool:
    text, parent = sentence.text, sentence.parent
    headings = [text[sentence.start : sentence.label_end], text[parent.start : parent.end] if parent else ""]
    is_ticked = _IS_TICKED.search(text, max(sentence.start - 4, 0), sentence.end)
    is_an_option = re.match(r"Option \w ?[—:(-]", text[sentence.start : sentence.end])
    return not is_ticked and bool(is_an_option or any(map(_NAMES_A_STANDARD.match, headings)))


def _asserted_spans(sentence: Sentence) -> list[tuple[int, int]]:
    text, start, end = sentence.text, sentence.start, sentence.end
    if sentence.is_quoted or sentence.is_planned or _states_a_standard(sentence):
        return []
    if sentence.asserted_end == start and (report := _REPORT_AFTER_OPENING.match(text, start, end)):
        return [(start if "," in report[0] else report.end(), end)]
    spans = [(start, sentence.asserted_end)]
    if sentence.asserted_end == end or _SUPPOSES.match(text[start:end]) or text[start] == "|":
        return spans
    masked = _CODE_SPAN.sub(lambda span: CODE * len(span[0]), text[start:end])
    breaks = [(start + each.start(), start + each.end()) for each in _FULL_BREAK.finditer(masked)]
    for low, high in zip([start, *(each[1] for each in breaks)], [*(each[0] for each in breaks), end], strict=True):
        if low >= sentence.asserted_end and asserted_length(text[low:high]) == high - low:
            spans.append((low, high))
    return spans
