"""Further ladders for a skewed target, whose mean or median the usual members would miss.

Those fit a logarithm, or a fenced target under a robust loss. For the mean, these fit the target
itself, with its tail. For the median they minimise the absolute error, and give an amount with
zeros a shifted logarithm.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.codes.calibrated import PRECISION
from errbound.tabular.learners import boosting, forest, linear
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder, ScoredRung
from errbound.tabular.learners.logarithm import transformed
from errbound.tabular.learners.regression import Prediction
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet

_PathFitter = Callable[[TrainingSet, Ladder], list[Candidate]]

_SKEWED = 0.12  # the L-skewness of a gamma law whose skewness is about 0.75
_LEAF_SIZES = np.array([60, 20, 6])
_DAMPING = 0.5  # of boosting's steps, since a long tail is mostly noise
_BEND = 0.5  # median absolute residuals, within which the absolute error is smoothed
_NEWTON_STEPS = 2
_LEAST_START = 0.2  # of the mean, for a straight line's fit before its logarithm is taken
_LOG_REACH = 5.0  # of a log link's fences, on each side of the mean


class Rescaled(NamedTuple):
    """A predictor whose scores go back to the target by a transform of its own."""

    predictor: Any
    transform: TargetTransform
    out_of_sample: Floats  # its predictions for the scored rows, in the target's units

    def check(self, layout: Layout, outputs: int) -> None:
        self.predictor.check(layout, outputs)


class _Path(NamedTuple):
    family: str
    fit: _PathFitter
    cost: int
    log_link: bool = False  # whether its predictor gives the logarithm of a multiple of the mean


class FurtherLadder(NamedTuple):
    family: str
    fit_path: _PathFitter
    cost: int  # as in the table of families
    rows: TrainingSet


def skew_of(values: Floats) -> int:
    """Return 1 if the values have a long upper tail, -1 for a lower one, and otherwise 0.

    It goes by Hosking's L-skewness, which symmetric outliers move far less than a third moment.
    """
    ordered = np.sort(values) - np.median(values)
    ranks = (np.arange(len(values)) + 0.5) / len(values)
    spread = float(ordered @ (2 * ranks - 1))
    lean = float(ordered @ (6 * ranks**2 - 6 * ranks + 1))
    if abs(lean) <= spread * (_SKEWED + len(values) ** -0.5):
        return 0
    return 1 if lean > 0 else -1


def is_amount(whole: TrainingSet) -> bool:
    """Tell whether a target is never negative and has a long upper tail."""
    assert whole.transform
    return whole.transform.limits[0] >= 0 and skew_of(whole.y) > 0


def further_ladders(
    rows: TrainingSet, whole: TrainingSet, prediction: Prediction
) -> list[FurtherLadder]:
    """Return none unless the target is skewed. `whole` is `rows` with the target's tails."""
    assert rows.transform
    assert whole.transform
    paths = []
    if prediction == "mean" and skew_of(whole.y):
        if not (is_amount(whole) and rows.first_scored):  # where a second booster earns nothing
            paths.append(_Path("boosting", _boost_squares, 3))
        if is_amount(whole):
            paths.append(_Path("boosting", _boost_tweedie, 4, log_link=True))
            paths.append(_Path("ridge", _fit_log_linear, 2, log_link=True))
        else:
            paths.append(_Path("forest", partial(forest.fit_path, leaf_sizes=_LEAF_SIZES), 3))
            paths.append(_Path("ridge", linear.fit_path, 1))
    elif prediction == "median" and skew_of(whole.y):
        paths.append(_Path("boosting", _boost_absolute, 4))
        if is_amount(whole) and not rows.transform.logarithm:
            paths.append(_Path("ridge", linear.fit_path, 1))
            whole = _shifted_logarithm(whole)
        else:
            whole = rows
    return [
        FurtherLadder(path.family, partial(_fit_further, path, prediction), path.cost, whole)
        for path in paths
    ]


def _fit_further(
    path: _Path, prediction: Prediction, rows: TrainingSet, ladder: Ladder
) -> list[Candidate]:
    """Name the rungs for their purpose, and give each candidate its way back to the target."""
    assert rows.transform
    transform = _log_link(rows.transform) if path.log_link else rows.transform
    candidates = []
    for predictor, trial in path.fit(rows, ladder):
        out_of_sample = rows.transform.inverse(trial.scores[:, 0])
        candidates.append(Candidate(Rescaled(predictor, transform, out_of_sample), trial))
    link = ", log link" if path.log_link else ""
    for place, rung in enumerate(ladder.rungs):
        ladder.rungs[place] = replace(rung, name=f"{rung.name}{link}, for the {prediction}")
    return candidates


