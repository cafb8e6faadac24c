"""Kernel ridge on numbers or class indicators: screen kernels on a few rows, then fit the best."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.tabular.learners import forest, ridge
from errbound.tabular.learners.kernel_machine import (
    KernelSetting,
    PlannedKernel,
    can_mix,
    fit_low_rank,
    similarity,
)
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.metric import Weighted, rank_knots, standard_knots
from errbound.tabular.learners.training_set import TrainingSet


class _Axis(NamedTuple):
    """The values of one hyperparameter, in order."""

    values: tuple[float, ...]
    start: int  # the place of the one that is tried first


class _Axes(NamedTuple):
    rbf_gammas: _Axis
    laplace_gammas: _Axis
    penalties: _Axis


_FOR_CLASSES = _Axes(
    _Axis((0.15, 0.7, 3.0), 1), _Axis((0.5, 2.0), 0), _Axis((2.0, 0.3, 0.05, 0.005), 1)
)
_FOR_NUMBERS = _Axes(_Axis((0.15, 0.7, 2.5), 0), _Axis((0.3, 1.5), 0), _Axis((0.3, 0.03, 0.003), 1))
_SCREENED = 300  # rows
_KEPT = 2
_MOST_BEHIND = 0.08  # the best kernel, for another to be fitted to all the rows too
_PROBE_GAMMA, _PROBE_PENALTY = 0.5, 0.02
_ROWS_PER_WEIGHT = 3


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    if not can_mix(training_set):
        return []
    rows = _screening_rows(training_set)
    metrics = ladder.in_time(
        _metrics(training_set, rows), share=1 if len(rows) == len(training_set.y) else 0.3
    )
    searches = [_Search(name, metric, training_set, rows, ladder) for name, metric in metrics]
    searches.sort(key=lambda search: search.best.trial.bits)
    if not training_set.is_long:  # or else tuning them all is cheap beside the one fit
        searches = searches[:_KEPT]
    for search in searches:
        search.tune()
    screened = sorted((search.best for search in searches), key=lambda best: best.trial.bits)
    if len(rows) == len(training_set.y):
        return screened
    if training_set.first_scored:
        setting = screened[0].predictor.setting
        return [fit_low_rank(setting._replace(gamma=2 * setting.gamma), training_set, ladder)]
    # More rows bear a narrower kernel. A number is less noisy, so the width matters more to it.
    if training_set.regression:
        factors = [1.0, 2.0]
    else:
        factors = [(len(training_set.y) / len(rows)) ** (1 / 3)]
    longest = training_set.bits_behind(screened[0].trial.bits, _MOST_BEHIND)
    rivals = [kernel.setting for kernel, trial in screened if trial.bits <= longest]
    return [
        _fit_exact(setting, factors, training_set, ladder)
        for setting in ladder.in_time(rivals, 0.7)
    ]


def probe(training_sets: Sequence[TrainingSet]) -> list[Floats]:
    """Return one plain kernel's out-of-sample residuals for several targets of the same rows."""
    first, rows = training_sets[0], _screening_rows(training_sets[0])
    x, (numeric, width) = first.x[rows], (first.layout.numeric, first.layout.width)
    units = first.unit_of_row[rows]
    metric = Weighted(False, rank_knots(x, numeric, units), np.ones(width, np.float32))
    points = metric.embed(x)
    distances = metric.distances(points, points)
    gram = similarity(distances, _PROBE_GAMMA / (float(distances.mean()) or 1))
    targets = np.hstack([one.targets(rows) for one in training_sets])
    starts = ridge.unit_starts(units)
    weights = first.effective_weights(rows)
    _, fitted = ridge.at_penalty(gram, targets, starts, _PROBE_PENALTY, weights=weights)
    return list((targets - fitted).T)


def _screening_rows(training_set: TrainingSet) -> Ints:
    """Return a few rows, from as many units as possible."""
    place_in_unit = np.arange(len(training_set.y)) - training_set.starts[training_set.unit_of_row]
    return np.sort(np.argsort(place_in_unit, kind="stable")[:_SCREENED])


