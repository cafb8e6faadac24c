"""How far a prediction is likely to be out, learnt from out-of-sample residuals; and intervals.

Any positive scale gives valid intervals. A good one makes them narrow where the model is sure.
`_SMALLEST`, `_POWER` and `_FIRM` are used in predicting, so they are part of the file format.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.codes.calibrated import PRECISION
from errbound.data.graph import Tensor, concatenate
from errbound.data.state import State, require
from errbound.tabular.learners import forest
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.forest import MeanForest
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet

_TREES, _LEAF_SIZE = 25, 25
_LARGEST, _SMALLEST = 6.0, 0.1  # sizes of residuals that count, against their mean
_START, _PULL = np.array([0.0, 0.0, 0.5]), np.array([1e-3, 10.0, 10.0])  # of the three weights
_STEPS = 12
# Covering a share of all rows is cheapest if hard rows are covered less often than easy ones.
_POWER = 0.7
_LEAN = 0.6  # how far the two sides follow the residuals' own asymmetry
_FIRM = 16.0  # the radius up to which an interval stops at the target's limits
_LAST_DIGITS, _DRIFT = 4, 1e-5  # of a prediction and of its scales, by which machines may differ


class ErrorScale(State, frozen=True):
    """A power of a log-linear function of the prediction, and of a forest's guess at the error."""

    trees: MeanForest | None  # which read the prediction, then the row
    least: float  # the range of the predictions that it was fitted to, in standard scores
    most: float
    weights: tuple[float, float, float]
    below: float
    above: float

    def check(self, layout: Layout) -> None:
        if self.trees:
            self.trees.check(_with_prediction(layout), 1)
        require(math.isfinite(sum(self.weights) + self.least + self.most), "scale")
        require(0 < self.below < math.inf and 0 < self.above < math.inf, "scale")

    def __call__(
        self, x: Floats, scores: Floats, transform: TargetTransform
    ) -> tuple[Floats, Floats]:
        """Return the scales below and above each prediction, in the target's units."""
        guesses = self.trees.scores(_beside(scores, x))[:, 0] if self.trees else np.ones(len(x))
        scale = self.shape(scores, guesses, transform)
        return self.below * scale, self.above * scale

    def shape(self, scores: Floats, guesses: Floats, transform: TargetTransform) -> Floats:
        level, (a, b, c) = np.clip(scores, self.least, self.most), self.weights
        size = np.exp(np.clip(a + b * level + c * _logs(guesses), -30, 30))
        return np.asarray((size * transform.slope(transform.inverse(scores))) ** _POWER)

    def to_graph(self, x: Tensor, scores: Tensor, transform: TargetTransform) -> Tensor:
        """Export `shape`, with the forest's guesses."""
        guesses = scores.like(1)
        if self.trees:
            guesses = self.trees.to_graph(concatenate([scores.astype(np.float32), x]))
        a, b, c = self.weights
        logs = (guesses.apply("Max", 0) + _SMALLEST).apply("Log")
        size = (scores.clip(self.least, self.most) * b + a + logs * c).clip(-30, 30).apply("Exp")
        slope = transform.inverse_to_graph(scores) if transform.logarithm else scores.like(1)
        return (size * (slope * transform.spread)).apply("Pow", _POWER)


def fit_scale(training_set: TrainingSet, fitted: Floats) -> ErrorScale:
    """Fit it to `fitted`, the scored rows' out-of-sample predictions in standard scores.

    Coverage counts every row alike, and a width may move either way with a column. So the rows'
    weights and the columns' directions play no part.
    """
    first, transform = training_set.first_scored, training_set.transform
    assert transform
    y = training_set.y[first:]
    sizes = np.abs(y - fitted) + PRECISION
    sizes = np.minimum(sizes / sizes.mean(), _LARGEST)
    rows = replace(
        training_set,
        x=_beside(fitted, training_set.x[first:]),
        y=sizes,
        starts=training_set.scored_starts,
        layout=_with_prediction(training_set.layout),
        sparse=None,
        weights=None,
        directions=None,
    )
    trees, guesses, skip = None, np.ones(len(y)), 0
    if rows.units > _LEAF_SIZE / 5:
        leaf = np.array([max(_LEAF_SIZE, int(len(y) ** 0.5))])
        ((trees, trial),) = forest.fit_path(rows, Ladder(0, "scale", rows), _TREES, leaf)
        guesses, skip = trial.scores[:, 0], rows.first_scored
    y, fitted, sizes = y[skip:], fitted[skip:], sizes[skip:]
    weights = _log_linear(fitted, _logs(guesses), sizes)
    scale = ErrorScale(trees, float(fitted.min()), float(fitted.max()), weights, 1.0, 1.0)
    shape, predictions = scale.shape(fitted, guesses, transform), transform.inverse(fitted)
    errors = (transform.inverse(y) - predictions) / shape
    unit = float(np.abs(errors).mean() + PRECISION * np.mean(transform.slope(predictions) / shape))
    below, above = (
        unit * (math.sqrt(2 * np.mean(np.maximum(side / unit, 0) ** 2)) + _SMALLEST) ** _LEAN
        for side in (-errors, errors)
    )
    return ErrorScale(trees, scale.least, scale.most, weights, below, above)


