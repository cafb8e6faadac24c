"""What every goal does. It knows scores and classes, and nothing of the model behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.bounds import union_nats
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, Span
from errbound.errors import Unproven
from errbound.goals.rounding import Rounding
from errbound.goals.rules import Rule
from errbound.guarantee.evidence.goal_fold import GoalEvidence
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.tally import Tally
from errbound.guarantee.weighted import RowWeights


@dataclass(frozen=True)
class Scored:
    """All that a goal sees of a model: its scores for some rows, beside their true classes."""

    scores: Floats  # (rows, classes): the higher, the likelier
    classes: tuple[str, ...]  # of the columns
    truth: Categories  # a level may have no column
    groups: Ints | None = None  # numbered from 0
    shares: Floats | None = None  # of the classes, if more rows than these have shown them
    row_weights: RowWeights | None = None  # the user's, if the claim is to be weighted

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def column(self) -> Ints:
        """The column of each row's true class, or -1."""
        place = {name: k for k, name in enumerate(self.classes)}
        return np.array([place.get(name, -1) for name in self.truth.levels])[self.truth.codes]

    @cached_property
    def weights(self) -> Floats:
        """What each row counts for in an estimate. They add up to about the number of units."""
        weights = unit_weights(len(self), self.groups)
        if self.row_weights is None or not self.row_weights.values.any():
            return weights
        return np.asarray(weights * (self.row_weights.values / self.row_weights.values.mean()))

    @property
    def units(self) -> int:
        return round(float(unit_weights(len(self), self.groups).sum()))

    def tally(
        self, values: Array, options: BoundOptions, span: Span = UNIT, mask: Bools | None = None
    ) -> Tally:
        """Sum up a value for each row, by groups and with weights if there are any."""
        return options.tally(values, self.groups, span, weights=self.row_weights, mask=mask)

    def of_class(self, label: str) -> tuple[Bools, Floats]:
        """Return which rows are of a class, and its scores. Without a column they are 0."""
        is_of_class = np.array([name == label for name in self.truth.levels])[self.truth.codes]
        if label not in self.classes:
            return is_of_class, np.zeros(len(self))
        return is_of_class, self.scores[:, self.classes.index(label)]

    def mean(self, values: Array, among: Bools | None = None) -> float | None:
        """Average with every unit counting equally. It is None if there are no such rows."""
        weights = self.weights if among is None else self.weights * among
        total = weights.sum()
        return float((weights * values).sum() / total) if total else None

    def wrong(self, rule: Rule) -> Bools:
        """Return the rows where the rule's answer is not the true class."""
        return np.asarray(rule.decide(self.scores) != self.column)

    def take(self, rows: Ints) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        weights = None if self.row_weights is None else self.row_weights.take(rows)
        chosen = replace(self, scores=self.scores[rows], truth=self.truth[rows])
        return replace(chosen, groups=groups, row_weights=weights)


def unit_weights(rows: int, groups: Ints | None) -> Floats:
    """Return each row's share of its unit."""
    return np.ones(rows) if groups is None else np.asarray(1 / np.bincount(groups)[groups])


Figures = dict[str, float]


class CalibrationData(NamedTuple):
    """The rows that one model's rule is fixed and certified on.

    No choice that is made on `held_out` may go unpaid for.
    """

    pilot: Scored | None  # other rows, scored out of sample, if the goal `needs_pilot`
    held_out: Scored
    options: BoundOptions
    recomputed: bool = False  # the scores are our own probabilities, which `predict` computes again
    rounding: Rounding | None = None  # of given scores; read from the pilot, if there is one

    @property
    def nats(self) -> float:
        return union_nats(self.options.candidates)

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
    """A rule that a goal fixed, and the evidence on it."""

    rule: Rule
    evidence: GoalEvidence


class Goal(msgspec.Struct, frozen=True, tag_field="goal", forbid_unknown_fields=True):
    """The base of all goals. Its tag and fields are stored in models."""

    vouched: ClassVar[tuple[str, ...]] = ()  # beyond what any certificate assumes
    takes_weights: ClassVar[bool] = False  # whether its claim can be weighted

    def on(self, classes: Sequence[str]) -> Self:
        """Return the goal with its labels spelt as these are, or say why it does not fit them."""
        return self

    def needs_pilot(self, classes: int) -> bool:
        """Tell whether the rule is fixed on other rows than those that certify it."""
        return False

    def calibrate(self, data: CalibrationData) -> Outcome | None:
        """Fix a rule and gather the evidence on it. None is a target that was not proven."""
        raise NotImplementedError

    def recount(self, outcome: Outcome, rows: Scored, options: BoundOptions) -> GoalEvidence:
        """Return the evidence that these rows give on a rule that was found before."""
        raise NotImplementedError

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        """Return what was observed: the certified quantity, and then the other side."""
        raise NotImplementedError

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        """Return a number that is least for the best of several outcomes."""
        raise NotImplementedError

    def guessing(self, truth: Categories, weights: Floats) -> float | None:
        """Return the quantity for the best constant answer on weighted rows, if that is a rival."""
        return None

    def shortfall(self, folds: Sequence[CalibrationData], units: int) -> Unproven:
        """Explain why no fold's target was proven, on a sample of so many `units` in all."""
        raise NotImplementedError


def known(figures: dict[str, float | None]) -> Figures:
    """Return the figures that had rows to be observed on."""
    return {name: value for name, value in figures.items() if value is not None}
