"""Pooling the members into a row's mean or median, on their out-of-sample predictions.

The intervals' centre is pooled robustly, so on a skewed target it is neither. The *terms* pooled
here are that centre and each candidate's own prediction, all in the target's units.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from errbound.arrays import Bools, Floats
from errbound.codes.calibrated import PRECISION
from errbound.tabular.learners.kernel_machine import PlannedKernel
from errbound.tabular.learners.ladder import Candidate
from errbound.tabular.learners.mixture import LEAST_WEIGHT
from errbound.tabular.learners.rarity import SHARED_BY, shared_range
from errbound.tabular.learners.regression import (
    PointPrediction,
    Prediction,
    Regression,
    Summand,
    fit_regression,
)
from errbound.tabular.learners.skewed import Rescaled, is_amount, skew_of
from errbound.tabular.learners.training_set import TrainingSet

_PULL = 12.0  # rows' worth of loss per squared unit of weight, toward the terms best alone
_FAVOUR = 4.0  # the power of a term's loss by which its first weight falls
_LEAST_VARIANCE = 0.2  # of an amount that is predicted to be 0, against the mean variance
_LEAST_MEAN = 1e-3  # of an amount's overall mean, so that no row's is 0
_BEND = 0.02  # mean absolute residuals, within which the absolute error is smoothed
_CLEAR_GAIN, _CLEAR_BIAS = 2.0, 1.25  # standard errors, past which the centre will not do


class _Scored(NamedTuple):
    """The scored rows, in standard scores of the target with its tails."""

    terms: Floats  # (terms, rows)
    y: Floats
    weights: Floats  # which sum to the effective number of rows
    limits: tuple[float, float]
    zero: float | None  # the score of 0, if the target is an amount

    def mean(self, values: Floats | Bools) -> float:
        return float(self.weights @ values / self.weights.sum())

    def z_score(self, values: Floats) -> float:
        """Return the mean of the values over its standard error."""
        mean = self.mean(values)
        variance = self.mean((values - mean) ** 2) / self.weights.sum()
        return mean / (math.sqrt(variance) + PRECISION**2)

    def pooled(self, weights: Floats, bias: float) -> Floats:
        return np.asarray(np.clip(weights @ self.terms + bias, *self.limits))


def fit_rule(
    candidates: Sequence[Candidate],
    rows: TrainingSet,
    whole: TrainingSet,
    prediction: Prediction,
    coverage: float,
) -> tuple[Regression, Floats]:
    """Return the rule, and each candidate's weight in its prediction.

    `whole` is `rows` with the target's tails. The rule gets a point only if its centre will not do.
    """
    assert whole.transform
    usual = np.array([not isinstance(one.predictor, Rescaled) for one in candidates], bool)
    in_centre = np.zeros(len(candidates))
    rule, in_centre[usual] = fit_regression(list(compress(candidates, usual)), rows)
    rule = structs.replace(rule, prediction=prediction)
    if not shared_range(whole.y, whole.unit_of_row):  # too few units to store a figure of theirs
        return rule, in_centre

    scored = _scored_rows(rule, candidates, in_centre, whole)
    weights, bias = _pool(scored, _affordable(candidates, in_centre), prediction)
    fitted = scored.pooled(weights, bias)
    plain = not (rule.transform.logarithm or skew_of(whole.y))
    if plain and _centre_will_do(scored, fitted, prediction):
        return rule, in_centre

    # Where nearly all rows lie on one side of their mean, reaching it would only add width.
    one_side = max(scored.mean(scored.y < fitted), scored.mean(scored.y > fitted))
    bias = whole.transform.centre * (1 - weights.sum()) + whole.transform.spread * bias
    point = PointPrediction(
        float(bias), float(weights[0]), prediction == "median" or one_side < coverage
    )
    members = tuple(
        _summand(candidate, float(weight), float(point_weight))
        for candidate, weight, point_weight in zip(candidates, in_centre, weights[1:], strict=True)
        if weight or point_weight
    )
    shares = weights[1:] + weights[0] * in_centre / (in_centre.sum() or 1)
    return structs.replace(rule, members=members, point=point), shares


def _summand(candidate: Candidate, weight: float, point_weight: float) -> Summand:
    predictor = candidate.predictor
    if isinstance(predictor, Rescaled):
        return Summand(predictor.predictor, weight, point_weight, predictor.transform)
    return Summand(predictor, weight, point_weight)


def _scored_rows(
    rule: Regression, candidates: Sequence[Candidate], in_centre: Floats, whole: TrainingSet
) -> _Scored:
    transform, scored = whole.transform, slice(whole.first_scored, None)
    assert transform
    y = whole.y[scored]
    centre, terms = np.full(len(y), rule.bias), []
    for (predictor, trial), weight in zip(candidates, in_centre, strict=True):
        scores = trial.scores[:, 0].astype(np.float64)
        centre += weight * scores
        if isinstance(predictor, Rescaled):
            terms.append(predictor.out_of_sample)
        else:
            terms.append(rule.transform.inverse(scores))

    def standard(values: object) -> Floats:
        return np.asarray((np.array(values) - transform.centre) / transform.spread)

    floor, ceiling, zero = standard([*transform.limits, 0.0]).tolist()
    weights = whole.effective_weights(scored)
    return _Scored(
        standard([rule.transform.inverse(centre), *terms]),
        y,
        np.ones(len(y)) if weights is None else weights,
        (floor, ceiling),
        zero if is_amount(whole) else None,
    )


def _affordable(candidates: Sequence[Candidate], in_centre: Floats) -> Bools:
    """Mark the terms to try. A kernel is costly to refit, so none joins a centre's members."""
    kernels = np.array([isinstance(one.predictor, PlannedKernel) for one in candidates], bool)
    if not in_centre.any():
        kernels[:] = False
    return np.append(True, ~kernels | (in_centre > 0))


