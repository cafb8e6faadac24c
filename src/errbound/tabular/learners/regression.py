"""The rule for a numeric target: members pooled by code length, and the scale of their errors."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from errbound.arrays import Floats
from errbound.codes.calibrated import PRECISION
from errbound.data.graph import Tensor, constant
from errbound.data.state import State, require
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate
from errbound.tabular.learners.mixture import LEAST_WEIGHT, Predictor, scores_of, scores_to_graph
from errbound.tabular.learners.rarity import pooled
from errbound.tabular.learners.scale import (
    ErrorScale,
    Estimates,
    Side,
    fit_scale,
    interval_to_graph,
)
from errbound.tabular.learners.sparse_encoding import Encoded, dense_part
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet

_PULL = 40.0  # nats per squared unit of weight, toward the members that are best alone
_FAVOUR = 8.0  # halvings of a member's first weight, for each bit a row that it is behind
_SHAPE = 1.4  # the loss grows as the residual to about this power

Prediction = Literal["mean", "median"]


class Summand(State, frozen=True):
    predictor: Predictor
    weight: float  # of its scores, in the intervals' centre
    point_weight: float = 0.0  # of its prediction in the target's units, in the rule's `point`
    transform: TargetTransform | None = None  # of its scores, if not the rule's


class PointPrediction(State, frozen=True):
    """The prediction, where it differs from the intervals' centre.

    It is the bias, plus the centre and each member's own prediction times their weights. No weight
    is negative, so it is monotone wherever the members are.
    """

    bias: float
    weight: float  # of the centre
    stretched: bool  # whether an interval reaches out to a prediction beyond it


class Regression(State, frozen=True, tag="Regression"):
    """A prediction and an interval for each row. With no members it guesses one number.

    The interval's centre is a weighted sum of the members, in standard scores. It is also the
    prediction, unless there is a `point`.
    """

    transform: TargetTransform
    bias: float
    members: tuple[Summand, ...]
    scale: ErrorScale
    radius: float = 0.0  # of the intervals, in scales; set from the certifying rows
    prediction: Prediction | None = None  # None if it aims at neither, and lies between them
    point: PointPrediction | None = None

    def check(self, layout: Layout, outputs: int) -> None:
        require(math.isfinite(self.bias) and 0 <= self.radius < math.inf, "regression")
        self.scale.check(layout)
        if self.point:
            require(math.isfinite(self.point.bias + self.point.weight), "prediction")
        for member in self.members:
            require(math.isfinite(member.weight + member.point_weight), "member")
            member.predictor.check(layout, outputs)

    def predict(self, x: Encoded) -> Floats:
        """Return four columns: the prediction, the scales below and above, and the centre."""
        prediction, centre, scores = self._pooled(x)
        sides = self.scale(dense_part(x), scores, self.transform)
        return np.column_stack([prediction, *sides, centre])

    def predictions(self, x: Encoded) -> Floats:
        """Return the first column of `predict` alone."""
        return self._pooled(x)[0]

    def _pooled(self, x: Encoded) -> tuple[Floats, Floats, Floats]:
        """Return the predictions, the centres, and the centres' standard scores."""
        scores, summed = np.full(len(x), self.bias), np.zeros(len(x))
        for member in self.members:
            its_scores = scores_of(member.predictor, x)[:, 0]
            scores += member.weight * its_scores
            if member.point_weight:
                transform = member.transform or self.transform
                summed += member.point_weight * transform.inverse(its_scores)
        centre = self.transform.inverse(scores)
        prediction = centre
        if self.point:
            summed += self.point.weight * centre + self.point.bias
            prediction = summed.clip(*self.transform.limits)
        return prediction, centre, scores

    def estimates(self, columns: Floats) -> Estimates:
        """Return the columns of `predict` by name."""
        prediction, below, above, centre = columns.T
        stretched = self.point is not None and self.point.stretched
        lower, upper = Side(centre, below, stretched), Side(centre, above, stretched)
        return Estimates(prediction, lower, upper, self.transform.limits)

    def to_graph(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Export the prediction and its interval's two ends, for one encoded row."""
        scores = constant([[self.bias]], np.float64)
        summed = scores.like(0)
        for member in self.members:
            its_scores = scores_to_graph(member.predictor, x)
            scores += its_scores * member.weight
            if member.point_weight:
                transform = member.transform or self.transform
                summed += transform.inverse_to_graph(its_scores) * member.point_weight
        limits = self.transform.limits
        centre = self.transform.inverse_to_graph(scores)
        shape = self.scale.to_graph(x, scores, self.transform)
        below, above = shape * self.scale.below, shape * self.scale.above
        lower, upper = interval_to_graph(centre, below, above, self.radius, limits)
        if self.point is None:
            return centre, lower, upper
        prediction = (summed + (centre * self.point.weight + self.point.bias)).clip(*limits)
        if self.point.stretched:
            lower, upper = lower.apply("Min", prediction), upper.apply("Max", prediction)
        return prediction, lower, upper


def fit_regression(
    candidates: Sequence[Candidate], training_set: TrainingSet
) -> tuple[Regression, Floats]:
    """Return the rule and each candidate's weight in it, which is 0 for those left out."""
    assert training_set.transform
    y, weights = training_set.y[training_set.first_scored :], np.zeros(len(candidates))
    row_weights = training_set.effective_weights(slice(training_set.first_scored, None))
    bias, fitted = 0.0, np.zeros(len(y))
    if candidates:
        scores = np.array([candidate.trial.scores[:, 0] for candidate in candidates], np.float64)
        bits = np.array([candidate.trial.bits for candidate in candidates])
        alone = np.exp2(_FAVOUR * (bits.min() - bits))
        weights, bias = _weights(scores, y, alone, row_weights)
        kept = weights >= LEAST_WEIGHT
        if kept.any() and not kept.all():
            weights[kept], bias = _weights(scores[kept], y, alone[kept], row_weights)
        weights[~kept] = 0
        fitted = weights @ scores
    else:
        bias = float(np.median(pooled(training_set.y[None], training_set.unit_of_row)))
    members = tuple(
        Summand(candidate.predictor, float(weight))
        for candidate, weight in zip(candidates, weights, strict=True)
        if weight
    )
    scale = fit_scale(training_set, fitted + bias)
    return Regression(training_set.transform, bias, members, scale), weights


def _weights(
    scores: Floats, y: Floats, favoured: Floats, row_weights: Floats | None
) -> tuple[Floats, float]:
    """Minimise the residuals' code length, under a law between the normal and Laplace's.

    `scores` has shape (members, rows). Return the weights and the bias.
    """
    from scipy import optimize

    start = favoured / favoured.sum()
    counts = np.ones(len(y)) if row_weights is None else row_weights
    bend = float(np.average(np.abs(y - start @ scores), weights=row_weights)) + PRECISION
    rows = counts.sum() / _SHAPE

    def length(point: Floats) -> tuple[float, Floats]:
        residuals, gap = y - point[:-1] @ scores - point[-1], point[:-1] - start
        losses = np.sqrt(residuals**2 + bend**2)
        total = float((counts * (losses - bend)).sum()) + PRECISION
        pulls = counts * residuals / losses * (rows / total)
        nats = rows * math.log(total) + _PULL * (gap @ gap) / 2
        return float(nats), np.append(_PULL * gap - scores @ pulls, -pulls.sum())

    bounds = [*[(0, 4)] * len(start), (None, None)]
    optimum = optimize.minimize(
        length, np.append(start, 0), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6
    )
    return np.array(optimum.x[:-1]), float(optimum.x[-1])
