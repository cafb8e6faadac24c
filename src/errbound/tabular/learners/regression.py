"""The rule for a numeric target: members pooled by code length, and the scale of their errors."""

import math
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Floats
from errbound.codes.calibrated import PRECISION
from errbound.data.state import State, require
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate
from errbound.tabular.learners.mixture import LEAST_WEIGHT, Predictor, scores_of
from errbound.tabular.learners.rarity import pooled
from errbound.tabular.learners.scale import ErrorScale, fit_scale
from errbound.tabular.learners.sparse_encoding import Encoded, dense_part
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet

_PULL = 40.0  # nats per squared unit of weight, toward the members that are best alone
_FAVOUR = 8.0  # halvings of a member's first weight, for each bit a row that it is behind
_SHAPE = 1.4  # the loss grows as the residual to about this power


class Summand(State, frozen=True):
    predictor: Predictor
    weight: float


class Regression(State, frozen=True, tag="Regression"):
    """A weighted sum of the members, in standard scores. With none it guesses one number."""

    transform: TargetTransform
    bias: float
    members: tuple[Summand, ...]
    scale: ErrorScale
    radius: float = 0.0  # of the intervals, in scales; set from the certifying rows

    def check(self, layout: Layout, outputs: int) -> None:
        require(math.isfinite(self.bias) and 0 <= self.radius < math.inf, "regression")
        self.scale.check(layout)
        for member in self.members:
            require(math.isfinite(member.weight), "member")
            member.predictor.check(layout, outputs)

    def predict(self, x: Encoded) -> Floats:
        """Return three columns: the prediction, and the scales below and above it."""
        scores = np.full(len(x), self.bias)
        for member in self.members:
            scores += member.weight * scores_of(member.predictor, x)[:, 0]
        sides = self.scale(dense_part(x), scores, self.transform)
        return np.column_stack([self.transform.inverse(scores), *sides])


def fit_regression(
    candidates: Sequence[Candidate], training_set: TrainingSet
) -> tuple[Regression, Floats]:
    """Return the rule and each candidate's weight in it, which is 0 for those left out."""
    assert training_set.transform
    y, weights = training_set.y[training_set.first_scored :], np.zeros(len(candidates))
    bias, fitted = 0.0, np.zeros(len(y))
    if candidates:
        scores = np.array([candidate.trial.scores[:, 0] for candidate in candidates], np.float64)
        bits = np.array([candidate.trial.bits for candidate in candidates])
        alone = np.exp2(_FAVOUR * (bits.min() - bits))
        weights, bias = _weights(scores, y, alone / alone.sum())
        kept = weights >= LEAST_WEIGHT
        if kept.any() and not kept.all():
            weights[kept], bias = _weights(scores[kept], y, alone[kept] / alone[kept].sum())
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


def _weights(scores: Floats, y: Floats, start: Floats) -> tuple[Floats, float]:
    """Minimise the residuals' code length, under a law between the normal and Laplace's.

    `scores` has shape (members, rows). Return the weights and the bias.
    """
    from scipy import optimize

    bend, rows = float(np.abs(y - start @ scores).mean()) + PRECISION, len(y) / _SHAPE

    def length(point: Floats) -> tuple[float, Floats]:
        residuals, gap = y - point[:-1] @ scores - point[-1], point[:-1] - start
        losses = np.sqrt(residuals**2 + bend**2)
        total = float((losses - bend).sum()) + PRECISION
        pulls = residuals / losses * (rows / total)
        nats = rows * math.log(total) + _PULL * (gap @ gap) / 2
        return float(nats), np.append(_PULL * gap - scores @ pulls, -pulls.sum())

    bounds = [*[(0, 4)] * len(start), (None, None)]
    optimum = optimize.minimize(
        length, np.append(start, 0), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6
    )
    return np.array(optimum.x[:-1]), float(optimum.x[-1])