def _pool(scored: _Scored, tried: Bools, prediction: Prediction) -> tuple[Floats, float]:
    """Return the terms' weights and the bias. A term of little weight is left out."""
    solve = _least_squares if prediction == "mean" else _least_absolute
    weights = np.zeros(len(tried))
    weights[tried], bias = solve(scored._replace(terms=scored.terms[tried]))
    kept = weights >= LEAST_WEIGHT * weights.sum()
    if weights.any() and not np.array_equal(kept, weights > 0):
        weights[~kept] = 0
        weights[kept], bias = solve(scored._replace(terms=scored.terms[kept]))
    if prediction == "mean":
        return _balanced(scored, weights, bias)
    return weights, bias


def _first_weights(losses: Floats) -> Floats:
    favoured = ((losses.min() + PRECISION**2) / (losses + PRECISION**2)) ** _FAVOUR
    return np.asarray(favoured / favoured.sum())


def _least_squares(scored: _Scored) -> tuple[Floats, float]:
    """Minimise the squared error. An amount's is over its variance, and its bias is positive."""
    from scipy import optimize

    terms, y, counts, _, zero = scored
    if zero is not None:
        counts = counts / _variances(scored, zero)
    shares = counts / counts.sum()
    term_means, mean = terms @ shares, float(y @ shares)
    centred = terms - term_means[:, None]
    start = _first_weights((y - mean - centred) ** 2 @ shares)
    variance = float((y - mean - start @ centred) ** 2 @ shares) + PRECISION**2
    pull = (_PULL * variance / scored.weights.sum()) ** 0.5

    def solve(inputs: Floats, targets: Floats) -> Floats:
        design = np.vstack([(inputs * shares**0.5).T, pull * np.eye(len(start))])
        wanted = np.append(targets * shares**0.5, pull * start)
        return np.asarray(optimize.nnls(design, wanted, maxiter=100 * len(start))[0])

    weights = solve(centred, y - mean)
    if zero is None or mean - zero - weights @ (term_means - zero) >= -zero * _LEAST_MEAN:
        return weights, float(mean - weights @ term_means)
    least = zero * (1 - _LEAST_MEAN)
    weights = solve(terms - zero, y - least)
    return weights, float(least - zero * weights.sum())


