"""Kernel ridge on the class indicators: screen many kernels on a few rows, then fit the best."""

from collections.abc import Iterator

import numpy as np

from errbound.arrays import Ints
from errbound.compiled import plain
from errbound.learners import forest, ridge
from errbound.learners.kernel_machine import Kernel, Setting, fit_low_rank, similarity
from errbound.learners.ladder import Candidate, Ladder
from errbound.learners.metric import Weighted, rank_knots, standard_knots
from errbound.learners.study import Study

_SCREENED = 300  # rows
_PENALTIES = (2.0, 0.3, 0.05, 0.005)
_RBF_GAMMAS, _LAPLACE_GAMMAS = (0.15, 0.7, 3.0), (0.5, 2.0)
_KEPT = 2
_ROWS_PER_WEIGHT = 3


def climb(study: Study, ladder: Ladder) -> list[Candidate]:
    rows = _screening_rows(study)
    metrics = ladder.in_time(_metrics(study, rows), share=1 if len(rows) == len(study.y) else 0.3)
    screened = [_screen(name, metric, study, rows, ladder) for name, metric in metrics]
    screened.sort(key=lambda pair: pair[1].trial.bits)
    if len(rows) == len(study.y):
        return [candidate for _, candidate in screened[:_KEPT]]
    if study.first_scored:
        setting = screened[0][0]
        return [fit_low_rank(setting._replace(gamma=2 * setting.gamma), study, ladder)]
    return [_fit_exact(best, study, ladder) for best, _ in ladder.in_time(screened[:_KEPT], 0.7)]


def _screening_rows(study: Study) -> Ints:
    """Return a few rows, from as many units as possible."""
    place_in_unit = np.arange(len(study.y)) - study.starts[study.unit_of_row]
    return np.sort(np.argsort(place_in_unit, kind="stable")[:_SCREENED])


def _metrics(study: Study, rows: Ints) -> Iterator[tuple[str, Weighted]]:
    """Yield the metrics to screen, each scaled to a mean distance of 1."""
    x, numeric, width = study.x[:20_000], study.layout.numeric, study.layout.width
    weightings = {"": np.ones(width)}
    # The weights have seen the labels, which flatters leave-one-out unless they are few.
    if 1 < width <= len(study.y) / _ROWS_PER_WEIGHT:
        weightings["weighted "] = np.maximum(forest.importances(study, trees=20), 0) + 1e-9
    shapes = {"RBF": (True, standard_knots(x, numeric))}
    if numeric:
        shapes["rank Laplace"] = (False, rank_knots(x, numeric))
    for name, (squared, knots) in shapes.items():
        # Two one-hot vectors that differ are at a squared distance of 2.
        scales = np.where(np.arange(width) < numeric, 1, 1 + squared)
        for prefix, weighting in weightings.items():
            weights = (weighting * scales).astype(np.float32)
            metric = Weighted(squared, knots, weights)
            points = metric.embed(study.x[rows])
            mean = float(metric.distances(points[:100], points).mean()) or float(weights.sum())
            yield prefix + name, Weighted(squared, knots, weights / mean)


def _screen(
    name: str, metric: Weighted, study: Study, rows: Ints, ladder: Ladder
) -> tuple[Setting, Candidate]:
    """Return the best width and penalty for one metric, by leaving each unit out."""
    points, y = metric.embed(study.x[rows]), study.y[rows]
    distances, targets = metric.distances(points, points), np.eye(study.classes)[y]
    starts, tried = ridge.unit_starts(study.unit_of_row[rows]), []
    for gamma in _RBF_GAMMAS if metric.squared else _LAPLACE_GAMMAS:
        gram = similarity(distances, gamma)
        for penalty in _PENALTIES:
            coefficients, fitted = ridge.at_penalty(gram.copy(), targets, starts, penalty)
            setting = Setting(name, metric, gamma, penalty)
            kernel = Kernel(metric, gamma, points, plain(coefficients, np.float64))
            tried.append((setting, Candidate(kernel, ladder.score(str(setting), fitted, y))))
    return min(tried, key=lambda pair: pair[1].trial.bits)


def _fit_exact(setting: Setting, study: Study, ladder: Ladder) -> Candidate:
    """Fit to all rows, also at half the width, since more rows bear a narrower kernel."""
    metric, targets = setting.metric, np.eye(study.classes)[study.y]
    points = metric.embed(study.x)
    distances, tried = metric.distances(points, points), []
    gram = np.empty_like(distances)
    for gamma in ladder.in_time((setting.gamma, 2 * setting.gamma)):
        similarity(distances, gamma, out=gram)
        coefficients, fitted = ridge.at_penalty(gram, targets, study.starts, setting.penalty)
        trial = ladder.score(str(setting._replace(gamma=gamma)), fitted)
        tried.append(
            Candidate(Kernel(metric, gamma, points, plain(coefficients, np.float64)), trial)
        )
    return min(tried, key=lambda candidate: candidate.trial.bits)
