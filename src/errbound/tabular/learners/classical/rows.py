"""What a classical ladder is fitted to, and what it yields."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.training_set import units_of

MOST_FITTED = 100_000  # rows that weights are fitted to; all rows are counted


class EncodedRows:
    """Encoded rows in whole units. A label of -1 is a class that the plan does not know."""

    def __init__(self, x: Floats, y: Ints, starts: Ints, layout: Layout, classes: int) -> None:
        self.x, self.y, self.starts, self.layout, self.classes = x, y, starts, layout, classes
        self._basis: Any = None
        self._features = x

    @property
    def units(self) -> int:
        return len(self.starts) - 1

    @property
    def unit_of_row(self) -> Ints:
        return units_of(self.starts)

    def between(self, low: int, high: int) -> "EncodedRows":
        """Return the units from `low` up to `high`."""
        starts = self.starts[low : high + 1]
        rows = slice(starts[0], starts[-1])
        return EncodedRows(
            self.x[rows], self.y[rows], starts - starts[0], self.layout, self.classes
        )

    def features(self, basis: Any) -> Array:
        """Neighbouring rungs share a basis, so the last one's features are kept."""
        if basis is not self._basis:
            self._basis, self._features = basis, basis.features(self.x)
        return self._features

    def scores(self, predictor: Any) -> Floats:
        scores: Floats = predictor.apply(self.features(predictor.basis))
        return scores

    def to_fit(self, basis: Any) -> tuple[Array, Ints]:
        """Return the features and labels of the rows that a ladder can learn from."""
        known = np.flatnonzero(self.y >= 0)[:MOST_FITTED]
        return self.features(basis)[known], self.y[known]

    def mean(self, values: Floats) -> float:
        """Return the mean over the units of their own means."""
        return float(np.mean(np.add.reduceat(values, self.starts[:-1]) / np.diff(self.starts)))


class FittedRung(NamedTuple):
    """A fitted rung."""

    name: str
    predictor: Any  # one of `single.Classical`
    evidence: tuple[float, float] | None = None  # bits of misfit, and of the Occam factor


class LadderPlan(Protocol):
    size: int  # the number of rungs, whatever the rows

    def fit(self, rows: EncodedRows) -> Iterator[FittedRung]:
        """Yield the rungs, the simplest first."""