def _variances(scored: _Scored, zero: float) -> Floats:
    """Return an amount's relative variances, as a straight line in the terms' mean prediction."""
    guesses = scored.terms.mean(axis=0)
    squares = (scored.y - guesses) ** 2 + PRECISION**2
    excess = (guesses - zero) / (scored.mean(guesses - zero) or 1) - 1
    slope = scored.mean(excess * squares) / scored.mean(squares) / (scored.mean(excess**2) or 1)
    return np.asarray(1 + min(max(slope, 0), 1 - _LEAST_VARIANCE) * excess)


def _balanced(scored: _Scored, weights: Floats, bias: float) -> tuple[Floats, float]:
    """Scale an amount's predictions, or shift any others, so that they sum to the true total.

    On a long table only some rows are scored. The others still show how far these rows' mean is
    from that of all, which is 0, and the residuals take their usual share of that.
    """
    deviations = scored.y - scored.mean(scored.y)
    residuals = scored.y - scored.pooled(weights, bias)
    share = scored.mean(residuals * deviations) / (scored.mean(deviations**2) or np.inf)
    wanted = scored.mean(scored.y) * (1 - min(max(share, 0), 1)) if deviations.any() else 0.0
    for _ in range(3):  # since the target's limits hold some predictions back
        mean = scored.mean(scored.pooled(weights, bias))
        if scored.zero is None or mean <= scored.zero:
            bias += wanted - mean
        else:
            factor = (wanted - scored.zero) / (mean - scored.zero)
            weights, bias = factor * weights, scored.zero + factor * (bias - scored.zero)
    return weights, bias


def _least_absolute(scored: _Scored) -> tuple[Floats, float]:
    """Minimise the absolute error, of predictions that stop at the target's limits."""
    from scipy import optimize

    terms, y, counts, limits, _ = scored
    offsets = np.quantile(y - terms, 0.5, axis=1, weights=counts, method="inverted_cdf")
    losses = np.abs(y - terms - offsets[:, None]) @ counts / counts.sum()
    start = _first_weights(losses**2)
    size = float(losses.min()) + PRECISION
    bend = max(_BEND, 2 * SHARED_BY / scored.weights.sum())  # so that no one row sets the bias

    def length(point: Floats) -> tuple[float, Floats]:
        summed, gap = point[:-1] @ terms + size * point[-1], point[:-1] - start
        held = np.clip(summed, *limits)
        residuals = (y - held) / size
        errors = np.sqrt(residuals**2 + bend**2)
        pulls = np.where(held == summed, counts * residuals / errors, 0)
        nats = counts @ errors + _PULL * (gap @ gap) / 2
        return float(nats), np.append(_PULL * gap - terms @ pulls / size, -pulls.sum())

    bounds = [*[(0, None)] * len(start), (None, None)]
    first = np.append(start, start @ offsets / size)
    optimum = optimize.minimize(length, first, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-7)
    return np.array(optimum.x[:-1]), size * float(optimum.x[-1])


def _centre_will_do(scored: _Scored, fitted: Floats, prediction: Prediction) -> bool:
    """Tell whether the centre predicts as well as `fitted`, and leans to neither side."""
    residuals, rival = scored.y - scored.terms[0], scored.y - fitted
    if prediction == "median":
        return scored.z_score(np.abs(residuals) - np.abs(rival)) < _CLEAR_GAIN
    gain = scored.z_score(residuals**2 - rival**2)
    leans = abs(scored.z_score(residuals)) > _CLEAR_BIAS or skew_of(residuals) != 0
    return gain < _CLEAR_GAIN and not leans
