"""How well a model's probabilities of one of two classes rank rows and match their rates.

These are estimates from the held-out rows, and no bounds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats
from errbound.goals.goal import Scored, unit_weights
from errbound.metrics.auc import observed_auc
from errbound.tabular.fitted import Ranking

_MOST_BINS = 10
_ROWS_IN_A_BIN = 30  # with fewer, a bin's rate is mostly noise


class Probabilities(NamedTuple):
    """One fold's model on that fold."""

    is_positive: Bools
    values: Floats
    weights: Floats

    @classmethod
    def of(cls, rows: Scored, positive: str, row_weights: Floats | None) -> "Probabilities":
        """The probabilities are those of the weighted population, so any weights count here."""
        weights = unit_weights(len(rows), rows.groups)
        if row_weights is not None:
            weights = weights * row_weights
        return cls(*rows.of_class(positive), weights)


def summarise_ranking(folds: Sequence[Probabilities], positive: str) -> Ranking | None:
    """Average the folds' areas, and pool their rows for the rest. None means no fold had both."""
    of_folds = [observed_auc(*fold) for fold in folds]
    areas = [area for area in of_folds if area is not None]
    if not areas:
        return None
    is_positive, values, weights = map(np.concatenate, zip(*folds, strict=True))
    weights = weights / weights.sum()
    count = min(max(len(values) // _ROWS_IN_A_BIN, 1), _MOST_BINS)
    edges = np.quantile(values, np.arange(1, count) / count, method="inverted_cdf")
    excess_in_bin = np.bincount(np.searchsorted(edges, values), weights * (values - is_positive))
    return Ranking(
        positive=positive,
        auc=float(np.mean(areas)),
        brier=float(weights @ np.square(values - is_positive)),
        calibration_error=float(np.abs(excess_in_bin).sum()),
        mean_probability=float(weights @ values),
        rate=float(weights @ is_positive),
    )