def _shifted_logarithm(whole: TrainingSet) -> TrainingSet:
    """Add a quarter of the mean, so that zeros have a logarithm. Pooling takes it off again."""
    assert whole.transform
    shifted = _in_means(whole.transform, whole.y) + 0.25
    return transformed(replace(whole, y=shifted * whole.transform.centre), logarithm=True)


def _in_means(transform: TargetTransform, scores: Floats) -> Floats:
    """Return an amount's standard scores as multiples of its mean."""
    return np.asarray(np.maximum(1 + scores * (transform.spread / transform.centre), 0))


def _log_link(transform: TargetTransform) -> TargetTransform:
    """Return the way back from the logarithm of a multiple of the mean."""
    centre = math.log(transform.centre)
    low, high = centre - _LOG_REACH, centre + _LOG_REACH
    return TargetTransform(True, low, high, centre, 1.0, 0.0, 0.0, transform.high)


def _of_logarithms(transform: TargetTransform, logarithms: Floats) -> Floats:
    """Return the standard scores of predictions under the log link."""
    return transform.of_predictions(_log_link(transform).inverse(logarithms))


def _boost_squares(whole: TrainingSet, ladder: Ladder) -> list[Candidate]:
    def set_gradients(margins: Floats, y: Floats, slopes: Floats, curves: Floats) -> None:
        slopes[0] = _DAMPING * (y - margins[0, : len(y)])
        curves[0] = 1

    return boosting.fit_path(whole, ladder, boosting.Loss(set_gradients))


class _ByAbsoluteError(Ladder):
    """A ladder whose scores are code lengths under Laplace's law, up to a constant."""

    def score(self, name: str, scores: Floats, rows: Ints | None = None) -> ScoredRung:
        trial, scored = super().score(name, scores, rows), self._training_set
        errors = np.abs(scored.y[scored.first_scored :] - scores[:, 0])
        weights = scored.effective_weights(slice(scored.first_scored, None))
        bits = math.log2(np.average(errors, weights=weights) + PRECISION)
        return trial._replace(calibration=trial.calibration._replace(bits=bits))


def _boost_absolute(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    """Boost by least squares, with each row reweighted by the inverse of its residual."""

    def set_gradients(margins: Floats, y: Floats, slopes: Floats, curves: Floats) -> None:
        residuals = y - margins[0, : len(y)]
        pulls = 1 / np.hypot(residuals, _BEND * np.median(np.abs(residuals)) + PRECISION)
        pulls /= pulls.mean()
        slopes[0] = pulls * residuals
        curves[0] = pulls

    rounds = _ByAbsoluteError(0, "rounds", training_set, ladder.seconds)
    ((predictor, best),) = boosting.fit_path(training_set, rounds, boosting.Loss(set_gradients))
    ladder.trimmed |= rounds.trimmed
    return [Candidate(predictor, ladder.score(rounds.rungs[best.place].name, best.scores))]


def _boost_tweedie(whole: TrainingSet, ladder: Ladder) -> list[Candidate]:
    """Boost the logarithm of the mean, with a variance that grows as the mean to the power 1.5."""
    transform = whole.transform
    assert transform

    def set_gradients(margins: Floats, y: Floats, slopes: Floats, curves: Floats) -> None:
        roots = np.exp(np.clip(margins[0, : len(y)], -3 * _LOG_REACH, 3 * _LOG_REACH) / 2)
        ratios = _in_means(transform, y) / roots
        slopes[0] = _DAMPING * (ratios - roots)
        curves[0] = (ratios + roots) / 2

    loss = boosting.Loss(set_gradients, partial(_of_logarithms, transform))
    return boosting.fit_path(whole, ladder, loss)


def _fit_log_linear(whole: TrainingSet, ladder: Ladder) -> list[Candidate]:
    """Fit the same loss by iteratively reweighted ridge regression."""
    transform = whole.transform
    assert transform
    candidates = linear.fit_path(whole, Ladder(0, "start", whole))
    if not candidates:
        return []
    ((predictor, trial),) = candidates
    y = _in_means(transform, whole.y)
    start = _in_means(transform, predictor.scores(whole.x)[:, 0])
    logarithms = np.log(np.maximum(start, _LEAST_START))
    for _ in ladder.in_time(range(_NEWTON_STEPS)):
        means = np.exp(logarithms)
        weights = np.sqrt(means)
        if whole.weights is not None:
            weights *= whole.weights
        step = replace(whole, y=logarithms + y / means - 1, weights=weights / weights.mean())
        ((predictor, trial),) = linear.fit_path(step, Ladder(0, "step", step))
        logarithms = np.clip(predictor.scores(whole.x)[:, 0], -_LOG_REACH, _LOG_REACH)
    trial = ladder.score("reweighted", _of_logarithms(transform, trial.scores))
    return [Candidate(predictor, trial)]
