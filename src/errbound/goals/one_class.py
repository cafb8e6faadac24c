"""Targets for one class: recall, precision, false positives. The rule is a cutoff on its score."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Bools, Floats
from errbound.data.labels import find_class
from errbound.goals.goal import CalibrationData, Figures, Outcome, Scored, known
from errbound.goals.rules import Cutoff, Rule
from errbound.goals.target import Monotone, Sequential, Target
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.evidence.threshold import Step

if TYPE_CHECKING:
    from errbound.metrics.classification import ClassRate


class OneClass(Target, frozen=True):
    """A target for a rate of the class `positive`. The metric of that name picks its rows."""

    positive: Any

    strict: ClassVar[bool] = False  # a score on the threshold is not predicted as the class

    @property
    def named(self) -> str:
        return str(self.positive)

    def on(self, classes: Sequence[str]) -> Self:
        return replace(self, positive=classes[find_class(self.positive, classes)])

    def rule_at(self, threshold: float, classes: tuple[str, ...]) -> Rule:
        return Cutoff(classes.index(self.positive), threshold, self.strict)

    def search(self, data: CalibrationData) -> list[Step]:
        classes = data.held_out.classes
        if self.positive not in classes or len(classes) < 2:
            return []  # a rare class, or all the others, was missing from the training rows
        return super().search(data)

    def class_scores(self, rows: Scored) -> tuple[Floats, Bools]:
        """Return the class's score, and the rows that are of it."""
        actual = np.array([name == self.positive for name in rows.truth.levels])[rows.truth.codes]
        if self.positive not in rows.classes:
            return np.zeros(len(rows)), actual
        return rows.scores[:, rows.classes.index(self.positive)], actual

    def mistakes(self, rule: Rule, rows: Scored) -> tuple[Bools, Bools]:
        metric = _class_rates()[self.quantity]
        outcomes, among = metric.outcomes(*self._actual_and_predicted(rule, rows))
        return ~outcomes if metric.higher_is_better else outcomes, among

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        actual, predicted = self._actual_and_predicted(rule, rows)
        rates = {
            name: rows.mean(*metric.outcomes(actual, predicted))
            for name, metric in _class_rates().items()
        }
        rates["error"] = rows.mean(rows.wrong(rule))
        return known({self.quantity: rates[self.quantity]} | rates)

    def _actual_and_predicted(self, rule: Rule, rows: Scored) -> tuple[Bools, Bools]:
        """Return the rows that are of the class, and those that are predicted as it."""
        place = rows.classes.index(self.positive)
        return rows.column == place, rule.decide(rows.scores) == place


def _class_rates() -> dict[str, type["ClassRate"]]:
    """Return the metrics of these goals by quantity. Predicting never imports them."""
    from errbound.metrics import classification

    metrics = (classification.Recall, classification.Precision, classification.FalsePositiveRate)
    return {metric.quantity: metric for metric in metrics}


class Recall(OneClass, Monotone, frozen=True, tag="recall"):
    """Find at least a share `target` of the class `positive`, with the best precision.

    Parameters
    ----------
    target
        The least recall, strictly between 0 and 1.
    positive
        The label of the class to be found.

    Examples
    --------
    >>> from errbound.goals import Recall
    >>> Recall(0.9, positive="yes")
    Recall(target=0.9, positive='yes')
    """

    quantity = "recall"
    noun = "positive"

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        return self.class_scores(rows)

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        # Precision would favour the fold that happens to hold the most positives.
        return figures.get("false-positive rate", 0.0)


class Precision(OneClass, Sequential, frozen=True, tag="precision"):
    """Be right on at least a share `target` of rows predicted as `positive`, with the best recall.

    Parameters
    ----------
    target
        The least precision, strictly between 0 and 1.
    positive
        The label of the class to be found.

    Examples
    --------
    >>> from errbound.goals import Precision
    >>> Precision(0.95, positive="fraud")
    Precision(target=0.95, positive='fraud')
    """

    quantity = "precision"
    vouched = (*Sequential.vouched, NATURAL_SHARES)

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        scores, actual = self.class_scores(rows)
        return scores, ~actual

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        return -figures.get("recall", 0.0)


class FalsePositiveRate(OneClass, Monotone, frozen=True, tag="false-positive rate"):
    """Predict `positive` for at most a share `target` of other rows, with the best recall.

    Parameters
    ----------
    target
        The greatest share of false alarms, strictly between 0 and 1.
    positive
        The label of the class to be found.

    Examples
    --------
    >>> from errbound.goals import FalsePositiveRate
    >>> FalsePositiveRate(0.01, positive="spam")
    FalsePositiveRate(target=0.01, positive='spam')
    """

    quantity = "false-positive rate"
    strict = True
    sign = 1
    noun = "negative"

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        scores, actual = self.class_scores(rows)
        return scores, ~actual

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        return -figures.get("recall", 0.0)
