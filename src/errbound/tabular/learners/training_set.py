"""What a family is given: one fold's training rows, and which of them it must predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data.sparse_rows import Sparse
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.target_transform import TargetTransform

# Up to this many rows, every row is scored out of sample. Past it, a last slice is.
ALL_SCORED = 2500
_MOST_SCORED = 10_000
# For ranking, a slice with few rows of a class would mix the members at random. So all rows are
# scored if the rarer class has fewer than the first number, and the table at most the second.
_FEW_OF_A_CLASS, _MOST_RANKED = 1000, 50_000


def units_of(starts: Ints) -> Ints:
    """Return each row's unit, where unit u is the rows from starts[u] up to starts[u + 1]."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


@dataclass(frozen=True)
class TrainingSet:
    """Training rows, with the units (rows, or groups of rows) in random order."""

    x: Floats  # (rows, layout.width), float32
    y: Array  # (rows,): classes from 0 on, each of which occurs; or numbers, after `transform`
    starts: Ints  # (units + 1,): unit u is the rows from starts[u] up to starts[u + 1]
    layout: Layout
    seed: int
    sparse: Sparse | None = None  # of wide sparse input, all the columns, of which x has a few
    transform: TargetTransform | None = None  # of a numeric target; None for classes
    # (rows,): positive, with mean 1, and so in each class. None if all are equal.
    weights: Floats | None = None
    # (layout.width,): 1 or -1 where the number, or the last class's probability, may only rise or
    # only fall with the column, and 0 where it is free. None if all are free.
    directions: Ints | None = None
    # (classes,): the logarithm of each class's weight, which only the finished mixture takes in.
    class_shift: Floats | None = None
    # Whether the order of two classes' probabilities matters, and not just the likelier class.
    ranking: bool = False
    origins: Floats | None = None  # (layout.numeric,): where a raw 0 lies in each column

    @property
    def regression(self) -> bool:
        return self.transform is not None

    @property
    def outputs(self) -> int:
        """How many scores a predictor gives a row: one for each class, or the number itself."""
        return 1 if self.regression else self.classes

    @property
    def varies(self) -> bool:
        return bool(self.y.min() < self.y.max())

    def targets(self, rows: Ints | slice = slice(None), dtype: type = np.float64) -> Floats:
        """Return what least squares fits, of shape (rows, outputs): indicators, or the number."""
        if self.regression:
            return np.array(self.y[rows, None], dtype)
        return np.eye(self.classes, dtype=dtype)[self.y[rows]]

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def units(self) -> int:
        return len(self.starts) - 1

    @property
    def unit_of_row(self) -> Ints:
        return units_of(self.starts)

    @property
    def is_long(self) -> bool:
        return len(self.y) > ALL_SCORED

    @cached_property
    def first_scored(self) -> int:
        """Each row from this one on gets a score from a fit that did not see its unit."""
        rows = len(self.y)
        if not self.is_long:
            return 0
        may_score_all = self.ranking and self.sparse is None and rows <= _MOST_RANKED
        if may_score_all and np.bincount(self.y).min() < _FEW_OF_A_CLASS:
            return 0
        unit = np.searchsorted(self.starts, rows - min(rows // 5, _MOST_SCORED), side="right") - 1
        return int(self.starts[max(int(unit), 1)])

    @property
    def scored_starts(self) -> Ints:
        """`starts`, among the scored rows alone."""
        return self.starts[self.starts >= self.first_scored] - self.first_scored

    @property
    def scored_weights(self) -> Floats | None:
        """`weights` of the scored rows alone, with mean 1 among them."""
        if self.weights is None:
            return None
        weights = self.weights[self.first_scored :]
        return np.asarray(weights / weights.mean())

    @property
    def population_weights(self) -> Floats | None:
        """`weights` with the classes' own weights put back, on any scale."""
        if self.class_shift is None:
            return self.weights
        of_classes: Floats = np.exp(self.class_shift)[self.y]
        return of_classes if self.weights is None else of_classes * self.weights

    def effective_weights(self, rows: Ints | Bools | slice = slice(None)) -> Floats | None:
        """Return some rows' weights, scaled to sum to Kish's effective number of rows.

        A penalty then means what it does without weights, and light rows act as absent ones.
        """
        if self.weights is None:
            return None
        weights = self.weights[rows]
        return np.asarray(weights * (weights.sum() / (weights @ weights)))

    @property
    def log_prior(self) -> Floats:
        return np.log(np.bincount(self.y, self.weights) / len(self.y))

    def bits_behind(self, bits: float, gap: float) -> float:
        """Return the code length that is worse than `bits` by `gap`.

        For classes the gap is a share. For a number it is in bits, since no model saves most.
        """
        return bits + gap if self.regression else bits * (1 + gap)

    def held_out(self, parts: int) -> list[Bools]:
        """Return masks of whole units that together cover the scored rows once."""
        if self.first_scored:
            return [np.arange(len(self.y)) >= self.first_scored]
        part = self.unit_of_row % parts
        return [part == number for number in range(min(parts, self.units))]
