"""From the user's weights to those that the families fit with.

For classes, the weights come apart into each class's total and each row's part in its class. The
totals change the population's class shares and nothing else, so Bayes' rule applies them exactly,
to the finished mixture. The families get the rest, and so learn all that the rows of an
oversampled class can teach.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.tabular.learners.rarity import SHARED_BY

_LIGHTEST = 1e-6  # of the heaviest in its class, since a penalty is divided by a weight

_LIGHTEST_CLASS = -100.0  # in logarithms; its probability is 0 long before


class Weighting(NamedTuple):
    """Each part is None where it would change nothing."""

    rows: Floats | None = None  # with mean 1 in each class
    classes: Floats | None = None  # the logarithm of each class's mean weight, less the greatest


def split_weights(weights: Floats | None, classes: Ints | None, units: Ints) -> Weighting:
    """Trim positive weights, and part them by the rows' `classes`, which a number lacks."""
    if weights is None:
        return Weighting()
    if classes is None:
        classes = np.zeros(len(weights), np.int64)
    of_rows = np.ones(len(weights))
    of_classes = np.zeros(classes.max() + 1)
    for label in range(len(of_classes)):
        rows = classes == label
        trimmed = _trimmed(weights[rows], units[rows])
        heaviest = trimmed.max()
        relative = np.maximum(trimmed / heaviest, _LIGHTEST)
        of_rows[rows] = relative / relative.mean()
        of_classes[label] = np.log(heaviest) + np.log(relative.mean())
    of_classes = np.maximum(of_classes - of_classes.max(), _LIGHTEST_CLASS)
    return Weighting(
        of_rows if np.any(of_rows != 1) else None, of_classes if of_classes.any() else None
    )


def _trimmed(weights: Floats, units: Ints) -> Floats:
    """Lower the greatest weights until five units share them, so that no mean is nearly a row.

    A group's total is lowered likewise, but not below what its rows would weigh on average.
    """
    _, starts, sizes = np.unique(units, return_index=True, return_counts=True)
    weights = np.minimum(weights, _shared_top(np.maximum.reduceat(weights, starts)))
    if sizes.max() == 1 or weights.min() == weights.max():
        return weights
    totals = np.add.reduceat(weights, starts)
    allowed = np.maximum(_shared_top(totals), sizes * weights.mean())
    return np.asarray(weights * np.repeat(np.minimum(allowed / totals, 1), sizes))


def _shared_top(values: Floats) -> float:
    """Return the greatest value that five reach, or that all do if they are fewer."""
    return float(np.sort(values)[-SHARED_BY:][0])


def draw_by_weight(rows: Ints, weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Draw `size` of the rows, in order. Each comes within one of its expected number of times."""
    ends = np.cumsum(weights[rows])
    points = (np.arange(size) + rng.random()) / size * ends[-1]
    return np.asarray(rows[np.searchsorted(ends[:-1], points)])
