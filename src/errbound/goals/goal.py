"""What every goal does. It knows scores and classes, and nothing of the model behind them."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import union_nats
from errbound.data.table import Categories
from errbound.errors import Unproven
from errbound.goals.rounding import Rounding
from errbound.goals.rules import Rule
from errbound.goals.scored import Scored
from errbound.guarantee.evidence.goal_fold import GoalEvidence
from errbound.guarantee.evidence.mean import BoundOptions

Figures = dict[str, float]


class Trial(NamedTuple):
    """One model's rows. No choice that is made on `held_out` may go unpaid for."""

    pilot: Scored | None  # other rows, scored out of sample, if the goal `needs_pilot`
    held_out: Scored
    terms: BoundOptions
    recomputed: bool = False  # the scores are our own probabilities, which `predict` computes again
    rounding: Rounding | None = None  # of given scores; read from the pilot, if there is one

    @property
    def nats(self) -> float:
        return union_nats(self.terms.candidates)

    def clear_of(self, score: float, sign: int) -> float:
        """Return a threshold just past a score, whose last digits may differ on another machine.

        Many rows can share a score, and one that lay on the threshold would take them all across.
        If the scores may have been rounded, it is the edge of their step.
        """
        if self.rounding is not None:
            return self.rounding.edge(score, sign)
        return float(just_past(score, sign)) if self.recomputed else score


def just_past(scores: Floats | float, sign: int) -> Floats:
    """Move probabilities by a hair, and leave any other score as it is."""
    shares = np.where((scores > 0) & (scores <= 1), scores, 0)
    return np.asarray(scores + sign * shares * (1e-9 * (1 - shares) + 2.0**-50))


class Outcome(NamedTuple):
    rule: Rule
    evidence: GoalEvidence


class Goal(msgspec.Struct, frozen=True, tag_field="goal", forbid_unknown_fields=True):
    """Its tag and fields are stored in models."""

    vouched: ClassVar[tuple[str, ...]] = ()  # beyond what any certificate assumes

    def on(self, classes: Sequence[str]) -> Self:
        """Return the goal with its labels spelt as these are, or say why it does not fit them."""
        return self

    def needs_pilot(self, classes: int) -> bool:
        return False

    def attempt(self, trial: Trial) -> Outcome | None:
        """Fix a rule and gather the evidence on it. None is a target that was not proven."""
        raise NotImplementedError

    def recount(self, found: Outcome, rows: Scored, terms: BoundOptions) -> GoalEvidence:
        """Return the evidence that these rows give on a rule that was found before."""
        raise NotImplementedError

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        """Return what was observed: the certified quantity, and then the other side."""
        raise NotImplementedError

    def regret(self, found: Outcome, figures: Figures, delta: float) -> float:
        """Return a number that is least for the best of several outcomes."""
        raise NotImplementedError

    def guessing(self, truth: Categories, groups: Ints | None) -> float | None:
        """Return the quantity for the best constant answer, if that is a rival."""
        return None

    def shortfall(self, trials: Sequence[Trial], units: int) -> Unproven:
        """Explain why no attempt succeeded, on a sample of so many `units` in all."""
        raise NotImplementedError


def known(figures: dict[str, float | None]) -> Figures:
    return {name: value for name, value in figures.items() if value is not None}