def _log_linear(levels: Floats, logs: Floats, sizes: Floats) -> tuple[float, float, float]:
    """Return the weights that give the residuals their shortest code under Laplace's law."""
    inputs, weights = np.column_stack([np.ones(len(sizes)), levels, logs]), _START.copy()
    curvature = inputs.T @ inputs + np.diag(_PULL)
    for _ in range(_STEPS):
        surprises = np.minimum(sizes * np.exp(np.minimum(-inputs @ weights, 30)), 2 * _LARGEST)
        slope = inputs.T @ (1 - surprises) + _PULL * (weights - _START)
        weights -= np.linalg.solve(curvature, slope)
    a, b, c = weights.tolist()
    return a, b, c


def _logs(guesses: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(guesses, 0) + _SMALLEST))


def _beside(scores: Floats, x: Floats) -> Floats:
    return np.column_stack([scores.astype(np.float32), x])


def _with_prediction(layout: Layout) -> Layout:
    return layout._replace(numeric=layout.numeric + 1)


@dataclass(frozen=True)
class Side:
    """One end of some rows' intervals, which lies a radius times the `scale` from the `centre`."""

    centre: Floats
    scale: Floats
    stretched: bool = False  # whether it reaches out to a prediction that lies beyond it

    def __getitem__(self, rows: Ints) -> "Side":
        return Side(self.centre[rows], self.scale[rows], self.stretched)


class Estimates(NamedTuple):
    """Some rows' predictions, and their intervals at any radius."""

    prediction: Floats
    below: Side
    above: Side
    limits: tuple[float, float]  # of the target

    def interval(self, radius: Floats | float) -> tuple[Floats, Floats]:
        """Every step here is monotone in floating point, so a larger radius loses no row.

        The limits were learnt and may be wrong. So they give way at last, and every row is
        covered at some radius.
        """
        prediction, below, above, (floor, ceiling) = self
        past = np.maximum(radius - _FIRM, 0)
        lower = np.maximum(below.centre - radius * below.scale, floor - past * below.scale)
        upper = np.minimum(above.centre + radius * above.scale, ceiling + past * above.scale)
        if below.stretched:
            lower = np.minimum(lower, prediction)
        if above.stretched:
            upper = np.maximum(upper, prediction)
        return lower, upper

    def covers(self, y: Floats, radius: Floats | float) -> Bools:
        lower, upper = self.interval(radius)
        return (lower <= y) & (y <= upper)

    def radii(self, y: Floats) -> Floats:
        """Return for each row the least single float at which `covers` holds.

        Dividing the residual by the scale could be out by a rounding, so this bisects on `covers`
        itself. Floats that are not negative are ordered as their bits are.
        """
        low, high = np.zeros(len(y), np.uint32), np.full(len(y), np.inf, np.float32).view(np.uint32)
        with np.errstate(over="ignore"):
            while (low < high).any():
                middle = (low + high) >> 1
                inside = self.covers(y, middle.view(np.float32).astype(np.float64))
                low, high = np.where(inside, low, middle + 1), np.where(inside, middle, high)
        return high.view(np.float32).astype(np.float64)

    def clear_radii(self, y: Floats) -> Floats:
        """Return radii that cover each row even if its prediction's last digits change.

        Many rows can share a value, and if it lay on an interval's end another machine could lose
        them all. Each is still a function of its own row alone, so it serves as a score.
        """
        return np.asarray(np.maximum(self._moved(-1).radii(y), self._moved(1).radii(y)))

    def _moved(self, way: int) -> "Estimates":
        prediction, below, above, limits = self
        drift = _DRIFT * np.minimum(below.scale, above.scale)

        def moved(values: Floats) -> Floats:
            return np.asarray(values + way * (_LAST_DIGITS * np.spacing(np.abs(values)) + drift))

        below, above = (replace(side, centre=moved(side.centre)) for side in (below, above))
        return Estimates(moved(prediction), below, above, limits)


def interval_to_graph(
    centre: Tensor, below: Tensor, above: Tensor, radius: float, limits: tuple[float, float]
) -> tuple[Tensor, Tensor]:
    """Export `Estimates.interval`, apart from its stretching."""
    floor, ceiling = limits
    past = max(radius - _FIRM, 0)
    lower = (centre - below * radius).apply("Max", floor - below * past)
    upper = (centre + above * radius).apply("Min", ceiling + above * past)
    return lower, upper
