"""What one rule says of one part. A decision is the strictest of these."""

from dataclasses import dataclass

from witseal.evidence.events import DECISIONS
from witseal.evidence.typed.actions import DecisionOutcome
from witseal.policy.schema import Pack, Rule


@dataclass(slots=True)
class RuleFinding:
    pack: Pack
    rule: Rule | None  # None for the pack's default.
    part: int | None  # None for the action as a whole.
    decides: bool = True  # Otherwise only its rule's `confine` and `effects` count.

    @property
    def outcome(self) -> DecisionOutcome:
        return self.rule.decision if self.rule else self.pack.default

    @property
    def asking_name(self) -> str | None:
        return self.pack.asking_name(self.rule) if self.rule else None

    def weight(self) -> tuple[int, bool, bool]:
        """Orders by strictness, and then by what explains most: a rule, or else a default that its pack spells out."""
        is_stated_default = self.rule is None and "default_decision" in self.pack.document
        return DECISIONS.index(self.outcome), self.rule is not None, is_stated_default