def _metrics(training_set: TrainingSet, rows: Ints) -> Iterator[tuple[str, Weighted]]:
    """Yield the metrics to screen, each scaled to a mean distance of 1."""
    x, numeric, width = (
        training_set.x[:20_000],
        training_set.layout.numeric,
        training_set.layout.width,
    )
    weightings = {"": np.ones(width)}
    # The weights have seen the labels, which flatters leave-one-out unless they are few.
    if 1 < width <= len(training_set.y) / _ROWS_PER_WEIGHT:
        weightings["weighted "] = np.maximum(forest.importances(training_set, trees=20), 0) + 1e-9
    shapes = {"RBF": (True, standard_knots(x, numeric))}
    if numeric:
        shapes["rank Laplace"] = (
            False,
            rank_knots(training_set.x, numeric, training_set.unit_of_row),
        )
    for name, (squared, knots) in shapes.items():
        # Two one-hot vectors that differ are at a squared distance of 2.
        scales = np.where(np.arange(width) < numeric, 1, 1 + squared)
        for prefix, weighting in weightings.items():
            weights = (weighting * scales).astype(np.float32)
            metric = Weighted(squared, knots, weights)
            points = metric.embed(training_set.x[rows])
            mean = float(metric.distances(points[:100], points).mean()) or float(weights.sum())
            yield prefix + name, Weighted(squared, knots, weights / mean)


class _Search:
    """A walk over one metric's widths and penalties, each scored by leaving each unit out."""

    def __init__(
        self, name: str, metric: Weighted, training_set: TrainingSet, rows: Ints, ladder: Ladder
    ) -> None:
        points = metric.embed(training_set.x[rows])
        self._distances = metric.distances(points, points)
        self._targets = training_set.targets(rows)
        self._weights = training_set.effective_weights(rows)
        self._starts = ridge.unit_starts(training_set.unit_of_row[rows])
        self._rows = rows
        self._ladder = ladder
        grid = _FOR_NUMBERS if training_set.regression else _FOR_CLASSES
        self._gammas = grid.rbf_gammas if metric.squared else grid.laplace_gammas
        self._penalties = grid.penalties
        gamma = self._gammas.values[self._gammas.start]
        penalty = self._penalties.values[self._penalties.start]
        self.best = self._score(KernelSetting(name, metric, gamma, penalty))

    def tune(self) -> None:
        self._walk("penalty", self._penalties)
        self._walk("gamma", self._gammas)

    def _walk(self, parameter: str, axis: _Axis) -> None:
        """Go down the axis while the code gets shorter. If the first step fails, go up it."""
        first = self.best
        for values in (axis.values[: axis.start][::-1], axis.values[axis.start + 1 :]):
            for value in values:
                candidate = self._score(first.predictor.setting._replace(**{parameter: value}))
                if candidate.trial.bits >= self.best.trial.bits:
                    break
                self.best = candidate
            if self.best is not first:
                return

    def _score(self, setting: KernelSetting) -> Candidate:
        gram = similarity(self._distances, setting.gamma)
        coefficients, fitted = ridge.at_penalty(
            gram, self._targets, self._starts, setting.penalty, weights=self._weights
        )
        trial = self._ladder.score(str(setting), fitted, self._rows)
        return Candidate(PlannedKernel(setting, coefficients), trial)


def _fit_exact(
    setting: KernelSetting, factors: Sequence[float], training_set: TrainingSet, ladder: Ladder
) -> Candidate:
    """Fit to all rows, with gamma multiplied by each of the factors."""
    metric, targets = setting.metric, training_set.targets()
    points = metric.embed(training_set.x)
    distances, tried = metric.distances(points, points), []
    gram, weights = np.empty_like(distances), training_set.effective_weights()
    for gamma in ladder.in_time(factor * setting.gamma for factor in factors):
        similarity(distances, gamma, out=gram)
        coefficients, fitted = ridge.at_penalty(
            gram, targets, training_set.starts, setting.penalty, weights=weights
        )
        kernel = PlannedKernel(setting._replace(gamma=gamma), coefficients)
        tried.append(Candidate(kernel, ladder.score(str(kernel.setting), fitted)))
    return min(tried, key=lambda candidate: candidate.trial.bits)
