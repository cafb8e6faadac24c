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


class _Settings(NamedTuple):
    rbf_gammas: tuple[float, ...]
    laplace_gammas: tuple[float, ...]
    penalties: tuple[float, ...]


_FOR_CLASSES = _Settings((0.15, 0.7, 3.0), (0.5, 2.0), (2.0, 0.3, 0.05, 0.005))
_FOR_NUMBERS = _Settings((0.15, 0.7, 2.5), (0.3, 1.5), (0.15, 0.005))  # which are less noisy
_SCREENED = 300  # rows
_KEPT = 2
_PROBE_GAMMA, _PROBE_PENALTY = 0.5, 0.02
_ROWS_PER_WEIGHT = 3


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    if not can_mix(training_set):
        return []
    rows = _screening_rows(training_set)
    metrics = ladder.in_time(
        _metrics(training_set, rows), share=1 if len(rows) == len(training_set.y) else 0.3
    )
    screened = [_screen(name, metric, training_set, rows, ladder) for name, metric in metrics]
    screened.sort(key=lambda pair: pair[1].trial.bits)
    if len(rows) == len(training_set.y):
        return [candidate for _, candidate in screened[:_KEPT]]
    if training_set.first_scored:
        setting = screened[0][0]
        return [fit_low_rank(setting._replace(gamma=2 * setting.gamma), training_set, ladder)]
    # More rows bear a narrower kernel. The best one finds out for the others whether these do.
    factors, candidates = [1.0, 2.0], []
    for setting, _ in ladder.in_time(screened[:_KEPT], 0.7):
        candidates.append(_fit_exact(setting, factors, training_set, ladder))
        if not training_set.regression:
            factors = [candidates[-1].predictor.setting.gamma / setting.gamma]
    return candidates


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


def _screen(
    name: str, metric: Weighted, training_set: TrainingSet, rows: Ints, ladder: Ladder
) -> tuple[KernelSetting, Candidate]:
    """Return the best width and penalty for one metric, by leaving each unit out."""
    points, weights = metric.embed(training_set.x[rows]), training_set.effective_weights(rows)
    distances, targets = metric.distances(points, points), training_set.targets(rows)
    starts, tried = ridge.unit_starts(training_set.unit_of_row[rows]), []
    grid = _FOR_NUMBERS if training_set.regression else _FOR_CLASSES
    for gamma in grid.rbf_gammas if metric.squared else grid.laplace_gammas:
        gram = similarity(distances, gamma)
        for penalty in grid.penalties:
            coefficients, fitted = ridge.at_penalty(
                gram.copy(), targets, starts, penalty, weights=weights
            )
            setting = KernelSetting(name, metric, gamma, penalty)
            kernel = PlannedKernel(setting, coefficients)
            tried.append((setting, Candidate(kernel, ladder.score(str(setting), fitted, rows))))
    return min(tried, key=lambda pair: pair[1].trial.bits)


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
