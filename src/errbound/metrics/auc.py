"""The area under the ROC curve. The argument is in `guarantee.evidence.auc`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from errbound.data.labels import find_class
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.evidence.auc import RankedPairs
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.metrics.base import BASIC_OPTIONS, TRUE_LABELS, Column, Data, Figure, Metric, Slice
from errbound.wording import listed, quoted

GROUPED_AUC = (
    "AUC compares rows of different groups, and its bound needs independent rows; keep one row of "
    "each group, picked at random"
)


class AUC(Metric, frozen=True):
    """The area under the ROC curve of one class against all others, from its scores.

    Parameters
    ----------
    positive
        The class that a high score speaks for. It may be left out if the labels are 0 and 1, -1
        and 1, or true and false.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.AUC(), [0] * 100 + [1] * 100, range(200)))
    True AUC of class '1' is at least 0.9704, with 95% confidence.
    """

    names = ("auc", "roc-auc")
    accepts = BASIC_OPTIONS

    positive: Any = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return TRUE_LABELS, Column("scores", "score", "numbers", UNBOUNDED)

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        return super().assumptions(Data(data.columns), options)

    def digest(self, data: Data) -> str:
        return provenance.digest(*data.columns, data.by)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        """A slice that lacks a class gets the worst bound."""
        truth, scores = data.columns
        # Groups that have one row in each slice leave the rows of a slice independent.
        if part.groups is not None and np.bincount(part.groups).max() > 1:
            raise InputError(GROUPED_AUC)
        positive = positive_of(truth) if self.positive is None else self.positive
        code = find_class(positive, truth.levels)
        if len(truth.levels) < 2:
            raise InputError(f"every row is of class {listed(truth.levels)}; AUC needs two classes")
        is_positive = truth.codes[part.rows] == code
        positives = scores[part.rows][is_positive]
        negatives = np.sort(scores[part.rows][~is_positive])
        wins = negatives.searchsorted(positives, "left").sum()
        wins_and_ties = negatives.searchsorted(positives, "right").sum()
        evidence = RankedPairs(
            subject=f"of class {quoted(truth.levels[code])}",
            positives=len(positives),
            negatives=len(negatives),
            half_wins=int(wins) + int(wins_and_ties),
            two_sided=part.options.two_sided,
            candidates=part.options.candidates,
            figures=part.n_claims,
            measure="",
        )
        yield Figure(evidence, truth.levels[code], guessing=0.5)


def positive_of(truth: Categories) -> str:
    """Return the positive class where the labels themselves say which it is."""
    by_case = {level.casefold(): level for level in truth.levels}
    for negative, positive in (("0", "1"), ("-1", "1"), ("false", "true")):
        if set(by_case) == {negative, positive}:
            return by_case[positive]
    raise InputError(
        f"name the class of high scores with --positive (positive=): {listed(truth.levels)}"
    )
